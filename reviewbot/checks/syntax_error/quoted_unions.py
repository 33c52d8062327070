"""A quoted type as one side of `|`, which Python cannot evaluate: `"Model" | None`."""

import ast
import re
from collections.abc import Iterator, Sequence

from reviewbot.checks.syntax_error.newer_features import is_plain_type
from reviewbot.checks.syntax_error.sources import Source
from reviewbot.lang.python.bindings import bindings_of
from reviewbot.lang.python.evaluation import LAZY_ANNOTATIONS, annotation_around, is_evaluated
from reviewbot.lang.python.module import Module, read_module, string_value
from reviewbot.model import Action, Step
from reviewbot.prose import code, count
from reviewbot.repo.novelty import Likeness, compare
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, step

_SIGNS = (  # each starts with a literal, which `re` skips to
    *(rf"{quote}(?:(?<=[\w\]]{quote})\s+\||\|None)" for quote in "\"'"),
    r"""\|(?:\s+["']\w|["']\w+["'])""",
)
_SAME: Likeness[ast.BinOp] = Likeness(
    in_file=(ast.unparse,), across_files=ast.unparse, word=lambda _: "|", counted=False
)


def quoted_unions(context: Context, changed: Sequence[Source]) -> Iterator[Fault]:
    now = {}
    for source in changed:
        with context.reading():
            now[source.path] = _in_file(context.head, source.path)
    for path, new in compare(context.change, now, _in_file, _SAME, (".py",)).new.items():
        first, text = new[0], ast.unparse(new[0])
        quoted = '"' + re.sub("['\"]", "", text) + '"'
        others = f" The file has {count(len(new) - 1, 'other')}." if new[1:] else ""
        yield Fault(
            path=path,
            line=first.lineno,
            symbol="quoted union",
            summary=f"{code(text)} raises `TypeError`, since `|` does not take a string.{others}",
            origin="introduced",
            evidence=[
                step(f"Python evaluates {code(text)}.", context.head, path, first),
                Step(text="It raises `TypeError: unsupported operand type(s) for |`."),
            ],
            actions=[Action(text=f"Quote the whole type, as in {code(quoted)}.")],
        )


def _in_file(snapshot: Snapshot, path: str) -> list[ast.BinOp]:
    if path.endswith(".pyi") or not any(re.search(s, snapshot.text(path)) for s in _SIGNS):
        return []
    module = read_module(snapshot, path)
    found = [each for each in module.nodes(ast.BinOp) if _fails(module, each)]
    if found:
        from reviewbot.checks.syntax_error.floors import project_floor

        if (floor := project_floor(snapshot, path)) and floor.minor >= LAZY_ANNOTATIONS:
            return [each for each in found if not annotation_around(module, each)]
    return found


def _fails(module: Module, node: ast.BinOp) -> bool:
    sides = (node.left, node.right)
    return (
        isinstance(node.op, ast.BitOr)
        and any(map(string_value, sides))
        and all(_refuses_strings(module, each) for each in sides)
        and not any(isinstance(each, ast.With | ast.Try) for each in module.ancestors(node))
        and is_evaluated(module, node)
    )


def _refuses_strings(module: Module, node: ast.expr) -> bool:
    """The forms of `typing` take one, and an unknown name may be an alias of such a form."""
    match node:
        case ast.BinOp(left, ast.BitOr(), right):
            return _refuses_strings(module, left) and _refuses_strings(module, right)
        case ast.Name(name) if bindings := bindings_of(module, node, name):
            return all(isinstance(each.node, ast.ClassDef) for each in bindings)
    return bool(string_value(node)) or is_plain_type(module, node)
