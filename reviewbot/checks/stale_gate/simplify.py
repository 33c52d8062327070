"""The edit that takes a constant term out of its condition."""

import ast

import libcst as cst
from libcst.metadata import CodePosition, CodeRange, MetadataWrapper, PositionProvider

from reviewbot.checks.stale_gate.gates import branch_of
from reviewbot.lang.python.module import Module
from reviewbot.model import Edit
from reviewbot.repo.edits import edits_between

_MAX_LINES = 400  # of the statement; libcst is slow
_MAX_EDITED_LINES = 40  # a longer diff is no longer a simple suggestion
_HOLDER = "if _:\n"  # lets an indented statement be parsed alone


def assume(
    path: str, module: Module, term: ast.expr, value: bool, alias: ast.stmt | None = None
) -> tuple[Edit, ...]:
    """Rewrite a branch for a term that is always `value`. Empty where that is not simple.

    `alias` is the assignment that the term reads; it goes too if nothing else uses it.
    """
    branch = branch_of(module, term)
    if branch is None or isinstance(branch, ast.While):
        return ()
    statement = next(n for n in (branch, *module.ancestors(branch)) if isinstance(n, ast.stmt))
    while module.lines[statement.lineno - 1].lstrip().startswith("elif") and isinstance(
        outer := module.parent(statement), ast.If
    ):
        statement = outer
    lines = module.lines[statement.lineno - 1 : statement.end_lineno]
    if len(lines) > _MAX_LINES or not _stands_alone(module, statement):
        return ()
    before = "\n".join(lines) + "\n"
    holder = _HOLDER if statement.col_offset else ""
    offset = statement.lineno - 1 - bool(holder)

    def position(line: int, byte: int) -> CodePosition:
        return CodePosition(line - offset, module.column(line, byte))

    start = position(term.lineno, term.col_offset)
    end = position(term.end_lineno or term.lineno, term.end_col_offset or 0)
    try:
        wrapper = MetadataWrapper(cst.parse_module(holder + before), unsafe_skip_copy=True)
    except cst.ParserSyntaxError:
        return ()
    rewriter = _Assume(CodeRange(start, end), value, first_line=1 + bool(holder))
    after = wrapper.visit(rewriter).code.removeprefix(holder)
    if not rewriter.simplified:
        return ()
    if after.strip() in ("pass", "") and not _is_only_statement(module, statement):
        after = ""
    edits = [
        edit.model_copy(update={"line": edit.line + statement.lineno - 1})
        for edit in edits_between(path, before, after)
    ]
    if sum(edit.old.count("\n") for edit in edits) > _MAX_EDITED_LINES:
        return ()
    return (*_drop_alias(path, module, alias), *edits)


def _drop_alias(path: str, module: Module, alias: ast.stmt | None) -> tuple[Edit, ...]:
    match alias:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            function = module.enclosing_function(alias)
            uses = [n for n in ast.walk(function or alias) if type(n) is ast.Name and n.id == name]
            if function and len(uses) == 2 and alias in function.body:
                old = "\n".join(module.lines[alias.lineno - 1 : alias.end_lineno]) + "\n"
                if _stands_alone(module, alias):
                    return (Edit(path=path, line=alias.lineno, old=old, new=""),)
    return ()


def _stands_alone(module: Module, statement: ast.stmt) -> bool:
    """Whether its lines hold nothing else, and end as an edit's must."""
    last = statement.end_lineno or statement.lineno
    return module.fills_its_lines(statement) and last < len(module.lines)


def _is_only_statement(module: Module, statement: ast.stmt) -> bool:
    parent = module.parent(statement)
    return any(
        getattr(parent, part, None) == [statement] for part in ("body", "orelse", "finalbody")
    )


class _Assume(cst.CSTTransformer):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, term: CodeRange, value: bool, first_line: int) -> None:
        super().__init__()
        self._term, self._value, self._first_line = term, value, first_line
        # Compared by identity, so that a `True` which was already there is left alone.
        self._constants = {True: cst.Name("True"), False: cst.Name("False")}
        self.simplified = False

    def on_leave(self, original_node: cst.CSTNode, updated_node: cst.CSTNode) -> object:  # type: ignore[override]
        if isinstance(original_node, cst.BaseExpression) and (
            self.get_metadata(PositionProvider, original_node) == self._term
        ):
            self.simplified = True
            return self._constants[self._value]
        return super().on_leave(original_node, updated_node)

    def leave_UnaryOperation(
        self, original_node: cst.UnaryOperation, updated_node: cst.UnaryOperation
    ) -> cst.BaseExpression:
        truth = self._truth(updated_node.expression)
        return updated_node if truth is None else self._constants[not truth]

    def leave_BooleanOperation(
        self, original_node: cst.BooleanOperation, updated_node: cst.BooleanOperation
    ) -> cst.BaseExpression:
        node = updated_node
        for side, other in ((node.left, node.right), (node.right, node.left)):
            if (truth := self._truth(side)) is not None:
                if truth == isinstance(node.operator, cst.Or):
                    return side
                # The parentheses may be what lets the other side span lines, or bind first.
                spans = "\n" in cst.Module([]).code_for_node(other)
                needed = spans or isinstance(other, cst.BooleanOperation)
                if needed and not other.lpar:
                    return other.with_changes(lpar=node.lpar, rpar=node.rpar)
                return other
        return node

    def leave_IfExp(self, original_node: cst.IfExp, updated_node: cst.IfExp) -> cst.BaseExpression:
        node = updated_node
        if (truth := self._truth(node.test)) is None:
            return node
        taken = node.body if truth else node.orelse
        return taken if taken.lpar else taken.with_changes(lpar=node.lpar, rpar=node.rpar)

    def leave_Assert(
        self, original_node: cst.Assert, updated_node: cst.Assert
    ) -> cst.Assert | cst.RemovalSentinel:
        truth = self._truth(updated_node.test)
        self.simplified &= truth is not False  # only its author knows what should happen instead
        return cst.RemoveFromParent() if truth else updated_node

    def leave_If(
        self, original_node: cst.If, updated_node: cst.If
    ) -> cst.BaseStatement | cst.FlattenSentinel[cst.BaseStatement] | cst.RemovalSentinel:
        node = updated_node
        if isinstance(node.orelse, cst.If) and (truth := self._truth(node.orelse.test)) is not None:
            rest = (
                cst.Else(node.orelse.body, node.orelse.leading_lines)
                if truth
                else node.orelse.orelse
            )
            return node.with_changes(orelse=rest)
        truth = self._truth(node.test)
        is_elif = self.get_metadata(PositionProvider, original_node).start.line > self._first_line
        if truth is None or is_elif:
            return node
        taken = node if truth else node.orelse
        if taken is None:
            return cst.RemoveFromParent()
        if isinstance(taken, cst.If) and not truth:
            return taken
        if isinstance(taken.body, cst.IndentedBlock):
            return cst.FlattenSentinel(taken.body.body)
        self.simplified = False
        return node

    def _truth(self, node: cst.BaseExpression) -> bool | None:
        return next((truth for truth, name in self._constants.items() if name is node), None)
