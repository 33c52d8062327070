"""Causes that several rules can see. With one sentence as their `group`, they make one item."""

from reviewbot.impact.moves import lost_path
from reviewbot.impact.sides import Sides
from reviewbot.lang.python.finder import Location, module_name
from reviewbot.lang.python.resolver import Answer, Missing, Value
from reviewbot.prose import code


def lost_name(owner: str, name: str) -> str:
    return f"{code(owner)} no longer has {code(name)}, which is still used."


def misfit(callee: str, phrase: str) -> str:
    return f"Several calls do not fit {code(callee)}, which {phrase}."


def lost_target(sides: Sides, was: Answer, missing: Missing) -> str | None:
    """Why a dotted name, which led to `was` at the base, no longer resolves."""
    change, owner = sides.context.change, missing.owner
    if not isinstance(was, Location | Value):
        return None
    is_its_file = missing.name in was.path.removesuffix(".py").split("/")
    if is_its_file and change.base.exists(was.path) and not change.head.exists(was.path):
        return lost_path(change, was.path)
    if missing.kind != "name" or missing.is_typing_only or owner is None:
        return None
    holder = owner.name if isinstance(owner, Value) else module_name(sides.head.tree, owner.path)
    return lost_name(holder, missing.name)
