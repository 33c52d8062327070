"""A function that is used where its result was meant, and a property that is called."""

import ast
import re
from collections.abc import Callable, Iterator, Set

from reviewbot.checks.slip.slip import Slip, is_tested, shown
from reviewbot.impact.edits import edited_between
from reviewbot.impact.places import Clue
from reviewbot.impact.sides import Sides
from reviewbot.lang.python.bindings import bindings_of, class_bindings, spelling
from reviewbot.lang.python.classes import linearize, subclasses
from reviewbot.lang.python.instances import instance_of
from reviewbot.lang.python.module import Function, Module, decorator_names, last_name
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.lang.python.sources import changed_python

_OF_PACKAGES = re.compile(
    r"torch\.((cuda|distributed)\.(is_\w+|get_rank|get_world_size|device_count|current_device)"
    r"|is_(grad|autocast)_enabled)"
    r"|(transformers|accelerate|peft|trl|diffusers)\.(\w+\.)*is_\w+_(available|enabled)"
)
# Not `is_floating_point`, which a dtype has as an attribute.
_OF_TENSORS = ("is_contiguous", "is_coalesced")
_ASKS = re.compile(
    r"_*(is|has|have|should|can|needs?|supports?|uses?|get)_|\w+_(enabled|available)"
)
_PLAIN = {"staticmethod", "classmethod", "cache", "lru_cache"}
_OF_A_PROPERTY = {"property", "cached_property", "setter", "deleter"}
_NOT_CALLABLE = re.compile(
    r"(?i)(bool|int|float|str|list|dict|set|tuple|(torch\.)?tensor)(\[.*\])?"
)
_NEEDS_A_NUMBER = (
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Pow),
    *(ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)
_RAISES = "Using a function as a number raises `TypeError`."
_Kind = Callable[[ast.AST], bool]


def converted(sides: Sides) -> set[str]:
    """The names that the change turns from properties into methods, or the other way."""
    change, names = sides.context.change, set()
    for file in changed_python(change):
        with sides.reading():
            if not (was := file.old_file):
                continue
            if _properties(change.base.text(was)) != _properties(change.head.text(file.path)):
                modules = sides.base.tree.module(was), sides.head.tree.module(file.path)
                names |= {
                    new.name
                    for _, old, new in edited_between(*modules)
                    if old and new and _is_property(old) != _is_property(new)
                }
    return names


def _properties(text: str) -> set[str]:
    return set(re.findall(r"property\s+def (\w+)", text))


def slips(resolver: Resolver, path: str, words: Set[str], turned: Set[str]) -> Iterator[Slip]:
    source = Source(path, module := resolver.tree.module(path))
    nodes: list[ast.expr] = [each for each in module.nodes(ast.Name) if each.id in words]
    nodes += (each for each in module.nodes(ast.Attribute) if each.attr in words)
    properties = turned | _properties(module.source)
    for node in nodes:
        name, found = last_name(node), None
        if name in properties and isinstance(node, ast.Attribute):
            yield from _called_property(resolver, source, node, is_turned=name in turned)
        if not (effect := _misuse(module, node)):
            continue
        # This spares reading other files.
        is_likely = name in turned or _ASKS.match(name) or f"def {name}(" in module.source
        if not (
            _OF_PACKAGES.fullmatch(spelling(module, node))
            or (name in _OF_TENSORS and _is_foreign_member(module, node))
            or (is_likely and (found := _function(resolver, source, node)))
        ):
            continue
        yield Slip(
            "uncalled",
            node,
            f"{shown(module, node)} is a function, and is not called.",
            effect,
            "Call it.",
            raises=effect == _RAISES,
            replacement=f"{module.segment(node)}()",
            elsewhere=Clue("It is defined here.", found.path, found.line) if found else None,
            group=f"`{name}` is a function, and is not called.",
        )


