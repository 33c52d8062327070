"""Which language a file is in, and what that language's parser says of it."""

import io
import posixpath
import re
import tokenize
from contextlib import suppress
from typing import Literal, NamedTuple

from reviewbot.errors import BinaryFile, Malformed, PastLimit
from reviewbot.lang.shebang import interpreter
from reviewbot.repo.snapshot import Snapshot
from reviewbot.repo.text import decode, encoding_of

Language = Literal["Python", "Python 2", "YAML", "JSON", "TOML", "shell"]
_BY_SUFFIX: dict[str, Language] = {
    **dict.fromkeys((".py", ".pyi"), "Python"),
    **dict.fromkeys((".yaml", ".yml"), "YAML"),
    **dict.fromkeys((".json", ".ipynb"), "JSON"),
    **dict.fromkeys((".sh", ".bash"), "shell"),
    ".toml": "TOML",
}
_SCRIPT_SUFFIXES = ("", ".sbatch", ".slurm", ".sub", ".pbs")
_STAND_INS = (b"version https://git-lfs.", b"/annex/objects/", b"\0GITCRYPT")


class Source(NamedTuple):
    snapshot: Snapshot
    path: str
    language: Language
    text: str
    undecodable: Malformed | None = None  # the text is then only roughly right


def read_source(snapshot: Snapshot, path: str) -> Source | None:
    """None for a file in no language that is judged, or whose content is kept elsewhere."""
    suffix = posixpath.splitext(path)[1].lower()
    if suffix not in (*_BY_SUFFIX, *_SCRIPT_SUFFIXES):
        return None
    try:
        data = snapshot.read(path)
    except PastLimit:
        if suffix in _BY_SUFFIX:
            raise
        return None  # with no suffix, it is a program or a checkpoint
    language = _language(suffix, data)
    if language is None or data.startswith(_STAND_INS):
        return None
    if language in ("Python", "Python 2"):
        return _python(snapshot, path, data)._replace(language=language)
    if language == "shell":  # an archive may follow the commands
        return Source(snapshot, path, language, decode(path, data.replace(b"\0", b"")))
    with suppress(BinaryFile):
        text, error = (
            decode(path, data),
            _undecodable(path, language, data, encoding_of(path, data)),
        )
        return Source(snapshot, path, language, text, error)
    return None


def error_in(source: Source) -> Malformed | None:
    """The first error. Each parser is imported only for a file of its own."""
    if source.language == "Python 2":
        return None
    if source.undecodable or not source.text.strip():
        return source.undecodable
    if source.language == "Python":
        from reviewbot.checks.syntax_error.python import python_error

        return python_error(source)
    if source.language == "shell":
        from reviewbot.checks.syntax_error.shell import shell_error

        return shell_error(source)
    from reviewbot.checks.syntax_error.data import data_error

    return data_error(source)


def _language(suffix: str, data: bytes) -> Language | None:
    named, asked = _BY_SUFFIX.get(suffix), interpreter(data)
    if asked is None or named not in (None, "shell", "Python"):
        return named
    if named == "Python" and asked != "Python 2":
        return named
    return None if asked == "other" else asked


def _python(snapshot: Snapshot, path: str, data: bytes) -> Source:
    """Decoded as Python does it, which takes no UTF-16 and reads a script's coding line too."""
    encoding, error = "utf-8", None
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        error = _undecodable(path, "Python", data, encoding)
        data.decode(encoding, "replace").encode()  # some codecs give lone surrogates
    except (SyntaxError, LookupError, UnicodeError) as problem:
        encoding, at = "utf-8", max(data.find(b"coding", 0, 1000), 0)
        error = _refusal(path, "Python", str(problem), data, at)
    if (at := data.find(b"\0")) >= 0:
        error = _refusal(path, "Python", "source code cannot contain null bytes", data, at)
    text = re.sub(r"\r\n?", "\n", data.decode(encoding, "replace"))
    return Source(snapshot, path, "Python", text, error)


def _undecodable(path: str, language: Language, data: bytes, encoding: str) -> Malformed | None:
    try:
        data.decode(encoding)
    except UnicodeDecodeError as error:
        return _refusal(path, language, str(error), data, error.start)
    return None


def _refusal(path: str, language: Language, message: str, data: bytes, at: int) -> Malformed:
    error = Malformed(path, language, message, data.count(b"\n", 0, at) + 1)
    error.remedy = "Save the file as plain UTF-8 text, and declare no other encoding."
    return error
