"""What `ruff check` reports at the head and did not at the base."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from reviewbot.lang.python.module import parses, read_module
from reviewbot.linters import ruff
from reviewbot.linters.rewrites import lines_at_base
from reviewbot.linters.ruff import SYNTAX_ERROR, UNSORTED, Diagnostic
from reviewbot.linters.sides import Job, jobs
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
    new = _unmatched(context, path, found, old) if old else found
    old_fixes = {each.fix for each in set(found) - set(new)}
    groups = defaultdict(list)
    for each in new:
        groups[each.code, wording(each), scope_at(context.head, path, each.line)].append(each)
    for (_, _, scope), group in groups.items():
        yield Violation(job, path, scope, group, all(each.fix not in old_fixes for each in group))


def _unmatched(
    context: Context, path: str, new: Sequence[Diagnostic], old: Sequence[Diagnostic]
) -> Sequence[Diagnostic]:
    """Pair the sides off, by the surest sign first: an edit or a move does not make one new."""
    base, head, file = context.base, context.head, context.change.by_new_path[path]
    old_path, hunks = file.old_file or path, context.change.hunks(file)

    def text(snapshot: Snapshot, name: str, each: Diagnostic) -> str:
        return "".join(snapshot.lines(name)[each.line - 1 : each.line]).strip()

    def same_place(now: Diagnostic, then: Diagnostic) -> bool:
        return then.line in lines_at_base(hunks, range(now.line, now.line + 1))

    def same_text(now: Diagnostic, then: Diagnostic) -> bool:
        return text(head, path, now) == text(base, old_path, then)

    def same_scope(now: Diagnostic, then: Diagnostic) -> bool:
        return scope_at(head, path, now.line) == scope_at(base, old_path, then.line)

    signs: list[Callable[[Diagnostic, Diagnostic], bool]] = [
        lambda now, then: same_text(now, then) and same_place(now, then),
        same_text,
        same_place,
        same_scope,
    ]
    unclaimed = defaultdict(list)
    for each in old:
        unclaimed[each.code, wording(each)].append(each)
    for sign in signs:
        left = []
        for now in new:
            candidates = unclaimed[now.code, wording(now)]
            if match := next((then for then in candidates if sign(now, then)), None):
                candidates.remove(match)
            else:
                left.append(now)
        new = left
    return new
