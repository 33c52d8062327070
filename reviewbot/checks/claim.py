"""A figure or statement in the description is refuted.

With `--description`, every checkable claim is listed as verified, refuted or unverified, with its
working. A refuted one is also a finding, which quotes the claim and gives the right value. An
ambiguous claim is unverified, never refuted, and a miss of one unit in the last digit is only noted
in the list.

[Claims](claims.md) says what is read and how it is judged.
"""

from collections.abc import Iterator

from reviewbot.model import Action, Claim, Step
from reviewbot.prose import code
from reviewbot.rule import Context, Fault

SEVERITY = "warning"


def check(context: Context) -> Iterator[Fault]:
    if context.review.pull_request.body is None:
        context.stand_down("no --description was given")
        return
    from reviewbot.claims.ledger import ledger_of

    for claim in ledger_of(context):
        if claim.verdict == "refuted":
            yield _fault(claim)


def _fault(claim: Claim) -> Fault:
    stated = code(claim.stated or claim.text)
    right = (
        f", but it should be {code(claim.correct)}" if claim.correct else ", which does not hold"
    )
    return Fault(
        path=None,
        line=None,
        symbol=f"{claim.kind}: {claim.text}",
        summary=f"The description says {stated}{right}.",
        origin="introduced",
        rank=claim.line or 0,
        evidence=[
            Step(text=f"Line {claim.line} of the description: {code(claim.text, limit=300)}."),
            Step(text=claim.reason, place=claim.place),
        ],
        actions=[Action(text=f"Correct {stated}, or what it is derived from.")],
    )
