"""How a call fails to fit one target."""

import ast
from typing import Literal, NamedTuple

from reviewbot.checks.broken_call.results import gives_no_awaitable, reached, results
from reviewbot.checks.broken_call.sites import Site, is_awaited, site_of, unpacking
from reviewbot.lang.python.branches import tests_over
from reviewbot.lang.python.calls import Parameters, bind, keeps_keys
from reviewbot.lang.python.classes import linearize
from reviewbot.lang.python.decorators import decorators
from reviewbot.lang.python.instances import class_named
from reviewbot.lang.python.module import Function, dotted_name
from reviewbot.lang.python.resolver import Resolver, Value
from reviewbot.lang.python.returns import live_function
from reviewbot.lang.python.signatures import Signature, method_in, on_receiver, signature

_MAX_FORWARDS = 4
Kind = Literal[
    "keyword", "twice", "surplus", "missing", "await", "unpack", "gradients", "abstract", "remote"
]


class Misfit(NamedTuple):
    signature: Signature
    kind: Kind
    names: tuple[str, ...] = ()  # of the parameters or methods concerned
    has: int = 0  # the target's count, such as of the values that it returns
    wanted: int = 0  # the call's
    line: int | None = None  # of the `return`
    forwards: tuple[Site, ...] = ()  # the calls that pass the keyword on through `**`


def misfit(resolver: Resolver, site: Site, found: Signature) -> Misfit | None:
    """The first that Python would meet."""
    return (
        _of_arguments(site, found)
        or _of_forwarded(resolver, site, found)
        or _of_await(resolver, site, found)
        or _of_unpacking(resolver, site, found)
    )


def too_few_gradients(resolver: Resolver, site: Site, found: Signature) -> Misfit | None:
    """An autograd function's `backward` must give one for each argument of `apply`."""
    if (site.name, found.target.name) != ("apply", "forward") or not site.is_direct:
        return None
    cls = class_named(resolver, site.source, getattr(site.callee, "value", site.callee))
    order = linearize(resolver, cls) if cls else []
    backward = method_in(resolver, order, "backward", on_class=True)
    given = results(resolver, backward.target) if backward else []
    inputs = sum(not isinstance(each, ast.Starred) for each in site.call.args)
    if backward and given and all(each.length and each.length < inputs for each in given):
        return Misfit(backward, "gradients", (), given[-1].length or 0, inputs, given[-1].line)
    return None


def lacks_remote(resolver: Resolver, site: Site) -> Misfit | None:
    """Ray refuses a plain call of a remote function, an actor's class or a handle's method."""
    if site.is_remote or not site.is_direct:
        return None
    value = resolver.evaluate(*site.source, site.callee)
    if isinstance(value, Value) and value.node:
        outermost, _ = next(decorators(resolver, value), ("", None))
        refused = Signature(value, value.name, Parameters())
        return Misfit(refused, "remote") if outermost == "ray.remote" else None
    found = signature(resolver, *site.source, site.callee)
    return Misfit(found, "remote") if found and found.instance and found.instance.is_actor else None


def _of_arguments(site: Site, found: Signature) -> Misfit | None:
    taken = found.parameters
    bound = bind(taken, site.call)
    if bound.twice:
        return Misfit(found, "twice", (bound.twice[0].arg or "",))
    if bound.unknown and not taken.takes_any:
        return Misfit(found, "keyword", tuple(each.arg or "" for each in bound.unknown))
    if bound.surplus and not taken.takes_more:
        has = len(taken.positional)
        return Misfit(found, "surplus", (), has, has + len(bound.surplus))
    if bound.missing and not site.is_partial:
        return Misfit(found, "missing", tuple(bound.missing))
    return None


def _of_forwarded(resolver: Resolver, site: Site, found: Signature) -> Misfit | None:
    """Follow the keywords that land in `**kwargs`, while these are always passed on whole."""
    cls = found.built or found.receiver or (found.instance and found.instance.cls)
    forwards: list[Site] = []
    while len(forwards) < _MAX_FORWARDS and (extra := bind(found.parameters, site.call).unknown):
        if not (onward := _forward_in(resolver, found)):
            return None
        inner = signature(resolver, *onward.source, onward.callee)
        if inner and inner.receiver:  # only `super()` is sure, and it depends on the class
            order = linearize(resolver, cls) if cls else []
            is_super = isinstance(getattr(onward.callee, "value", None), ast.Call)
            is_known = is_super and inner.receiver in order
            inner = (
                on_receiver(resolver, order, inner.receiver, onward.callee) if is_known else None
            )
        elif inner:
            cls = inner.built
        if not inner or inner.instance:
            return None
        call = ast.Call(onward.callee, onward.call.args, [*onward.call.keywords, *extra])
        site, found = onward._replace(call=call, is_partial=True), inner
        forwards.append(site)
        if wrong := _of_arguments(site, found):
            is_ours = wrong.names and wrong.names[0] in (each.arg for each in extra)
            return wrong._replace(forwards=tuple(forwards)) if is_ours else None
    return None


def _forward_in(resolver: Resolver, found: Signature) -> Site | None:
    if not isinstance(found.target.node, Function):
        return None
    source, function = live_function(resolver, found.target)
    name = function.args.kwarg and function.args.kwarg.arg
    if not (name and keeps_keys(source.module, function, name, may_gain=True)):
        return None
    for call in (getattr(statement, "value", None) for statement in function.body):
        if isinstance(call, ast.Call) and name in (
            dotted_name(k.value) for k in call.keywords if not k.arg
        ):
            return None if any(tests_over(source.module, call)) else site_of(source, call)
    return None


def _of_await(resolver: Resolver, site: Site, found: Signature) -> Misfit | None:
    is_wrong = not found.built and is_awaited(site) and gives_no_awaitable(resolver, found.target)
    return Misfit(found, "await") if is_wrong else None


def _of_unpacking(resolver: Resolver, site: Site, found: Signature) -> Misfit | None:
    if found.built or not (wanted := unpacking(site)):
        return None
    is_async = isinstance(found.target.node, ast.AsyncFunctionDef)
    if is_async and not (wanted.is_awaited or wanted.is_of_items):
        return None
    every = results(resolver, found.target, of_items=wanted.is_of_items)
    given = reached(resolver, site, found, every) if every else []
    if not given or any(each.length is None or wanted.takes(each.length) for each in given):
        return None
    return Misfit(found, "unpack", (), given[-1].length or 0, wanted.length, given[-1].line)
