"""The names that each scope binds, and the scopes that a node sees.

A table of names is read from statements alone, so it needs no index of the file's nodes.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from reviewbot.lang.python.answers import per_class
from reviewbot.lang.python.module import (
    Definition,
    Function,
    Module,
    bound_name,
    decorator_names,
    dotted_name,
    is_none,
    is_type_checking,
    parameters,
    per_module,
)
from reviewbot.lang.python.node_index import nodes_under

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Scope = ast.Module | Definition | ast.Lambda | Comprehension
_SCOPES = frozenset(get_args(Scope))
# The statement, and little of the prose that has the word.
_GLOBAL = re.compile(r"global +(?:\\|[^\s,;#]+\s*?(?:[\n,;#\\]|\Z))")


class Reference(NamedTuple):
    """`from ..a.b import c` is level 2, module (a, b) and names (c,). Attributes extend names."""

    level: int
    module: tuple[str, ...]
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> "Reference":
        """What the statement needs to exist."""
        if isinstance(statement, ast.Import):
            return cls(0, tuple(alias.name.split(".")))
        module = tuple(statement.module.split(".")) if statement.module else ()
        return cls(statement.level, module, () if alias.name == "*" else (alias.name,))

    @property
    def parts(self) -> tuple[str, ...]:
        return self.module + self.names

    def __str__(self) -> str:
        return "." * self.level + ".".join(self.parts)


class Binding(NamedTuple):
    node: ast.AST  # a definition, an import's alias, a parameter or a target
    statement: ast.stmt
    value: ast.expr | None = None  # what a plain assignment, or `:=`, binds the name to
    is_typing_only: bool = False
    is_fallback: bool = False  # in an `except` clause
    is_deferred: bool = False  # made from an inner scope, under `global`

    @property
    def annotation(self) -> ast.expr | None:
        """The name's own. A comprehension's variable does not share that of its statement."""
        if isinstance(self.statement, ast.AnnAssign) and self.statement.target is self.node:
            return self.statement.annotation
        return self.node.annotation if isinstance(self.node, ast.arg) else None

    @property
    def imported(self) -> Reference | None:
        """What an import binds the name to. `import a.b` binds `a`."""
        alias, statement = self.node, self.statement
        if not (
            isinstance(alias, ast.alias) and isinstance(statement, ast.Import | ast.ImportFrom)
        ):
            return None
        reference = Reference.of(statement, alias)
        if isinstance(statement, ast.Import) and not alias.asname:
            return Reference(0, reference.module[:1])
        return reference


Bindings = dict[str, list[Binding]]  # star imports are under "*"


class _Table(NamedTuple):
    own: Bindings
    declared: Bindings  # the names under `global`, with what this scope binds them to


@per_module
def module_bindings(module: Module) -> Bindings:
    found = _collect(module.tree.body, _has_walrus(module))
    for scope in _declared_globals(module):
        for name, bindings in _table(module, scope).declared.items():
            for each in bindings:
                found.setdefault(name, []).append(each._replace(is_deferred=True))
    return found


@per_class
def class_bindings(node: ast.ClassDef) -> Bindings:
    """What the body defines and assigns."""
    return _collect(node.body, has_walrus=False)


def bindings_in(module: Module, scope: Scope) -> Bindings:
    """Shared: do not change the result."""
    if isinstance(scope, ast.Module):
        return module_bindings(module)
    if isinstance(scope, Definition):
        return _table(module, scope).own
    named: list[tuple[str, ast.AST]]
    if isinstance(scope, ast.Lambda):
        named = [(each.arg, each) for each in parameters(scope.args)]
    else:
        named = [(n.id, n) for each in scope.generators for n in _stored_names(each.target)]
    statement = module.enclosing_statement(scope)
    return {name: [Binding(node, statement)] for name, node in named}


def scopes_of(module: Module, node: ast.AST) -> Iterator[Scope]:
    """The scopes whose names the node can see, innermost first, ending with the module."""
    is_innermost, child, grandchild = True, node, node
    for parent in module.ancestors(node):
        is_scope = type(parent) in _SCOPES  # far quicker than `isinstance` for what is none
        if is_scope and isinstance(parent, Scope) and _is_inside(parent, child, grandchild):
            if is_innermost or not isinstance(parent, ast.ClassDef):  # as for a method
                yield parent
            is_innermost = False
        child, grandchild = parent, child


@per_module
def visible(module: Module, at: ast.AST, name: str) -> list[Binding] | None:
    """The bindings of a name in the innermost scope around a node; None if it is a global."""
    for scope in scopes_of(module, at):
        if isinstance(scope, ast.Module):
            break
        if found := bindings_in(module, scope).get(name):
            return found
        if isinstance(scope, Definition) and name in _table(module, scope).declared:
            break
    return None


def bindings_of(module: Module, at: ast.AST, name: str) -> list[Binding]:
    """All that may give a name its value at a node, whether it is a local or a global."""
    return visible(module, at, name) or module_bindings(module).get(name, [])


def starts_with_import(module: Module, node: ast.expr) -> bool:
    """Whether a dotted name's first part is imported."""
    first = (dotted_name(node) or "").partition(".")[0]
    return any(each.imported for each in bindings_of(module, node, first))


