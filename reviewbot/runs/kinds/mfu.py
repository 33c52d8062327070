"""Time real training steps, and work out the MFU from our count and the GPU's peak."""

import json
import statistics
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, Self

from pydantic import Field, model_validator

from reviewbot.claims.document import read_document
from reviewbot.claims.rates.find import find_measurements
from reviewbot.claims.rates.measurement import Quantity, Setup
from reviewbot.config import ConventionName
from reviewbot.errors import NotSupported
from reviewbot.flops.batch import Batch
from reviewbot.flops.conventions import CONVENTIONS, DEFAULT, FORMULAS
from reviewbot.flops.counting import count_flops
from reviewbot.flops.cross_check import inert_config
from reviewbot.flops.models import built_in_name
from reviewbot.flops.peaks import Peak, find_peak
from reviewbot.model import Claim
from reviewbot.prose import code, count
from reviewbot.rule import Context
from reviewbot.runs import timing
from reviewbot.runs.inputs import model_config
from reviewbot.runs.job import BaseJob, Command, Lengths, Outcome, Settlement
from reviewbot.runs.plan import TOOLS, Measurements, Plan, RunFailed, Task
from reviewbot.runs.scripts import source_of


class Job(BaseJob):
    model: str
    seq_lens: Lengths  # of one step, over all GPUs
    command: Command | None = None  # default: the built-in probe
    python: Command = ("python",)
    dtype: str = "bf16"
    convention: ConventionName | None = None
    warm_up: int = Field(default=3, ge=0)
    steps: int = Field(default=10, ge=1)
    micro_batch: int = Field(default=4, ge=1)
    min_mfu: float | None = Field(default=None, gt=0, le=1)
    rtol: float = Field(default=0.1, ge=0)  # how far a claimed MFU may be above the measured one

    @model_validator(mode="after")
    def _probe_is_bf16(self) -> Self:
        if self.command is None and self.dtype != "bf16":
            raise ValueError("the built-in probe trains in bf16, so `dtype` needs a `command`")
        return self

    @property
    def measures_the_device(self) -> bool:
        return True

    def plan(self, context: Context) -> Plan:
        config = model_config(context, self.model)
        # A model that cannot be counted is refused before anything runs.
        count_flops(config, self.seq_lens, convention=self._convention(context))
        if self.command:
            return Plan([Task("training", "head", self.command)])
        shapes = [
            (min(self.micro_batch, number - done), length)
            for length, number in Batch.of(self.seq_lens).counts.items()
            for done in range(0, number, self.micro_batch)
        ]
        spec = {
            "config": inert_config(self.model, config),
            "shapes": shapes,
            "steps": self.warm_up + self.steps,
        }
        task = Task("training", "head", [*self.python, f"{TOOLS}/probe.py"])
        return Plan([task], {"probe.json": json.dumps(spec), **{"probe.py": source_of("probe.py")}})

    def judge(self, context: Context, measured: Measurements, claims: Sequence[Claim]) -> Outcome:
        times = timing.timing_of(measured.results["training"])
        if not (steady := times.seconds[self.warm_up :]):
            raise RunFailed(f"it timed no step after the {self.warm_up} of warm-up")
        config, convention = model_config(context, self.model), self._convention(context)
        step = count_flops(config, self.seq_lens, convention=convention)
        seconds = statistics.median(steady)
        gpus = len(measured.gpus) if times.gpus is None else times.gpus
        if gpus > len(measured.gpus):
            raise RunFailed(f"it reports {count(gpus, 'GPU')}, and was given {len(measured.gpus)}")
        if self.gpus and not gpus:
            raise RunFailed("it needs a GPU and used none; its torch may be built without CUDA")
        if times.gpus is None and 0 < self.gpus < gpus:
            raise RunFailed(
                f"it needs {count(self.gpus, 'GPU')} and was given {gpus}, so its "
                f"{code(timing.FILE)} must say in `gpus` how many it used"
            )
        rate = step.flops / seconds / max(gpus, 1) / 1e12
        summary = f"{step.tokens / seconds:,.0f} tokens/s, {rate:.3g} TFLOP/s"
        summary += " per GPU" * bool(gpus)
        details = [
            f"A step of {code(self.model)} is {step.flops:,} FLOPs "
            f"({CONVENTIONS[convention].title}), and took {seconds:.4g} s: "
            f"the median of {len(steady)}, after {self.warm_up} of warm-up."
        ]
        try:
            peak = self._peak(context, measured.gpus if gpus else ())
        except NotSupported as error:
            # A floor that could not be checked has not been met.
            return Outcome(
                "skipped" if self.min_mfu else "passed",
                f"{summary}. No MFU: {error.reason}.",
                details,
            )
        mfu = rate / peak.tflops
        if mfu > 1:
            raise RunFailed(f"its times give an MFU of {mfu:.0%}; it may not be waiting for CUDA")
        summary += f", MFU {mfu:.2%} of {peak.tflops:g} TFLOP/s ({peak.gpu}, {peak.dtype})"
        is_low = self.min_mfu is not None and mfu < self.min_mfu
        summary += f", below the {self.min_mfu:.2%} required." if is_low else "."
        highest = max(mfu * flops / step.flops for flops in self._counts(context, config))
        # The probe times transformers' model, so it says nothing of the repository's own figures.
        settled = self._settled(context, claims, peak, gpus, mfu, highest) if self.command else {}
        return Outcome("failed" if is_low else "passed", summary, details, settled=settled)

    def _convention(self, context: Context) -> str:
        return self.convention or context.review.settings.flops.convention or DEFAULT

    def _counts(self, context: Context, config: Mapping[str, Any]) -> list[int]:
        """By each convention that a claim may have used."""
        pinned = self.convention or context.review.settings.flops.convention
        counts = []
        for formula in (each for each in FORMULAS if pinned in (None, each.name)):
            with suppress(NotSupported):
                counts.append(count_flops(config, self.seq_lens, convention=formula).flops)
        return counts

    def _peak(self, context: Context, gpus: Sequence[str]) -> Peak:
        if len(set(gpus)) != 1:
            raise NotSupported("its GPUs are of several kinds" if gpus else "it ran on a CPU")
        return find_peak(gpus[0], self.dtype, context.review.settings.flops.peaks)

    def _settled(
        self,
        context: Context,
        claims: Sequence[Claim],
        peak: Peak,
        gpus: int,
        mfu: float,
        highest: float,
    ) -> dict[Claim, Settlement]:
        """`highest` is the MFU by the most generous convention that a claim may have used."""
        pull = context.review.pull_request
        settled: dict[Claim, Settlement] = {}
        runs = find_measurements(read_document(pull.body or ""), pull.title or "") if claims else ()
        for run in runs:
            if (stated := run.stated(Quantity.MFU)) is None or not self._is_this_run(
                context, run.setup, peak, gpus
            ):
                continue
            claimed = stated.interval * min(stated.units)
            reason = f"The measured MFU is {mfu:.2%}."
            if claimed.low > Fraction(highest * (1 + self.rtol)):
                settlement = Settlement("refuted", reason, f"{mfu:.2%}")
            elif (stated.interval * max(stated.units)).high < Fraction(mfu * (1 - self.rtol)):
                # A lower figure may be the base's, in a table of before and after.
                settlement = Settlement("unverified", f"{reason} The figure may be of another run.")
            else:
                settlement = Settlement(
                    "verified", f"{reason} That is within {self.rtol:.0%} of it."
                )
            settled |= {
                c: settlement for c in claims if (c.line, c.stated) == (run.line, stated.text)
            }
        return settled

    def _is_this_run(self, context: Context, setup: Setup, peak: Peak, gpus: int) -> bool:
        """The claim names this model and GPU, and nothing that it says of the rest differs."""
        batch = Batch.of(self.seq_lens)
        try:
            gpu = find_peak(setup.gpu or "", self.dtype, context.review.settings.flops.peaks).gpu
        except NotSupported:
            return False
        return (
            (setup.model, gpu) == (built_in_name(self.model) or self.model, peak.gpu)
            and not setup.obstacle
            and setup.gpus in (None, gpus)
            and setup.batch in (None, batch.sequences)
            and (setup.length is None or {setup.length} == batch.counts.keys())
            and (not setup.dtypes or peak.dtype in setup.dtypes)
        )
