"""Conflict markers that were left in a file, as opposed to shown in it."""

import ast
import posixpath
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from reviewbot.errors import Malformed, Unreadable
from reviewbot.lang.data.documents import yaml_documents
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.locations import folders_above
from reviewbot.lang.python.module import parses, read_module
from reviewbot.repo import globs
from reviewbot.repo.snapshot import Snapshot

_DIVIDER = "======="
_OUTER = re.compile(r"(<{7,8}|>{7,8}|\|{7,8})(?: (.*))?")  # a conflict over a rename has eight
_EDIT_BLOCK = re.compile(r"SEARCH|REPLACE|ORIGINAL|UPDATED")  # a format of prompts for code edits
_MARKDOWN = (".md", ".mdx", ".markdown")
_PROSE = (*_MARKDOWN, ".rst", ".txt", ".adoc")
_SAMPLES = re.compile(r"(^|/)(fixtures?|testdata|test_data|__snapshots__|examples?)/")
_NEARBY_LINES = 15


class Marker(NamedTuple):
    line: int
    text: str


def leftover_markers(snapshot: Snapshot, path: str) -> list[Marker]:
    lines = snapshot.lines(path)
    found, is_open, is_edit_block = [], False, False
    for number, line in enumerate(lines, 1):
        if outer := _OUTER.fullmatch(line):
            sign, label = line[0], outer[2] or ""
            if sign == "<":
                is_open, is_edit_block = True, bool(_EDIT_BLOCK.match(label))
            # With no label it may be a rule or a deep quotation, unless the rest is there too.
            is_whole = is_open and (sign != "<" or _DIVIDER in lines[number:])
            is_labelled = sign != "|" and bool(re.fullmatch(r"[^<>]*\w[^<>]*", label))
            is_banner = label.endswith(("<<<", ">>>"))
            if (is_whole or is_labelled) and not (is_edit_block or is_banner):
                if not _EDIT_BLOCK.match(label):
                    found.append(Marker(number, line))
            elif sign == "<" and not is_edit_block:
                is_open = False
            if sign == ">":
                is_open = is_edit_block = False
        elif line == _DIVIDER and not is_edit_block and (is_open or _is_broken(snapshot, path)):
            found.append(Marker(number, line))
    if not found or _is_sample(snapshot, path):
        return []
    shown = _shown_lines(snapshot, path, lines, found)
    return [marker for marker in found if marker.line not in shown]


def new_examples(snapshot: Snapshot, path: str, added: Collection[int]) -> set[int]:
    """The lines of the code blocks that hold nothing but `added` lines.

    One side of a real conflict is what the file said before, so markers in such a block are shown.
    """
    lines = snapshot.lines(path)
    return {
        number
        for block in _code_blocks(path, lines)
        if all(number in added or not lines[number - 1].strip() for number in block)
        for number in block
    }


def _code_blocks(path: str, lines: Sequence[str]) -> list[range]:
    """The numbers of the lines inside each fence of a Markdown file."""
    if not path.endswith(_MARKDOWN):
        return []
    from markdown_it import MarkdownIt

    # With HTML on, a fence straight after `<details>` or an MDX tag would be part of the tag.
    parser = MarkdownIt("commonmark", {"html": False}).disable(["inline", "text_join"])
    fences = (each for each in parser.parse("\n".join([*lines, ""])) if each.type == "fence")
    return [
        range(fence.map[0] + 2, fence.map[0] + 2 + fence.content.count("\n"))
        for fence in fences
        if fence.map
    ]


def _is_broken(snapshot: Snapshot, path: str) -> bool:
    """Alone, a divider is usually an underline. It is a marker in code that no longer parses."""
    return snapshot.derive(_fails_to_parse, path)


def _fails_to_parse(snapshot: Snapshot, path: str) -> bool:
    try:
        if path.endswith((".py", ".pyi")):
            read_module(snapshot, path)
        elif path.endswith((".yaml", ".yml")):
            yaml_documents(snapshot, path)
    except Malformed as error:
        # Another error in the file does not turn a docstring's underline into a marker.
        near = error.line or 0
        return _DIVIDER in snapshot.lines(path)[max(near - 2, 0) : near + 1]
    except Unreadable:
        return False
    return path.endswith((".json", ".toml"))


def _is_sample(snapshot: Snapshot, path: str) -> bool:
    """Test data about conflicts, or a file for which git was told to use other markers."""
    is_data = is_test_code(path) or _SAMPLES.search(path)
    if is_data and "conflict" in path.lower() and not _is_test_source(path):
        return True
    for folder in folders_above(path):
        attributes = posixpath.join(folder, ".gitattributes")
        for line in snapshot.lines(attributes) if attributes in snapshot.entries else ():
            found = re.match(r"([^#\s\\\[!]+)\s.*conflict-marker-size=(?!7\b)", line)
            if found and globs.matches(posixpath.relpath(path, folder or "."), [found[1]]):
                return True
    return False


def _is_test_source(path: str) -> bool:
    return posixpath.basename(path).startswith("test_") and path.endswith(".py")


def _shown_lines(
    snapshot: Snapshot, path: str, lines: Sequence[str], markers: Sequence[Marker]
) -> set[int]:
    """The lines on which a marker is there on purpose."""
    if path.endswith(".py"):
        if not parses(snapshot, path):
            return set()
        module = read_module(snapshot, path)
        strings: list[ast.expr] = [*module.nodes(ast.Constant), *module.nodes(ast.JoinedStr)]
        return {
            line
            for node in strings
            # A real conflict can sit in a docstring without breaking the file.
            if not isinstance(module.parent(node), ast.Expr) or _explains(lines, node.lineno)
            for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)
        }
    if not path.endswith(_PROSE) and not is_test_code(path):
        return set()
    shown: set[int] = set()
    fenced = {number for block in _code_blocks(path, lines) for number in block}
    is_example = False
    for index, marker in enumerate(markers):
        if index == 0 or marker.text.startswith("<"):
            is_set_apart = marker.line in fenced or not path.endswith(_MARKDOWN)
            is_example = is_set_apart and _explains(lines, marker.line)
        if is_example:
            shown.add(marker.line)
    return shown


def _explains(lines: Sequence[str], line: int) -> bool:
    nearby = lines[max(line - _NEARBY_LINES, 0) : line + _NEARBY_LINES]
    return any("conflict" in each.lower() for each in nearby if not _OUTER.fullmatch(each))
