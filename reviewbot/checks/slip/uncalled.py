"""A function that is tested or compared where its result was meant."""

import ast
import re
from collections.abc import Iterator, Set

from reviewbot.checks.slip.slip import Slip, is_tested, shown
from reviewbot.impact.edits import edited_between
from reviewbot.impact.places import Clue
from reviewbot.impact.sides import Sides
from reviewbot.lang.python.bindings import bindings_of, class_bindings, spelling
from reviewbot.lang.python.classes import linearize, subclasses
from reviewbot.lang.python.instances import instance_of
from reviewbot.lang.python.module import Function, Module, called_name, last_name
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
_PLAIN = ("staticmethod", "classmethod", "cache", "lru_cache")


def former_properties(sides: Sides) -> set[str]:
    """The names that the change turns from properties into methods."""
    change, names = sides.context.change, set()
    for file in changed_python(change):
        with sides.reading():
            if not (was := file.old_file):
                continue
            if _properties(change.base.text(was)) - _properties(change.head.text(file.path)):
                modules = sides.base.tree.module(was), sides.head.tree.module(file.path)
                names |= {
                    new.name
                    for _, old, new in edited_between(*modules)
                    if old and new and _is_plain(new) and not _is_plain(old)
                }
    return names


def _properties(text: str) -> set[str]:
    return set(re.findall(r"property\s+def (\w+)", text))


def slips(resolver: Resolver, path: str, words: Set[str]) -> Iterator[Slip]:
    source = Source(path, module := resolver.tree.module(path))
    nodes: list[ast.expr] = [each for each in module.nodes(ast.Name) if each.id in words]
    nodes += (each for each in module.nodes(ast.Attribute) if each.attr in words)
    for node in nodes:
        if not (effect := _misuse(module, node)):
            continue
        name, found = last_name(node), None
        if not (
            _OF_PACKAGES.fullmatch(spelling(module, node))
            or (name in _OF_TENSORS and _is_foreign_member(module, node))
            or (found := _function(resolver, source, node))
        ):
            continue
        yield Slip(
            "uncalled",
            node,
            f"{shown(module, node)} is a function, and is not called.",
            effect,
            "Call it.",
            replacement=f"{module.segment(node)}()",
            elsewhere=Clue("It is defined here.", found.path, found.line) if found else None,
            group=f"`{name}` is a function, and is not called.",
        )


def _misuse(module: Module, node: ast.expr) -> str | None:
    match parent := module.parent(node):
        case ast.Compare(left, [operator], [ast.Constant(int())]) if left is node:
            if isinstance(operator, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
                return "A function equals no such value."
            return "Ordering a function and a number raises `TypeError`."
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
    module, name = source.module, last_name(node)
    if isinstance(node, ast.Name):
        bindings = bindings_of(module, node, name)
        if len(bindings) != 1 or not (
            bindings[0].imported or isinstance(bindings[0].node, Function)
        ):
            return None
    if not (_ASKS.match(name) or f"def {name}(" in module.source):  # spares reading other files
        return None
    found = resolver.evaluate(*source, node)
    if isinstance(found, Value):
        is_sole = not re.search(rf"\b{name}(: .*)? = ", resolver.tree.text(found.path))
        return found if is_sole and found.node and _is_plain(found.node) else None
    holder = isinstance(node, ast.Attribute) and instance_of(resolver, source, node.value)
    return _method(resolver, holder.cls, name) if holder else None


def _method(resolver: Resolver, cls: Value, name: str) -> Value | None:
    """None if any relative of the class makes the name something else."""
    found = _methods(resolver, linearize(resolver, cls), name)
    if found and all(_methods(resolver, order, name) for order in subclasses(resolver, cls)):
        return found[0]
    return None


def _methods(resolver: Resolver, order: list[Value | str], name: str) -> list[Value]:
    found = []
    for cls in order:
        if isinstance(cls, Value) and isinstance(cls.node, ast.ClassDef):
            if re.search(rf"\.{name}(: .*)? = ", resolver.tree.text(cls.path)):
                return []
            for node in (each.node for each in class_bindings(cls.node).get(name, ())):
                if not (isinstance(node, Function) and _is_plain(node)):
                    return []
                found.append(Value(cls.path, name, node.lineno))
    return found


def _is_plain(node: ast.AST) -> bool:
    return isinstance(node, Function) and all(called_name(d) in _PLAIN for d in node.decorator_list)
