"""What a name or an attribute stands for, in this file or in another."""

import ast
import re
from collections.abc import Callable

from reviewbot.lang.commands.parsers.values import (
    ARGV,
    UNSURE,
    Closure,
    Either,
    Field,
    Group,
    Imported,
    Instance,
    Scope,
    either,
    parts,
)
from reviewbot.lang.python.bindings import Binding, class_bindings, effective, module_bindings
from reviewbot.lang.python.classes import Ancestor, class_value, linearize
from reviewbot.lang.python.finder import Location
from reviewbot.lang.python.module import Function, Module, called_name, per_module, read_module
from reviewbot.lang.python.resolver import Answer, Value, resolver_of
from reviewbot.repo.snapshot import Snapshot


class Names:
    def __init__(self, snapshot: Snapshot, evaluate: Callable[[ast.expr, Scope], object]) -> None:
        self.snapshot = snapshot
        self.resolver = resolver_of(snapshot)
        self.evaluate = evaluate
        self.scopes: dict[str, Scope] = {}

    def scope_of(self, path: str) -> Scope:
        if path not in self.scopes:
            self.scopes[path] = Scope(path, read_module(self.snapshot, path))
        return self.scopes[path]

    def get(self, name: str, scope: Scope) -> object:
        for each in scope.chain():
            if name in each.names:
                return each.names[name]
        top = self.scope_of(scope.path)  # a file that is only imported is read one name at a time
        top.names[name] = UNSURE  # for a cycle
        top.names[name] = self._global(name, top)
        return top.names[name]

    def defined(self, binding: Binding, scope: Scope) -> object:
        """By an import, a `def` or a `class`."""
        if reference := binding.imported:
            return ARGV if str(reference) == "sys.argv" else Imported(scope.path, reference)
        if isinstance(binding.node, ast.ClassDef):
            return class_value(scope.path, binding.node)
        return Closure(binding.node, scope) if isinstance(binding.node, Function) else UNSURE

    def attribute(self, owner: object, name: str) -> object:
        match owner:
            case Imported(importer, reference, attributes):
                inner = Imported(importer, reference, (*attributes, name))
                return ARGV if str(inner) == "sys.argv" else inner
            case Instance(cls, attributes):
                return attributes[name] if name in attributes else self.method(cls, name, owner)
            case Value():
                return self.method(owner, name, None)
            case Field() if name in ("name", "init"):
                return getattr(owner, name)
            case Either(every):
                return either([self.attribute(each, name) for each in every])
        return UNSURE

    def method(self, cls: Value, name: str, this: object) -> object:
        for owner in self.order(cls):
            if isinstance(owner, Value) and isinstance(owner.node, ast.ClassDef):
                binding = effective(class_bindings(owner.node).get(name, ()))
                if binding and isinstance(node := binding.node, Function):
                    kinds = set(map(called_name, node.decorator_list))
                    first = cls if "classmethod" in kinds else this
                    bound = () if first is None or "staticmethod" in kinds else (first,)
                    return Closure(node, self.scope_of(owner.path), bound)
        return UNSURE

    def order(self, cls: Value) -> list[Ancestor]:
        return linearize(self.resolver, cls)

    def found(self, value: object) -> object:
        """What an import stands for. It stays as it is if the tree lacks that."""
        if not isinstance(value, Imported):
            return value
        answer, rest = self.resolver.lookup(value.importer, value.reference), [*value.attributes]
        while isinstance(answer, Location) and rest:
            answer = self.resolver.member(answer, rest.pop(0))
        if not isinstance(answer, Value):
            return value
        inner = self._of_answer(answer)
        for name in rest:
            inner = self.attribute(inner, name)
        return inner

    def _of_answer(self, answer: Answer) -> object:
        if isinstance(answer, Value):
            return self.get(answer.name, self.scope_of(answer.path))
        return UNSURE

    def _global(self, name: str, scope: Scope) -> object:
        every = module_bindings(scope.module)
        if name not in every:
            starred = self.resolver.global_name(scope.path, name) if "*" in every else None
            return self._of_answer(starred)
        if not (binding := effective(every[name])):
            return UNSURE
        if not binding.value:
            return self.defined(binding, scope)
        value = self.evaluate(binding.value, scope)
        for each in parts(value):
            if isinstance(each, Group):  # the statements that add to it have not been followed
                each.parser.is_open = True
        return settled(value, name, scope)


def settled(value: object, name: str, scope: Scope) -> object:
    """A list that the file adds to anywhere, as a registry does, is not known."""
    return UNSURE if isinstance(value, tuple) and name in _edited_lists(scope.module) else value


@per_module
def _edited_lists(module: Module) -> set[str]:
    return set(re.findall(r"\b(\w+)\.(?:append|extend|add|update|insert|remove)\(", module.source))
