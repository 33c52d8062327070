"""Read syntax that is newer than the interpreter (Python 3.12 to 3.14).

libcst locates each new construct. It is overwritten with old syntax of the same size, the result
is parsed by `ast`, and what was removed is grafted back. So there is one kind of tree, and every
node has its true position. A `type` statement comes out as an assignment, and a t-string as an
f-string.
"""

import ast
from collections.abc import Iterator
from typing import TypeVar

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from reviewbot.lang.python.child_parser import TypeParameter

Point = tuple[int, int]  # line, and column in UTF-8 bytes as `ast` counts them
_Node = TypeVar("_Node", bound=ast.AST)


def parse_newer(source: str) -> ast.Module | None:
    """None if the source is not valid in any version."""
    try:
        wrapper = MetadataWrapper(cst.parse_module(source), unsafe_skip_copy=True)
        lowering = _Lowering(source)
        wrapper.visit(lowering)
        tree = ast.parse(b"\n".join(lowering.lines).decode())
    except (cst.ParserSyntaxError, cst.CSTValidationError, SyntaxError):
        return None
    _Grafting(lowering).visit(tree)
    return tree


class _Lowering(cst.CSTVisitor):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, source: str) -> None:
        super().__init__()
        self.original = source.split("\n")
        self.lines = [bytearray(line.encode()) for line in self.original]
        self.strings: dict[Point, ast.JoinedStr] = {}
        self.parameters: dict[Point, list[TypeParameter]] = {}
        self.bare_tuples: dict[Point, ast.expr] = {}

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, cst.ConcatenatedString | cst.FormattedString | cst.TemplatedString):
            self._lower_string(node)
            return False
        if isinstance(node, cst.TypeParameters):
            return False
        if isinstance(node, cst.FunctionDef | cst.ClassDef | cst.TypeAlias):
            self._lower_generic(node)
        if isinstance(node, cst.ExceptHandler | cst.ExceptStarHandler):
            self._lower_handler(node)
        return True

    def _lower_generic(self, node: cst.FunctionDef | cst.ClassDef | cst.TypeAlias) -> None:
        start = self._span(node)[0]
        if parameters := node.type_parameters:
            self.parameters[start] = [self._parameter(each) for each in parameters.params]
            first, last = self._span(parameters.lbracket)[0], self._span(parameters.rbracket)[1]
            self._blank(first, last, continued=True)
        if isinstance(node, cst.TypeAlias):
            self._blank(start, self._span(node.name)[1], continued=True)
            self._write(start, node.name.value.encode())

    def _parameter(self, node: cst.TypeParam) -> TypeParameter:
        parameter = TypeParameter.__new__(TypeParameter)
        bound = node.param.bound if isinstance(node.param, cst.TypeVar) else None
        parameter.name = node.param.name.value
        parameter.bound = self._expression(bound) if bound else None
        parameter.default_value = self._expression(node.default) if node.default else None
        return _located(parameter, *self._span(node.param))

    def _lower_handler(self, node: cst.ExceptHandler | cst.ExceptStarHandler) -> None:
        if isinstance(node.type, cst.Tuple) and not node.type.lpar:
            start, end = self._span(node.type)
            self.bare_tuples[start] = self._expression(node.type)
            self._blank(start, end, continued=True)
            self._write(start, b"0")

    def _lower_string(self, node: cst.BaseExpression) -> None:
        start, end = self._span(node)
        try:
            ast.parse(self._in_place(start, end))
        except SyntaxError:
            values = [_located(part, start, end) for part in self._string_parts(node)]
            self.strings[start[0], start[1] + 1] = _located(ast.JoinedStr(values), start, end)
            self._blank(start, end, continued=False)
            self._write(start, b"(0")
            self._write((end[0], end[1] - 1), b")")

    def _string_parts(self, node: cst.CSTNode) -> Iterator[ast.expr]:
        if isinstance(node, cst.ConcatenatedString):
            yield from self._string_parts(node.left)
            yield from self._string_parts(node.right)
        elif isinstance(node, cst.FormattedString | cst.TemplatedString):
            for part in node.parts:
                yield from self._string_parts(part)
        elif isinstance(node, cst.SimpleString):
            yield ast.Constant(node.evaluated_value)
        elif isinstance(node, cst.FormattedStringText | cst.TemplatedStringText):
            yield ast.Constant(node.value.replace("{{", "{").replace("}}", "}"))
        elif isinstance(node, cst.FormattedStringExpression | cst.TemplatedStringExpression):
            span = self._span(node)
            parts = [
                _located(part, *span)
                for each in node.format_spec or ()
                for part in self._string_parts(each)
            ]
            yield ast.FormattedValue(
                self._expression(node.expression),
                ord(node.conversion) if node.conversion else -1,
                _located(ast.JoinedStr(parts), *span) if parts else None,
            )

    def _expression(self, node: cst.BaseExpression) -> ast.expr:
        source = self._in_place(*self._span(node))
        try:
            tree: ast.Module | None = ast.parse(source)
        except SyntaxError:
            tree = parse_newer(source)
        if tree is None or not isinstance(tree.body[0], ast.Expr):
            raise SyntaxError("not an expression")
        return tree.body[0].value

    def _in_place(self, start: Point, end: Point) -> str:
        """The source between two points, in brackets and padded so that positions stay true."""
        lines = [line.encode() for line in self.original[start[0] - 1 : end[0]]]
        lines[-1] = lines[-1][: end[1]]
        lines[0] = lines[0][start[1] :]
        padding = "\n" * (start[0] - 1) + " " * (start[1] - (start[0] == 1))
        text = b"\n".join(lines).decode()
        return f"({padding}{text})"

    def _span(self, node: cst.CSTNode) -> tuple[Point, Point]:
        span = self.get_metadata(PositionProvider, node)
        start, end = (
            (point.line, len(self.original[point.line - 1][: point.column].encode()))
            for point in (span.start, span.end)
        )
        return start, end

    def _blank(self, start: Point, end: Point, *, continued: bool) -> None:
        for number in range(start[0], end[0] + 1):
            line = self.lines[number - 1]
            first = start[1] if number == start[0] else 0
            last = end[1] if number == end[0] else len(line)
            line[first:last] = b" " * (last - first)
            if continued and number != end[0]:
                line.extend(b"\\")

    def _write(self, at: Point, text: bytes) -> None:
        self.lines[at[0] - 1][at[1] : at[1] + len(text)] = text


class _Grafting(ast.NodeTransformer):
    def __init__(self, lowering: _Lowering) -> None:
        self.expressions = {**lowering.strings, **lowering.bare_tuples}
        self.parameters = lowering.parameters

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Constant):
            return self.expressions.get((node.lineno, node.col_offset), node)
        self.generic_visit(node)
        if isinstance(node, ast.stmt) and (
            parameters := self.parameters.get((node.lineno, node.col_offset))
        ):
            fields = tuple(dict.fromkeys((*node._fields, "type_params")))
            vars(node).update(type_params=parameters, _fields=fields)
        return node


def _located(node: _Node, start: Point, end: Point) -> _Node:
    vars(node).update(
        lineno=start[0], col_offset=start[1], end_lineno=end[0], end_col_offset=end[1]
    )
    return node
