"""Follow a test's statements and calls without running them.

Only a function's own variables are tracked from line to line.
"""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from reviewbot.checks.path_anchoring import library
from reviewbot.checks.path_anchoring.names import Names
from reviewbot.checks.path_anchoring.reads import Hop, Log
from reviewbot.checks.path_anchoring.values import (
    CWD,
    Callee,
    Constant,
    Object,
    Text,
    Value,
    combine,
    compare,
    concatenate,
    rounds,
    truth,
)
from reviewbot.errors import PastLimit
from reviewbot.lang.locations import fixed_part, homes
from reviewbot.lang.python.bindings import bindings_of, origin
from reviewbot.lang.python.module import (
    called_name,
    last_name,
    parameter_defaults,
    parameters,
    read_module,
)
from reviewbot.lang.python.resolver import Source
from reviewbot.repo.snapshot import Snapshot

_MAX_DEPTH = 6
_MAX_STEPS = 500_000
# Decorators that pass the arguments on as they are.
_TRANSPARENT = {"staticmethod", "classmethod", "cache", "lru_cache", "contextmanager", "no_grad"}
_ENDS_TEST = ("skip", "xfail", "skipTest")


@dataclass(frozen=True)
class Frame:
    source: Source
    at: ast.stmt  # whose scopes hold the names that are not among those below
    names: dict[str, Value] = field(default_factory=dict)
    hops: tuple[Hop, ...] = ()
    is_muted: bool = False  # a read here may not happen, or its failure is caught
    returned: list[Value] = field(default_factory=list)

    def muted(self, condition: bool = True) -> "Frame":
        return replace(self, is_muted=True) if condition else self

    def fork(self) -> "Frame":
        return replace(self, names=dict(self.names))


