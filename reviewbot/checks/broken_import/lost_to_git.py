"""A module that its author has, and that `git add` passed over."""

import ast
import posixpath
from contextlib import suppress

from reviewbot.checks.broken_import import supplied
from reviewbot.checks.broken_import.ignored import Ignored, ignoring, is_generated
from reviewbot.checks.broken_import.sides import Sides
from reviewbot.checks.broken_import.uses import Use
from reviewbot.errors import Unreadable
from reviewbot.lang.python import finder
from reviewbot.lang.python.bindings import Reference
from reviewbot.lang.python.finder import Location


def renamed_out_of_git(sides: Sides, path: str, use: Use, name: str) -> Ignored | None:
    """Whether the import took the place of one of a deleted module, and git ignores its own.

    That shows a rename even where the new name could be that of an installed package.
    """
    change, statement = sides.context.change, use.context
    old_path = change.base_path(path)
    deleted = {file.old_file for file in change.changed(".py") if not file.new_path}
    if not (deleted and old_path and isinstance(statement, ast.ImportFrom | ast.Import)):
        return None
    with suppress(Unreadable):
        for old in sides.base.tree.module(old_path).import_statements():
            for alias in old.names:
                reference = Reference.of(old, alias)
                found = sides.base.lookup(old_path, reference._replace(names=()))
                if not (isinstance(found, Location) and found.file in deleted):
                    continue
                folder = posixpath.dirname(found.folder or found.path)
                ignored = ignoring(sides.head.tree, folder, name)
                if (
                    ignored
                    and ignored.file.endswith("/__init__.py") == bool(found.folder)
                    and name != reference.module[-1]
                    and _takes_the_same(sides, path, old, alias, statement, name)
                    and not finder.is_dependency(sides.head.tree, name)
                    and not supplied.is_built(sides.head.tree, folder, name)
                    and not is_generated(sides.head.tree, ignored)
                ):
                    return ignored
    return None


def _takes_the_same(
    sides: Sides,
    path: str,
    old: ast.Import | ast.ImportFrom,
    alias: ast.alias,
    new: ast.Import | ast.ImportFrom,
    name: str,
) -> bool:
    if isinstance(old, ast.ImportFrom):
        return isinstance(new, ast.ImportFrom) and alias.name in {each.name for each in new.names}
    # After a plain import, a line that differs only in the module's name.
    was = alias.name.rpartition(".")[2]
    before = sides.base.tree.text(sides.context.change.base_path(path) or path).split("\n")
    after = set(sides.head.tree.text(path).split("\n"))
    return any(
        f"{alias.asname or was}." in line and line.replace(f"{was}.", f"{name}.") in after
        for line in before
    )
