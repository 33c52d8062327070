"""Choose the reads that a change can concern, and keep those that it made wrong."""

import ast
from collections.abc import Iterator, Set

from reviewbot.checks.missing_attribute.absent import absent
from reviewbot.checks.missing_attribute.explain import faults
from reviewbot.checks.missing_attribute.holders import has, holder_of
from reviewbot.checks.missing_attribute.losses import Losses, losses_of, readers
from reviewbot.checks.missing_attribute.miss import Miss, is_read
from reviewbot.checks.missing_attribute.on_none import on_none
from reviewbot.checks.missing_attribute.unowned import unowned
from reviewbot.checks.missing_attribute.unset import unset
from reviewbot.impact.sides import Sides, open_sides
from reviewbot.impact.sweep import newly_wrong
from reviewbot.lang.python.module import Definition, Module, last_name, lines_of
from reviewbot.lang.python.resolver import Resolver, Source
from reviewbot.lang.python.sources import touched_lines, written_lines
from reviewbot.repo.novelty import Likeness
from reviewbot.rule import Context, Fault, Turn

_ALIKE = Likeness[Miss](
    in_file=[lambda miss: miss.name],
    across_files=lambda miss: ast.unparse(miss.node),
    word=lambda miss: miss.name,
    counted=False,
)


def missing_attributes(context: Context) -> Iterator[Fault | Turn]:
    sides = open_sides(context)
    losses = yield from losses_of(sides)
    lost_in = readers(sides, losses)
    suspects: set[str] = set()

    def judge(resolver: Resolver, path: str, _: Set[str]) -> list[Miss]:
        if resolver is sides.base:
            return list(_at_base(resolver, path, suspects))
        found = list(_at_head(sides, path, losses, lost_in.get(path, set())))
        suspects.update(each.name for each in found)
        return found

    new = yield from newly_wrong(sides, judge, _ALIKE, set().union(*lost_in.values()))
    yield from faults(sides, new)


def _at_head(sides: Sides, path: str, losses: Losses, lost: Set[str]) -> Iterator[Miss]:
    change, resolver = sides.context.change, sides.head
    file = change.by_new_path.get(path)
    if not (lost or (file and file.old != file.new)):
        return
    source = Source(path, module := resolver.tree.module(path))
    written = written_lines(change, file) if file else set()
    rebound = _rebound(module, written)
    for node in module.nodes(ast.Attribute):
        is_due = node.end_lineno in written or node.attr in lost
        if is_due or last_name(node.value) in rebound:
            for miss in _judge_read(resolver, source, node, losses):
                if is_due or _resolved_at_base(sides, path, node):
                    yield miss
    if touched := touched_lines(change, path):
        touched |= {line - 1 for line in touched}  # a definition may have lost its last lines
        for definition in module.definitions():
            if not touched.isdisjoint(lines_of(definition)):
                with sides.reading():
                    yield from _judge_definition(resolver, source, definition)


def _at_base(resolver: Resolver, path: str, names: Set[str]) -> Iterator[Miss]:
    source = Source(path, module := resolver.tree.module(path))
    for node in module.nodes(ast.Attribute):
        if node.attr in names:
            yield from _judge_read(resolver, source, node, {})
    for definition in module.definitions():
        if any(name in module.segment(definition) for name in names):
            yield from _judge_definition(resolver, source, definition)


def _judge_read(
    resolver: Resolver, source: Source, node: ast.Attribute, losses: Losses
) -> Iterator[Miss]:
    if not is_read(source.module, node):
        return
    lost = losses.get(node.attr, [])
    if holder := holder_of(resolver, source, node.value):
        yield from absent(resolver, source, node, holder, lost)
    else:
        yield from unowned(resolver, source, node, lost)


def _judge_definition(resolver: Resolver, source: Source, node: Definition) -> Iterator[Miss]:
    if isinstance(node, ast.ClassDef):
        return unset(resolver, source, node)
    return on_none(source, node)


def _resolved_at_base(sides: Sides, path: str, read: ast.Attribute) -> bool:
    """A change that only makes an object's class known has not broken what reads it."""
    if not (old := sides.context.change.base_path(path)):
        return False
    source, text = sides.base.source(old), ast.unparse(read)
    same = (n for n in source.module.nodes(ast.Attribute) if n.attr == read.attr)
    holders = [holder_of(sides.base, source, n.value) for n in same if ast.unparse(n) == text]
    return bool(holders) and all(each and has(sides.base, each, read.attr) for each in holders)


def _rebound(module: Module, written: Set[int]) -> set[str]:
    """The names that may now stand for another class, though the lines that use them are old."""
    nodes: list[ast.Name | ast.Attribute] = module.nodes(ast.Name, ast.Attribute)
    names = {last_name(n) for n in nodes if n.lineno in written and isinstance(n.ctx, ast.Store)}
    names |= {each.arg for each in module.nodes(ast.arg) if each.lineno in written}
    if any(each.lineno in written for each in module.nodes(ast.ClassDef)):
        names.add("self")
    return names
