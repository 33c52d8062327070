"""The base and the head, each with the submodules that can be seen into."""

from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.resolver import Resolver
from reviewbot.lang.python.tree import Tree
from reviewbot.repo.git import GitError
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Review, Round, Turn

if TYPE_CHECKING:
    from reviewbot.impact.reach import Reach
    from reviewbot.submodules.bumps import Bump

_FEW_EDITS = 20  # files, which are parsed sooner than the whole repository is skimmed


@dataclass(frozen=True)
class Sides:
    context: Context
    base: Resolver
    head: Resolver
    bumps: "list[Bump]"  # those whose two pins differ and are both at hand

    def bump_of(self, path: str) -> "Bump | None":
        """The bump of the innermost submodule that holds a path of the head."""
        prefix = self.head.tree.holder(path)[0]
        return next((bump for bump in self.bumps if bump.path == prefix), None)

    def changed_modules(self) -> Iterator[tuple[Turn, str | None, str | None]]:
        """The old and new path of each `.py` file that differs, those in bumps included."""
        for file in self.context.change.changed(".py"):
            if file.old != file.new:
                turn = Turn(Round.EDITS, file.path)
                yield turn, _if_module(file.old_file), _if_module(file.new_file)
        for old, new in self.changed_in_submodules():
            yield Turn(Round.BUMPS, old), old, new

    def changed_in_submodules(self) -> list[tuple[str, str | None]]:
        """Those that bumps edit or delete, but for tests and what can concern nothing here."""
        return self.context.review.once(_bumped).edits

    def may_concern(self, path: str, *names: str) -> bool:
        """False where a bump edits the file, but not these names in a way that would show here."""
        stakes = self.context.review.once(_bumped).stakes
        return path not in stakes or not stakes[path].isdisjoint(names)

    def may_use(self, *names: str) -> bool:
        """False where a large bump has shown that the repository has no use for these names."""
        review = self.context.review
        return not (review.once(_bumped).stakes and review.once(_reach).names.isdisjoint(names))

    def relays(self, name: str) -> Set[str]:
        """After a bump, the submodules' files that may pass on a name under another."""
        return self.context.review.once(_reach).relays.get(name, set()) if self.bumps else set()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Like `Context.reading`, but a submodule that the change leaves alone is not its gap."""
        try:
            yield
        except Unreadable as error:
            if not self.head.tree.holder(error.path)[0] or self.bump_of(error.path):
                self.context.skip_unreadable(error)


class _Opened(NamedTuple):
    base: Resolver
    head: Resolver
    bumps: "list[Bump]"
    gaps: list[Unreadable]


def open_sides(context: Context) -> Sides:
    """All rules share the two resolvers, and so what these have found."""
    base, head, bumps, gaps = context.review.once(_open)
    context.skip_unreadable(*gaps)
    return Sides(context, base, head, bumps)


def skim_bumps(review: Review) -> None:
    """Do now what the first rule to ask about a bump's edits would do."""
    review.once(_bumped)


class _Bumped(NamedTuple):
    edits: list[tuple[str, str | None]]
    stakes: dict[str, Set[str]]  # by both paths, where the edits were narrowed


def _bumped(review: Review) -> _Bumped:
    base, head, bumps, _ = review.once(_open)
    edits = []
    for bump in bumps:
        before, after = bump.old_snapshot(), bump.new_snapshot()
        assert bump.old and before and after
        for path in before.files(".py"):
            if before.entries[path] != after.entries.get(path) and not is_test_code(path):
                new = f"{bump.path}/{path}" if path in after.entries else None
                edits.append((f"{bump.old.path}/{path}", new))
    if len(edits) <= _FEW_EDITS:
        return _Bumped(edits, {})
    reach = review.once(_reach)
    kept, stakes = narrowed = _Bumped([], {})
    for old, new in edits:
        with suppress(Unreadable):  # the file is then kept, for the rules to admit
            was, now = base.tree.text(old), new and head.tree.text(new)
            if not (names := reach.at_stake(old, was, now)):
                continue
            if "*" not in names:
                stakes |= dict.fromkeys((old, new or old), names)
        kept.append((old, new))
    return narrowed


def _reach(review: Review) -> "Reach":
    from reviewbot.impact.reach import Reach

    _, head, bumps, _ = review.once(_open)
    return Reach(head.tree, [bump.path for bump in bumps])


def _if_module(path: str | None) -> str | None:
    return path if path and path.endswith(".py") else None


def _open(review: Review) -> _Opened:
    change = review.change
    pins: dict[str, Snapshot | None] = {}
    compared, gaps = [], []
    if change.moves_a_pin and change.head.files(".py"):
        from reviewbot.submodules.bumps import bumps

        for bump in bumps(review):
            if bump.old and bump.new and bump.old.pin != bump.new.pin:
                # One pin alone cannot tell what the bump broke from what was broken.
                pins |= {bump.old.pin: None, bump.new.pin: None}
                try:
                    pins |= {bump.old.pin: bump.old_snapshot(), bump.new.pin: bump.new_snapshot()}
                    compared.append(bump)
                    gaps += [bump.nested_gap] if bump.nested_gap else []
                except Unreadable as error:
                    gaps.append(error)

    at_hand = cache(partial(_local_snapshot, review))

    def mount(path: str, pin: str) -> Snapshot | None:
        return pins[pin] if pin in pins else at_hand(path, pin)

    base, head = (Resolver(Tree(side, mount)) for side in (change.base, change.head))
    return _Opened(base, head, compared, gaps)


def _local_snapshot(review: Review, path: str, pin: str) -> Snapshot | None:
    repository = review.change.repository
    if repository.work_tree is None and not review.submodule_sources:
        return None
    from reviewbot.submodules.gitlinks import Gitlink
    from reviewbot.submodules.pins import Pins

    # The first store is the clones on this machine. Asking for no other fetches nothing.
    store = next(review.once(Pins).stores([Gitlink(path, pin, name=None, url=None)]))
    with suppress(GitError):
        snapshot = Snapshot.of(store, pin)
        return snapshot if snapshot.entries else None
    return None
