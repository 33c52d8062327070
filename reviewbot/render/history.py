"""A replay, as text and as Markdown."""

from collections.abc import Iterator

from reviewbot.engine.history import Fate, History, Replayed
from reviewbot.model import SEVERITIES, Place, Report
from reviewbot.prose import code, count
from reviewbot.render import links
from reviewbot.render.blocks import bullets, joined, link, located, place_of
from reviewbot.render.escape import harmless_in_a_log, inline, printable

_COLUMNS = (
    *("Rule", "Changes", "Blockers", "Warnings", "Notes"),
    *("Removed later", "Still there", "Unknown", "Not checked"),
)


def history_text(history: History) -> str:
    blocks = [list(_change_text(change)) for change in history.changes]
    if rows := _rows(history):
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        cells = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
        blocks.append(list(map("  ".join, cells)))
    blocks.append(_totals(history))
    return harmless_in_a_log(joined("\n".join(map(printable, block)) for block in blocks)) + "\n"


def _change_text(change: Replayed) -> Iterator[str]:
    if change.error or change.fates:
        yield f"{change.head[:9]} {change.subject}"
    if change.report is None:
        yield f"  not reviewed: {change.error}"
        return
    for finding, fate in zip(change.report.findings, change.fates, strict=True):
        yield f"  {finding.severity}[{finding.rule}]: {finding.summary}"
        where = f"{links.label(place)}: " if (place := place_of(finding)) else ""
        yield f"    {where}{_fate(fate)}" + (f" {fate.commit[:9]}" if fate.commit else "")


def history_markdown(history: History) -> str:
    blocks = ["## reviewbot replay", bullets(map(inline, _totals(history)))]
    if rows := _rows(history):
        ruled = [rows[0], ["---", *["--:"] * (len(_COLUMNS) - 1)], *rows[1:]]
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in ruled))
    for change in history.changes:
        subject = inline(code(change.subject))
        if (report := change.report) is None:
            blocks += [
                f"### `{change.head[:9]}` {subject}",
                inline(f"Not reviewed: {change.error}"),
            ]
        elif report.findings:
            blocks.append(f"### {link(report, Place(commit=change.head))} {subject}")
            blocks.append(bullets(_findings_markdown(report, change)))
    return harmless_in_a_log(joined(blocks)) + "\n"


def _findings_markdown(report: Report, change: Replayed) -> Iterator[str]:
    for finding, fate in zip(report.findings, change.fates, strict=True):
        by = f" {link(report, Place(commit=fate.commit))}" if fate.commit else ""
        said = f"{finding.severity}, {finding.rule}: {located(report, finding)}"
        yield f"{said} **{inline(_fate(fate))}**{by}"


def _fate(fate: Fate) -> str:
    words = {"removed": "removed by", "still-there": "still there"}
    return words.get(fate.status) or f"not followed, as {fate.reason}"


def _rows(history: History) -> list[list[str]]:
    rows = [
        [
            each.rule,
            str(each.changes),
            *(str(each.severities[severity]) for severity in SEVERITIES),
            *map(str, each.fates.values()),
            str(each.not_checked),
        ]
        for each in history.summary.rules
    ]
    return [list(_COLUMNS), *rows] if rows else []


def _totals(history: History) -> list[str]:
    totals = history.summary
    failed = f"; {totals.failed} more could not be reviewed" * bool(totals.failed)
    gaps = totals.silent_but_incomplete
    incomplete = f", of which {gaps} had something that could not be checked" * bool(gaps)
    calm = totals.without_blocker_or_warning
    return [
        f"Reviewed {count(totals.reviewed, 'change')}{failed}.",
        f"Silent on {totals.silent} ({totals.silent / totals.reviewed:.0%}){incomplete}.",
        f"No blocker or warning on {calm} ({calm / totals.reviewed:.0%}).",
        f"A review took {totals.median_seconds:.2f} s at the median, {totals.p95_seconds:.2f} s at "
        f"p95 and {totals.longest_seconds:.2f} s at most.",
        "Rules about a title, description or labels did not run: history does not hold those.",
    ]
