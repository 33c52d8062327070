"""Reads with a default, and conditions on a key, whose last producer the change removed."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise

from reviewbot.checks.stale_gate.fates import fault_of
from reviewbot.checks.stale_gate.gates import (
    SETTINGS,
    Read,
    access_path,
    gates,
    is_own_code,
    only_complains,
    read_of,
    surplus_lines,
)
from reviewbot.checks.stale_gate.producers import (
    CI,
    Producer,
    can_hold_producers,
    producers,
)
from reviewbot.checks.stale_gate.receivers import Reader, reader_of
from reviewbot.checks.stale_gate.survivors import may_compute, may_feed, spells_a_setting
from reviewbot.checks.stale_gate.ties import FEEDS, fed
from reviewbot.lang.layout import is_prose, is_test_code
from reviewbot.lang.python.bindings import bindings_of
from reviewbot.lang.python.excuses import is_harmless
from reviewbot.lang.python.mentions import without_comment, words_of
from reviewbot.lang.python.module import Module, read_module, string_value
from reviewbot.lang.python.resolver import Source
from reviewbot.repo.change import FileChange
from reviewbot.repo.search import Hits, search
from reviewbot.rule import Context, Fault

# Apart, since a pattern that starts with a fixed character is searched for many times faster.
_PLAIN_STORES = [
    re.compile(r"\.(\w++) = "),
    re.compile(r"def (\w+)"),
    *(re.compile(rf"""{quote}(\w++)["'](?:: |\] = )""") for quote in "\"'"),
]
_ASKS = re.compile(
    r"""attr\(|\.(get|pop)\(|getenv\(|["'] (not )?in |^\s*(\S+ )?["']\w+["'],?$|["']\](?! = )"""
)
_FIXTURES = re.compile(r"(^|/)_*(fixtures?|test_?data|goldens?|snapshots|mocks|testing)_*[/.]")
_HISTORY = re.compile(r"(?i)change_?log|release[-_]?notes|(^|/)(history|news|changes)\.")
_MAX_FILES = 16  # a name that more of them spell has other producers


def faults(context: Context, lost: Sequence[Producer], external: Sequence[str]) -> Iterator[Fault]:
    removed: dict[str, list[Producer]] = {}
    for each in lost:
        if not any(fnmatchcase(each.name, pattern) for pattern in external):
            removed.setdefault(each.name, []).append(each)
    # Such a read has the name in quotes, which few lines have.
    quoted = search(context.head, [f"{q}{name}{q}" for name in removed for q in "\"'"], ["*.py"])
    asked = {}
    for name, every in removed.items():
        every.sort(key=lambda each: list(FEEDS).index(each.kind))
        places = quoted.of(f"'{name}'") | quoted.of(f'"{name}"')
        with context.reading():
            if paths := [p for p in places if _may_ask(context, p, places[p], every[0])]:
                asked[name] = paths
    hits = search(context.head, {t for name in asked for t in _spellings(removed[name])}, ["*.py"])
    for name, paths in asked.items():
        with context.reading():
            yield from _faults_of(context, removed[name], paths, hits)


def removed_from(context: Context, file: FileChange) -> list[Producer]:
    path = file.old_file
    if not (path and can_hold_producers(path)):
        return []
    is_ci = CI.search(path) and not path.endswith(".py")
    # Deleting a sample recipe or script does not take its options away from users.
    if not is_ci and (_is_fixture(path) or not (file.new_file or path.endswith(".py"))):
        return []
    kept = context.head.lines(file.new_file) if file.new_file else []
    lines = surplus_lines(context.base.lines(path), kept)
    if not (lines and (removed := producers(context.base, path, lines))):
        return []
    text = "\n".join(line for line in kept if not line.lstrip().startswith("#"))
    if not path.endswith(".py"):
        own = (each for each in removed if each.kind == "export" or not is_ci)
        return [each for each in own if not spells_a_setting(text, [each.name])]
    remaining = {name for store in _PLAIN_STORES for name in store.findall(text)}
    return [each for each in removed if each.flags or each.name not in remaining]


def _is_fixture(path: str) -> bool:
    return is_test_code(path) or bool(_FIXTURES.search(path))


def _spellings(removed: Sequence[Producer]) -> list[str]:
    flags = (flag for each in removed for flag in each.flags if flag.startswith("--"))
    return [removed[0].name, *sorted({"--" + removed[0].name.replace("_", "-"), *flags})]


def _may_ask(context: Context, path: str, lines: list[int], producer: Producer) -> bool:
    # What CI sets is often meant for the tests.
    is_concerned = is_own_code(context, path) or (is_test_code(path) and CI.search(producer.path))
    return bool(is_concerned) and any(_ASKS.search(context.head.lines(path)[n - 1]) for n in lines)


