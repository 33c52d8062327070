"""`reviewbot check`"""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from reviewbot.cli.options import IGNORE, SELECT
from reviewbot.cli.progress import status_line
from reviewbot.cli.reviewing import Invocation, review_options
from reviewbot.engine.review import Request, review
from reviewbot.errors import ReviewError
from reviewbot.render.escape import printable

if TYPE_CHECKING:
    from reviewbot.model import Report


@click.command()
@review_options
@SELECT
@IGNORE
@click.option("--staged", is_flag=True, help="Review what `git commit` would record.")
@click.option("--fix", is_flag=True, help="Apply the safe fixes to the working tree.")
def check(
    select: list[str] | None, ignore: list[str] | None, staged: bool, fix: bool, **shared: Any
) -> None:
    """Review the working tree, two refs or a pull request. Runs none of its code.

    Exit status: 0 if nothing is at or above --fail-on, 1 if something is, 2 if the review could
    not be done in full.
    """
    if staged and fix:
        raise ReviewError("--fix edits the working tree, so it cannot be used with --staged")

    def run(request: Request) -> "Report":
        request = replace(request, select=select, ignore=ignore or ())
        if fix:
            return _fix(request)
        with status_line() as progress:
            return (_staged if staged else review)(replace(request, progress=progress))

    sys.exit(Invocation(**shared).carry_out(run))


def _staged(request: Request) -> "Report":
    from reviewbot.engine.staged import review_staged

    return review_staged(request)


def _fix(request: Request) -> "Report":
    from reviewbot.engine.fix import review_and_fix

    with status_line() as progress:
        fixes = review_and_fix(replace(request, progress=progress))
    notices = [f"fixed {each.rule} in {each.path}" for each in fixes.applied]
    notices += [f"did not fix {each.rule} in {each.path}: {why}" for each, why in fixes.refused]
    for notice in dict.fromkeys(notices):
        click.echo(printable(notice), err=True)
    return fixes.report
