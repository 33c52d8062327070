"""What all of the API shares."""

import itertools
import json
import re
import secrets
import threading
import time
from urllib.parse import urlencode

from tests.fake_github.accounts import ACTIONS_APP_ID, ACTIONS_LOGIN, Token, authorise
from tests.fake_github.app import App, installation_token
from tests.fake_github.clock import Clock
from tests.fake_github.faults import USUAL_REPLY, Fault
from tests.fake_github.hooks import Hooks
from tests.fake_github.routing import PREFIX, Refused, Response, find
from tests.fake_github.schemas import Validation
from tests.fake_github.transport import serve


class FakeGitHub:
    """Use as a context manager, so that crashes and schema violations fail the test."""

    def __init__(self, *, validate=True, tls=None):
        """With an SSL context, the API and git are served over https."""
        self.repositories = {}
        self.requests = []  # to the API, to git and to the web pages
        self.downloads = []  # requests to the storage, which is another origin
        self.deliveries = []  # of webhooks, oldest first
        self.tokens, self.manifests = {}, {}
        self.ids = itertools.count(1001)
        self.largest_page = 100
        self.primary_limit = self.secondary_limit = None  # each a `Limit`
        self.random_faults = None  # a function from a request to a `Fault` or None
        self.app, self.clock, self.hooks = App(), Clock(), Hooks(self)
        self.validation = Validation(validate)
        self.lock = threading.RLock()
        self._blobs, self._faults, self._crashes = {}, [], []
        self._api = self._serve(self.requests, self._answer, tls)
        self._storage = self._serve(self.downloads, self._stored)
        self.web_url = f"{'https' if tls else 'http'}://127.0.0.1:{self._api.server_port}"
        self.url = self.web_url + PREFIX

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in (self._api, self._storage):
            server.shutdown()
            server.server_close()
        self.hooks.close()
        self.validation.conclude()
        if self._crashes:
            raise self._crashes[0]

    def token(self, **permissions):
        """Of the App's installation."""
        return installation_token(self, permissions)

    def user_token(self, login):
        text = f"ghp_{secrets.token_hex(18)}"
        self.tokens[text] = Token(login)
        return text

    def actions_token(self, **permissions):
        """A workflow's GITHUB_TOKEN."""
        text = f"ghs_{secrets.token_hex(18)}"
        self.tokens[text] = Token(
            ACTIONS_LOGIN, ACTIONS_APP_ID, {"metadata": "read", **permissions}
        )
        return text

    def expire_tokens(self):
        """Every token of the App that exists now."""
        with self.lock:
            for token in self.tokens.values():
                if token.app_id == self.app.id:
                    token.expires = 0

    def identify(self, text):
        if (token := self.tokens.get(text)) is None or time.time() >= token.expires:
            raise Refused(401, "Bad credentials")
        return token

    def fail(self, pattern, response=None, *, times=1, after=False, then=lambda: None):
        """Answer requests whose "VERB /path" matches with `response`, or by hanging up.

        With `after`, the request is first carried out. `then` is called before the answer,
        outside the lock.
        """
        self._faults.append(Fault(pattern, response, times, after, then))

    def when(self, pattern, action, *, times=1, after=False):
        """Call `action` before (or `after`) a matching request is carried out as usual."""
        self.fail(pattern, USUAL_REPLY, times=times, after=after, then=action)

    def count(self, pattern):
        return sum(bool(re.search(pattern, request.line)) for request in self.requests)

    def page_size(self, request):
        return min(int(request.query.get("per_page", 30)), self.largest_page)

    def page(self, request, items, key=None):
        """`items` are documents, or things with `described`."""
        size, number = self.page_size(request), int(request.query.get("page", 1))
        shown = items[(number - 1) * size : number * size]
        shown = [each if isinstance(each, dict) else each.described() for each in shown]
        headers = self.link_to_next(request, page=number + 1) if number * size < len(items) else {}
        return Response(200, {"total_count": len(items), key: shown} if key else shown, headers)

    def link_to_next(self, request, **changed):
        path = request.path
        for each in self.repositories.values():
            path = path.replace(f"/repos/{each.name}/", f"/repositories/{each.id}/")
        return {"Link": f'<{self.web_url}{path}?{urlencode(request.query | changed)}>; rel="next"'}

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
        route, parts = find(request)
        with self.lock:
            headers = self._admit(request, route) if request.is_api else {}
            if route is None:
                raise Refused(404, "Not Found")
            if "owner" in parts:
                name = f"{parts.pop('owner')}/{parts.pop('repo')}"
                if (repository := self.repositories.get(name)) is None:
                    raise Refused(404, "Not Found")
                if route.needs != "jwt":
                    authorise(self, repository, request.token, route.needs)
                response = route.handler(self, repository, request, **parts)
            else:
                response = route.handler(self, request, **parts)
        response = response() if callable(response) else response
        response.headers |= headers
        self.validation.reply(route.operation, response)
        return response

    def _admit(self, request, route):
        """Check the credentials and the rate limits. Returns headers for the reply."""
        needs, authorization = route and route.needs, request.headers.get("authorization", "")
        if needs == "jwt":
            self.app.check_jwt(authorization)
            return {}
        if needs == "token" and not authorization:
            raise Refused(401, "Requires authentication")
        text = authorization.partition(" ")[2]
        request.token = self.identify(text) if authorization else Token(None)
        account = request.token.login, request.path.endswith("/graphql")  # counted apart
        if self.secondary_limit and request.verb != "GET":
            self.secondary_limit.as_secondary(account)
        return self.primary_limit.as_primary(account) if self.primary_limit else {}

    def _respond(self, request, log, answer):
        if request.is_api:
            self._read_api(request)
        with self.lock:
            log.append(request)
            fault = self._take_fault(request)
        if fault is None:
            return answer(request)
        response = self._guarded(answer, request) if fault.after else None
        fault.then()
        if fault.response is USUAL_REPLY:
            return response or answer(request)
        return fault.response

    def _read_api(self, request):
        if match := re.match(rf"{PREFIX}/repositories/(\d+)", request.path):
            names = {str(each.id): each.name for each in self.repositories.values()}
            request.path = f"{PREFIX}/repos/{names.get(match[1])}{request.path[match.end() :]}"
        try:
            request.body = json.loads(request.body or "null")
        except ValueError:
            raise Refused(400, "Problems parsing JSON") from None
        if route := find(request)[0]:
            self.validation.request(route.operation, request)

    def _take_fault(self, request):
        for fault in self._faults:
            if fault.times and re.search(fault.pattern, request.line):
                fault.times -= 1
                return fault
        return self.random_faults(request) if self.random_faults else None

    def _guarded(self, respond, *arguments):
        try:
            return respond(*arguments)
        except Refused as refused:
            return refused.response
        except Exception as error:
            self._crashes.append(error)
            return Response(400, {"message": f"The fake crashed: {error!r}"})

    def _serve(self, log, answer, tls=None):
        return serve(
            lambda request: self._guarded(self._respond, request, log, answer),
            self.clock.seconds,
            tls,
        )
