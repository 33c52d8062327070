"""Reads of a name that the object's class does not define."""

import ast
import re
from collections.abc import Iterator, Sequence

from reviewbot.checks.missing_attribute.elsewhere import (
    classes_with,
    is_named_by_string,
    is_set_outside,
    is_spelled_elsewhere,
)
from reviewbot.checks.missing_attribute.foreign import is_widespread
from reviewbot.checks.missing_attribute.heirs import is_left_to_heirs, stranded
from reviewbot.checks.missing_attribute.holders import Holder, has, trust
from reviewbot.checks.missing_attribute.losses import Loss
from reviewbot.checks.missing_attribute.miss import Miss, is_excused, lacks
from reviewbot.checks.missing_attribute.surface import members_of, unknown_part
from reviewbot.impact.places import Clue
from reviewbot.lang.python.classes import linearize
from reviewbot.lang.python.mentions import is_near
from reviewbot.lang.python.module import last_name
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.prose import code

# What Python, Ray and mocks put on any class or object.
_FROM_TOOLS = re.compile(
    r".*__.*|mro|remote|options|bind|_(actor|ray)_\w+|assert_\w*(call|await)\w*"
    r"|called|(call|await)_(count|args|args_list)|return_value|side_effect|reset_mock|mock_calls"
)
_SHORTEST_SLIP = 8  # shorter names differ by one letter on purpose


def absent(
    resolver: Resolver, source: Source, node: ast.Attribute, holder: Holder, lost: Sequence[Loss]
) -> Iterator[Miss]:
    name, variable = node.attr, last_name(node.value)
    if _FROM_TOOLS.fullmatch(name) or has(resolver, holder, name):
        return
    order = linearize(resolver, holder.cls)
    loss = next((each for each in lost if each.after in order), None)
    unknown = unknown_part(resolver, order)
    if unknown and not _is_missing_all_the_same(resolver, source, holder, name, loss):
        return
    if is_excused(source.module, node):
        return
    is_lost = loss is not None
    trusted = "full" if is_lost else trust(resolver, source, node, holder)
    if trusted == "none":
        return
    if not is_left_to_heirs(resolver, holder, name, is_lost=is_lost):
        if not is_set_outside(resolver, source.path, name, order, variable, is_lost=is_lost):
            # A mixin may have had the name from its host.
            hosts = (e for e in lost if e.after and holder.cls in linearize(resolver, e.after))
            miss = _miss(resolver, node, holder, loss or next(hosts, None), unknown)
            yield miss._replace(is_certain=trusted == "full" and not unknown)
    elif holder.how == "self":
        yield from _in_heirs(resolver, source, node, holder.cls, lost)


def _in_heirs(
    resolver: Resolver, source: Source, node: ast.Attribute, cls: Value, lost: Sequence[Loss]
) -> Iterator[Miss]:
    """Where some subclasses supply the name, and others do not."""
    for heir in stranded(resolver, source.module, node, cls):
        order = linearize(resolver, heir)
        if not is_set_outside(resolver, source.path, node.attr, order):
            loss = next((each for each in lost if each.after in order), None)
            text = f"{code(heir.name)} runs this method of {code(cls.name)}."
            holder = Holder(heir, "self", Clue(text, heir.path, heir.line))
            yield _miss(resolver, node, holder, loss, None)._replace(is_certain=False)


def _is_missing_all_the_same(
    resolver: Resolver, source: Source, holder: Holder, name: str, loss: Loss | None
) -> bool:
    """Where part of a class is unknown: the name was its own, or is a slip for one that is."""
    if loss:
        is_own = not (loss.is_relayed or _was_an_override(resolver, source, holder, loss))
    else:
        is_own = len(name) >= _SHORTEST_SLIP and _meant(resolver, holder, name) is not None
        is_own = is_own and not is_spelled_elsewhere(resolver, source.path, name)
    return is_own and not is_named_by_string(resolver, source.path, name)


def _was_an_override(resolver: Resolver, source: Source, holder: Holder, loss: Loss) -> bool:
    """A method that other classes have too, and that is not renamed, is left to an outside base."""
    outside = [each for each in linearize(resolver, holder.cls) if isinstance(each, str)]
    if not (loss.is_method and unknown_part(resolver, outside)) or loss.successor:
        return False
    return is_widespread(loss.name) or any(classes_with(resolver, source.path, loss.name))


def _meant(resolver: Resolver, holder: Holder, name: str) -> str | None:
    order = linearize(resolver, holder.cls)[holder.how == "super" :]
    classes = (each for each in order if isinstance(each, Value))
    names = (other for each in classes for other in members_of(resolver, each).nodes)
    return next((other for other in names if is_near(name, other)), None)


def _miss(
    resolver: Resolver, node: ast.Attribute, holder: Holder, loss: Loss | None, unknown: str | None
) -> Miss:
    cls, name = holder.cls, node.attr
    if holder.how == "super":
        problem = f"No base of {code(cls.name)} has {code(name)}"
    else:
        problem = f"{code(cls.name)} {'no longer has' if loss else 'has no'} {code(name)}"
    text = "Neither the class nor a base defines it, and no other code sets it there."
    if unknown:
        text = f"No code in sight defines it for the class, though {code(unknown)} could."
    return Miss(
        node,
        cls.name,
        name,
        summary=f"{problem}, but {code(ast.unparse(node), 80)} needs it",
        clues=[*filter(None, [holder.clue]), Clue(text, cls.path, cls.line)],
        advice=f"{'Restore' if loss else 'Define'} {code(name)}, or change the code that uses it.",
        error=_error(holder, name),
        replacement=loss.successor if loss else _meant(resolver, holder, name),
        loss=loss,
    )


def _error(holder: Holder, name: str) -> str:
    if holder.how == "class":
        return f"AttributeError: type object {holder.cls.name!r} has no attribute {name!r}"
    shown = "ActorHandle" if holder.is_actor else holder.cls.name
    return lacks("super" if holder.how == "super" else shown, name)
