"""The flags that commands pass, and that the change makes wrong."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewbot.checks.unknown_flag.losses import Loss, is_declared, is_gone
from reviewbot.checks.unknown_flag.objections import Objection, flag_names, objections, stops
from reviewbot.impact.commands import is_written
from reviewbot.lang.commands.entry import Entry, entry_of, program_of
from reviewbot.lang.commands.loose import flag_of
from reviewbot.lang.commands.parsers import parser_of
from reviewbot.lang.commands.parsers.model import Parser
from reviewbot.lang.commands.read import commands
from reviewbot.lang.shell.command import Command
from reviewbot.lang.shell.text import UNKNOWN, Site, Text
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context


class Passed(NamedTuple):
    objection: Objection
    site: Site
    command: Command
    entry: Entry | None  # None where the program, or its parser, is out of sight
    parser: Parser
    was: Parser | None  # that took it at the base


def broken_by_parsers(context: Context, path: str, losses: Sequence[Loss]) -> Iterator[Passed]:
    """What the base's parser took, and the head's does not."""
    concerned = {name for loss in losses for name in (*loss.names, *loss.narrowed)}
    is_stricter = any(loss.is_stricter for loss in losses)
    every = commands(context.head, path).commands
    for command in every:
        if not is_stricter and concerned.isdisjoint(flag_names(command.argv)):
            continue
        entry = entry_of(context.head, command)
        old_path = entry and context.change.base_path(entry.path)
        was = parser_of(context.base, old_path, entry.function) if entry and old_path else None
        now = parser_of(context.head, entry.path, entry.function) if entry else None
        if entry and was and now and (entry.is_sure or _fits(was, entry.arguments)):
            for objection in _newly_wrong(context, entry, was, now, losses):
                yield Passed(objection, _site(objection, entry), command, entry, now, was)
        if _is_out_of_sight(command, entry, now):
            for each in _against_any_parser(context, command, every, losses):
                if not (was and was.matches(each.objection.name)):
                    yield each


def refused(snapshot: Snapshot, path: str, command: Command) -> list[Passed]:
    """What surely stops a command of that file, whatever the change did."""
    entry = entry_of(snapshot, command)
    if not entry or (command.callers and all(word.site.path != path for word in entry.arguments)):
        return []
    if not (parser := parser_of(snapshot, entry.path, entry.function)):
        return []
    is_plain = entry.is_sure and not (command.is_example and entry.word.count("/") == 0)
    if not (is_plain or _fits(parser, entry.arguments)):
        return []
    return [
        Passed(each, _site(each, entry), command, entry, parser, None)
        for each in objections(parser, entry.arguments)
        if stops(parser, each) and (each.word or not command.is_example)  # it may leave some out
    ]


def _newly_wrong(
    context: Context, entry: Entry, was: Parser, now: Parser, losses: Sequence[Loss]
) -> Iterator[Objection]:
    before = objections(was, entry.arguments)
    old = (each for each in before if each.word and not is_written(context, each.word.site))
    if any(stops(was, each) for each in old):
        return  # it could not run
    for each in objections(now, entry.arguments):
        is_new = all(each.key != one.key for one in before) and not (before and not each.word)
        if stops(now, each):
            is_newly_strict = each.kind == "unknown" and was.is_lenient and not was.is_open
            yield from [each] * (is_new or is_newly_strict)
        elif is_new and each.kind == "unknown" and is_gone(context, each.name, losses):
            # A lenient parser may pass what it does not know to a program that does.
            yield from [each] * (now.is_open or not is_declared(context.head, each.name))
        elif is_new and each.kind == "choice":
            yield each


def _is_out_of_sight(command: Command, entry: Entry | None, parser: Parser | None) -> bool:
    if entry:
        return parser is None or parser.is_open
    name = program_of(command).name
    return name.startswith(UNKNOWN) and not name.endswith(".py")


def _against_any_parser(
    context: Context, command: Command, others: Sequence[Command], losses: Sequence[Loss]
) -> Iterator[Passed]:
    """A removed flag that no parser of the tree has, among flags of the parser that had it."""
    for word in command.argv:
        name = flag_of(word) or ""
        lost = (each for each in losses if name in each.names)
        losers = (each for each in lost if any(map(each.owns, each.old.named(name))))
        loss = next((each for each in losers if _belongs(each, name, command, others)), None)
        if not loss or is_written(context, word.site) or is_declared(context.head, name):
            continue
        if is_gone(context, name, losses):
            objection = Objection("unknown", name, "", word, ())
            yield Passed(objection, word.site, command, None, loss.new, loss.old)


def _belongs(loss: Loss, name: str, command: Command, others: Sequence[Command]) -> bool:
    beside = set(flag_names(command.argv)) - {name}
    if not beside and is_distinctive(name) and not loss.is_program:
        return True
    beside = beside or {each for other in others for each in flag_names(other.argv)} - {name}
    known = sum(bool(loss.old.named(each)) for each in beside)
    return known > len(beside) / 2 or (known >= 3 and is_distinctive(name))


def is_distinctive(name: str) -> bool:
    """Whether it is too long for two programs to share by chance."""
    return len(re.findall(r"[^\W_]+", name)) >= 3


def _fits(parser: Parser, arguments: Sequence[Text]) -> bool:
    """Whether the flags show that the command is meant for this parser."""
    names = flag_names(arguments)
    known = sum(bool(parser.matches(name)) for name in names)
    return known > 0 and (2 * known >= len(names) or known >= 5)


def _site(objection: Objection, entry: Entry) -> Site:
    return objection.word.site if objection.word else entry.word.site_at(-1)
