"""What decorators do to a definition, as its callers see it."""

import ast
import re
from collections.abc import Iterator
from enum import IntEnum

from reviewbot.lang.python.bindings import (
    assigned_value,
    bindings_in,
    class_bindings,
    visible,
)
from reviewbot.lang.python.calls import keeps_keys
from reviewbot.lang.python.classes import header_name
from reviewbot.lang.python.instances import class_of
from reviewbot.lang.python.module import (
    Definition,
    Function,
    Module,
    called_name,
    decorator_names,
    dotted_name,
    parameters,
    uncalled,
)
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.lang.python.returns import alternatives, live, live_function, returned

_KEEPS_ALL = re.compile(
    r"staticmethod|classmethod|abc\.abstractmethod|dataclasses\.dataclass|overrides\.\w+"
    r"|functools\.(cache|lru_cache|total_ordering|wraps)|ray\.(remote|method)"
    r"|(typing|typing_extensions|warnings)\.(final|override|deprecated|no_type_check)"
    r"|torch\.(no_grad|enable_grad|set_grad_enabled|inference_mode|compile|fx\.wrap)"
    r"|torch\.((cuda\.)?amp\.)?(autocast|custom_fwd|custom_bwd)|torch\.(compiler|_dynamo)\.disable"
    r"|torch\.jit\.(script|export|ignore|unused)|torch\.autograd\.function\.once_differentiable"
    r"|torch\.(cuda\.nvtx\.range|(autograd\.)?profiler\.record_function)|nvtx\.annotate"
    r"|tenacity\.retry|backoff\.on_exception|beartype\.beartype|typeguard\.typechecked"
)
_KEEPS_ARGUMENTS = re.compile(r"contextlib\.(async)?contextmanager|[\w.]+\.rank_zero_only")


class Keeps(IntEnum):
    NOTHING = 0  # that can be shown
    ARGUMENTS = 1  # they reach the definition as they were passed
    ALL = 2  # and its result reaches the caller


def decorators(resolver: Resolver, value: Value) -> Iterator[tuple[str, ast.expr]]:
    """Each with the name that it was imported as."""
    assert isinstance(value.node, Definition)
    for node in value.node.decorator_list:
        yield header_name(resolver.tree.module(value.path), value.node, node), node


def decorator(resolver: Resolver, value: Value, name: str) -> ast.expr | None:
    return next((node for each, node in decorators(resolver, value) if each == name), None)


def kept(resolver: Resolver, value: Value) -> Keeps:
    """What all the decorators of a function or a class leave as it is."""
    if not (value.node and value.node.decorator_list):
        return Keeps.ALL
    source, node = live(resolver, value)
    return min(_kept_by(resolver, source, node, each) for each in node.decorator_list)


def decorating_function(resolver: Resolver, source: Source, node: ast.expr) -> Value | None:
    """The repository's function or method that a decorator names."""
    node = uncalled(node)
    found = resolver.evaluate(*source, node)
    if isinstance(found, Value):
        return found if isinstance(found.node, Function) else None
    if not isinstance(node, ast.Attribute):
        return None
    holder = class_of(resolver, source, node.value)
    if holder and isinstance(holder.node, ast.ClassDef):
        for each in class_bindings(holder.node).get(node.attr, ()):
            if isinstance(each.node, Function):
                return Value(holder.path, node.attr, each.node.lineno, each.node)
    return None


def _kept_by(resolver: Resolver, source: Source, target: Definition, node: ast.expr) -> Keeps:
    name = header_name(source.module, target, node)
    if _KEEPS_ALL.fullmatch(name):
        return Keeps.ALL
    if _KEEPS_ARGUMENTS.fullmatch(name):
        return Keeps.ARGUMENTS
    if not (found := decorating_function(resolver, source, node)):
        return Keeps.NOTHING
    (_, module), function = live_function(resolver, found)
    marks = decorator_names(function) - {"staticmethod", "classmethod"}
    if marks == {"contextmanager"} and isinstance(target, Function):
        return Keeps.ALL  # as a decorator, it only runs the call inside itself
    return Keeps.NOTHING if marks else _handed_back(module, function, target)


