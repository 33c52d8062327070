"""Registering the App from a manifest, as if the person in the browser had agreed."""

import ipaddress
import json
import re
import secrets
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.fake_github import shapes
from tests.fake_github.accounts import grants
from tests.fake_github.app import EVENT_NEEDS
from tests.fake_github.routing import Refused, Response, api_route, invalid, require, web_route

_KEYS = {
    *("name", "url", "hook_attributes", "redirect_url", "callback_urls", "setup_url"),
    *("description", "public", "default_events", "default_permissions"),
    *("request_oauth_on_install", "setup_on_update"),
}


@web_route("POST /settings/apps/new")
@web_route("POST /organizations/{organization}/settings/apps/new")
def register(github, request, organization="author"):
    form = dict(parse_qsl(request.body.decode()))
    try:
        manifest = json.loads(form.get("manifest", ""))
    except ValueError:
        raise invalid("The form's manifest is not JSON") from None
    _check(manifest)
    code = secrets.token_hex(20)
    github.manifests[code] = manifest, organization, github.clock.seconds() + 3600
    state = {"state": request.query["state"]} if "state" in request.query else {}
    address = manifest["redirect_url"]
    address += ("&" if "?" in address else "?") + urlencode({"code": code, **state})
    return Response(302, headers={"Location": address})


def _check(manifest):
    require(manifest, "url", "redirect_url")
    if unknown := sorted(manifest.keys() - _KEYS):
        raise invalid(f"{unknown} are not permitted keys")
    if len(manifest.get("name", "")) > 34:
        raise invalid("Name cannot be longer than 34 characters")
    permissions, events = (
        manifest.get("default_permissions", {}),
        manifest.get("default_events", []),
    )
    if not set(permissions.values()) <= {"read", "write"}:
        raise invalid("Default permissions are read or write")
    for event in events:
        if event not in EVENT_NEEDS or not grants(permissions, EVENT_NEEDS[event]):
            raise invalid(f"Default events are not supported by permissions: {event}")
    if events or "hook_attributes" in manifest:
        require(manifest.get("hook_attributes"), "url")
        if not _is_public(urlsplit(manifest["hook_attributes"]["url"]).hostname):
            raise invalid("Hook url is not reachable over the public Internet")


def _is_public(host):
    try:
        return ipaddress.ip_address(host).is_global
    except ValueError:
        return host not in (None, "localhost")


@api_route("POST /app-manifests/{code}/conversions", needs=None)
def convert(github, request, code):
    """The App takes on the manifest, but for its hook's address, which is not on loopback."""
    manifest, owner, expires = github.manifests.pop(code, (None, None, 0))
    if github.clock.seconds() >= expires:
        raise Refused(404, "Not Found")
    app = github.app
    app.manifest, app.owner = manifest, owner
    app.slug = re.sub(r"[^a-z0-9]+", "-", manifest.get("name", app.slug).lower()).strip("-")
    app.permissions = {"metadata": "read", **manifest.get("default_permissions", {})}
    app.events = list(manifest.get("default_events", []))
    credentials = {
        "client_id": app.client_id,
        "client_secret": secrets.token_hex(20),
        "webhook_secret": app.webhook_secret if "hook_attributes" in manifest else None,
        "pem": app.private_key,
    }
    return Response(201, shapes.app(github, app.id) | credentials)
