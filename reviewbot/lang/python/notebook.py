"""The Python in a Jupyter notebook, and the line of the file on which each line of it stands."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from reviewbot.errors import Malformed
from reviewbot.lang.data.documents import table
from reviewbot.lang.data.lenient_json import STRING
from reviewbot.lang.python.syntax import parse
from reviewbot.repo.snapshot import Snapshot

_SOURCE = re.compile(rf'"source"\s*:\s*({STRING}|\[(?:[\s,]*{STRING})*\s*\])')
# `%cd x`, `!ls` and `files = !ls`, which may be continued with a backslash
_MAGIC = re.compile(r"^([ \t]*)(?:\w[\w, ]*= *)?(?:%%?|! ?)[\w./{$](?:.*\\\n)*.*", re.MULTILINE)
_OTHER_LANGUAGE = re.compile(r"\s*%%(?!time|capture)")


class Notebook(NamedTuple):
    code: str
    file_lines: list[int]  # line n of the code is at n - 1


def read_notebook(snapshot: Snapshot, path: str) -> Notebook:
    """Its code cells in order. Each is run alone, so one that is not Python is only left out."""
    return snapshot.derive(_read, path)


def _read(snapshot: Snapshot, path: str) -> Notebook:
    code, file_lines = "", []
    for pieces in _code_cells(snapshot.text(path)):
        source = "".join(piece for piece, _ in pieces)
        if (python := _as_python(path, source)) is not None:
            code += f"{python}\n"
            file_lines += [line for piece, line in pieces for _ in range(piece.count("\n"))]
            file_lines.append(pieces[-1][1])
    return Notebook(code, file_lines)


def _code_cells(text: str) -> Iterator[list[tuple[str, int]]]:
    """Each as the strings that the file has for it, with their lines."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):  # which is for `syntax-error` to report
        return
    kernel = table(document, "metadata", "kernelspec")
    if str(kernel.get("language", "python")).lower() != "python":
        return
    cells: Any = table(document).get("cells")
    written = _sources(text)
    for cell in map(table, cells if isinstance(cells, list) else ()):
        # Outputs and metadata may have a key `source` too.
        pieces = next((each for value, each in written if value == cell.get("source")), None)
        if pieces and cell.get("cell_type") == "code":
            yield pieces


def _sources(text: str) -> Iterator[tuple[object, list[tuple[str, int]]]]:
    line, position = 1, 0
    for source in _SOURCE.finditer(text):
        pieces = []
        for string in re.compile(STRING).finditer(text, *source.span(1)):
            line += text.count("\n", position, string.start())
            position = string.start()
            pieces.append((json.loads(string[0]), line))
        yield json.loads(source[1]), pieces


def _as_python(path: str, source: str) -> str | None:
    if _OTHER_LANGUAGE.match(source):
        return None
    source = re.sub(r"[\r\0\ud800-\udfff]", " ", source)
    python = _MAGIC.sub(lambda magic: f"{magic[1]}pass" + "\n" * magic[0].count("\n"), source)
    try:
        parse(path, python)
    except Malformed:
        return None
    return python
