"""TOML and YAML files as data."""

import re
import tomllib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from reviewbot.errors import Malformed, PastLimit
from reviewbot.lang.data.toml import parse_toml
from reviewbot.repo.snapshot import Snapshot

if TYPE_CHECKING:
    import yaml

MAX_YAML_DEPTH = 100
MAX_YAML_NODES = 1_000_000  # with aliases expanded
_MAX_YAML_COPIES = 100_000  # of values, by aliases
_CHARACTERS_PER_VALUE = 100  # a longer text counts as several
_LONGEST_NUMBER = 400
_JSON_ESCAPE = re.compile(r"\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})|\\.", re.IGNORECASE)


def read_toml(snapshot: Snapshot, path: str) -> dict[str, Any]:
    """Shared between rules: do not change the result."""
    return snapshot.derive(_toml, path)


def yaml_documents(snapshot: Snapshot, path: str) -> "list[yaml.Node]":
    """The node tree of each document, which keeps positions, tags and repeated keys.

    The trees are safe to walk recursively: they are bounded in depth and size, and have no cycle.
    """
    return snapshot.derive(_yaml_documents, path)


def read_yaml(snapshot: Snapshot, path: str) -> Any:
    """The first document as plain values, or None for an empty file."""
    documents = yaml_documents(snapshot, path)
    return yaml_value(documents[0]) if documents else None


def yaml_value(node: "yaml.Node") -> Any:
    """Keys stay text (`on` is not True), and so does a scalar with an unknown tag."""
    if node.id == "mapping":  # type: ignore[attr-defined]
        return {key.value: yaml_value(value) for key, value in yaml_items(node)}
    if isinstance(node.value, list):
        return [yaml_value(item) for item in node.value]
    if (
        node.tag.rpartition(":")[2] in ("int", "float", "bool", "null")
        and len(node.value) <= _LONGEST_NUMBER
    ):
        from yaml import YAMLError
        from yaml.constructor import SafeConstructor

        try:
            return SafeConstructor().construct_object(node)
        except (ValueError, LookupError, OverflowError, YAMLError):
            pass
    return node.value


def yaml_items(node: "yaml.Node | None") -> "Iterator[tuple[yaml.Node, yaml.Node]]":
    """A mapping's scalar keys and their values, `<<` merged. A later pair wins over an earlier."""
    if node is None or node.id != "mapping":  # type: ignore[attr-defined]
        return
    for key, value in node.value:
        if key.tag.endswith(":merge"):
            for merged in reversed(value.value) if value.id == "sequence" else [value]:
                yield from yaml_items(merged)
    for key, value in node.value:
        if isinstance(key.value, str) and not key.tag.endswith(":merge"):
            yield key, value


def yaml_elements(node: "yaml.Node | None") -> "list[yaml.Node]":
    """A sequence's items; none for anything else."""
    return node.value if node is not None and node.id == "sequence" else []  # type: ignore[attr-defined]


def yaml_child(node: "yaml.Node | None", *keys: str) -> "yaml.Node | None":
    for wanted in keys:
        node = {key.value: value for key, value in yaml_items(node)}.get(wanted)
    return node


def yaml_line(node: "yaml.Node") -> int:
    return int(node.start_mark.line) + 1


def _toml(snapshot: Snapshot, path: str) -> dict[str, Any]:
    return toml_document(path, snapshot.text(path))


def toml_document(path: str, text: str) -> dict[str, Any]:
    try:
        return parse_toml(text)
    except tomllib.TOMLDecodeError as error:
        # Before Python 3.14, the position is only in the message.
        message, _, where = str(error).rpartition(" (at ")
        found = re.match(r"line (\d+)", where)
        line = int(found[1]) if found else text.rstrip("\n").count("\n") + 1
        raise Malformed(path, "TOML", message, line) from None
    except ValueError as error:
        raise PastLimit(path, str(error)) from None


def _yaml_documents(snapshot: Snapshot, path: str) -> "list[yaml.Node]":
    return parse_yaml(path, snapshot.text(path))


def parse_yaml(path: str, text: str) -> "list[yaml.Node]":
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    if path.lower().endswith(".json") and ("\\ud" in text or "\\uD" in text):
        text = _JSON_ESCAPE.sub(_joined_pair, text)
    try:
        _check_bounds(path, yaml.parse(text, Loader=loader))
        return list(yaml.compose_all(text, Loader=loader))
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise Malformed(path, "YAML", str(problem), mark.line + 1 if mark else None) from None


def _joined_pair(escape: re.Match[str]) -> str:
    """JSON escapes an emoji as two surrogates, which YAML refuses."""
    return bytes.fromhex(escape[1] + escape[2]).decode("utf-16-be") if escape[1] else escape[0]


def _check_bounds(path: str, events: "Iterator[yaml.Event]") -> None:
    """Measure from the event stream, since composing deep nesting overflows the C stack."""
    import yaml

    anchored: dict[str | None, tuple[int, int]] = {}  # size and height
    opened: list[tuple[str | None, int, int]] = []  # anchor, and the counters outside it
    total = deepest = copies = 0
    for event in events:
        if isinstance(event, yaml.ScalarEvent):
            size = 1 + len(event.value) // _CHARACTERS_PER_VALUE
            total += size
            anchored[event.anchor] = (size, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            anchored[event.anchor] = (MAX_YAML_NODES, 0)  # an alias to it now would be a cycle
            opened.append((event.anchor, total, deepest))
            total, deepest = total + 1, len(opened)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, deepest_before = opened.pop()
            anchored[anchor] = (total - before, deepest - len(opened))
            deepest = max(deepest, deepest_before)
        elif isinstance(event, yaml.AliasEvent):
            size, height = anchored.get(event.anchor, (1, 0))
            total, deepest = total + size, max(deepest, len(opened) + height)
            copies += size
        if deepest > MAX_YAML_DEPTH:
            raise PastLimit(path, f"it nests more than {MAX_YAML_DEPTH} levels deep")
        if copies > _MAX_YAML_COPIES:
            reason = f"with aliases expanded it repeats over {_MAX_YAML_COPIES:,} values"
            raise PastLimit(path, reason)
        if total > MAX_YAML_NODES:
            raise PastLimit(path, f"it has over {MAX_YAML_NODES:,} values")


def table(document: object, *keys: str) -> dict[str, Any]:
    """A nested mapping, or an empty one where the document has anything else."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def strings(value: object) -> list[str]:
    return [str(item) for item in value] if isinstance(value, list | tuple) else []
