"""The values of names that are not a function's own variables, looked up in the shared model."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace

from reviewbot.checks.path_anchoring import library
from reviewbot.checks.path_anchoring.values import Callee, Object, Text, Value
from reviewbot.lang.python.bindings import Binding, class_bindings, effective
from reviewbot.lang.python.classes import class_at, class_value, linearize
from reviewbot.lang.python.homes import locate
from reviewbot.lang.python.module import Function, called_name, read_module
from reviewbot.lang.python.resolver import Source, resolver_of
from reviewbot.repo.snapshot import Snapshot


class Names:
    def __init__(
        self, snapshot: Snapshot, evaluate: Callable[[ast.expr, Source, ast.stmt], Value]
    ) -> None:
        self.constants: dict[ast.AST, Value] = {}  # by the node that binds each
        self._snapshot = snapshot
        self._evaluate = evaluate
        self._classes: dict[ast.ClassDef, Object] = {}

    def bound(self, source: Source, bindings: Sequence[Binding]) -> Value:
        """A function, a class or a constant: the value of a name that is bound only once."""
        if (binding := effective(bindings)) is None:
            return None
        node = binding.node
        if isinstance(node, Function):
            return Callee(source, node)
        if isinstance(node, ast.ClassDef):
            return self._class(source, node)
        if binding.value is None or len(bindings) > 1:
            return None
        if node not in self.constants:
            self.constants[node] = None  # for one that mentions itself
            self.constants[node] = self._evaluate(binding.value, source, binding.statement)
        return self.constants[node]

    def _class(self, source: Source, node: ast.ClassDef) -> Object:
        return self._classes.setdefault(node, Object(source, node))

    def member(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Text):
            return library.result_of(library.method_name(owner, name), [owner], {})
        if not isinstance(owner, Object):
            return None
        if name in owner.attributes:
            return owner.attributes[name]
        value = self._inherited(owner, name)
        if not isinstance(value, Callee):
            return value
        wrappers = set(map(called_name, value.node.decorator_list))
        if "classmethod" in wrappers:
            return replace(value, receiver=self._class(owner.source, owner.node))
        is_method = owner.is_instance and "staticmethod" not in wrappers
        return replace(value, receiver=owner) if is_method else value

    def _inherited(self, owner: Object, name: str) -> Value:
        cls = class_value(owner.source.path, owner.node)
        for each in linearize(resolver_of(self._snapshot), cls):
            if not isinstance(each, str):
                module = read_module(self._snapshot, each.path)
                node = class_at(module, each.line)
                ancestor = self._class(Source(each.path, module), node)
                if name in ancestor.attributes:
                    return ancestor.attributes[name]
                if bindings := class_bindings(node).get(name):
                    return self.bound(ancestor.source, bindings)
        return None

    def imported(self, node: ast.expr, source: Source) -> Value:
        if (home := locate(self._snapshot, source, node)) and home.definition:
            return self.bound(home.source, home.bindings)
        if isinstance(node, ast.Attribute):
            return self.member(self.imported(node.value, source), node.attr)
        return None
