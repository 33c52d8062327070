"""Whether code demands a file, or provides for its absence."""

import ast
import re

from reviewbot.lang.python.module import Module, last_name

_CATCHES_MISSING = {"FileNotFoundError", "OSError", "IOError", "Exception", "BaseException"}


def asks_where_it_runs(condition: str) -> bool:
    """Whether the source of a condition tells CI, or one directory, from another."""
    return bool(re.search(r"cwd|\b(CI|GITHUB_ACTIONS)\b", condition))


def is_demanded(module: Module, probe: ast.Call) -> bool:
    """Whether the code fails unless this check finds the path."""
    parent = module.parent(probe)
    while isinstance(parent, ast.BoolOp) and isinstance(parent.op, ast.And):
        parent = module.parent(parent)
    if isinstance(parent, ast.UnaryOp) and isinstance(branch := module.parent(parent), ast.If):
        return _fails(branch.body[0])
    if isinstance(parent, ast.Call):
        return last_name(parent.func) == "assertTrue"
    return isinstance(parent, ast.Assert)


def _fails(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Raise):
        return "Skip" not in ast.unparse(statement)
    call = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(call, ast.Call) and last_name(call.func) == "fail"


def _names_missing(node: ast.AST) -> bool:
    return any(last_name(n) in _CATCHES_MISSING for n in ast.walk(node) if isinstance(n, ast.expr))


def expects_missing(manager: ast.expr) -> bool:
    """A library may turn the missing file into any error, so every `raises` counts."""
    name = last_name(manager.func).lower() if isinstance(manager, ast.Call) else ""
    return "raises" in name or (name == "suppress" and _names_missing(manager))


def swallows_missing(handler: ast.ExceptHandler) -> bool:
    catches = handler.type is None or _names_missing(handler.type)
    return catches and not _fails(handler.body[-1])
