"""From the files that may be concerned, to the overrides that the change makes wrong."""

import re
from collections.abc import Iterator, Set
from contextlib import suppress

from reviewbot.checks.broken_override.explain import explained, successor
from reviewbot.checks.broken_override.primaries import orphans
from reviewbot.checks.broken_override.refusals import Broken, dangling, is_spelled, judged
from reviewbot.checks.broken_override.users import Users
from reviewbot.errors import Unreadable
from reviewbot.impact.commands import is_meant, is_touched, is_written, worth_judging
from reviewbot.lang.commands.entry import Entry, entry_of
from reviewbot.lang.commands.read import commands
from reviewbot.lang.commands.runs import Run, overrides_in
from reviewbot.lang.data.recipes import YAML_SUFFIXES
from reviewbot.lang.shell.command import Command
from reviewbot.repo.novelty import Likeness, compare
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault

_SAME = Likeness[Broken](
    in_file=[lambda each: (each.kind, each.key), lambda each: (each.kind, each.name)],
    across_files=lambda each: (each.kind, each.key),
    word=lambda each: each.name,
    counted=False,
)
_MAKES_CONFIG = re.compile(r"\b(cp|mv|ln|cat|sed|tee|wget|curl|envsubst|open|save|dump)\b.*\.ya?ml")


def faults(context: Context, users: Users) -> Iterator[Fault]:
    paths, programs, lost = users
    refused: dict[str, list[Broken]] = {}
    found: list[Broken] = []
    for path in worth_judging(context, paths):
        refused[path] = []
        for command, entry in _starts(context.head, path):
            run = None
            try:
                run, broken = judged(context.head, command, entry)
                refused[path] += broken
            except Unreadable as error:
                _admit(context, path, command, entry, error)
            with context.reading():
                found += _lost_references(context, path, run) if run and lost else ()
                if not (run and run.loading.is_strict) and lost:
                    found += _unread(context, path, command, entry, run, lost)
    novelty = compare(context.change, refused, _broken_in, _SAME, [""])
    for path, new in novelty.new.items():
        # A command with an older fault could not run before either.
        stale = [each.command for each in refused[path] if each not in new]
        for each in (each for each in new if each.command not in stale):
            with context.reading():
                found += _if_new(context, path, each)
    unmeant = [each for each in found if not is_meant(context.head, each.command, each.site)]
    yield from explained(context, unmeant)
    yield from orphans(context, programs)


def _starts(snapshot: Snapshot, path: str) -> Iterator[tuple[Command, Entry]]:
    for command in commands(snapshot, path).commands:
        if entry := entry_of(snapshot, command):
            yield command, entry


def _broken_in(snapshot: Snapshot, path: str) -> Iterator[Broken]:
    for command, entry in _starts(snapshot, path):
        with suppress(Unreadable):
            yield from judged(snapshot, command, entry)[1]


def _admit(context: Context, path: str, command: Command, entry: Entry, error: Unreadable) -> None:
    """A page may well name a config that the reader is to write."""
    is_of_config = error.path not in (path, entry.path, command.site.path)
    is_own = not command.is_example and is_touched(context, path, command)
    if (is_of_config or is_own) and any(overrides_in(entry.arguments)):
        context.skip_unreadable(error)


def _at_base(context: Context, path: str, broken: Broken) -> Run | None:
    """The same command, if nothing was wrong with it."""
    old_path = context.change.base_path(path)
    if not old_path or old_path not in context.base.entries:
        return None
    words = set(broken.command.argv)
    alike = (each for each in _starts(context.base, old_path) if _has(each[1], broken))
    closest = max(alike, key=lambda each: len(words & {*each[0].argv}), default=None)
    with suppress(Unreadable):
        run, wrong = judged(context.base, *closest) if closest else (None, [])
        return None if wrong else run
    return None


def _has(entry: Entry, broken: Broken) -> bool:
    if not (own := broken.override):
        is_named_alike = _names(entry, broken) == _names(broken.entry, broken)
        return is_named_alike and entry.word == broken.entry.word
    return any(
        (each.sign, each.key) == (own.sign, own.key)
        and (broken.kind != "option" or each.value == own.value)
        and (not isinstance(own.value, dict) or each.word.text == own.word.text)
        for each in overrides_in(entry.arguments)
    )


def _if_new(context: Context, path: str, broken: Broken) -> Iterator[Broken]:
    if was := _at_base(context, path, broken):
        yield broken._replace(was=was)
    elif is_written(context, broken.site) and _is_meant_for_it(context.head, broken):
        yield broken


def _lost_references(context: Context, path: str, run: Run) -> Iterator[Broken]:
    """One that never led anywhere may be for a key that code adds, or may never be resolved."""
    for each in dangling(run):
        if (was := _at_base(context, path, each)) and was.launch.config.get(each.key):
            yield each._replace(was=was)


def _is_meant_for_it(head: Snapshot, broken: Broken) -> bool:
    """Whether a new word is surely for this config, and is no placeholder."""
    command, run = broken.command, broken.run
    if broken.kind in ("config", "option"):
        is_made = _MAKES_CONFIG.search(head.text(broken.word.path)) or command.is_example
        if is_made or is_spelled(head, "SearchPathPlugin", ".py"):
            return False
        # A program's default config may be there to be replaced by whoever starts the script.
        is_named = broken.kind == "option" or _names(broken.entry, broken)
        return bool(broken.error) and broken.entry.is_sure and is_named
    assert run
    is_doubtful = run.loading.is_strict and not broken.error
    if (is_doubtful or not run.is_sure) and (
        broken.kind == "present" or is_spelled(head, broken.name, *YAML_SUFFIXES)
    ):
        return False
    fitting = len(list(overrides_in(broken.entry.arguments))) - len(run.launch.refusals)
    is_plain = bool(broken.error) and not command.is_example
    return is_plain or "." in broken.key or fitting > 0 or bool(successor(broken))


def _names(entry: Entry, config: Broken) -> bool:
    return any(word.endswith(config.key) for word in entry.arguments)


def _unread(
    context: Context, path: str, command: Command, entry: Entry, run: Run | None, lost: Set[str]
) -> Iterator[Broken]:
    """A lenient loader takes any key. What shows that one is dead is that no code names it."""
    for override in overrides_in(entry.arguments):
        parts = override.key.split(".")
        at = next((at for at, name in enumerate(parts) if name in lost), None)
        if at is None or override.sign == "~" or not (run or parts[1:]):
            continue
        key = ".".join(parts[: at + 1])
        broken = Broken("unread", key, override.word, command, entry, run, override)
        if is_written(context, broken.site) or is_spelled(context.head, parts[at], ".py"):
            continue
        broken = broken._replace(was=_at_base(context, path, broken) if run else None)
        if run and broken.was:
            is_lost = broken.was.launch.loaded.get(key) and not run.launch.loaded.get(key)
        else:
            is_lost = not is_spelled(context.head, parts[at], *YAML_SUFFIXES)
        # A key that no code ever named may be handed to a dependency.
        if is_lost and (is_spelled(context.base, parts[at], ".py") or successor(broken)):
            yield broken
