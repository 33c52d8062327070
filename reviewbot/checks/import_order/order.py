"""Import blocks that the repository's sorter would change, and whether the change did that."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from reviewbot.checks.import_order.import_blocks import Block, changed_blocks
from reviewbot.errors import Unreadable
from reviewbot.lang.python.module import read_module
from reviewbot.lang.python.syntax import parse
from reviewbot.linters import isort, ruff
from reviewbot.linters.import_text import import_layout
from reviewbot.linters.others import SORTERS
from reviewbot.linters.precommit import CONFIG as HOOKS
from reviewbot.linters.rewrites import lines_at_base, meeting
from reviewbot.linters.ruff_settings import sorts_imports
from reviewbot.linters.runs import Run
from reviewbot.linters.sides import (
    Job,
    admit_untouched_files,
    admit_what_did_not_run,
    changed_sources,
    jobs,
    stricter_settings,
)
from reviewbot.linters.versions import Tool
from reviewbot.repo.edits import apply_edits
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

_IMPORT = re.compile(r"^[ \t]*(?:import|from)[ \t]", re.MULTILINE)


class Unsorted(NamedTuple):
    job: Job
    path: str
    block: Block
    was_unsorted: bool
    can_apply: bool


def newly_unsorted(context: Context) -> Iterator[Unsorted]:
    stricter = stricter_settings(context, "isort")
    admit_untouched_files(context, "isort", stricter)
    same_rules = not (
        stricter or HOOKS in context.change.by_new_path or stricter_settings(context, "ruff")
    )
    paths = [p for p in changed_sources(context) if _may_differ(context, p, same_rules=same_rules)]
    for job in _sorters(context, paths):
        with context.reading():
            heads = job.at_head(_blocks)
            bases = job.at_base(_blocks, [path for path, blocks in heads.items() if blocks])
            for path, results in bases.items():
                with context.reading():
                    old = [block for result in results for block in _readable(result)]
                    yield from _compare(job, path, _readable(heads[path]), old)
    # Where no import changed, a sorter that covers the files has nothing to add.
    changed = changed_sources(context)
    if paths or not (jobs(context, "isort", changed) or _sorters(context, changed)):
        admit_what_did_not_run(context, SORTERS, "import sorter")


def _may_differ(context: Context, path: str, *, same_rules: bool) -> bool:
    try:
        text = context.head.text(path)
        if not _IMPORT.search(text):
            return False
        if same_rules and context.change.by_new_path[path].old_file == path:
            return import_layout(text) != import_layout(context.base.text(path))
    except Unreadable:  # admitted later, if a sorter covers the file
        pass
    return True


def _sorters(context: Context, paths: Sequence[str]) -> list[Job]:
    """Settings that nothing is seen to run give way to the other tool."""
    by_ruff = []
    for job in jobs(context, "ruff check", paths):
        with context.reading():
            default = ruff.sorts_by_default(job.pin)
            files = [
                p for p in job.paths if sorts_imports(context.head, job.run, p, by_default=default)
            ]
            if files:
                by_ruff.append(replace(job, paths=files))
    by_isort = jobs(context, "isort", paths)
    stated = [job for job in (*by_ruff, *by_isort) if not job.run.implied]
    return stated or by_ruff or by_isort


def _blocks(
    snapshot: Snapshot, run: Run, tool: Tool, paths: Sequence[str]
) -> dict[str, list[Block] | Unreadable]:
    broken: set[str] = set()
    if run.tool == "isort":
        texts = isort.sort_files(snapshot, run, tool, paths)
    else:
        texts = {}
        for path, diagnostics in ruff.check(snapshot, run, tool, paths).items():
            unsorted = [each for each in diagnostics if each.code == ruff.UNSORTED]
            splices = [splice for each in unsorted for splice in each.fix]
            texts[path] = ruff.apply_splices(snapshot.text(path), splices)
            if any(each.code == ruff.SYNTAX_ERROR for each in diagnostics):
                broken.add(path)
    found: dict[str, list[Block] | Unreadable] = {}
    for path, text in texts.items():
        try:
            is_sorted = text == snapshot.text(path) and path not in broken
            blocks = [] if is_sorted else changed_blocks(read_module(snapshot, path), text)
            if blocks and run.tool == "isort" and isort.ignores_whitespace(snapshot, run, path):
                blocks = [block for block in blocks if not block.is_only_whitespace]
            found[path] = blocks
        except Unreadable as error:
            found[path] = error
    return found


def _readable(result: list[Block] | Unreadable) -> list[Block]:
    if isinstance(result, Unreadable):
        raise result
    return result


def _compare(job: Job, path: str, new: Sequence[Block], old: Sequence[Block]) -> Iterator[Unsorted]:
    context, tool = job.context, job.tool
    hunks = context.change.hunks(context.change.by_new_path[path]) if old else []
    by_rewrite = {each.rewrite: each for each in old}
    ordered = sorted(by_rewrite, key=lambda each: each.lines.start)
    as_before = {(tuple(each.actual), each.rewrite.old) for each in old}
    parses = cache(lambda: _parses_with(context.head, path, new))
    for block in new:
        if (tuple(block.actual), block.rewrite.old) in as_before:
            continue
        at_base = lines_at_base(hunks, block.rewrite.lines)
        earlier = {each: by_rewrite[each] for each in meeting(ordered, at_base)}
        depends_on_version = block.rewraps_comments and not tool.is_pinned
        if not tool.is_pinned and not block.is_only_layout:
            # The pinned version may have been content with these.
            earlier = {
                key: each
                for key, each in earlier.items()
                if not (each.is_only_layout and each.rewraps_comments)
            }
        if earlier and block.misplaced <= sum(each.misplaced for each in earlier.values()):
            continue
        if depends_on_version and block.is_only_layout:
            reason = f"{tool} would rewrap an import that has a comment, but other versions may not"
            context.skip(path, reason, tool.remedy)
            continue
        # A sorter can be set to add, remove or hoist imports, which is more than sorting.
        can_apply = not depends_on_version and block.keeps_names and parses()
        yield Unsorted(job, path, block, bool(earlier), can_apply)


def _parses_with(head: Snapshot, path: str, blocks: Sequence[Block]) -> bool:
    edits = [block.rewrite.edit(path) for block in blocks if block.keeps_names]
    try:
        parse(path, apply_edits(head.text(path), edits))
    except Unreadable:
        return False
    return True
