"""Find a module's tests, and follow each with its parameters, fixtures and set-up."""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from reviewbot.checks.path_anchoring.file_reads.expressions import (
    MAX_ITEMS,
    Frame,
    decorator_names,
    member,
)
from reviewbot.checks.path_anchoring.file_reads.flow import Flow
from reviewbot.checks.path_anchoring.file_reads.guards import asks_where_it_runs
from reviewbot.checks.path_anchoring.file_reads.values import (
    Callee,
    Items,
    Namespace,
    Read,
    Text,
    Value,
    detached,
)
from reviewbot.errors import PastLimit
from reviewbot.lang.locations import fixed_part, homes
from reviewbot.lang.python.module import Function, Module, called_name, last_name, string_value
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
    marks: frozenset[str] = frozenset()


@dataclass
class Reads:
    module: Module  # the parse that the nodes belong to
    by_entry: dict[Entry, list[Read]] = field(default_factory=dict)
    mixed: set[ast.expr] = field(default_factory=set)  # expressions that are not always a path


def relative_reads(snapshot: Snapshot, path: str) -> Reads:
    """For a test module or a conftest. Raises `Unreadable`."""
    return snapshot.derive(_relative_reads, path)


def is_autouse(function: Function) -> bool:
    return any(
        keyword.arg == "autouse" and getattr(keyword.value, "value", True)
        for decorator in function.decorator_list
        for keyword in getattr(decorator, "keywords", ())
    )


def _relative_reads(snapshot: Snapshot, path: str) -> Reads:
    @cache
    def is_file(relative: str) -> bool:
        return bool(homes(snapshot, path, fixed_part(relative)))

    flow = Flow(snapshot, path, is_file)
    try:
        return _Collector(flow).reads()
    except RecursionError:
        raise PastLimit(path, "its expressions nest too deeply to follow") from None


