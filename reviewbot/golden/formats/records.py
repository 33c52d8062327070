"""JSON that holds a record for each step: as lines, in a list, or keyed by step."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeGuard

from reviewbot.golden.formats.by_metric import STEP, read_entry
from reviewbot.golden.formats.rows import LAST_STEP, Row, collect, numbered, step_names
from reviewbot.golden.series import UNNAMED, ForeignGolden, MalformedGolden, Place, Series
from reviewbot.prose import code

_LONGEST_NAME = 500


def read_json_lines(text: str) -> Iterator[Series]:
    records: list[tuple[Place, Mapping[str, object]]] = []
    for line, written in enumerate(text.split("\n"), 1):
        if not written.strip():
            continue
        try:
            record = json.loads(written)
        except json.JSONDecodeError as error:
            raise MalformedGolden(f"is not valid JSON Lines ({error.msg})", line) from None
        if not isinstance(record, dict):
            raise ForeignGolden("has a line that is no JSON object", line)
        records.append((line, dict(_flat(record))))
    return collect(numbered(records))


def read_document(document: object) -> Iterator[Series]:
    if not document or not isinstance(document, dict | list):
        raise MalformedGolden("holds no metrics")
    if isinstance(document, dict):
        return _object(document)
    if _is_history(document):
        return collect(_history(document))
    if all(map(_is_point, document)) and any(type(each[-1]) is float for each in document):
        points = enumerate(document)
        return collect(Row((str(at),), each[-2], {UNNAMED: each[-1]}) for at, each in points)
    if any(isinstance(each, dict | list) for each in document):
        return (each for at, entry in enumerate(document) for each in read_entry(str(at), entry))
    rows = (Row((str(at),), at + 1, {UNNAMED: each}) for at, each in enumerate(document))
    return (replace(each, form="unnumbered") for each in collect(rows))


def _object(document: dict[str, Any]) -> Iterator[Series]:
    if "log_history" in document:  # Hugging Face's Trainer, whose other keys are settings
        if not _is_history(history := document["log_history"]):
            raise MalformedGolden("has no steps in its `log_history`")
        yield from collect(_history(history, "log_history"), is_one_run=True)
        return
    if _is_data_frame(document):
        raise ForeignGolden('is a data frame by row numbers; save it with `orient="records"`')
    path: tuple[str, ...] = ()
    for key in ("baseline", "current"):  # Megatron-Bridge reads the first of these snapshots
        if not path and isinstance(inner := document.get(key), dict) and _by_step(inner, True):
            document, path = inner, (key,)
    if columns := _columns(document):
        yield from _of_columns(columns, path)
        document = {key: entry for key, entry in document.items() if key not in columns}
    by_step = _by_step(document, bool(path))
    yield from (replace(each, is_keyed_by_step=True) for each in collect(_keyed(by_step, *path)))
    for key, entry in document.items():
        if key in by_step:
            continue
        if rows := _inner_rows(entry, *path, key):
            yield from (replace(each, metric=f"{key}/{each.metric}") for each in collect(rows))
        else:
            for each in read_entry(key, entry):
                places = dict.fromkeys(each.values, (*path, key)) if path else {}
                yield replace(each, places=places)


def _is_data_frame(document: dict[str, Any]) -> bool:
    """As pandas saves one, in which the rows' numbers would pass for steps."""
    steps = next((document[name] for name in step_names(document) if name != "epoch"), None)
    if isinstance(steps, dict) and [*steps] == [*map(str, range(len(steps)))]:
        return any(type(step) is int and str(step) != row for row, step in steps.items())
    return document.keys() >= {"columns", "data"}


def _is_point(entry: object) -> bool:
    """A step and a value. TensorBoard's download has the time of day before them."""
    match entry:
        case [int(), _]:
            return True
        case [float(time), int(), _]:
            return time > LAST_STEP
    return False


def _columns(document: dict[str, Any]) -> dict[str, list[Any]]:
    """A list of steps, and the lists that are as long."""
    lists = {key: entry for key, entry in document.items() if isinstance(entry, list)}
    steps = next((lists[name] for name in step_names(lists)), [])
    if {type(step) for step in steps} != {int} or len(set(steps)) < len(steps):
        return {}
    return {
        key: entry
        for key, entry in lists.items()
        if len(entry) == len(steps) and not any(isinstance(each, dict | list) for each in entry)
    }


def _of_columns(columns: dict[str, list[Any]], path: tuple[str, ...]) -> Iterator[Series]:
    steps = columns[step_names(columns)[0]]
    return collect(
        Row((*path, key, str(at)), steps[at], {key: cell})
        for key, column in columns.items()
        for at, cell in enumerate(column)
    )


def _by_step(document: dict[str, Any], needs_records: bool) -> dict[str, dict[str, Any]]:
    """The entries whose keys are steps. An inference golden numbers its requests alike."""
    entries = {key: entry for key, entry in document.items() if STEP.fullmatch(key)}
    records = [entry for entry in entries.values() if isinstance(entry, dict)]
    if not records:
        is_curve = not needs_records and not any(isinstance(e, list) for e in entries.values())
        return {key: {UNNAMED: entry} for key, entry in entries.items()} if is_curve else {}
    fields = [(name, value) for record in records for name, value in record.items()]
    is_inference = any(isinstance(v, list) or name == "generated_text" for name, v in fields)
    if is_inference and not any("loss" in name and type(v) is float for name, v in fields):
        return {}
    return {key: entry for key, entry in entries.items() if isinstance(entry, dict)}


def _inner_rows(entry: object, *path: str) -> Iterator[Row] | None:
    """Records under a key of their own, such as `history` or `steps`."""
    if isinstance(entry, dict) and entry and len(_by_step(entry, True)) == len(entry):
        return _keyed(entry, *path)
    return _history(entry, *path) if _is_history(entry) else None


def _keyed(records: dict[str, dict[str, Any]], *path: str) -> Iterator[Row]:
    return (Row((*path, step), step, dict(_flat(each))) for step, each in records.items())


def _is_history(entry: object) -> TypeGuard[list[dict[str, Any]]]:
    return (
        isinstance(entry, list)
        and all(isinstance(record, dict) for record in entry)
        and bool(step_names({name for record in entry for name in record}))
    )


def _history(records: list[dict[str, Any]], *path: str) -> Iterator[Row]:
    return numbered([((*path, str(at)), dict(_flat(each))) for at, each in enumerate(records)])


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    """`{"train": {"loss": 1}}` is `train/loss`."""
    if len(prefix) > _LONGEST_NAME:
        raise ForeignGolden(f"has a name too long to read, {code(prefix, 40)}")
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}/")
        elif isinstance(value, list):
            yield from _flat({str(at): each for at, each in enumerate(value)}, f"{prefix}{name}/")
        else:
            yield prefix + name, value
