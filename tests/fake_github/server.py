"""What all of the API shares."""

import itertools
import json
import re
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

_ROUTES = []
_PREFIX = "/api/v3"  # as on Enterprise Server


@dataclass
class Request:
    verb: str
    path: str
    query: dict
    headers: dict
    body: object


@dataclass
class Response:
    status: int
    body: object = None  # bytes are sent as they are, anything else as JSON
    headers: dict = field(default_factory=dict)


class Refused(Exception):
    def __init__(self, status, message):
        self.response = Response(status, {"message": message})


@dataclass
class Fault:
    pattern: str
    response: Response | None
    times: float
    after: bool
    then: Callable


def route(pattern, needs):
    """Serve "VERB /path/{name}" below a repository, to tokens with the permission `needs`."""
    verb, _, path = pattern.partition(" ")
    named = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", path)

    def register(handler):
        expression = re.compile(f"{verb} /repos/(?P<repository>[^/]+/[^/]+){named}")
        _ROUTES.append((expression, needs, handler))
        return handler

    return register


class FakeGitHub:
    """Use as a context manager. A bug in a handler fails the test on the way out."""

    def __init__(self):
        self.repositories = {}
        self.requests = []  # to the API
        self.downloads = []  # requests to the storage, which is another origin
        self.ids = itertools.count(1001)
        self.largest_page = 100
        self._tokens, self._blobs, self._faults, self._crashes = {}, {}, [], []
        self._lock = threading.RLock()
        self._api = self._serve(self.requests, self._answer)
        self._storage = self._serve(self.downloads, self._stored)
        self.web_url = f"http://127.0.0.1:{self._api.server_port}"
        self.url = self.web_url + _PREFIX

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in (self._api, self._storage):
            server.shutdown()
            server.server_close()
        if self._crashes:
            raise self._crashes[0]

    def token(self, **permissions):
        token = f"ghs_{secrets.token_hex(24)}"
        self._tokens[token] = {"metadata": "read", **permissions}
        return token

    def fail(self, pattern, response=None, *, times=1, after=False, then=lambda: None):
        """Answer requests whose "VERB /path" matches with `response`, or by hanging up.

        With `after`, the request is first carried out. `then` is called before the answer.
        """
        self._faults.append(Fault(pattern, response, times, after, then))

    def count(self, pattern):
        return sum(bool(re.search(pattern, f"{r.verb} {r.path}")) for r in self.requests)

    def page(self, request, items, key=None):
        size = min(int(request.query.get("per_page", 30)), self.largest_page)
        number = int(request.query.get("page", 1))
        shown, headers = items[(number - 1) * size : number * size], {}
        if number * size < len(items):
            query = urlencode(request.query | {"page": number + 1})
            headers["Link"] = f'<{self.web_url}{request.path}?{query}>; rel="next"'
        return Response(200, {"total_count": len(items), key: shown} if key else shown, headers)

    def redirect_to(self, content):
        """To a signed address, which works once."""
        signature = secrets.token_hex(8)
        self._blobs[signature] = content
        address = f"http://127.0.0.1:{self._storage.server_port}/blob?signature={signature}"
        return Response(302, headers={"Location": address})

    def _stored(self, request):
        if (content := self._blobs.pop(request.query.get("signature"), None)) is None:
            raise Refused(403, "The signature is not valid")
        return Response(200, content)

    def _answer(self, request):
        token = request.headers.get("authorization", "").partition(" ")[2]
        if (permissions := self._tokens.get(token)) is None:
            raise Refused(401, "Bad credentials")
        line = f"{request.verb} {request.path.removeprefix(_PREFIX)}"
        for expression, needs, handler in _ROUTES if request.path.startswith(_PREFIX) else ():
            if (match := expression.fullmatch(line)) and match["repository"] in self.repositories:
                scope, level = needs.split(":")
                if permissions.get(scope) not in (level, "write"):
                    raise Refused(403, "Resource not accessible by integration")
                parts = match.groupdict()
                return handler(self, self.repositories[parts.pop("repository")], request, **parts)
        raise Refused(404, "Not Found")

    def _respond(self, request, answer):
        line = f"{request.verb} {request.path}"
        fault = next((f for f in self._faults if f.times and re.search(f.pattern, line)), None)
        try:
            response = answer(request) if fault is None or fault.after else None
        except Refused as refused:
            response = refused.response
        except Exception as error:
            self._crashes.append(error)
            response = Response(400, {"message": f"The fake crashed: {error!r}"})
        if fault is None:
            return response
        fault.times -= 1
        fault.then()
        return fault.response

    def _serve(self, log, answer):
        github = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                address = urlsplit(self.path)
                headers = {name.lower(): value for name, value in self.headers.items()}
                body = json.loads(self.rfile.read(int(headers.get("content-length", 0))) or "null")
                query = dict(parse_qsl(address.query))
                request = Request(self.command, address.path, query, headers, body)
                with github._lock:
                    log.append(request)
                    response = github._respond(request, answer)
                if response:
                    with suppress(ConnectionError):  # the client may have had enough
                        self.send(response)

            def send(self, response):
                body = b"" if response.body is None else response.body
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(response.status)
                for name, value in {"Content-Length": len(body), **response.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

            do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server
