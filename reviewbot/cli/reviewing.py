"""What `check` and `verify` share: from their options to a request, and a report to an exit."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, TypeVar

import click
from click.core import ParameterSource

from reviewbot import __version__
from reviewbot.cli.options import (
    CONFIG,
    FAIL_ON,
    FOLDER,
    NO_CACHE,
    OFFLINE,
    REPO,
    SOURCES,
    format_option,
)
from reviewbot.engine.forks import usable_cores
from reviewbot.engine.review import Request
from reviewbot.errors import ReviewError, missing_extra
from reviewbot.prose import listing
from reviewbot.repo.change import PullRequest
from reviewbot.repo.text import read_text

if TYPE_CHECKING:
    from reviewbot.ai import AiAccess
    from reviewbot.model import Report

_Command = TypeVar("_Command", bound=Callable[..., Any])
# The pull request itself says what these would, and must be fetched.
_NOT_WITH_PR = ("base", "head", "title", "description", "labels", "offline", "staged", "fix")
_OPTIONS = [
    REPO,
    click.option("--base", metavar="REF", help="Merge target.  [default: the default branch]"),
    click.option("--head", metavar="REF", help="What to review.  [default: the working tree]"),
    click.option("--pr", metavar="URL", help="Fetch and review this pull request."),
    click.option("--post", is_flag=True, help="Put the review on the pull request of --pr."),
    CONFIG,
    click.option("--title", help="The pull request's title."),
    click.option(
        "--description", type=click.File("rb"), help="Its description; - for standard input."
    ),
    click.option(
        "--label",
        "labels",
        metavar="NAME",
        multiple=True,
        help="One of its labels; '' for none at all.",
    ),
    OFFLINE,
    SOURCES,
    click.option("--ai", is_flag=True, help="Also ask Claude. This sends code to its provider."),
    click.option(
        "--ai-requests",
        "record",
        type=click.Path(file_okay=False, path_type=Path),
        help="With --ai, copy each request into this folder. With --offline, none is sent.",
    ),
    click.option(
        "--ai-env",
        "environment",
        type=FOLDER,
        help="With --ai, a Python environment whose packages Claude may read.",
    ),
    click.option(
        "--ai-since",
        "since",
        type=click.File("rb"),
        metavar="REPORT",
        help="With --ai, review only what has changed since this report in JSON.",
    ),
    NO_CACHE,
    click.option(
        "--processes",
        type=click.IntRange(min=1),
        default=usable_cores,
        help="How many may run rules at once.  [default: the cores, up to 4]",
    ),
    format_option("json", "markdown", "sarif", "github"),
    click.option(
        "-v", "--verbose", is_flag=True, help="In text, list every place, claim, rule and setting."
    ),
    FAIL_ON,
]


def review_options(command: _Command) -> _Command:
    """Adds the options that fill an `Invocation`."""
    for option in reversed(_OPTIONS):
        option(command)
    return command


class Invocation(NamedTuple):
    repo: Path
    base: str | None
    head: str | None
    pr: str | None
    post: bool
    config: Path | None
    title: str | None
    description: BinaryIO | None
    labels: tuple[str, ...]
    offline: bool
    sources: tuple[Path, ...]
    ai: bool
    record: Path | None
    environment: Path | None
    since: BinaryIO | None
    no_cache: bool
    processes: int
    form: str
    verbose: bool
    fail_on: str

    def carry_out(self, review: Callable[[Request], Report]) -> int:
        """Review, print the report, post it if asked to, and give the exit status."""
        _refuse_conflicts(self.pr, self.post)
        if self.record and not self.ai:
            raise ReviewError("--ai-requests needs --ai. Add --offline too, to send nothing.")
        if self.environment and not self.ai:
            raise ReviewError("--ai-env needs --ai")
        if self.since and not self.ai:
            raise ReviewError("--ai-since needs --ai")

        def review_and_print(request: Request) -> Report:
            report = review(request)
            click.echo(_render(report, self.form, self.verbose), nl=False)
            return report

        if self.pr is None:
            return exit_status(review_and_print(self._request()), self.fail_on)
        try:
            from reviewbot.cli.pull import review_pull
        except ImportError as error:
            raise missing_extra("github", error) from None
        report = review_pull(self.pr, self._request(), review_and_print, post=self.post)
        return exit_status(report, self.fail_on)

    def _request(self) -> Request:
        pull_request = PullRequest(
            title=self.title,
            body=read_text("--description", self.description) if self.description else None,
            labels=[label for label in self.labels if label] if self.labels else None,
        )
        return Request(
            repo=self.repo,
            base=self.base,
            head=self.head,
            config=self.config,
            offline=self.offline,
            submodule_sources=self.sources,
            pull_request=pull_request,
            use_cache=not self.no_cache,
            processes=self.processes,
            ai=self._access() if self.ai else None,
        )

    def _access(self) -> AiAccess:
        from reviewbot.ai import AiAccess

        earlier = None
        if self.since:
            from reviewbot.ai.earlier import memory_in

            earlier = memory_in("--ai-since", read_text("--ai-since", self.since))
        return AiAccess(self.offline, self.record, self.environment, earlier=earlier)


def _refuse_conflicts(pr: str | None, post: bool) -> None:
    if post and pr is None:
        raise ReviewError("--post needs --pr, to say which pull request to post on")
    context = click.get_current_context()
    given = [
        option.opts[0]
        for option in context.command.params
        if option.name in _NOT_WITH_PR
        and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE
    ]
    if pr is not None and given:
        raise ReviewError(
            "--pr fetches the commits and the text from GitHub into a clone of its own, so it "
            f"cannot be used with {listing(given, limit=len(given))}"
        )


def _render(report: Report, form: str, verbose: bool) -> str:
    if form == "json":
        from reviewbot.render.json import render_json

        return render_json(report)
    if form == "markdown":
        from reviewbot.render.markdown import render_markdown

        return render_markdown(report)
    if form == "sarif":
        from reviewbot.render.sarif import render_sarif

        return render_sarif(report, __version__)
    if form == "github":
        from reviewbot.render.annotations import render_annotations

        return render_annotations(report)
    from reviewbot.render.text import render_text

    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return render_text(report, colour=colour and os.environ.get("TERM") != "dumb", verbose=verbose)


def exit_status(report: Report, fail_on: str) -> int:
    from reviewbot.model import SEVERITIES

    if report.is_incomplete:
        return 2
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on in SEVERITIES else ()
    errors = any(run.status == "error" for run in report.runs)
    proved = (
        finding
        for finding in report.findings
        if not finding.written_by or finding.severity == "blocker"
    )
    return int(errors or any(finding.severity in failing for finding in proved))
