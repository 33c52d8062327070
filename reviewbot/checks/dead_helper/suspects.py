"""The names whose uses a change takes away, and the private names that it adds."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.checks.dead_helper.helpers import CONSTANT, helpers_in
from reviewbot.checks.dead_helper.liveness import ring_of
from reviewbot.checks.dead_helper.namesakes import module_names
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import imports, module_bindings
from reviewbot.lang.python.mentions import WORD, Kind, Mention, mentions_of
from reviewbot.lang.python.module import read_module
from reviewbot.lang.python.skim import from_imports
from reviewbot.repo.change import FileChange
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

_ATTRIBUTE = re.compile(r"\b(\w+)(?:\(\))?\.(?=(\w+))")
_QUOTED_OR_DOTTED = re.compile(r"[\"'.:](\w+)")
_PRIVATE_DEFINITION = re.compile(
    r"\s*(?:async\s+)?(?:def|class)\s+(_\w*[^\W_])\b|(_[A-Z][A-Z0-9_]+) *[:=]"
)


class LostUse(NamedTuple):
    name: str
    path: str  # at the base
    mention: Mention


def added_in(context: Context, file: FileChange) -> set[str]:
    """Those that the file itself does not use."""
    if not file.new_file:
        return set()
    lines = context.head.lines(file.new_file)
    added = (lines[number - 1] for number in context.change.added_lines(file))
    new = {match[1] or match[2] for match in map(_PRIVATE_DEFINITION.match, added) if match}
    return new and new - _used_in(context.head, file.new_file, new, set())


def lost_in(context: Context, file: FileChange) -> Iterator[LostUse]:
    """The mentions on its removed lines, less those of what it plainly still uses."""
    base, path = context.base, file.old_file
    if not (path and path.endswith(".py")):
        return
    removed, lines = context.change.removed_lines(file), base.lines(path)
    text = "\n".join(lines[number - 1] for number in removed)
    names = {name for name in WORD.findall(text) if name[0] == "_" or not is_test_code(path)}
    if names and file.new_file and file.new_file.endswith(".py"):
        redirected = _redirected(base.text(path), context.head.text(file.new_file), text)
        names -= _used_in(context.head, file.new_file, names, redirected)
    if not names:
        return
    possible = _possible_helpers(base, path, text)
    for name, before in sorted(mentions_of(base, path, names).items()):
        for each in before:
            if each.line in removed and name in possible[each.kind]:
                yield LostUse(name, path, each)


def _redirected(old: str, new: str, removed: str) -> set[str]:
    """The names that a file's text now takes from another module or object, if at all."""
    calls = _ATTRIBUTE.findall(removed)
    names = {n for owner, n in calls if f"{owner}.{n}" not in new and f"{owner}().{n}" not in new}
    before, now = (
        {(module, name) for module, words in from_imports(text) for name in words}
        for text in (old, new)
    )
    return names.union(name for _, name in before - now)


def _used_in(head: Snapshot, path: str, names: set[str], redirected: set[str]) -> set[str]:
    """Those of the names that a file uses, which spares searching the tree for them."""
    if not path.endswith(".py"):
        return set()
    own = helpers_in(head, path)
    now = mentions_of(head, path, names.union(helper.name for helper in own))
    unused = {h.name for h in own if h.name in names and ring_of(head, h, own, now) is not None}
    used = {name for name in names if any(each.kind != "import" for each in now.get(name, ()))}
    return used - unused - redirected


def _possible_helpers(base: Snapshot, path: str, text: str) -> dict[Kind, set[str]]:
    """By kind of mention, the names in a file's text that could be a helper's.

    The rest, such as local variables and the words of a message, are worth no search of the tree.
    """
    module = read_module(base, path)
    defined = {each.name for each in module.definitions()}
    real_names = {name: reference.parts[-1] for name, reference in imports(module) if name != "*"}
    bound = {*defined, *real_names.values(), *filter(CONSTANT.fullmatch, module_bindings(module))}
    members = {word for word in WORD.findall(text) if "_" in word}
    for owner, name in _ATTRIBUTE.findall(text):
        if real_names.get(owner, owner) in base.derive(module_names):
            members.add(name)
    return {
        "name": bound,
        "import": bound,
        "export": bound,
        "attribute": defined | members,
        "string": set(_QUOTED_OR_DOTTED.findall(text)),
    }
