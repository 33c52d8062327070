"""What `ruff check` reports at the head and did not at the base."""

import re
from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from reviewbot.lang.python.module import Module, lines_of, parses, per_module, read_module
from reviewbot.linters import ruff
from reviewbot.linters.rewrites import lines_at_base
from reviewbot.linters.ruff import SYNTAX_ERROR, UNSORTED, Diagnostic, Splice
from reviewbot.linters.sides import Job, jobs
from reviewbot.repo.novelty import unmatched
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context


class Violation(NamedTuple):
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


def whole_fixes(diagnostics: Sequence[Diagnostic]) -> list[Splice]:
    """A fix is whole or absent, so of those that overlap the later ones wait for the next round."""
    taken: list[Splice] = []

    def nearest(splice: Splice) -> list[Splice]:
        after = bisect_right(taken, splice)
        return taken[max(after - 1, 0) : after + 1]

    for each in diagnostics:
        fresh = [splice for splice in each.fix if splice not in nearest(splice)]
        if not any(a[0] <= b[1] and b[0] <= a[1] for a in fresh for b in nearest(a)):
            for splice in fresh:
                insort(taken, splice)
    return taken


def scope_at(snapshot: Snapshot, path: str, line: int) -> str:
    """The innermost function or class around a line."""
    return _scopes(read_module(snapshot, path)).get(line, "") if parses(snapshot, path) else ""


@per_module
def _scopes(module: Module) -> dict[int, str]:
    scopes: dict[int, str] = {}
    for node in sorted(module.definitions(), key=lambda node: node.lineno):
        scopes |= dict.fromkeys(lines_of(node), module.qualified_name(node))
    return scopes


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
        after = bisect_right(hunks, line.start, key=lambda hunk: hunk.removed.start)
        last = hunks[after - 1].removed if after else line
        return kind(each), last if line.start in last else line

    def scope(each: _Seen) -> Hashable:
        return kind(each), scope_at(each.snapshot, each.path, each.diagnostic.line)

    now = (_Seen(context.head, path, each) for each in new)
    before = (_Seen(context.base, file.old_file or path, each) for each in old)
    left = unmatched(now, before, lambda each: (text(each), place(each)), text, place, scope)
    return [each.diagnostic for each in left]
