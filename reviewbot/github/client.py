"""GitHub's REST API, with retries that never repeat a write."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar
from urllib.parse import urlsplit

import requests
from github import Auth, Github, GithubException
from github.Requester import Requester

from reviewbot import __version__
from reviewbot.errors import ReviewError
from reviewbot.prose import code

_T = TypeVar("_T")
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_TIMEOUT_SECONDS = 30
_DOWNLOAD_SECONDS = 900
_LONGEST_PAUSE = 60
_LONGEST_RATE_PAUSE = 900


class GitHubError(ReviewError):
    """The message holds no token and no signed address."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class NoAnswer(GitHubError):
    """A 5xx or a lost reply. A write that ends so may have happened: look before sending again."""


class RateLimited(GitHubError):
    """The request was turned away, so even a write can be sent again."""

    def __init__(self, message: str, status: int, seconds: float | None) -> None:
        super().__init__(message, status)
        self.seconds = seconds  # to wait, where GitHub says


class TooLarge(GitHubError):
    pass


@contextmanager
def unless_refused(*statuses: int) -> Iterator[None]:
    """Go on after the block if GitHub turns it down with one of these. A rate limit is raised."""
    try:
        yield
    except GitHubError as error:
        if isinstance(error, RateLimited) or error.status not in statuses:
            raise


@dataclass
class RenewedToken(Auth.Auth):
    """Asked anew for every request."""

    current: Callable[[], str]

    @property
    def token_type(self) -> str:
        return "token"

    @property
    def token(self) -> str:
        return self.current()


class _Response(NamedTuple):
    headers: Mapping[str, str]
    data: Any


@dataclass(frozen=True)
class Client:
    """For one thread at a time, since PyGithub keeps a request's state on the connection."""

    requester: Requester
    patience: float = 120  # the most seconds that one call spends in pauses
    first_pause: float = 1
    sleep: Callable[[float], None] = time.sleep  # may raise, to give up sooner

    @classmethod
    def connect(cls, api_url: str, auth: Auth.Auth | None) -> Self:
        """Sends nothing yet. For Enterprise Server, `api_url` ends in /api/v3."""
        if not is_private(api_url):
            raise ReviewError("the address of GitHub's API must start with https://")
        github = Github(
            auth=auth,
            base_url=api_url.rstrip("/"),
            user_agent=f"reviewbot/{__version__}",
            timeout=_TIMEOUT_SECONDS,
            retry=None,  # its default repeats a POST on 5xx, and waits without a bound
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        return cls(github.requester)

    def get(self, path: str, **parameters: str) -> Any:
        return self._retrying(lambda: self._send("GET", path, parameters)).data

    def items(self, path: str, key: str | None = None, **parameters: str) -> Iterator[Any]:
        """Every item of a list, a page at a time. `key` names the list within a page."""
        page = self._page(path, {"per_page": "100", **parameters})
        while True:
            yield from page.data[key] if key else page.data
            links = requests.utils.parse_header_links(page.headers.get("link", ""))
            following = next((link["url"] for link in links if link.get("rel") == "next"), None)
            if following is None:
                return
            page = self._page(following, {})

    def write(self, verb: str, path: str, body: object = None) -> Any:
        """Is sent again only after a rate limit. Raises `NoAnswer` if its result is unknown."""
        return self._retrying(lambda: self._send(verb, path, body=body), is_safe=False).data

    def download(self, path: str, limit: int) -> bytes:
        """What `path` redirects to, fetched with no credentials. Raises `TooLarge`."""
        # A retry starts from the API, since the signed address lasts only a minute.
        return self._retrying(
            lambda: _fetch(self._send("GET", path, redirects=True).headers["location"], limit)
        )

    def _page(self, path: str, parameters: Mapping[str, str]) -> _Response:
        return self._retrying(lambda: self._send("GET", path, parameters))

    def _retrying(self, attempt: Callable[[], _T], *, is_safe: bool = True) -> _T:
        waited, pause, rate_pause = 0.0, self.first_pause, 60.0
        while True:
            try:
                return attempt()
            except (RateLimited, NoAnswer) as error:
                if isinstance(error, RateLimited):
                    seconds = rate_pause if error.seconds is None else max(error.seconds, pause)
                    rate_pause = min(2 * rate_pause, _LONGEST_RATE_PAUSE)
                elif is_safe:
                    seconds = pause
                else:
                    raise
                if (waited := waited + seconds) > self.patience:
                    raise
            self.sleep(seconds)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _send(
        self,
        verb: str,
        path: str,
        parameters: Mapping[str, str] | None = None,
        *,
        body: object = None,
        redirects: bool = False,
    ) -> _Response:
        what = code(f"{verb} {urlsplit(path).path}")
        try:
            status, headers, text = self.requester.requestJson(
                verb, path, dict(parameters or {}), input=body
            )
        except requests.RequestException as error:  # its text can quote a header
            raise NoAnswer(f"GitHub did not answer {what} ({type(error).__name__})") from None
        except GithubException as error:  # from renewing an App's token
            raise _refusal(what, error.status, error.headers or {}, error.data) from None
        try:
            data = json.loads(text) if text else None
        except ValueError:
            if status < 300:
                raise NoAnswer(f"the answer to {what} is not JSON", status) from None
            data = None
        is_expected = status == 302 and "location" in headers if redirects else status < 300
        if not is_expected:
            raise _refusal(what, status, headers, data)
        return _Response(headers, data)


def _refusal(what: str, status: int, headers: Mapping[str, str], data: object) -> GitHubError:
    said = str(data.get("message", "")) if isinstance(data, dict) else ""
    message = f"GitHub answered {what} with {status}" + (f" {code(said, 300)}" if said else "")
    if status >= 500:
        return NoAnswer(message, status)
    errors = str(data.get("errors", "")) if isinstance(data, dict) else ""
    if status == 422 and ("'abuse'" in errors or "submitted too quickly" in errors):
        return RateLimited(message, status, None)
    if status in (403, 429):
        after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
        if after.isdecimal():
            return RateLimited(message, status, int(after))
        if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            return RateLimited(message, status, int(reset) - time.time())
        if status == 429 or "rate limit" in said.lower():
            return RateLimited(message, status, None)
    return GitHubError(message, status)


def is_private(url: str) -> bool:
    """Whether what is sent there is hidden from the network."""
    parts = urlsplit(url)
    is_local = parts.scheme == "http" and parts.hostname in _LOOPBACK
    return is_local or (parts.scheme == "https" and bool(parts.hostname))


def _fetch(url: str, limit: int) -> bytes:
    if not is_private(url):
        raise GitHubError("GitHub offered a download that is not over https")
    data, deadline = bytearray(), time.monotonic() + _DOWNLOAD_SECONDS
    try:
        with requests.get(
            url,
            auth=lambda request: request,  # or it would take a login from ~/.netrc
            stream=True,
            allow_redirects=False,
            timeout=_TIMEOUT_SECONDS,
        ) as response:
            if (status := response.status_code) != 200:
                kind = NoAnswer if status >= 500 else GitHubError
                raise kind(f"GitHub's storage answered a download with {status}", status)
            for chunk in response.iter_content(2**16):
                data += chunk
                if len(data) > limit:
                    raise TooLarge(f"the download is larger than {limit:,} bytes")
                if time.monotonic() > deadline:
                    raise GitHubError(f"a download took more than {_DOWNLOAD_SECONDS} s")
    except requests.RequestException as error:  # its text quotes the signed address
        raise NoAnswer(f"a download from GitHub broke off ({type(error).__name__})") from None
    return bytes(data)
