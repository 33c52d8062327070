"""The value of an expression, given the values of its names."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from reviewbot.checks.path_anchoring.file_reads import library
from reviewbot.checks.path_anchoring.file_reads.values import (
    CWD,
    UNKNOWN,
    Callee,
    Constant,
    Hop,
    Imported,
    Items,
    Namespace,
    Text,
    Value,
    concatenate,
    detached,
    join,
    truth,
)
from reviewbot.lang.python.bindings import Reference
from reviewbot.lang.python.module import Function, dotted_name, uncalled

MAX_ITEMS = 32


@dataclass(frozen=True)
class Frame:
    scope: Namespace
    is_ours: bool  # in the test's own file
    hops: tuple[Hop, ...] = ()
    is_muted: bool = False  # a read here may not happen, or its failure is caught
    returned: list[Value] = field(default_factory=list)

    def perhaps(self) -> "Frame":
        """A branch of a test is there to be taken; one in a library may be for other callers."""
        return self if self.is_ours else replace(self, is_muted=True)


@dataclass
class Evaluator:
    call: Callable[[ast.Call, Frame], Value]
    # Names in the test's file that held something other than text at least once.
    mixed: set[ast.expr] = field(default_factory=set)

    def value(self, node: ast.expr, frame: Frame) -> Value:
        value = self._value(node, frame)
        if not frame.is_ours:
            return value
        if not (isinstance(value, Text) and value.text):
            self.mixed.add(node)
        elif value.origin is None:
            if value.is_ours and not isinstance(node, ast.Call):
                return value.starting_at(node)
        elif value.origin.text != CWD and _extends(node, value.origin.node):
            return value.starting_at(node)
        return value

    def _value(self, node: ast.expr, frame: Frame) -> Value:
        match node:
            case ast.Constant(str(text)):
                return Text(text, is_ours=frame.is_ours)
            case ast.Constant(constant):
                return Constant(constant)
            case ast.Name(name):
                holder = frame.scope.holder(name)
                return (
                    holder.names[name]
                    if holder
                    else Imported(Reference(0, (name,)), frame.scope.path)
                )
            case ast.Attribute(owner, name):
                return member(self.value(owner, frame), name)
            case ast.Call():
                return self.call(node, frame)
            case ast.JoinedStr(pieces):
                return concatenate([self.value(piece, frame) for piece in pieces])
            case ast.FormattedValue(inner, conversion, None) if conversion != ord("r"):
                return self.value(inner, frame)
            case ast.BinOp(left, operator, right):
                return _combine(self.value(left, frame), operator, self.value(right, frame))
            case ast.Tuple(elements) | ast.List(elements) | ast.Set(elements):
                items = Items(tuple(self.value(element, frame) for element in elements))
                return None if any(isinstance(e, ast.Starred) for e in elements) else items
            case ast.Await(inner):
                return self.value(inner, frame)
            case ast.NamedExpr(target, inner):
                frame.scope.names[target.id] = self.value(inner, frame)
                return frame.scope.names[target.id]
            case ast.UnaryOp(ast.Not(), operand):
                is_true = truth(self.value(operand, frame))
                return None if is_true is None else Constant(not is_true)
            case ast.Compare(left, [comparison], [right]):
                return _compare(self.value(left, frame), comparison, self.value(right, frame))
            case ast.BoolOp(connective, operands):
                return self._short_circuit(operands, isinstance(connective, ast.Or), frame)
            case ast.IfExp(test, body, orelse):
                if (is_true := truth(self.value(test, frame))) is not None:
                    return self.value(body if is_true else orelse, frame)
                self.value(body, frame.perhaps())
                self.value(orelse, frame.perhaps())
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                scope = Namespace(frame.scope.path, frame.scope.module, (frame.scope,))
                self._comprehend(node, 0, replace(frame, scope=scope))
            case ast.Yield(inner) if inner:
                frame.returned.append(self.value(inner, frame))
            case ast.Lambda():
                pass
            case _:
                for child in ast.iter_child_nodes(node):
                    if isinstance(child, ast.expr):
                        self.value(child, frame)
        return None

    def _short_circuit(self, operands: list[ast.expr], stops_at: bool, frame: Frame) -> Value:
        value, is_certain = None, True
        for operand in operands:
            value = self.value(operand, frame if is_certain else frame.perhaps())
            if truth(value) is stops_at:
                break
            is_certain &= truth(value) is not None
        return value if is_certain else None

    def _comprehend(
        self,
        node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp,
        at: int,
        frame: Frame,
    ) -> None:
        if at == len(node.generators):
            self.value(node.value if isinstance(node, ast.DictComp) else node.elt, frame)
            return
        clause = node.generators[at]
        for item in rounds(self.value(clause.iter, frame)):
            self.assign(clause.target, item, frame)
            truths = [truth(self.value(condition, frame)) for condition in clause.ifs]
            if False not in truths:
                is_certain = item is not None and all(truths)
                self._comprehend(node, at + 1, frame if is_certain else frame.perhaps())

    def augment(self, node: ast.AugAssign, frame: Frame) -> None:
        before = self._value(node.target, frame)  # a target cannot be an origin
        self.assign(node.target, _combine(before, node.op, self.value(node.value, frame)), frame)

    def assign(self, target: ast.expr, value: Value, frame: Frame) -> None:
        match target:
            case ast.Name(name):
                frame.scope.names[name] = value
            case ast.Attribute(owner, name):
                if isinstance(holder := self.value(owner, frame), Namespace):
                    holder.names[name] = value
            case ast.Starred(inner):
                self.assign(inner, None, frame)
            case ast.Tuple(targets) | ast.List(targets):
                values = value.values if isinstance(value, Items) else ()
                for index, each in enumerate(targets):
                    self.assign(each, values[index] if len(values) == len(targets) else None, frame)


def rounds(iterable: Value) -> list[Value]:
    """What a loop's variable holds each time round. An empty list may have grown unseen."""
    items = iterable.values[:MAX_ITEMS] if isinstance(iterable, Items) else ()
    return [detached(item) for item in items] or [None]


