"""The files in which a change may have left a path that leads nowhere. Only text is read here."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from reviewbot.checks.missing_path.spelling import (
    BRANCH_URL,
    MAX_LINE,
    PAGES,
    SOURCES,
    ending_in,
    tail_of,
    tokens,
)
from reviewbot.errors import Unreadable
from reviewbot.impact.texts import texts_of
from reviewbot.lang.commands.kinds import is_dated, kind_of, pathspecs
from reviewbot.lang.data.manifests import PROJECT_FILES
from reviewbot.lang.layout import is_vendored
from reviewbot.lang.locations import folders_above
from reviewbot.repo.change import FileChange
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

_MAX_LIST = 300_000  # a longer text file is data
_NOT_IN_USE = re.compile(r"(^|/)_?(fixtures|test_?data|templates?|archived?|old.docs)/")
# What may start a path with no look of one, or change the folder that paths start from.
_STEERS = re.compile(
    r"""(?m)\b(cd|pushd|source) ["$.\w]|\b(dirname|working-directory|WORKDIR|pytest)\b"""
    r"""|^(COPY|ADD) |\s-m\s|\.\./|local: |\w["']? ?= ?["']?[\w.]+:\w"""
    r"""|(\]\(|(src|href)=")(?!http|#)|\{doc\}|:doc:|(include|image|figure)(::|\})"""
)
_HAS_SUFFIX = re.compile(r"\.(py|sh|ya?ml|txt|toml|j)")
_STEERS_PYTHON = re.compile(r"""__file__|[ "']-m[ "']""")
# What stands before a word that is a whole path, with no suffix or slash to show it.
_OPENS_PATH = re.compile(r"""(?:^|[(<`:/]|\b(?:cd|pushd|COPY|ADD|pytest)|-[em])[\s"']*$""")
_OPENS_IN_PYTHON = re.compile(r"""(?:/ ?|[/)], )["']$|/$|(?:-m\W+|--\S+[ =])[\w.]*$""")
_FOLDERS = re.compile(r"(?<![\w$.])(\.?\w[\w.+-]*+/)+$")


def suspects_of(context: Context) -> list[str]:
    edited = (f.path for f in context.change.files if _is_read(context, f.new_file))
    paths = {path for path in edited if _may_name_more(context, context.change.by_new_path[path])}
    paths.update(_naming_the_gone(context))
    found = []
    for path in sorted(paths):
        with context.reading():
            found += [] if is_dated(context.head, path) else [path]
    return found


def _is_read(context: Context, path: str | None) -> bool:
    if not path or is_vendored(path) or _NOT_IN_USE.search(path) or context.is_excluded(path):
        return False
    if path.endswith(".txt"):
        with suppress(Unreadable):
            return len(context.head.text(path)) <= _MAX_LIST
    return bool(kind_of(context.head, path)) or path.endswith(PROJECT_FILES)


def _may_name_more(context: Context, file: FileChange) -> bool:
    head, is_python = context.head, file.path.endswith(".py")
    try:
        _, after, removed, added = texts_of(context.change, file)
    except Unreadable:  # other rules admit a file that is no text
        return False
    if file.old_file and posixpath.dirname(file.old_file) != posixpath.dirname(file.path):
        removed, added = "", after  # each relative path has a new start
    if any(not head.exists(found[3]) for found in BRANCH_URL.finditer(added)):
        return True
    if is_python and not file.path.endswith("setup.py"):
        lines = filter(_HAS_SUFFIX.search, added.split("\n"))
        names = (n for n in tokens("\n".join(lines)) if "/" in n or "__file__" in after)
        lacks = any(n.endswith(SOURCES) and not ending_in(head, tail_of(n)) for n in names)
        return lacks or bool(_STEERS_PYTHON.search(added))
    if _STEERS.search(f"{added}\n{removed}") or (added and "toctree" in after):
        return True
    is_from_root = not _STEERS.search(after)
    return any(
        not (is_from_root and head.exists(token))
        for token in tokens(added)
        if token.endswith(SOURCES) or (re.split("[./]", token)[0] or "/") in head.folders
    )


def _naming_the_gone(context: Context) -> Iterator[str]:
    head = context.head
    left = (file.old_path for file in context.change.files if file.old_path != file.new_path)
    gone = {
        each
        for path in filter(None, left)
        for each in (path, *folders_above(path))
        if not head.exists(each)
    }
    ends: dict[str, list[str]] = {}
    for path in gone:
        for term in _terms(path, path not in context.base.folders):
            ends.setdefault(term, []).append(path)
    if not ends:
        return
    hits = search(head, ends, [*pathspecs(head), "*.txt", *(f"*{each}" for each in PROJECT_FILES)])
    context.skip_unreadable(*hits.unreadable)
    found = set()
    for term, paths in ends.items():
        for path, numbers in hits.of(term).items():
            if path not in found:
                with suppress(Unreadable):
                    lines = (line for n in numbers for line in head.lines(path)[n - 1 : n])
                    if any(_may_mean(context.base, path, line, term, paths) for line in lines):
                        found.add(path)
    yield from (path for path in found if _is_read(context, path))


def _terms(path: str, is_file: bool) -> Iterator[str]:
    """Of which every way to write the path holds one."""
    *folders, name = path.split("/")
    stem = posixpath.splitext(name)[0]
    yield name
    if name.endswith(PAGES):
        yield stem
    elif name == "__main__.py" and folders:
        yield folders[-1]
    elif name.endswith(".py") or not is_file:
        yield f"{folders[-1]}.{stem}" if folders else stem


def _may_mean(base: Snapshot, path: str, line: str, term: str, gone: list[str]) -> bool:
    """Whether the line may use the term for one of those paths, as common words seldom do."""
    is_python = path.endswith(".py")
    for found in re.finditer(rf"{re.escape(term)}(?![\w-])", line[:MAX_LINE]):
        before, after = line[max(found.start() - 200, 0) : found.start()], line[found.end() :]
        is_comment = not path.endswith(PAGES) and re.match(r"\s*#", line)
        if is_comment or ("." not in term and re.match(r"\.\w", after)):
            continue
        if re.match(r"/\.?\w", after) and base.gitlinks.keys().isdisjoint(gone):
            continue  # what it goes on to is searched for by itself
        if folders := _FOLDERS.search(before):
            # After a variable or in an absolute path, only the end need be the tree's.
            tail = f"{folders[1]}{term}" if before[: folders.start()].endswith("/") else ""
            if any(f"/{each}".endswith(f"/{tail or folders[0] + term}") for each in gone):
                return True
        elif (
            ("." in term and (term.endswith(SOURCES) or not is_python))
            or after.startswith("/")
            or (_OPENS_IN_PYTHON if is_python else _OPENS_PATH).search(before)
        ):
            return True
    return False
