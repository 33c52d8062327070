"""A pytest plug-in that lets absent packages be imported, as things that do nothing.

It must run on Python 3.8.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from importlib import machinery
from types import FunctionType, ModuleType
from typing import Any

NAMES = "REVIEWBOT_STAND_INS"


class StandIn:
    """It can be called, subclassed, indexed, used as a decorator and named in an annotation."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __repr__(self) -> str:
        return f"<StandIn for {self.__name__}>"

    def __getattr__(self, name: str) -> StandIn:
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(self).setdefault(name, StandIn(f"{self.__name__}.{name}"))  # type: ignore[no-any-return]

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        is_decorating = len(arguments) == 1 and isinstance(arguments[0], (FunctionType, type))
        return arguments[0] if is_decorating else StandIn(f"{self.__name__}()")

    def __mro_entries__(self, bases: object) -> tuple[type, ...]:
        """A plain class, so that the repository's subclass still lacks what it does not define."""

        def lacks(instance: Any, name: str) -> Any:
            try:
                return super(base, instance).__getattr__(name)  # type: ignore[misc]
            except AttributeError:  # the real base may well have it
                raise AttributeError(f"{name!r} may be inherited from {self!r}") from None

        plain = dict.fromkeys(("__init__", "__init_subclass__"), lambda *_, **__: None)
        base: Any = type(self.__name__.rpartition(".")[2], (), {**plain, "__getattr__": lacks})
        return (base,)

    def __instancecheck__(self, other: object) -> bool:
        return False

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __exit__(self, *_: object) -> None:
        pass

    def _itself(self, *_: object) -> StandIn:
        return self

    __getitem__ = __or__ = __ror__ = __enter__ = _itself


class _Finder:
    """It is asked last, so it never hides what is there."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names

    def find_spec(self, name: str, *_: object) -> machinery.ModuleSpec | None:
        parent = sys.modules.get(name.rpartition(".")[0])
        is_inside = getattr(getattr(parent, "__spec__", None), "loader", None) is self
        if is_inside or any(f"{each}.".startswith(f"{name}.") for each in self._names):
            return machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: machinery.ModuleSpec) -> None:
        pass

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(__getattr__=StandIn(module.__name__).__getattr__, __version__="0")


if NAMES in os.environ:
    sys.meta_path.append(_Finder(os.environ[NAMES].split()))
