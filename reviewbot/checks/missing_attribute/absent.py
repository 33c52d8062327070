"""Reads of a name that the object's class does not define."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from reviewbot.checks.missing_attribute.elsewhere import (
    is_in_some_class,
    is_named_by_string,
    is_set_outside,
    is_spelled_only_in,
    stems,
)
from reviewbot.checks.missing_attribute.losses import Loss
from reviewbot.checks.missing_attribute.miss import Clue, Miss, is_harmless, is_probed, lacks
from reviewbot.checks.missing_attribute.surface import (
    is_record,
    may_have,
    members_of,
    text_of,
    unknown_part,
)
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.classes import (
    Ancestor,
    class_at,
    class_value,
    linearize,
    receiver,
    subclasses,
)
from reviewbot.lang.python.instances import class_named, instance_of
from reviewbot.lang.python.module import Module, dotted_name, last_name
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.prose import code, nearest

# What Python, Ray and mocks put on any class or object.
_FROM_TOOLS = re.compile(
    r".*__.*|mro|remote|options|bind|_(actor|ray)_\w+|assert_\w*(call|await)\w*"
    r"|called|(call|await)_(count|args|args_list)|return_value|side_effect|\w*mock\w*"
)
_PARTIAL = re.compile(r"(?i)mixin|extension|patch")


class Holder(NamedTuple):
    """The class that a read looks in, and how that is known."""

    cls: Value
    how: Literal["self", "super", "exact", "declared"]
    clue: Clue | None = None


def holder_of(resolver: Resolver, source: Source, node: ast.expr) -> Holder | None:
    if owner := receiver(source.module, node, is_called=False):
        how: Literal["self", "super"] = "super" if isinstance(node, ast.Call) else "self"
        return Holder(class_value(source.path, owner), how)
    if found := instance_of(resolver, source, node):
        kind = "a handle to" if found.is_actor else "an instance of"
        text = f"{code(ast.unparse(node), 60)} is {kind} {code(found.cls.name)}."
        clue = Clue(text, found.path, found.line)
        return Holder(found.cls, "exact" if found.is_exact else "declared", clue)
    cls = class_named(resolver, source, node)
    return Holder(cls, "exact") if cls else None


def has(resolver: Resolver, holder: Holder, name: str) -> bool:
    if holder.how != "super" and members_of(resolver, holder.cls).may_have(name):
        return True  # and its ancestors need not be read
    return may_have(resolver, linearize(resolver, holder.cls)[1:], name)


def absent(
    resolver: Resolver, source: Source, node: ast.Attribute, holder: Holder, lost: Sequence[Loss]
) -> Iterator[Miss]:
    name, cls = node.attr, holder.cls
    if _FROM_TOOLS.fullmatch(name) or has(resolver, holder, name):
        return
    order = linearize(resolver, cls)
    loss = next((each for each in lost if each.after in order), None)
    unknown = unknown_part(resolver, order)
    if unknown and not _is_missing_all_the_same(resolver, source, holder, name, loss):
        return
    if is_probed(source.module, node) or is_harmless(source.module, node):
        return
    is_unsure = not loss and _is_open_to_doubt(source.module, node.value, holder)
    if is_unsure and is_test_code(source.path):  # where mocks stand in
        return
    is_anothers = is_unsure and is_in_some_class(resolver, name)
    if is_anothers and not (is_record(order) and _suits(resolver, source.module, node, holder)):
        return
    if _is_left_to_heirs(resolver, holder, name, is_lost=loss is not None):
        return
    if not is_set_outside(resolver, order, name, source.path, last_name(node.value)):
        miss = _miss(resolver, node, holder, loss, unknown)
        yield miss._replace(is_certain=not (unknown or is_anothers))


def _is_missing_all_the_same(
    resolver: Resolver, source: Source, holder: Holder, name: str, loss: Loss | None
) -> bool:
    """Where part of a class is unknown: the name was its own, or is a slip of one that is."""
    if loss:
        return not (loss.is_relayed or is_named_by_string(resolver, name))
    slipped = any(is_slip(name, each) for each in _names(resolver, holder))
    return (
        slipped
        and is_spelled_only_in(resolver, source.path, name)
        and not is_named_by_string(resolver, name)
    )


def is_slip(word: str, meant: str) -> bool:
    """One letter added, dropped or swapped with the next, inside a long name."""

    def shorter(text: str) -> set[str]:
        return {text[:at] + text[at + 1 :] for at in range(len(text))}

    if len(word) < 8 or abs(len(word) - len(meant)) > 1:
        return False
    return (
        word in shorter(meant)
        or meant in shorter(word)
        or (sorted(word) == sorted(meant) and bool(shorter(word) & shorter(meant)))
    )


def _names(resolver: Resolver, holder: Holder) -> list[str]:
    order = linearize(resolver, holder.cls)[holder.how == "super" :]
    classes = (each for each in order if isinstance(each, Value))
    return sorted({name for each in classes for name in members_of(resolver, each).nodes})


def _is_open_to_doubt(module: Module, node: ast.expr, holder: Holder) -> bool:
    """An annotation may not be the whole truth, and a callee may add to an object or wrap it."""
    if holder.how != "exact" or not holder.clue:
        return holder.how == "declared"
    users = map(module.parent, _alike(module, node))
    return any(isinstance(each, ast.Call | ast.keyword) for each in users)


def _suits(resolver: Resolver, module: Module, node: ast.Attribute, holder: Holder) -> bool:
    """Whether the object's name, or all else that is read on it, bears its annotation out."""
    if stems(last_name(node.value)) & stems(holder.cls.name):
        return True
    users = map(module.parent, _alike(module, node.value))
    others = {each.attr for each in users if isinstance(each, ast.Attribute)} - {node.attr}
    return bool(others) and all(has(resolver, holder, each) for each in others)


