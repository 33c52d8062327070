"""`reviewbot init`"""

from pathlib import Path

import click

from reviewbot.cli.options import FOLDER
from reviewbot.config.starter import write_starter
from reviewbot.render.escape import printable


@click.command()
@click.option("--repo", type=FOLDER, default=".", help="Any folder of a clone.")
def init(repo: Path) -> None:
    """Write a short .reviewbot.toml for this repository."""
    file = write_starter(repo)
    click.echo(printable(f"Wrote {file}. Try `reviewbot rules --test` and `reviewbot check`."))
