"""Record which lines of the changed files a job's Python runs, with the coverage.py beside this.

`sitecustomize` starts it in every process. Each writes ID.json as it ends. Until then, ID.open
names the changed files that it has loaded, so that a process which is killed leaves a sign.
"""

from __future__ import annotations

import atexit
import json
import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

ORDER = "trace.json"  # beside this file: the checkout, where to write, and what to watch
PRIVATE = "private"  # a folder beside this file, which is on no import path
OPENED = 0  # stands for a line in a file of data that was opened
_HAS_PARENT = "REVIEWBOT_TRACED"
_tracer: _Tracer | None = None


def start(here: Path, real: Callable[[str], str]) -> None:
    global _tracer
    with suppress(Exception):  # as in a Python too old for it. The job runs, and shows no trace.
        order = json.loads((here / ORDER).read_text("utf-8"))
        _tracer = _Tracer(_private_coverage(here), real, **order)
        _tracer.start()


def save() -> None:
    """For a process that may be killed from here on."""
    if _tracer:
        _tracer.save()


def _private_coverage(here: Path) -> Any:
    """The job neither gains a package nor loses its own version of it."""
    sys.path.insert(0, str(here / PRIVATE))
    try:
        import coverage

        measurement = coverage.Coverage(data_file=None, config_file=False)
    finally:
        sys.path.pop(0)
        for name in [each for each in sys.modules if each.partition(".")[0] == "coverage"]:
            del sys.modules[name]
    return measurement


class _Tracer:
    def __init__(
        self,
        coverage: Any,
        real: Callable[[str], str],
        checkout: str,
        output: str,
        code: list[str],
        data: list[str],
    ) -> None:
        self._coverage, self._root, self._output = coverage, f"{checkout}/", Path(output)
        self._code, self._data = ({self._root + path for path in each} for each in (code, data))
        self._suffixes = tuple({Path(path).suffix for path in data})
        self._real = real  # resolves links
        self._lines: dict[str, set[int]] = {}
        self._loaded: set[str] = set()
        self._paused = threading.local()
        self._name = os.urandom(8).hex()
        self._is_saving = self._must_die = False

    def start(self) -> None:
        options = {
            "include": [re.sub(r"[][*?]", "?", path) for path in self._code],
            "disable_warnings": ["no-data-collected", "no-ctracer", "trace-changed"],
            "core": "sysmon" if sys.version_info >= (3, 12) else "ctrace",
        }
        for name, value in options.items():
            self._coverage.set_option(f"run:{name}", value)
        if self._code:  # a change to data alone need not slow the job
            self._coverage.start()
        self._function = sys.gettrace()  # None with sys.monitoring
        self._note_loading(os.path.realpath(sys.argv[0]))
        self._watch_imports()
        self._watch_endings()
        if self._data:
            sys.addaudithook(self._audit)

    def save(self) -> None:
        self._is_saving = True
        self._write()
        self._is_saving = False
        if self._must_die:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            os.kill(os.getpid(), signal.SIGTERM)

    def _write(self) -> None:
        with suppress(Exception):
            measured = self._coverage.get_data()
            for path in measured.measured_files():
                self._lines.setdefault(path, set()).update(measured.lines(path) or ())
            lines = {self._inner(path): [*each] for path, each in self._lines.items()}
            (self._output / f"{self._name}.json").write_text(json.dumps(lines), "utf-8")
            if sys.gettrace() is self._function:  # else another tracer took over
                (self._output / f"{self._name}.open").unlink(missing_ok=True)

    def _inner(self, path: str) -> str:
        return path[len(self._root) :]

    def _note_loading(self, path: str) -> None:
        if path in self._code and path not in self._loaded:
            self._loaded.add(path)
            self._mark()

    def _mark(self) -> None:
        with suppress(OSError):
            names = json.dumps([*map(self._inner, self._loaded)])
            (self._output / f"{self._name}.open").write_text(names, "utf-8")

    def _watch_imports(self) -> None:
        """Before Python 3.12 a tracer slows all code, so it rests while a library is imported."""
        execute = SourceFileLoader.exec_module

        def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
            path = self._real(loader.path)
            self._note_loading(path)
            running = sys.gettrace()
            if type(running) is type(self._function):
                self._paused.function = running
            elif running is not None:  # a debugger's
                return execute(loader, module)
            is_own = path.startswith(self._root)
            sys.settrace(getattr(self._paused, "function", None) if is_own else None)
            try:
                return execute(loader, module)
            finally:
                sys.settrace(running)

        SourceFileLoader.exec_module = exec_module  # type: ignore[assignment]

    def _watch_endings(self) -> None:
        exit_now = os._exit

        def save_and_exit(status: int) -> NoReturn:
            self.save()
            exit_now(status)

        os._exit = save_and_exit
        atexit.register(self.save)
        os.register_at_fork(after_in_child=self._after_fork)
        if os.environ.get(_HAS_PARENT):
            self._watch_sigterm()
        os.environ[_HAS_PARENT] = "1"

    def _after_fork(self) -> None:
        self._name, self._function = os.urandom(8).hex(), sys.gettrace()
        self._watch_sigterm()
        self._mark()

    def _watch_sigterm(self) -> None:
        """That is how a pool ends its workers, often while they are leaving by themselves."""

        def save_and_die(*_: object) -> None:
            self._must_die = True
            if not self._is_saving:  # coverage.py cannot be asked while it answers
                self.save()

        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, save_and_die)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            name = os.fsdecode(arguments[0])
            if name.endswith(self._suffixes) and (path := os.path.realpath(name)) in self._data:
                self._lines[path] = {OPENED}
