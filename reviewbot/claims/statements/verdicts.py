"""What holds for every kind of statement."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from reviewbot.claims.statements.wording import MAX_STATEMENTS
from reviewbot.model import Claim
from reviewbot.rule import Context

_Statement = TypeVar("_Statement", bound=Hashable)


def limited(found: Iterable[_Statement], what: str, context: Context) -> list[_Statement]:
    statements = list(islice(found, MAX_STATEMENTS + 1))
    if len(statements) > MAX_STATEMENTS:
        context.skip(None, f"only the first {MAX_STATEMENTS} statements about {what} were read")
    return list(dict.fromkeys(statements[:MAX_STATEMENTS]))


def allowing_for_drafts(judged: Sequence[tuple[Hashable, Claim]]) -> Iterator[Claim]:
    """Each claim comes with its subject. A list of commits may change one subject twice."""
    last_true = {subject: at for at, (subject, c) in enumerate(judged) if c.verdict == "verified"}
    for at, (subject, claim) in enumerate(judged):
        if claim.verdict == "refuted" and at < last_true.get(subject, -1):
            reason = f"{claim.reason} A later statement says so, and may supersede this one."
            yield claim.model_copy(
                update={"verdict": "unverified", "reason": reason, "correct": None}
            )
        else:
            yield claim
