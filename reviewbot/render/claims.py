"""The ledger of claims, short enough to read: what is wrong first, what is right as counts."""

from collections import Counter
from collections.abc import Sequence

from reviewbot.model import Claim
from reviewbot.prose import code, count, listing

_SHOWN = 12


def ledger(claims: Sequence[Claim]) -> list[str]:
    lines = [_line("Refuted", [claim]) for claim in claims if claim.verdict == "refuted"]
    verified = Counter(
        "model-read " * bool(claim.read_by) + claim.kind
        for claim in claims
        if claim.verdict == "verified"
    )
    if verified:
        lines.append(
            f"{listing([count(n, kind) for kind, n in verified.items()], limit=20)} verified."
        )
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


def _line(verdict: str, claims: Sequence[Claim]) -> str:
    return f"{verdict}: {_quotes(claims)}. {claims[0].reason}"


def _quotes(claims: Sequence[Claim]) -> str:
    quotes = (code(each.text, limit=100) + " (model-read)" * bool(each.read_by) for each in claims)
    return listing(list(dict.fromkeys(quotes)), limit=3)
