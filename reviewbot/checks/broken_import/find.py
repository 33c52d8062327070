"""Modules, names and call keywords that a change leaves unresolved."""

from collections.abc import Iterator

from reviewbot.checks.broken_import.cycles import new_cycles
from reviewbot.checks.broken_import.ignored import answers_differ
from reviewbot.checks.broken_import.losses import losses
from reviewbot.checks.broken_import.suspects import suspects
from reviewbot.checks.broken_import.verdicts import breaks_in
from reviewbot.impact.sides import open_sides
from reviewbot.rule import Context, Fault, Round, Turn


def broken_imports(context: Context) -> Iterator[Fault | Turn]:
    """It reads no options, and the head may be a tree that no commit holds."""
    sides = open_sides(context)
    lost = yield from losses(sides)
    for path, suspicion in suspects(sides, lost).items():
        yield Turn(Round.HEAD, path)
        with sides.reading():
            for broken in breaks_in(sides, path, suspicion):
                from reviewbot.checks.broken_import.explain import fault

                yield fault(sides, broken)
    yield from new_cycles(sides)
    if context.change.changed(".gitignore"):
        context.may_be_silenced_by_files = answers_differ(sides.base.tree, sides.head.tree)
