"""Fetching with git, which `git http-backend` serves."""

import base64
import subprocess
from urllib.parse import urlencode

from tests.fake_github.accounts import authorise
from tests.fake_github.repositories import git_environment
from tests.fake_github.routing import Refused, Response, web_route

# As on GitHub, a client may ask for any commit, and for a partial clone.
_SETTINGS = ["-c", "uploadpack.allowAnySHA1InWant=true", "-c", "uploadpack.allowFilter=true"]
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="GitHub"'}


@web_route("GET /{account}/{name}/(?P<service>info/refs)")
@web_route("POST /{account}/{name}/(?P<service>git-upload-pack|git-receive-pack)")
def fetch(github, request, account, name, service):
    repository = github.repositories.get(f"{account}/{name.removesuffix('.git')}")
    request.token = _token(github, request)
    if request.token is None and (repository is None or repository.private):
        raise Refused(401, "Authentication required", _CHALLENGE)
    if repository is None:
        raise Refused(404, "Repository not found")
    if repository.private:
        authorise(github, repository, request.token, "contents:read")
    if request.query.get("service", service) != "git-upload-pack":
        raise Refused(403, "Only fetching is served")
    return lambda: _backend(repository, request, service)


def _token(github, request):
    """Bad credentials are refused even where none are needed."""
    if "authorization" not in request.headers:
        return None
    scheme, _, encoded = request.headers["authorization"].partition(" ")
    try:
        user, _, password = base64.b64decode(encoded).decode().partition(":")
        token = github.identify(password)
    except (ValueError, Refused):
        token = None
    if not token or scheme.lower() != "basic" or (token.app_id and user != "x-access-token"):
        raise Refused(401, "Invalid username or token", _CHALLENGE)
    return token


def _backend(repository, request, service):
    environment = git_environment() | {
        "GIT_PROJECT_ROOT": str(repository.path),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
        "PATH_INFO": f"/{service}",
        "QUERY_STRING": urlencode(request.query),
        "REQUEST_METHOD": request.verb,
        "CONTENT_TYPE": request.headers.get("content-type", ""),
        "CONTENT_LENGTH": str(len(request.body)),
        "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
    }
    command = ["git", *_SETTINGS, "http-backend"]
    done = subprocess.run(command, input=request.body, env=environment, capture_output=True)
    head, _, body = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Response(int(headers.pop("Status", "200").split()[0]), body, headers)
