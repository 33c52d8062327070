"""What gives a name its value: flags, fields, assignments, entries, keys and exports.

There are two questions, with opposite caution. `producers` lists only what certainly sets a name.
`may_produce` is true for every mention that is not certainly harmless.
"""

import ast
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from reviewbot.checks.stale_gate.branches import is_message
from reviewbot.checks.stale_gate.reads import access_path, read_of
from reviewbot.lang.python.arguments import arguments
from reviewbot.lang.python.bindings import imports
from reviewbot.lang.python.module import Module, dotted_name, read_module, string_value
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
_RECORDS = ("dict", "update", "Namespace", "SimpleNamespace")


@dataclass(frozen=True)
class Producer:
    kind: Kind
    name: str
    path: str
    line: int
    spellings: tuple[str, ...] = ()  # a flag's
    holder: str = ""  # the class, variable or function that receives the value


def can_hold_producers(path: str) -> bool:
    name = posixpath.basename(path)
    return name.endswith((".py", *_DATA, *_SHELL)) or name.startswith("Dockerfile")


def producers(snapshot: Snapshot, path: str, lines: Collection[int]) -> list[Producer]:
    """The producers on these lines of a file."""
    if path.endswith(".py"):
        return [p for p in _in_python(path, read_module(snapshot, path)) if p.line in lines]
    text = snapshot.lines(path)
    return [each for line in sorted(lines) for each in _in_text(path, line, text[line - 1])]


def plainly_produced(path: str, text: str, names: Iterable[str]) -> set[str]:
    """The names for which this text settles `may_produce`, so that no file need be parsed."""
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
    if any(each.dest == name for each in arguments(module)) or name in dict(imports(module)):
        return True
    mention = re.compile("|".join(rf"(?<!\w){re.escape(s)}(?![\w-])" for s in (name, *spellings)))
    return (
        any(each.name == name for each in module.definitions())
        or any(a.attr == name and isinstance(a.ctx, ast.Store) for a in module.nodes(ast.Attribute))
        or any(n.id == name and _stores(module, n, name) for n in module.nodes(ast.Name))
        or any(k.arg == name and not _copies(module, k, name) for k in module.nodes(ast.keyword))
        or any(
            not _only_reads_or_talks(module, node, name)
            for node in module.nodes(ast.Constant)
            if isinstance(node.value, str) and mention.search(node.value)
        )
    )


def _stores(module: Module, node: ast.Name, name: str) -> bool:
    if not isinstance(node.ctx, ast.Store):
        return False
    if _is_field(module, node):
        return True
    # A function's variable is nobody's attribute, nor is a copy of the value.
    return not (module.enclosing_function(node) or _copies(module, module.parent(node), name))


def _only_reads_or_talks(module: Module, text: ast.Constant, name: str) -> bool:
    read = read_of(module, module.parent(text))
    return bool(read and read.name == name) or _is_prose(module, text)


def may_compute(module: Module, names: Collection[str]) -> bool:
    """Whether an f-string of the file could spell one of the names."""
    for node in module.nodes(ast.JoinedStr):
        parts = list(map(string_value, node.values))
        if re.search(r"[A-Za-z]{2}", "".join(filter(None, parts))):
            pattern = "".join(re.escape(part) if part else ".+" for part in parts)
            if len(parts) <= 7 and any(re.fullmatch(pattern, name) for name in names):
                return True
    return False


def _in_text(path: str, line: int, text: str) -> Iterator[Producer]:
    if text.lstrip().startswith("#"):
        return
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
    for kind, name, node, holder in _stored(module):
        if name:
            is_export = kind == "entry" and (holder == "environ" or name.isupper())
            yield Producer("export" if is_export else kind, name, path, node.lineno, holder=holder)


def _stored(module: Module) -> Iterator[tuple[Kind, str | None, ast.expr | ast.keyword, str]]:
    def on(receiver: ast.expr) -> tuple[Kind, str]:
        owner = module.enclosing_class(receiver) if dotted_name(receiver) == "self" else None
        return ("field", owner.name) if owner else ("assignment", _last_name(module, receiver))

    for owner in module.nodes(ast.ClassDef):
        for statement in owner.body:
            match statement:
                case ast.AnnAssign(target=ast.Name() as n) | ast.Assign(targets=[ast.Name() as n]):
                    yield "field", n.id, n, owner.name
    for attribute in module.nodes(ast.Attribute):
        if isinstance(attribute.ctx, ast.Store):
            kind, holder = on(attribute.value)
            yield kind, attribute.attr, attribute, holder
    for item in module.nodes(ast.Subscript):
        if isinstance(item.ctx, ast.Store):
            yield "entry", string_value(item.slice), item, _last_name(module, item.value)
    for literal in module.nodes(ast.Dict):
        for key in filter(None, literal.keys):
            yield "entry", string_value(key), key, _target_name(module, literal)
    for call in module.nodes(ast.Call):
        match call:
            case ast.Call(func=ast.Name(id="setattr"), args=[receiver, key, _]):
                kind, holder = on(receiver)
                yield kind, string_value(key), key, holder
            case ast.Call(func=ast.Attribute(value=receiver, attr="setdefault"), args=[key, _]):
                yield "entry", string_value(key), key, _last_name(module, receiver)
            case ast.Call(func=ast.Name(id=callee) | ast.Attribute(attr=callee)):
                for keyword in call.keywords:
                    if callee in _RECORDS:
                        kind = "assignment" if callee.endswith("Namespace") else "entry"
                        yield kind, keyword.arg, keyword, _target_name(module, call)
                    else:
                        yield "keyword", keyword.arg, keyword, callee


def _last_name(module: Module, node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else "".join(access_path(module, node)[-1:])


def _target_name(module: Module, value: ast.expr) -> str:
    match module.parent(value):
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            return (dotted_name(target) or "").rpartition(".")[2]
    return ""


def _is_field(module: Module, node: ast.Name) -> bool:
    return isinstance(module.enclosing_definition(node), ast.ClassDef)


def _copies(module: Module, node: ast.AST | None, name: str) -> bool:
    """Whether an assignment or keyword gets its value by reading the same name."""
    value = getattr(node, "value", None)
    reads = (read_of(module, each) for each in ast.walk(value)) if value else ()
    return any(read and read.name == name for read in reads)


def _is_prose(module: Module, text: ast.Constant) -> bool:
    """A docstring, a help text or a message."""
    if isinstance(module.parent(text), ast.Expr):
        return True
    child: ast.AST = text
    for node in module.ancestors(text):
        if isinstance(node, ast.stmt):
            return isinstance(node, ast.Raise) or (type(node) is ast.Assert and child is node.msg)
        if isinstance(node, ast.Dict):
            return False
        if is_message(node) or (isinstance(node, ast.keyword) and node.arg == "help"):
            return True
        child = node
    return False
