"""A CUDA toolkit that only knows its version, which some code asks for before anything else."""

import tempfile
from pathlib import Path

from torch.utils import cpp_extension

from . import REFUSAL

_NVCC = f"""#!/bin/sh
case "$1" in -V | --version) echo "Cuda compilation tools, release 12.8, V12.8.0" && exit; esac
echo "RuntimeError: {REFUSAL}a kernel that nvcc compiles" >&2
exit 1
"""


def patch() -> None:
    cpp_extension.CUDA_HOME = tempfile.mkdtemp(prefix="cuda-")
    nvcc = Path(cpp_extension.CUDA_HOME, "bin", "nvcc")
    nvcc.parent.mkdir()
    nvcc.write_text(_NVCC, "utf-8")
    nvcc.chmod(0o755)
