"""Modules, names and call keywords that a change leaves unresolved."""

from collections.abc import Iterator

from reviewbot.checks.broken_import.suspects import suspects
from reviewbot.checks.broken_import.verdicts import breaks_in
from reviewbot.impact.sides import open_sides
from reviewbot.rule import Context, Fault


def broken_imports(context: Context) -> Iterator[Fault]:
    """It reads no options, and the head may be a tree that no commit holds."""
    sides = open_sides(context)
    for path, suspicion in suspects(sides).items():
        with sides.reading():
            for broken in breaks_in(sides, path, suspicion):
                from reviewbot.checks.broken_import.explain import fault

                yield fault(sides, broken)
