"""Follow statements, and stop at a check that fails."""

import ast
import re
from abc import ABC
from collections.abc import Sequence
from contextlib import ExitStack

from reviewbot.checks.rejected_recipe.rehearsal.builtins import calculated
from reviewbot.checks.rejected_recipe.rehearsal.expressions import Expressions
from reviewbot.checks.rejected_recipe.rehearsal.values import (
    CONFIG_FILE,
    Known,
    Rejection,
    forget,
    inputs_of,
)
from reviewbot.lang.commands.parsers.values import UNSURE, Scope
from reviewbot.lang.python.bindings import Binding
from reviewbot.lang.python.branches import swallows_errors
from reviewbot.lang.python.module import Definition, Module, bound_name, dotted_name, per_module
from reviewbot.lang.shell.text import Site
from reviewbot.repo.snapshot import Snapshot

Exits = frozenset[str]  # how a statement may end. One that raises has none.
_NEXT, _RAISES = frozenset(["next"]), frozenset[str]()
_EXITS = re.compile(r"(sys\.)?exit|(\w*parser|a?p)\.error")
# A loop over the steps of a run, and a question in it that some step answers with yes.
_TRAINS = re.compile(r"(?i)step|epoch|batch|loader|iteration|^True$")
_ASKS_WHEN = re.compile(r"(?i)step|epoch|iteration|interval|period|should_")


class Ended(Exception):
    """The program surely ends here."""

    def __init__(self, rejection: Rejection | None) -> None:
        self.rejection = rejection


