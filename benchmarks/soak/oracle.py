"""The verdict: what GitHub shows, against what people did.

It imports nothing of the product and ignores its hidden markers. It reads what a person would.
"""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from .people import Truth

_REVIEW, _VERIFY = "reviewbot", "reviewbot verify"
_FAULT = re.compile(r"`(missing_\d+)`")
_REPLIES = {"fixed in ": "fixed", "Back in ": "back", "Dismissed by ": "dismissed"}
_Misses = Iterator[str]


def misses(hosted: Any, truths: Collection[Truth], dropped: Collection[str]) -> list[str]:
    """`dropped` holds the heads whose dispatch GitHub answered with a 5xx and did not carry out.

    The App cannot tell that from a lost reply. It must not send it again, and must say that the
    job gave no result.
    """
    found = list(_repository(hosted, truths))
    for truth in truths:
        parts = (
            *_head(hosted, truth, dropped),
            *_summary(truth),
            *_threads(truth),
            *_answers(truth),
            *_approval(hosted, truth, dropped),
        )
        found += [f"pull request {truth.pull.number}: {part}" for part in parts]
    return [*found, *_merge_queue(hosted, truths)]


def _repeated(things: Iterable[str]) -> list[str]:
    return [thing for thing, times in Counter(things).items() if times > 1]


def _by_the_app(pull: Any, posts: Iterable[Any]) -> list[Any]:
    return [post for post in posts if post.user == pull.github.app.login]


def _visible(post: Any) -> str:
    return re.sub(r"<!--.*?-->", "", post.body).strip()


def _is_summary(comment: Any) -> bool:
    return _visible(comment).startswith("## reviewbot")


def _is_about(sha: str, review: str) -> bool:
    """The line about CI is written apart from the rest."""
    return sha[:9] in re.sub(r"CI has .*", "", review)


def _repository(hosted: Any, truths: Collection[Truth]) -> _Misses:
    for run in hosted.check_runs:
        if run.status != "completed":
            yield f"the check run {run.name} at {run.head_sha} is left open"
    # An edit or a failed job voids the review, which then takes a new run.
    causes = sum((truth.edits for truth in truths), Counter[str]())
    causes.update(sha for each in truths for _ in _failing(each) for sha in each.pull.heads)
    ours = (run for run in hosted.check_runs if run.app_id == hosted.github.app.id)
    for (name, sha), times in Counter((run.name, run.head_sha) for run in ours).items():
        if times > 1 + causes[sha] * (name == _REVIEW):
            yield f"the check run {name} at {sha} was made twice"
    for head in _repeated(run.inputs["head"] for run in hosted.runs):
        yield f"the job at {head} was dispatched twice"
    for run in hosted.runs:
        if not any(run.inputs["head"] in truth.approved for truth in truths):
            yield f"the job at {run.inputs['head']} ran without approval"
        if run.status != "completed":
            yield f"the job at {run.inputs['head']} is left running"


def _concluded(hosted: Any, name: str, sha: str, *wanted: str) -> _Misses:
    """By the newest run, as branch protection goes."""
    runs = [run for run in hosted.check_runs if (run.name, run.head_sha) == (name, sha)][-1:]
    if not any(run.conclusion in wanted for run in runs):
        found = [run.conclusion for run in runs]
        yield f"{name} at {sha} should conclude {' or '.join(wanted)}, but has {found}"
    elif not _is_about(sha, runs[0].summary):
        yield f"{name} at {sha} speaks of another commit"


def _failing(truth: Truth) -> list[str]:
    return [head for head, passes in truth.approved.items() if not passes]


def _job_stands(hosted: Any, truth: Truth) -> set[bool]:
    """Whether the last job with a result failed. One that a push overtook may count, or not."""
    answers = {False}
    ended = {run.inputs["head"] for run in hosted.runs if run.conclusion == "success"}
    shown = {
        run.head_sha
        for run in hosted.check_runs
        if run.name == _VERIFY and run.conclusion in ("success", "failure")
    }
    for head, passes in truth.approved.items():
        if head in shown:
            answers = {not passes}
        elif head in ended and not passes:
            answers.add(True)
    return answers


