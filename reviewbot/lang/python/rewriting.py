"""Put other text in the place of some nodes."""

import ast
from collections.abc import Mapping

from reviewbot.lang.python.module import Module
from reviewbot.model import Edit


def replacing(path: str, module: Module, texts: Mapping[ast.expr | ast.stmt, str]) -> Edit:
    """One edit, from the first of the nodes to the last. They must not overlap."""
    first, last = min(n.lineno for n in texts), max(n.end_lineno or 0 for n in texts)
    old = "\n".join(module.lines[first - 1 : last]) + "\n" * (last < len(module.lines))
    new = old
    for node in sorted(texts, key=lambda each: (each.lineno, each.col_offset), reverse=True):
        above = sum(len(line) + 1 for line in module.lines[first - 1 : node.lineno - 1])
        start = above + module.column(node.lineno, node.col_offset)
        new = new[:start] + texts[node] + new[start + len(module.segment(node)) :]
    return Edit(path=path, line=first, old=old, new=new)
