"""Run every kind of claim over a description."""

from collections.abc import Sequence

from reviewbot.claims.document import MAX_CHARACTERS, read_document
from reviewbot.claims.kinds import KINDS
from reviewbot.claims.relations import NO_OPERANDS
from reviewbot.errors import ReviewError
from reviewbot.model import Action, Claim, Step
from reviewbot.prose import code
from reviewbot.rule import Context, Fault


def judge_description(context: Context, description: str) -> list[Claim]:
    """In the order of the text."""
    if len(description) > MAX_CHARACTERS:
        raise ReviewError(f"the description is longer than {MAX_CHARACTERS:,} characters")
    document = read_document(description)
    claims: list[Claim] = []
    for kind in KINDS:
        with context.reading():
            claims.extend(kind(document, context))
    return sorted(_without_repeats(claims), key=lambda claim: claim.line or 0)


def _without_repeats(claims: list[Claim]) -> list[Claim]:
    """A speed-up whose operands are given is arithmetic, and is listed only as that."""
    kinds = "delta", "speed-up", "range", "bound", "mean", "ratio", "calculation"
    derived = [each for each in claims if each.kind in kinds and not each.differs]
    derived = [each for each in derived if each.reason != NO_OPERANDS]
    speeds = {(each.line, each.stated) for each in claims if each.kind == "speed claim"}

    def is_arithmetic(speed: Claim) -> bool:
        # A list of "Before", "After" and "Speed-up" is one claim, on its first line.
        return any(
            0 <= (speed.line or 0) - (each.line or 0) <= 2 * max(0, each.text.count(": ") - 1)
            and (speed.stated or speed.text) in each.text
            for each in derived
        )

    # A rate that its table also gives is listed only as a rate.
    plain = "ratio", "share", "product", "repeated figure"
    rates = [each for each in claims if each.kind.endswith(" figure") and each.kind not in plain]
    listed = {each.stated for each in rates if each.settled_by != "speed"}
    settled = {each.stated for each in rates if each.verdict != "unverified"}
    return [
        each
        for each in claims
        if not (each.kind == "speed claim" and is_arithmetic(each))
        and not (each.reason == NO_OPERANDS and (each.line, each.stated) in speeds)
        and not (each.kind in plain and each.stated in settled)
        and not (each.kind in plain and each.stated in listed and each.verdict == "verified")
    ]


def with_model_read(own: Sequence[Claim], read: Sequence[Claim]) -> list[Claim]:
    """A figure is not also listed as lacking the operands that the model found."""
    found = {each.stated for each in read}
    return [c for c in (*own, *read) if c.reason != NO_OPERANDS or c.stated not in found]


def fault_of(claim: Claim) -> Fault:
    """For a claim that is refuted."""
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
