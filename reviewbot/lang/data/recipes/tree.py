"""What one YAML config says by itself, and how two such trees merge."""

import posixpath
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reviewbot.errors import PastLimit, Unreadable
from reviewbot.lang.data.documents import yaml_documents, yaml_items, yaml_line, yaml_value
from reviewbot.lang.data.recipes import YAML_SUFFIXES
from reviewbot.lang.data.recipes.setting import UNKNOWN, Setting
from reviewbot.repo.snapshot import Snapshot

if TYPE_CHECKING:
    import yaml

MISSING = "???"  # OmegaConf's mark for a value that must be given later
_OVERRIDE = "_override_"
# YAML 1.1 takes `1e-6` for text; OmegaConf takes it for a number.
_EXPONENT = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?[eE][-+]?[0-9]+")
_MAX_PARENTS = 50
_CACHED_DOCUMENTS = 2_000


@dataclass(frozen=True, slots=True)
class Section:
    """A mapping. Trees share their sections, so never change `items`."""

    items: dict[str, "Section | Setting"]
    path: str
    line: int
    is_open: bool = False  # it may hold keys that are not in `items`


Node = Section | Setting


@dataclass(frozen=True)
class Document:
    root: Section  # without `defaults`
    parents: tuple[str, ...] = ()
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
        elif below is not None and isinstance(below.value, str) and "${" in below.value:
            items[name] = Section(node.items, node.path, node.line, is_open=True)
        else:
            items[name] = node
    return Section(items, over.path, over.line, under.is_open or over.is_open)


def _document(snapshot: Snapshot, path: str) -> Document:
    documents = yaml_documents(snapshot, path)
    root = _node(documents[0], path, 1) if documents else None
    if not isinstance(root, Section):
        return Document(Section({}, path, 1))
    defaults = root.items.get("defaults")
    if not isinstance(defaults, Setting):  # a mapping of that name is ordinary data
        return Document(root)
    del root.items["defaults"]
    names = defaults.value if isinstance(defaults.value, list) else [defaults.value]
    if names[-1:] in (["_self_"], [None]):  # last is where the file's own keys go anyway
        names = names[:-1]
    if not all(isinstance(name, str) and name.endswith(YAML_SUFFIXES) for name in names):
        raise Unreadable(path, "its `defaults` holds something other than paths of YAML files")
    if len(names) > _MAX_PARENTS:
        raise PastLimit(path, f"its `defaults` name over {_MAX_PARENTS} files")
    folder = posixpath.dirname(path)
    parents = tuple(posixpath.normpath(posixpath.join(folder, name)) for name in names)
    return Document(root, parents, defaults.line)


def _node(node: "yaml.Node", path: str, line: int) -> Node:
    if not node.tag.startswith("tag:yaml.org,2002:") or ":python/" in node.tag:
        return Setting(UNKNOWN, path, line)
    if node.id == "mapping":  # type: ignore[attr-defined]
        items = {key.value: _node(value, path, yaml_line(key)) for key, value in yaml_items(node)}
        return Section(items, path, line)
    value = yaml_value(node)
    if isinstance(value, str) and not getattr(node, "style", None) and _EXPONENT.fullmatch(value):
        value = float(value)
    return Setting(value, path, line)
