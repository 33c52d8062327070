"""A class's ancestors and subclasses, and the class for which `self` stands."""

import ast
import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.lang.python.bindings import spelling, visible
from reviewbot.lang.python.module import (
    Definition,
    Function,
    Module,
    called_name,
    dotted_name,
    last_name,
)
from reviewbot.lang.python.resolver import Resolver, Value, resolver_of
from reviewbot.lang.python.skim import derived_names
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

Ancestor = Value | str  # a class from outside the tree is its dotted name
_MAX_DEPTH = 30


class Ancestry(NamedTuple):
    classes: list[ast.ClassDef]  # those that the repository holds; the class itself comes first
    foreign: set[str]  # the dotted names of the others


def class_value(path: str, node: ast.ClassDef) -> Value:
    return Value(path, node.name, node.lineno, node)


def header_name(module: Module, definition: Definition, node: ast.expr) -> str:
    """The imported name behind one of its decorators or bases, without the arguments."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return spelling(module, node, at=definition) or "an expression"


def bases(resolver: Resolver, cls: Value) -> list[Ancestor]:
    assert isinstance(cls.node, ast.ClassDef)
    module = resolver.tree.module(cls.path)
    found: list[Ancestor] = []
    for base in cls.node.bases:
        written = base.value if isinstance(base, ast.Subscript) else base
        if cls.node.col_offset:
            answer = resolver.evaluate(cls.path, module, written)
        else:  # which needs no index of the file
            dotted = dotted_name(written)
            answer = resolver.global_name(cls.path, dotted) if dotted else None
        if isinstance(answer, Value) and isinstance(answer.node, ast.ClassDef) and answer != cls:
            found.append(answer)
        else:
            is_computed = isinstance(base, ast.Call)
            found.append("an expression" if is_computed else header_name(module, cls.node, base))
    return found


def linearize(resolver: Resolver, cls: Value) -> list[Ancestor]:
    """The C3 order. Where there is none, the class is followed by an unknown ancestor."""
    orders = resolver.orders

    def order_of(each: Ancestor, heirs: tuple[Value, ...]) -> list[Ancestor]:
        if isinstance(each, str):
            return [each]
        if each in heirs or len(heirs) > _MAX_DEPTH:
            return ["an expression"]
        if each not in orders:
            direct = bases(resolver, each)
            merged = _merge([*(order_of(base, (*heirs, each)) for base in direct), direct])
            orders[each] = [each, *(["an expression"] if merged is None else merged)]
        return orders[each]

    return order_of(cls, ())


def ancestry(snapshot: Snapshot, path: str, node: ast.ClassDef) -> Ancestry:
    order = linearize(resolver_of(snapshot), class_value(path, node))
    nodes = (each.node for each in order if isinstance(each, Value))
    classes = [each for each in nodes if isinstance(each, ast.ClassDef)]
    return Ancestry(classes, {each for each in order if isinstance(each, str)})


def subclasses(resolver: Resolver, cls: Value) -> Iterator[list[Ancestor]]:
    """The order of each class that derives from this one, in the repository that holds it."""
    prefix, snapshot, _ = resolver.tree.holder(cls.path)
    names, pending, paths = {cls.name}, {cls.name}, set()
    while pending and snapshot:
        found = set()
        for inner in search(snapshot, pending, ["*.py"]).paths:
            path = posixpath.join(prefix, inner)
            if derived := {new for _, new in derived_names(resolver.tree.text(path), pending)}:
                found |= derived
                paths.add(path)
        pending = found - names
        names |= found
    for path in sorted(paths):
        for node in resolver.tree.module(path).nodes(ast.ClassDef):
            if (
                node.name in names
                and cls in (o := linearize(resolver, class_value(path, node)))[1:]
            ):
                yield o


def receiver(module: Module, node: ast.expr, *, is_called: bool) -> ast.ClassDef | None:
    """The class for which `self`, `cls` or `super()` stands."""
    method: ast.AST | None = None
    if isinstance(node, ast.Name):
        bindings = visible(module, node, node.id) or []
        if len(bindings) == 1 and isinstance(function := bindings[0].statement, Function):
            decorators = set(map(called_name, function.decorator_list))
            first = [*function.args.posonlyargs, *function.args.args][:1]
            is_bound = first == [bindings[0].node] and "staticmethod" not in decorators
            # `self(...)` goes to `__call__`, which is seldom where the keywords end up.
            method = (
                function if is_bound and (not is_called or "classmethod" in decorators) else None
            )
    elif not is_called and isinstance(node, ast.Call) and last_name(node.func) == "super":
        method = module.enclosing_function(node)
    owner = module.parent(method) if method else None
    if not isinstance(owner, ast.ClassDef):
        return None
    names_another = (
        isinstance(node, ast.Call) and node.args and last_name(node.args[0]) != owner.name
    )
    return None if names_another else owner


def _merge(orders: list[list[Ancestor]]) -> list[Ancestor] | None:
    merged: list[Ancestor] = []
    while orders := [order for order in orders if order]:
        heads = (order[0] for order in orders)
        head = next((h for h in heads if not any(h in order[1:] for order in orders)), None)
        if head is None:
            return None
        merged.append(head)
        orders = [order[1:] if order[0] == head else order for order in orders]
    return merged
