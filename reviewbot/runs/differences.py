"""Where two outputs differ."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import zip_longest

from reviewbot.golden.series import number
from reviewbot.prose import code
from reviewbot.runs.tables import read_columns

_NUMBER = re.compile(r"((?<![\w.])-?\d{1,30}\.\d{1,30}(?:[eE][+-]?\d{1,3})?)")
_ABSENT = object()
Number = tuple[tuple[str, ...], float]  # the curve that it belongs to, and its value


@dataclass(frozen=True)
class Comparison:
    rtol: float
    atol: float
    ignore_keys: Sequence[str]
    ignore_text: Sequence[str]
    is_table: bool = False  # its cells are held to the rules of text: whole numbers must be equal

    def read(self, name: str, content: bytes) -> tuple["Comparison", object]:
        """How to compare it, and its value. Raises `ValueError` for what is only text."""
        try:
            return self, json.loads(content)
        except (ValueError, RecursionError):
            lines = (line for _, line in self._lines(content.decode()))
            if columns := read_columns(name, lines):
                return replace(self, is_table=True), columns
            raise ValueError(name) from None

    def of_values(self, base: object, head: object, trail: tuple[str, ...] = ()) -> Iterator[str]:
        if self._is_ignored(trail):
            return
        if isinstance(base, list) and isinstance(head, list):
            base, head = dict(enumerate(base)), dict(enumerate(head))
        if isinstance(base, dict) and isinstance(head, dict):
            for name in {**base, **head}:
                pair = (base.get(name, _ABSENT), head.get(name, _ABSENT))
                yield from self.of_values(*pair, (*trail, str(name)))
        elif not self._same(base, head):
            what = code(".".join(trail)) if trail else "the value"
            yield f"{what} is {_shown(base)} at base and {_shown(head)} at head"

    def of_texts(self, base: str, head: str) -> Iterator[str]:
        """Decimal numbers may differ within the tolerances; all else must be equal."""
        pairs = zip_longest(self._lines(base), self._lines(head))
        for old, new in pairs:
            if old is None or new is None or not self._same_line(old[1], new[1]):
                before, after = (_shown(line[1] if line else _ABSENT) for line in (old, new))
                yield f"line {(new or old)[0]} is {before} at base and {after} at head"

    def numbers_of_value(self, value: object, trail: tuple[str, ...] = ()) -> Iterator[Number]:
        """Numbers whose paths differ only in steps or positions are one curve."""
        if self._is_ignored(trail):
            return
        if isinstance(value, list):
            value = dict(enumerate(value))
        if isinstance(value, dict):
            for name in sorted(value, key=lambda name: (len(str(name)), name)):
                yield from self.numbers_of_value(value[name], (*trail, str(name)))
            return
        curve = tuple("*" if part.isdecimal() else part for part in trail)
        if self.is_table and isinstance(value, str):
            yield from (((*curve, *inner), each) for inner, each in self.numbers_of_text(value))
        elif (found := number(value)) is not None:
            yield curve, found

    def numbers_of_text(self, text: str) -> Iterator[Number]:
        """Decimals at the same place in lines that differ only in their digits are one curve."""
        for _, line in self._lines(text):
            parts = _NUMBER.split(line)
            words = re.sub(r"\d+", "*", " ".join(parts[::2]))
            yield from (((words, str(at)), float(each)) for at, each in enumerate(parts[1::2]))

    def keeps_a_value(self, value: object, trail: tuple[str, ...] = ()) -> bool:
        if self._is_ignored(trail):
            return False
        if isinstance(value, list):
            value = dict(enumerate(value))
        if isinstance(value, dict):
            return any(self.keeps_a_value(v, (*trail, str(name))) for name, v in value.items())
        return value is not None

    def keeps_a_line(self, text: str) -> bool:
        return any(line.strip() for _, line in self._lines(text))

    def _is_ignored(self, trail: tuple[str, ...]) -> bool:
        keys = (".".join(trail), trail[-1]) if trail else ()
        return any(fnmatchcase(key, pattern) for pattern in self.ignore_keys for key in keys)

    def _lines(self, text: str) -> Iterator[tuple[int, str]]:
        for line_number, line in enumerate(text.splitlines(), 1):
            kept = line
            for pattern in self.ignore_text:
                kept = re.sub(pattern, "", kept)
            if kept or not line:
                yield line_number, kept

    def _same_line(self, base: str, head: str) -> bool:
        old, new = _NUMBER.split(base), _NUMBER.split(head)
        numbers = zip(old[1::2], new[1::2], strict=False)
        return old[::2] == new[::2] and all(self._same(float(a), float(b)) for a, b in numbers)

    def _same(self, base: object, head: object) -> bool:
        if isinstance(base, bool) or isinstance(head, bool):
            return base is head
        if self.is_table and isinstance(base, str) and isinstance(head, str):
            return self._same_line(base, head)
        if self.is_table and (type(base) is type(head) is int or base != base):
            return repr(base) == repr(head)
        if base == head or not (isinstance(base, int | float) and isinstance(head, int | float)):
            return base == head
        # A NaN on both sides is no sign that they compute the same.
        return math.isfinite(base) and abs(head - base) <= self.atol + self.rtol * abs(base)


def _shown(value: object) -> str:
    return "absent" if value is _ABSENT else code(value, limit=80)
