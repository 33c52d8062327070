"""A read that will fail, and what may keep it from mattering."""

import ast
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from reviewbot.checks.missing_attribute.losses import Loss
from reviewbot.lang.python.branches import always_leaves, swallows_errors, tests_over
from reviewbot.lang.python.evaluation import is_evaluated
from reviewbot.lang.python.module import Definition, Module, called_name, last_name

_SKIPS = {"skip", "xfail", "expectedFailure"}


class Clue(NamedTuple):
    text: str
    path: str
    line: int


class Miss(NamedTuple):
    node: ast.Attribute | ast.Subscript
    owner: str  # a class, or else the object as it is written
    name: str
    summary: str  # without its full stop
    clues: Sequence[Clue]
    advice: str
    error: str  # as Python words it
    is_certain: bool = True
    replacement: str | None = None  # the name that was likely meant
    loss: Loss | None = None


def lacks(cls: str | None, name: str) -> str:
    return f"AttributeError: {repr(cls) if cls else '...'} object has no attribute {name!r}"


def is_read(module: Module, node: ast.Attribute) -> bool:
    if isinstance(node.ctx, ast.Load):
        return True
    return isinstance(module.parent(node), ast.AugAssign)


def is_excused(module: Module, node: ast.Attribute) -> bool:
    return _is_probed(module, node) or is_harmless(module, node)


def _is_probed(module: Module, node: ast.Attribute) -> bool:
    """Whether the file asks for this name first, or a test above it asks what the object has."""
    if re.search(rf"""(has|get)attr\([^"']{{1,200}}["']{node.attr}["']""", module.source):
        return True
    asks = (f"hasattr({ast.unparse(node.value)},", f"getattr({ast.unparse(node.value)},")
    return any(each in ast.unparse(t.node) for t in tests_over(module, node) for each in asks)


def is_harmless(module: Module, node: ast.expr) -> bool:
    """Whether the error is expected, or the code never runs."""
    if not is_evaluated(module, node):
        return True
    for inner, outer in pairwise([node, *module.ancestors(node)]):
        match outer:
            case ast.Try(body, handlers) if inner in body:
                if any(_expects(each, is_narrow=len(body) == 1) for each in handlers):
                    return True
            case ast.With() if swallows_errors(outer):
                return True
        block = getattr(outer, "body", None)
        earlier = block[: block.index(inner)] if isinstance(block, list) and inner in block else []
        if always_leaves(module, earlier):
            return True
        if isinstance(outer, Definition) and _SKIPS & set(map(called_name, outer.decorator_list)):
            return True
    constants = (t for t in tests_over(module, node) if isinstance(t.node, ast.Constant))
    return any(bool(ast.literal_eval(each.node)) != each.holds for each in constants)


def _expects(handler: ast.ExceptHandler, *, is_narrow: bool) -> bool:
    """A catch-all around much code is there for other errors, and this one would disable it all."""
    kinds = getattr(handler.type, "elts", [handler.type])
    names = {last_name(each) if each else "Exception" for each in kinds}
    is_wide = bool(names & {"Exception", "BaseException"})
    return "AttributeError" in names or (is_wide and is_narrow)
