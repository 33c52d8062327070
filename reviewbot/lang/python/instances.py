"""The class of an object, where a constructor or an annotation says it. Nothing is inferred."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from reviewbot.lang.python.annotations import named_class
from reviewbot.lang.python.answers import per_node
from reviewbot.lang.python.bindings import (
    Binding,
    bindings_of,
    class_bindings,
    module_bindings,
    spelling,
    starts_with_import,
    visible,
)
from reviewbot.lang.python.classes import class_at, class_value, linearize, receiver, stores
from reviewbot.lang.python.items import gathered, iterated
from reviewbot.lang.python.module import (
    Function,
    decorator_names,
    dotted_name,
    is_none,
    last_name,
)
from reviewbot.lang.python.narrowing import (
    is_defaulted,
    is_open_parameter,
    may_differ,
    passed_to_base,
)
from reviewbot.lang.python.remote import remote_target, unwrapped
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.lang.python.returns import live, returned

_MAX_STEPS = 40  # for one question, which also ends a cycle
_COPIERS = ("copy.copy", "copy.deepcopy", "dataclasses.replace")
_PROPERTIES = {"property", "cached_property"}
_KEEPS_RESULT = {"staticmethod", "classmethod", "abstractmethod", "override", "cache", "lru_cache"}
# What a loop takes from a collection, or what a subscript does. They differ for a `ModuleDict`.
_Part = Literal["item", "value"] | None


class Instance(NamedTuple):
    cls: Value
    path: str  # with the line, where the code says so
    line: int
    is_exact: bool = False  # it was built there, so no subclass can stand in
    is_actor: bool = False  # a handle of Ray's, whose methods are called through `.remote`
    is_declared: bool = False  # only an annotation says so


@per_node
def instance_of(resolver: Resolver, source: Source, node: ast.expr) -> Instance | None:
    """None where the files do not say, or say several things. The object may also be None."""
    return _Question(resolver).of(source, node)


def class_named(resolver: Resolver, source: Source, node: ast.expr) -> Value | None:
    """The class that an expression stands for: its name, or `cls`."""
    if isinstance(node, ast.Name) and (owner := receiver(source.module, node, is_called=True)):
        return class_value(source.path, owner)
    found = resolver.evaluate(*source, node)
    return found if isinstance(found, Value) and isinstance(found.node, ast.ClassDef) else None


def class_of(resolver: Resolver, source: Source, node: ast.expr) -> Value | None:
    """The class in which its attributes are looked up, be it an object or the class itself."""
    instance = instance_of(resolver, source, node)
    return instance.cls if instance else class_named(resolver, source, node)


def annotated(
    resolver: Resolver, source: Source, annotation: ast.expr, *, is_item: bool = False
) -> Instance | None:
    """For `C`, `C | None`, `ActorHandle[C]` and the like; with `is_item`, for `list[C]`."""
    if not (named := named_class(annotation, is_item=is_item)):
        return None
    dotted, is_actor = named
    if visible(source.module, annotation, dotted.partition(".")[0]):
        found = resolver.evaluate(*source, annotation)
    else:
        found = resolver.global_name(source.path, dotted)
    if isinstance(found, Value) and isinstance(found.node, ast.ClassDef):
        return Instance(found, source.path, annotation.lineno, is_actor=is_actor, is_declared=True)
    return None


class _Question:
    """With a `part`, a method answers for what is in the collection that it is asked about."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._steps = 0

    def of(self, source: Source, node: ast.expr, part: _Part = None) -> Instance | None:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            return None
        if part and (items := gathered(source.module, node, by_key=part == "value")):
            return _agreed(self.of(source, each) for each in items)
        match node:
            case ast.Name() | ast.Attribute():
                found = self._named(source, node, part)
                is_sure = found and (found.is_exact or not may_differ(source.module, node))
                return found if is_sure else None
            case ast.IfExp() | ast.BoolOp(ast.Or()):
                arms = node.values if isinstance(node, ast.BoolOp) else [node.body, node.orelse]
                known = [a for a in arms if not (is_none(a) or is_defaulted(source.module, a))]
                return _inexact(_agreed(self.of(source, each, part) for each in known))
            case ast.Subscript(holder, index) if not (part or isinstance(index, ast.Slice)):
                found = _inexact(self.of(source, holder, "value"))
                is_last = isinstance(index, ast.UnaryOp)  # which other code may have added
                return None if is_last and not (found and found.is_declared) else found
            case ast.Call(ast.Attribute(holder, "values"), []) if part == "item":
                return self.of(source, holder, "value")
            case ast.Call(_, [original, *_]) if spelling(source.module, node.func) in _COPIERS:
                return self.of(source, original, part)
            case ast.Call(_, [kind, _]) if spelling(source.module, node.func) == "typing.cast":
                return annotated(self._resolver, source, kind, is_item=bool(part))
            case ast.Call(callee):
                built = None if part else self._built(source, callee)
                return built or self._returned(source, callee, ast.FunctionDef, part)
            case ast.Await(ast.Call(callee)):
                return self._returned(source, callee, ast.AsyncFunctionDef, part)
        return None

    def _named(
        self, source: Source, node: ast.Name | ast.Attribute, part: _Part
    ) -> Instance | None:
        path, module = source
        if isinstance(node, ast.Attribute):
            holder = self.of(source, node.value)
            if holder and not holder.is_actor:
                # A subclass, or another file, may assign it too.
                return _inexact(self._attribute(holder.cls, node.attr, part))
        elif owner := receiver(module, node, is_called=False):
            is_other = part or receiver(module, node, is_called=True)
            return None if is_other else Instance(class_value(path, owner), path, owner.lineno)
        elif not starts_with_import(module, node):
            return self._variable(source, node.id, bindings_of(module, node, node.id), part)
        found = self._resolver.evaluate(path, module, node)
        if not isinstance(found, Value) or found.node:
            return None
        home = self._resolver.source(found.path)
        bindings = module_bindings(home.module).get(found.name, [])
        return _inexact(self._variable(home, found.name, bindings, part))

    def _variable(
        self, source: Source, name: str, bindings: Sequence[Binding], part: _Part
    ) -> Instance | None:
        if any(name in each.names for each in source.module.nodes(ast.Nonlocal)):
            return None
        real = [each for each in bindings if not is_none(each.value)]
        known = [each for each in real if not is_open_parameter(source.module, each)]
        # `x: C | None = None` says what the other assignments are.
        known += (b for b in bindings if b not in real and isinstance(b.statement, ast.AnnAssign))
        found = _agreed(self._bound(source, each, part) for each in known)
        return found if len(bindings) == 1 else _inexact(found)

    def _bound(self, source: Source, binding: Binding, part: _Part) -> Instance | None:
        node, annotation = binding.node, None
        if binding.value and (found := self.of(source, binding.value, part)):
            return found
        if not part and (items := iterated(source.module, node)):
            return _inexact(self.of(source, items, "item"))
        match source.module.parent(node):
            case ast.arguments(vararg=many, kwarg=named) if isinstance(node, ast.arg):
                annotation = None if node in (many, named) else node.annotation
            case ast.AnnAssign() as statement:
                annotation = statement.annotation
            case ast.withitem(manager) if not part:
                return self._entered(source, manager, type(binding.statement) is ast.AsyncWith)
        if isinstance(node, Function) and _PROPERTIES & decorator_names(node):
            annotation = node.returns
        if annotation is None:
            return None
        return annotated(self._resolver, source, annotation, is_item=bool(part))

    def _entered(self, source: Source, manager: ast.expr, is_async: bool) -> Instance | None:
        """The manager itself, if that is what it gives to `as`."""
        found = self.of(source, manager)
        method = found and self._method(found.cls, "__aenter__" if is_async else "__enter__")
        home, function = method or (source, None)
        results = returned(home.module, function) if isinstance(function, Function) else []
        return found if {*map(dotted_name, results)} == {"self"} else None

    def _attribute(self, cls: Value, name: str, part: _Part) -> Instance | None:
        """The nearest class that declares it, or sets it when built, has the last word."""
        said: list[Instance | None] = []
        for source, owner in self._family(cls):
            bound = [b for b in class_bindings(owner).get(name, []) if not _is_placeholder(b)]
            if bound and isinstance(bound[0].node, Function):
                return self._bound(source, bound[0], part)
            assigned = stores(source.module, owner.lineno).get(name, [])
            said += [self._bound(source, each, part) for each in bound]
            for store in assigned:
                if store.annotation:
                    said += [
                        annotated(self._resolver, source, store.annotation, is_item=bool(part))
                    ]
                elif not is_none(store.value):
                    said += [self.of(source, store.value, part) if store.value else None]
            if said and (
                bound or any(s.annotation or s.method.name == "__init__" for s in assigned)
            ):
                break
            if annotation := passed_to_base(owner, name):
                said += [annotated(self._resolver, source, annotation, is_item=bool(part))]
                break
        return _agreed(said)

    def _built(self, source: Source, callee: ast.expr) -> Instance | None:
        hooks = {"__new__", "__get__"}  # by which the object may be of another class
        if actor := remote_target(callee):
            source, callee = unwrapped(self._resolver, source, actor) or (source, actor)
            hooks.add("remote")  # a class with its own is not Ray's
        if not (cls := class_named(self._resolver, source, callee)):
            return None
        if any(class_bindings(each).keys() & hooks for _, each in self._family(cls)):
            return None
        is_exact = not receiver(source.module, callee, is_called=True)
        return Instance(cls, source.path, callee.lineno, is_exact, is_actor=actor is not None)

    def _returned(
        self, source: Source, callee: ast.expr, kind: type[Function], part: _Part
    ) -> Instance | None:
        cls = None
        if isinstance(callee, ast.Attribute):
            holder = self.of(source, callee.value)
            cls = holder.cls if holder else class_named(self._resolver, source, callee.value)
        found = self._method(cls, last_name(callee)) if cls else self._function(source, callee)
        home, function = found or (source, None)
        if not (isinstance(function, kind) and function.returns):
            return None
        if not decorator_names(function) <= _KEEPS_RESULT:
            return None
        if cls and last_name(function.returns) == "Self" and not part:
            return Instance(cls, home.path, function.returns.lineno)
        return annotated(self._resolver, home, function.returns, is_item=bool(part))

    def _method(self, cls: Value, name: str) -> tuple[Source, ast.AST] | None:
        for home, owner in self._family(cls):
            if bindings := class_bindings(owner).get(name):
                return (home, bindings[0].node) if len(bindings) == 1 else None
        return None

    def _function(self, source: Source, callee: ast.expr) -> tuple[Source, ast.AST] | None:
        found = self._resolver.evaluate(*source, callee)
        if not (isinstance(found, Value) and isinstance(found.node, Function)):
            return None
        return live(self._resolver, found)

    def _family(self, cls: Value) -> Iterator[tuple[Source, ast.ClassDef]]:
        """Most answers are in the class itself, so its ancestors are read only when asked for."""
        source = self._resolver.source(cls.path)
        yield source, class_at(source.module, cls.line)
        for each in linearize(self._resolver, cls)[1:]:
            if isinstance(each, Value):
                source = self._resolver.source(each.path)
                yield source, class_at(source.module, each.line)


def _is_placeholder(binding: Binding) -> bool:
    return is_none(binding.value) and not isinstance(binding.statement, ast.AnnAssign)


def _agreed(said: Iterable[Instance | None]) -> Instance | None:
    first = None
    for each in said:
        first = first or each
        if not (each and first) or (each.cls, each.is_actor) != (first.cls, first.is_actor):
            return None
    return first


def _inexact(found: Instance | None) -> Instance | None:
    return found and found._replace(is_exact=False)
