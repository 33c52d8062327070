"""The files whose commands may pass what the change takes from a config, or adds to it."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from reviewbot.checks.broken_override.suspects import STARTS_PROGRAM, Suspects
from reviewbot.errors import Unreadable
from reviewbot.impact.texts import texts_of
from reviewbot.lang.commands.kinds import pathspecs
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context


class Users(NamedTuple):
    paths: list[str]
    programs: list[str]  # whose default config may be gone, or that load in another way
    lost: set[str]  # the names of keys and fields


def users_of(context: Context, suspects: Suspects) -> Users:
    head, lost = context.head, set(suspects.fields)
    # For each word to search for, how a line would pass it.
    shapes = {name: _passed(name) for name in lost}
    gone: set[str] = set()
    for file in suspects.configs:
        if file.old_file and file.new_file:
            before, after = _keys(context.base, file.old_file), _keys(head, file.new_file)
            if "@package" in texts_of(context.change, file).edited:  # every key moves
                shapes |= {key: _passed(key) for key in before}
            lost.update(key.rpartition(".")[2] for key in before - after)
            shapes |= {key: _passed(key) for key in before - after}
            shapes = {key: rf"\+[\w.]*{re.escape(key)}=" for key in after - before} | shapes
        if file.old_file and file.old_file != file.new_file:
            gone.add(posixpath.splitext(posixpath.basename(file.old_file))[0])
    shapes = {name: _chosen(name) for name in gone} | shapes
    defaults = [f"config_name={quote}{name}" for name in gone for quote in "\"'"]
    programs = [*search(head, defaults, ["*.py"]).paths, *_other_loadings(context, suspects)]
    for path in programs:
        from reviewbot.lang.commands.entry import names_of

        shapes |= dict.fromkeys(names_of(head, path), "")
    paths = set(suspects.callers)
    hits = search(head, shapes, pathspecs(head))
    for word, files in hits.by_term.items():
        shape = re.compile(shapes[word])
        for path, lines in files.items():
            with suppress(Unreadable):
                is_passed = any(shape.search(head.lines(path)[at - 1]) for at in lines)
                if is_passed and STARTS_PROGRAM.search(head.text(path)):
                    paths.add(path)
    return Users(sorted(paths), sorted(set(programs)), lost)


def _passed(key: str) -> str:
    """A keyword argument has a comma or a bracket where an override has none."""
    name = re.escape(key)
    whole = rf"""(?:^|[\s"'])[+~-]*(?:[\w.]+\.)?{name}(?:\.[\w.]+)?"""
    valueless = rf"(?:~|--(?=\w+\.)|=.*\$\{{)[\w.]*{name}"
    return rf"""{whole}=(?:\S*[^\s,()]|["'].*["'])?(?:\s|$|["'][,)])|{valueless}"""


def _keys(snapshot: Snapshot, path: str) -> set[str]:
    """With those that it inherits, if it can be loaded."""
    from reviewbot.lang.data.recipes.config import load_config
    from reviewbot.lang.data.recipes.tree import read_document, walk

    for read in (load_config, read_document):
        with suppress(Unreadable):
            return {".".join(key) for key, _ in walk(read(snapshot, path).root) if key}
    return set()


def _chosen(name: str) -> str:
    """As a group's option, or as the primary config."""
    return rf"""(=|--config-name|-cn)[\s"'\[]*([\w/-]+[,/])*{re.escape(name)}"""


def _other_loadings(context: Context, suspects: Suspects) -> Iterator[str]:
    for path in suspects.loaders:
        from reviewbot.lang.commands.runs import loading_at

        with context.reading():
            now = loading_at(context.head, path)
            was = loading_at(context.base, context.change.base_path(path) or path)
            if now and (not was or now != replace(was, path=now.path, line=now.line)):
                yield path
