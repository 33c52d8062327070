"""What `ruff check` reports at the head and did not at the base."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reviewbot.lang.python.module import parses, read_module
from reviewbot.linters import ruff
from reviewbot.linters.rewrites import lines_at_base
from reviewbot.linters.ruff import SYNTAX_ERROR, UNSORTED, Diagnostic
from reviewbot.linters.sides import Job, jobs
from reviewbot.repo.novelty import unmatched
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context


@dataclass(frozen=True)
class Violation:
    """Diagnostics that say the same within one function or class."""

    job: Job
    path: str
    scope: str
    diagnostics: Sequence[Diagnostic]
    fix_is_confined: bool  # it mends nothing that was already there


def new_violations(context: Context, paths: Sequence[str]) -> Iterator[Violation]:
    for job in jobs(context, "ruff check", paths):
        with context.reading():
            heads = {
                path: _relevant(job, context.head, path, diagnostics)
                for path, diagnostics in job.at_head(ruff.check).items()
            }
            bases = job.at_base(ruff.check, [path for path, found in heads.items() if found])
            for path, results in bases.items():
                with context.reading():
                    old = list(dict.fromkeys(each for result in results for each in result))
                    yield from _compare(job, path, heads[path], old)


def wording(diagnostic: Diagnostic) -> str:
    """The message without its counts and line numbers, which change while the fault stays."""
    return re.sub(r"(`[^`]*`)|\d+", lambda found: found[1] or "N", diagnostic.message)


def scope_at(snapshot: Snapshot, path: str, line: int) -> str:
    """The innermost function or class around a line."""
    if not parses(snapshot, path):
        return ""
    module = read_module(snapshot, path)
    around = [
        node for node in module.definitions() if node.lineno <= line <= (node.end_lineno or 0)
    ]
    return module.qualified_name(max(around, key=lambda node: node.lineno)) if around else ""


def _relevant(job: Job, snapshot: Snapshot, path: str, found: list[Diagnostic]) -> list[Diagnostic]:
    errors = [each for each in found if each.code == SYNTAX_ERROR]
    if errors and not parses(snapshot, path):
        return errors[:1]  # the others follow from it
    # Syntax that is only too new for the target is an error in some versions of ruff.
    left_out = (UNSORTED,) if job.tool.is_pinned else (UNSORTED, SYNTAX_ERROR)
    return [each for each in found if each.code not in left_out]


def _compare(
    job: Job, path: str, found: Sequence[Diagnostic], old: Sequence[Diagnostic]
) -> Iterator[Violation]:
    context = job.context
    old_path = context.change.base_path(path) or path
    if any(each.code == SYNTAX_ERROR for each in old) and not parses(context.base, old_path):
        context.skip(
            path, "it had a syntax error at the base, so new violations cannot be told apart"
        )
        return
    new = _new_diagnostics(context, path, found, old) if old else found
    old_fixes = {each.fix for each in set(found) - set(new)}
    groups = defaultdict(list)
    for each in new:
        groups[each.code, wording(each), scope_at(context.head, path, each.line)].append(each)
    for (_, _, scope), group in groups.items():
        yield Violation(job, path, scope, group, all(each.fix not in old_fixes for each in group))


class _Seen(NamedTuple):
    snapshot: Snapshot
    path: str
    diagnostic: Diagnostic


def _new_diagnostics(
    context: Context, path: str, new: Sequence[Diagnostic], old: Sequence[Diagnostic]
) -> Sequence[Diagnostic]:
    """Pair the sides off, by the surest sign first: an edit or a move does not make one new."""
    file = context.change.by_new_path[path]
    hunks = context.change.hunks(file)

    def kind(each: _Seen) -> Hashable:
        return each.diagnostic.code, wording(each.diagnostic)

    def text(each: _Seen) -> Hashable:
        line = each.diagnostic.line
        return kind(each), "".join(each.snapshot.lines(each.path)[line - 1 : line]).strip()

    def place(each: _Seen) -> Hashable:
        """The line at the base, or all the lines that were rewritten with it."""
        line = range(each.diagnostic.line, each.diagnostic.line + 1)
        if each.snapshot is context.head:
            return kind(each), lines_at_base(hunks, line)
        return kind(each), next((h.removed for h in hunks if line.start in h.removed), line)

    def scope(each: _Seen) -> Hashable:
        return kind(each), scope_at(each.snapshot, each.path, each.diagnostic.line)

    now = (_Seen(context.head, path, each) for each in new)
    before = (_Seen(context.base, file.old_file or path, each) for each in old)
    left = unmatched(now, before, lambda each: (text(each), place(each)), text, place, scope)
    return [each.diagnostic for each in left]
