"""Put a trial of layouts into words."""

from collections.abc import Sequence
from dataclasses import replace

from reviewbot.model import Claim, Step
from reviewbot.prose import code, listing
from reviewbot.rule import Context, step
from reviewbot.runs.exercised import changed_statements
from reviewbot.runs.job import Outcome, Settlement
from reviewbot.runs.kinds.layouts.endings import Trouble
from reviewbot.runs.kinds.layouts.trial import Case, Doubt, Trial
from reviewbot.runs.plan import CannotRun, RunFailed

_LONGEST_COMMAND = 3000


def outcome_of(context: Context, job: str, trial: Trial, claims: Sequence[Claim]) -> Outcome:
    first = trial.training.layouts[0]
    if not (trial.agreed or trial.blamed):
        [doubt] = trial.doubts
        if doubt.trouble.kind == "cannot run":
            raise CannotRun(f"{doubt.case} {doubt.trouble.words}")
        raise RunFailed(_sentence(doubt).rstrip("."), doubt.trouble.log_tail)
    # A flag that does not even train on its own is no gap in what the job is for.
    for doubt in (d for d in trial.doubts if not d.case.flag or d.case.layout != first):
        context.skip(None, f"in the job {code(job)}, {_sentence(doubt).rstrip('.')}")
    details = [*map(_sentence, trial.doubts)]
    if trial.untried:
        details.append(f"The time left out {listing([code(e.word) for e in trial.untried])}.")
    others = [case for case in trial.agreed if case.layout != first]
    summary = _agreement(trial, others) if others else f"No layout was held to {code(first.name)}."
    if trial.blamed:
        return _failed(trial, [*[summary] * bool(others), *details])
    against_base = _against_the_base(trial)
    return Outcome(
        "passed" if others else "skipped",
        summary,
        [against_base.reason, *details],
        settled=dict.fromkeys(claims, against_base),
    )


def _agreement(trial: Trial, cases: Sequence[Case]) -> str:
    points = sorted((each for case in cases for each in trial.agreed[case]), key=lambda p: p.share)
    largest = {point.metric: point.share for point in points}
    within = [
        f"{code(metric)} to a relative {share:.1e}" if share else f"{code(metric)} exactly"
        for metric, share in sorted(largest.items())
    ]
    names, first = listing([*map(str, cases)], 8), code(trial.training.layouts[0].name)
    return f"{names} agree{'s' * (len(cases) == 1)} with {first}: {listing(within)}."


def _sentence(doubt: Doubt) -> str:
    return f"{doubt.case} {doubt.trouble.words}. {doubt.why}".strip()


def _against_the_base(trial: Trial) -> Settlement:
    known = {case: point for case, point in trial.moved.items() if point}
    if differing := [case for case, point in known.items() if point.share]:
        case = max(differing, key=lambda each: known[each].share)
        told = known[case].describe("the base's")
        reason = f"In {case} the curves are not the base's: {told}."
        if trial.is_far_from_base:
            return Settlement("refuted", reason)
        return Settlement("unverified", reason, differs=True)
    if unknown := [str(case) for case in trial.moved if case not in known]:
        return Settlement("unverified", f"The base gave no curves for {listing(unknown)}.")
    return Settlement("verified", f"The curves of {listing([*map(str, known)])} equal the base's.")


def _failed(trial: Trial, details: Sequence[str]) -> Outcome:
    (case, trouble), *others = trial.blamed.items()
    outcome = Outcome(
        "failed",
        f"The layout {case} {trouble.words}.",
        [*(f"{each} {its.words}." for each, its in others), *details],
        log_tail=trouble.log_tail,
        command=trial.training.shown(*case),
    )
    first, control = trial.training.layouts[0], "It agrees at the base"
    if case.layout == first:
        control = "It trains at the base"
    elif case.flag and case.flag.is_new:
        control = f"It agrees without that new flag, with which {code(first.name)} trains"
    evidence = [Step(text=f"{control}. At the head it went wrong in 2 of 2 runs.")]
    if suspect := _suspect(trial, case, trouble):
        path, line, relation = suspect
        head = trial.review.change.head
        source = code("".join(head.lines(path)[line - 1 : line]))
        evidence.append(step(f"{relation}: {source}", head, path, line))
        outcome = replace(outcome, path=path, line=line)
    evidence.append(Step(text=f"Its command is {code(outcome.command, _LONGEST_COMMAND)}."))
    return replace(outcome, evidence=evidence)


def _suspect(trial: Trial, case: Case, trouble: Trouble) -> tuple[str, int, str] | None:
    changed = trial.review.once(changed_statements)
    for path, line in reversed(trouble.places):
        if any(line in each.span for each in changed.get(path, ())):
            how = "waits at" if trouble.kind == "hangs" else "fails through"
            return path, line, f"It {how} this changed line"
    ran = trial.changed_lines_of(case)
    in_good_runs = {line for each in trial.agreed for line in trial.changed_lines_of(each)}
    if own := [each for each in ran if each not in in_good_runs]:
        return *own[0], "Of the layouts that agree, none runs this changed line"
    return (*ran[0], "It runs this changed line") if ran else None
