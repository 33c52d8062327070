"""The definitions that a change adds, removes or edits."""

import ast
from typing import NamedTuple

from reviewbot.lang.python.module import Definition, Module


class Edited(NamedTuple):
    name: str  # such as `Class.method`
    old: Definition | None
    new: Definition | None


def edited_between(before: Module | None, after: Module | None) -> list[Edited]:
    """A class counts as edited with any of its methods."""
    old, new = (_definitions(each) if each else {} for each in (before, after))
    absent = (None, None)
    return [
        Edited(name, old.get(name, absent)[0], new.get(name, absent)[0])
        for name in old | new
        if old.get(name, absent)[1] != new.get(name, absent)[1]
    ]


def _definitions(module: Module) -> dict[str, tuple[Definition, list[str]]]:
    """Each with its lines. Of namesakes, the last is the one that stays bound."""
    found = {}
    for node in sorted(module.definitions(), key=lambda each: each.lineno):
        first: ast.expr | ast.stmt = node.decorator_list[0] if node.decorator_list else node
        found[module.qualified_name(node)] = node, module.lines[first.lineno - 1 : node.end_lineno]
    return found
