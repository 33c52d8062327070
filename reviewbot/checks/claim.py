"""A figure or statement in the description is refuted.

With `--description`, every checkable claim is listed as verified, refuted or unverified, with its
working. A refuted one is also a finding, which quotes the claim and gives the right value. An
ambiguous claim is unverified, never refuted, and a miss of one unit in the last digit is only noted
in the list.

[Claims](claims.md) says what is read and how it is judged.
"""

from collections.abc import Iterator

from reviewbot.rule import Context, Fault

SEVERITY = "warning"


def check(context: Context) -> Iterator[Fault]:
    if context.review.pull_request.body is None:
        context.stand_down("no --description was given")
        return
    from reviewbot.claims.ledger import fault_of, ledger_of

    for claim in ledger_of(context):
        if claim.verdict == "refuted":
            yield fault_of(claim)
