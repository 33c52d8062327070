"""What a formatter lays out, and what it must leave the same."""

import ast
from collections.abc import Iterator

from reviewbot.lang.python.module import Module, string_value
from reviewbot.lang.python.syntax import parse


def statement_spans(module: Module) -> Iterator[range]:
    """The lines of each simple statement, and of the header of each compound one."""
    for node in module.nodes(*ast.stmt.__subclasses__(), ast.ExceptHandler):
        assert isinstance(node, ast.stmt | ast.ExceptHandler)
        if isinstance(node, ast.Match):
            yield range(node.lineno, (node.subject.end_lineno or 0) + 1)
            for case in node.cases:
                yield range(case.pattern.lineno, case.body[0].lineno)
        elif body := getattr(node, "body", None):
            first = min(each.lineno for each in (body[0], *getattr(body[0], "decorator_list", ())))
            while first > node.lineno and module.lines[first - 2].strip()[:1] in ("", "#"):
                first -= 1
            yield range(node.lineno, first)
        else:
            yield range(node.lineno, (node.end_lineno or 0) + 1)
        for decorator in getattr(node, "decorator_list", ()):
            yield range(decorator.lineno, decorator.end_lineno + 1)


def is_same_code(path: str, before: str, after: str) -> bool:
    """But for the white space in docstrings. Raises `Unreadable` if either does not parse."""
    return _dump(path, before) == _dump(path, after)


def _dump(path: str, text: str) -> str:
    module = Module(text, parse(path, text))
    for statement in module.nodes(ast.Expr):
        if (docstring := string_value(statement.value)) is not None:
            statement.value = ast.Constant(" ".join(docstring.split()))
    return ast.dump(module.tree).replace(", kind='u')", ")")
