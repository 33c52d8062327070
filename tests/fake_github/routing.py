"""Requests, replies, and the table that leads from one to the other."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import unquote

PREFIX = "/api/v3"  # as on Enterprise Server
_LONGEST_BODY = 65_536
_ROUTES = []


@dataclass
class Request:
    verb: str
    path: str
    query: dict
    headers: dict
    body: object  # decoded on the API, bytes elsewhere
    token: object = None  # once it has been checked

    @property
    def line(self):
        return f"{self.verb} {self.path}"

    @property
    def is_api(self):
        return self.path.startswith("/api/")


@dataclass
class Response:
    status: int
    body: object = None  # bytes are sent as they are, anything else as JSON
    headers: dict = field(default_factory=dict)


class Refused(Exception):
    def __init__(self, status, message, headers=None, **more):
        self.response = Response(status, {"message": message, **more}, headers or {})


@dataclass
class Route:
    expression: re.Pattern
    operation: str | None  # in the published schema, such as "GET /repos/{}/{}/pulls/{}"
    needs: str | None  # a permission such as "checks:write", or "token", "jwt" or nothing
    handler: Callable


def route(pattern, needs):
    """Serve "VERB /path/{name}" below a repository, to tokens with the permission `needs`.

    `{name*}` may hold slashes. A handler runs under the global lock. For slow work it returns a
    function, which is called for the reply once the lock is free.
    """
    verb, _, path = pattern.partition(" ")
    return api_route(f"{verb} /repos/{{owner}}/{{repo}}{path}", needs)


def api_route(pattern, needs):
    operation = re.sub(r"\{.*?\}", "{}", pattern)
    return web_route(pattern.replace(" ", f" {PREFIX}"), needs, operation)


def web_route(pattern, needs=None, operation=None):
    named = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", pattern)
    named = re.sub(r"\{(\w+)\*\}", r"(?P<\1>.+)", named)

    def register(handler):
        _ROUTES.append(Route(re.compile(named), operation, needs, handler))
        return handler

    return register


def find(request):
    """The route, or None, and the named parts of the path."""
    for each in _ROUTES:
        if match := each.expression.fullmatch(request.line):
            return each, {name: unquote(part) for name, part in match.groupdict().items()}
    return None, {}


def by_id(things, number):
    for each in things:
        if str(each.id) == str(number):
            return each
    raise Refused(404, "Not Found")


def invalid(reason):
    return Refused(422, "Validation Failed", errors=[reason])


def require(table, *keys):
    for key in keys:
        if not isinstance(table, dict) or table.get(key) is None:
            raise Refused(422, f'Invalid request.\n\n"{key}" wasn\'t supplied.')


def one_of(value, allowed):
    if value not in allowed:
        raise Refused(422, f"Invalid request.\n\n{value} is not a member of {list(allowed)}.")
    return value


def checked_text(text, name="Body", longest=_LONGEST_BODY):
    if not isinstance(text, str) or not text.strip():
        raise invalid(f"{name} cannot be blank")
    if len(text) > longest:
        raise invalid(f"{name} is too long (maximum is {longest} characters)")
    return text
