"""Evaluate a small subset of Python's expressions, from text that is not trusted.

It has numbers, strings, lists, names, subscripts, arithmetic, comparisons, `and`, `or`, `not`,
`a if b else c`, and calls of the functions that the caller supplies. It has no attributes, loops or
definitions, so each node is visited at most once, and no operator can build a large value.
"""

import ast
import operator
import warnings
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

MAX_CHARACTERS = 4_000
MAX_DEPTH = 50
MAX_INTEGER_BITS = 1_024

Functions = Mapping[str, Callable[..., Any]]

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_UNARY: dict[type, Callable[[Any], Any]] = {
    ast.Not: operator.not_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, container: item in container,
    ast.NotIn: lambda item, container: item not in container,
}
_ALLOWED = {
    *(ast.Constant, ast.Name, ast.Load, ast.List, ast.Tuple, ast.Subscript, ast.Slice),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.And, ast.Or, ast.Compare, ast.IfExp),
    *(ast.Call, ast.keyword, *_ARITHMETIC, *_UNARY, *_COMPARISONS),
}


class ExpressionError(ValueError):
    """The text is not in the language, or has no value for the names given."""


class Expression:
    """Parsed and checked once, to be evaluated many times. Raises `ExpressionError`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.names: set[str] = set()  # the variables that it mentions
        self.functions: set[str] = set()  # the functions that it calls
        if len(text) > MAX_CHARACTERS:
            raise ExpressionError(f"it is longer than {MAX_CHARACTERS:,} characters")
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(text.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            problem = getattr(error, "msg", None) or "it cannot be parsed"
            raise ExpressionError(f"it is not an expression: {problem}") from None
        self._admit(self.tree, 0)

    def evaluate(self, names: Mapping[str, Any], functions: Functions | None = None) -> Any:
        return evaluate(self.tree, names, functions)

    def _admit(self, node: ast.AST, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise ExpressionError(f"it nests more than {MAX_DEPTH} levels deep")
        children = list(ast.iter_child_nodes(node))
        match node:
            case ast.Name(name):
                self.names.add(name)
            case ast.Call(ast.Name(name), _, keywords):
                if len({keyword.arg for keyword in keywords} - {None}) < len(keywords):
                    raise ExpressionError("each keyword must be written out, and only once")
                self.functions.add(name)
                del children[0]
            case ast.Call():
                raise ExpressionError("only a plain name can be called")
            case ast.Constant(value):
                if not isinstance(value, int | float | str | None):
                    raise ExpressionError(f"{type(value).__name__} values are not allowed")
                _bounded(value)
            case _ if type(node) not in _ALLOWED:
                raise ExpressionError(f"{type(node).__name__} syntax is not allowed")
        for child in children:
            self._admit(child, depth + 1)


@lru_cache(maxsize=1_024)
def parse(text: str) -> Expression:
    return Expression(text)


def evaluate(node: ast.expr, names: Mapping[str, Any], functions: Functions | None = None) -> Any:
    """The value of an `Expression`'s tree, or of a part of it.

    Names are looked up only when they are needed. Errors of arithmetic, lookup, type and value
    become `ExpressionError`; any other that `names` or a function raises is passed on.
    """
    try:
        return _value(node, names, functions or {})
    except ExpressionError:
        raise
    except KeyError as error:
        raise ExpressionError(f"there is no key {error}") from None
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise ExpressionError(str(error)) from None


def calculate(sign: ast.operator, left: Any, right: Any) -> Any:
    """One step of arithmetic, on numbers only: `"a" * n` and `"%9d" % n` have no bound."""
    if type(sign) not in _ARITHMETIC:
        raise ExpressionError(f"{type(sign).__name__} syntax is not allowed")
    for operand in (left, right):
        if not isinstance(operand, int | float):
            raise ExpressionError(f"arithmetic needs numbers, not {type(operand).__name__}")
    is_exact_power = isinstance(sign, ast.Pow) and type(left) is type(right) is int
    if is_exact_power and (abs(left).bit_length() - 1) * right > MAX_INTEGER_BITS:
        raise ExpressionError("a number is too large")
    try:
        return _bounded(_ARITHMETIC[type(sign)](left, right))
    except OverflowError:
        raise ExpressionError("a number is too large") from None
    except ZeroDivisionError:
        raise ExpressionError("division by zero") from None


def _bounded(value: Any) -> Any:
    if isinstance(value, complex):
        raise ExpressionError("a result is not a real number")
    if isinstance(value, int) and value.bit_length() > MAX_INTEGER_BITS:
        raise ExpressionError("a number is too large")
    return value


def _value(node: ast.expr, names: Mapping[str, Any], functions: Functions) -> Any:
    def of(part: ast.expr | None) -> Any:
        return None if part is None else _value(part, names, functions)

    match node:
        case ast.Name(name):
            try:
                return names[name]
            except KeyError:
                raise ExpressionError(f"the name {name!r} is not defined") from None
        case ast.Constant(value):
            return value
        case ast.List(items) | ast.Tuple(items):
            return [of(item) for item in items]
        case ast.Subscript(container, index):
            return of(container)[of(index)]
        case ast.Slice(lower, upper, step):
            return slice(of(lower), of(upper), of(step))
        case ast.BinOp(left, sign, right):
            return calculate(sign, of(left), of(right))
        case ast.UnaryOp(unary, operand):
            return _UNARY[type(unary)](of(operand))
        case ast.BoolOp(connective, operands):
            for operand in operands[:-1]:
                if bool(result := of(operand)) == isinstance(connective, ast.Or):
                    return result
            return of(operands[-1])
        case ast.Compare(first, comparisons, others):
            previous = of(first)
            for comparison, other in zip(comparisons, others, strict=True):
                if not _COMPARISONS[type(comparison)](previous, previous := of(other)):
                    return False
            return True
        case ast.IfExp(test, body, otherwise):
            return of(body if of(test) else otherwise)
        case ast.Call(ast.Name(name), arguments, keywords) if name in functions:
            named = {str(keyword.arg): of(keyword.value) for keyword in keywords}
            return functions[name](*map(of, arguments), **named)
        case ast.Call(ast.Name(name)):
            raise ExpressionError(f"the function {name!r} is not defined")
    raise ExpressionError(f"{type(node).__name__} syntax is not allowed")
