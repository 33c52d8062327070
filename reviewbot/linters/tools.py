"""Start a linter, with nothing of the user's settings."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from reviewbot.errors import Failure, require_resources

_TOOL_SECONDS = 120.0
_FILES_PER_PROCESS = 400  # keeps a command line within every system's limit
# HOME is for version managers' shims. No tool looks there once it is given settings.
_INHERITED = ("HOME", "SYSTEMROOT", "LD_LIBRARY_PATH")


def ruff_program() -> str:
    """The ruff that is installed with reviewbot."""
    try:
        from ruff.__main__ import find_ruff_bin  # type: ignore[import-untyped]

        return os.fsdecode(find_ruff_bin())
    except (ImportError, FileNotFoundError):
        raise Failure("ruff is not installed beside reviewbot") from None


def version_of(command: Sequence[str]) -> str:
    """Empty if it does not start."""
    found = re.search(r"\d+\.\d+\.\d+", execute([*command, "--version"], Path("/")).stdout)
    return found[0] if found else ""


def search_path() -> str:
    """A relative entry would be looked up in the reviewed tree, or in our copy of it."""
    return os.pathsep.join(entry for entry in os.get_exec_path() if Path(entry).is_absolute())


def execute(
    command: Sequence[str],
    folder: Path,
    stdin: str = "",
    seconds: float = _TOOL_SECONDS,
    **added: str,
) -> subprocess.CompletedProcess[str]:
    """Raises `Failure` if the program is killed, or runs out of room or time.

    One that cannot start with these arguments gets exit status 2.
    """
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | added
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env={**environment, "PATH": search_path(), "NO_COLOR": "1", "PYTHONUTF8": "1"},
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
