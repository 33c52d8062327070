"""The files that hold Python: modules, notebooks, and executable scripts with no suffix."""

import posixpath
from collections.abc import Collection, Iterable

from reviewbot.errors import Unreadable
from reviewbot.lang.python.notebook import read_notebook
from reviewbot.lang.shebang import interpreter
from reviewbot.repo.change import Change, FileChange
from reviewbot.repo.search import Hits, search
from reviewbot.repo.snapshot import Snapshot


def holds_python(snapshot: Snapshot, path: str) -> bool:
    if path.endswith(".py") or is_notebook(path):
        return True
    try:
        return _may_be_script(snapshot, path) and interpreter(snapshot.read(path)) == "Python"
    except Unreadable:  # such as a compiled program
        return False


def is_notebook(path: str) -> bool:
    return path.endswith(".ipynb")


def changed_python(change: Change) -> list[FileChange]:
    """The changed files that hold Python at the head."""
    return [f for f in change.files if f.new_file and holds_python(change.head, f.new_file)]


def may_break_python(change: Change) -> bool:
    """Whether it edits or deletes any, or moves a submodule's pin."""
    is_bumped = any(file.new and file.new.is_gitlink for file in change.files)
    return bool(change.changed(".py") or is_bumped or changed_python(change))


def search_python(snapshot: Snapshot, terms: Collection[str]) -> Hits:
    """Whole words in any of these files. A notebook's hits may be in its prose or its outputs."""
    return search(snapshot, terms, ["*.py", "*.ipynb", *snapshot.derive(_scripts)])


def find_word(snapshot: Snapshot, word: str) -> Hits:
    """In modules alone. All rules share the result, so do not change it."""
    return find_words(snapshot, [word])[word]


def find_words(snapshot: Snapshot, words: Collection[str]) -> dict[str, Hits]:
    """Likewise, in one search. No word may be part of another, as `a` is of `a.b`."""
    known = snapshot.derive(_found_words)
    new = {word for word in words if word not in known}
    hits = search(snapshot, new, ["*.py"])
    known |= {word: Hits({word: hits.of(word)}, hits.unreadable) for word in new}
    return {word: known[word] for word in words}


def count_functions(snapshot: Snapshot, name: str) -> int:
    """How many functions and methods have this name, judging by text."""
    term = f"def {name}"
    return sum(map(len, find_word(snapshot, term).of(term).values()))


def python_text(snapshot: Snapshot, path: str) -> str:
    return read_notebook(snapshot, path).code if is_notebook(path) else snapshot.text(path)


def file_line(snapshot: Snapshot, path: str, line: int) -> int:
    """Where the file has a line of its `python_text`."""
    return read_notebook(snapshot, path).file_lines[line - 1] if is_notebook(path) else line


def written_lines(change: Change, file: FileChange) -> set[int]:
    """The lines of its `python_text` that the change wrote."""
    added = change.added_lines(file)
    if not is_notebook(file.path):
        return added
    lines = range(1, python_text(change.head, file.path).count("\n") + 1)
    return {line for line in lines if file_line(change.head, file.path, line) in added}


def is_written(change: Change, path: str, lines: Iterable[int | None]) -> bool:
    """Whether the change wrote one of these lines of a head file's `python_text`."""
    file = change.by_new_path.get(path)
    return file is not None and not written_lines(change, file).isdisjoint(lines)


def touched_lines(change: Change, path: str) -> set[int]:
    """Those of a head file that the change wrote, or before which it deleted some."""
    if not (file := change.by_new_path.get(path)):
        return set()
    hunks = () if is_notebook(path) else change.hunks(file)
    return written_lines(change, file) | {each.added.start for each in hunks if not each.added}


def _found_words(_: Snapshot) -> dict[str, Hits]:
    return {}


def _may_be_script(snapshot: Snapshot, path: str) -> bool:
    entry = snapshot.entries.get(path)
    return entry is not None and entry.mode == "100755" and "." not in posixpath.basename(path)


def _scripts(snapshot: Snapshot) -> list[str]:
    paths = (path for path in snapshot.entries if _may_be_script(snapshot, path))
    return [f":(literal){path}" for path in paths if holds_python(snapshot, path)]
