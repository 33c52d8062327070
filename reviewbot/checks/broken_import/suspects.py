"""The files that a change may have broken, and which of their uses to resolve."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from reviewbot.checks.broken_import.losses import Loss
from reviewbot.checks.broken_import.uses import Use, first_name, uses
from reviewbot.impact.sides import Sides
from reviewbot.lang.locations import is_within
from reviewbot.lang.python.bindings import imports
from reviewbot.lang.python.module import Module, bound_name, called_name, lines_of
from reviewbot.lang.python.resolver import stem_of
from reviewbot.lang.python.skim import derived_names, from_imports
from reviewbot.lang.python.sources import changed_python, search_python, written_lines


@dataclass
class Suspicion:
    is_moved: bool = False
    lines: set[int] = field(default_factory=set)  # those that the change wrote
    is_edited: bool = False
    names: set[str] = field(default_factory=set)  # of modules and their members
    keywords: set[str] = field(default_factory=set)
    callees: set[str] = field(default_factory=set)  # which may have lost any keyword

    def uses_in(self, module: Module) -> Iterator[Use]:
        rebound = {
            bound_name(alias)
            for statement in module.import_statements()
            for alias in statement.names
            if {statement.lineno, alias.lineno} & self.lines
        }
        own = {each.name for each in module.functions()} if self.is_edited else set()
        callees = self.callees | (own - {"__init__"})
        aliases = {name for name, target in imports(module) if callees.intersection(target.parts)}

        def may_be_suspect(node: ast.expr) -> bool:
            """As it is written, since working out each spelling of a long file is dear."""
            if self.is_moved or self.names or not self.lines.isdisjoint(lines_of(node)):
                return True
            if not isinstance(node, ast.Call):
                return first_name(node) in rebound
            return any(each.arg in self.keywords for each in node.keywords) or any(
                (name := called_name(each)) in callees
                or name in aliases
                or first_name(each) in rebound
                for each in (node.func, *node.args[:1])  # of a `partial`
            )

        for use in uses(module, may_be_suspect):
            parts = use.spelling.split(".")
            if use.kind == "keyword":
                is_suspect = use.keyword in self.keywords or parts[-1] in callees
                is_suspect |= not self.names.isdisjoint(parts)
            else:
                is_suspect = self.is_moved or not self.names.isdisjoint(parts)
                is_suspect |= "." in self.names and use.spelling.startswith(".")
            is_suspect |= bool({use.node.lineno, use.context.lineno} & self.lines)
            if is_suspect or first_name(use.context) in rebound:
                yield use


def suspects(sides: Sides, losses: Iterable[Loss]) -> dict[str, Suspicion]:
    context = sides.context
    found: dict[str, Suspicion] = defaultdict(Suspicion)
    for file in changed_python(context.change):
        if not context.is_excluded(path := file.path):
            with context.reading():
                lines = written_lines(context.change, file)
                found[path] = Suspicion(file.old_file != path, lines, is_edited=True)
    pending, seen = _merged(losses), set[Loss]()
    while pending:
        seen |= pending
        passed_on: list[Loss] = []
        for path, relevant in _mentions(sides, pending).items():
            with sides.reading():
                text, is_own = sides.head.tree.text(path), path in context.head.entries
                if path.endswith(".py"):  # nothing imports a script or a notebook
                    passed = _passed_on(path, text, relevant)
                    passed_on += (
                        e for e in passed if is_own or not e.names or sides.may_use(*e.names)
                    )
                if is_own and not context.is_excluded(path):
                    for suspicion in _suspicions(path, text, relevant):
                        found[path].names |= suspicion.names
                        found[path].keywords |= suspicion.keywords
                        found[path].callees |= suspicion.callees
        pending = _merged(loss for loss in passed_on if loss not in seen) - seen
    return dict(sorted(found.items()))


def _merged(found: Iterable[Loss]) -> set[Loss]:
    """One loss for each owner."""
    merged: dict[tuple[str, str], Loss] = {}
    for loss in found:
        other = merged.get(loss[:2], loss)
        words = None if loss.words is None or other.words is None else loss.words | other.words
        merged[loss[:2]] = loss._replace(words=words)
    return set(merged.values())


def _mentions(sides: Sides, wanted: set[Loss]) -> dict[str, set[Loss]]:
    by_term: dict[str, set[Loss]] = defaultdict(set)
    for loss in wanted:
        by_term[stem_of(loss.owner) if loss.kind == "module" else loss.owner].add(loss)
    found: dict[str, set[Loss]] = defaultdict(set)
    hits = search_python(sides.context.head, by_term)
    sides.context.skip_unreadable(*hits.unreadable)
    for term in by_term:
        for path in (*hits.of(term), *sides.relays(term)):
            found[path] |= by_term[term]
    # A relative import reaches a package without naming it.
    for loss in wanted:
        if loss.kind == "module" and loss.owner.endswith("/__init__.py"):
            folder = posixpath.dirname(loss.owner)
            for path in sides.context.head.files(".py"):
                if is_within(path, folder):
                    found[path].add(loss)
    return found


def _passed_on(path: str, text: str, relevant: set[Loss]) -> Iterator[Loss]:
    """The same losses under the names that star imports, aliases and subclasses give them."""
    starred = {name.rpartition(".")[2] for name in re.findall(r"from ([\w.]+) import \*", text)}
    by_name: dict[str, list[Loss]] = defaultdict(list)
    for loss in relevant:
        if loss.kind != "module":
            by_name[loss.owner].append(loss)
            continue
        stem = stem_of(loss.owner)
        if starred & {stem, ""} and _may_import(path, text, loss.owner):
            yield loss._replace(owner=path)
        if path.endswith("__init__.py"):
            by_name[stem].append(loss)
    for old, new in derived_names(text, by_name) if by_name else ():
        for loss in by_name[old]:
            beside = posixpath.join(posixpath.dirname(path), f"{new}.py")
            yield loss._replace(owner=beside if loss.kind == "module" else new)


def _suspicions(path: str, text: str, relevant: set[Loss]) -> Iterator[Suspicion]:
    for loss in relevant:
        words = {word for word in loss.words or () if word in text}
        if loss.words is not None and not words:
            continue
        if loss.kind == "module" and words:
            if taken := words & _taken_from(text, stem_of(loss.owner)):
                yield Suspicion(names=taken)
        elif loss.kind == "module":
            if _may_import(path, text, loss.owner):
                yield Suspicion(names={stem_of(loss.owner), "."})
        elif not _may_call(text, loss.owner):
            continue
        elif loss.words is None:
            indirect = {"__init__", "cls"} if loss.kind == "class" else set()
            yield Suspicion(callees={loss.owner, *indirect})
        elif passed := {word for word in words if _may_pass(text, word)}:
            yield Suspicion(keywords=passed)


def _taken_from(text: str, stem: str) -> set[str]:
    """The words that the text imports from a module of this name, or reads as its attributes."""
    taken = {
        name
        for module, names in from_imports(text)
        if module.rpartition(".")[2] in (stem, "")
        for name in names
    }
    for alias in {stem, *re.findall(rf"{re.escape(stem)} as (\w+)", text)}:
        taken.update(re.findall(rf"""{re.escape(alias)}(?:\.|,\s*["'])(\w+)""", text))
    return taken


def _may_call(text: str, name: str) -> bool:
    return (
        f"{name}(" in text
        or f"class {name}" in text
        or ("replace(" in text and "dataclasses" in text)
        or bool(re.search(rf"partial\(\s*[\w.]*{name}\b", text))
        or any(derived_names(text, [name]))
    )


def _may_pass(text: str, keyword: str) -> bool:
    before = (text[max(m.start() - 1, 0)] for m in re.finditer(rf"{keyword}\s*=[^=]", text))
    return any(character in " \t\n(," for character in before)


def _may_import(path: str, text: str, module_path: str) -> bool:
    stem = stem_of(module_path)
    folder = posixpath.dirname(module_path.removesuffix("/__init__.py"))
    parent = posixpath.basename(folder)
    if f"{parent}.{stem}" in text:
        return True
    for module, names in from_imports(text):
        if module.partition(".")[0] == stem or (module.endswith(parent) and stem in names):
            return True
        if module.startswith(".") and (is_within(path, folder) or stem in module):
            return True
    plain = re.findall(r"import ([\w., ]+)|import(?:_module|orskip)\(.(\w+)", text)
    return any(stem in re.findall(r"(?<![.\w])\w+", "".join(each)) for each in plain)
