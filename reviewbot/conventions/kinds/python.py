"""Forbid a Python call, import, base class or decorator, with names resolved."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from reviewbot.config import Table
from reviewbot.conventions.schema import Convention
from reviewbot.lang.python.bindings import bindings_of, module_bindings
from reviewbot.lang.python.module import Module, import_prefix, read_module, uncalled
from reviewbot.prose import code
from reviewbot.repo.novelty import unmatched
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, step


class Argument(Table):
    """Narrows `call` to calls that pass this argument."""

    position: int | None = Field(default=None, ge=1)
    keyword: str | None = None
    allow: tuple[str, ...] = ()  # values, as source, that are fine

    @model_validator(mode="after")
    def _is_named(self) -> Self:
        if self.position is None and self.keyword is None:
            raise ValueError("needs `position` or `keyword`")
        return self

    def is_passed_by(self, call: ast.Call) -> bool:
        values = [each.value for each in call.keywords if each.arg and each.arg == self.keyword]
        values += call.args[self.position - 1 : self.position] if self.position else []
        return any(ast.unparse(value) not in self.allow for value in values)


class _Use(NamedTuple):
    path: str
    first: int
    last: int  # an exempting comment may be on any of these lines
    source: str  # normalised, so that reformatting does not make it new
    sentence: str


class PythonConvention(Convention):
    call: tuple[str, ...] = ()
    argument: Argument | None = None
    imports: tuple[str, ...] = Field(default=(), alias="import")
    base: tuple[str, ...] = ()
    decorator: tuple[str, ...] = ()
    inside_function: bool = False

    needs_one_of = "call", "imports", "base", "decorator"

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.argument and not self.call:
            raise ValueError("`argument` needs `call`")
        return self

    def check(self, context: Context) -> Iterator[Fault]:
        added: list[_Use] = []
        for file in self.files(context):
            if file.path.endswith(".py"):
                with context.reading():
                    uses = self._uses(context.head, file.path)
                    if uses and self.covers(file.old_file):
                        # Put the untouched ones first, so that those are the ones to cancel.
                        edited = context.change.added_lines(file)
                        uses.sort(
                            key=lambda use: not edited.isdisjoint(range(use.first, use.last + 1))
                        )
                        before = self._uses(context.base, file.old_path or "")
                        uses = unmatched(uses, before, _identity)
                    added += uses
        for use in unmatched(added, self._taken_out(context) if added else (), _identity):
            seen = step(use.sentence, context.head, use.path, use.first)
            yield self.fault(context, seen, path=use.path, line=use.first, symbol=use.source)

    def _taken_out(self, context: Context) -> Iterator[_Use]:
        """Uses that left a file, and so may be the ones that turn up in another."""
        for file in context.change.changed(".py"):
            if file.old_file and self.covers(file.old_file):
                with context.reading():
                    before = self._uses(context.base, file.old_file)
                    stays = before and self.covers(file.new_file)
                    after = self._uses(context.head, file.path) if stays else []
                    yield from unmatched(before, after, _identity)

    def _uses(self, snapshot: Snapshot, path: str) -> list[_Use]:
        return list(snapshot.derive(self._find_uses, path))

    def _find_uses(self, snapshot: Snapshot, path: str) -> list[_Use]:
        if not path.endswith(".py") or not self._may_occur_in(snapshot.text(path)):
            return []
        module = read_module(snapshot, path)
        uses = [
            _Use(path, node.lineno, last or node.lineno, source, sentence)
            for node, last, source, sentence in self._candidates(module, path)
            if not self.inside_function or module.enclosing_function(node)
        ]
        return [use for use in uses if not self.is_exempt(snapshot, path, use.first, use.last)]

    def _may_occur_in(self, source: str) -> bool:
        """Spares parsing a file that lacks the literal parts of every name."""
        names = (*self.call, *self.imports, *self.base, *self.decorator)
        return any(
            "[" in name
            or all(part in source for part in re.split(r"[*?]", name.rpartition(".")[2]))
            for name in names
        ) or bool(self.imports and "from ." in source)

    def _candidates(
        self, module: Module, path: str
    ) -> Iterator[tuple[ast.expr | ast.stmt, int | None, str, str]]:
        def named(node: ast.expr, patterns: Sequence[str]) -> str | None:
            names = (_absolute(name, path) for name in _meanings(module, node, patterns))
            return next((name for name in names if _is_among(name, patterns)), None)

        for call in module.nodes(ast.Call) if self.call else ():
            if named(call.func, self.call) and (
                not self.argument or self.argument.is_passed_by(call)
            ):
                source = ast.unparse(call)
                yield call, call.end_lineno, source, f"This change adds the call {code(source)}."
        for owner in module.nodes(ast.ClassDef) if self.base else ():
            for base in owner.bases:
                if name := named(
                    base.value if isinstance(base, ast.Subscript) else base, self.base
                ):
                    sentence = f"This change derives {code(owner.name)} from {code(name)}."
                    yield owner, base.end_lineno, f"{owner.name}({name})", sentence
        for target in module.definitions() if self.decorator else ():
            for each in target.decorator_list:
                if name := named(uncalled(each), self.decorator):
                    sentence = f"This change decorates {code(target.name)} with {code(name)}."
                    yield each, target.lineno, f"@{name} {target.name}", sentence
        for statement in module.import_statements() if self.imports else ():
            for name in _imported_by(statement, path):
                # Forbidding a package forbids all that is in it.
                if _is_among(name, [*self.imports, *(f"{each}.*" for each in self.imports)]):
                    sentence = f"This change imports {code(name)}"
                    where = " inside a function." if self.inside_function else "."
                    yield statement, statement.end_lineno, f"import {name}", sentence + where


def _identity(use: _Use) -> str:
    return use.source


def _is_among(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _meanings(module: Module, node: ast.expr, patterns: Sequence[str]) -> list[str]:
    """Dotted names that also run through calls and subscripts: `cfg[].get` for `cfg["a"].get`."""
    suffix = ""
    while not isinstance(node, ast.Name):
        if isinstance(node, ast.Attribute):
            suffix, node = f".{node.attr}{suffix}", node.value
        elif isinstance(node, ast.Subscript):
            node, suffix = node.value, f"[]{suffix}"
        elif isinstance(node, ast.Call):
            node, suffix = node.func, f"(){suffix}"
        else:
            return [f"?{suffix}"]
    # Scopes are slow to work out, and the last word rules out nearly every name.
    _, dot, last = suffix.rpartition(".")
    if dot and not any(_may_end_in(pattern, last) for pattern in patterns):
        return []
    bindings = bindings_of(module, node, node.id)
    if not bindings:
        # A wildcard would match any name at all that a star import might bring.
        stars = (each.imported for each in module_bindings(module).get("*", ()))
        starred = (f"{star._replace(names=(node.id,))}{suffix}" for star in stars if star)
        return [node.id + suffix, *(name for name in starred if name in patterns)]
    imported = [str(each.imported) for each in bindings if each.imported]
    if not imported and not suffix and node.id in vars(builtins):
        return []  # the file's own `eval` is not Python's
    return [name + suffix for name in imported or [node.id]]


def _may_end_in(pattern: str, word: str) -> bool:
    last = pattern.rpartition(".")[2]
    return last == word or any(mark in last for mark in "*?[]")


def _imported_by(statement: ast.Import | ast.ImportFrom, path: str) -> list[str]:
    prefix = import_prefix(statement) if isinstance(statement, ast.ImportFrom) else ""
    return [_absolute(prefix + alias.name, path) for alias in statement.names]


def _absolute(name: str, path: str) -> str:
    level = len(name) - len(name.lstrip("."))
    package = path.removeprefix("src/").split("/")[:-level]
    return ".".join([*package, name[level:]]) if level else name
