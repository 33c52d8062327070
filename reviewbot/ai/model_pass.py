"""The pass itself: investigate each part, prove each proposal, and admit what was not done."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from reviewbot.ai import AiAccess
from reviewbot.ai.briefing import brief, guidelines
from reviewbot.ai.challenges import challenge
from reviewbot.ai.claims import challenge_claims, read_claims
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
from reviewbot.model import Claim, Finding, ModelUsage, Step
from reviewbot.prose import code, count, listing
from reviewbot.rule import Context, Fault
from reviewbot.runs.results import RunTest

_SHARE_TO_INVESTIGATE = 0.7  # of a part's tokens; challenges get the rest


class ModelPass:
    """The model's stage. One session spans its steps, so that they share the caps."""

    def __init__(self, context: Context, access: AiAccess) -> None:
        self._context, self._session = context, Session(context.review, access)

    def read_claims(self, known: Sequence[Claim]) -> list[Claim]:
        return read_claims(self._context, self._session, known)

    def paused(self) -> AbstractContextManager[None]:
        return self._session.paused()

    def challenge_claims(self, read: Sequence[Claim]) -> tuple[list[Claim], list[Fault]]:
        return challenge_claims(self._context, self._session, read)

    def investigate(self, found: Sequence[Finding], run_test: RunTest | None) -> Iterator[Fault]:
        """`found` is what the rules and the jobs have reported."""
        context, session = self._context, self._session
        try:
            yield from _Investigation(context, session, Trees(context), found, run_test).faults()
        finally:
            for cap, number in session.ended_early.items():
                context.details.append(f"`ai.{cap}` ended {count(number, 'conversation')} early")
            if session.has_thought and not session.settings.thinking:
                context.details.append(
                    "this model thinks whatever `ai.thinking` says; lower `ai.effort` instead"
                )

    def usage(self) -> ModelUsage:
        return self._session.usage()


@dataclass
class _Investigation:
    context: Context
    session: Session
    trees: Trees
    found: Sequence[Finding]
    run_test: RunTest | None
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
        told = brief(self.context, self.trees, part, self.found)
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
                fault = proven(self.context, self.trees, proposal, self.found)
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
        if (run_test := self.run_test) is None:
            return fault
        *others, action = fault.actions
        with self.session.paused():
            trial = run_test(self.context, action.edits[0])
        if trial.outcome == "passed":
            raise Dropped("test passed")
        action = action.model_copy(update={"text": f"Add this regression test. {trial.account}"})
        proof = [Step(text=trial.provenance)] if trial.provenance else []
        return replace(fault, actions=[*others, action], evidence=[*fault.evidence, *proof])
