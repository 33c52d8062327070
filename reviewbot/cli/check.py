"""`reviewbot check`"""

import os
import sys
from pathlib import Path
from typing import BinaryIO

import click

from reviewbot.cli.progress import status_line
from reviewbot.fix import review_and_fix
from reviewbot.model import SEVERITIES, Report
from reviewbot.render.escape import printable
from reviewbot.render.json import render_json
from reviewbot.render.markdown import render_markdown
from reviewbot.render.text import render_text
from reviewbot.repo.text import decode
from reviewbot.review import Request, review
from reviewbot.rule import PullRequest

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _rule_ids(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str] | None:
    ids = [rule for value in values for rule in value.lower().replace(",", " ").split()]
    if values and not ids:
        raise click.BadParameter("name at least one rule")
    return ids or None


@click.command()
@click.option("--repo", type=_FOLDER, default=".", help="Any folder of a clone, or a bare clone.")
@click.option("--base", metavar="REF", help="Merge target.  [default: the default branch]")
@click.option("--head", metavar="REF", help="What to review.  [default: the working tree]")
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Settings to use instead of the repository's.",
)
@click.option(
    "--select", metavar="IDS", multiple=True, callback=_rule_ids, help="Only these rules."
)
@click.option("--ignore", metavar="IDS", multiple=True, callback=_rule_ids, help="Not these rules.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "markdown"]),
    default="text",
    show_default=True,
)
@click.option(
    "--fail-on",
    type=click.Choice(["blocker", "warning", "never"]),
    default="blocker",
    show_default=True,
    help="The least severity that makes the exit status 1.",
)
@click.option("--title", help="The pull request's title.")
@click.option("--description", type=click.File("rb"), help="Its description; - for standard input.")
@click.option(
    "--label",
    "labels",
    metavar="NAME",
    multiple=True,
    help="One of its labels; '' for none at all.",
)
@click.option("--fix", is_flag=True, help="Apply the safe fixes to the working tree.")
@click.option("--offline", is_flag=True, help="Contact no host.")
@click.option(
    "--submodule-source",
    "sources",
    type=_FOLDER,
    multiple=True,
    help="A clone that holds a submodule's commits. May be repeated.",
)
@click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
def check(
    *,
    repo: Path,
    base: str | None,
    head: str | None,
    config: Path | None,
    select: list[str] | None,
    ignore: list[str] | None,
    form: str,
    fail_on: str,
    title: str | None,
    description: BinaryIO | None,
    labels: tuple[str, ...],
    fix: bool,
    offline: bool,
    sources: tuple[Path, ...],
    no_cache: bool,
) -> None:
    """Review the working tree, or the change between two refs.

    Exit status: 0 if nothing is at or above --fail-on, 1 if something is, 2 if no review was
    possible.
    """
    pull_request = PullRequest(
        title=title,
        body=decode("--description", description.read()) if description else None,
        labels=[label for label in labels if label] if labels else None,
    )
    notices: list[str] = []
    with status_line() as progress:
        request = Request(
            repo=repo,
            base=base,
            head=head,
            config=config,
            select=select,
            ignore=ignore or (),
            offline=offline,
            submodule_sources=sources,
            pull_request=pull_request,
            use_cache=not no_cache,
            progress=progress,
        )
        if fix:
            fixes = review_and_fix(request)
            report = fixes.report
            notices += [f"fixed {each.rule} in {each.path}" for each in fixes.applied]
            notices += [f"could not fix {path}: {why}" for path, why in fixes.refused.items()]
        else:
            report = review(request)
    for notice in dict.fromkeys(notices):
        click.echo(printable(notice), err=True)
    click.echo(_render(report, form), nl=False)
    sys.exit(1 if _fails(report, fail_on) else 0)


def _render(report: Report, form: str) -> str:
    if form == "json":
        return render_json(report)
    if form == "markdown":
        return render_markdown(report)
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return render_text(report, colour=colour and os.environ.get("TERM") != "dumb")


def _fails(report: Report, fail_on: str) -> bool:
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on in SEVERITIES else ()
    return any(finding.severity in failing for finding in report.findings)
