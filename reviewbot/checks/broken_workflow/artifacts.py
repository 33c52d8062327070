"""Two uploads of one name in a run, and a download of a name that is not uploaded before it."""

import re
from collections.abc import Iterator
from itertools import combinations

from reviewbot.checks.broken_workflow.neighbours import argument
from reviewbot.checks.broken_workflow.transfers import UNKNOWN_PART, VARIES, Transfer, Walk
from reviewbot.impact.flaws import Clue, Flaw
from reviewbot.lang.data.workflows.workflow import Workflow
from reviewbot.prose import code, nearest
from reviewbot.repo.snapshot import Snapshot

_MAX_COMPARED = 50
_MERGES_UPLOADS = re.compile(r"@v[123]\b")
_WAITS = re.compile(r"(?i)wait|sleep|watch|poll|continue-on-error|environment:")
_UPLOADS_NOTHING = re.compile(r"actions/(checkout|cache)|/setup-|[/-]login|pypi-publish")


def flaws(snapshot: Snapshot, workflow: Workflow) -> Iterator[Flaw]:
    text = workflow.root.text
    if workflow.is_action or not ("-artifact" in text or "./" in text):
        return
    walk = Walk(snapshot, workflow)
    uploads = [each for each in walk.transfers if each.is_upload]
    if not any("delete" in uses for uses in walk.others):
        yield from _collisions(uploads)
    if not workflow.interface:  # else its caller may do the uploading
        is_closed = all(map(_UPLOADS_NOTHING.search, walk.others))
        names = list(dict.fromkeys(each.name for each in uploads))
        for download in {
            each.step: each for each in walk.transfers if _lacks(each, names)
        }.values():
            yield _unmatched(download, names, is_closed)
        yield from _unawaited(workflow, walk.transfers) if is_closed else ()


def _unawaited(workflow: Workflow, transfers: list[Transfer]) -> Iterator[Flaw]:
    """Downloads in a job that needs none of the jobs which upload that name."""
    owners = {step: job for job in workflow.jobs.values() for step in job.steps}
    uploads = list({(each.step, each.name): each for each in transfers if each.is_upload}.values())
    for download in {each.step: each for each in transfers if _lacks(each, [])}.values():
        sources = [each for each in uploads if _may_equal(download.name, each.name)]
        job, senders = owners.get(download.step), [owners.get(each.step) for each in sources]
        if not (job and senders and all(senders)) or _WAITS.search(job.text):
            continue
        if {job, *workflow.ancestors(job)}.isdisjoint(senders):
            name, sender = argument(download.step, "name"), code(owners[sources[0].step].id)
            yield Flaw(
                kind="artifact not awaited",
                name=name,
                path=download.path,
                line=_line(download),
                summary=f"{code(job.id)} downloads {code(name)} without waiting for {sender}.",
                clue=Clue(f"The job {sender} uploads it.", sources[0].path, _line(sources[0])),
                effect="If this step comes first, it fails: `Artifact not found`.",
                fix=f"Add {sender} to its `needs`.",
            )


def _is_sure(transfer: Transfer) -> bool:
    return not any(VARIES in each for each in (transfer.name, *transfer.conditions))


def _collisions(uploads: list[Transfer]) -> Iterator[Flaw]:
    by_name: dict[str, list[Transfer]] = {}
    for each in filter(_is_sure, uploads):
        is_replaced = argument(each.step, "overwrite") not in ("", "false")
        may_be_empty = argument(each.step, "if-no-files-found") == "ignore"
        if not (is_replaced or may_be_empty or _MERGES_UPLOADS.search(each.step.plain("uses"))):
            by_name.setdefault(each.name, []).append(each)
    pairs = {
        second.step: (first, second)
        for same in reversed(by_name.values())
        for first, second in reversed(list(combinations(same[:_MAX_COMPARED], 2)))
        if _run_together(first, second)
    }
    for first, second in pairs.values():
        name = argument(second.step, "name") or "artifact"
        one, other = (", through ".join(each.route) for each in (first, second))
        yield Flaw(
            kind="artifact uploaded twice",
            name=name,
            path=second.path,
            line=_line(second),
            summary=f"The artifact {code(name)} is uploaded twice under one name.",
            clue=Clue(f"The job {one} uploads it.", first.path, _line(first)),
            effect=f"So does {other}. The later upload fails with `409 Conflict`.",
            fix="Put what tells the uploads apart into the name.",
            fails=not second.is_assumed,
        )


def _run_together(one: Transfer, other: Transfer) -> bool:
    """A job that asks how another ended may stand in for it."""
    fewer, more = sorted((one.conditions, other.conditions), key=len)
    return fewer <= more and not any(".result" in each for each in more - fewer)


def _lacks(download: Transfer, uploaded: list[str]) -> bool:
    if download.is_upload or not download.name or not _is_sure(download):
        return False
    if any(argument(download.step, key) for key in ("run-id", "artifact-ids")):
        return False
    return not any(_may_equal(download.name, name) for name in uploaded)


def _may_equal(one: str, other: str) -> bool:
    """By the known text at their two ends."""
    ours, theirs = (UNKNOWN_PART.split(name.lower()) for name in (one, other))
    if len(ours) == len(theirs) == 1:
        return ours == theirs
    starts, ends = (
        zip(ours[0], theirs[0], strict=False),
        zip(ours[-1][::-1], theirs[-1][::-1], strict=False),
    )
    return all(a == b for a, b in (*starts, *ends))


def _unmatched(download: Transfer, uploaded: list[str], is_closed: bool) -> Flaw:
    name, *others = (UNKNOWN_PART.sub("*", each) for each in (download.name, *uploaded))
    meant = nearest(name, others, 0.8)
    return Flaw(
        kind="artifact not uploaded",
        name=argument(download.step, "name"),
        path=download.path,
        line=_line(download),
        summary=f"The artifact {code(name)} is downloaded, and nothing in the run uploads it.",
        effect="The step fails: `Artifact not found`.",
        fix=f"Did you mean {code(meant)}?" if meant else "Upload it, or drop this step.",
        fails=True,
        unless_kept=None if meant or is_closed else max(name.split("*"), key=len),
    )


def _line(transfer: Transfer) -> int:
    return transfer.step.table("with").get("name", transfer.step).line
