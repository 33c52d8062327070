"""The parameters that a call's target takes. None stands for a target that cannot be known."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from reviewbot.lang.python.answers import per_node
from reviewbot.lang.python.bindings import (
    assigned_value,
    class_bindings,
    effective,
)
from reviewbot.lang.python.calls import Parameters
from reviewbot.lang.python.classes import Ancestor, class_nodes, class_value, linearize, receiver
from reviewbot.lang.python.decorators import Keeps, decorator, kept
from reviewbot.lang.python.fields import Field, fields_of, option, parameters_of
from reviewbot.lang.python.instances import Instance, instance_of
from reviewbot.lang.python.module import (
    Function,
    Module,
    decorator_names,
    last_name,
)
from reviewbot.lang.python.remote import remote_target, unwrapped
from reviewbot.lang.python.resolver import Resolver, Source, Value

# Bases that bring no methods, fields or way of construction of their own.
EMPTY_BASE = re.compile(r"object|abc\.ABC|typing(_extensions)?\.(Generic|Protocol)")
# Bases that leave a subclass's own `__init__` in charge: a package's classes, but for enums.
_PLAIN_BASE = re.compile(r"(?!enum\.)\w+\.[\w.]+|\w*(Exception|Error)|dict|list")
_TORCH_MODULE = re.compile(r"(torch\.nn|transformers|(pytorch_)?lightning)\.[\w.]+")
# The names that `torch.nn.Module` may have, and so hide in a mixin that comes after it.
_OF_A_MODULE = re.compile(
    r"_*[^_]+_*|.*(state|state_dict|module|parameters?|buffers?|grad_?|_hooks?)"
    r"|_?(named|register|get_name|call|wrapped)\w*|extra_repr|share_memory|to_empty"
)
_AUTOGRAD = re.compile(r"torch\.autograd\.(function\.)?Function")


@dataclass(frozen=True)
class Signature:
    target: Value  # the function, or the class whose fields these are
    label: str
    parameters: Parameters
    # For a call through `self`, `cls` or `super()`: the class that it is written in.
    receiver: Value | None = None
    instance: Instance | None = None  # for a call on any other object
    built: Value | None = None  # the class, for a call of one
    declared_in: Mapping[str, Value] = field(default_factory=dict)  # the class of each field

    def accepts(self, keyword: str) -> bool:
        return self.parameters.takes_any or keyword in self.parameters.keywords


def signature(resolver: Resolver, path: str, module: Module, callee: ast.expr) -> Signature | None:
    """Of anything that is called, `.remote` and `.apply` included. An override may differ."""
    return _signature(resolver, Source(path, module), callee)


@per_node
def _signature(resolver: Resolver, source: Source, callee: ast.expr) -> Signature | None:
    if found := named_signature(resolver, *source, callee):
        return found
    if remote := remote_target(callee):
        return _of_remote(resolver, source, remote)
    if isinstance(callee, ast.Attribute):
        if found := _on_instance(resolver, source, callee):
            return found
        if callee.attr == "apply" and (cls := _class(resolver, source, callee.value)):
            return _of_autograd(resolver, cls)
    instance = instance_of(resolver, source, callee)
    found = instance and call_of(resolver, linearize(resolver, instance.cls))
    return found and replace(found, instance=instance)


@lru_cache(maxsize=1)  # a call's keywords are asked about one after another
def named_signature(
    resolver: Resolver, path: str, module: Module, callee: ast.expr
) -> Signature | None:
    """Of a function or a class, or of a method through `self`, `cls`, `super()` or its class."""
    holder = callee.value if isinstance(callee, ast.Attribute) else callee
    if owner := receiver(module, holder, is_called=holder is callee):
        cls = class_value(path, owner)
        # Most calls are to a method of the class itself, so its ancestors need not be read.
        is_own = holder is not callee and not isinstance(holder, ast.Call)
        is_own = is_own and last_name(callee) in class_bindings(owner)
        found = on_receiver(resolver, [cls] if is_own else linearize(resolver, cls), cls, callee)
        return found and replace(found, receiver=cls)
    target = resolver.evaluate(path, module, callee)
    if isinstance(target, Value) and target.node:
        return None if decorator(resolver, target, "ray.remote") else of_value(resolver, target)
    if isinstance(callee, ast.Attribute) and (
        outer := _class(resolver, Source(path, module), holder)
    ):
        return method_in(resolver, linearize(resolver, outer), callee.attr, on_class=True)
    return None


def of_value(resolver: Resolver, value: Value) -> Signature | None:
    """Of a function, or of a class's constructor."""
    if not isinstance(value.node, ast.ClassDef):
        return _of_function(resolver, value, value.name, is_bound=False) if value.node else None
    order = linearize(resolver, value)
    if all(map(_is_bare, order)):
        return Signature(value, value.name, Parameters(), built=value)
    return _constructor(resolver, order)


