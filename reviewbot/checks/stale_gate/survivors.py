"""What may still set a name for one reader. Any mention counts that is not certainly harmless."""

import ast
import re
from collections.abc import Collection

from reviewbot.checks.stale_gate.gates import SETTINGS, is_message, read_of
from reviewbot.checks.stale_gate.producers import Store, stores
from reviewbot.checks.stale_gate.receivers import Reader, lineage
from reviewbot.lang.python.mentions import words_of
from reviewbot.lang.python.module import Function, Module, called_name, string_value
from reviewbot.lang.python.resolver import Source
from reviewbot.repo.snapshot import Snapshot


def spells_a_setting(text: str, spellings: Collection[str]) -> bool:
    """`$NAME` only reads, and a plain word such as `offload` must look like a key."""
    for each in filter(text.__contains__, spellings):
        word = re.escape(each)
        is_plain = each.isalpha() and each.islower()
        ending = rf"""(["']?\s*[:=]|(?<=["'.]{word})(["']|$))""" if is_plain else r"(?![\w-])"
        if re.search(rf"(?<![\w$])(?<!\${{){word}{ending}|\${{{word}:?=", text):
            return True
    return False


def may_feed(head: Snapshot, source: Source, spellings: Collection[str], reader: Reader) -> bool:
    module, name = source.module, reader.read.name
    own = [each for each in stores(module) if each.name == name]
    return any(_reaches(head, source, each, reader) for each in own) or any(
        not _only_reads_or_talks(module, node, name)
        for node in set(module.nodes(ast.Constant)).difference(each.node for each in own)
        if isinstance(node.value, str) and spells_a_setting(f"'{node.value}'", spellings)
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


def _reaches(head: Snapshot, source: Source, store: Store, reader: Reader) -> bool:
    module = source.module
    is_elsewhere = reader.is_arguments and store.holder != reader.holders[-1]
    if (store.kind == "keyword" or is_elsewhere) and _copies(module, store, reader):
        return False
    if store.kind == "entry" and reader.read.kind == "key":
        return not _comes_after(module, store, reader)
    if store.kind not in ("field", "attribute", "method"):
        return True
    if reader.is_arguments or reader.read.kind != "attribute":
        # Flags and keys are often made from the fields of a class of settings.
        return store.kind == "field" or bool(words_of(store.holder) & SETTINGS)
    if not reader.classes or reader.root == "self":  # which may be mixed into any class
        return True
    family = lineage(head, source.path, store.holder)
    return family is None or store.holder in reader.classes or reader.classes[0] in family


def _comes_after(module: Module, store: Store, reader: Reader) -> bool:
    """Whether the entry is part of a result that is built from what the reader reads.

    A driver that sums up its workers' results may give the sum a key that no worker returns.
    """
    home = reader.source.module
    function, reading = module.enclosing_function(store.node), reader.function
    if not (function and reading and _is_only_returned(module, store)):
        return False
    if (function.name, function.lineno) == (reading.name, reading.lineno):
        return store.holder != reader.root
    if reading.name in _calls(function):
        return True
    # Others that do the reader's job: they pass the key on, or sum up the same results.
    own = (each for each in stores(home) if each.name == store.name)
    if all(_copies(home, e, reader) for e in own if home.enclosing_function(e.node) is reading):
        return False
    variables = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
    is_alike = reader.root in variables - {store.holder} and function.name not in _calls(reading)
    return is_alike or _copies(module, store, reader)


def _calls(function: Function) -> set[str]:
    return {called_name(node) for node in ast.walk(function) if isinstance(node, ast.Call)}


def _is_only_returned(module: Module, store: Store) -> bool:
    """Whether nothing is done with the entry's dict but to fill it and return it."""
    holder = module.parent(store.node)
    if isinstance(holder, ast.Dict) and isinstance(module.parent(holder), ast.Return):
        return True
    function = module.enclosing_function(store.node)
    uses = {
        type(module.parent(node))
        for node in module.nodes(ast.Name)
        if node.id == store.holder and module.enclosing_function(node) is function
    }
    others = uses - {ast.Subscript, ast.Attribute}
    return others in ({ast.Assign, ast.Return}, {ast.AnnAssign, ast.Return})


def _copies(module: Module, store: Store, reader: Reader) -> bool:
    """Whether it gets its value by reading the same name in the same way."""
    value: ast.AST | None = store.node
    if isinstance(holder := module.parent(store.node), ast.Dict):
        value = next(v for k, v in zip(holder.keys, holder.values, strict=True) if k is store.node)
    elif not isinstance(value, ast.keyword | Function):
        value = next(each for each in module.ancestors(store.node) if isinstance(each, ast.stmt))
    reads = (read_of(module, each) for each in ast.walk(value)) if value else ()
    return any(read and (read.kind, read.name) == (reader.read.kind, store.name) for read in reads)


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
