"""A function that is passed to another, which calls it."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.checks.broken_call.inquiry import Break, Inquiry
from reviewbot.checks.broken_call.misfits import misfit
from reviewbot.checks.broken_call.sites import Site, site_of
from reviewbot.impact.places import Clue
from reviewbot.lang.python.bindings import bindings_in, bindings_of, visible
from reviewbot.lang.python.branches import tests_over
from reviewbot.lang.python.calls import Parameters, bind
from reviewbot.lang.python.classes import receiver, stores
from reviewbot.lang.python.module import Definition, Function, Module, dotted_name
from reviewbot.lang.python.node_index import nodes_under
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.lang.python.returns import live
from reviewbot.lang.python.signatures import Signature, named_signature, signature
from reviewbot.prose import code

_MAX_FUNCTIONS = 12


class Use(NamedTuple):
    site: Site
    is_always: bool  # no test stands between the outermost call and this one


def on_callbacks(inquiry: Inquiry, site: Site, found: Signature) -> Iterator[Break]:
    resolver = inquiry.resolver
    for name, value in bind(found.parameters, site.call).values.items():
        if not (callback := _passed(resolver, site.source, value)):
            continue
        uses = list(calls_of(resolver, found.target, name))
        wrong = [(use, each) for use in uses if (each := misfit(resolver, use.site, callback))]
        text = f"{code(callback.label)} is passed to {code(found.label)} as {code(name)}."
        reasons = [Clue(text, site.source.path, value.lineno)]
        for use, each in wrong:
            # A call in one branch may be for other callbacks, unless the change brings the gap.
            is_news = inquiry.is_touched(use.site.source.path, use.site.node)
            if (
                use.is_always
                or len(wrong) == len(uses)
                or is_news
                or inquiry.reshaping(callback.target)
            ):
                is_sure = use.is_always and not (found.receiver or found.instance)
                yield Break(use.site, each, "callback", is_sure, reasons)


def calls_of(resolver: Resolver, target: Value, parameter: str) -> Iterator[Use]:
    """Where a function calls a parameter: itself, through `self`, or in those it is passed to."""
    pending, seen = [(target, parameter, True)], {(target, parameter)}
    for function, name, is_reached in pending:  # which grows
        for source, node, is_always in _reads(resolver, function, name):
            call = source.module.parent(node)
            call = source.module.parent(call) if isinstance(call, ast.keyword) else call
            if not isinstance(call, ast.Call):
                continue
            site = site_of(source, call)
            is_sure = is_reached and is_always and not site.is_partial
            if site.callee is node:
                yield Use(site, is_sure)
            elif len(seen) < _MAX_FUNCTIONS and (
                found := signature(resolver, *source, site.callee)
            ):
                for inner, value in bind(found.parameters, site.call).values.items():
                    if value is node and (found.target, inner) not in seen:
                        seen.add((found.target, inner))
                        is_fixed = not (found.receiver or found.instance)
                        pending.append((found.target, inner, is_sure and is_fixed))


def _reads(resolver: Resolver, target: Value, name: str) -> Iterator[tuple[Source, ast.expr, bool]]:
    """Of a parameter that is never rebound, each with whether every call comes to it."""
    if not isinstance(target.node, Function):
        return
    source, function = live(resolver, target)
    module = source.module
    own = bindings_in(module, function).get(name, [])
    for node in nodes_under(function) if len(own) == 1 else ():
        if isinstance(node, ast.Name) and node.id == name and visible(module, node, name) == own:
            is_direct = module.enclosing_function(node) is function
            yield source, node, is_direct and not any(tests_over(module, node))
            yield from ((source, each, False) for each in _reads_once_stored(module, node))


def _reads_once_stored(module: Module, node: ast.Name) -> Iterator[ast.Attribute]:
    """Of `self.x` in the class, where this is the only value that it is given."""
    owner = module.enclosing_class(node)
    for name, every in stores(module, owner.lineno).items() if owner else ():
        if [each.value for each in every] == [node]:
            for read in module.nodes(ast.Attribute):
                if read.attr == name and receiver(module, read.value, is_called=False) is owner:
                    yield read


def _passed(resolver: Resolver, source: Source, node: ast.expr) -> Signature | None:
    path, module = source
    if isinstance(node, ast.Lambda):
        taken = Parameters.of(node, is_bound=False)
        return Signature(Value(path, "lambda", node.lineno), "lambda", taken)
    first, _, rest = (dotted_name(node) or "").partition(".")
    if not first or (rest or first).isupper() or "." in rest:
        return None
    # Most arguments are plain values, for which no other file should be read.
    if first == "self":
        owner = module.enclosing_class(node)
        may_be = bool(owner and rest in bindings_in(module, owner))
    else:
        bindings = bindings_of(module, node, first)
        may_be = any(each.imported or isinstance(each.node, Definition) for each in bindings)
    return named_signature(resolver, path, module, node) if may_be else None