def _head(hosted: Any, truth: Truth, dropped: Collection[str]) -> _Misses:
    head = truth.pull.head
    clear = "neutral" if head in dropped else "success"
    is_blocked = truth.standing or truth.conflicts
    wanted = {"failure" if fails or is_blocked else clear for fails in _job_stands(hosted, truth)}
    yield from _concluded(hosted, _REVIEW, head, *sorted(wanted))
    runs = [run for run in hosted.check_runs if (run.name, run.head_sha) == (_REVIEW, head)]
    summaries = filter(_is_summary, _by_the_app(truth.pull, truth.pull.comments))
    for text in (*(run.summary or "" for run in runs[-1:]), *map(_visible, summaries)):
        if (ci := f"CI has {truth.ci.get(head, 'not run')} on `{head[:9]}`") not in text:
            yield f"it should say that {ci}"
        if ("conflicts with the base" in text) != truth.conflicts:
            yield f"it should tell of {'a' if truth.conflicts else 'no'} conflict"


def _summary(truth: Truth) -> _Misses:
    pull = truth.pull
    texts = [_visible(each) for each in _by_the_app(pull, pull.comments) if _is_summary(each)]
    if len(texts) > 1:
        yield "the summary was posted twice"
    if not texts and (truth.standing or pull.head in truth.approved or pull.reviews):
        yield "there is no summary"
    for text in texts:
        if not _is_about(pull.head, text):
            yield "the summary speaks of another head"
        blockers = text.partition("### Merge blockers")[2].partition("\n### ")[0]
        items = re.findall(r"^\d+\. (.*?)(?:<br>|$)", blockers, re.MULTILINE)  # less each fix
        if (named := sorted(_FAULT.findall(" ".join(items)))) != sorted(truth.standing):
            yield f"the summary's blockers are {named}, not {truth.standing}"


def _threads(truth: Truth) -> _Misses:
    pull = truth.pull
    for head in _repeated(review.commit_id for review in _by_the_app(pull, pull.reviews)):
        yield f"the review of {head} was posted twice"
    threads = [each for each in _by_the_app(pull, pull.review_comments) if not each.in_reply_to]
    names = ["".join(_FAULT.findall(_visible(thread))[:1]) for thread in threads]
    for name in _repeated(names):
        yield f"{name} was commented twice"
    for name in set(truth.standing) - set(names):
        yield f"{name} has no comment"
    for name, thread in zip(names, threads, strict=True):
        if name in truth.faults:
            yield from _replies(truth, name, thread)
        else:
            yield f"a comment names no fault that was made: {_visible(thread)[:200]}"


def _replies(truth: Truth, name: str, thread: Any) -> _Misses:
    texts = list(map(_visible, _by_the_app(truth.pull, thread.replies)))
    kinds = [next((v for k, v in _REPLIES.items() if text.startswith(k)), text) for text in texts]
    # A finding can be mended many times, but each time by another commit.
    of_commits = (text for text, kind in zip(texts, kinds, strict=True) if kind != "dismissed")
    if _repeated(of_commits) or any(a == b for a, b in itertools.pairwise(kinds)):
        yield f"a reply on {name} was posted twice: {texts}"
    wanted = "back" if name in truth.standing else "dismissed" if truth.faults[name] else "fixed"
    if (kinds or ["back"])[-1] != wanted:
        yield f"the thread of {name} should end as {wanted}, but has {texts}"


def _answers(truth: Truth) -> _Misses:
    pull = truth.pull
    texts = [_visible(each) for each in _by_the_app(pull, pull.comments) if not _is_summary(each)]
    # An approval is refused too if a push overtook it.
    words = [*truth.refusals, *(head for head in truth.approved if head != pull.head)]
    about = [next((word for word in words if f"`{word}`" in text), None) for text in texts]
    for word in _repeated(filter(None, about)):
        yield f"the answer about {word} was posted twice"
    for word in set(truth.refusals) - set(about):
        yield f"the command about {word} has no answer"
    for text, subject in zip(texts, about, strict=True):
        if subject is None:
            yield f"nobody asked for the comment: {text[:200]}"


def _approval(hosted: Any, truth: Truth, dropped: Collection[str]) -> _Misses:
    if (head := truth.pull.head) in dropped:
        yield from _concluded(hosted, _VERIFY, head, "action_required")
    elif head in truth.approved:
        yield from _concluded(
            hosted, _VERIFY, head, "success" if truth.approved[head] else "failure"
        )
        if not any(run.inputs["head"] == head for run in hosted.runs):
            yield "the approved job was never dispatched"


def _merge_queue(hosted: Any, truths: Collection[Truth]) -> _Misses:
    """An entry fails with any of those ahead of it."""
    wanted = "success"
    for group in hosted.merge_queue:
        if any(truth.standing for truth in truths if truth.pull is group.pull):
            wanted = "failure"
        yield from _concluded(hosted, _REVIEW, group.head, wanted)
