"""Failures that are expected, and so are explained rather than shown as a traceback."""

import errno
import os
import re

# What a program says when the machine, and not its input, stopped it.
EXHAUSTED = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENOMEM, errno.EMFILE, errno.EIO)
_EXHAUSTION = re.compile(
    "|".join([*map(os.strerror, EXHAUSTED), "[Oo]ut of (disk)?(space|memory)", "memory allocation"])
)


class ReviewError(Exception):
    """Bad usage or settings, or no review is possible. The message names the cause."""


class Unreadable(Exception):
    """One file cannot be read or understood. The review goes on without it."""

    def __init__(self, path: str, reason: str, remedy: str | None = None) -> None:
        super().__init__(f"{path}: {reason}")
        self.path = path
        self.reason = reason
        self.remedy = remedy


class BinaryFile(Unreadable):
    """It holds no text, which for a rule about text may be an answer."""


class Malformed(Unreadable):
    """The parser of its language refuses it. `message` is that parser's own."""

    def __init__(self, path: str, language: str, message: str, line: int | None) -> None:
        where = f" at line {line}" if line else ""
        super().__init__(path, f"it is not valid {language}{where}: {message}")
        self.message = message
        self.line = line


class PastLimit(Unreadable):
    """It is too large or too deep to read. Padding a file must not get a change past its review."""


class TooLongToFollow(PastLimit):
    """It can be read, but not played through. The cause may lie in what it calls, so this is
    listed and never fails a review."""


class Failure(ReviewError):
    """A tool or the machine gave way, so work that could have been done was not."""


class Damaged(ReviewError):
    """A clone lacks an object that it should have, or holds a corrupt one."""

    def __init__(self, symptom: str) -> None:
        super().__init__(
            f"the clone is damaged: {symptom}. `git fsck` lists the damage; a new clone mends it."
        )


class DamagedCache(Damaged):
    """It has been thrown away, so another try starts afresh."""


class NotSupported(ReviewError):
    """No figure can be given for this model, GPU or kind of work without guessing."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"not supported: {reason}")
        self.reason = reason


def missing_extra(extra: str, error: ImportError) -> ReviewError:
    return ReviewError(
        f"this needs the `{extra}` extra ({error}). In a checkout of reviewbot, run: "
        f"pip install '.[{extra}]'"
    )


def require_resources(program: str, status: int, stderr: str) -> None:
    """Raise `Failure` if a program was killed or ran out of room: that is not an answer."""
    if status < 0:
        raise Failure(f"{program} was killed by signal {-status}, perhaps for lack of memory")
    if status and (found := _EXHAUSTION.search(stderr)):
        raise Failure(f"{program} could not finish: {found[0].lower()}")


def is_debugging() -> bool:
    """Whether a crash should show its traceback rather than be explained."""
    return bool(os.environ.get("REVIEWBOT_DEBUG"))
