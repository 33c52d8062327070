"""JSON that is keyed by metric or by request.

A training golden is `{metric: {start_step, end_step, step_interval, values}}`, where `values` is
keyed by step or, in older files, is a list. An inference golden is `{request: {field: numbers}}`
beside totals such as `throughput`. A bare `{metric: {step: value}}` is read too.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from reviewbot.golden.meanings import is_label
from reviewbot.golden.series import Form, Header, MalformedGolden, Series, number
from reviewbot.prose import code

STEP = re.compile(r"[0-9]{1,18}")
_HEADER_KEYS = ("start_step", "end_step", "step_interval")


def read_entry(key: str, entry: object) -> Iterator[Series]:
    if not isinstance(entry, dict):
        yield from _numbers(key, None, entry)
    elif "values" in entry or "step_interval" in entry:
        yield _training(key, entry)
    elif _is_curve(logged := {step: each for step, each in entry.items() if each is not None}):
        yield _training(key, {"values": logged})
    else:
        for field, value in entry.items():
            yield from _numbers(field, key, value)


def _is_curve(entry: dict[str, Any]) -> bool:
    return bool(entry) and all(
        STEP.fullmatch(step) and number(each) is not None for step, each in entry.items()
    )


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
    elif odd := [key for key in raw if not STEP.fullmatch(key)]:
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
    if is_label(metric):
        return
    leaves = enumerate(map(number, _leaves(value)))
    if values := {position: leaf for position, leaf in leaves if leaf is not None}:
        form: Form = "sequence" if isinstance(value, dict | list) else "scalar"
        yield Series(metric, request, form, values)


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, dict):
        value = [child for key, child in value.items() if not is_label(key)]
    if isinstance(value, list):
        for child in value:
            yield from _leaves(child)
    else:
        yield value
