"""Python that no version compiles.

This interpreter's word is final for syntax that it knows. For the rest, ruff knows every version.
"""

import sys
from collections.abc import Mapping

from reviewbot.checks.syntax_error.sources import Source
from reviewbot.errors import Malformed
from reviewbot.lang.python.child_parser import compile_in_child
from reviewbot.linters import bare_ruff
from reviewbot.repo.repository import Repository


def python_error(source: Source) -> Malformed | None:
    path, text = source.path, source.text
    refusal = compile_in_child(path, text)
    if refusal and not refusal.is_parsed:
        repository = source.snapshot.repository
        in_any = ruff_errors(repository, {path: text}, bare_ruff.NEWEST)[path]
        if not in_any:
            refusal = compile_in_child(path, text, lowered=True)
    if refusal and not refusal.is_parsed:
        in_ours = ruff_errors(repository, {path: text}, sys.version_info.minor)[path]
        if in_ours != in_any:  # it may have stopped at valid syntax, before the real error if any
            return Malformed(path, "Python", in_any[0].message, in_any[0].line) if in_any else None
    return Malformed(path, "Python", refusal.message, refusal.line) if refusal else None


def ruff_errors(
    repository: Repository, texts: Mapping[str, str], minor: int
) -> dict[str, list[bare_ruff.Remark]]:
    # A rule must be named, and this one only reports a file that cannot be opened.
    return bare_ruff.check(repository, texts, ["E902"], min(minor, bare_ruff.NEWEST))
