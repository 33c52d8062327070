"""The definitions whose untouched callers the change may have put wrong."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from reviewbot.checks.misplaced_argument.names import name_of
from reviewbot.impact.edits import edited_between
from reviewbot.impact.sides import Sides
from reviewbot.lang.python.calls import Parameters
from reviewbot.lang.python.fields import fields_of
from reviewbot.lang.python.module import Function, Module
from reviewbot.lang.python.resolver import Resolver
from reviewbot.lang.python.returns import returned
from reviewbot.lang.python.sources import changed_python
from reviewbot.rule import InTurns

_OF_INSTANCES = ("__call__", "forward")
_FIELDS_BY_POSITION = 8  # later fields are given by keyword
_METHOD = re.compile(r"    def (_?[a-z]\w*_\w+)\(\s*self\b")


class Altered(NamedTuple):
    name: str  # as a file that calls it spells it, so a class's for its constructor
    is_of_instances: bool  # it is a class whose instances are called
    is_positional: bool  # only calls that pass something by position are at risk
    is_local: bool  # it is defined in a function


def altered_definitions(sides: Sides) -> InTurns[set[Altered]]:
    found: set[Altered] = set()
    for turn, old, new in sides.changed_modules():
        if old and new:
            yield turn
            with sides.reading():
                every = _altered(sides.base.tree.module(old), sides.head.tree.module(new))
                found.update(each for each in every if sides.may_concern(old, each.name))
    return found


def _altered(before: Module, after: Module) -> Iterator[Altered]:
    for name, old, new in edited_between(before, after):
        if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
            was, now = ([field.name for field in fields_of(each)] for each in (old, new))
            is_shifted, is_otherwise = _is_shifted(was[:_FIELDS_BY_POSITION], now), False
        elif isinstance(old, Function) and isinstance(new, Function):
            took, takes = (Parameters.of(each, is_bound=False) for each in (old, new))
            is_shifted = _is_shifted(took.positional, takes.positional, takes.keywords)
            is_otherwise = (takes.takes_any and not {*took.keywords} <= {*takes.keywords}) or (
                _is_shifted(result_names(before, old), result_names(after, new))
            )
        else:
            continue
        if is_shifted or is_otherwise:
            *owners, last = name.split(".")
            yield Altered(
                name=owners[-1] if owners and last in ("__init__", *_OF_INSTANCES) else last,
                is_of_instances=last in _OF_INSTANCES,
                is_positional=not is_otherwise,
                is_local=after.enclosing_function(new) is not None,
            )


def _is_shifted(old: Sequence[str], new: Sequence[str], others: Sequence[str] = ()) -> bool:
    """A name that is only replaced by a fresh one shifts nothing."""
    pairs = ((was, now) for was, now in zip(old, new, strict=False) if was and now and was != now)
    return any(was in (*new, *others) or now in old for was, now in pairs)


def result_names(module: Module, function: Function, length: int | None = None) -> list[str]:
    """Of the tuples that it returns. A place has "" unless they agree on its name."""
    tuples = [each.elts for each in returned(module, function) if isinstance(each, ast.Tuple)]
    length = length or max(map(len, tuples), default=0)
    fitting = [each for each in tuples if len(each) == length]
    if any(isinstance(item, ast.Starred) for each in fitting for item in each):
        return []
    places = [set(map(name_of, column)) - {""} for column in zip(*fitting, strict=True)]
    return [each.pop() if len(each) == 1 else "" for each in places]


def names_at_risk(text: str, altered: Set[Altered]) -> set[str]:
    """The names under which a file seems to call the altered definitions."""
    found: set[str] = set()
    for each in (each for each in altered if each.name in text):
        names = {each.name, *re.findall(rf"{each.name} as (\w+)", text)}
        if re.search(rf"class (\w+\([^)]*)?{each.name}\b", text):
            names |= {"cls", *(_OF_INSTANCES if each.is_of_instances else ["__init__"])}
        if each.is_of_instances:
            lines = (line for line in text.split("\n") if each.name in line)
            names.update(held for line in lines for held in re.findall(r"(\w+)(?:: | = )", line))
        given = r"(?!\s*(?:\w+=|\*|\)))" if each.is_positional else ""
        use = rf"(?:\.apply|\.remote)?\({given}|\.options\(|\[|,\s*(?:{given}|args=)"
        found.update(name for name in names if re.search(rf"{name}(?:{use})", text))
    return found


def method_homes(sides: Sides, resolver: Resolver) -> dict[str, str]:
    """The file of each method that the changed files define once, under a name of some length."""
    found: list[tuple[str, str]] = []
    for file in changed_python(sides.context.change):
        if path := file.path if resolver is sides.head else file.old_file:
            with sides.reading():
                found += ((name, path) for name in _METHOD.findall(resolver.tree.text(path)))
    counts = Counter(name for name, _ in found)
    return {name: path for name, path in found if counts[name] == 1}
