"""Hold the repository's own FLOPs function to our count or to its model's, at head and base."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field, FiniteFloat

from reviewbot.config import ConventionName
from reviewbot.config.files import packs_folder
from reviewbot.errors import ReviewError
from reviewbot.flops.batch import Batch
from reviewbot.flops.conventions import CONVENTIONS, DEFAULT
from reviewbot.flops.counting import count_flops
from reviewbot.model import Claim
from reviewbot.prose import code, count, listing
from reviewbot.rule import Context
from reviewbot.runs.inputs import model_config, written
from reviewbot.runs.job import BaseJob, Command, Lengths, Outcome
from reviewbot.runs.kinds.flops.cases import Case, against_the_model, describe
from reviewbot.runs.kinds.flops.claims import agreement, stated_figures
from reviewbot.runs.kinds.flops.real import (
    Configs,
    Counts,
    figure,
    not_counted,
    read_counts,
    steps_file,
)
from reviewbot.runs.plan import TOOLS, Measurements, Plan, Result, RunFailed, Task
from reviewbot.runs.scripts import source_of

_MODELS = ("Qwen3-0.6B", "Qwen2.5-7B", "Llama-3.1-8B", "Qwen3-30B-A3B", "DeepSeek-V3")
_HEAD_MODEL, _BASE_MODEL = "model at head", "model at base"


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
    count_model: bool = False  # at the first of `seq_lens` only, since each length takes seconds

    def plan(self, context: Context) -> Plan:
        configs = self._configs(context)
        cases = [(configs[model], Batch.of(lengths).lengths) for model, lengths in self._inputs]
        files = {
            "adapter.py": self._adapter(context),
            "cases.json": json.dumps(cases),
            "call_adapter.py": source_of("call_adapter.py"),
        }
        command = [*self.python, f"{TOOLS}/call_adapter.py"]
        # The base may not have the function yet.
        tasks = [Task("head", "head", command), Task("base", "base", command, optional=True)]
        if self.count_model:
            files["steps.json"] = steps_file(configs, Batch.of(self.seq_lens[0]))
            files["count_model.py"] = source_of("count_model.py")
            command = [*self.python, f"{TOOLS}/count_model.py"]
            # Where the model cannot start, the function can still be held to our count.
            tasks.append(Task(_HEAD_MODEL, "head", command, optional=True))
            tasks.append(Task(_BASE_MODEL, "base", command, optional=True))
        return Plan(tasks, files)

    def judge(self, context: Context, measured: Measurements, claims: Sequence[Claim]) -> Outcome:
        convention = self.convention or context.review.settings.flops.convention or DEFAULT
        configs, inputs, base = self._configs(context), self._inputs, measured.results["base"]
        heads = _values(measured.results["head"], len(inputs))
        bases = _values(base, len(inputs)) if base.status == 0 else [None] * len(inputs)
        real_base, real_head = (
            self._counts(measured, task, configs, convention) for task in (_BASE_MODEL, _HEAD_MODEL)
        )
        cases, lost = [], set()
        for (model, lengths), old, new in zip(inputs, bases, heads, strict=True):
            if new is not None:
                ours = count_flops(configs[model], lengths, convention=convention).flops
                sides = (real_base, real_head) if lengths == self.seq_lens[0] else ()
                reals = (figure(side, model) for side in sides)
                cases.append(Case(model, lengths, ours, old, new, *reals))
            elif old is not None:
                lost.add(code(model))
        if not cases:
            return Outcome("skipped", "The function supports none of the job's models.")

        outcome = self._compared(cases, f"the {CONVENTIONS[convention].title} count")
        if lost:
            outcome = _incomplete(outcome, f"It no longer supports {listing(sorted(lost))}.")
        if stopped := [code(c.model) for c in cases if c.real_base and not c.real_head]:
            outcome = _incomplete(outcome, f"{listing(stopped)} can no longer be counted.")
        elif self.count_model and not any(case.real_head for case in cases):
            outcome = _incomplete(outcome, "No model could be counted on fake tensors.")
        details = [*outcome.details, *not_counted(real_base, real_head)]
        if base.status != 0:
            details.append(
                "The function could not be run at base, so every difference counts as new."
            )
        judged = self._judged(cases)
        right = [case for case in judged if not case.is_wrong(self.rtol)]
        settled = stated_figures(claims, right) | {
            claim: agreement(claim, cases, judged, outcome, self.rtol)
            for claim in claims
            if claim.kind == "FLOPs claim"
        }
        return replace(outcome, details=details, settled=settled)

    def _judged(self, cases: Sequence[Case]) -> Sequence[Case]:
        """Once a model has shown our count to be off, that is no standard for any case."""
        if any(abs(case.our_error) > self.rtol for case in cases):
            return [case for case in cases if case.real_head]
        return cases

    def _compared(self, cases: Sequence[Case], our_count: str) -> Outcome:
        judged = self._judged(cases)
        wrong = [case for case in judged if case.is_wrong(self.rtol)]
        worse = [case for case in wrong if case.is_worse(self.rtol)]
        worse.sort(key=lambda case: not case.real_head)  # the model is the better evidence
        real = [case for case in judged if case.real_head]
        groups = {"the real model": real, our_count: [c for c in judged if c not in real]}
        tallies = [
            f"with {name} in {sum(c not in wrong for c in group)} of {count(len(group), 'case')}"
            for name, group in groups.items()
            if group
        ]
        summary = f"The function agrees {', and '.join(tallies)}." if judged else ""
        if worse:
            standard = "the real model" if worse[0].real_head else our_count
            summary = f"Against {standard}, {describe(worse[0])}"
        elif wrong:
            summary += " The change makes none of the others worse."
        if off := [code(case.model) for case in cases if abs(case.our_error) > self.rtol]:
            summary += f" Our own count is off the real {listing(off)}, so it judges nothing."
        details = [describe(case) for case in (*worse[1:], *(c for c in wrong if c not in worse))]
        details += map(against_the_model, real)
        for model in dict.fromkeys(self.models):
            own = [case for case in cases if case.model == model]
            if not own:
                details.append(f"{code(model)} is not supported by the function.")
            elif all(case in judged and case not in wrong for case in own):
                details.append(f"{code(model)} agrees at every length.")
        if unjudged := [case.where for case in cases if case not in judged]:
            details.append(f"Not judged, for want of a real count: {listing(unjudged)}.")
        return Outcome("failed" if worse else "passed", summary.strip(), details)

    def _counts(
        self, measured: Measurements, task: str, configs: Configs, convention: str
    ) -> Counts:
        if not self.count_model:
            return {}
        return read_counts(measured.results[task], configs, Batch.of(self.seq_lens[0]), convention)

    @property
    def _inputs(self) -> list[tuple[str, str]]:
        return [(model, lengths) for model in self.models for lengths in self.seq_lens]

    def _configs(self, context: Context) -> Configs:
        return {model: model_config(context, model) for model in self.models}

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


def _incomplete(outcome: Outcome, reason: str) -> Outcome:
    status = "skipped" if outcome.status == "passed" else outcome.status
    return replace(outcome, status=status, summary=f"{outcome.summary} {reason}")
