"""Keep a task's result, for as long as its tree and its environment stay the same."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from tempfile import NamedTemporaryFile

from pydantic import ValidationError

from reviewbot import __version__
from reviewbot.runs.editables import importables_in, sites_of
from reviewbot.runs.plan import Result

_KEPT_SECONDS = 7 * 24 * 3600


def key_of(*facts: object) -> str:
    return hashlib.sha256(ascii((__version__, facts)).encode()).hexdigest()


def installed_state(prefixes: Iterable[Path], editables: Iterable[Path]) -> list[tuple[str, int]]:
    """When each package was installed, and each module outside the installations last edited."""
    files = [str(e) for prefix in prefixes for site in sites_of(prefix) for e in site.iterdir()]
    files += (file for each in editables for part in importables_in(each) for file in _below(part))
    state = []
    for file in sorted(each for each in files if not each.endswith("/__pycache__")):
        with suppress(OSError):
            status = os.stat(file)  # noqa: PTH116
            # A package's folder also changes when Python compiles it. Its metadata does not.
            is_telling = S_ISREG(status.st_mode) or file.endswith("-info")
            state.append((file, status.st_mtime_ns if is_telling else 0))
    return state


def _below(path: Path) -> Iterator[str]:
    """As strings, since a `Path` for each of a large project's files takes seconds."""
    yield str(path)
    for folder, inner, names in os.walk(path):
        inner[:] = [each for each in inner if each != "__pycache__"]
        yield from (f"{folder}/{name}" for name in names if name.endswith((".py", ".so")))


def kept(folder: Path, key: str) -> Result | None:
    with suppress(OSError, ValidationError):  # a damaged entry is only a miss
        result = Result.model_validate_json((folder / key).read_bytes())
        return result.model_copy(update={"is_reused": True})
    return None


def keep(folder: Path, key: str, result: Result) -> None:
    with suppress(OSError):  # a cache that cannot be written costs only time
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for old in folder.iterdir():
            if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                old.unlink()
        with NamedTemporaryFile(dir=folder, delete=False) as file:
            file.write(result.model_dump_json().encode())
        Path(file.name).replace(folder / key)
