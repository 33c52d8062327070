"""YAML, JSON and TOML that their readers refuse."""

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from reviewbot.checks.syntax_error.sources import Source
from reviewbot.errors import Malformed, PastLimit
from reviewbot.lang.data.documents import parse_yaml, toml_document
from reviewbot.lang.data.lenient_json import without_json_extras

if TYPE_CHECKING:
    import yaml

_JSON_WITH_COMMENTS = re.compile(
    r"(^|/)(\.(vscode|devcontainer|zed|cursor|theia)/.*|[tj]sconfig[^/]*|\.\w+rc"
    r"|\.?(api-extractor|asv\.conf|biome|c[sS]pell|deno|devcontainer|language-configuration"
    r"|markdownlint|opencode|pyrightconfig|renovate|rush|tslint|turbo|typedoc|wrangler))\.json$"
)
_TOML_1_1 = re.compile(r"(^|/)\.?(Cargo|cargo/config|mise|pixi|prek|ruff|ty|uv)\.toml$")
_TOML_TOKEN = re.compile(
    r'"""(?:[^\\]|\\.)*?(?:"{3,5}|\Z)|"(?:[^"\\\n]|\\.)*"?'
    r"|'''.*?(?:'{3,5}|\Z)|'[^'\n]*'?|#[^\n]*|[^\s\"'#{}\[\],]+|.",
    re.DOTALL,
)


def data_error(source: Source) -> Malformed | None:
    path, text = source.path, source.text
    if source.language == "YAML":
        return _yaml_error(path, text)
    if source.language == "TOML":
        error = _toml_error(path, text)
        is_newer = error and _TOML_1_1.search(path) and not _toml_error(path, _as_toml_1_0(text))
        return None if is_newer else error
    error = _json_error(path, text)
    if error and _JSON_WITH_COMMENTS.search(path):
        return _json_error(path, without_json_extras(text))
    return error


def error_despite_comments(before: Source, now: Source) -> Malformed | None:
    """The error of a JSON file whose reader, to judge by the base, takes comments."""
    if before.undecodable or _json_error(before.path, without_json_extras(before.text)):
        return None
    return _json_error(now.path, without_json_extras(now.text))


def _json_error(path: str, text: str) -> Malformed | None:
    error = _json_value_error(path, text, 1)
    if error and not _json_value_error(path, text.lstrip().partition("\n")[0], 1):
        lines = enumerate(text.split("\n"), 1)  # one value to a line
        errors = (_json_value_error(path, line, number) for number, line in lines)
        return next(filter(None, errors), None)
    return error


def _json_value_error(path: str, text: str, first_line: int) -> Malformed | None:
    try:
        if text.strip():  # nothing is kept, and no number is too long
            json.loads(text, object_pairs_hook=len, parse_float=len, parse_int=len)
    except json.JSONDecodeError as error:
        return Malformed(path, "JSON", error.msg.removesuffix(" at"), first_line + error.lineno - 1)
    except RecursionError:
        raise PastLimit(path, "it nests too deeply to parse") from None
    return None


def _toml_error(path: str, text: str) -> Malformed | None:
    try:
        toml_document(path, text)
    except Malformed as error:
        return error
    return None


def _as_toml_1_0(text: str) -> str:
    """Each inline table on one line, with no comment and no last comma."""
    kept: list[str] = []
    opened: list[str] = []
    for token in _TOML_TOKEN.findall(text):
        if opened[-1:] == ["{"] and (token.isspace() or token.startswith("#")):
            continue
        if token in ("{", "["):
            opened.append(token)
        elif token in ("}", "]") and opened and opened.pop() == "{" and kept[-1] == ",":
            kept.pop()
        kept.append(token)
    return "".join(kept)


def _yaml_error(path: str, text: str) -> Malformed | None:
    """Each of the two parsers takes a little that the other refuses. PyYAML's says more."""
    import yaml

    try:
        parse_yaml(path, text)
        return None
    except Malformed:
        pass
    try:
        return _undefined_alias(path, yaml.parse(text, Loader=yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        message, mark = str(error.problem), error.problem_mark
        if error.context and (start := error.context_mark):
            where = f" from line {start.line + 1}" if mark and mark.line != start.line else ""
            message = f"{error.context}{where}, {message}"
        return Malformed(path, "YAML", message, mark.line + 1 if mark else None)
    except yaml.reader.ReaderError as error:
        return Malformed(path, "YAML", error.reason, text.count("\n", 0, error.position) + 1)
    except (ValueError, OverflowError) as error:  # an escape past the last character of Unicode
        return Malformed(path, "YAML", str(error), None)


def _undefined_alias(path: str, events: "Iterator[yaml.Event]") -> Malformed | None:
    """Composing would also refuse an anchor that is defined again, which YAML allows."""
    import yaml

    defined: set[str | None] = set()
    for event in events:
        if isinstance(event, yaml.DocumentStartEvent):
            defined.clear()
        elif isinstance(event, yaml.AliasEvent) and event.anchor not in defined:
            line = event.start_mark.line + 1 if event.start_mark else None
            return Malformed(path, "YAML", f"found undefined alias {event.anchor!r}", line)
        elif isinstance(event, yaml.NodeEvent):
            defined.add(event.anchor)
    return None
