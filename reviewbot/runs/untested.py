"""What the jobs did not run of a change: as notes, in a closing sentence, and against claims."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.model import Action, Claim, Run
from reviewbot.prose import code, count, listing
from reviewbot.rule import Context, Fault, Review, step
from reviewbot.runs.exercised import Statement, changed_statements
from reviewbot.runs.plan import Trace, joined
from reviewbot.runs.tracing import compiled_or_scripted, data_files
from reviewbot.runs.unshown import unshown

_MOST_FILES, _MOST_GAPS = 5, 5


@dataclass(frozen=True)
class Traced:
    """A job that ran, and what it ran of the change."""

    run: Run
    trace: Trace
    out_of_reach: Sequence[str]  # changed files whose own tests could not run here


class _Gap(NamedTuple):
    """A function or a branch that nothing entered, or changed lines that nothing reached."""

    weight: float
    line: int
    words: str


def untested_lines(context: Context, jobs: Sequence[Traced]) -> Iterator[Fault]:
    names = listing([code(each.run.job) for each in jobs])
    excused = {path for each in jobs for path in each.out_of_reach}
    files = [each for each in _gaps_by_file(context, jobs).items() if each[0] not in excused]
    for rank, (path, gaps) in enumerate(files[:_MOST_FILES]):
        yield Fault(
            path=path,
            line=gaps[0].line,
            symbol="untested",
            summary=f"Nothing that ran reached {listing([gap.words for gap in gaps], 3)}.",
            origin="introduced",
            evidence=[
                step(f"This change writes or edits {gap.words}.", context.head, path, gap.line)
                for gap in gaps[:_MOST_GAPS]
            ],
            actions=[Action(text=f"Add a test that runs this, if it matters. {names} did not.")],
            rank=rank,
            group="Nothing that ran reached changed lines in several files.",
        )


def closing_note(context: Context, jobs: Sequence[Traced], runs: Sequence[Run]) -> str | None:
    if not any(run.device for run in runs):
        return None
    review, trace, sentences = context.review, joined(each.trace for each in jobs), []
    if jobs:
        gaps = _gaps_by_file(context, jobs)
        parts = [f"{each[0].words} in {code(path)}" for path, each in gaps.items()]
        parts += [code(path) for path in _unopened(review, trace)]
        if parts:
            sentences.append(f"No run exercised {listing(parts, 3)}.")
    unknown = [*compiled_or_scripted(review), *_unseen(review, jobs)]
    if unknown:
        sentences.append(f"No trace shows what ran of {listing([*map(code, unknown)], 3)}.")
    if left := {path for run in runs for path in run.left_out}:
        sentences.append(f"The time left out tests of {count(len(left), 'affected file')}.")
    # No gap is not enough, since some lines are excused and some cannot be told.
    if not sentences and review.once(changed_statements) and not _unrun(review, trace):
        sentences.append("Every changed statement ran.")
    if all(run.device.startswith("CPU") for run in runs if run.device):
        sentences.append("Nothing ran on a GPU.")
    return " ".join(sentences) or None


def within_the_run(review: Review, claim: Claim, jobs: Sequence[Traced]) -> Claim:
    """A job that passed by the changed code has not verified a claim about it."""
    if claim.verdict != "verified" or not claim.job:
        return claim
    changed = review.once(changed_statements)
    kinds = {each.run.kind for each in jobs if each.run.job == claim.job}
    own = [each for each in jobs if each.run.kind in kinds]
    trace = joined(each.trace for each in own if each.run.status == "passed")
    doubt = None
    if claim.settled_by == "same-output":
        doubt = _doubt_of_behaviour(review, trace, is_traced=bool(own))
    elif own and changed and _unrun(review, trace) == changed and not trace.lost:
        doubt = "none of the changed lines was seen to run"
    if doubt is None:
        return claim
    reason = f"The run does not settle it, since {doubt}. {claim.reason}"
    return claim.model_copy(update={"verdict": "unverified", "reason": reason})


def _doubt_of_behaviour(review: Review, trace: Trace, *, is_traced: bool) -> str | None:
    for path, (first, *_) in _unrun(review, trace).items():
        is_known = is_traced and path not in trace.lost and first.proof
        how = "did not run" if is_known else "was not seen to run"
        return f"it {how} line {first.span.start} of {code(path)}"
    if unopened := _unopened(review, trace):
        return f"it was not seen to read {code(unopened[0])}"
    if others := compiled_or_scripted(review):
        return f"no trace can show what ran of {code(others[0])}"
    return next(unshown(review, trace), None)


def _unrun(review: Review, trace: Trace) -> dict[str, list[Statement]]:
    return {
        path: unrun
        for path, statements in review.once(changed_statements).items()
        if (unrun := [each for each in statements if not each.has_run(trace.lines.get(path, ()))])
    }


def _unopened(review: Review, trace: Trace) -> list[str]:
    return [path for path in data_files(review) if path not in trace.lines]


def _unseen(review: Review, jobs: Sequence[Traced]) -> list[str]:
    """The changed files of which the traces cannot say that a line did not run."""
    trace = joined(each.trace for each in jobs)
    return [path for path in _unrun(review, trace) if not jobs or path in trace.lost]


def _gaps_by_file(context: Context, jobs: Sequence[Traced]) -> dict[str, list[_Gap]]:
    """The weightiest first, of the files and within each."""
    review, trace = context.review, joined(each.trace for each in jobs)
    unseen, found = _unseen(review, jobs), {}
    for path, statements in review.once(changed_statements).items():
        if path not in unseen and not context.is_excluded(path):
            with suppress(Unreadable):
                ran = set(trace.lines.get(path, ()))
                found[path] = _gaps(statements, ran, context.head.lines(path))
    order = sorted(found, key=lambda path: -sum(gap.weight for gap in found[path]))
    return {path: found[path] for path in order if found[path]}


def _gaps(statements: Sequence[Statement], ran: Collection[int], text: list[str]) -> list[_Gap]:
    gaps: dict[str, _Gap] = {}
    for each in statements:
        openings = (each.span.start, *(block.line for block in each.blocks))
        is_excused = any("pragma: no cover" in text[line - 1] for line in openings)
        if each.proof and not (each.has_run(ran) or is_excused):
            line, words = _place(each, ran)
            weight = 0.1 if each.is_guard or not each.function else 1
            old = gaps.get(words, _Gap(0, line, words))
            gaps[words] = old._replace(weight=old.weight + weight)
    return sorted(gaps.values(), key=lambda gap: (-gap.weight, gap.line))


def _place(statement: Statement, ran: Collection[int]) -> tuple[int, str]:
    """The outermost thing around it that was never entered."""
    line, function = statement.span.start, statement.function
    where = f" of {code(function)}" if function else ""
    for block in statement.blocks:
        if not any(each in ran for each in block.span):
            branch = f"the branch {code(block.words, 60)}{where}"
            return line, code(function) if block.words == function else branch
    return line, f"the changed lines{where or ' outside functions'}"
