"""The console log of Megatron-LM and Megatron-Bridge, as their `training_log` prints it.

A launcher may put anything before a line, such as a rank or the time.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from reviewbot.golden.formats.rows import Row, as_number, collect
from reviewbot.golden.meanings import is_loss
from reviewbot.golden.series import Series

HOLE = "\x1a"  # stands for a NUL byte, which a cluster's file system leaves where a write was lost
_ITERATION = r"iteration\s+(?P<step>\d{1,15})/\s*\d+\s*\|"
_VALIDATION = (
    r"validation(?P<suffix>-\S{1,80})? loss at iteration (?P<after>\d{1,15})"
    r"(?: on (?P<set>validation set|test set))? *\|"
)
# Ranks share the console, so one's line may run into another's.
_START = re.compile(rf"{_ITERATION}|{_VALIDATION}|\[Rank \d+\]|{HOLE}+")
_UTILIZATION = re.compile(r"GPU utilization: +(\d+\.\d+)(?:MODEL_)?TFLOP")
# By the name in Megatron-Bridge's goldens.
_MEMORY = {"alloc": "allocated", "max_alloc": "max-allocated", "max_reserved": "max-reserved"}


def is_console_log(text: str) -> bool:
    return bool(re.search(_ITERATION, text))


def read_console_log(text: str) -> Iterator[Series]:
    printed: dict[str, str] = {}
    rows, training = [], []
    for line, start, fields in _reports(text):
        cells: dict[str, object] = {}
        for name, value in fields:
            if start["after"] and not name.endswith(" value"):
                continue  # a perplexity, which only repeats the loss
            data = f"{start['set'] or 'validation'}{start['suffix'] or ''}"
            metric = name.removesuffix("value") + data if start["after"] else name
            if (found := as_number(value)) is not None:
                cells[metric] = found
                if metric not in printed and math.isfinite(found):
                    printed[metric] = value
        rows.append(Row(line, start["step"] or start["after"], cells))
        if start["step"]:
            training.append(_with_its_loss(cells))
    # Another rank prints these, and names no iteration. Megatron-Bridge pairs them in order too.
    if len(rates := _UTILIZATION.findall(text)) - len(training) in (0, 1):
        for cells, rate in zip(training, rates, strict=False):
            cells["GPU utilization"] = rate
    for series in collect(rows, is_one_logger=True):
        yield replace(series, printed=printed.get(series.metric, ""))
    yield from _memory(text)


def _reports(text: str) -> Iterator[tuple[int, re.Match[str], list[tuple[str, str]]]]:
    lines = text.split("\n")
    has_bars = any(line.rstrip().endswith("|") and is_console_log(line) for line in lines)
    for number, line in enumerate(lines, 1):
        starts = list(_START.finditer(line)) if "iteration" in line else []
        for start, following in zip(starts, [*starts[1:], None], strict=False):
            if start["step"] or start["after"]:
                fields = line[start.end() : following.start() if following else None].split("|")
                if has_bars or following or number == len(lines):
                    fields.pop()  # no bar ends it, so it may be cut off, or another rank's
                # Early versions print no colon.
                pairs = (each.strip().rpartition(":" if ":" in each else " ") for each in fields)
                named = [(" ".join(name.split()), value.strip()) for name, _, value in pairs]
                yield number, start, [(n, v) for n, v in named if n and ":" not in n]


def _with_its_loss(cells: dict[str, object]) -> dict[str, object]:
    """A loss that is NaN is left out of the line, and that of a skipped iteration is given as 0."""
    if cells.get("lm loss") == 0 and cells.get("number of skipped iterations"):
        del cells["lm loss"]
    norm = cells.get("grad norm", 0)
    is_unexplained = norm != norm and not cells.get("number of skipped iterations")
    is_nan = cells.get("number of nan iterations") or is_unexplained
    if is_nan and not any(map(is_loss, cells)):
        cells["lm loss"] = math.nan
    return cells


def _memory(text: str) -> Iterator[Series]:
    """As Megatron-Bridge records them: the first report, but the greatest reservation."""
    for metric, name in _MEMORY.items():
        if found := list(re.finditer(rf"mem-{name}-gigabytes: *(\d+\.?\d*)(?=\s)", text)):
            best = max(found, key=lambda m: float(m[1])) if metric == "max_reserved" else found[0]
            line = text.count("\n", 0, best.start()) + 1
            yield Series(metric, None, "scalar", {0: float(best[1])}, places={0: line})