def origin(module: Module, node: ast.expr, at: ast.stmt | None = None) -> str | None:
    """`os.path.join` for `osp.join` under `import os.path as osp`, and a builtin's own name.

    None for a name that the file itself defines or assigns. A relative import keeps its dots.
    Asking `at` the statement that holds the node spares indexing the file's expressions.
    """
    if (dotted := dotted_name(node)) is None:
        return None
    first, dot, rest = dotted.partition(".")
    if not (bindings := bindings_of(module, at or node, first)):
        return dotted
    binding = effective(bindings)
    return f"{binding.imported}{dot}{rest}" if binding and binding.imported else None


def spelling(module: Module, node: ast.expr, at: ast.stmt | None = None) -> str:
    """The origin of a dotted name, or else the name as written; "" for any other expression."""
    written = dotted_name(node) or ""
    is_imported = written.partition(".")[0] in _imported_names(module)
    return (is_imported and origin(module, node, at)) or written


@per_module
def imports(module: Module) -> list[tuple[str, Reference]]:
    """Each name that an import binds, in whatever scope, with what it binds it to."""
    bindings = (Binding(a, each) for each in module.import_statements() for a in each.names)
    return [
        (bound_name(each.node), each.imported)
        for each in bindings
        if isinstance(each.node, ast.alias) and each.imported
    ]


def defers_annotations(module: Module) -> bool:
    future = Reference(0, ("__future__",), ("annotations",))
    return any(each.imported == future for each in module_bindings(module).get("annotations", ()))


def sole_assignment(module: Module, name: ast.Name) -> ast.Assign | ast.AnnAssign | None:
    """The statement that gives a variable its only value."""
    bindings = bindings_of(module, name, name.id)
    if len(bindings) != 1 or any(name.id in each.names for each in module.nodes(ast.Nonlocal)):
        return None
    statement = module.parent(bindings[0].node)
    return statement if isinstance(statement, ast.Assign | ast.AnnAssign) else None


def assigned_value(module: Module, node: ast.expr) -> ast.expr:
    """The only value of a variable. Any other expression stands for itself."""
    assignment = sole_assignment(module, node) if isinstance(node, ast.Name) else None
    return (assignment and assignment.value) or node


def effective(bindings: Sequence[Binding]) -> Binding | None:
    """The one binding that gives a name its meaning, placeholders aside; None if several may."""
    real = [each for each in bindings if not _is_placeholder(each)]
    if any(each.imported and not each.is_fallback for each in real):
        real = [each for each in real if not each.is_fallback]
    if len(real) > 1 and (not real[0].imported or len({each.imported for each in real}) > 1):
        return None
    return real[0] if real else None


@per_module
def _imported_names(module: Module) -> set[str]:
    return {name for name, _ in imports(module)}


@per_module
def _has_walrus(module: Module) -> bool:
    return ":=" in module.source


def _is_inside(scope: Scope, child: ast.AST, grandchild: ast.AST) -> bool:
    """Decorators, defaults, bases and a comprehension's first iterable run in the scope around."""
    if isinstance(scope, ast.Lambda):
        return child is scope.body
    if isinstance(scope, Comprehension):
        return grandchild is not scope.generators[0].iter
    return isinstance(child, ast.stmt)


@per_module
def _table(module: Module, scope: Definition) -> _Table:
    own = _collect(scope.body, _has_walrus(module))
    if isinstance(scope, Function):
        for each in parameters(scope.args):
            own.setdefault(each.arg, []).append(Binding(each, scope))
    names = dict.fromkeys(_declared_globals(module).get(scope, ()))
    return _Table(own, {name: own.pop(name, []) for name in names})


