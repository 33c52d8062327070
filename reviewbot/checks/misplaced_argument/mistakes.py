"""What is wrong with one call."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from reviewbot.checks.misplaced_argument.altered import result_names
from reviewbot.checks.misplaced_argument.names import likeness, mismatch, name_of
from reviewbot.checks.misplaced_argument.sites import Site, callee_name
from reviewbot.lang.python.bindings import bindings_in
from reviewbot.lang.python.calls import bind
from reviewbot.lang.python.decorators import Keeps, kept
from reviewbot.lang.python.mentions import words_of
from reviewbot.lang.python.module import Function, Module, called_name, is_none, parameters
from reviewbot.lang.python.resolver import Resolver
from reviewbot.lang.python.returns import live_function
from reviewbot.lang.python.rewrites import Located
from reviewbot.prose import code

_UNDOES = re.compile("(?!.*forward).*(backward|bwd|reverse|inverse)")


class Mistake(NamedTuple):
    site: Site
    node: ast.expr  # that is in the wrong place
    place: str  # the parameter, keyword or result that it is about
    summary: str
    declared: str  # what the callee takes or returns
    effect: str
    fix: str
    patch: Mapping[Located, str] = {}


def placed(site: Site) -> list[ast.expr]:
    """The arguments that go to the named parameters by position."""
    values = bind(site.target.parameters, site.call).values
    ordered = (values.get(name) for name in site.target.parameters.positional)
    return [each for each in ordered if each and each in site.call.args]


def by_names(module: Module, site: Site) -> Iterator[Mistake]:
    values, places = placed(site), site.target.parameters.positional
    named = {each.arg for each in site.call.keywords}
    optional = {*places} - {*site.target.parameters.required}
    found = mismatch(
        list(map(name_of, values)), ["" if p in named else p for p in places], optional
    )
    if not found or (found.is_swap and _is_deliberate(module, site, values[found.at], found.home)):
        return
    at, home, is_swap = found
    value, label = values[at], code(site.target.label)
    declared = f"{label} takes {_in_order(places, at, home)}."
    if is_swap:
        other = values[home]
        first, second = _shown(module, value), _shown(module, other)
        yield Mistake(
            site,
            value,
            places[at],
            f"{first} and {second} are swapped in a call of {label}.",
            declared,
            f"{first} goes to `{places[at]}`, and {second} to `{places[home]}`.",
            "Swap them.",
            {value: module.segment(other), other: module.segment(value)},
        )
    else:
        yield _shifted(module, site, value, places[at], places[home], declared)


def by_history(module: Module, site: Site, before: Site) -> Iterator[Mistake]:
    """`before` is the same call at the base."""
    old, now = before.target.parameters.positional, site.target.parameters
    values = placed(site)
    for value, was, place in zip(values, old, now.positional, strict=False):
        is_moved = was in now.keywords or place in old  # or else it is only renamed
        if was == place or not is_moved:
            continue
        name, given = name_of(value), bind(now, site.call).values.get(was)
        meant = filter(None, (value, bind(before.target.parameters, before.call).values.get(was)))
        is_still_given = given and (given not in values or ast.dump(given) in map(ast.dump, meant))
        if likeness(name, place) > likeness(name, was) or is_none(value) or is_still_given:
            continue
        declared = f"{code(site.target.label)} now has `{place}` where it had `{was}`."
        yield _shifted(module, site, value, place, was, declared)
        return


def _shifted(
    module: Module, site: Site, value: ast.expr, place: str, home: str, declared: str
) -> Mistake:
    taken = site.target.parameters
    given = bind(taken, site.call).values.get(home)
    if home not in (*taken.positional, *taken.keywords):
        missed = f"which no longer takes `{home}`"
        effect, fix = f"There is no `{home}` any more.", "Remove the argument."
    else:
        missed = f"not to `{home}`"
        left = "is given nothing" if home in taken.required else "keeps its default"
        effect = f"`{home}` {f'gets {_shown(module, given)}' if given else left}."
        by_keyword = site.is_direct and called_name(site.node) != "apply"
        fix = (
            f"Pass it as `{home}=`." if by_keyword else "Pass the arguments in the callee's order."
        )
    summary = f"{_shown(module, value)} goes to `{place}` of {code(site.target.label)}, {missed}."
    return Mistake(site, value, place, summary, declared, effect, fix)


def repeated(module: Module, site: Site) -> Iterator[Mistake]:
    """`self.load_merges(vocab_file)`, in a function that ignores its own `merges_file`."""
    if not (function := module.enclosing_function(site.node)):
        return
    own = {each.arg for each in parameters(function.args)}
    for place, value in bind(site.target.parameters, site.call).values.items():
        if not (isinstance(value, ast.Name) and value.id != place and {place, value.id} <= own):
            continue
        if likeness(value.id, place) or not words_of(value.id) & words_of(place):
            continue
        end = site.node.end_lineno if len(bindings_in(module, function)[place]) > 1 else None
        reads = [
            each.id
            for each in ast.walk(function)
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)
            if each.id == value.id or each.lineno <= (end or each.lineno)
        ]
        if place not in reads and "locals" not in reads and reads.count(value.id) > 1:
            label = code(site.target.label)
            yield Mistake(
                site,
                value,
                place,
                f"`{value.id}` is passed as `{place}` of {label}, and `{place}` itself is ignored.",
                f"{label} takes `{place}` in this place.",
                f"The `{place}` that `{function.name}` is given is never read.",
                f"Pass `{place}`.",
                {value: place},
            )


def unpacked(resolver: Resolver, module: Module, site: Site) -> Iterator[Mistake]:
    targets = unpacking(module, site.node)
    if not (targets and isinstance(site.target.target.node, Function)) or site.target.built:
        return
    source, function = live_function(resolver, site.target.target)
    places = result_names(source.module, function, len(targets))
    found = mismatch(list(map(name_of, targets)), places)
    if not found or kept(resolver, site.target.target) is not Keeps.ALL:
        return
    at, home, is_swap = found
    given = bind(site.target.parameters, site.call).values.get(places[at])
    if given and name_of(given) == name_of(targets[at]):
        return  # it gets back what it handed in
    one, other, label = targets[at], targets[home], code(site.target.label)
    yield Mistake(
        site,
        one,
        f"result {places[at]}",
        f"{_shown(module, one)} is given the `{places[at]}` that {label} returns.",
        f"{label} returns {_in_order(places, at, home)}.",
        f"Its `{places[home]}` goes to {_shown(module, other)}.",
        "Unpack the results in the order in which they are returned.",
        {one: module.segment(other), other: module.segment(one)} if is_swap else {},
    )


def unpacking(module: Module, call: ast.Call) -> list[ast.expr]:
    """The targets that its result is spread over."""
    match outer := module.parent(call):
        case ast.Await() | ast.Call(ast.Attribute(ast.Name("ray"), "get")):
            outer = module.parent(outer)
    match outer:
        case ast.Assign([ast.Tuple(targets)]):
            return [] if any(isinstance(each, ast.Starred) for each in targets) else targets
    return []


def _is_deliberate(module: Module, site: Site, value: ast.expr, home: int) -> bool:
    """A backward pass undoes a forward one, and symmetric code is called both ways round."""
    function, name = module.enclosing_function(site.node), callee_name(site.callee)
    if function and _UNDOES.match(function.name):
        return True
    if function and function.lineno == site.target.target.line and function.name == name:
        return True
    return site.is_direct and any(
        isinstance(each, ast.Call)
        and callee_name(each.func) == name
        and len(each.args) == len(site.call.args) > home
        and ast.dump(each.args[home]) == ast.dump(value)
        for each in ast.walk(function or module.tree)
    )


def _in_order(places: Sequence[str], *two: int) -> str:
    first, second = sorted(two)
    return f"`{places[first]}` before `{places[second]}`"


def _shown(module: Module, node: ast.expr) -> str:
    return code(module.segment(node), 60)
