"""Record the working tree as a git tree, so that it is read exactly as a commit is."""

import os
import shutil
import stat
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from reviewbot.errors import ReviewError, Unreadable
from reviewbot.prose import code
from reviewbot.repo import refs
from reviewbot.repo.checkout import write_files_named
from reviewbot.repo.git import Git
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot
from reviewbot.repo.text import MAX_FILE_BYTES, too_large


def snapshot_work_tree(
    repository: Repository, ignoring_as: Snapshot | None = None
) -> tuple[Snapshot, list[Unreadable]]:
    """The working tree with its untracked files, and the files that had to be left out.

    What `ignoring_as` ignores stays ignored, whatever the working tree says.
    """
    root = repository.work_tree
    has_index = (repository.git_dir / "index").is_file()
    if root is None or (not has_index and repository.commit("HEAD")):  # bare, or never checked out
        raise ReviewError("this repository has no working tree: name a commit with --head")
    index = repository.scratch / "index"
    if has_index:
        # Keeping the timestamp keeps git's test for files edited just after being staged.
        shutil.copy2(repository.git_dir / "index", index)
    git = repository.git.with_environment(GIT_INDEX_FILE=str(index))
    git = git.with_config("core.safecrlf=false")
    listed = git.fields("ls-files", "-z", "--modified", "--others", "--exclude-standard")
    if ignoring_as and listed:
        ignored = _ignored_by(ignoring_as, git, listed)
        listed = [path for path in listed if path not in ignored]
    gone: list[str] = []
    present: list[str] = []
    left_out = []
    for path in dict.fromkeys(listed):
        if path.endswith("/"):  # an untracked repository of its own
            continue
        try:
            (present if _is_recordable(root, path) else gone).append(path)
        except Unreadable as error:
            left_out.append(error)
    filtered = _filtered(repository, present)
    left_out += filtered.values()
    present = [path for path in present if path not in filtered]
    for flags, paths in ((["--force-remove"], gone), (["--add", "--replace"], present)):
        if paths:
            git.run("update-index", *flags, "-z", "--stdin", stdin=_names(paths))
    return Snapshot(repository, git.text("write-tree", "--missing-ok"), None), left_out


def current_snapshot(repository: Repository) -> Snapshot:
    """The working tree, or HEAD of a bare clone."""
    if repository.work_tree is None:
        return Snapshot.of(repository, refs.resolve(repository, "HEAD"))
    return snapshot_work_tree(repository)[0]


def _ignored_by(snapshot: Snapshot, git: Git, paths: Sequence[str]) -> set[str]:
    """Git decides, in a folder that holds only the snapshot's `.gitignore` files."""
    folder = Path(tempfile.mkdtemp(dir=snapshot.repository.scratch))
    write_files_named(snapshot, ".gitignore", folder)
    elsewhere = replace(git, directory=folder).with_environment(GIT_WORK_TREE=str(folder))
    names = _names([f"./{path}" for path in paths])  # so that none is read as a pathspec's magic
    found = elsewhere.fields("check-ignore", "-z", "--stdin", stdin=names, ok=(0, 1))
    return {path.removeprefix("./") for path in found}


def _filtered(repository: Repository, paths: Sequence[str]) -> dict[str, Unreadable]:
    """Files that git would store through a filter, which may be there to encrypt them.

    Python is read as it stands, since that is what runs.
    """
    if not (repository.filters and paths):
        return {}
    fields = repository.git.fields("check-attr", "-z", "--stdin", "filter", stdin=_names(paths))
    return {
        path: Unreadable(
            path,
            f"git stores it through the filter {code(name)}, which a review does not run",
            "Run `git add` on it first.",
        )
        for path, name in zip(fields[::3], fields[2::3], strict=True)
        if name in repository.filters and not path.endswith((".py", ".pyi"))
    }


def _names(paths: Sequence[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def _is_recordable(root: Path, path: str) -> bool:
    """False where the tracked file is gone. Raises for one that is there and cannot be read."""
    file = root / path
    try:
        status = file.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        raise Unreadable(path, f"it cannot be opened: {error.strerror}") from None
    if file.parent.resolve() != root.resolve() / Path(path).parent:  # a folder became a link
        return False
    if stat.S_ISDIR(status.st_mode):
        return (file / ".git").exists()
    if stat.S_ISLNK(status.st_mode):
        return True
    if not stat.S_ISREG(status.st_mode) or not os.access(file, os.R_OK):
        raise Unreadable(path, "it cannot be opened as a file")
    if status.st_size > MAX_FILE_BYTES:  # most often a checkpoint that nobody ignored
        raise too_large(path)
    return True
