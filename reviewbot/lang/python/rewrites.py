"""Edits that put new text in the place of nodes."""

import ast
from collections.abc import Mapping

from reviewbot.lang.python.module import Module, lines_of
from reviewbot.model import Edit
from reviewbot.repo.edits import edits_between

Located = ast.expr | ast.stmt | ast.alias | ast.keyword


def edits_of(path: str, module: Module, changes: Mapping[Located, str]) -> tuple[Edit, ...]:
    """The nodes must not overlap."""
    groups: list[list[Located]] = []  # on lines that adjoin
    for node in sorted(changes, key=lambda each: (each.lineno, each.col_offset)):
        if not groups or node.lineno > lines_of(groups[-1][-1]).stop:
            groups.append([])
        groups[-1].append(node)
    edits: list[Edit] = []
    for group in groups:
        top, stop = group[0].lineno, lines_of(group[-1]).stop
        old = module.lines[top - 1 : stop - 1] + [""] * (stop <= len(module.lines))
        lines = [line.encode() for line in old]
        for node in reversed(group):
            first, last = node.lineno - top, lines_of(node)[-1] - top
            start, end = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
            lines[first : last + 1] = (start + changes[node].encode() + end).split(b"\n")
        edits += edits_between(path, "\n".join(old), b"\n".join(lines).decode(), top)
    return tuple(edits)
