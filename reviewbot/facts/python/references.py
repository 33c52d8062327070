"""Where a file mentions a name in code. Comments and docstrings are not code."""

import ast
import re
from collections import defaultdict
from typing import Literal, NamedTuple

from reviewbot.facts.python.module import Module, read_module
from reviewbot.repo.snapshot import Snapshot

Kind = Literal["name", "attribute", "import", "export", "string"]
WORD = re.compile(r"[^\W\d]\w*")


class Reference(NamedTuple):
    kind: Kind
    line: int


def references(snapshot: Snapshot, path: str) -> dict[str, list[Reference]]:
    return snapshot.derive(_references, path)


def _references(snapshot: Snapshot, path: str) -> dict[str, list[Reference]]:
    module = read_module(snapshot, path)
    found: dict[str, list[Reference]] = defaultdict(list)
    for name in module.nodes(ast.Name):
        if not isinstance(name.ctx, ast.Store):
            found[name.id].append(Reference("name", name.lineno))
    for attribute in module.nodes(ast.Attribute):
        found[attribute.attr].append(Reference("attribute", attribute.end_lineno or 0))
    for statement in module.nodes(ast.ImportFrom):
        for alias in statement.names:
            kind: Kind = "export" if _is_export(module, path, statement, alias) else "import"
            found[alias.name].append(Reference(kind, alias.lineno))
    for constant in module.nodes(ast.Constant):
        if isinstance(constant.value, str) and not isinstance(module.parent(constant), ast.Expr):
            for word in set(WORD.findall(constant.value)):
                found[word].append(Reference("string", constant.lineno))
    return dict(found)


def _is_export(module: Module, path: str, statement: ast.ImportFrom, alias: ast.alias) -> bool:
    """Whether the import matters even though this file never uses the name as written."""
    lines = (module.lines[statement.lineno - 1], module.lines[alias.lineno - 1])
    return (
        path.endswith("__init__.py")
        or alias.asname is not None
        or any("noqa" in line or "unused-import" in line for line in lines)
    )
