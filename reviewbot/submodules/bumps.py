"""The submodules that a change adds, removes, moves or re-pins, worked out once for all rules.

Every review imports this, so it loads what fetches and compares pins only when one has changed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from reviewbot.errors import Unreadable
from reviewbot.model import Place, Step, Submodule, SubmoduleCommit
from reviewbot.prose import code, count
from reviewbot.repo import globs
from reviewbot.repo.git import GitError
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Review
from reviewbot.submodules.gitlinks import GITMODULES, Gitlink, changed_pairs, read_gitlinks
from reviewbot.submodules.history import Move, relate

if TYPE_CHECKING:
    from reviewbot.submodules.judging import JudgedCommit
    from reviewbot.submodules.pins import Pins

_MAX_DEPTH = 5


@dataclass
class Bump:
    """One side is None where the change adds or removes the submodule."""

    old: Gitlink | None
    new: Gitlink | None
    parent: "Bump | None"  # the bump that brings this nested one
    pins: "Pins"
    move: Move = field(default_factory=lambda: Move("unknown"))
    store: Repository | None = None  # holds both pins, where they differ and were compared
    commits: "list[JudgedCommit]" = field(default_factory=list)  # only the old pin's; oldest first
    # Why the relation is unknown, why some commits' statuses are, and why nested bumps are.
    relation_gap: Unreadable | None = None
    commits_gap: Unreadable | None = None
    nested_gap: Unreadable | None = None

    @property
    def link(self) -> Gitlink:
        link = self.new or self.old
        assert link
        return link

    @property
    def path(self) -> str:
        return self.link.path

    @property
    def follows_backward_move(self) -> bool:
        """Whether an outer submodule moved backwards, which is then the one thing to mend."""
        outer = self.parent
        return outer is not None and (
            outer.move.relation == "backward" or outer.follows_backward_move
        )

    def old_snapshot(self) -> Snapshot | None:
        """None for an added submodule. Raises `Unreadable` if the pin cannot be had."""
        return self.pins.snapshot(self.old, self.link) if self.old else None

    def new_snapshot(self) -> Snapshot | None:
        """None for a removed submodule. Raises `Unreadable` if the pin cannot be had."""
        return self.pins.snapshot(self.new, self.old or self.new) if self.new else None

    def place(self, side: Gitlink, commit: str | None = None) -> Place:
        """A commit of the submodule, by default the side's pin, at that side's URL."""
        return Place(commit=commit or side.pin, submodule=self.path, repository_url=side.web_url)

    def opening_steps(self) -> list[Step]:
        """What the change does to the gitlink, from the outermost submodule inwards."""
        old, new = self.old, self.link
        if old is None:
            does = f"adds {code(self.path)} at {code(new.pin[:9])}"
        elif old.pin == new.pin:
            does = f"keeps {code(self.path)} at {code(new.pin[:9])}"
        else:
            does = f"moves {code(self.path)} from {code(old.pin[:9])} to {code(new.pin[:9])}"
        if old and old.location != new.location and new.location:
            was = f" from {code(old.location)}" if old.location else ""
            does += f", and changes its URL{was} to {code(new.location)}"
        own = Step(text=f"{'That' if self.parent else 'The change'} {does}.", place=self.place(new))
        return [*(self.parent.opening_steps() if self.parent else ()), own]


def bumps(review: Review) -> list[Bump]:
    """Every bump, each before those nested in it."""
    return review.once(_find)


def _find(review: Review) -> list[Bump]:
    change = review.change
    if not any(
        GITMODULES in (file.old_path, file.new_path)
        or any(entry and entry.is_gitlink for entry in (file.old, file.new))
        for file in change.files
    ):
        return []
    before, after = (
        read_gitlinks(side, review.repository_url, None) for side in (change.base, change.head)
    )
    return list(_between(review, before, after, None, depth=1))


def _between(
    review: Review, before: list[Gitlink], after: list[Gitlink], parent: Bump | None, depth: int
) -> Iterator[Bump]:
    from reviewbot.submodules.pins import Pins

    for old, new in changed_pairs(before, after):
        bump = Bump(old, new, parent, review.once(Pins))
        nested: list[list[Gitlink]] = []
        if old and new and old.pin == new.pin:
            bump.move = Move("forward", 0, 0)
        elif old and new:
            nested = _compare(review, bump, old, new)
        yield bump
        if any(nested) and depth == _MAX_DEPTH:
            bump.nested_gap = Unreadable(bump.path, f"its submodules nest over {depth} deep")
        elif any(nested):
            yield from _between(review, nested[0], nested[1], bump, depth + 1)


def _compare(review: Review, bump: Bump, old: Gitlink, new: Gitlink) -> list[list[Gitlink]]:
    """Fill in the bump from the first store that suffices. Returns the gitlinks of both pins."""
    from reviewbot.submodules.sources import held

    absent = {"old": old, "new": new}
    nested: list[list[Gitlink]] = []
    is_judged = False
    for store in bump.pins.stores([old, new]):
        present = held(store, [old.pin, new.pin])
        absent = {side: link for side, link in absent.items() if link.pin not in present}
        if len(present) < 2:
            continue
        review.progress(f"comparing the pins of {bump.path}")
        try:
            bump.move, bump.store = relate(store, old.pin, new.pin), store
            nested = [read_gitlinks(Snapshot.of(store, e.pin), e.url, e) for e in (old, new)]
            if bump.move.relation == "diverged":
                bump.commits = _judge_commits(review, store, bump.move, old, new)
                is_judged = all(commit.unread != "missing" for commit in bump.commits)
        except GitError:  # a partial or damaged clone; the next store may do better
            continue
        if is_judged or bump.move.relation in ("forward", "backward"):
            break

    explain = partial(bump.pins.absent, next(iter(absent.values()), old))
    if absent:
        names = " and ".join(f"the {side} pin {code(e.pin[:9])}" for side, e in absent.items())
        bump.relation_gap = explain(f"{names} could not be had from a local clone")
    elif bump.move.relation == "unknown":
        bump.relation_gap = explain("the history that links its pins is cut off in a shallow clone")
    elif not nested:
        bump.nested_gap = explain("the files of its pins are missing from a partial clone")
    elif bump.move.relation == "diverged" and not is_judged:
        unread = sum(commit.unread == "missing" for commit in bump.commits)
        which = count(unread or bump.move.behind or 0, "commit")
        bump.commits_gap = explain(f"files needed to judge {which} are in no local clone")
    elif unread := sum(commit.unread == "too large" for commit in bump.commits):
        reason = f"files needed to judge {count(unread, 'commit')} are too large to read"
        bump.commits_gap = Unreadable(bump.path, reason)
    elif bump.commits and (older := (bump.move.behind or 0) - len(bump.commits)):
        reason = f"only the newest {len(bump.commits)} commits were judged, and not {older} more"
        bump.commits_gap = Unreadable(bump.path, reason)
    return nested


def _judge_commits(
    review: Review, store: Repository, move: Move, old: Gitlink, new: Gitlink
) -> "list[JudgedCommit]":
    from reviewbot.submodules.fork import Fork
    from reviewbot.submodules.judging import classify

    generated = review.settings.submodules.generated
    fork = Fork(store, move.merge_base, old.pin, new.pin)
    return classify(fork, lambda path: globs.matches(path, generated))


def row_of(bump: Bump) -> Submodule:
    return Submodule(
        path=bump.path,
        old=bump.old.pin if bump.old else None,
        new=bump.new.pin if bump.new else None,
        relation=bump.move.relation,
        commits=tuple(
            SubmoduleCommit(
                sha=f.sha, subject=f.subject, status=f.status, reason=f.reason, files=f.files
            )
            for f in bump.commits
        ),
        ahead=bump.move.ahead,
        behind=bump.move.behind,
        repository_url=bump.link.web_url,
    )
