"""Whatever is put on a CUDA device is put on the CPU, and says that it is on CUDA."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._device import _device_constructors

from . import is_asked_by_torch

Function = Callable[..., Any]
_CPU = torch.device("cpu")
_LIKES = ("empty", "zeros", "ones", "full", "rand", "randn", "randint")
_NEWS = ("empty", "empty_strided", "zeros", "ones", "full", "tensor")
_TYPES = ("Float", "Double", "Half", "BFloat16", "Byte", "Char", "Short", "Int", "Long", "Bool")


def on_cpu(device: Any) -> Any:
    """An integer is a CUDA device too. Anything that is no CUDA device is left as it is."""
    is_cuda = isinstance(device, (str, torch.device)) and str(device).startswith("cuda")
    return _CPU if is_cuda or type(device) is int else device


def patch() -> None:
    factories = {each.__name__ for each in _device_constructors()}
    for name in (*factories, "normal", "empty_permuted", *(f"{each}_like" for each in _LIKES)):
        if hasattr(torch, name):
            setattr(torch, name, _placed(getattr(torch, name)))
    for name in (f"new_{each}" for each in _NEWS):
        setattr(torch.Tensor, name, _placed(getattr(torch.Tensor, name)))
    for owner in (torch.Tensor, torch.nn.Module):
        owner.to = _placed(owner.to, position=1)
    torch.set_default_device = _placed(torch.set_default_device, position=0)
    torch.utils._device.DeviceContext.__init__ = _placed(  # for `with torch.device("cuda")`
        torch.utils._device.DeviceContext.__init__, position=1
    )
    torch.Tensor.cuda = lambda self, *_, **__: self.to(_CPU)
    torch.Tensor.pin_memory = lambda self, *_, **__: self.clone()
    torch.Tensor.record_stream = lambda self, stream: None
    torch.Tensor.is_cuda = property(lambda self: self.is_cpu and not is_asked_by_torch())
    _patch_norms()
    _patch_types()
    _patch_generator()
    _patch_autocast()
    _patch_loading()


def _placed(function: Function, position: int | None = None) -> Function:
    """`position` is where it also takes the device without a keyword."""

    @functools.wraps(function)
    def placed(*arguments: Any, **keywords: Any) -> Any:
        if "device" in keywords:
            keywords["device"] = on_cpu(keywords["device"])
        elif position is not None and len(arguments) > position:
            before, (device, *after) = arguments[:position], arguments[position:]
            arguments = (*before, on_cpu(device), *after)
        keywords.pop("pin_memory", None)
        return function(*arguments, **keywords)

    return placed


def _patch_norms() -> None:
    """A GPU sums in a tree. A CPU's running sum in fp32 is off by 1e-5 for a large tensor."""

    def widened(function: Function) -> Function:
        @functools.wraps(function)
        def norm(input: Any, *arguments: Any, **keywords: Any) -> Any:
            is_plain = type(input) is torch.Tensor and input.dtype == torch.float32
            if is_plain and not (keywords.get("dtype") or "out" in keywords):
                return function(input.double(), *arguments, **keywords).float()
            return function(input, *arguments, **keywords)

        return norm

    for owner, name in ((torch, "norm"), (torch.linalg, "vector_norm"), (torch.Tensor, "norm")):
        setattr(owner, name, widened(getattr(owner, name)))


def _patch_types() -> None:
    for name in (f"{each}Tensor" for each in _TYPES):
        setattr(torch.cuda, name, getattr(torch, name))
    real = torch.Tensor.type

    def type_(self: torch.Tensor, dtype: Any = None, *arguments: Any, **keywords: Any) -> Any:
        if dtype is None:
            name = real(self)
            return name if is_asked_by_torch() else name.replace("torch.", "torch.cuda.")
        dtype = dtype.replace(".cuda.", ".") if isinstance(dtype, str) else dtype
        return real(self, dtype, *arguments, **keywords)

    torch.Tensor.type = type_


def _patch_generator() -> None:
    real = torch.Generator

    class StandsForGenerator(type):
        def __call__(cls, device: Any = "cpu") -> Any:
            return real(on_cpu(device))

        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real)

        def __getattr__(cls, name: str) -> Any:
            return getattr(real, name)

    torch.Generator = StandsForGenerator("Generator", (), {"__module__": "torch"})


def _patch_autocast() -> None:
    real = torch.autocast.__init__

    def start(self: Any, device_type: str, dtype: Any = None, *rest: Any, **keywords: Any) -> None:
        if device_type == "cuda":
            device_type, dtype = "cpu", dtype or torch.float16
        real(self, device_type, dtype, *rest, **keywords)

    torch.autocast.__init__ = start


def _patch_loading() -> None:
    def restore(storage: Any, location: str) -> Any:
        return storage if location.startswith("cuda") else None

    torch.serialization.register_package(0, lambda _: None, restore)
