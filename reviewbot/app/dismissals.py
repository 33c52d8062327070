"""Apply maintainers' dismissals to a report."""

from collections.abc import Mapping

from reviewbot.app.store import Dismissal
from reviewbot.model import Place, Report, Waived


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
    return report.model_copy(update={"findings": tuple(standing), "waived": tuple(waived)})
