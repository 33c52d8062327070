"""The change refreshes golden values; this says how far they moved.

For each metric it gives the largest drift and the first step that diverges. A first step of 1
points at the forward pass or the data, and a later one at the backward pass or the optimizer.

There is one note, worst file first. It does not judge whether a drift is acceptable, and ignores
steps and metrics that are on one side only.

### Settings

The files are those of `files` under `[rules.golden-values]`.

```toml
[rules.golden-drift]
files-shown = 10  # the rest are summed up in one line
```
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, NamedTuple

from pydantic import Field

from reviewbot.config import RuleOptions
from reviewbot.lang.data.goldens import (
    at,
    changed_goldens,
    importance,
    name_of,
    not_readable,
    read_golden,
)
from reviewbot.model import Step
from reviewbot.prose import count
from reviewbot.rule import Context, Fault, step

if TYPE_CHECKING:
    from reviewbot.golden.drift import Drift

SEVERITY = "note"
_METRICS_BESIDE_OTHER_FILES = 3


class Options(RuleOptions):
    files_shown: Annotated[int, Field(ge=1)] = 10


class _Refresh(NamedTuple):
    path: str
    drifts: "list[Drift]"  # worst first


def check(context: Context) -> Iterator[Fault]:
    refreshes = sorted(_refreshes(context), key=lambda each: _rank(each.drifts[0]))
    if not refreshes:
        return
    path, drifts = refreshes[0]
    shown = context.options(Options).files_shown
    evidence = [
        step(f"{_describe(drift)}.", context.head, path, _line(context, path, drift))
        for drift in drifts
    ]
    evidence += [_other_file(context, each) for each in refreshes[1:shown]]
    if rest := refreshes[shown:]:
        worst = _largest(rest[0].drifts[0])
        evidence.append(Step(text=f"In the worst of {count(len(rest), 'more file')}, {worst}."))
    among = f"Of {len(refreshes)} refreshed golden files, this one moves most"
    lead = among if len(refreshes) > 1 else "The golden values are refreshed"
    yield Fault(
        path=path,
        line=_line(context, path, drifts[0]),
        symbol="drift",
        summary=f"{lead}: {_describe(drifts[0])}.",
        origin="introduced",
        evidence=evidence,
    )


def _refreshes(context: Context) -> Iterator[_Refresh]:
    for file in changed_goldens(context.change, context.review.settings.rules):
        from reviewbot.golden.drift import drifts

        if not (file.old_file and file.old and file.new) or file.old.oid == file.new.oid:
            continue
        with context.reading():
            old = read_golden(context.base, file.old_file)
            new = read_golden(context.head, file.path)
            if not isinstance(new, dict):
                raise not_readable(file.path, new)
            if not isinstance(old, dict):
                context.skip(file.path, f"at the base it {old}, so its drift is unknown")
            elif found := drifts(old, new):
                yield _Refresh(file.path, sorted(found, key=_rank))


def _rank(drift: "Drift") -> tuple[int, float]:
    return -importance(drift.series.metric), -drift.size


def _other_file(context: Context, refresh: _Refresh) -> Step:
    path, drifts = refresh
    text = ". ".join(map(_describe, drifts[:_METRICS_BESIDE_OTHER_FILES]))
    if rest := drifts[_METRICS_BESIDE_OTHER_FILES:]:
        text += f". It also changes {count(len(rest), 'other metric')}"
    return step(f"In another file, {text}.", context.head, path, _line(context, path, drifts[0]))


def _describe(drift: "Drift") -> str:
    if drift.scale == "identifier" or drift.series.form == "scalar":
        return _largest(drift)
    return f"{_largest(drift)}, and first diverges{at(drift.series, drift.first)}"


def _largest(drift: "Drift") -> str:
    series = drift.series
    if drift.scale == "identifier":
        share = f"{drift.differing} of {count(drift.compared, 'position')}"
        return f"{name_of(series)} differs in {share}, first{at(series, drift.first)}"
    if drift.scale == "logarithm" or not drift.old:
        amount = f"{abs(drift.new - drift.old):.3g}"
    else:
        amount = f"{drift.size:,.0%}" if drift.size >= 1 else f"{100 * drift.size:.3g}%"
    values = f"({_shown(drift.old, drift.new)} to {_shown(drift.new, drift.old)})"
    by = "by" if series.form == "scalar" else "by up to"
    by = f"after its warm-up {by}" if drift.omits_warm_up else by
    return f"{name_of(series)} moves {by} {amount}{at(series, drift.worst)} {values}"


def _shown(value: float, other: float) -> str:
    """Seven digits, unless it takes more to tell the two apart."""
    if value.is_integer() or f"{value:.7g}" == f"{other:.7g}":
        return repr(value).removesuffix(".0")
    return f"{value:.7g}"


def _line(context: Context, path: str, drift: "Drift") -> int:
    from reviewbot.golden.source import line_of

    return line_of(context.head.text(path), drift.series, drift.worst)
