"""What becomes of one recipe, and whether a failure can be trusted."""

import re
from itertools import pairwise
from typing import NamedTuple

from reviewbot.checks.rejected_recipe.recipes import Recipe
from reviewbot.checks.rejected_recipe.rehearsal.calls import Rehearsal
from reviewbot.checks.rejected_recipe.rehearsal.values import Input, Rejection
from reviewbot.lang.commands.loose import flag_of
from reviewbot.lang.commands.runs import ends_openly
from reviewbot.lang.layout import is_example, is_test_code
from reviewbot.lang.python.module import read_module
from reviewbot.lang.shell.text import UNKNOWN
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_SETS = (
    r"""(?<!\bself)\.KEY *[-+*/]*=(?!=)|\[["']KEY["']\] *[-+*/]*=(?!=)"""
    r"""|(setdefault|pop|setattr)\((\w+, *)?["']KEY["']"""
)


class Verdict(NamedTuple):
    rejection: Rejection | None
    is_trusted: bool
    passed: set[tuple[str, bool]]  # the tests that the recipe got past, with their outcomes
    entered: set[tuple[str, int]]  # the functions, by their file and line


def verdict_on(snapshot: Snapshot, recipe: Recipe) -> Verdict:
    """Raises `Unreadable`."""
    rehearsal = Rehearsal(snapshot, recipe.entry, recipe.run)
    found = rehearsal.rejection()
    is_trusted = bool(
        found
        and not _may_be_given(recipe, found)
        and not _may_be_set_unseen(snapshot, rehearsal, found)
    )
    return Verdict(found, is_trusted, rehearsal.passed, set(rehearsal.visits))


def name_of(value: Input) -> str:
    """As Python spells it."""
    return value.name.rpartition(".")[2].lstrip("-").replace("-", "_")


def _may_be_given(recipe: Recipe, rejection: Rejection) -> bool:
    """Whether the user may be meant to add what is missing."""
    empty = [each.shown in (None, '""') for each in rejection.inputs]
    if recipe.command.is_example:
        inputs, words = rejection.tests[-1][1].inputs, recipe.entry.arguments
        # After a flag, a placeholder is only that flag's value.
        is_cut = any(word == UNKNOWN and not flag_of(last) for last, word in pairwise(("", *words)))
        is_left_out = is_cut and all(each.site.path != recipe.path for each in inputs)
        return any(empty) or is_left_out or all(each.is_default for each in inputs)
    return all(empty) and ends_openly(recipe.entry.arguments)


def _may_be_set_unseen(snapshot: Snapshot, rehearsal: Rehearsal, rejection: Rejection) -> bool:
    """Whether code that was not followed sets one of the values, or what they interpolate."""
    sources = {name for each in rejection.inputs for name in each.computed_from}
    names = frozenset([*map(name_of, rejection.inputs), *sources])
    if names & rehearsal.blind:
        return True
    setters = snapshot.derive(_setters, names) if rehearsal.has_escaped else ()
    return any(place not in rehearsal.visits for place in setters)


def _setters(snapshot: Snapshot, names: frozenset[str]) -> set[tuple[str, int]]:
    """The functions of the library that set one of these keys, by their file and line."""
    found = set()
    for name, files in search(snapshot, names, ["*.py"]).by_term.items():
        sets = re.compile(_SETS.replace("KEY", re.escape(name)))
        for path, lines in files.items():
            if is_test_code(path) or is_example(path) or "__main__" in snapshot.text(path):
                continue
            for line in (at for at in lines if sets.search(snapshot.lines(path)[at - 1])):
                functions = read_module(snapshot, path).functions()
                around = [f.lineno for f in functions if f.lineno <= line <= (f.end_lineno or 0)]
                found.update([(path, max(around))] if around else [])
    return found
