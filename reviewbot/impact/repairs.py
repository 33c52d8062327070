"""Edits of one line of the head."""

import re

from reviewbot.model import Edit
from reviewbot.repo.snapshot import Snapshot


def rewritten(head: Snapshot, path: str, line: int, text: str) -> Edit:
    lines = head.lines(path)
    end = "\n" * (line < len(lines) or head.text(path).endswith("\n"))
    return Edit(path=path, line=line, old=lines[line - 1] + end, new=text + end)


def respelt(head: Snapshot, path: str, line: int, old: str, new: str) -> tuple[Edit, ...]:
    """None unless the line spells the old word exactly once."""
    text = "".join(head.lines(path)[line - 1 : line])
    text, times = re.subn(rf"(?<![\w-]){re.escape(old)}(?![\w-])", lambda _: new, text)
    return (rewritten(head, path, line, text),) if times == 1 else ()
