"""Dense peak rates of GPUs, and MFU."""

import math
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from reviewbot.errors import NotSupported, ReviewError
from reviewbot.prose import code

PeakTable = Mapping[str, Mapping[str, float]]  # GPU -> dtype -> TFLOP/s
# A name with one of these is another product, unless the table says otherwise.
_VARIANTS = frozenset({"pcie", "nvl", "mig", "active"})
_DTYPES = {
    "bfloat16": "bf16",
    "float16": "fp16",
    "half": "fp16",
    "float32": "fp32",
    "float8": "fp8",
    "mxfp8": "fp8",
    "nvfp4": "fp4",
    "mxfp4": "fp4",
}


@dataclass(frozen=True)
class Peak:
    gpu: str
    dtype: str
    tflops: float
    others: Mapping[str, float]  # framework -> the different figure that it divides by


def find_peak(gpu: str, dtype: str = "bf16", peaks: PeakTable | None = None) -> Peak:
    """`gpu` may be as the driver reports it. `peaks` extends and overrides the built-in table."""
    table = {name: dict(entry) for name, entry in _built_in().items()}
    for name, rates in (peaks or {}).items():
        same = next((known for known in table if _words(name) in _spellings(known, table)), name)
        table.setdefault(same, {}).update({_dtype(key): rate for key, rate in rates.items()})
    words, dtype = _words(gpu), _dtype(dtype)
    fits = [
        (len(spelling), name)
        for name in table
        for spelling in _spellings(name, table)
        if spelling <= words and words & _VARIANTS <= spelling
    ]
    best = {name for size, name in fits if size == max(fits)[0]}
    if len(best) != 1:
        raise NotSupported(
            f"the peak of the GPU {code(gpu)} is not known; add it under [flops.peaks] in the "
            f"settings. Known: {', '.join(table)}"
        )
    name = best.pop()
    if dtype in ("also", "others") or dtype not in table[name]:
        raise NotSupported(f"no {code(dtype)} peak is known for {name}")
    return Peak(name, dtype, table[name][dtype], table[name].get("others", {}).get(dtype, {}))


def mfu(
    flops: int,
    *,
    seconds: float,
    gpus: int,
    gpu: str,
    dtype: str = "bf16",
    peaks: PeakTable | None = None,
) -> float:
    """The share of the GPUs' dense peak that the step used. Raises `NotSupported` if unknown."""
    if not (math.isfinite(seconds) and seconds > 0 and gpus > 0):
        raise ReviewError("the time and the number of GPUs must be positive")
    with suppress(ArithmeticError):
        share = flops / (seconds * gpus * find_peak(gpu, dtype, peaks).tflops * 1e12)
        if math.isfinite(share):
            return share
    raise ReviewError("the FLOPs, the time or the number of GPUs is too extreme to give an MFU")


@cache
def _built_in() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("peaks.toml").read_text("utf-8"))


def _spellings(name: str, table: Mapping[str, Any]) -> list[frozenset[str]]:
    return [_words(each) for each in (name, *table[name].get("also", ()))]


def _words(name: str) -> frozenset[str]:
    text = re.sub(r"pci[-_ ]?e(xpress)?", " pcie ", name.lower())
    text = re.sub(r"\b(mi|g?[abh])[- ](?=\d{3})", r"\1", text)
    return frozenset(re.findall(r"[a-z0-9]+", re.sub(r"(?<=\d)(?=sxm|nvl)", " ", text)))


def _dtype(name: str) -> str:
    bare = name.strip().lower().removeprefix("torch.")
    return _DTYPES.get(bare.partition("_")[0], bare)
