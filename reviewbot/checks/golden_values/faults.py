"""What is wrong with one changed golden file, and how much of it the change did."""

import math
import posixpath
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from reviewbot.checks.golden_values.placeholders import are_placeholders, skipped_steps
from reviewbot.golden.meanings import is_timing
from reviewbot.golden.series import ForeignGolden, Golden, MalformedGolden, Series
from reviewbot.golden.source import line_of, start_at
from reviewbot.golden.steps import mismatch
from reviewbot.lang.data.goldens import (
    at,
    importance,
    name_of,
    not_readable,
    read_golden,
)
from reviewbot.model import Action, Edit, Step
from reviewbot.prose import code, count, split_lines
from reviewbot.repo.change import FileChange
from reviewbot.repo.edits import edits_between
from reviewbot.rule import Context, Fault, step

Age = Literal["lost", "new", "old"]  # lost: it was finite at the base
_AGES: tuple[Age, ...] = ("lost", "new", "old")
_SHOWN = 5
_RECORD_AGAIN = "Record the file again from a complete run."


class _Holes(NamedTuple):
    """The non-finite values of one series that have the same age."""

    age: Age
    series: Series
    steps: list[int]
    before: Series | None
    are_placeholders: bool


def faults_in(context: Context, file: FileChange, gate: str | None) -> Iterator[Fault]:
    """`gate` is the script of the head that rejects a changed file for old values too."""
    if not gate and file.old and file.new and file.old.oid == file.new.oid:
        return
    path, golden = file.path, read_golden(context.head, file.path)
    if isinstance(golden, dict) and not any(
        series.non_finite() or mismatch(series) for series in golden.values()
    ):
        return
    old = read_golden(context.base, file.old_file) if file.old_file else {}
    if isinstance(golden, MalformedGolden):
        was_read = isinstance(old, dict) and bool(old)
        is_as_before = isinstance(old, MalformedGolden) and str(old) == str(golden)
        if is_as_before or (isinstance(golden, ForeignGolden) and not was_read):
            raise not_readable(path, golden)
        yield _malformed(context, path, golden)
        return
    before = old if isinstance(old, dict) else {}
    holes = _holes(golden, before)
    stale = [] if gate else [each for each in holes if each.age == "old"]
    for part in filter(None, (holes[: len(holes) - len(stale)], stale)):
        yield _non_finite(context, file, part, gate)
    yield from _misnumbered(context, path, golden, before)


def _malformed(context: Context, path: str, error: MalformedGolden) -> Fault:
    return Fault(
        path=path,
        line=error.line,
        symbol="malformed",
        summary=f"{code(posixpath.basename(path))} {error}.",
        origin="introduced",
        evidence=[
            step(f"The file {error}.", context.head, path, error.line),
            Step(text="A test reads it only after its run, and then has nothing to compare with."),
        ],
        actions=[Action(text=f"{_RECORD_AGAIN} If no test needs it, delete it.")],
        group="Golden files that this change writes are empty or malformed.",
    )


def _holes(golden: Golden, before: Golden) -> list[_Holes]:
    """Worst first."""
    found, skipped = [], skipped_steps(golden)
    for key, series in golden.items():
        old = before.get(key)
        by_age: dict[Age, list[int]] = {}
        for number in series.non_finite():
            age: Age = "new"
            if old and number in old.values:
                age = "lost" if old.is_finite_at(number) else "old"
            by_age.setdefault(age, []).append(number)
        for age, steps in by_age.items():
            is_idle = are_placeholders(series, steps, old, skipped)
            found.append(_Holes(age, series, steps, old, is_idle))
    return sorted(found, key=_mildness)


def _mildness(holes: _Holes) -> tuple[bool, bool, int, int]:
    age, weight = _AGES.index(holes.age), importance(holes.series.metric)
    return holes.age == "old", holes.are_placeholders, age, -weight


def _non_finite(
    context: Context, file: FileChange, holes: Sequence[_Holes], gate: str | None
) -> Fault:
    path, text, worst = file.path, context.head.text(file.path), holes[0]
    lines = [line_of(text, each.series, each.steps[0]) for each in holes[:_SHOWN]]
    evidence = [
        step(_describe(each), context.head, path, line)
        for each, line in zip(holes, lines, strict=False)
    ]
    if worst.age == "lost" and worst.before and file.old_file:
        line = line_of(context.base.text(file.old_file), worst.before, worst.steps[0])
        was = f"The base has {worst.before.values[worst.steps[0]]:.10g} there."
        evidence.insert(1, step(was, context.base, file.old_file, line))
    if rest := sum(len(each.steps) for each in holes[_SHOWN:]):
        evidence.append(Step(text=f"The file has {count(rest, 'more such value')}."))
    if gate:
        rejects = f"In CI, {code(gate)} rejects a changed file that holds one, old or new."
        evidence.append(step(rejects, context.head, gate))
    elif worst.are_placeholders:
        evidence.append(Step(text="It looks like a placeholder for a step that logs nothing."))
    else:
        evidence.append(Step(text="No run can be checked against a value that is not finite."))
    is_old = worst.age == "old"
    return Fault(
        path=path,
        line=lines[0],
        symbol="old non-finite values" if is_old else "non-finite values",
        summary=_describe(worst) + " CI rejects the file for it." * (is_old and bool(gate)),
        origin="made-stale" if is_old else "introduced",
        evidence=evidence,
        actions=list(_remedies(path, text, holes)),
        severity="note" if not gate and (is_old or worst.are_placeholders) else None,
        rank=-1 if worst.age == "lost" else 0,
        group=_group(worst),
    )


