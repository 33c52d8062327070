"""`--pr` and `--post`. Imported only for them, since it needs the `github` extra."""

from collections.abc import Callable
from dataclasses import replace

import click

from reviewbot.cli.progress import status_line
from reviewbot.engine.review import Request
from reviewbot.errors import ReviewError
from reviewbot.github import by_url
from reviewbot.github.client import GitHubError
from reviewbot.github.clones import Clone
from reviewbot.github.login import own_login
from reviewbot.github.pulls import Superseded
from reviewbot.model import Report
from reviewbot.render.escape import printable
from reviewbot.repo.clones import announced


def review_pull(
    url: str, request: Request, review_and_print: Callable[[Request], Report], *, post: bool
) -> Report:
    access, pull = by_url.find_pull(url)
    client = access.client
    if post and access.token is None:
        raise ReviewError(f"--post needs a token: {access.to_sign_in}")
    if post and not pull.is_open:
        raise ReviewError("this pull request is closed, so leave out --post")
    login = own_login(client) if post else None  # before work that may take an hour
    sources = [*request.submodule_sources, *by_url.own_clone(request.repo, pull)]
    request = replace(request, submodule_sources=sources)

    def review_in(clone: Clone) -> tuple[Request, Report]:
        with status_line() as progress:
            step = announced(progress, f"fetching {pull.repository}")
            base, head = clone.fetch(by_url.base_of(client, pull), pull.head_ref, progress=step)
        if head != pull.head:
            raise ReviewError("the pull request has just been pushed to, so try again")
        asked = by_url.request_for(request, access, pull, clone, base, head)
        return asked, review_and_print(asked)  # first, so that a failure to post loses nothing

    where = access, pull.clone_url, pull.repository_id
    with by_url.in_clone(*where, review_in, use_cache=request.use_cache) as (asked, report):
        if login is None:
            return report
        try:
            summary = by_url.post_comments(client, pull, asked, report, login)
            by_url.post_check_run(client, pull, report, login)
        except Superseded as error:
            raise ReviewError(f"the review was not posted: {error}") from None
        except GitHubError as error:
            advice = "Another try posts only what is missing."
            if by_url.is_forbidden(error):
                advice = "The token needs write permission for pull requests."
            raise ReviewError(f"posting failed: {error}. {advice}") from None
    outcome = f"the review is at {summary}" if summary else "nothing to say, so no comment"
    click.echo(printable(outcome), err=True)
    return report
