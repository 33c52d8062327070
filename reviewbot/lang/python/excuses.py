"""What around a node keeps an error there from mattering: it is expected, or never happens."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from reviewbot.lang.python.branches import always_leaves, neighbours, swallows_errors, tests_over
from reviewbot.lang.python.evaluation import is_evaluated
from reviewbot.lang.python.module import Definition, Module, decorator_names, last_name

CATCH_ALLS = frozenset({"Exception", "BaseException"})
_EXPECTED_TO_FAIL = frozenset({"skip", "xfail", "expectedFailure"})


def is_harmless(module: Module, node: ast.expr, error: str) -> bool:
    """A handler must name the error. Whether a catch-all only hides it is for the rule to say."""
    handlers = (each for attempt in tries_around(module, node) for each in attempt.handlers)
    return (
        any(error in caught_by(each) for each in handlers)
        or is_swallowed(module, node)
        or any(map(is_expected_to_fail, module.ancestors(node)))
        or _never_runs(module, node)
    )


def tries_around(module: Module, node: ast.AST) -> Iterator[ast.Try | ast.TryStar]:
    """Those whose `try` block holds the node, innermost first."""
    for inner, outer in pairwise([node, *module.ancestors(node)]):
        if isinstance(outer, ast.Try | ast.TryStar) and inner in outer.body:
            yield outer


def caught_by(handler: ast.ExceptHandler) -> set[str]:
    """The last name of each class. A bare `except` catches `BaseException`."""
    if handler.type is None:
        return {"BaseException"}
    return {last_name(each) for each in ast.walk(handler.type) if isinstance(each, ast.expr)}


def is_swallowed(module: Module, node: ast.AST) -> bool:
    """By a `with` around it, such as `pytest.raises`."""
    withs = (each for each in module.ancestors(node) if isinstance(each, ast.With | ast.AsyncWith))
    return any(map(swallows_errors, withs))


def is_expected_to_fail(node: ast.AST) -> bool:
    """Whether it is a test, or a class of them, that is marked so or is always skipped."""
    return isinstance(node, Definition) and bool(decorator_names(node) & _EXPECTED_TO_FAIL)


def _never_runs(module: Module, node: ast.expr) -> bool:
    if not is_evaluated(module, node):
        return True
    for test, holds in tests_over(module, node):
        if isinstance(test, ast.Constant) and bool(test.value) != holds:
            return True
    steps = pairwise([node, *module.ancestors(node)])
    return any(always_leaves(module, neighbours(outer, inner).before) for inner, outer in steps)