@per_module
def _declared_globals(module: Module) -> dict[Definition, list[str]]:
    found: dict[Definition, list[str]] = {}
    if _GLOBAL.search(module.source):
        for scope, statement in _global_statements(module.tree.body, None):
            found.setdefault(scope, []).extend(statement.names)
    return found


def _is_placeholder(binding: Binding) -> bool:
    if isinstance(binding.node, Function):
        return "overload" in decorator_names(binding.node)
    return is_none(binding.value)


def _collect(body: Sequence[ast.stmt], has_walrus: bool) -> Bindings:
    found: Bindings = {}
    for statement, is_typing, is_fallback in in_scope(body):
        for name, node, value in bound_by(statement, has_walrus):
            binding = Binding(node, statement, value, is_typing, is_fallback)
            found.setdefault(name, []).append(binding)
    return found


def in_scope(
    body: Sequence[ast.stmt], is_typing: bool = False, is_fallback: bool = False
) -> Iterator[tuple[ast.stmt, bool, bool]]:
    """Each statement, whether only type checkers read it, and whether it is in a handler."""
    # Not a closure of `_collect`: one that calls itself is a cycle, which would keep trees alive.
    for statement in body:
        yield statement, is_typing, is_fallback
        if isinstance(statement, ast.If):
            is_checking = is_typing or is_type_checking(statement.test)
            yield from in_scope(statement.body, is_checking, is_fallback)
            yield from in_scope(statement.orelse, is_typing, is_fallback)
        elif not isinstance(statement, Definition):
            for holder, block in _blocks(statement):
                is_handler = isinstance(holder, ast.ExceptHandler)
                yield from in_scope(block, is_typing, is_fallback or is_handler)


def _blocks(statement: ast.stmt) -> Iterator[tuple[ast.AST, list[ast.stmt]]]:
    if hasattr(statement, "body") or isinstance(statement, ast.Match):
        for field in ("body", "orelse", "finalbody"):
            yield statement, getattr(statement, field, [])
        for clause in (*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())):
            yield clause, clause.body


def _global_statements(
    body: Sequence[ast.stmt], scope: Definition | None
) -> Iterator[tuple[Definition, ast.Global]]:
    for statement in body:
        if scope and isinstance(statement, ast.Global):
            yield scope, statement
        for _, block in _blocks(statement):
            inner = statement if isinstance(statement, Definition) else scope
            yield from _global_statements(block, inner)


def bound_by(
    statement: ast.stmt, has_walrus: bool
) -> Iterator[tuple[str, ast.AST, ast.expr | None]]:
    """Each name, the node that binds it, and its value."""
    targets: Sequence[ast.AST] = ()
    value = None
    if isinstance(statement, Definition):
        yield statement.name, statement, None
    elif isinstance(statement, ast.Import | ast.ImportFrom):
        yield from ((bound_name(alias), alias, None) for alias in statement.names)
    elif isinstance(statement, ast.Assign):
        targets, value = statement.targets, statement.value
    elif isinstance(statement, ast.AnnAssign):
        targets, value = [statement.target], statement.value
    elif isinstance(statement, ast.AugAssign | ast.For | ast.AsyncFor):
        targets = [statement.target]
    elif isinstance(statement, ast.With | ast.AsyncWith):
        targets = [item.optional_vars for item in statement.items if item.optional_vars]
    elif isinstance(statement, ast.Try | ast.TryStar):
        yield from ((each.name, each, None) for each in statement.handlers if each.name)
    elif isinstance(statement, ast.Match):
        for node in (node for case in statement.cases for node in ast.walk(case.pattern)):
            if name := getattr(node, "name", None) or getattr(node, "rest", None):
                yield name, node, None
    elif isinstance(alias_name := getattr(statement, "name", None), ast.Name):  # `type X = ...`
        targets = [alias_name]
    for target in targets:
        yield from ((n.id, n, value if n is target else None) for n in _stored_names(target))
    if has_walrus:
        yield from ((each.target.id, each.target, each.value) for each in _walruses(statement))


def _walruses(statement: ast.stmt) -> Iterator[ast.NamedExpr]:
    """Those outside the statement's blocks."""
    pending: list[ast.AST] = [statement]
    for node in pending:
        if isinstance(node, ast.NamedExpr):
            yield node
        pending += (n for n in ast.iter_child_nodes(node) if not isinstance(n, ast.stmt))


def _stored_names(target: ast.AST) -> list[ast.Name]:
    nodes = [target] if isinstance(target, ast.Name) else nodes_under(target)
    return [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
