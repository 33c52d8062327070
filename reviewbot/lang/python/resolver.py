"""Follow an import or a dotted name to what it stands for.

An answer is what was found, or `Missing`, or None where the files cannot tell.
"""

import ast
import posixpath
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from reviewbot.lang.python import finder
from reviewbot.lang.python.answers import Answers
from reviewbot.lang.python.bindings import (
    Binding,
    Reference,
    effective,
    module_bindings,
    visible,
)
from reviewbot.lang.python.exports import dynamic_names
from reviewbot.lang.python.finder import Location, Root
from reviewbot.lang.python.module import Definition, Module, dotted_name, per_module
from reviewbot.lang.python.skim import definition_line
from reviewbot.lang.python.stars import Stars
from reviewbot.lang.python.tree import Tree
from reviewbot.repo.snapshot import Snapshot

_MAX_NESTING = 40


@dataclass(frozen=True)
class Value:
    """Something that a file binds. With no node, only that much is known."""

    path: str
    name: str
    line: int
    node: Definition | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Missing:
    kind: Literal["module", "name", "keyword"]
    name: str
    owner: Location | Value | None  # where it was looked for; None for a top-level module
    position: int = 0  # among the parts of the reference
    is_certain: bool = True  # False where an installed package could supply it
    is_typing_only: bool = False  # it is bound, but only under `TYPE_CHECKING`


Answer = Location | Value | Missing | None


class Source(NamedTuple):
    path: str
    module: Module


def resolver_of(snapshot: Snapshot, about: str = "") -> "Resolver":
    """The shared resolver of a snapshot, which sees into no submodule."""
    return snapshot.derive(_plain_resolver, about)


def _plain_resolver(snapshot: Snapshot, about: str) -> "Resolver":
    return Resolver(snapshot.derive(Tree), about)


