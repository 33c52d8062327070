"""What one author may use of the server and of the model in a day."""

import json
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from reviewbot.ai import AiAccess
from reviewbot.ai.replies import Replies
from reviewbot.ai.session import most_tokens
from reviewbot.app.child import ModelPass
from reviewbot.app.context import JobContext
from reviewbot.app.database import DATABASE_AWAY
from reviewbot.app.store import Cost
from reviewbot.github.clones import Clone
from reviewbot.github.pulls import Pull
from reviewbot.model import NotChecked, Report
from reviewbot.prose import code, count

_DAY = 86_400
_WAY_THROUGH = (
    "A maintainer can have it reviewed all the same, with `/reviewbot review`. So can the author, "
    "once the last 24 hours leave room."
)
_APPROVE_AGAIN = "A maintainer can approve the run again, once the last 24 hours leave room."


class Allowance:
    """Of a pull request's author, for one job."""

    def __init__(self, context: JobContext, pull: Pull) -> None:
        self._context, self._pull = context, pull
        self._author = pull.author.lower()
        self._model_seconds = 0.0

    def why_used_up(self) -> str | None:
        spent, settings = self._spent(), self._context.settings
        if spent.reviews >= settings.author_reviews:
            allowed = count(settings.author_reviews, "review")
        elif spent.seconds >= settings.author_seconds:
            allowed = f"{settings.author_seconds:g} s of reviewing"
        else:
            return None
        return None if self._is_exempt() else f"{self._used_up(allowed)}. {_WAY_THROUGH}"

    @contextmanager
    def reviewing(self) -> Iterator[None]:
        """Charges the time, however the work ends. The model's is limited by its tokens."""
        context, name, began = self._context, secrets.token_hex(8), time.monotonic()
        if context.event.is_side_effect:  # or a stranger could spend it
            yield
            return
        reviews = int(context.attempt == 0)  # an outage is not the author's doing
        context.store.charge(name, self._author, Cost(reviews))
        try:
            yield
        finally:
            seconds = time.monotonic() - began - self._model_seconds
            self._settle(name, Cost(reviews, seconds))

    def with_model(
        self,
        wanted: int,
        clone: Clone,
        review: Callable[[ModelPass | None], Report],
        *,
        in_a_run: bool = False,
    ) -> Report:
        """Make a review whose model pass has `wanted` tokens, or else those that are left."""
        left = self._context.settings.author_tokens - self._spent().tokens
        # Whoever approves a run vouches for its code, and not for what the model may spend on it.
        is_exempt = (
            partial(self._context.may_write, self._pull.author) if in_a_run else self._is_exempt
        )
        if left >= wanted or is_exempt():
            return self._charged(wanted, clone, review)
        report = self._charged(left, clone, review) if left > 0 else review(None)
        if not _lacked_tokens(report):
            return report
        reason = self._used_up(f"{self._context.settings.author_tokens:,} model tokens")
        remedy = _APPROVE_AGAIN if in_a_run else _WAY_THROUGH
        gap = NotChecked(rule="ai", path=None, reason=reason, remedy=remedy)
        idle = tuple(each for each in report.not_applicable if each.rule != "ai")
        update = {"not_checked": (*report.not_checked, gap), "not_applicable": idle}
        return report.model_copy(update=update)

    def _charged(self, tokens: int, clone: Clone, review: Callable[[ModelPass], Report]) -> Report:
        context, name, began = self._context, secrets.token_hex(8), time.monotonic()
        cache = context.cache_dir(clone)
        # All of them at first, so that a pass beside this one cannot spend them too.
        context.store.charge(name, self._author, Cost(tokens=tokens))
        with TemporaryDirectory(dir=context.services.lease.scratch) as folder:
            seconds, record, used = context.settings.review_seconds, Path(folder), None
            try:
                report = review(ModelPass(AiAccess(record=record, seconds=seconds), tokens))
                used = _paid_for(report)
                return report
            finally:
                # A push ends the pass before it can say what it cost.
                used = min(_most_for(record, cache), tokens) if used is None else used
                self._settle(name, Cost(tokens=used))
                self._model_seconds += time.monotonic() - began

    def _settle(self, name: str, cost: Cost) -> None:
        with suppress(*DATABASE_AWAY):  # which must not hide how the work ended
            self._context.store.charge(name, self._author, cost)

    def _spent(self) -> Cost:
        return self._context.store.spent(self._author, time.time() - _DAY)

    def _used_up(self, allowed: str) -> str:
        return f"{code(self._pull.author)} has used up the day's allowance of {allowed}"

    def _is_exempt(self) -> bool:
        """A maintainer's pull request is, and so is whatever a maintainer or a vetter sets off."""
        context, sender = self._context, self._context.event.sender
        approved = (each.terms for each in context.store.approvals(context.key))
        has_approved = any((each.by, each.head) == (sender, self._pull.head) for each in approved)
        return has_approved or any(map(context.may_write, (self._pull.author, sender)))


def _lacked_tokens(report: Report) -> bool:
    was_left_out = any(each.rule == "ai" for each in report.not_applicable)
    reasons = (gap.reason for gap in report.not_checked if gap.rule == "ai")
    return was_left_out or any("`ai.max-tokens`" in reason for reason in reasons)


def _paid_for(report: Report) -> int:
    if (usage := report.ai) is None:
        return 0
    cached = usage.cache_read_tokens + usage.cache_write_tokens
    return usage.input_tokens + cached + usage.output_tokens


def _most_for(record: Path, cache: Path) -> int:
    """What each request took where it was answered, and else the most that it could."""
    replies, total = Replies(cache / "ai"), 0
    for file in record.iterdir():
        request = file.read_text().removesuffix("\n")
        with suppress(ValueError):  # half written, and so never sent
            reply = replies.get(request)
            total += reply.usage.total if reply else most_tokens(json.loads(request))
    return total
