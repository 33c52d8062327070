"""The pass itself: investigate each part, prove each proposal, and admit what was not done."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from reviewbot.ai.briefing import brief, guidelines
from reviewbot.ai.conversation import converse
from reviewbot.ai.failures import NoAnswer
from reviewbot.ai.parts import Part, split
from reviewbot.ai.prompting import quoted, system_prompt
from reviewbot.ai.proof import Dropped, proven
from reviewbot.ai.proposals import Challenge, Investigation, Proposal
from reviewbot.ai.session import Session
from reviewbot.ai.tools import Tools
from reviewbot.ai.trees import Trees
from reviewbot.errors import ReviewError
from reviewbot.prose import code, listing
from reviewbot.rule import Context, Fault

LEAST_CONFIDENCE = 80
_SHARE_TO_INVESTIGATE = 0.7  # of a part's tokens; challenges get the rest


def model_faults(context: Context) -> Iterator[Fault]:
    session = context.review.once(Session)
    try:
        yield from _Pass(context, session, Trees(context)).faults()
    finally:
        context.review.usage = session.usage()


@dataclass
class _Pass:
    context: Context
    session: Session
    trees: Trees
    said: set[tuple[str | None, str]] = field(default_factory=set)

    def faults(self) -> Iterator[Fault]:
        parts = split(self.context, self.trees)
        failed: dict[str, list[Part]] = {}
        for index, part in enumerate(parts):
            self.context.review.progress(f"ai: part {index + 1} of {len(parts)}")
            try:
                yield from self._review(part, self.session.tokens_left // (len(parts) - index))
            except NoAnswer as error:
                failed.setdefault(str(error), []).append(part)
        if parts and sum(map(len, failed.values())) == len(parts):
            raise ReviewError("; ".join(failed))
        for cause, lost in failed.items():
            paths = listing([code(path) for part in lost for path in part.diffs])
            self.context.skip(None, f"{cause}, so it did not review {paths}")

    def _review(self, part: Part, allowance: int) -> Iterator[Fault]:
        session, floor = self.session, self.session.tokens_left - allowance
        rules, told = guidelines(self.context, part), brief(self.context, part)
        proposals = converse(
            session,
            system_prompt("investigate", rules),
            told,
            Investigation,
            tools=Tools(self.trees),
            allowance=int(allowance * _SHARE_TO_INVESTIGATE),
        ).findings
        session.proposed += len(proposals)
        for index, proposal in enumerate(proposals):
            share = (session.tokens_left - floor) // (len(proposals) - index)
            try:
                fault = proven(self.context, self.trees, proposal)
                if (fault.path, fault.symbol) in self.said:
                    raise Dropped("repeat")
                if self.context.is_excluded(fault.path):
                    raise Dropped("excluded path")
                self._challenge(proposal, system_prompt("challenge", rules), told, share)
            except Dropped as cause:
                session.dropped[str(cause)] += 1
            else:
                self.said.add((fault.path, fault.symbol))
                yield fault

    def _challenge(self, proposal: Proposal, system: str, told: str, allowance: int) -> None:
        """In a new conversation, which has not seen the reasoning that led to it."""
        finding = quoted("finding", proposal.model_dump_json(indent=1))
        asked = f"{told}\n\n# The proposed finding\n\n{finding}"
        tools = Tools(self.trees)
        try:
            answer = converse(
                self.session, system, asked, Challenge, tools=tools, allowance=allowance
            )
        except NoAnswer as error:
            self.context.skip(None, f"a proposed finding was dropped unchallenged, as {error}")
            raise Dropped("not challenged") from None
        if answer.verdict == "refuted":
            raise Dropped("refuted")
        if answer.confidence < LEAST_CONFIDENCE:
            raise Dropped("doubted")