class _Collector:
    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.globals = flow.load(flow.path)
        self.frame = Frame(self.globals, is_ours=True)

    def reads(self) -> Reads:
        flow, body = self.flow, self.globals.module.tree.body
        found = list(self._entries(body, self.globals, "", _pytestmarks(body)))
        result = Reads(self.globals.module, {Entry(None): flow.reads}, flow.evaluator.mixed)
        handled_on_import = flow.handled
        for entry, owner, decorators, tables in found:
            flow.reads = result.by_entry[entry] = []
            # Every value of every table is tried once, not every combination.
            for index in range(max(map(len, tables), default=1)):
                flow.handled = set(handled_on_import)
                row = {k: v for table in tables for k, v in table[index % len(table)].items()}
                self._run(entry, owner, decorators, row)
        return result

    def _entries(
        self, body: Sequence[ast.stmt], owner: Namespace, prefix: str, outer: list[ast.expr]
    ) -> Iterator[tuple[Entry, Namespace, list[ast.expr], list[list[dict[str, Value]]]]]:
        is_conftest = posixpath.basename(self.flow.path) == "conftest.py"
        for node in body:
            if not isinstance(node, Function | ast.ClassDef):
                continue
            decorators, value = [*outer, *node.decorator_list], owner.get(node.name)
            if any(map(_disables, decorators)):
                continue
            if isinstance(node, ast.ClassDef):
                is_case = any(last_name(base).endswith("TestCase") for base in node.bases)
                if (node.name.startswith("Test") or is_case) and isinstance(value, Namespace):
                    inherited = [*decorators, *_pytestmarks(node.body)]
                    yield from self._entries(node.body, value, f"{prefix}{node.name}::", inherited)
                continue
            is_fixture = "fixture" in decorator_names(node)
            if is_fixture if is_conftest else node.name.startswith("test") and not is_fixture:
                calls = [each for each in decorators if isinstance(each, ast.Call)]
                tables = [
                    self._table(c, owner) for c in calls if last_name(c.func) == "parametrize"
                ]
                marks = frozenset(map(called_name, decorators))
                if all(tables) and isinstance(value, Callee) and value.node is node:
                    yield Entry(node, prefix + node.name, marks), owner, decorators, tables

    def _table(self, call: ast.Call, owner: Namespace) -> list[dict[str, Value]]:
        """The rows of a `parametrize`, without those that carry marks of their own."""
        scope = Namespace(owner.path, owner.module, (owner, self.globals))
        frame, evaluate = Frame(scope, is_ours=True), self.flow.evaluator.value
        named = {keyword.arg: keyword.value for keyword in call.keywords}
        given = [*call.args, *(named[key] for key in ("argnames", "argvalues") if key in named)]
        if len(given) < 2:
            return [{}]
        header = evaluate(given[0], frame)
        cells = header.values if isinstance(header, Items) else (header,)
        names = [
            n.strip() for c in cells if isinstance(c, Text) for n in c.text.split(",") if n.strip()
        ]
        is_bare = isinstance(header, Text) and len(names) == 1

        rows: list[Value] = []
        if isinstance(given[1], ast.List | ast.Tuple):
            for node in given[1].elts:
                if not (isinstance(node, ast.Call) and last_name(node.func) == "param"):
                    rows.append(
                        Items((evaluate(node, frame),)) if is_bare else evaluate(node, frame)
                    )
                elif all(keyword.arg != "marks" for keyword in node.keywords):
                    rows.append(Items(tuple(evaluate(each, frame) for each in node.args)))
        elif isinstance(listed := evaluate(given[1], frame), Items) and listed.values:
            rows = [Items((row,)) if is_bare else row for row in listed.values]
        else:
            rows = [None]
        table = []
        for row in map(detached, rows[:MAX_ITEMS]):
            values = row.values if isinstance(row, Items) and "indirect" not in named else ()
            table.append(dict.fromkeys(names) | dict(zip(names, values, strict=False)))
        return table

    def _run(
        self, entry: Entry, owner: Namespace, decorators: list[ast.expr], known: dict[str, Value]
    ) -> None:
        owners = [self.globals]
        if owner.kind == "class":
            owners.append(Namespace(owner.path, owner.module, (owner,), kind="instance"))

        def find(name: str) -> Callee | None:
            values = (member(each, name) for each in reversed(owners))
            return next((value for value in values if isinstance(value, Callee)), None)

        def start(callee: Callee) -> Value:
            spec = callee.node.args
            required = spec.args[bool(callee.receiver) : len(spec.args) - len(spec.defaults)]
            named = {each.arg: fixture(each.arg) for each in required}
            return self.flow.enter(callee, [], named, self.frame)

        def fixture(name: str) -> Value:
            if name not in known:
                known[name] = None
                if (callee := find(name)) and "fixture" in decorator_names(callee.node):
                    known[name] = start(callee)
            return known[name]

        for name, value in [*self.globals.names.items(), *owner.names.items()]:
            if isinstance(value, Callee) and is_autouse(value.node):
                fixture(name)
        for callee in filter(None, map(find, SET_UP)):
            receiver = owners[-1] if callee.node.name == "setup_class" else callee.receiver
            start(Callee(callee.node, callee.scope, receiver))
        for call in decorators:
            if isinstance(call, ast.Call) and last_name(call.func) == "usefixtures":
                for name in filter(None, map(string_value, call.args)):
                    fixture(name)
        if test := find(entry.name.rpartition("::")[2]):
            start(test)


def _pytestmarks(body: Sequence[ast.stmt]) -> list[ast.expr]:
    for node in body:
        match node:
            case ast.Assign([ast.Name("pytestmark")], value):
                return list(value.elts) if isinstance(value, ast.List | ast.Tuple) else [value]
    return []


def _disables(decorator: ast.expr) -> bool:
    """Whether the test never runs, may fail, or is skipped by looking at the file system."""
    name = called_name(decorator)
    if name in ("skip", "xfail", "expectedFailure"):
        return True
    if name.lower() in ("skipif", "skipunless") and isinstance(decorator, ast.Call):
        condition = "".join(map(ast.unparse, decorator.args[:1]))
        looks = re.search(r"exists|is_?(file|dir)", condition) or asks_where_it_runs(condition)
        return condition == "True" or bool(looks)
    return False
