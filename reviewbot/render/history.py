"""A replay, as text and as Markdown. Both end with what became of the findings."""

from collections.abc import Iterator

from reviewbot.engine.history import History, Item, Outcomes, Remaining, Replayed, items_of
from reviewbot.model import Place, Report
from reviewbot.prose import code, count, listing
from reviewbot.render import links
from reviewbot.render.blocks import bullets, cite, folded, joined, link, place_of
from reviewbot.render.escape import harmless_in_a_log, inline, printable

_COLUMNS = (
    *("Rule", "Changes", "Blockers", "Warnings", "Notes"),
    *("Fixed", "Deleted", "Still there", "Unknown", "Not checked"),
)
_NOTES_LISTED = 10


def history_text(history: History) -> str:
    blocks = [list(_change_text(change)) for change in history.changes]
    if rows := _rows(history):
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        cells = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
        blocks.append(list(map("  ".join, cells)))
    blocks += [_totals(history), list(_outcomes(history))]
    listed, rest = _still_there(history)
    for each in listed:
        where = links.label(Place(path=each.path, line=each.line))
        blocks[-1].append(f"  {each.severity}[{each.rule}]: {each.summary}")
        blocks[-1].append(f"    {where}{_remarks(each)}, since {each.head[:9]}")
    blocks[-1] += [f"  {rest}"] * bool(rest)
    return harmless_in_a_log(joined("\n".join(map(printable, block)) for block in blocks)) + "\n"


def _change_text(change: Replayed) -> Iterator[str]:
    if change.error or change.fates:
        yield f"{change.head[:9]} {change.subject}"
    if change.report is None:
        yield f"  not reviewed: {change.error}"
    for item in items_of(change):
        first, place = item.topic.first, place_of(item.topic.first)
        yield f"  {first.severity}[{first.rule}]: {item.topic.summary}"
        where = f"{links.label(place)}{_more(len(item.fates))}: " if place else ""
        yield f"    {where}{_fate(item)} {(item.fate.commit or '')[:9]}".rstrip()


def history_markdown(history: History) -> str:
    changes = joined(block for change in history.changes for block in _change_markdown(change))
    blocks = ["## reviewbot replay", folded("Each change with a finding or a failure", changes)]
    if rows := _rows(history):
        ruled = [rows[0], ["---", *["--:"] * (len(_COLUMNS) - 1)], *rows[1:]]
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in ruled))
    blocks += [bullets(map(inline, _totals(history))), *map(inline, _outcomes(history))]
    report = next(change.report for change in history.changes if change.report)
    listed, rest = _still_there(history)
    lines = (
        f"{each.severity}, {each.rule}: {inline(each.summary)} "
        f"{link(report, Place(path=each.path, line=each.line, commit=history.changes[0].head))}"
        f"{_remarks(each)}, since {link(report, Place(commit=each.head))}"
        for each in listed
    )
    return harmless_in_a_log(joined([*blocks, bullets(lines), rest])) + "\n"


def _change_markdown(change: Replayed) -> Iterator[str]:
    subject = inline(code(change.subject))
    if (report := change.report) is None:
        yield f"### `{change.head[:9]}` {subject}"
        yield inline(f"Not reviewed: {change.error}")
    elif report.findings:
        yield f"### {link(report, Place(commit=change.head))} {subject}"
        yield bullets(_item_markdown(report, item) for item in items_of(change))


def _item_markdown(report: Report, item: Item) -> str:
    first, commit = item.topic.first, item.fate.commit
    where = cite(report, place_of(first)) + _more(len(item.fates))
    by = f" {link(report, Place(commit=commit))}" if commit else ""
    said = f"{first.severity}, {first.rule}: {inline(item.topic.summary)}{where}"
    return f"{said} **{inline(_fate(item))}**{by}"


def _more(places: int) -> str:
    return f" and {places - 1} more" * (places > 1)


def _remarks(each: Remaining) -> str:
    return _more(each.places) + ", waived" * each.waived


def _fate(item: Item) -> str:
    fate = item.fate
    return {
        "fixed": f"fixed after {_span(fate.days or 0, fate.commits or 0)} by",
        "deleted": "not fixed, but deleted with its file or function by",
        "still-there": "still there" + ", waived" * fate.waived,
        "unknown": f"not followed, as {fate.reason}",
    }[fate.outcome]


def _span(days: float, commits: float) -> str:
    amounts = {"day": round(days, 1), "commit": commits}
    return " and ".join(f"{n:g} {unit}{'s' * (n != 1)}" for unit, n in amounts.items())


def _rows(history: History) -> list[list[str]]:
    rows = []
    for each in history.summary.rules:
        own = each.outcomes
        fates = own.fixed, own.deleted, own.still_there, own.unknown
        numbers = each.changes, *own.severities.values(), *fates, each.not_checked
        rows.append([each.rule, *map(str, numbers)])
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


def _outcomes(history: History) -> Iterator[str]:
    every, grave = history.summary.outcomes, history.summary.outcomes_without_notes
    if not every.findings:
        yield "No findings."
        return
    kinds = [count(number, severity) for severity, number in every.severities.items() if number]
    yield f"{count(every.findings, 'finding')}: {listing(kinds)}."
    yield f"Later fixed: {_fixed(every)}."
    if 0 < grave.findings < every.findings:
        yield f"Of the blockers and warnings: {_fixed(grave)}."
    if every.deleted:
        yield f"Deleted with their file or function, which is no fix: {every.deleted}."
    if every.unknown:
        yield f"Could not be followed: {every.unknown}."
    yield f"Still in the tree: {every.still_there or 'none'}."


def _fixed(own: Outcomes) -> str:
    after = f", after a median of {_span(own.median_days or 0, own.median_commits or 0)}"
    return f"{own.fixed} of {own.findings}" + after * bool(own.fixed)


def _still_there(history: History) -> tuple[list[Remaining], str]:
    """Every blocker and warning and the newest notes, then a sentence for the other notes."""
    every = list(history.summary.still_there)
    most = history.summary.outcomes_without_notes.still_there + _NOTES_LISTED
    rest = f"And {count(len(every) - most, 'more note')}, listed above." * (len(every) > most)
    return every[:most], rest
