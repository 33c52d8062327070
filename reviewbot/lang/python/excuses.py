"""What around a node keeps an error there from mattering: it is expected, or never happens."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from reviewbot.lang.python.bindings import bindings_of
from reviewbot.lang.python.branches import (
    Test,
    after_an_exit,
    swallows_errors,
    tests_over,
)
from reviewbot.lang.python.evaluation import is_evaluated
from reviewbot.lang.python.module import (
    Definition,
    Function,
    Module,
    decorator_names,
    dotted_name,
    last_name,
    per_module,
)

CATCH_ALLS = frozenset({"Exception", "BaseException"})
_EXPECTED_TO_FAIL = frozenset({"skip", "xfail", "expectedFailure"})


def is_harmless(module: Module, node: ast.expr, error: str) -> bool:
    """A handler must name the error. Whether a catch-all only hides it is for the rule to say."""
    handlers = (each for attempt in tries_around(module, node) for each in attempt.handlers)
    return (
        any(error in caught_by(each) for each in handlers)
        or is_swallowed(module, node)
        or any(map(is_expected_to_fail, module.ancestors(node)))
        or not is_evaluated(module, node)
        or is_unreachable(module, node)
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


def is_unreachable(module: Module, node: ast.AST) -> bool:
    """It follows an exit, or needs a condition that is false or that the code has refused."""
    tests = list(tests_over(module, node))
    if any(isinstance(test, ast.Constant) and bool(test.value) != holds for test, holds in tests):
        return True
    known = {each for test in tests for each in _settled(module, test)}
    refusals = (test for test in tests if _raises(module.parent(test.node)))
    demanded = {each for test in refusals for each in _settled(module, test)}
    if getattr(module.enclosing_function(node), "name", "main") != "main":
        demanded |= _demanded_by_main(module)
    if any((name, not holds) in demanded for name, holds in known):
        return True
    steps = pairwise([node, *module.ancestors(node)])
    return any(inner in after_an_exit(module, outer) for inner, outer in steps)


def _settled(module: Module, test: Test) -> Iterator[tuple[str, bool]]:
    """The variable or option whose truth a test gives, unless it may change afterwards."""
    node, holds = test
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        node, holds = node.operand, not holds
    name = (dotted_name(node) or "").removeprefix("self.")
    if isinstance(node, ast.Name):
        if len(bindings_of(module, node, name)) == 1:
            yield name, holds
    elif "." in name and last_name(node) not in _assigned_attributes(module):
        yield name, holds


@per_module
def _demanded_by_main(module: Module) -> set[tuple[str, bool]]:
    """The options without which a script's `main` stops before its last statement."""
    mains = (e for e in module.tree.body if isinstance(e, Function) and e.name == "main")
    tests = (test for each in mains for test in tests_over(module, each.body[-1]))
    refusals = (test for test in tests if _raises(module.parent(test.node)))
    return {each for test in refusals for each in _settled(module, test) if "." in each[0]}


def _raises(guard: ast.AST | None) -> bool:
    """Another early exit may come after the work of its branch."""
    match guard:
        case ast.Assert() | ast.If(_, [ast.Raise()]):
            return True
    return False


@per_module
def _assigned_attributes(module: Module) -> set[str]:
    return {each.attr for each in module.nodes(ast.Attribute) if isinstance(each.ctx, ast.Store)}
