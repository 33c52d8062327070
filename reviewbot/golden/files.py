"""Recordings on disk, for the command line."""

from pathlib import Path

from reviewbot.errors import Unreadable
from reviewbot.golden.outputs import is_output, read_outputs
from reviewbot.golden.recording import Recording, is_event_file, read_file

_MAX_TEXT_BYTES = 128 * 2**20


def load(path: Path, without: Path | None = None) -> Recording:
    """A file, or all outputs below a folder. `without` keeps a golden from vouching for itself."""
    if not path.is_dir():
        return read_file(str(path), _read(path))
    files = [each for each in path.rglob("*") if is_output(each.name) and each.is_file()]
    return read_outputs(
        {
            each.as_posix(): _read(each)
            for each in files
            if not (without and each.samefile(without))
        },
        str(path),
    )


def _read(path: Path) -> bytes:
    if is_event_file(path.name):  # a long run's log has no natural bound
        return path.read_bytes()
    with path.open("rb") as stream:
        data = stream.read(_MAX_TEXT_BYTES + 1)
    if len(data) > _MAX_TEXT_BYTES:
        raise Unreadable(str(path), f"is larger than {_MAX_TEXT_BYTES // 2**20} MiB")
    return data
