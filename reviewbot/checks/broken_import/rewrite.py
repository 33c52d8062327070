"""Edits that point a use at its new name or home. There are none where that takes judgement."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Collection

from reviewbot.checks.broken_import.uses import same_uses
from reviewbot.checks.broken_import.verdicts import Outcome
from reviewbot.lang.python.module import Module, dotted_name, per_module
from reviewbot.lang.python.rewrites import Located, edits_of
from reviewbot.model import Edit


def import_from(at: Outcome, names: Collection[str], dotted: str) -> tuple[Edit, ...]:
    """Take some of the names of a `from` statement from another module."""
    statement = at.use.context
    assert isinstance(statement, ast.ImportFrom)
    moved = [alias for alias in statement.names if alias.name in names]
    if len(moved) == len(statement.names):
        return edits_of(
            at.path, at.module, {statement: _with_module(at.module.segment(statement), dotted)}
        )
    written = ", ".join(map(ast.unparse, moved))
    return _split(at, statement, names, f"from {dotted} import {written}") if moved else ()


def import_module_as(at: Outcome, old: str, dotted: str) -> tuple[Edit, ...]:
    """Import another module under the name by which the file knows the old one."""
    statement, alias = at.use.context, at.use.node
    if isinstance(alias, ast.Call) and not dotted.startswith("."):
        written = at.module.segment(alias.args[0])
        return edits_of(
            at.path, at.module, {alias.args[0]: written.replace(at.use.spelling, dotted)}
        )
    if not isinstance(alias, ast.alias):
        return ()
    known_as = alias.asname or alias.name
    if isinstance(statement, ast.Import):
        if "." not in known_as:
            return edits_of(at.path, at.module, {alias: f"{dotted} as {known_as}"})
        if dotted.partition(".")[0] != known_as.partition(".")[0]:
            return ()
        reads = [e for e in at.module.nodes(ast.Attribute) if dotted_name(e) == known_as]
        return edits_of(at.path, at.module, dict.fromkeys([alias, *reads], dotted))
    assert isinstance(statement, ast.ImportFrom)
    package, dot, name = dotted.rpartition(".")
    line = f"from {package or dot} import {name}" if dot else f"import {name}"
    line += f" as {known_as}" * (name != known_as)
    if len(statement.names) == 1:
        return edits_of(at.path, at.module, {statement: line})
    return _split(at, statement, [old], line)


def rename(at: Outcome, old: str, new: str) -> tuple[Edit, ...]:
    """Replace one part of the use's name, here and wherever else the file writes the same."""
    module, use = at.module, at.use
    changes: dict[Located, str] = {}
    for each in same_uses(module, use.identity):
        node: Located = each.node
        if isinstance(node, ast.alias) and old not in node.name.split("."):
            node = each.context
        # The use may span lines and hold comments, so only the word itself is replaced.
        changes[node] = re.sub(rf"\b{old}\b", new, module.segment(node), count=1)
        if isinstance(node, ast.alias) and node.name == old and not node.asname:
            if _can_rename(module, old, new):
                changes |= dict.fromkeys(_names(module)[old], new)
            else:
                changes[node] = f"{new} as {old}"
    return edits_of(at.path, at.module, changes)


def _can_rename(module: Module, old: str, new: str) -> bool:
    """Whether every mention of the old name is a read of the import, and the new one is free."""
    reads = _names(module)[old]
    return (
        not _word_counts(module)[new]
        and all(isinstance(each.ctx, ast.Load) for each in reads)
        and _word_counts(module)[old] == len(reads) + 1
        and bool(reads)
        # Before Python 3.12, positions inside an f-string are unreliable.
        and all(module.segment(each) == old for each in reads)
    )


@per_module
def _names(module: Module) -> dict[str, list[ast.Name]]:
    found = defaultdict(list)
    for name in module.nodes(ast.Name):
        found[name.id].append(name)
    return found


@per_module
def _word_counts(module: Module) -> Counter[str]:
    return Counter(re.findall(r"\w+", module.source))


def _with_module(source: str, dotted: str) -> str:
    import libcst as cst

    parsed = cst.parse_module(source)
    line = cst.ensure_type(parsed.body[0], cst.SimpleStatementLine)
    target = cst.ensure_type(
        cst.parse_statement(f"from {dotted} import _"), cst.SimpleStatementLine
    )
    origin = cst.ensure_type(target.body[0], cst.ImportFrom)
    moved = line.body[0].with_changes(module=origin.module, relative=origin.relative)
    return parsed.code_for_node(moved)


def _split(
    at: Outcome, statement: ast.ImportFrom, names: Collection[str], added: str
) -> tuple[Edit, ...]:
    import libcst as cst

    lines = at.module.lines
    indent = lines[statement.lineno - 1].encode()[: statement.col_offset].decode()
    after = lines[(statement.end_lineno or 0) - 1].encode()[statement.end_col_offset :].decode()
    if indent.strip() or after.lstrip().startswith(";"):
        return ()
    parsed = cst.parse_module(at.module.segment(statement))
    line = cst.ensure_type(parsed.body[0], cst.SimpleStatementLine)
    old = cst.ensure_type(line.body[0], cst.ImportFrom)
    assert not isinstance(old.names, cst.ImportStar)
    kept = [alias for alias in old.names if alias.evaluated_name not in names]
    kept[-1] = kept[-1].with_changes(comma=old.names[-1].comma)
    remaining = parsed.code_for_node(old.with_changes(names=kept))
    return edits_of(at.path, at.module, {statement: f"{added}\n{indent}{remaining}"})
