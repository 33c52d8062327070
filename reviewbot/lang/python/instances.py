"""The class of an object, where a constructor or an annotation says it. Nothing is inferred."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.lang.python.bindings import Binding, bindings_of, class_bindings, effective
from reviewbot.lang.python.classes import class_value, linearize, receiver
from reviewbot.lang.python.module import Function, Module, called_name, last_name, per_module
from reviewbot.lang.python.resolver import Resolver, Source, Value

_MAX_STEPS = 8
_WRAPPERS = ("Optional", "Final", "ClassVar")


class Instance(NamedTuple):
    cls: Value
    path: str  # with the line, where the code says so
    line: int
    is_exact: bool = False  # it was built there, so no subclass can stand in
    is_actor: bool = False  # a handle of Ray's, whose methods are called through `.remote`


class Store(NamedTuple):
    """An assignment to an attribute of `self`."""

    method: Function
    target: ast.Attribute
    value: ast.expr | None  # None unless it is a plain assignment
    annotation: ast.expr | None


def instance_of(
    resolver: Resolver, source: Source, node: ast.expr, steps: int = 0
) -> Instance | None:
    """None where the files do not say, or say several things."""
    if steps > _MAX_STEPS:
        return None
    if isinstance(node, ast.Name):
        return _of_variable(resolver, source, node, steps + 1)
    if isinstance(node, ast.Attribute):
        holder = instance_of(resolver, source, node.value, steps + 1)
        return holder and _of_attribute(resolver, holder.cls, node.attr, steps + 1)
    return _of_call(resolver, source, node) if isinstance(node, ast.Call) else None


def annotated(resolver: Resolver, source: Source, annotation: ast.expr) -> Instance | None:
    """For `C`, `C | None` and `Optional[C]`."""
    match annotation:
        case ast.BinOp(inner, ast.BitOr(), ast.Constant(None)):
            return annotated(resolver, source, inner)
        case ast.Subscript(outer, inner) if last_name(outer) in _WRAPPERS:
            return annotated(resolver, source, inner)
        case ast.Constant(str(text)) if text.isidentifier():
            found = resolver.global_name(source.path, text)
        case _:
            found = resolver.evaluate(*source, annotation)
    if isinstance(found, Value) and isinstance(found.node, ast.ClassDef):
        return Instance(found, source.path, annotation.lineno)
    return None


@per_module
def stores(module: Module, line: int) -> dict[str, list[Store]]:
    """What the methods of the class that starts on a line assign through `self`."""
    found: dict[str, list[Store]] = {}
    cls = class_at(module, line)
    for method in (each for each in cls.body if isinstance(each, Function)):
        this = [each.arg for each in (*method.args.posonlyargs, *method.args.args)][:1]
        for node in ast.walk(method):
            match node:
                case ast.Attribute(ast.Name(name), attribute, ast.Store()) if [name] == this:
                    parent = module.parent(node)
                    value = parent.value if isinstance(parent, ast.Assign | ast.AnnAssign) else None
                    store = Store(method, node, value, getattr(parent, "annotation", None))
                    found.setdefault(attribute, []).append(store)
    return found


def class_at(module: Module, line: int) -> ast.ClassDef:
    """A `Value`'s own node may belong to a parse that was dropped since."""
    return next(each for each in module.nodes(ast.ClassDef) if each.lineno == line)


def _of_variable(resolver: Resolver, source: Source, node: ast.Name, steps: int) -> Instance | None:
    path, module = source
    if owner := receiver(module, node, is_called=False):
        is_class = receiver(module, node, is_called=True)
        return None if is_class else Instance(class_value(path, owner), path, owner.lineno)
    binding = effective(bindings_of(module, node, node.id))
    return binding and _of_binding(resolver, source, binding, steps)


def _of_binding(
    resolver: Resolver, source: Source, binding: Binding, steps: int
) -> Instance | None:
    if binding.value and (found := instance_of(resolver, source, binding.value, steps)):
        return found
    if isinstance(binding.node, ast.arg):
        spec = source.module.parent(binding.node)
        is_many = isinstance(spec, ast.arguments) and binding.node in (spec.vararg, spec.kwarg)
        annotation = None if is_many else binding.node.annotation
    elif isinstance(binding.node, Function):
        decorators = set(map(called_name, binding.node.decorator_list))
        annotation = binding.node.returns if decorators & {"property", "cached_property"} else None
    else:
        annotation = getattr(binding.statement, "annotation", None)
    return annotated(resolver, source, annotation) if annotation else None


def _of_attribute(resolver: Resolver, cls: Value, name: str, steps: int) -> Instance | None:
    said = list(_said_of(resolver, cls, name, steps))
    if not said or len({each and (each.cls, each.is_actor) for each in said}) > 1:
        return None
    # A subclass, or another file, may assign it too.
    return said[0] and said[0]._replace(is_exact=False)


def _said_of(resolver: Resolver, cls: Value, name: str, steps: int) -> Iterator[Instance | None]:
    for owner in linearize(resolver, cls):
        if isinstance(owner, str):
            continue
        source = Source(owner.path, resolver.tree.module(owner.path))
        for binding in class_bindings(class_at(source.module, owner.line)).get(name, ()):
            yield _of_binding(resolver, source, binding, steps)
        for store in stores(source.module, owner.line).get(name, ()):
            if store.annotation:
                yield annotated(resolver, source, store.annotation)
            elif not (isinstance(store.value, ast.Constant) and store.value.value is None):
                yield instance_of(resolver, source, store.value, steps) if store.value else None


def _of_call(resolver: Resolver, source: Source, call: ast.Call) -> Instance | None:
    callee, is_actor = call.func, False
    match callee:
        case ast.Attribute(ast.Call(ast.Attribute(actor, "options")) | actor, "remote"):
            callee, is_actor = actor, True
    found = resolver.evaluate(*source, callee)
    if not isinstance(found, Value):
        return None
    if isinstance(found.node, ast.ClassDef):
        return Instance(found, source.path, call.lineno, is_exact=True, is_actor=is_actor)
    if isinstance(found.node, ast.FunctionDef) and not (is_actor or found.node.decorator_list):
        home = Source(found.path, resolver.tree.module(found.path))
        function = next(each for each in home.module.functions() if each.lineno == found.line)
        return annotated(resolver, home, function.returns) if function.returns else None
    return None
