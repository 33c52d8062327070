"""Check a proposal against the trees, and make a fault of it."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from reviewbot.ai.failures import Dropped
from reviewbot.ai.proposals import Citation, Proposal, ProposedStep
from reviewbot.ai.trees import Trees
from reviewbot.errors import Unreadable
from reviewbot.model import Action, Edit, Experiment, Finding, Place, Step
from reviewbot.prose import code, split_lines
from reviewbot.rule import Context, Fault
from reviewbot.runs.results import Trial

_SHORTEST_QUOTE = 8  # unless it is the whole line
# That one of these is on the same line is chance. The challenge catches a true repeat.
_INCIDENTAL = ("lint", "import-order", "merge-conflict")
_MOST_STEPS = 10
_SENTENCE_CHARACTERS = 600


def proven(context: Context, trees: Trees, proposal: Proposal, found: Sequence[Finding]) -> Fault:
    """It has no actions yet. Raises `Dropped`."""
    if not 0 < len(proposal.steps) <= _MOST_STEPS or not proposal.summary.strip():
        raise Dropped("malformed")
    cited = [proposal.location, *(step.citation for step in proposal.steps)]
    home, *places = every = [_place(trees, citation) for citation in cited]
    is_own = home is not None and proposal.location.side == "head" and not home.submodule
    if not (home and is_own and home.path and home.line):
        raise Dropped("false citation", "Its location is not in the repository at the head.")
    if not any(p and _is_changed(context, c, p) for c, p in zip(cited, every, strict=True)):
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
        summary=sentence(proposal.summary),
        origin=proposal.origin,
        severity=proposal.severity,
        evidence=[_step(step, place) for step, place in zip(proposal.steps, places, strict=True)],
        proof="argued",
        written_by=context.review.settings.ai.model,
    )


def with_trial(
    context: Context, fault: Fault, experiment: Experiment | None, trial: Trial | None
) -> Fault:
    """With its test as an action, and what that showed as evidence."""
    if experiment is None:
        return fault
    test = Edit(path=experiment.test_path, line=1, old="", new=experiment.test)
    if not (trial and trial.outcome == "reproduced"):
        told = " ".join(trial.account) if trial else "It was not run."
        lead = "This test was written for it, and did not reproduce it." * bool(trial)
        action = Action(text=f"{lead or 'Add this regression test.'} {told}", edits=(test,))
        return replace(fault, actions=[*fault.actions, action])
    blocks = context.review.settings.ai.block_reproduced and fault.severity == "warning"
    ran = [f"Reproduced. {' '.join(trial.account)}", *filter(None, [trial.provenance])]
    return replace(
        fault,
        severity="blocker" if blocks else fault.severity,
        evidence=[*fault.evidence, *(Step(text=text) for text in ran)],
        actions=[*fault.actions, Action(text="Add this regression test.", edits=(test,))],
        proof="reproduced",
        experiment=experiment,
        rank=-1,
    )


def _step(step: ProposedStep, place: Place | None) -> Step:
    cited = step.citation
    where = "" if place else f" ({code(f'{cited.path}:{cited.line}')})"
    return Step(text=f"{sentence(step.text)} {code(cited.quote, limit=120)}{where}", place=place)


def _place(trees: Trees, citation: Citation) -> Place | None:
    """None in a dependency, to which nothing can link."""
    try:
        lines = trees.lines_of(citation.path, citation.side)
    except Unreadable as error:
        raise Dropped("false citation", str(error)) from None
    quote = [line.strip() for line in split_lines(citation.quote.strip())]
    first, last = citation.line, citation.line + len(quote) - 1
    if not (quote and first >= 1 and last <= len(lines) and _holds(lines[first - 1 : last], quote)):
        raise Dropped("false citation", f"Line {first} of {citation.path} has another text.")
    if trees.packages_for(citation.path):
        return None
    return trees.locate(citation.path, citation.side).place(first, last)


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


def sentence(text: str) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= _SENTENCE_CHARACTERS else flat[:_SENTENCE_CHARACTERS] + "..."
