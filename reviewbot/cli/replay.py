"""`reviewbot replay`"""

import os
import sys
from contextlib import closing
from pathlib import Path

import click

from reviewbot.cli.options import (
    CONFIG,
    IGNORE,
    NO_CACHE,
    OFFLINE,
    REPO,
    SELECT,
    SOURCES,
    format_option,
)
from reviewbot.engine.review import Request


@click.command()
@REPO
@click.option("--head", metavar="REF", help="The newest commit.  [default: HEAD]")
@click.option("--last", type=click.IntRange(min=1), required=True, help="How many commits.")
@CONFIG
@SELECT
@IGNORE
@OFFLINE
@SOURCES
@NO_CACHE
@click.option("--jobs", type=click.IntRange(min=1), help="Processes.  [default: the CPUs, up to 8]")
@format_option("json", "markdown")
def replay(
    *,
    repo: Path,
    head: str | None,
    last: int,
    config: Path | None,
    select: list[str] | None,
    ignore: list[str] | None,
    offline: bool,
    sources: tuple[Path, ...],
    no_cache: bool,
    jobs: int | None,
    form: str,
) -> None:
    """Show what reviewbot would have said on the last commits, and what became of each finding.

    Exit status: 0 whatever it finds, and 2 if no commit could be reviewed.
    """
    from reviewbot.engine.replay import recent_commits, replayed, summed_up
    from reviewbot.render.history import history_markdown, history_text
    from reviewbot.render.json import render_json

    request = Request(
        repo=repo,
        head=head,
        config=config,
        select=select,
        ignore=ignore or (),
        offline=offline,
        submodule_sources=sources,
        use_cache=not no_cache,
    )
    commits = recent_commits(request, last)
    if len(commits) < last:
        click.echo(f"The history here holds only {len(commits)} of the {last}.", err=True)
    with (
        closing(replayed(request, commits, jobs or min(os.cpu_count() or 1, 8))) as results,
        click.progressbar(
            results, len(commits), hidden=not sys.stderr.isatty(), show_pos=True, file=sys.stderr
        ) as watched,
    ):
        history = summed_up(commits, list(watched))
    renderers = {"text": history_text, "markdown": history_markdown}
    click.echo(renderers[form](history) if form in renderers else render_json(history), nl=False)
