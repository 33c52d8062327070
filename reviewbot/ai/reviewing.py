"""The pass itself: investigate each part, prove each proposal, and admit what was not done."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from reviewbot.ai.briefing import brief, guidelines
from reviewbot.ai.challenges import challenge
from reviewbot.ai.claims import claim_faults
from reviewbot.ai.conversation import converse
from reviewbot.ai.failures import NoAnswer
from reviewbot.ai.parts import Part, split
from reviewbot.ai.prompting import quoted, system_prompt
from reviewbot.ai.proof import Dropped, proven
from reviewbot.ai.proposals import Investigation, Proposal
from reviewbot.ai.session import Session
from reviewbot.ai.tools import Tools
from reviewbot.ai.trees import Trees
from reviewbot.errors import ReviewError
from reviewbot.model import Step
from reviewbot.prose import code, count, listing
from reviewbot.rule import Context, Fault

_SHARE_TO_INVESTIGATE = 0.7  # of a part's tokens; challenges get the rest


def model_faults(context: Context) -> Iterator[Fault]:
    session = context.review.once(Session)
    try:
        yield from claim_faults(context, session)
        yield from _Pass(context, session, Trees(context)).faults()
    finally:
        context.review.usage = session.usage()
        for cap, number in session.ended_early.items():
            context.details.append(f"`ai.{cap}` ended {count(number, 'conversation')} early")
        if session.has_thought and not session.settings.thinking:
            context.details.append(
                "this model thinks whatever `ai.thinking` says; lower `ai.effort` instead"
            )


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
        rules = guidelines(self.context, self.trees, part)
        told = brief(self.context, self.trees, part)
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
                fault = self._with_test_run(fault) if proposal.test else fault
            except Dropped as cause:
                session.dropped[str(cause)] += 1
            else:
                self.said.add((fault.path, fault.symbol))
                yield fault

    def _challenge(self, proposal: Proposal, system: str, told: str, allowance: int) -> None:
        finding = quoted("finding", proposal.model_dump_json(indent=1))
        asked = f"# The proposed finding\n\n{finding}"
        challenge(self.context, self.session, system, asked, Tools(self.trees), allowance, told)

    def _with_test_run(self, fault: Fault) -> Fault:
        """Raises `Dropped` if the test, which is its last action, shows no fault."""
        if (run_test := self.context.review.run_test) is None:
            return fault
        *others, action = fault.actions
        with self.session.paused():
            trial = run_test(self.context, action.edits[0])
        if trial.outcome == "passed":
            raise Dropped("test passed")
        action = action.model_copy(update={"text": f"Add this regression test. {trial.account}"})
        proof = [Step(text=trial.provenance)] if trial.provenance else []
        return replace(fault, actions=[*others, action], evidence=[*fault.evidence, *proof])
