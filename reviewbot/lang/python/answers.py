"""Keep what was worked out about syntax trees, without keeping the trees past their budget."""

import ast
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, Generic, TypeVar, TypeVarTuple
from weakref import WeakKeyDictionary, WeakValueDictionary

from reviewbot.lang.python.module import Module, per_module

if TYPE_CHECKING:
    from reviewbot.lang.python.resolver import Resolver, Source

T = TypeVar("T")
Key = TypeVar("Key")
Args = TypeVarTuple("Args")


class Answers(Generic[Key, T]):
    """One that has a `node` is kept only while something else holds it, such as its module."""

    def __init__(self) -> None:
        self._plain: dict[Key, T] = {}
        self._with_node: WeakValueDictionary[Key, T] = WeakValueDictionary()

    def __getitem__(self, key: Key) -> T:
        return self._plain[key] if key in self._plain else self._with_node[key]

    def __setitem__(self, key: Key, answer: T) -> None:
        (self._with_node if getattr(answer, "node", None) else self._plain)[key] = answer


def per_class(compute: Callable[[ast.ClassDef, *Args], T]) -> Callable[[ast.ClassDef, *Args], T]:
    """For a caller that does not hold the module. The fact must not refer to the class itself."""
    by_class: WeakKeyDictionary[ast.ClassDef, dict[object, T]] = WeakKeyDictionary()

    @wraps(compute)
    def kept(node: ast.ClassDef, *args: *Args) -> T:
        known = by_class.setdefault(node, {})
        if args not in known:
            known[args] = compute(node, *args)
        return known[args]

    return kept


def per_node(
    compute: Callable[["Resolver", "Source", ast.expr], T],
) -> Callable[["Resolver", "Source", ast.expr], T]:
    """Keep the answer about an expression, since several rules ask about the same ones."""

    @wraps(compute)
    def kept(resolver: "Resolver", source: "Source", node: ast.expr) -> T:
        known: dict[object, T] = _by_resolver(source.module).setdefault(resolver, {})
        key = (compute, source.path, node)
        if key not in known:
            known[key] = compute(resolver, source, node)
        return known[key]

    return kept


@per_module
def _by_resolver(_: Module) -> "WeakKeyDictionary[Resolver, dict[object, Any]]":
    return WeakKeyDictionary()
