"""`reviewbot check`"""

from dataclasses import replace

import click

from reviewbot.cli.options import IGNORE, SELECT
from reviewbot.cli.progress import status_line
from reviewbot.cli.reviewing import reviewing
from reviewbot.engine.review import Request, review
from reviewbot.engine.staged import review_staged
from reviewbot.errors import ReviewError
from reviewbot.model import Report
from reviewbot.render.escape import printable


@click.command()
@reviewing
@SELECT
@IGNORE
@click.option("--staged", is_flag=True, help="Review what `git commit` would record.")
@click.option("--fix", is_flag=True, help="Apply the safe fixes to the working tree.")
def check(
    request: Request, select: list[str] | None, ignore: list[str] | None, staged: bool, fix: bool
) -> Report:
    """Review the working tree, two refs or a pull request. Runs none of its code.

    Exit status: 0 if nothing is at or above --fail-on, 1 if something is, 2 if the review could
    not be done in full.
    """
    if staged and fix:
        raise ReviewError("--fix edits the working tree, so it cannot be used with --staged")
    with status_line() as progress:
        request = replace(request, select=select, ignore=ignore or (), progress=progress)
        if not fix:
            return review_staged(request) if staged else review(request)
        from reviewbot.engine.fix import review_and_fix

        fixes = review_and_fix(request)
    notices = [f"fixed {each.rule} in {each.path}" for each in fixes.applied]
    notices += [f"did not fix {each.rule} in {each.path}: {why}" for each, why in fixes.refused]
    for notice in dict.fromkeys(notices):
        click.echo(printable(notice), err=True)
    return fixes.report
