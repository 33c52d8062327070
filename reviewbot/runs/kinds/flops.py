"""Run the repository's own FLOPs function, and compare it with our count and with the base's."""

import json
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Annotated, Any, NamedTuple

from pydantic import Field, FiniteFloat

from reviewbot.claims.figures import figures
from reviewbot.claims.statements.open_claims import claims_unchanged
from reviewbot.config import ConventionName
from reviewbot.config.files import packs_folder
from reviewbot.errors import ReviewError
from reviewbot.flops.batch import Batch
from reviewbot.flops.conventions import CONVENTIONS
from reviewbot.flops.counting import count_flops
from reviewbot.model import Claim
from reviewbot.prose import code, count, listing
from reviewbot.rule import Context
from reviewbot.runs.inputs import model_config, written
from reviewbot.runs.job import BaseJob, Command, Lengths, Outcome, Settlement
from reviewbot.runs.plan import TOOLS, Measurements, Plan, Result, RunFailed, Task
from reviewbot.runs.scripts import source_of

_MODELS = ("Qwen3-0.6B", "Qwen2.5-7B", "Llama-3.1-8B", "Qwen3-30B-A3B", "DeepSeek-V3")


class _Case(NamedTuple):
    model: str
    lengths: str
    ours: int
    base: float | None
    head: float

    def error(self, value: float) -> float:
        return value / self.ours - 1


class Job(BaseJob):
    adapter: str  # the name of a shipped one, or a file beside the settings
    python: Command = ("python",)
    models: Annotated[tuple[str, ...], Field(min_length=1)] = _MODELS
    seq_lens: Annotated[tuple[Lengths, ...], Field(min_length=1)] = (
        "4096",
        "607x16",
        "512,1024,2048",
    )
    convention: ConventionName | None = None
    rtol: float = Field(default=1e-4, ge=0)

    def plan(self, context: Context) -> Plan:
        cases = [
            (config, Batch.of(lengths).lengths) for _, lengths, config in self._inputs(context)
        ]
        files = {"adapter.py": self._adapter(context), "cases.json": json.dumps(cases)}
        command = [*self.python, f"{TOOLS}/call_adapter.py"]
        # The base may not have the function yet.
        tasks = [Task("head", "head", command), Task("base", "base", command, optional=True)]
        return Plan(tasks, files | {"call_adapter.py": source_of("call_adapter.py")})

    def judge(self, context: Context, measured: Measurements, claims: Sequence[Claim]) -> Outcome:
        convention = self.convention or context.review.settings.flops.convention or "megatron"
        inputs = list(self._inputs(context))
        heads = _values(measured.results["head"], len(inputs))
        base = measured.results["base"]
        bases = _values(base, len(inputs)) if base.status == 0 else [None] * len(inputs)
        cases = [
            _Case(
                model, lengths, count_flops(config, lengths, convention=convention).flops, old, new
            )
            for (model, lengths, config), old, new in zip(inputs, bases, heads, strict=True)
            if new is not None
        ]
        if not cases:
            return Outcome("skipped", "The function supports none of the job's models.")

        wrong = [case for case in cases if abs(case.error(case.head)) > self.rtol]
        worse = [case for case in wrong if self._is_worse(case)]
        right = [case for case in cases if case not in wrong]
        against = f"the {CONVENTIONS[convention].title} count"
        summary = (
            f"The function agrees with {against} in {len(right)} of {count(len(cases), 'case')}."
        )
        if worse:
            summary = f"Against {against}, {_describe(worse[0])}"
        elif wrong:
            summary += " The change makes none of the others worse."
        paired = zip(inputs, bases, heads, strict=True)
        lost = {
            code(model) for (model, _, _), old, new in paired if new is None and old is not None
        }
        if lost:
            summary += f" It no longer supports {listing(sorted(lost))}."
        details = [_describe(case) for case in (*worse[1:], *(c for c in wrong if c not in worse))]
        for model in dict.fromkeys(model for model, _, _ in inputs):
            own = [case for case in cases if case.model == model]
            if not own:
                details.append(f"{code(model)} is not supported by the function.")
            elif all(case in right for case in own):
                details.append(f"{code(model)} agrees at every length.")
        if base.status != 0:
            details.append(
                "The function could not be run at base, so every difference counts as new."
            )
        return Outcome(
            "failed" if worse else "skipped" if lost else "passed",
            summary,
            details,
            settled=_settled(claims, right)
            | {
                claim: self._agreement(claim, cases, summary, bool(lost))
                for claim in claims
                if claim.kind == "FLOPs claim"
            },
        )

    def _agreement(
        self, claim: Claim, cases: Sequence[_Case], summary: str, has_lost: bool
    ) -> Settlement:
        """Of "FLOPs match", which may mean the base's or the right figure, and "are unchanged"."""
        moved = [
            c for c in cases if c.base is not None and abs(c.head - c.base) > self.rtol * c.ours
        ]
        if claims_unchanged(claim):
            if moved:
                return Settlement("refuted", _describe(moved[0]))
            if has_lost or any(case.base is None for case in cases):
                return Settlement("unverified", "Base and head do not count the same models.")
            return Settlement("verified", f"Base and head agree in {count(len(cases), 'case')}.")
        if any(abs(case.error(case.head)) > self.rtol and self._is_worse(case) for case in moved):
            return Settlement("refuted", summary)
        is_right = all(abs(case.error(case.head)) <= self.rtol for case in cases)
        return Settlement("verified" if is_right and not has_lost else "unverified", summary)

    def _is_worse(self, case: _Case) -> bool:
        return (
            case.base is None or abs(case.error(case.head)) > abs(case.error(case.base)) + self.rtol
        )

    def _inputs(self, context: Context) -> Iterator[tuple[str, str, Mapping[str, Any]]]:
        for model in self.models:
            config = model_config(context, model)
            yield from ((model, lengths, config) for lengths in self.seq_lens)

    def _adapter(self, context: Context) -> str:
        shipped = {file.stem: file for file in (packs_folder() / "adapters").glob("*.py")}
        if self.adapter in shipped:
            return shipped[self.adapter].read_text("utf-8")
        if self.adapter not in context.change.trusted.entries:
            raise ReviewError(
                f"the adapter {code(self.adapter)} is neither a file beside the settings nor one "
                f"of {', '.join(sorted(shipped))}"
            )
        return context.change.trusted.text(self.adapter)


