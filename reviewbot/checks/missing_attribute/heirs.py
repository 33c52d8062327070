"""Whether subclasses supply what a class reads, and which of them do not."""

import ast
import re
from collections.abc import Iterator, Sequence

from reviewbot.checks.missing_attribute.holders import Holder
from reviewbot.checks.missing_attribute.surface import (
    ALWAYS_CALLED,
    class_text,
    is_record,
    may_have,
    members_of,
    unknown_part,
)
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.branches import tests_over
from reviewbot.lang.python.classes import Ancestor, linearize, subclasses
from reviewbot.lang.python.module import Module
from reviewbot.lang.python.resolver import Resolver, Value

_Order = Sequence[Ancestor]
_PARTIAL = re.compile(r"Mix[iI]n|Extension|Patch")


def is_left_to_heirs(resolver: Resolver, holder: Holder, name: str, *, is_lost: bool) -> bool:
    if holder.how in ("class", "built"):
        return False
    heirs = list(subclasses(resolver, holder.cls))
    # `super()` looks only in what follows the class.
    parts = [o[o.index(holder.cls) + 1 :] for o in heirs] if holder.how == "super" else heirs
    if any(may_have(resolver, each, name) for each in parts):
        return True
    if is_lost:  # so it did not come from anything unseen
        return False
    if any(unknown_part(resolver, each) for each in parts):
        return True
    return holder.how != "declared" and _is_mixed_in_unseen(resolver, holder, name, heirs)


def stranded(
    resolver: Resolver, module: Module, read: ast.Attribute, cls: Value
) -> Iterator[Value]:
    """The subclasses that run a method with this read in it, and lack the name."""
    method = module.enclosing_function(read)
    if not method or any(tests_over(module, read)):
        return
    heirs = list(subclasses(resolver, cls))
    for order in heirs:
        heir = order[0]
        if not isinstance(heir, Value) or is_test_code(heir.path):
            continue
        if any(heir in other[1:] for other in heirs) or may_have(resolver, order, read.attr):
            continue
        text = class_text(resolver, heir)
        is_inherited = not may_have(resolver, order[: order.index(cls)], method.name)
        is_called = method.name in ALWAYS_CALLED or f"self.{method.name}(" in text
        is_extended = order[1] == cls and f"super().{method.name}(" in text
        if ((is_inherited and is_called) or is_extended) and not unknown_part(resolver, order):
            yield heir


def _is_mixed_in_unseen(
    resolver: Resolver, holder: Holder, name: str, heirs: Sequence[_Order]
) -> bool:
    """Whether it is written to join classes that the repository does not show."""
    cls, order = holder.cls, linearize(resolver, holder.cls)
    if not heirs and (_PARTIAL.search(cls.name) or (holder.how == "super" and not order[1:])):
        return True
    orders = [order, *heirs]
    classes = {each for one in orders for each in one if isinstance(each, Value)}
    if is_record(order) or any("__init__" in members_of(resolver, c).nodes for c in classes):
        return False
    # With no constructor, only a private name that is the one thing amiss is surely its own.
    if not (name.startswith("_") or cls.name.startswith("Test")):
        return True
    others = set(re.findall(r"\bself\.(?!__)(\w+)", class_text(resolver, cls))) - {name}
    return any(not any(may_have(resolver, one, each) for one in orders) for each in others)
