"""The paths through one function: when each node runs, and when a name is bound there.

    flow = Flow(path, module, function)
    flow.unbound("x", node)           # false if `x` is surely bound there
    flow.unbound("self.x")            # as the function returns
    flow.when(a) == flow.when(b)      # they run under the same conditions
    flow.when(a) & flow.when(b)       # false if they are exclusive

Conditions are related through negation, comparisons with constants, and the assignments to the
names in them. A loop's body is read once, for any one round; `branches.py` has the cheaper answers
that need no such reasoning.
"""

import ast
from collections.abc import Iterator, Sequence
from itertools import takewhile

from reviewbot.errors import Unreadable
from reviewbot.lang.python.bindings import bound_by, in_scope
from reviewbot.lang.python.branches import never_returns, swallows_errors, tests_of_part
from reviewbot.lang.python.conditions import Condition, Logic, Question
from reviewbot.lang.python.module import Function, Loop, Module, dotted_name, parameters
from reviewbot.lang.python.truth import Moment, Truth, Write

_Opener = ast.With | ast.AsyncWith | ast.Match


class Flow:
    """Building one, and every answer, raises `Unreadable` where the paths are too many."""

    def __init__(self, path: str, module: Module, scope: Function | ast.Module) -> None:
        name = f"`{scope.name}`" if isinstance(scope, Function) else "its top level"
        self._logic = Logic(Unreadable(path, f"{name} has too many paths to follow"))
        self._module = module
        self._has_walrus = ":=" in module.source
        self._truth = Truth(self._logic)
        self._moments: dict[ast.AST, Moment] = {}
        self._repeats: dict[ast.AST, Condition] = {}
        # Raising does not narrow a path, or a run of validations would make every condition huge.
        self._refusals: list[tuple[Moment, set[Question]]] = []
        self._time = 0
        self._never = self._logic.constant(False)
        self._now = ~self._never
        self._returned = self._broke = self._continued = self._never
        specs = parameters(scope.args) if isinstance(scope, Function) else []
        self._parameters = {each.arg for each in specs}
        try:
            self._run(scope.body)
        except RecursionError:
            raise self._logic.too_large from None
        self._end = Moment(self._time + 1, self._now | self._returned)

    def when(self, node: ast.AST | None = None) -> Condition:
        """That a node is reached, or else the function's return, if nothing has raised."""
        return self._moment(node).when

    def first_round(self, node: ast.AST) -> Condition:
        """That each loop around a node is in its first round."""
        found = ~self._never
        for each in self._module.ancestors(node):
            found &= ~self._repeats.get(each, self._never)
        return found

    def holds(self, test: ast.expr, at: ast.AST | None = None) -> Condition:
        """That a node is reached with the test true. The test may be from another function."""
        moment = self._moment(at)
        return moment.when & self._truth.of(test, moment)

    def bound(self, name: str, at: ast.AST | None = None) -> Condition:
        """That a local, or an attribute such as `self.x`, has been bound before a node.

        After a loop's first round, all that its body may bind counts as bound.
        """
        time, found = self._moment(at).time, self._logic.constant(name in self._parameters)
        for write in self._truth.writes.get(name, ()):
            if write.time < time:
                found = found | write.when if write.binds else found & ~write.when
        return found

    def unbound(self, name: str, at: ast.AST | None = None) -> Condition:
        """That a node is reached with the name not bound."""
        return self.allowed(self.when(at) & ~self.bound(name, at), at)

    def allowed(self, condition: Condition, at: ast.AST | None = None) -> Condition:
        """The part of a condition that no `raise`, `assert` or exit before a node refuses."""
        time = self._moment(at).time
        for _ in range(2):  # those on its own questions, and then those on theirs
            asked = condition.questions()
            for refusal, questions in self._refusals:
                if refusal.time < time and (questions & asked or not questions):
                    condition &= ~refusal.when
        return condition

    def _moment(self, node: ast.AST | None) -> Moment:
        if node is None:
            return self._end
        tests = []
        while node not in self._moments:
            parent = self._module.parent(node)
            assert parent, "the node is outside the function"
            tests += tests_of_part(parent, node)
            node = parent
        time, when = moment = self._moments[node]
        for test in tests:
            holds = self._truth.of(test.node, moment)
            when &= holds if test.holds else ~holds
        return Moment(time, when)

    def _run(self, block: Sequence[ast.stmt]) -> None:
        for statement in block:
            late = []
            for name, node, value in self._written(statement):
                # A statement may go on to read what its `:=`, its `as` or its pattern binds.
                if isinstance(statement, _Opener) or self._is_walrus(node):
                    self._write(name, value)
                elif not isinstance(statement, Loop):
                    late.append((name, value))
            self._mark(statement)
            self._step(statement)
            for name, value in late:
                self._write(name, value)

    def _step(self, statement: ast.stmt) -> None:
        match statement:
            case ast.If(test, body, rest):
                self._branch(self._test(test), body, rest)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(statement)
            case ast.Try() | ast.TryStar():
                self._try(statement)
            case ast.With() | ast.AsyncWith() if swallows_errors(statement):
                raised = self._attempt(statement.body)
                self._now |= raised
            case ast.With(_, body) | ast.AsyncWith(_, body):
                self._run(body)
            case ast.Match():
                self._match(statement)
            case ast.Return():
                self._returned, self._now = self._returned | self._now, self._never
            case ast.Break():
                self._broke, self._now = self._broke | self._now, self._never
            case ast.Continue():
                self._continued, self._now = self._continued | self._now, self._never
            case ast.Raise():
                self._refuse(self._now)
            case ast.Assert(test):
                self._refuse(self._now & ~self._test(test))
            case ast.Expr(ast.Call() as call) | ast.Expr(ast.Await(ast.Call() as call)):
                if never_returns(self._module, call):
                    self._refuse(self._now)
            case ast.Delete(targets):
                for name in filter(None, map(dotted_name, targets)):
                    self._write(name, binds=False)

    def _branch(self, holds: Condition, body: list[ast.stmt], rest: list[ast.stmt]) -> None:
        before = self._now
        self._now = before & holds
        self._run(body)
        after, self._now = self._now, before & ~holds
        self._run(rest)
        self._now |= after

    def _loop(self, loop: Loop) -> None:
        before, outer = self._now, (self._broke, self._continued)
        self._broke = self._continued = self._never
        self._repeats[loop] = self._logic.ask(Question("repeats", loop))
        self._now = before & self._repeats[loop]
        self._forget([loop])
        self._now = before
        if isinstance(loop, ast.While):
            self._mark(loop)
            runs = self._test(loop.test)
        else:
            runs = self._logic.ask(Question("runs", loop))
            for name, _, _ in self._written(loop):
                self._write(name)
        self._now = before & runs
        self._run(loop.body)
        broke, self._now = self._broke, self._now | self._continued | before & ~runs
        self._broke, self._continued = outer
        if isinstance(loop, ast.While) and isinstance(loop.test, ast.Constant) and runs:
            self._refuse(self._now)
        self._forget([loop])
        self._run(loop.orelse)
        self._now |= broke

    def _try(self, statement: ast.Try | ast.TryStar) -> None:
        before = self._now
        if statement.handlers:
            raised = self._attempt(statement.body)
        else:
            raised = self._never
            self._run(statement.body)
        self._run(statement.orelse)
        after = self._now
        for handler in statement.handlers:
            self._now = raised
            if handler is not statement.handlers[-1]:
                self._now &= self._logic.ask(Question("raises", handler))
            raised &= ~self._now
            if handler.name:
                self._write(handler.name)
            self._mark(handler)
            self._run(handler.body)
            if handler.name:
                self._write(handler.name, binds=False)
            after |= self._now
        self._now = before
        self._run(statement.finalbody)
        self._now &= after

    def _attempt(self, block: list[ast.stmt]) -> Condition:
        """Returns when the block raises: at its first chance, or with any of its names bound."""
        safe = list(takewhile(_is_safe, block))
        self._run(safe)
        if not (risky := block[len(safe) :]):
            return self._never
        before = self._now
        raised = before & self._logic.ask(Question("raises", risky[0]))
        self._now = raised & self._logic.ask(Question("raises", risky[-1]))
        self._forget(risky if hasattr(risky[-1], "body") else risky[:-1])
        self._now = before & ~raised
        self._run(risky)
        return raised

    def _match(self, statement: ast.Match) -> None:
        rest, after = self._now, self._never
        for case in statement.cases:
            self._now = rest
            self._now &= self._matches(statement.subject, case.pattern)
            self._mark(case)
            if case.guard:
                self._now &= self._test(case.guard)
            rest &= ~self._now
            self._run(case.body)
            after |= self._now
        self._now = rest | after

    def _matches(self, subject: ast.expr, pattern: ast.pattern) -> Condition:
        match pattern:
            case ast.MatchAs(inner):
                return self._matches(subject, inner) if inner else ~self._never
            case ast.MatchOr([first, *others]):
                rest = self._matches(subject, ast.MatchOr(others)) if others else self._never
                return self._matches(subject, first) | rest
            case ast.MatchValue(value) | ast.MatchSingleton(value):
                constant = value if isinstance(value, ast.expr) else ast.Constant(value)
                test = ast.Compare(subject, [ast.Eq()], [constant])
                return self._test(ast.copy_location(test, pattern))
        return self._logic.ask(Question("test", pattern))

    def _test(self, test: ast.expr) -> Condition:
        return self._truth.of(test, Moment(self._time + 1, self._now))

    def _mark(self, node: ast.AST) -> None:
        self._moments[node] = Moment(self._time + 1, self._now)

    def _refuse(self, when: Condition) -> None:
        self._time += 1
        self._refusals.append((Moment(self._time, when), when.questions()))

    def _write(self, name: str, value: ast.expr | None = None, binds: bool = True) -> None:
        self._time += 1
        self._truth.writes[name].append(Write(self._time, self._now, value, binds))

    def _forget(self, block: Sequence[ast.stmt]) -> None:
        """Any of the block may have run: take its names to be bound, to unknown values."""
        inner = (each for each, _, _ in in_scope(block))
        for name in dict.fromkeys(name for each in inner for name, _, _ in self._written(each)):
            self._write(name)

    def _is_walrus(self, target: ast.AST) -> bool:
        return self._has_walrus and isinstance(self._module.parent(target), ast.NamedExpr)

    def _written(self, statement: ast.stmt) -> Iterator[tuple[str, ast.AST, ast.expr | None]]:
        """Each name and attribute that the statement itself binds, its node, and its value."""
        match statement:
            case ast.AnnAssign(value=None) | ast.Try() | ast.TryStar():
                return
            case ast.Assign(targets, value):
                yield from _attributes(targets, value)
            case ast.AnnAssign(target, _, value):
                yield from _attributes([target], value)
        yield from bound_by(statement, self._has_walrus)


def _attributes(
    targets: Sequence[ast.expr], value: ast.expr | None
) -> Iterator[tuple[str, ast.AST, ast.expr | None]]:
    for target in targets:
        if isinstance(target, ast.Tuple | ast.List):
            yield from _attributes(target.elts, None)
        elif isinstance(target, ast.Attribute) and (name := dotted_name(target)):
            yield name, target, value


def _is_safe(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, value):
            return isinstance(value, ast.Constant | ast.Name | ast.List | ast.Dict | None)
    return isinstance(statement, Function)
