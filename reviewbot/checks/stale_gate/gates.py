"""Gates: the terms of a condition that test one attribute, key or environment variable."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from reviewbot.lang.layout import is_test_code, is_vendored
from reviewbot.lang.python.bindings import origin, sole_assignment
from reviewbot.lang.python.mentions import words_of
from reviewbot.lang.python.module import Module, keyword_value, last_name, per_module, string_value
from reviewbot.prose import code
from reviewbot.rule import Context

Branch = ast.If | ast.IfExp | ast.While | ast.Assert
Kind = Literal["attribute", "key", "environment variable"]
SETTINGS = words_of("cfg config conf args arguments opts options settings flags hparams")

# Each comparison's positive form, and whether it is the inverse of that. "Is set" is positive.
_POSITIVE_FORMS: dict[type[ast.cmpop], tuple[type[ast.cmpop], bool]] = {
    ast.NotEq: (ast.Eq, True),
    ast.Is: (ast.NotEq, True),
    ast.IsNot: (ast.NotEq, False),
    ast.NotIn: (ast.In, True),
    ast.LtE: (ast.Gt, True),
    ast.Lt: (ast.GtE, True),
}
_COMPLAINTS = ("warn", "error", "exit")
_MESSAGES = (*_COMPLAINTS, "log", "print", "info", "debug")
_MAX_DEPTH = 12


class Read(NamedTuple):
    """An expression that looks up a value by name."""

    kind: Kind
    name: str
    receiver: ast.expr
    node: ast.expr
    fallback: ast.expr | None  # the result where the name is absent; None if that raises


class Gate(NamedTuple):
    branch: Branch
    term: ast.expr  # as written in the condition, without `not`
    positive: bool  # False where a `not` of the condition applies to the term
    read: Read
    alias: ast.Assign | ast.AnnAssign | None  # where the term is read through a variable
    comparison: tuple[type[ast.cmpop], ast.expr] | None  # in its positive form
    inverted: bool  # the term is true where the read, or its comparison, is false
    converted: bool  # the value goes through a call such as `int` or `.lower`


@per_module
def gates(module: Module) -> list[Gate]:
    branches: list[Branch] = module.nodes(ast.If, ast.IfExp, ast.While, ast.Assert)
    found = (_gate(module, each, *term) for each in branches for term in terms(each.test))
    return sorted(filter(None, found), key=lambda gate: gate.term.lineno)


def _gate(module: Module, branch: Branch, term: ast.expr, positive: bool) -> Gate | None:
    node, alias, comparison, inverted, converted = term, None, None, False, False
    while (read := read_of(module, node)) is None:
        match node:
            case ast.Name() if alias is None:
                alias = sole_assignment(module, node)
                if alias is None or alias.value is None:
                    return None
                node = alias.value
            case ast.UnaryOp(op=ast.Not(), operand=node) if comparison is None:
                inverted = not inverted
            case ast.NamedExpr(value=node):
                pass
            case ast.Compare(left=node, ops=[op], comparators=[other]) if comparison is None:
                form, is_inverse = _POSITIVE_FORMS.get(type(op), (type(op), False))
                comparison, inverted = (form, other), inverted != is_inverse
            case ast.Call(func=ast.Name(id="bool" | "int" | "str" as name), args=[node]):
                converted |= name != "bool" or comparison is not None
            case ast.Call(func=ast.Attribute(value=node, attr="lower" | "upper" | "strip")):
                converted = True
            case _:
                return None
    inverted ^= isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.NotIn)
    return Gate(branch, term, positive, read, alias, comparison, inverted, converted)


def read_of(module: Module, node: ast.AST | None) -> Read | None:
    """`"key" not in options` counts as the same read as `"key" in options`."""
    kind: Kind = "key"
    fallback: ast.expr | None = None
    match node:
        case ast.Attribute(value=receiver, attr=attribute, ctx=ast.Load()):
            return Read("attribute", attribute, receiver, node, None)
        case ast.Subscript(value=receiver, slice=key, ctx=ast.Load()):
            pass
        case ast.Compare(left=key, ops=[ast.In() | ast.NotIn()], comparators=[receiver]):
            fallback = ast.Constant(False)
        case ast.Call(func=ast.Name(id="hasattr"), args=[receiver, key]):
            kind, fallback = "attribute", ast.Constant(False)
        case ast.Call(func=ast.Name(id="getattr"), args=[receiver, key, *rest]):
            kind, fallback = "attribute", rest[0] if rest else None
        case ast.Call(func=ast.Attribute(value=receiver, attr="pop"), args=[key, *_]):
            fallback = _default(node)
        case ast.Call(func=ast.Attribute(value=receiver, attr="get"), args=[key, *_]):
            fallback = _default(node) or ast.Constant(None)
        case ast.Call(func=receiver, args=[key, *_]) if origin(module, receiver) == "os.getenv":
            kind, fallback = "environment variable", _default(node) or ast.Constant(None)
        case _:
            return None
    if not (name := string_value(key)):
        return None
    if origin(module, receiver) == "os.environ":
        kind = "environment variable"
    return Read(kind, name, receiver, node, fallback)


def _default(call: ast.Call) -> ast.expr | None:
    return call.args[1] if len(call.args) > 1 else keyword_value(call, "default")


def access_path(module: Module, node: ast.expr) -> list[str]:
    """["self", "cfg", "packing"] for `self.cfg.get("packing", {})`, also through variables."""
    path: list[str] = []
    for _ in range(_MAX_DEPTH):
        if read := read_of(module, node):
            path.insert(0, read.name)
            node = read.receiver
            continue
        match node:
            case ast.Call(func=node) | ast.Subscript(value=node) | ast.BoolOp(values=[node, *_]):
                pass
            case ast.Name(id=name):
                statement = sole_assignment(module, node)
                if not (statement and statement.value and read_of(module, statement.value)):
                    return [name, *path]
                node = statement.value
            case _:
                break
    return path


def terms(test: ast.expr, positive: bool = True) -> Iterator[tuple[ast.expr, bool]]:
    """What `and`, `or` and `not` combine, each with whether it counts for the condition."""
    if isinstance(test, ast.BoolOp):
        for value in test.values:
            yield from terms(value, positive)
    elif isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        yield from terms(test.operand, not positive)
    else:
        yield test, positive


def branch_of(module: Module, term: ast.expr) -> Branch | None:
    """The branch whose condition has this term."""
    branch = next((each for each in module.ancestors(term) if isinstance(each, Branch)), None)
    return branch if branch and term in dict(terms(branch.test)) else None


def only_complains(branch: Branch) -> bool:
    """Whether all that the branch does is raise, exit or warn."""
    if not isinstance(branch, ast.If):
        return isinstance(branch, ast.Assert)
    *before, last = branch.body
    complains = isinstance(last, ast.Raise) or is_message(last, _COMPLAINTS)
    return complains and not branch.orelse and all(map(is_message, before))


def is_message(node: ast.AST, verbs: tuple[str, ...] = _MESSAGES) -> bool:
    """A call that prints, logs, warns or exits, or a statement that is one."""
    call = node.value if isinstance(node, ast.Expr) else node
    return isinstance(call, ast.Call) and last_name(call.func).startswith(verbs)


def is_own_code(context: Context, path: str) -> bool:
    """Whether a gate in this file is the maintainers' to act on."""
    return not (is_test_code(path) or is_vendored(path) or context.is_excluded(path))


def surplus_lines(lines: Sequence[str], others: Sequence[str]) -> dict[int, str]:
    """The code that occurs more often here than there, so that moving or indenting is nothing."""
    texts = [line.strip() for line in lines]
    surplus = Counter(texts) - Counter(line.strip() for line in others)
    return {n: text for n, text in enumerate(texts, 1) if text in surplus and text[:1] not in "#"}


def mentions(text: str, word: str) -> bool:
    return word in text and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) is not None


def comment_above(module: Module, node: ast.stmt | ast.expr) -> str:
    above = map(str.strip, reversed(module.lines[: node.lineno - 1]))
    comment = [line.lstrip("# ") for line in takewhile(lambda line: line.startswith("#"), above)]
    return " ".join(reversed(comment))


def written(module: Module, node: ast.expr) -> str:
    """On one line: as its author wrote it, if it fitted there."""
    return module.segment(node) if node.lineno == node.end_lineno else ast.unparse(node)


def quoted(module: Module, node: ast.expr, prefix: str = "") -> str:
    return code(prefix + written(module, node))
