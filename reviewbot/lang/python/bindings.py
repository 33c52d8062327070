"""The names that a module, a class or a function binds."""

import ast
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from reviewbot.lang.python.module import (
    Definition,
    Function,
    Module,
    bound_name,
    called_name,
    is_type_checking,
    parameters,
    per_module,
)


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
    is_typing_only: bool = False
    is_fallback: bool = False  # in an `except` clause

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

    @property
    def value(self) -> ast.expr | None:
        """What a plain assignment binds the name to."""
        statement = self.statement
        if isinstance(statement, ast.Assign) and self.node in statement.targets:
            return statement.value
        return statement.value if isinstance(statement, ast.AnnAssign) else None


Bindings = dict[str, list[Binding]]  # star imports are under "*"


@per_module
def module_bindings(module: Module) -> Bindings:
    found = _collect(module.tree.body, _has_walrus(module))
    if "global " in module.source:
        for statement in _global_statements(module.tree.body):
            for name in statement.names:
                found.setdefault(name, []).append(Binding(statement, statement))
    return found


@lru_cache(maxsize=64)
def local_bindings(scope: Definition, has_walrus: bool = False) -> Bindings:
    found = _collect(scope.body, has_walrus)
    if isinstance(scope, Function):
        for each in parameters(scope.args):
            found.setdefault(each.arg, []).append(Binding(each, scope))
    return found


def visible(module: Module, at: ast.AST, name: str) -> list[Binding] | None:
    """The bindings of a name in the innermost scope around a node; None if it is a global."""
    inner, is_innermost = at, True
    for scope in module.ancestors(at):
        names: list[str] = []
        if isinstance(scope, ast.Lambda):
            names = [each.arg for each in parameters(scope.args)]
        elif isinstance(scope, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
            names = [n.id for each in scope.generators for n in _stored_names(each.target)]
        elif isinstance(scope, Definition) and inner in scope.body:
            if is_innermost or isinstance(scope, Function):  # a method does not see its class's
                found = local_bindings(scope, _has_walrus(module)).get(name)
                if found:
                    return found
            is_innermost = False
        if name in names:
            return []
        inner = scope
    return None


def effective(bindings: Sequence[Binding]) -> Binding | None:
    """The one binding that gives a name its meaning, placeholders aside; None if several may."""
    real = [each for each in bindings if not _is_placeholder(each)]
    if any(each.imported and not each.is_fallback for each in real):
        real = [each for each in real if not each.is_fallback]
    if len(real) > 1 and (not real[0].imported or len({each.imported for each in real}) > 1):
        return None
    return real[0] if real else None


@per_module
def _has_walrus(module: Module) -> bool:
    return ":=" in module.source


def _is_placeholder(binding: Binding) -> bool:
    if isinstance(binding.node, Function):
        return any(called_name(each) == "overload" for each in binding.node.decorator_list)
    return isinstance(binding.value, ast.Constant) and binding.value.value is None


def _collect(body: Sequence[ast.stmt], has_walrus: bool) -> Bindings:
    found: Bindings = {}
    for statement, is_typing, is_fallback in _in_scope(body, False, False):
        for name, node in _bound_by(statement, has_walrus):
            found.setdefault(name, []).append(Binding(node, statement, is_typing, is_fallback))
    return found


def _in_scope(
    body: Sequence[ast.stmt], is_typing: bool, is_fallback: bool
) -> Iterator[tuple[ast.stmt, bool, bool]]:
    # Not a closure of `_collect`: one that calls itself is a cycle, which would keep trees alive.
    for statement in body:
        yield statement, is_typing, is_fallback
        if isinstance(statement, ast.If):
            is_checking = is_typing or is_type_checking(statement.test)
            yield from _in_scope(statement.body, is_checking, is_fallback)
            yield from _in_scope(statement.orelse, is_typing, is_fallback)
        elif not isinstance(statement, Definition):
            for holder, block in _blocks(statement):
                is_handler = isinstance(holder, ast.ExceptHandler)
                yield from _in_scope(block, is_typing, is_fallback or is_handler)


def _blocks(statement: ast.stmt) -> Iterator[tuple[ast.AST, list[ast.stmt]]]:
    if hasattr(statement, "body") or isinstance(statement, ast.Match):
        for field in ("body", "orelse", "finalbody"):
            yield statement, getattr(statement, field, [])
        for clause in (*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())):
            yield clause, clause.body


def _global_statements(body: Sequence[ast.stmt]) -> Iterator[ast.Global]:
    for statement in body:
        if isinstance(statement, ast.Global):
            yield statement
        for _, block in _blocks(statement):
            yield from _global_statements(block)


def _bound_by(statement: ast.stmt, has_walrus: bool) -> Iterator[tuple[str, ast.AST]]:
    targets: list[ast.AST] = []
    if isinstance(statement, Definition):
        yield statement.name, statement
        return
    if isinstance(statement, ast.Import | ast.ImportFrom):
        for alias in statement.names:
            yield bound_name(alias), alias
    elif isinstance(statement, ast.Assign):
        targets += statement.targets
    elif isinstance(statement, ast.AnnAssign | ast.AugAssign | ast.For | ast.AsyncFor):
        targets.append(statement.target)
    elif isinstance(statement, ast.With | ast.AsyncWith):
        targets += (item.optional_vars for item in statement.items if item.optional_vars)
    elif isinstance(statement, ast.Try | ast.TryStar):
        yield from ((each.name, each) for each in statement.handlers if each.name)
    elif isinstance(statement, ast.Match):
        for node in (node for case in statement.cases for node in ast.walk(case.pattern)):
            if name := getattr(node, "name", None) or getattr(node, "rest", None):
                yield name, node
    elif isinstance(alias_name := getattr(statement, "name", None), ast.Name):  # `type X = ...`
        targets.append(alias_name)
    if has_walrus:
        for part in ast.iter_child_nodes(statement):
            if isinstance(part, ast.expr | ast.withitem):
                targets += (n.target for n in ast.walk(part) if isinstance(n, ast.NamedExpr))
    for target in targets:
        yield from ((node.id, node) for node in _stored_names(target))


def _stored_names(target: ast.AST) -> list[ast.Name]:
    nodes = [target] if isinstance(target, ast.Name) else ast.walk(target)
    return [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
