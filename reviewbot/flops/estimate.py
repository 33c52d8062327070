"""Everything that `reviewbot flops` says about one step."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reviewbot.errors import NotSupported
from reviewbot.flops.batch import Batch, Grid
from reviewbot.flops.conventions import DEFAULT
from reviewbot.flops.counting import FlopCount, count_flops
from reviewbot.flops.cross_check import counted_flops
from reviewbot.flops.hf_config import read_config
from reviewbot.flops.models import ModelSource, find_config
from reviewbot.flops.peaks import Peak, PeakTable, find_peak, mfu


class Timing(NamedTuple):
    seconds: float
    gpus: int
    gpu: str
    dtype: str


class CrossCheck(NamedTuple):
    counted: int  # by torch
    expected: int  # by the `executed` convention

    @property
    def agrees(self) -> bool:
        return self.counted == self.expected


@dataclass(frozen=True)
class Estimate:
    count: FlopCount
    timing: Timing | None
    peak: Peak | None
    mfu: float | None
    cross_check: CrossCheck | None
    notes: Sequence[str]

    @property
    def tflops_per_gpu(self) -> float | None:
        return self.timing and self.count.flops / self.timing.seconds / self.timing.gpus / 1e12


def estimate(
    source: ModelSource,
    seq_lens: str | Iterable[int],
    *,
    convention: str,
    grids: Sequence[Grid],
    mtp: int,
    pad_vocab_to: int,
    timing: Timing | None,
    peaks: PeakTable,
    cross_check: bool,
) -> Estimate:
    name, config = find_config(source)
    model, batch = read_config(name, config), Batch.of(seq_lens)
    count = count_flops(
        model, batch, convention=convention, grids=grids, mtp=mtp, pad_vocab_to=pad_vocab_to
    )
    notes = []
    if model.assumed:
        sizes = ", ".join(f"`{key}` = {size}" for key, size in model.assumed)
        notes.append(f"Sizes that the config omits take transformers' defaults: {sizes}.")
    if model.tower and not grids:
        notes.append("Only the language model is counted: give --grid for each image or video.")
    if grids and not batch.tokens:
        notes.append("Only the vision tower and merger are counted: give --seq-lens for the rest.")
    if model.is_multimodal and not model.tower:
        notes.append("Only the language model is counted.")
    if "omni" in model.model_type:
        notes.append("Audio is not supported, and is not in the figure.")
    if model.is_sparse and count.convention == DEFAULT:
        notes.append("The indexer is counted forward only: a loss of its own would add to that.")

    peak = share = None
    if timing:
        try:
            share = mfu(count.flops, **timing._asdict(), peaks=peaks)
            peak = find_peak(timing.gpu, timing.dtype, peaks)
        except NotSupported as error:
            notes.append(f"MFU is {error}.")
    if share and share > 1:
        notes.append(
            "An MFU above 100% is impossible: check the time, the GPU count and the dtype."
        )

    checked = None
    if cross_check:
        counted = counted_flops(name, config, batch)
        checked = CrossCheck(counted, count_flops(model, batch, convention="executed").flops)
        if mtp or pad_vocab_to > 1 or grids:
            notes.append("The cross-check leaves out MTP, images and the vocabulary's padding.")
    return Estimate(count, timing, peak, share, checked, notes)
