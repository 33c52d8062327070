"""A scratch copy of a tree: the files to lint, and empty stand-ins for what they import.

It holds no symbolic link, and no settings but those that we write.
"""

import json
import posixpath
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from reviewbot.errors import EXHAUSTED, Unreadable
from reviewbot.lang.locations import folders_above
from reviewbot.linters.import_text import imported_paths
from reviewbot.linters.runs import PYTHON_SUFFIXES
from reviewbot.repo.snapshot import Snapshot


class Skeleton:
    def __init__(self, snapshot: Snapshot, *, by_top_package: bool) -> None:
        """With `by_top_package`, `a.b` is made to exist wherever `a` does."""
        self.snapshot = snapshot
        # isort takes a folder's own name for a package, so the root's must not be one.
        scratch = tempfile.mkdtemp(prefix="lint-", dir=snapshot.repository.scratch)
        self.root = Path(scratch).resolve()
        self._by_top_package = by_top_package
        self._sources: set[str] = set()
        self._imported: set[tuple[str, tuple[str, ...] | None]] = set()
        self._made: set[str] = set()

    def locate(self, path: str) -> Path:
        # Git refuses to check such names out, but a crafted tree can hold them.
        if path and any(part in ("", ".", "..") or "\\" in part for part in path.split("/")):
            raise Unreadable(path, "its path is not one that git would check out")
        return self.root / path

    def write(self, path: str, text: str) -> Path:
        file = self.locate(path)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())
        except (OSError, UnicodeError) as error:
            if getattr(error, "errno", None) in EXHAUSTED:
                raise
            reason = getattr(error, "strerror", None) or "it is not valid Unicode"
            raise Unreadable(path, f"it cannot be copied for the linter: {reason}") from None
        return file

    def add_source(self, path: str) -> None:
        if path in self._sources:
            return
        text = self.snapshot.text(path)
        file = self.write(path, text)
        if self.snapshot.entries[path].mode == "100755":  # the EXE rules look at it
            file.chmod(0o700)
        self._sources.add(path)
        for folder in folders_above(path):
            self._add_package(folder)

    def add_imports(self, path: str, roots: tuple[str, ...] | None = None) -> None:
        """Stand-ins for what a file imports from these source roots, or from any folder."""
        for imported in imported_paths(self.snapshot.text(path)):
            if (imported, roots) not in self._imported:
                self._imported.add((imported, roots))
                self._add_import(imported, roots)

    def take_rewritten(self, path: str) -> str:
        """What a tool made of a source file, which is then put back as it was."""
        text = self.locate(path).read_text("utf-8", errors="replace")
        if text != (original := self.snapshot.text(path)):
            self.write(path, original)
        return text

    def _add_import(self, imported: str, roots: tuple[str, ...] | None) -> None:
        top, *rest = imported.split("/")
        for parent in roots or self.snapshot.derive(_modules_by_name).get(top, ()):
            module = parent
            for name in (top, *rest):
                module = posixpath.join(module, name)
                if not self._add_module(module):
                    if self._by_top_package and rest:
                        self._make_folder(posixpath.join(parent, imported))
                    break

    def _add_module(self, module: str) -> bool:
        entries = self.snapshot.entries
        files = [module + suffix for suffix in PYTHON_SUFFIXES if module + suffix in entries]
        for file in files:
            self._add_stand_in(file)
        if module in self.snapshot.folders or (module in entries and not entries[module].is_file):
            self._make_folder(module)
            self._add_package(module)
            return True
        return bool(files)

    def _add_package(self, folder: str) -> None:
        """Whether it is a namespace package depends on its `__init__.py`, or on its other files."""
        marker = posixpath.join(folder, "__init__.py")
        if marker in self.snapshot.entries:
            self._add_stand_in(marker, copy="/" not in folder.removeprefix("src/"))
        elif witness := self.snapshot.derive(_module_by_folder).get(folder):
            self._add_stand_in(witness)

    def _add_stand_in(self, path: str, *, copy: bool = False) -> None:
        if path not in self._sources and path not in self._made:
            self._made.add(path)
            with suppress(Unreadable):  # what cannot be checked out cannot be imported
                self.write(path, self.snapshot.text(path) if copy else "")

    def _make_folder(self, folder: str) -> None:
        if folder not in self._made:
            self._made.add(folder)
            with suppress(Unreadable, OSError):
                self.locate(folder).mkdir(parents=True, exist_ok=True)


def skeleton_of(snapshot: Snapshot, by_top_package: bool) -> Skeleton:
    """For `Snapshot.derive`, so that all runs share one."""
    return Skeleton(snapshot, by_top_package=by_top_package)


def _modules_by_name(snapshot: Snapshot) -> Mapping[str, list[str]]:
    """Name -> the folders that hold a module or a package of that name."""
    parents = defaultdict(list)
    for module in {*snapshot.folders, *_module_paths(snapshot)}:
        parent, _, name = module.rpartition("/")
        parents[name].append(parent)
    return parents


def _module_paths(snapshot: Snapshot) -> Iterator[str]:
    for path, entry in snapshot.entries.items():
        if path.endswith(PYTHON_SUFFIXES):
            yield path.rpartition(".")[0]
        elif not entry.is_file:
            yield path


def _module_by_folder(snapshot: Snapshot) -> dict[str, str]:
    return {path.rpartition("/")[0]: path for path in snapshot.files(".py")}


def toml_lines(values: Mapping[str, object]) -> list[str]:
    return [f"{_toml(key)} = {_toml(value)}" for key, value in values.items()]


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(toml_lines(value)) + "}"
    if isinstance(value, Iterable) and not isinstance(value, str):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
