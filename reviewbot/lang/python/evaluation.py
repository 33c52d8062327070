"""Whether Python evaluates an expression at all, and whether it does so on import."""

import ast
import re
from itertools import pairwise

from reviewbot.lang.python.bindings import defers_annotations, scopes_of
from reviewbot.lang.python.branches import tests_of_part
from reviewbot.lang.python.module import Function, Module, is_type_checking
from reviewbot.lang.python.syntax import type_parameters

LAZY_ANNOTATIONS = 14  # from this minor version on, Python evaluates one only when asked
_ALIAS = re.compile(r"\s*type +\w+ *[\[=]")  # an older interpreter has no node for it


def annotation_around(module: Module, node: ast.AST) -> ast.AST | None:
    """The argument, function or assignment in whose annotation the node is."""
    for child, parent in pairwise([node, *module.ancestors(node)]):
        if child in (getattr(parent, "annotation", None), getattr(parent, "returns", None)):
            return parent
    return None


def is_evaluated(module: Module, node: ast.AST) -> bool:
    """Not so for what only type checkers read. Annotations are judged as Python 3.13 does."""
    if annotated := annotation_around(module, node):
        is_local = isinstance(annotated, ast.AnnAssign) and isinstance(
            next(scopes_of(module, annotated)), Function
        )
        if is_local or defers_annotations(module):
            return False
    for child, parent in pairwise([node, *module.ancestors(node)]):
        is_alias = isinstance(parent, ast.stmt) and _ALIAS.match(module.lines[parent.lineno - 1])
        if is_alias or child in type_parameters(parent):
            return False
        if any(_only_when_checking(*test) for test in tests_of_part(parent, child)):
            return False
    return True


def runs_on_import(module: Module, node: ast.AST) -> bool:
    """As bases, decorators, defaults and class bodies do, unless a function is around them."""
    deferring = Function | ast.Lambda | ast.GeneratorExp
    is_deferred = any(isinstance(scope, deferring) for scope in scopes_of(module, node))
    return not is_deferred and is_evaluated(module, node)


def _only_when_checking(test: ast.expr, holds: bool) -> bool:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return not holds and is_type_checking(test.operand)
    return holds and is_type_checking(test)
