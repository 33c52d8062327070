"""What action.yml runs. The two are released together, so this is not a public command."""

import os
import secrets
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import click

from reviewbot.ai import AiAccess
from reviewbot.cli import cli, main
from reviewbot.cli.options import FAIL_ON, FILE
from reviewbot.cli.reviewing import exit_status
from reviewbot.engine.forks import usable_cores
from reviewbot.engine.review import Request, review
from reviewbot.errors import ReviewError
from reviewbot.github import by_url
from reviewbot.github.clones import Clone
from reviewbot.github.event import PullEvent, QueueEvent, read_event
from reviewbot.github.login import own_login
from reviewbot.github.publish import retract
from reviewbot.github.queued import review_queued
from reviewbot.model import Report
from reviewbot.render import comments
from reviewbot.render.annotations import render_annotations, render_failure
from reviewbot.render.text import render_text


@click.command()
@click.option("--event-name", envvar="GITHUB_EVENT_NAME", required=True)
@click.option("--event", "event_file", envvar="GITHUB_EVENT_PATH", type=FILE, required=True)
@click.option("--summary", "summary_file", envvar="GITHUB_STEP_SUMMARY", type=FILE, required=True)
@click.option("--post", type=bool, required=True)
@FAIL_ON
def action(event_name: str, event_file: Path, summary_file: Path, post: bool, fail_on: str) -> None:
    """Review the change of a workflow's event."""
    # Out of the environment, so that no program that the review starts inherits it.
    key = os.environ.pop("AI_KEY", "").strip()
    ai = AiAccess(key=key) if key else None
    try:
        event = read_event(event_name, event_file)
        report = _queue(event) if isinstance(event, QueueEvent) else _pull(event, ai, post=post)
    except ReviewError as error:
        click.echo(render_failure(str(error)), nl=False)
        sys.exit(2)
    with summary_file.open("a", encoding="utf-8") as summary:
        summary.write(comments.summary(report, {}) + "\n")
    sys.exit(exit_status(report, fail_on))


def _queue(event: QueueEvent) -> Report:
    report = review_queued(event)
    click.echo(render_annotations(report), nl=False)
    return report


def _pull(event: PullEvent, ai: AiAccess | None, *, post: bool) -> Report:
    access, pull = by_url.find_pull(event.pull_request.html_url)
    client = access.client
    # The job's status lands on the event's commit, so that is reviewed even after a later push.
    head = event.pull_request.head.sha
    post = post and pull.is_open and pull.head == head

    def review_in(clone: Clone) -> tuple[Request, Report]:
        commits = clone.fetch(by_url.base_of(client, pull), head)
        own = Request(ai=ai, processes=usable_cores())
        request = by_url.request_for(own, access, pull, clone, *commits)
        return request, review(request)

    reviewed = by_url.in_clone(
        access, pull.clone_url, pull.repository_id, review_in, use_cache=True
    )
    with ExitStack() as cleanup:
        try:
            request, report = cleanup.enter_context(reviewed)
        except ReviewError as error:
            if post:
                with suppress(ReviewError):  # the first failure is the one to tell
                    retract(client, pull, own_login(client), str(error))
            raise
        summary, remarks = None, []
        try:
            if post:
                summary = by_url.post_comments(client, pull, request, report, own_login(client))
        except ReviewError as error:
            remarks = [_why_not_posted(error)]
    if summary:  # annotations would repeat the inline comments
        pause = secrets.token_hex(16)  # until this word, the runner takes no line for a command
        click.echo(f"::stop-commands::{pause}\n{render_text(report, verbose=True)}::{pause}::")
    else:
        click.echo(render_annotations(report, remarks), nl=False)
    return report


def _why_not_posted(error: ReviewError) -> str:
    if by_url.is_forbidden(error):
        return (
            "Not posted, as the token cannot write to pull requests. That is usual for a fork; "
            "elsewhere, give the job `pull-requests: write`."
        )
    return f"Posting failed: {error}."


if __name__ == "__main__":
    cli.add_command(action)
    main()
