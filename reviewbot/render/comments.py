"""The bodies of the summary comment and of inline comments."""

import re
from collections.abc import Mapping, Sequence

from reviewbot.model import Report
from reviewbot.prose import code, count
from reviewbot.render import proof
from reviewbot.render.blocks import joined, link, place_of
from reviewbot.render.budget import BODY_BYTES, Section, clipped, share_out
from reviewbot.render.escape import fenced, inline
from reviewbot.render.markdown import Page
from reviewbot.render.outline import PLACES_IN_VIEW, Topic

_PLACES_FOLDED = 100


def is_worth_a_comment(report: Report) -> bool:
    has_verdict = any(claim.verdict != "unverified" for claim in report.claims)
    # Silencing a lint warning is routine, and the check run lists it.
    has_waiver = any(
        each.source != "linter" or each.finding.severity == "blocker" for each in report.waived
    )
    has_news = report.findings or has_waiver or report.submodules or report.runs
    return bool(has_news or has_verdict or report.is_incomplete)


def summary(
    report: Report,
    threads: Mapping[str, str],
    *,
    can_dismiss: bool = False,
    notes: Sequence[str] = (),
    ci: str = "",
) -> str:
    """`threads` holds the address of each inline comment by fingerprint. `notes` are plain text."""
    return Page(report, threads, can_dismiss, notes, ci).within(BODY_BYTES)


def with_ci(summary: str, ci: str) -> str:
    """In place of the line that it has about CI, if that is for the same commit."""
    commit = ci.split("`")[1]
    return re.sub(rf"(?m)^CI [a-z ]+ `{commit}`.*", lambda _: inline(ci), summary, count=1)


def inline_comment(
    report: Report, topic: Topic, *, is_at_fault: bool, suggestion: Sequence[str] | None, limit: int
) -> str:
    """`is_at_fault` is false where it is anchored on the cause of a fault that shows elsewhere."""
    first, number = topic.first, len(topic.actions)
    label = first.severity.capitalize() + f", model-written, {first.proof}" * bool(first.written_by)
    asks = f"{count(number, 'action item')}." if number else "Context, no action."
    told = [
        f"**{label}** · {', '.join(topic.rules)} · {asks}",
        f"**TL;DR** — {inline(topic.summary)}",
    ]
    if not is_at_fault and first.path and not topic.is_group:
        told.append(f"The change here causes it; it shows at {link(report, place_of(first))}.")
    if suggestion is None:
        todo = [*proof.fixes(topic), _why_not_one_click(topic)]
    else:
        block = fenced(list(suggestion), "suggestion") if suggestion else "```suggestion\n```"
        todo = [f"**Fix:** {proof.advice(topic.actions[0])}", block]
    where = list(proof.places(report, topic, _PLACES_FOLDED))
    places = Section(["Where:" * topic.is_group, *where])
    if len(topic.findings) > PLACES_IN_VIEW:
        places = Section(where, count(len(topic.findings), "place"))
    return share_out([Section([*told, *proof.proof(report, topic)]), places, Section(todo)], limit)


def _why_not_one_click(topic: Topic) -> str:
    actions = topic.actions
    edits = [edit for action in actions for edit in action.edits]
    if not edits:
        return ""
    if (files := len({edit.path for edit in edits})) > 1:
        why = f"the fix spans {files} files"
    elif len(edits) > 1:
        why = f"the fix takes {len(edits)} edits, and one alone would leave it half done"
    elif len(actions) > 1 or actions[0].command or not (actions[0].safe or actions[0].whole):
        why = "this edit may not be the whole fix"
    else:
        why = "GitHub can apply one only to plain lines that this diff shows"
    return f"Not a one-click suggestion, as {why}."


def review_body(report: Report, comments: int) -> str:
    return f"{count(comments, 'new comment')} on {report.head}. The summary comment has the rest."


def failure(head: str, reason: str) -> str:
    """For a review that could not be made."""
    return joined(
        [
            "## reviewbot: no review",
            inline(f"Nothing was checked at {code(head[:9])}, so this says nothing of the change."),
            clipped([fenced(reason[:4000].split("\n"), "text")], BODY_BYTES),
        ]
    )
