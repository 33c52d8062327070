"""The switches of a trainer that a change adds, or whose code it touches."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.python.arguments import arguments
from reviewbot.lang.python.module import Module, read_module, string_value
from reviewbot.repo import globs
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Review
from reviewbot.runs.exercised import changed_statements

_WORD = re.compile(r"--[A-Za-z][\w-]*", re.ASCII)


class Flag(NamedTuple):
    word: str
    is_new: bool


def flags_to_try(
    review: Review, homes: Sequence[str], names: str, paths: Sequence[str]
) -> list[Flag]:
    """Those that the changed code reads: new ones first, and then by how often."""
    if not homes:
        return []
    old, now = (_switches(side, homes) for side in (review.change.base, review.change.head))
    reads = Counter(_attributes_near_the_change(review, homes, paths))
    due = [name for name in now if re.fullmatch(names, name) and reads[name]]
    due.sort(key=lambda name: (name in old, -reads[name], name))
    return [Flag(now[name], name not in old) for name in due]


def _switches(snapshot: Snapshot, homes: Sequence[str]) -> dict[str, str]:
    """Each flag, by the attribute that it sets."""
    fields: dict[str, str] = {}
    declared: dict[str, str] = {}
    for path in (each for each in snapshot.files(".py") if globs.matches(each, homes)):
        with suppress(Unreadable):
            module = read_module(snapshot, path)
            fields.update(_of_fields(module))
            declared.update(_of_argparse(module))
    return {name: word for name, word in (fields | declared).items() if _WORD.fullmatch(word)}


def _of_argparse(module: Module) -> Iterator[tuple[str, str]]:
    for each in arguments(module):
        actions = (string_value(k.value) for k in each.node.keywords if k.arg == "action")
        if each.dest and each.flags and next(actions, None) in ("store_true", "store_false"):
            yield each.dest, max(each.flags, key=len)


def _of_fields(module: Module) -> Iterator[tuple[str, str]]:
    """As the libraries spell them that make a parser from a dataclass."""
    for statement in (each for owner in module.nodes(ast.ClassDef) for each in owner.body):
        match statement:
            case ast.AnnAssign(ast.Name(name), _, ast.Constant(bool(default))):
                yield name, "--" + "no-" * default + name.replace("_", "-")


def _attributes_near_the_change(
    review: Review, homes: Sequence[str], paths: Sequence[str]
) -> Iterator[str]:
    """In changed statements, and in the conditions around them."""
    for path, statements in review.once(changed_statements).items():
        if (not paths or globs.matches(path, paths)) and not globs.matches(path, homes):
            text = review.change.head.lines(path)
            for each in statements:
                for line in {*each.span, *(block.line for block in each.blocks)}:
                    yield from re.findall(r"\.(\w+)", text[line - 1])
