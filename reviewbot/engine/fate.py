"""Whether a later commit removed the fault of a finding, and whether that was a fix.

The finding's rule is run from the finding's own base to a later commit. It starts only from the
files that had a part in the finding, but sees both whole trees.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from reviewbot.config import Configuration
from reviewbot.engine.history import Fate
from reviewbot.engine.review import Request, opened, review_change
from reviewbot.errors import ReviewError, Unreadable
from reviewbot.lang.python.module import lines_of, read_module
from reviewbot.model import Finding, Report
from reviewbot.repo.change import Change
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Reporter, Rule


class _Trail(NamedTuple):
    """Where to look for a rule's faults."""

    rule: str
    start: int  # the commit in which the paths have these names, counted from the change's own
    paths: frozenset[str]


class _View(NamedTuple):
    """What the rule says at a later commit."""

    report: Report
    paths: dict[str, str | None]  # the trail's, as they are named there
    found: dict[object, Fate]  # by fingerprint, and by path and symbol


def fates_of(request: Request, report: Report, later: Sequence[str]) -> list[Fate]:
    """`request` gave `report`. `later` are the commits after its head, the oldest first."""
    if not report.findings:
        return []
    with opened(request) as (change, configuration, rules):
        own = {path for file in change.files for path in (file.old_path, file.new_path) if path}
        involved = frozenset(own | {finding.path for finding in report.findings if finding.path})
        follower = _Follower(request, report, later, change, configuration, rules)
        return [follower.fate(each, _Trail(each.rule, 0, involved)) for each in report.findings]


@dataclass
class _Follower:
    request: Request
    report: Report
    later: Sequence[str]
    change: Change
    configuration: Configuration
    rules: Mapping[str, Reporter]

    def __post_init__(self) -> None:
        # The findings of a change mostly share these answers.
        self.tree, self.view = cache(self._tree), cache(self._view)
        self.arrivals, self.lost_lines = cache(self._arrivals), cache(self._lost_lines)

    def fate(self, finding: Finding, trail: _Trail) -> Fate:
        try:
            fate = self._follow(finding, trail)
        except (ReviewError, Unreadable) as error:
            fate = Fate(fingerprint="", status="unknown", reason=str(error))
        return fate.model_copy(update={"fingerprint": finding.fingerprint})

    def _follow(self, finding: Finding, trail: _Trail) -> Fate:
        if finding.path is None:
            raise ReviewError("it is not in a file")
        last = len(self.later)
        seen = self._seen(finding, trail, last) if last else None
        if seen or trail.start == last:
            return seen or _sighting(finding, waived=False)
        steps = range(last + 1)
        at = bisect_left(
            steps, True, trail.start + 1, key=lambda n: not self._seen(finding, trail, n)
        )
        path = self.view(trail, at).paths[finding.path]
        onward, arrivals = self.arrivals(trail, at)
        for trait in _traits(finding, path):
            if heir := arrivals.get(trait):  # its code was moved, or its function renamed
                return self._follow(heir, onward)
        lost = self.lost_lines(trail.start, finding.path, at, path) if path else ()
        fixed = path is not None and finding.line not in lost
        commit = self.later[at - 1]
        return Fate(fingerprint="", status="removed", commit=commit, commits=at, fixed=fixed)

    def _seen(self, finding: Finding, trail: _Trail, at: int) -> Fate | None:
        then, paths, found = self.view(trail, at)
        path = paths[finding.path or ""]
        if seen := found.get(finding.fingerprint) or found.get((path, finding.symbol)):
            return seen
        if path is None:
            return None
        # A rule that did not look has not seen the fault go.
        for idle in then.not_applicable:
            raise ReviewError(f"the rule does not run on a later commit: {idle.reason}")
        # Trouble in the change's other files, or that was there before, hides nothing.
        cited = {paths.get(step.place.path or "") for step in finding.evidence if step.place}
        old = {gap.path for gap in self.report.not_checked if gap.rule == finding.rule}
        for gap in then.not_checked:
            is_beside = gap.path not in cited and gap.path in paths.values()
            if gap.path in (None, path) or not (is_beside or gap.path in old):
                where = f" {gap.path}:" if gap.path else ""
                raise ReviewError(f"a later commit could not be checked:{where} {gap.reason}")
        return None

    def _tree(self, at: int) -> Snapshot:
        return Snapshot.of(self.change.repository, self.later[at - 1]) if at else self.change.head

    def _since(self, start: int, at: int) -> Change:
        return Change(self.tree(start), self.tree(at), self.tree(start))

    def _view(self, trail: _Trail, at: int) -> _View:
        change, head, since = self.change, self.tree(at), self._since(trail.start, at)
        paths = {path: since.head_path(path) for path in trail.paths}
        whole = Change(change.base, head, change.base_tip, tuple(self.later[at - 1 : at]))
        # So that silenced is not taken for mended.
        silencers = (
            rule.silenced_by_files if isinstance(rule := self.rules[trail.rule], Rule) else None
        )
        settings = [file.path for file in silencers(whole)] if silencers else []
        narrow = whole.narrowed({*trail.paths, *settings, *filter(None, paths.values())})
        request = replace(self.request, select=[trail.rule])
        then = review_change(narrow, request, self.configuration, self.rules)
        every = [(each, False) for each in then.findings] + [(e.finding, True) for e in then.waived]
        found: dict[object, Fate] = {}
        for each, waived in every:
            found[each.fingerprint] = found[each.path, each.symbol] = _sighting(each, waived=waived)
        return _View(then, paths, found)

    def _arrivals(self, trail: _Trail, at: int) -> tuple[_Trail, dict[object, Finding]]:
        """What a commit newly brings, by trait, and the trail that leads on from there."""
        files = self._since(at - 1, at).files
        touched = (path for file in files for path in (file.old_path, file.new_path))
        paths = {*trail.paths, *self.view(trail, at).paths.values(), *touched}
        onward = _Trail(trail.rule, at, frozenset(filter(None, paths)))
        now = self.view(onward, at).report
        if not (every := [*now.findings, *(each.finding for each in now.waived)]):
            return onward, {}
        before = self.view(onward, at - 1).found
        new = [each for each in every if each.path and each.fingerprint not in before]
        onward = onward._replace(paths=onward.paths | {each.path or "" for each in new})
        traits = ((t, e) for e in new for path in (e.path, None) for t in _traits(e, path))
        return onward, dict(traits)

    def _lost_lines(self, start: int, old: str, at: int, new: str) -> set[int]:
        """Those inside functions that are gone. To delete a dead helper is still its fix."""
        if not old.endswith(".py"):
            return set()
        try:
            before, after = read_module(self.tree(start), old), read_module(self.tree(at), new)
        except Unreadable:  # the finding may be just that
            return set()
        kept = set(map(after.qualified_name, after.functions()))
        gone = (each for each in before.functions() if before.qualified_name(each) not in kept)
        return {line for each in gone for line in lines_of(each)[1:]}


def _sighting(finding: Finding, *, waived: bool) -> Fate:
    path, line = finding.path, finding.line
    return Fate(fingerprint="", status="still-there", path=path, line=line, waived=waived)


def _traits(finding: Finding, path: str | None) -> list[object]:
    """By which a fault is known under another identity. `path` is None if its file is gone."""
    line = (finding.excerpt or "").strip()
    return [*[line] * bool(line), (path, finding.summary if path else finding.symbol)]
