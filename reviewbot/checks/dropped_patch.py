"""A submodule's new pin lacks the edits of a patch that the old pin had.

When the old and new pins have diverged, the finding names the lost commits and the command that
restores them. It compares text, and says nothing of how the new pin behaves.
[Submodules](submodules.md) has the method and the settings.

### When it stays quiet

- The new pin descends from the old one.
- The patches arrived in another form: cherry-picked, squashed, reworded, or in a renamed file.
- The evidence is mixed. Such commits are "unsure" in the report.

### Fix

Cherry-pick the commits onto the new pin, push the result and pin that. If they are not needed, say
so in a commit message:

    Reviewbot-Waive: dropped-patch third_party/kernels upstream replaced our workaround
"""

import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from reviewbot.model import Action, Severity, Step
from reviewbot.prose import code, count, listing
from reviewbot.rule import Context, Fault
from reviewbot.submodules.bumps import Bump, bumps
from reviewbot.submodules.gitlinks import Gitlink

if TYPE_CHECKING:
    from reviewbot.submodules.judging import JudgedCommit

SEVERITY: Severity = "blocker"

_COMMITS_SHOWN = 12
_COMMITS_TO_PICK = 50  # more is a switch of branch, which nobody mends by picking


def check(context: Context) -> Iterator[Fault]:
    for bump in bumps(context.review):
        if bump.move.relation == "backward" or bump.follows_backward_move:
            continue
        for gap in filter(None, (bump.relation_gap, bump.commits_gap, bump.nested_gap)):
            context.skip(bump.path, gap.reason, gap.remedy)
        dropped = [commit for commit in bump.commits if commit.status == "dropped"]
        if dropped and bump.old:
            yield Fault(
                path=bump.path,
                line=None,
                symbol="dropped",
                summary=_summary(bump, dropped),
                origin="introduced",
                evidence=[*bump.opening_steps(), *_evidence(bump, bump.old, dropped)],
                actions=[_restore(bump, bump.old, dropped), _waive(bump)],
            )


def _summary(bump: Bump, dropped: "Sequence[JudgedCommit]") -> str:
    which = listing([code(commit.sha[:9]) for commit in dropped], limit=10)
    if len(dropped) == 1:
        which += f" ({code(dropped[0].subject, limit=80)})"
    lost = f"the edits of {count(len(dropped), 'patch', 'patches')}"
    return f"The new pin of {code(bump.path)} lacks {lost} that the old pin had: {which}."


def _evidence(bump: Bump, old: Gitlink, dropped: "Sequence[JudgedCommit]") -> Iterator[Step]:
    move = bump.move
    only_old = f"{count(move.behind or 0, 'commit')} that the new one lacks"
    if kept := sum(commit.status == "kept" for commit in bump.commits):
        only_old += f", {kept} of them kept in another form or without effect"
    if move.merge_base:
        text = f"The pins diverged at {code(move.merge_base[:9])}: the old one has {only_old}."
        yield Step(text=text, place=bump.place(old, move.merge_base))
    else:
        yield Step(text=f"The pins share no history: the old one has {only_old}.")
    for commit in dropped[:_COMMITS_SHOWN]:
        files = listing([code(path) for path in commit.files], limit=3)
        text = f"Absent: {code(commit.subject)}, in {files}; {commit.reason}."
        yield Step(text=text, place=bump.place(old, commit.sha))
    if rest := dropped[_COMMITS_SHOWN:]:
        more = count(len(rest), "later commit")
        yield Step(text=f"Also absent: {more}, which `--format json` lists under `submodules`.")
    if unsure := [code(commit.sha[:9]) for commit in bump.commits if commit.status == "unsure"]:
        yield Step(text=f"Could not be told either way, and not counted: {listing(unsure)}.")


def _restore(bump: Bump, old: Gitlink, dropped: "Sequence[JudgedCommit]") -> Action:
    new = bump.link
    enter = shlex.join(["cd", f"./{bump.path}"])
    # The old pin may be on no branch, or live at another URL.
    source = old.address.url if old.address and old.location != new.location else "origin"
    fetch = shlex.join(["git", "fetch", source, old.pin])
    if len(dropped) > _COMMITS_TO_PICK or bump.move.merge_base is None:
        log = ["git", "log", "--oneline", "--reverse", f"{new.pin[:12]}..{old.pin[:12]}"]
        return Action(
            text="This looks like a switch to another line of development. Pin a commit that "
            "descends from the old pin, or go through what is left behind:",
            command=f"{enter} && {fetch} && {shlex.join(log)}",
        )
    wanted = {sha for commit in dropped for sha in (commit.sha, *commit.needs)}
    picks = [commit.sha[:12] for commit in bump.commits if commit.sha in wanted]
    text = "Put the patches back on the new pin, push the result and pin it"
    if bump.parent:
        text += f" in {code(bump.parent.path)}"
    if extra := len(picks) - len(dropped):
        text += f". The command includes {count(extra, 'earlier commit')} that they rewrite"
    checkout = shlex.join(["git", "checkout", "--detach", new.pin[:12]])
    pick = shlex.join(["git", "cherry-pick", "-x", *picks])
    return Action(text=f"{text}:", command=" && ".join([enter, fetch, checkout, pick]))


def _waive(bump: Bump) -> Action:
    trailer = code(f"Reviewbot-Waive: dropped-patch {bump.path} <reason>", limit=400)
    return Action(
        text="Only text was compared. If the new pin does the same another way, or the edits are "
        f"not needed, add {trailer} to a commit message instead."
    )
