"""The function that a call's arguments end up in, which may be one that the call is given."""

import ast
import re
from collections.abc import Mapping
from typing import NamedTuple

from reviewbot.checks.misplaced_argument.names import name_of
from reviewbot.lang.python.bindings import origin
from reviewbot.lang.python.calls import Parameters
from reviewbot.lang.python.classes import class_value
from reviewbot.lang.python.instances import class_named
from reviewbot.lang.python.module import Function, called_name, last_name
from reviewbot.lang.python.remote import remote_target
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.lang.python.signatures import Signature, method_of, signature

# Where each has the function, among its own arguments. The rest are the function's.
_RELAYS = {"partial": 0, "submit": 0, "to_thread": 0, "run_in_executor": 1}
_CHECKPOINT = re.compile(r"\w*checkpoint(ing_func)?|recompute")


class Site(NamedTuple):
    node: ast.Call
    callee: ast.expr
    call: ast.Call  # as if it were made directly
    target: Signature
    is_guess: bool = False  # the receiver's class is unknown, and the method is known by its name

    @property
    def is_direct(self) -> bool:
        return self.call is self.node


def callee_name(callee: ast.expr) -> str:
    """The `f` of `f`, `a.f`, `a.f.remote`, `f.apply` and `f[grid]`."""
    match remote_target(callee) or callee:
        case ast.Attribute(inner, "apply") | ast.Subscript(inner) | inner:
            return last_name(inner)


def relayed(node: ast.Call) -> ast.Call | None:
    """The call that this one arranges."""
    name = called_name(node)
    at = 0 if _CHECKPOINT.fullmatch(name) else _RELAYS.get(name)
    if at is not None and node.args[at:]:
        keywords = node.keywords if name in _RELAYS else []
        return ast.Call(node.args[at], node.args[at + 1 :], keywords)
    given = {each.arg: each.value for each in node.keywords}
    match given.get("target"), given.get("args"):
        case ast.expr() as target, ast.Tuple(values) | ast.List(values):
            return ast.Call(target, values, [])
    return None


def site_of(
    resolver: Resolver, source: Source, node: ast.Call, homes: Mapping[str, str]
) -> Site | None:
    """`homes` has the file of each method that may be known by its name alone."""
    call = relayed(node) or node
    target = _signature(resolver, source, call.func)
    guess = None if target else _by_name(resolver, source, call.func, homes)
    if not (target := target or guess):
        return None
    if call is not node and _CHECKPOINT.fullmatch(called_name(node)):
        # Each framework has settings of its own in between, so the first name shows the start.
        names, first = list(map(name_of, call.args)), target.parameters.positional[:1]
        if first and first[0] in names:
            is_shuffled = names[0] in target.parameters.positional
            call.args = call.args[0 if is_shuffled else names.index(first[0]) :]
        elif not (names and names[0] in target.parameters.positional):
            return None
    return Site(node, call.func, call, target, is_guess=guess is not None)


def _signature(resolver: Resolver, source: Source, callee: ast.expr) -> Signature | None:
    if found := signature(resolver, *source, callee):
        return found
    match callee:
        case ast.Attribute(instance, "__call__"):
            return signature(resolver, *source, instance)
        case ast.Subscript(kernel):  # Triton's, which is launched on a grid
            value = resolver.evaluate(*source, kernel)
            if isinstance(value, Value) and isinstance(value.node, Function):
                return Signature(value, value.name, Parameters.of(value.node, is_bound=False))
    return None


def _by_name(
    resolver: Resolver, source: Source, callee: ast.expr, homes: Mapping[str, str]
) -> Signature | None:
    callee = remote_target(callee) or callee
    if not (isinstance(callee, ast.Attribute) and (path := homes.get(callee.attr))):
        return None
    holder = callee.value
    is_module = origin(source.module, holder) is not None
    if is_module or class_named(resolver, source, holder) or called_name(holder) == "super":
        return None
    module = resolver.tree.module(path)
    owners = (module.parent(each) for each in module.functions() if each.name == callee.attr)
    if not isinstance(owner := next(owners, None), ast.ClassDef):
        return None
    return method_of(resolver, class_value(path, owner), callee.attr)
