"""Try to refute a finding, in a conversation that has not seen the reasoning that led to it."""

from reviewbot.ai.conversation import converse
from reviewbot.ai.failures import NoAnswer
from reviewbot.ai.proof import Dropped
from reviewbot.ai.proposals import Challenge
from reviewbot.ai.session import Session
from reviewbot.ai.tools import Tools
from reviewbot.rule import Context

LEAST_CONFIDENCE = 80


def challenge(
    context: Context,
    session: Session,
    system: str,
    asked: str,
    tools: Tools | None = None,
    allowance: int | None = None,
    shared: str = "",
) -> None:
    """Raises `Dropped` unless it stands."""
    try:
        answer = converse(
            session, system, asked, Challenge, tools=tools, allowance=allowance, shared=shared
        )
    except NoAnswer as error:
        context.skip(None, f"a proposed finding was dropped unchallenged, as {error}")
        raise Dropped("not challenged") from None
    if answer.verdict == "refuted":
        raise Dropped("refuted")
    if answer.confidence < LEAST_CONFIDENCE:
        raise Dropped("doubted")
