"""Defaults that a dataclass refuses."""

import ast
from collections.abc import Iterator

from reviewbot.checks.slip.slip import Slip, shown
from reviewbot.impact.places import Clue
from reviewbot.lang.python.bindings import class_bindings
from reviewbot.lang.python.classes import class_value
from reviewbot.lang.python.decorators import decorator
from reviewbot.lang.python.module import called_name, dotted_name, keyword_value
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.prose import code

_DATACLASS = "dataclasses.dataclass"
_DISPLAYS = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp


def slips(resolver: Resolver, source: Source) -> Iterator[Slip]:
    for cls in source.module.nodes(ast.ClassDef):
        is_dataclass = decorator(resolver, class_value(source.path, cls), _DATACLASS)
        for field in cls.body if is_dataclass else ():
            if isinstance(field, ast.AnnAssign) and field.value:
                yield from _of_field(resolver, source, field, field.value)


def _of_field(
    resolver: Resolver, source: Source, field: ast.AnnAssign, value: ast.expr
) -> Iterator[Slip]:
    module, name = source.module, shown(source.module, field.target)
    default: ast.expr | None = value
    if isinstance(value, ast.Call) and called_name(value) == "field":
        default, factory = keyword_value(value, "default"), keyword_value(value, "default_factory")
        if isinstance(factory, _DISPLAYS | ast.Constant):
            yield Slip(
                "default-factory",
                field,
                f"The `default_factory` of {name} cannot be called.",
                "Building the class without this field raises `TypeError`.",
                f"Write {code(f'default_factory=lambda: {module.segment(factory)}')}.",
                raises=True,
            )
    if default is None or any(
        w in module.segment(field.annotation) for w in ("ClassVar", "InitVar")
    ):
        return
    callee = default.func if isinstance(default, ast.Call) else None
    is_builtin = isinstance(default, _DISPLAYS) or (
        callee is not None and dotted_name(callee) in ("list", "dict", "set")
    )
    cls = _unhashable(resolver, source, callee) if callee and not is_builtin else None
    if is_builtin or cls:
        since = " on Python 3.11 and later" if cls else ""
        yield Slip(
            "RUF009" if cls else "RUF008",
            field,
            f"The mutable default of {name} makes its dataclass raise{since}.",
            "Importing the file raises `ValueError: mutable default ... is not allowed`.",
            f"Write {code(f'field(default_factory=lambda: {module.segment(default)})')}.",
            raises=is_builtin,  # the project may run on an older Python
            elsewhere=Clue(f"`{cls.name}` has no hash.", cls.path, cls.line) if cls else None,
            group=f"Mutable defaults make a dataclass raise{since}.",
        )


def _unhashable(resolver: Resolver, source: Source, callee: ast.expr) -> Value | None:
    """A plain dataclass compares by value, and so loses its hash."""
    cls = resolver.evaluate(*source, callee)
    if not (isinstance(cls, Value) and isinstance(cls.node, ast.ClassDef)):
        return None
    made = decorator(resolver, cls, _DATACLASS)
    settings = {each.arg for each in getattr(made, "keywords", ())}
    is_plain = cls.node.decorator_list == [made] and settings <= {"kw_only", "slots", "repr"}
    return cls if is_plain and "__hash__" not in class_bindings(cls.node) else None
