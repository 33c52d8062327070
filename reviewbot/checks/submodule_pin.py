"""A submodule's pin moves backwards, or is not at the URL that `.gitmodules` gives.

A pin mostly moves backwards by accident: `git commit -a` after a rebase records a submodule that
was never updated. A pin that its URL lacks makes `git submodule update` fail for everyone else.
[Submodules](submodules.md) has the settings.

### Fix

Restore the old pin, push the commit, or correct the URL. For a rollback that is meant, say so in a
commit message:

    Reviewbot-Waive: submodule-pin third_party/kernels the newer kernels hang on H100

### Limits

With `--offline`, only the direction is checked. A URL that cannot be reached is listed as not
checked. GitHub serves a fork's commits through the parent's URL, so such a pin is not reported.
"""

import shlex
from collections.abc import Iterator

from reviewbot.errors import Unreadable
from reviewbot.model import Action, Place, Severity, Step
from reviewbot.prose import code, count, listing
from reviewbot.rule import Context, Fault, step
from reviewbot.submodules.bumps import Bump, bumps
from reviewbot.submodules.gitlinks import GITMODULES, Gitlink
from reviewbot.submodules.history import subjects

SEVERITY: Severity = "blocker"

_COMMITS_SHOWN = 3


def check(context: Context) -> Iterator[Fault]:
    for bump in bumps(context.review):
        old, new = bump.old, bump.new
        if new is None or bump.follows_backward_move or context.is_excluded(bump.path):
            continue
        if old and bump.move.relation == "backward":
            yield _backward(bump, old, new)
        is_same = old is not None and (old.pin, old.location) == (new.pin, new.location)
        if not is_same and _is_unpublished(context, bump, new):
            yield _unpublished(context, bump, new)
            continue  # this also explains why the pins could not be compared
        for gap in filter(None, (bump.relation_gap, bump.nested_gap)):
            context.skip(bump.path, gap.reason, gap.remedy)


def _is_unpublished(context: Context, bump: Bump, new: Gitlink) -> bool:
    if context.review.offline and (bump.store or bump.pins.is_local(new)):
        context.details.append("offline, so no URL was asked whether it has its pin")
        return False
    try:
        return not bump.pins.is_published(new)
    except Unreadable as error:
        if bump.relation_gap is None or error.reason not in bump.relation_gap.reason:
            what = f"it is not known whether the new pin {code(new.pin[:9])} can be fetched"
            context.skip(bump.path, f"{what}: {error.reason}", error.remedy)
        return False


def _backward(bump: Bump, old: Gitlink, new: Gitlink) -> Fault:
    assert bump.store
    distance = f" by {count(bump.move.behind, 'commit')}" if bump.move.behind else ""
    lost = subjects(bump.store, old.pin, new.pin, _COMMITS_SHOWN)
    evidence = [
        *bump.opening_steps(),
        Step(
            text=f"The new pin is an ancestor of the old one, so all that came after "
            f"{code(new.pin[:9])} is undone.",
            place=bump.place(old),
        ),
    ]
    if lost:
        newest = listing([f"{code(sha[:9])} ({code(lost[sha], limit=80)})" for sha in lost])
        evidence.append(Step(text=f"The newest of it: {newest}."))
    if bump.parent:
        restore = Action(
            text=f"Pin a commit of {code(bump.parent.path)} that has {code(new.path_in_parent)} "
            f"at {code(old.pin[:9])} or later."
        )
    else:
        index = ["git", "update-index", "--cacheinfo", f"160000,{old.pin},{bump.path}"]
        update = ["git", "submodule", "update", "--", bump.path]
        restore = Action(
            text="Restore the old pin, and commit that:",
            command=f"{shlex.join(index)} && {shlex.join(update)}",
        )
    trailer = code(f"Reviewbot-Waive: submodule-pin {bump.path} <reason>", limit=400)
    waive = Action(text=f"If the rollback is meant, add {trailer} to a commit message instead.")
    return Fault(
        path=bump.path,
        line=None,
        symbol="backward",
        summary=f"The pin of {code(bump.path)} moves backwards{distance}, "
        f"from {code(old.pin[:9])} to {code(new.pin[:9])}.",
        origin="introduced",
        evidence=evidence,
        actions=[restore, waive],
    )


def _unpublished(context: Context, bump: Bump, new: Gitlink) -> Fault:
    pin, url = code(new.pin[:9]), code(new.location)
    *outer, own = bump.opening_steps()
    names_url = f"{code(GITMODULES)} has it cloned from {url}."
    if new.parent:
        place = Place(
            path=GITMODULES,
            commit=new.parent.pin,
            submodule=new.parent.path,
            repository_url=new.parent.web_url,
        )
        source = Step(text=names_url, place=place)
    else:
        source = step(names_url, context.head, GITMODULES)
    return Fault(
        path=bump.path,
        line=None,
        symbol="unpublished",
        summary=f"{code(bump.path)} is pinned to {pin}, which {url} does not have.",
        origin="introduced",
        evidence=[
            *outer,
            Step(text=own.text),  # a link to the pin would lead nowhere
            source,
            Step(
                text=f"That repository answered, turned down a request for {pin}, and has it in "
                "the history of none of its refs."
            ),
            Step(text="So `git submodule update` fails in every fresh clone."),
        ],
        actions=[
            Action(
                text=f"Push {pin} to a branch of {url}, or pin a commit that is there. If it "
                f"lives in a fork, put the fork's URL in {code(GITMODULES)}."
            )
        ],
    )
