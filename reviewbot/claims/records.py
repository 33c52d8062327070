"""A program's output that names each value, as in `duration (s): 52.3`, read as tables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

_NUMBER = r"[-+]?\d[\d,]{0,20}(?:\.\d{1,20})?(?:[eE][-+]?\d\d?)?(?<!,)"
_VALUE = rf"{_NUMBER}(?: ?/ ?\d{{1,12}})?(?: ?[A-Za-z%/]{{1,12}})??(?: \({_NUMBER}%\))?"
_ENDS = r"(?=$|[,|;]|\s{2}| [\w/]{1,30}[=:])"
_KEY = r"(?:[A-Za-z]|\d\d%)[\w/().%@-]{0,40}(?: [\w/().%@-]{1,30}){0,7}?"
_ENTRY = re.compile(rf"(?<![\w.])(?P<key>{_KEY}) {{0,40}}[:=]\s{{0,60}}(?P<value>{_VALUE}){_ENDS}")
_RATE = re.compile(rf"(?<![\w.])(?P<value>{_NUMBER}) (?P<key>(?:\w{{1,12}} )?\w{{1,12}}/s)\b")
_MAX_LINE = 400


@dataclass
class _Record:
    label: str
    values: dict[str, str] = field(default_factory=dict)
    lines: list[int] = field(default_factory=list)


def records(lines: Sequence[str]) -> Iterator[tuple[list[int], list[list[str]]]]:
    """Each table with the lines that it takes. A record ends where one of its names comes again."""
    found: list[_Record] = []
    current, label = _Record(""), ""
    for at, line in enumerate(each.strip() for each in lines):
        entries = _entries(line) if len(line) <= _MAX_LINE else []
        values = {each["key"]: each["value"] for each in entries}
        if len(entries) > 2:
            name = re.sub(r"[\d:.]{8,}", "", line[: entries[0].start()])  # less the time of day
            found.append(_Record(name.strip(" :|"), values, [at]))
        elif len(entries) == 1 and not any(map(str.isalnum, line[: entries[0].start()])):
            if not current.values or values.keys() & current.values.keys():
                found.append(current := _Record(label))
            current.values |= values
            current.lines.append(at)
        elif not re.search(r"[:=]\s*\d", line):
            label = line.strip("=-#: ")[:60] or label
    alike: dict[tuple[str, ...], list[_Record]] = {}
    for record in (each for each in found if len(each.values) > 2):
        alike.setdefault(tuple(record.values), []).append(record)
    for names, group in alike.items():
        rows = [[each.label, *each.values.values()] for each in group]
        yield [at for each in group for at in each.lines], [["", *names], *rows]


def _entries(line: str) -> list[re.Match[str]]:
    """None where a figure after the first is no entry's."""
    rates = [*_RATE.finditer(line)]
    entries = rates if len(rates) > 2 else [*_ENTRY.finditer(line)]
    ends = [*(each.start() for each in entries[1:]), len(line)]
    gaps = (line[each.end() : end] for each, end in zip(entries, ends, strict=False))
    is_a_row = entries and re.search(r"\s\s\d", line[: entries[0].start()])
    return [] if is_a_row or any(re.search(r"[\d+*\u00d7]", gap) for gap in gaps) else entries
