"""What a module offers beyond its plain bindings: `__all__`, and names made at run time."""

import ast
import re

from reviewbot.lang.python.bindings import effective, module_bindings
from reviewbot.lang.python.module import (
    Function,
    Module,
    called_name,
    last_name,
    per_module,
    string_value,
)
from reviewbot.lang.python.namespace import namespace_writers
from reviewbot.lang.python.skim import without_prose

_TABLE_EDITS = ("add", "append", "extend", "insert", "setdefault", "update")
_IMPORT_HOOK = re.compile(
    r"\bsys\.modules(?:\[.*\] *=[^=]|\.(?:setdefault|update)\()|\bmeta_path\.(?:insert|append)\("
    r"|^\s*__path__\b|declare_namespace\(",
    re.MULTILINE,
)


def star_names(module: Module) -> frozenset[str] | None:
    """`__all__`, where it is written out. None where it is absent or computed."""
    return _literal_table(module, "__all__")


def hooks_imports(source: str) -> bool:
    """Whether the code may make modules importable that have no file."""
    signs = ("sys.modules", "meta_path", "__path__", "declare_namespace")
    is_suspect = any(sign in source for sign in signs) and _IMPORT_HOOK.search(source)
    return bool(is_suspect and _IMPORT_HOOK.search(without_prose(source)))


@per_module
def dynamic_names(module: Module) -> frozenset[str] | None:
    """The names that a module serves without binding them. None if that could be any name."""
    if not all(_is_in_hook(module, each) for each in namespace_writers(module)):
        return None
    hooks = module_bindings(module).get("__getattr__")
    if not hooks:
        return frozenset()
    hook = effective(hooks)
    return _served(module, hook.node) if hook and isinstance(hook.node, Function) else None


def _is_in_hook(module: Module, node: ast.expr) -> bool:
    """There it only keeps what the hook serves."""
    function = module.enclosing_function(node)
    return function is not None and function.name in ("__getattr__", "__dir__")


def _served(module: Module, hook: Function) -> frozenset[str] | None:
    """For a `__getattr__` that tests the name against literals, and otherwise raises."""
    if not hook.args.args or hook.decorator_list:
        return None
    served: frozenset[str] = frozenset()
    pending = list(hook.body)
    while pending:
        statement = pending.pop(0)
        if isinstance(statement, ast.Raise):
            return served
        if isinstance(statement, ast.Import | ast.ImportFrom | ast.Global) or (
            isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        ):
            continue
        match statement:
            case ast.If(ast.Compare(ast.Name(name), [operator], [other]), body, rest) if (
                name == hook.args.args[0].arg
            ):
                if isinstance(operator, ast.Eq | ast.NotEq):
                    names = _strings([other])
                elif isinstance(other, ast.Name):
                    names = _literal_table(module, other.id)
                else:
                    names = _keys(other)
                if names is None:
                    return None
                served |= names
                if isinstance(operator, ast.NotIn | ast.NotEq):
                    return served if isinstance(body[0], ast.Raise) else None
                pending[:0] = rest
            case _:
                return None
    return None


def _literal_table(module: Module, name: str) -> frozenset[str] | None:
    bindings = module_bindings(module).get(name, [])
    parts = [
        _keys(each.statement.value if isinstance(each.statement, ast.AugAssign) else each.value)
        for each in bindings
    ]
    if not parts or None in parts or _is_edited(module, name):
        return None
    return frozenset(key for part in parts for key in part or ())


def _is_edited(module: Module, name: str) -> bool:
    """Whether code adds to the list, set or dict of that name in place."""
    if f"{name}." not in module.source and f"{name}[" not in module.source:
        return False
    edits = [
        *(each.value for each in module.nodes(ast.Attribute) if each.attr in _TABLE_EDITS),
        *(each.value for each in module.nodes(ast.Subscript) if isinstance(each.ctx, ast.Store)),
    ]
    return name in map(last_name, edits)


def _keys(node: ast.expr | None) -> frozenset[str] | None:
    if isinstance(node, ast.Call) and called_name(node) == "frozenset" and len(node.args) == 1:
        node = node.args[0]
    if isinstance(node, ast.Dict):
        return _strings(node.keys)
    return _strings([*node.elts]) if isinstance(node, ast.List | ast.Tuple | ast.Set) else None


def _strings(nodes: list[ast.expr | None]) -> frozenset[str] | None:
    values = [string_value(node) for node in nodes]
    return None if None in values else frozenset(filter(None, values))
