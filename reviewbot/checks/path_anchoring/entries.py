"""Find a module's tests, and follow each as pytest would: with parameters, fixtures and set-up."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reviewbot.checks.path_anchoring.flow import Flow, Frame
from reviewbot.checks.path_anchoring.library import MARKED_ROW, asks_where_it_runs
from reviewbot.checks.path_anchoring.reads import Log, Read
from reviewbot.checks.path_anchoring.values import Callee, Object, Text, Value, rounds, spelled
from reviewbot.errors import PastLimit
from reviewbot.lang.layout import is_conftest
from reviewbot.lang.python.bindings import module_bindings
from reviewbot.lang.python.module import (
    Definition,
    Function,
    Module,
    called_name,
    last_name,
    string_value,
)
from reviewbot.repo.snapshot import Snapshot

SET_UP = (
    *("setup_module", "setUpModule", "setup_function"),
    *("setup_class", "setUpClass", "setup_method", "setUp"),
)


@dataclass(frozen=True)
class Entry:
    """A test, a conftest's fixture, or (with no function) what runs on import."""

    function: Function | None
    name: str = ""  # `Class::name`
    marks: tuple[ast.expr, ...] = ()  # with those of its class and its module


@dataclass(frozen=True)
class Reads:
    module: Module  # the parse that the nodes belong to
    by_entry: dict[Entry, list[Read]]
    mixed: set[ast.expr]  # expressions that are not always a path


def relative_reads(snapshot: Snapshot, path: str) -> Reads:
    """For a test module or a conftest. Raises `Unreadable`."""
    try:
        return snapshot.derive(_relative_reads, path)
    except RecursionError:
        raise PastLimit(path, "its expressions nest too deeply to follow") from None


def is_autouse(function: Function) -> bool:
    return any(
        keyword.arg == "autouse" and getattr(keyword.value, "value", True)
        for call in calls_of("fixture", function.decorator_list)
        for keyword in call.keywords
    )


def calls_of(name: str, nodes: Sequence[ast.AST]) -> list[ast.Call]:
    return [node for node in nodes if isinstance(node, ast.Call) and called_name(node) == name]


def used_fixtures(nodes: Sequence[ast.AST]) -> list[str]:
    return [string_value(arg) or "" for call in calls_of("usefixtures", nodes) for arg in call.args]


def _relative_reads(snapshot: Snapshot, path: str) -> Reads:
    flow = Flow(snapshot, path)
    module = flow.ours.module
    if body := module.tree.body:
        flow.block(body, Frame(flow.ours, body[0], {"__name__": Text("imported")}))
    entries = [(entry, list(_tables(flow, entry))) for entry in _entries(path, body, "", ())]
    by_entry, handled_on_import = {Entry(None): flow.log.reads}, flow.log.handled
    for entry, tables in entries:
        if not all(tables):
            continue
        by_entry[entry] = []
        # Every row of every table is tried once, not every combination.
        for index in range(max(map(len, tables), default=1)):
            flow.log = Log(by_entry[entry], set(handled_on_import))
            _run(flow, entry, {k: v for rows in tables for k, v in rows[index % len(rows)].items()})
    return Reads(module, by_entry, flow.mixed)


def _entries(
    path: str, body: Sequence[ast.stmt], prefix: str, outer: tuple[ast.expr, ...]
) -> Iterator[Entry]:
    for statement in body:
        match statement:
            case ast.Assign([ast.Name("pytestmark")], value):
                outer += tuple(value.elts) if isinstance(value, ast.List | ast.Tuple) else (value,)
    for name, node in {each.name: each for each in body if isinstance(each, Definition)}.items():
        marks = (*outer, *node.decorator_list)
        if any(map(_disables, marks)):
            continue
        if isinstance(node, ast.ClassDef):
            if name.startswith("Test") or any(
                last_name(b).endswith("TestCase") for b in node.bases
            ):
                yield from _entries(path, node.body, f"{prefix}{name}::", marks)
        elif _is_fixture(node) if is_conftest(path) else _is_test(node):
            yield Entry(node, prefix + name, marks)


def _is_test(function: Function) -> bool:
    return function.name.startswith("test") and not _is_fixture(function)


def _is_fixture(function: Function) -> bool:
    return "fixture" in map(called_name, function.decorator_list)


def _disables(mark: ast.expr) -> bool:
    """Whether the test never runs, may fail, or is skipped by looking at the file system."""
    name = called_name(mark)
    if name.lower() in ("skipif", "skipunless") and isinstance(mark, ast.Call):
        condition = "".join(map(ast.unparse, mark.args[:1]))
        looks = re.search(r"exists|is_?(file|dir)", condition) or asks_where_it_runs(condition)
        return condition == "True" or bool(looks)
    return name in ("skip", "xfail", "expectedFailure")


def _tables(flow: Flow, entry: Entry) -> Iterator[list[dict[str, Value]]]:
    """The rows of each `parametrize`, without those that carry marks of their own."""
    assert entry.function
    for call in calls_of("parametrize", entry.marks):
        named = {each.arg: each.value for each in call.keywords}
        given = [*call.args, *(named[key] for key in ("argnames", "argvalues") if key in named)]
        if len(given) >= 2:
            header, rows = (flow.value(n, Frame(flow.ours, entry.function)) for n in given[:2])
            rows = None if "indirect" in named else rows
            yield [_cells(header, row) for row in rounds(rows) if row != MARKED_ROW]


def _cells(header: Value, row: Value) -> dict[str, Value]:
    columns = header if isinstance(header, tuple) else (header,)
    names = re.findall(r"\w+", ",".join(map(spelled, columns)))
    is_bare = isinstance(header, Text) and len(names) == 1
    cells = row if isinstance(row, tuple) and not is_bare else (row,)
    return dict.fromkeys(names) | dict(zip(names, cells, strict=False))


def _run(flow: Flow, entry: Entry, known: dict[str, Value]) -> None:
    assert entry.function
    source = flow.ours
    cls = source.module.enclosing_class(entry.function)
    instance = Object(source, cls, is_instance=True) if cls else None

    def find(name: str) -> Callee | None:
        value = flow.outer.member(instance, name)
        value = value or flow.outer.bound(source, module_bindings(source.module).get(name, ()))
        return value if isinstance(value, Callee) else None

    def start(callee: Callee) -> Value:
        spec = callee.node.args
        required = spec.args[bool(callee.receiver) : len(spec.args) - len(spec.defaults)]
        return flow.enter(
            callee, [], {a.arg: fixture(a.arg) for a in required}, Frame(source, callee.node)
        )

    def fixture(name: str) -> Value:
        if name not in known:
            known[name] = None  # for one that asks for itself
            if (callee := find(name)) and _is_fixture(callee.node):
                known[name] = start(callee)
        return known[name]

    for node in (*source.module.tree.body, *(cls.body if cls else ())):
        if isinstance(node, Function) and is_autouse(node):
            fixture(node.name)
    for callee in filter(None, map(find, SET_UP)):
        start(callee)
    for name in used_fixtures(entry.marks):
        fixture(name)
    if test := find(entry.function.name):
        start(test)
