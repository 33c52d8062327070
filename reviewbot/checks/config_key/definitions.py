"""What the change does to the Python that a config may name or be loaded into."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from reviewbot.lang.layout import is_test_module
from reviewbot.lang.python.bindings import class_bindings, module_bindings
from reviewbot.lang.python.calls import Parameters
from reviewbot.lang.python.fields import fields_of, parameters_of
from reviewbot.lang.python.module import Definition, Function, Module, read_module
from reviewbot.lang.python.resolver import stem_of
from reviewbot.repo.change import FileChange
from reviewbot.rule import Context


class Reshaped(NamedTuple):
    """A class at the head that takes less than it did, or requires more."""

    path: str
    node: ast.ClassDef
    lost: set[str]  # fields, and parameters of its methods
    required: set[str]  # fields that are newly so


@dataclass
class Altered:
    # Pieces of the dotted paths to what is gone, takes less or requires more, such as `.Class`.
    pieces: set[str] = field(default_factory=set)
    classes: list[Reshaped] = field(default_factory=list)

    def add(self, context: Context, file: FileChange) -> None:
        old, new = file.old_file, file.new_file
        if not (old and old.endswith(".py")) or is_test_module(old):
            return
        if old != new:
            self.pieces |= {f"{stem_of(old)}.", f"{stem_of(old)}:"}
        if new and new.endswith(".py") and file.old != file.new:
            with context.reading():
                _compare(self, new, read_module(context.base, old), read_module(context.head, new))


def _compare(altered: Altered, path: str, before: Module, after: Module) -> None:
    news = module_bindings(after)
    for name, bindings in module_bindings(before).items():
        old = bindings[-1].node
        # A definition may be exported from elsewhere too, which an import or a constant seldom is.
        owner = "" if isinstance(old, Definition) else stem_of(path)
        pieces = {f"{owner}.{name}", f"{owner}:{name}"}
        if name not in news:
            altered.pieces |= pieces
            continue
        new = news[name][-1].node
        if not (isinstance(old, Definition) and isinstance(new, Definition)):
            continue
        lines = before.lines[old.lineno - 1 : old.end_lineno]
        if lines == after.lines[new.lineno - 1 : new.end_lineno]:
            continue
        was, now = dict(_shapes(old)), dict(_shapes(new))
        if any(part not in now or _is_narrower(now[part], was[part]) for part in was):
            altered.pieces |= pieces
            if isinstance(new, ast.ClassDef):
                kept = was.keys() & now.keys()
                lost = {k for p in kept for k in was[p].keywords if k not in now[p].keywords}
                required = {*now[""].required} - {*was[""].required}
                altered.classes.append(Reshaped(path, new, lost, required))


def _shapes(node: ast.AST) -> Iterator[tuple[str, Parameters]]:
    """What a function takes, or a class's fields and each of its ways of being built."""
    if isinstance(node, Function):
        yield "", Parameters.of(node, is_bound=False)
    elif isinstance(node, ast.ClassDef):
        yield "", parameters_of(fields_of(node), [node])
        for name, bindings in class_bindings(node).items():
            method = bindings[-1].node
            if isinstance(method, Function) and (name == "__init__" or _needs_no_instance(method)):
                yield name, Parameters.of(method, is_bound=False)


def _needs_no_instance(method: Function) -> bool:
    marks = map(ast.unparse, method.decorator_list)
    return any(mark in ("classmethod", "staticmethod") for mark in marks)


def _is_narrower(now: Parameters, was: Parameters) -> bool:
    takes_less = not now.takes_any and (was.takes_any or not {*was.keywords} <= {*now.keywords})
    return takes_less or not {*now.required} <= {*was.required}
