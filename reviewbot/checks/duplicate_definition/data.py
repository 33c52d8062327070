"""Repeated keys in YAML and JSON, which loaders hide."""

import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from reviewbot.checks.duplicate_definition.repeat import Copy, Repeat
from reviewbot.errors import Malformed, PastLimit
from reviewbot.lang.data.documents import yaml_documents, yaml_line, yaml_value
from reviewbot.lang.data.lenient_json import STRING, without_json_extras
from reviewbot.repo.snapshot import Snapshot

if TYPE_CHECKING:
    import yaml

_JSON_TOKEN = re.compile(rf"({STRING})(\s*:\s*)?|[{{}}\[\]]")
_COMMENT_KEY = re.compile(r"(//|#).*|[_$]*comments?_*|_*", re.IGNORECASE)  # JSON has no others


def yaml_repeats(snapshot: Snapshot, path: str) -> Iterator[Repeat]:
    lines = snapshot.lines(path)
    pending = [("", document) for document in reversed(yaml_documents(snapshot, path))]
    seen = set()  # an alias is its anchor's node again
    while pending:
        scope, node = pending.pop()
        if not isinstance(node.value, list) or id(node) in seen:
            continue
        seen.add(id(node))
        if node.id == "sequence":  # type: ignore[attr-defined]
            pending += ((f"{scope}[]", item) for item in reversed(node.value))
            continue
        by_key, children = defaultdict(list), []
        for key, value in node.value:
            if isinstance(key.value, str) and not key.tag.endswith(":merge"):
                by_key[key.tag, key.value].append((key, value))
                children.append((_joined(scope, key.value), value))
        pending += reversed(children)
        for (_, name), pairs in by_key.items():
            if len(pairs) > 1:
                yield Repeat("YAML key", scope, name, [_yaml_copy(lines, *each) for each in pairs])


def _yaml_copy(lines: list[str], key: "yaml.Node", value: "yaml.Node") -> Copy:
    line = yaml_line(key)
    text = lines[line - 1] if line <= len(lines) else ""
    is_plain_line = (
        isinstance(value.value, str)
        and value.end_mark.line + 1 == line
        and not text[: key.start_mark.column].strip()
        and text[value.end_mark.column :].strip()[:1] in ("", "#")
        and "&" not in text  # an anchor may be in use
    )
    return Copy(line, line, json.dumps(yaml_value(value), sort_keys=True), is_plain_line)


def json_repeats(snapshot: Snapshot, path: str) -> Iterator[Repeat]:
    """The C parser says whether there is any repeat; only then is the text scanned for lines."""
    text = snapshot.text(path)
    try:
        try:
            repeats = _has_repeats(text)
        except json.JSONDecodeError:  # editors' settings have comments and trailing commas
            text = without_json_extras(text)
            repeats = _has_repeats(text)
    except json.JSONDecodeError as error:
        raise Malformed(path, "JSON", error.msg, error.lineno) from None
    except RecursionError:
        raise PastLimit(path, "it nests too deeply to parse") from None
    if repeats:
        yield from _scan_json(text)


def _has_repeats(text: str) -> bool:
    found = False

    def note(pairs: list[tuple[str, object]]) -> None:
        nonlocal found
        found = found or len(dict(pairs)) < len(pairs)

    decoder = json.JSONDecoder(object_pairs_hook=note, parse_float=len, parse_int=len, strict=False)
    at = 0
    while start := re.compile(r"\S").search(text, at):  # some files hold one value to a line
        at = decoder.raw_decode(text, start.start())[1]
    return found


@dataclass
class _Container:
    scope: str
    keys: dict[str, list[re.Match[str]]] = field(default_factory=lambda: defaultdict(list))
    current: str | None = None


def _scan_json(text: str) -> Iterator[Repeat]:
    decoder = json.JSONDecoder(strict=False, parse_int=str)
    opened: list[_Container] = []
    newlines = [match.start() for match in re.finditer("\n", text)]
    for token in _JSON_TOKEN.finditer(text):
        if token[0] in "{[":
            scope = ""
            if opened:
                outer = opened[-1]
                is_item = outer.current is None
                scope = f"{outer.scope}[]" if is_item else _joined(outer.scope, outer.current or "")
            opened.append(_Container(scope))
        elif token[0] in "}]":
            closed = opened.pop()
            for name, keys in closed.keys.items():
                if len(keys) > 1 and not _COMMENT_KEY.fullmatch(name):
                    copies = []
                    for key in keys:
                        line = bisect_left(newlines, key.start()) + 1
                        value = decoder.raw_decode(text, key.end())[0]
                        copies.append(Copy(line, line, json.dumps(value, sort_keys=True)))
                    yield Repeat("JSON key", closed.scope, name, copies)
        elif token[2]:
            opened[-1].current = name = decoder.decode(token[1])
            opened[-1].keys[name].append(token)


def _joined(scope: str, key: str) -> str:
    return f"{scope}.{key}" if scope else key
