"""Scratch checkouts of a change's two sides."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from reviewbot.errors import ReviewError, Unreadable
from reviewbot.lang.layout import is_test_code
from reviewbot.prose import code
from reviewbot.repo.checkout import check_out
from reviewbot.repo.snapshot import Snapshot, with_entries
from reviewbot.rule import Review
from reviewbot.runs.plan import MachineFailed, RunFailed, Side
from reviewbot.submodules.pins import pinned_snapshot

MAX_NESTING = 5


@contextmanager
def scratch_folder() -> Iterator[Path]:
    # A job may leave files that we cannot delete, which must not cost the report.
    with tempfile.TemporaryDirectory(prefix="reviewbot-job-", ignore_cleanup_errors=True) as name:
        yield Path(name).resolve()


@contextmanager
def short_name(folder: Path) -> Iterator[Path]:
    """A socket's path holds 107 bytes, of which multiprocessing takes 32 and Ray about 65."""
    link = Path("/tmp", f"rb-{secrets.token_hex(5)}")  # whatever TMPDIR is, since it may be long
    link.symlink_to(folder)
    try:
        yield link
    finally:
        link.unlink(missing_ok=True)


def snapshot_of(review: Review, side: Side) -> Snapshot:
    change = review.change
    if side == "mixed":
        return review.once(_mixed)
    return change.base if side == "base" else change.head


def _mixed(review: Review) -> Snapshot:
    change = review.change
    paths = (path for file in change.files for path in (file.old_path, file.new_path))
    tests = {path: change.head.entries.get(path) for path in paths if path and is_test_code(path)}
    return Snapshot(change.repository, with_entries(change.base, tests).tree, None)


@contextmanager
def checking_out_the_head(review: Review) -> Iterator[None]:
    """Git writes it meanwhile, for the first `check_out_side` inside to take."""

    def write(folder: Path) -> Path:
        check_out(review.change.head, folder)
        return folder

    with scratch_folder() as scratch, ThreadPoolExecutor(1) as pool:
        review.once(_begun)["head"] = pool.submit(write, scratch / "repo")
        try:
            yield
        finally:
            review.once(_begun).clear()


def _begun(review: Review) -> dict[Side, Future[Path]]:
    return {}


def check_out_side(review: Review, side: Side, folder: Path, *, submodules: bool | str) -> None:
    top = snapshot_of(review, side)

    def write(snapshot: Snapshot, prefix: str, depth: int) -> None:
        target = folder / prefix
        if target.resolve() != target or depth > MAX_NESTING:
            raise RunFailed(f"the submodule {code(prefix)} is behind a link, or nested too deeply")
        if begun := review.once(_begun).pop(side, None):
            target.parent.mkdir(parents=True, exist_ok=True)
            begun.result().rename(target)
        else:
            check_out(snapshot, target)
        for path in snapshot.gitlinks if submodules else ():
            try:
                write(pinned_snapshot(review, top, prefix + path), f"{prefix}{path}/", depth + 1)
            except Unreadable as error:
                if submodules == "available":
                    shutil.rmtree(target / path, ignore_errors=True)  # half of it would mislead
                    continue
                raise RunFailed(
                    f"the submodule {code(prefix + path)} could not be checked out: "
                    f"{error.reason}. {error.remedy or ''} "
                    "A job that does not need it can set `submodules = false`"
                ) from None

    try:
        write(top, "", 0)
    except (Unreadable, ReviewError, OSError) as error:
        failure = RunFailed if isinstance(error, Unreadable) else MachineFailed
        raise failure(f"the {side} could not be checked out: {error}") from None


def write_over(checkout: Path, files: Mapping[str, str]) -> None:
    """Only into a fresh checkout, where no code has run that could move a link meanwhile."""
    for path, text in files.items():
        target = checkout / path
        if target.resolve() != target or not target.is_relative_to(checkout):
            raise RunFailed(f"{code(path)} is behind a link, or outside the checkout")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text, encoding="utf-8")
        except OSError as error:
            raise RunFailed(f"{code(path)} could not be written: {error.strerror}") from None


def withhold(review: Review, checkout: Path) -> None:
    """Take out what the model may not see, with the history that holds it too."""
    withholds = review.settings.ai.withholds
    renamed = review.change.both_names(withholds)
    for folder, inner, names in os.walk(checkout):
        if ".git" in inner:
            shutil.rmtree(Path(folder, inner.pop(inner.index(".git"))))
        for file in (Path(folder, name) for name in names):
            if withholds(path := file.relative_to(checkout).as_posix()) or path in renamed:
                file.unlink()
