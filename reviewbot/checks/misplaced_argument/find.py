"""The misplaced arguments that are new at the head."""

import ast
from collections.abc import Iterator, Set
from functools import cache, partial
from typing import NamedTuple

from reviewbot.checks.misplaced_argument import mistakes
from reviewbot.checks.misplaced_argument.altered import (
    Altered,
    altered_definitions,
    method_homes,
    names_at_risk,
)
from reviewbot.checks.misplaced_argument.keywords import swallowed
from reviewbot.checks.misplaced_argument.mistakes import Mistake
from reviewbot.checks.misplaced_argument.names import name_of
from reviewbot.checks.misplaced_argument.sites import Site, callee_name, relayed, site_of
from reviewbot.impact.places import step_in
from reviewbot.impact.sides import Sides, open_sides
from reviewbot.impact.sweep import newly_wrong
from reviewbot.lang.python.calls import bind
from reviewbot.lang.python.module import Module, called_name, lines_of
from reviewbot.lang.python.resolver import Resolver, Source
from reviewbot.lang.python.rewrites import edits_of
from reviewbot.lang.python.sources import (
    count_functions,
    holds_python,
    is_notebook,
    is_written,
    touched_lines,
)
from reviewbot.model import Action
from reviewbot.prose import code
from reviewbot.repo.novelty import Likeness
from reviewbot.rule import Context, Fault, Turn, step


class _Seen(NamedTuple):
    mistake: Mistake
    scope: str
    callee: str
    text: str  # of the misplaced value


_SAME: Likeness[_Seen] = Likeness(
    in_file=(
        lambda each: (each.scope, each.callee, each.mistake.place),
        lambda each: (each.callee, each.text),
        lambda each: (each.scope, each.mistake.place, each.text),
    ),
    across_files=lambda each: (each.callee, each.mistake.place),
    word=lambda each: each.callee,
)


def misplaced_arguments(context: Context) -> Iterator[Fault | Turn]:
    sides = open_sides(context)
    altered = yield from altered_definitions(sides)
    sought = {each.name for each in altered if not each.is_local}
    new = yield from newly_wrong(sides, _Judge(sides, altered), _SAME, sought)
    for path, found in new.items():
        yield from (_fault(sides, path, each) for each in found)


class _Judge:
    def __init__(self, sides: Sides, altered: set[Altered]) -> None:
        self._sides = sides
        self._altered = altered
        self._homes = cache(partial(method_homes, sides))

    def __call__(self, resolver: Resolver, path: str, _: Set[str]) -> Iterator[_Seen]:
        """At the head, the calls that the change wrote or put at risk. At the base, all."""
        is_base = resolver is self._sides.base
        at_risk = set() if is_base else names_at_risk(resolver.tree.text(path), self._altered)
        touched = set() if is_base else touched_lines(self._sides.context.change, path)
        if is_notebook(path) or not (is_base or at_risk or touched):
            return
        source = Source(path, module := resolver.tree.module(path))
        for node in module.nodes(ast.Call):
            call = relayed(node) or node
            name = callee_name(call.func)
            is_asked = is_base or not touched.isdisjoint(lines_of(node))
            if not (name in at_risk or (is_asked and _has_names(module, node, call))):
                continue
            if site := site_of(resolver, source, node, self._homes(resolver)):
                before = self._at_base(path, site) if name in at_risk else None
                for each in _mistakes(resolver, module, site, before):
                    if not site.is_guess or count_functions(resolver.tree.snapshot, name) == 1:
                        yield _Seen(each, module.qualified_name(node), name, ast.unparse(each.node))

    def _at_base(self, path: str, site: Site) -> Site | None:
        """The call with the same callee and positional arguments."""
        base = self._sides.base
        old_path = self._sides.context.change.base_path(path)
        if not (old_path and holds_python(base.tree.snapshot, old_path)):
            return None
        source = base.source(old_path)
        name, written = callee_name(site.node.func), _positional(site.node)
        scope = self._sides.head.tree.module(path).qualified_name(site.node)
        for node in source.module.nodes(ast.Call):
            if (
                callee_name(node.func) == name
                and source.module.qualified_name(node) == scope
                and _positional(node) == written
            ):
                return site_of(base, source, node, self._homes(base))
        return None


def _mistakes(
    resolver: Resolver, module: Module, site: Site, before: Site | None
) -> Iterator[Mistake]:
    if _binds(site):
        yield from (
            [*mistakes.by_names(module, site)]
            or (before and [*mistakes.by_history(module, site, before)])
            or mistakes.repeated(module, site)
        )
        yield from swallowed(resolver, module, site, before)
    if site.is_direct:
        yield from mistakes.unpacked(resolver, module, site)


def _has_names(module: Module, node: ast.Call, call: ast.Call) -> bool:
    return bool(call.keywords or any(map(name_of, call.args)) or mistakes.unpacking(module, node))


def _binds(site: Site) -> bool:
    """A call that raises is another rule's. What a relay is given may be completed later."""
    taken = site.target.parameters
    bound = bind(taken, site.call)
    if bound.twice or (bound.surplus and not taken.takes_more):
        return False
    return not (site.is_direct and (bound.missing or (bound.unknown and not taken.takes_any)))


def _positional(call: ast.Call) -> list[str]:
    return [ast.dump(each) for each in (call.func, *call.args)]


def _fault(sides: Sides, path: str, seen: _Seen) -> Fault:
    mistake, head = seen.mistake, sides.head.tree
    target = mistake.site.target
    edits = edits_of(path, head.module(path), mistake.patch) if mistake.patch else ()
    change = sides.context.change
    lines = lines_of(mistake.site.node)
    return Fault(
        path=path,
        line=mistake.node.lineno,
        symbol=f"{seen.scope}: {called_name(mistake.site.node)} {target.label}({mistake.place})",
        name=mistake.place,
        summary=mistake.summary,
        origin="introduced" if is_written(change, path, lines) else "made-stale",
        evidence=[
            step_in(sides, head, mistake.declared, target.target.path, target.target.line),
            step(mistake.effect, change.head, path, mistake.node.lineno),
        ],
        actions=[Action(text=mistake.fix, edits=edits, whole=bool(edits))],
        group=f"Calls of {code(target.label)} do not match its definition.",
    )
