"""The statements that a change wrote, and the lines by which a trace shows that each one ran."""

import ast
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.module import (
    Definition,
    Function,
    Module,
    is_type_checking,
    read_module,
)
from reviewbot.lang.python.sources import changed_python, is_notebook
from reviewbot.repo.change import Change, FileChange
from reviewbot.repo.hunks import Hunk
from reviewbot.rule import Review

Clause = ast.stmt | ast.ExceptHandler


class Block(NamedTuple):
    """A function's body, or a branch."""

    words: str  # the function's name, or how the branch opens
    line: int
    span: range


class Statement(NamedTuple):
    span: range  # without the statements inside it
    proof: range  # it ran if any of these did. It is empty where its line also runs without it.
    function: str  # "" outside any
    blocks: Sequence[Block]  # those around it, from its function inwards
    is_guard: bool  # it only raises, which few would test

    def has_run(self, lines: Collection[int]) -> bool:
        return any(line in lines for line in self.proof)


def changed_statements(review: Review) -> dict[str, list[Statement]]:
    """By file, for source that is no test. Comments, docstrings and layout change nothing."""
    change, found = review.change, {}
    for file in changed_python(change):
        if not (is_test_code(file.path) or is_notebook(file.path)):
            with suppress(Unreadable):  # which `syntax-error` reports
                found[file.path] = _changed_in(change, file)
    return {path: statements for path, statements in found.items() if statements}


def _changed_in(change: Change, file: FileChange) -> list[Statement]:
    module, same = read_module(change.head, file.path), set()
    with suppress(Unreadable):
        if file.old_file:
            same = set(_units(read_module(change.base, file.old_file)).values())
    edited = {node for node, text in _units(module).items() if text not in same}
    statements = dict(_statements(module, module.tree.body, "", (), edited))
    added = change.added_lines(file)
    chosen = {node for node, each in statements.items() if not added.isdisjoint(each.span)}
    for hunk in change.hunks(file):
        is_told = any(line in statements[node].span for node in chosen for line in hunk.added)
        if not is_told and (indent := _indent_of_code(change, file, hunk)):
            chosen.update(_beside(statements, hunk.added.start, indent))
    return [each for node, each in statements.items() if node in chosen]


def _units(module: Module) -> dict[ast.stmt, str]:
    """Each function or other statement of the module and its classes, as its code alone."""
    units, waiting = {}, list(module.tree.body)
    for node in waiting:
        if isinstance(node, ast.ClassDef):
            waiting += node.body
            parts: list[ast.AST] = [*node.bases, *node.keywords, *node.decorator_list]
        elif isinstance(node, Function):
            parts = [node.args, *node.decorator_list, *filter(_is_executable, node.body)]
        else:
            parts = [node]
        units[node] = module.qualified_name(node) + "".join(map(ast.dump, parts))
    return units


def _statements(
    module: Module,
    body: Sequence[Clause],
    function: str,
    blocks: tuple[Block, ...],
    edited: Collection[ast.stmt] | None,  # None inside one of them
    header_end: int = 0,
) -> Iterator[tuple[Clause, Statement]]:
    for node in filter(_is_executable, body):
        if edited is not None and node not in edited:
            if isinstance(node, ast.ClassDef):
                yield from _statements(module, node.body, function, blocks, edited)
            continue
        inner = list(_blocks(module, node))
        start = first_line(node)
        end = max(first_line(inner[0][1][0]) - 1, node.lineno) if inner else node.end_lineno or 0
        span = range(start, end + 1)
        proof, name, around = span if start > header_end else range(0), function, blocks
        if isinstance(node, Function):  # its signature means nothing until it is called
            name, around = module.qualified_name(node), (inner[0][0],)
            is_called = any(map(_is_executable, node.body))
            proof = range(end + 1, (node.end_lineno or 0) + 1) if is_called else span
        if not isinstance(node, ast.Try | ast.TryStar):
            yield node, Statement(span, proof, name, around, isinstance(node, ast.Raise))
        for block, statements in inner:
            is_branch = not isinstance(node, Definition) and block.words
            within = (*around, block) if is_branch else around
            units = edited if isinstance(node, ast.ClassDef) else None
            yield from _statements(module, statements, name, within, units, block.line)


def _blocks(module: Module, node: Clause) -> Iterator[tuple[Block, Sequence[Clause]]]:
    """A block with no words always runs with its statement."""

    def block(words: str, line: int, body: Sequence[Clause]) -> tuple[Block, Sequence[Clause]]:
        span = range(max(first_line(body[0]), line + 1), (body[-1].end_lineno or 0) + 1)
        return Block(words, line, span), body

    def opening(line: int) -> str:
        return module.lines[line - 1].partition("  #")[0].strip().removesuffix(":")

    if isinstance(node, ast.Match):
        for case in node.cases:
            yield block(opening(case.pattern.lineno), case.pattern.lineno, case.body)
    elif body := getattr(node, "body", None):
        is_branch = isinstance(node, ast.If | ast.For | ast.While | ast.ExceptHandler)
        words = module.qualified_name(node) if isinstance(node, Function) else ""
        if not (isinstance(node, ast.If) and is_type_checking(node.test)):
            yield block(opening(node.lineno) if is_branch else words, node.lineno, body)
        if handlers := getattr(node, "handlers", None):
            yield block("", node.lineno, handlers)
        if rest := getattr(node, "orelse", None):
            is_elif = opening(rest[0].lineno).startswith("elif")
            yield block("" if is_elif else "else", rest[0].lineno - 1, rest)
        if last := getattr(node, "finalbody", None):
            yield block("", node.lineno, last)


def first_line(node: Clause) -> int:
    return min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])


def _is_executable(node: Clause) -> bool:
    match node:
        case ast.Expr(ast.Constant()) | ast.Global() | ast.Nonlocal() | ast.Pass():
            return False
        case ast.If(test, _, []) if is_type_checking(test):
            return False
    return not (isinstance(node, ast.AnnAssign) and node.value is None)


def _indent_of_code(change: Change, file: FileChange, hunk: Hunk) -> int:
    """Of the first line that a hunk removes, or else adds, which is more than a comment."""
    removed = [change.base.lines(file.old_file or "")[line - 1] for line in hunk.removed]
    lines = [*removed, *(change.head.lines(file.path)[line - 1] for line in hunk.added)]
    code = (each for each in lines if each.strip() and not each.lstrip().startswith("#"))
    return next((len(each) - len(each.lstrip()) for each in code), 0)


def _beside(statements: dict[Clause, Statement], line: int, indent: int) -> list[Clause]:
    """The statement of a function that stands for one that was taken out at a line."""
    inside = [node for node, each in statements.items() if each.function]
    before = [node for node in inside if node.lineno < line and node.col_offset <= indent]
    if before and before[-1].col_offset == indent:
        return before[-1:]
    is_first = before and line <= (before[-1].end_lineno or 0)
    return [node for node in inside if node.lineno >= line][:1] if is_first else []
