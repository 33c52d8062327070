"""Run a command at base and at head, and compare what it prints or writes."""

import json
from collections.abc import Iterator, Sequence

from pydantic import Field

from reviewbot.config import Pattern
from reviewbot.golden.recording import is_event_file, read_outputs
from reviewbot.model import Claim
from reviewbot.prose import code, count, listing
from reviewbot.rule import Context
from reviewbot.runs.differences import Comparison
from reviewbot.runs.job import BaseJob, Command, Outcome, Settlement
from reviewbot.runs.masking import is_binary
from reviewbot.runs.plan import Measurements, Plan, Result, RunFailed, Task

_SHOWN = 10


class Job(BaseJob):
    command: Command
    rtol: float = Field(default=0, ge=0)
    atol: float = Field(default=0, ge=0)
    ignore_keys: tuple[str, ...] = ()
    ignore_text: tuple[Pattern, ...] = ()

    def plan(self, context: Context) -> Plan:
        return Plan([Task("base", "base", self.command), Task("head", "head", self.command)])

    def judge(self, context: Context, measured: Measurements, claims: Sequence[Claim]) -> Outcome:
        base, head = (_outputs(measured.results[side]) for side in ("base", "head"))
        comparison = Comparison(self.rtol, self.atol, self.ignore_keys, self.ignore_text)
        if not any(_holds_something(comparison, content) for content in base.values()):
            raise RunFailed(
                "at base the command's output is empty, or all ignored, so nothing can be compared",
                measured.results["base"].log_tail,
            )
        differences = list(_differences(comparison, base, head))
        if differences:
            places = count(len(differences), "place")
            summary = f"Base and head differ in {places}. First: {differences[0]}."
            settlement = Settlement("refuted", summary)
        else:
            within = f", within rtol {self.rtol:g} and atol {self.atol:g}" * bool(
                self.rtol or self.atol
            )
            summary = (
                f"Base and head give the same {listing([code(name) for name in head])}{within}."
            )
            settlement = Settlement("verified", summary)
        return Outcome(
            "failed" if differences else "passed",
            summary,
            details=[f"{text}." for text in differences[1:_SHOWN]],
            settled=dict.fromkeys(claims, settlement),
        )


def _differences(
    comparison: Comparison, base: dict[str, bytes], head: dict[str, bytes]
) -> Iterator[str]:
    for name in sorted({*base, *head}):
        if name not in base or name not in head:
            yield f"{code(name)} is only written at {'base' if name in base else 'head'}"
        elif is_binary(base[name]) or is_binary(head[name]):
            if base[name] != head[name]:
                yield f"the bytes of {code(name)} differ"
        else:
            try:
                found = list(comparison.of_values(json.loads(base[name]), json.loads(head[name])))
            except (ValueError, RecursionError, OverflowError):
                found = list(comparison.of_texts(_text(base[name]), _text(head[name])))
            yield from (f"in {code(name)}, {text}" for text in found)


def _holds_something(comparison: Comparison, content: bytes) -> bool:
    try:
        return comparison.keeps_a_value(json.loads(content))
    except (ValueError, RecursionError):
        return comparison.keeps_a_line(_text(content))


def _text(content: bytes) -> str:
    return content.decode(errors="backslashreplace")


def _outputs(result: Result) -> dict[str, bytes]:
    """The files that it wrote, or else what it printed."""
    outputs = {name: data for name, data in result.files.items() if not is_event_file(name)}
    if events := {name: data for name, data in result.files.items() if name not in outputs}:
        # Their names and bytes hold the time and the host, so only their curves are compared.
        curves = {each.metric: each.values for each in read_outputs(events).series.values()}
        outputs["TensorBoard curves"] = json.dumps(curves).encode()
    return outputs or {"stdout": result.stdout}