def member(owner: Value, name: str) -> Value:
    match owner:
        case Imported():
            names = (*owner.reference.names, name)
            return Imported(owner.reference._replace(names=names), owner.importer)
        case Text():
            return library.attribute(owner, name)
        case Namespace():
            value = owner.get(name)
            if isinstance(value, Callee) and owner.kind != "scope":
                wrappers = decorator_names(value.node)
                if "classmethod" in wrappers and owner.kind == "instance":
                    return replace(value, receiver=owner.outer[0])
                is_method = owner.kind == "instance" and "staticmethod" not in wrappers
                return (
                    replace(value, receiver=owner)
                    if is_method or "classmethod" in wrappers
                    else value
                )
            return value
    return None


def decorator_names(node: Function | ast.ClassDef) -> list[str]:
    """The last part of each: `fixture` for `@pytest.fixture(scope="module")`."""
    callees = map(uncalled, node.decorator_list)
    return [(dotted_name(callee) or "").rpartition(".")[2] for callee in callees]


def _extends(node: ast.expr, origin: ast.expr) -> bool:
    """Whether `node` builds one string or `Path` directly from `origin`, and so takes its place."""
    match node:
        case ast.JoinedStr([first, *_]):
            return origin in (first, getattr(first, "value", None))
        case ast.BinOp(left, ast.Add() | ast.Mod()):
            return origin is left
        case ast.Call(ast.Attribute(template, "format")):
            return origin is template
        case ast.Call(callee, [argument], []):
            return origin is argument and (dotted_name(callee) or "").split(".")[-1] == "Path"
    return False


def _combine(left: Value, operator: ast.operator, right: Value) -> Value:
    match left, operator, right:
        case Text(), ast.Div(), _:
            return join([left, right], is_path=True)
        case _, ast.Div(), Text() if right.text.startswith("/"):
            return right
        case Text(), ast.Add(), _:
            return concatenate([left, right])
        case Text(), ast.Mod(), _:
            return library.percent_format(left, right)
    return None


def _compare(left: Value, comparison: ast.cmpop, right: Value) -> Value:
    def plain(value: Value) -> tuple[object] | None:
        if isinstance(value, Text) and UNKNOWN not in value.text and not value.is_path:
            return (value.text,)
        return (value.value,) if isinstance(value, Constant) else None

    is_negated = isinstance(comparison, ast.NotEq | ast.IsNot | ast.NotIn)
    if isinstance(comparison, ast.In | ast.NotIn):
        choices = [plain(each) for each in right.values] if isinstance(right, Items) else []
    elif not isinstance(comparison, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
        return None
    elif isinstance(left, Text) and right == Constant(None):
        return Constant(is_negated)
    else:
        choices = [plain(right)]
    if not choices or None in (plain(left), *choices):
        return None
    return Constant((plain(left) in choices) != is_negated)
