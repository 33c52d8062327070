"""Top-level imports that a module is written to do without, and what stands in for them."""

import ast
import re
import sys
from collections.abc import Iterator
from typing import Literal, NamedTuple

from reviewbot.lang.python.bindings import Binding, Reference, module_bindings, visible
from reviewbot.lang.python.branches import always_leaves, tests_over
from reviewbot.lang.python.evaluation import is_evaluated, runs_on_import
from reviewbot.lang.python.module import Module, called_name, string_value

# Functions that give a placeholder, which raises when it is used, for a module that is absent.
SAFE_IMPORT = re.compile(r"(?:safe|optional|try|maybe)_import(?:_from)?")
CATCHES_IMPORT = re.compile(r"\b(?:ImportError|ModuleNotFoundError|(?:Base)?Exception)\b")


class GuardedImport(NamedTuple):
    module: str  # the one that may be absent
    line: int  # where the code goes on without it
    leaves: Literal["nothing", "none", "placeholder"]


def may_guard(source: str) -> bool:
    return "\nexcept" in source or ("_import" in source and bool(SAFE_IMPORT.search(source)))


def unguarded_uses(module: Module) -> Iterator[tuple[ast.Name, GuardedImport]]:
    """The reads of such names that nothing keeps from running when the import has failed."""
    if not may_guard(module.source):
        return
    table = module_bindings(module)
    guarded = {name: found for name in table if (found := _guarded(module, table[name]))}
    for use in module.nodes(ast.Name) if guarded and "*" not in table else ():
        found = guarded.get(use.id)
        if found and isinstance(use.ctx, ast.Load) and _is_exposed(module, use, found):
            yield use, found


def _guarded(module: Module, bindings: list[Binding]) -> GuardedImport | None:
    first, *others = bindings
    match first.statement:
        case ast.Assign([ast.Tuple([target, _])], ast.Call(_, [wanted, *_], []) as call) if (
            not others and target is first.node and SAFE_IMPORT.fullmatch(called_name(call))
        ):
            return GuardedImport(string_value(wanted) or "", call.lineno, "placeholder")
    guard = module.parent(first.statement)
    if not (isinstance(guard, ast.Try) and guard in module.tree.body):
        return None
    catchers = (
        each
        for each in guard.handlers
        if not each.type or CATCHES_IMPORT.search(module.segment(each.type))
    )
    handler, attempted = next(catchers, None), [*guard.body, *guard.orelse]
    if not handler or always_leaves(module, handler.body) or first.statement not in attempted:
        return None
    # What follows an import is lost with it, be it a flag or a part of the standard library.
    sources = [
        name
        for each in attempted[: attempted.index(first.statement) + 1]
        if (name := _source(each))
    ]
    # If the module needs the package anyway, the handler never runs for lack of it.
    needed = {_source(each).partition(".")[0] for each in module.tree.body} - {""}
    if not sources or sources[-1].partition(".")[0] in needed:
        return None
    match others:
        case []:
            return GuardedImport(sources[-1], handler.lineno, "nothing")
        case [Binding(statement=fallback, value=ast.Constant(None))] if fallback in handler.body:
            return GuardedImport(sources[-1], handler.lineno, "none")
    return None


def _source(statement: ast.stmt) -> str:
    """The module that it imports, unless that is of the standard library."""
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return ""
    name = str(Reference.of(statement, statement.names[0])._replace(names=()))
    return "" if name.partition(".")[0] in sys.stdlib_module_names else name


def _is_exposed(module: Module, use: ast.Name, found: GuardedImport) -> bool:
    if visible(module, use, use.id) is not None or not is_evaluated(module, use):
        return False
    if any(isinstance(each, ast.Try | ast.With) for each in module.ancestors(use)):
        return False
    tests = [each.node for each in tests_over(module, use)]
    if runs_on_import(module, use):
        return not tests and use.lineno > found.line
    # In a function, most tests are about other things.
    named = (n for test in tests for n in ast.walk(test) if isinstance(n, ast.Name))
    return not any(visible(module, each, each.id) is None for each in named)
