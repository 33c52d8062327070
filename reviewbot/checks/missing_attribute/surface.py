"""The attributes that a class gives its instances."""

import ast
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from reviewbot.checks.missing_attribute.foreign import provided_by
from reviewbot.lang.python.bindings import class_bindings
from reviewbot.lang.python.classes import Ancestor, class_at, header_name, stores
from reviewbot.lang.python.module import (
    Module,
    called_name,
    decorator_names,
    dotted_name,
    last_name,
    per_module,
    string_value,
)
from reviewbot.lang.python.node_index import nodes_under
from reviewbot.lang.python.resolver import Resolver, Value

CONSTRUCTORS = ("__init__", "__post_init__")
ALWAYS_CALLED = (*CONSTRUCTORS, "forward", "__call__", "__len__", "__iter__", "__getitem__")
SETTERS = "setattr|__setattr__|register_buffer|register_parameter|register_module|add_module"
_TABLES = "__dict__|_modules|_parameters|_buffers"
_NAMES_BY_STRING = re.compile(rf"{SETTERS}|{_TABLES}|__slots__|vars\(|locals\(|__class__ =")
_ALLOWS_EXTRAS = re.compile(r"""extra["']?\s*[=:]\s*(["']|Extra\.)allow""")
_BORROWS = re.compile(r"\b([A-Z]\w*)\.\w+\(\s*self\s*[,)]|\n +(?P<m>\w+) = ([A-Z]\w*)\.(?P=m)\n")
_HANDS_ITSELF_ON = re.compile(
    r"\n +(?!self\.|\w{3}attr\(|[\w.]*(?:__|\.append|\.add)\()([\w.]+)\(\s*self\s*[,)]"
)
_ADDS_NOTHING = re.compile(
    r"(.*\.)?(dataclass|define|frozen|total_ordering|final|unique|deprecated|\w*register\w*)"
    r"|ray\.remote|pytest\.mark\.\w+|unittest\.\w+|(unittest\.)?mock\.patch.*|attrs?\.s"
)
_ANY = "*"


class Members(NamedTuple):
    """Those of one class, without its ancestors."""

    nodes: dict[str, ast.stmt | ast.expr]  # where each is first defined
    patterns: list[str]  # globs, for the names that it computes

    @property
    def is_open(self) -> bool:
        """Whether it may make any name at run time."""
        return _ANY in self.patterns

    def may_have(self, name: str) -> bool:
        shapes = (each for each in self.patterns if each != _ANY)
        return name in self.nodes or any(fnmatchcase(name, each) for each in shapes)


def members_of(resolver: Resolver, cls: Value) -> Members:
    return members(resolver.tree.module(cls.path), cls.line)


@per_module
def members(module: Module, line: int) -> Members:
    cls = class_at(module, line)
    found = Members({name: each[0].statement for name, each in class_bindings(cls).items()}, [])
    for name, assigned in stores(module, line).items():
        for store in assigned:
            if not isinstance(store.statement, ast.AugAssign):  # which reads it first
                found.nodes.setdefault(name, store.statement)
    text = text_of(module, cls)
    if found.nodes.keys() & {"__getattr__", "__getattribute__"} or _ALLOWS_EXTRAS.search(text):
        found.patterns.append(_ANY)
    elif _NAMES_BY_STRING.search(text):
        for key in _keys(module, cls):
            if literal := string_value(key):
                found.nodes.setdefault(literal, key)
            else:
                found.patterns.append(_pattern(key))
    return found


def text_of(module: Module, node: ast.stmt) -> str:
    return "\n".join(module.lines[node.lineno - 1 : node.end_lineno])


def class_text(resolver: Resolver, cls: Value) -> str:
    module = resolver.tree.module(cls.path)
    return text_of(module, class_at(module, cls.line))


def may_have(resolver: Resolver, order: Sequence[Ancestor], name: str) -> bool:
    """Whether one of these classes is known to define the name, or to compute such names."""
    for each in order:
        if isinstance(each, Value):
            if members_of(resolver, each).may_have(name):
                return True
        elif (has := provided_by(each)) and has(name):
            return True
    return False


def unknown_part(resolver: Resolver, order: Sequence[Ancestor]) -> str | None:
    """What may add any name: a base, a decorator, a metaclass, or code that it runs or borrows."""
    names = {(each if isinstance(each, str) else each.name).rpartition(".")[2] for each in order}
    for each in order:
        if isinstance(each, str):
            if not provided_by(each):
                return each
            continue
        module = resolver.tree.module(each.path)
        cls = class_at(module, each.line)
        decorators = (header_name(module, cls, node) for node in cls.decorator_list)
        parts = [
            *(name for name in decorators if not _ADDS_NOTHING.fullmatch(name)),
            *(ast.unparse(k) for k in cls.keywords if last_name(k.value) != "ABCMeta"),
            *([each.name] if members(module, each.line).is_open else []),
            *sorted(_lenders(module, each.line) - names),
        ]
        if parts:
            return parts[0]
    return None


def is_record(order: Sequence[Ancestor]) -> bool:
    """Whether its attributes are declared as fields."""
    return any(
        each.endswith(("BaseModel", "NamedTuple", "Enum"))
        if isinstance(each, str)
        else each.node is not None and "dataclass" in decorator_names(each.node)
        for each in order
    )


@per_module
def _lenders(module: Module, line: int) -> set[str]:
    """As in `Other.method(self)`, `method = Other.method`, and a constructor's `fill(self)`."""
    cls = class_at(module, line)
    found = {a or b for a, _, b in _BORROWS.findall(f"{text_of(module, cls)}\n")}
    for method in (each for each in cls.body if getattr(each, "name", "") in CONSTRUCTORS):
        found.update(_HANDS_ITSELF_ON.findall(text_of(module, method)))
    return found


def _keys(module: Module, cls: ast.ClassDef) -> Iterator[ast.expr]:
    """The names that it sets by string. Any other expression stands for a computed one."""
    # Unpickling restores only what the class had set.
    kept = (each for each in cls.body if getattr(each, "name", "") != "__setstate__")
    likely = (each for each in kept if _NAMES_BY_STRING.search(text_of(module, each)))
    for node in (node for each in likely for node in nodes_under(each)):
        match node:
            case ast.Call(callee, arguments) if re.fullmatch(SETTERS, last_name(callee)):
                on = callee.value if isinstance(callee, ast.Attribute) else None
                if arguments and _is_own(arguments[0]):
                    yield from arguments[1:2]
                elif on and (_is_own(on) or called_name(on) == "super"):
                    yield arguments[0] if arguments else node
            case ast.Subscript(table, key, ast.Store()) if _is_table(table):
                yield key
            case ast.Call(ast.Attribute(table, "update" | "setdefault")) if _is_table(table):
                yield node
            case ast.Attribute(on, "__dict__" | "__class__", ast.Store()) if _is_own(on):
                yield node
            case ast.Assign([ast.Name("__slots__")], value):
                yield from getattr(value, "elts", [value])


def _is_own(node: ast.expr) -> bool:
    return dotted_name(node) in ("self", "cls", "self.__class__")


def _is_table(node: ast.expr) -> bool:
    match node:
        case ast.Attribute(on, table):
            return _is_own(on) and bool(re.fullmatch(_TABLES, table))
        case ast.Call(ast.Name("vars" | "locals"), arguments):
            return all(map(_is_own, arguments))
    return False


def _pattern(key: ast.expr) -> str:
    parts = [string_value(each) for each in key.values] if isinstance(key, ast.JoinedStr) else []
    return "".join(each or _ANY for each in parts) if any(parts) else _ANY
