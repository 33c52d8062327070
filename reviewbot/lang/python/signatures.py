"""The parameters that a call's target takes. None stands for a target that cannot be known."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from reviewbot.lang.python.bindings import class_bindings, effective
from reviewbot.lang.python.calls import Parameters
from reviewbot.lang.python.classes import (
    Ancestor,
    class_value,
    header_name,
    linearize,
    receiver,
    subclasses,
)
from reviewbot.lang.python.module import Definition, Function, Module, called_name, last_name
from reviewbot.lang.python.resolver import Resolver, Value

_KEEPS_SIGNATURE = re.compile(
    r"staticmethod|classmethod|abc\.abstractmethod|functools\.(cache|lru_cache|total_ordering)"
    r"|contextlib\.(async)?contextmanager|dataclasses\.dataclass"
    r"|(typing|typing_extensions|warnings)\.(final|override|deprecated|no_type_check)"
    r"|torch\.(no_grad|enable_grad|inference_mode|compile|compiler\.disable|cuda\.nvtx\.range)"
)
# Bases that bring no methods, fields or way of construction of their own.
_EMPTY_BASE = re.compile(r"object|abc\.ABC|typing(_extensions)?\.(Generic|Protocol)")
# Bases that leave a subclass's own `__init__` in charge.
_PLAIN_BASE = re.compile(
    r"torch\.nn\.(modules\.(module\.)?)?Module|torch\.utils\.data\.(Iterable)?Dataset"
    r"|torch\.optim\.(optimizer\.)?Optimizer|Exception|(Runtime|Value)Error"
)


@dataclass(frozen=True)
class Signature:
    target: Value  # the function, or the class whose fields these are
    label: str
    parameters: Parameters
    # For a call through `self`, `cls` or `super()`: the class that it is written in.
    receiver: Value | None = None
    declared_in: Mapping[str, Value] = field(default_factory=dict)  # the class of each field

    def accepts(self, keyword: str) -> bool:
        return self.parameters.takes_any or keyword in self.parameters.keywords


@lru_cache(maxsize=1)  # a call's keywords are asked about one after another
def signature(resolver: Resolver, path: str, module: Module, callee: ast.expr) -> Signature | None:
    holder = callee.value if isinstance(callee, ast.Attribute) else callee
    if owner := receiver(module, holder, is_called=holder is callee):
        cls = class_value(path, owner)
        # Most calls are to a method of the class itself, so its ancestors need not be read.
        is_own = holder is not callee and not isinstance(holder, ast.Call)
        is_own = is_own and last_name(callee) in class_bindings(owner)
        found = _through(resolver, [cls] if is_own else linearize(resolver, cls), cls, callee)
        return found and replace(found, receiver=cls)
    target = resolver.evaluate(path, module, callee)
    if isinstance(target, Value) and isinstance(target.node, Function):
        return _of_function(resolver, target, target.name, is_bound=False)
    if isinstance(target, Value) and isinstance(target.node, ast.ClassDef):
        return _constructor(resolver, linearize(resolver, target))
    if isinstance(callee, ast.Attribute):
        outer = resolver.evaluate(path, module, holder)
        if isinstance(outer, Value) and isinstance(outer.node, ast.ClassDef):
            return _method(resolver, linearize(resolver, outer), callee.attr, on_class=True)
    return None


def method_of(resolver: Resolver, cls: Value, name: str) -> Signature | None:
    """As an instance of exactly this class has it."""
    return _method(resolver, linearize(resolver, cls), name)


def may_dispatch_elsewhere(
    resolver: Resolver, found: Signature, callee: ast.expr, keyword: str
) -> bool:
    """Whether a subclass, or an attribute of the instance, may take the keyword after all."""
    if (cls := found.receiver) is None:
        return False
    node = found.target.node
    if node and any(called_name(each) == "abstractmethod" for each in node.decorator_list):
        return True
    name = called_name(callee)
    assigned = re.compile(rf"\bself\.{name}\s*(?::[^=\n]+)?=[^=]|setattr\(\s*self,\s*.{name}\b")
    for order in (linearize(resolver, cls), *subclasses(resolver, cls)):
        other = _through(resolver, order, cls, callee)
        paths = {each.path for each in order if isinstance(each, Value)}
        if other is None or other.accepts(keyword):
            return True
        if any(assigned.search(resolver.tree.text(path)) for path in paths):
            return True
    return False


def keywords_of(function: Function) -> tuple[str, ...]:
    return tuple(each.arg for each in (*function.args.args, *function.args.kwonlyargs))


def fields_of(node: ast.ClassDef) -> Iterator[tuple[str, bool]]:
    """Each annotated name of a class, and whether a generated `__init__` would take it."""
    for name, bindings in class_bindings(node).items():
        for statement in (each.statement for each in bindings):
            if isinstance(statement, ast.AnnAssign):
                annotation = statement.annotation
                kind = last_name(
                    annotation.value if isinstance(annotation, ast.Subscript) else annotation
                )
                yield (
                    name,
                    kind not in ("ClassVar", "KW_ONLY") and not _has_no_init(statement.value),
                )


def _has_no_init(call: ast.expr | None) -> bool:
    return isinstance(call, ast.Call) and any(
        each.arg == "init" and isinstance(each.value, ast.Constant) and not each.value.value
        for each in call.keywords
    )


def _through(
    resolver: Resolver, order: Sequence[Ancestor], cls: Value, callee: ast.expr
) -> Signature | None:
    if not isinstance(callee, ast.Attribute):
        return _constructor(resolver, order)
    if isinstance(callee.value, ast.Call):
        order = order[order.index(cls) + 1 :]
    return _method(resolver, order, callee.attr)


def _constructor(resolver: Resolver, order: Sequence[Ancestor]) -> Signature | None:
    cls = order[0]
    assert isinstance(cls, Value) and isinstance(cls.node, ast.ClassDef)
    if order[1:] == ["typing.NamedTuple"] and not cls.node.decorator_list:
        return Signature(cls, cls.name, _of_fields([name for name, _ in fields_of(cls.node)]))
    for each in order:
        if isinstance(each, str):
            if not (_EMPTY_BASE.fullmatch(each) or _PLAIN_BASE.fullmatch(each)):
                return None
            continue
        assert isinstance(each.node, ast.ClassDef)
        if (
            not _is_undisguised(resolver, each)
            or any(last_name(keyword.value) != "ABCMeta" for keyword in each.node.keywords)
            or class_bindings(each.node).keys() & {"__new__", "__init_subclass__"}
        ):
            return None
    found = _method(resolver, order, "__init__")
    return found and replace(found, label=cls.name)


def _method(
    resolver: Resolver, order: Sequence[Ancestor], name: str, *, on_class: bool = False
) -> Signature | None:
    for cls in order:
        if isinstance(cls, str):
            if _EMPTY_BASE.fullmatch(cls):
                continue
            return None
        assert isinstance(cls.node, ast.ClassDef)
        label = f"{cls.name}.{name}"
        if bindings := class_bindings(cls.node).get(name):
            binding = effective(bindings)
            if not (binding and isinstance(binding.node, Function)):
                return None
            if name == "__init__" and not _is_undisguised(resolver, cls):
                return None
            method = Value(cls.path, name, binding.node.lineno, binding.node)
            decorators = set(map(called_name, binding.node.decorator_list))
            is_bound = "classmethod" in decorators if on_class else "staticmethod" not in decorators
            return _of_function(resolver, method, label, is_bound=is_bound)
        if not _is_undisguised(resolver, cls):
            return None
        decorator = _dataclass_decorator(resolver, cls)
        if name == "__init__" and decorator and not _has_no_init(decorator):
            fields = _init_fields(resolver, linearize(resolver, cls))
            if fields is None:
                return None
            return Signature(cls, label, _of_fields(list(fields)), declared_in=fields)
    return None


def _init_fields(resolver: Resolver, order: Sequence[Ancestor]) -> dict[str, Value] | None:
    fields: dict[str, Value | None] = {}
    for cls in reversed(order):
        if isinstance(cls, str):
            if not _EMPTY_BASE.fullmatch(cls):
                return None
        elif not _is_undisguised(resolver, cls):
            return None
        elif isinstance(cls.node, ast.ClassDef) and _dataclass_decorator(resolver, cls):
            fields |= {name: cls if is_taken else None for name, is_taken in fields_of(cls.node)}
    return {name: cls for name, cls in fields.items() if cls}


def _of_fields(names: Sequence[str]) -> Parameters:
    return Parameters(positional=(), keywords=tuple(names), required=(), takes_more=True)


def _of_function(
    resolver: Resolver, function: Value, label: str, *, is_bound: bool
) -> Signature | None:
    node = function.node
    assert isinstance(node, Function)
    if not _is_undisguised(resolver, function):
        return None
    return Signature(function, label, Parameters.of(node, is_bound=is_bound))


def _is_undisguised(resolver: Resolver, value: Value) -> bool:
    return all(_KEEPS_SIGNATURE.fullmatch(name) for name, _ in _decorators(resolver, value))


def _dataclass_decorator(resolver: Resolver, cls: Value) -> ast.expr | None:
    found = (node for name, node in _decorators(resolver, cls) if name == "dataclasses.dataclass")
    return next(found, None)


def _decorators(resolver: Resolver, value: Value) -> Iterator[tuple[str, ast.expr]]:
    assert isinstance(value.node, Definition)
    for node in value.node.decorator_list:
        yield header_name(resolver.tree.module(value.path), value.node, node), node
