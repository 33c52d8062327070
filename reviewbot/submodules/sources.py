"""Clones on this machine, read together as one repository and never written to.

A commit id names its content, so it does not matter which clone supplies it, and no name from
.gitmodules has to be trusted as a path.
"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from reviewbot.errors import Damaged, DamagedCache
from reviewbot.repo.git import Git
from reviewbot.repo.repository import Repository
from reviewbot.submodules.remote import discard


def git_dir_of(folder: Path) -> Path | None:
    """The git directory of exactly this folder. Git itself would climb out of an empty one."""
    with suppress(OSError, ValueError):
        dot_git = folder / ".git"
        if dot_git.is_file():
            target = os.fsdecode(dot_git.read_bytes()).removeprefix("gitdir:").strip()
            dot_git = folder / target
        for candidate in (dot_git, folder):
            if (candidate / "commondir").is_file():  # a linked worktree
                candidate /= os.fsdecode((candidate / "commondir").read_bytes()).strip()
            if (candidate / "HEAD").is_file() and (candidate / "objects").is_dir():
                return candidate.resolve()
    return None


def module_dirs(git_dir: Path) -> Iterator[Path]:
    """The submodules that any worktree of a clone has initialised, nested ones included."""
    for modules in (git_dir / "modules", *sorted(git_dir.glob("worktrees/*/modules"))):
        for folder, children, files in os.walk(modules):
            if "HEAD" in files and "objects" in children:
                children.clear()
                yield Path(folder)
                yield from module_dirs(Path(folder))


class _Store(Repository):
    """What it lacks or cannot read, another source may have."""

    is_partial = True

    def __init__(self, folder: Path, caches: Sequence[Path]) -> None:
        self._caches = caches
        super().__init__(folder, offline=True)

    def _require_intact(self, complaint: str) -> None:
        try:
            super()._require_intact(complaint)
        except Damaged:
            if self._caches:
                for cache in self._caches:
                    discard(cache)
                raise DamagedCache("a submodule's objects are corrupt") from None


def open_store(
    clones: Sequence[Path], caches: Sequence[Path], like: str, cleanup: ExitStack
) -> Repository:
    """A scratch repository with the objects of all these git directories. It never fetches."""
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="reviewbot-")))
    Git(folder).init(like, "--bare")
    store = cleanup.enter_context(_Store(folder, caches))
    cuts: set[str] = set()
    for git_dir in (*clones, *caches):
        store.borrow(git_dir / "objects")
        with suppress(OSError, ValueError):
            cuts.update((git_dir / "shallow").read_text("ascii").split())
    # History stops only where no other clone carries it on.
    parents = {cut: store.parents(cut) for cut in held(store, sorted(cuts))}
    present = held(store, [parent for each in parents.values() for parent in each])
    if ends := [cut for cut in parents if not present.issuperset(parents[cut])]:
        (folder / "shallow").write_text("".join(f"{cut}\n" for cut in ends))
    return store


def held(store: Repository, oids: Sequence[str]) -> set[str]:
    """Those of the ids that are commits in the store."""
    if not oids:
        return set()
    command = ("cat-file", "--batch-check=%(objecttype) %(objectname)")
    done = store.git.attempt(*command, stdin="".join(f"{oid}\n" for oid in oids).encode())
    rows = (row.partition(" ") for row in done.stdout.decode().splitlines())
    return {oid for kind, _, oid in rows if kind == "commit"}
