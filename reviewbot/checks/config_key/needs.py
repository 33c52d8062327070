"""Keys that the code needs and a config does not give: absent, renamed, or null."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from reviewbot.checks.config_key.configs import ConfigEdit, config_at, is_left_to_heirs, setters
from reviewbot.checks.config_key.new_reads import Written, new_reads
from reviewbot.checks.config_key.reach import Match, Site
from reviewbot.checks.config_key.reads import Read, failing_use, scope_of
from reviewbot.checks.config_key.suspects import Gap, gaps, is_in_new_code, readers
from reviewbot.checks.config_key.uses import Uses
from reviewbot.checks.config_key.wants import Want, fault
from reviewbot.lang.data.manifests import projects
from reviewbot.lang.data.recipes.tree import Key, Section, plain
from reviewbot.lang.locations import is_within
from reviewbot.prose import nearest
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault

_ENOUGH = 3  # keys in common, for a variable to stand for a section
_SEEN = 2  # what it is worth that the key is, or was, at this very place
_MAX_WITNESSES = 12
_COMPOSES = re.compile(r"^defaults:(\s|#.*\n)*[-\[] *(?![^\s,]*\.ya?ml)\S", re.MULTILINE)


def faults(
    context: Context, edits: Sequence[ConfigEdit], written: Sequence[Written]
) -> Iterator[Fault]:
    open_gaps = list(gaps(context, edits))
    left = list(readers(context, open_gaps))
    judge = _Judge(context, edits, written, [site for site, _ in left], open_gaps)
    pairs: list[tuple[Site, str, Gap | None]] = [(site, gap.path, gap) for site, gap in left]
    for file in dict.fromkeys(e.file for e in written if judge.likely(e.read, e.other_names)):
        for site in [Site(file.path, *each) for each in new_reads(context, file)]:
            with context.reading():
                pairs += ((site, path, None) for path in judge.candidates(site))
    uses = Uses(context.head, {site.read.name for site, _, _ in pairs})
    is_supplied = cache(uses.is_supplied)
    by_key = defaultdict(list)
    for site, path, gap in pairs:
        if is_supplied(site.read.name, site.read.style == "attribute"):
            continue
        if (want := judge.want(site, path, gap)) and not _is_meant(context, uses, want):
            by_key[want.kind, want.key[-2:]].append(want)
    yield from (fault(context, each) for each in by_key.values())


class _Judge:
    def __init__(
        self,
        context: Context,
        edits: Sequence[ConfigEdit],
        written: Sequence[Written],
        left: Sequence[Site],
        open_gaps: Sequence[Gap],
    ) -> None:
        self._context, self._head = context, context.head
        sites: list[Written | Site] = [*written, *left]
        names = {name for site in sites for name in (*site.read.key, *site.other_names)}
        self._setting = setters(context.head, names | {"defaults"} if names else names)
        self._added = {key for edit in edits if edit.old_path for key in edit.added}
        self._new = {key[-1] for key in self._added}
        # A config need not have the keys that the code sets itself, or the others in question.
        doubted = {site.read.name for site in written} & self._new
        doubted |= {gap.key[-1] for gap in open_gaps if gap.is_removed}
        self._known = {name for name in names if self._setting[name]} - doubted

    def likely(self, read: Read, other_names: set[str]) -> Counter[str]:
        """The configs that may be `candidates`, each with how many of the other names it has."""
        setting = self._setting
        if read.style == "get" and setting[read.name]:
            return Counter(setting[read.name])
        counts = Counter(path for name in other_names for path in setting[name])
        paths = counts.keys() - setting[read.name]
        least = self._least(read)
        return Counter(
            {p: counts[p] for p in paths if counts[p] >= least or p in setting["defaults"]}
        )

    def candidates(self, site: Site) -> list[str]:
        """By their text. A config that only inherits the other keys has its parent's fault."""
        read, setting = site.read, self._setting
        counts = self.likely(read, site.other_names)
        if read.style == "get" and setting[read.name]:
            return sorted(counts) if failing_use(site.module, read) else []
        # New code may be for the configs that have the key, and for no others.
        if not counts or (setting[read.name] and is_in_new_code(self._context, site)):
            return []
        needed = {name for key in site.demanded for name in key} & self._known | {*read.key[:-1]}
        return [
            path
            for path in sorted(counts)
            if (counts[path] >= self._least(read) and all(path in setting[name] for name in needed))
            or (path in setting["defaults"] and self._head.derive(_composes, path))
        ]

    def _least(self, read: Read) -> int:
        return _ENOUGH - _SEEN * (read.name in self._new)

    def want(self, site: Site, path: str, gap: Gap | None) -> Want | None:
        if _is_for_another_project(self._head, site, path):
            return None
        read, config = site.read, config_at(self._head, path)
        matches = site.matches(config, self._known) if config else []
        if not matches or (gap and gap.key not in [(*each.start, *read.key) for each in matches]):
            return None
        values = [each.get(read.key) for each in matches]
        match, key = matches[0], (*matches[0].start, *read.key)
        is_null = all(each and each.value is None for each in values)
        is_nowhere = not self._setting[read.name]
        # Where other configs keep the key, this one may never reach the code that reads it.
        is_gone = bool(gap and gap.is_removed and is_nowhere)
        is_seen = is_null or is_gone or key in self._added
        if any(values) != is_null or not _is_bound(site, match, is_seen):
            return None
        twin = _successor(gap) if gap else nearest(read.name, match.section.items, 0.75)
        if not site.is_reached(match, trusts_unknown=is_gone or (is_nowhere and bool(twin))):
            return None
        if is_null:
            fails = failing_use(site.module, read)
            return Want("null", site, path, match, gap, None) if fails else None
        if read.style == "get":
            return Want("renamed", site, path, match, gap, twin) if twin and is_nowhere else None
        if gap and not is_gone and isinstance(gap.edit.before.get(gap.own), Section):
            return None  # a feature is switched off, which a caller may test
        is_akin = gap or is_nowhere or self._is_akin(site, match, key)
        return Want("absent", site, path, match, gap, twin) if is_akin else None

    def _is_akin(self, site: Site, match: Match, key: Key) -> bool:
        """Whether it has every top-level section that the configs with the key all have.

        Otherwise it is for another program, which happens to share this part.
        """
        paths = sorted(self._setting[key[-1]])
        spread = paths[:: 1 + len(paths) // _MAX_WITNESSES]
        tops = [
            {name for name, node in config.root.items.items() if isinstance(node, Section)}
            for config in filter(None, (config_at(self._head, path) for path in spread))
            if config.get(".".join(key)) and not config.root.is_open
        ]
        if not tops:  # the name is set only in other sections
            return len(site.read.key) > 1
        own = {*match.config.root.items, *(key if key in self._added else ())}
        return set.intersection(*tops) <= own


def _is_for_another_project(head: Snapshot, site: Site, config: str) -> bool:
    """A library reads the configs of the projects that use it. A program does not."""
    homes = [folder for folder in projects(head) if folder and is_within(config, folder)]
    return "__main__" in site.module.source and not all(is_within(site.path, f) for f in homes)


def _is_bound(site: Site, match: Match, is_seen: bool) -> bool:
    # An object of any class has attributes, so a section must account for most of them.
    attributes = {each.key for each in site.others if each.style == "attribute"}
    is_most = len(attributes & {*match.shared}) >= 0.8 * len(attributes)
    is_enough = match.weight + _SEEN * is_seen >= _ENOUGH
    return bool(match.shared) and is_enough and (is_seen or is_most)


def _composes(snapshot: Snapshot, path: str) -> bool:
    """Whether it takes groups, whose files have its keys under other names."""
    return bool(_COMPOSES.search(snapshot.text(path)))


def _successor(gap: Gap) -> str | None:
    """The key that the edit puts in the place of one that it removes."""
    edit, section = gap.edit, gap.own[:-1]
    if not gap.is_removed:
        return None
    added = [key for key in edit.added if key[:-1] == section]
    removed = [key for key in edit.removed if key[:-1] == section]
    is_swap = len(added) == len(removed) == 1
    if is_swap and plain(edit.after[added[0]]) == plain(edit.before[gap.own]):
        return added[0][-1]
    return nearest(gap.own[-1], [key[-1] for key in added])


def _is_meant(context: Context, uses: Uses, want: Want) -> bool:
    read = want.site.read
    if want.kind == "renamed" and want.twin:
        if uses.is_supplied(read.name, as_attribute=True):
            return True
        # Code that knows both names is making the old one work, or is warning of it.
        knows_both = want.twin in ast.unparse(scope_of(want.site.module, read))
        return knows_both or (not want.gap and Uses(context.head, [want.twin]).is_read(want.twin))
    if want.kind == "null":
        return False
    # The config that leaves the key out may be for the program that can do without it.
    if want.gap and uses.is_optional(read.name) and setters(context.head, [read.name])[read.name]:
        return True
    return is_left_to_heirs(context.head, want.path, read.name)
