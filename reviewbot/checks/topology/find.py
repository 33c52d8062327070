"""The constraints that hold at base, or had nothing to judge, and are broken at head."""

from collections.abc import Iterator
from contextlib import suppress

from reviewbot.checks.topology.judge import Sizes
from reviewbot.checks.topology.schema import Framework
from reviewbot.checks.topology.sources import READERS, Reader
from reviewbot.errors import Unreadable
from reviewbot.prose import code, listing
from reviewbot.rule import Context, Fault

_MAX_WITH_SUGGESTIONS = 10  # trying other values is the costly part of a finding


def faults(context: Context, framework: Framework) -> Iterator[Fault]:
    reported: set[tuple[str, str]] = set()
    undecided: set[str] = set()
    for source in framework.sources.values():
        reader = READERS[source.kind](context, framework, source)
        for path in sorted(reader.affected()):
            if path not in context.head.entries or context.is_excluded(path):
                continue
            with context.reading():
                for run in reader.runs(context.head, path):
                    sizes = Sizes(framework, source, context.head, run)
                    for name, message, before in _newly_broken(reader, sizes):
                        from reviewbot.checks.topology.explain import fault

                        if (path, message) not in reported:
                            reported.add((path, message))
                            suggest = len(reported) <= _MAX_WITH_SUGGESTIONS
                            yield fault(context, sizes, before, name, message, suggest)
                    if sizes.is_undecided:
                        undecided.add(path)
    if undecided:
        files = listing([code(path) for path in sorted(undecided)], 3)
        context.details.append(f"some sizes are known only at run time in {files}")


def _newly_broken(reader: Reader, sizes: Sizes) -> Iterator[tuple[str, str, Sizes | None]]:
    if not (broken := sizes.broken()):
        return
    olds: list[Sizes] = []
    change = reader.context.change
    if old_path := change.base_path(sizes.run.path):
        with suppress(Unreadable):  # then it could not run at base either, for another reason
            runs = reader.runs(change.base, old_path)
            olds = [Sizes(sizes.framework, sizes.source, change.base, run) for run in runs]
    markers = {n: sizes[n] for n, v in sizes.framework.values.items() if v.marker and n in {*sizes}}
    olds = [old.given(markers) for old in olds]
    same = [old for old in olds if old.run.name == sizes.run.name]
    for name, message in broken.items():
        # A run is known by its name, or, if it was renamed or has namesakes, by its figures.
        was_broken = bool(same) and all(_excuse(old, sizes, name) is not None for old in same)
        if not was_broken and all(_excuse(old, sizes, name) != message for old in olds):
            yield name, message, same[0] if same else None


def _excuse(old: Sizes, new: Sizes, name: str) -> str | None:
    """How the base broke the constraint, unless that took an assumption that the head does not."""
    message = old.broken().get(name)
    return message if message is not None and old.doubts(name) <= new.doubts(name) else None
