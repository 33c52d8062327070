"""What surrounds a use, and may keep its failure from mattering."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from reviewbot.checks.broken_import.uses import Use
from reviewbot.lang.python.bindings import Reference, defers_annotations
from reviewbot.lang.python.branches import neighbours
from reviewbot.lang.python.excuses import CATCH_ALLS, caught_by, is_expected_to_fail
from reviewbot.lang.python.module import (
    Definition,
    Function,
    Module,
    called_name,
    is_type_checking,
    last_name,
    string_value,
)
from reviewbot.lang.python.resolver import Missing

_EXPECTERS = ("suppress", "raises", "assertRaises", "assertRaisesRegex")
_GATE = re.compile(
    r"(?i)version|(?<![a-z])(ver|have|has|hasattr|supports?|available|legacy|installed)(?![a-z])"
    r"|find_spec|signature|(?<![a-z])v?\d+_\d+"
)
_INTROSPECTS = re.compile(r"signature\(|argspec\(|fields(\(|__)|co_varnames")
_SKIPS = ("skip", "skipTest", "SkipTest")
_SKIP_MARKS = ("skipif", "skipIf", "skipUnless")


@dataclass
class Guards:
    errors: set[str]  # the exceptions whose handlers would catch the failure
    is_handled: bool = False  # the error is caught or expected, or the code never runs
    catcher: ast.Try | ast.TryStar | None = None
    fallback_of: ast.Try | ast.TryStar | None = None  # it runs only if this has failed
    is_gated: bool = False  # by a test of a version or a feature
    is_typing_only: bool = False


def error_of(use: Use, missing: Missing) -> str:
    """The exception that a use raises."""
    if use.kind in ("keyword", "attribute") or (use.kind == "patch" and missing.position):
        return "TypeError" if use.kind == "keyword" else "AttributeError"
    is_name = isinstance(use.context, ast.ImportFrom) and missing.position >= len(
        Reference.of(use.context, use.context.names[0]).module
    )
    return "ImportError" if is_name else "ModuleNotFoundError"


def guards(module: Module, use: Use, missing: Missing) -> Guards:
    error = error_of(use, missing)
    errors = {error, *CATCH_ALLS}
    if error == "ModuleNotFoundError":
        errors.add("ImportError")
    found = Guards(errors, is_handled=_is_probed(module, use, missing.name))
    inner: ast.AST = use.node
    is_deferred = False  # past a function's edge, a `try` no longer covers the use
    for outer in module.ancestors(use.node):
        if isinstance(outer, ast.Try | ast.TryStar):
            if inner in outer.body and not is_deferred and _handlers(outer, errors):
                found.is_handled, found.catcher = True, found.catcher or outer
            elif isinstance(inner, ast.ExceptHandler):
                found.fallback_of = found.fallback_of or outer
            elif inner in outer.orelse:
                found.is_gated = True
        elif isinstance(outer, ast.With) and not is_deferred:
            for manager in (item.context_expr for item in outer.items):
                if isinstance(manager, ast.Call) and called_name(manager) in _EXPECTERS:
                    found.is_handled |= bool(_names(*manager.args) & errors)
        elif isinstance(outer, ast.If | ast.IfExp) and inner is not outer.test:
            in_body = inner is outer.body or (isinstance(outer, ast.If) and inner in outer.body)
            found.is_typing_only |= in_body and is_type_checking(outer.test)
            if isinstance(outer.test, ast.Constant):
                found.is_handled |= in_body != bool(outer.test.value)
            found.is_gated |= _is_gate(module, outer.test)
        elif isinstance(outer, ast.BoolOp) and inner is not outer.values[0]:
            found.is_gated |= _is_gate(module, outer.values[0])
        elif isinstance(outer, Definition):
            found.is_handled |= is_expected_to_fail(outer)
            found.is_gated |= any(
                called_name(each) in _SKIP_MARKS and _is_gate(module, each)
                for each in outer.decorator_list
            )
            is_deferred |= isinstance(outer, Function) and inner in outer.body
        if inner in (getattr(outer, "annotation", None), getattr(outer, "returns", None)):
            is_local = isinstance(outer, ast.AnnAssign) and module.enclosing_function(outer)
            found.is_typing_only |= bool(is_local) or defers_annotations(module)
        found.is_gated |= _follows_gate(module, outer, inner)
        inner = outer
    return found


def skip_caused(module: Module, use: Use, found: Guards) -> ast.expr | None:
    """The call or mark that skips a test when this import fails."""
    if isinstance(use.node, ast.Call) and called_name(use.node) == "importorskip":
        return use.node
    if not found.catcher or use.kind not in ("import", "loader"):
        return None
    handled = [node for each in _handlers(found.catcher, found.errors) for node in ast.walk(each)]
    if any(isinstance(node, ast.Import | ast.ImportFrom) for node in handled):
        return None  # it has somewhere else to look
    if direct := next(_skips(handled), None):
        return direct
    succeeded = [n for s in (*found.catcher.body, *found.catcher.orelse) for n in ast.walk(s)]
    flags = {
        node.id
        for node in (*handled, *succeeded)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    if function := module.enclosing_function(found.catcher):
        flags.add(function.name)  # as in `skipif(not has_kernels())`
    for call in module.nodes(ast.Call):
        if called_name(call) in _SKIP_MARKS and flags & _names(call):
            return call
    tests = (each for each in module.nodes(ast.If) if flags & _names(each.test))
    return next((skip for each in tests for skip in _skips(list(ast.walk(each)))), None)


def _skips(nodes: list[ast.AST]) -> Iterator[ast.Call]:
    return (each for each in nodes if isinstance(each, ast.Call) and called_name(each) in _SKIPS)


def _handlers(statement: ast.Try | ast.TryStar, errors: set[str]) -> list[ast.ExceptHandler]:
    return [each for each in statement.handlers if caught_by(each) & errors]


def _names(*nodes: ast.expr) -> set[str]:
    inner = (each for node in nodes for each in ast.walk(node))
    return {last_name(each) for each in inner if isinstance(each, ast.Name | ast.Attribute)}


def _is_gate(module: Module, test: ast.expr) -> bool:
    return bool(_GATE.search(module.segment(test)))


def _follows_gate(module: Module, outer: ast.AST, inner: ast.AST) -> bool:
    """Whether an earlier `if <gate>: return` of the same block may leave before the use."""
    return any(
        isinstance(each, ast.If)
        and isinstance(each.body[-1], ast.Return | ast.Continue)
        and _is_gate(module, each.test)
        for each in neighbours(outer, inner).before
    )


def _is_probed(module: Module, use: Use, name: str) -> bool:
    """Whether the file asks for this very name before it relies on it."""
    for constant in module.nodes(ast.Constant):
        if name not in (string_value(constant) or "").split("."):
            continue
        parent = module.parent(constant)
        if use.kind == "keyword":
            is_test = isinstance(parent, ast.Compare) and type(parent.ops[0]) in (ast.In, ast.NotIn)
            if is_test and _INTROSPECTS.search(module.source):
                return True
        elif isinstance(parent, ast.Call) and (
            called_name(parent) in ("hasattr", "find_spec", "importorskip")
            or (called_name(parent) == "getattr" and len(parent.args) == 3)
        ):
            return True
    return False
