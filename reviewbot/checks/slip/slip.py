"""What each of the checks hands back."""

import ast
from typing import NamedTuple

from reviewbot.impact.places import Clue
from reviewbot.lang.python.module import Module
from reviewbot.prose import code


class Slip(NamedTuple):
    kind: str  # ruff's code, if it has one for such a slip
    node: ast.expr | ast.stmt
    summary: str
    effect: str  # what happens when it runs
    fix: str
    raises: bool = False
    is_slight: bool = False
    replacement: str | None = None  # for the node's text
    elsewhere: Clue | None = None
    group: str | None = None
    line: int | None = None  # where it is not the node's first


def shown(module: Module, node: ast.expr | ast.stmt) -> str:
    return code(module.segment(node), 70)


def literal_text(node: ast.AST) -> str | None:
    """A string as written. Each field of an f-string becomes a character of no meaning."""
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.JoinedStr(parts):
            return "".join(literal_text(each) or "\0" for each in parts)
    return None


def is_tested(module: Module, node: ast.expr) -> bool:
    """Whether only its truth is used."""
    match parent := module.parent(node):
        case ast.BoolOp():
            return is_tested(module, parent)
        case ast.UnaryOp(ast.Not()):
            return True
        case ast.comprehension(ifs=tests):
            return node in tests
    return getattr(parent, "test", None) is node
