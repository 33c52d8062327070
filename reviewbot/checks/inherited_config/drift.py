"""The values that change in untouched configs, each with the edited file that causes it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import chain
from posixpath import dirname

from reviewbot.lang.data.recipes import YAML_SUFFIXES
from reviewbot.lang.data.recipes.config import Config, load_config
from reviewbot.lang.data.recipes.family import descendants, named_files
from reviewbot.lang.data.recipes.setting import Setting
from reviewbot.lang.data.recipes.tree import Document, node_at, plain, read_document
from reviewbot.repo import globs
from reviewbot.rule import Context


@dataclass(frozen=True)
class Drift:
    config: str
    key: str
    old: Setting
    new: Setting
    cause: str
    is_routine: bool  # the cause holds shared defaults

    @property
    def is_variant(self) -> bool:
        """One beside its parent is there to follow it. From another folder, it borrows settings."""
        return dirname(self.config) == dirname(self.cause)


def orphans(context: Context, edited: Sequence[str]) -> dict[str, str]:
    """The configs that still name a parent which the change deletes or moves, with that parent."""
    head, found = context.head, {}
    gone = [path for path in edited if path not in head.entries]
    for path in descendants(head, gone).paths if gone else ():
        lost = [
            parent
            for default, places in named_files(head, path)
            if not (default.is_optional or any(place in head.entries for place in places))
            for parent in places
            if parent in gone
        ]
        if lost and not context.is_excluded(path):
            found[path] = lost[0]
    return found


def find(
    context: Context,
    edited: Sequence[str],
    shared: Sequence[str],
    ignored: Sequence[str],
    orphaned: Collection[str],
) -> list[Drift]:
    change = context.change
    family = descendants(context.head, edited)
    context.skip_unreadable(*family.unreadable)
    drifts = []
    takers: dict[str, set[str]] = defaultdict(set)  # of each option of a group
    unloadable = {*orphaned, *descendants(context.head, orphaned).paths}
    for path in family.paths:
        # A narrowed change does not list every file that it adds.
        is_untouched = path not in change.by_new_path and path in context.base.entries
        if not is_untouched or path in unloadable or context.is_excluded(path):
            continue
        with context.reading():
            after, before = load_config(context.head, path), load_config(context.base, path)
            for key, old, new in after.differences(before):
                if old and new and not any(fnmatchcase(key, pattern) for pattern in ignored):
                    causes = list(_causes(context, after, key, old, new))
                    specific = [c for c in causes if not _is_shared(context, after, c, shared)]
                    cause = (specific or causes)[0]
                    drifts.append(Drift(path, key, old, new, cause, is_routine=not specific))
                    takers[cause] |= {path} if cause in after.parts else set()
    # To edit an option that one config takes is how that config is edited.
    drifts = [each for each in drifts if takers[each.cause] != {each.config}]
    # A parent that repeats a shared default, and is edited in step with it, is routine as well.
    routine = {(each.key, each.new.shown) for each in drifts if each.is_routine}
    drifts = [replace(each, is_routine=(each.key, each.new.shown) in routine) for each in drifts]
    return _not_overridden(context, drifts)


def _not_overridden(context: Context, drifts: list[Drift]) -> list[Drift]:
    """Without those that no run sees, since every script of the config sets the key itself."""
    if not (configs := {each.config for each in drifts if not each.is_routine}):
        return drifts
    from reviewbot.lang.commands.runs import own_runs

    runs = own_runs(context.head, configs)

    def is_overridden(drift: Drift) -> bool:
        own = (run for run in runs.get(drift.config, ()) if not run.command.is_example)
        values = [run.launch.config.get(drift.key) for run in own]
        return bool(values) and all(v and not v.path.endswith(YAML_SUFFIXES) for v in values)

    return [each for each in drifts if not is_overridden(each)]


def _is_shared(context: Context, config: Config, path: str, shared: Sequence[str]) -> bool:
    is_root = not read_document(context.head, path).defaults
    return is_root or path in config.parts or globs.matches(path, shared)


def _causes(
    context: Context, config: Config, key: str, old: Setting, new: Setting
) -> Iterator[str]:
    """For the key, or for each changed value that it is computed from, the edit that wins."""
    keys = [key]
    if new.written and new.written == old.written:
        olds = {name: each.value for name, each in old.inputs}
        moved = [(name, each) for name, each in new.inputs if olds.get(name) != each.value]
        keys = [name for name, each in moved if not each.written] or [n for n, _ in moved] or keys
    edits = {path: _sides(context, path) for path in config.files if _is_edited(context, path)}
    for name in keys:
        set_by = (p for p, (a, b) in edits.items() if _said(a, name) != _said(b, name))
        moved_by = (p for p, (a, b) in edits.items() if _listed(a) != _listed(b))
        # Under a package, a file spells the key otherwise.
        written_in = (p for p in (new.path, old.path) if p in edits and p in config.parts)
        yield next(chain(written_in, set_by, moved_by, edits), config.files[-1])


def _is_edited(context: Context, path: str) -> bool:
    """A new file is not: the cause is the edit that made it an ancestor."""
    return path in context.change.by_new_path and path in context.base.entries


def _sides(context: Context, path: str) -> tuple[Document, Document]:
    return read_document(context.base, path), read_document(context.head, path)


def _said(document: Document, key: str) -> object:
    node = node_at(document.root, key)
    return node and [plain(node)]


def _listed(document: Document) -> object:
    return [each._replace(line=0) for each in document.defaults]
