"""One fault for each attribute and file, with its evidence and its fix."""

import ast
from collections.abc import Iterator, Mapping, Sequence

from reviewbot.checks.missing_attribute.miss import Miss
from reviewbot.impact.causes import lost_name
from reviewbot.impact.places import step_in
from reviewbot.impact.sides import Sides
from reviewbot.lang.python.rewrites import Located, edits_of
from reviewbot.lang.python.sources import file_line, is_notebook, is_written
from reviewbot.model import Action, Step
from reviewbot.prose import code, count
from reviewbot.rule import Fault

_USES_SHOWN = 3


def faults(sides: Sides, found: Mapping[str, Sequence[Miss]]) -> Iterator[Fault]:
    by_symbol: dict[tuple[str, str], list[Miss]] = {}
    for path, misses in found.items():
        for miss in sorted(misses, key=lambda each: each.node.lineno):
            by_symbol.setdefault((path, f"{miss.owner}.{miss.name}"), []).append(miss)
    for (path, symbol), misses in by_symbol.items():
        yield _fault(sides, path, symbol, misses)


def _fault(sides: Sides, path: str, symbol: str, misses: list[Miss]) -> Fault:
    context, tree, first = sides.context, sides.head.tree, misses[0]
    module = tree.module(path)
    lines = list(dict.fromkeys(_line(each) for each in misses))
    evidence = [
        step_in(sides, tree, f"It is used here: {code(module.lines[n - 1], 100)}", path, n)
        for n in lines[:_USES_SHOWN]
    ]
    evidence += (step_in(sides, tree, *clue) for clue in first.clues)
    if loss := first.loss:
        text = f"{context.words.at_base}, {code(loss.owner)} defined it here."
        evidence.append(step_in(sides, sides.base.tree, text, loss.path, loss.line))
    shown = [*lines, *(each.line for each in first.clues if each.path == path)]
    times = f" ({count(len(lines), 'use')})" if len(lines) > 1 else ""
    return Fault(
        path=path,
        line=file_line(context.head, path, lines[0]),
        symbol=symbol,
        name=first.name,
        summary=f"{first.summary}{times}.",
        origin="introduced" if is_written(context.change, path, shown) else "made-stale",
        evidence=[*evidence, Step(text=f"Python raises {code(first.error)}.")],
        actions=[*_renaming(sides, path, misses), Action(text=first.advice)],
        severity=None if first.is_certain else "warning",
        group=lost_name(loss.owner, loss.name) if loss else None,
        error_names=[getattr(first.node, "attr", "NoneType")],
    )


def _line(miss: Miss) -> int:
    """In a chain of calls, the name is on the last line."""
    is_attribute = isinstance(miss.node, ast.Attribute)
    return (is_attribute and miss.node.end_lineno) or miss.node.lineno


def _renaming(sides: Sides, path: str, misses: list[Miss]) -> Iterator[Action]:
    if not (new := misses[0].replacement):
        return
    module = sides.head.tree.module(path)
    # Only the name, since one read may hold another.
    changes: dict[Located, str] = {_name_of(each): new for each in misses}
    edits = () if is_notebook(path) else edits_of(path, module, changes)
    yield Action(text=f"Did you mean {code(new)}?", edits=edits)


def _name_of(miss: Miss) -> ast.expr:
    line, end = _line(miss), miss.node.end_col_offset or 0
    start = end - len(miss.name.encode())
    return ast.Name(miss.name, lineno=line, end_lineno=line, col_offset=start, end_col_offset=end)
