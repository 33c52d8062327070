"""What surrounds a test and could make a relative path harmless: a mock, or a `chdir`."""

import ast
import posixpath
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import chain

from reviewbot.checks.path_anchoring.entries import (
    SET_UP,
    calls_of,
    is_autouse,
    relative_reads,
    used_fixtures,
)
from reviewbot.checks.path_anchoring.reads import Read
from reviewbot.lang.layout import is_conftest, is_test_module
from reviewbot.lang.locations import folders_above, is_within, resolve
from reviewbot.lang.python.bindings import spelling
from reviewbot.lang.python.module import (
    Definition,
    Function,
    Module,
    last_name,
    read_module,
    string_value,
)
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

# Names by which other packages change directory or replace the file system.
_MOVERS = {"chdir", "isolated_filesystem", "as_cwd", "pytester", "testdir"}
_FAKE_FILES = {"fs", "patchfs", "setUpPyfakefs", "mock_open"}
_PATCHERS = ("patch", "object", "multiple", "setattr")


@dataclass(frozen=True)
class Surroundings:
    is_displaced: bool  # the directory or the file system may be another
    patched: frozenset[str]
    requested: frozenset[str]  # the fixtures that it takes from outside its module

    def shield(self, read: Read) -> bool:
        called = {part for hop in read.hops for part in hop.name.split(".")}
        return self.is_displaced or not self.patched.isdisjoint(called)


def surroundings(snapshot: Snapshot, path: str, function: Function | None) -> Surroundings:
    """Those of a test, or with no function, those of the module's import."""
    module = relative_reads(snapshot, path).module
    modules = [module, *(read_module(snapshot, p) for p in _conftests(snapshot, path) if p != path)]
    nodes = _in_play(modules, function)
    mentioned = {name for node in nodes if (name := _name_of(node))}
    # `os.chdir` outlasts the test that calls it, unlike `monkeypatch.chdir`.
    leaks = any(
        spelling(module, call.func) == "os.chdir" and not _is_script_code(module, call)
        for call in module.nodes(ast.Call)
    )
    movers = _MOVERS | _FAKE_FILES | snapshot.derive(_movers)
    patched = set()
    for node in nodes:
        if isinstance(node, ast.Call) and last_name(node.func) in _PATCHERS:
            targets = (string_value(argument) or "" for argument in node.args[:2])
            patched |= {target.rpartition(".")[2] for target in targets}
            patched |= {keyword.arg or "" for keyword in node.keywords}
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            patched.add(node.attr)
    is_displaced = leaks or "" in movers or not movers.isdisjoint(mentioned)
    requested = {node.arg for node in nodes if isinstance(node, ast.arg)} | {*used_fixtures(nodes)}
    requested -= {own.name for own in module.nodes(ast.FunctionDef)}
    return Surroundings(is_displaced, frozenset(patched), frozenset(requested))


def _conftests(snapshot: Snapshot, path: str) -> list[str]:
    candidates = (posixpath.join(folder, "conftest.py") for folder in folders_above(path))
    return [candidate for candidate in candidates if candidate in snapshot.entries]


def is_ignored_by_conftest(snapshot: Snapshot, path: str) -> bool:
    """Whether a conftest that keeps files from collection names this one."""
    for conftest in _conftests(snapshot, path):
        module = read_module(snapshot, conftest)
        for node in module.tree.body:
            if not re.search("collect_ignore|ignore_collect", module.segment(node)):
                continue
            for name in filter(None, map(string_value, ast.walk(node))):
                pattern = resolve(posixpath.dirname(conftest), name)
                if fnmatchcase(path, pattern) or is_within(path, pattern):
                    return True
    return False


def _in_play(modules: list[Module], function: Function | None) -> list[ast.AST]:
    """The nodes of the test, and of each fixture, hook and helper that it brings in by name."""
    definitions: dict[str, list[ast.AST]] = {}
    pending: list[ast.AST] = []
    for module in modules:
        around = module.ancestors(function) if function else ()
        classes = [each for each in around if isinstance(each, ast.ClassDef)]
        for each in classes:
            pending += [*each.decorator_list, *each.bases]
        for node in chain(module.tree.body, *(each.body for each in classes)):
            if isinstance(node, Definition):
                definitions.setdefault(node.name, []).append(node)
            elif not _is_script_code(module, node):
                pending.append(node)
            if isinstance(node, Function):
                runs_anyway = function and (is_autouse(node) or node.name in SET_UP)
                if runs_anyway or node.name.startswith("pytest_"):
                    pending.append(node)
    pending += filter(None, [function])
    nodes: list[ast.AST] = []
    while pending:
        for inner in ast.walk(pending.pop()):
            nodes.append(inner)
            pending += definitions.pop(_name_of(inner), ())
    return nodes


def _name_of(node: ast.AST) -> str:
    if isinstance(node, ast.Name | ast.Attribute):
        return last_name(node)
    return node.arg if isinstance(node, ast.arg) else string_value(node) or ""


def _is_script_code(module: Module, node: ast.AST) -> bool:
    """Whether it is under `if __name__ == "__main__"`."""
    return any(
        isinstance(each, ast.If) and "__main__" in ast.unparse(each.test)
        for each in (node, *module.ancestors(node))
    )


def _movers(snapshot: Snapshot) -> set[str]:
    """What a test may import that changes directory. With "", a plugin does so for every test."""
    hits = search(snapshot, ["chdir"], ["*.py"])
    if hits.unreadable:
        raise hits.unreadable[0]
    movers = set()
    for path in (p for p in hits.paths if not (is_test_module(p) or is_conftest(p))):
        module = read_module(snapshot, path)
        for call in calls_of("chdir", module.nodes(ast.Call)):
            holders = [each for each in module.ancestors(call) if isinstance(each, Definition)]
            for outermost in holders[-1:]:
                is_for_all = isinstance(outermost, Function) and is_autouse(outermost)
                movers.add("" if is_for_all else outermost.name)
    return movers
