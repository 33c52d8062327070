"""What the model's searches show, within a bound."""

from collections.abc import Iterator
from contextlib import suppress

from reviewbot.ai.trees import Located, Trees, precedence
from reviewbot.errors import Unreadable
from reviewbot.lang.python.mentions import mentions
from reviewbot.prose import count
from reviewbot.repo.search import search

_READ_FILES = 150
_AROUND = 200  # characters on each side of a match
_SHARE_FOR_LINES = 0.7  # the rest of a result names the files that did not fit


def matches(trees: Trees, found: Located, text: str, room: int, *, is_name: bool) -> Iterator[str]:
    """A name is matched as a whole word. Raises `ValueError` or `Unreadable`."""
    if not text.strip() or len(text) > 2 * _AROUND or not text.isprintable():
        raise ValueError("Give a short text on one line.")
    within = [f":(literal){found.path}"] if found.path else []
    hits = search(found.snapshot, [text], within, words=is_name)
    # Whether a withheld file or a masked line holds a text would give it away, bit by bit.
    paths = [path for path in hits.of(text) if not trees.is_withheld(found.full(path))]
    paths.sort(key=precedence)
    files = {
        path: lines
        for path in paths[:_READ_FILES]
        if (lines := _visible(trees, found, path, text, hits.of(text)[path]))
    }
    yield (
        f"{sum(map(len, files.values()))} lines in {len(files)} files."
        + " Yet more files hold it; narrow the search." * (len(paths) > _READ_FILES)
        + f" {len(hits.unreadable)} large files could not be searched." * bool(hits.unreadable)
        + " A line with no kind is a definition, a comment or text." * is_name
    )
    room = int(room * _SHARE_FOR_LINES)
    for path, lines in files.items():
        if room <= 0:
            yield f"{found.full(path)} ({count(len(lines), 'line')})"
            continue
        yield found.full(path)
        room -= len(found.full(path)) + 1
        kinds = _kinds(found, path, text) if is_name else {}
        for index, (number, line) in enumerate(lines.items()):
            if room <= 0:
                yield f"  and {len(lines) - index} more. Search within a file to see its lines."
                break
            yield (row := f"  {number}{kinds.get(number, '')}\t{line}")
            room -= len(row) + 1


def _visible(
    trees: Trees, found: Located, path: str, text: str, numbers: list[int]
) -> dict[int, str]:
    try:
        lines = trees.lines(found, path)
    except Unreadable as error:
        return {numbers[0]: f"not shown: {error.reason}"}
    return {n: _excerpt(lines[n - 1], text) for n in numbers if text in "".join(lines[n - 1 : n])}


def _excerpt(line: str, text: str) -> str:
    at = line.index(text)
    start, end = max(at - _AROUND, 0), at + len(text) + _AROUND
    return "[cut] " * (start > 0) + line[start:end].strip() + " [cut]" * (end < len(line))


def _kinds(found: Located, path: str, name: str) -> dict[int, str]:
    with suppress(Unreadable):
        if path.endswith(".py"):
            uses = mentions(found.snapshot, path).get(name, ())
            return {use.line: f" [{use.kind}]" for use in uses}
    return {}
