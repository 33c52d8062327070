"""Readers who cannot see one another may find the same fault, and put it on different lines."""

from collections.abc import Sequence

from reviewbot.ai.earlier import Answered
from reviewbot.ai.failures import Dropped
from reviewbot.ai.session import Tally
from reviewbot.rule import Fault

_Line = tuple[str | None, int | None]


def without_repeats(answered: Sequence[Answered], tally: Tally) -> list[Answered]:
    """Of two that say the same, the reproduced one stays, or else the one of the riskier part."""
    every = (fault for each in answered for fault in each.faults)
    kept: list[Fault] = []
    for fault in sorted(every, key=lambda each: each.proof != "reproduced"):
        if first := next((each for each in kept if _are_one(each, fault)), None):
            tally.drop(Dropped("repeat", first.summary), fault.summary, fault.path, fault.line)
        else:
            kept.append(fault)
    return [each._replace(faults=[f for f in each.faults if f in kept]) for each in answered]


def _are_one(first: Fault, second: Fault) -> bool:
    """They rest on three of the same lines, or on two of which one is at fault."""
    shared = _cited(first) & _cited(second)
    is_at_fault = any((each.path, each.line) in shared for each in (first, second))
    return len(shared) + is_at_fault >= 3


def _cited(fault: Fault) -> set[_Line]:
    places = (step.place for step in fault.evidence if step.place)
    return {(fault.path, fault.line), *((each.path, each.line) for each in places)}
