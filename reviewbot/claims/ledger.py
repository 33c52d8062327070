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
    return sorted(_rates_once(_speeds_once(claims)), key=lambda claim: claim.line or 0)


def _speeds_once(claims: list[Claim]) -> list[Claim]:
    """A speed-up is listed as arithmetic where that settles it, and else as waiting for a job."""
    kinds = "delta", "speed-up", "range", "bound", "mean", "ratio", "calculation"
    kept = {id(each): each for each in claims}
    derived = [each for each in claims if each.kind in kinds]
    for speed in (each for each in claims if each.kind == "speed claim"):
        for twin in (each for each in derived if _is_same_figure(each, speed)):
            if twin.verdict != "unverified":
                kept.pop(id(speed), None)
            elif id(speed) in kept:
                kept.pop(id(twin), None)
                reason = f"{twin.reason} {speed.reason}".removeprefix(f"{NO_OPERANDS} ")
                update = {"reason": reason, "differs": twin.differs}
                kept[id(speed)] = speed.model_copy(update=update)
    return list(kept.values())


def _is_same_figure(derived: Claim, speed: Claim) -> bool:
    # A list of "Before", "After" and "Speed-up" is one claim, on its first line.
    below = (speed.line or 0) - (derived.line or 0)
    stated = (speed.stated or "").removesuffix(" times")
    is_near = 0 <= below <= 2 * max(0, derived.text.count(": ") - 1)
    return is_near and stated in derived.text and (derived.stated or "").lstrip("+") in stated


def _rates_once(claims: list[Claim]) -> list[Claim]:
    """A rate that its table also gives is listed only as a rate."""
    plain = "ratio", "share", "product", "repeated figure"
    rates = [each for each in claims if each.kind.endswith(" figure") and each.kind not in plain]
    listed = {each.stated for each in rates if each.settled_by != "speed"}
    settled = {each.stated for each in rates if each.verdict != "unverified"}
    return [
        each
        for each in claims
        if each.kind not in plain
        or each.stated not in (listed if each.verdict == "verified" else settled)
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
