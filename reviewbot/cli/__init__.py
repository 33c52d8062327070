"""The `reviewbot` command."""

import atexit
import importlib
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

import click

from reviewbot import __version__
from reviewbot.cli.streams import prepare_streams
from reviewbot.errors import ReviewError, Unreadable, is_debugging
from reviewbot.render.escape import printable

_COMMANDS = "app check flops golden init measure replay rules serve verify"


class _Commands(click.Group):
    """Each is imported when it is asked for, from the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS.split()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # Click suggests a name for a misspelt one from those that are loaded.
        for name in [cmd_name] if cmd_name in self.list_commands(ctx) else self.list_commands(ctx):
            self.add_command(getattr(importlib.import_module(f"{__name__}.{name}"), name))
        return super().get_command(ctx, cmd_name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="reviewbot")
def cli() -> None:
    """Review changes to ML-infrastructure repositories."""


def main() -> None:
    status: list[int] = []
    atexit.register(_leave, status)  # first, so that it runs last
    try:
        _run()
    except SystemExit as leaving:
        if isinstance(leaving.code, int):
            status.append(leaving.code)
        raise


def _leave(status: list[int]) -> None:
    """Spare the interpreter freeing every module and syntax tree, a twentieth of a review."""
    if status:
        with suppress(OSError, ValueError):  # the usual way out reports a stream that fails
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(status[0])


def _run() -> None:
    prepare_streams()
    # Leave by an exception, so that scratch folders and child processes are cleaned up.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        cli(prog_name="reviewbot")
    except (ReviewError, Unreadable, OSError) as error:
        _fail(str(error))
    except MemoryError:
        _fail("there is not enough memory for this input")
    except Exception as error:
        if is_debugging():
            raise
        _fail(f"{error!r}\nThis is a bug in reviewbot. REVIEWBOT_DEBUG=1 shows the traceback.")


def _fail(message: str) -> NoReturn:
    click.echo("error: " + "\n".join(map(printable, message.split("\n"))), err=True)
    sys.exit(2)
