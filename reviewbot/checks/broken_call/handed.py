"""The classes of the objects that a function's callers hand to one of its parameters."""

import ast
from collections.abc import Iterator

from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import bindings_of, effective
from reviewbot.lang.python.calls import bind
from reviewbot.lang.python.instances import instance_of
from reviewbot.lang.python.module import Function, last_name
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.lang.python.returns import returned
from reviewbot.lang.python.signatures import signature
from reviewbot.repo.search import search

_MAX_FILES = 5  # that spell the function's name
_MAX_DEPTH = 4
_Given = tuple[Source, ast.expr | None]  # None where it cannot be seen


def handed(resolver: Resolver, source: Source, node: ast.expr, depth: int = 0) -> set[Value] | None:
    """None unless a constructor is in sight on every way that leads here."""
    if (instance := instance_of(resolver, source, node)) and instance.is_exact:
        return {instance.cls}
    bindings = bindings_of(source.module, node, node.id) if isinstance(node, ast.Name) else []
    if len(bindings) != 1 or depth >= _MAX_DEPTH:
        return None
    bound = bindings[0].node
    if isinstance(bound, ast.arg):
        given = _passed(resolver, source, bound)
    else:
        given = _unpacked(source, bound)
    classes: set[Value] = set()
    for home, value in given:
        if not (value and (found := handed(resolver, home, value, depth + 1))):
            return None
        classes |= found
    return classes or None


def _passed(resolver: Resolver, source: Source, parameter: ast.arg) -> Iterator[_Given]:
    function = source.module.parent(source.module.parent(parameter) or parameter)
    if not isinstance(function, Function) or function.decorator_list:
        return
    if function not in source.module.tree.body:
        return
    paths = search(resolver.tree.snapshot, [function.name], ["*.py"]).paths
    paths = [path for path in paths if not is_test_code(path)]
    for path in paths if len(paths) <= _MAX_FILES else ():
        user = resolver.source(path)
        if any(each.asname and each.name == function.name for each in user.module.nodes(ast.alias)):
            yield user, None
        names: list[ast.expr] = user.module.nodes(ast.Name, ast.Attribute)
        for use in (each for each in names if last_name(each) == function.name):
            call, callee = user.module.parent(use), signature(resolver, *user, use)
            if callee and isinstance(call, ast.Call) and call.func is use:
                yield user, bind(callee.parameters, call).values.get(parameter.arg)
            else:
                yield user, None


def _unpacked(source: Source, target: ast.AST) -> Iterator[_Given]:
    """What `a, b = f()` takes from each `return` of a function in the same file."""
    module = source.module
    match module.parent(module.parent(target) or target):
        case ast.Assign([ast.Tuple(targets)], ast.Call(ast.Name() as name)) if target in targets:
            only = effective(bindings_of(module, name, name.id))
            if only and isinstance(only.node, ast.FunctionDef) and not only.node.decorator_list:
                for result in returned(module, only.node):
                    items = result.elts if isinstance(result, ast.Tuple) else []
                    is_alike = len(items) == len(targets)
                    yield source, items[targets.index(target)] if is_alike else None
