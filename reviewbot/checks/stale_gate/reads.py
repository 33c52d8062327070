"""Expressions that look up a value by name: an attribute, a key or an environment variable."""

import ast
import re
from dataclasses import dataclass
from typing import Literal

from reviewbot.lang.python.bindings import origin, sole_assignment
from reviewbot.lang.python.module import Module, string_value

Kind = Literal["attribute", "key", "environment variable"]
_NONE = ast.Constant(None)
_FALSE = ast.Constant(False)
_MAX_DEPTH = 12


@dataclass(frozen=True)
class Read:
    kind: Kind
    name: str
    receiver: ast.expr
    node: ast.expr
    fallback: ast.expr | None  # the result where the name is absent; None if that raises


def read_of(module: Module, node: ast.AST | None) -> Read | None:
    kind: Kind = "key"
    fallback: ast.expr | None = None
    match node:
        case ast.Attribute(value=receiver, attr=attribute, ctx=ast.Load()):
            return Read("attribute", attribute, receiver, node, None)
        case ast.Subscript(value=receiver, slice=key, ctx=ast.Load()):
            pass
        case ast.Compare(left=key, ops=[ast.In() | ast.NotIn() as op], comparators=[receiver]):
            fallback = ast.Constant(isinstance(op, ast.NotIn))
        case ast.Call(func=ast.Name(id="hasattr"), args=[receiver, key]):
            kind, fallback = "attribute", _FALSE
        case ast.Call(func=ast.Name(id="getattr"), args=[receiver, key, *rest]):
            kind, fallback = "attribute", rest[0] if rest else None
        case ast.Call(func=ast.Attribute(value=receiver, attr="get" | "pop"), args=[key, *_]):
            fallback = _default(node)
            if fallback is _NONE and getattr(node.func, "attr", "") == "pop":
                fallback = None
        case ast.Call(func=receiver, args=[key, *_]) if origin(module, receiver) == "os.getenv":
            kind, fallback = "environment variable", _default(node)
        case _:
            return None
    if origin(module, receiver) == "os.environ":
        kind = "environment variable"
    name = string_value(key)
    return Read(kind, name, receiver, node, fallback) if name else None


def access_path(module: Module, node: ast.expr) -> list[str]:
    """["self", "cfg", "packing"] for `self.cfg.get("packing", {})`, also through variables."""
    path: list[str] = []
    for _ in range(_MAX_DEPTH):
        if read := read_of(module, node):
            path.append(read.name)
            node = read.receiver
        elif isinstance(node, ast.Call):
            node = node.func
        elif isinstance(node, ast.Subscript):
            node = node.value
        elif isinstance(node, ast.BoolOp):  # `cfg.get("packing") or {}`
            node = node.values[0]
        elif isinstance(node, ast.Name):
            statement = sole_assignment(module, node)
            value = statement.value if statement else None
            if value is None or not read_of(module, value):
                path.append(node.id)
                break
            node = value
        else:
            break
    return path[::-1]


def words_of(*names: str) -> set[str]:
    """{"master", "config"} for `master_config` or `MasterConfig`."""
    pattern = r"[A-Z]?[a-z0-9]+|[A-Z0-9]+(?![a-z])"
    return {word.lower() for name in names for word in re.findall(pattern, name)}


def _default(call: ast.Call) -> ast.expr:
    named = (keyword.value for keyword in call.keywords if keyword.arg == "default")
    return call.args[1] if len(call.args) > 1 else next(named, _NONE)
