"""Reads, on an object of unknown class, of a name that no class has."""

import ast
from collections.abc import Iterator, Sequence
from itertools import islice

from reviewbot.checks.missing_attribute.elsewhere import (
    classes_with,
    is_named_by_string,
    is_set_on_anything,
    stems,
)
from reviewbot.checks.missing_attribute.foreign import is_widespread
from reviewbot.checks.missing_attribute.losses import Loss
from reviewbot.checks.missing_attribute.miss import Miss, is_excused, lacks
from reviewbot.checks.missing_attribute.surface import unknown_part
from reviewbot.lang.python.bindings import bindings_of, starts_with_import
from reviewbot.lang.python.classes import linearize
from reviewbot.lang.python.module import Function, Module, last_name, parameters
from reviewbot.lang.python.resolver import Resolver, Source
from reviewbot.prose import code

_Loop = ast.For | ast.AsyncFor | ast.comprehension


def unowned(
    resolver: Resolver, source: Source, node: ast.Attribute, lost: Sequence[Loss]
) -> Iterator[Miss]:
    (path, module), name = source, node.attr
    is_remote = _is_called_remotely(module, node)
    loss = next((each for each in lost if is_remote or _was_its_own(resolver, node, each)), None)
    if not (loss or is_remote) or name.startswith("__") or _is_from_a_module(module, node):
        return
    if any(classes_with(resolver, path, name)) or is_set_on_anything(resolver, path, name):
        return
    # An actor's class that is gone may have moved to a dependency.
    actor = loss.after if loss and is_remote else None
    is_certain = actor is not None and not unknown_part(resolver, linearize(resolver, actor))
    if is_excused(module, node) or (not is_certain and is_named_by_string(resolver, path, name)):
        return
    may_be_foreign = is_remote and not is_certain
    if may_be_foreign and (
        _is_patch(module, node)
        or _is_held_by_a_stranger(resolver, source, node.value)
        or _calls_foreign_actors(resolver, source, name)
    ):
        return
    problem = f"No class has {code(name)} any more" if loss else f"No class defines {code(name)}"
    yield Miss(
        node,
        loss.owner if loss else last_name(node.value),
        name,
        summary=f"{problem}, but {code(ast.unparse(node), 80)} needs it",
        clues=[],
        advice=f"{'Restore' if loss else 'Define'} {code(name)}, or change the code that uses it.",
        error=lacks("ActorHandle" if is_remote else loss and loss.owner, name),
        is_certain=is_certain,
        replacement=loss and loss.successor,
        loss=loss,
    )


def _was_its_own(resolver: Resolver, node: ast.Attribute, loss: Loss) -> bool:
    """Whether the object is likely of the class that lost it, and not a dependency's."""
    name, variable = node.attr, last_name(node.value)
    if loss.after is None or loss.is_relayed or is_widespread(name) or variable in ("args", "self"):
        return False
    if unknown_part(resolver, linearize(resolver, loss.after)) and not loss.successor:
        return False  # it may have been an override
    is_named_for_it = bool(stems(variable) & stems(loss.owner))
    return len(stems(name)) + name.startswith("_") + is_named_for_it > 2


def _is_called_remotely(module: Module, node: ast.Attribute) -> bool:
    """`actor.name.remote(...)`, with or without `.options(...)`."""
    user = module.parent(node)
    if isinstance(user, ast.Attribute) and user.attr == "options":
        call = module.parent(user)
        user = module.parent(call) if isinstance(call, ast.Call) else None
    is_remote = isinstance(user, ast.Attribute) and user.attr == "remote"
    return is_remote and user is not None and isinstance(module.parent(user), ast.Call)


def _is_from_a_module(module: Module, node: ast.expr) -> bool:
    """Whether it starts with an import, or with what a call of one returned."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return starts_with_import(module, node)


def _is_patch(module: Module, node: ast.expr) -> bool:
    """Whether it is in a method written outside any class, to be set on another's."""
    return any(
        any(each.arg == "self" for each in parameters(function.args))
        and not isinstance(module.enclosing_definition(function), ast.ClassDef)
        for function in module.ancestors(node)
        if isinstance(function, Function)
    )


def _is_held_by_a_stranger(resolver: Resolver, source: Source, handle: ast.expr) -> bool:
    """Whether it is reached through a field that no class here has, and so a dependency's."""
    path, module = source
    origins = [handle]
    for each in bindings_of(module, handle, handle.id) if isinstance(handle, ast.Name) else ():
        loops = (a.iter for a in module.ancestors(each.node) if isinstance(a, _Loop))
        origins += [each.value] if each.value else islice(loops, 1)
    fields = {
        each.attr
        for origin in origins
        for each in ast.walk(origin)
        if isinstance(each, ast.Attribute)
        and last_name(each.value) != "self"
        and getattr(module.parent(each), "func", None) is not each
        and not _is_from_a_module(module, each)
    }
    return not all(
        any(classes_with(resolver, path, n)) or is_set_on_anything(resolver, path, n)
        for n in fields
    )


def _calls_foreign_actors(resolver: Resolver, source: Source, name: str) -> bool:
    """Whether the file calls other remote methods that the repository does not define."""
    path, module = source
    others = {
        each.attr
        for each in module.nodes(ast.Attribute)
        if _is_called_remotely(module, each) and not _is_from_a_module(module, each)
    }
    return not all(any(classes_with(resolver, path, n)) for n in others - {name} if n[:2] != "__")
