"""The parameters of the `__init__` that a dataclass or a named tuple is given."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from reviewbot.lang.python.answers import per_class
from reviewbot.lang.python.bindings import class_bindings
from reviewbot.lang.python.calls import Parameters
from reviewbot.lang.python.module import called_name, string_value

_MARKER = re.compile(r"""["']?(?:\w+\.)?(ClassVar|KW_ONLY)\b""")


class Field(NamedTuple):
    name: str
    is_taken: bool  # by a generated `__init__`
    is_keyword_only: bool


def fields_of(node: ast.ClassDef, decorator: ast.expr | None = None) -> Sequence[Field]:
    """Each annotated name of a class's own body."""
    return _fields(node, option(decorator, "kw_only", default=False))


@per_class
def _fields(node: ast.ClassDef, is_keyword_only: bool) -> Sequence[Field]:
    found = []
    for name, bindings in class_bindings(node).items():
        for statement in (each.statement for each in bindings):
            if isinstance(statement, ast.AnnAssign):
                marker = _MARKER.match(ast.unparse(statement.annotation))
                is_keyword_only |= bool(marker and marker[1] == "KW_ONLY")
                field = statement.value if _is_field(statement.value) else None
                is_taken = not marker and option(field, "init", default=True)
                by_keyword = option(field, "kw_only", default=is_keyword_only)
                found.append(Field(name, is_taken, by_keyword))
    return found


def with_docstrings(cls: ast.ClassDef) -> Iterator[tuple[ast.AnnAssign, ast.expr | None]]:
    """Each annotated statement of a class's body, and the string that stands under it."""
    for field, following in zip_longest(cls.body, cls.body[1:]):
        if isinstance(field, ast.AnnAssign):
            below = following.value if isinstance(following, ast.Expr) else None
            yield field, below if string_value(below) else None


def parameters_of(fields: Sequence[Field], classes: Sequence[ast.ClassDef]) -> Parameters:
    """A default may come from any of the classes, since it is looked up as an attribute."""
    return Parameters(
        positional=tuple(each.name for each in fields if not each.is_keyword_only),
        keywords=tuple(each.name for each in fields),
        required=tuple(
            each.name for each in fields if not any(_gives(cls, each.name) for cls in classes)
        ),
    )


def option(call: ast.expr | None, name: str, *, default: bool) -> bool:
    """A flag of `dataclass(...)` or `field(...)`."""
    for each in call.keywords if isinstance(call, ast.Call) else ():
        if each.arg == name and isinstance(each.value, ast.Constant):
            return bool(each.value.value)
    return default


def _is_field(value: ast.expr | None) -> bool:
    return isinstance(value, ast.Call) and called_name(value).lower().endswith("field")


def _gives(cls: ast.ClassDef, name: str) -> bool:
    for binding in class_bindings(cls).get(name, ()):
        value = binding.value
        if isinstance(value, ast.Call) and called_name(value) == "field" and not value.args:
            if any(each.arg in (None, "default", "default_factory") for each in value.keywords):
                return True
        elif value or not isinstance(binding.statement, ast.AnnAssign):
            return True
    return False
