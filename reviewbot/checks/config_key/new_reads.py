"""The reads of a config that the change writes. No config is loaded to find them."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.checks.config_key.reads import CONFIG_LIKE, Read, others_of, read_of
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.module import Module, read_module
from reviewbot.repo.change import FileChange
from reviewbot.rule import Context, Review

_SPELLINGS = {
    "item": r"""\[\s*["']KEY["']\s*\]""",
    "attribute": r"\.KEY\b",
    "get": r"""(\.get\(|getattr\([^,]+,)\s*["'][\w.]*\bKEY["']""",
}


class Written(NamedTuple):
    """One of `new_reads` without its tree, since those of a change may not all fit in memory."""

    file: FileChange
    read: Read
    other_names: set[str]


def written_in(context: Context, file: FileChange) -> list[Written]:
    return [
        Written(file, read, {name for each in others_of(module, read) for name in each.key})
        for module, read in new_reads(context, file)
    ]


def new_reads(context: Context, file: FileChange) -> Iterator[tuple[Module, Read]]:
    """Those on new lines, of a key that neither the file nor moved code read in that way before."""
    change = context.change
    if not (file.new_file and is_program(file.path)) or context.is_excluded(file.path):
        return
    with context.reading():
        if CONFIG_LIKE.search(change.head.text(file.path)):
            module, lines = read_module(change.head, file.path), change.added_lines(file)
            for read in reads_on(module, lines):
                is_field = read.style == "attribute" and f"  {read.name}: " in module.source
                if not (is_field or _was_read(context, file, read)):
                    yield module, read


def is_program(path: str) -> bool:
    return path.endswith(".py") and not is_test_code(path)


def reads_on(module: Module, lines: set[int]) -> Iterator[Read]:
    for node in module.nodes(ast.Subscript, ast.Attribute, ast.Call):
        assert isinstance(node, ast.expr)
        named_on = (
            node.args[0].lineno if isinstance(node, ast.Call) and node.args else node.end_lineno
        )
        if isinstance(node, ast.Subscript):
            named_on = node.slice.lineno
        if named_on in lines and (read := read_of(module, node)) and read.key and read.node is node:
            yield read


def _changed_programs(review: Review) -> list[FileChange]:
    return [file for file in review.change.changed(".py") if is_program(file.path)]


def _was_read(context: Context, own: FileChange, read: Read) -> bool:
    spelling = re.compile(_SPELLINGS[read.style].replace("KEY", re.escape(read.name)))
    for file in context.review.once(_changed_programs):
        before = context.base.text(file.old_file) if file.old_file else ""
        if read.name in before and (times := len(spelling.findall(before))):
            after = context.head.text(file.new_file) if file.new_file else ""
            if file is own or times > len(spelling.findall(after)):
                return True
    return False
