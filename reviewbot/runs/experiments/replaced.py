"""What a test puts something else in place of."""

import ast
import sys
from collections.abc import Iterator

from reviewbot.lang.python.module import called_name, dotted_name, string_value
from reviewbot.lang.python.syntax import parse
from reviewbot.model import Experiment
from reviewbot.rule import Review
from reviewbot.runs.exercised import changed_statements
from reviewbot.runs.first_party import first_party


def stand_ins_of(experiment: Experiment) -> list[str]:
    """The packages that it asks to have stood in for, and what its own source replaces."""
    nodes = ast.walk(parse(experiment.test_path, experiment.test))
    return list(dict.fromkeys([*experiment.stand_ins, *(n for e in nodes for n in _replaced(e))]))


def replaced_code(review: Review, experiment: Experiment) -> str | None:
    """A stand-in for a changed function or module, or for a package of the repository."""
    changed = review.once(changed_statements)
    functions = {s.function.rpartition(".")[2] for each in changed.values() for s in each} - {""}
    for name in experiment.stand_ins:
        if any(path in review.change.head.entries for path, _ in _module(review, name)):
            return name
    for name in stand_ins_of(experiment):
        if name.rpartition(".")[2] in functions and not _is_foreign(review, experiment, name):
            return name
        if any(path in changed for path, _ in _module(review, name)):
            return name
    return None


def _is_foreign(review: Review, experiment: Experiment, name: str) -> bool:
    """Whether it is reached from a module that is not the repository's."""
    top, nodes = name.partition(".")[0], ast.walk(parse(experiment.test_path, experiment.test))
    imported = {
        a.name.partition(".")[0] for n in nodes if isinstance(n, ast.Import) for a in n.names
    }
    is_module = top in imported or top in sys.stdlib_module_names or top in experiment.stand_ins
    return is_module and not any(review.once(first_party).modules("", name))


def _module(review: Review, dotted: str) -> Iterator[tuple[str, int]]:
    """The repository's module of just that name."""
    stem = dotted.replace(".", "/")
    for path, distance in review.once(first_party).modules("", dotted):
        if f"/{path}".endswith((f"/{stem}.py", f"/{stem}/__init__.py")):
            yield path, distance


def _replaced(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Subscript(owner, key, ast.Store()) if dotted_name(owner) == "sys.modules":
            yield from filter(None, [string_value(key)])
        case ast.Call(args=[first, *rest]) if dotted_name(first) == "sys.modules":
            keys = (k for each in rest[:1] for k in getattr(each, "keys", [each]))
            yield from filter(None, map(string_value, keys))
        case ast.Call(args=[first, *rest]) if called_name(node) in ("patch", "object", "setattr"):
            if target := string_value(first):
                yield target
            elif rest and (name := string_value(rest[0])):
                yield f"{dotted_name(first) or '...'}.{name}"
