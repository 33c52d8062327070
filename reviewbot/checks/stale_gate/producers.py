"""What gives a name its value: flags, fields, assignments, entries, keys and exports.

There are two questions, with opposite caution. `producers` lists only what certainly sets a name.
`may_produce` is true for every mention that is not certainly harmless.
"""

import ast
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Literal, NamedTuple

from reviewbot.checks.stale_gate.gates import access_path, is_message, read_of
from reviewbot.lang.python.arguments import arguments
from reviewbot.lang.python.bindings import imports
from reviewbot.lang.python.module import Module, dotted_name, last_name, read_module, string_value
from reviewbot.repo.snapshot import Snapshot

Kind = Literal["flag", "field", "assignment", "entry", "keyword", "key", "export"]

_DATA = (".yaml", ".yml", ".json", ".toml")
_SHELL = (".sh", ".bash", ".sub", ".slurm", ".sbatch", ".env", ".dockerfile")
_DATA_KEY = re.compile(r"""(?:^[\s-]*|[{,]\s*)["']?([A-Za-z_]\w*)["']?\s*(?::(?!\S*/)|=)""")
_EXPORT = re.compile(r"(?:^|[\s\"';])([A-Z][A-Z0-9_]+)=|^\s*ENV\s+([A-Z][A-Z0-9_]+)\s")
# Apart, since a pattern that starts with a fixed character is searched for many times faster.
_PLAIN_STORES = [
    re.compile(r"\.(\w++) = "),
    *(re.compile(rf"""{quote}([\w-]++)["'](?:: |\] = )""") for quote in "\"'"),
    *(re.compile(rf"{word} (?<!\w{word} )(\w+)") for word in ("def", "class")),
]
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
    holder: str = ""  # the class, variable or function that receives the value


def can_hold_producers(path: str) -> bool:
    name = posixpath.basename(path)
    return name.endswith((".py", *_DATA, *_SHELL)) or name.startswith("Dockerfile")


def producers(snapshot: Snapshot, path: str, lines: Collection[int]) -> list[Producer]:
    """The producers on these lines of a file, none of which is a comment."""
    if path.endswith(".py"):
        return [p for p in _in_python(path, read_module(snapshot, path)) if p.line in lines]
    text = snapshot.lines(path)
    return [each for line in lines for each in _in_text(path, line, text[line - 1])]


def _in_text(path: str, line: int, text: str) -> Iterator[Producer]:
    names = [first or second for first, second in _EXPORT.findall(text)]
    if path.endswith(_DATA):
        names += _DATA_KEY.findall(text)
    for name in dict.fromkeys(names):
        # `NAME=${NAME:-1}` and `NAME: ${{ inputs.x }}` hand on what somebody else chose.
        if not re.search(rf"\$\{{?{name}\b|\$\{{\{{", text):
            yield Producer("export" if name.isupper() else "key", name, path, line)


def _in_python(path: str, module: Module) -> Iterator[Producer]:
    for argument in arguments(module):
        # Under `try`, it stands in for a flag that another parser may already have.
        if argument.dest and not any(type(a) is ast.Try for a in module.ancestors(argument.node)):
            line = (argument.node.args or [argument.node])[0].lineno
            yield Producer("flag", argument.dest, path, line, argument.flags)
    for kind, name, node, holder in _stores(module):
        if not name:
            continue
        label = last_name(holder) if holder else ""
        if holder and not label:
            label = "".join(access_path(module, holder)[-1:])
        owner = module.enclosing_class(node) if kind == "field" or label == "self" else None
        if owner and kind in ("field", "assignment"):
            yield Producer("field", name, path, node.lineno, holder=owner.name)
        elif kind == "entry" and (label == "environ" or name.isupper()):
            yield Producer("export", name, path, node.lineno)
        # A public function's callers can still pass the keyword.
        elif kind != "keyword" or label.startswith("_"):
            yield Producer(kind, name, path, node.lineno, holder=label)


