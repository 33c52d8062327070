"""What certainly gives a name its value: flags, fields, methods, assignments, keys and exports."""

import ast
import posixpath
import re
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from reviewbot.checks.stale_gate.gates import access_path
from reviewbot.lang.python.arguments import arguments
from reviewbot.lang.python.bindings import class_bindings
from reviewbot.lang.python.module import (
    Function,
    Module,
    last_name,
    per_module,
    read_module,
    string_value,
)
from reviewbot.repo.snapshot import Snapshot

Kind = Literal[
    "flag", "field", "attribute", "method", "assignment", "entry", "keyword", "key", "export"
]

CI = re.compile(r"(^|/)(\.github|\.gitlab|\.buildkite|\.circleci|\.?ci)(/|-ci\.)")
_DATA = (".yaml", ".yml", ".json", ".toml")
_SHELL = (".sh", ".bash", ".sub", ".slurm", ".sbatch", ".env", ".dockerfile")
_DATA_KEY = re.compile(r"""(?:^[\s-]*|[{,]\s*)["']?([A-Za-z_]\w*)["']?\s*(?::(?!\S*/)|=)""")
_EXPORT = re.compile(r"(?:^|[\s\"';])([A-Z][A-Z0-9_]+)=|^\s*ENV\s+([A-Z][A-Z0-9_]+)\s")
# Calls whose keywords become the entries or attributes of an object.
_RECORDS: dict[str, Kind] = {
    "dict": "entry",
    "update": "entry",
    "Namespace": "assignment",
    "SimpleNamespace": "assignment",
}


class Producer(NamedTuple):
    kind: Kind
    name: str
    path: str
    line: int
    flags: tuple[str, ...] = ()
    holder: str = ""
    scope: str = ""  # the qualified name of the function that it is in


class Store(NamedTuple):
    """A place in Python that sets a name."""

    kind: Kind
    name: str
    node: ast.expr | ast.keyword | Function  # that spells the name
    holder: str  # the class, variable or function that receives the value


def can_hold_producers(path: str) -> bool:
    name = posixpath.basename(path)
    return name.endswith((".py", *_DATA, *_SHELL)) or name.startswith("Dockerfile")


def producers(snapshot: Snapshot, path: str, lines: Collection[int]) -> list[Producer]:
    """The producers on these lines of a file, none of which is a comment."""
    if path.endswith(".py"):
        return list(_in_python(path, read_module(snapshot, path), lines))
    text = snapshot.lines(path)
    return [each for line in lines for each in _in_text(path, line, text[line - 1])]


def _in_text(path: str, line: int, text: str) -> Iterator[Producer]:
    names = [first or second for first, second in _EXPORT.findall(text)]
    for name in dict.fromkeys(names + _DATA_KEY.findall(text) * path.endswith(_DATA)):
        # `NAME=${NAME:-1}` and `NAME: ${{ secrets.X }}` hand on what users may set themselves.
        if not re.search(rf"\$\{{?{name}\b|\bsecrets\.", text):
            yield Producer("export" if name.isupper() else "key", name, path, line)


def _in_python(path: str, module: Module, lines: Collection[int]) -> Iterator[Producer]:
    for argument in arguments(module):
        line = (argument.node.args or [argument.node])[0].lineno
        # Under `try`, it stands in for a flag that another parser may already have.
        is_spare = any(type(each) is ast.Try for each in module.ancestors(argument.node))
        if argument.dest and line in lines and not is_spare:
            yield Producer("flag", argument.dest, path, line, argument.flags)
    for kind, name, node, holder in stores(module):
        # A public function's callers can still pass the keyword.
        if node.lineno in lines and (kind != "keyword" or holder.startswith("_")):
            yield Producer(kind, name, path, node.lineno, (), holder, module.qualified_name(node))


@per_module
def stores(module: Module) -> list[Store]:
    found = [
        Store("method" if isinstance(each.node, Function) else "field", name, each.node, owner.name)
        for owner in module.nodes(ast.ClassDef)
        for name, bindings in class_bindings(owner).items()
        for each in bindings
        if isinstance(each.node, Function | ast.Name)
    ]
    for kind, spelled, node, holder in _assignments(module):
        label = holder and (last_name(holder) or "".join(access_path(module, holder)[-1:]))
        if kind == "assignment" and label == "self" and (cls := module.enclosing_class(node)):
            kind, label = "attribute", cls.name
        elif kind == "entry" and (label == "environ" or (spelled or "").isupper()):
            kind = "export"
        found += [Store(kind, spelled, node, label or "")] if spelled else []
    return found


def _assignments(
    module: Module,
) -> Iterator[tuple[Kind, str | None, ast.expr | ast.keyword, ast.expr | None]]:
    """Each with its name, the node that spells it, and what receives the value."""
    for node in module.nodes(ast.Attribute, ast.Subscript, ast.Dict, ast.Call):
        match node:
            case ast.Attribute(ctx=ast.Store()):
                yield "assignment", node.attr, node, node.value
            case ast.Subscript(slice=key, ctx=ast.Store()):
                yield "entry", string_value(key), key, node.value
            case ast.Dict():
                for key in filter(None, node.keys):
                    yield "entry", string_value(key), key, _target(module, node)
            case ast.Call(func=ast.Name(id="setattr"), args=[receiver, key, _]):
                yield "assignment", string_value(key), key, receiver
            case ast.Call(func=ast.Attribute(value=receiver, attr="setdefault"), args=[key, _]):
                yield "entry", string_value(key), key, receiver
            case ast.Call(keywords=[_, *_]):
                kind = _RECORDS.get(last_name(node.func), "keyword")
                holder = node.func if kind == "keyword" else _target(module, node)
                yield from ((kind, each.arg, each, holder) for each in node.keywords)


def _target(module: Module, value: ast.expr) -> ast.expr | None:
    match module.parent(value):
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            return target
    return None
