"""JSON lines and CSV as columns. Unlike a metric file's reader, this drops no cell."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d+)?([eE][+-]?\d{1,2})?")


def read_columns(name: str, lines: Iterable[str]) -> dict[str, dict[int, object]]:
    """Each column by row, from 1. Empty if the lines are no table."""
    separator = {"csv": ",", "tsv": "\t"}.get(name.lower().rpartition(".")[2])
    columns: dict[str, dict[int, object]] = {}
    try:
        records = _rows(lines, separator) if separator else map(json.loads, filter(None, lines))
        for row, record in enumerate(records, 1):
            if not record or not isinstance(record, dict):
                return {}
            for key, cell in record.items():
                columns.setdefault(key, {})[row] = cell
    except (ValueError, RecursionError, csv.Error):
        return {}
    return columns


def _rows(lines: Iterable[str], separator: str) -> Iterator[dict[str, Any]]:
    rows = csv.reader((f"{line}\n" for line in lines), delimiter=separator, strict=True)
    header = next(rows, [])
    if len(header) > 1 and len(set(header)) == len(header) and not any(map(_NUMBER.match, header)):
        for row in filter(None, rows):
            cells = (json.loads(cell) if _NUMBER.fullmatch(cell) else cell for cell in row)
            yield dict(zip(header, cells, strict=True))
