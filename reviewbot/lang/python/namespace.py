"""Code that changes its own module's namespace, and so makes names that no statement binds."""

import ast
import re

from reviewbot.lang.python.bindings import spelling
from reviewbot.lang.python.module import Module, called_name, dotted_name, last_name, per_module

# Without one of these in its text, a file is not worth indexing. The tree decides.
# Each starts with a literal, which `re` finds ten times as fast as it finds any of several.
_SIGNS = (
    *(rf"{name} *\( *\)" for name in ("globals", "locals", "vars")),
    *(r"exec(?:file)? *\(", "global_enum", r"\.(?:export_to|_convert_)\("),
    r"module(?:s\[|s\.get\(|\()\s*__name__",
    r"setattr\(\s*(?:\w+\.)?modules\[",
)
_EXPORTERS = ("export_to", "_convert_")  # an enum's methods that copy its members to a module
_WRITING_MEMBERS = ("update", "setdefault", "__setitem__", "__setattr__", "__ior__", "__dict__")
_READING_CALLS = frozenset(
    {"getattr", "hasattr", "dir", "len", "print", "list", "set", "tuple", "sorted", "dict", "copy"}
    | {"eval", "__import__", "format_map", "get_type_hints", "getmembers", "timeit", "Timer"}
)


@per_module
def namespace_writers(module: Module) -> list[ast.expr]:
    """The expressions through which the module may gain any global, or be replaced."""
    if not any(re.search(sign, module.source) for sign in _SIGNS):
        return []
    nodes: list[ast.expr] = module.nodes(ast.Call, ast.Subscript)
    classes = module.nodes(ast.ClassDef)
    return [
        *(node for node in nodes if _writes(module, node)),
        *(
            each
            for node in classes
            for each in node.decorator_list
            if _is_global_enum(module, each)
        ),
    ]


def writes_globals(module: Module) -> bool:
    """Whether the module's own code may see globals that nothing binds."""
    # What takes the module's place in `sys.modules` is seen by its importers only.
    return not all(map(_replaces_module, namespace_writers(module)))


def _writes(module: Module, node: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Name("globals"), []):
            return not _is_only_read(module, node)
        case ast.Call(ast.Name("locals" | "vars"), []):
            return not module.enclosing_function(node) and not _is_only_read(module, node)
        case ast.Call(ast.Name("exec" | "execfile"), [_] | [_, ast.Constant(None), *_]):
            return not module.enclosing_function(node)
        case ast.Call(ast.Name("setattr"), [ast.Subscript(table), *_]):
            return spelling(module, table) == "sys.modules"  # any key may be this module's
        case ast.Subscript(holder, ast.Name("__name__")) | ast.Call(
            holder, [ast.Name("__name__"), *_]
        ) if re.search(r"modules\b|import_module", dotted_name(holder) or ""):
            return _replaces_module(node) or not _is_only_read(module, node)
        case ast.Call(callee):
            return last_name(callee) in _EXPORTERS or _is_global_enum(module, callee)
    return False


def _is_global_enum(module: Module, node: ast.expr) -> bool:
    return _says_global_enum(module) and spelling(module, node).rpartition(".")[2] == "global_enum"


@per_module
def _says_global_enum(module: Module) -> bool:
    return "global_enum" in module.source


def _replaces_module(node: ast.expr) -> bool:
    return isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)


def _is_only_read(module: Module, namespace: ast.expr) -> bool:
    """One that is kept, or handed to unknown code, may be written there."""
    user = module.parent(namespace)
    if isinstance(user, ast.keyword):
        if user.arg is None:  # `**` copies it
            return True
        user = module.parent(user)
    match user:
        case ast.Compare() | ast.For() | ast.comprehension() | ast.Starred() | ast.BinOp():
            return True
        case ast.Dict(keys, values):
            return (None, namespace) in zip(keys, values, strict=True)
        case ast.Subscript(ctx=context):
            return not isinstance(context, ast.Store)
        case ast.Attribute(attr=member, ctx=context):
            return not isinstance(context, ast.Store) and member not in _WRITING_MEMBERS
        case ast.Call():
            return called_name(user) in _READING_CALLS
    return False