def _stores(
    module: Module,
) -> Iterator[tuple[Kind, str | None, ast.expr | ast.keyword, ast.expr | None]]:
    """Each with its name, the node that spells it, and what receives the value."""
    for statement in (each for owner in module.nodes(ast.ClassDef) for each in owner.body):
        match statement:
            case (
                ast.AnnAssign(target=ast.Name() as name) | ast.Assign(targets=[ast.Name() as name])
            ):
                yield "field", name.id, name, None
    for node in module.nodes(ast.Attribute, ast.Subscript, ast.Dict, ast.Call):
        match node:
            case ast.Attribute(ctx=ast.Store()):
                yield "assignment", node.attr, node, node.value
            case ast.Subscript(ctx=ast.Store()):
                yield "entry", string_value(node.slice), node, node.value
            case ast.Dict():
                for key in filter(None, node.keys):
                    yield "entry", string_value(key), key, _target(module, node)
            case ast.Call(func=ast.Name(id="setattr"), args=[receiver, key, _]):
                yield "assignment", string_value(key), key, receiver
            case ast.Call(func=ast.Attribute(value=receiver, attr="setdefault"), args=[key, _]):
                yield "entry", string_value(key), key, receiver
            case ast.Call(func=ast.Name() | ast.Attribute()):
                kind = _RECORDS.get(last_name(node.func), "keyword")
                holder = node.func if kind == "keyword" else _target(module, node)
                yield from ((kind, each.arg, each, holder) for each in node.keywords)


def _target(module: Module, value: ast.expr) -> ast.expr | None:
    match module.parent(value):
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) if dotted_name(target):
            return target
    return None


def plainly_produced(path: str, text: str, names: Iterable[str]) -> set[str]:
    """The names that this text may set, as far as can be told without parsing it."""
    if text.lstrip().startswith("#"):
        return set()
    if path.endswith(".py"):
        return {name for store in _PLAIN_STORES for name in store.findall(text)}.intersection(names)
    return {name for name in names if name in text and _is_more_than_read(text, re.escape(name))}


def _is_more_than_read(text: str, word: str) -> bool:
    """`$NAME` only reads, though `${NAME:=1}` assigns."""
    return bool(re.search(rf"(?<![\w$])(?<!\${{){word}(?!\w)|\${{{word}:?=", text))


def may_produce(module: Module, name: str, spellings: Collection[str]) -> bool:
    """Whether the file does anything with a name besides read it and talk about it."""
    mention = re.compile("|".join(rf"(?<!\w){re.escape(each)}(?![\w-])" for each in spellings))
    return (
        name in dict(imports(module))
        or any(each.dest == name for each in arguments(module))
        or any(each.name == name for each in module.definitions())
        or any(a.attr == name and isinstance(a.ctx, ast.Store) for a in module.nodes(ast.Attribute))
        or any(n.id == name and _sets_attribute(module, n) for n in module.nodes(ast.Name))
        or any(k.arg == name and not _copies(module, k, name) for k in module.nodes(ast.keyword))
        or any(
            not _only_reads_or_talks(module, node, name)
            for node in module.nodes(ast.Constant)
            if isinstance(node.value, str) and mention.search(node.value)
        )
    )


def may_compute(module: Module, spellings: Collection[str]) -> bool:
    """Whether an f-string of the file could give one of the spellings."""
    for node in module.nodes(ast.JoinedStr):
        parts = list(map(string_value, node.values))
        if len(parts) <= 7 and re.search(r"[A-Za-z]{2}", "".join(filter(None, parts))):
            pattern = "".join(re.escape(part) if part else ".+" for part in parts)
            if any(re.fullmatch(pattern, each) for each in spellings):
                return True
    return False


def _sets_attribute(module: Module, node: ast.Name) -> bool:
    """A function's variable is nobody's attribute, nor is a module's copy of the value."""
    scope = module.enclosing_definition(node)
    return isinstance(node.ctx, ast.Store) and (
        isinstance(scope, ast.ClassDef)
        or not (scope or _copies(module, module.parent(node), node.id))
    )


def _copies(module: Module, node: ast.AST | None, name: str) -> bool:
    """Whether an assignment or keyword gets its value by reading the same name."""
    value = getattr(node, "value", None)
    reads = (read_of(module, each) for each in ast.walk(value)) if value else ()
    return any(read and read.name == name for read in reads)


def _only_reads_or_talks(module: Module, text: ast.Constant, name: str) -> bool:
    """Whether it is the key of a read, a docstring, a help text or a message."""
    parent = module.parent(text)
    if isinstance(parent, ast.Expr) or ((read := read_of(module, parent)) and read.name == name):
        return True
    child: ast.AST = text
    for node in module.ancestors(text):
        if isinstance(node, ast.stmt | ast.Dict):
            return isinstance(node, ast.Raise) or (type(node) is ast.Assert and child is node.msg)
        if is_message(node) or (isinstance(node, ast.keyword) and node.arg == "help"):
            return True
        child = node
    return False
