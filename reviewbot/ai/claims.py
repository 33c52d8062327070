"""Claims in prose that our readers missed. The model reads them, and our code judges them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from reviewbot.ai.challenges import challenge
from reviewbot.ai.conversation import converse
from reviewbot.ai.judging import Judge
from reviewbot.ai.prompting import quoted, system_prompt
from reviewbot.ai.proof import Dropped
from reviewbot.ai.readings import Read, Reading
from reviewbot.ai.session import Session
from reviewbot.claims.document import read_document
from reviewbot.claims.ledger import fault_of, judge_description
from reviewbot.claims.quotes import has_unread_prose, prose_of
from reviewbot.errors import ReviewError, Unreadable, is_debugging
from reviewbot.lang.credentials import masked
from reviewbot.model import Claim, NotChecked, Step
from reviewbot.prose import code
from reviewbot.rule import Context, Fault, Review

_PROSE_CHARACTERS = 20_000
_MOST_CLAIMS = 40
_Check = Callable[[Context], Iterable[Fault]]


@dataclass(frozen=True)
class _Read:
    shown: str  # the description, as the model saw it
    gaps: list[NotChecked]


def after_reading(run_jobs: _Check) -> _Check:
    """Puts the claims in the ledger first, so that the jobs settle the open ones."""

    def check(context: Context) -> Iterator[Fault]:
        context.review.once(_read)
        with context.review.once(Session).paused():
            yield from run_jobs(context)

    return check


def claim_faults(context: Context, session: Session) -> Iterator[Fault]:
    """A refuted claim stays in the ledger only if its reading outlasts a challenge."""
    read, ledger = context.review.once(_read), context.review.model_claims
    context.not_checked += read.gaps
    refuted = [claim for claim in ledger if claim.verdict == "refuted"]
    ledger[:] = [claim for claim in ledger if claim.verdict != "refuted"]
    session.proposed += len(refuted)
    for claim in refuted:
        # Not our working: it may hold the content of a file that is withheld.
        reading = quoted("reading", f"Quote: {claim.text}\nRead as: {claim.read_as}")
        asked = f"{read.shown}\n\n# The reading\n\n{reading}"
        try:
            challenge(context, session, system_prompt("challenge_reading"), asked)
        except Dropped as cause:
            session.dropped[str(cause)] += 1
        else:
            ledger.append(claim)
            yield _fault(claim)
    ledger.sort(key=lambda claim: claim.line or 0)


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


def _read(review: Review) -> _Read:
    """Fills `review.model_claims`. It may run ahead of the jobs, which no failure here may stop."""
    context, shown = _context(review, "ai"), ""
    if not {"ai", "claim"} <= review.chosen or not (body := review.pull_request.body):
        return _Read(shown, [])
    try:
        # Under `verify` the ledger is yet to be made, and its gaps are another rule's to admit.
        known = list(review.claims or judge_description(_context(review, "claim"), body))
        document = read_document(masked(body))
        if has_unread_prose(document, known):
            prose = prose_of(document)
            if len(prose) > _PROSE_CHARACTERS:
                context.skip(None, f"it read claims only in {_PROSE_CHARACTERS:,} characters")
            shown = f"# The description\n\n{quoted('description', prose[:_PROSE_CHARACTERS])}"
            _ask(context, shown, Judge(review, document, known))
    except ReviewError as error:
        context.skip(None, f"{error}, so it read no claims in the description")
    except Exception as error:
        if is_debugging():
            raise
        context.skip(None, f"the reading of the description's claims crashed with {error!r}")
    return _Read(shown, context.not_checked)


def _context(review: Review, rule: str) -> Context:
    return Context(review, rule, review.options[rule])


def _ask(context: Context, shown: str, judge: Judge) -> None:
    review = context.review
    session = review.once(Session)
    review.progress("ai: the description")
    # Our readers saw the text unmasked, and may have cut a credential so that no mask fits it.
    bare = shown.replace("`", "")
    known = "\n".join(dict.fromkeys(f"{c.kind}: {c.text}" for c in judge.known if c.text in bare))
    asked = f"{shown}\n\n# Already read\n\n{quoted('claims', known) if known else 'None.'}"
    reading = converse(session, system_prompt("read_claims"), asked, Reading)
    found: list[Read] = [*reading.deltas, *reading.settings, *reading.pins]
    found += [*reading.runs, *reading.statements]
    if len(found) > _MOST_CLAIMS:
        context.skip(None, f"only {_MOST_CLAIMS} of the claims that the model read were checked")
    for read in found[:_MOST_CLAIMS]:
        try:
            review.model_claims += judge.claims(read)
        except Dropped as cause:
            session.dropped[str(cause)] += 1
        except Unreadable as error:
            context.skip_unreadable(error)
