"""The uses of an import that may not have run: one for type checkers, or one that has failed."""

import ast
import builtins
from collections.abc import Iterator

from reviewbot.checks.undefined_name.lapse import Lapse
from reviewbot.checks.undefined_name.uses import is_guarded
from reviewbot.lang.python.bindings import Binding, bindings_of, module_bindings
from reviewbot.lang.python.evaluation import annotation_around, is_evaluated, runs_on_import
from reviewbot.lang.python.guarded_imports import unguarded_uses
from reviewbot.lang.python.module import Module
from reviewbot.prose import code


def typing_only_uses(module: Module, annotations_run: bool) -> Iterator[Lapse]:
    table = module_bindings(module) if "TYPE_CHECKING" in module.source else {}
    names = {name for name in table if _is_typing_only(table[name])} - vars(builtins).keys()
    for use in module.nodes(ast.Name) if names and "*" not in table else ():
        if (
            use.id not in names
            or bindings_of(module, use, use.id) is not table[use.id]
            or not (isinstance(use.ctx, ast.Load) and is_evaluated(module, use))
            or is_guarded(module, use, use.id)
        ):
            continue
        where, advice = "at run time", "Import it outside that block, or in the code that uses it."
        if annotation_around(module, use):
            if not annotations_run:
                continue
            where = "in an annotation that Python evaluates"
            advice = "Quote the annotation, or add `from __future__ import annotations`."
        yield Lapse(
            name=use.id,
            line=use.lineno,
            text=module.lines[use.lineno - 1].strip(),
            function="",
            cause=use.id,
            problem=f"bound only under `TYPE_CHECKING`, and used {where}",
            steps=[("Only type checkers read this.", table[use.id][0].statement.lineno)],
            advice=advice,
            severity="blocker",
        )


def failed_import_uses(module: Module) -> Iterator[Lapse]:
    """In a function, only a test of the name shows that the code is meant to run without it."""
    for use, guarded in unguarded_uses(module):
        on_import = runs_on_import(module, use)
        if guarded.leaves != "nothing" or not (on_import or _is_tested(module, use)):
            continue
        if not hasattr(builtins, use.id):
            source = code(guarded.module)
            yield Lapse(
                name=use.id,
                line=use.lineno,
                text=module.lines[use.lineno - 1].strip(),
                function="",
                cause=guarded.module.partition(".")[0],
                problem=f"{'used on import' if on_import else 'tested'}, but not bound if {source} "
                "cannot be imported",
                steps=[(f"This goes on without {source}, and binds no stand-in.", guarded.line)],
                advice="Bind a stand-in in the handler, or let the import fail there.",
                severity="warning",
            )


def _is_typing_only(bindings: list[Binding]) -> bool:
    return all(each.is_typing_only for each in bindings)


def _is_tested(module: Module, use: ast.Name) -> bool:
    match module.parent(use):
        case ast.Compare(_, [ast.Is() | ast.IsNot()], [ast.Constant(None)]) | ast.UnaryOp(
            ast.Not()
        ):
            return True
        case ast.BoolOp(_, [test, *_]) | ast.If(test) | ast.IfExp(test) | ast.Assert(test):
            return test is use
    return False
