"""Where a file mentions a name in code. Comments and docstrings are not code."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Set
from typing import Literal, NamedTuple

from reviewbot.lang.python.module import Module, read_module
from reviewbot.repo.snapshot import Snapshot

Kind = Literal["name", "attribute", "import", "export", "string"]
Spot = tuple[str, int]  # a path and a line
WORD = re.compile(r"[^\W\d]\w*")
_SHORTEST_WORD = 3


class Mention(NamedTuple):
    kind: Kind
    line: int


def mentions(snapshot: Snapshot, path: str) -> dict[str, list[Mention]]:
    return snapshot.derive(mentions_of, path, None)


def mentions_of(snapshot: Snapshot, path: str, names: Set[str] | None) -> dict[str, list[Mention]]:
    """Those of some names, which is quicker than of all (None), and is not kept."""
    found: dict[str, list[Mention]] = defaultdict(list)
    for name, kind, line in _scan(read_module(snapshot, path), path):
        if names is None or name in names:
            found[name].append(Mention(kind, line))
    return dict(found)


def words_of(*names: str) -> set[str]:
    """{"master", "config"} for `master_config` or `MasterConfig`."""
    pattern = r"[A-Z]?[a-z0-9]+|[A-Z0-9]+(?![a-z])"
    return {word.lower() for name in names for word in re.findall(pattern, name)}


def is_near(written: str, meant: str) -> bool:
    """Whether one slip of the finger parts them. `tp_size` and `pp_size` are different things."""
    if written.replace("_", "").lower() == meant.replace("_", "").lower():
        return True
    differing = words_of(written) ^ words_of(meant)
    if (
        not differing
        or min(map(len, differing)) < _SHORTEST_WORD
        or not all(map(str.isalpha, differing))
    ):
        return False
    while written and written[:1] == meant[:1]:
        written, meant = written[1:], meant[1:]
    while written and written[-1:] == meant[-1:]:
        written, meant = written[:-1], meant[:-1]
    return max(len(written), len(meant)) == 1 or (len(written) == 2 and written[::-1] == meant)


def without_comment(line: str) -> str:
    return re.split(r"(?:^|\s)#(?:\s|$)", line, maxsplit=1)[0]


def _scan(module: Module, path: str) -> Iterator[tuple[str, Kind, int]]:
    for name in module.nodes(ast.Name):
        if not isinstance(name.ctx, ast.Store):
            yield name.id, "name", name.lineno
    for attribute in module.nodes(ast.Attribute):
        yield attribute.attr, "attribute", attribute.end_lineno or 0
    for statement in module.nodes(ast.ImportFrom):
        for alias in statement.names:
            kind: Kind = "export" if _is_export(module, path, statement, alias) else "import"
            yield alias.name, kind, alias.lineno
    for constant in module.nodes(ast.Constant):
        if isinstance(constant.value, str) and not isinstance(module.parent(constant), ast.Expr):
            for word in set(WORD.findall(constant.value)):
                yield word, "string", constant.lineno


def _is_export(module: Module, path: str, statement: ast.ImportFrom, alias: ast.alias) -> bool:
    """Whether the import matters even though this file never uses the name as written."""
    lines = (module.lines[statement.lineno - 1], module.lines[alias.lineno - 1])
    return (
        path.endswith("__init__.py")
        or alias.asname is not None
        or any("noqa" in line or "unused-import" in line for line in lines)
    )
