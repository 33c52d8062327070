"""Whether a job starts a Python that would neither load the hook nor leave a trace."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from reviewbot.model import Frozen

_PYTHON = r"(?:python[\d.]*|\$[({]?\w*py\w*[)}]?)[\"']?(?: +-[XW] +\S+| +-[a-zA-Z]+)*? +"
_IGNORES_VARIABLES = re.compile(rf"(?i:{_PYTHON})-[a-zA-Z]*[IE]\b|\benv +(?:-i?|--ignore-env\S*) ")
_WRITES_NO_BYTECODE = re.compile(
    rf"(?i:{_PYTHON})-[a-zA-Z]*B|PYTHONDONTWRITEBYTECODE|PYTHONPYCACHEPREFIX"
)
_DROPS_THE_PATH = re.compile(r"PYTHONPATH=(?!\S*\$\{?PYTHONPATH)|(?:unset|-u) +PYTHONPATH")
_MAY_START_PYTHON = re.compile(
    r"python|\.(?:py|sh|bash)\b|\b(?:uvx?|make|pytest|torchrun|deepspeed|accelerate|ray)\b"
)
_MAX_RECORD_BYTES = 16 * 2**20


class Started(Frozen):
    """A process that a Python of the job started, as scripts/own_checkout.py records it."""

    program: str
    shebang: str
    command: str
    has_hook: bool  # on its PYTHONPATH
    leaves_trace: bool
    copies: tuple[str, ...]  # on the `sys.path` of the Python that started it


def hook_bypass(texts: Iterable[str], *, leaves_trace: bool) -> str | None:
    """The words, in these commands and scripts, that keep a Python from both."""
    text = "\n".join(texts)
    found = _IGNORES_VARIABLES.search(text)
    if not leaves_trace or _WRITES_NO_BYTECODE.search(text):
        found = found or _DROPS_THE_PATH.search(text)
    return found[0] if found else None


def hook_bypass_of(started: Started, texts: list[str]) -> str | None:
    """Libraries give tools such as `git` and `ldconfig` an empty environment, which is harmless."""
    text = "\n".join([started.program, started.shebang, *texts])
    leaves_trace = started.leaves_trace and not _WRITES_NO_BYTECODE.search(text)
    if not (started.has_hook or leaves_trace) and _MAY_START_PYTHON.search(text):
        return started.command
    return hook_bypass(texts, leaves_trace=leaves_trace)


def recorded_in(file: Path) -> Iterator[Started]:
    """The job can put anything there, but none of it is running."""
    with suppress(OSError):
        if stat.S_ISREG(os.lstat(file).st_mode):
            with file.open("rb") as stream:
                lines = stream.read(_MAX_RECORD_BYTES).splitlines()
            for line in dict.fromkeys(lines):
                with suppress(ValidationError):
                    yield Started.model_validate_json(line)