class Statements(Expressions, ABC):
    def __init__(self, snapshot: Snapshot, path: str) -> None:
        super().__init__(snapshot, path)
        self.calls: list[tuple[str, Site]] = []  # each function that is being followed
        self.catchers = 0
        self.passed: set[tuple[str, bool]] = set()  # tests, with an outcome that raised nothing

    def block(self, body: Sequence[ast.stmt], scope: Scope) -> Exits:
        others = _RAISES
        with ExitStack() as doubts:
            for node in body:
                exits = self.statement(node, scope)
                if "next" not in exits:
                    return others | exits
                if exits != _NEXT and not others:
                    doubts.enter_context(self.perhaps(is_waiting=bool(self.waits)))
                others |= exits - _NEXT
        return others | _NEXT

    def statement(self, node: ast.stmt, scope: Scope) -> Exits:
        match node:
            case ast.Assign(targets, value):
                assigned = self.value(value, scope)
                for target in targets:
                    self.bind(target, assigned, scope)
            case ast.AnnAssign(target, _, value) if value:
                self.bind(target, self.value(value, scope), scope)
            case ast.AugAssign(target, sign, value):
                forget(old := self.value(target, scope))
                self.bind(target, calculated(old, sign, self.value(value, scope)), scope)
            case ast.Expr(ast.Call(callee, given)) if _EXITS.fullmatch(dotted_name(callee) or ""):
                return self.exit(node, given, scope)
            case ast.Expr(value):
                self.value(value, scope)
            case ast.If():
                return self.choice(node, scope)
            case ast.Assert(test):
                if (holds := self.test(test, scope)) and not holds.value:
                    is_bare = isinstance(test, ast.Constant)
                    return self.fail(node, scope, [] if is_bare else [(test, holds)])
                self.passed.update([(spelling_of(scope.module, test), True)] if holds else [])
            case ast.Raise(ast.Call(ast.Name("SystemExit"), given)):
                return self.exit(node, given, scope)
            case ast.Raise():
                return self.fail(node, scope, [])
            case ast.Return(value):
                scope.result.append(self.value(value, scope) if value else Known(None))
                return frozenset(["return"])
            case ast.Break() | ast.Continue():
                return frozenset([type(node).__name__])
            case ast.For() | ast.AsyncFor() | ast.While():
                return self.loop(node, scope)
            case ast.With() | ast.AsyncWith():
                for item in node.items:
                    is_config = self.value(item.context_expr, scope) is CONFIG_FILE
                    self.bind(item.optional_vars, CONFIG_FILE if is_config else UNSURE, scope)
                return self.attempt(node.body, [[]] * swallows_errors(node), scope)
            case ast.Try(body, handlers, otherwise, final):
                only_imports = all(isinstance(e, ast.Import | ast.ImportFrom) for e in body)
                ways = [each.body for each in handlers if not only_imports]
                exits = self.attempt([*body, *otherwise], ways, scope)
                return exits | self.block(final, scope) - _NEXT
            case ast.Match() if choices := _as_choices(scope.module, node):
                return self.block(choices, scope)
            case ast.Match(_, cases):
                self.forget_locals(node, scope)
                return self.branches([*(case.body for case in cases), []], node.subject, scope)
            case ast.Delete(targets):
                for target in targets:
                    self.bind(target, UNSURE, scope)
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                for alias in aliases:
                    scope.names[bound_name(alias)] = self.names.defined(Binding(alias, node), scope)
            case ast.Global(names) | ast.Nonlocal(names):
                scope.shared.update(names)
            case _ if isinstance(node, Definition):
                scope.names[node.name] = self.names.defined(Binding(node, node), scope)
        return _NEXT

    def exit(self, node: ast.stmt, given: Sequence[ast.expr], scope: Scope) -> Exits:
        """With a message, or a status that is not zero, it is one more way to raise."""
        status = self.value(given[0], scope) if given else Known(0)
        is_message = any(isinstance(each, ast.JoinedStr) for each in given)
        if is_message or (isinstance(status, Known) and status.value):
            return self.fail(node, scope, [])
        if not self.doubt:
            raise Ended(None)
        return _RAISES

    def fail(self, node: ast.stmt, scope: Scope, own: list[tuple[ast.expr, Known | None]]) -> Exits:
        if self.doubt > self.waits:
            return _RAISES
        tests = [*self.tests, *own]
        # Words that cannot be seen may mend it, and an interpolation follows what it names.
        inputs = inputs_of(*(holds for _, holds in tests))
        if any(each.is_assumed or each.computed_from & self.stored for each in inputs):
            return _NEXT
        if not self.catchers and tests and (last := tests[-1][1]) and last.inputs:
            decided = tuple((test, holds) for test, holds in tests if holds)
            function = self.calls[-1][0] if self.calls else ""
            calls = tuple(self.calls)
            raise Ended(Rejection(scope.path, function, node, decided, calls, bool(self.waits)))
        if not self.doubt:
            raise Ended(None)
        return _RAISES

    def choice(self, node: ast.If, scope: Scope) -> Exits:
        if not (holds := self.test(node.test, scope)):
            return self.branches([node.body, node.orelse], node.test, scope)
        self.tests.append((node.test, holds))
        exits = self.block(node.body if holds.value else node.orelse, scope)
        self.tests.pop()
        if exits and holds.inputs:
            self.passed.add((spelling_of(scope.module, node.test), holds.value))
        return exits

    def branches(
        self, ways: Sequence[Sequence[ast.stmt]], test: ast.expr | None, scope: Scope
    ) -> Exits:
        """Of which any may be taken. Where all others raise, a sound run takes the one left."""
        sound = [way for way in ways if not (way and isinstance(way[-1], ast.Raise))]
        asks_when = self.waits and test and _ASKS_WHEN.search(spelling_of(scope.module, test))
        start, ends, exits = scope.names, [], _RAISES
        self.budget.spend(self.path, len(start) // 10)
        self.tests.append((test or ast.Constant(None), None))
        with self.perhaps(is_waiting=bool(asks_when)) if sound[1:] else ExitStack():
            for way in sound:
                scope.names = dict(start)
                exits |= (own := self.block(way, scope))
                ends += [scope.names] * bool(own - {"return"})
        self.tests.pop()
        scope.names = {name: value for end in ends or [start] for name, value in end.items()}
        for name, value in scope.names.items():
            if any(end.get(name, value) is not value for end in ends):
                scope.names[name] = self.either([end[name] for end in ends if name in end])
        return exits

    def attempt(
        self, body: Sequence[ast.stmt], handlers: Sequence[Sequence[ast.stmt]], scope: Scope
    ) -> Exits:
        catching = [way for way in handlers if not (way and isinstance(way[-1], ast.Raise))]
        self.catchers += bool(catching)
        exits = self.block(body, scope)
        self.catchers -= bool(catching)
        if not catching:
            return exits
        handled = self.branches([*catching, []], None, scope)
        return exits | (handled if "next" in exits else handled | _NEXT)

    def loop(self, node: ast.For | ast.AsyncFor | ast.While, scope: Scope) -> Exits:
        target, source = (
            (None, node.test) if isinstance(node, ast.While) else (node.target, node.iter)
        )
        value, exits = self.value(source, scope), _RAISES
        if target and not node.orelse and (elements := self.elements(value)) is not None:
            for element in elements:
                self.bind(target, element, scope)
                exits = self.block(node.body, scope)
                if not exits <= {"next", "Continue"} or not exits:
                    break
            else:
                return _NEXT
            if len(exits) <= 1:
                return _NEXT if "Break" in exits else exits
        self.escape(value)
        self.forget_locals(node, scope)
        trains = any(_TRAINS.search(spelling_of(scope.module, e)) for e in (source, target) if e)
        self.tests.append((source, None))
        with self.perhaps(is_waiting=trains):
            exits |= self.block([*node.body, *node.orelse], scope)
        self.tests.pop()
        self.forget_locals(node, scope)
        return _NEXT | exits & {"return"}

    def forget_locals(self, node: ast.stmt, scope: Scope) -> None:
        for name in _assigned(scope.module, node):
            self.escape(scope.names.get(name))
            scope.names[name] = UNSURE


@per_module
def spelling_of(_: Module, test: ast.expr) -> str:
    """As it stays when it is moved, or formatted anew."""
    return ast.unparse(test)


@per_module
def _as_choices(_: Module, node: ast.Match) -> list[ast.stmt]:
    """The `if` that does the same, where its cases only list values. Otherwise nothing."""
    rest: list[ast.stmt] = []
    for case in reversed(node.cases):
        patterns = (
            case.pattern.patterns if isinstance(case.pattern, ast.MatchOr) else [case.pattern]
        )
        values = [each.value for each in patterns if isinstance(each, ast.MatchValue)]
        if case.guard or not (len(values) == len(patterns) or ast.unparse(case.pattern) == "_"):
            return []
        test = ast.copy_location(
            ast.Compare(node.subject, [ast.In()], [ast.List(values)]), case.pattern
        )
        rest = [ast.If(test, case.body, rest)] if values else case.body
    return rest


@per_module
def _assigned(_: Module, node: ast.stmt) -> set[str]:
    parts = list(ast.walk(node))
    stored = (e.id for e in parts if isinstance(e, ast.Name) and not isinstance(e.ctx, ast.Load))
    return {*stored, *(each.name for each in parts if isinstance(each, ast.MatchAs) and each.name)}