class Flow:
    """Of one test module or conftest, which is "ours"."""

    def __init__(self, snapshot: Snapshot, path: str) -> None:
        self.snapshot = snapshot
        self.ours = Source(path, read_module(snapshot, path))
        self.log = Log()
        self.outer = Names(snapshot, self._constant)
        self.mixed: set[ast.expr] = set()  # our expressions that were not always text
        self._steps = 0

    def enter(
        self, callee: Callee, args: Sequence[Value], named: Mapping[str, Value], caller: Frame
    ) -> Value:
        spec = callee.node.args
        frame = Frame(callee.source, callee.node, {}, caller.hops, caller.is_muted)
        names: dict[str, Value] = dict.fromkeys(each.arg for each in parameters(spec))
        if "**" not in named:
            names |= {
                a.arg: self.value(node, frame) for a, node in parameter_defaults(spec) if node
            }
        positional = [each.arg for each in (*spec.posonlyargs, *spec.args)]
        names |= zip(
            positional, [callee.receiver, *args] if callee.receiver else args, strict=False
        )
        names |= {name: value for name, value in named.items() if name in names}
        self.block(callee.node.body, replace(frame, names=names))
        return _agreed(frame.returned)

    def block(self, body: Sequence[ast.stmt], frame: Frame) -> bool:
        """Returns whether what follows the block can be reached."""
        for statement in body:
            self._steps += 1
            if self._steps > _MAX_STEPS:
                raise PastLimit(
                    self.ours.path, f"following it takes over {_MAX_STEPS:,} statements"
                )
            frame = replace(frame, at=statement)
            if isinstance(statement, ast.If):
                condition = frame.source.module.segment(statement.test)
                frame = frame.muted(library.asks_where_it_runs(condition))
            returns = len(frame.returned)
            if not self._statement(statement, frame):
                return False
            if len(frame.returned) > returns and not isinstance(statement, ast.Expr):
                frame = self._perhaps(frame)  # it may have returned
        return True

    def _statement(self, node: ast.stmt, frame: Frame) -> bool:
        match node:
            case ast.Assign(targets, value):
                result = self.value(value, frame)
                for target in targets:
                    self._assign(target, result, frame)
            case ast.AnnAssign(target, value=value) if value:
                self._assign(target, self.value(value, frame), frame)
            case ast.AugAssign(target, operator, value):
                before = self._evaluate(target, frame)  # a target cannot be a path's start
                self._assign(target, combine(before, operator, self.value(value, frame)), frame)
            case ast.Expr(value) | ast.Assert(value):
                self.value(value, frame)
                return not (isinstance(value, ast.Call) and called_name(value) in _ENDS_TEST)
            case ast.Return(returned):
                frame.returned.append(self.value(returned, frame) if returned else Constant(None))
                return False
            case ast.Raise() | ast.Continue() | ast.Break():
                return False
            case ast.If(test, body, orelse):
                if (is_true := truth(self.value(test, frame))) is not None:
                    return self.block(body if is_true else orelse, frame)
                return self._branches([body, orelse], frame)
            case ast.For() | ast.AsyncFor():
                for item in rounds(self.value(node.iter, frame)):
                    self._assign(node.target, item, frame)
                    if item is None:
                        self._branches([node.body, []], frame)
                    else:
                        self.block(node.body, frame)
            case ast.While(test, body):
                self.value(test, frame)
                self._branches([body, []], frame)
            case ast.Match(subject, cases):
                self.value(subject, frame)
                self._branches([*(case.body for case in cases), []], frame)
            case ast.With() | ast.AsyncWith():
                is_expected = any(library.expects_missing(i.context_expr) for i in node.items)
                for managed in node.items:
                    result = self.value(managed.context_expr, frame.muted(is_expected))
                    self._assign(managed.optional_vars, result, frame)
                return self.block(node.body, frame.muted(is_expected)) or is_expected
            case ast.Try() | ast.TryStar():
                inner = frame.muted(any(map(library.swallows_missing, node.handlers)))
                goes_on = self.block(node.body, inner) and self.block(node.orelse, frame)
                return self.block(node.finalbody, frame) and goes_on
            case ast.ClassDef(body=body):
                self.block(body, frame.fork())
        return True

    def _branches(self, ways: Sequence[Sequence[ast.stmt]], frame: Frame) -> bool:
        """Follow each way, and keep the values on which those that go on agree."""
        forks = [(way, self._perhaps(frame).fork()) for way in ways]
        outcomes = [fork.names for way, fork in forks if self.block(way, fork)]
        for name in {name for names in outcomes for name in names}:
            frame.names[name] = _agreed([names[name] for names in outcomes if name in names])
        return bool(outcomes)

    def _perhaps(self, frame: Frame) -> Frame:
        """A branch of a test is there to be taken; one in a library may be for other callers."""
        return frame.muted(frame.source != self.ours)

    def _assign(self, target: ast.expr | None, value: Value, frame: Frame) -> None:
        match target:
            case ast.Name(name):
                frame.names[name] = value
                if isinstance(value, Object):  # other scopes must see what is later set on it
                    self.outer.constants[target] = value
            case ast.Attribute(owner, name):
                if isinstance(holder := self.value(owner, frame), Object):
                    holder.attributes[name] = value
            case ast.Starred(inner):
                self._assign(inner, None, frame)
            case ast.Tuple(targets) | ast.List(targets):
                values = value if isinstance(value, tuple) else ()
                for index, each in enumerate(targets):
                    self._assign(
                        each, values[index] if len(values) == len(targets) else None, frame
                    )

    def value(self, node: ast.expr, frame: Frame) -> Value:
        """Evaluate, and keep track of where a path starts."""
        value = self._evaluate(node, frame)
        if frame.source != self.ours:
            return value
        if not (isinstance(value, Text) and value.text):
            self.mixed.add(node)
        elif value.start is None:
            if value.is_ours and not isinstance(node, ast.Call):
                return value.starting_at(node)
        elif value.start.text != CWD and _extends(node, value.start.node):
            return value.starting_at(node)
        return value

    def _evaluate(self, node: ast.expr, frame: Frame) -> Value:
        match node:
            case ast.Constant(str(text)):
                return Text(text, is_ours=frame.source == self.ours)
            case ast.Constant(constant):
                return Constant(constant)
            case ast.Name(name) if name in frame.names:
                return frame.names[name]
            case ast.Name(name):
                bindings = bindings_of(frame.source.module, frame.at, name)
                return self.outer.bound(frame.source, bindings)
            case ast.Attribute(owner, name):
                return self.outer.member(self.value(owner, frame), name)
            case ast.Call():
                return self._call(node, frame)
            case ast.JoinedStr(pieces):
                return concatenate([self.value(piece, frame) for piece in pieces])
            case ast.FormattedValue(inner, conversion, None) if conversion != ord("r"):
                return self.value(inner, frame)
            case ast.BinOp(left, operator, right):
                return combine(self.value(left, frame), operator, self.value(right, frame))
            case ast.Tuple(elements) | ast.List(elements) | ast.Set(elements):
                return tuple(self.value(element, frame) for element in elements)
            case ast.NamedExpr(target, inner):
                frame.names[target.id] = self.value(inner, frame)
                return frame.names[target.id]
            case ast.UnaryOp(ast.Not(), operand):
                is_true = truth(self.value(operand, frame))
                return None if is_true is None else Constant(not is_true)
            case ast.Compare(left, [comparison], [right]):
                return compare(self.value(left, frame), comparison, self.value(right, frame))
            case ast.BoolOp(connective, operands):
                return self._short_circuit(operands, isinstance(connective, ast.Or), frame)
            case ast.IfExp(test, body, orelse):
                if (is_true := truth(self.value(test, frame))) is not None:
                    return self.value(body if is_true else orelse, frame)
                self.value(body, self._perhaps(frame))
                self.value(orelse, self._perhaps(frame))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                element = node.value if isinstance(node, ast.DictComp) else node.elt
                self._comprehend(element, node.generators, frame.fork())
            case ast.Yield(inner) if inner:
                frame.returned.append(self.value(inner, frame))
            case _ if not isinstance(node, ast.Lambda):
                for child in ast.iter_child_nodes(node):
                    if isinstance(child, ast.expr):
                        self.value(child, frame)
        return None

    def _short_circuit(self, operands: list[ast.expr], stops_at: bool, frame: Frame) -> Value:
        value, is_certain = None, True
        for operand in operands:
            value = self.value(operand, frame if is_certain else self._perhaps(frame))
            if truth(value) is stops_at:
                break
            is_certain &= truth(value) is not None
        return value if is_certain else None

    def _comprehend(
        self, element: ast.expr, clauses: list[ast.comprehension], frame: Frame
    ) -> None:
        if not clauses:
            self.value(element, frame)
            return
        for item in rounds(self.value(clauses[0].iter, frame)):
            self._assign(clauses[0].target, item, frame)
            truths = [truth(self.value(condition, frame)) for condition in clauses[0].ifs]
            if False not in truths:
                is_certain = item is not None and all(truths)
                self._comprehend(
                    element, clauses[1:], frame if is_certain else self._perhaps(frame)
                )

    def _constant(self, node: ast.expr, source: Source, at: ast.stmt) -> Value:
        return self.value(node, Frame(source, at, is_muted=True))

    def _call(self, node: ast.Call, frame: Frame) -> Value:
        func, is_ours = node.func, frame.source == self.ours
        if isinstance(func, ast.Attribute):
            owner = self.value(func.value, frame)
            callee = self.outer.member(owner, func.attr)
        else:
            owner, callee = None, self.value(func, frame)
        args, named = self._arguments(node, frame)
        name = origin(frame.source.module, func, frame.at) or ""
        if isinstance(owner, Text):
            name, args = library.method_name(owner, last_name(func)), [owner, *args]
        hop, given = Hop(frame.source, node, name or last_name(func)), [*args, *named.values()]

        if use := library.use_of(name, args, named):
            self.log.note(*use, (*frame.hops, hop), frame.is_muted)
            given = given[1:]
        elif (result := library.result_of(name, args, named)) is not None:
            is_start = is_ours and not args  # as `os.getcwd()` is
            return result.starting_at(node) if is_start and isinstance(result, Text) else result
        elif is_ours or not frame.is_muted:  # below a library's branch, nothing can be proven
            has_path = any(map(self._holds_path, [owner, *given]))
            if has_path and name and not owner:
                callee = self.outer.imported(func, frame.source)
            if isinstance(callee, Object | Callee) and (
                has_path or (is_ours and callee.source == self.ours)
            ):
                return self._follow(callee, args, named, hop, frame)
        if library.may_write(last_name(func)):
            for value in given:
                self.log.note("writes", value, (hop,), frame.is_muted)
        return None

    def _arguments(self, node: ast.Call, frame: Frame) -> tuple[list[Value], dict[str, Value]]:
        """With "**" among the named ones where any parameter may have been given."""
        args = [self.value(argument, frame) for argument in node.args]
        named = {each.arg or "**": self.value(each.value, frame) for each in node.keywords}
        for index, argument in enumerate(node.args):
            if isinstance(argument, ast.Starred):
                return [*args[:index], None], named | {"**": None}
        return args, named

    def _follow(
        self, callee: Value, args: list[Value], named: dict[str, Value], hop: Hop, frame: Frame
    ) -> Value:
        if isinstance(callee, Object) and not callee.is_instance:
            instance = Object(callee.source, callee.node, is_instance=True)
            self._follow(self.outer.member(instance, "__init__"), args, named, hop, frame)
            return instance
        if (
            not isinstance(callee, Callee)
            or len(frame.hops) >= _MAX_DEPTH
            or any(hop.call is earlier.call for earlier in frame.hops)
            or not _TRANSPARENT.issuperset(map(called_name, callee.node.decorator_list))
        ):
            return None
        hops = (*frame.hops, hop._replace(callee=callee.node))
        return self.enter(callee, args, named, replace(frame, hops=hops))

    def _holds_path(self, value: Value, depth: int = 2) -> bool:
        """Whether it is worth following into another module."""
        if isinstance(value, Text) and value.is_ours and value.relative:
            return bool(homes(self.snapshot, self.ours.path, fixed_part(value.relative)))
        inside = tuple(value.attributes.values()) if isinstance(value, Object) else value
        if not (depth and isinstance(inside, tuple)):
            return False
        return any(self._holds_path(each, depth - 1) for each in inside)


def _agreed(values: Sequence[Value]) -> Value:
    return values[0] if values and all(each == values[0] for each in values) else None


def _extends(node: ast.expr, start: ast.expr) -> bool:
    """Whether `node` builds one string or `Path` directly from `start`, and so takes its place."""
    match node:
        case ast.JoinedStr([first, *_]):
            return start in (first, getattr(first, "value", None))
        case ast.BinOp(first, ast.Add() | ast.Mod()) | ast.Call(ast.Attribute(first, "format")):
            return first is start
        case ast.Call(callee, [first], []):
            return first is start and last_name(callee) == "Path"
    return False
