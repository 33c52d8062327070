"""What the model's searches show, within a bound."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from reviewbot.ai.trees import Side, Trees, precedence
from reviewbot.errors import Unreadable
from reviewbot.lang.credentials import MASK
from reviewbot.lang.python.mentions import mentions
from reviewbot.prose import count
from reviewbot.repo.search import escaped, grep

Mode = Literal["text", "word", "regex"]
_READ_FILES = 150
_AROUND = 200  # characters on each side of a match
_SHARE_FOR_LINES = 0.7  # the rest of a result names the files that did not fit


def matches(
    trees: Trees, side: Side, within: str, text: str, mode: Mode, room: int
) -> Iterator[str]:
    """Raises `ValueError` or `Unreadable`."""
    if not text.strip() or len(text) > 2 * _AROUND or not text.isprintable():
        raise ValueError("Give a short text on one line.")
    hits: dict[str, list[int]] = defaultdict(list)
    for path, number in _hits(trees, side, within, text, mode):
        # Whether a withheld file or a masked line holds a text would give it away, bit by bit.
        if not trees.is_withheld(path):
            hits[path].append(number)
    literal = None if mode == "regex" else text
    files = {
        path: lines
        for path in sorted(hits, key=precedence)[:_READ_FILES]
        if (lines := _visible(trees, side, path, literal, hits[path]))
    }
    yield (
        f"{sum(map(len, files.values()))} lines in {len(files)} files."
        + " Yet more files hold it; narrow the search." * (len(hits) > _READ_FILES)
        + " A line with no kind is a definition, a comment or text." * (mode == "word")
    )
    room = int(room * _SHARE_FOR_LINES)
    for path, lines in files.items():
        if room <= 0:
            yield f"{path} ({count(len(lines), 'line')})"
            continue
        yield path
        room -= len(path) + 1
        kinds = _kinds(trees, side, path, text) if mode == "word" else {}
        for index, (number, line) in enumerate(lines.items()):
            if room <= 0:
                yield f"  and {len(lines) - index} more. Search within a file to see its lines."
                break
            yield (row := f"  {number}{kinds.get(number, '')}\t{line}")
            room -= len(row) + 1


def _pattern(text: str, mode: Mode) -> str:
    literal = escaped(text)
    return {"text": literal, "word": rf"(?<!\w){literal}(?!\w)", "regex": text}[mode]


def _hits(
    trees: Trees, side: Side, within: str, text: str, mode: Mode
) -> Iterator[tuple[str, int]]:
    pattern = _pattern(text, mode)
    if packages := trees.packages_for(within):
        yield from packages.grep(within, pattern)
    else:
        found = trees.locate(within, side)
        # A regex can be made to fail on a text, and that error too would give the text away.
        snapshot = trees.without_withheld(found) if mode == "regex" else found.snapshot
        yield from ((found.full(path), line) for path, line in grep(snapshot, pattern, found.path))


def _visible(
    trees: Trees, side: Side, path: str, literal: str | None, numbers: list[int]
) -> dict[int, str]:
    try:
        lines = trees.lines_of(path, side)
    except Unreadable as error:
        return {numbers[0]: f"not shown: {error.reason}"}
    shown = {number: "".join(lines[number - 1 : number]) for number in numbers}
    return {
        number: _excerpt(line, literal or "")
        for number, line in shown.items()
        if (literal in line if literal else MASK not in line)
    }


def _excerpt(line: str, text: str) -> str:
    at = line.index(text)
    start, end = max(at - _AROUND, 0), at + len(text) + _AROUND
    return "[cut] " * (start > 0) + line[start:end].strip() + " [cut]" * (end < len(line))


def _kinds(trees: Trees, side: Side, path: str, name: str) -> dict[int, str]:
    with suppress(Unreadable):
        if path.endswith(".py") and not trees.packages_for(path):
            found = trees.locate(path, side)
            uses = mentions(found.snapshot, found.path).get(name, ())
            return {use.line: f" [{use.kind}]" for use in uses}
    return {}
