"""`--pr`: review a pull request from its address, in a clone of our own, and post the review."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from reviewbot.engine.review import Request, cache_folder, opened
from reviewbot.errors import ReviewError
from reviewbot.github.checks import review_check, reviewed
from reviewbot.github.client import Client, GitHubError, NoAnswer, RateLimited, unless_refused
from reviewbot.github.clones import Clone, Clones, healing
from reviewbot.github.login import Access, access_to, configured_api
from reviewbot.github.publish import publish
from reviewbot.github.pulls import Pull, read_pull
from reviewbot.github.waivers import with_waiver_permission
from reviewbot.model import Report
from reviewbot.prose import code
from reviewbot.repo.remote import repository_url
from reviewbot.repo.repository import Repository
from reviewbot.repo.shown import shown_diff

_T = TypeVar("_T")
_ADDRESS = re.compile(
    r"(?P<site>https?://[\w.-]+(?::\d{1,5})?)/(?P<repository>[\w-]+/(?!\.\.?/)[\w.-]+)"
    r"/pull/(?P<number>[1-9]\d{0,9})(?:[/?#].*)?",
    re.ASCII,
)
_CACHE_BYTES = 10 * 2**30
_TRIES = 3
_PAUSE_SECONDS = 2


def find_pull(url: str) -> tuple[Access, Pull]:
    match = _ADDRESS.fullmatch(url.strip())
    if match is None:  # not quoted, since it may hold a password
        raise ReviewError("--pr takes an address such as https://github.com/OWNER/NAME/pull/123")
    site = match["site"].lower().replace("://www.github.com", "://github.com")
    access = access_to(site)
    try:
        # Without a token, getting one is quicker than waiting for a rate limit to lift.
        client = access.client if access.token else replace(access.client, patience=10)
        pull = read_pull(client, match["repository"], int(match["number"]))
    except GitHubError as error:
        raise ReviewError(f"{error}. {_advice(error, access)}".rstrip()) from None
    except (KeyError, TypeError):
        raise ReviewError(f"{code(site)} does not answer as GitHub does") from None
    if (found := urlsplit(pull.url).hostname) != urlsplit(site).hostname:
        raise ReviewError(
            f"the address is on {code(site)}, but the API that was asked serves {code(found)}. "
            "Set REVIEWBOT_GITHUB_URL to the API of that address."
        )
    return access, pull


def _advice(error: GitHubError, access: Access) -> str:
    if isinstance(error, RateLimited):
        return f"For a higher limit, {access.to_sign_in}." if access.token is None else ""
    if error.status not in (401, 403, 404):
        return ""
    asked = f" The API asked was {code(api)}." if (api := configured_api()) else ""
    if access.token is None:
        return f"No token was sent. If the repository is private, {access.to_sign_in}.{asked}"
    return f"The token must be valid, and able to read pull requests and contents there.{asked}"


@contextmanager
def in_clone(
    access: Access, url: str, repository_id: int, work: Callable[[Clone], _T], *, use_cache: bool
) -> Iterator[_T]:
    """The result of the work, which is repeated if the clone proves damaged."""
    with ExitStack() as cleanup:
        folder = cache_folder() / "clones"
        if not (use_cache and _is_writable(folder)):
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="reviewbot-")))
        clones = Clones(folder, _CACHE_BYTES)
        opening = partial(clones.opened, url, repository_id, lambda: access.token)
        with healing(opening, work) as result:
            yield result


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return os.access(folder, os.W_OK)
    return False


def base_of(client: Client, pull: Pull) -> str:
    """What to fetch. After a merge the base branch holds the change, which would seem empty."""
    if pull.is_open:
        return pull.base_ref
    return str(client.get(f"/repos/{pull.repository}/pulls/{pull.number}")["base"]["sha"])


def request_for(
    request: Request, access: Access, pull: Pull, clone: Clone, base: str, head: str
) -> Request:
    return replace(
        with_waiver_permission(request, access, pull, head),
        repo=clone.path,
        supply=clone.supply,
        base=base,
        head=head,
        pull_request=pull.text,
        repository_url=pull.repository_url,
    )


def own_clone(folder: Path, pull: Pull) -> list[Path]:
    """The user's clone, if it is of this repository: its submodules need not be fetched again."""
    with suppress(ReviewError), Repository(folder, offline=True) as repository:
        if (repository_url(repository) or "").lower() == pull.repository_url.lower():
            return [repository.common_dir]
    return []


def post_comments(
    client: Client, pull: Pull, request: Request, report: Report, login: str
) -> str | None:
    """Returns the summary's address, or None if there was nothing to say."""
    with opened(request) as (_, configuration, _):
        settings = configuration.settings
    with shown_diff(request.repo, report.base, pull.head) as diff:
        for attempt in range(1, _TRIES):
            with suppress(NoAnswer):  # the next try first reads what this one left
                return publish(client, pull, report, diff, login, settings=settings)
            client.sleep(_PAUSE_SECONDS * attempt)
        return publish(client, pull, report, diff, login, settings=settings)


def post_check_run(client: Client, pull: Pull, report: Report, login: str) -> None:
    """Only an App may write one, and only with the permission for it."""
    if login.endswith("[bot]"):
        with unless_refused(403):
            review_check(client, pull, pull.head).show(reviewed(report))


def is_forbidden(error: ReviewError) -> bool:
    """Whether the token lacks a permission. A rate limit can have the same status."""
    is_refusal = isinstance(error, GitHubError) and error.status == 403
    return is_refusal and not isinstance(error, RateLimited)
