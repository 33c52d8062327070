"""A clone of any kind: its objects and its history."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from reviewbot.errors import Damaged, Failure, ReviewError
from reviewbot.repo.git import IDENTITY, OFFLINE, Git, GitError
from reviewbot.repo.supply import Supply

_CORRUPT = re.compile(
    r"^(?:error|fatal): (.*(?:is corrupt|inflate:|unable to unpack|object file .* is empty"
    r"|packfile .* (?:does not match|cannot be|is far too short|claims to have)"
    r"|index file .* is too small|bad pack|bad index file|index file (?:corrupt|smaller)).*)",
    re.MULTILINE,
)
_LOST = re.compile(
    r"^(?:error|fatal): (.*(?:unable to read|Could not read|bad (?:tree )?object|not a tree object"
    r"|unable to parse commit|could not parse commit|Cannot read blob).*)",
    re.MULTILINE,
)
# For the reader that lives as long as a review, in each of its processes.
_FRUGAL = ("core.deltaBaseCacheLimit=8m", "core.packedGitWindowSize=1m", "core.packedGitLimit=8m")


class Repository:
    """Use as a context manager. Objects that git writes land in a scratch folder.

    Reads raise `Damaged` for a corrupt object, and for a lost one unless the clone is partial.
    """

    def __init__(
        self,
        path: Path,
        *,
        offline: bool,
        progress: Callable[[str], None] = lambda _: None,
        supply: Supply | None = None,
    ) -> None:
        if not path.is_dir():
            raise ReviewError(f"{path} is not a folder")
        found = Git(path)
        try:
            self.git_dir = Path(found.text("rev-parse", "--absolute-git-dir"))
        except GitError as error:
            if "not a git repository" in error.stderr:
                raise ReviewError(f"{path.resolve()} is not in a git repository") from None
            raise
        top = found.text("rev-parse", "--show-toplevel", ok=(0, 128))
        self.work_tree = Path(top) if top else None
        self.offline = offline
        self.supply = supply
        self.progress = progress  # hears of fetches
        common = self.git_dir / "commondir"  # present in a linked worktree
        relative = os.fsdecode(common.read_bytes()).rstrip("\n") if common.is_file() else "."
        self.common_dir = (self.git_dir / relative).resolve()

        self.cleanup = ExitStack()
        self.scratch = Path(
            self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="reviewbot-"))
        )
        (self.scratch / "objects/info").mkdir(parents=True)
        (self.scratch / "objects/pack").mkdir()
        self.borrow(self.common_dir / "objects")
        # A pre-receive hook sees the pushed objects only through its quarantine.
        quarantine = os.environ.get("GIT_QUARANTINE_PATH")
        if quarantine and Path(quarantine).resolve().is_relative_to(self.common_dir):
            self.borrow(Path(quarantine).resolve())
        self.git = Git(
            self.work_tree or self.git_dir,
            {
                "GIT_DIR": str(self.git_dir),
                "GIT_OBJECT_DIRECTORY": str(self.scratch / "objects"),
                **(OFFLINE if offline else {}),
            },
            on_complaint=self._require_intact,
        )
        # A filter's command may be a script of the reviewed tree, or import one.
        self.filters = {
            key.removeprefix("filter.").rpartition(".")[0]
            for key in self.config
            if key.startswith("filter.") and key.count(".") > 1
        }
        off = ("clean=", "smudge=", "process=", "required=false")
        self.git = self.git.with_config(*(f"filter.{f}.{key}" for f in self.filters for key in off))
        self._reader: subprocess.Popen[bytes] | None = None
        self._reader_of = os.getpid()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_reader()
        self.cleanup.close()

    def borrow(self, objects: Path) -> None:
        """Make another object folder readable through this repository."""
        quoted = os.fsencode(objects)
        for special, escape in ((b"\\", b"\\\\"), (b'"', b'\\"'), (b"\n", b"\\n")):
            quoted = quoted.replace(special, escape)
        with (self.scratch / "objects/info/alternates").open("ab") as alternates:
            alternates.write(b'"' + quoted + b'"\n')

    def commit(self, ref: str) -> str | None:
        """The full id of the commit that a ref names, if it is here."""
        args = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        return self.git.text(*args, ok=(0, 1, 128)) or None

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        done = self.git.attempt("merge-base", "--is-ancestor", ancestor, descendant)
        if done.returncode not in (0, 1):
            raise GitError("merge-base", done.stderr)
        return done.returncode == 0

    def parents(self, commit: str) -> list[str]:
        """The recorded parents, including those that a shallow clone lacks."""
        header = self.git.text("cat-file", "commit", commit).partition("\n\n")[0]
        return [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]

    def commit_tree(self, tree: str, message: str, *parents: str) -> str:
        """Make a commit in the scratch folder."""
        git = self.git.with_environment(**IDENTITY)
        options = (part for parent in parents for part in ("-p", parent))
        return git.text("commit-tree", "--no-gpg-sign", *options, tree, stdin=os.fsencode(message))

    def messages(self, *revisions: str) -> dict[str, str]:
        """The commit messages of a range by commit id, newest first."""
        entries = self.git.fields("log", "-z", "--no-notes", "--format=%H %B", *revisions, "--")
        return {sha: text for sha, _, text in (entry.partition(" ") for entry in entries)}

    @cached_property
    def shallow_commits(self) -> frozenset[str]:
        """The commits at which a shallow clone's history is cut."""
        shallow = self.common_dir / "shallow"
        return frozenset(shallow.read_text().split() if shallow.is_file() else ())

    @cached_property
    def config(self) -> dict[str, str]:
        entries = (entry.partition("\n") for entry in self.git.fields("config", "--list", "-z"))
        return {key: value for key, _, value in entries}

    @cached_property
    def is_partial(self) -> bool:
        """Whether it lacks objects on purpose, or borrows from a clone that does."""
        if self.supply:  # whatever that did not foresee must not pass for an answer
            return False
        git = Git(self.git.directory, self.git.environment)  # whose complaints do not lead here
        rows = git.text("-c", "core.quotePath=false", "count-objects", "--verbose").split("\n")
        folders = [row.removeprefix("alternate: ") for row in rows if row.startswith("alternate: ")]
        return any(key.endswith(".promisor") for key in self.config) or any(
            any(Path(folder).glob("pack/*.promisor"))
            for folder in (str(self.common_dir / "objects"), *folders)
        )

    def _require_intact(self, complaint: str) -> None:
        if found := _CORRUPT.search(complaint):
            raise Damaged(found[1])
        if (found := _LOST.search(complaint)) and not self.is_partial:
            raise Damaged(found[1])

    def read_blob(self, oid: str, limit: int) -> bytes | None:
        """The blob, or None if this clone never had it. OverflowError past `limit` bytes."""
        data = self._ask_reader(oid, limit)
        if data is None:
            # The reader does not say why. Asked alone, git does.
            if self.git.attempt("cat-file", "blob", oid).returncode == 0:
                raise Failure("git cat-file stopped in mid-answer, perhaps for lack of memory")
            if not self.is_partial:
                raise Damaged(f"the object {oid} is missing")
        return data

    def _ask_reader(self, oid: str, limit: int) -> bytes | None:
        if self._reader is None or self._reader_of != os.getpid():  # a fork needs its own
            git = self.git.with_config(*_FRUGAL)
            self._reader = git.start("cat-file", "--batch", stderr=subprocess.DEVNULL)
            self._reader_of = os.getpid()
        requests, replies = self._reader.stdin, self._reader.stdout
        assert requests and replies
        requests.write(oid.encode() + b"\n")
        requests.flush()
        header = replies.readline().split()
        if len(header) != 3:
            # git answers "missing", or dies where it may not fetch a promised object.
            self._stop_reader()
            return None
        size = int(header[2])
        if size > limit:
            self._stop_reader()
            raise OverflowError(size)
        data = replies.read(size)
        if not replies.read(1):
            self._stop_reader()
            return None
        return data

    def _stop_reader(self) -> None:
        if self._reader is not None:
            with suppress(BrokenPipeError), self._reader:
                self._reader.kill()
            self._reader = None
