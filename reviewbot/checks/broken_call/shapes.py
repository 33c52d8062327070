"""What callers see of a definition, read from its own text."""

import ast
from typing import NamedTuple

from reviewbot.checks.broken_call.sites import site_of
from reviewbot.lang.python.bindings import class_bindings
from reviewbot.lang.python.calls import Parameters
from reviewbot.lang.python.fields import fields_of, parameters_of
from reviewbot.lang.python.module import Function, Module, called_name, dotted_name
from reviewbot.lang.python.resolver import Source
from reviewbot.lang.python.returns import alternatives, returned

_MAX_BY_POSITION = 12  # a class with more fields is built by keyword
_BINDERS = {"staticmethod", "classmethod", "property"}


class Shape(NamedTuple):
    parameters: Parameters
    is_async: bool
    binders: set[str]
    results: set[int | str]  # the length of each tuple, and the name of each call, that it gives


def shape(module: Module, function: Function) -> Shape:
    yields = (n.value for n in ast.walk(function) if isinstance(n, ast.Yield) and n.value)
    values = [*returned(module, function), *(yields if "yield" in module.segment(function) else ())]
    every = [
        each.value if isinstance(each, ast.Await) else each
        for v in values
        for each in alternatives(v)
    ]
    return Shape(
        Parameters.of(function, is_bound=False),
        isinstance(function, ast.AsyncFunctionDef),
        _BINDERS.intersection(map(called_name, function.decorator_list)),
        {len(each.elts) for each in every if isinstance(each, ast.Tuple | ast.List)}
        | {called_name(each) for each in every if isinstance(each, ast.Call)},
    )


def narrows(old: Shape, new: Shape) -> bool:
    """Whether some call that fitted may no longer."""
    before, after = old.parameters, new.parameters
    return (
        (old.is_async, old.binders) != (new.is_async, new.binders)
        or before.positional[1:] != after.positional[1 : len(before.positional)]
        or len(before.positional) > len(after.positional)
        or bool({*after.required} - {*before.required})
        or (bool({*before.keywords} - {*after.keywords}) and not after.takes_any)
        or (before.takes_more and not after.takes_more)
        or (before.takes_any and not after.takes_any)
    )


def callbacks(source: Source, function: Function) -> set[tuple[str, int, frozenset[str | None]]]:
    """How it calls its own parameters, and attributes of `self` that are not methods."""
    names = {*Parameters.of(function, is_bound=False).keywords} - {"self", "cls"}
    sites = (site_of(source, n) for n in ast.walk(function) if isinstance(n, ast.Call))
    return {
        (site.name, len(site.call.args), frozenset(each.arg for each in site.call.keywords))
        for site in sites
        if dotted_name(site.callee) in names
    }


def breaks_builders(old: ast.ClassDef, new: ast.ClassDef) -> bool:
    """Whether a call that built the class may now fail, though its `__init__` be the same."""
    if _header(old) != _header(new):
        return True
    before, after = (
        parameters_of([one for one in fields_of(each) if one.is_taken], [each])
        for each in (old, new)
    )
    is_generated = "dataclass" in map(called_name, new.decorator_list)
    if not (is_generated or "NamedTuple" in map(called_name, new.bases)):
        return False
    is_shorter = len(after.positional) < len(before.positional) <= _MAX_BY_POSITION
    is_small = len(before.keywords) <= _MAX_BY_POSITION
    lost = is_small and {*before.keywords} - {*after.keywords}
    return bool({*after.required} - {*before.required} or is_shorter or lost)


def _header(node: ast.ClassDef) -> tuple[object, ...]:
    parts = (*node.bases, *node.decorator_list, *node.keywords)
    return "__init__" in class_bindings(node), *map(ast.dump, parts)
