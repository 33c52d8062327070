"""The values in a version check: an installed version, a literal, and their comparison."""

import ast
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from packaging.version import InvalidVersion, Version

from reviewbot.lang.data.declarations import PYTHON

Form = Literal["text", "parts", "parsed", "tuple", "major"]


@dataclass(frozen=True)
class Installed:
    """The installed version of a package, in some form."""

    package: str | None  # None in a helper that is given the package's name
    form: Form
    width: int | None = None  # how many leading numbers are kept
    release_only: bool = False


@dataclass(frozen=True)
class Known:
    value: object


@dataclass(frozen=True)
class Check:
    installed: Installed
    op: str
    bound: Version | tuple[int, ...]
    # Where the comparison is written, which for a helper is not where it is asked for.
    path: str = field(compare=False)
    node: ast.Compare = field(compare=False)

    @property
    def version(self) -> Version:
        bound = self.bound
        return bound if isinstance(bound, Version) else Version(".".join(map(str, bound)))

    def outcome(self, floor: Version, excludes_floor: bool) -> bool | None:
        """The answer for every version from the floor up; None if it varies."""
        lowest: Any = Version(floor.base_version) if self.installed.release_only else floor
        if isinstance(self.bound, tuple):
            # sys.version_info goes on after the micro version, so it is above (3, 12, 0).
            padding = 4 if self.installed.package == PYTHON else self.installed.width or 0
            lowest = (*floor.release, *[0] * (padding - len(floor.release)))[: self.installed.width]
        strict = excludes_floor and lowest is floor
        beyond: Callable[[Any, Any], bool] = (
            operator.ge if strict or self.op in ("<", ">=") else operator.gt
        )
        return self.op in (">", ">=", "!=") if beyond(lowest, self.bound) else None


Value = Installed | Known | Check | None


def agreed(values: Sequence[Value]) -> Value:
    return values[0] if values and all(value == values[0] for value in values) else None


def recast(value: Value, forms: tuple[Form, ...], into: Form) -> Value:
    if isinstance(value, Installed) and value.form in forms:
        return replace(value, form=into)
    return None


def parsed(value: Value) -> Value:
    if isinstance(value, Known) and isinstance(value.value, str):
        with suppress(InvalidVersion):
            return Known(Version(value.value))
    return recast(value, ("text",), "parsed")


def indexed(value: Value, index: ast.expr) -> Value:
    if isinstance(value, Installed) and value.form in ("tuple", "parts") and value.width is None:
        match index:
            case ast.Slice(lower=None | ast.Constant(0), upper=ast.Constant(int(width)), step=None):
                return replace(value, width=width)
            case ast.Constant(0) if value.form == "tuple":
                return replace(value, form="major", width=1)
    return None
