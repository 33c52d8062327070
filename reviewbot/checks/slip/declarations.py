"""The strings that a variable, a field or an option is declared to take."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.lang.python.annotations import named_class
from reviewbot.lang.python.arguments import arguments
from reviewbot.lang.python.bindings import bindings_of, class_bindings
from reviewbot.lang.python.classes import class_at, linearize, stores
from reviewbot.lang.python.homes import locate
from reviewbot.lang.python.instances import annotated, instance_of
from reviewbot.lang.python.module import keyword_value, last_name, string_value
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_WRAPPERS = ("Optional", "Union", "NotRequired", "Required", "Final", "Literal")
_MAX_STEPS = 6


class Declaration(NamedTuple):
    name: str
    path: str
    line: int
    values: frozenset[str] | None  # None if it takes any
    is_option: bool = False
    enum: Value | None = None  # its type, whose members equal no string
    is_text: bool = False  # it is annotated as a string


def key_of(node: ast.expr) -> tuple[ast.expr, str] | None:
    """The holder and the name in `a.name`, `a["name"]`, `a.get("name")` and `getattr`."""
    match node:
        case (
            ast.Attribute(holder, name)
            | ast.Subscript(holder, ast.Constant(str(name)))
            | ast.Call(ast.Attribute(holder, "get"), [ast.Constant(str(name)), *_])
            | ast.Call(ast.Name("getattr"), [holder, ast.Constant(str(name)), *_])
        ):
            return holder, name
    return None


def declaration_of(
    resolver: Resolver, source: Source, node: ast.expr, steps: int = 0
) -> Declaration | None:
    """By the annotation that it leads to."""
    if steps > _MAX_STEPS:
        return None
    if isinstance(node, ast.Name):
        bindings = bindings_of(source.module, node, node.id)
        if len(bindings) != 1:
            return None
        value = bindings[0].value
        if annotation := bindings[0].annotation:
            return _annotated(resolver, source, node.id, annotation)
        return declaration_of(resolver, source, value, steps + 1) if value else None
    if not (key := key_of(node)) or not (holder := instance_of(resolver, source, key[0])):
        return None
    for cls in linearize(resolver, holder.cls):
        if isinstance(cls, Value):
            home = resolver.source(cls.path)
            for each in class_bindings(class_at(home.module, cls.line)).get(key[1], ()):
                annotation = each.annotation
                return _annotated(resolver, home, key[1], annotation) if annotation else None
            match stores(home.module, cls.line).get(key[1]):
                case [only] if only.annotation:
                    return _annotated(resolver, home, key[1], only.annotation)
                case [only] if only.value:
                    return declaration_of(resolver, home, only.value, steps + 1)
                case [_, *_]:
                    return None
    return None


def declarations(resolver: Resolver, path: str, names: set[str]) -> Iterator[Declaration]:
    """The fields and options of a file that have these names."""
    source = Source(path, module := resolver.tree.module(path))
    for cls in module.nodes(ast.ClassDef):
        for field in cls.body:
            if isinstance(field, ast.AnnAssign) and (name := last_name(field.target)) in names:
                yield _annotated(resolver, source, name, field.annotation)
    for argument in arguments(module):
        if argument.dest and argument.dest in names:
            call = argument.node
            values = _choices(keyword_value(call, "choices"))
            # The default is not checked against the choices.
            if values and (default := string_value(keyword_value(call, "default"))) is not None:
                values |= {default}
            yield Declaration(argument.dest, path, call.lineno, values, is_option=True)


def namesakes(resolver: Resolver, name: str) -> list[Declaration]:
    """Those in the files that restrict anything at all."""
    field = re.compile(rf"\b{re.escape(name)}: .*Literal\[")
    flag = re.compile(f"[\"']--{re.escape(name).replace('_', '[-_]')}[\"']")
    found: list[Declaration] = []
    for path in resolver.tree.snapshot.derive(_restricting_files):
        text = resolver.tree.text(path)
        if (f"{name}: " in text and field.search(text)) or flag.search(text):
            found += declarations(resolver, path, {name})
    return found


def _restricting_files(snapshot: Snapshot) -> list[str]:
    return search(snapshot, ["Literal[", "choices="], ["*.py"], words=False).paths


def _choices(node: ast.expr | None) -> frozenset[str] | None:
    if not isinstance(node, ast.List | ast.Tuple | ast.Set):
        return None
    if not all(isinstance(each, ast.Constant) for each in node.elts):
        return None
    return frozenset(v for v in map(string_value, node.elts) if v is not None) or None


def _annotated(resolver: Resolver, source: Source, name: str, annotation: ast.expr) -> Declaration:
    values = _literals(resolver, source, annotation, 0) or None
    instance = None if values else annotated(resolver, source, annotation)
    is_text = bool(values) or named_class(annotation) == ("str", False)
    found = Declaration(name, source.path, annotation.lineno, values, is_text=is_text)
    # With that setting, pydantic stores the member's value.
    if (
        instance
        and is_plain_enum(resolver, instance.cls)
        and "use_enum_values" not in source.module.source
    ):
        return found._replace(values=frozenset(), enum=instance.cls)
    return found


def is_plain_enum(resolver: Resolver, cls: Value) -> bool:
    return (
        isinstance(cls.node, ast.ClassDef)
        and not cls.node.keywords
        and "__eq__" not in class_bindings(cls.node)
        and linearize(resolver, cls)[1:] == ["enum.Enum"]
    )


def _literals(
    resolver: Resolver, source: Source, node: ast.expr, steps: int, *, is_inside: bool = False
) -> frozenset[str] | None:
    match node:
        case ast.Constant(str(value)):
            return frozenset([value]) if is_inside else None
        case ast.Constant():
            return frozenset()
        case ast.BinOp(left, ast.BitOr(), right):
            parts = [left, right]
        case ast.Subscript(outer, inner) if last_name(outer) in _WRAPPERS:
            parts = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            is_inside = last_name(outer) == "Literal"
        case ast.Name() if steps < _MAX_STEPS and not resolver.tree.holder(source.path)[0]:
            home = locate(resolver.tree.snapshot, source, node)
            alias = home.bindings[0].value if home and len(home.bindings) == 1 else None
            return _literals(resolver, home.source, alias, steps + 1) if home and alias else None
        case _:
            return None
    found = [_literals(resolver, source, each, steps + 1, is_inside=is_inside) for each in parts]
    return None if None in found else frozenset().union(*filter(None, found))
