"""Find and change a series in the text that `parse` accepted, leaving the rest as written."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from reviewbot.golden.series import Series

_FILLER = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    start: int  # of its key, if it has one
    value: int
    end: int


def line_of(text: str, series: Series, step: int) -> int:
    """The line of one value; where numbers are nested, that of the series."""
    if (place := series.places.get(step)) is not None:
        return place if isinstance(place, int) else _line_in(text, place, series.metric)
    member = _member_of(text, series)
    if series.has_steps:
        member = _by_step(text, series)[step]
    elif text[member.value] == "[":
        items = [item for _, item in _members(text, member.value)]
        if not any(text[item.value] in "[{" for item in items):
            member = items[step]
    return text.count("\n", 0, member.start) + 1


def start_at(text: str, series: Series, step: int) -> str:
    """Drop the values written before `step`, and move `start_step` to it."""
    values = _by_step(text, series)
    cuts = [(min(member.start for member in values.values()), values[step].start, "")]
    fields = dict(_members(text, _member_of(text, series).value))
    if start := fields.get("start_step"):
        cuts.append((start.value, start.end, str(step)))
    for begin, end, replacement in sorted(cuts, reverse=True):
        text = text[:begin] + replacement + text[end:]
    return text


def _line_in(text: str, keys: tuple[str, ...], metric: str) -> int:
    member = _outermost(text)[keys[0]]
    for key in (*keys[1:], metric):
        if text[member.value] in "[{":
            member = dict(_members(text, member.value)).get(key, member)
    return text.count("\n", 0, member.start) + 1


def _by_step(text: str, series: Series) -> dict[int, _Member]:
    members = dict(_members(text, _member_of(text, series).value))
    if "values" in members:
        members = dict(_members(text, members["values"].value))
    if series.form == "listed-steps":
        return dict(zip(series.values, members.values(), strict=True))
    return {int(key): member for key, member in members.items()}


def _member_of(text: str, series: Series) -> _Member:
    members = _outermost(text)
    if series.request is not None:
        members = dict(_members(text, members[series.request].value))
    return members[series.metric]


@lru_cache(maxsize=1)  # it decodes the whole file, and a finding asks for several lines
def _outermost(text: str) -> dict[str, _Member]:
    return dict(_members(text, _skip(text, 0)))


def _members(text: str, opening: int) -> Iterator[tuple[str, _Member]]:
    """The members of the object or array that opens there. An array's keys are positions."""
    position, index = _skip(text, opening + 1), 0
    while text[position] not in "]}":
        start, key = position, str(index)
        if text[opening] == "{":
            key, position = _DECODER.raw_decode(text, position)
            position = _skip(text, position)
        end = _DECODER.raw_decode(text, position)[1]
        yield key, _Member(start, position, end)
        position, index = _skip(text, end), index + 1


def _skip(text: str, position: int) -> int:
    filler = _FILLER.match(text, position)
    return filler.end() if filler else position
