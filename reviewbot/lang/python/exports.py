"""What a module offers beyond its plain bindings: `__all__`, and names made at run time."""

import ast
import re

from reviewbot.lang.python.bindings import effective, module_bindings
from reviewbot.lang.python.module import (
    Function,
    Module,
    called_name,
    dotted_name,
    per_module,
    string_value,
)

_SIGNS_OF_DYNAMIC_NAMES = (
    *("globals()", "locals()", "vars()", "exec(", "global_enum", ".export_to("),
    *("modules[__name__", "modules.get(__name__", "import_module(__name__"),
)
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
    return any(sign in source for sign in signs) and bool(_IMPORT_HOOK.search(source))


@per_module
def dynamic_names(module: Module) -> frozenset[str] | None:
    """The names that a module serves without binding them. None if that could be any name."""
    if any(sign in module.source for sign in _SIGNS_OF_DYNAMIC_NAMES) and _writes_own_namespace(
        module
    ):
        return None
    hooks = module_bindings(module).get("__getattr__")
    if not hooks:
        return frozenset()
    hook = effective(hooks)
    return _served(module, hook.node) if hook and isinstance(hook.node, Function) else None


def _writes_own_namespace(module: Module) -> bool:
    for name in module.nodes(ast.Name):
        if name.id not in ("globals", "locals", "vars", "exec", "__name__"):
            continue
        function, parent = module.enclosing_function(name), module.parent(name)
        if function and function.name in ("__getattr__", "__dir__"):
            continue
        if name.id == "__name__":
            holder = getattr(parent, "value", None) or getattr(parent, "func", None)
            if holder and re.search(r"modules\b|import_module", dotted_name(holder) or ""):
                return True
        elif isinstance(parent, ast.Call) and (name.id == "globals" or not function):
            is_own = not parent.args
            if name.id == "exec" or (is_own and not _is_only_read(module, parent)):
                return True
    return "global_enum" in module.source or ".export_to(" in module.source


def _is_only_read(module: Module, namespace: ast.Call) -> bool:
    user = module.parent(namespace)
    return (
        isinstance(user, ast.Compare)
        or (isinstance(user, ast.Subscript) and isinstance(user.ctx, ast.Load))
        or (isinstance(user, ast.Attribute) and user.attr in ("get", "items", "keys", "values"))
    )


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
    changed = rf"\b{name}(?:\.(?:add|append|extend|insert|setdefault|update)\b|\[.*\] *=[^=])"
    if len(bindings) != 1 or re.search(changed, module.source):
        return None
    return _keys(bindings[0].value)


def _keys(node: ast.expr | None) -> frozenset[str] | None:
    if isinstance(node, ast.Call) and called_name(node) == "frozenset" and len(node.args) == 1:
        node = node.args[0]
    if isinstance(node, ast.Dict):
        return _strings(node.keys)
    return _strings([*node.elts]) if isinstance(node, ast.List | ast.Tuple | ast.Set) else None


def _strings(nodes: list[ast.expr | None]) -> frozenset[str] | None:
    values = [string_value(node) for node in nodes]
    return None if None in values else frozenset(filter(None, values))
