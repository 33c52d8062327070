"""How a run of a trainer went wrong: it crashed, it hung, or it could not run here."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from pydantic import ValidationError

from reviewbot.model import Frozen
from reviewbot.prose import code, listing
from reviewbot.rule import Review
from reviewbot.runs.crashes import excuse_for
from reviewbot.runs.plan import Result, how_it_ended
from reviewbot.runs.scripts.watch_ranks import HUNG, SUFFIX
from reviewbot.runs.tracebacks import raised_in

# A run that the code itself turns down, as it may a combination of settings.
_REFUSAL = re.compile(r"^(?:raise|assert)\b")
_DELIBERATE = re.compile(r"(?:AssertionError|ValueError|NotImplementedError): \S|error: ")


class Trouble(NamedTuple):
    kind: Literal["differs", "crashes", "refuses", "hangs", "cannot run"]
    words: str  # these follow the run's name
    places: Sequence[tuple[str, int]] = ()  # in the checkout, innermost last
    log_tail: str = ""


class _Wait(Frozen):
    has_ended: bool = False
    collective: str | None = None
    group: tuple[int, ...] = ()
    path: str | None = None
    line: int = 0


def trouble_in(review: Review, result: Result, gpus: int) -> Trouble | None:
    if result.status is None:
        return Trouble("cannot run", how_it_ended(result))
    if HUNG in result.files:
        return _hang(result)
    if result.status == 0:
        return None
    if excuse := excuse_for(review, result):
        return Trouble("cannot run", excuse, log_tail=result.log_tail)
    raised = raised_in(result)
    ended = [rank for wait, ranks in _waits(result).items() if wait.has_ended for rank in ranks]
    # gloo's threads now and then abort an interpreter that is already shutting down.
    if "SIGABRT" in raised.error and len(ended) >= gpus:
        return None
    places = [(path, line) for path, line in raised.frames if not path.startswith(("/", "$", "<"))]
    is_own = not raised.frames or (raised.frames[-1] in places and _REFUSAL.match(raised.statement))
    return Trouble(
        "refuses" if is_own and _DELIBERATE.match(raised.error) else "crashes",
        f"crashes with {code(raised.error, limit=300)}",
        places,
        raised.excerpt,
    )


def _waits(result: Result) -> dict[_Wait, list[str]]:
    """Each with its ranks."""
    waits: dict[_Wait, list[str]] = defaultdict(list)
    for name in sorted(name for name in result.files if re.fullmatch(rf"\d{{1,6}}\{SUFFIX}", name)):
        with suppress(ValidationError):
            waits[_Wait.model_validate_json(result.files[name])].append(name.removesuffix(SUFFIX))
    return waits


def _hang(result: Result) -> Trouble:
    waits = _waits(result)
    how = "hangs" if result.files[HUNG] == b"deadlock" else "runs past its share of `timeout`"
    told = "; ".join(_describe(wait, ranks) for wait, ranks in [*waits.items()][:8])
    places = [(wait.path, wait.line) for wait in waits if wait.path]
    return Trouble("hangs", f"{how}: {told}", places)


def _describe(wait: _Wait, ranks: Sequence[str]) -> str:
    is_one = len(ranks) == 1
    who = f"rank {ranks[0]}" if is_one else f"ranks {listing(ranks, 8)}"
    if wait.has_ended:
        return f"{who} {'has' if is_one else 'have'} ended"
    what = "is" if is_one else "are"
    if wait.collective:
        group = f" over ranks {listing([*map(str, wait.group)], 8)}" if wait.group else ""
        what = f"wait{'s' * is_one} in {code(wait.collective)}{group}"
    where = code(f"{wait.path}:{wait.line}") if wait.path else "no line of the repository"
    return f"{who} {what} at {where}"
