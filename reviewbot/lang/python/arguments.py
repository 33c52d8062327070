"""The command-line arguments that a file declares through argparse."""

import ast
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from reviewbot.lang.python.module import Module, per_module, string_value


class Argument(NamedTuple):
    flags: tuple[str, ...]  # those written as literals; a positional has its name here
    dest: str | None  # the attribute that it sets; None where that is computed
    receiver: ast.expr  # the parser or group
    node: ast.Call


@per_module
def arguments(module: Module) -> Sequence[Argument]:
    """Every `add_argument` call, in source order."""
    if "add_argument" not in module.source:  # spares indexing every expression
        return []
    return [
        Argument(
            flags=tuple(filter(None, map(string_value, call.args))),
            dest=_dest(call),
            receiver=call.func.value,
            node=call,
        )
        for call in module.nodes(ast.Call)
        if isinstance(call.func, ast.Attribute) and call.func.attr == "add_argument"
    ]


def _dest(call: ast.Call) -> str | None:
    for keyword in call.keywords:
        if keyword.arg == "dest":
            return string_value(keyword.value)
    flags = list(map(string_value, call.args))
    known = [flag for flag in takewhile(bool, flags) if flag]
    is_decided = len(known) == len(flags) or any(flag.startswith("--") for flag in known)
    return default_dest(known) if known and is_decided else None


def default_dest(flags: Sequence[str]) -> str:
    first = next((flag for flag in flags if flag.startswith("--")), flags[0])
    # argparse leaves the dashes in a positional's name.
    return first.lstrip("-").replace("-", "_") if first.startswith("-") else first
