"""Understand version checks, following helpers and constants to their definitions."""

import ast
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from reviewbot.lang.data.declarations import PYTHON, Declaration
from reviewbot.lang.python.bindings import Binding, bindings_of, spelling, visible
from reviewbot.lang.python.homes import locate
from reviewbot.lang.python.module import (
    Function,
    Module,
    dotted_name,
    parameter_defaults,
    parameters,
)
from reviewbot.lang.python.resolver import Source
from reviewbot.repo.snapshot import Snapshot

Form = Literal["text", "parts", "parsed", "tuple", "major"]

_MAX_STEPS = 2000  # for one expression, however its helpers recurse
_MAX_DEPTH = 60
_MAX_HELPER_LINES = 80
_PARSERS = ("version.parse", "Version", "parse_version")
_LOOKUPS = ("importlib.metadata.version", "importlib_metadata.version")
_OPERATORS = {"Lt": "<", "LtE": "<=", "Gt": ">", "GtE": ">=", "Eq": "==", "NotEq": "!="}
_MIRRORED = str.maketrans("<>", "><")
_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


@dataclass(frozen=True)
class Installed:
    """The installed version of a package, in some form."""

    package: str | None  # None in a helper that is given the package's name
    form: Form
    width: int | None = None  # how many leading numbers are kept
    release_only: bool = False


@dataclass(frozen=True)
class Known:
    value: object


@dataclass(frozen=True)
class Check:
    installed: Installed
    op: str
    bound: Version | tuple[int, ...]
    # Where the comparison is written, which for a helper is not where it is asked for.
    path: str = field(compare=False)
    node: ast.Compare = field(compare=False)

    @property
    def version(self) -> Version:
        bound = self.bound
        return bound if isinstance(bound, Version) else Version(".".join(map(str, bound)))

    def outcome(self, declared: Declaration) -> bool | None:
        """The answer for every version from the floor up; None if it varies."""
        floor, installed = declared.floor, self.installed
        if floor is None or installed.package != declared.package:
            return None
        lowest: Any = Version(floor.base_version) if installed.release_only else floor
        if isinstance(self.bound, tuple):
            # sys.version_info goes on after the micro version, so it is above (3, 12, 0).
            padding = 4 if installed.package == PYTHON else installed.width or 0
            lowest = (*floor.release, *[0] * (padding - len(floor.release)))[: installed.width]
        equal_decides = self.op in ("<", ">=") or (declared.excludes_floor and lowest is floor)
        if lowest > self.bound or (lowest == self.bound and equal_decides):
            return self.op in (">", ">=", "!=")
        return None


Value = Installed | Known | Check | None  # None is "unknown"
Given = Mapping[ast.arg, Value]  # the arguments of the calls being followed


