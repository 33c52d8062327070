"""Statements that `ruff format` would change at the head and would not at the base."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.data.documents import table
from reviewbot.lang.python.module import read_module
from reviewbot.linters import ruff
from reviewbot.linters.rewrites import Rewrite, cover, lines_at_base, meeting, rewrites
from reviewbot.linters.ruff_settings import layers
from reviewbot.linters.sides import Job, jobs
from reviewbot.linters.statements import is_same_code, statement_spans
from reviewbot.prose import split_lines
from reviewbot.repo.edits import apply_edits
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

# What releases since 0.9 lay out differently: lambdas, tuples of exceptions, `case` patterns,
# lines with a pragma, a lone parenthesised `with` item, format specifiers across lines,
# and quotes at the end of a docstring.
_CHANGED_SINCE_2025 = re.compile(
    r"\blambda\b|^\s*(?:except\b.*[(,]|case\b|with \(\n[^,]*,\n\s*\):)"
    r"|#.*\b(?:noqa|nosec|(?:type|pylint|pyright|pyrefly|ty|flake8|ruff|isort|fmt):)"
    r"|\b[fF][rR]?(?:\"\"\"|''')|\b[fF][rR]?[\"'].*\{[^}\n]*$|\\\" ?\"\"\"",
    re.MULTILINE,
)
# The 2025 style began to format f-strings, and changed how strings and several statements wrap.
_CHANGED_IN_2025 = re.compile(r"\b[rR]?[fF][rR]?[\"']|\"\"\"|'''|[\"']\s+[\"']|\.\.\.")


class Unformatted(NamedTuple):
    job: Job
    path: str
    rewrites: Sequence[Rewrite]
    can_apply: bool


def newly_unformatted(context: Context, paths: Sequence[str]) -> Iterator[Unformatted]:
    for job in jobs(context, "ruff format", paths):
        with context.reading():
            heads = job.at_head(ruff.format_files)
            differing = [path for path, text in heads.items() if text != context.head.text(path)]
            for path, texts in job.at_base(ruff.format_files, differing).items():
                with context.reading():
                    old_path = context.change.base_path(path) or path
                    old = [each for text in texts for each in _split(context.base, old_path, text)]
                    yield from _compare(job, path, _split(context.head, path, heads[path]), old)


def _compare(
    job: Job, path: str, found: Sequence[Rewrite], old: Sequence[Rewrite]
) -> Iterator[Unformatted]:
    context, tool = job.context, job.tool
    new = _worsened(context, path, found, old) if old else found
    certain = [each for each in new if _is_certain(job, path, each)]
    # If ours rejects even plain code that the repository accepted, it is no guide to this file.
    if tool.stands_in and any(_is_certain(job, path, each) for each in old):
        certain = []
    if len(certain) < len(new):
        reason = f"{tool} would reformat changed lines in a way that other versions may not"
        context.skip(path, reason, tool.remedy)
    if certain:
        yield Unformatted(job, path, certain, _keeps_meaning(context.head, path, certain))


def _worsened(
    context: Context, path: str, found: Sequence[Rewrite], old: Sequence[Rewrite]
) -> list[Rewrite]:
    hunks = context.change.hunks(context.change.by_new_path[path])
    old = sorted(old, key=lambda each: each.lines.start)
    unclaimed, others = set(old), []
    for each in found:
        earlier = meeting(old, lines_at_base(hunks, each.lines))
        if earlier and _size([each]) <= _size(earlier):
            unclaimed -= set(earlier)
        else:
            others.append(each)
    moved = {(then.old.strip(), then.new.strip()) for then in unclaimed}
    return [each for each in others if (each.old.strip(), each.new.strip()) not in moved]


def _size(pieces: Sequence[Rewrite]) -> int:
    """How many of the lines as written are wrong."""
    return sum(
        max(1, len(set(split_lines(each.old)) - set(split_lines(each.new)))) for each in pieces
    )


def _is_certain(job: Job, path: str, rewrite: Rewrite) -> bool:
    """Whether the pinned version would also change these lines."""
    tool = job.tool
    if tool.is_pinned:
        return True
    if path.endswith(".pyi") or _uses_preview(job, path):
        return False
    if any(_CHANGED_SINCE_2025.search(text) for text in (rewrite.old, rewrite.new)):
        return False
    if not "".join(rewrite.changed_lines()).strip() and _blank_lines_vary(job, path, rewrite):
        return False
    if tool.stands_in_before(0, 9, 0) or (tool.pin and tool.version < tool.pin.version):
        same_breaks = rewrite.old.count("\n") == rewrite.new.count("\n") == 1
        return same_breaks and not _CHANGED_IN_2025.search(rewrite.old)
    return True


def _blank_lines_vary(job: Job, path: str, rewrite: Rewrite) -> bool:
    """Fixes between releases have moved the blank lines around comments and nested imports."""
    lines = job.context.head.lines(path)
    above, below = range(rewrite.lines.start - 2, -1, -1), range(rewrite.lines.stop - 1, len(lines))
    before, after = (next((lines[n] for n in ns if lines[n].strip()), "") for ns in (above, below))
    return bool(re.match(r"\s*#|\s+(?:import|from) ", before) or re.match(r"\s+#", after))


def _uses_preview(job: Job, path: str) -> bool:
    return any(
        layer.get("preview") or table(layer, "format").get("preview")
        for layer in layers(job.context.head, job.run, path)
    )


def _split(snapshot: Snapshot, path: str, formatted: str) -> list[Rewrite]:
    if formatted == snapshot.text(path):
        return []
    module = read_module(snapshot, path)
    spans = {line: span for span in statement_spans(module) for line in span}

    def widen(lines: range) -> range:
        if not lines:
            around = spans.get(lines.start, lines)
            return around if around.start < lines.start else lines
        return cover([lines, spans.get(lines.start, lines), spans.get(lines[-1], lines)])

    return rewrites(module.source, formatted, widen)


def _keeps_meaning(head: Snapshot, path: str, chosen: Sequence[Rewrite]) -> bool:
    """Part of a formatter's work, such as a new indentation, can be wrong without the rest."""
    text = head.text(path)
    try:
        return is_same_code(path, text, apply_edits(text, [each.edit(path) for each in chosen]))
    except Unreadable:
        return False
