"""Options that several commands have."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])


def format_option(*others: str, help: str | None = None) -> Callable[[_Command], _Command]:
    """`--format`: text, or one of the others."""
    forms = click.Choice(["text", *others])
    return click.option(
        "--format", "form", type=forms, default="text", show_default=True, help=help
    )


def _rule_ids(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str] | None:
    ids = [rule for value in values for rule in value.lower().replace(",", " ").split()]
    if values and not ids:
        raise click.BadParameter("name at least one rule")
    return ids or None


FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
REPO = click.option(
    "--repo", type=FOLDER, default=".", help="Any folder of a clone, or a bare clone."
)
CONFIG = click.option("--config", type=FILE, help="Settings to use instead of the repository's.")
OFFLINE = click.option("--offline", is_flag=True, help="Contact no host.")
SOURCES = click.option(
    "--submodule-source",
    "sources",
    type=FOLDER,
    multiple=True,
    help="A clone that holds a submodule's commits. May be repeated.",
)
NO_CACHE = click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
SELECT = click.option(
    "--select", metavar="IDS", multiple=True, callback=_rule_ids, help="Only these rules."
)
IGNORE = click.option(
    "--ignore", metavar="IDS", multiple=True, callback=_rule_ids, help="Not these rules."
)
FAIL_ON = click.option(
    "--fail-on",
    type=click.Choice(["blocker", "warning", "never"]),
    default="blocker",
    show_default=True,
    help="The least severity that makes the exit status 1.",
)
