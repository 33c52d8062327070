"""What callers see of a definition, read from its own text."""

import ast
from typing import NamedTuple

from reviewbot.checks.broken_call.sites import site_of
from reviewbot.lang.python.bindings import class_bindings
from reviewbot.lang.python.calls import Parameters
from reviewbot.lang.python.fields import fields_of, parameters_of
from reviewbot.lang.python.module import Function, Module, called_name, decorator_names, dotted_name
from reviewbot.lang.python.node_index import nodes_under
from reviewbot.lang.python.resolver import Source
from reviewbot.lang.python.returns import given_by

_MAX_BY_POSITION = 12  # a class with more fields is built by keyword
_BINDERS = {"staticmethod", "classmethod", "property", "remote"}
_UNSEEN_BY_CALLERS = {"abstractmethod", "override", "final", "no_grad", "inference_mode"}


class Shape(NamedTuple):
    parameters: Parameters
    is_async: bool
    decorators: set[str]


def shape(function: Function) -> Shape:
    is_async = isinstance(function, ast.AsyncFunctionDef)
    marks = decorator_names(function) - _UNSEEN_BY_CALLERS
    return Shape(Parameters.of(function, is_bound=False), is_async, marks)


def narrows(old: Shape, new: Shape) -> bool:
    """Whether some call that fitted may no longer."""
    before, after = old.parameters, new.parameters
    places = zip(before.positional, after.positional, strict=False)
    return (
        old.is_async != new.is_async
        or bool(old.decorators - new.decorators or (new.decorators - old.decorators) & _BINDERS)
        or len(before.positional) > len(after.positional)
        or bool({*after.required} - {*before.required})
        or any(was != now and was in after.required for was, now in places)
        or (bool({*before.keywords} - {*after.keywords}) and not after.takes_any)
        or (before.takes_more and not after.takes_more)
        or (before.takes_any and not after.takes_any)
    )


def outcomes(module: Module, function: Function) -> set[int | str]:
    """The length of each tuple, and the name of each call, that it returns or yields."""
    every = given_by(module, function)
    values = [each.value if isinstance(each, ast.Await) else each for each in every]
    return {len(each.elts) for each in values if isinstance(each, ast.Tuple | ast.List)} | {
        called_name(each) for each in values if isinstance(each, ast.Call)
    }


def callbacks(source: Source, function: Function) -> set[tuple[str, int, frozenset[str | None]]]:
    """The ways in which it calls its own parameters."""
    names = {*Parameters.of(function, is_bound=False).keywords} - {"self", "cls"}
    uses = (
        each for each in nodes_under(function) if isinstance(each, ast.Name) and each.id in names
    )
    users = (source.module.parent(each) for each in uses)
    calls = {source.module.parent(e) if isinstance(e, ast.keyword) else e for e in users}
    return {
        (site.name, len(site.call.args), frozenset(each.arg for each in site.call.keywords))
        for site in (site_of(source, each) for each in calls if isinstance(each, ast.Call))
        if dotted_name(site.callee) in names
    }


def breaks_builders(old: ast.ClassDef, new: ast.ClassDef) -> bool:
    """Whether a call that built the class may now fail, even if its `__init__` is unchanged."""
    if _header(old) != _header(new):
        return True
    names = set(map(called_name, (*new.decorator_list, *new.bases)))
    if names.isdisjoint(("dataclass", "NamedTuple")):
        return False
    before, after = (
        parameters_of([one for one in fields_of(each) if one.is_taken], [each])
        for each in (old, new)
    )
    # `broken-import` looks for the keywords that a class loses.
    is_shorter = len(after.positional) < len(before.positional) <= _MAX_BY_POSITION
    return is_shorter or bool({*after.required} - {*before.required})


def _header(node: ast.ClassDef) -> tuple[object, ...]:
    parts = (*node.bases, *node.decorator_list, *node.keywords)
    return "__init__" in class_bindings(node), *map(ast.dump, parts)
