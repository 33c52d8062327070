"""Import blocks that the repository's sorter would change, and whether the change did that."""

import ast
import re
import textwrap
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from reviewbot.analysis.linting import isort, ruff
from reviewbot.analysis.linting.rewrites import Rewrite, cover, lines_at_base, meet, rewrites
from reviewbot.analysis.linting.sides import (
    Job,
    admit_untouched_files,
    changed_sources,
    jobs,
    stricter_settings,
)
from reviewbot.analysis.linting.tools import Tool
from reviewbot.edits import apply_edits
from reviewbot.errors import Unreadable
from reviewbot.facts.linters.import_text import import_layout
from reviewbot.facts.linters.precommit import CONFIG as HOOKS
from reviewbot.facts.linters.ruff_settings import sorts_imports
from reviewbot.facts.linters.runs import Run
from reviewbot.facts.python.module import Module, read_module
from reviewbot.facts.python.syntax import parse
from reviewbot.prose import code
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

_IMPORT = re.compile(r"^[ \t]*(?:import|from)[ \t]", re.MULTILINE)


@dataclass(frozen=True)
class Statement:
    label: str  # `import a` or `from a import ...`
    names: tuple[str, ...]  # each as an import statement of its own
    after_blank: bool


@dataclass(frozen=True)
class Block:
    """Neighbouring imports, as they are and as the sorter wants them."""

    rewrite: Rewrite
    scope: str
    line: int  # of its first import
    actual: Sequence[Statement]
    wanted: Sequence[Statement]

    @property
    def misplaced(self) -> int:
        """The fewest names to move, and statements to merge or split."""
        rank = {name: n for n, name in enumerate(_names(self.wanted))}
        rising: list[int] = []  # the longest subsequence that is in order
        ranks = [rank[name] for name in _names(self.actual) if name in rank]
        for each in ranks:
            at = bisect_left(rising, each)
            rising[at : at + 1] = [each]
        return len(ranks) - len(rising) + abs(len(self.actual) - len(self.wanted))

    @property
    def rewraps_comments(self) -> bool:
        """Versions of both sorters disagree on how to wrap an import that has a comment."""
        old, new = (
            Counter(line for line in text.split("\n") if re.match(r"\s*[^\s#].*#", line))
            for text in (self.rewrite.old, self.rewrite.new)
        )
        return old != new

    @property
    def is_only_layout(self) -> bool:
        return self.actual == self.wanted

    @property
    def is_only_whitespace(self) -> bool:
        return "".join(self.rewrite.old.split()) == "".join(self.rewrite.new.split())

    def complaint(self) -> str:
        """The first thing that is wrong with it."""
        labels = Counter(each.label for each in self.actual) - Counter(w.label for w in self.wanted)
        for have, want in zip(self.actual, self.wanted, strict=False):
            if have.label in labels and any(have.label == each.label for each in self.wanted):
                return f"{code(have.label)} appears more than once and should be merged"
            if have.label in labels:
                return f"{code(have.label)} should be split or merged"
            if have.label != want.label:
                return f"{code(want.label)} belongs above {code(have.label)}"
            for late, early in zip(have.names, want.names, strict=False):
                if late != early:
                    first, second = (code(name.partition("import ")[2]) for name in (early, late))
                    return f"{first} belongs before {second} in {code(have.label)}"
            if have.names != want.names:
                return f"the names in {code(have.label)} should be grouped differently"
        if labels:
            return f"{code(next(iter(labels)))} is repeated"
        for have, want in zip(self.actual, self.wanted, strict=False):
            if have.after_blank != want.after_blank:
                verb = "is needed" if want.after_blank else "does not belong"
                return f"a blank line {verb} before {code(have.label)}"
        if "".join(self.rewrite.changed_lines()).strip():
            return "the imports should be wrapped or spaced differently"
        return "the number of blank lines around the imports is wrong"


@dataclass(frozen=True)
class Unsorted:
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
            default = ruff.sorts_by_default(job.tool)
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
            blocks = [] if is_sorted else _split(read_module(snapshot, path), text)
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
    for block in new:
        at_base = lines_at_base(hunks, block.rewrite.lines)
        earlier = {each.rewrite: each for each in old if meet(each.rewrite.lines, at_base)}
        if any(
            each.actual == block.actual and each.rewrite.old == block.rewrite.old for each in old
        ):
            continue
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
        can_apply = not depends_on_version and _keeps_imports(context.head, path, block)
        yield Unsorted(job, path, block, bool(earlier), can_apply)


def _keeps_imports(head: Snapshot, path: str, block: Block) -> bool:
    """A sorter can be set to add, remove or hoist imports, which is more than sorting."""
    try:
        parse(path, apply_edits(head.text(path), [block.rewrite.edit(path)]))
    except Unreadable:
        return False
    return bool(block.actual) and set(_names(block.actual)) == set(_names(block.wanted))


def _split(module: Module, sorted_text: str) -> list[Block]:
    groups = _neighbouring_imports(module)
    spans = [range(g[0].lineno, (g[-1].end_lineno or 0) + 1) for g in groups]

    def widen(lines: range) -> range:
        def is_next_to(span: range) -> bool:
            between = module.lines[
                min(span.stop, lines.stop) - 1 : max(span.start, lines.start) - 1
            ]
            return all(line.strip()[:1] in ("", "#") for line in between)

        touched = [span for span in spans if meet(span, lines)]
        return cover([lines, *(touched or [span for span in spans if is_next_to(span)][:1])])

    blocks = []
    for rewrite in rewrites(module.source, sorted_text, widen):
        first = next((group[0] for group in groups if group[0].lineno in rewrite.lines), None)
        scope = module.qualified_name(first) if first else ""
        line = first.lineno if first else min(rewrite.lines.start, len(module.lines))
        blocks.append(
            Block(rewrite, scope, line, _statements(rewrite.old), _statements(rewrite.new))
        )
    return blocks


def _neighbouring_imports(module: Module) -> list[list[ast.stmt]]:
    imports: list[ast.stmt] = sorted(module.import_statements(), key=lambda node: node.lineno)
    groups = [imports[:1]] if imports else []
    for above, node in pairwise(imports):
        between = module.lines[above.end_lineno : node.lineno - 1]
        if above.col_offset != node.col_offset or any(
            line.strip()[:1] not in ("", "#") for line in between
        ):
            groups.append([])
        groups[-1].append(node)
    return groups


def _statements(text: str) -> list[Statement]:
    # A comment may be indented less than the imports beside it.
    text = textwrap.dedent(re.sub(r"(?m)^[ \t]*#.*\n", "", text))
    try:
        body = parse("", text).body
    except Unreadable:
        return []
    statements: list[Statement] = []
    above = None
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [ast.unparse(alias) for alias in node.names]
            if isinstance(node, ast.Import):
                lead, shown = "import", ", ".join(names)
            else:
                lead, shown = f"from {'.' * node.level}{node.module or ''} import", "..."
            after_blank = above is not None and node.lineno > above + 1
            each = tuple(f"{lead} {name}" for name in names)
            statements.append(Statement(f"{lead} {shown}", each, after_blank))
            above = node.end_lineno
    return statements


def _names(statements: Sequence[Statement]) -> list[str]:
    return [name for statement in statements for name in statement.names]
