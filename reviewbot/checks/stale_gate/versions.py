"""Understand version checks, following helpers and constants to their definitions."""

import ast
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name
from packaging.version import Version

from reviewbot.checks.stale_gate.version_values import (
    Check,
    Installed,
    Known,
    Value,
    agreed,
    indexed,
    parsed,
    recast,
)
from reviewbot.lang.data.declarations import PYTHON
from reviewbot.lang.python.bindings import Binding, origin, spelling, visible
from reviewbot.lang.python.module import Function, parameter_defaults, parameters
from reviewbot.lang.python.resolver import Home, Source, locate
from reviewbot.repo.snapshot import Snapshot

_MAX_STEPS = 2000  # for one expression, however its helpers recurse
_MAX_HELPER_LINES = 80
_PARSERS = ("version.parse", "Version", "parse_version")
_LOOKUPS = ("importlib.metadata.version", "importlib_metadata.version")
_OPERATORS: dict[type[ast.cmpop], str] = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


# The arguments of the calls being followed.
Given = Mapping[ast.arg, Value]


class Versions:
    """Evaluates the little language in which version checks are written. None is "unknown"."""

    def __init__(
        self, snapshot: Snapshot, distributions: Mapping[str, str], comparable: Collection[str]
    ) -> None:
        self._snapshot = snapshot
        self._distributions = distributions
        self._comparable = comparable
        self._steps = 0
        self._seen: set[str | None] = set()
        self._homes: dict[tuple[str, ast.expr], Home | None] = {}
        self._open: set[ast.AST] = set()

    def mentioned(self, source: Source, node: ast.expr) -> set[str | None]:
        """The packages whose version the expression is, compares or passes to a helper."""
        self._steps = 0
        self._seen.clear()
        self._value(source, node, {})
        return set(self._seen)

    def checks(self, source: Source, node: ast.Compare | ast.Call) -> list[Check | None]:
        """What must all hold for the node to be true: `a <= v < b` is two checks."""
        self._steps = 0
        if isinstance(node, ast.Compare):
            values = self._links(source, node, {})
        else:
            values = [self._value(source, node, {})]
        return [value if isinstance(value, Check) else None for value in values]

    def _value(self, source: Source, node: ast.expr | None, given: Given) -> Value:
        self._steps += 1
        if node is None or node in self._open or self._steps > _MAX_STEPS or len(self._open) > 60:
            return None
        self._open.add(node)
        try:
            value = self._evaluate(source, node, given)
        finally:
            self._open.discard(node)
        if isinstance(value, Installed):
            self._seen.add(value.package)
        return value

    def _condition(self, source: Source, test: ast.expr, given: Given) -> Value:
        """A function that merely branches on a version does not give one out."""
        seen = set(self._seen)
        value = self._value(source, test, given)
        self._seen = seen
        return value

    def _evaluate(self, source: Source, node: ast.expr, given: Given) -> Value:
        match node:
            case ast.Constant(value=constant):
                return Known(constant)
            case ast.Tuple(elts=items):
                values = [self._value(source, item, given) for item in items]
                known = tuple(each.value for each in values if isinstance(each, Known))
                return Known(known) if len(known) == len(values) else None
            case ast.Name() | ast.Attribute() if origin(source.module, node) == "sys.version_info":
                return Installed(PYTHON, "tuple")
            case ast.Name():
                return self._name(source, node, given)
            case ast.Attribute():
                return self._attribute(source, node, given)
            case ast.Subscript(
                value=ast.Call(func=ast.Attribute(whole, "split"), args=[ast.Constant("+")]),
                slice=ast.Constant(0),
            ):  # drops a local version, such as +cu124
                return recast(self._value(source, whole, given), ("text",), "text")
            case ast.Subscript(value=whole, slice=index):
                return indexed(self._value(source, whole, given), index)
            case ast.Call():
                return self._call(source, node, given)
            case ast.Compare(ops=[_]):
                return self._links(source, node, given)[0]
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                inner = self._value(source, operand, given)
                if isinstance(inner, Check):
                    return replace(inner, op=_NEGATED[inner.op])
                return Known(not inner.value) if isinstance(inner, Known) else None
            case ast.IfExp(test=test, body=body, orelse=orelse):
                if isinstance(answer := self._condition(source, test, given), Known):
                    return self._value(source, body if answer.value else orelse, given)
        return None

    def _name(self, source: Source, node: ast.Name, given: Given) -> Value:
        local = [each for each in visible(source.module, node, node.id) or () if not each.imported]
        if not local:
            return self._global(source, node)
        if isinstance(argument := local[-1].node, ast.arg):
            return given.get(argument) if len(local) == 1 else None
        return self._assigned(source, local, given)

    def _global(self, source: Source, node: ast.Name | ast.Attribute) -> Value:
        if home := self._locate(source, node):
            return self._assigned(home.source, home.bindings, {})
        package, _, last = (origin(source.module, node) or "").rpartition(".")
        return self._version_of(package) if last == "__version__" else None

    def _version_of(self, package: str | None) -> Value:
        if not package or package.startswith("."):
            return None
        return Installed(canonicalize_name(self._distributions.get(package, package)), "text")

    def _locate(self, source: Source, node: ast.expr) -> Home | None:
        if (source.path, node) not in self._homes:
            self._homes[source.path, node] = locate(self._snapshot, source, node, about="version")
        return self._homes[source.path, node]

    def _assigned(self, source: Source, bindings: Sequence[Binding], given: Given) -> Value:
        # An empty cache, or a stand-in for a failed import, is not the value of a required package.
        values = [self._value(source, b.value, given) for b in bindings if not b.is_fallback]
        return agreed([value for value in values if value != Known(None)])

    def _attribute(self, source: Source, node: ast.Attribute, given: Given) -> Value:
        if node.attr not in ("release", "major", "base_version", "public"):
            return self._global(source, node)
        inner = self._value(source, node.value, given)
        if not isinstance(inner, Installed) or inner.form not in ("parsed", "tuple"):
            return None
        if node.attr in ("base_version", "public"):
            return replace(inner, form="text", release_only=node.attr == "base_version")
        if node.attr == "major":
            return replace(inner, form="major", width=1)
        return replace(inner, form="tuple")

    def _call(self, source: Source, call: ast.Call, given: Given) -> Value:
        called = spelling(source.module, call.func)
        match call:
            case ast.Call(
                func=ast.Attribute(attr="split", value=text), args=[ast.Constant() as on]
            ):
                parts_of = recast(self._value(source, text, given), ("text",), "parts")
                return parts_of if on.value == "." else None
            case ast.Call(
                func=ast.Name(id="tuple"),
                args=[
                    ast.Call(func=ast.Name(id="map"), args=[ast.Name(id="int"), parts])
                    | ast.GeneratorExp(
                        elt=ast.Call(func=ast.Name(id="int")),
                        generators=[ast.comprehension(iter=parts, ifs=[])],
                    )
                ],
            ):
                return recast(self._value(source, parts, given), ("parts",), "tuple")
            case ast.Call(func=ast.Name(id="hasattr"), args=[_, ast.Constant(value="__version__")]):
                return Known(True)
            case ast.Call(func=ast.Name(id="getattr"), args=[of, ast.Constant("__version__"), *_]):
                return self._version_of(origin(source.module, of))
            case ast.Call(args=[argument]) if called == "str":
                return recast(self._value(source, argument, given), ("text", "parsed"), "text")
            case ast.Call(args=[argument]) if called in _LOOKUPS:
                name = self._value(source, argument, given)
                known = isinstance(name, Known) and canonicalize_name(str(name.value))
                return Installed(known or None, "text")
        if helper := self._helper(source, call):
            return self._follow(source, call, given, *helper)
        if called.endswith(_PARSERS) and len(call.args) == 1:
            return parsed(self._value(source, call.args[0], given))
        return None

    def _helper(self, source: Source, call: ast.Call) -> tuple[Source, Function] | None:
        home = self._locate(source, call.func)
        if not (home and isinstance(found := home.definition, Function)):
            return None
        is_short = (found.end_lineno or 0) - found.lineno <= _MAX_HELPER_LINES
        return (home.source, found) if is_short else None

    def _follow(
        self, caller: Source, call: ast.Call, given: Given, home: Source, helper: Function
    ) -> Value:
        if any(type(a) is ast.Starred for a in call.args) or not all(k.arg for k in call.keywords):
            return None
        spec = helper.args
        positional = [*spec.posonlyargs, *spec.args]
        defaults = parameter_defaults(spec)
        by_name = {each.arg: each for each in parameters(spec)}
        passed = [
            *zip(positional, call.args, strict=False),
            *((by_name.get(each.arg or ""), each.value) for each in call.keywords),
        ]
        bound = {**given, **{name: self._value(home, value, {}) for name, value in defaults}}
        bound |= {name: self._value(caller, value, given) for name, value in passed if name}
        returns: list[Value] = []
        ends = self._returns(home, helper.body, bound, returns)
        return agreed(returns) if ends else None

    def _returns(
        self, source: Source, body: Sequence[ast.stmt], given: Given, found: list[Value]
    ) -> bool:
        """Collect what the statements can return. True if they never run past their end."""
        for statement in body:
            blocks: list[list[ast.stmt]] = []
            if isinstance(statement, ast.Return):
                found.append(self._value(source, statement.value, given))
            if isinstance(statement, ast.Return | ast.Raise):
                return True
            if isinstance(statement, ast.If):
                answer = self._condition(source, statement.test, given)
                blocks = [statement.body, statement.orelse]
                blocks = [blocks[not answer.value]] if isinstance(answer, Known) else blocks
            elif isinstance(statement, ast.Try):
                blocks = [[*statement.body, *statement.orelse]]
            elif isinstance(statement, ast.For | ast.While | ast.With | ast.Match):
                found += [None for each in ast.walk(statement) if isinstance(each, ast.Return)]
            ends = [self._returns(source, block, given, found) for block in blocks]
            if ends and all(ends):
                return True
        return False

    def _links(self, source: Source, node: ast.Compare, given: Given) -> list[Value]:
        if any(isinstance(op, ast.In | ast.NotIn) for op in node.ops):
            return [None]
        sides = [self._value(source, side, given) for side in (node.left, *node.comparators)]
        links = zip(sides, node.ops, sides[1:], strict=False)
        return [self._compare(source, node, *link) for link in links]

    def _compare(
        self, source: Source, node: ast.Compare, left: Value, op: ast.cmpop, right: Value
    ) -> Value:
        if isinstance(op, ast.Is | ast.IsNot) and left and right == Known(None):
            return Known((left == right) == isinstance(op, ast.Is))
        if (symbol := _OPERATORS.get(type(op))) is None:
            return None
        if isinstance(right, Installed):
            left, symbol, right = right, _MIRRORED[symbol], left
        if not (isinstance(left, Installed) and isinstance(right, Known)):
            return None
        bound = right.value
        is_numbers = isinstance(bound, tuple) and {type(each) for each in bound} == {int}
        # Plain strings compare by character, so that "5.10" comes before "5.9".
        if left.form == "text" and left.package in self._comparable:
            text = ".".join(map(str, bound)) if isinstance(bound, tuple) else str(bound)
            left, bound = replace(left, form="parsed"), getattr(parsed(Known(text)), "value", None)
        elif left.form == "major" and type(bound) is int:
            left, bound, is_numbers = replace(left, form="tuple"), (bound,), True
        if (left.form == "parsed" and isinstance(bound, Version)) or (
            left.form == "tuple" and is_numbers and isinstance(bound, tuple)
        ):
            return Check(left, symbol, bound, source.path, node)
        return None


def results_of(statement: ast.AST) -> Iterator[ast.expr]:
    """The expressions that a function returns, or that an assignment stores."""
    if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
        yield statement.value
    elif isinstance(statement, Function):
        yield from (n.value for n in ast.walk(statement) if isinstance(n, ast.Return) and n.value)
