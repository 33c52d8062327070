"""The ledger of claims, short enough to read: what is wrong first, what is right as counts."""

from collections import Counter
from collections.abc import Sequence

from reviewbot.model import Claim, Report
from reviewbot.prose import code, count, listing

_SHOWN = 12


def ledger(report: Report) -> list[str]:
    claims = report.claims
    # A refuted claim has no finding where that was set aside, or where only the jobs ran.
    told = {step.text for finding in report.findings for step in finding.evidence}
    refuted = [claim for claim in claims if claim.verdict == "refuted"]
    lines = [_line("Refuted", [claim]) for claim in refuted if claim.reason not in told]
    if reported := [claim for claim in refuted if claim.reason in told]:
        lines.append(f"{_tally(reported)} refuted: see the findings.")
    if verified := [claim for claim in claims if claim.verdict == "verified"]:
        lines.append(f"{_tally(verified)} verified.")
    # Claims that are open for one reason, or share a note, make one line.
    unverified: dict[str, list[Claim]] = {}
    noted: dict[str, list[Claim]] = {}
    for claim in claims:
        if claim.verdict == "unverified":
            unverified.setdefault(claim.reason, []).append(claim)
        if claim.note:
            noted.setdefault(claim.note, []).append(claim)
    rest = [
        *(f"Note on {_quotes(group)}: {note}" for note, group in noted.items()),
        *(_line("Unverified", group) for group in unverified.values()),
    ]
    cut = [f"{len(rest) - _SHOWN} more are in the JSON report."] * (len(rest) > _SHOWN)
    return [*lines, *rest[:_SHOWN], *cut]


def _tally(claims: Sequence[Claim]) -> str:
    kinds = Counter("model-read " * bool(claim.read_by) + claim.kind for claim in claims)
    return listing([count(number, kind) for kind, number in kinds.items()], limit=20)


def _line(verdict: str, claims: Sequence[Claim]) -> str:
    return f"{verdict}: {_quotes(claims)}. {claims[0].reason}"


def _quotes(claims: Sequence[Claim]) -> str:
    quotes = (code(each.text, limit=100) + " (model-read)" * bool(each.read_by) for each in claims)
    return listing(list(dict.fromkeys(quotes)), limit=3)