@dataclass
class Versions:
    """Evaluates the little language in which version checks are written."""

    snapshot: Snapshot
    distributions: Mapping[str, str]
    comparable: Collection[str]
    _steps: int = 0
    _seen: frozenset[str | None] = frozenset()
    _open: set[ast.AST] = field(default_factory=set)

    def mentioned(self, source: Source, node: ast.expr) -> frozenset[str | None]:
        """The packages whose version the expression is, compares or passes to a helper."""
        self._steps, self._seen = 0, frozenset()
        self._value(source, node, {})
        return self._seen

    def checks(self, source: Source, node: ast.expr) -> list[Check | None]:
        """What must all hold for the node to be true: `a <= v < b` is two checks."""
        self._steps = 0
        if isinstance(node, ast.Compare):
            values = self._links(source, node, {})
        else:
            values = [self._value(source, node, {})]
        return [value if isinstance(value, Check) else None for value in values]

    def _value(self, source: Source, node: ast.expr | None, given: Given) -> Value:
        self._steps += 1
        if (
            not node
            or node in self._open
            or self._steps > _MAX_STEPS
            or len(self._open) > _MAX_DEPTH
        ):
            return None
        self._open.add(node)
        try:
            value = self._evaluate(source, node, given)
        finally:
            self._open.discard(node)
        if isinstance(value, Installed):
            self._seen |= {value.package}
        return value

    def _truth(self, source: Source, test: ast.expr, given: Given) -> bool | None:
        seen = self._seen  # a function that merely branches on a version does not give one out
        value = self._value(source, test, given)
        self._seen = seen
        return bool(value.value) if isinstance(value, Known) else None

    def _evaluate(self, source: Source, node: ast.expr, given: Given) -> Value:
        def value(inner: ast.expr) -> Value:
            return self._value(source, inner, given)

        match node:
            case ast.Constant(constant):
                return Known(constant)
            case ast.Tuple(items):
                known = tuple(each.value for each in map(value, items) if isinstance(each, Known))
                return Known(known) if len(known) == len(items) else None
            case ast.Attribute(whole, "release"):
                return _recast(value(whole), "parsed", form="tuple")
            case ast.Attribute(whole, "major"):
                return _recast(value(whole), "parsed", "tuple", form="major", width=1)
            case ast.Attribute(whole, "base_version" | "public" as part):
                return _recast(value(whole), "parsed", form="text", release_only=part != "public")
            case ast.Name() | ast.Attribute():
                return self._named(source, node, given)
            case ast.Subscript(
                ast.Call(ast.Attribute(whole, "split"), [ast.Constant("+")]), ast.Constant(0)
            ):  # drops a local version, such as +cu124
                return _recast(value(whole), "text")
            case ast.Subscript(whole, ast.Constant(0)):
                return _recast(value(whole), "tuple", form="major", width=1)
            case ast.Subscript(
                whole, ast.Slice(None | ast.Constant(0), ast.Constant(int(n)), None)
            ):
                return _recast(value(whole), "tuple", "parts", width=n)
            case ast.Call(ast.Attribute(whole, "split"), [ast.Constant(".")]):
                return _recast(value(whole), "text", form="parts")
            case ast.Call():
                return self._call(source, node, given)
            case ast.Compare(ops=[_]):
                return self._links(source, node, given)[0]
            case ast.UnaryOp(ast.Not(), operand):
                if isinstance(inner := value(operand), Check):
                    return replace(inner, op=_NEGATED[inner.op])
                return Known(not inner.value) if isinstance(inner, Known) else None
            case ast.IfExp(test, body, orelse):
                truth = self._truth(source, test, given)
                return None if truth is None else value(body if truth else orelse)
        return None

    def _named(self, source: Source, node: ast.Name | ast.Attribute, given: Given) -> Value:
        imported = _imported(source.module, node)
        if imported == "sys.version_info":
            return Installed(PYTHON, "tuple")
        bindings = visible(source.module, node, node.id) if isinstance(node, ast.Name) else None
        if local := [each for each in bindings or () if not each.imported]:
            if isinstance(argument := local[-1].node, ast.arg):
                return given.get(argument) if len(local) == 1 else None
            return self._assigned(source, local, given)
        if home := locate(self.snapshot, source, node, about="version"):
            return self._assigned(home.source, home.bindings, {})
        package, _, last = imported.rpartition(".")
        return self._version_of(package) if last == "__version__" else None

    def _version_of(self, package: str) -> Value:
        if not package or package.startswith("."):
            return None
        return Installed(canonicalize_name(self.distributions.get(package, package)), "text")

    def _assigned(self, source: Source, bindings: Sequence[Binding], given: Given) -> Value:
        # An empty cache, or a stand-in for a failed import, is not the value of a required package.
        values = [self._value(source, b.value, given) for b in bindings if not b.is_fallback]
        return _agreed([value for value in values if value != Known(None)])

    def _call(self, source: Source, call: ast.Call, given: Given) -> Value:
        called = spelling(source.module, call.func)
        match called, call.args:
            case "tuple", [
                ast.Call(ast.Name("map"), [ast.Name("int"), parts])
                | ast.GeneratorExp(ast.Call(ast.Name("int")), [ast.comprehension(_, parts, [])])
            ]:
                return _recast(self._value(source, parts, given), "parts", form="tuple")
            case "hasattr", [_, ast.Constant("__version__")]:
                return Known(True)
            case "getattr", [package, ast.Constant("__version__"), *_]:
                return self._version_of(_imported(source.module, package))
            case "str", [argument]:
                return _recast(self._value(source, argument, given), "text", "parsed", form="text")
            case _, [argument] if called in _LOOKUPS:
                name = self._value(source, argument, given)
                known = isinstance(name, Known) and canonicalize_name(str(name.value))
                return Installed(known or None, "text")
        home = locate(self.snapshot, source, call.func, about="version")
        helper = home.definition if home else None
        if home and isinstance(helper, Function):
            return self._follow(source, call, given, home.source, helper)
        if called.endswith(_PARSERS) and len(call.args) == 1:
            return _parsed(self._value(source, call.args[0], given))
        return None

    def _follow(
        self, caller: Source, call: ast.Call, given: Given, home: Source, helper: Function
    ) -> Value:
        unpacks = any(type(a) is ast.Starred for a in call.args) or not all(
            k.arg for k in call.keywords
        )
        if unpacks or (helper.end_lineno or 0) - helper.lineno > _MAX_HELPER_LINES:
            return None
        spec = helper.args
        passed = [
            *zip([*spec.posonlyargs, *spec.args], call.args, strict=False),
            *((p, k.value) for k in call.keywords for p in parameters(spec) if p.arg == k.arg),
        ]
        bound = dict(given)
        bound |= {name: self._value(home, value, {}) for name, value in parameter_defaults(spec)}
        bound |= {name: self._value(caller, value, given) for name, value in passed}
        returns: list[Value] = []
        return _agreed(returns) if self._returns(home, helper.body, bound, returns) else None

    def _returns(
        self, source: Source, body: Sequence[ast.stmt], given: Given, found: list[Value]
    ) -> bool:
        """Collect what the statements can return. True if they never run past their end."""
        for statement in body:
            blocks: list[list[ast.stmt]] = []
            match statement:
                case ast.Return(value):
                    found.append(self._value(source, value, given))
                    return True
                case ast.Raise():
                    return True
                case ast.If(test, then, otherwise):
                    truth = self._truth(source, test, given)
                    blocks = [then, otherwise] if truth is None else [then if truth else otherwise]
                case ast.Try():
                    blocks = [[*statement.body, *statement.orelse]]
                case ast.For() | ast.While() | ast.With() | ast.Match():
                    found += [None for each in ast.walk(statement) if isinstance(each, ast.Return)]
            if {self._returns(source, block, given, found) for block in blocks} == {True}:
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
        symbol = _OPERATORS.get(type(op).__name__, "")
        if isinstance(right, Installed):
            left, symbol, right = right, symbol.translate(_MIRRORED), left
        if not (symbol and isinstance(left, Installed) and isinstance(right, Known)):
            return None
        # Plain strings compare by character, so that "5.10" comes before "5.9".
        if left.form == "text" and left.package in self.comparable:
            parts = right.value if isinstance(right.value, tuple) else (right.value,)
            left, right = replace(left, form="parsed"), _parsed(Known(".".join(map(str, parts))))
        match left.form, right:
            case "parsed", Known(Version() as version):
                return Check(left, symbol, version, source.path, node)
            case "major", Known(int(major)):
                return Check(left, symbol, (major,), source.path, node)
            case "tuple", Known(tuple(numbers)) if set(map(type, numbers)) == {int}:
                return Check(left, symbol, numbers, source.path, node)
        return None


def _imported(module: Module, node: ast.expr) -> str:
    """Unlike `origin`, it sees past a mock that stands in where the package is missing."""
    first, dot, rest = (dotted_name(node) or "").partition(".")
    sources = {each.imported for each in bindings_of(module, node, first) if each.imported}
    return f"{sources.pop()}{dot}{rest}" if len(sources) == 1 else ""


def _agreed(values: Sequence[Value]) -> Value:
    return values[0] if values and all(value == values[0] for value in values) else None


def _recast(value: Value, *forms: Form, **changes: Any) -> Value:
    """An installed version with these changes, if it has one of the forms."""
    if isinstance(value, Installed) and value.form in forms:
        return replace(value, **changes)
    return None


def _parsed(value: Value) -> Value:
    if isinstance(value, Known) and isinstance(value.value, str):
        with suppress(InvalidVersion):
            return Known(Version(value.value))
    return _recast(value, "text", form="parsed")
