"""Top-level `from` imports that wait for each other, and so fail whichever module loads first.

An import waits for all those that precede its name's definition. In a circle, none can end first.
"""

import ast
import re
from collections.abc import Iterator, Set
from itertools import pairwise
from typing import NamedTuple

from reviewbot.impact.places import step_in
from reviewbot.impact.sides import Sides
from reviewbot.lang.layout import is_test_module
from reviewbot.lang.python.bindings import Reference, module_bindings
from reviewbot.lang.python.exports import dynamic_names
from reviewbot.lang.python.finder import Location, child
from reviewbot.lang.python.resolver import Resolver
from reviewbot.model import Action, Step
from reviewbot.prose import code
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Fault

_FROM = re.compile(r"\nfrom (?=\S)(\.*)([\w.]*) import")
_ERROR = "Python raises `ImportError: cannot import name ... from partially initialized module`."
_MOST_MODULES = 4  # in a circle; a longer search would read most of a repository


class _Import(NamedTuple):
    path: str
    line: int
    reference: Reference


def new_cycles(sides: Sides) -> Iterator[Fault]:
    told: set[str] = set()
    for file in sides.context.change.changed(".py"):
        path, old = file.new_file, file.old_file
        if not path or path in told or is_test_module(path) or sides.context.is_excluded(path):
            continue
        with sides.reading():
            before = _sources(sides.base.tree.text(old)) if old else set()
            added = _sources(sides.head.tree.text(path)) - before
            if (cycle := _cycle(sides.head, path, added)) and not (
                old and _cycle(sides.base, old, before)
            ):
                told.update(each.path for each in cycle)
                yield _fault(sides, cycle)


def _sources(text: str) -> set[Reference]:
    found = _FROM.findall(f"\n{text}")
    return {Reference(len(dots), tuple(name.replace(".", " ").split())) for dots, name in found}


def _files(_: Snapshot, resolver: Resolver, path: str) -> set[str]:
    sources = _sources(resolver.tree.text(path))
    return {file for each in sources if (file := resolver.module_file(path, each))}


def _on_the_way_back(resolver: Resolver, path: str, sources: Set[Reference]) -> set[str]:
    """By their text, the files through which these imports lead back. Only those are parsed."""
    snapshot = resolver.tree.snapshot
    steps = [{file for each in sources if (file := resolver.module_file(path, each))}]
    while len(steps) < _MOST_MODULES - 1:
        steps.append({f for each in steps[-1] for f in snapshot.derive(_files, resolver, each)})
    found = {path}
    for files in reversed(steps):
        found |= {each for each in files if found & snapshot.derive(_files, resolver, each)}
    return found


def _cycle(resolver: Resolver, path: str, sources: Set[Reference]) -> list[_Import]:
    """The shortest that starts with an import from one of the sources."""
    files = _on_the_way_back(resolver, path, sources)
    for start in _imports(resolver, path) if len(files) > 1 else ():
        chains, seen = [[start]], {start}
        for chain in chains if start.reference._replace(names=()) in sources else ():  # which grows
            for each in _awaited(resolver, chain[-1], files):
                if each == start:
                    return chain
                if each not in seen:
                    seen.add(each)
                    chains.append([*chain, each])
    return []


def _imports(resolver: Resolver, path: str) -> Iterator[_Import]:
    for statement in resolver.tree.module(path).tree.body:
        if isinstance(statement, ast.ImportFrom):
            for alias in (each for each in statement.names if each.name != "*"):
                yield _Import(path, statement.lineno, Reference.of(statement, alias))


def _awaited(resolver: Resolver, one: _Import, files: Set[str]) -> list[_Import]:
    """The imports that must end before the name exists."""
    [name] = one.reference.names
    home = resolver.lookup(one.path, one.reference._replace(names=()))
    if not (isinstance(home, Location) and home.file and home.file in files):
        return []
    module = resolver.tree.module(home.file)
    table = module_bindings(module)
    if home.folder and child(resolver.tree, home.folder, name):
        return []  # Python falls back on the submodule
    if name not in table or dynamic_names(module) != frozenset():
        return []
    first = min(each.statement.lineno for each in (*table[name], *table.get("*", ())))
    return [each for each in _imports(resolver, home.file) if each.line <= first]


def _fault(sides: Sides, cycle: list[_Import]) -> Fault:
    (path, line, reference), evidence = cycle[0], []
    for each, later in pairwise([*cycle, cycle[0]]):
        name, home = code(each.reference.names[0]), code(later.path)
        text = f"This needs {name}, which {home} has only after its import on line {later.line}."
        evidence.append(step_in(sides, sides.head.tree, text, each.path, each.line))
    return Fault(
        path=path,
        line=line,
        symbol=f"cycle {reference}",
        summary=f"This import of {code(reference.names[0])} is circular, and always fails.",
        origin="introduced",
        evidence=[*evidence, Step(text=_ERROR)],
        actions=[Action(text="Move one import into a function, or under `TYPE_CHECKING`.")],
        error_names=[each.reference.names[0] for each in cycle],
    )
