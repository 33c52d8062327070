"""Make a job's Python import the repository from its checkout, and from no other copy.

Python runs this as `sitecustomize`, with copies.json beside it. It must run on Python 3.8.
"""

from __future__ import annotations

import sys

if __name__ == "sitecustomize":
    # It is set to trace the Pythons that do not run this file. It would slow every import.
    sys.pycache_prefix = None

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from importlib import import_module, machinery, util
from pathlib import Path
from typing import Any

RECORDING = "recording"  # a file beside this one, which asks for the next
LAUNCHES = "launches.jsonl"  # beside the checkout
_INSTALLED = re.compile(r"/(?:site|dist)-packages(?:/|$)|/lib(?:64)?/python\d[\d.]*t?(?:/|$)")
_PROJECT_MARKS = (".git", "pyproject.toml", "setup.py", "setup.cfg")


class Copies:
    """Where a path in some copy of the repository lies in the checkout.

    A copy need not be a clone that we know, or a clone at all, so it is known by its files. A
    project is the repository, a submodule, or a folder of either that can be installed.
    """

    def __init__(
        self,
        checkout: str,
        known: list[str],  # copies of the whole repository
        own: list[str],  # the job's folders, which hold no copy but those that are known
        files: dict[str, list[str]],  # each project's Python files, at either side
        samples: dict[str, list[str]],  # some that both sides have
        changed: dict[str, str],  # the projects' changed packages, by their path when installed
    ) -> None:
        self.checkout = Path(checkout)
        self.known, self._own = [*map(Path, known)], [*map(Path, own)]
        self._files = {project: set(paths) for project, paths in files.items()}
        self._samples, self.changed = samples, changed
        self._projects: dict[Path, str | None] = {}
        self._real: dict[str, str] = {}

    def real(self, name: str | Path) -> str:
        """Every import asks, so an installation's folders are resolved only once."""
        folder, last = os.path.split(name)
        if not _INSTALLED.search(folder) or last in ("", ".", "..") or os.path.islink(name):  # noqa: PTH114
            return os.path.realpath(name)
        if folder not in self._real:
            self._real[folder] = os.path.realpath(folder)
        return f"{self._real[folder]}/{last}"

    def counterpart(self, name: str | Path) -> Path | None:
        """It may not exist. None for what is not the repository's, or is in the checkout."""
        real = self.real(name)
        if _INSTALLED.search(real):
            return None
        path = Path(real)
        folders = [path, *path.parents]
        if (
            nearest := next((f for f in folders if f in self._own + self.known), None)
        ) in self._own:
            return None
        found: Path | None = None
        clones: list[Path] = []
        for folder in folders:
            project = "" if folder == nearest else self._project_in(folder)
            # A clone inside a copy is part of it only as a submodule.
            if project is not None and all(
                Path(project, each.relative_to(folder)).as_posix() in self._files for each in clones
            ):
                found = self.checkout / project / path.relative_to(folder)
            if folder == nearest:
                break
            if os.path.lexists(folder / ".git"):
                clones.append(folder)
        return found or next(self._namesakes(path), None)

    def outdated(self, name: str) -> Path | None:
        """The source of an installed package that the change alters, unless it was built here."""
        site, _, path = name.rpartition("-packages/")
        path = path.rpartition(".egg/")[2]
        if path not in self.changed:
            return None
        origins = Path(site + "-packages").glob("*.dist-info/direct_url.json")
        is_ours = any(self.checkout.as_uri() in each.read_text("utf-8") for each in origins)
        is_ours = is_ours or any(each in Path(name).parents for each in self._own)
        return None if is_ours else self.checkout / self.changed[path]

    def _project_in(self, folder: Path) -> str | None:
        """The project most of whose files are in this folder."""
        if folder not in self._projects:
            scores = []
            for project, sample in self._samples.items():
                present = sum(os.path.lexists(folder / path) for path in sample)
                if present > max(1, len(sample) / 2):
                    scores.append((present / len(sample), present, project))
            self._projects[folder] = max(scores)[2] if scores else None
        return self._projects[folder]

    def _namesakes(self, path: Path) -> Iterator[Path]:
        """In a small or partial copy: a module or package with the same path in its project."""
        for folder in path.parents:
            # Of a folder in a container, nothing can be seen from outside.
            marks = (os.path.lexists(folder / mark) for mark in _PROJECT_MARKS)
            if any(marks) or not os.path.lexists(folder):
                inner = path.relative_to(folder).as_posix()
                for project in sorted(self._files, key=lambda each: Path(each).name != folder.name):
                    if {inner, f"{inner}/__init__.py"} & self._files[project]:
                        yield self.checkout / project / inner


