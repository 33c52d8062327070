"""`reviewbot verify`"""

import os
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from reviewbot.cli.progress import status_line
from reviewbot.cli.reviewing import Invocation, review_options
from reviewbot.engine.review import Request
from reviewbot.errors import ReviewError, missing_extra
from reviewbot.model import Report
from reviewbot.prose import code

if TYPE_CHECKING:
    from reviewbot.runs.job import Runner


@click.command()
@review_options
@click.option(
    "--job",
    "names",
    metavar="NAME",
    multiple=True,
    help="Only this job, whatever paths changed. May be repeated.",
)
@click.option(
    "--sandbox/--no-sandbox",
    default=None,
    help="Run jobs under bubblewrap, or else as you.  [default: sandbox, unless "
    "REVIEWBOT_SANDBOX=off]",
)
@click.option(
    "--runner",
    "where",
    type=click.Choice(["local", "actions"]),
    default="local",
    show_default=True,
    help="This machine, or GitHub Actions runners, where jobs are always enclosed.",
)
@click.option(
    "--emulate-cuda",
    is_flag=True,
    help="Where this machine lacks the GPUs, run code for CUDA on its CPU.",
)
def verify(
    names: tuple[str, ...], sandbox: bool | None, where: str, emulate_cuda: bool, **shared: Any
) -> None:
    """Review a change, and run the tests that it affects, or the jobs that the settings declare.

    This runs the change's code.

    Exit status: as for check, and also 1 if a job ended in an error.
    """
    from reviewbot.engine.verify import verify

    def run(request: Request) -> Report:
        if emulate_cuda and where == "actions":
            raise ReviewError("a fleet obeys only the base's settings: set `emulate-cuda` there")
        runner = _actions_runner(request) if where == "actions" else _local_runner(sandbox)
        with status_line() as progress:
            request, is_local = replace(request, progress=progress), where == "local"
            return verify(request, runner, names, or_offered=is_local, emulate_cuda=emulate_cuda)

    sys.exit(Invocation(**shared).carry_out(run))


def _local_runner(sandbox: bool | None) -> "Runner":
    from reviewbot.runs.local import LocalRunner
    from reviewbot.runs.sandbox import Sandbox

    if not (_is_sandbox_on() if sandbox is None else sandbox):
        return LocalRunner()
    try:
        return LocalRunner(Sandbox())
    except ReviewError as error:
        raise ReviewError(
            f"{error}\nNothing was run. If you trust the change with your files and your network, "
            "--no-sandbox or REVIEWBOT_SANDBOX=off runs it as you."
        ) from None


def _is_sandbox_on() -> bool:
    value = os.environ.get("REVIEWBOT_SANDBOX") or "on"
    if value not in ("on", "off"):
        raise ReviewError(f"REVIEWBOT_SANDBOX should be `on` or `off`, and is {code(value)}")
    return value == "on"


def _actions_runner(request: Request) -> "Runner":
    if request.head is None:
        raise ReviewError(
            "a working tree cannot be sent to GitHub Actions. "
            "Commit and push it, and name the commit with --head."
        )
    if request.offline:
        raise ReviewError("--runner actions contacts GitHub, which --offline forbids")
    try:
        from reviewbot.github.actions import ActionsRunner
    except ImportError as error:
        raise missing_extra("github", error) from None
    return ActionsRunner()
