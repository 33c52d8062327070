"""Apply maintainers' dismissals to a report."""

from collections.abc import Mapping

from reviewbot.app.store import Dismissal
from reviewbot.model import NotChecked, Place, Report, Waived
from reviewbot.prose import code


def with_dismissals(report: Report, dismissals: Mapping[str, Dismissal]) -> Report:
    standing, waived = [], list(report.waived)
    for finding in report.findings:
        if (dismissal := dismissals.get(finding.fingerprint)) is None:
            standing.append(finding)
            continue
        by, reason, head = dismissal
        place = Place(commit=head)
        waived.append(
            Waived(finding=finding, reason=reason, source="dismissal", place=place, by=by)
        )
    gaps = tuple(_gap(gap, dismissals.get(gap.fingerprint or "")) for gap in report.not_checked)
    update = {"findings": tuple(standing), "waived": tuple(waived), "not_checked": gaps}
    return report.model_copy(update=update)


def _gap(gap: NotChecked, dismissal: Dismissal | None) -> NotChecked:
    if dismissal is None:
        return gap
    reason = f": {code(dismissal.reason)}" if dismissal.reason else ""
    return gap.set_aside(f"dismissed by {code(dismissal.by)}{reason}")
