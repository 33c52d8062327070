"""Edits that put new text in the place of nodes."""

import ast
from collections.abc import Mapping

from reviewbot.lang.python.module import Module
from reviewbot.model import Edit
from reviewbot.repo.edits import edits_between

Located = ast.expr | ast.stmt | ast.alias | ast.keyword


def edits_of(path: str, module: Module, changes: Mapping[Located, str]) -> tuple[Edit, ...]:
    """The nodes must not overlap."""
    lines = [line.encode() for line in module.lines]
    for node in sorted(changes, key=lambda each: (each.lineno, each.col_offset), reverse=True):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        start, end = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
        lines[first : last + 1] = (start + changes[node].encode() + end).split(b"\n")
    return edits_between(path, module.source, b"\n".join(lines).decode())
