"""Run a command at base and at head, and compare what it prints or writes."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from pydantic import Field

from reviewbot.config import Pattern
from reviewbot.errors import Unreadable
from reviewbot.golden.formats.console import is_console_log
from reviewbot.golden.meanings import varies
from reviewbot.golden.noise import is_within_noise
from reviewbot.golden.outputs import read_outputs
from reviewbot.golden.recording import is_event_file, read_file
from reviewbot.model import Claim
from reviewbot.prose import code, count, listing
from reviewbot.rule import Context
from reviewbot.runs.differences import Comparison
from reviewbot.runs.job import BaseJob, Command, Outcome, Settlement
from reviewbot.runs.masking import is_binary
from reviewbot.runs.plan import Measurements, Plan, Result, RunFailed, Task

_SHOWN = 10
Outputs = dict[str, bytes]  # by the name of the file


class Job(BaseJob):
    command: Command
    rtol: float = Field(default=0, ge=0)
    atol: float = Field(default=0, ge=0)
    ignore_keys: tuple[str, ...] = ()
    ignore_text: tuple[Pattern, ...] = ()
    base_runs: int = Field(default=1, ge=1, le=100)  # more than one measures the noise

    def plan(self, context: Context) -> Plan:
        at_base = [Task(name, "base", self.command) for name in self._base_tasks()]
        return Plan([*at_base, Task("head", "head", self.command)])

    def judge(self, context: Context, measured: Measurements, claims: Sequence[Claim]) -> Outcome:
        at_base = [_outputs(measured.results[name]) for name in self._base_tasks()]
        base, head = at_base[0], _outputs(measured.results["head"])
        comparison = Comparison(self.rtol, self.atol, self.ignore_keys, self.ignore_text)
        if not any(_holds_something(comparison, *each) for each in base.items()):
            raise RunFailed(
                "at base the command's output is empty, or all ignored, so nothing can be compared",
                measured.results["base"].log_tail,
            )
        beyond = list(_differences(comparison, base, head))
        differences = beyond or list(_differences(replace(comparison, rtol=0, atol=0), base, head))
        if not differences:
            summary = f"Base and head give the same {listing([code(name) for name in head])}."
            settlement = Settlement("verified", summary)
        else:
            within = "" if beyond else f", within rtol {self.rtol:g} and atol {self.atol:g}"
            places = count(len(differences), "place")
            summary = f"Base and head differ in {places}{within}. First: {differences[0]}."
            if len(differences) > 1 and (largest := _largest_share(comparison, base, head)):
                summary += f" Numbers differ by up to {largest * 100:.3g}%."
            settlement = _settle_difference(summary, comparison, at_base, head, fails=bool(beyond))
        details = [f"{text}." for text in differences[1:_SHOWN]]
        logs = [_logs(measured.results[name]) for name in self._base_tasks()]
        # A log may hold the time, so it fails no job. It may also hold the result.
        if not beyond and (found := _in_logs(comparison, logs, _logs(measured.results["head"]))):
            details.append(
                f"What they print differs: {found}. If that is no behaviour, such as a time, "
                "`ignore-text` leaves it out."
            )
            if settlement.verdict == "verified":
                reason = f"{settlement.reason} {details[-1]}"
                settlement = Settlement("unverified", reason, differs=True)
        return Outcome(
            "failed" if beyond else "passed",
            summary,
            details=details,
            settled=dict.fromkeys(claims, settlement),
        )

    def _base_tasks(self) -> list[str]:
        return ["base", *(f"base {number}" for number in range(2, self.base_runs + 1))]


def _settle_difference(
    summary: str, comparison: Comparison, at_base: Sequence[Outputs], head: Outputs, *, fails: bool
) -> Settlement:
    """A tolerance is a choice and no measurement, so it does not show that nothing changed."""
    runs = count(len(at_base), "run")
    if len(at_base) > 1 and _is_noise(comparison, at_base, head):
        reason = f"{summary} That is within the noise of {runs} of the base."
        return Settlement("unverified" if fails else "verified", reason)
    if fails:
        return Settlement("refuted", summary)
    noise = "No noise was measured: `base-runs` does that."
    if len(at_base) > 1:
        noise = f"That is beyond the noise of {runs} of the base."
    return Settlement("unverified", f"{summary} {noise}", differs=True)


def _in_logs(comparison: Comparison, at_base: Sequence[Outputs], head: Outputs) -> str | None:
    """The first difference that is not within both the tolerance and the noise."""
    if beyond := next(_differences(comparison, at_base[0], head), None):
        return beyond
    first = next(_differences(replace(comparison, rtol=0, atol=0), at_base[0], head), None)
    return None if first and len(at_base) > 1 and _is_noise(comparison, at_base, head) else first


def _largest_share(comparison: Comparison, base: Outputs, head: Outputs) -> float:
    before, after = _curves(comparison, base), _curves(comparison, head)
    alike = [key for key, curve in before.items() if len(curve) == len(after.get(key, ()))]
    pairs = (pair for key in alike for pair in zip(before[key], after[key], strict=True))
    return max(filter(math.isfinite, (abs(new / old - 1) for old, new in pairs if old)), default=0)


def _is_noise(comparison: Comparison, at_base: Sequence[Outputs], head: Outputs) -> bool:
    but_for_numbers = replace(comparison, rtol=0, atol=math.inf)
    if any(any(_differences(but_for_numbers, each, head)) for each in at_base):
        return False
    runs = [_curves(comparison, each) for each in at_base]
    return all(
        is_within_noise([run.get(key, []) for run in runs], curve)
        for key, curve in _curves(comparison, head).items()
    )


def _curves(comparison: Comparison, outputs: Outputs) -> dict[tuple[str, ...], list[float]]:
    curves: dict[tuple[str, ...], list[float]] = {}
    for name, content in outputs.items():
        try:
            rules, parsed = comparison.read(name, content)
            numbers = list(rules.numbers_of_value(parsed))
        except (ValueError, RecursionError):
            numbers = list(comparison.numbers_of_text(_text(content)))
        for curve, value in numbers:
            curves.setdefault((name, *curve), []).append(value)
    return curves


def _differences(comparison: Comparison, base: Outputs, head: Outputs) -> Iterator[str]:
    for name in sorted({*base, *head}):
        if name not in base or name not in head:
            yield f"{code(name)} is only written at {'base' if name in base else 'head'}"
        elif is_binary(base[name]) or is_binary(head[name]):
            if base[name] != head[name]:
                yield f"the bytes of {code(name)} differ"
        else:
            try:
                (rules, old), (_, new) = (comparison.read(name, s[name]) for s in (base, head))
                found = list(rules.of_values(old, new))
            except (ValueError, RecursionError, OverflowError):
                found = list(comparison.of_texts(_text(base[name]), _text(head[name])))
            yield from (f"in {code(name)}, {text}" for text in found)


def _holds_something(comparison: Comparison, name: str, content: bytes) -> bool:
    try:
        return comparison.keeps_a_value(comparison.read(name, content)[1])
    except (ValueError, RecursionError):
        return comparison.keeps_a_line(_text(content))


def _text(content: bytes) -> str:
    return content.decode(errors="backslashreplace")


def _logs(result: Result) -> Outputs:
    """What it printed beside its `_outputs`."""
    return {"stdout": result.stdout if result.files else b"", "stderr": result.stderr}


def _outputs(result: Result) -> Outputs:
    """The files that it wrote, or else what it printed."""
    outputs = {name: data for name, data in result.files.items() if not is_event_file(name)}
    if events := {name: data for name, data in result.files.items() if name not in outputs}:
        # Their names and bytes hold the time and the host, so only their curves are compared.
        curves = {each.metric: each.values for each in read_outputs(events).series.values()}
        outputs["TensorBoard curves"] = json.dumps(curves).encode()
    return dict(_as_curves(*each) for each in (outputs or {"stdout": result.stdout}).items())


def _as_curves(name: str, content: bytes) -> tuple[str, bytes]:
    """No two console logs are alike as text, since each line holds the date and a time."""
    with suppress(Unreadable):
        if is_console_log(_text(content)):
            series = read_file(name, content).series.values()
            if curves := {each.metric: each.values for each in series if not varies(each.metric)}:
                return f"curves in {name}", json.dumps(curves).encode()
    return name, content
