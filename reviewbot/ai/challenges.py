"""Try to refute a finding, in a conversation that has not seen the reasoning that led to it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from reviewbot.ai.conversation import converse
from reviewbot.ai.failures import Dropped, NoAnswer
from reviewbot.ai.prompting import quoted
from reviewbot.ai.proposals import Challenge, Proposal, ReadingChallenge
from reviewbot.ai.session import Session
from reviewbot.ai.tools import Read, shortened
from reviewbot.ai.trees import Side, Trees
from reviewbot.errors import Unreadable
from reviewbot.rule import Context

LEAST_TRUTH, LEAST_WORTH = 75, 55
_LEAST_TRUTH_IF_REPRODUCED = 50  # what is left to doubt is whether the test asks the right thing
_LEAST_CONFIDENCE = 80
_AROUND, _CODE_CHARACTERS = 25, 40_000


def challenge_reading(context: Context, session: Session, system: str, asked: str) -> None:
    """Raises `Dropped` unless the model's reading of a claim stands."""
    try:
        answer = converse(session, system, asked, ReadingChallenge)
    except NoAnswer as error:
        context.skip(None, f"a proposed finding was dropped unchallenged, as {error}")
        raise Dropped("not challenged", str(error)) from None
    if answer.verdict == "refuted":
        raise Dropped("refuted", answer.reason)
    if answer.confidence < _LEAST_CONFIDENCE:
        raise Dropped("doubted", answer.reason)


def require_stands(answer: Challenge, *, is_reproduced: bool) -> None:
    if answer.truth < (_LEAST_TRUTH_IF_REPRODUCED if is_reproduced else LEAST_TRUTH):
        raise Dropped("refuted" if answer.truth < 50 else "doubted", answer.reason)
    if answer.worth < LEAST_WORTH:
        raise Dropped("not worth saying", answer.reason)


def mended(proposal: Proposal, answer: Challenge, *, only_words: bool = False) -> Proposal:
    mends, steps = {each.number: each.step for each in answer.mended_steps}, []
    for number, step in enumerate(proposal.steps, 1):
        mend = mends.get(number, step)
        steps.append(step.model_copy(update={"text": mend.text}) if only_words else mend)
    summary = (answer.mended_summary or "").strip() or proposal.summary
    return proposal.model_copy(update={"steps": steps, "summary": summary})


def code_for(trees: Trees, proposal: Proposal, reads: Sequence[Read]) -> str:
    """The lines around each citation, and then what was read of the cited files and of others."""
    cited = [proposal.location, *(step.citation for step in proposal.steps)]
    paths = {each.path for each in cited}
    wanted = [(c.path, c.side, c.line - _AROUND, c.line + _AROUND) for c in cited]
    in_order = sorted(reads, key=lambda each: each.path not in paths)
    wanted += [(each.path, each.side, each.first_line, each.last_line) for each in in_order]
    chosen: dict[tuple[str, Side], dict[int, str]] = defaultdict(dict)
    room = _CODE_CHARACTERS
    for path, side, first, last in wanted:
        with suppress(Unreadable):
            lines = trees.lines_of(path, side)
            numbers = range(max(first, 1), min(last, len(lines)) + 1)
            new = {n: shortened(lines[n - 1]) for n in numbers if n not in chosen[path, side]}
            if (size := sum(len(line) + 6 for line in new.values())) <= room:
                chosen[path, side] |= new
                room -= size
    return quoted("code", "\n".join(_rows(chosen)))


def _rows(chosen: dict[tuple[str, Side], dict[int, str]]) -> Iterator[str]:
    for (path, side), lines in chosen.items():
        yield from [f"=== {path} at the {side}"] * bool(lines)
        for number in sorted(lines):
            yield "...\n" * (number > 1 and number - 1 not in lines) + f"{number}\t{lines[number]}"
