"""Python that no version compiles.

This interpreter's word is final for syntax that it knows. For the rest, ruff knows every version.
"""

import sys

from reviewbot.checks.syntax_error.sources import Source
from reviewbot.errors import Malformed
from reviewbot.lang.python.child_parser import compile_in_child
from reviewbot.linters.bare_ruff import NEWEST, syntax_errors


def python_error(source: Source) -> Malformed | None:
    path, text = source.path, source.text
    refusal = compile_in_child(path, text)
    if refusal and not refusal.is_parsed:
        in_any = syntax_errors(source.snapshot, {path: text}, NEWEST)[path]
        if not in_any:
            refusal = compile_in_child(path, text, lowered=True)
    if refusal and not refusal.is_parsed:
        in_ours = syntax_errors(source.snapshot, {path: text}, sys.version_info.minor)[path]
        if in_ours != in_any:  # it may have stopped at valid syntax, before the real error if any
            return Malformed(path, "Python", in_any[0].message, in_any[0].line) if in_any else None
    return Malformed(path, "Python", refusal.message, refusal.line) if refusal else None
