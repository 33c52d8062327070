"""The class that a read looks in, and how far that can be trusted."""

import ast
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from reviewbot.checks.missing_attribute.elsewhere import classes_with, stems
from reviewbot.checks.missing_attribute.surface import is_record, may_have, members_of, unknown_part
from reviewbot.impact.places import Clue
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.classes import Ancestor, bases, class_value, linearize, receiver
from reviewbot.lang.python.decorators import decorator
from reviewbot.lang.python.instances import class_named, instance_of
from reviewbot.lang.python.module import Module, dotted_name, last_name
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.prose import code

Trust = Literal["full", "likely", "none"]
_OF_A_MAPPING = ("get", "pop", "keys", "items", "values", "update", "copy", "setdefault")
_MOST_LACKING = 3
_WRAPS_RECORDS = re.compile(r"(?i)omegaconf|hydra")


class Holder(NamedTuple):
    cls: Value
    how: Literal["self", "super", "class", "built", "declared"]
    clue: Clue | None = None
    is_actor: bool = False


def holder_of(resolver: Resolver, source: Source, node: ast.expr) -> Holder | None:
    if owner := receiver(source.module, node, is_called=False):
        cls = class_value(source.path, owner)
        return Holder(cls, "super" if isinstance(node, ast.Call) else "self")
    if found := instance_of(resolver, source, node):
        kind = "a handle to" if found.is_actor else "an instance of"
        text = f"{code(ast.unparse(node), 60)} is {kind} {code(found.cls.name)}."
        clue = Clue(text, found.path, found.line)
        return Holder(found.cls, "built" if found.is_exact else "declared", clue, found.is_actor)
    named = class_named(resolver, source, node)
    return Holder(named, "class") if named else None


def has(resolver: Resolver, holder: Holder, name: str) -> bool:
    if holder.how != "super" and members_of(resolver, holder.cls).may_have(name):
        return True  # and its ancestors need not be read
    return may_have(resolver, linearize(resolver, holder.cls)[1:], name)


def trust(resolver: Resolver, source: Source, node: ast.Attribute, holder: Holder) -> Trust:
    """An annotation may not be the whole truth, and a callee may add to an object or wrap it."""
    if _is_stand_in(source, node, holder):
        return "none"
    users = [source.module.parent(each) for each in _namesakes(source.module, node.value)]
    is_handed_on = any(isinstance(each, ast.Call | ast.keyword) for each in users)
    if not (holder.how == "declared" or (holder.how == "built" and is_handed_on)):
        return "full"
    # Mocks stand in for anything, and any class may stand in for a protocol.
    if is_test_code(source.path) or any(_is_protocol(b) for b in bases(resolver, holder.cls)):
        return "none"
    if _is_never_built(resolver, holder.cls):
        return "none"
    if len(_lacking(resolver, source, node, holder)) > _MOST_LACKING:
        return "none"
    owners: list[Value] = []
    if node.attr in _OF_A_MAPPING:
        texts = (source.module.source, resolver.tree.text(holder.cls.path))
        if any(map(_WRAPS_RECORDS.search, texts)):
            return "none"
    elif not (owners := list(classes_with(resolver, source.path, node.attr))):
        return "full"
    elif any(_may_derive_unseen(resolver, each) for each in owners):
        return "none"
    # The object may be of the class that does have it, unless its name or its other uses say not.
    others = {each.attr for each in users if isinstance(each, ast.Attribute)} - {node.attr}
    candidates = [holder, *(Holder(each, "declared") for each in owners)]
    fitting = (one for one in candidates if all(has(resolver, one, each) for each in others))
    is_borne_out = stems(last_name(node.value)) & stems(holder.cls.name) or (
        others and [*fitting] == [holder]
    )
    return "likely" if is_borne_out and is_record(linearize(resolver, holder.cls)) else "none"


def _is_stand_in(source: Source, node: ast.Attribute, holder: Holder) -> bool:
    """A class inside a test may be written to fail, as the real one does."""
    owner = source.module.enclosing_class(node) if holder.how == "self" else None
    return bool(owner and is_test_code(source.path) and source.module.enclosing_function(owner))


def _lacking(resolver: Resolver, source: Source, node: ast.Attribute, holder: Holder) -> set[str]:
    """All that the file reads in vain on such objects. With many, the annotation is what is off."""
    name = last_name(node.value)
    reads = (each for each in source.module.nodes(ast.Attribute) if last_name(each.value) == name)
    missed = (each for each in reads if not has(resolver, holder, each.attr))
    holders = ((each.attr, holder_of(resolver, source, each.value)) for each in missed)
    return {attr for attr, other in holders if other and other.cls == holder.cls}


def _is_never_built(resolver: Resolver, cls: Value) -> bool:
    """Such as `AutoTokenizer`: an annotation that names it means what its factory returns."""
    constructor = members_of(resolver, cls).nodes.get("__init__")
    return isinstance(constructor, ast.FunctionDef) and isinstance(constructor.body[-1], ast.Raise)


def _may_derive_unseen(resolver: Resolver, cls: Value) -> bool:
    """As a config does whose base a function makes."""
    is_dataclass = decorator(resolver, cls, "dataclasses.dataclass")
    return bool(is_dataclass and unknown_part(resolver, linearize(resolver, cls)))


def _is_protocol(base: Ancestor) -> bool:
    return isinstance(base, str) and base.endswith(".Protocol")


def _namesakes(module: Module, node: ast.expr) -> Iterator[ast.expr]:
    """Each place where its function spells the same dotted name."""
    name, scope = dotted_name(node), module.enclosing_function(node) or module.tree
    nodes = (each for each in ast.walk(scope) if isinstance(each, ast.Name | ast.Attribute))
    return (each for each in nodes if name and dotted_name(each) == name)
