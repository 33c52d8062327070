"""Clones on this machine, read together as one repository and never written to.

A commit id names its content, so it does not matter which clone supplies it, and no name from
.gitmodules has to be trusted as a path.
"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from reviewbot.repo.git import Git
from reviewbot.repo.repository import Repository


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


def open_store(git_dirs: Sequence[Path], like: str, cleanup: ExitStack) -> Repository:
    """A scratch repository with the objects of all these clones. It never fetches."""
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="reviewbot-")))
    Git(folder).init(like, "--bare")
    store = cleanup.enter_context(Repository(folder, offline=True, may_lack=True))
    cuts: set[str] = set()
    for git_dir in git_dirs:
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
