"""When a test holds, given the assignments that came before it.

An expression that is spelled twice, with the same values in it, is taken to give the same answer
twice. So a call that mutates its receiver goes unseen.
"""

import ast
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sized
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

from reviewbot.lang.python.conditions import Condition, Logic, Question
from reviewbot.lang.python.module import dotted_name

_MAX_DEPTH = 12  # of expressions and of the assignments behind them; deeper is an unknown value
_MAX_CASES = 8
_VARIES, _NAMED, _LITERAL = range(3)  # how fixed a value is
_OPPOSITES = {ast.NotEq: ast.Eq, ast.IsNot: ast.Is, ast.NotIn: ast.In}
_ORDERS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_Predicate = Callable[[object], bool]


class Write(NamedTuple):
    time: int
    when: Condition
    value: ast.expr | None  # None is for a value that is not written out
    binds: bool = True  # `del` does not


class Moment(NamedTuple):
    time: int  # how many writes come before it
    when: Condition


class _Value(NamedTuple):
    key: Hashable  # equal for equal values
    node: ast.expr | None  # what gave it
    time: int


class _Subject:
    """A value that is tested against constants. Samples show which answers can go together."""

    def __init__(self, always: Condition) -> None:
        self._asked: list[_Predicate] = []
        self._cells: dict[tuple[bool, ...], tuple[Condition, list[object]]] = {(): (always, [...])}

    def ask(self, holds: _Predicate, samples: Iterable[object], fresh: Condition) -> Condition:
        for sample in samples:
            if cell := self._cells.get(tuple(each(sample) for each in self._asked)):
                cell[1].append(sample)
        self._asked.append(holds)
        cells, self._cells, found = self._cells, {}, fresh & ~fresh
        for answers, (when, members) in cells.items():
            yes, no = [m for m in members if holds(m)], [m for m in members if not holds(m)]
            if yes:
                self._cells[*answers, True] = (part := when & fresh if no else when), yes
                found |= part
            if no:
                self._cells[*answers, False] = when & ~fresh if yes else when, no
        return found


