"""In `__init__.py`, importing a module of the package binds that module's name, whoever does it."""

import ast
import posixpath
import re

from reviewbot.lang.python.bindings import Reference
from reviewbot.lang.python.module import Module, called_name
from reviewbot.lang.python.resolver import resolver_of
from reviewbot.lang.python.sources import find_word
from reviewbot.lang.python.tree import Tree
from reviewbot.repo.snapshot import Snapshot

_LOADERS = ("import_module", "__import__", "exec_module", "load_module")


def may_be_bound_by_import(
    snapshot: Snapshot, path: str, module: Module, node: ast.AST, name: str
) -> bool:
    """Whether the name may be that of a module of this package, imported before the node runs."""
    folder, file = posixpath.split(path)
    if file not in ("__init__.py", "__init__.pyi"):
        return False
    runs_later = any(
        isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
        for each in module.ancestors(node)
    )
    line = getattr(node, "lineno", 0)
    earlier = [each for each in module.import_statements() if runs_later or each.lineno <= line]
    references = [Reference.of(each, alias) for each in earlier for alias in each.names]
    if any(_leads_through(each, folder, name) for each in references):
        return True  # also if the module is compiled or generated
    if all(each.partition(".")[0] != name for each in snapshot.derive(Tree).listing(folder)):
        return False
    if any(called_name(call) in _LOADERS for call in module.nodes(ast.Call)):
        return True
    others_have_run = runs_later or any(
        _is_first_party(snapshot, path, each) for each in references
    )
    return others_have_run and _is_imported_elsewhere(snapshot, path, name)


def _leads_through(reference: Reference, folder: str, name: str) -> bool:
    parts, home = reference.parts, folder.split("/")
    if reference.level:
        return (up := reference.level - 1) <= len(home) and (
            parts[: up + 1] == (*home[len(home) - up :], name)
        )
    # The root's `__init__.py` is imported under a name that the tree does not tell.
    return any(
        part == name and (not folder or list(parts[:at]) == home[-at:])
        for at, part in enumerate(parts)
        if at
    )


def _is_first_party(snapshot: Snapshot, path: str, reference: Reference) -> bool:
    return bool(reference.level) or resolver_of(snapshot).module_file(path, reference) is not None


def _is_imported_elsewhere(snapshot: Snapshot, path: str, name: str) -> bool:
    """By the text, where a name may also stand alone in a wrapped list."""
    imports = re.compile(rf"\bimport|^\s*{name}(\s+as\s+\w+)?,?\s*(#.*)?$")
    return any(
        imports.search(snapshot.lines(other)[number - 1])
        for other, numbers in find_word(snapshot, name).of(name).items()
        if other != path
        for number in numbers
    )
