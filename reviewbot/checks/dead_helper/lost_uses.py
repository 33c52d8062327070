"""The uses that a change takes away."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.checks.dead_helper.helpers import Helper, helpers_in
from reviewbot.checks.dead_helper.liveness import could_reach
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import imports
from reviewbot.lang.python.mentions import WORD, Kind, mentions_of, without_comment
from reviewbot.lang.python.module import read_module
from reviewbot.repo.change import FileChange
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, per_file

_DOTTED = re.compile(r"\w[.:]([^\W\d]\w*)(?![\w.])")
_ATTRIBUTE = re.compile(r"\b(\w+)\.(?=(\w+))")
_QUOTED_OR_DOTTED = re.compile(r"[\"'.:](\w+)")
_CONFIGURATION = (".sh", ".bash", ".sub", ".yaml", ".yml", ".toml", ".cfg", ".ini")


class LostUse(NamedTuple):
    path: str  # at base
    line: int
    kind: Kind


def lost_uses(context: Context) -> dict[str, list[LostUse]]:
    """By name: its mentions on removed lines."""
    lost: dict[str, list[LostUse]] = defaultdict(list)
    for file in context.change.changed(".py"):
        with context.reading():
            for name, use in lost_in_python(context, file):
                lost[name].append(use)
    for file in context.change.changed(*_CONFIGURATION):
        with context.reading():
            for name, use in _lost_in_configuration(context, file):
                lost[name].append(use)
    return lost


def meant(context: Context, use: LostUse, helper: Helper) -> bool:
    """Whether the use really was of this helper of the base, and not of a namesake."""
    if helper.holds(use.path, use.line) or (
        is_test_code(use.path) and not is_test_code(helper.path)
    ):
        return False
    line = context.base.lines(use.path)[use.line - 1]
    name = re.escape(helper.name)
    folder, file = posixpath.split(helper.path)
    module_name = re.escape(posixpath.basename(folder) if file == "__init__.py" else file[:-3])
    if use.kind == "string":
        return bool(re.search(rf"([\"']){name}\1|\b{module_name}[.:]{name}\b", line)) and (
            "_" in helper.name or "." in line
        )
    if helper.is_member:
        on_self = use.path == helper.path and re.search(rf"\b(self|cls)\.{name}\b", line)
        return use.kind == "attribute" and bool(on_self or "_" in helper.name)
    if use.path == helper.path:
        return use.kind == "name"
    imported = dict(imports(read_module(context.base, use.path)))
    if use.kind == "attribute":
        owners = re.findall(rf"\b(\w+)\.{name}\b", line)
        origins = [f"{imported.get(owner, owner)}.{helper.name}" for owner in owners]
    else:
        origins = list(map(str, imported.values()))
    packages = "|".join([module_name, *map(re.escape, filter(None, folder.split("/")))])
    return any(re.search(rf"(^|\.)({packages})\.{name}$|^\.+{name}$", each) for each in origins)


@per_file
def lost_in_python(context: Context, file: FileChange) -> Iterator[tuple[str, LostUse]]:
    if not file.old_file or not file.old_file.endswith(".py"):
        return
    removed = context.change.removed_lines(file)
    lines = context.base.lines(file.old_file)
    names = {word for number in removed for word in WORD.findall(lines[number - 1])}
    if is_test_code(file.old_file):
        names = {name for name in names if name.startswith("_")}
    if not names:
        return
    names -= used_in(context, file.new_file, names)
    if not names:
        return
    before = mentions_of(context.base, file.old_file, names)
    text = "\n".join(lines[number - 1] for number in removed)
    possible = _possible_helpers(context.base, file.old_file, text)
    for name in sorted(names):
        for kind, line in before.get(name, ()):
            if line in removed and name in possible[kind]:
                yield name, LostUse(file.old_file, line, kind)


def _possible_helpers(base: Snapshot, path: str, text: str) -> dict[Kind, set[str]]:
    """By kind of mention, the names in a file's text that `meant` could accept for some helper.

    The rest, such as local variables and the words of a message, are worth no search of the tree.
    """
    module = read_module(base, path)
    defined = {each.name for each in module.definitions()}
    real_names = {name: reference.parts[-1] for name, reference in imports(module) if name != "*"}
    bound = defined | set(real_names.values())
    members = {word for word in WORD.findall(text) if "_" in word}
    for owner, name in _ATTRIBUTE.findall(text):
        if real_names.get(owner, owner) in base.derive(_module_names):
            members.add(name)
    return {
        "name": bound,
        "import": bound,
        "export": bound,
        "attribute": defined | members,
        "string": set(_QUOTED_OR_DOTTED.findall(text)),
    }


def _module_names(snapshot: Snapshot) -> set[str]:
    return {part for path in snapshot.files(".py") for part in path[:-3].split("/")}


def used_in(context: Context, path: str | None, names: set[str]) -> set[str]:
    """Those of the names that a file of the head uses, which spares searching the tree for them."""
    if path is None or not path.endswith(".py"):
        return set()
    now = mentions_of(context.head, path, names)
    own = [helper for helper in helpers_in(context.head, path) if helper.name in names]

    def is_used(name: str) -> bool:
        namesakes = [helper for helper in own if helper.name == name]
        uses = [each for each in now.get(name, ()) if each.kind != "import"]
        return bool(uses) and all(
            any(
                not helper.holds(path, use.line) and could_reach(context, helper, path, use)
                for use in uses
            )
            for helper in namesakes
        )

    return set(filter(is_used, names))


def _lost_in_configuration(context: Context, file: FileChange) -> Iterator[tuple[str, LostUse]]:
    if file.old_file:
        lines = context.base.lines(file.old_file)
        for number in sorted(context.change.removed_lines(file)):
            for name in _DOTTED.findall(without_comment(lines[number - 1])):
                yield name, LostUse(file.old_file, number, "string")
