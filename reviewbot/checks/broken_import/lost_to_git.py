"""A module that its author has, and that `git add` passed over."""

import ast
import posixpath
import re
import sys
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from reviewbot.checks.broken_import import supplied
from reviewbot.checks.broken_import.ignored import (
    Ignored,
    ignoring,
    is_generated,
    is_left_out_on_purpose,
)
from reviewbot.checks.broken_import.uses import Use
from reviewbot.errors import Unreadable
from reviewbot.impact.sides import Sides
from reviewbot.lang.locations import folders_above
from reviewbot.lang.python import finder
from reviewbot.lang.python.bindings import Reference
from reviewbot.lang.python.finder import Location
from reviewbot.lang.python.resolver import Missing

_GENERATORS_NOTE = re.compile(rb"(?i)generated (by|from|code|file)|(auto-?|@)generated|do not edit")
_HEADER_BYTES = 2000


def left_on_disk(sides: Sides, path: str, reference: Reference, missing: Missing) -> Ignored | None:
    """Whether the working tree has the module, where git ignores it.

    That shows it to be the author's own, though its name could be that of an installed package.
    """
    context, tree, name = sides.context, sides.head.tree, missing.name
    root = context.change.repository.work_tree
    if root is None or context.head.commit or context.review.is_merge:
        return None
    if isinstance(missing.owner, Location) and missing.owner.folder is not None:
        folders = [missing.owner.folder]
    elif missing.owner is None and name not in sys.stdlib_module_names:
        above = (each for each in folders_above(path) if not finder.is_in_package(tree, each))
        folders = [home for each in above for home in (each, posixpath.join(each, "src"))]
    else:
        return None
    for folder in folders:
        if (
            _is_handwritten(root / folder, reference.parts[missing.position :])
            and (ignored := ignoring(tree, folder, name))
            and not finder.is_dependency(tree, reference.parts[0])
            and not supplied.is_built(tree, folder, name)
            and not is_left_out_on_purpose(tree, folder, name)
        ):
            is_package = (root / folder / name).is_dir()
            stem = posixpath.join(folder, name)
            return ignored._replace(file=f"{stem}/" if is_package else f"{stem}.py")
    return None


def _is_handwritten(folder: Path, parts: tuple[str, ...]) -> bool:
    """Whether the name leads to source. `wandb/` holds only logs, and a clone is another's code."""
    with suppress(OSError):
        for part in takewhile(str.isidentifier, parts):
            folder /= part
            if folder.is_symlink() or (folder / ".git").exists():
                return False
            for file in (folder / "__init__.py", folder.with_name(f"{part}.py")):
                if file.is_file() and not file.is_symlink():
                    with file.open("rb") as opened:
                        return not _GENERATORS_NOTE.search(opened.read(_HEADER_BYTES))
    return False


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
