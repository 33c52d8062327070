"""`reviewbot measure`"""

import re
from pathlib import Path

import click

from reviewbot.cli.options import FILE, FOLDER, SOURCES
from reviewbot.cli.progress import status_line
from reviewbot.engine.review import Request
from reviewbot.render.escape import printable


def _full_sha(_context: click.Context, _option: click.Parameter, value: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", value):
        raise click.BadParameter("should be the full id of a commit")
    return value


@click.command()
@click.option("--repo", type=FOLDER, default=".", help="A clone that holds both commits.")
@click.option("--base", metavar="SHA", required=True, callback=_full_sha, help="Declares the job.")
@click.option("--head", metavar="SHA", required=True, callback=_full_sha, help="What to run.")
@click.option("--job", metavar="NAME", required=True, help="The job's name.")
@click.option("--request", metavar="ID", default="", help="The caller's id, to be echoed.")
@click.option("--experiment", default="", help="A model's test, to run in the job's place.")
@click.option("--output", type=FILE, required=True, help="Where the reply is written, as JSON.")
@SOURCES
def measure(
    repo: Path,
    base: str,
    head: str,
    job: str,
    request: str,
    experiment: str,
    output: Path,
    sources: tuple[Path, ...],
) -> None:
    """Run one job on a fleet's machine, for `verify --runner actions`.

    The job runs in a container of its image, or else under bubblewrap. Exit status: 0 once the
    reply is written, even if it tells of a skip or an error.
    """
    from reviewbot.github.measure import measure
    from reviewbot.runs.orders import Order

    order = Order(base=base, head=head, job=job, request=request, experiment=experiment)
    output.write_bytes(b"")  # a path that cannot be written should show before the job is run
    with status_line() as progress:
        reply = measure(Request(repo=repo, submodule_sources=sources, progress=progress), order)
    output.write_text(reply.model_dump_json(), encoding="utf-8")
    if problem := reply.skipped or reply.error:
        # Actions takes commands from a step's output, and this text can quote the change.
        inert = printable(" ".join(problem.split())).replace("##[", "## [")
        click.echo(f"nothing was measured: {inert}", err=True)
