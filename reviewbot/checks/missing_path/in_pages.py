"""The links, toctrees and includes of Markdown and reST pages."""

import posixpath
import re
from collections.abc import Iterator
from itertools import takewhile
from urllib.parse import unquote

from reviewbot.checks.missing_path.mention import Mention, Use, from_folders
from reviewbot.checks.missing_path.spelling import MAX_LINE, PAGES
from reviewbot.lang.commands.pages import markdown_parts, without_comments
from reviewbot.lang.locations import folders_above
from reviewbot.lang.shell.text import Site
from reviewbot.repo.snapshot import Snapshot

_SPAN = re.compile(r"(?<![}:`])(`+)[^`]+\1(?![`_])")
_MARKDOWN = re.compile(r"\]\(<?([^\s()<>]+)>?(?: +\"[^\"]*\")?\)|^ *\[[^\]^]+\]: +(\S+)$")
_REST = re.compile(r"<([^\s<>]+)>`_")
_HTML = re.compile(r"""\b(?:src|href)=["']([^\s"']+)""")
_INCLUDE = re.compile(r"(?:\.\. |[`:]\{)(?:(?:literal|md)?include|image|figure)(?:::|\}) +(\S+)$")
_DOCUMENT = re.compile(r"(?:\{doc\}|:doc:)`(?:[^`<]*<)?([^`<>]+)>?`")
_TOCTREE = re.compile(r"(\s*)(?:\.\. toctree::|[`:]{3,}\{toctree\})")
_ENTRY = re.compile(r"\s*(?:[^<]*<)?([\w./-]+)>?\s*")
_GENERATED = (".txt", ".xml", ".json", ".pdf", ".zip")  # by the build of a site
_NO_FILE = re.compile(
    r".*[:{}$*@\\<]|//|.*\.(html?|com|org|io|ai|co)(/|$)|self$|(gen|mod)index$"
    r"|/[^/]+/[^/]+/(blob|tree|raw)/"  # from the root of GitHub, as in a pull request's template
)


def page_mentions(snapshot: Snapshot, path: str) -> Iterator[Mention]:
    lines = without_comments(snapshot.text(path)).split("\n")
    is_rest = path.endswith(".rst")
    code = (
        ()
        if is_rest
        else (span for span, language in markdown_parts(lines) if language is not None)
    )
    for at in sorted(set(range(len(lines))).difference(*code)):
        line, site = lines[at][:MAX_LINE].rstrip(), Site(path, at + 1)
        prose = _SPAN.sub("", line)
        for found in (_REST if is_rest else _MARKDOWN).finditer(prose):
            yield from _target(site, found[found.lastindex or 0], "links to")
        for target in _HTML.findall(prose):
            yield from _target(site, target, "links to", is_served=True)
        for target in _INCLUDE.findall(line):
            yield from _target(site, target, "includes")
        for target in _DOCUMENT.findall(line):
            yield from _target(site, target, "lists")
        if opener := _TOCTREE.match(line):
            yield from _toctree(path, lines, at + 1, opener[1] + " " * (".." in line))


def _toctree(path: str, lines: list[str], start: int, indent: str) -> Iterator[Mention]:
    def is_inside(line: str) -> bool:
        return not line.strip() or (line.startswith(indent) and not re.match(r"\s*(```|:::)", line))

    for number, line in enumerate(takewhile(is_inside, lines[start : start + 1000]), start + 1):
        if (entry := _ENTRY.fullmatch(line)) and entry[1] != "---":
            yield from _target(Site(path, number), entry[1], "lists")


def _target(site: Site, target: str, use: Use, *, is_served: bool = False) -> Iterator[Mention]:
    written = re.split("[#?]", target)[0]
    if not written.strip("/") or _NO_FILE.match(written):
        return
    name, folder = unquote(written), posixpath.dirname(site.path)
    has_suffix = re.search(r"\.[A-Za-z]\w{0,7}$", name)
    may_be_route = not has_suffix or (name[0] == "/" and name.endswith(_GENERATED))
    if use == "links to" and may_be_route and (site.path.endswith(".mdx") or name[0] == "/"):
        return  # a route, which a site may place or redirect as it likes
    names = [name.strip("/"), *(name.strip("/") + each for each in (*PAGES, ".ipynb"))]
    if name.startswith("/"):  # from the root of the repository or of the site
        places = from_folders(folders_above(site.path), *names)
        yield Mention(site, written, places, use, "loose")
    elif places := from_folders([folder], *names):
        # A site may serve the page as a folder of its own.
        places += from_folders([site.path] * is_served, name)
        yield Mention(site, written, places, use, "fixed", folder)
