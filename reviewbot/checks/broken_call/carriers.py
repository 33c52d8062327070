"""The names under which a file passes a definition on. They only narrow the search."""

import ast
from collections.abc import Iterator, Set

from reviewbot.lang.python.items import FILLS, LISTS
from reviewbot.lang.python.module import Module, bound_name, last_name
from reviewbot.lang.python.remote import made_remote

_PASSES = 3  # as from a function to a table, its getter, and a variable
_WRAPPERS = (*LISTS, "ModuleDict", "enumerate")
_CARRIES = (
    *(ast.Dict, ast.DictComp, ast.IfExp, ast.BoolOp, ast.BinOp, ast.Subscript),
    *(ast.Attribute, ast.Await, ast.ListComp, ast.GeneratorExp, ast.Tuple, ast.List),
)


def carriers(module: Module, words: Set[str]) -> set[str]:
    """The words, and the names that may hold what they name, or what calling that gives."""
    found = set(words)
    for statement in module.import_statements():
        found.update(bound_name(alias) for alias in statement.names if alias.name in words)
    for _ in range(_PASSES):
        held = {name for name, _ in _holders(module, found, through_calls=True)}
        if held <= found:
            break
        found |= held
    return found


def exported(module: Module, words: Set[str]) -> set[str]:
    """The tables that hold these definitions themselves, and the functions that hand them out."""
    found, shared = set(words), set[str]()
    for _ in range(_PASSES):
        held = list(_holders(module, found, through_calls=False))
        found.update(name for name, _ in held)
        shared.update(name for name, is_shared in held if is_shared)
    return shared


def _holders(module: Module, words: Set[str], *, through_calls: bool) -> Iterator[tuple[str, bool]]:
    """Each with whether other files can see it."""
    nodes: list[ast.AST] = [
        *(each for each in module.nodes(ast.Name) if each.id in words),
        *(each for each in module.nodes(ast.Attribute) if each.attr in words),
    ]
    for node in nodes:
        for parent in (
            module.ancestors(node) if isinstance(getattr(node, "ctx", None), ast.Load) else ()
        ):
            match parent:
                case ast.Call(callee) if callee is node:
                    if not (through_calls or last_name(callee) == "get"):
                        break
                case ast.Call(ast.Attribute(holder, method)) if through_calls and method in FILLS:
                    yield last_name(holder), False
                    break
                case ast.Call(callee):
                    is_list = through_calls and last_name(callee) in _WRAPPERS
                    if not (is_list or made_remote(module, parent)):
                        break
                case ast.For(target) | ast.comprehension(target) if through_calls:
                    yield from ((n.id, False) for n in ast.walk(target) if isinstance(n, ast.Name))
                    break
                case ast.Attribute(attr=name) if not (through_calls or name == "get"):
                    break
                case ast.Assign([ast.Subscript(table)]) if through_calls:
                    yield last_name(table), False
                    break
                case ast.Assign() | ast.AnnAssign():
                    is_shared = module.enclosing_definition(parent) is None
                    targets = parent.targets if isinstance(parent, ast.Assign) else [parent.target]
                    yield from ((name, is_shared) for name in map(last_name, targets) if name)
                    break
                case ast.Return() if function := module.enclosing_function(parent):
                    yield function.name, module.enclosing_definition(function) is None
                    break
                case ast.arg(name) | ast.ClassDef(name):
                    yield name, False
                    break
                case _ if not isinstance(parent, _CARRIES):
                    break
            node = parent
