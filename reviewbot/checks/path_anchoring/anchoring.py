"""Rewrite a relative path so that it starts from `__file__`."""

import ast
from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from reviewbot.checks.path_anchoring.file_reads.values import CWD, Origin
from reviewbot.lang.python.import_edits import Style, with_import
from reviewbot.lang.python.module import Function, Module, bound_name


class Rewrite(NamedTuple):
    source: str
    added_import: str | None


def anchor(
    module: Module, origins: Sequence[tuple[Origin, bool]], levels: int, style: Style
) -> Rewrite | None:
    """Anchor each origin `levels` folders above the file's own; None if that cannot be done.

    The flag says that a `Path` will do there in place of a `str`.
    """
    spelling = _spelling(module, [origin.node for origin, _ in origins])
    if spelling is None:
        return None
    path_class, needed = spelling
    base = f"{path_class}(__file__).resolve()." + (f"parents[{levels}]" if levels else "parent")
    replacements = {}
    for origin, takes_path in origins:
        code = _anchored(module, origin, base, takes_path)
        if code is None or any(isinstance(a, ast.JoinedStr) for a in module.ancestors(origin.node)):
            return None
        replacements[_span(module, origin.node)] = code
    try:
        wrapper = MetadataWrapper(cst.parse_module(module.source), unsafe_skip_copy=True)
        replacer = _Replacer(replacements, wrapper.module, style)
        tree = wrapper.visit(replacer)
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError):
        return None
    if replacements:  # one was not found
        return None
    return Rewrite((with_import(tree, needed, style) if needed else tree).code, needed)


def _anchored(module: Module, origin: Origin, base: str, takes_path: bool) -> str | None:
    node, parent = origin.node, module.parent(origin.node)
    if origin.text.startswith(f"{CWD}/"):
        return None  # it is absolute by now, so a join would change nothing
    if origin.is_path and isinstance(node, ast.Call) and len(node.args) == 1:
        node = node.args[0]  # the anchor takes the place of `Path(...)`
    written = module.segment(node)
    if isinstance(node, ast.BinOp | ast.IfExp) or (
        "\n" in written and not isinstance(node, ast.Call)
    ):
        written = f"({written})"
    code = base if origin.text in (CWD, ".") else f"{base} / {written}"
    if origin.text.endswith("/") and not origin.is_path and not takes_path:
        code = f'str({code}) + "/"'  # `Path` would drop the slash, which a later `+` needs
    elif not (origin.is_path or takes_path):
        return f"str({code})"
    is_operand = isinstance(parent, ast.BinOp) and (
        parent.right is origin.node or not origin.is_path
    )
    is_receiver = isinstance(parent, ast.Attribute | ast.Subscript)
    return f"({code})" if code != base and (is_operand or is_receiver) else code


def _spelling(module: Module, sites: Sequence[ast.expr]) -> tuple[str, str | None] | None:
    """How to write `Path` at these places, and the import that this needs."""
    bindings: dict[str, list[ast.AST]] = {}
    for name in module.nodes(ast.Name):
        if not isinstance(name.ctx, ast.Load):
            bindings.setdefault(name.id, []).append(name)
    for argument in module.nodes(ast.arg):
        bindings.setdefault(argument.arg, []).append(argument)
    for function in module.nodes(ast.FunctionDef):
        bindings.setdefault(function.name, []).append(function)
    for definition in module.nodes(ast.ClassDef):
        bindings.setdefault(definition.name, []).append(definition)
    candidates: dict[ast.AST, tuple[str, str]] = {}
    for alias in module.nodes(ast.alias):
        local, statement = bound_name(alias), module.parent(alias)
        bindings.setdefault(local, []).append(alias)
        if isinstance(statement, ast.Import) and alias.name == "pathlib":
            candidates[alias] = local, f"{local}.Path"
        elif isinstance(statement, ast.ImportFrom) and (statement.module, alias.name) == (
            "pathlib",
            "Path",
        ):
            candidates[alias] = local, local

    def visible(name: str, site: ast.expr) -> list[ast.AST]:
        scopes = [None, *(each for each in module.ancestors(site) if isinstance(each, Function))]
        return [
            each for each in bindings.get(name, ()) if module.enclosing_function(each) in scopes
        ]

    def is_bound_before(alias: ast.AST, site: ast.expr) -> bool:
        statement = module.parent(alias)
        assert isinstance(statement, ast.stmt)
        return (
            module.parent(statement) in set(module.ancestors(site))
            and statement.lineno < site.lineno
        )

    for local, written in sorted(set(candidates.values()), key=lambda each: len(each[1])):
        seen = [(visible(local, site), site) for site in sites]
        if all(
            found and all(each in candidates and is_bound_before(each, site) for each in found)
            for found, site in seen
        ):
            return written, None
    has_star = "*" in bindings  # it may bring a `Path` of its own
    if not has_star and not any(visible("Path", site) for site in sites):
        return "Path", "from pathlib import Path"
    if not any(visible("pathlib", site) for site in sites):
        return "pathlib.Path", "import pathlib"
    return None


def _span(module: Module, node: ast.expr) -> tuple[int, int, int, int]:
    """Where the node starts and ends, as libcst counts."""
    end = node.end_lineno or node.lineno
    return (
        node.lineno,
        module.column(node.lineno, node.col_offset),
        end,
        module.column(end, node.end_col_offset or 0),
    )


class _Replacer(cst.CSTTransformer):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(
        self, replacements: dict[tuple[int, int, int, int], str], tree: cst.Module, style: Style
    ) -> None:
        super().__init__()
        self.replacements, self.tree, self.style = replacements, tree, style
        self.lines = tree.code.split("\n")
        self.excess: dict[int, int] = {}  # by how much each edited line is too long

    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT) -> cst.CSTNodeT:
        if not isinstance(original_node, cst.BaseExpression):
            return updated_node
        span = self.get_metadata(PositionProvider, original_node)
        line, end = span.start.line, span.end.line
        node: cst.CSTNode = updated_node
        if code := self.replacements.pop((line, span.start.column, end, span.end.column), None):
            new = cst.parse_expression(code)
            node = new.with_changes(
                lpar=original_node.lpar or new.lpar, rpar=original_node.rpar or new.rpar
            )
            before = self.excess.get(line, len(self.lines[line - 1]) - self.style.line_length)
            self.excess[line] = before + len(code) - (span.end.column - span.start.column)
        elif (
            isinstance(node, cst.Call)
            and node.args
            and line == end
            and self.excess.get(line, 0) > 0
        ):
            is_outermost = self.lines[line - 1][span.end.column :].count(")") == 0
            if is_outermost and "__file__" in "".join(map(self.tree.code_for_node, node.args)):
                node = self._with_arguments_on_own_line(node, self.lines[line - 1])
                self.excess[line] = 0
        return node  # type: ignore[return-value]

    def _with_arguments_on_own_line(self, call: cst.Call, line: str) -> cst.Call:
        # From the call's own line, which inside brackets is deeper than its statement.
        margin = line[: len(line) - len(line.lstrip(" \t"))]

        def line_break(indent: str) -> cst.ParenthesizedWhitespace:
            return cst.ParenthesizedWhitespace(last_line=cst.SimpleWhitespace(margin + indent))

        last = call.args[-1].with_changes(whitespace_after_arg=line_break(""))
        return call.with_changes(
            whitespace_before_args=line_break(self.tree.default_indent),
            args=[*call.args[:-1], last],
        )
