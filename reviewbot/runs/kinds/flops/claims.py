"""What the cases say of a description's claims."""

from collections.abc import Sequence
from fractions import Fraction

from reviewbot.claims.figures import figures
from reviewbot.claims.statements.open_claims import claims_unchanged
from reviewbot.model import Claim
from reviewbot.prose import count
from reviewbot.runs.job import Outcome, Settlement
from reviewbot.runs.kinds.flops.cases import Case, describe


def agreement(
    claim: Claim, cases: Sequence[Case], judged: Sequence[Case], outcome: Outcome, rtol: float
) -> Settlement:
    """Of "FLOPs match", which may mean the base's or the right figure, and "are unchanged"."""
    moved = [case for case in cases if case.has_moved(rtol)]
    is_whole = outcome.status != "skipped"
    if claims_unchanged(claim):
        if moved:
            return Settlement("refuted", describe(moved[0]))
        if not is_whole or any(
            case.base is None or bool(case.real_base) != bool(case.real_head) for case in cases
        ):
            return Settlement("unverified", "Base and head do not count the same models.")
        return Settlement("verified", f"Base and head agree in {count(len(cases), 'case')}.")
    if any(case.is_worse(rtol) for case in moved if case in judged):
        return Settlement("refuted", outcome.summary)
    is_right = not any(case.is_wrong(rtol) for case in judged)
    return Settlement("verified" if is_right and is_whole else "unverified", outcome.summary)


def stated_figures(claims: Sequence[Claim], right: Sequence[Case]) -> dict[Claim, Settlement]:
    """A figure that matches no case may be of another model, so it stays open."""
    settled = {}
    for claim in claims:
        for figure in figures(claim.stated or "")[:1]:
            for case in right if figure.value >= 1000 * figure.step else ():  # else, by chance
                if any(
                    figure.interval.overlaps(Fraction(case.head) / 1000**n) for n in (0, 3, 4, 5)
                ):
                    other = "its model" if case.real_head else "our count"
                    reason = f"The repository's function and {other} both give it for {case.where}."
                    settled[claim] = Settlement("verified", reason)
    return settled
