"""What the repository's own model counted on fake tensors."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from reviewbot.errors import NotSupported
from reviewbot.flops.batch import Batch
from reviewbot.flops.cross_check import in_convention
from reviewbot.prose import code
from reviewbot.runs.inputs import written
from reviewbot.runs.plan import Result, RunFailed
from reviewbot.runs.tracebacks import raised_in

Configs = Mapping[str, Mapping[str, Any]]  # by model
Counts = Mapping[str, int | str]  # by model: its FLOPs, or why there are none
_Count = Annotated[int, Field(ge=0, lt=10**30)]


def steps_file(configs: Configs, batch: Batch) -> str:
    return json.dumps([(config, length) for config in configs.values() for length in batch.counts])


def read_counts(result: Result, configs: Configs, batch: Batch, convention: str) -> Counts:
    if result.status != 0:
        return dict.fromkeys(configs, raised_in(result).error)
    steps = written(result, "counts.json", list[_Count | str])
    if not steps:
        raise RunFailed(
            f"{code('count-model')} needs the adapter to define "
            f"{code('train_step(config, seq_len)')}, and it does not"
        )
    size = len(batch.counts)
    if len(steps) != len(configs) * size:
        raise RunFailed(f"it returned {len(steps)} counts for {len(configs) * size} steps")
    return {
        model: _total(steps[index * size : (index + 1) * size], config, batch, convention)
        for index, (model, config) in enumerate(configs.items())
    }


def _total(
    steps: list[int | str], config: Mapping[str, Any], batch: Batch, convention: str
) -> int | str:
    counted = 0
    for step, sequences in zip(steps, batch.counts.values(), strict=True):
        if isinstance(step, str):
            return step
        counted += step * sequences
    try:
        total = in_convention(counted, config, batch, convention)
    except NotSupported as error:
        return str(error)
    return total if counted and total > 0 else f"torch saw only {counted:,} FLOPs"


def figure(counts: Counts, model: str) -> int | None:
    return found if isinstance(found := counts.get(model), int) else None


def not_counted(base: Counts, head: Counts) -> list[str]:
    details = []
    for model, found in head.items():
        if isinstance(found, str):
            details.append(f"{code(model)} was not counted on fake tensors: {code(found, 300)}.")
        elif isinstance(cause := base[model], str):
            details.append(
                f"{code(model)} was not counted at the base, so the head's count stands for both: "
                f"{code(cause, 300)}."
            )
    return details
