"""From the names that added lines seem to declare, to the options that nothing reads."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewbot.checks.unread_option.by_name import (
    OTHER_FILES,
    Mentions,
    may_be_built,
    mentions_if_unread,
)
from reviewbot.checks.unread_option.options import Option, may_declare, options
from reviewbot.checks.unread_option.wholesale import is_in_use, is_schema, may_escape
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.module import read_module
from reviewbot.repo import globs
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

_SIBLINGS_SAMPLED = 8


class Unread(NamedTuple):
    path: str
    option: Option
    mentions: Mentions


def find_unread(
    context: Context, lines: dict[str, set[int]], read_by_name: Sequence[str]
) -> Iterator[Unread]:
    """Of the options that are declared on those lines of the head."""
    head = context.head
    candidates: list[tuple[str, Option]] = []
    modules = {}  # held, so that later reads get the parse that the options' nodes belong to
    for path, numbers in lines.items():
        with context.reading():
            modules[path] = read_module(head, path)
            candidates += [
                (path, option)
                for option in options(modules[path])
                if not option.needs_no_reader
                and not numbers.isdisjoint(_lines_of(option.node))
                and not _was_declared(context, option)
            ]
    python = search(head, {option.name for _, option in candidates}, ["*.py"])
    if python.unreadable:  # any of them may hold the read
        context.skip_unreadable(*python.unreadable)
        return
    for path, option in candidates:
        with context.reading():
            if mentions := mentions_if_unread(head, path, option, python.of(option.name)):
                owner = option.owner
                if owner and not (is_schema(head, path, owner) and is_in_use(head, owner)):
                    continue
                is_closed = globs.matches(path, read_by_name)
                if not is_closed and may_escape(head, path, option):
                    continue
                if may_be_built(head, option) or _siblings_are_unread(head, path, option):
                    continue
                others = search(head, [option.name], OTHER_FILES, utf_16=True)
                context.skip_unreadable(*others.unreadable)
                hits = python.of(option.name) | others.of(option.name)
                if mentions := mentions_if_unread(head, path, option, hits):
                    yield Unread(path, option, mentions)


def _lines_of(node: ast.Call | ast.AnnAssign) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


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


def _siblings_are_unread(head: Snapshot, path: str, option: Option) -> bool:
    """Where many fields of a class have no reader in sight, something unseen takes them all."""
    if option.owner is None:
        return False
    siblings = [
        each
        for each in options(read_module(head, path))
        if each.owner and each.owner.name == option.owner.name and each.name != option.name
    ]
    siblings.sort(key=lambda each: abs(each.node.lineno - option.node.lineno))
    names = [each.name for each in siblings if not each.needs_no_reader][:_SIBLINGS_SAMPLED]
    hits = search(head, names, ["*.py"])
    unread = [name for name in names if not _is_spelled(head, name, hits.of(name))]
    return len(unread) * 2 > len(names)


def _is_spelled(head: Snapshot, name: str, hits: dict[str, list[int]]) -> bool:
    read = re.compile(rf"[.\"']{name}\b")
    files = (path for path in hits if not is_test_code(path))
    return any(read.search(head.lines(path)[line - 1]) for path in files for line in hits[path])
