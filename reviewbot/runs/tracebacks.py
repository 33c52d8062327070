"""The error with which a task ended, from what its processes printed."""

import re
from typing import NamedTuple

from reviewbot.runs.plan import Result

_EXCEPTION = re.compile(
    r"\b[A-Z]\w*(?:Error|Exception|Emulated)(?::.*)?$|^Fatal Python error: .*|\berror: .*"
    r"|\bSignal \d+ \(SIG(?!TERM)\w+\)",  # as torchrun tells of a rank
    re.M,
)
# These only say that another process failed.
_ECHO = re.compile(
    r"ChildFailedError|CalledProcessError|SignalException|Connection (?:closed|reset) by peer"
)
_RANK = re.compile(r"\[rank\d+\]: ?")
_FRAME = re.compile(r'^ *File "([^"]+)", line (\d+).*\n(?:(?! *File ") +(.*))?', re.M)
_LONGEST_LOG, _SHOWN_LINES = 200_000, 12


class Raised(NamedTuple):
    error: str
    frames: list[tuple[str, int]]  # outermost first. Those of the checkout have relative paths.
    statement: str = ""  # that raised it
    excerpt: str = ""  # the end of its traceback, without what a launcher adds


def raised_in(result: Result) -> Raised:
    """The last exception that is no echo of another, or else the log's last line."""
    logs = (result.stderr[-_LONGEST_LOG:].decode(errors="replace"), result.log_tail)
    for log in logs:
        own = [each for each in _EXCEPTION.finditer(log) if not _ECHO.search(each[0])]
        if found := [each for each in own if not each[0].startswith(("error", "Signal "))] or own:
            start = log.rfind("\n", 0, found[-1].start()) + 1
            # The ranks' tracebacks may be interleaved.
            rank = prefix[0].rstrip() if (prefix := _RANK.match(log, start)) else ""
            lines = (each for each in log[:start].splitlines(True) if each.startswith(rank))
            traceback = _RANK.sub("", "".join(lines)).rpartition("Traceback (")[2]
            frames, error = _FRAME.findall(traceback), found[-1][0]
            excerpt = "".join([*traceback.splitlines(True)[-_SHOWN_LINES:], error])[-2000:]
            places = [(path, int(line)) for path, line, _ in frames]
            return Raised(error, places, frames[-1][2] if frames else "", excerpt)
    return Raised(result.log_tail.strip().rpartition("\n")[2], [], excerpt=result.log_tail)
