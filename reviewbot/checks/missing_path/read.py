"""Every path that a file names."""

import posixpath
import re
from collections.abc import Iterator

from reviewbot.checks.missing_path.in_commands import DOTTED, command_mentions
from reviewbot.checks.missing_path.in_pages import page_mentions
from reviewbot.checks.missing_path.in_python import python_mentions
from reviewbot.checks.missing_path.mention import Mention, Use, from_folders, module, unplaced
from reviewbot.checks.missing_path.spelling import BRANCH_URL, MAX_LINE, PAGES, SOURCES, tokens
from reviewbot.lang.commands.dockerfile import instructions
from reviewbot.lang.commands.entry import CONSOLE_SCRIPT
from reviewbot.lang.commands.kinds import kind_of
from reviewbot.lang.commands.pages import without_comments
from reviewbot.lang.data.manifests import PROJECT_FILES, projects
from reviewbot.lang.locations import fixed_part, folders_above
from reviewbot.lang.shell.text import Site, split
from reviewbot.repo.snapshot import Snapshot

_COMMENT = re.compile(r"(?m)(?:^|[ \t])#.*")
_LINK_TARGET = re.compile(r"\]\([^\s()]*\)")  # which is read as a link, or is a route
_LONE_NAME = re.compile(r"[\w.+-]+")  # a sample of how files are named
_BUILT_FROM = re.compile(r"""(?<![\w-])(readme|file|path) *= *["']([\w./-]+)["']""")
_BACKEND = re.compile(r"""\s*build-backend *= *["'](\w+)""")
_CHAPTER = re.compile(r"[ -]*local: *([\w./-]+)")
_BOUND = re.compile(r"type=bind(?![^ ]*from=)\S*?,(?:source|src)=([\w./-]+)")


def mentions(snapshot: Snapshot, path: str) -> list[Mention]:
    return snapshot.derive(_mentions, path)


def _mentions(snapshot: Snapshot, path: str) -> list[Mention]:
    kind, text = kind_of(snapshot, path), snapshot.text(path)
    text = without_comments(text) if path.endswith(PAGES) else _COMMENT.sub("", text)
    lines = {
        Site(path, number): line
        for number, line in enumerate(text.split("\n"), 1)
        if 0 < len(line) <= MAX_LINE
    }
    known = [*command_mentions(snapshot, path), *_in_urls(lines)]
    if path.endswith(PAGES):
        known += page_mentions(snapshot, path)
    elif kind == "dockerfile":
        known += _in_dockerfile(snapshot, path)
    elif posixpath.basename(path) in PROJECT_FILES:
        known += _in_manifest(snapshot, lines)
    elif path.endswith("_toctree.yml"):
        known += _in_chapters(lines)
    if kind == "python":
        others = python_mentions(snapshot, path)
    else:
        others = _in_text(snapshot, lines if kind or path.endswith(".txt") else {})
    # What is known of a word's use and folder says more than its look.
    taken = {(each.site, each.name) for each in known}
    found = (*known, *(each for each in others if (each.site, each.name) not in taken))
    return [each for each in dict.fromkeys(found) if each.places and "" not in each.places]


def _in_text(snapshot: Snapshot, lines: dict[Site, str]) -> Iterator[Mention]:
    for site, line in lines.items():
        is_page, is_list = site.path.endswith(PAGES), site.path.endswith(".txt")
        if is_page and _LONE_NAME.fullmatch(line):
            continue
        for token in tokens(_LINK_TARGET.sub(" ", line) if is_page else line):
            if is_list and line.split()[-1].partition("::")[0] != token:
                continue
            use: Use = "lists" if is_list else "names"
            if site.path.endswith("mkdocs.yml") and token.endswith(PAGES):
                folder = posixpath.join(posixpath.dirname(site.path), "docs")
                yield Mention(
                    site, token, from_folders([folder], token), "lists", "guessed", folder
                )
            elif "/" in token or token.endswith(SOURCES):
                yield unplaced(snapshot, site, token, use)
            elif is_page and DOTTED.fullmatch(token):
                yield module(snapshot, site, token, snapshot.derive(projects), use)


def _in_urls(lines: dict[Site, str]) -> Iterator[Mention]:
    for site, line in lines.items():
        for repository, branch, path in BRANCH_URL.findall(line):
            places = from_folders([""], path.replace("%20", " "))
            yield Mention(site, path, places, "links to", "fixed", branch=(repository, branch))


def _in_dockerfile(snapshot: Snapshot, path: str) -> Iterator[Mention]:
    """The build's context is some folder above the file, or a project's."""
    contexts = [*reversed(list(folders_above(path))), *projects(snapshot)]
    for name, options, rest, _ in instructions(snapshot, path):
        sources = [(options.site_at(each.start(1)), each[1]) for each in _BOUND.finditer(options)]
        if name in ("COPY", "ADD") and "--from" not in options and "<<" not in rest:
            sources += [(word.site, word.strip('[",')) for word in split(rest)[:-1]]
        for site, source in sources:
            # BuildKit lets a wildcard match nothing.
            if re.fullmatch(r"[\w./+-]+", source) and source == fixed_part(source):
                places = from_folders(contexts, source.lstrip("/"))
                yield Mention(site, source.lstrip("/"), places, "copies", "guessed")


def _in_manifest(snapshot: Snapshot, lines: dict[Site, str]) -> Iterator[Mention]:
    backends = (found[1] for line in lines.values() if (found := _BACKEND.match(line)))
    is_setuptools = next(backends, "setuptools") == "setuptools"
    for site, line in lines.items():
        folder = posixpath.dirname(site.path)
        for _, dotted, _ in CONSOLE_SCRIPT.findall(line):
            yield module(snapshot, site, dotted, [folder, *projects(snapshot)], "installs")
        for key, name in _BUILT_FROM.findall(line) if site.path.endswith(".toml") else ():
            # Setuptools warns of a file that it cannot read, and builds without it.
            use: Use = "names" if is_setuptools and key != "path" else "needs"
            if use == "needs" or not line.startswith("license"):
                yield Mention(site, name, from_folders([folder], name), use, "fixed", folder)


def _in_chapters(lines: dict[Site, str]) -> Iterator[Mention]:
    """Hugging Face's table of contents."""
    for site, line in lines.items():
        if found := _CHAPTER.match(line):
            folder = posixpath.dirname(site.path)
            places = from_folders([folder], *(found[1] + suffix for suffix in PAGES))
            yield Mention(site, found[1], places, "lists", "fixed", folder)
