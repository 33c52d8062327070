"""`reviewbot init`"""

from pathlib import Path

import click

from reviewbot.cli.options import FOLDER
from reviewbot.config.starter import write_starter
from reviewbot.render.escape import printable


@click.command()
@click.option("--repo", type=FOLDER, default=".", help="Any folder of a clone.")
def init(repo: Path) -> None:
    """Write a short .reviewbot.toml for this repository, with the jobs that can be seen in it."""
    from reviewbot.runs.offers import seen_in  # late, since every command loads this module

    file = write_starter(repo, seen_in)
    click.echo(printable(f"Wrote {file}. Try `reviewbot rules --test` and `reviewbot check`."))
