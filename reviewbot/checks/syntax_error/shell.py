"""Scripts that bash refuses. Our own reader of scripts knows too little to prove that."""

import re
import tempfile
from pathlib import Path

from reviewbot.checks.syntax_error.sources import Source
from reviewbot.errors import Malformed, Unreadable
from reviewbot.linters.tools import execute

_COMPLAINT = re.compile(r"^script: line (\d+): (?!warning: )(.*)", re.MULTILINE)
_ENDS_THE_SCRIPT = re.compile(r"^(?:exit\b|exec [^-<>{\d\s]).*\n", re.MULTILINE)
_USES_ALIASES = re.compile(r"^[ \t]*shopt -s .*\bexpand_aliases\b", re.MULTILINE)
# An older bash refuses valid scripts, and macOS has 3.2.
_NEEDS_BASH_4_3 = "case a in a) a |& b ;;& esac; [[ -R a ]]"


def shell_error(source: Source) -> Malformed | None:
    text = source.text
    error = _complaint(source, text)
    if error is None or _USES_ALIASES.search(text):
        return None
    if _complaint(source, _NEEDS_BASH_4_3):
        raise _no_bash(source)
    # Bash reads one command at a time, so it never sees what follows the end.
    above = "\n".join([*text.split("\n")[: error.line], ""])
    ends = [found.end() for found in _ENDS_THE_SCRIPT.finditer(above)]
    return None if any(not _complaint(source, text[:end]) for end in ends[:5]) else error


def _complaint(source: Source, text: str) -> Malformed | None:
    """A script may turn extended patterns on or off, so it is refused only if it is both ways."""
    with tempfile.TemporaryDirectory(dir=source.snapshot.repository.scratch) as folder:
        Path(folder, "script").write_bytes(text.encode())
        for switch in ("+O", "-O"):
            # `execute` passes on no `BASH_ENV` or `SHELLOPTS`, and no locale.
            done = execute(["bash", "--norc", "-n", switch, "extglob", "script"], Path(folder))
            # The status is 0 after an error inside `[[ ]]`, though the script would stop there.
            if not (found := _COMPLAINT.search(done.stderr)):
                if done.returncode:
                    raise _no_bash(source)
                return None
    assert found
    return Malformed(source.path, "shell", found[2], int(found[1]))


def _no_bash(source: Source) -> Unreadable:
    return Unreadable(
        source.path, "no bash of version 4.3 or later could read it", "Put a recent bash on PATH."
    )