def method_of(resolver: Resolver, cls: Value, name: str) -> Signature | None:
    """As an instance of exactly this class has it."""
    return method_in(resolver, linearize(resolver, cls), name)


def call_of(resolver: Resolver, order: Sequence[Ancestor]) -> Signature | None:
    """What calling an instance runs: its `__call__`, or a torch module's `forward`."""
    is_module = any(isinstance(each, str) and _TORCH_MODULE.fullmatch(each) for each in order)
    is_plain = is_module and not _defines(order, "__call__")
    return method_in(resolver, order, "forward" if is_plain else "__call__")


def is_abstract(value: Value) -> bool:
    return value.node is not None and "abstractmethod" in decorator_names(value.node)


def is_shadowed(resolver: Resolver, order: Sequence[Ancestor], method: str) -> bool:
    """Whether an instance may be given an attribute that hides a method."""
    stored = re.compile(rf"\bself\.{method}\s*(?::[^=\n]+)?=[^=]|setattr\(\s*self,\s*.{method}\b")
    paths = {each.path for each in order if isinstance(each, Value)}
    return any(stored.search(resolver.tree.text(path)) for path in paths)


def on_receiver(
    resolver: Resolver, order: Sequence[Ancestor], cls: Value, callee: ast.expr
) -> Signature | None:
    """What `self.f`, `super().f` or `cls`, written in `cls`, means to a class with this order."""
    if not isinstance(callee, ast.Attribute):
        return _constructor(resolver, order)
    if isinstance(callee.value, ast.Call):
        order = order[order.index(cls) + 1 :]
    return method_in(resolver, order, callee.attr)


def method_in(
    resolver: Resolver, order: Sequence[Ancestor], name: str, *, on_class: bool = False
) -> Signature | None:
    for cls in order:
        if isinstance(cls, str):
            is_silent = cls == "torch.nn.Module" and not _OF_A_MODULE.fullmatch(name)
            if is_silent or EMPTY_BASE.fullmatch(cls):
                continue
            return None
        assert isinstance(cls.node, ast.ClassDef)
        if name == "__init__" and not kept(resolver, cls):
            return None
        label = f"{cls.name}.{name}"
        if bindings := class_bindings(cls.node).get(name):
            binding = effective(bindings)
            if not (binding and isinstance(binding.node, Function)):
                return None
            method = Value(cls.path, name, binding.node.lineno, binding.node)
            marks = decorator_names(binding.node)
            is_of_class = "classmethod" in marks or name == "__init_subclass__"
            is_bound = (
                is_of_class if on_class else not ("staticmethod" in marks or name == "__new__")
            )
            return _of_function(resolver, method, label, is_bound=is_bound)
        made = name == "__init__" and decorator(resolver, cls, "dataclasses.dataclass")
        if made and option(made, "init", default=True):
            return _of_dataclass(resolver, cls, label, on_class=on_class)
    return None


def _class(resolver: Resolver, source: Source, node: ast.expr) -> Value | None:
    found = resolver.evaluate(*source, node)
    return found if isinstance(found, Value) and isinstance(found.node, ast.ClassDef) else None


def _on_instance(resolver: Resolver, source: Source, callee: ast.Attribute) -> Signature | None:
    instance = instance_of(resolver, source, callee.value)
    found = instance and method_of(resolver, instance.cls, callee.attr)
    return found and replace(found, instance=instance)


