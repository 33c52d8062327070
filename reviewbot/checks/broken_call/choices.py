"""Calls of whichever function or class a branch, a table or a registry gives."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.checks.broken_call.inquiry import Break, Inquiry
from reviewbot.checks.broken_call.misfits import misfit
from reviewbot.checks.broken_call.sites import Site
from reviewbot.impact.places import Clue
from reviewbot.lang.python.bindings import Binding, bindings_of, module_bindings, visible
from reviewbot.lang.python.branches import tests_over
from reviewbot.lang.python.classes import receiver, stores
from reviewbot.lang.python.decorators import decorating_function, decorator
from reviewbot.lang.python.module import (
    Definition,
    called_name,
    dotted_name,
    is_none,
    uncalled,
)
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.lang.python.returns import live, live_function, returned
from reviewbot.lang.python.signatures import of_value
from reviewbot.prose import code
from reviewbot.repo.search import search

_MAX_DEPTH = 12
REGISTERS = re.compile(r"(?i)register")
_LOOKS_UP = ("get", "get_class", "lookup")


class Choice(NamedTuple):
    value: Value
    path: str  # with the line, where it is offered
    line: int


def on_choices(inquiry: Inquiry, site: Site) -> Iterator[Break]:
    resolver = inquiry.resolver
    walk = _Walk(resolver)
    choices = list(walk.of(site.source, site.named))
    known = {each.value: each for each in choices if each}
    tests = tests_over(site.source.module, site.node)
    # The call may be only for some of them, as when both depend on the same flag.
    if not known or any(walk.deciding & words_in(each.node) for each in tests):
        return
    found = {
        value: of_value(resolver, value)
        for value in known
        if site.is_remote == bool(decorator(resolver, value, "ray.remote"))
    }
    wrong = {value: misfit(resolver, site, each) for value, each in found.items() if each}
    fitting = [value for value in wrong if not wrong[value]]
    is_sure = not fitting and None not in choices and len(wrong) == len(known)
    # Where most do not fit, the members were never alike, unless the change altered one.
    if not (is_sure or 2 * len(fitting) >= len(wrong) or any(map(inquiry.reshaping, fitting))):
        return
    for value, each in wrong.items():
        if each:
            text = f"{code(ast.unparse(site.named))} can be {code(value.name)}."
            reasons = [Clue(text, known[value].path, known[value].line)]
            yield Break(site, each, "callee" if is_sure else "member", is_sure, reasons)
            if is_sure:
                return


def tables_of(resolver: Resolver, source: Source, node: ast.expr) -> Iterator[Value]:
    """The registries to which a decorator adds what it decorates."""
    callee = uncalled(node)
    if isinstance(callee, ast.Attribute) and (table := _value(resolver, source, callee.value)):
        yield table
    elif function := decorating_function(resolver, source, node):
        home, definition = live(resolver, function)
        for each in ast.walk(definition):
            match each:
                case ast.Subscript(holder, ctx=ast.Store()) | ast.Call(
                    ast.Attribute(holder, "register")
                ) if table := _value(resolver, home, holder):
                    yield table


def words_in(node: ast.AST) -> set[str]:
    """The names and attributes that it reads, but for those that only lead to an attribute."""
    nodes = [each for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute)]
    holders = {each.value for each in nodes if isinstance(each, ast.Attribute)}
    return {called_name(each) for each in nodes if each not in holders}


def _value(resolver: Resolver, source: Source, node: ast.expr) -> Value | None:
    """A class, or a variable at the top of a file."""
    if isinstance(node, ast.Name) and visible(source.module, node, node.id) is None:
        own = module_bindings(source.module).get(node.id, ())
        if own and own[0].value:
            return Value(source.path, node.id, own[0].statement.lineno)
    found = resolver.evaluate(*source, node)
    return found if isinstance(found, Value) else None


class _Walk:
    """Back from a callee to the definitions that it may be. None stands for any other."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._seen: set[ast.expr] = set()
        self._depth = 0
        self.deciding: set[str] = set()  # the words on which the choice depends

    def of(self, source: Source, node: ast.expr) -> Iterator[Choice | None]:
        if node in self._seen or self._depth > _MAX_DEPTH:
            yield None
            return
        self._seen.add(node)
        self._depth += 1
        yield from self._of(source, node)
        self._depth -= 1

    def _of(self, source: Source, node: ast.expr) -> Iterator[Choice | None]:
        match node:
            case ast.IfExp(test, body, rest):
                self.deciding |= words_in(test)
                yield from self.of(source, body)
                yield from self.of(source, rest)
            case ast.Subscript(table, key):
                yield from self._entries(source, table, key)
            case ast.Call(ast.Attribute(table, method), [key, *_]) if method in _LOOKS_UP:
                yield from self._entries(source, table, key)
            case ast.Call(callee, args, keywords):
                yield from self._returned(source, callee, [*args, *(k.value for k in keywords)])
            case ast.Name() | ast.Attribute():
                yield from self._named(source, node)
            case _ if not is_none(node):
                yield None

    def _named(self, source: Source, node: ast.Name | ast.Attribute) -> Iterator[Choice | None]:
        path, module = source
        found = self._resolver.evaluate(path, module, node)
        if isinstance(found, Value) and found.node:
            yield Choice(found, path, node.lineno)
            return
        self.deciding.add(called_name(node))
        if isinstance(node, ast.Name):
            bindings = visible(module, node, node.id) or []
            yield from self._variable(source, node, bindings) if bindings else [None]
            return
        yield None  # another file may assign the attribute too
        if owner := receiver(module, node.value, is_called=False):
            for each in stores(module, owner.lineno).get(node.attr, ()):
                yield from self._assigned(source, each.statement, each.value)

    def _variable(
        self, source: Source, node: ast.Name, bindings: list[Binding]
    ) -> Iterator[Choice | None]:
        lines = [each.statement.lineno for each in bindings]
        between = "\n".join(source.module.lines[min(lines) : max(lines) - 1])
        if re.search(rf"(?<![\w.])(?<!def ){node.id}\(", between):
            yield None  # it is used for one thing after another
            return
        for each in bindings:
            found = each.imported and self._resolver.lookup(source.path, each.imported)
            if isinstance(each.node, Definition):
                found = Value(source.path, node.id, each.node.lineno, each.node)
            if isinstance(found, Value) and found.node:
                self._note_tests(source, each.statement)
                yield Choice(found, source.path, each.statement.lineno)
            else:
                yield from self._assigned(source, each.statement, each.value)

    def _assigned(
        self, source: Source, statement: ast.stmt, value: ast.expr | None
    ) -> Iterator[Choice | None]:
        self._note_tests(source, statement)
        yield from self.of(source, value) if value else [None]

    def _note_tests(self, source: Source, node: ast.AST) -> None:
        for parent in source.module.ancestors(node):
            if isinstance(parent, ast.If):
                self.deciding |= words_in(parent.test)

    def _returned(
        self, source: Source, callee: ast.expr, args: list[ast.expr]
    ) -> Iterator[Choice | None]:
        found = decorating_function(self._resolver, source, callee)
        is_fixed = any(isinstance(each, ast.Constant) for each in args[:1])
        yield None  # the arguments may rule some out
        if found and not is_fixed:
            self.deciding.update(*map(words_in, args))
            home, function = live_function(self._resolver, found)
            for value in returned(home.module, function):
                yield from self.of(home, value)

    def _entries(self, source: Source, node: ast.expr, key: ast.expr) -> Iterator[Choice | None]:
        yield None  # more may be added
        if isinstance(key, ast.Constant) or (dotted_name(key) or "").isupper():
            return
        self.deciding |= words_in(key)
        written: list[ast.expr | None] = [node]
        if table := _value(self._resolver, source, node):
            source = self._resolver.source(table.path)
            written = [each.value for each in module_bindings(source.module).get(table.name, ())]
            yield from self._registered(table)
        elif isinstance(node, ast.Name):
            written = [each.value for each in bindings_of(source.module, node, node.id)]
        for each in written:
            for value in each.values if isinstance(each, ast.Dict) else ():
                yield from self.of(source, value)

    def _registered(self, table: Value) -> Iterator[Choice]:
        tree = self._resolver.tree
        module = tree.module(table.path)
        marks = [
            f"@{each.name}"
            for each in module.functions()
            if REGISTERS.search(each.name) and table.name in module.segment(each)
        ]
        if not (marks or REGISTERS.search(module.source)):
            return
        for path in search(tree.snapshot, [f"@{table.name}", *marks], ["*.py"]).paths:
            source = Source(path, tree.module(path))
            for node in source.module.definitions():
                own = (each for each in node.decorator_list if REGISTERS.search(called_name(each)))
                if any(table in tables_of(self._resolver, source, each) for each in own):
                    yield Choice(Value(path, node.name, node.lineno, node), path, node.lineno)
