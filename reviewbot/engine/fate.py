"""Whether a later commit removed the fault of a finding.

The finding's rule is run from the finding's own base to a later commit. It starts only from the
files that had a part in the finding, but sees both whole trees.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from reviewbot.engine.history import Fate
from reviewbot.engine.review import Request, opened, review_change
from reviewbot.errors import ReviewError
from reviewbot.model import Finding, Report
from reviewbot.repo.change import Change
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Rule


def fates_of(request: Request, report: Report, later: Sequence[str]) -> list[Fate]:
    """`request` gave `report`. `later` are the commits after its head, the oldest first."""
    if not report.findings:
        return []
    with opened(request) as (change, configuration, rules):
        own = {path for file in change.files for path in (file.old_path, file.new_path) if path}
        involved = own | {finding.path for finding in report.findings if finding.path}

        @cache
        def look(rule: str, commit: str) -> tuple[Report, dict[str, str | None]]:
            head = Snapshot.of(change.repository, commit)
            since = Change(change.head, head, change.head)
            paths = {path: since.head_path(path) for path in involved}
            whole = Change(change.base, head, change.base_tip, (commit,))
            # So that silenced is not taken for mended.
            silencers = known.silenced_by_files if isinstance(known := rules[rule], Rule) else None
            settings = [file.path for file in silencers(whole)] if silencers else []
            narrow = whole.narrowed({*involved, *settings, *filter(None, paths.values())})
            return review_change(
                narrow, replace(request, select=[rule]), configuration, rules
            ), paths

        def is_gone(finding: Finding, commit: str) -> bool:
            then, paths = look(finding.rule, commit)
            path = paths[finding.path or ""]
            wanted = finding.fingerprint, (path, finding.symbol)
            found = (*then.findings, *(each.finding for each in then.waived))
            if any(e.fingerprint in wanted or (e.path, e.symbol) in wanted for e in found):
                return False
            if path is not None:
                # Trouble in the change's other files, or that was there before, hides nothing.
                cited = {step.place.path for step in finding.evidence if step.place}
                beside = {paths[each] for each in involved - cited}
                old = {gap.path for gap in report.not_checked if gap.rule == finding.rule}
                _require_checked(then, despite=(beside | old) - {None, path})
            return True

        def fate(finding: Finding) -> Fate:
            name = finding.fingerprint
            if finding.path is None:
                return Fate(fingerprint=name, status="unknown", reason="it is not in a file")
            try:
                if not later or not is_gone(finding, later[-1]):
                    return Fate(fingerprint=name, status="still-there")
                index = bisect_left(later, True, key=lambda commit: is_gone(finding, commit))
                return Fate(fingerprint=name, status="removed", commit=later[index])
            except ReviewError as error:
                return Fate(fingerprint=name, status="unknown", reason=str(error))

        return list(map(fate, report.findings))


def _require_checked(report: Report, despite: set[str | None]) -> None:
    """A rule that could not look has not seen the fault go."""
    for gap in report.not_checked:
        if gap.path not in despite:
            where = f" {gap.path}:" if gap.path else ""
            raise ReviewError(f"a later commit could not be checked:{where} {gap.reason}")
