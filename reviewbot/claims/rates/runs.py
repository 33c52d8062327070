"""Sort the figures of a table or a sentence into runs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from reviewbot.claims.derived.words import divides_others
from reviewbot.claims.document import Table, without_dittos
from reviewbot.claims.html_tables import MAX_COLUMNS
from reviewbot.claims.rates.measurement import ANOTHER_SCALE, RATES, Quantity, Stated
from reviewbot.claims.rates.quantities import DERIVED, read_cell, read_header, read_prose

_CONTRAST = re.compile(
    r"\b(?:vs|versus|while|whereas|but|than|from|against|compared|baseline|before|after|main"
    r"|was|had|without|best|peak\w{0,3}|max|on|with|for)\b|;",
    re.I,
)
_ON_HARDWARE = re.compile(r"\bon (?=(?:\d{1,5} ?[x\u00d7]? ?)?(?:GPU|[A-Z]{1,2}\d\d))")
_LABEL_COLUMNS = 3
_MAX_KIN = 32  # figures of a sentence among which a total's share is looked for
_MAX_CELL = 300  # characters; a header or a dittoed cell is read again for every row


@dataclass(frozen=True)
class Run:
    figures: tuple[Stated, ...]
    label: str = ""  # the cells that name it
    # Each other cell of its row, under its header.
    cells: tuple[tuple[str, str], ...] = ()
    headers: str = ""  # above its figures


def runs_in_prose(text: str, found: Sequence[Stated]) -> list[Run]:
    runs = _paired(found)
    starts = [sorted(each.figure.start for each in run) for run in runs]
    # "A and B before, C and D after" pairs up clearly, and so do arrows. Other orders may not.
    one_by_one = all(earlier[-1] < later[0] for earlier, later in pairwise(starts))
    arrows = len(runs) > 1 and len(re.findall(r"\u2192|\bfrom\b", text)) == len(runs[0])
    if text.lower().split().count("on") == 1:  # one machine is no contrast
        text = _ON_HARDWARE.sub("   ", text)
    result = []
    for run, places in zip(runs, starts, strict=True):
        clear = not _CONTRAST.search(text, places[0], places[-1]) if one_by_one else arrows
        if one_by_one and len({each.quantity for each in run}) < len(run):  # a share and a total
            clear = clear and not re.search(r"\u2192| to ", text[places[0] : places[-1]])
        doubt = None if clear else "The figures may be of different runs."
        result.append(Run(tuple(replace(each, doubt=each.doubt or doubt) for each in run)))
    return result


def runs_in_table(table: Table) -> list[Run]:
    header, *rows = (tuple(c[:_MAX_CELL] for c in row) for row in (table.header, *table.rows))
    table = replace(table, header=header, rows=tuple(rows))
    turned = [] if any(map(read_header, header[1:])) else list(_turned(table))
    return [run for each in turned or [table] for run in _by_row(each)]


def _paired(found: Sequence[Stated]) -> list[tuple[Stated, ...]]:
    """The first of each quantity, then the second. Uneven series cannot be paired."""
    series: dict[tuple[Quantity, bool], list[Stated]] = defaultdict(list)
    for each in found:
        kin = [other for other in found[:_MAX_KIN] if other.quantity is each.quantity]
        is_total = _is_total(each, kin)
        series[each.quantity, is_total].append(replace(each, scope="total") if is_total else each)
    if len({len(each) for each in series.values()}) > 1:
        return [(each,) for each in found]
    for quantity in [quantity for quantity, is_total in series if is_total]:
        series[quantity, False] = [replace(each, scope="gpu") for each in series[quantity, False]]
    return list(zip(*(series[key] for key in sorted(series, key=lambda key: key[1])), strict=True))


def _is_total(stated: Stated, kin: Sequence[Stated]) -> bool:
    """Whether it stands beside one GPU's share of it. One of the two may leave its scope unsaid."""
    scopes, size = ("gpu", None, "total"), stated.figure.value * stated.units[0]
    shares = [each for each in kin if scopes.index(each.scope) < scopes.index(stated.scope)]
    return stated.quantity in RATES and any(
        (each.scope and stated.scope) or size > ANOTHER_SCALE * each.figure.value * each.units[0]
        for each in shares
    )


def _by_row(table: Table) -> Iterator[Run]:
    names = [read_header(header) for header in table.header]
    headers: dict[str, str] = defaultdict(str)
    for header, name in zip(table.header, names, strict=True):
        headers[name[1] if name else header] += f"{header}; "
    for row, above in zip(table.rows, without_dittos(table.rows), strict=True):
        if DERIVED.search(row[0]) and not re.search(r"\b(?:this|with|after) ", row[0], re.I):
            continue
        groups: dict[str, list[Stated]] = defaultdict(list)
        others = []
        for header, name, cell, filled in zip(table.header, names, row, above, strict=True):
            if name:
                groups[name[1]] += read_cell(name[0], cell)
            elif not DERIVED.search(header):
                # In a column that does not say so, a time could be of anything.
                inline = [s for s in read_prose(cell) if s.quantity is not Quantity.STEP_TIME]
                groups[header] += inline
                others += [] if inline else [(header, filled)]
        label = others[0][1] if others else ""
        remarks = " ".join(c.partition("(")[2] for c, n in zip(row, names, strict=True) if n)
        cells = (*others, (remarks, ""))
        for words, found in groups.items():
            for figures in _paired([replace(s, doubt=table.doubt or s.doubt) for s in found]):
                yield Run(figures, f"{label} {words}".strip(), cells, headers[words])


def _turned(table: Table) -> Iterator[Table]:
    """A table with its metrics down a column, as one table for each case with a run in each row."""
    for column in range(min(_LABEL_COLUMNS, len(table.header) - 1)):
        if any(read_header(row[column]) and not read_prose(row[column]) for row in table.rows):
            break
    else:
        return
    cases: dict[tuple[str, ...], list[tuple[str, ...]]] = defaultdict(list)
    for row, filled in zip(table.rows, without_dittos(table.rows), strict=True):
        cases[filled[:column]].append(row)
    for case, rows in cases.items():
        del rows[MAX_COLUMNS:]
        header = ("", *table.header[:column], *(row[column] for row in rows))
        runs = tuple(
            (table.header[index], *case, *(row[index] for row in rows))
            for index in range(column + 1, len(table.header))
            if not divides_others(table.header[index], table.header)
        )
        yield replace(table, header=header, rows=runs)
