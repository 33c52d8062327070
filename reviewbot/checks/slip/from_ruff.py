"""The slips for which ruff has a check. Some of its checks go further, and are narrowed here."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from reviewbot.checks.slip.slip import Slip, literal_text, shown
from reviewbot.checks.slip.strings import lacks_comma
from reviewbot.errors import Failure, Unreadable
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.module import Module, per_module
from reviewbot.lang.python.resolver import Resolver, Source
from reviewbot.linters import bare_ruff
from reviewbot.rule import Context


class _Meaning(NamedTuple):
    summary: str  # which follows the code
    fix: str
    raises: bool = False


_BAD_FORMAT = _Meaning("raises, since its format is wrong", "Match the fields to the values.", True)
_MEANINGS = {
    **dict.fromkeys(("F501", "F502", "F503", "F505", "F506", "F507", "F508"), _BAD_FORMAT),
    **dict.fromkeys(("F509", "F521", "F524", "F525", "PLE1307"), _BAD_FORMAT),
    "F523": _Meaning("drops a value for which it has no field", "Add a `{}` for it."),
    "F631": _Meaning("tests a tuple, so it cannot fail", "Take the message out of the brackets."),
    "F632": _Meaning("compares identity, which an equal value may not share", "Compare by value."),
    "F634": _Meaning("is a tuple, so it is always true", "Remove the comma."),
    "F901": _Meaning("is no exception, so raising it fails", "Raise `NotImplementedError`."),
    "B002": _Meaning("changes nothing", "Write `+= 1` or `-= 1`."),
    "B015": _Meaning("compares, and drops the answer", "Put `assert` before it, or assign."),
    "B016": _Meaning("is no exception, so raising it fails", "Pass it to an exception's class."),
    "B025": _Meaning("is caught by an earlier clause", "Merge the two clauses."),
    "B032": _Meaning("annotates, and assigns nothing", "Write `=` for `:`."),
    "B034": _Meaning("passes its flags as a count", "Pass them as `flags=`."),
    "B035": _Meaning("is the key of every item, so only the last is kept", "Compute the key."),
    "ISC004": _Meaning("is one string, for lack of a comma", "Add the comma."),
    "PGH005": _Meaning("checks nothing of the mock", "Call one of its `assert_` methods."),
    "PLE0101": _Meaning("gives `__init__` a result, which raises", "Return nothing.", True),
    "PLE0643": _Meaning("is out of range, so it raises", "Correct the index.", True),
    "PLW0128": _Meaning("is assigned twice at once, so one value is lost", "Rename one."),
    "PLW0129": _Meaning("is what the `assert` tests, so it cannot fail", "Add the condition."),
    "PLW0177": _Meaning("equals nothing, not even itself", "Use `isnan`."),
    "PLW0245": _Meaning("lacks its brackets, so it raises", "Write `super()`.", True),
    "PLW0711": _Meaning("catches only one of these", "List them in a tuple."),
    "PLW1501": _Meaning("is no mode of a file, so it raises", "Correct the mode.", True),
    "RUF016": _Meaning("cannot be an index, so it raises", "Use an integer.", True),
    "RUF024": _Meaning("gives every key the same object", "Use a dict comprehension."),
    "RUF026": _Meaning("sets a key, and no default", "Pass the factory by position."),
    "RUF034": _Meaning("gives the same value either way", "Correct one of the two."),
    "RUF040": _Meaning("is the message of the `assert`, and is not compared", "Write `==`."),
}
CODES = tuple(_MEANINGS)
_HARMLESS_IN_TESTS = ("F632", "RUF034")
_MARKED: tuple[type[ast.expr | ast.stmt], ...] = (
    *(ast.IfExp, ast.BoolOp, ast.Compare, ast.BinOp, ast.UnaryOp, ast.Call, ast.Attribute),
    *(ast.Subscript, ast.Tuple, ast.JoinedStr, ast.Constant, ast.Name),
    *(ast.Assert, ast.AnnAssign, ast.Return),
)


def read_together(context: Context) -> None:
    """One process for all the changed files. What fails here fails again for its own file."""
    paths = []
    for path in (file.new_file for file in context.change.changed(".py", ".pyi")):
        with suppress(Unreadable):
            if path and not context.is_excluded(path) and context.head.text(path):
                paths.append(path)
    with suppress(Failure):
        bare_ruff.shared(context.head, paths, CODES)


def slips(resolver: Resolver, source: Source) -> Iterator[Slip]:
    path, module = source
    for remark in bare_ruff.shared(resolver.tree.snapshot, [path], CODES)[path]:
        kind = remark.code or ""
        if kind not in _MEANINGS or (kind in _HARMLESS_IN_TESTS and is_test_code(path)):
            continue
        if (node := _node_at(module, remark)) and _holds(module, kind, node):
            summary, fix, raises = _MEANINGS[kind]
            effect = f"ruff {kind}: {remark.message.rstrip('.')}."
            yield Slip(kind, node, f"{shown(module, node)} {summary}.", effect, fix, raises)


def _node_at(module: Module, remark: bare_ruff.Remark) -> ast.expr | ast.stmt | None:
    """The node that ruff marks, or else the smallest around it."""
    start, end = (
        (line, len(module.lines[line - 1][:column].encode()))
        for line, column in ((remark.line, remark.column), (remark.end_line, remark.end_column))
    )
    around = [
        each
        for each in _nodes_by_line(module).get(remark.line, ())
        if (each.lineno, each.col_offset) <= start and end <= (each.end_lineno, each.end_col_offset)
    ]
    return min(around, key=lambda each: len(module.segment(each)), default=None)


@per_module
def _nodes_by_line(module: Module) -> dict[int, list[ast.expr | ast.stmt]]:
    found: dict[int, list[ast.expr | ast.stmt]] = {}
    for node in module.nodes(*_MARKED):
        if not isinstance(module.parent(node), ast.JoinedStr):
            found.setdefault(node.lineno, []).append(node)
    return found


def _holds(module: Module, kind: str, node: ast.expr | ast.stmt) -> bool:
    match kind, node:
        case "B015", _:  # in a `try`, it asks whether two things can be compared
            return not isinstance(module.parent(module.parent(node) or node), ast.Try)
        case "B034", ast.Call(args=[*_, last]):
            return bool(re.search(r"\bre\.[A-Z]", ast.unparse(last)))
        case "ISC004", _:
            return lacks_comma(module, node)
        case "PLW0128", ast.Name(name):
            return name.lower() not in ("dummy", "ignored", "unused")
        case "PLW0129", _:
            return bool(literal_text(node))
        case "PLW0711", _:  # the second is a kind of the first
            return ast.unparse(node) != "ImportError or ModuleNotFoundError"
        case "RUF034", ast.IfExp(body=ast.Constant(int() | float() as number)):
            return isinstance(number, bool)  # equal numbers are two settings that await tuning
        case "RUF040", ast.Constant(value):
            return value is not None
    return True