def _faults_of(
    context: Context, removed: Sequence[Producer], paths: Sequence[str], hits: Hits
) -> Iterator[Fault]:
    head, spellings = context.head, _spellings(removed)
    spelled = {path for term in spellings for path in hits.of(term)}
    others = {path for path in spelled if not _is_fixture(path) or any(map(is_test_code, paths))}
    if len(others) > _MAX_FILES:
        return
    # The file that lost a producer is the likeliest to hold another, and is often parsed already.
    ordered = sorted(others, key=lambda path: (path not in context.change.by_new_path, path))
    stale: dict[str, list[tuple[Reader, Producer]]] = {}
    for source in (Source(path, read_module(head, path)) for path in paths):
        for read in _reads(source.module, removed[0]):
            files = (Source(path, read_module(head, path)) for path in ordered)
            reader = reader_of(head, source, read)
            if reader and not any(may_feed(head, each, spellings, reader) for each in files):
                feeders = (each for each in removed[:5] if fed(context, each, reader))
                if producer := next(feeders, None):
                    stale.setdefault(source.path, []).append((reader, producer))
    changed = (f.path for f in context.change.changed(".py") if f.new_file and stale)
    if not stale or any(
        may_compute(read_module(head, path), spellings) for path in changed if not _is_fixture(path)
    ):
        return
    # Data files are large, so they are searched only for the few names that are left.
    data = search(head, spellings, [":!*.py", ":!*.patch", ":!*.diff", ":!*.lock"], utf_16=True)
    unread = [e for e in (*hits.unreadable, *data.unreadable) if can_hold_producers(e.path)]
    unread = [each for each in unread if not _is_fixture(each.path)]
    for found in stale.values():
        if not _is_set_outside_python(context, *found[0], data):
            context.skip_unreadable(*unread)
            yield from () if unread else [fault_of(context, found, len(spelled - others))]


def _reads(module: Module, producer: Producer) -> Iterator[Read]:
    nodes: list[ast.expr] = module.nodes(ast.Call, ast.Compare, ast.Subscript)
    keys = (each for each in module.nodes(ast.Constant) if each.value == producer.name)
    with_key = set(map(module.parent, keys))
    nodes = sorted(filter(with_key.__contains__, nodes), key=lambda node: node.lineno)
    every = (read_of(module, node) for node in nodes)
    reads = [each for each in every if each and each.name == producer.name]
    # A function that also reads it with a default may have made sure that it is there.
    careful = {module.enclosing_function(each.node) for each in reads if each.fallback}
    for read in reads:
        node = read.node
        branches = [gate.branch for gate in gates(module) if gate.read.node is node]
        if not read.fallback:
            is_exposed = bool(branches) and module.enclosing_function(node) not in careful
            matters = is_exposed and _raises_unreported(module, read, producer)
        elif branches:
            # One that only complains is there to turn away those who still set the name.
            matters = not all(map(only_complains, branches))
        elif producer.kind in ("key", "export"):
            # A value that a config stops giving is meant to fall back, but a switch is not.
            matters = any(isinstance(each, ast.Compare) for each in module.ancestors(node))
        else:
            matters = not isinstance(module.parent(node), ast.Expr)
        if matters and not _is_of_undefined(module, read):
            yield read


def _is_of_undefined(module: Module, read: Read) -> bool:
    """Whether its object is made from an undefined name, so that the code raises earlier."""
    holder = read.receiver
    bound = bindings_of(module, holder, holder.id) if isinstance(holder, ast.Name) else []
    earlier = [each.value for each in bound if each.value and each.value.lineno < holder.lineno]
    parts = ast.walk(earlier[-1]) if earlier else ()
    return "import *" not in module.source and any(
        not (
            bindings_of(module, each, each.id)
            or hasattr(builtins, each.id)
            or each.id.startswith("__")
        )
        for each in parts
        if isinstance(each, ast.Name)
    )


def _raises_unreported(module: Module, read: Read, producer: Producer) -> bool:
    """Other rules report a lost attribute, and a key that a YAML config lacks."""
    is_of_yaml = producer.kind == "key" and producer.path.endswith((".yaml", ".yml"))
    is_configs = is_of_yaml and re.search(
        r"(?i)cfg|conf", " ".join(access_path(module, read.receiver))
    )
    return not (
        read.kind == "attribute" or is_configs or is_harmless(module, read.node, "KeyError")
    )


def _is_set_outside_python(context: Context, reader: Reader, removed: Producer, data: Hits) -> bool:
    """By a config or a script, or by users whom a page, comment or docstring tells of it."""
    name, is_variable = removed.name, removed.kind == "export"
    is_setting = removed.kind == "entry" and words_of(*reader.holders) & SETTINGS
    # Documentation can lag behind code, but it is all that a user's key or variable ever has.
    is_for_users = is_variable or is_setting or removed.kind == "key"
    remark = re.compile(rf"#.*\b{name}\b|\b{name}=|\b[Ss]et(ting)? \W?{name}\b")
    told = list(filter(remark.search, reader.source.module.lines if is_variable else ()))
    told += _docstring_under(reader.source.module, reader.read.node) if is_variable else []
    for term, places in data.by_term.items():
        for path, numbers in places.items():
            is_script = is_variable and (CI.search(path) or path.endswith(".sh"))
            if _HISTORY.search(path) or (_is_fixture(path) and not is_script):
                continue
            lines = [context.head.lines(path)[number - 1] for number in numbers]
            if is_prose(path) or path.endswith((".txt", ".html")):
                told += lines if is_for_users else []
            elif any(spells_a_setting(without_comment(line), [term]) for line in lines):
                return True
    offers = re.compile(rf"(?i)\b(set|export|use)\b|{name}=|^\W*{name}")
    if CI.search(removed.path):
        return any(offers.search(line) and not re.search(r"\bCI\b", line) for line in told)
    return bool(told)


def _docstring_under(module: Module, read: ast.expr) -> list[str]:
    """Of the constant or field that takes the value."""
    statement = next(each for each in module.ancestors(read) if isinstance(each, ast.stmt))
    block = getattr(module.parent(statement), "body", [])
    for first, second in pairwise(block):
        if first is statement and isinstance(second, ast.Expr):
            return (string_value(second.value) or "").splitlines()
    return []
