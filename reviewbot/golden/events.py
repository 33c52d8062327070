"""The scalars in TensorBoard's event files.

TensorBoard's own loaders read only from disk, and stop without a word at a damaged record, so the
records are cut apart here and only decoded by it.
"""

import struct
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from reviewbot.errors import Unreadable, missing_extra

try:
    from google.protobuf.message import DecodeError
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import masked_crc32c
    from tensorboard.util.tensor_util import make_ndarray
except ImportError as error:
    raise missing_extra("tensorboard", error) from None

_HEADER = struct.Struct("<QI")  # the record's length, and the checksum of that
_FOOTER = struct.Struct("<I")  # the checksum of the record


class _Scalar(NamedTuple):
    written: float
    tag: str
    step: int
    value: float


def read_scalars(files: Mapping[str, bytes]) -> dict[str, dict[int, list[float]]]:
    """By tag and step, in the order of writing: a resumed run logs some steps again."""
    scalars = [each for name in sorted(files) for each in _scalars(name, files[name])]
    found: dict[str, dict[int, list[float]]] = {}
    for each in sorted(scalars, key=lambda each: each.written):
        found.setdefault(each.tag, {}).setdefault(each.step, []).append(each.value)
    return {tag: dict(sorted(values.items())) for tag, values in found.items()}


def _scalars(name: str, content: bytes) -> Iterator[_Scalar]:
    plugins: dict[str, str] = {}  # only a tag's first value need name its plugin
    for offset, record, checksum in _records(name, content):
        try:
            event = Event.FromString(record)
            values = [(each.tag, _number(each, plugins)) for each in event.summary.value]
        except (DecodeError, KeyError, TypeError, ValueError):
            raise _damaged(name, offset) from None
        found = [_Scalar(event.wall_time, t, event.step, v) for t, v in values if v is not None]
        # The checksum is pure Python, and too slow to spend on images and histograms.
        if (found or len(record) < 256) and masked_crc32c(record) != checksum:
            raise _damaged(name, offset)
        yield from found


def _number(value: Any, plugins: dict[str, str]) -> float | None:
    if value.HasField("simple_value"):
        return float(value.simple_value)
    plugin = plugins.setdefault(value.tag, value.metadata.plugin_data.plugin_name)
    if plugin == "scalars" and all(each.size == 1 for each in value.tensor.tensor_shape.dim):
        return float(make_ndarray(value.tensor).item())
    return None


def _records(name: str, content: bytes) -> Iterator[tuple[int, bytes, int]]:
    offset = 0
    while offset < len(content):
        start = end = offset + _HEADER.size
        if start <= len(content):
            length, checksum = _HEADER.unpack_from(content, offset)
            if masked_crc32c(content[offset : offset + 8]) != checksum:
                raise _damaged(name, offset)
            end += length
        if end + _FOOTER.size > len(content):
            raise Unreadable(
                name, "ends in the middle of a record: its run was cut off, or goes on"
            )
        yield offset, content[start:end], _FOOTER.unpack_from(content, end)[0]
        offset = end + _FOOTER.size


def _damaged(name: str, offset: int) -> Unreadable:
    return Unreadable(name, f"is damaged at byte {offset:,}" if offset else "is not an event file")
