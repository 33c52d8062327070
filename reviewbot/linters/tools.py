"""Choose an installed ruff or isort, and start it with nothing of the user's settings."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from reviewbot.errors import Failure, require_resources
from reviewbot.linters.pins import Pin, Version, parse_version

_TOOL_SECONDS = 120.0
_FILES_PER_PROCESS = 400  # keeps a command line within every system's limit
# HOME is for version managers' shims. Neither tool looks there once it is given settings.
_INHERITED = ("HOME", "SYSTEMROOT", "LD_LIBRARY_PATH")


@dataclass(frozen=True)
class Tool:
    name: str
    version: Version
    program: str | None  # None for the isort that we import
    pin: Pin | None

    @property
    def is_pinned(self) -> bool:
        return self.pin is not None and self.pin.accepts(self.version)

    def stands_in_before(self, *release: int) -> bool:
        """Whether this version has a release's changes, and the pinned one does not."""
        return self.pin is not None and (*self.pin.version, 0)[:3] < release <= self.version

    @property
    def remedy(self) -> str:
        if self.pin is None:
            return f"Pin the version of {self.name}, and put that version on PATH."
        return f"Put {self.name} {self.pin} on PATH."

    def __str__(self) -> str:
        return f"{self.name} {'.'.join(map(str, self.version))}"


def choose(name: str, pin: Pin | None) -> Tool:
    """The pinned version if it is ours or the one on PATH; otherwise ours."""
    ours = _own_ruff(pin) if name == "ruff" else _own_isort(pin)
    if pin is None or ours.is_pinned:
        return ours
    program = shutil.which(name, path=_search_path())
    if program and Path(program).parent != Path(sys.executable).parent:
        version = _version_of(program)
        if pin.accepts(version):
            return Tool(name, version, program, pin)
    return ours


def ruff_program() -> str:
    """The ruff that is installed with reviewbot."""
    try:
        from ruff.__main__ import find_ruff_bin  # type: ignore[import-untyped]

        return os.fsdecode(find_ruff_bin())
    except (ImportError, FileNotFoundError):
        raise Failure("ruff is not installed beside reviewbot") from None


def _own_ruff(pin: Pin | None) -> Tool:
    program = ruff_program()
    return Tool("ruff", _version_of(program), program, pin)


def _own_isort(pin: Pin | None) -> Tool:
    import isort

    return Tool("isort", parse_version(isort.__version__), None, pin)


@cache
def _version_of(program: str) -> Version:
    found = re.search(r"\d+\.\d+\.\d+", execute([program, "--version"], Path("/")).stdout)
    return parse_version(found[0]) if found else ()


def _search_path() -> str:
    """A relative entry would be looked up in the reviewed tree, or in our copy of it."""
    return os.pathsep.join(entry for entry in os.get_exec_path() if Path(entry).is_absolute())


def execute(
    command: Sequence[str], folder: Path, stdin: str = "", seconds: float = _TOOL_SECONDS
) -> subprocess.CompletedProcess[str]:
    """Raises `Failure` if the program is killed, or runs out of room or time.

    One that cannot start with these arguments gets exit status 2.
    """
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env={**environment, "PATH": _search_path(), "NO_COLOR": "1", "PYTHONUTF8": "1"},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"{Path(command[0]).name} gave no answer in {seconds:g} s") from None
    except (OSError, ValueError) as error:
        done = subprocess.CompletedProcess(command, 2, "", str(error))
    require_resources(Path(command[0]).name, done.returncode, done.stderr)
    return done


def batches(paths: Sequence[str]) -> list[Sequence[str]]:
    return [paths[i : i + _FILES_PER_PROCESS] for i in range(0, len(paths), _FILES_PER_PROCESS)]
