"""What the jobs did."""

from reviewbot.model import Report, Run
from reviewbot.prose import code

_DETAILS = 12


def run_line(run: Run) -> str:
    return f"{code(run.job)} ({run.kind}) {run.status}. {run.summary}"


def run_details(run: Run) -> list[str]:
    """A failed job's details are in its finding."""
    page = [f"Its run is at {run.url}"] if run.url else []
    if run.device is None or run.status == "failed":
        return page
    cut = [f"{len(run.details) - _DETAILS} more lines are in the JSON report."]
    return [*run.details[:_DETAILS], *cut * (len(run.details) > _DETAILS), run.provenance, *page]


def ran_code(report: Report) -> bool:
    return any(run.device for run in report.runs)
