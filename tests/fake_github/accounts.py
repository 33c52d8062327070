"""Who is calling, and what they may do."""

import math
import re
from dataclasses import dataclass, field

from tests.fake_github import shapes
from tests.fake_github.routing import Refused, Response, api_route, route, web_route

ACTIONS_APP_ID, ACTIONS_LOGIN = 15368, "github-actions[bot]"
_NOT_ACCESSIBLE = "Resource not accessible by integration"
_PERMISSION_OF_ROLE = {"maintain": "write", "triage": "read"}


@dataclass
class Token:
    login: str | None  # None for a request without credentials
    app_id: int | None = None  # None for a person, whose role decides
    permissions: dict = field(default_factory=dict)
    repository_ids: list | None = None  # None for all
    expires: float = math.inf


def grants(permissions, needs):
    scope, level = needs.split(":")
    return permissions.get(scope) in (level, "write")


def role_of(repository, login):
    return repository.roles.get(login, "none" if repository.private else "read")


def can_push(repository, login):
    return role_of(repository, login) in ("write", "maintain", "admin")


def authorise(github, repository, token, needs):
    if token.app_id is None:
        _authorise_person(repository, token.login, needs)
        return
    is_covered = token.repository_ids is None or repository.id in token.repository_ids
    is_covered &= repository.installed or token.app_id != github.app.id
    if not is_covered and repository.private:
        raise Refused(404, "Not Found")
    if not (is_covered and grants(token.permissions, needs)):
        raise Refused(403, _NOT_ACCESSIBLE)


def _authorise_person(repository, login, needs):
    if role_of(repository, login) == "none":
        raise Refused(404, "Not Found")
    if needs.endswith(":read"):
        return
    if login is None:
        raise Refused(401, "Requires authentication")
    if needs == "checks:write":
        raise Refused(403, "You must authenticate via a GitHub App.")
    # Whoever can read may comment, review and react.
    if needs != "pull_requests:write" and not can_push(repository, login):
        raise Refused(403, "Must have write access to the repository.")


@api_route("GET /user", needs="token")
def get_user(github, request):
    if request.token.app_id is not None:
        raise Refused(403, _NOT_ACCESSIBLE)
    return Response(200, shapes.profile(github, request.token.login))


@web_route("POST /api/graphql", needs="token")
def graphql(github, request):
    query = re.sub(r"\s", "", (request.body or {}).get("query", ""))
    if not re.fullmatch(r"(query\w*)?\{viewer\{login\}\}", query):
        raise NotImplementedError(f"the only query served is viewer {{ login }}, not {query}")
    return Response(200, {"data": {"viewer": {"login": request.token.login}}})


@route("GET /collaborators/{login}/permission", needs="metadata:read")
def get_permission(github, repository, request, login):
    if request.token.login is None:
        raise Refused(401, "Requires authentication")
    if request.token.app_id is None and not can_push(repository, request.token.login):
        raise Refused(403, "Must have push access to view collaborator permission.")
    if (role := role_of(repository, login)) is None:
        raise Refused(404, f"{login} is not a user")
    user = shapes.user(github, login) | {"role_name": role}
    permission = _PERMISSION_OF_ROLE.get(role, role)
    return Response(200, {"permission": permission, "role_name": role, "user": user})
