"""Why a function may accept a parameter that it has no use for."""

import ast
import re
from collections.abc import Iterable

from reviewbot.checks.lost_value.callers import MAX_FILES
from reviewbot.checks.lost_value.loss import Body
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.classes import class_nodes, class_value, linearize
from reviewbot.lang.python.module import (
    Function,
    Module,
    dotted_name,
    parameters,
    string_value,
)
from reviewbot.lang.python.returns import does_no_work
from reviewbot.lang.python.signatures import EMPTY_BASE
from reviewbot.lang.python.sources import count_functions, find_word

_FEWEST_COPIED = 4  # parameters
_ALIKE = 0.75
_NO_CHANCE = 8  # shared parameters, however many a copy adds


def may_fit_an_interface(body: Body) -> bool:
    """Whether a method may take the parameter only because its like in other classes do."""
    file, owner = body.file, body.file.module.parent(body.node)
    if not isinstance(owner, ast.ClassDef) or body.node.name == "__init__":
        return False
    order = linearize(file.resolver, class_value(file.path, owner))
    if any(isinstance(each, str) and not EMPTY_BASE.fullmatch(each) for each in order):
        return not body.node.name.startswith("_")
    return count_functions(file.sides.context.head, body.node.name) > 1


def is_copied(body: Body, name: str) -> bool:
    """Whether a function that does not call this one has the parameter, and many of the others."""
    file, own = body.file, parameter_names(body) - {"self"}
    paths = find_word(file.sides.context.head, name).paths if len(own) >= _FEWEST_COPIED else []
    enough = min(_ALIKE * len(own), _NO_CHANCE)
    for path in [each for each in paths if not is_test_code(each)][:MAX_FILES]:
        text = file.resolver.tree.text(path)
        if sum(each in text for each in own) < enough:
            continue
        module = file.resolver.tree.module(path)
        for other in module.functions():
            shared = own & {each.arg for each in parameters(other.args)}
            is_alike = name in shared and len(shared) >= enough
            is_itself = (path, other.lineno) == (file.path, body.node.lineno)
            if is_alike and not is_itself and f"{body.node.name}(" not in _body_text(module, other):
                return True
    return False


def base_looks_up(body: Body, name: str) -> bool:
    """Whether the class inherits code that gets a value of that name by key, as from a config."""
    file, owner = body.file, body.file.module.parent(body.node)
    if not isinstance(owner, ast.ClassDef):
        return False
    above = class_nodes(linearize(file.resolver, class_value(file.path, owner))[1:])
    return _looks_up(above, name)


def helper_looks_up(body: Body, name: str) -> bool:
    """The same, for a function of its file that it calls."""
    called = {dotted_name(each.func) for each in body.nodes(ast.Call)}
    return _looks_up((each for each in body.file.module.functions() if each.name in called), name)


def _looks_up(holders: Iterable[ast.AST], name: str) -> bool:
    for node in (each for holder in holders for each in ast.walk(holder)):
        match node:
            case ast.Subscript(_, key, ast.Load()) | ast.Call(
                ast.Attribute(_, "get" | "pop"), [key, *_]
            ):
                if string_value(key) == name:
                    return True
    return False


def is_dead_end(body: Body, read: ast.Name) -> bool:
    """Whether it only goes into the `**kwargs` of a function that takes other keys from them."""
    keyword, call, *_ = body.file.module.ancestors(read)
    if not (isinstance(keyword, ast.keyword) and keyword.arg and isinstance(call, ast.Call)):
        return False
    callee = found.target.node if (found := body.file.callee(call)) else None
    if not (isinstance(callee, Function) and callee.args.kwarg) or does_no_work(callee):
        return False
    whole = rf"(?<![\w.]){callee.args.kwarg.arg}\b(?!(\.get\(|\.pop\(|\[)')"
    is_named = re.search(rf"\b{keyword.arg}\b", ast.unparse(callee))
    return not (is_named or any(re.search(whole, ast.unparse(each)) for each in callee.body))


def parameter_names(body: Body) -> set[str]:
    return {each.arg for each in parameters(body.node.args)}


def _body_text(module: Module, function: Function) -> str:
    return "\n".join(module.lines[function.body[0].lineno - 1 : function.end_lineno])
