"""The bodies of the summary comment and of inline comments."""

from collections.abc import Iterator, Mapping, Sequence

from reviewbot.model import Finding, Report
from reviewbot.prose import code, count
from reviewbot.render import outline, proof
from reviewbot.render.blocks import bullets, joined
from reviewbot.render.budget import BODY_BYTES, clipped, share_out, size
from reviewbot.render.escape import fenced, inline
from reviewbot.render.markdown import sections
from reviewbot.render.outline import Topic

ID_DIGITS = 8  # of a fingerprint, which name a finding in a command
_CLOSING_BYTES = 600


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
) -> str:
    """`threads` holds the address of each inline comment by fingerprint. `notes` are plain text."""

    def tag(finding: Finding) -> str:
        thread = threads.get(finding.fingerprint)
        parts = [f"[comment]({thread})"] * bool(thread)
        parts += [f"id `{finding.fingerprint[:ID_DIGITS]}`"] * can_dismiss
        return "".join(f" · {part}" for part in parts)

    *opening, coverage = sections(report, tag)
    closing = list(map(inline, notes))
    if can_dismiss and any(finding.severity == "blocker" for finding in report.findings):
        closing.append(
            "A maintainer can set a finding aside: reply `/reviewbot dismiss <reason>` to its "
            "comment, or comment `/reviewbot dismiss <id> <reason>` on the pull request."
        )
    ways_out = list(_ways_out(report)) * can_dismiss
    overview = [*opening, list(_inline_index(report, threads)), coverage, ways_out, closing]
    body = share_out(overview, BODY_BYTES - _CLOSING_BYTES)
    room, cut = BODY_BYTES - _CLOSING_BYTES - size(body), 0
    for topic in outline.topics(report, without=threads):
        text = joined(proof.full_topic(report, topic))
        if size(text) + 2 > room:
            cut += len(topic.findings)
        else:
            body, room = joined([body, text]), room - size(text) - 2
    notice = (
        f"---\n\n_Cut to fit GitHub's size limit: the details of {count(cut, 'finding')}. "
        "`reviewbot check --pr <this pull request's address>` prints them all._"
    )
    return joined([body, notice * bool(cut)])


def _ways_out(report: Report) -> Iterator[str]:
    """Of a review that could not be done in full."""
    blocking = [gap for gap in report.not_checked if gap.blocks]
    if files := {gap.fingerprint: gap.path for gap in blocking if gap.fingerprint}:
        yield (
            "The check does not pass while these files are unread. A maintainer can let one "
            "through with `/reviewbot dismiss <id> <reason>`."
        )
        yield bullets(
            f"{inline(code(path))} · id `{name[:ID_DIGITS]}`" for name, path in files.items()
        )
    if any(gap.fingerprint is None for gap in blocking):
        yield "Part of the review failed, so the check does not pass. Re-run it to try again."


def _inline_index(report: Report, threads: Mapping[str, str]) -> Iterator[str]:
    """Blockers have their own list."""
    lines = [
        f"{_label(topic.first)}: {inline(topic.summary)} · [comment]({thread})"
        for topic in outline.topics(report)
        if topic.first.severity != "blocker" and (thread := threads.get(topic.first.fingerprint))
    ]
    if lines:
        yield "### Also commented inline"
        yield bullets(lines)


def _label(finding: Finding) -> str:
    by_model = f", model-written, {finding.proof}" if finding.written_by else ""
    return finding.severity.capitalize() + by_model


def inline_comment(
    report: Report, topic: Topic, *, is_at_fault: bool, suggestion: Sequence[str] | None, limit: int
) -> str:
    """`is_at_fault` is false where it is anchored on the cause of a fault that shows elsewhere."""
    first = topic.first
    blocks = [f"**{_label(first)}** · {first.rule} · {proof.action_count(topic)}"]
    told = list(proof.proof(report, topic))
    if not is_at_fault and first.path and not topic.is_group:
        told.insert(1, f"The change here causes it; it shows at {proof.where(report, topic)}.")
    if suggestion is None:
        todo = [*proof.action_items(topic), _why_not_one_click(topic)]
    else:
        block = fenced(list(suggestion), "suggestion") if suggestion else "```suggestion\n```"
        todo = ["**AI-1**", proof.advice(topic.actions[0]), block]
    return share_out([blocks + told, todo], limit)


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
    return (
        f"{count(comments, 'new comment')} on {report.head}. "
        "The summary comment has the rest, with what was and was not checked."
    )


def failure(head: str, reason: str) -> str:
    """For a review that could not be made."""
    return joined(
        [
            "## reviewbot: no review",
            inline(f"Nothing was checked at {code(head[:9])}, so this says nothing of the change."),
            clipped([fenced(reason[:4000].split("\n"), "text")], BODY_BYTES),
        ]
    )
