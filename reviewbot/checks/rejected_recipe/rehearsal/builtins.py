"""Operators, and the functions and methods of Python's own that validation code uses."""

import ast
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from reviewbot.checks.rejected_recipe.rehearsal.values import (
    Bag,
    Items,
    Known,
    constants,
    inputs_of,
    is_something,
    listed,
)
from reviewbot.lang.arithmetic import ExpressionError, calculate, evaluate
from reviewbot.lang.commands.parsers.values import UNSURE

_OF_CONSTANTS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (abs, all, any, bool, float, int, len, max, min, str)},
    **{each.__name__: each for each in (math.ceil, math.floor, math.gcd, math.lcm)},
    "sum": lambda items: sum(items),
}
_OF_STRINGS = ("lower", "upper", "strip", "startswith", "endswith")
_TYPES = {each.__name__: each for each in (bool, int, float, str, list, tuple, dict, set)}
_MAX_NUMBER = 2**256


def compared(left: object, sign: ast.cmpop, right: object) -> object:
    inputs = inputs_of(left, right)
    if isinstance(sign, ast.In | ast.NotIn) and isinstance(left, Known):
        if isinstance(right, Bag) and not right.cls and isinstance(left.value, str):
            has = left.value in right.items
            is_known = right.items.get(left.value) is not UNSURE and (has or right.is_whole)
            inputs |= inputs_of(right.items[left.value]) if has else right.absence(left.value)
            return Known(has == isinstance(sign, ast.In), inputs) if is_known else UNSURE
        if (items := constants(right)) is not None:
            right = Known(items)
    if isinstance(sign, ast.Is | ast.IsNot) and isinstance(right, Known):
        if is_something(left):
            return Known(isinstance(sign, ast.IsNot), inputs)
        if not isinstance(right.value, bool | None):
            return UNSURE
    if isinstance(left, Known) and isinstance(right, Known):
        with suppress(ExpressionError):
            test = ast.Compare(ast.Constant(left.value), [sign], [ast.Constant(right.value)])
            return Known(evaluate(test, {}), inputs)
    return UNSURE


def calculated(left: object, sign: ast.operator, right: object) -> object:
    if isinstance(left, Known) and isinstance(right, Known):
        with suppress(ExpressionError):
            return Known(calculate(sign, left.value, right.value), inputs_of(left, right))
    return UNSURE


def is_instance(value: object, classes: ast.expr) -> object:
    names = {each.id for each in ast.walk(classes) if isinstance(each, ast.Name)}
    if isinstance(value, Known) and names and names <= _TYPES.keys():
        return Known(isinstance(value.value, tuple(_TYPES[n] for n in names)), value.inputs)
    return UNSURE


def function_result(name: str, given: Sequence[object], doubt: int) -> object | None:
    """None for any other function."""
    if name in ("list", "tuple", "set", "frozenset") and len(given) == 1:
        if (items := constants(given[0])) is None:
            return UNSURE
        inputs = inputs_of(given[0], *getattr(given[0], "items", ()))
        distinct = dict.fromkeys(items) if "set" in name else items
        return listed([Known(each, inputs) for each in distinct], doubt, inputs)
    if name not in _OF_CONSTANTS:
        return None
    plain = [each.value if isinstance(each, Known) else constants(each) for each in given]
    are_known = all(
        isinstance(a, Known) or b is not None for a, b in zip(given, plain, strict=True)
    )
    parts = (part for each in given if isinstance(each, Items) for part in each.items or ())
    if are_known and (name != "str" or isinstance(next(iter(given), None), Known)):
        with suppress(TypeError, ValueError, OverflowError):
            result = _OF_CONSTANTS[name](*plain)
            if not isinstance(result, list) and not (type(result) is int and result > _MAX_NUMBER):
                return Known(result, inputs_of(*given, *parts))
    return UNSURE


def string_result(text: Known, method: str, given: Sequence[object]) -> object:
    plain = [each.value for each in given if isinstance(each, Known)]
    if isinstance(text.value, str) and method in _OF_STRINGS and len(plain) == len(given):
        with suppress(TypeError):
            return Known(getattr(text.value, method)(*plain), inputs_of(text, *given))
    return UNSURE
