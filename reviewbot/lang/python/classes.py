"""A class's method resolution order, and its subclasses."""

import ast
import posixpath
from collections.abc import Iterator

from reviewbot.lang.python.bindings import effective, module_bindings
from reviewbot.lang.python.module import Module, dotted_name
from reviewbot.lang.python.resolver import Resolver, Value
from reviewbot.lang.python.skim import derived_names
from reviewbot.repo.search import search

Ancestor = Value | str  # a class from outside the tree is its dotted name
_MAX_DEPTH = 30


def class_value(path: str, node: ast.ClassDef) -> Value:
    return Value(path, node.name, node.lineno, node)


def origin(module: Module, node: ast.expr) -> str:
    """The imported name behind a decorator or a base, without its arguments."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    first, dot, rest = (dotted_name(node) or "an expression").partition(".")
    binding = effective(module_bindings(module).get(first, ()))
    return f"{(binding and binding.imported) or first}{dot}{rest}"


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
            found.append("an expression" if isinstance(base, ast.Call) else origin(module, base))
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
