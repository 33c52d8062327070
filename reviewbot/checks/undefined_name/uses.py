"""The uses of undefined names in one snapshot.

Ruff does the scope analysis, so a clean file is not parsed here. Its few candidates are then
checked against the syntax tree, since a review must be surer than a linter.
"""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewbot.errors import Failure, Unreadable
from reviewbot.lang.python.bindings import (
    Binding,
    Scope,
    bindings_in,
    module_bindings,
    scopes_of,
    spelling,
)
from reviewbot.lang.python.evaluation import annotation_around, is_evaluated
from reviewbot.lang.python.excuses import is_unreachable
from reviewbot.lang.python.module import Module, dotted_name, per_module, read_module
from reviewbot.lang.python.namespace import writes_globals
from reviewbot.lang.python.pragmas import UNDEFINED, file_allows, line_allows
from reviewbot.lang.python.resolver import resolver_of
from reviewbot.lang.python.skim import without_prose
from reviewbot.lang.python.submodule_names import may_be_bound_by_import
from reviewbot.lang.python.syntax import type_parameters
from reviewbot.linters import bare_ruff
from reviewbot.repo.snapshot import Snapshot

_RUFF_RULES = ("F821", "F405")
_PROVIDED = re.compile(
    r"__\w+__|get_ipython|reveal_(type|locals)|frozendict|sentinel|ImportCycleError"
    r"|basestring|unicode|unichr|xrange|raw_input|execfile|StandardError"
)
# Python 2 had these too, but today they are more likely a lost import or variable.
_ONCE_BUILT_IN = ("apply", "buffer", "cmp", "coerce", "file", "intern", "long", "reduce", "reload")
_ASKS_VERSION = re.compile(r"version_info|\bPY[23]", re.IGNORECASE)
_CATCHES = re.compile("NameError|UnboundLocalError")
_SHAPED = re.compile(r"(jaxtyping|torchtyping|nptyping)\.")  # their strings name axes, not types


class Use(NamedTuple):
    name: str
    line: int
    scope: str
    text: str  # the line, stripped
    node: ast.AST
    module: Module  # held, so that later reads get the parse that the node belongs to
    is_evaluated: bool
    binding: int | None  # the line that binds it too late, or before a `del`


class _Candidate(NamedTuple):
    name: str
    line: int
    column: int  # in characters, from 0


def undefined_uses(
    snapshot: Snapshot, paths: Sequence[str]
) -> tuple[dict[str, list[Use]], dict[str, Unreadable]]:
    """The uses by path, and the files that could not be judged."""
    sources, failures, found = {}, {}, {}
    for path in paths:
        try:
            sources[path] = snapshot.text(path)
        except Unreadable as error:
            failures[path] = error
    try:
        answers = _ask_ruff(snapshot, sources)
    except Failure:  # nesting that Python refuses can overflow ruff's stack
        for path in list(sources):
            try:
                read_module(snapshot, path)
            except Unreadable as error:
                failures[path] = error
                del sources[path]
        answers = _ask_ruff(snapshot, sources)
    for path, diagnostics in answers.items():
        try:
            if diagnostics or _may_lack_a_global(sources[path]):
                found[path] = list(_confirmed(snapshot, path, diagnostics))
        except Unreadable as error:
            failures[path] = error
    return found, failures


def _ask_ruff(snapshot: Snapshot, sources: dict[str, str]) -> dict[str, list[_Candidate | None]]:
    """None stands for a syntax error."""
    return {
        path: [
            _Candidate(each.message.split("`")[1], each.line, each.column)
            if each.code in _RUFF_RULES
            else None
            for each in remarks
        ]
        for path, remarks in bare_ruff.shared(snapshot, sources, _RUFF_RULES).items()
    }


def _confirmed(snapshot: Snapshot, path: str, found: list[_Candidate | None]) -> Iterator[Use]:
    module = read_module(snapshot, path)  # it raises for a real syntax error
    candidates = [(each, _node_at(module, each)) for each in found if each]
    candidates += _never_assigned_globals(module)
    if not candidates or writes_globals(module):
        return
    if file_allows(module.source, UNDEFINED):
        return
    starred = resolver_of(snapshot).stars.brought_to(path)
    for candidate, node in sorted(candidates, key=lambda each: each[0].line):
        name, text = candidate.name, module.lines[candidate.line - 1]
        if node is None or starred is None or name in starred or _PROVIDED.fullmatch(name):
            continue
        if line_allows(text, UNDEFINED) or is_guarded(module, node, name):
            continue
        if may_be_bound_by_import(snapshot, path, module, node, name):
            continue
        annotation = annotation_around(module, node)
        runs = (
            isinstance(node, ast.Name) and not path.endswith(".pyi") and is_evaluated(module, node)
        )
        if runs and is_unreachable(module, node):
            continue
        bound = [
            (scope, binder)
            for scope in scopes_of(module, node)
            for binder in bindings_in(module, scope).get(name, ())
        ]
        if bound and (annotation or not runs or _may_be_bound(module, node, bound)):
            continue
        yield Use(
            name=name,
            line=candidate.line,
            scope=module.qualified_name(node),
            module=module,
            text=text.strip(),
            node=node,
            is_evaluated=runs,
            binding=getattr(bound[0][1].node, "lineno", None) if bound else None,
        )


