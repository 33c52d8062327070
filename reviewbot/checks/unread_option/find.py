"""From the options that seem to have no reader, to those that have none."""

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewbot.checks.unread_option.by_name import (
    OTHER_FILES,
    Mentions,
    is_read_at,
    may_be_built,
    mentions_if_unread,
    unmatched_read,
)
from reviewbot.checks.unread_option.options import Option, may_declare, options
from reviewbot.checks.unread_option.suspects import Suspect, added_code
from reviewbot.checks.unread_option.wholesale import is_in_use, is_schema, may_escape
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.mentions import Spot
from reviewbot.lang.python.module import lines_of, read_module
from reviewbot.repo import globs
from reviewbot.repo.search import Hits, search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

_SIBLINGS_SAMPLED = 8
_ALIKE = 0.8
_WHOLE = re.compile(r"(?<![\w)])\*\*\w|\b(asdict|vars|model_dump|(to|from)_\w+)\(|__dict__")


class Unread(NamedTuple):
    path: str
    option: Option
    mentions: Mentions
    lost_reader: Spot | None  # at the base; None for a new option
    misspelling: tuple[str, Spot] | None  # the name that the change reads in its place


def find_unread(
    context: Context, suspects: Sequence[Suspect], read_by_name: Sequence[str]
) -> Iterator[Unread]:
    head = context.head
    candidates: dict[tuple[str, Option], Spot | None] = {}
    modules = {}  # held, so that later reads get the parse that the options' nodes belong to
    for suspect in suspects:
        with context.reading():
            modules[suspect.path] = read_module(head, suspect.path)
            for option in options(modules[suspect.path]):
                if suspect.line in lines_of(option.node) and _is_news(context, suspect, option):
                    candidates.setdefault((suspect.path, option), suspect.lost_reader)
    python = search(head, {option.name for _, option in candidates}, ["*.py"])
    if python.unreadable:  # any of them may hold the read
        context.skip_unreadable(*python.unreadable)
        return
    for (path, option), lost_reader in candidates.items():
        with context.reading():
            if not mentions_if_unread(head, path, option, python.of(option.name)):
                continue
            owner = option.owner
            if owner and not (is_schema(head, path, owner) and is_in_use(head, owner)):
                continue
            misspelling = _misspelling(context, option.name)
            unread = _share_unread(head, path, option)
            # Where many fields have no reader in sight, something unseen takes them all.
            if unread > 0.5 or may_be_built(head, option):
                continue
            # These show that the option is meant to be read by name, wherever its object goes.
            is_by_name = (
                misspelling
                or globs.matches(path, read_by_name)
                or (lost_reader and not unread and not _reads_whole_now(context, lost_reader))
            )
            if not is_by_name and may_escape(head, path, option):
                continue
            others = search(head, [option.name], OTHER_FILES, utf_16=True)
            context.skip_unreadable(*others.unreadable)
            hits = python.of(option.name) | others.of(option.name)
            if mentions := mentions_if_unread(head, path, option, hits):
                yield Unread(path, option, mentions, lost_reader, misspelling)


def _is_news(context: Context, suspect: Suspect, option: Option) -> bool:
    if option.needs_no_reader:
        return False
    if suspect.lost_reader is None:
        return not _was_declared(context, option)
    remark = re.compile(rf"#.*\b{re.escape(option.name)}\b")
    if any(map(remark.search, added_code(context))):
        return False  # the author knows, and says why
    path, line = suspect.lost_reader
    return is_read_at(read_module(context.base, path), option.name, line)


def _misspelling(context: Context, name: str) -> tuple[str, Spot] | None:
    """A name much like it that the change reads, and that nothing declares or sets."""
    written = {
        word
        for line in added_code(context)
        for word in re.findall(r"[.\"'](\w+)\b(?![ (]\w|\()", line)
        if word != name
    }
    for word in difflib.get_close_matches(name, sorted(written), cutoff=_ALIKE):
        if spot := unmatched_read(context.head, word):
            return word, spot
    return None


def _was_declared(context: Context, option: Option) -> bool:
    """In this file before the change, or in one that it has moved from."""
    base = context.base
    return any(
        option.name in base.derive(_declaring_text, old)
        and option.name in base.derive(_option_names, old)
        for file in context.change.files
        if (old := file.old_file) and old.endswith(".py")
    )


def _declaring_text(snapshot: Snapshot, path: str) -> str:
    """With flags spelled as their attributes are; "" for a file that declares no option."""
    text = snapshot.text(path)
    return text.replace("-", "_") if may_declare(text) else ""


def _option_names(snapshot: Snapshot, path: str) -> set[str]:
    return {each.name for each in options(read_module(snapshot, path))}


def _reads_whole_now(context: Context, lost_reader: Spot) -> bool:
    """Whether the read by name may have given way to one of the whole object."""
    file = context.change.by_old_path[lost_reader[0]]
    lines = context.head.lines(file.new_file) if file.new_file else []
    return any(_WHOLE.search(lines[number - 1]) for number in context.change.added_lines(file))


def _share_unread(head: Snapshot, path: str, option: Option) -> float:
    """Of the fields next to one, the share that nothing seems to read."""
    if option.owner is None:
        return 0
    every = options(read_module(head, path))
    fields = [each for each in every if each.owner and each.owner.name == option.owner.name]
    siblings = [each for each in fields if each.name != option.name]
    siblings.sort(key=lambda each: abs(each.node.lineno - option.node.lineno))
    names = [each.name for each in siblings if not each.needs_no_reader][:_SIBLINGS_SAMPLED]
    hits = head.derive(_find_all, frozenset(each.name for each in fields))
    unread = [name for name in names if not _is_spelled(head, name, hits.of(name))]
    return len(unread) / max(len(names), 1)


def _find_all(head: Snapshot, names: frozenset[str]) -> Hits:
    """One search serves all fields of a class."""
    return search(head, names, ["*.py"])


def _is_spelled(head: Snapshot, name: str, hits: dict[str, list[int]]) -> bool:
    read = re.compile(rf"[.\"']{name}\b")
    files = (path for path in hits if not is_test_code(path))
    return any(read.search(head.lines(path)[line - 1]) for path in files for line in hits[path])
