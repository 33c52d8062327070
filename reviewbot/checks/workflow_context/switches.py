"""The variables, inputs and outputs by which a workflow turns its own jobs and steps off."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reviewbot.checks.workflow_context.triggers import TRIGGER_WORD
from reviewbot.lang.data.workflows.expressions import Expression, Literal, Operation, names, walk
from reviewbot.lang.data.workflows.values import UNSURE, Evaluator, Value, as_text, truth
from reviewbot.lang.data.workflows.workflow import Unit
from reviewbot.prose import code

Keys = tuple[str, ...]


class Switch(NamedTuple):
    keys: Keys
    value: Value

    def __str__(self) -> str:
        text = as_text(self.value)
        return f"{code('.'.join(self.keys))} is {code(text) if text else 'empty'}"


def switches(units: Iterable[Unit]) -> list[Switch]:
    """Each is enough to make the `if` of one of the units false."""
    tests = filter(None, (unit.test for unit in units))
    found = (each for test in tests for each in _positions(test) if _turns_off(each, test))
    return list(dict.fromkeys(found))


def at_rest(units: Iterable[Unit]) -> dict[Keys, Value]:
    """The switches as an ordinary run has them: false, or not set."""
    tests = filter(None, (unit.test for unit in units))
    positions = (each for test in tests for each in _positions(test))
    return {keys: value for keys, value in positions if value in ("false", "", False)}


def _turns_off(switch: Switch, test: Expression) -> bool:
    evaluator = Evaluator(lambda keys: switch.value if tuple(keys) == switch.keys else UNSURE)
    return not truth(evaluator.value(test)).truthy


def _positions(test: Expression) -> Iterator[Switch]:
    """The values that a condition shows its switches to take."""
    if (keys := names(test))[:1] == ("inputs",):
        yield Switch(keys, False)
    for each in walk(test):
        match each:
            case Operation("==" | "!=", (path, Literal(value)) | (Literal(value), path)):
                yield from _compared(names(path), value)
            case Operation("!" | "&&" | "||", operands):
                tested = (keys for keys in map(names, operands) if keys[:1] == ("inputs",))
                yield from (Switch(keys, value) for keys in tested for value in (False, True))


def _compared(keys: Keys, value: Value) -> Iterator[Switch]:
    match keys:
        case ["vars", _]:
            values = ["", value]
        case ["inputs", _] if isinstance(value, bool):
            values = [False, True]
        case [_, _, "outputs", name] if re.match("is[-_]", name) and TRIGGER_WORD.search(name):
            values = []  # the event decides it
        case ["inputs", _] | ["github", "event", "inputs", _] | [_, _, "outputs", _]:
            values = ["false", "true"] if value in ("false", "true") else [value]
        case _:
            values = []
    return (Switch(keys, each) for each in values)
