"""Review one case as `check --ai` would, and keep what was said and what it cost."""

import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from reviewbot.ai import AiAccess
from reviewbot.ai.replies import Replies
from reviewbot.engine.review import Request, cache_folder, opened, review_change
from reviewbot.errors import ReviewError, missing_extra
from reviewbot.model import Finding, Frozen, ModelUsage, Report
from reviewbot.rule import PullRequest

from .cases import Case

# Each kind of token, with its name in the API's replies.
TOKEN_KINDS = {
    "input": "input_tokens",
    "cache_write": "cache_creation_input_tokens",
    "cache_read": "cache_read_input_tokens",
    "output": "output_tokens",
}


class Outcome(Frozen):
    case: Case
    model: str
    seconds: float
    gaps: tuple[str, ...]  # why it was not checked, wholly or in part
    findings: tuple[Finding, ...] = ()
    proposed: int = 0
    dropped: dict[str, int] = {}
    replayed: int = 0
    tokens: dict[str, int] = {}  # of every reply, whenever it was paid for
    paid: dict[str, int] = {}  # of the replies that this run paid for


def require_key() -> None:
    try:
        from reviewbot.ai.api import Api
    except ImportError as error:
        raise missing_extra("ai", error) from None
    Api().close()  # sends nothing


def run_case(case: Case, clones: Path, model: str | None, config: Path | None) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        requests, start = Path(scratch), time.perf_counter()
        request = Request(
            repo=case.clone(clones),
            base=case.base,
            head=case.head,
            config=config,
            offline=True,  # for git, so that a result depends on the clone alone
            ai=AiAccess(record=requests),
        )
        report, model = _review(request, model)
        seconds = time.perf_counter() - start
        gaps = tuple(
            f"{gap.path}: {gap.reason}" if gap.path else gap.reason
            for gap in report.not_checked
            if gap.rule == "ai"
        )
        if (usage := report.ai) is None:
            gaps = gaps or ("the settings switch the pass off",)
            return Outcome(case=case, model=model, seconds=seconds, gaps=gaps)
        paid = {kind: getattr(usage, f"{kind}_tokens") for kind in TOKEN_KINDS}
        return Outcome(
            case=case,
            model=model,
            seconds=seconds,
            gaps=gaps,
            findings=tuple(each for each in report.findings if each.rule == "ai"),
            proposed=usage.proposed,
            dropped=usage.dropped,
            replayed=usage.replayed,
            tokens=_all_tokens(requests, usage) if usage.replayed else paid,
            paid=paid,
        )


def _review(request: Request, model: str | None) -> tuple[Report, str]:
    """With the model that was asked."""
    with opened(request) as (change, configuration, rules):
        settings = configuration.settings
        ai = settings.ai.model_copy(update={"model": model or settings.ai.model})
        configuration = replace(configuration, settings=settings.model_copy(update={"ai": ai}))
        # A clone does not hold the pull request's description.
        body = "\n\n".join(change.messages.values())
        request = replace(request, pull_request=PullRequest(body=body))
        return review_change(change, request, configuration, rules), ai.model


def _all_tokens(requests: Path, usage: ModelUsage) -> dict[str, int]:
    """The report counts a replayed reply as free, but the cache knows what it once cost."""
    cache, tokens = Replies(cache_folder() / "ai"), Counter[str]()
    asked = (file.read_text().removesuffix("\n") for file in requests.iterdir())
    replies = [reply for request in asked if (reply := cache.get(request))]
    if len(replies) < usage.requests + usage.replayed:
        raise ReviewError(f"the cost is unknown, since {cache_folder()} did not keep every reply")
    for reply in replies:
        tokens.update({kind: getattr(reply.usage, key) or 0 for kind, key in TOKEN_KINDS.items()})
    return dict(tokens)