def _group(worst: _Holes) -> str:
    """A lost loss must not vanish in a list of sixty warm-up timings."""
    if worst.age == "old":
        return "Golden files that this change touches still hold old NaN or infinite values."
    what = ("timings", "counts or sizes", "results")[importance(worst.series.metric)]
    if worst.are_placeholders:
        return "This change records NaN in golden files for steps that log nothing."
    if worst.age == "lost":
        return f"Golden {what} that were finite are now NaN or infinite."
    return f"This change records NaN or infinity as golden {what}."


def _describe(holes: _Holes) -> str:
    series, first = holes.series, holes.steps[0]
    value = series.values[first]
    what = ("NaN" if math.isnan(value) else "infinite") + at(series, first)
    if more := len(holes.steps) - 1:
        what += f" (and not finite at {more} more, up to {holes.steps[-1]})"
    verb = {"lost": "was finite and is now", "new": "is", "old": "is still"}[holes.age]
    return f"{name_of(series)} {verb} {what}."


def _remedies(path: str, text: str, holes: Sequence[_Holes]) -> Iterator[Action]:
    warm_ups = [each for each in holes if _is_warm_up(each.series, each.steps[0])]
    if warm_ups:
        fixed = text
        for each in warm_ups:
            fixed = start_at(fixed, each.series, list(each.series.values)[1])
        yield Action(
            text="Drop the warm-up step, which has no timing, and move `start_step` to the next.",
            edits=_edits(path, text, fixed),
            safe=True,
        )
    if any(each not in warm_ups or len(each.steps) > 1 for each in holes):
        header = ", and set the header to match" if holes[0].series.header else ""
        yield Action(
            text="If the run diverged or stopped early, fix that and record the file again. Leave "
            f"out steps at which nothing is logged{header}."
        )


def _is_warm_up(series: Series, number: int) -> bool:
    """Whether this is a timing's first step, with NaN there and a number at the next."""
    if not (series.has_steps and series.header and is_timing(series.metric)):
        return False
    steps = list(series.values)
    return (
        len(steps) > 1
        and steps == sorted(steps)
        and number == steps[0]
        and math.isnan(series.values[number])
        and series.is_finite_at(steps[1])
    )


def _edits(path: str, before: str, after: str) -> tuple[Edit, ...]:
    """Only the lines that differ go to difflib, which is slow on thousands."""
    old, new = split_lines(before), split_lines(after)
    head = _common(old, new)
    tail = _common(old[head:][::-1], new[head:][::-1])
    old_part, new_part = ("".join(lines[head : len(lines) - tail]) for lines in (old, new))
    edits = edits_between(path, old_part, new_part)
    return tuple(edit.model_copy(update={"line": edit.line + head}) for edit in edits)


def _common(old: Sequence[str], new: Sequence[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))))


def _misnumbered(context: Context, path: str, golden: Golden, before: Golden) -> Iterator[Fault]:
    found = []
    for key, series in golden.items():
        now, then = mismatch(series), mismatch(before[key]) if key in before else None
        if now and not (then and then.kind == now.kind):
            found.append((series, now))
    if not found:
        return
    found.sort(key=lambda pair: pair[1].kind == "gap")
    text = context.head.text(path)
    evidence = [
        step(f"{name_of(each)} {how.text}.", context.head, path, line_of(text, each, how.step))
        for each, how in found[:_SHOWN]
    ]
    series, worst = found[0]
    yield Fault(
        path=path,
        line=line_of(text, series, worst.step),
        symbol="steps",
        summary=evidence[0].text,
        origin="introduced",
        evidence=[*evidence, Step(text="A test compares only the steps that the file holds.")],
        actions=[Action(text=f"{_RECORD_AGAIN} If these steps are meant, correct the header.")],
        severity="warning" if worst.kind == "gap" else None,
        group="Golden files do not hold the steps that their headers announce.",
    )
