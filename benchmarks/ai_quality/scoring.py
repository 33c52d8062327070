"""The figures, as text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

from reviewbot.model import ModelUsage

from .judging import Verdict
from .running import Outcome


def figures(outcomes: Sequence[Outcome], verdicts: Sequence[Verdict]) -> Iterator[str]:
    yield f"Model: {', '.join(sorted({each.usage.model for each in outcomes}))}"
    yield f"Cases: {len(outcomes)}"
    for each in (each for each in outcomes if each.gaps):
        yield f"  {each.case.name} was not reviewed in full: {'; '.join(each.gaps[:3])}"
    if unjudged := sum(not each.is_judged for each in verdicts):
        yield f"Still to judge, and so not counted as true: {unjudged}"
    yield from _quality(outcomes, verdicts)
    dropped = sum((Counter(each.usage.dropped) for each in outcomes), Counter[str]())
    yield f"Proposals dropped: {_share(dropped.total(), sum(e.usage.proposed for e in outcomes))}"
    yield from (f"  {cause}: {count}" for cause, count in sorted(dropped.items()))
    for name, numbers in {
        "Requests": [each.usage.requests for each in outcomes],
        "Tokens read": [_read(each.usage) for each in outcomes],
        "Tokens written": [each.usage.output_tokens for each in outcomes],
    }.items():
        yield f"{name} for a review: median {median(numbers):,.0f}, most {max(numbers):,}"


def _quality(outcomes: Sequence[Outcome], verdicts: Sequence[Verdict]) -> Iterator[str]:
    reported = {(each.case, fix) for each in verdicts if each.is_true for fix in each.reports}
    faults = [(each.case.name, fault.fixed_by) for each in outcomes for fault in each.case.fault]
    yield f"Faults reported: {_share(sum(each in reported for each in faults), len(faults))}"
    yield f"Findings that are true: {_share(sum(bool(e.is_true) for e in verdicts), len(verdicts))}"
    due = [each for each in verdicts if each.severity != "note" and each.can_be_imported]
    reproduced = sum(each.proof == "reproduced" for each in due)
    yield f"Reproduced, of the warnings whose code imports: {_share(reproduced, len(due))}"
    ordinary = [each for each in outcomes if not each.case.fault]
    said = [each for each in verdicts if each.case in {one.case.name for one in ordinary}]
    worth = sum(bool(each.is_true and each.is_worth_saying) for each in said)
    yield f"Worth saying, of the findings on ordinary commits: {_share(worth, len(said))}"
    quiet = sum(not each.findings for each in ordinary)
    yield f"Ordinary commits with no finding: {_share(quiet, len(ordinary))}"


def _read(usage: ModelUsage) -> int:
    return usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole}" + (f" ({part / whole:.0%})" if whole else "")
