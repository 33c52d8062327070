"""Run every kind of claim over a description."""

import importlib
import pkgutil

from reviewbot.claims import kinds
from reviewbot.claims.document import MAX_CHARACTERS, read_document
from reviewbot.errors import ReviewError
from reviewbot.model import Claim
from reviewbot.rule import Context


def ledger_of(context: Context) -> list[Claim]:
    """The review's claims. They are judged once, and jobs may then settle the open ones."""
    review = context.review
    if not review.claims and review.pull_request.body:
        review.claims += judge_description(context, review.pull_request.body)
    return review.claims


def judge_description(context: Context, description: str) -> list[Claim]:
    """In the order of the text."""
    if len(description) > MAX_CHARACTERS:
        raise ReviewError(f"the description is longer than {MAX_CHARACTERS:,} characters")
    document = read_document(description)
    claims: list[Claim] = []
    for module in pkgutil.iter_modules(kinds.__path__):
        with context.reading():
            claims.extend(
                importlib.import_module(f"{kinds.__name__}.{module.name}").claims(document, context)
            )
    return sorted(claims, key=lambda claim: claim.line or 0)
