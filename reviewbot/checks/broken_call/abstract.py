"""Classes that cannot be built, since they leave a method abstract."""

import ast
import re
from collections.abc import Iterator

from reviewbot.checks.broken_call.inquiry import Break
from reviewbot.checks.broken_call.misfits import Misfit
from reviewbot.checks.broken_call.sites import Site
from reviewbot.impact.places import Clue
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import class_bindings
from reviewbot.lang.python.calls import Parameters
from reviewbot.lang.python.classes import linearize, subclasses
from reviewbot.lang.python.decorators import kept
from reviewbot.lang.python.module import Function, decorator_names, last_name
from reviewbot.lang.python.resolver import Resolver, Value
from reviewbot.lang.python.signatures import EMPTY_BASE, Signature
from reviewbot.prose import code

_MEANT_AS_A_BASE = re.compile(r"Base|Abstract|Mixin|Interface")


def abstract_in(node: ast.ClassDef) -> set[str]:
    """The methods that the class itself declares abstract."""
    return {
        name
        for name, bindings in class_bindings(node).items()
        if isinstance(last := bindings[-1].node, Function)
        and "abstractmethod" in decorator_names(last)
    }


def on_built(resolver: Resolver, site: Site, cls: Value) -> Iterator[Break]:
    if "__abstractmethods__" not in site.source.module.source and (left := _left(resolver, cls)):
        yield _break(site, cls, left)._replace(role="callee" if cls in left.values() else "class")


def on_leaf(resolver: Resolver, cls: Value) -> Iterator[Break]:
    """A class with no subclass is there to be built, if only through a registry or a config."""
    if is_test_code(cls.path) or _MEANT_AS_A_BASE.search(cls.name):
        return
    assert isinstance(cls.node, ast.ClassDef)
    if not cls.node.bases or abstract_in(cls.node) or "ABC" in map(last_name, cls.node.bases):
        return
    if (left := _left(resolver, cls)) and not any(subclasses(resolver, cls)):
        yield _break(None, cls, left)._replace(role="class", is_sure=False)


def _left(resolver: Resolver, cls: Value) -> dict[str, Value]:
    """The methods that stay abstract, each with the class that declares it."""
    order = linearize(resolver, cls)
    own = [(each, each.node) for each in order if isinstance(each, Value) and each.node]
    metaclasses = {
        last_name(keyword.value) for _, node in own for keyword in getattr(node, "keywords", ())
    }
    if metaclasses - {"ABCMeta"} or not (metaclasses or "abc.ABC" in order):
        return {}
    found: dict[str, Value | None] = {}
    for each in order:
        if isinstance(each, str):
            if EMPTY_BASE.fullmatch(each):
                continue
            break  # it may implement what the rest declare
        assert isinstance(each.node, ast.ClassDef)
        if "__new__" in class_bindings(each.node) or not kept(resolver, each):
            return {}
        declared = abstract_in(each.node)
        for name in class_bindings(each.node):
            found.setdefault(name, each if name in declared else None)
    return {name: owner for name, owner in sorted(found.items()) if owner}


def _break(site: Site | None, cls: Value, left: dict[str, Value]) -> Break:
    name, owner = next(iter(left.items()))
    assert isinstance(owner.node, ast.ClassDef)
    line = class_bindings(owner.node)[name][-1].statement.lineno
    reason = Clue(f"{code(owner.name)} declares {code(name)} abstract.", owner.path, line)
    built = Signature(cls, cls.name, Parameters(), built=cls)
    return Break(site, Misfit(built, "abstract", tuple(left)), reasons=[reason])
