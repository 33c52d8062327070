"""The summary's account of what stands behind it, in Markdown: in view, and folded."""

from collections.abc import Iterator

from reviewbot.model import Place, Report, Run, Submodule
from reviewbot.prose import code
from reviewbot.render import coverage
from reviewbot.render.blocks import bullets, link
from reviewbot.render.claims import ledger
from reviewbot.render.escape import cell, fenced, inline
from reviewbot.render.runs import ran_code, run_details, run_line, table_of_tests


def what_it_shows(report: Report) -> list[str]:
    """A job that was skipped had nothing to do, or else is among what was not checked."""
    runs = [f"The job {run_line(run)}" for run in report.runs if run.status != "skipped"]
    said = [*ledger(report), *runs, report.not_exercised or "", *coverage.model_lines(report)]
    lines = [*map(inline, filter(None, said)), *(_pin(report, each) for each in report.submodules)]
    read = f"{coverage.checked(report)}." + " No code was run." * (not ran_code(report))
    if not lines:
        return [inline(read)]
    return ["### What the evidence shows", bullets([*lines, inline(read)])]


def _pin(report: Report, each: Submodule) -> str:
    old, new = (
        link(report, Place(commit=pin, submodule=each.path, repository_url=each.repository_url))
        if pin
        else "none"
        for pin in (each.old, each.new)
    )
    fate = "; ".join(filter(None, [coverage.movement(each), coverage.unsure_commits(each)]))
    return f"Submodule {inline(code(each.path))}, {old} → {new}: {inline(fate)}."


def what_ran(run: Run) -> Iterator[str]:
    yield inline(run_line(run))
    if rows := table_of_tests(run):
        cells = (f"| {cell(inline(file))} | {cell(inline(result))} |" for file, result in rows)
        yield "\n".join(["| File | Result |", "|---|---|", *cells])
    yield bullets(map(inline, run_details(run)))
    if run.log_tail:
        yield fenced(run.log_tail.split("\n"), "text")
