"""What one YAML config says by itself, and how two such trees merge."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from reviewbot.errors import PastLimit, Unreadable
from reviewbot.lang.data.documents import yaml_documents, yaml_items, yaml_line, yaml_value
from reviewbot.lang.data.recipes import YAML_SUFFIXES
from reviewbot.lang.data.recipes.defaults import Default, read_default
from reviewbot.lang.data.recipes.setting import UNKNOWN, Setting
from reviewbot.lang.locations import resolve
from reviewbot.repo.snapshot import Snapshot

if TYPE_CHECKING:
    import yaml

MISSING = "???"  # OmegaConf's mark for a value that must be given later
_OVERRIDE = "_override_"
# YAML 1.1 takes `1e-6` for text; OmegaConf takes it for a number.
_EXPONENT = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?[eE][-+]?[0-9]+")
# Hydra reads no header after the first line that is something else, be it only a comment.
_PACKAGE = re.compile(r"\s*#[ \t]*@package +(\S+)")
MAX_GENERATIONS = 50
_MAX_PARENTS = 50
_CACHED_DOCUMENTS = 2_000


@dataclass(frozen=True, slots=True)
class Section:
    """A mapping. Trees share their sections, so never change `items`."""

    items: dict[str, "Section | Setting"]
    path: str
    line: int
    is_open: bool = False  # it, and the sections in it, may hold keys that are not in `items`


Node = Section | Setting
Key = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Listing(Setting):
    """A list, which merges as one value. Its elements keep their lines."""

    elements: tuple[Node, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Document:
    root: Section  # without `defaults`
    size: int  # in characters
    package: str | None = None  # from the header `# @package`
    defaults: tuple[Default, ...] = ()  # as Hydra would read them
    parents: tuple[str, ...] = ()  # the same, where they are plain paths and show no sign of Hydra
    parents_line: int | None = None


_documents: dict[tuple[str, str], Document] = {}


def read_document(snapshot: Snapshot, path: str) -> Document:
    """Raises `Unreadable`. A file that both sides of a change share is parsed once."""
    entry = snapshot.entries.get(path)
    if entry is None or not entry.is_file:
        return _document(snapshot, path)
    if (path, entry.oid) not in _documents:
        if len(_documents) >= _CACHED_DOCUMENTS:
            _documents.clear()
        _documents[path, entry.oid] = _document(snapshot, path)
    return _documents[path, entry.oid]


def node_at(node: Node | None, key: str) -> Node | None:
    """The node at a dotted key, without following interpolations."""
    for name in key.split("."):
        node = node.items.get(name) if isinstance(node, Section) else None
    return node


def inherit(parent: Section, child: Section) -> Section:
    """Merge deeply, except that a top-level section with `_override_: true` starts afresh."""
    kept, own = dict(parent.items), dict(child.items)
    for name, node in child.items.items():
        mark = node_at(node, _OVERRIDE)
        if isinstance(node, Section) and isinstance(mark, Setting) and mark.value:
            kept.pop(name, None)
            items = {key: item for key, item in node.items.items() if key != _OVERRIDE}
            own[name] = Section(items, node.path, node.line)
    return merge(Section(kept, parent.path, parent.line), Section(own, child.path, child.line))


def merge(under: Section, over: Section) -> Section:
    items = dict(under.items)
    for name, node in over.items.items():
        below = items.get(name)
        if isinstance(node, Setting):
            if below is None or node.value != MISSING:
                items[name] = node
        elif isinstance(below, Section):
            items[name] = merge(below, node)
        elif below is not None and (below.value is UNKNOWN or _is_reference(below.value)):
            items[name] = Section(node.items, node.path, node.line, is_open=True)
        else:
            items[name] = node
    return Section(items, over.path, over.line, under.is_open or over.is_open)


def _is_reference(value: object) -> bool:
    return isinstance(value, str) and "${" in value


def nested(key: Sequence[str], node: Node) -> Section:
    """A tree that holds only this node, at that key. With no key, the node must be a section."""
    for name in reversed(key):
        node = Section({name: node}, node.path, node.line)
    assert isinstance(node, Section)
    return node


def plain(node: Node) -> Any:
    """As it is written, with no interpolation resolved."""
    if isinstance(node, Setting):
        return node.value
    items = {name: plain(item) for name, item in node.items.items()}
    return UNKNOWN if UNKNOWN in items.values() else items


def walk(node: Node, key: Key = ()) -> Iterator[tuple[Key, Node]]:
    """The node and all below it, parents first. In a list, the position is the name."""
    yield key, node
    if isinstance(node, Section):
        for name, item in node.items.items():
            yield from walk(item, (*key, name))
    elif isinstance(node, Listing):
        for at, item in enumerate(node.elements):
            yield from walk(item, (*key, str(at)))


def _document(snapshot: Snapshot, path: str) -> Document:
    documents, text = yaml_documents(snapshot, path), snapshot.text(path)
    root = _node(documents[0], path, 1) if documents else None
    if not isinstance(root, Section):  # such as a list, which a group may supply
        root = Section({}, path, 1, is_open=bool(root and root.value))
    header = _PACKAGE.match(text)
    package = header[1] if header and header[1] != "_group_" else None
    document = Document(root, len(text), package)
    listed = root.items.get("defaults")
    if not isinstance(listed, Setting):  # a mapping of that name is ordinary data
        return document
    del root.items["defaults"]
    entries = listed.elements if isinstance(listed, Listing) else (listed,)
    entries = tuple(each for each in entries if plain(each) is not None)
    if len(entries) > _MAX_PARENTS:
        raise PastLimit(path, f"its `defaults` name over {_MAX_PARENTS} files")
    names = [plain(each) for each in entries]
    are_paths = all(isinstance(name, str) and name.endswith(YAML_SUFFIXES) for name in names)
    defaults = [read_default(plain(each), path, each.line) for each in entries]
    if not (are_paths or (isinstance(listed, Listing) and all(defaults))):
        raise Unreadable(path, "its `defaults` holds something other than configs and groups")
    is_hydras = not are_paths or package or "hydra" in root.items
    parents = () if is_hydras else tuple(resolve(posixpath.dirname(path), each) for each in names)
    return replace(
        document, defaults=tuple(filter(None, defaults)), parents=parents, parents_line=listed.line
    )


def _node(node: "yaml.Node", path: str, line: int) -> Node:
    if not node.tag.startswith("tag:yaml.org,2002:") or ":python/" in node.tag:
        return Setting(UNKNOWN, path, line)
    if node.id == "mapping":  # type: ignore[attr-defined]
        items = {key.value: _node(value, path, yaml_line(key)) for key, value in yaml_items(node)}
        return Section(items, path, line)
    if isinstance(node.value, list):
        elements = tuple(_node(each, path, yaml_line(each)) for each in node.value)
        values = [plain(each) for each in elements]
        return Listing(UNKNOWN if UNKNOWN in values else values, path, line, elements=elements)
    value = yaml_value(node)
    if isinstance(value, str) and not getattr(node, "style", None) and _EXPONENT.fullmatch(value):
        value = float(value)
    return Setting(value, path, line)
