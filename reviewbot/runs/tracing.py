"""Have a task's Pythons record which changed lines they run, and read what they wrote."""

import compileall
import json
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from reviewbot.lang.data.manifests import is_manifest
from reviewbot.lang.layout import is_prose, is_test_code
from reviewbot.lang.python.sources import holds_python
from reviewbot.rule import Review
from reviewbot.runs.exercised import changed_statements
from reviewbot.runs.plan import Trace, joined
from reviewbot.runs.process import regular_files
from reviewbot.runs.scripts import source_of
from reviewbot.runs.scripts.trace_lines import ORDER, PRIVATE

# Code uses these by opening them. To open a script or a page shows nothing of it.
DATA = (".yaml", ".yml", ".json", ".toml", ".jinja", ".j2")
_OTHER_CODE = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".pyx", ".rs", ".sh")
_LARGEST_FILE = 4 * 2**20
_LINES, _PATHS = TypeAdapter(dict[str, tuple[int, ...]]), TypeAdapter(tuple[str, ...])


def data_files(review: Review) -> list[str]:
    """The changed files that code may read, of which a trace shows whether one was opened."""
    return [path for path in _shipped(review) if path.endswith(DATA) and not is_manifest(path)]


def compiled_or_scripted(review: Review) -> list[str]:
    """The changed code that is not traced, and the bumped submodules."""
    links = review.change.head.gitlinks
    return [path for path in _shipped(review) if path.endswith(_OTHER_CODE) or path in links]


def _shipped(review: Review) -> Iterator[str]:
    for file in review.change.files:
        path = file.path
        is_aside = path.startswith(".") or is_test_code(path) or is_prose(path) or "golden" in path
        if file.new and file.old != file.new and not is_aside:
            yield path


class Watched(NamedTuple):
    code: list[str]
    data: list[str]


def watched_files(review: Review, others: Sequence[str]) -> Watched:
    code = [path for path in others if holds_python(review.change.head, path)]
    data = [path for path in others if path not in code]
    return Watched([*review.once(changed_statements), *code], [*data_files(review), *data])


def order_trace(watched: Watched, hook: Path, checkout: Path, output: Path | None) -> None:
    """For the next task of a side. With no `output`, or nothing to watch, it is not traced."""
    (hook / ORDER).unlink(missing_ok=True)
    code, data = watched
    if output is None or not (code or data):
        return
    if not (hook / PRIVATE).exists():
        spec = find_spec("coverage")
        assert spec and spec.origin
        source, unused = Path(spec.origin).parent, shutil.ignore_patterns("htmlfiles")
        # We never import it, and uv compiles nothing. So each process of a job would have to.
        if os.access(source, os.W_OK) and not sys.dont_write_bytecode:
            compileall.compile_dir(source, maxlevels=0, quiet=2)
        shutil.copytree(source, hook / PRIVATE / "coverage", ignore=unused)
        (hook / "_reviewbot_trace.py").write_text(source_of("trace_lines.py"), encoding="utf-8")
    order = {"checkout": str(checkout), "output": str(output), "code": code, "data": data}
    (hook / ORDER).write_text(json.dumps(order), encoding="utf-8")


def read_trace(files: Watched, output: Path, bytecode: Path) -> Trace | None:
    """None if no process left one. `bytecode` is where an untraced Python leaves its mark."""
    watched = {*files.code, *files.data}
    traces = []
    for file, size in regular_files(output):
        with suppress(ValidationError):  # it was killed while writing, so its `.open` stands
            data = file.read_bytes() if size < _LARGEST_FILE else b""
            if file.suffix == ".open":
                traces.append(Trace(lost=tuple(watched.intersection(_PATHS.validate_json(data)))))
            else:
                lines = _LINES.validate_json(data)
                traces.append(
                    Trace(lines={p: lines[p] for p in watched & lines.keys() if lines[p]})
                )
    untraced = tuple(path for path in watched if _was_compiled(bytecode / path))
    return joined([*traces, Trace(lost=untraced)]) if traces else None


def _was_compiled(source: Path) -> bool:
    with suppress(OSError):
        return any(each.name.startswith(f"{source.stem}.") for each in source.parent.iterdir())
    return False
