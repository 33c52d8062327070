"""The calls of a function in the head, outside tests."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.checks.lost_value.loss import File
from reviewbot.impact.sides import Sides
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.calls import Bound, bind
from reviewbot.lang.python.module import last_name
from reviewbot.lang.python.remote import remote_target
from reviewbot.lang.python.resolver import Value
from reviewbot.lang.python.sources import find_word

# A name that more files spell is too common to be worth their parsing.
MAX_FILES = 25


class Caller(NamedTuple):
    file: File
    call: ast.Call
    bound: Bound | None  # None for a method of that name on an object of unknown class


def callers(sides: Sides, function: Value, spelled: str) -> Iterator[Caller] | None:
    """`spelled` is its name, or its class's for a constructor. None if it is too common."""
    paths = find_word(sides.context.head, spelled).paths
    paths = [each for each in paths if not is_test_code(each)]
    return None if len(paths) > MAX_FILES else _calls_in(sides, paths, function, spelled)


def called_as(call: ast.Call) -> str:
    return last_name(remote_target(call.func) or call.func)


def _calls_in(sides: Sides, paths: list[str], function: Value, spelled: str) -> Iterator[Caller]:
    for path in sorted(paths, key=lambda each: each != function.path):
        file = File.of(sides, sides.head, path)
        for call in file.module.nodes(ast.Call):
            if called_as(call) != spelled:
                continue
            callee = file.callee(call)
            if callee and callee.target == function:
                yield Caller(file, call, bind(callee.parameters, call))
            elif isinstance(call.func, ast.Attribute) and not callee:
                yield Caller(file, call, None)