def _handed_back(module: Module, function: Function, target: Definition) -> Keeps:
    """For a decorator, or a function that makes one."""
    names = [each.arg for each in parameters(function.args) if each.arg not in ("self", "cls")]
    # A class decorator may well call its parameter `cls`.
    given = (names or [each.arg for each in parameters(function.args)] or [""])[0]
    values = (each for value in returned(module, function) for each in alternatives(value))
    found = (_stands_in(module, function, given, target, each) for each in values)
    return min(found, default=Keeps.NOTHING)


def _stands_in(
    module: Module, function: Function, given: str, target: Definition, value: ast.expr
) -> Keeps:
    match value:
        case ast.Call(_, [_, inner]) if called_name(value) == "cast":
            return _stands_in(module, function, given, target, inner)
        case ast.Call(ast.Call(maker), [inner]) if called_name(maker) == "wraps":
            return _stands_in(module, function, given, target, inner)
        case ast.Name(name) if name == given:
            return Keeps.ALL if _is_left_alone(module, function, given) else Keeps.NOTHING
        case ast.Name(name) | ast.Call(ast.Name(name), [ast.Name()], []):
            nodes = [each.node for each in bindings_in(module, function).get(name, ())]
            found = (
                _of_inner(module, each, given, target)
                if isinstance(each, Function)
                else Keeps.NOTHING
                for each in nodes
            )
            return min(found, default=Keeps.NOTHING)
    return Keeps.NOTHING


def _is_left_alone(module: Module, function: Function, given: str) -> bool:
    if len(bindings_in(module, function)[given]) > 1:
        return False
    return not re.search(r"__init__|__new__|setattr|dataclass", module.segment(function))


def _of_inner(module: Module, inner: Function, given: str, target: Definition) -> Keeps:
    """It is a wrapper if it calls what was given, and otherwise the decorator itself."""
    calls = [
        each
        for each in ast.walk(inner)
        if isinstance(each, ast.Call)
        and dotted_name(each.func) == given
        and visible(module, each, given) == visible(module, inner, given)
    ]
    if not calls:
        is_decorator = len(parameters(inner.args)) == 1 and not inner.decorator_list
        return _handed_back(module, inner, target) if is_decorator else Keeps.NOTHING
    if (
        isinstance(target, ast.ClassDef)
        or decorator_names(inner) - {"wraps"}
        or len(visible(module, inner, given) or ()) != 1
        or not _passes_all_on(module, inner, calls)
    ):
        return Keeps.NOTHING
    is_alike = isinstance(inner, ast.FunctionDef) or isinstance(target, ast.AsyncFunctionDef)
    results = [_source_of(module, each) for each in returned(module, inner)]
    is_result = results and all(each in calls for each in results)
    return Keeps.ALL if is_alike and is_result else Keeps.ARGUMENTS


def _passes_all_on(module: Module, wrapper: Function, calls: list[ast.Call]) -> bool:
    spec = wrapper.args
    if not (spec.vararg and spec.kwarg) or spec.kwonlyargs or spec.defaults:
        return False
    own = [each.arg for each in (*spec.posonlyargs, *spec.args)]
    passed = [*own, f"*{spec.vararg.arg}", f"**{spec.kwarg.arg}"]
    if any([*map(ast.unparse, (*call.args, *call.keywords))] != passed for call in calls):
        return False
    names = bindings_in(module, wrapper)
    return len(names[spec.vararg.arg]) == 1 and keeps_keys(module, wrapper, spec.kwarg.arg)


def _source_of(module: Module, value: ast.expr) -> ast.expr:
    value = assigned_value(module, value)
    return value.value if isinstance(value, ast.Await) else value
