"""Check that what the model would write applies and parses. Nothing is written or run."""

import json
import re
import tomllib
from collections.abc import Sequence
from itertools import pairwise

from reviewbot.ai.proposals import ProposedEdit, ProposedTest
from reviewbot.ai.trees import Trees
from reviewbot.errors import Unreadable
from reviewbot.lang.credentials import MASK
from reviewbot.lang.data.documents import parse_yaml
from reviewbot.lang.layout import is_test_module
from reviewbot.lang.python.syntax import parse
from reviewbot.model import Edit
from reviewbot.prose import split_lines
from reviewbot.repo.edits import apply_edits
from reviewbot.repo.text import encoding_of
from reviewbot.rule import Context

_PLAIN_PATH = re.compile(r"(?:\w[\w.-]*/)*\w+\.py", re.ASCII)
# With these, a reader would see other code than runs: controls, and marks that reorder a line.
_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069]")


def checked_edits(
    context: Context, trees: Trees, proposed: Sequence[ProposedEdit]
) -> tuple[Edit, ...]:
    """Raises `ValueError` or `Unreadable`."""
    edits: list[Edit] = []
    for path in dict.fromkeys(each.path for each in proposed):
        trees.lines(found := trees.locate(path, "head"))  # a regular file, and not withheld
        if found.link or found.path != path:
            raise ValueError("it is no file of this repository")
        before = context.head.text(path)
        lines = split_lines(before)
        own = sorted((_edit(e, lines) for e in proposed if e.path == path), key=lambda e: e.line)
        if any(a.line + max(len(split_lines(a.old)), 1) > b.line for a, b in pairwise(own)):
            raise ValueError("two edits overlap")
        after = apply_edits(before, own)
        if after == before or not _parses(path, after):
            raise ValueError("it changes nothing, or does not parse")
        _require_plain(path, before, after)
        edits += own
    return tuple(edits)


def _edit(proposed: ProposedEdit, lines: Sequence[str]) -> Edit:
    """Forgives a missing last newline."""
    old, new = (_ended(text) for text in (proposed.old, proposed.new))
    last = proposed.line + len(split_lines(old)) - 1
    if proposed.line < 1 or last > len(lines) or MASK in new:
        raise ValueError("it is not within the file, or would write the mask into it")
    if lines and last == len(lines) and not lines[-1].endswith(("\n", "\r")):
        if not old:
            raise ValueError("it would be joined to the last line")
        old = old.removesuffix("\n")
    return Edit(path=proposed.path, line=proposed.line, old=old, new=new)


def checked_test(context: Context, test: ProposedTest) -> Edit:
    """A new file. Raises `ValueError`."""
    path, head = test.path, context.head
    parents = ("/".join(path.split("/")[:depth]) for depth in range(1, path.count("/") + 1))
    is_free = not head.exists(path) and not any(map(head.entries.__contains__, parents))
    if not (_PLAIN_PATH.fullmatch(path) and is_test_module(path) and is_free):
        raise ValueError("it is not a new test file")
    if not test.source.strip() or not _parses(path, test.source):
        raise ValueError("it does not parse")
    _require_plain(path, "", source := _ended(test.source))
    return Edit(path=path, line=1, old="", new=source)


def _require_plain(path: str, before: str, after: str) -> None:
    """Under `# coding: utf-7`, a comment can hold code."""
    old, new = (encoding_of(path, text.encode(errors="replace")) for text in (before, after))
    adds_unseen = len(_UNSEEN.findall(after)) > len(_UNSEEN.findall(before))
    if adds_unseen or new not in (old, "utf-8"):
        raise ValueError("it declares an encoding, or holds a character that cannot be seen")


def _ended(text: str) -> str:
    text = text.replace("\r\n", "\n")
    return text if not text or text.endswith("\n") else text + "\n"


def _parses(path: str, text: str) -> bool:
    """True too for a kind of file that we cannot parse."""
    try:
        if path.endswith((".py", ".pyi")):
            parse(path, text)
        elif path.endswith((".yaml", ".yml")):
            parse_yaml(path, text)
        elif path.endswith(".toml"):
            tomllib.loads(text)
        elif path.endswith(".json"):
            json.loads(text)
    except (Unreadable, ValueError, RecursionError):
        return False
    return True
