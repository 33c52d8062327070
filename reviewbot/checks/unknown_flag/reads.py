"""The attributes of parsed arguments that code reads, and that no flag sets."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewbot.checks.unknown_flag.losses import Loss, has_moved, is_declared, is_script
from reviewbot.checks.unknown_flag.passed import is_distinctive
from reviewbot.checks.unknown_flag.suspects import READ, Suspects
from reviewbot.impact.commands import is_written
from reviewbot.lang.commands.parsers import declared_in, parser_of
from reviewbot.lang.commands.parsers.model import Flag, Parser, Read
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import assigned_value
from reviewbot.lang.python.module import Function, read_module
from reviewbot.lang.python.resolver import Value, resolver_of
from reviewbot.lang.shell.text import Site
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

_SETS_ANY = re.compile(
    r"""setattr\(\s*[\w.]+,(?!\s*["'])|(?:vars\(\w+\)|__dict__)(?:\.update|\[)"""
)
_PARSES = re.compile(r"\.parse_(known_)?args\(")
_SIBLINGS_SAMPLED = 8


class Undefined(NamedTuple):
    path: str
    read: Read
    parser: Parser
    was: Flag | None  # that set it at the base
    is_followed: bool  # the object was followed from the parse to the read


def undefined_reads(
    context: Context, suspects: Suspects, losses: Sequence[Loss]
) -> Iterator[Undefined]:
    head = context.head
    programs = [
        *(file.path for file in suspects.readers),
        *(each.path for each in losses if each.dests),
    ]
    parsing = {path for path in programs if _parses(head, path)}
    for path in sorted(parsing):
        with context.reading():
            yield from _in_a_program(context, path)
    for loss in losses:
        with context.reading():
            yield from _of_removed_flags(context, loss)
    fresh = {f.path: names for f, names in suspects.readers.items() if f.path not in parsing}
    yield from _never_defined(context, {p: fresh[p] for p in fresh if not is_test_code(p)})


def _parses(snapshot: Snapshot, path: str) -> bool:
    return bool(_PARSES.search(snapshot.text(path))) and (
        is_script(snapshot, path) or "\ndef main(" in snapshot.text(path)
    )


def _unset(snapshot: Snapshot, path: str) -> tuple[Parser | None, list[Read]]:
    parser = parser_of(snapshot, path, None if is_script(snapshot, path) else "main")
    if not parser or parser.is_open:
        return parser, []
    if any(_SETS_ANY.search(snapshot.text(each)) for each in {path, parser.site.path}):
        return parser, []
    dests = parser.dests
    return parser, [read for read in parser.reads if read.name not in dests and read.name[0] != "_"]


def _in_a_program(context: Context, path: str) -> Iterator[Undefined]:
    parser, reads = _unset(context.head, path)
    if not (parser and reads):
        return
    old_path = context.change.base_path(path)
    was, before = _unset(context.base, old_path) if old_path else (None, [])
    for name, read in {read.name: read for read in reversed(reads)}.items():
        flag = next((each for each in was.flags if each.dest == name), None) if was else None
        is_new = is_written(context, Site(path, read.line)) and name not in {r.name for r in before}
        if not (flag or is_new) or _is_guarded(context.head.text(path), name):
            continue
        hits = search(context.head, [name] * parser.is_handed_on, ["*.py"])
        if not _is_assigned(context.head, name, hits.of(name)):
            yield Undefined(path, read, parser, flag, True)


def _of_removed_flags(context: Context, loss: Loss) -> Iterator[Undefined]:
    head = context.head
    hits = search(head, loss.dests, ["*.py"])
    for dest, flag in loss.dests.items():
        found = [
            Undefined(path, read, loss.new, flag, False)
            for path in hits.of(dest)
            if not (is_test_code(path) or _parses(head, path))
            for read in _unguarded(head, path, dest)[:1]
            if _reads_that_parser(head.text(path), dest, loss)
            or _is_parsed_by(head, path, read, loss)
        ]
        if found and not (
            _is_assigned(head, dest, hits.of(dest))
            or _is_field(head, dest, hits.of(dest))
            or is_declared(head, dest)
            or has_moved(context, loss, flag)
        ):
            yield from found


def _reads_that_parser(text: str, dest: str, loss: Loss) -> bool:
    others = set(READ.findall(text)) - {dest}
    is_among_them = bool(others) and 2 * len(others & loss.old.dests) >= len(others)
    return is_among_them or (is_distinctive(dest) and not loss.is_program)


def _is_parsed_by(snapshot: Snapshot, path: str, read: Read, loss: Loss) -> bool:
    """Whether the object only ever comes from a function of that file which parses the flags."""
    resolver, module = resolver_of(snapshot), read_module(snapshot, path)
    holder = read.written.removesuffix(f".{read.name}")
    names = (
        each for each in module.nodes(ast.Name) if (each.id, each.lineno) == (holder, read.line)
    )
    for call in (assigned_value(module, each) for each in names):
        found = resolver.evaluate(path, module, call.func) if isinstance(call, ast.Call) else None
        if (
            isinstance(found, Value)
            and found.path == loss.path
            and isinstance(found.node, Function)
        ):
            return bool(_PARSES.search(ast.unparse(found.node)))
    return False


def _never_defined(context: Context, fresh: dict[str, set[str]]) -> Iterator[Undefined]:
    """New reads of a name that the tree spells in no other way, beside reads of a parser's."""
    head = context.head
    names = {name for each in fresh.values() for name in each if "_" in name.strip("_")}
    dashed = {name: name.replace("_", "-") for name in names}
    hits = search(head, {*names, *dashed.values()}, ["*.py", "*.y*ml"], words=False)
    for path, name in sorted((p, each) for p in fresh for each in fresh[p] & names):
        with context.reading():
            lines = (head.lines(p)[at - 1] for p, each in hits.of(name).items() for at in each)
            if hits.of(dashed[name]) or any(name in READ.sub("", line) for line in lines):
                continue
            if _is_assigned(head, name, hits.of(name)):
                continue
            if context.base.derive(search, frozenset(names), ("*.py",)).of(name):
                continue
            for read in _unguarded(head, path, name)[:1]:
                if parser := _parser_behind(head, path, read):
                    yield Undefined(path, read, parser, None, False)


def _parser_behind(snapshot: Snapshot, path: str, read: Read) -> Parser | None:
    """The one that has all that is read nearby from the same object, if its flags are all known."""
    holder = re.escape(read.written.removesuffix(read.name))
    lines = snapshot.lines(path)
    nearest = sorted(range(len(lines)), key=lambda at: abs(at - read.line))
    names = (name for at in nearest for name in re.findall(rf"(?<![\w.]){holder}(\w+)", lines[at]))
    siblings = [name for name in dict.fromkeys(names) if name != read.name][:_SIBLINGS_SAMPLED]
    hits = search(snapshot, [f"--{name.replace('_', '-')}" for name in siblings], ["*.py"])
    paths = (path for each in hits.by_term.values() for path in each if not is_test_code(path))
    for home, _ in Counter(p for p in paths if "add_argument" in snapshot.text(p)).most_common(1):
        parser = declared_in(snapshot, home)
        is_theirs = len(parser.dests.intersection(siblings)) >= max(3, 0.7 * len(siblings))
        if is_theirs and not parser.has_unseen and read.name not in parser.dests:
            return parser
    return None


def _unguarded(snapshot: Snapshot, path: str, name: str) -> list[Read]:
    text = snapshot.text(path)
    if name not in READ.findall(text) or _is_guarded(text, name):
        return []
    module = read_module(snapshot, path)
    return [
        Read(name, written, node.end_lineno or node.lineno)
        for node in module.nodes(ast.Attribute)
        if node.attr == name and re.search(rf"{READ.pattern}$", written := ast.unparse(node))
    ]


def _is_guarded(text: str, name: str) -> bool:
    """As by `hasattr`, or by setting it first."""
    asked = rf"""attr\(\s*[\w.]+,\s*["']{name}["']|["']{name}["'] (not )?in """
    return bool(re.search(rf"{asked}|except \(?AttributeError|{_assignment(name)}", text))


def _assignment(name: str) -> str:
    """To any object that may be the parsed arguments."""
    return (
        rf"""(?<!self)(?<!cls)\.{name}(, [\w.]+)* ?=(?!=)|setattr\([\w.]+, ["']{name}["']"""
        rf"|(set_defaults|Namespace)\((.{{0,500}}, )?{name}="
    )


def _is_assigned(snapshot: Snapshot, name: str, hits: dict[str, list[int]]) -> bool:
    sets = re.compile(_assignment(name))
    paths = (path for path in hits if not is_test_code(path))
    return any(sets.search(snapshot.lines(path)[at - 1]) for path in paths for at in hits[path])


def _is_field(snapshot: Snapshot, name: str, hits: dict[str, list[int]]) -> bool:
    """Then `args` may be an object of that class."""
    field = re.compile(rf"    {name}: .*[^,]$")
    paths = (path for path in hits if re.search(r"class \w*Arg(ument)?s\b", snapshot.text(path)))
    return any(field.match(snapshot.lines(path)[at - 1]) for path in paths for at in hits[path])