@per_module
def _names_by_place(module: Module) -> dict[tuple[int, int], ast.Name]:
    return {(name.lineno, name.col_offset): name for name in module.nodes(ast.Name)}


def _node_at(module: Module, candidate: _Candidate) -> ast.AST | None:
    """The name, or the string annotation that holds it."""
    line = candidate.line
    point = line, len(module.lines[line - 1][: candidate.column].encode())
    if (name := _names_by_place(module).get(point)) and name.id == candidate.name:
        return name
    for text in module.nodes(ast.Constant):
        if (text.lineno, text.col_offset) <= point < (text.end_lineno, text.end_col_offset):
            is_shape = any(
                isinstance(each, ast.Subscript) and _is_shaped(module, each)
                for each in module.ancestors(text)
            )
            return None if is_shape else text
    return None


def _is_shaped(module: Module, node: ast.Subscript) -> bool:
    """`Float[Tensor, "batch"]`, which may come through a module that re-exports it."""
    name = spelling(module, node.value)
    dtype = r"(B?Float|U?Int|Complex|Bool|Shaped|Num|Integer|Real|Inexact)\d*"
    return bool(_SHAPED.match(name) or re.fullmatch(dtype, name.rpartition(".")[2]))


def _may_lack_a_global(source: str) -> bool:
    lists = re.findall(r"global (\w+(?:, *\w+)*) *(?:#.*)?\n", source)
    names = {name.strip() for each in lists for name in each.split(",")}
    text = without_prose(source) if names else ""
    return any(f"{name} = " not in text and f"\n{name}: " not in text for name in names)


def _never_assigned_globals(module: Module) -> list[tuple[_Candidate, ast.AST | None]]:
    """Ruff takes `global x` for a definition of `x`."""
    declared = {name for statement in module.nodes(ast.Global) for name in statement.names}
    if not declared:
        return []
    missing = declared - module_bindings(module).keys() - vars(builtins).keys()
    return [
        (_Candidate(name.id, name.lineno, 0), name)
        for name in module.nodes(ast.Name)
        if name.id in missing and isinstance(name.ctx, ast.Load)
    ]


def is_guarded(module: Module, node: ast.AST, name: str) -> bool:
    """Whether the code expects that the name may be missing, or has it as a type parameter."""
    child = node
    for parent in module.ancestors(node):
        if any(getattr(each, "name", None) == name for each in type_parameters(parent)):
            return True
        if isinstance(parent, ast.Try) and child in parent.body:
            caught = [ast.unparse(each.type) for each in parent.handlers if each.type]
            if any(_CATCHES.search(each) or name in _ONCE_BUILT_IN for each in caught):
                return True
        elif isinstance(parent, ast.With):
            if any(_CATCHES.search(ast.unparse(item.context_expr)) for item in parent.items):
                return True
        elif isinstance(parent, ast.If | ast.IfExp | ast.BoolOp):
            test = ast.unparse(parent if isinstance(parent, ast.BoolOp) else parent.test)
            if re.search(rf"'{name}' (not )?in (globals|locals|dir|vars)\(", test):
                return True
            if name in _ONCE_BUILT_IN and _ASKS_VERSION.search(test):
                return True
        child = parent
    return False


def is_in_an_error_message(module: Module, node: ast.AST) -> bool:
    """Then one error replaces another."""
    around = [node, *module.ancestors(node)]
    if any(isinstance(each, ast.Assert) and each.msg in around for each in around):
        return True
    return {ast.JoinedStr, ast.Raise} <= set(map(type, around))


def _may_be_bound(module: Module, node: ast.AST, bound: list[tuple[Scope, Binding]]) -> bool:
    """Ruff goes by the order of the text, which a loop, a closure or a branch can get round."""
    own = next(scopes_of(module, node))
    around = set(module.ancestors(node))
    line = getattr(node, "lineno", 0)
    if all(
        scope is own and isinstance(binder.node, ast.ExceptHandler) and binder.node not in around
        for scope, binder in bound
    ):
        return False  # Python unbinds an exception's name at the end of its clause
    for scope, binder in bound:
        if scope is not own or binder.is_deferred:
            return True
        if any(
            isinstance(each, ast.For | ast.AsyncFor | ast.While) and each in around
            for each in module.ancestors(binder.node)
        ):
            return True
    if all(getattr(binder.node, "lineno", 0) >= line for _, binder in bound):
        return False
    # It was bound earlier, so only a `del` on the way here settles it.
    return not any(
        statement.lineno < line
        and _share_block(module, statement, around)
        and any(dotted_name(target) == getattr(node, "id", "") for target in statement.targets)
        for statement in module.nodes(ast.Delete)
    )


def _share_block(module: Module, statement: ast.stmt, around: set[ast.AST]) -> bool:
    parent = module.parent(statement)
    blocks = (getattr(parent, field, ()) for field in ("body", "orelse", "finalbody"))
    return any(statement in block and not around.isdisjoint(block) for block in blocks)
