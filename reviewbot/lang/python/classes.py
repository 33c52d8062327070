"""A class's ancestors and subclasses, what it assigns to `self`, and what `self` stands for."""

import ast
import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewbot.lang.python.bindings import spelling, visible
from reviewbot.lang.python.module import (
    Definition,
    Function,
    Module,
    decorator_names,
    dotted_name,
    last_name,
    parameters,
    per_module,
)
from reviewbot.lang.python.resolver import Resolver, Value, resolver_of
from reviewbot.lang.python.skim import derived_names
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

Ancestor = Value | str  # a class from outside the tree is its dotted name
_MAX_DEPTH = 30
_TAKE_THE_CLASS = ("__new__", "__init_subclass__", "__class_getitem__")


class Ancestry(NamedTuple):
    classes: list[ast.ClassDef]  # those that the repository holds; the class itself comes first
    foreign: set[str]  # the dotted names of the others


class Store(NamedTuple):
    """An assignment to an attribute of `self` or `cls`."""

    method: Function
    target: ast.Attribute
    value: ast.expr | None  # None unless it is a plain assignment
    annotation: ast.expr | None
    statement: ast.stmt


def class_value(path: str, node: ast.ClassDef) -> Value:
    return Value(path, node.name, node.lineno, node)


def class_at(module: Module, line: int) -> ast.ClassDef:
    """A `Value`'s own node may belong to a parse that was dropped since."""
    return next(each for each in module.nodes(ast.ClassDef) if each.lineno == line)


def stores(module: Module, line: int) -> dict[str, list[Store]]:
    """Those in the methods of the class that starts on a line, by attribute, in source order."""
    return _stores(module).get(line, {})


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
    return _order(resolver, cls, ())


def _order(resolver: Resolver, cls: Ancestor, heirs: tuple[Value, ...]) -> list[Ancestor]:
    if isinstance(cls, str):
        return [cls]
    if len(heirs) > _MAX_DEPTH:
        return ["an expression"]
    assert cls.node
    known = resolver.ancestors.setdefault(cls.node, {})
    if cls.path not in known:
        # A cycle is cut here, so that no class is among its own ancestors.
        direct = ["an expression" if base in heirs else base for base in bases(resolver, cls)]
        merged = _merge([*(_order(resolver, base, (*heirs, cls)) for base in direct), direct])
        known[cls.path] = ["an expression"] if merged is None else merged
    return [cls, *known[cls.path]]


def class_nodes(order: Sequence[Ancestor]) -> list[ast.ClassDef]:
    """Of those that the repository holds."""
    nodes = (each.node for each in order if isinstance(each, Value))
    return [each for each in nodes if isinstance(each, ast.ClassDef)]


def ancestry(snapshot: Snapshot, path: str, node: ast.ClassDef) -> Ancestry:
    order = linearize(resolver_of(snapshot), class_value(path, node))
    return Ancestry(class_nodes(order), {each for each in order if isinstance(each, str)})


def subclasses(resolver: Resolver, cls: Value) -> Iterator[list[Ancestor]]:
    """The order of each class that derives from this one, in its submodule or outside it."""
    prefix, holder, _ = resolver.tree.holder(cls.path)
    names = frozenset([cls.name])
    for folder, snapshot in {prefix: holder, "": resolver.tree.snapshot}.items():
        if snapshot is None:
            continue
        names, paths = snapshot.derive(_heirs, names)
        for path in (posixpath.join(folder, inner) for inner in paths):
            nodes = (n for n in resolver.tree.module(path).nodes(ast.ClassDef) if n.name in names)
            orders = [linearize(resolver, class_value(path, node)) for node in nodes]
            yield from (order for order in orders if cls in order[1:])


def heirs_of(resolver: Resolver, cls: Value) -> list[Value]:
    """The classes that derive from this one."""
    return [order[0] for order in subclasses(resolver, cls) if isinstance(order[0], Value)]


