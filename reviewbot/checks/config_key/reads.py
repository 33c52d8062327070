"""Where Python reads a key of a config: `cfg["a"]`, `cfg.a`, `cfg.get("a")` and `getattr`."""

import ast
import re
from typing import TYPE_CHECKING, Literal, NamedTuple

from reviewbot.lang.python.bindings import bindings_of, sole_assignment
from reviewbot.lang.python.module import Module, called_name, dotted_name, is_none, per_module

if TYPE_CHECKING:
    from reviewbot.lang.data.recipes.tree import Key

CONFIG_LIKE = re.compile(r"cfg|conf(ig)?(?![a-z])|hparams", re.IGNORECASE)
_MAX_STEPS = 12
_COPIES = ("dict", "deepcopy", "copy", "to_container")
_REFUSE_NONE = ("int", "float", "len", "range", "list", "tuple", "set", "dict", "min", "max")
_ORDERS = ast.Lt | ast.LtE | ast.Gt | ast.GtE


class Read(NamedTuple):
    root: str  # the variable or attribute that holds the config, or a section of it
    key: "Key"  # from there; empty for the root itself
    node: ast.expr
    style: Literal["item", "attribute", "get"] = "get"  # only the last allows the key to be absent
    default: ast.expr | None = None

    @property
    def name(self) -> str:
        return self.key[-1]


@per_module
def reads_in(module: Module, scope: ast.AST) -> list[Read]:
    """`cfg.a.b` is two reads."""
    steps = (n for n in ast.walk(scope) if isinstance(n, ast.Subscript | ast.Attribute | ast.Call))
    return [read for n in steps if (read := read_of(module, n)) and read.key and read.node is n]


def read_of(module: Module, node: ast.AST, steps: int = 0) -> Read | None:
    """It follows a local variable that is assigned once."""
    if steps > _MAX_STEPS or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        return None
    style: Literal["item", "attribute", "get"] = "get"
    default: list[ast.expr] = []
    match node:
        case ast.Name():
            return _of_name(module, node, steps)
        case ast.BoolOp(ast.Or(), [first, ast.Dict([])]):
            return read_of(module, first, steps + 1)
        case ast.Call(_, [copied]) if called_name(node) in _COPIES:
            return read_of(module, copied, steps + 1)
        case ast.Subscript(holder, ast.Constant(str(name))):
            style = "item"
        case ast.Attribute(holder, name) if not _is_called(module, node):
            style = "attribute"
        case ast.Call(ast.Attribute(holder, "get"), [ast.Constant(str(name)), *default]):
            pass
        case ast.Call(ast.Name("getattr"), [holder, ast.Constant(str(name)), *default]):
            style = "get" if default else "attribute"
        case _:
            return None
    if outer := read_of(module, holder, steps + 1):
        key = (*outer.key, *(name.split(".") if style == "get" else [name]))
        return Read(outer.root, key, node, style, next(iter(default), None))
    is_root = style == "attribute" and CONFIG_LIKE.search(name) and dotted_name(node)
    return Read(is_root, (), node) if is_root else None


def others_of(module: Module, read: Read) -> list[Read]:
    """The reads of other keys from the same config."""
    every, key = reads_in(module, scope_of(module, read)), read.key
    return [each for each in every if each.root == read.root and each.key[: len(key)] != key]


def scope_of(module: Module, read: Read) -> ast.AST:
    """The code in which its root means the same thing."""
    cls = module.enclosing_class(read.node) if read.root.startswith("self.") else None
    return cls or module.enclosing_function(read.node) or module.tree


def failing_use(module: Module, read: Read) -> ast.expr | None:
    """For a read with a default: where None raises, with nothing that looks at the value first."""
    if not read.default or is_none(read.default):
        return None
    if _refuses_none(module, read.node):
        return read.node
    function = module.enclosing_function(read.node)
    match module.parent(read.node):
        case ast.Assign([ast.Name() as name]) if function and sole_assignment(module, name):
            uses = [n for n in ast.walk(function) if isinstance(n, ast.Name) and n.id == name.id]
            loads = sorted((n for n in uses if n is not name), key=lambda n: n.lineno)
            if loads and not any(_is_tested(module, each) for each in loads):
                return next((each for each in loads if _refuses_none(module, each)), None)
    return None


def _of_name(module: Module, name: ast.Name, steps: int) -> Read | None:
    bindings = bindings_of(module, name, name.id)
    if len(bindings) == 1 and (value := bindings[0].value):
        if alias := read_of(module, value, steps + 1):
            return alias
        if isinstance(value, ast.Dict):
            return None
    if not bindings or any(
        each.imported or isinstance(each.node, ast.ClassDef) for each in bindings
    ):
        return None
    annotation = getattr(bindings[0].node, "annotation", None)
    is_config = CONFIG_LIKE.search(name.id + (ast.unparse(annotation) if annotation else ""))
    return Read(name.id, (), name) if is_config else None


def _is_called(module: Module, node: ast.expr) -> bool:
    parent = module.parent(node)
    return isinstance(parent, ast.Call) and parent.func is node


def _refuses_none(module: Module, node: ast.expr) -> bool:
    match parent := module.parent(node):
        case ast.Attribute() | ast.Starred() | ast.keyword(None) | ast.UnaryOp(ast.USub()):
            return True
        case ast.Subscript(user) | ast.For(iter=user) | ast.comprehension(iter=user):
            return user is node
        case ast.BinOp(left, operator):
            return node is left or not isinstance(operator, ast.Mod)
        case ast.Compare(_, [operator], [right]):
            is_container = isinstance(operator, ast.In | ast.NotIn) and node is right
            return is_container or isinstance(operator, _ORDERS)
        case ast.Call(ast.Name(callee)):
            return callee in _REFUSE_NONE and node in parent.args
    return False


def _is_tested(module: Module, node: ast.expr) -> bool:
    match module.parent(node):
        case ast.If() | ast.IfExp() | ast.While() | ast.Assert():
            return True
        case ast.BoolOp() | ast.UnaryOp(ast.Not()):
            return True
        case ast.Compare() | ast.Call(ast.Name("isinstance" | "bool")):
            return not _refuses_none(module, node)
    return False
