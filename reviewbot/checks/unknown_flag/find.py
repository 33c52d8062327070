"""From the suspects of a change, to the files that must be judged, to what is newly wrong."""

import re
from collections.abc import Iterator, Sequence

from reviewbot.checks.unknown_flag.explain import explained
from reviewbot.checks.unknown_flag.losses import Loss, is_script, losses_of
from reviewbot.checks.unknown_flag.objections import flag_names
from reviewbot.checks.unknown_flag.passed import Passed, broken_by_parsers, is_distinctive, refused
from reviewbot.checks.unknown_flag.reads import undefined_reads
from reviewbot.checks.unknown_flag.suspects import Suspects
from reviewbot.impact.commands import is_meant, is_touched, is_written, worth_judging
from reviewbot.lang.commands.entry import names_of
from reviewbot.lang.commands.kinds import pathspecs
from reviewbot.lang.commands.read import commands
from reviewbot.lang.python.resolver import stem_of
from reviewbot.repo.change import FileChange
from reviewbot.repo.novelty import Likeness, compare
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault

_SAME = Likeness[Passed](
    in_file=[lambda each: each.objection.key],
    across_files=lambda each: each.objection.key,
    word=lambda each: each.objection.name if each.objection.word else "\n",
    counted=False,
)


def faults(context: Context, suspects: Suspects) -> Iterator[Fault]:
    losses = losses_of(context, suspects)
    found: list[Passed] = []
    for path in worth_judging(context, sorted(_users(context.head, losses))):
        with context.reading():
            found += broken_by_parsers(context, path, losses)
    found += _newly_refused(context, suspects.callers)
    firsts: dict[tuple[object, ...], Passed] = {}
    for each in found:
        if not is_meant(context.head, each.command, each.site, is_whole=bool(each.entry)):
            firsts.setdefault((each.site.path, each.objection.key), each)
    passed = list(firsts.values())
    reads = list(undefined_reads(context, suspects, losses))
    yield from explained(context, passed, reads)


def _users(head: Snapshot, losses: Sequence[Loss]) -> set[str]:
    """The files that may hold a command which one of those parsers no longer takes."""
    flags = {name for loss in losses for name in (*loss.names, *loss.narrowed)}
    concerned = [loss for loss in losses if loss.names or loss.narrowed or loss.is_stricter]
    titles = {loss.path: set(_titles(head, loss)) for loss in concerned}
    hits = search(head, flags.union(*titles.values()), pathspecs(head))
    found: set[str] = set()
    for loss in concerned:
        naming = {path for title in titles[loss.path] for path in hits.of(title)}
        found |= naming if loss.is_stricter else set()
        for name in (*loss.names, *loss.narrowed):
            is_shared = not loss.is_program or is_distinctive(name)
            paths = hits.of(name).keys() if is_shared else hits.of(name).keys() & naming
            whole = re.compile(rf"{re.escape(name)}(?![\w-])")
            values = loss.narrowed.get(name, {""})
            texts = ((path, head.text(path)) for path in paths)
            found.update(
                p for p, text in texts if whole.search(text) and any(v in text for v in values)
            )
    return found


def _titles(head: Snapshot, loss: Loss) -> Iterator[str]:
    """The words by which commands name the programs that use this parser."""
    programs = [loss.path] * loss.is_program
    if loss.is_stricter and not loss.is_program:
        importers = search(head, [stem_of(loss.path)], ["*.py"]).paths
        programs = [loss.path, *(path for path in importers if is_script(head, path))]
    for path in programs:
        yield from names_of(head, path)


def _newly_refused(context: Context, callers: Sequence[FileChange]) -> Iterator[Passed]:
    """In the commands that the change wrote or edited."""
    found: dict[str, list[Passed]] = {}
    for path in worth_judging(context, (file.path for file in callers)):
        with context.reading():
            every = commands(context.head, path).commands
            judged = (c for c in every if not c.is_example or flag_names(c.argv))
            touched = (c for c in judged if is_touched(context, path, c))
            found[path] = [each for c in touched for each in refused(context.head, path, c)]

    def read(snapshot: Snapshot, path: str) -> Iterator[Passed]:
        for command in commands(snapshot, path).commands:
            yield from refused(snapshot, path, command)

    novelty = compare(context.change, found, read, _SAME, [""])
    for path, new in novelty.new.items():
        # A command with an older fault could not run before either.
        stale = [each.command for each in found[path] if each not in new]
        for each in new if path not in novelty.unread else ():
            assert each.entry
            is_moved = is_written(context, each.entry.word.site_at(-1))
            is_new = is_moved or is_written(context, each.site) or not each.objection.word
            if is_new and each.command not in stale:
                yield each
