"""Copy an import from another version of a file, or from another file."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from reviewbot.checks.undefined_name.uses import Use
from reviewbot.errors import Unreadable
from reviewbot.lang.python.bindings import Reference, scopes_of
from reviewbot.lang.python.finder import Location
from reviewbot.lang.python.module import (
    Definition,
    Function,
    Module,
    is_type_checking,
)
from reviewbot.lang.python.resolver import Value, resolver_of
from reviewbot.model import Edit
from reviewbot.repo.edits import edits_between
from reviewbot.repo.snapshot import Snapshot


def import_text(module: Module, alias: ast.alias) -> str:
    """The statement, cut down to this one name."""
    statement = module.parent(alias)
    if isinstance(statement, ast.ImportFrom):
        return ast.unparse(ast.ImportFrom(statement.module, [alias], statement.level))
    return ast.unparse(ast.Import([alias]))


def still_resolves(
    head: Snapshot, path: str, donor: Snapshot, donor_path: str, module: Module, alias: ast.alias
) -> bool:
    """Whether the import would work in `path`. One from outside the tree is taken to."""
    statement = module.parent(alias)
    assert isinstance(statement, ast.Import | ast.ImportFrom)
    reference, resolver = Reference.of(statement, alias), resolver_of(head)
    try:
        found = resolver.lookup(path, reference, follow=False)
        if isinstance(found, Location | Value):
            return found.path != path
        homes = ((resolver, path), (resolver_of(donor), donor_path))
        return not (reference.level or any(each.module_file(at, reference) for each, at in homes))
    except Unreadable:
        return False


@dataclass(frozen=True)
class Addition:
    code: str
    block: tuple[int, ...]  # the index of the statement that leads to it, from the module down
    tail: int  # how many of the block's statements need the import above them


def plan_import(
    module: Module, uses: Sequence[Use], donor: Module, alias: ast.alias
) -> Addition | None:
    """None where the import cannot be put back under the conditions that it had."""
    owner = _same_block(module, uses, list(donor.ancestors(alias))[1])
    if owner is None or not _is_one_to_a_line(owner.body):
        return None
    if (route := _route(module, owner)) is None:
        return None
    around = {
        each
        for use in uses
        if module.enclosing_function(use.node) in (None, owner) or not _is_in_body(module, use)
        for each in module.ancestors(use.node)
    }
    first = next((i for i, each in enumerate(owner.body) if each in around), len(owner.body))
    return Addition(import_text(donor, alias), tuple(route), len(owner.body) - first)


def import_edits(head: Snapshot, path: str, additions: Sequence[Addition]) -> tuple[Edit, ...]:
    import libcst as cst

    from reviewbot.lang.python.import_edits import read_style, with_import

    def is_first_party(name: str) -> bool:
        parts = tuple(name.split("."))
        return parts[0] in head.folders or bool(resolver.module_file(path, Reference(0, parts[:1])))

    source, style, resolver = head.text(path), read_style(head, path), resolver_of(head)
    try:
        tree = cst.parse_module(source)
        # Inner blocks first, since a line added to an outer one moves them.
        for each in sorted(additions, key=lambda each: -len(each.block)):
            tail = max(other.tail for other in additions if other.block == each.block)
            tree = with_import(tree, each.code, style, is_first_party, inside=each.block, tail=tail)
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError, ValueError):
        return ()
    return edits_between(path, source, tree.code)


def _is_in_body(module: Module, use: Use) -> bool:
    """As opposed to a function's decorators, defaults and annotations, which run at once."""
    return any(isinstance(scope, Function) for scope in scopes_of(module, use.node))


def _is_one_to_a_line(body: Sequence[ast.stmt]) -> bool:
    """libcst counts `a; b` as one statement."""
    return all(first.end_lineno != second.lineno for first, second in pairwise(body))


def _same_block(
    module: Module, uses: Sequence[Use], owner: ast.AST
) -> ast.Module | ast.If | Function | None:
    if isinstance(owner, ast.Module):
        return module.tree
    if _is_typing_block(owner) and not any(use.is_evaluated for use in uses):
        blocks = (each for each in module.tree.body if isinstance(each, ast.If))
        return next(filter(_is_typing_block, blocks), None)
    if isinstance(owner, Function):
        for each in module.ancestors(uses[0].node):
            if isinstance(each, Function) and each.name == owner.name:
                return each
    return None


def _is_typing_block(node: ast.AST) -> bool:
    """With no further condition, which a restored import would lose or gain."""
    if not isinstance(node, ast.If) or isinstance(node.test, ast.BoolOp):
        return False
    return is_type_checking(node.test)


def _route(module: Module, node: ast.AST) -> list[int] | None:
    """The index of the statement that leads to the node, in each body from the module down."""
    route: list[int] = []
    for parent in module.ancestors(node):
        if not isinstance(parent, ast.Module | Definition):
            return None
        if not _is_one_to_a_line(parent.body):
            return None
        route.insert(0, [*parent.body].index(node))  # type: ignore[arg-type]
        node = parent
    return route
