"""The files in which a change may have left a path that leads nowhere. Only text is read here."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from reviewbot.checks.missing_path.spelling import (
    BRANCH_URL,
    PAGES,
    SOURCES,
    ending_in,
    tail_of,
    tokens,
)
from reviewbot.errors import Unreadable
from reviewbot.lang.commands.kinds import is_dated, kind_of, pathspecs
from reviewbot.lang.data.manifests import PROJECT_FILES
from reviewbot.lang.layout import is_vendored
from reviewbot.lang.locations import folders_above
from reviewbot.repo.change import FileChange
from reviewbot.repo.search import search
from reviewbot.rule import Context

_OTHERS = (".txt", *PROJECT_FILES)
_SAMPLES = re.compile(r"(^|/)(fixtures|testdata|test_data|_?templates?)/")
# What may start a path with no look of one, or change the folder that paths start from.
_STEERS = re.compile(
    r"""(?m)\b(cd|pushd|source) ["$.\w]|\b(dirname|working-directory|WORKDIR|pytest)\b|^(COPY|ADD) """
    r"""|\s-m\s|\.\./|local: |\w["']? ?= ?["']?[\w.]+:\w"""
    r"""|(\]\(|(src|href)=")(?!http|#)|\{doc\}|:doc:|(include|image|figure)(::|\})"""
)
_STEERS_PYTHON = re.compile(r"""__file__|[ "']-m[ "']""")
# What stands before a word that is a whole path, with no suffix or slash to show it.
_OPENS_PATH = re.compile(r"""(?:^|[(<`:/]|\b(?:cd|pushd|COPY|ADD|pytest)|-[em])[\s"']*$""")
_OPENS_IN_PYTHON = re.compile(r"""(?:/ ?|[/)], )["']$|/$|(?:-m\W+|--\S+[ =])[\w.]*$""")
_PARENT = re.compile(r"(?<![\w$.])(\.?\w[\w.-]*)/$")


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
    if not path or is_vendored(path) or _SAMPLES.search(path) or context.is_excluded(path):
        return False
    return bool(kind_of(context.head, path)) or path.endswith(_OTHERS)


def _may_name_more(context: Context, file: FileChange) -> bool:
    head, is_python = context.head, file.path.endswith(".py")
    try:
        before = context.base.text(file.old_file) if file.old_file else ""
        after = head.text(file.path)
    except Unreadable:  # other rules admit a file that is no text
        return False
    if file.old_file and posixpath.dirname(file.old_file) != posixpath.dirname(file.path):
        before = ""  # each relative path has a new start
    old, new = Counter(before.split("\n")), Counter(after.split("\n"))
    added = "\n".join(new - old)
    if any(not head.exists(found[3]) for found in BRANCH_URL.finditer(added)):
        return True
    if is_python and not file.path.endswith("setup.py"):
        lines = (line for line in new - old if re.search(r"\.(py|sh|ya?ml|txt|toml|j)", line))
        names = (n for n in tokens("\n".join(lines)) if "/" in n or "__file__" in after)
        lacks = any(n.endswith(SOURCES) and not ending_in(head, tail_of(n)) for n in names)
        return lacks or bool(_STEERS_PYTHON.search(added))
    if _STEERS.search("\n".join([added, *(old - new)])) or (added and "toctree" in after):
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
    hits = search(head, ends, [*pathspecs(head), *(f"*{each}" for each in _OTHERS)])
    context.skip_unreadable(*hits.unreadable)
    found = set()
    for term, paths in ends.items():
        for path, numbers in hits.of(term).items():
            if path not in found and _is_read(context, path):
                with suppress(Unreadable):
                    lines = (line for n in numbers for line in head.lines(path)[n - 1 : n])
                    if any(_may_mean(path, line, term, paths) for line in lines):
                        found.add(path)
    yield from found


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


def _may_mean(path: str, line: str, term: str, gone: list[str]) -> bool:
    """Whether the line may use the term for one of those paths, as common words seldom do."""
    is_python = path.endswith(".py")
    for found in re.finditer(re.escape(term), line):
        before = line[max(found.start() - 200, 0) : found.start()]
        if parent := _PARENT.search(before):
            if any(f"{parent[1]}/{term}" in each for each in gone):
                return True
        elif (
            ("." in term and (term.endswith(SOURCES) or not is_python))
            or line[found.end() :].startswith("/")
            or (_OPENS_IN_PYTHON if is_python else _OPENS_PATH).search(before)
        ):
            return True
    return False
