"""What a change removed and added, by a line's text, so that moving or indenting it is nothing."""

import ast
import re
from collections import Counter
from collections.abc import Sequence

from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.module import Module
from reviewbot.repo.change import FileChange
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

_VENDORED = re.compile(r"(^|/)(_?vendor(ed)?|third[-_]?party|3rdparty)/")


def is_own_code(context: Context, path: str) -> bool:
    """Whether a gate in this file is the maintainers' to act on."""
    return path.endswith(".py") and not (
        is_test_code(path) or _VENDORED.search(path) or context.is_excluded(path)
    )


def removed_lines(context: Context, file: FileChange) -> dict[int, str]:
    return _surplus(_lines(context.base, file.old_file), _lines(context.head, file.new_file))


def added_lines(context: Context, file: FileChange) -> dict[int, str]:
    return _surplus(_lines(context.head, file.new_file), _lines(context.base, file.old_file))


def mentions(text: str, word: str) -> bool:
    return word in text and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) is not None


def written_as(module: Module, node: ast.expr) -> str:
    """An expression on one line: as its author wrote it, if it fitted on one."""
    return module.segment(node) if node.lineno == node.end_lineno else ast.unparse(node)


def _lines(snapshot: Snapshot, path: str | None) -> list[str]:
    return [line.strip() for line in snapshot.lines(path)] if path else []


def _surplus(lines: Sequence[str], others: Sequence[str]) -> dict[int, str]:
    """Every line whose text occurs more often here than there, comments and blanks aside."""
    surplus = Counter(lines) - Counter(others)
    return {n: text for n, text in enumerate(lines, 1) if text in surplus and text[:1] not in "#"}
