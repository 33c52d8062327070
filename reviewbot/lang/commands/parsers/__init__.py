"""The flags that a Python program takes, worked out by following its code up to the parse.

`statements` and `walk` follow the code, `values` holds what it passes around, `names` finds what
other files define, and `declare` reads the calls on a parser. A parser that goes out of sight may
be given any flag there, and is called open.
"""

import ast
import re
from collections.abc import Callable
from typing import TypeVar

from reviewbot.errors import TooLongToFollow, Unreadable
from reviewbot.lang.commands.parsers.model import Parser, merged
from reviewbot.lang.commands.parsers.walk import Walk
from reviewbot.lang.python.module import Function
from reviewbot.repo.snapshot import Snapshot

T = TypeVar("T")
_DECLARES = re.compile(
    r"ArgumentParser|\bparser\b|add_argument|parse_(known_)?args|click\.option|tyro\.cli"
)


def parser_of(snapshot: Snapshot, path: str, function: str | None = None) -> Parser | None:
    """For a file run as `__main__`, or for a function of it. Raises `Unreadable`.

    None where no parse is found, as for a program that uses Hydra.
    """
    return _once(snapshot, _parser_of, path, function)


def declared_in(snapshot: Snapshot, path: str) -> Parser:
    """All flags that the file's code adds to any parser, whoever calls it. Raises `Unreadable`."""
    return _once(snapshot, _declared_in, path)


def _once(snapshot: Snapshot, compute: Callable[..., T], path: str, *more: object) -> T:
    """A failure is kept too, since it may have been slow and many commands ask."""
    found: T | Unreadable = snapshot.derive(_attempt, compute, path, *more)
    if isinstance(found, Unreadable):
        raise found
    return found


def _attempt(
    snapshot: Snapshot, compute: Callable[..., T], path: str, *more: object
) -> T | Unreadable:
    try:
        return compute(snapshot, path, *more)
    except RecursionError:
        return TooLongToFollow(path, "its calls nest too deeply to follow")
    except Unreadable as error:
        return error


def _parser_of(snapshot: Snapshot, path: str, function: str | None) -> Parser | None:
    walk = Walk(snapshot, path)
    walk.run(function)
    if not (parses := walk.parses):
        return None
    parser = merged([each.parser for each in parses])
    parser.site = parses[-1].site
    parser.is_lenient = not walk.is_done and any(each.is_lenient for each in parses)
    parser.is_open |= walk.argv_is_handled
    parser.reads = walk.reads
    if not walk.is_done and (len(parses) > 1 or not parses[0].is_sure):
        parser.flags = [flag._replace(is_sure=False) for flag in parser.flags]
    return parser


def _declared_in(snapshot: Snapshot, path: str) -> Parser:
    walk = Walk(snapshot, path)
    walk.run(None)
    module = walk.names.scope_of(path).module
    found = [
        (each, owner, "\n".join(module.lines[_first_line(each) - 1 : each.end_lineno]))
        for node in module.tree.body
        for owner in [node if isinstance(node, ast.ClassDef) else None]
        for each in (owner.body if owner else [node])
        if isinstance(each, Function)
    ]
    # Those that make a parser come first, since they call the others with the real arguments.
    for function, owner, text in sorted(found, key=lambda each: "Parser(" not in each[2]):
        if function not in walk.entered and _DECLARES.search(text):
            walk.run_alone(function, owner)
    return merged(walk.parsers)


def _first_line(function: Function) -> int:
    return min([function.lineno, *(each.lineno for each in function.decorator_list)])