class Truth:
    def __init__(self, logic: Logic) -> None:
        self.logic = logic
        self.writes: dict[str, list[Write]] = defaultdict(list)  # by dotted name, in order
        self._answers: dict[Hashable, Condition] = {}
        self._subjects: dict[Hashable, _Subject] = {}

    def of(self, test: ast.expr, at: Moment, depth: int = 0) -> Condition:
        """It is right only where `at.when` holds."""
        depth += 1
        match test:
            case _ if depth > _MAX_DEPTH:
                return self._answer(test, test)
            case ast.UnaryOp(ast.Not(), operand):
                return ~self.of(operand, at, depth)
            case ast.Call(ast.Name("bool" | "len"), [operand]):
                return self.of(operand, at, depth)
            case ast.BoolOp(joiner, values):
                join = operator.and_ if isinstance(joiner, ast.And) else operator.or_
                return reduce(join, [self.of(each, at, depth) for each in values])
            case ast.Compare(left, operators, rights):
                links = zip([left, *rights], operators, rights, strict=False)
                compared = [self._compare(a, type(op), b, test, at, depth) for a, op, b in links]
                return reduce(operator.and_, compared)
        cases = self._cases(test, at, depth)
        return self._any(when & self._truth(value, test, at, depth) for when, value in cases)

    def _truth(self, value: _Value, test: ast.expr, at: Moment, depth: int) -> Condition:
        match value.node:
            case (
                ast.BoolOp()
                | ast.Compare()
                | ast.UnaryOp(ast.Not())
                | ast.Call(ast.Name("bool" | "len"), [_])
            ):
                return self.of(value.node, at._replace(time=value.time), depth)
        return self._ask(value, "true", bool, (0, 1), test)

    def _compare(
        self, left: ast.expr, op: type, right: ast.expr, test: ast.expr, at: Moment, depth: int
    ) -> Condition:
        if op in _OPPOSITES:
            return ~self._compare(left, _OPPOSITES[op], right, test, at, depth)
        if op is ast.In and isinstance(right, ast.Tuple | ast.List | ast.Set):
            return self._any(self._compare(left, ast.Eq, e, test, at, depth) for e in right.elts)
        pairs = product(self._cases(left, at, depth), self._cases(right, at, depth))
        return self._any(
            first & second & self._relation(a, op, b, test, at, depth)
            for (first, a), (second, b) in pairs
        )

    def _relation(
        self, a: _Value, op: type, b: _Value, test: ast.expr, at: Moment, depth: int
    ) -> Condition:
        if op is ast.In:
            return self._answer((a.key, op, b.key), test)
        order = _ORDERS.get(op)
        is_swapped = _fixedness(a) > _fixedness(b)
        subject, other = (b, a) if is_swapped else (a, b)
        constant = other.node.value if isinstance(other.node, ast.Constant) else other.key
        if _fixedness(other) == _VARIES or (order and not isinstance(constant, int | float)):
            pair = frozenset((a.key, b.key))
            same = self._answer(pair, test)
            if not order:
                return same
            # One more question orders the two, as they stood when it was first asked.
            if (b.key, ">", a.key) in self._answers:
                above = ~self._answers[b.key, ">", a.key]
            else:
                above = self._answer((a.key, ">", b.key), test)
            beyond = ~same & (above if order(1, 0) else ~above)
            return beyond | same if order(0, 0) else beyond

        def holds(value: object) -> bool:
            if not order:
                return value == constant
            number = value if isinstance(value, int | float) else -math.inf
            return order(constant, number) if is_swapped else order(number, constant)

        # Only whole steps are tried, so that `n > 0` is `n >= 1`.
        near = [constant + i for i in (-1, 0, 1)] if isinstance(constant, int | float) else []
        key = op if order else ast.Eq, is_swapped and bool(order), constant
        match subject.node:
            case ast.Call(ast.Name("len"), [sized]) if near:
                sizes = [range(int(each)) for each in near if 0 <= each < 2**31]
                return self._any(
                    when & self._ask(value, ("len", key), lambda v: holds(_size(v)), sizes, test)
                    for when, value in self._cases(sized, at._replace(time=subject.time), depth)
                )
        if _fixedness(other) == _NAMED:  # it may equal any literal
            subject = _Value((subject.key, "named"), None, subject.time)
        return self._ask(subject, key, holds, near or [constant], test)

    def _ask(
        self,
        value: _Value,
        key: Hashable,
        holds: _Predicate,
        samples: Iterable[object],
        at: ast.expr,
    ) -> Condition:
        if isinstance(value.node, ast.Constant):
            return self.logic.constant(holds(value.node.value))
        if (value.key, key) not in self._answers:
            subject = self._subjects.setdefault(value.key, _Subject(self.logic.constant(True)))
            fresh = self.logic.ask(Question("test", at))
            self._answers[value.key, key] = subject.ask(holds, samples, fresh)
        return self._answers[value.key, key]

    def _answer(self, key: Hashable, test: ast.expr) -> Condition:
        if key not in self._answers:
            self._answers[key] = self.logic.ask(Question("test", test))
        return self._answers[key]

    def _any(self, conditions: Iterable[Condition]) -> Condition:
        return reduce(operator.or_, conditions, self.logic.constant(False))

    def _cases(self, node: ast.expr, at: Moment, depth: int) -> list[tuple[Condition, _Value]]:
        """The values that an expression may have, each with when it does."""
        self.logic.spend()
        cases: list[tuple[Condition, _Value]] = []
        rest = self.logic.constant(True)
        for write in reversed(self.writes.get(dotted_name(node) or "", ())):
            if write.time < at.time and (when := rest & write.when) & at.when:
                rest &= ~write.when
                if write.value and depth < _MAX_DEPTH:
                    inner = self._cases(write.value, at._replace(time=write.time), depth + 1)
                    cases += [(when & each, value) for each, value in inner]
                else:
                    cases.append((when, _Value(write.time, None, write.time)))
        if rest & at.when:
            cases += [(rest & each, value) for each, value in self._spelled(node, at, depth + 1)]
        if len(cases) <= _MAX_CASES:
            return cases
        # Flags and `None` tell the most, so the others become one unknown value.
        fixed = [each for each in cases if isinstance(each[1].node, ast.Constant)]
        key = tuple(value.key for _, value in cases)
        return [*fixed, (~self._any(when for when, _ in fixed), _Value(key, None, at.time))]

    def _spelled(self, node: ast.expr, at: Moment, depth: int) -> list[tuple[Condition, _Value]]:
        always = self.logic.constant(True)
        match node:
            case ast.Name(name):
                return [(always, _Value(name, node, at.time))]
            case ast.Constant(constant):
                return [(always, _Value((repr(constant),), node, at.time))]
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
                return self._spelled(ast.Constant(-number), at, depth)
            case _ if depth > _MAX_DEPTH:
                return [(always, _Value(node, None, at.time))]
            case ast.List([]) | ast.Dict([]) | ast.Call(ast.Name("set" | "list" | "dict"), []):
                return [(always, _Value(node, node, at.time))]  # it is there to be filled
            case ast.NamedExpr(_, value):
                return self._cases(value, at, depth)
            case ast.IfExp(test, body, rest):
                holds = self.of(test, at, depth)
                sides = ((holds, body), (~holds, rest))
                return [(s & w, v) for s, side in sides for w, v in self._cases(side, at, depth)]
        shape, parts = _taken_apart(node)
        found: list[tuple[Condition, tuple[Hashable, ...]]] = [(always, shape)]
        for part in parts:
            cases = self._cases(part, at, depth)
            if len(found) * len(cases) > _MAX_CASES:
                cases = [(always, _Value(tuple(value.key for _, value in cases), None, at.time))]
            found = [(a & b, (*key, v.key)) for a, key in found for b, v in cases if a & b]
        return [(when, _Value(key, node, at.time)) for when, key in found]


def _taken_apart(node: ast.expr) -> tuple[tuple[Hashable, ...], list[ast.expr]]:
    """What an expression is apart from its operands, and those."""
    shape: list[Hashable] = []
    parts: list[ast.expr] = []
    pending: list[ast.AST] = [node]
    for each in pending:
        shape += [type(each).__name__, getattr(each, "attr", None) or getattr(each, "arg", None)]
        for child in ast.iter_child_nodes(each):
            (parts if isinstance(child, ast.expr) else pending).append(child)  # type: ignore[arg-type]
    return tuple(shape), parts


def _fixedness(value: _Value) -> int:
    if isinstance(value.node, ast.Constant):
        return _LITERAL
    name = dotted_name(value.node) if value.node else None
    looks_constant = any(part[:1].isupper() for part in (name or "").split("."))  # `Mode.fast`
    return _NAMED if looks_constant else _VARIES


def _size(value: object) -> int:
    return len(value) if isinstance(value, Sized) else bool(value)