def _called_property(
    resolver: Resolver, source: Source, node: ast.Attribute, *, is_turned: bool
) -> Iterator[Slip]:
    module, call = source.module, source.module.parent(node)
    if not (isinstance(call, ast.Call) and call.func is node) or call.args or call.keywords:
        return
    if not (found := _member(resolver, source, node, _is_property)):
        return
    returns = getattr(found.node, "returns", None)
    gives = ast.unparse(returns) if returns else ""
    is_sure = bool(_NOT_CALLABLE.fullmatch(gives))
    # Whatever it gives, a call that was written for the method means that value itself.
    if is_sure or (is_turned and not re.search(r"(?i)callable|\btype\b", gives)):
        yield Slip(
            "called-property",
            call,
            f"{shown(module, node)} is a property, and is called.",
            "This calls its value, which raises `TypeError` unless that is a function.",
            "Drop the parentheses.",
            raises=is_sure,
            replacement=module.segment(node),
            elsewhere=Clue("It is defined here.", found.path, found.line),
            group=f"`{node.attr}` is a property, and is called.",
        )


def _misuse(module: Module, node: ast.expr) -> str | None:
    match parent := module.parent(node):
        case ast.Compare(_, [op]) | ast.BinOp(op=op) | ast.AugAssign(op=op) if (
            type(op) in _NEEDS_A_NUMBER
        ):
            return _RAISES
        case ast.BinOp(left, ast.Mod()) if left is node:  # on the right, it may fill a format
            return _RAISES
        case ast.Compare(_, [_], [ast.Constant(int() | float() | str())]):
            return "A function equals no such value."
    # `assert f` shows that an import worked, and `f and f()` that there is one.
    is_probe = isinstance(parent, ast.Assert) and isinstance(node, ast.Name)
    if not is_probe and is_tested(module, node):
        statement = module.enclosing_statement(node)
        if f"{module.segment(node)}(" not in module.segment(statement):
            return "A function is always true."
    return None


def _is_foreign_member(module: Module, node: ast.expr) -> bool:
    holder = last_name(node.value) if isinstance(node, ast.Attribute) else "self"
    defines = rf"\b{last_name(node)}(: | = |=)|def {last_name(node)}\b"
    return holder != "self" and not re.search(defines, module.source)


def _function(resolver: Resolver, source: Source, node: ast.expr) -> Value | None:
    """The plain function or method that it surely stands for."""
    name = last_name(node)
    if isinstance(node, ast.Name):
        bindings = bindings_of(source.module, node, name)
        if len(bindings) != 1 or not (
            bindings[0].imported or isinstance(bindings[0].node, Function)
        ):
            return None
    found = resolver.evaluate(*source, node)
    if isinstance(found, Value):
        is_sole = not re.search(rf"\b{name}(: .*)? = ", resolver.tree.text(found.path))
        return found if is_sole and found.node and _is_plain(found.node) else None
    return _member(resolver, source, node, _is_plain) if isinstance(node, ast.Attribute) else None


def _member(resolver: Resolver, source: Source, node: ast.Attribute, fits: _Kind) -> Value | None:
    """None if any relative of the object's class makes the name something of another kind."""
    if not (holder := instance_of(resolver, source, node.value)):
        return None
    found = _members(resolver, linearize(resolver, holder.cls), node.attr, fits)
    orders = subclasses(resolver, holder.cls) if found else ()
    is_agreed = all(_members(resolver, order, node.attr, fits) for order in orders)
    return found[0] if found and is_agreed else None


def _members(resolver: Resolver, order: list[Value | str], name: str, fits: _Kind) -> list[Value]:
    found = []
    for cls in order:
        if isinstance(cls, Value) and isinstance(cls.node, ast.ClassDef):
            if re.search(rf"\.{name}(: .*)? = ", resolver.tree.text(cls.path)):
                return []
            for node in (each.node for each in class_bindings(cls.node).get(name, ())):
                if not (isinstance(node, Function) and fits(node)):
                    return []
                found.append(Value(cls.path, name, node.lineno, node))
    return found


def _is_plain(node: ast.AST) -> bool:
    return isinstance(node, Function) and decorator_names(node) <= _PLAIN


def _is_property(node: ast.AST) -> bool:
    return isinstance(node, Function) and bool(decorator_names(node) & _OF_A_PROPERTY)
