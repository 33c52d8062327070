"""How the suite is run: slow tests first, and with an account of what was skipped."""

import gc
from collections import Counter
from pathlib import Path

import pytest

from tests.support.programs import BWRAP_DENIED


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips",
        action="store_true",
        help="fail a test that would skip, as for a missing program or schema",
    )
    parser.addoption(
        "--list-skips",
        type=Path,
        metavar="FILE",
        help="write the skipped tests into FILE, for `pytest @FILE` to run",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: starts first, so that no worker ends on it alone")
    config.addinivalue_line("markers", "long: end to end, and left to `make test-long`")
    if config.getoption("--no-skips"):
        config.pluginmanager.register(_NoSkips())
    gc.set_threshold(50_000)  # else torch's objects are walked over and over, as they are imported


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("slow") is None)
    gc.freeze()


def pytest_terminal_summary(terminalreporter, config):
    skipped = terminalreporter.stats.get("skipped", [])
    if file := config.getoption("--list-skips"):
        file.write_text("".join(f"{report.nodeid}\n" for report in skipped))
    if skipped:
        terminalreporter.section("skipped")
    for reason, number in Counter(map(_reason, skipped)).most_common():
        terminalreporter.line(f"{number:4} {reason}")


def _reason(report):
    return report.longrepr[-1].removeprefix("Skipped: ")


class _NoSkips:
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self):
        return _failed_if_skipped((yield))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self):
        return _failed_if_skipped((yield))


def _failed_if_skipped(report):
    if report.skipped and not hasattr(report, "wasxfail"):
        reason = _reason(report)
        if BWRAP_DENIED not in reason:  # which no installation can mend
            report.outcome = "failed"
            report.longrepr = f"{reason}, which --no-skips does not allow"
    return report
