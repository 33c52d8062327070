"""The definitions whose untouched callers the change may have put wrong."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set

from reviewbot.checks.misplaced_argument.names import name_of
from reviewbot.impact.edits import edited_between
from reviewbot.impact.sides import Sides
from reviewbot.lang.python.calls import Parameters
from reviewbot.lang.python.fields import fields_of
from reviewbot.lang.python.module import Definition, Function, Module
from reviewbot.lang.python.resolver import Resolver
from reviewbot.lang.python.returns import returned
from reviewbot.lang.python.sources import changed_python

_BY_THE_CLASS = ("__init__", "__call__", "forward")  # callers need not spell these
_METHOD = re.compile(r"    def (_?[a-z]\w*_\w+)\(\s*self\b")


def altered_names(sides: Sides) -> set[str]:
    names: set[str] = set()
    paths = [(file.old_file, file.new_file) for file in sides.context.change.changed(".py")]
    for old, new in [*paths, *sides.changed_in_submodules()]:
        if old and new and old.endswith(".py") and new.endswith(".py"):
            with sides.reading():
                names.update(_shifted(sides.base.tree.module(old), sides.head.tree.module(new)))
    return names


def _shifted(before: Module, after: Module) -> Iterator[str]:
    for name, old, new in edited_between(before, after):
        if old and new and not name.startswith(("test_", "Test")):
            orders = zip(_orders(before, old), _orders(after, new), strict=False)
            if any(a != b for was, now in orders for a, b in zip(was, now, strict=False)):
                *owners, last = name.split(".")
                yield owners[-1] if owners and last in _BY_THE_CLASS else last


def _orders(module: Module, node: Definition) -> list[Sequence[str]]:
    """What it takes by position, what it returns, and what `**kwargs` would otherwise take."""
    if isinstance(node, ast.ClassDef):
        return [
            [each.name for each in fields_of(node)] if node.decorator_list or node.bases else []
        ]
    taken = Parameters.of(node, is_bound=False)
    return [taken.positional, result_names(module, node), taken.keywords * taken.takes_any]


def result_names(module: Module, function: Function, length: int | None = None) -> list[str]:
    """Of the tuples that it returns. A place has "" unless they agree on its name."""
    tuples = [each.elts for each in returned(module, function) if isinstance(each, ast.Tuple)]
    length = length or max(map(len, tuples), default=0)
    fitting = [each for each in tuples if len(each) == length]
    if any(isinstance(item, ast.Starred) for each in fitting for item in each):
        return []
    places = [set(map(name_of, column)) - {""} for column in zip(*fitting, strict=True)]
    return [each.pop() if len(each) == 1 else "" for each in places]


def spellings(text: str, altered: Set[str]) -> set[str]:
    """The names under which a file may call the altered definitions."""
    if not (found := {name for name in altered if name in text}):
        return found
    if classes := [name for name in found if name.lstrip("_")[:1].isupper()]:
        holders = rf"(\w+)(?:: | = )[^\n]*\b(?:{'|'.join(classes)})\b"
        lines = (line for line in text.split("\n") if any(each in line for each in classes))
        found |= {"cls", *_BY_THE_CLASS, *(m for line in lines for m in re.findall(holders, line))}
    return found | {alias for name, alias in re.findall(r" (\w+) as (\w+)", text) if name in found}


def method_homes(sides: Sides, resolver: Resolver) -> dict[str, str]:
    """The file of each method that the changed files define once, under a name of some length."""
    found: list[tuple[str, str]] = []
    for file in changed_python(sides.context.change):
        if path := file.path if resolver is sides.head else file.old_file:
            with sides.reading():
                found += ((name, path) for name in _METHOD.findall(resolver.tree.text(path)))
    counts = Counter(name for name, _ in found)
    return {name: path for name, path in found if counts[name] == 1}
