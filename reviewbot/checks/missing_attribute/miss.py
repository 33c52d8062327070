"""A read that will fail, and what may keep it from mattering."""

import ast
import re
from collections.abc import Sequence
from typing import NamedTuple

from reviewbot.checks.missing_attribute.losses import Loss
from reviewbot.impact.places import Clue
from reviewbot.lang.python.branches import tests_over
from reviewbot.lang.python.excuses import CATCH_ALLS, caught_by, is_harmless, tries_around
from reviewbot.lang.python.module import Module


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
    return _is_probed(module, node) or is_expected(module, node)


def _is_probed(module: Module, node: ast.Attribute) -> bool:
    """Whether the file asks for this name first, or a test above it asks what the object has."""
    if re.search(rf"""(has|get)attr\([^"']{{1,200}}["']{node.attr}["']""", module.source):
        return True
    asks = (f"hasattr({ast.unparse(node.value)},", f"getattr({ast.unparse(node.value)},")
    return any(each in ast.unparse(t.node) for t in tests_over(module, node) for each in asks)


def is_expected(module: Module, node: ast.expr) -> bool:
    """A catch-all around much code is there for other errors, and this one would disable it all."""
    narrow = (each for each in tries_around(module, node) if len(each.body) == 1)
    is_caught = any(CATCH_ALLS & caught_by(each) for one in narrow for each in one.handlers)
    error = "AttributeError" if isinstance(node, ast.Attribute) else "TypeError"
    return is_caught or is_harmless(module, node, error)
