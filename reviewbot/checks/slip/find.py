"""The slips that are new at the head."""

import ast
from collections.abc import Iterator, Set
from typing import NamedTuple

from reviewbot.checks.slip import (
    comparisons,
    conditions,
    defaults,
    from_ruff,
    logs,
    members,
    options,
    statements,
    strings,
    uncalled,
)
from reviewbot.checks.slip.slip import Slip
from reviewbot.impact.places import step_in
from reviewbot.impact.sides import Sides, open_sides
from reviewbot.impact.sweep import newly_wrong
from reviewbot.lang.python import pragmas
from reviewbot.lang.python.excuses import is_swallowed
from reviewbot.lang.python.mentions import WORD
from reviewbot.lang.python.module import Module, lines_of
from reviewbot.lang.python.resolver import Resolver
from reviewbot.lang.python.rewrites import edits_of
from reviewbot.lang.python.sources import is_notebook, is_written
from reviewbot.model import Action
from reviewbot.repo.novelty import Likeness
from reviewbot.rule import Context, Fault, Turn, step

# Those that a `noqa` comment can name: ruff's own, and its codes for what is checked here.
CODES = (*from_ruff.CODES, "B005", "COM818", "PLE1205", "PLE1206", "PLR0124", "PLW0133")
CODES += ("RUF008", "RUF009", "RUF027", "SIM222")
_OF_A_WHOLE_FILE = (from_ruff, conditions, statements, defaults, strings, logs, options)


class _Seen(NamedTuple):
    slip: Slip
    scope: str
    text: str  # with the layout normalised
    word: str


_SAME: Likeness[_Seen] = Likeness(
    in_file=(
        lambda each: (each.slip.kind, each.scope, each.text),
        lambda each: (each.slip.kind, each.text),
        lambda each: (each.slip.kind, each.scope),
    ),
    across_files=lambda each: (each.slip.kind, each.text),
    word=lambda each: each.word,
)


def new_slips(context: Context) -> Iterator[Fault | Turn]:
    sides, change = open_sides(context), context.change
    from_ruff.read_together(context)
    narrowed = yield from comparisons.narrowed(sides)
    turned = uncalled.converted(sides)

    def slips(resolver: Resolver, path: str, words: Set[str]) -> Iterator[Slip]:
        is_changed = path in change.by_new_path or path in change.by_old_path
        if is_changed:
            source = resolver.source(path)
            for each in _OF_A_WHOLE_FILE:
                yield from each.slips(resolver, source)
            yield from members.slips(resolver, source, words)
            yield from options.of_fields(resolver, source, words)
        if is_changed or comparisons.may_compare(resolver.tree.text(path), words):
            yield from comparisons.slips(change, narrowed, resolver, path, words)
        if is_changed or words & turned:
            yield from uncalled.slips(resolver, path, words, turned)

    def judge(resolver: Resolver, path: str, words: Set[str]) -> Iterator[_Seen]:
        for slip in () if is_notebook(path) else slips(resolver, path, words):
            module = resolver.tree.module(path)
            if not _is_allowed(module, slip):
                text = ast.unparse(getattr(slip.node, "test", slip.node))
                word = max(WORD.findall(module.segment(slip.node)), key=len, default="")
                yield _Seen(slip, module.qualified_name(slip.node), text, word)

    new = yield from newly_wrong(sides, judge, _SAME, narrowed | turned)
    for path, found in new.items():
        yield from (_fault(sides, path, each) for each in found)


def _is_allowed(module: Module, slip: Slip) -> bool:
    node = slip.node
    lines = module.lines[node.lineno - 1], module.lines[(node.end_lineno or 0) - 1]
    return (
        any(pragmas.line_allows(line, [slip.kind]) for line in lines)
        or pragmas.file_allows(module.source, [slip.kind])
        or is_swallowed(module, node)
    )


def _fault(sides: Sides, path: str, seen: _Seen) -> Fault:
    change, slip = sides.context.change, seen.slip
    line = slip.line or slip.node.lineno
    evidence = [step(slip.effect, change.head, path, line)]
    if slip.elsewhere:
        evidence.insert(0, step_in(sides, sides.head.tree, *slip.elsewhere))
    module = sides.head.tree.module(path)
    edits = edits_of(path, module, {slip.node: slip.replacement}) if slip.replacement else ()
    return Fault(
        path=path,
        line=line,
        symbol=f"{slip.kind} {seen.scope}: {seen.text[:120]}",
        name=f"{slip.kind} {seen.scope}",
        summary=slip.summary,
        origin="introduced" if is_written(change, path, lines_of(slip.node)) else "made-stale",
        evidence=evidence,
        actions=[Action(text=slip.fix, edits=edits, whole=bool(edits))],
        severity="blocker" if slip.raises else "note" if slip.is_slight else None,
        group=slip.group,
    )