def receiver(module: Module, node: ast.expr, *, is_called: bool) -> ast.ClassDef | None:
    """The class for which `self`, `cls` or `super()` stands."""
    method: ast.AST | None = None
    if isinstance(node, ast.Name):
        bindings = visible(module, node, node.id) or []
        if len(bindings) == 1 and isinstance(function := bindings[0].statement, Function):
            decorators = decorator_names(function)
            first = [*function.args.posonlyargs, *function.args.args][:1]
            is_bound = first == [bindings[0].node] and "staticmethod" not in decorators
            # `self(...)` goes to `__call__`, which is seldom where the keywords end up.
            takes_class = "classmethod" in decorators or function.name in _TAKE_THE_CLASS
            method = function if is_bound and (not is_called or takes_class) else None
    elif not is_called and isinstance(node, ast.Call) and last_name(node.func) == "super":
        method = module.enclosing_function(node)
    owner = module.parent(method) if method else None
    if not isinstance(owner, ast.ClassDef):
        return None
    names_another = (
        isinstance(node, ast.Call) and node.args and last_name(node.args[0]) != owner.name
    )
    return None if names_another else owner


def _heirs(snapshot: Snapshot, names: frozenset[str]) -> tuple[frozenset[str], list[str]]:
    """Judging by text: these names and all that derive from them, and the files of the latter."""
    pending, paths = set(names), set()
    while pending:
        found = set()
        for path in search(snapshot, pending, ["*.py"]).paths:
            if derived := {new for _, new in derived_names(snapshot.text(path), pending)}:
                found |= derived
                paths.add(path)
        pending = found - names
        names |= found
    return names, sorted(paths)


@per_module
def _stores(module: Module) -> dict[int, dict[str, list[Store]]]:
    """Read from statements alone, which needs no index of the file's expressions."""
    found: dict[int, dict[str, list[Store]]] = {}
    kinds = ast.Assign, ast.AnnAssign, ast.AugAssign, ast.For, ast.AsyncFor, ast.With, ast.AsyncWith
    statements: list[ast.stmt] = module.nodes(*kinds)
    for statement in sorted(statements, key=lambda each: each.lineno):
        for target, value in _attributes_assigned(statement):
            method = _method_binding(module, statement, dotted_name(target.value))
            if method and isinstance(owner := module.enclosing_definition(method), ast.ClassDef):
                annotation = getattr(statement, "annotation", None)
                store = Store(method, target, value, annotation, statement)
                found.setdefault(owner.lineno, {}).setdefault(target.attr, []).append(store)
    return found


def _attributes_assigned(statement: ast.stmt) -> Iterator[tuple[ast.Attribute, ast.expr | None]]:
    pending: list[tuple[ast.expr | None, ast.expr | None]] = []
    match statement:
        case ast.Assign(targets, value):
            pending = [(each, value) for each in targets]
        case ast.AnnAssign():
            pending = [(statement.target, statement.value)]
        case ast.AugAssign(target) | ast.For(target) | ast.AsyncFor(target):
            pending = [(target, None)]
        case ast.With(items) | ast.AsyncWith(items):
            pending = [(each.optional_vars, None) for each in items]
    for node, assigned in pending:  # which grows
        if isinstance(node, ast.Attribute):
            yield node, assigned
        elif isinstance(node, ast.Tuple | ast.List):
            pending += ((each, None) for each in node.elts)
        elif isinstance(node, ast.Starred):
            pending.append((node.value, None))


def _method_binding(module: Module, statement: ast.stmt, name: str | None) -> Function | None:
    """The function around a statement whose first parameter is the name, unless it is static."""
    for function in module.ancestors(statement):
        if isinstance(function, Function):
            names = [each.arg for each in parameters(function.args)]
            if name in names:
                is_static = "staticmethod" in decorator_names(function)
                return function if name == names[0] and not is_static else None
    return None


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
