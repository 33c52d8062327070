"""Turn rows, each of one step, into series. Every format that logs step by step ends here."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from reviewbot.golden.meanings import is_label, plain, varies
from reviewbot.golden.series import ForeignGolden, Place, Series, UnknownFormat, number
from reviewbot.prose import code

# Best first. Weights & Biases' `_step` counts the calls to its logger.
_STEPS = (
    *("step", "global_step", "iteration", "iter", "iter_num", "train_step", "current_steps"),
    *("steps", "_step", "epoch"),
)
LAST_STEP = 10**9  # where no name says which it is, a greater number is the time of day
# These say where or when a row was logged.
_BOOKKEEPING = re.compile(
    r"time_?stamp|date(_?time)?|wall_time|relative_time_\w+|unnamed_\d+|(run_|job_)?(id|name)"
    r"|pid|eta_seconds|remaining_time"
)
_SPLITS = ("split", "mode", "phase", "stage")
_NOT_LOGGED = frozenset(("", "-", "null", "none", "na", "n/a", "#n/a", "no log"))
# As Python prints a tensor, a NumPy number or a list of one.
_WRAPPED = re.compile(r"(?:tensor\(|np\.float\d+\(|(?=\[))\[?([^][(),]+)(?:\]|\]?(?:, \w+=.*)?\))")
# A column of these is no column of labels, to be passed over.
_WITH_A_UNIT = re.compile(
    r"[-+(~$']?\d[\d.,']*(e[-+]?\d+)?\s?([-%)kx]|[mµun]?s|sec|min|h|[kmgt]i?b|\w+/s|tflops?)?",
    re.IGNORECASE,
)


class Row(NamedTuple):
    place: Place
    step: object
    cells: Mapping[str, object]  # numbers, text, or None, as they were written


@dataclass
class _Column:
    values: dict[int, float] = field(default_factory=dict)
    superseded: dict[int, float] = field(default_factory=dict)
    places: dict[int, Place] = field(default_factory=dict)
    latest: int | None = None
    text: tuple[object, Place] | None = None  # the first cell that is no number


def step_names(names: Iterable[str]) -> list[str]:
    """Those that may number the steps, best first. An epoch does only where nothing else can."""
    spelled = {name: name if name == "_step" else plain(name) for name in names}
    found = sorted((_STEPS.index(s), name) for name, s in spelled.items() if s in _STEPS)
    return [name for rank, name in found if _STEPS[rank] != "epoch" or rank == found[0][0]]


def numbered(records: Sequence[tuple[Place, Mapping[str, object]]]) -> Iterator[Row]:
    """Each record with the step that it names."""
    names = step_names(dict.fromkeys(name for _, cells in records for name in cells))
    if not names:
        raise UnknownFormat("names no `step` in its records")
    complete = (n for n in names if not any(_is_blank(cells.get(n)) for _, cells in records))
    key = next(complete, names[0])
    rows = [Row(place, cells.get(key), _by_metric(cells)) for place, cells in records]
    for column in _SPLITS:
        named = {each for row in rows if isinstance(each := row.cells.get(column), str)}
        if "train" in named and len(named) > 1:
            return (_by_split(row, column) for row in rows)
    return iter(rows)


def _by_split(row: Row, column: str) -> Row:
    """The loss of a validation row is no point of the training curve."""
    if (split := row.cells.get(column)) in ("train", "", None):
        return row
    metrics = {name: cell for name, cell in row.cells.items() if _is_metric(name)}
    return row._replace(cells={f"{split}/{name}": cell for name, cell in metrics.items()})


def _by_metric(cells: Mapping[str, object]) -> Mapping[str, object]:
    """A long table, as MLflow and TensorBoard's data frames give, names a metric in each row."""
    tag = cells.get("tag") or cells.get("key") or cells.get("metric")
    if tag and isinstance(tag, str) and "value" in cells:
        return {tag if name == "value" else name: cell for name, cell in cells.items()}
    return cells


def collect(
    rows: Iterable[Row], *, is_one_logger: bool = False, is_one_run: bool = False
) -> Iterator[Series]:
    """A run that resumes goes back some steps, and its values stand. Other repeats are refused.

    Two rows in turn for one step may be two ranks or data sets, unless `is_one_logger`. Where
    the format holds only one run, any step may come again.
    """
    columns: dict[str, _Column | None] = {}
    stepless, first = [], None
    for row in rows:
        if _is_blank(row.step):
            stepless.append(row)
            continue
        step = _step(row)
        first = step if first is None else first
        for metric, cell in row.cells.items():
            if metric not in columns:
                columns[metric] = _Column() if _is_metric(metric) else None
            if (column := columns[metric]) is None:
                continue
            if (value := cell if type(cell) is float else as_number(cell)) is None:
                if not (column.text or _is_blank(cell)):
                    column.text = cell, row.place
                continue
            if (
                step in column.values
                and not is_one_run
                and repr(column.values[step]) != repr(value)
            ):
                is_restart = step == first and not (is_one_logger and varies(metric))
                if is_restart or (step == column.latest and not is_one_logger):
                    what = f"has two values of {code(metric)} for step {step}"
                    raise _refusal(f"{what}, as if of several runs, ranks or epochs", row.place)
            if step in column.values:
                column.superseded.setdefault(step, column.values[step])
            column.values[step], column.places[step], column.latest = value, row.place, step
    kept = {metric: column for metric, column in columns.items() if column}
    for place, _, cells in stepless:  # a line of settings may have no step
        for metric, cell in cells.items():
            if metric in kept and as_number(cell) is not None:
                raise _refusal(f"has no step for a value of {code(metric)}", place)
    for metric, column in kept.items():
        if column.text and is_label(metric):
            continue
        if column.text and (column.values or _WITH_A_UNIT.fullmatch(str(column.text[0]).strip())):
            what = f"{_shown(column.text[0])}, which is not a plain number,"
            raise _refusal(f"has {what} for {code(metric)}", column.text[1])
        if values := dict(sorted(column.values.items())):
            yield Series(
                metric, None, "steps", values, superseded=column.superseded, places=column.places
            )


def as_number(cell: object) -> float | None:
    if isinstance(cell, str) and cell.endswith((")", "]")) and (match := _WRAPPED.fullmatch(cell)):
        cell = match[1]
    if isinstance(cell, str) and "_" not in cell:
        try:
            return float(cell.replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            pass
    return number(cell)


def _is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and cell.strip().lower() in _NOT_LOGGED)


def _is_metric(name: str) -> bool:
    word = plain(name)
    is_clock = name == "_runtime" or _BOOKKEEPING.fullmatch(word)
    return not (is_clock or word in _STEPS)


def _step(row: Row) -> int:
    step = as_number(row.step)
    if step is None or not step.is_integer() or not 0 <= step < 2**53:
        raise _refusal(f"has {_shown(row.step)} for a step", row.place)
    return int(step)


def _shown(cell: object) -> str:
    return code(cell if isinstance(cell, str) else json.dumps(cell), 40)


def _refusal(reason: str, place: Place) -> ForeignGolden:
    if isinstance(place, int):
        return ForeignGolden(reason, place)
    return ForeignGolden(f"{reason}, in entry {code('.'.join(place))}")