def _of_remote(resolver: Resolver, source: Source, node: ast.expr) -> Signature | None:
    if behind := unwrapped(resolver, source, node):
        home, given = behind
        return named_signature(resolver, *home, given)
    node = assigned_value(source.module, node)
    value = resolver.evaluate(*source, node)
    if isinstance(value, Value) and value.node:
        return of_value(resolver, value) if decorator(resolver, value, "ray.remote") else None
    return _on_instance(resolver, source, node) if isinstance(node, ast.Attribute) else None


def _of_autograd(resolver: Resolver, cls: Value) -> Signature | None:
    order = linearize(resolver, cls)
    if _defines(order, "apply") or not _AUTOGRAD.fullmatch(str(order[-1])):
        return None
    found = method_in(resolver, order, "forward", on_class=True)
    if not (found and isinstance(node := found.target.node, Function)):
        return None
    if "classmethod" in decorator_names(node):
        return None
    takes_context = not _defines(order, "setup_context")
    return replace(found, parameters=Parameters.of(node, is_bound=takes_context))


def _defines(order: Sequence[Ancestor], name: str) -> bool:
    return any(name in class_bindings(each) for each in class_nodes(order))


def _constructor(resolver: Resolver, order: Sequence[Ancestor]) -> Signature | None:
    cls = order[0]
    assert isinstance(cls, Value) and isinstance(cls.node, ast.ClassDef)
    if order[1:] == ["typing.NamedTuple"] and not cls.node.decorator_list:
        taken = parameters_of(fields_of(cls.node), [cls.node])
        return Signature(cls, cls.name, taken, built=cls)
    if not all(_leaves_init_in_charge(resolver, each) for each in order):
        return None
    found = method_in(resolver, order, "__init__")
    return found and replace(found, label=cls.name, built=cls)


def _is_bare(cls: Ancestor) -> bool:
    """Whether it leaves construction to `object`."""
    if isinstance(cls, str):
        return bool(EMPTY_BASE.fullmatch(cls))
    assert isinstance(cls.node, ast.ClassDef)
    hooks = class_bindings(cls.node).keys() & {"__init__", "__new__", "__init_subclass__"}
    return not (hooks or cls.node.decorator_list or cls.node.keywords)


def _leaves_init_in_charge(resolver: Resolver, cls: Ancestor) -> bool:
    if isinstance(cls, str):
        return bool(EMPTY_BASE.fullmatch(cls) or _PLAIN_BASE.fullmatch(cls))
    assert isinstance(cls.node, ast.ClassDef)
    own = class_bindings(cls.node)
    hooks = (ast.unparse(each.statement) for each in own.get("__init_subclass__", ()))
    return (
        bool(kept(resolver, cls))
        and all(last_name(keyword.value) == "ABCMeta" for keyword in cls.node.keywords)
        and "__new__" not in own
        and not any(re.search(r"__init__|setattr|\(cls\)[^:]", each) for each in hooks)
    )


def _of_dataclass(
    resolver: Resolver, cls: Value, label: str, *, on_class: bool
) -> Signature | None:
    order = linearize(resolver, cls)
    fields: dict[str, tuple[Field, Value]] = {}
    for each in reversed(order):
        if isinstance(each, str):
            if not EMPTY_BASE.fullmatch(each):
                return None
        elif not kept(resolver, each):
            return None
        elif made := decorator(resolver, each, "dataclasses.dataclass"):
            assert isinstance(each.node, ast.ClassDef)
            fields |= {one.name: (one, each) for one in fields_of(each.node, made)}
    taken = parameters_of([one for one, _ in fields.values() if one.is_taken], class_nodes(order))
    if on_class:
        taken = taken._replace(positional=("self", *taken.positional))
    homes = {name: home for name, (one, home) in fields.items() if one.is_taken}
    return Signature(cls, label, taken, declared_in=homes)


def _of_function(
    resolver: Resolver, function: Value, label: str, *, is_bound: bool
) -> Signature | None:
    assert isinstance(function.node, Function)
    if kept(resolver, function) is Keeps.NOTHING:
        return None
    return Signature(function, label, Parameters.of(function.node, is_bound=is_bound))
