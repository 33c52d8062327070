"""Tell which format a metric file has, and read it. Each reader yields `Series`."""

import json
import re
from collections.abc import Iterator

from reviewbot.golden.formats.console import is_console_log, read_console_log
from reviewbot.golden.formats.records import read_document, read_json_lines
from reviewbot.golden.formats.table import read_table
from reviewbot.golden.series import Golden, MalformedGolden, Series, UnknownFormat

KNOWN = (
    "the known formats are JSON by metric or by step, a JSON list, trainer_state.json, JSON lines, "
    "CSV or columns of text with a column of steps, Megatron-LM's console log, and TensorBoard's "
    "event files"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_OBJECT_ON_A_LINE = re.compile(r'\s*\{[ \t]*"[^\n]*\}[ \t]*\n')


def parse(text: str, name: str = ".json") -> Golden:
    """Every series in a file, whose lines end in LF. Raises `MalformedGolden`."""
    if not text.strip():
        raise MalformedGolden("is empty")
    try:
        return {(each.request, each.metric): each for each in _read(text, name.lower())}
    except RecursionError:
        raise MalformedGolden("nests too deeply to read") from None
    except MalformedGolden:
        raise
    except ValueError:  # Python refuses integers of thousands of digits
        raise MalformedGolden("holds a number too long to read") from None


def _read(text: str, name: str) -> Iterator[Series]:
    """The content decides. The name only says what a file that fits nothing was meant to be."""
    is_named_as_lines = name.endswith((".jsonl", ".ndjson"))
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        invalid = MalformedGolden(f"is not valid JSON ({error.msg})", error.lineno)
    else:
        if isinstance(document, dict) and is_named_as_lines and "\n" not in text.strip():
            return read_json_lines(text)
        if isinstance(document, dict | list) or name.endswith(".json"):
            return read_document(document)
        invalid = MalformedGolden("holds no metrics")
    text = _COLOUR.sub("", text)
    if not is_named_as_lines and is_console_log(text):
        return read_console_log(text)
    if is_named_as_lines or _OBJECT_ON_A_LINE.match(text):
        return read_json_lines(text)
    if name.endswith(".json"):
        raise invalid
    if text.lstrip().startswith(("{", "[")):
        raise UnknownFormat(str(invalid), invalid.line)
    return read_table(text)
