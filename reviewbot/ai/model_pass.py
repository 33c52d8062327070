"""The pass itself: review the parts side by side, and admit what was not done."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

from reviewbot.ai import AiAccess, Known
from reviewbot.ai.claims import challenge_claims, read_claims
from reviewbot.ai.earlier import Answered, Earlier
from reviewbot.ai.failures import NoAnswer
from reviewbot.ai.investigation import PartReview
from reviewbot.ai.lab import Lab
from reviewbot.ai.packages import Packages
from reviewbot.ai.parts import Part, split
from reviewbot.ai.repeats import without_repeats
from reviewbot.ai.session import Session
from reviewbot.ai.trees import Trees
from reviewbot.errors import ReviewError
from reviewbot.model import Claim, Memory, ModelUsage
from reviewbot.prose import code, count, listing
from reviewbot.rule import Context, Fault
from reviewbot.runs.results import RunTest


class ModelPass:
    """The model's stage. One session spans its steps, so that they share the caps."""

    def __init__(self, context: Context, access: AiAccess) -> None:
        self._context, self._session = context, Session(context.review, access)
        self._trees = Trees(context, Packages(access.environment) if access.environment else None)
        self._memory, self._may_ask = access.earlier or Memory(), not access.only_recalls

    def read_claims(self, known: Sequence[Claim]) -> list[Claim]:
        return read_claims(self._context, self._session, known) if self._may_ask else []

    def paused(self) -> AbstractContextManager[None]:
        return self._session.paused()

    def challenge_claims(self, read: Sequence[Claim]) -> tuple[list[Claim], list[Fault]]:
        return challenge_claims(self._context, self._session, read)

    def investigate(self, known: Known, run_test: RunTest | None) -> Iterator[Fault]:
        context, session = self._context, self._session
        try:
            yield from self._faults(known, run_test if session.settings.max_runs else None)
        finally:
            for cap, number in session.tally.ended_early.items():
                context.details.append(f"`ai.{cap}` ended {count(number, 'conversation')} early")
            if session.tally.has_thought and not session.settings.thinking:
                context.details.append(
                    "this model thinks whatever `ai.thinking` says; lower `ai.effort` instead"
                )

    def usage(self) -> ModelUsage:
        return self._session.usage().model_copy(update={"memory": self._memory})

    def _due(self, earlier: Earlier) -> list[Part]:
        context = self._context
        parts = split(context, self._trees, done := earlier.done())
        if done:
            context.details.append(f"its earlier review of {count(len(done), 'file')} still holds")
        if parts and not self._may_ask:
            context.stand_down("the model has not been asked about all of this change")
        return parts if self._may_ask else []

    def _faults(self, known: Known, run_test: RunTest | None) -> Iterator[Fault]:
        context, session = self._context, self._session
        earlier = Earlier(context, self._trees, session.tally, self._memory)
        if run_test:
            with session.paused():
                earlier.run_again(run_test)
        parts = self._due(earlier)

        def review(part: Part, own: Session) -> Answered | NoAnswer:
            lab = Lab(context, own, run_test) if run_test else None
            with own.in_turn():
                context.review.progress(f"ai: part {parts.index(part) + 1} of {len(parts)}")
                told = earlier.known_for(part, known)
                try:
                    faults = list(PartReview(context, own, self._trees, part, told, lab).faults())
                except NoAnswer as error:
                    return error
            return Answered(part, faults, lab.trials if lab else {})

        with ThreadPoolExecutor(session.settings.side_by_side) as pool:
            try:
                results = list(pool.map(review, parts, session.shares(len(parts))))
            except BaseException:  # a crash or Ctrl-C, which must not wait for the other parts
                session.stop()
                raise
        answered = [each for each in results if isinstance(each, Answered)]
        faults, self._memory = earlier.conclude(without_repeats(answered, session.tally))
        yield from faults
        failed: dict[str, list[Part]] = {}
        for part, result in zip(parts, results, strict=True):
            if isinstance(result, NoAnswer):
                failed.setdefault(str(result), []).append(part)
        if parts and sum(map(len, failed.values())) == len(parts):
            raise ReviewError("; ".join(failed))
        for cause, lost in failed.items():
            paths = listing([code(path) for part in lost for path in part.diffs])
            context.skip(None, f"{cause}, so it did not review {paths}")
