"""The one class that an annotation names."""

import ast

from reviewbot.errors import Unreadable
from reviewbot.lang.python.module import dotted_name, last_name
from reviewbot.lang.python.syntax import parse

_WRAPPERS = ("Optional", "Final", "ClassVar", "Annotated")
_COLLECTIONS = ("list", "sequence", "iterable", "iterator", "collection", "set", "deque")


def named_class(annotation: ast.expr, *, is_item: bool = False) -> tuple[str, bool] | None:
    """Its dotted name, and whether it stands for a handle of Ray's to one. None is set aside.

    With `is_item`, it is the `C` of `list[C]` and the like.
    """
    match _unwrapped(annotation):
        case ast.Subscript(_, ast.Tuple([item, ast.Constant(value)])) if is_item and value is ...:
            return named_class(item)
        case ast.Subscript(outer, item) if is_item and last_name(outer).lower() in _COLLECTIONS:
            return named_class(item)
        case _ if is_item:
            return None
        case ast.Subscript(outer, actor) if last_name(outer) in ("ActorHandle", "ActorProxy"):
            inner = named_class(actor)
            return inner and (inner[0], True)
        case ast.Subscript(node) | node:
            dotted = dotted_name(node)
    return (dotted, False) if dotted else None


def _unwrapped(annotation: ast.expr) -> ast.expr:
    match annotation:
        case ast.BinOp(one, ast.BitOr(), ast.Constant(None)):
            return _unwrapped(one)
        case ast.BinOp(ast.Constant(None), ast.BitOr(), one):
            return _unwrapped(one)
        case ast.Subscript(outer, ast.Tuple([one, *_]) | one) if last_name(outer) in _WRAPPERS:
            return _unwrapped(one)
        case ast.Subscript(outer, ast.Tuple([one, ast.Constant(None)])):
            return _unwrapped(one) if last_name(outer) == "Union" else annotation
        case ast.Constant(str(text)):
            try:
                body = parse("", text.strip()).body
            except Unreadable:  # prose
                return annotation
            if len(body) == 1 and isinstance(body[0], ast.Expr):
                return _unwrapped(body[0].value)
    return annotation
