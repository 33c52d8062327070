"""Choose the calls that a change may have broken, and judge each."""

import ast
from collections.abc import Hashable, Iterator, Set

from reviewbot.checks.broken_call.abstract import on_built, on_leaf
from reviewbot.checks.broken_call.altered import Altered, altered_by
from reviewbot.checks.broken_call.callbacks import on_callbacks
from reviewbot.checks.broken_call.choices import on_choices
from reviewbot.checks.broken_call.guards import is_excused
from reviewbot.checks.broken_call.inquiry import Break, Inquiry
from reviewbot.checks.broken_call.methods import on_hosts, on_known_class, on_unknown_class
from reviewbot.checks.broken_call.misfits import lacks_remote, misfit, too_few_gradients
from reviewbot.checks.broken_call.odd_returns import on_returns
from reviewbot.checks.broken_call.sites import Site, site_of
from reviewbot.checks.broken_call.suspects import Touched, suspects
from reviewbot.impact.sides import Sides, open_sides
from reviewbot.impact.sweep import newly_wrong, spellers
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import starts_with_import
from reviewbot.lang.python.classes import class_value, receiver
from reviewbot.lang.python.module import last_name
from reviewbot.lang.python.patches import is_replaced
from reviewbot.lang.python.resolver import Resolver, Value
from reviewbot.lang.python.signatures import signature
from reviewbot.repo.novelty import Likeness
from reviewbot.rule import Context, Fault, Turn

_MAX_CALLERS = 10  # files


def broken_calls(context: Context) -> Iterator[Fault | Turn]:
    sides = open_sides(context)
    altered = yield from altered_by(sides)
    judge = _Judge(sides, altered)
    likeness: Likeness[Break] = Likeness(
        [_in_place, _by_arguments, _by_refusal], across_files=_by_target, word=_word, counted=False
    )
    new = yield from newly_wrong(sides, judge, likeness, altered.words)
    found = []
    for breaks in new.values():
        for each in breaks:
            with sides.reading():
                if not (_is_replaced(sides, each) or _failed_others(sides, judge, each)):
                    found.append(each)
    if found:
        from reviewbot.checks.broken_call.explain import faults

        yield from faults(sides, judge.inquiries[sides.head], found)


class _Judge:
    """At the base, it looks only at calls like those that are wrong at the head."""

    def __init__(self, sides: Sides, altered: Altered) -> None:
        self._sides = sides
        self._altered = altered
        self._touched = touched = Touched(sides)
        self._wrong: set[Hashable] = set()  # the names and the arguments of those calls
        self.inquiries = {
            sides.base: Inquiry(sides.base, altered.reshaped, lambda *_: True, lambda _: ""),
            sides.head: Inquiry(sides.head, altered.reshaped, touched.covers, touched.old_text),
        }

    def __call__(self, resolver: Resolver, path: str, words: Set[str]) -> Iterator[Break]:
        inquiry, is_head = self.inquiries[resolver], resolver is self._sides.head
        if is_head:
            hows = self._altered.used_in(self._sides, path, words)
            sites, classes = suspects(self._sides, self._touched, path, hows)
        else:
            source = resolver.source(path)
            every = (site_of(source, node) for node in source.module.nodes(ast.Call))
            sites = [each for each in every if self._wrong & _marks(each)]
            classes = [
                each for each in source.module.nodes(ast.ClassDef) if each.name in self._wrong
            ]
        inquiry.expect(each.name for each in sites if isinstance(each.named, ast.Attribute))
        for site in sites:
            for broken in _breaks(inquiry, site, is_head):
                if not is_excused(resolver.tree, broken):
                    self._wrong |= _marks(site) if is_head else set()
                    yield broken
        for cls in classes:
            for broken in on_leaf(resolver, class_value(path, cls)):
                self._wrong.add(cls.name)
                yield broken


def _marks(site: Site) -> set[Hashable]:
    """Its name and its arguments' outline. The second finds it at the base after a rename."""
    values = (*site.call.args, *(each.value for each in site.call.keywords))
    outline = tuple(last_name(each) or type(each).__name__ for each in values)
    return {site.name, outline} if outline else {site.name}


def _breaks(inquiry: Inquiry, site: Site, is_head: bool) -> Iterator[Break]:
    resolver, (path, module) = inquiry.resolver, site.source
    if not is_test_code(path) and (wrong := lacks_remote(resolver, site)):  # tests stub Ray
        yield Break(site, wrong)
        return
    cls = resolver.evaluate(path, module, site.named)
    if isinstance(cls, Value) and isinstance(cls.node, ast.ClassDef):
        yield from on_built(resolver, site, cls)
    found = signature(resolver, path, module, site.callee)
    if found and (found.receiver or found.instance):
        yield from on_known_class(inquiry, site, found)
    elif found and (wrong := misfit(resolver, site, found)):
        yield Break(site, wrong)
    elif found and (wrong := too_few_gradients(resolver, site, found)):
        yield Break(site, wrong, "return")
    if is_test_code(path):
        return  # the rest is seldom sure, and a test's objects are often stand-ins
    if found:
        yield from on_returns(resolver, site, found)
        yield from on_callbacks(inquiry, site, found)
        return
    yield from on_choices(inquiry, site)
    if not isinstance(site.named, ast.Attribute):
        return
    holder = site.named.value
    if owner := receiver(module, holder, is_called=False):
        if isinstance(holder, ast.Name):
            yield from on_hosts(inquiry, site, class_value(path, owner))
    elif is_head and not starts_with_import(module, holder):
        yield from on_unknown_class(inquiry, site)


def _is_replaced(sides: Sides, broken: Break) -> bool:
    found = broken.misfit.signature
    caller = broken.site.source.path if broken.site else found.target.path
    return found.target.node is not None and is_replaced(sides.head.tree, caller, found)


def _failed_others(sides: Sides, judge: _Judge, broken: Break) -> bool:
    """Whether a possible target failed other calls so at the base, and is hardly ever chosen."""
    if not (broken.site and broken.role == "member"):
        return False
    words = {broken.site.name}
    paths = sorted(filter(None, map(sides.context.change.base_path, spellers(sides, words))))
    olds = (each for path in paths[:_MAX_CALLERS] for each in judge(sides.base, path, words))
    wanted = broken.misfit.signature.target.path, _by_target(broken)
    return any((each.misfit.signature.target.path, _by_target(each)) == wanted for each in olds)


def _by_target(broken: Break) -> Hashable:
    misfit = broken.misfit
    return misfit.signature.label, misfit.kind, misfit.names


def _in_place(broken: Break) -> Hashable:
    scope = broken.site.scope if broken.site and broken.role == "callee" else None
    return scope, _by_target(broken)


def _by_arguments(broken: Break) -> Hashable:
    """For a call that was broken before its callee, or the function around it, was renamed."""
    call = broken.site.call if broken.site else None
    passed = tuple(map(ast.dump, (*call.args, *call.keywords))) if call else None
    wrong = broken.misfit
    return broken.role, wrong.kind, wrong.names, wrong.has, passed


def _by_refusal(broken: Break) -> Hashable:
    """A possible target that refused any keyword before is not reached, or its fault is old."""
    if broken.site and broken.role in ("override", "member") and broken.misfit.kind == "keyword":
        return broken.site.scope, broken.misfit.signature.label
    return _in_place(broken)


def _word(broken: Break) -> str:
    if broken.site and broken.role != "callback":
        return broken.site.name
    return broken.misfit.signature.target.name
