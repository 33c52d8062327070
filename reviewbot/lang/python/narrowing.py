"""What a function's own tests and assignments say of a name, beyond its annotation."""

import ast
import re

from reviewbot.lang.python.annotations import named_class
from reviewbot.lang.python.bindings import Binding, bindings_of, class_bindings
from reviewbot.lang.python.module import (
    Function,
    Module,
    called_name,
    dotted_name,
    is_none,
    parameter_defaults,
    parameters,
    per_module,
)


def may_differ(module: Module, node: ast.expr) -> bool:
    """Whether a function around a dotted name asks for its class, or gives `a.b` a new value."""
    doubted, name = _doubted(module), dotted_name(node)
    functions = [each for each in module.ancestors(node) if isinstance(each, Function)]
    return (
        any((each, name) in doubted for each in functions) if functions else (None, name) in doubted
    )


def is_open_parameter(module: Module, binding: Binding) -> bool:
    """Whether it names no class, and its function stands a default in for None.

    So `if x is None: x = C()`, or `x or C()`, says what the function takes it for.
    """
    parameter, function = binding.node, binding.statement
    if not (isinstance(parameter, ast.arg) and isinstance(function, Function)):
        return False
    named = named_class(parameter.annotation) if parameter.annotation else ("Any", False)
    if not (named and named[0].rpartition(".")[2] in ("Any", "object")):
        return False
    if not is_none(dict(parameter_defaults(function.args)).get(parameter)):
        return False
    x = parameter.arg
    default = rf"if ({x} is None|not {x}):\s+{x} = |= {x} (or|if {x})\b|if {x} is None else {x}\b"
    return bool(re.search(default, module.segment(function)))


def is_defaulted(module: Module, arm: ast.expr) -> bool:
    """Whether it is the `x` of `x or C()`, where the other arm says more."""
    if not isinstance(arm, ast.Name):
        return False
    choice = module.parent(arm)
    statement = module.parent(choice) if choice else None
    if isinstance(statement, ast.Assign) and arm.id in map(dotted_name, statement.targets):
        return True
    bindings = bindings_of(module, arm, arm.id)
    return len(bindings) == 1 and is_open_parameter(module, bindings[0])


def passed_to_base(cls: ast.ClassDef, name: str) -> ast.expr | None:
    """The annotation of a parameter that `__init__` hands on, and a base may keep by that name."""
    for method in (each.node for each in class_bindings(cls).get("__init__", ())):
        if isinstance(method, Function):
            found = [each.annotation for each in parameters(method.args) if each.arg == name]
            for node in ast.walk(method) if any(found) else ():
                if isinstance(node, ast.Call) and called_name(node) == "__init__":
                    passed = [*node.args, *(each.value for each in node.keywords)]
                    return found[0] if name in map(dotted_name, passed) else None
    return None


@per_module
def _doubted(module: Module) -> set[tuple[Function | None, str | None]]:
    nodes = [each.subject for each in module.nodes(ast.Match)]
    for call in module.nodes(ast.Call):
        match call:
            case ast.Call(ast.Name("isinstance" | "is_dataclass"), [subject, *_]):
                nodes.append(subject)
            case ast.Call(ast.Name("type"), [subject]) if type(module.parent(call)) is ast.Compare:
                nodes.append(subject)
    nodes += (
        each
        for each in module.nodes(ast.Attribute)
        if isinstance(each.ctx, ast.Store) and dotted_name(each.value) != "self"
    )
    return {(module.enclosing_function(n), name) for n in nodes if (name := dotted_name(n))}
