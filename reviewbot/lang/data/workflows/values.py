"""Evaluate Actions expressions of which only some inputs are known."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import reduce
from typing import Any

from reviewbot.lang.data.workflows.expressions import Call, Expression, Literal, Operation, Path

Value = Any  # a JSON value, or an `Unknown`
_SEARCHES = {"contains": str.__contains__, "startswith": str.startswith, "endswith": str.endswith}


class Chance(IntEnum):
    NEVER = 0
    UNSURE = 1
    POSSIBLE = 2  # some run really has it


@dataclass(frozen=True)
class Unknown:
    truthy: Chance = Chance.UNSURE
    falsy: Chance = Chance.UNSURE
    # The trigger has no bearing on it, so a comparison with a constant can go either way.
    is_free: bool = False


UNSURE = Unknown()
FREE = Unknown(is_free=True)
PRESENT = Unknown(Chance.POSSIBLE, Chance.NEVER)
_EITHER = Unknown(Chance.POSSIBLE, Chance.POSSIBLE)


def truth(value: Value) -> Unknown:
    if isinstance(value, Unknown):
        return value
    is_truthy = isinstance(value, dict | list) or (bool(value) and value == value)
    return PRESENT if is_truthy else Unknown(Chance.NEVER, Chance.POSSIBLE)


def both(left: Value, right: Value) -> Value:
    """`left && right`."""
    first, second = truth(left), truth(right)
    if not (first.truthy and first.falsy):
        return right if first.truthy else left
    return Unknown(min(first.truthy, second.truthy), max(first.falsy, second.falsy))


def either(left: Value, right: Value) -> Value:
    """`left || right`."""
    first, second = truth(left), truth(right)
    if not (first.truthy and first.falsy):
        return left if first.truthy else right
    return Unknown(max(first.truthy, second.truthy), min(first.falsy, second.falsy))


def as_text(value: Value) -> Value:
    """What an environment variable or an output holds. Text is returned as it is."""
    if isinstance(value, Unknown):
        return FREE if value.is_free or value == _EITHER else UNSURE
    if isinstance(value, dict | list):
        return UNSURE
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else "" if value is None else f"{value:.15g}"


@dataclass
class Evaluator:
    lookup: Callable[[Sequence[str]], Value]  # of a context's name and keys
    success: Value = True  # what `success()` gives; nothing fails and nothing is cancelled
    # Each `fromJSON` that was surely given empty text, and that text.
    parsed_nothing: list[tuple[Call, str]] = field(default_factory=list)

    def value(self, expression: Expression, reached: bool = True) -> Value:
        """`reached` is off where it is unsure whether a short circuit lets evaluation get here."""
        match expression:
            case Literal(value):
                return value
            case Path(root, keys):
                names = [as_text(self.value(key, reached)) for key in keys]
                start = None if isinstance(root, str) else self.value(root, reached)
                if not all(isinstance(name, str) for name in names):
                    return UNSURE
                if isinstance(root, str):
                    return self.lookup([root, *(name.lower() for name in names)])
                return reduce(_property, names, start)
            case Call():
                return self._call(expression, reached)
            case Operation("&&" | "||" as symbol, operands):
                return self._short_circuit(symbol, operands, reached)
            case Operation("!", (operand,)):
                inner = truth(self.value(operand, reached))
                is_open = inner.truthy and inner.falsy
                return Unknown(inner.falsy, inner.truthy) if is_open else not inner.truthy
        values = [self.value(operand, reached) for operand in expression.operands]
        return reduce(lambda a, b: _compare(expression.operator, a, b), values)

    def _short_circuit(self, symbol: str, operands: Sequence[Expression], reached: bool) -> Value:
        result = self.value(operands[0], reached)
        for operand in operands[1:]:
            goes_on = truth(result).truthy if symbol == "&&" else truth(result).falsy
            if not goes_on:
                break
            right = self.value(operand, reached and goes_on == Chance.POSSIBLE)
            result = both(result, right) if symbol == "&&" else either(result, right)
        return result

    def _call(self, call: Call, reached: bool) -> Value:
        if call.name == "case":  # it evaluates only the branch that it takes
            return UNSURE
        arguments = [self.value(argument, reached) for argument in call.arguments]
        match call.name, arguments:
            case "success", []:
                return self.success
            case "always" | "failure" | "cancelled", []:
                return call.name == "always"
            case "fromjson", [str(text)]:
                if reached and not text:
                    self.parsed_nothing.append((call, text))
                try:
                    return json.loads(text)
                except (ValueError, RecursionError):
                    return UNSURE
            case "contains", [list(items), item]:
                return reduce(either, (_compare("==", each, item) for each in items), False)
            case name, [whole, part] if name in _SEARCHES:
                whole, part = as_text(whole), as_text(part)
                if isinstance(whole, str) and isinstance(part, str):
                    return _SEARCHES[name](whole.lower(), part.lower())
                return _undecided(whole, part)
        return UNSURE


def _property(holder: Value, key: str) -> Value:
    if isinstance(holder, Unknown | list) or key == "*":
        return UNSURE
    members = holder.items() if isinstance(holder, dict) else ()
    return next((value for name, value in members if name.lower() == key.lower()), None)


def _compare(symbol: str, left: Value, right: Value) -> Value:
    if isinstance(left, Unknown | dict | list) or isinstance(right, Unknown | dict | list):
        return _undecided(left, right)
    if symbol not in ("==", "!="):
        return UNSURE
    if isinstance(left, str) and isinstance(right, str):
        return (left.lower() == right.lower()) == (symbol == "==")
    return (_number(left) == _number(right)) == (symbol == "==")


def _undecided(left: Value, right: Value) -> Unknown:
    # That a free value is ever empty is more than we know.
    others = [each for each in (left, right) if each != FREE]
    is_free = len(others) == 1 and isinstance(others[0], str | float) and others[0] != ""
    return _EITHER if is_free else UNSURE


def _number(value: Value) -> float:
    try:
        return float(value or 0)
    except (ValueError, OverflowError):
        return math.nan
