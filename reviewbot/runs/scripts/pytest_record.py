"""A pytest plug-in that keeps to an order, and writes down each step before and after taking it.

So a run that hangs or dies still tells where. It must run on Python 3.8 and pytest 7.
"""

from __future__ import annotations

import faulthandler
import json
import os
import sys
import time
from collections.abc import Generator
from contextlib import suppress
from glob import glob
from importlib import metadata
from itertools import takewhile
from pathlib import Path
from traceback import walk_tb
from typing import Any

import pytest

_LONGEST_TEXT = 4000
_COLLECTING = 0.2  # of the time. The rest is for running what was collected.
_SECONDS_TO_EXIT = 20
_clock, _dumps, _write = time.monotonic, json.dumps, os.write  # which a test may replace


class _Recorder:
    def __init__(self) -> None:
        self._started, self._pid = time.monotonic(), os.getpid()
        self._root = os.environ["REVIEWBOT_CHECKOUT"] + "/"
        self._order = json.loads(Path(os.environ["REVIEWBOT_TOOLS"], "order.json").read_bytes())
        self._ranks = {path: rank for rank, path in enumerate(self._order["files"])}
        self._has_collected = self._has_failed = self._is_controller = False
        self._collectors: dict[str, str] = {}  # their paths, by node id
        self._current = ("", "")
        self._reports: list[pytest.TestReport] = []
        self._frames: list[tuple[str, int]] = []
        # Each rank and worker has files of its own.
        output, mode = os.environ["REVIEWBOT_OUTPUT"], os.O_WRONLY | os.O_CREAT | os.O_APPEND
        names = (f"{self._pid}.steps", f"{self._pid}.stack", "progress")
        self._steps, self._stack, self._progress = (os.open(f"{output}/{n}", mode) for n in names)
        if self._order["versions"]:
            Path(output, self._order["versions"]).write_text(_dumps(_versions()), "utf-8")
        folders = [self._root + each for each in self._order["import_path"]]
        sys.path += folders
        os.environ["PYTHONPATH"] = os.pathsep.join([os.environ["PYTHONPATH"], *folders])
        self._allow(self._order["start_seconds"])

    def _allow(self, seconds: float) -> None:
        """It needs no signal and no lock, so it also ends a process that is stuck in C."""
        faulthandler.dump_traceback_later(seconds, exit=True, file=self._stack)

    def _write(self, step: str, path: str = "", name: str = "", **facts: object) -> None:
        if os.getpid() != self._pid:
            os._exit(0)  # a test forked, and its child came back here
        line = _dumps({"step": step, "path": path, "name": name, **facts}, ensure_ascii=False)
        _write(self._steps, f"{line}\n".encode(errors="replace"))

    def _path(self, file: object) -> str:
        path = str(file)
        return path[len(self._root) :] if path.startswith(self._root) else path

    def _identify(self, item: pytest.Item) -> tuple[str, str]:
        return self._path(item.path), item.nodeid.partition("::")[2].replace(self._root, "")

    def _is_late(self, share: float = 1) -> bool:
        return bool(_clock() - self._started > share * self._order["seconds"])

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._is_controller = session.config.pluginmanager.has_plugin("dsession")
        self._write("started")
        if self._is_controller:  # of xdist, whose workers do the recording
            faulthandler.cancel_dump_traceback_later()

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Any:
        if not isinstance(collector, pytest.Module):
            return None
        if self._has_collected and self._is_late(_COLLECTING):
            del self._collectors[collector.nodeid]  # so that it is not recorded as collected
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        self._has_collected = True
        self._allow(self._order["start_seconds"])
        self._write("begin", self._path(collector.path), is_ignored=_is_ignored(collector))
        return None

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        self._collectors[collector.nodeid] = self._path(collector.path)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if (path := self._collectors.get(report.nodeid)) is None or self._is_controller:
            return
        if not report.passed:
            self._end(path, "", report)
        elif "::" not in report.nodeid:
            self._write("collected", path)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        only, skip = self._order["only"], {tuple(each) for each in self._order["skip"]}
        wanted = {(path, name) for path, names in only.items() for name in names}
        # An id may hold a random value, or a constant that the change edits.
        absent = wanted.difference(map(self._identify, items))
        functions = {(path, name.partition("[")[0]) for path, name in absent}

        def is_due(path: str, name: str) -> bool:
            function = path, name.partition("[")[0]
            is_wanted = path not in only or (path, name) in wanted or function in functions
            return path in self._ranks and is_wanted and (path, name) not in skip

        items[:] = [item for item in items if is_due(*self._identify(item))]
        items.sort(key=lambda item: self._ranks[self._path(item.path)])

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            self._write("due", *self._identify(item))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool | None:
        self._current, self._reports, self._frames = self._identify(item), [], []
        if self._is_late():
            return True
        self._allow(self._order["test_seconds"])
        self._write("begin", *self._current)
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if call.excinfo and not self._frames:
            frames = ((frame.f_code.co_filename, line) for frame, line in walk_tb(call.excinfo.tb))
            own = [(self._path(file), line) for file, line in frames if file.startswith(self._root)]
            self._frames = own[-50:]

    @pytest.hookimpl(trylast=True)
    def pytest_exception_interact(self) -> None:
        self._has_failed = True
        self._allow(self._order["test_seconds"])  # which pytest has just cancelled

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._is_controller:
            return
        self._reports.append(report)
        if report.when == "teardown":
            worst = max(self._reports, key=lambda each: (each.failed, each.skipped))
            seconds = sum(each.duration for each in self._reports)
            self._end(*self._current, worst, frames=self._frames, seconds=seconds)
            _write(self._progress, b".")

    def _end(self, path: str, name: str, report: Any, **facts: object) -> None:
        text = report.longreprtext if not report.passed else ""
        if report.skipped:
            message = getattr(report, "wasxfail", None) or text
            message = report.longrepr[2] if isinstance(report.longrepr, tuple) else message
            message = message.replace("Skipped: ", "", 1)
        elif crash := getattr(report.longrepr, "reprcrash", None):
            message = crash.message
        else:  # a failed collection has its error only on the lines that pytest marks with E
            marked = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
            message = next((each for each in reversed(marked) if "Error" in each), "")
            message = message or (marked[0] if marked else text)
        status = "failed" if report.failed else "skipped" if report.skipped else "passed"
        facts.update(message=message[:_LONGEST_TEXT], traceback=text[-_LONGEST_TEXT:])
        self._write("end", path, name, status=status, in_body=report.when == "call", **facts)

    def pytest_unconfigure(self) -> None:
        is_asked = self._has_failed and self._order["versions"]
        packages = (each.metadata for each in metadata.distributions()) if is_asked else ()
        self._write("finished", installed={str(e["Name"]): str(e["Version"]) for e in packages})
        if tracer := sys.modules.get("_reviewbot_trace"):
            tracer.save()
        self._allow(_SECONDS_TO_EXIT)  # a test may have left a thread that never ends


def _versions() -> dict[str, str]:
    found = {"python": sys.version.split()[0]}
    for name in ("torch", "transformers"):
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def _is_ignored(module: pytest.Module) -> bool:
    """Whether pytest collects it only because we named it."""
    config, paths = module.config, [module.path, *module.path.parents]
    patterns = (str(config.rootpath / each) for each in config.getini("testpaths"))
    roots = {Path(path) for each in patterns for path in glob(each, recursive=True)}  # noqa: PTH207
    if roots and roots.isdisjoint(paths):
        return True
    below = takewhile(lambda path: path not in roots and config.rootpath in path.parents, paths)
    ask = module.ihook.pytest_ignore_collect
    return any(ask(collection_path=path, config=config) for path in below)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, args: list[str]
) -> Generator[None, Any, None]:
    early_config.pluginmanager.register(_Recorder())
    if hasattr(early_config.known_args_namespace, "no_cov"):  # pytest-cov would displace our trace
        early_config.known_args_namespace.no_cov = True
        args.append("--no-cov")
    yield