class _Redirect:
    def __init__(self, copies: Copies) -> None:
        self._copies = copies

    def path_hook(self, entry: str) -> machinery.FileFinder:
        """For a folder on `sys.path` or in a package's `__path__`, search its counterpart."""
        target = self._copies.counterpart(entry)
        if target is None or not target.is_dir():
            raise ImportError
        return machinery.FileFinder(
            str(target),
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: None = None
    ) -> machinery.ModuleSpec | None:
        """An editable install may have a finder of its own, which goes straight to a file."""
        later = sys.meta_path[[*map(id, sys.meta_path)].index(id(self)) + 1 :]
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None or not spec.origin or not spec.has_location:
            return spec
        file = self._copies.counterpart(spec.origin) or self._copies.outdated(spec.origin)
        if file is None:
            return spec
        stem = file.name.partition(".")[0]
        module = file.parent if stem == "__init__" else file.with_name(stem)
        for start in (module / "__init__", module):
            for suffix in machinery.all_suffixes():
                if Path(f"{start}{suffix}").is_file():
                    return util.spec_from_file_location(name, f"{start}{suffix}")
        if module.is_dir():
            spec = machinery.ModuleSpec(name, None)
            spec.submodule_search_locations = [str(module)]
            return spec
        reason = f"it is not in the commit that this job runs, but only at {spec.origin}"
        raise ModuleNotFoundError(f"No module named {name!r}: {reason}", name=name)


class _Recorder:
    """Writes down each process that this one starts, since it may not load this file."""

    def __init__(self, copies: Copies, hook: Path) -> None:
        self._copies, self._hook = copies, str(hook)
        self._written: set[str] = set()

    def audit(self, event: str, details: tuple[Any, ...]) -> None:
        if event in {"subprocess.Popen", "os.exec", "os.posix_spawn"}:
            self._record(details[0], details[1], details[-1])
        elif event == "os.system":
            self._record("sh", [details[0]], None)

    def _record(self, program: Any, words: Any, environment: Any) -> None:
        given = os.environ if environment is None else environment
        variables = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
        name = os.fsdecode(words[0] if isinstance(program, int) else program)
        places = (Path(folder, name) for folder in os.get_exec_path(variables))
        found = next((each for each in places if os.access(each, os.X_OK)), Path(name))
        record = {
            "program": _printable(found),
            "shebang": _shebang(found),
            "command": " ".join(map(_printable, words)),
            "has_hook": self._hook in variables.get("PYTHONPATH", "").split(os.pathsep),
            "leaves_trace": bool(variables.get("PYTHONPYCACHEPREFIX"))
            and not variables.get("PYTHONDONTWRITEBYTECODE"),
            "copies": self._other_copies,
        }
        if (line := json.dumps(record)) not in self._written:
            self._written.add(line)
            with self._copies.checkout.with_name(LAUNCHES).open("a", encoding="ascii") as file:
                file.write(line + "\n")

    @cached_property
    def _other_copies(self) -> list[str]:
        finders = [module for name, module in [*sys.modules.items()] if "__editable__" in name]
        mapped = [path for each in finders for path in getattr(each, "MAPPING", {}).values()]
        entries = [str(each) for each in (*sys.path, *mapped) if os.access(each, os.F_OK)]
        files = (f"{entry}/{name}" for entry in entries for name in self._copies.changed)
        installed = [
            each for each in files if os.access(each, os.F_OK) and self._copies.outdated(each)
        ]
        return [*map(_printable, [*filter(self._copies.counterpart, entries), *installed])]


def _shebang(program: Path) -> str:
    with suppress(OSError), program.open("rb") as file:
        if file.read(2) == b"#!":
            return _printable(file.readline(256))
    return ""


def _printable(word: Any) -> str:
    return os.fsencode(word).decode(errors="replace")


def _start() -> None:
    here = Path(__file__).parent
    copies = Copies(*json.loads((here / "copies.json").read_text("utf-8")))
    if (here / RECORDING).exists():
        sys.addaudithook(_Recorder(copies, here).audit)
    redirect = _Redirect(copies)
    sys.path_hooks.insert(0, redirect.path_hook)
    sys.meta_path.insert(0, redirect)  # type: ignore[arg-type]
    sys.path_importer_cache.clear()
    if (here / "trace.json").exists():
        import_module("_reviewbot_trace").start(here, copies.real)
    for name in ("_reviewbot_emulation", "_reviewbot_ranks"):
        if (here / name).exists() or (here / f"{name}.py").exists():
            import_module(name).start()
    others = [each for each in sys.path if Path(each) != here]
    if (spec := machinery.PathFinder.find_spec(__name__, others)) and spec.loader:
        sys.modules[__name__] = util.module_from_spec(spec)  # the one that this file hides
        spec.loader.exec_module(sys.modules[__name__])


if __name__ == "sitecustomize":
    _start()
