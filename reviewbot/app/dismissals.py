"""Apply maintainers' dismissals to a report."""

from reviewbot.app.renames import lineage_of
from reviewbot.app.store import Dismissal, Key, Store
from reviewbot.model import Finding, NotChecked, Place, Report, Waived
from reviewbot.prose import code


def with_dismissals(report: Report, store: Store, key: Key) -> Report:
    if not (dismissals := store.dismissals(key)):
        return report
    lineage = lineage_of(store, key)

    def of(each: Finding | NotChecked) -> Dismissal | None:
        """A run and the merge queue know it by today's path."""
        return dismissals.get(lineage.name_of(each) or "") or dismissals.get(each.fingerprint or "")

    standing, waived = [], list(report.waived)
    for finding in report.findings:
        if (dismissal := of(finding)) is None:
            standing.append(finding)
            continue
        by, reason, head = dismissal
        place = Place(commit=head)
        waived.append(
            Waived(finding=finding, reason=reason, source="dismissal", place=place, by=by)
        )
    gaps = tuple(_gap(gap, of(gap)) for gap in report.not_checked)
    update = {"findings": tuple(standing), "waived": tuple(waived), "not_checked": gaps}
    return report.model_copy(update=update)


def _gap(gap: NotChecked, dismissal: Dismissal | None) -> NotChecked:
    if dismissal is None:
        return gap
    reason = f": {code(dismissal.reason)}" if dismissal.reason else ""
    return gap.set_aside(f"dismissed by {code(dismissal.by)}{reason}")
