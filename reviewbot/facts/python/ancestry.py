"""A class's ancestors, as far as the repository holds them."""

import ast
import posixpath
from dataclasses import dataclass, field

from reviewbot.facts.python.module import Module, read_module
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot


@dataclass
class Ancestry:
    classes: list[ast.ClassDef] = field(default_factory=list)  # the class itself comes first
    foreign: set[str] = field(default_factory=set)  # dotted names of bases defined elsewhere


def ancestry(snapshot: Snapshot, path: str, node: ast.ClassDef) -> Ancestry:
    result = Ancestry()
    pending, seen = [(path, node)], set()
    while pending:
        path, node = pending.pop()
        if (path, node.lineno) in seen:
            continue
        seen.add((path, node.lineno))
        result.classes.append(node)
        module = read_module(snapshot, path)
        for base in node.bases:
            name = module.resolve(base.value if isinstance(base, ast.Subscript) else base)
            found = _find_class(snapshot, path, module, name) if name else None
            if found and found != (path, node):
                pending.append(found)
            else:
                result.foreign.add(name or "an expression")
    return result


def _find_class(
    snapshot: Snapshot, path: str, module: Module, dotted: str
) -> tuple[str, ast.ClassDef] | None:
    package, _, name = dotted.rpartition(".")
    candidates = [path]
    if "." in dotted:
        level = len(dotted) - len(dotted.lstrip("."))
        folder = package.lstrip(".").replace(".", "/")
        if level:
            folder = posixpath.normpath(posixpath.join(path, *[".."] * level, folder))
        # The class may be anywhere below a package that re-exports it.
        homes = [f"{prefix}{folder}{end}" for prefix in ("", "src/") for end in (".py", "/")]
        homes = [home for home in homes if snapshot.exists(home.rstrip("/"))]
        if not homes:
            return None
        term = f"class {name}"
        candidates = list(search(snapshot, [term], [f":(literal){h}" for h in homes]).of(term))
    matches = [
        (candidate, node)
        for candidate in candidates
        if candidate.endswith(".py")
        for node in read_module(snapshot, candidate).nodes(ast.ClassDef)
        if node.name == name
    ]
    return matches[0] if len(matches) == 1 else None
