"""What goes into a list, a `ModuleList` or a `ModuleDict`, and which loop takes it out again."""

import ast

from reviewbot.lang.python.module import Module, called_name, dotted_name, per_module

LISTS = ("list", "ModuleList")
FILLS = ("append", "insert")
_Key = tuple[ast.AST | None, str | None]  # a scope, and a dotted name in it


def gathered(module: Module, node: ast.expr, *, by_key: bool = False) -> list[ast.expr] | None:
    """The items that a new list starts with, and those that its file adds. None for no list.

    With `by_key`, the values of a `ModuleDict` count too.
    """
    items: list[ast.expr] | None
    match node:
        case ast.Call(_, [] | [ast.Dict() | ast.DictComp()] as given, []) if (
            by_key and called_name(node) == "ModuleDict"
        ):
            items = [value for each in given for value in _values(each)]
        case ast.Call(_, [inner], []) if called_name(node) in LISTS:
            items = gathered(module, inner)
        case ast.Call(_, [], []) if called_name(node) in LISTS:
            items = []
        case ast.ListComp(item) | ast.GeneratorExp(item):
            items = [item]
        case ast.List(written):
            items = written
        case _:
            return None
    match module.parent(node):
        case ast.Assign([target]) | ast.AnnAssign(target) if items is not None:
            return [*items, *_additions(module).get(_key(module, target), ())]
    return items


def iterated(module: Module, target: ast.AST) -> ast.expr | None:
    """The collection whose items a loop's variable takes, also through `enumerate` and `items`."""
    match parent := module.parent(target):
        case ast.For(_, items) | ast.comprehension(_, items):
            return items
        case ast.Tuple([_, second]) if second is target:
            match iterated(module, parent):
                case ast.Call(ast.Name("enumerate"), [items, *_]):
                    return items
                case ast.Call(ast.Attribute(table, "items"), []):
                    return ast.Call(ast.Attribute(table, "values"), [], [])
    return None


def _values(table: ast.expr) -> list[ast.expr]:
    return [table.value] if isinstance(table, ast.DictComp) else getattr(table, "values", [])


def _key(module: Module, holder: ast.expr) -> _Key:
    if isinstance(holder, ast.Name):
        return module.enclosing_function(holder), holder.id
    return module.enclosing_class(holder), dotted_name(holder)


@per_module
def _additions(module: Module) -> dict[_Key, list[ast.expr]]:
    """By list. `...` stands for items that are not written out."""
    added: list[tuple[ast.expr, ast.expr]] = []
    for node in module.nodes(ast.Call, ast.Subscript, ast.AugAssign):
        match node:
            case ast.Call(ast.Attribute(holder, method), [*_, item]) if method in FILLS:
                added.append((holder, item))
            case ast.Subscript(holder, _, ast.Store()) if isinstance(
                statement := module.parent(node), ast.Assign
            ):
                added.append((holder, statement.value))
            case (
                ast.Call(ast.Attribute(holder, "extend" | "update" | "add_module"))
                | ast.Subscript(holder, _, ast.Store())
                | ast.AugAssign(holder)
            ):
                added.append((holder, ast.Constant(...)))
    found: dict[_Key, list[ast.expr]] = {}
    for holder, item in added:
        found.setdefault(_key(module, holder), []).append(item)
    return found
