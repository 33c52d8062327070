"""The nodes of a syntax tree by class, and the parent of each.

This is the hot loop of a large review, so it is written out: `ast.walk` takes twice as long.
"""

import ast
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
# Fields that hold text, a number, or a marker such as `ast.Load` that every tree shares.
_LEAVES = ("ctx", "op", "attr", "arg", "asname", "type_comment", "conversion", "level")


class NodeIndex(NamedTuple):
    by_kind: dict[type, list[ast.AST]]  # each list in source order
    parents: dict[ast.AST, ast.AST]


def index_nodes(tree: ast.Module) -> NodeIndex:
    return _index(tree, _branches)


def index_statements(tree: ast.Module) -> NodeIndex:
    """With no expression in it, which leaves a tenth of the nodes."""
    return _index(tree, _blocks)


def nodes_under(root: ast.AST) -> list[ast.AST]:
    """As `ast.walk` gives them, less the markers."""
    found = [root]
    for node in found:  # which grows
        if type(node) is not ast.Name and type(node) is not ast.Constant:
            for field in reversed(_branches(node._fields)):
                value = getattr(node, field, None)
                if type(value) is list:
                    found += [each for each in value if isinstance(each, ast.AST)]
                elif isinstance(value, ast.AST):
                    found.append(value)
    return found


def _index(tree: ast.Module, followed: Callable[[tuple[str, ...]], tuple[str, ...]]) -> NodeIndex:
    by_kind, parents = index = NodeIndex(defaultdict(list), {})
    stack: list[ast.AST] = [tree]
    while stack:
        node = stack.pop()
        kind = type(node)
        by_kind[kind].append(node)
        if kind is ast.Name or kind is ast.Constant:
            continue
        for field in followed(node._fields):  # of the node, since newer syntax adds to them
            value = getattr(node, field, None)
            if type(value) is list:
                for child in reversed(value):
                    if isinstance(child, ast.AST):
                        parents[child] = node
                        stack.append(child)
            elif isinstance(value, ast.AST):
                parents[value] = node
                stack.append(value)
    return index


@cache
def _branches(fields: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(field for field in reversed(fields) if field not in _LEAVES)


@cache
def _blocks(fields: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(field for field in reversed(fields) if field in _BLOCKS)
