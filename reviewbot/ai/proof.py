"""Check a proposal against the trees, and make a fault of it."""

import hashlib
from collections.abc import Sequence

from reviewbot.ai.patches import checked_edits, checked_test
from reviewbot.ai.proposals import Citation, Proposal
from reviewbot.ai.trees import Trees
from reviewbot.errors import Unreadable
from reviewbot.model import Action, Finding, Place, Step
from reviewbot.prose import code, split_lines
from reviewbot.rule import Context, Fault

_SHORTEST_QUOTE = 8  # unless it is the whole line
# That one of these is on the same line is chance. The challenge catches a true repeat.
_INCIDENTAL = ("lint", "import-order", "merge-conflict")
_MOST_STEPS = 10
_SENTENCE_CHARACTERS = 600


class Dropped(Exception):
    """Its text is the cause, under which it is counted."""


def proven(context: Context, trees: Trees, proposal: Proposal, found: Sequence[Finding]) -> Fault:
    """Raises `Dropped`."""
    if not 0 < len(proposal.steps) <= _MOST_STEPS or not proposal.summary.strip():
        raise Dropped("malformed")
    cited = [proposal.location, *(step.citation for step in proposal.steps)]
    home, *places = every = [_place(trees, citation) for citation in cited]
    if proposal.location.side != "head" or home.submodule or not (home.path and home.line):
        raise Dropped("false citation")
    if not any(_is_changed(context, c, place) for c, place in zip(cited, every, strict=True)):
        raise Dropped("not about this change")
    known = (each for each in found if each.rule not in _INCIDENTAL)
    if any((each.path, each.line) == (home.path, home.line) for each in known):
        raise Dropped("repeat")
    line = " ".join(context.head.lines(home.path)[home.line - 1].split())
    return Fault(
        path=home.path,
        line=home.line,
        # The model's words differ from push to push, but the line stays.
        symbol=hashlib.sha256(line.encode(errors="backslashreplace")).hexdigest()[:12],
        summary=_sentence(proposal.summary),
        origin=proposal.origin,
        severity=proposal.severity,
        evidence=[
            Step(text=f"{_sentence(step.text)} {code(step.citation.quote, limit=120)}", place=place)
            for step, place in zip(proposal.steps, places, strict=True)
        ],
        actions=_actions(context, trees, proposal),
        written_by=context.review.settings.ai.model,
    )


def _place(trees: Trees, citation: Citation) -> Place:
    try:
        found = trees.locate(citation.path, citation.side)
        lines = trees.lines(found)
    except Unreadable:
        raise Dropped("false citation") from None
    quote = [line.strip() for line in split_lines(citation.quote.strip())]
    first, last = citation.line, citation.line + len(quote) - 1
    if not (quote and first >= 1 and last <= len(lines) and _holds(lines[first - 1 : last], quote)):
        raise Dropped("false citation")
    return found.place(first, last)


def _holds(lines: Sequence[str], quote: Sequence[str]) -> bool:
    """Indentation aside. The quote may start and end within a line."""
    text, wanted = "\n".join(line.strip() for line in lines), "\n".join(quote)
    return wanted == text or (len(wanted) >= _SHORTEST_QUOTE and wanted in text)


def _is_changed(context: Context, citation: Citation, place: Place) -> bool:
    change, is_head = context.change, citation.side == "head"
    files = change.by_new_path if is_head else change.by_old_path
    if place.submodule:  # all of it counts, where its pin moves
        return any(f"{place.submodule}/".startswith(f"{path}/") for path in files)
    if (file := files.get(place.path or "")) is None or place.line is None:
        return False
    changed = change.added_lines(file) if is_head else change.removed_lines(file)
    return not changed.isdisjoint(range(place.line, (place.end_line or place.line) + 1))


def _actions(context: Context, trees: Trees, proposal: Proposal) -> list[Action]:
    try:
        edits = checked_edits(context, trees, proposal.edits)
        test = proposal.test and checked_test(context, proposal.test)
    except (Unreadable, ValueError):
        raise Dropped("bad patch") from None
    is_whole = bool(edits) and proposal.edits_are_whole_fix
    actions = [Action(text=_sentence(proposal.fix) or "Mend it.", edits=edits, whole=is_whole)]
    if test:
        actions.append(Action(text="Add this regression test. It was not run.", edits=(test,)))
    return actions


def _sentence(text: str) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= _SENTENCE_CHARACTERS else flat[:_SENTENCE_CHARACTERS] + "..."
