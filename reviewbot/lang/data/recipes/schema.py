"""The keys that a dataclass, a TypedDict or a pydantic class takes from a config."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from reviewbot.lang.data.recipes.setting import UNKNOWN, Setting
from reviewbot.lang.data.recipes.tree import Node, Section
from reviewbot.lang.python.classes import class_at, linearize
from reviewbot.lang.python.instances import annotated
from reviewbot.lang.python.module import called_name, string_value
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.lang.python.signatures import EMPTY_BASE, of_value

_TYPED_DICT = re.compile(r"typing(_extensions)?\.TypedDict")
_PYDANTIC = re.compile(r"pydantic(\.main|\.v1)?\.BaseModel|pydantic_settings\.BaseSettings")
_EXTRA = re.compile(r"""\bextra["']?\s*[=:]\s*(?:["']|[\w.]*Extra\.)(allow|forbid|ignore)""")
# With these, a pydantic class may take keys that are not its fields' names.
_REWRITES = re.compile(r"alias_generator|model_validator\(mode=.(before|wrap)|root_validator\(pre")
_CATCH_ALL = re.compile(r"extras?(_\w+)?|kwargs")
_SORTS = re.compile(r"fields\(cls\)|cls\.__(dataclass_fields|annotations)__")
_MAX_SECTIONS = 1_000

Extra = Literal["allow", "forbid", "ignore"]


class Field(NamedTuple):
    owner: Value
    statement: ast.AnnAssign
    is_required: bool  # loading fails without it, which it never does for a TypedDict


@dataclass(frozen=True)
class Schema:
    cls: Value
    kind: Literal["dataclass", "TypedDict", "pydantic class"]
    fields: dict[str, Field]  # by the key, so by an alias too
    extra: Extra  # what becomes of any other key


def schema_of(resolver: Resolver, cls: Value) -> Schema | None:
    """None for any other class, and for one whose fields are not all in the repository."""
    order = linearize(resolver, cls)
    foreign = [each for each in order if isinstance(each, str) and not EMPTY_BASE.fullmatch(each)]
    owners = [each for each in reversed(order) if isinstance(each, Value)]
    fields = {name: field for owner in owners for name, field in _declared(resolver, owner)}
    if not foreign:
        built = of_value(resolver, cls)
        if not (built and built.declared_in):
            return None
        required = built.parameters.required
        taken = {n: fields[n] for n in built.declared_in if n in fields}
        taken = {n: field._replace(is_required=n in required) for n, field in taken.items()}
        return Schema(
            cls, "dataclass", taken, "allow" if _keeps_others(owners, taken) else "forbid"
        )
    if all(map(_TYPED_DICT.fullmatch, foreign)):
        fields = {name: field._replace(is_required=False) for name, field in fields.items()}
        return Schema(cls, "TypedDict", fields, "ignore")
    if not all(map(_PYDANTIC.fullmatch, foreign)):
        return None
    text = "\n".join(ast.unparse(owner.node) for owner in owners if owner.node)
    if _REWRITES.search(text):
        return None
    for name, field in list(fields.items()):
        for alias in _aliases(field.statement):
            fields[name] = fields[alias] = field._replace(is_required=False)
    said: list[Extra] = _EXTRA.findall(text)
    return Schema(cls, "pydantic class", fields, said[-1] if said else "ignore")


def _keeps_others(owners: Iterable[Value], fields: Iterable[str]) -> bool:
    """Whether it has a field for further keys, and a way to be built that sorts the keys."""
    sources = (ast.unparse(owner.node) for owner in owners if owner.node)
    return any(map(_CATCH_ALL.fullmatch, fields)) and any(map(_SORTS.search, sources))


def class_of(resolver: Resolver, field: Field) -> Value | None:
    """The class of the repository that a field is annotated with."""
    source = Source(field.owner.path, resolver.tree.module(field.owner.path))
    found = annotated(resolver, source, field.statement.annotation)
    return found and found.cls


def section_of(resolver: Resolver, cls: Value) -> Section:
    """The keys of a structured config. No value is known, and one that is unknown takes any key."""
    sections = 0

    def section(of: Value, outer: tuple[Value, ...]) -> Section:
        nonlocal sections
        sections += 1
        schema = None if of in outer or sections > _MAX_SECTIONS else schema_of(resolver, of)
        items: dict[str, Node] = {}
        for name, field in schema.fields.items() if schema else ():
            inner, unknown = class_of(resolver, field), (field.owner.path, field.statement.lineno)
            items[name] = section(inner, (*outer, of)) if inner else Setting(UNKNOWN, *unknown)
        return Section(items, of.path, of.line, is_open=not schema or schema.extra == "allow")

    return section(cls, ())


def _declared(resolver: Resolver, owner: Value) -> Iterator[tuple[str, Field]]:
    for statement in class_at(resolver.tree.module(owner.path), owner.line).body:
        match statement:
            case ast.AnnAssign(ast.Name(name), annotation, value) if name != "model_config":
                written = ast.unparse(annotation)
                has_default = _gives_default(value) or "default" in written  # as in `Annotated`
                if "ClassVar" not in written:
                    yield name, Field(owner, statement, not has_default and name[0] != "_")


def _gives_default(value: ast.expr | None) -> bool:
    if isinstance(value, ast.Call) and called_name(value) == "Field":
        return any(ast.unparse(each) != "..." for each in value.args) or any(
            each.arg in (None, "default", "default_factory") for each in value.keywords
        )
    return value is not None


def _aliases(statement: ast.AnnAssign) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.keyword) and node.arg in ("alias", "validation_alias"):
            yield from filter(None, map(string_value, ast.walk(node.value)))
