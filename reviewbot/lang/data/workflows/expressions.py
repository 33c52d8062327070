"""The syntax of Actions expressions. Names are lower-cased, since Actions ignores their case."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

STATUS_FUNCTIONS = ("success", "always", "failure", "cancelled")
_MAX_DEPTH = 50  # the runner's own limit
_TOKEN = re.compile(
    r"""\s*(?:(?P<string>'(?:[^']|'')*')
    |(?P<number>[+-]?(?:0x[0-9a-fA-F]+|[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?))
    |(?P<name>[A-Za-z_][\w-]*)
    |(?P<mark>&&|\|\||[=!<>]=|[!<>()\[\].,*]))""",
    re.VERBOSE,
)
# It gives up at the next opening, or each one that is never closed would read to the end.
_EMBEDDED = re.compile(r"\$\{\{((?:'[^']*'|[^'}$]|\$(?!\{\{)|\}(?!\}))*+)\}\}")
_KEYWORDS = {"true": True, "false": False, "null": None}
_LOOSEST_FIRST = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="))


class BadExpression(ValueError):
    pass


@dataclass(frozen=True)
class Literal:
    value: str | float | bool | None


@dataclass(frozen=True)
class Path:
    """`root.a['b'].*`: a context, or properties of any other expression."""

    root: "str | Expression"
    keys: "tuple[Expression, ...]"  # the filter `*` is Literal("*")


@dataclass(frozen=True)
class Call:
    name: str
    arguments: "tuple[Expression, ...]"
    source: str  # as written, up to the closing bracket


@dataclass(frozen=True)
class Operation:
    operator: str
    operands: "tuple[Expression, ...]"  # one for `!`; two or more, left to right, for the rest


Expression = Literal | Path | Call | Operation


def split_template(text: str) -> list[str]:
    """Plain text at the even places, and the source of each `${{ }}` at the odd ones."""
    return _EMBEDDED.split(text)


@lru_cache(maxsize=2048)
def parse(source: str) -> Expression:
    """Raises `BadExpression`."""
    parser = _Parser(source)
    expression = parser.expression(0)
    parser.expect("")
    return expression


def parsed(source: str) -> Expression | None:
    try:
        return parse(source)
    except BadExpression:
        return None


def names(expression: Expression) -> tuple[str, ...]:
    """A context and its keys, as far as they are spelled out. Nothing for anything else."""
    if not (isinstance(expression, Path) and isinstance(expression.root, str)):
        return ()
    found = [expression.root]
    for key in expression.keys:
        if not (isinstance(key, Literal) and isinstance(key.value, str)) or key.value == "*":
            break
        found.append(key.value.lower())
    return tuple(found)


def walk(expression: Expression) -> Iterator[Expression]:
    yield expression
    children: tuple[Expression, ...] = ()
    match expression:
        case Path(root, keys):
            children = keys if isinstance(root, str) else (root, *keys)
        case Call(_, operands, _) | Operation(_, operands):
            children = operands
    for child in children:
        yield from walk(child)


class _Parser:
    def __init__(self, source: str) -> None:
        self.source = source.rstrip()
        self.kind = self.text = ""
        self.start = self.end = 0
        self.advance()

    def advance(self) -> str:
        taken = self.text
        if match := _TOKEN.match(self.source, self.end):
            self.kind = match.lastgroup or ""
            self.text, (self.start, self.end) = match[self.kind], match.span(self.kind)
        elif self.end < len(self.source):
            raise BadExpression(f"unexpected {self.source[self.end :].strip()[:20]}")
        else:
            self.kind = self.text = ""
        return taken

    def accept(self, text: str) -> bool:
        return self.text == text and self.advance() == text

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise BadExpression(f"unexpected {self.text or 'end'}")

    def expression(self, depth: int, level: int = 0) -> Expression:
        if level == len(_LOOSEST_FIRST):
            return self.unary(depth)
        left = self.expression(depth, level + 1)
        while (operator := self.text) in _LOOSEST_FIRST[level]:
            operands = [left]
            while self.accept(operator):
                operands.append(self.expression(depth, level + 1))
            left, depth = Operation(operator, tuple(operands)), depth + 1
        return left

    def unary(self, depth: int) -> Expression:
        if depth > _MAX_DEPTH:
            raise BadExpression("it nests too deeply")
        if self.accept("!"):
            return Operation("!", (self.unary(depth + 1),))
        root = self.primary(depth + 1)
        keys: list[Expression] = []
        while self.text in (".", "["):
            if self.advance() == "[":
                keys.append(Literal("*") if self.accept("*") else self.expression(depth + 1))
                self.expect("]")
            elif self.kind == "name" or self.text == "*":
                keys.append(Literal(self.advance().lower()))
            else:
                raise BadExpression(f"unexpected {self.text or 'end'}")
        return Path(root, tuple(keys)) if keys or isinstance(root, str) else root

    def primary(self, depth: int) -> "str | Expression":
        kind, start, text = self.kind, self.start, self.advance()
        if kind == "string":
            return Literal(text[1:-1].replace("''", "'"))
        if kind == "number":
            return Literal(float.fromhex(text[:200]) if "x" in text else float(text))
        if text == "(":
            inner = self.expression(depth)
            self.expect(")")
            return inner
        if kind != "name":
            raise BadExpression(f"unexpected {text or 'end'}")
        if not self.accept("("):
            return Literal(_KEYWORDS[text]) if text in _KEYWORDS else text.lower()
        arguments: list[Expression] = []
        while self.text != ")":
            if arguments:
                self.expect(",")
            arguments.append(self.expression(depth))
        call = Call(text.lower(), tuple(arguments), self.source[start : self.end])
        self.advance()
        return call
