"""Let code that is written for CUDA and NCCL run on CPU tensors and gloo.

`sitecustomize` starts it in every process of a job, and it patches torch once that is imported. It
must run on Python 3.9, and it knows no repository.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib import import_module, machinery, util
from pathlib import Path
from types import ModuleType

DEVICES = "REVIEWBOT_EMULATED_GPUS"  # how many to pretend to have
MOST_RANKS = "REVIEWBOT_MOST_RANKS"
REFUSAL = "CUDA is not available, and this cannot be emulated: "
_VARIABLES = {
    "GLOO_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": "1",  # so that a sum has one order, whatever the number of ranks
    "PYTORCH_JIT": "0",
    "TORCHDYNAMO_DISABLE": "1",
}
# The parts of this package that patch each of torch's modules.
_PATCHES = {
    "torch": ("tensors", "runtime", "collectives"),
    "torch.utils.cpp_extension": ("toolkit",),
}


class NotEmulated(RuntimeError):
    def __init__(self, what: str) -> None:
        super().__init__(REFUSAL + what)


def start() -> None:
    ranks, most = int(os.environ.get("LOCAL_WORLD_SIZE", "1")), int(os.environ[MOST_RANKS])
    if ranks > most:  # before torch is loaded, which is what so many could not afford
        print(f"RuntimeError: {REFUSAL}{ranks} ranks on cores for {most}", file=sys.stderr)
        os._exit(1)
    os.environ[DEVICES] = str(max(ranks, int(os.environ[DEVICES])))
    os.environ.update(_VARIABLES)
    if Path("/dev/nvidiactl").exists():  # a machine with too few
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    sys.meta_path.insert(0, _AfterTorch())  # type: ignore[arg-type]


def is_asked_by_torch() -> bool:
    """Of the caller's caller. torch and Triton would act on a lie, and ask the driver."""
    module = sys._getframe(2).f_globals.get("__name__", "")
    is_launcher = module == "torch.distributed.run"
    return module.partition(".")[0] in ("torch", "triton") and not is_launcher


class _AfterTorch:
    def __init__(self) -> None:
        self._is_looking = False

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: None = None
    ) -> machinery.ModuleSpec | None:
        if name not in _PATCHES or self._is_looking:
            return None
        self._is_looking = True
        try:
            spec = util.find_spec(name)
        finally:
            self._is_looking = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                for part in _PATCHES[name]:
                    import_module(f"{__name__}.{part}").patch()

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec
