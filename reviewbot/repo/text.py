"""Bytes to text, within bounds."""

import codecs
import io
import re
import tokenize
from typing import BinaryIO

from reviewbot.errors import BinaryFile, PastLimit, Unreadable

MAX_FILE_BYTES = 32 * 2**20
# Parsed, these take up to a few hundred times their size in memory.
_MAX_SOURCE_BYTES = 2 * 2**20
_SOURCE_SUFFIXES = (".py", ".pyi", ".toml", ".yaml", ".yml")
# Python reads these, and then refuses to print them.
LONG_NUMBER = re.compile(r"0[xXoObB][0-9a-fA-F_]{3000}")
# UTF-32's marks come first, since one of them begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def size_limit(path: str) -> int:
    return _MAX_SOURCE_BYTES if path.endswith(_SOURCE_SUFFIXES) else MAX_FILE_BYTES


def is_source(path: str) -> bool:
    """Whether it is code or settings, as opposed to data that no review needs to read."""
    return path.endswith((*_SOURCE_SUFFIXES, ".sh", ".bash", ".sbatch", ".slurm", ".sub", ".pbs"))


def too_large(path: str) -> PastLimit:
    return PastLimit(path, f"it is larger than {size_limit(path) // 2**20} MiB")


def read_text(path: str, stream: BinaryIO) -> str:
    """For a file that the user names, which may be endless."""
    data = stream.read(size_limit(path) + 1)
    if len(data) > size_limit(path):
        raise too_large(path)
    return decode(path, data)


def encoding_of(path: str, data: bytes) -> str:
    """The encoding that the file declares, by a mark or Python's coding line; else UTF-8."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if path.endswith((".py", ".pyi")):
        try:
            return tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        except SyntaxError as error:
            raise Unreadable(path, f"Python cannot decode it: {error.msg}") from None
    return "utf-8"


def decode(path: str, data: bytes) -> str:
    """The text, with LF line endings. Outside Python, a stray byte becomes U+FFFD."""
    encoding = encoding_of(path, data)
    try:
        text = data.decode(encoding, "strict" if path.endswith((".py", ".pyi")) else "replace")
    except (UnicodeError, LookupError) as error:
        raise Unreadable(path, f"it is not valid {encoding}: {error}") from None
    if "\0" in text:
        raise BinaryFile(path, "it is binary, or UTF-16 without a byte-order mark")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
