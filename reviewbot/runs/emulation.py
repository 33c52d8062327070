"""Run a job that is written for CUDA on this machine's cores, and know what that cannot show."""

import os
import re
import shutil
from pathlib import Path

from reviewbot.model import Claim
from reviewbot.prose import code
from reviewbot.runs.scripts import emulation
from reviewbot.runs.scripts.emulation import DEVICES, MOST_RANKS, REFUSAL

# Errors of code that needs more of a GPU than tensors and collectives.
_BEYOND = re.compile(
    r"active drivers|libcuda|not compiled with CUDA|\bnvcc\b|Transformer ?Engine|\bApex\b"
    r"|ProcessGroupGloo.*support|no support for \w+ in Gloo|Backend gloo does not support"
    r"|from the '\w*CPU' backend|not implemented for '(?:Half|BFloat16|Float8\w*)'"
    r"|(?:must be|[Ee]xpected|only support\w*|requires?) (?:an? |on )*(?:CUDA|cuda|GPU)"
    r"|^\W*assert\b.*\bdevice\b.*\bcuda\b",
    re.MULTILINE,
)
_ABOUT_THE_GPU = re.compile(
    r"\b(?:kernels?|fus(?:ed|ions?)|triton|cuda[ -]?graphs?|(?:mx)?fp[48]|memory|faster|slower"
    r"|speed\w*|throughput|mfu|flash\w*|transformer ?engine|cudnn|nccl)\b",
    re.IGNORECASE,
)


def most_ranks() -> int:
    """More ranks than cores starve each other. Two must be possible anywhere."""
    return max(2, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0)


def install(hook: Path) -> None:
    source, unused = Path(emulation.__file__).parent, shutil.ignore_patterns("__pycache__")
    shutil.copytree(source, hook / "_reviewbot_emulation", ignore=unused)


def variables(gpus: int) -> dict[str, str]:
    return {DEVICES: str(max(gpus, 1)), MOST_RANKS: str(most_ranks())}


def beyond_emulation(error: str, statement: str = "") -> str | None:
    """What an emulated run needed, if its error or the statement that raised it shows that."""
    if REFUSAL in error:
        return code(error.partition(REFUSAL)[2])
    return f"what gave {code(error)}" if _BEYOND.search(f"{error}\n{statement}") else None


def needs_a_gpu(claim: Claim) -> bool:
    return bool(_ABOUT_THE_GPU.search(claim.text))
