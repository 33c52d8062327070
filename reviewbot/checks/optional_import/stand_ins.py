"""Uses on import of what stands in for an absent package, which defeat its guard."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewbot.checks.optional_import.graph import Graph
from reviewbot.lang.python.evaluation import runs_on_import
from reviewbot.lang.python.guarded_imports import GuardedImport, may_guard, unguarded_uses
from reviewbot.lang.python.module import Definition, Module, read_module
from reviewbot.model import Action, Step
from reviewbot.prose import code, count
from reviewbot.repo.novelty import Likeness, compare
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, Round, Turn, step

_USES_SHOWN = 3


class _Misuse(NamedTuple):
    name: ast.Name
    role: str
    guarded: GuardedImport

    @property
    def package(self) -> str:
        return self.guarded.module.lstrip(".").partition(".")[0]


# One old misuse kept the file from loading without the package, so no other is new.
_SAME: Likeness[_Misuse] = Likeness(
    in_file=(lambda each: each.package,),
    across_files=lambda each: (each.name.id, each.role),
    word=lambda each: each.name.id,
    counted=False,
)


def misused_stand_ins(context: Context, changed: Sequence[str]) -> Iterator[Fault | Turn]:
    now = {}
    for path in changed:
        yield Turn(Round.EDITS, path)
        with context.reading():
            now[path] = _misuses(context.head, path)
    novelty = compare(context.change, now, _misuses, _SAME, (".py",))
    for path in sorted(novelty.new.keys() - novelty.unread):
        graph = context.head.derive(Graph)
        needed = graph.needs(graph.links(path))
        by_package = defaultdict(list)
        for each in novelty.new[path]:
            by_package[each.package].append(each)
        for package in sorted(by_package.keys() - needed):
            yield _fault(context, path, by_package[package])


def _misuses(snapshot: Snapshot, path: str) -> list[_Misuse]:
    if not may_guard(snapshot.text(path)):
        return []
    module = read_module(snapshot, path)
    return [
        _Misuse(use, role, guarded)
        for use, guarded in unguarded_uses(module)
        if guarded.leaves != "nothing"
        and runs_on_import(module, use)
        and (role := _role(module, use, is_none=guarded.leaves == "none"))
    ]


def _role(module: Module, use: ast.Name, is_none: bool) -> str | None:
    """None where the stand-in will do, as in a plain annotation."""
    match parent := module.parent(use):
        case ast.Attribute(attr=member):
            return f"for its {code(member)}"
        case ast.Call(callee) if callee is use:
            return "in a call"
        case _ if isinstance(parent, Definition) and use in parent.decorator_list:
            return "as a decorator"
        case ast.ClassDef() if is_none:
            return "as a base class"
        case ast.Subscript(generic) if is_none and generic is use:
            return "with a subscript"
        case ast.BinOp(ast.Name(), ast.BitOr(), ast.Constant(None)) if is_none:
            return "in a union with `None`"
    return None


def _fault(context: Context, path: str, misuses: list[_Misuse]) -> Fault:
    head, first = context.head, misuses[0]
    name, source = code(first.name.id), code(first.guarded.module)
    stand_in = "`None`" if first.guarded.leaves == "none" else "a placeholder that raises when used"
    times = f" ({count(len(misuses), 'use')})" if misuses[1:] else ""
    written = context.change.added_lines(context.change.by_new_path[path])
    return Fault(
        path=path,
        line=first.name.lineno,
        symbol=f"stand-in {first.package}",
        summary=f"{name} is used on import {first.role}, so the module fails to load without "
        f"{source} despite its guard{times}.",
        origin="introduced" if first.name.lineno in written else "made-stale",
        evidence=[
            step(f"Without {source}, {name} is {stand_in}.", head, path, first.guarded.line),
            *(
                step(f"This uses {code(each.name.id)} {each.role}.", head, path, each.name)
                for each in misuses[:_USES_SHOWN]
            ),
            Step(text="That runs as the module loads, and raises."),
        ],
        actions=[
            Action(
                text="Give it a stand-in that works there, such as `object` for a base class, "
                "quote it if it is an annotation, or run this only where the import succeeded."
            )
        ],
    )
