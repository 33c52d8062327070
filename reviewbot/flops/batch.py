"""The sequences and images of one step."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from reviewbot.errors import ReviewError
from reviewbot.prose import code

Grid = tuple[int, int, int]  # frames, and patches down and across
_LENGTHS = re.compile(r"([1-9]\d{0,11})(?:[x\u00d7*]([1-9]\d{0,11}))?", re.IGNORECASE)


@dataclass(frozen=True)
class Batch:
    """Real lengths: a packed row is the sequences in it, without padding."""

    counts: Mapping[int, int]  # length -> how many sequences have it

    @classmethod
    def of(cls, lengths: "str | Iterable[int] | Batch") -> "Batch":
        if isinstance(lengths, Batch):
            return lengths
        if isinstance(lengths, str):
            return _parse(lengths)
        counts = Counter(lengths)
        for length in counts:
            if type(length) is not int or length < 1:
                raise ReviewError(f"a sequence length must be a positive int, not {code(length)}")
        return cls(counts)

    @property
    def lengths(self) -> list[int]:
        return list(Counter(self.counts).elements())

    @property
    def sequences(self) -> int:
        return sum(self.counts.values())

    @property
    def tokens(self) -> int:
        return sum(length * count for length, count in self.counts.items())

    @property
    def squares(self) -> int:
        return self.total(lambda length: length**2)

    def total(self, of_one: Callable[[int], int]) -> int:
        return sum(count * of_one(length) for length, count in self.counts.items())


def parse_grid(text: str) -> Grid:
    if not re.fullmatch(r" *[1-9]\d{0,8} *(, *[1-9]\d{0,8} *){2}", text):
        raise ReviewError(f"a grid is three positive numbers, such as `1,22,34`, not {code(text)}")
    frames, height, width = map(int, text.split(","))
    return frames, height, width


def _parse(text: str) -> Batch:
    for written in re.findall(r"(?<!\d)\d{1,3},\d{3}(?!\d)", text):
        if int(written.replace(",", "")).bit_count() == 1:  # 8,192 is hardly 8 and 192
            raise ReviewError(
                f"write {code(written)} with no thousands separators, or with a space after the "
                "comma if it is two lengths"
            )
    counts: Counter[int] = Counter()
    for item in text.split(","):
        if not (match := _LENGTHS.fullmatch(re.sub(r"\s*([xX\u00d7*])\s*", r"\1", item.strip()))):
            raise ReviewError(
                f"cannot read the length {code(item)}: write `607x16` for 16 sequences of 607 "
                "tokens, or `512,1024` for one of each, with no thousands separators"
            )
        counts[int(match[1])] += int(match[2] or 1)
    return Batch(counts)