def _alike(module: Module, node: ast.expr) -> Iterator[ast.expr]:
    """Each place where its function spells the same dotted name."""
    name, scope = dotted_name(node), module.enclosing_function(node) or module.tree
    nodes = (each for each in ast.walk(scope) if isinstance(each, ast.Name | ast.Attribute))
    return (each for each in nodes if name and dotted_name(each) == name)


def _is_left_to_heirs(resolver: Resolver, holder: Holder, name: str, *, is_lost: bool) -> bool:
    if holder.how == "exact":
        return False
    cls, orders = holder.cls, list(subclasses(resolver, holder.cls))
    if holder.how == "super":
        orders = [order[order.index(cls) + 1 :] for order in orders]
    if any(may_have(resolver, order, name) for order in orders):
        return True
    if is_lost:
        return False
    if any(unknown_part(resolver, order) for order in orders):
        return True
    return holder.how != "declared" and _is_mixed_in_unseen(resolver, holder, name, orders)


def _is_mixed_in_unseen(
    resolver: Resolver, holder: Holder, name: str, heirs: Sequence[Sequence[Ancestor]]
) -> bool:
    """Whether it is written to join classes that the repository does not show."""
    cls, order = holder.cls, linearize(resolver, holder.cls)
    if not heirs and (_PARTIAL.search(cls.name) or (holder.how == "super" and not order[1:])):
        return True
    if is_record(order) or may_have(
        resolver, [c for c in order if isinstance(c, Value)], "__init__"
    ):
        return False
    if not (heirs or order[1:] or cls.name.startswith("Test")):
        return True
    module = resolver.tree.module(cls.path)
    others = set(re.findall(r"\bself\.(?!__)(\w+)", text_of(module, class_at(module, cls.line))))
    return any(not any(may_have(resolver, o, n) for o in (order, *heirs)) for n in others - {name})


def _miss(
    resolver: Resolver, node: ast.Attribute, holder: Holder, loss: Loss | None, unknown: str | None
) -> Miss:
    cls, name = holder.cls, node.attr
    if holder.how == "super":
        problem = f"No base of {code(cls.name)} defines {code(name)}"
    else:
        problem = f"{code(cls.name)} {'no longer has' if loss else 'has no'} {code(name)}"
    text = "Nothing in the class or its bases defines it, and no other code sets it there."
    if unknown:
        text = f"Nothing in the repository gives it to the class. Only {code(unknown)} could."
    return Miss(
        node,
        cls.name,
        name,
        summary=f"{problem}, but {code(ast.unparse(node), 80)} needs it",
        clues=[*filter(None, [holder.clue]), Clue(text, cls.path, cls.line)],
        advice=f"{'Restore' if loss else 'Define'} {code(name)}, or change the code that uses it.",
        error=lacks("super" if holder.how == "super" else cls.name, name),
        replacement=loss.successor if loss else nearest(name, _names(resolver, holder), 0.8),
        loss=loss,
    )
