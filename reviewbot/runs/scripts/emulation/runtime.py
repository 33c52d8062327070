"""`torch.cuda` on a CPU: devices to count and choose, and streams on which nothing waits."""

from __future__ import annotations

import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from inspect import isroutine
from types import SimpleNamespace
from typing import Any, NoReturn

import torch

from . import DEVICES, NotEmulated, is_asked_by_torch

# Small and old, so that code which looks for room or for a new kernel does without.
_PROPERTIES = SimpleNamespace(
    name="Emulated GPU",
    major=8,
    minor=0,
    total_memory=4 * 2**30,
    multi_processor_count=1,
    warp_size=32,
    uuid="00000000-0000-0000-0000-000000000000",
)
_NO_EFFECT = (
    *("init", "synchronize", "set_stream", "empty_cache", "ipc_collect"),
    *("set_per_process_memory_fraction", "reset_peak_memory_stats"),
    *("reset_max_memory_allocated", "reset_max_memory_cached", "reset_accumulated_memory_stats"),
)
_ZERO = (
    *("memory_allocated", "max_memory_allocated", "memory_reserved", "max_memory_reserved"),
    *("device_memory_used", "utilization", "temperature", "power_draw", "clock_rate"),
)
_current = 0


def _nothing(*_: Any, **__: Any) -> None:
    pass


def _context(*_: Any, **__: Any) -> nullcontext[None]:
    return nullcontext()


class Event:
    def __init__(self, *_: Any, **__: Any) -> None:
        self.record()

    def record(self, stream: Any = None) -> None:
        self._time = time.perf_counter()

    def elapsed_time(self, end: Event) -> float:
        return (end._time - self._time) * 1000

    def query(self) -> bool:
        return True

    wait = synchronize = _nothing


class Stream:
    cuda_stream = stream_id = priority = 0
    device = torch.device("cpu")
    __init__ = __enter__ = __exit__ = wait_stream = wait_event = synchronize = _nothing

    def record_event(self, event: Event | None = None) -> Event:
        return event or Event()

    def query(self) -> bool:
        return True

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -1


class Graph:
    def __init__(self, *_: Any, **__: Any) -> None:
        raise NotEmulated("a CUDA graph")


def patch() -> None:
    stream, memory = Stream(), _PROPERTIES.total_memory
    replacements = {
        **dict.fromkeys(_NO_EFFECT, _nothing),
        **dict.fromkeys(_ZERO, lambda *_, **__: 0),
        **dict.fromkeys(("current_stream", "default_stream"), lambda *_, **__: stream),
        **dict.fromkeys(("is_available", "is_initialized"), lambda: not is_asked_by_torch()),
        "device_count": lambda: 0 if is_asked_by_torch() else int(os.environ[DEVICES]),
        "current_device": lambda: _current,
        "set_device": _set_device,
        "device": _Device,
        "stream": _context,
        "Stream": Stream,
        "Event": Event,
        "CUDAGraph": Graph,
        "is_current_stream_capturing": lambda: False,
        "is_bf16_supported": lambda *_, **__: True,
        "get_device_properties": lambda *_, **__: _PROPERTIES,
        "get_device_name": lambda *_, **__: _PROPERTIES.name,
        "get_device_capability": lambda *_, **__: (_PROPERTIES.major, _PROPERTIES.minor),
        "mem_get_info": lambda *_, **__: (memory, memory),
        "memory_stats": lambda *_, **__: defaultdict(int),
        "_lazy_init": _refuse,
    }
    for name, replacement in {**replacements, **_random()}.items():
        # Dynamo, which optimizers import, refuses one object under two of torch's names.
        own = partial(replacement) if isroutine(replacement) else replacement
        for module in (torch.cuda, torch.cuda.memory, torch.cuda.random):
            if hasattr(module, name):
                setattr(module, name, own)
    for name in ("range_push", "range_pop", "range_start", "range_end", "mark"):
        setattr(torch.cuda.nvtx, name, _nothing)
    torch.cuda.nvtx.range = _range
    torch.compile = _not_compiled


def _random() -> dict[str, Any]:
    """Tensors draw from the CPU's generator, so that must be the one that is seeded and saved."""
    generator = torch.default_generator

    def set_state(state: torch.Tensor, device: Any = None) -> None:
        generator.set_state(state)

    def call(function: Any, **_: Any) -> None:
        if not is_asked_by_torch():
            function()

    return {
        "default_generators": (generator,) * int(os.environ[DEVICES]),
        "manual_seed": lambda seed: _nothing(generator.manual_seed(seed)),
        "manual_seed_all": lambda seed: _nothing(generator.manual_seed(seed)),
        "initial_seed": generator.initial_seed,
        "get_rng_state": lambda device=None: generator.get_state(),
        "get_rng_state_all": lambda: [generator.get_state()],
        "set_rng_state": set_state,
        "set_rng_state_all": lambda states: set_state(states[0]),
        "_lazy_call": call,
    }


def _set_device(device: Any) -> None:
    global _current
    index = device if isinstance(device, int) else torch.device(device).index or 0
    if index >= int(os.environ[DEVICES]):
        raise NotEmulated(f"GPU {index}, for the job asks for {os.environ[DEVICES]} in `gpus`")
    _current = max(index, 0)


class _Device:
    __init__ = __enter__ = __exit__ = _nothing


@contextmanager
def _range(*_: Any, **__: Any) -> Iterator[None]:
    """It also serves as a decorator."""
    yield


def _refuse() -> NoReturn:
    """torch calls this before anything that needs the driver."""
    caller = sys._getframe(1)
    is_its_own = caller.f_globals.get("__name__", "").startswith("torch.cuda")
    raise NotEmulated(f"torch.cuda.{caller.f_code.co_name}" if is_its_own else "a CUDA tensor")


def _not_compiled(model: Any = None, **_: Any) -> Any:
    return model if model is not None else lambda function: function
