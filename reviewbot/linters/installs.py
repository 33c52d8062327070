"""The linters in the cache. Each is a folder that appears whole, with a list of its files."""

import fcntl
import json
import os
import shutil
import sys
import tempfile
import time
import zlib
from contextlib import suppress
from pathlib import Path

from reviewbot.errors import Failure
from reviewbot.linters.pins import Pin, Version, parse_version
from reviewbot.linters.tools import version_of
from reviewbot.rule import Review

Install = tuple[Version, tuple[str, ...]]  # and the command that starts it

_RETRY_MINUTES = 10
_LIST = "files.json"
_WITH_OWN_PACKAGES = (
    "import runpy, sys; sys.path.insert(0, sys.argv[1]); del sys.argv[:2];"
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)


def cached(review: Review, name: str, pin: Pin) -> Install | None:
    """None also for one that is damaged."""
    folder = _folder(review, name, pin)
    with suppress(OSError, ValueError, TypeError):
        version, files = json.loads((folder / _LIST).read_text())
        if all(_is_intact(folder / path, *marks) for path, *marks in files):
            return tuple(version), _command(folder, name, "-B")
    return None


def fetched(review: Review, name: str, pin: Pin) -> Install | str:
    """Or else the cause, which is kept for a while so that no later review waits for it."""
    from reviewbot.linters.installer import NoIndex, NotInstalled

    folder = _folder(review, name, pin)
    # Another index may do better.
    settings = sorted(each for each in os.environ.items() if each[0].startswith(("PIP_", "UV_")))
    mark = f"{zlib.crc32(ascii(settings).encode()):08x}.failed"
    of_index, of_package = (folder.with_name(f"{each}-{mark}") for each in ("index", folder.name))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_name("lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if found := cached(review, name, pin) or _recent(of_index) or _recent(of_package):
                return found
            review.progress(f"fetching {name} {pin}")
            try:
                return _install(review, name, pin, folder)
            except (NotInstalled, Failure) as error:
                cause = f"{error}; the next try is in {_RETRY_MINUTES} minutes at most"
                (of_index if isinstance(error, NoIndex) else of_package).write_text(cause)
                return cause
    except OSError as error:
        return f"it cannot be put in the cache ({error.strerror})"


def _folder(review: Review, name: str, pin: Pin) -> Path:
    cache, repository = review.cache_dir, review.change.repository
    # A change could commit a program of its own into a cache that is in its tree.
    if repository.work_tree and repository.work_tree.resolve() in [
        each.resolve() for each in (cache, *cache.parents)
    ]:
        cache = repository.scratch
    return cache / "linters" / f"{name}-{pin}-{sys.implementation.cache_tag}-{os.uname().machine}"


def _command(folder: Path, name: str, *options: str) -> tuple[str, ...]:
    """A tool that is written in Python sees no package of ours, and so no plug-in."""
    script = str(folder / "bin" / name)
    python = sys.executable, "-I", "-S", *options, "-c", _WITH_OWN_PACKAGES, str(folder)
    return (script,) if name == "ruff" else (*python, script)


def _install(review: Review, name: str, pin: Pin, folder: Path) -> Install:
    from reviewbot.linters.installer import install

    # Under the lock, any that is there was left by a review that was killed.
    for left in (folder, *folder.parent.glob("partial-*")):
        shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix="partial-", dir=folder.parent) as partial:
        target = Path(partial, "target")
        requirement = f"{name}=={str(pin).replace('x', '*')}"
        install(requirement, target, review.change.repository.work_tree)
        version = parse_version(version_of(_command(target, name)))  # which also compiles it
        if not pin.accepts(version):
            raise Failure("it was installed, and does not start on this machine")
        files = [
            (str(file.relative_to(target)), *_marks(file), zlib.crc32(file.read_bytes()))
            for file in target.rglob("*")
            if file.is_file()
        ]
        (target / _LIST).write_text(json.dumps([version, files]))
        target.rename(folder)
    return version, _command(folder, name, "-B")


def _marks(file: Path) -> tuple[int, int, int]:
    status = file.stat()
    return status.st_mode & 0o100, status.st_size, status.st_mtime_ns


def _is_intact(file: Path, mode: int, size: int, written: int, checksum: int) -> bool:
    """As git does, it reads only a file whose time has changed."""
    now = _marks(file)
    return now[:2] == (mode, size) and (
        now[2] == written or zlib.crc32(file.read_bytes()) == checksum
    )


def _recent(failure: Path) -> str | None:
    is_recent = failure.exists() and time.time() - failure.stat().st_mtime < 60 * _RETRY_MINUTES
    return failure.read_text(errors="replace") if is_recent else None
