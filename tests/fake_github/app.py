"""The one App, its one installation, and their tokens."""

import functools
import secrets
import time
from dataclasses import dataclass, field

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fake_github import shapes
from tests.fake_github.accounts import Token, grants
from tests.fake_github.clock import stamp
from tests.fake_github.routing import Refused, Response, api_route, route

_PERMISSIONS = {
    "actions": "write",
    "checks": "write",
    "contents": "read",
    "issues": "read",
    "merge_queues": "read",
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "read",
}
EVENT_NEEDS = {
    "check_run": "checks:read",
    "check_suite": "checks:read",
    "issue_comment": "issues:read",
    "merge_group": "merge_queues:read",
    "pull_request": "pull_requests:read",
    "pull_request_review": "pull_requests:read",
    "pull_request_review_comment": "pull_requests:read",
    "push": "contents:read",
    "status": "statuses:read",
    "workflow_run": "actions:read",
}
_EVENTS = (
    *("issue_comment", "merge_group", "pull_request", "pull_request_review_comment"),
    *("push", "status"),
)


@functools.cache
def _key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@dataclass
class App:
    id: int = 4242
    installation_id: int = 77
    slug: str = "reviewbot"
    owner: str = "acme"
    client_id: str = "Iv23fake"
    webhook_secret: str = field(default_factory=lambda: secrets.token_hex(20))
    permissions: dict = field(default_factory=_PERMISSIONS.copy)  # as granted on installing
    events: list = field(default_factory=lambda: list(_EVENTS))
    token_lifetime: float = 3600  # real seconds
    manifest: dict | None = None  # once it has been registered from one

    @property
    def login(self):
        return f"{self.slug}[bot]"

    @property
    def private_key(self):
        encoding, form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
        return _key().private_bytes(encoding, form, serialization.NoEncryption()).decode()

    def hears(self, event):
        if event in ("check_run", "check_suite"):
            return grants(self.permissions, "checks:write")
        return event in self.events and grants(self.permissions, EVENT_NEEDS[event])

    def check_jwt(self, authorization):
        scheme, _, text = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise Refused(401, "A JSON web token could not be decoded")
        try:
            options = {"require": ["iss", "iat", "exp"]}
            claims = jwt.decode(text, _key().public_key(), ["RS256"], options=options)
        except jwt.InvalidTokenError as error:
            raise Refused(401, f"A JSON web token could not be decoded: {error}") from None
        if str(claims["iss"]) not in (str(self.id), self.client_id):
            raise Refused(401, "'Issuer' claim ('iss') names no App with this key")
        if claims["exp"] > time.time() + 600:
            raise Refused(401, "'Expiration time' claim ('exp') is too far in the future")


def installation_token(github, permissions, **limits):
    app = github.app
    text = f"ghs_{app.id}_" + ".".join(secrets.token_urlsafe(size) for size in (27, 210, 64))
    github.tokens[text] = Token(app.login, app.id, {"metadata": "read", **permissions}, **limits)
    return text


@api_route("GET /app", needs="jwt")
def get_app(github, request):
    return Response(200, shapes.app(github, github.app.id))


@route("GET /installation", needs="jwt")
def get_installation(github, repository, request):
    if not repository.installed:
        raise Refused(404, "Not Found")
    return Response(200, shapes.installation(github))


@api_route("POST /app/installations/{number}/access_tokens", needs="jwt")
def create_token(github, request, number):
    app, body = github.app, request.body or {}
    if number != str(app.installation_id):
        raise Refused(404, "Not Found")
    permissions = body.get("permissions") or app.permissions
    if not all(grants(app.permissions, f"{name}:{level}") for name, level in permissions.items()):
        raise Refused(422, "The permissions requested are not granted to this installation.")
    installed = {
        each.short_name: each.id for each in github.repositories.values() if each.installed
    }
    ids = [*body.get("repository_ids", []), *map(installed.get, body.get("repositories", []))]
    if not set(ids) <= set(installed.values()):
        raise Refused(422, "A repository does not exist or is not accessible to the installation.")
    expires = time.time() + app.token_lifetime
    text = installation_token(github, permissions, repository_ids=ids or None, expires=expires)
    return Response(
        201,
        {
            "token": text,
            "expires_at": stamp(expires),
            "permissions": github.tokens[text].permissions,
            "repository_selection": "selected" if ids else "all",
        },
    )
