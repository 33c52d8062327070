"""Take one file out of an artifact, which is not trusted."""

import io
import zipfile
import zlib

from reviewbot.prose import code
from reviewbot.runs.plan import RunFailed

_DIRECTORY_ENTRY = b"PK\x01\x02"
_MOST_ENTRIES = 100
# For the other methods, zipfile unpacks a whole block whatever size is asked for.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def only_file(archive: bytes, name: str, limit: int) -> bytes:
    """Unpacks at most `limit` bytes, and writes nothing to disk."""
    has_others = RunFailed(f"the artifact should hold {code(name)} and nothing else")
    if archive.count(_DIRECTORY_ENTRY) > _MOST_ENTRIES:  # before zipfile makes an object of each
        raise has_others
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as opened:
            if opened.namelist() != [name]:
                raise has_others
            entry = opened.getinfo(name)
            if entry.compress_type not in _BOUNDED_METHODS:
                raise RunFailed("the artifact is compressed in a way that Actions does not use")
            if entry.file_size > limit:
                raise RunFailed(f"the artifact unpacks to more than {limit:,} bytes")
            with opened.open(entry) as stream:
                # A size that lies fails the checksum. With no size, all would be unpacked first.
                return stream.read(entry.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError):
        raise RunFailed("the artifact is not a sound zip file") from None
