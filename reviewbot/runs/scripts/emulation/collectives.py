"""NCCL's groups become gloo's, with the reductions that gloo lacks."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from torch import distributed
from torch.distributed import device_mesh, distributed_c10d

Function = Callable[..., Any]
Arguments = dict[str, Any]
# Each with the parameter that holds what is reduced.
_REDUCTIONS = {
    "all_reduce": "tensor",
    "reduce": "tensor",
    "reduce_scatter": "input_list",
    "reduce_scatter_tensor": "input",
}


class _ScaledSum(NamedTuple):
    factor: Any


class _Options(SimpleNamespace):
    def __init__(self, **settings: Any) -> None:
        super().__init__(config=SimpleNamespace(), **settings)


def patch() -> None:
    for name in ("init_process_group", "new_group", "new_subgroups_by_enumeration", "barrier"):
        _replace(name, _on_gloo)
    for name, parameter in _REDUCTIONS.items():
        _replace(name, functools.partial(_as_a_sum, parameter))
    distributed._make_nccl_premul_sum = _ScaledSum
    distributed.is_nccl_available = lambda: True
    if not hasattr(distributed, "ProcessGroupNCCL"):
        distributed.ProcessGroupNCCL = type("ProcessGroupNCCL", (), {"Options": _Options})
    mesh = device_mesh.DeviceMesh
    mesh.__init__ = _adapted(mesh.__init__, _on_cpus)
    mesh.from_group = staticmethod(_adapted(mesh.from_group, _on_cpus))
    device_mesh.init_device_mesh = _adapted(device_mesh.init_device_mesh, _on_cpus)
    distributed.init_device_mesh = device_mesh.init_device_mesh


def _replace(name: str, adapt: Callable[[Arguments], None]) -> None:
    function = _adapted(getattr(distributed, name), adapt)
    setattr(distributed, name, function)
    setattr(distributed_c10d, name, function)


def _adapted(function: Function, adapt: Callable[[Arguments], None]) -> Function:
    signature = inspect.signature(function)

    @functools.wraps(function)
    def adapted(*arguments: Any, **keywords: Any) -> Any:
        bound = signature.bind(*arguments, **keywords)
        adapt(bound.arguments)
        return function(*bound.args, **bound.kwargs)

    return adapted


def _on_gloo(arguments: Arguments) -> None:
    if "nccl" in str(arguments.get("backend")).lower():
        arguments["backend"] = "gloo"
    for name in ("pg_options", "device_id", "device_ids"):
        arguments.pop(name, None)


def _on_cpus(arguments: Arguments) -> None:
    arguments["device_type"] = arguments["device_type"].replace("cuda", "cpu")


def _as_a_sum(parameter: str, arguments: Arguments) -> None:
    op = arguments.get("op")
    if isinstance(op, _ScaledSum):
        factor = op.factor
    elif op is not None and op == distributed.ReduceOp.AVG:
        factor = 1 / distributed.get_world_size(arguments.get("group"))
    else:
        return
    arguments["op"], given = distributed.ReduceOp.SUM, arguments[parameter]
    with torch.no_grad():
        if parameter == "tensor":  # which also takes the result
            given.mul_(factor)
        elif isinstance(given, list):
            arguments[parameter] = [each * factor for each in given]
        else:
            arguments[parameter] = given * factor
