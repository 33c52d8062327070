"""The ledger of claims, short enough to read: each verdict with the claims that it is about."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from reviewbot.model import Claim, Report
from reviewbot.prose import code, count, listing

_REASONS_SHOWN = 4


def ledger(report: Report) -> Iterator[str]:
    # A refuted claim has no finding where that was set aside, or where only the jobs ran.
    told = {step.text for finding in report.findings for step in finding.evidence}
    refuted, verified, unverified = (
        [claim for claim in report.claims if claim.verdict == verdict]
        for verdict in ("refuted", "verified", "unverified")
    )
    yield from (_line("Refuted", [claim]) for claim in refuted if claim.reason not in told)
    if reported := [claim for claim in refuted if claim.reason in told]:
        yield f"{_tally(reported)} refuted: see the findings."
    for same in _by(lambda claim: claim.job, sorted(verified, key=lambda claim: not claim.job)):
        how = f"by the job {code(same[0].job)}" if same[0].job else "without a run"
        yield f"{_tally(same)} verified {how}: {_quotes(same)}."
    # A figure that its operands do not give is never lost among those that only wait for a run.
    reasons = _by(lambda claim: claim.reason, sorted(unverified, key=lambda c: not c.differs))
    yield from (_line("Unverified", same) for same in reasons[:_REASONS_SHOWN])
    if rest := [claim for same in reasons[_REASONS_SHOWN:] for claim in same]:
        yield f"Also unverified: {_quotes(rest)}."
    notes = _by(lambda claim: claim.note, (claim for claim in report.claims if claim.note))
    yield from (f"Note on {_quotes(same)}: {same[0].note}" for same in notes[:_REASONS_SHOWN])


def workings(report: Report) -> Iterator[str]:
    """Every claim, with the reason for its verdict. Those that simply hold come last."""
    for claim in sorted(
        report.claims, key=lambda each: each.verdict == "verified" and not each.note
    ):
        yield _line(claim.verdict.capitalize(), [claim]) + f" {claim.note}" * bool(claim.note)


def _by(key: Callable[[Claim], object], claims: Iterable[Claim]) -> list[list[Claim]]:
    grouped: dict[object, list[Claim]] = {}
    for claim in claims:
        grouped.setdefault(key(claim), []).append(claim)
    return list(grouped.values())


def _tally(claims: Sequence[Claim]) -> str:
    kinds = Counter("model-read " * bool(claim.read_by) + claim.kind for claim in claims)
    return listing([count(number, kind) for kind, number in kinds.items()], limit=20)


def _line(verdict: str, claims: Sequence[Claim]) -> str:
    return f"{verdict}: {_quotes(claims)}. {claims[0].reason}"


def _quotes(claims: Sequence[Claim]) -> str:
    quotes = (code(each.text, limit=100) + " (model-read)" * bool(each.read_by) for each in claims)
    return listing(list(dict.fromkeys(quotes)), limit=3)
