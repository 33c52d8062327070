"""Reads that spell an option's name out, or build it from a prefix or suffix."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from reviewbot.checks.unread_option.options import Option
from reviewbot.errors import BinaryFile
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.mentions import Spot, without_comment
from reviewbot.lang.python.module import Module, read_module
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

# A patch is searched: it shows what a dependency reads.
_PROSE = (".md", ".mdx", ".rst", ".txt", ".lock", ".log", ".json", ".jsonl", ".ipynb", ".svg")
_OPAQUE = (".png", ".jpg", ".jpeg", ".gif", ".pdf", ".mp4", ".bin", ".pt", ".gz", ".parquet")
OTHER_FILES = tuple(f":!*{suffix}" for suffix in (".py", *_PROSE, *_OPAQUE))


@dataclass
class Mentions:
    """The places that name an option without reading it."""

    discarded: list[Spot] = field(default_factory=list)
    set_at: list[Spot] = field(default_factory=list)
    tests: list[Spot] = field(default_factory=list)


def mentions_if_unread(
    head: Snapshot, path: str, option: Option, hits: dict[str, list[int]]
) -> Mentions | None:
    """None if one of the hits for its name may be a read."""
    mentions = Mentions()
    for file, lines in hits.items():
        if is_test_code(file):
            mentions.tests.append((file, lines[0]))
        elif file.endswith(".py"):
            module = read_module(head, file)
            for node in _spellings(module, option.name):
                if file == path and option.node in module.ancestors(node):
                    continue
                parent, spot = module.parent(node), (file, node.lineno)
                if _is_discarded(module, node):
                    mentions.discarded.append(spot)
                elif isinstance(parent, ast.AnnAssign) and parent.target is node:
                    if isinstance(module.parent(parent), ast.ClassDef):
                        return None  # another class's field, perhaps filled from this by name
                elif _is_written(module, node):
                    mentions.set_at.append(spot)
                else:
                    return None
        else:
            try:
                texts = [without_comment(head.lines(file)[line - 1]) for line in lines]
            except BinaryFile:
                continue
            not_a_key = re.compile(rf"\b{re.escape(option.name)}\b(?![\"']? *[:=](?![=-]))")
            if any(map(not_a_key.search, texts)):
                return None
            found = [n for n, text in zip(lines, texts, strict=True) if option.name in text]
            mentions.set_at += [(file, line) for line in found[:1]]
    return mentions


def is_read_at(module: Module, name: str, line: int) -> bool:
    return any(
        node.end_lineno == line and _is_plain_read(module, node)
        for node in _spellings(module, name)
    )


def unmatched_read(head: Snapshot, name: str) -> Spot | None:
    """Where a key or an attribute is read, if nothing but such reads spells it."""
    spots = []
    for spelling, files in search(head, {name, name.replace("_", "-")}).by_term.items():
        for file in (each for each in files if not (each.endswith(_PROSE) or is_test_code(each))):
            if spelling != name or not file.endswith(".py"):
                return None
            module = read_module(head, file)
            nodes = [each for each in _spellings(module, name) if not isinstance(each, ast.Name)]
            if not all(_is_plain_read(module, each) for each in nodes):
                return None
            if re.search(rf"^\s*(def |class )?{name}( *:|\()", module.source, re.MULTILINE):
                return None
            spots += [(file, each.lineno) for each in nodes]
    return min(spots, default=None)


def may_be_built(head: Snapshot, option: Option) -> bool:
    """Whether some code could compute the name, or looks for the flag in `sys.argv`."""
    name, terms = option.name, {option.spelling}
    for cut in (match.start() for match in re.finditer("_", name)):
        prefix, suffix = name[: cut + 1], name[cut:]
        for quote in "'\"":
            terms |= {quote + prefix + end for end in (quote, "{", "%s")}
            terms |= {start + suffix + quote for start in (quote, "}", "%s")}
    for term, files in search(head, terms, ["*.py"], words=False).by_term.items():
        lines = (head.lines(f)[n - 1] for f in files if not is_test_code(f) for n in files[f])
        for line in lines:
            if "argv" in line if term == option.spelling else _could_build(line, name):
                return True
    return False


def _could_build(line: str, name: str) -> bool:
    for literal in re.findall(r"(?=[\"']((?:\w|%s|\{[^{}]*\})+)[\"'])", line):
        shape = re.sub(r"(?:%s|\{[^{}]*\})+", ".+", literal)
        shape = re.sub(r"^(?=_)|(?<=_)$", ".+", shape)
        if re.search(r"[^\W_]", shape) and re.fullmatch(shape, name):
            return True
    return False


def _spellings(module: Module, name: str) -> Iterator[ast.expr | ast.keyword | ast.pattern]:
    yield from (node for node in module.nodes(ast.Attribute) if node.attr == name)
    yield from (node for node in module.nodes(ast.Name) if node.id == name)
    yield from (node for node in module.nodes(ast.keyword) if node.arg == name)
    yield from (node for node in module.nodes(ast.MatchClass) if name in node.kwd_attrs)
    # The name alone, in a dotted path or in a template. A sentence about it reads nothing.
    pattern = re.compile(rf"(^|[.{{\[(,'\"]){re.escape(name)}\b|^[\w, ]*\b{re.escape(name)}$")
    for node in module.nodes(ast.Constant):
        is_spelled = (
            isinstance(node.value, str) and name in node.value and pattern.search(node.value)
        )
        if is_spelled and not isinstance(module.parent(node), ast.Expr):
            yield node


def _whole_read(module: Module, node: ast.AST) -> ast.AST:
    """For a key, the `x["key"]`, `x.get("key")` or `getattr(x, "key")` around it."""
    match module.parent(node):
        case ast.Subscript(slice=key) as read if key is node:
            return read
        case ast.Call(ast.Attribute(attr="get") | ast.Name("getattr")) as read:
            return read if isinstance(node, ast.Constant) else node
    return node


def _is_plain_read(module: Module, node: ast.AST) -> bool:
    is_member = isinstance(node, ast.Attribute) or _whole_read(module, node) is not node
    return is_member and not (_is_discarded(module, node) or _is_written(module, node))


def _is_discarded(module: Module, node: ast.AST) -> bool:
    parent = module.parent(_whole_read(module, node))
    if isinstance(parent, ast.Tuple | ast.List):
        parent = module.parent(parent)
    match parent:
        case ast.Assign([ast.Name("_")]) | ast.Expr() | ast.Delete():
            return True
    return False


def _is_written(module: Module, node: ast.AST) -> bool:
    parent = module.parent(node)
    return (
        isinstance(node, ast.keyword)
        or isinstance(getattr(_whole_read(module, node), "ctx", None), ast.Store)
        or (isinstance(parent, ast.Dict) and node in parent.keys and _is_data(parent, node))
    )


def _is_data(table: ast.Dict, key: ast.AST) -> bool:
    """Whether the key is given a value. Mapped to text, it may be a name in a table of renames."""
    value = next(v for k, v in zip(table.keys, table.values, strict=True) if k is key)
    return isinstance(value, ast.Constant) and not isinstance(value.value, str)
