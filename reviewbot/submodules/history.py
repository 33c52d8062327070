"""How two pins are related."""

from typing import Literal, NamedTuple

from reviewbot.repo.repository import Repository

Relation = Literal["forward", "backward", "diverged", "unknown"]


class Move(NamedTuple):
    relation: Relation
    ahead: int | None = None  # None where a shallow history hides the number
    behind: int | None = None
    merge_base: str | None = None  # of pins that diverged, unless they share no history


def relate(store: Repository, old: str, new: str) -> Move:
    """The relation is "unknown" where a shallow clone's cut could hide another one."""
    sides = store.git.text("rev-list", "--left-right", f"{old}...{new}", "--").split()
    behind = sum(commit.startswith("<") for commit in sides)
    ahead = len(sides) - behind
    exact = _is_exact(store, {commit[1:] for commit in sides}, old, new)
    # A path that is there is a proof, however much else is missing.
    if store.is_ancestor(old, new):
        return Move("forward", ahead if exact else None, 0)
    if store.is_ancestor(new, old):
        return Move("backward", 0, behind if exact else None)
    if not exact:
        return Move("unknown")
    return Move(
        "diverged", ahead, behind, store.git.text("merge-base", old, new, ok=(0, 1)) or None
    )


def subjects(store: Repository, tip: str, without: str, limit: int) -> dict[str, str]:
    """The newest commits that `tip` has and `without` lacks."""
    options = ("-z", "--no-merges", f"--max-count={limit}", "--format=%H %s")
    rows = store.git.fields("log", *options, tip, f"^{without}", "--")
    return {sha: subject for sha, _, subject in (row.partition(" ") for row in rows)}


def _is_exact(store: Repository, one_sided: set[str], *pins: str) -> bool:
    """A commit that descends from a cut cannot also be hidden behind it."""
    if not store.shallow_commits:
        return True
    history = store.git.text("rev-list", *pins, "--").split()
    return all(
        one_sided.issubset(
            store.git.text("rev-list", "--ancestry-path", *pins, f"^{cut}", "--").split()
        )
        for cut in store.shallow_commits.intersection(history)
    )
