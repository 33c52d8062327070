"""Read a golden-value file.

A training golden is `{metric: {start_step, end_step, step_interval, values}}`, where `values` is
keyed by step or, in older files, is a list. An inference golden is `{request: {field: numbers}}`
beside totals such as `throughput`. A bare `{metric: {step: value}}` is read too.
"""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from reviewbot.prose import code

Form = Literal["steps", "listed-steps", "sequence", "scalar"]

# As Python, JavaScript, YAML and the C libraries print them.
_NON_FINITE = re.compile(r"\s*([+-]?)(?:\.|1\.#)?(?:([qs]?nan(?:\(\w*\))?|ind)|inf|infinity|∞)\s*")
# A model is free to generate the text "nan".
_FREE_TEXT = re.compile(r"(^|_)(text|prompt|id|name)s?$")
_STEP = re.compile(r"[0-9]{1,18}")
_HEADER_KEYS = ("start_step", "end_step", "step_interval")


class MalformedGolden(ValueError):
    """The message continues the file's name: "is empty"."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line


class ForeignGolden(MalformedGolden):
    """It may be sound, in a format that is not read here."""


class Header(NamedTuple):
    start: int
    end: int
    interval: int


@dataclass(frozen=True)
class Series:
    metric: str
    request: str | None  # in an inference golden
    form: Form
    values: Mapping[int, float]  # by step, or by position from 0; in the file's order
    header: Header | None = None
    # The steps written as the text "nan", which is how Megatron-LM says that nothing was logged.
    placeholders: frozenset[int] = frozenset()

    @property
    def has_steps(self) -> bool:
        return self.form in ("steps", "listed-steps")

    def non_finite(self) -> list[int]:
        if all(map(math.isfinite, self.values.values())):
            return []
        return [step for step, value in self.values.items() if not math.isfinite(value)]

    def is_finite_at(self, step: int) -> bool:
        return math.isfinite(self.values.get(step, math.nan))


Golden = dict[tuple[str | None, str], Series]  # by request and metric


def parse(text: str) -> Golden:
    """Every series of numbers in the file. Raises `MalformedGolden`."""
    if not text.strip():
        raise MalformedGolden("is empty")
    try:
        document = json.loads(text)
        if not isinstance(document, dict | list):
            raise MalformedGolden("holds no metrics")
        entries = document if isinstance(document, dict) else dict(enumerate(document))
        found = [each for key, entry in entries.items() for each in _entry(str(key), entry)]
    except json.JSONDecodeError as error:
        if _is_json_lines(text):
            raise ForeignGolden("is JSON Lines") from None
        raise MalformedGolden(f"is not valid JSON ({error.msg})", error.lineno) from None
    except RecursionError:
        raise MalformedGolden("nests too deeply to read") from None
    except MalformedGolden:
        raise
    except ValueError:  # Python refuses integers of thousands of digits
        raise MalformedGolden("holds a number too long to read") from None
    if not document:
        raise MalformedGolden("holds no metrics")
    return {(each.request, each.metric): each for each in found}


def number(value: object) -> float | None:
    """A JSON value as a float, with NaN and infinity in any spelling; None for anything else."""
    if isinstance(value, str):
        if not (match := _NON_FINITE.fullmatch(value.lower())):
            return None
        return math.nan if match[2] else float(match[1] + "inf")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def _is_json_lines(text: str) -> bool:
    lines = filter(str.strip, text.split("\n"))
    try:
        return all(isinstance(json.loads(line), dict | list) for line in lines)
    except (ValueError, RecursionError):
        return False


def _entry(key: str, entry: object) -> Iterator[Series]:
    if not isinstance(entry, dict):
        yield from _numbers(key, None, entry)
    elif "values" in entry or "step_interval" in entry:
        yield _training(key, entry)
    elif entry and all(_STEP.fullmatch(k) and number(v) is not None for k, v in entry.items()):
        yield _training(key, {"values": entry})
    else:
        for field, value in entry.items():
            yield from _numbers(field, key, value)


def _training(metric: str, entry: dict[str, Any]) -> Series:
    header = None
    if all(key in entry for key in _HEADER_KEYS):
        header = Header(*(entry[key] for key in _HEADER_KEYS))
        if any(type(field) is not int for field in header) or header.interval < 1:
            raise MalformedGolden(f"has a header for {code(metric)} that is no range of steps")
    raw = entry.get("values")
    if not raw or not isinstance(raw, dict | list):
        raise MalformedGolden(f"has no values for {code(metric)}")
    form: Form
    if isinstance(raw, list):
        start, interval = (header.start, header.interval) if header else (0, 1)
        form, steps = "listed-steps", [start + index * interval for index in range(len(raw))]
    elif odd := [key for key in raw if not _STEP.fullmatch(key)]:
        raise MalformedGolden(f"has {code(odd[0])} for a step of {code(metric)}")
    else:
        form, steps, raw = "steps", list(map(int, raw)), raw.values()
    values = {}
    for step, written in zip(steps, raw, strict=True):
        value = written if type(written) is float else number(written)
        if value is None:
            what = f"{code(json.dumps(written), 40)}, which is not a number,"
            raise MalformedGolden(f"has {what} at step {step} of {code(metric)}")
        values[step] = value
    placeholders = (step for step, written in zip(steps, raw, strict=True) if written == "nan")
    return Series(metric, None, form, values, header, frozenset(placeholders))


def _numbers(metric: str, request: str | None, value: object) -> Iterator[Series]:
    if _FREE_TEXT.search(metric):
        return
    leaves = enumerate(map(number, _leaves(value)))
    if values := {position: leaf for position, leaf in leaves if leaf is not None}:
        form: Form = "sequence" if isinstance(value, dict | list) else "scalar"
        yield Series(metric, request, form, values)


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, dict):
        value = [child for key, child in value.items() if not _FREE_TEXT.search(key)]
    if isinstance(value, list):
        for child in value:
            yield from _leaves(child)
    else:
        yield value
