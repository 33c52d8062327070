"""What the jobs did."""

import re

from reviewbot.model import Report, Run, TestedFile
from reviewbot.prose import code, count, listing

_DETAILS, _ROWS = 12, 12


def run_line(run: Run) -> str:
    kind = f"{run.kind}, emulated on a CPU" if run.emulated else run.kind
    return f"{code(run.job)} ({kind}) {run.status}. {run.summary}"


def run_details(run: Run) -> list[str]:
    """A failed job's details are in its finding."""
    page = [f"Its run is at {run.url}"] if run.url else []
    if run.device is None or run.status == "failed":
        return page
    cut = [f"{len(run.details) - _DETAILS} more lines are in the JSON report."]
    return [*run.details[:_DETAILS], *cut * (len(run.details) > _DETAILS), run.provenance, *page]


def table_of_tests(run: Run) -> list[tuple[str, str]]:
    """The table of what ran: files, or a number of them, each with its result."""
    ranked = sorted(run.tests, key=_dullness)
    shown = set(ranked[:_ROWS])
    rows = [(code(each.path), each.result) for each in run.tests if each in shown]
    if rest := ranked[_ROWS:]:
        rows.append((count(len(rest), "more file"), f"{sum(each.passed for each in rest)} passed"))
    if run.left_out:
        rows.append((listing([*map(code, run.left_out)], 2), "left out for time, in whole or part"))
    return rows


def _dullness(file: TestedFile) -> tuple[bool, bool]:
    """When the table is cut, failures are kept first, and then what did not simply pass."""
    has_failure = re.search(r"failed(?! at the base)|flaky", file.result)
    return not has_failure, file.result == f"{file.passed} passed"


def ran_code(report: Report) -> bool:
    return any(run.device for run in report.runs)
