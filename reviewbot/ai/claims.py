"""Claims in prose that our readers missed. The model reads them, and our code judges them."""

from collections.abc import Sequence
from dataclasses import replace

from reviewbot.ai.challenges import challenge_reading
from reviewbot.ai.conversation import converse
from reviewbot.ai.failures import Dropped
from reviewbot.ai.judging import Judge
from reviewbot.ai.prompting import quoted, system_prompt
from reviewbot.ai.proof import sentence
from reviewbot.ai.readings import Read, Reading
from reviewbot.ai.session import Session
from reviewbot.claims.document import MAX_CHARACTERS, Block, read_document
from reviewbot.claims.ledger import fault_of
from reviewbot.claims.quotes import has_unread_prose, prose_of
from reviewbot.claims.relations import NO_OPERANDS
from reviewbot.errors import ReviewError, Unreadable
from reviewbot.lang.credentials import masked
from reviewbot.model import Claim, Step
from reviewbot.prose import code
from reviewbot.rule import Context, Fault

_PROSE_CHARACTERS = 20_000
_MOST_CLAIMS = 40


def read_claims(context: Context, session: Session, known: Sequence[Claim]) -> list[Claim]:
    """`known` are those that our readers found."""
    known = [each for each in known if each.reason != NO_OPERANDS]  # the model may find them
    document = _document(context)
    if not has_unread_prose(document, known):
        return []
    if len(prose_of(document)) > _PROSE_CHARACTERS:
        context.skip(None, f"it read claims only in {_PROSE_CHARACTERS:,} characters")
    try:
        return _ask(context, session, Judge(context.review, document, list(known)))
    except ReviewError as error:
        context.skip(None, f"{error}, so it read no claims in the description")
        return []


def challenge_claims(
    context: Context, session: Session, read: Sequence[Claim]
) -> tuple[list[Claim], list[Fault]]:
    """A refuted claim stays, and is a fault, only if its reading outlasts a challenge."""
    refuted = [claim for claim in read if claim.verdict == "refuted"]
    session.tally.proposed += len(refuted)
    upheld = []
    for claim in refuted:
        # Not our working: it may hold the content of a file that is withheld.
        reading = quoted("reading", f"Quote: {claim.text}\nRead as: {claim.read_as}")
        asked = f"{_shown(_document(context))}\n\n# The reading\n\n{reading}"
        try:
            system = system_prompt(["challenge_reading"])
            challenge_reading(context, session, system, asked)
            upheld.append(claim)
        except Dropped as cause:
            session.tally.drop(cause, claim.text)
    staying = [*(claim for claim in read if claim.verdict != "refuted"), *upheld]
    return sorted(staying, key=lambda claim: claim.line or 0), list(map(_fault, upheld))


def _document(context: Context) -> Sequence[Block]:
    description = context.review.pull_request.body or ""
    return read_document(masked(description)) if len(description) <= MAX_CHARACTERS else []


def _shown(document: Sequence[Block]) -> str:
    return f"# The description\n\n{quoted('description', prose_of(document)[:_PROSE_CHARACTERS])}"


def _fault(claim: Claim) -> Fault:
    fault = fault_of(claim)
    said, working = fault.evidence
    reading = Step(text=f"The model read it as {code(claim.read_as, limit=300)}.")
    return replace(
        fault,
        # Not the quote, whose ends the model may choose otherwise next time.
        symbol=f"{claim.kind}: {claim.read_as}: {claim.stated}",
        evidence=[said, reading, working],
        written_by=claim.read_by,
    )


def _ask(context: Context, session: Session, judge: Judge) -> list[Claim]:
    context.review.progress("ai: the description")
    shown = _shown(judge.document)
    # Our readers saw the text unmasked, and may have cut a credential so that no mask fits it.
    bare = shown.replace("`", "")
    known = "\n".join(dict.fromkeys(f"{c.kind}: {c.text}" for c in judge.known if c.text in bare))
    asked = f"{shown}\n\n# Already read\n\n{quoted('claims', known) if known else 'None.'}"
    reading = converse(session, system_prompt(["read_claims"]), asked, Reading)
    found: list[Read] = [*reading.deltas, *reading.settings, *reading.pins]
    found += [*reading.runs, *reading.statements]
    if len(found) > _MOST_CLAIMS:
        context.skip(None, f"only {_MOST_CLAIMS} of the claims that the model read were checked")
    claims = []
    for read in found[:_MOST_CLAIMS]:
        try:
            claims += judge.claims(read)
        except Dropped as cause:
            session.tally.drop(cause, sentence(read.quote))
        except Unreadable as error:
            context.skip_unreadable(error)
    return claims
