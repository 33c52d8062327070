"""`reviewbot verify`"""

from dataclasses import replace

import click

from reviewbot.cli.options import reviewing
from reviewbot.cli.progress import status_line
from reviewbot.model import Report
from reviewbot.review import Request


@click.command()
@reviewing
@click.option(
    "--job",
    "names",
    metavar="NAME",
    multiple=True,
    help="Only this job, whatever paths changed. May be repeated.",
)
@click.option("--sandbox", is_flag=True, help="Run under bubblewrap, or not at all.")
def verify(request: Request, names: tuple[str, ...], sandbox: bool) -> Report:
    """Review a change, and run the jobs that the settings declare. This runs its code.

    Exit status: as for check, and also 1 if a job ended in an error.
    """
    from reviewbot.runs.local import LocalRunner
    from reviewbot.runs.sandbox import Sandbox
    from reviewbot.verify import verify

    runner = LocalRunner(Sandbox() if sandbox else None)
    with status_line() as progress:
        return verify(replace(request, progress=progress), runner, names)