def _values(result: Result, expected: int) -> list[float | None]:
    values = written(result, "flops.json", list[FiniteFloat | None])
    if len(values) != expected:
        raise RunFailed(f"it returned {len(values)} results for {expected} cases")
    return values


def _describe(case: _Case) -> str:
    def off(value: float) -> str:
        error = case.error(value)
        return f"{abs(error):.{1 if abs(error) >= 0.01 else 3}%} {'high' if error > 0 else 'low'}"

    if case.base is None:
        before = "the base gave no figure"
    elif case.base == case.head:
        before = "the base gave the same"
    else:
        before = (
            f"the base was {'right' if round(case.error(case.base), 5) == 0 else off(case.base)}"
        )
    return (
        f"{code(case.model)} at {code(case.lengths)} tokens is {off(case.head)}: "
        f"{case.head:,.0f} FLOPs for {case.ours:,}; {before}."
    )


def _settled(claims: Sequence[Claim], right: Sequence[_Case]) -> dict[Claim, Settlement]:
    """A figure that matches no case may be of another model, so it stays open."""
    settled = {}
    for claim in claims:
        for figure in figures(claim.stated or "")[:1]:
            for case in right if figure.value >= 1000 * figure.step else ():  # else, by chance
                if any(
                    figure.interval.overlaps(Fraction(case.head) / 1000**n) for n in (0, 3, 4, 5)
                ):
                    where = f"{code(case.model)} at {code(case.lengths)} tokens"
                    reason = f"The repository's function and our count both give it for {where}."
                    settled[claim] = Settlement("verified", reason)
    return settled