class Resolver:
    """Its methods raise `Unreadable` if a file on the way cannot be read.

    A file without the word `about` is not parsed for a name, unless it may only pass the name on.
    """

    def __init__(self, tree: Tree, about: str = "") -> None:
        self.tree = tree
        self.stars = Stars(tree, self.lookup)
        self._about = about
        # For `classes.linearize`: the ancestors of a class, by its node and its path.
        self.ancestors = WeakKeyDictionary[ast.AST, dict[str, list[Value | str]]]()
        self._lookups: Answers[tuple[str, Reference, bool], Answer] = Answers()
        self._members: Answers[tuple[Location, str, bool], Answer] = Answers()
        self._open: set[tuple[Location, str, bool]] = set()
        self._cycles = 0

    def source(self, path: str) -> Source:
        return Source(path, self.tree.module(path))

    def lookup(self, importer: str, reference: Reference, *, follow: bool = True) -> Answer:
        """Without `follow`, the last name is only shown to exist, which seldom needs a parse."""
        key = (importer, reference, follow)
        with suppress(KeyError):
            return self._lookups[key]
        answer = self._lookup(importer, reference, follow)
        if not self._open:
            self._lookups[key] = answer
        return answer

    def _lookup(self, importer: str, reference: Reference, follow: bool) -> Answer:
        if reference.level:
            package = finder.package_at(self.tree, importer, reference.level)
            if package is None:
                return None
            answer, _ = self._walk(package, reference, 0, follow)
            # Outside a package, the file may be meant to be copied into one.
            if isinstance(answer, Missing) and not (
                finder.is_in_package(self.tree, package.folder or "") or answer.kind == "name"
            ):
                return replace(answer, is_certain=False)
            return answer
        doubts = [Missing("module", reference.module[0], None, is_certain=False)]
        for tier in finder.roots(self.tree, importer, reference.module[0]):
            answers = [self._under(root, reference, follow) for root in tier]
            misses = [each for each in answers if isinstance(each, Missing)]
            if others := [each for each in answers if not isinstance(each, Missing)]:
                return _agreed(others) if follow else next(filter(None, others), None)
            if certain := [each for each in misses if each.is_certain]:
                return max(certain, key=lambda each: each.position)
            doubts += misses
        return max(doubts, key=lambda each: each.position)

    def module_file(self, importer: str, reference: Reference) -> str | None:
        """The file of the module that a reference starts with, if the tree surely holds it."""
        found = self.lookup(importer, reference._replace(names=()), follow=False)
        return found.file if isinstance(found, Location) else None

    def evaluate(self, path: str, module: Module, node: ast.expr) -> Answer:
        """What a dotted name stands for at the place where it is written."""
        if (dotted := dotted_name(node)) is None:
            return None
        first, *rest = dotted.split(".")
        return self._named(path, module, visible(module, node, first), first, rest)

    def global_name(self, path: str, dotted: str) -> Answer:
        """What a dotted name stands for at the top level of a file."""
        first, *rest = dotted.split(".")
        return self._named(path, self.tree.module(path), None, first, rest)

    def member(self, owner: Location, name: str, *, follow: bool = True) -> Answer:
        """An attribute of a module, or a module of a package."""
        key = (owner, name, follow)
        with suppress(KeyError):
            return self._members[key]
        if key in self._open or len(self._open) > _MAX_NESTING:
            self._cycles += 1
            return None
        self._open.add(key)
        cycles = self._cycles
        try:
            answer = self._member(owner, name, follow)
        finally:
            self._open.remove(key)
        if cycles == self._cycles or not self._open:  # within a cycle, it is not the last word
            self._members[key] = answer
        return answer

    def _under(self, root: Root, reference: Reference, follow: bool) -> Answer:
        top = finder.child(self.tree, root.folder, reference.module[0])
        if top is None:
            return None
        answer, chain = self._walk(top, reference, 1, follow)
        if root.trust == "namesake":
            unsure = Missing("module", reference.module[0], None, is_certain=False)
            return unsure if isinstance(answer, Missing) else None
        if isinstance(answer, Missing) and not finder.owns(self.tree, root, chain, reference.parts):
            return replace(answer, is_certain=False)
        return answer

    def _walk(
        self, start: Location, reference: Reference, skip: int, follow: bool
    ) -> tuple[Answer, list[Location]]:
        chain, parts = [start], reference.parts
        for position, name in list(enumerate(parts))[skip:]:
            owner, is_last = chain[-1], position == len(parts) - 1
            if self.tree.kind(owner.path) == "opaque":
                return None, chain
            answer: Answer
            if position < len(reference.module):
                answer = self._child(owner, name) or Missing("module", name, owner)
            else:
                answer = self.member(owner, name, follow=follow or not is_last)
            if isinstance(answer, Missing):
                if finder.may_be_hooked(self.tree, chain, name):
                    return None, chain
                return replace(answer, position=position), chain
            if not isinstance(answer, Location):
                return (answer if is_last or not follow else None), chain
            chain.append(answer)
        return chain[-1], chain

    def _child(self, owner: Location, name: str) -> Location | None:
        return None if owner.folder is None else finder.child(self.tree, owner.folder, name)

    def _member(self, owner: Location, name: str, follow: bool) -> Answer:
        submodule = self._child(owner, name)
        if owner.file is None:
            return submodule or (None if _is_dunder(name) else Missing("module", name, owner))
        path, text = owner.file, self.tree.text(owner.file)
        if submodule and (not follow or name not in text):
            return submodule
        if not follow and (line := definition_line(text, name)):
            return Value(path, name, line)
        if self._about and owner.folder is None and self._about not in text.lower():
            return None
        module = self.tree.module(path)
        bindings = [
            each
            for each in module_bindings(module).get(name, ())
            if not self._imports_from(owner, each, name)
        ]
        if real := [each for each in bindings if not each.is_typing_only]:
            here = Value(path, name, real[0].statement.lineno)
            if not follow or _may_be_overwritten(module, real):
                return here
            return self._bound(path, module, real, name, []) or here
        if submodule:
            return submodule
        starred = self._starred(path, name, follow)
        if not isinstance(starred, Missing):
            return starred
        served = dynamic_names(module)
        if served is None or (_is_dunder(name) and name not in ("__version__", "__all__")):
            return None
        if name in served:
            return Value(path, name, module_bindings(module)["__getattr__"][0].statement.lineno)
        return Missing("name", name, owner, is_typing_only=bool(bindings) or starred.is_typing_only)

    def _imports_from(self, package: Location, binding: Binding, name: str) -> bool:
        """Whether this is a package's `from . import name`, which proves nothing by itself."""
        reference = binding.imported
        if not (reference and package.file and package.folder and reference.names == (name,)):
            return False
        if reference.level:
            return reference.level == 1 and not reference.module
        return f"/{package.folder}".endswith("/" + "/".join(reference.module)) and (
            self.lookup(package.file, reference._replace(names=())) == package
        )

    def _starred(self, path: str, name: str, follow: bool) -> Answer:
        answer: Answer = Missing("name", name, None)
        for _, source in reversed(self.stars.sources(path)):
            if source is None:
                answer = None
            if not (source and source.file):
                continue
            exported = self.stars.taken_from(source.file)
            if exported is not None and name not in exported:
                continue
            exporter = self.tree.module(source.file)
            if name.startswith("_") and "__all__" not in module_bindings(exporter):
                continue
            found = self.member(source, name, follow=follow)
            if isinstance(found, Missing):
                continue
            if found:
                return found
            answer = None
        return answer

    def _named(
        self, path: str, module: Module, local: list[Binding] | None, name: str, rest: list[str]
    ) -> Answer:
        if local is not None:
            return self._bound(path, module, local, name, rest, is_local=True)
        if bindings := module_bindings(module).get(name):
            if _may_be_overwritten(module, bindings):
                return None
            return self._bound(path, module, bindings, name, rest)
        starred = None if rest else self._starred(path, name, True)
        return None if isinstance(starred, Missing) else starred

    def _bound(
        self,
        path: str,
        module: Module,
        bindings: Sequence[Binding],
        name: str,
        rest: list[str],
        *,
        is_local: bool = False,
    ) -> Location | Value | None:
        binding = effective(bindings)
        answer: Answer = None
        if binding is None:
            return None
        if reference := binding.imported:
            answer = self.lookup(path, reference._replace(names=(*reference.names, *rest)))
        elif isinstance(binding.node, Definition) and not rest:
            answer = _value(module, path, name, binding.node)
        elif is_local or binding.is_deferred:
            return None
        elif binding.value and (alias := dotted_name(binding.value)):
            first, *others = alias.split(".")
            answer = self.member(Location(path, None), first)
            for part in (*others, *rest):
                answer = self.member(answer, part) if isinstance(answer, Location) else None
            if isinstance(answer, Value) and answer.node is None:
                return None  # only a module, a class or a function is known by its aliases
        return None if isinstance(answer, Missing) else answer


@per_module
def _value(_: Module, path: str, name: str, node: Definition) -> Value:
    """Its module holds it, so that `Answers` finds it for as long as that stays parsed."""
    return Value(path, name, node.lineno, node)


def stem_of(path: str) -> str:
    """The last part of a module's name."""
    return posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))


def _may_be_overwritten(module: Module, bindings: Iterable[Binding]) -> bool:
    last = max(each.statement.lineno for each in bindings)
    stars = module_bindings(module).get("*", ())
    return any(star.statement.lineno > last for star in stars) and not any(
        each.imported for each in bindings
    )


def _agreed(answers: Sequence[Answer]) -> Answer:
    return answers[0] if len(set(answers)) == 1 else None


def _is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")
