"""A call as its target gets it, and what is done with the result."""

import ast
import re
from typing import NamedTuple

from reviewbot.lang.python.bindings import sole_assignment, spelling
from reviewbot.lang.python.calls import keeps_keys
from reviewbot.lang.python.module import Module, called_name, last_name, per_module, string_value
from reviewbot.lang.python.remote import remote_target
from reviewbot.lang.python.resolver import Source

_STARTS = re.compile(r"threading\.Thread|(torch\.)?multiprocessing\.Process")
_AWAITS = re.compile(r"asyncio\.(run|create_task|ensure_future|gather|shield)")
_CHECKPOINT_OPTIONS = re.compile(
    r"use_reentrant|preserve_rng_state|context_fn|determinism_check|debug|early_stop"
)
_RELAYS = frozenset(
    {
        "partial",
        "to_thread",
        "submit",
        "run_in_executor",
        "checkpoint",
        "spawn",
        "Thread",
        "Process",
    }
)


class Site(NamedTuple):
    source: Source
    node: ast.Call  # as it is written
    call: ast.Call  # as the target gets it: `f(x)` for `partial(f, x)`
    is_partial: bool = False  # more arguments may follow

    @property
    def callee(self) -> ast.expr:
        return self.call.func

    @property
    def named(self) -> ast.expr:
        """The callee without Ray's `.remote`."""
        return remote_target(self.callee) or self.callee

    @property
    def is_remote(self) -> bool:
        return self.named is not self.callee

    @property
    def name(self) -> str:
        return last_name(self.named)

    @property
    def is_direct(self) -> bool:
        """Whether the target runs right here, and this expression is its result."""
        return self.named is self.node.func

    @property
    def scope(self) -> str:
        return self.source.module.qualified_name(self.node)


class Unpacking(NamedTuple):
    length: int
    is_open: bool  # it has a starred name, so more will do
    is_of_items: bool  # of what the call yields
    is_awaited: bool

    def takes(self, length: int) -> bool:
        return length >= self.length if self.is_open else length == self.length


def site_of(source: Source, node: ast.Call) -> Site:
    module = source.module
    relayed = _relayed(module, node) if called_name(node) in _RELAYS else None
    call = relayed or node
    if any(each.arg is None for each in call.keywords):
        keywords = [one for each in call.keywords for one in _spread(module, each)]
        call = ast.Call(call.func, call.args, keywords)
    return Site(source, node, call, is_partial=bool(relayed) and called_name(node) == "partial")


def is_awaited(site: Site) -> bool:
    module = site.source.module
    user = module.parent(site.node)
    if isinstance(user, ast.Call) and site.node in user.args:
        is_run = called_name(user) == "run_until_complete"
        return site.is_direct and (is_run or bool(_AWAITS.fullmatch(spelling(module, user.func))))
    return site.is_direct and isinstance(user, ast.Await)


def unpacking(site: Site) -> Unpacking | None:
    module = site.source.module
    node: ast.AST = site.node
    user = module.parent(node)
    is_fetched = isinstance(user, ast.Call) and spelling(module, user.func) == "ray.get"
    is_awaited = is_fetched or isinstance(user, ast.Await)
    if not (site.is_direct or (is_awaited and site.callee is site.node.func)):
        return None
    if user and is_awaited:
        node = user
    if isinstance(user := module.parent(node), ast.Assign) and (read := _only_read(module, user)):
        node = read
    match module.parent(node):
        case ast.Assign([target], value) if value is node:
            is_of_items = False
        case ast.For(target, value) | ast.AsyncFor(target, value) if value is node:
            is_of_items = True
        case ast.comprehension(target, value) if value is node:
            is_of_items = True
        case _:
            return None
    if not isinstance(target, ast.Tuple | ast.List):
        return None
    length = sum(not isinstance(each, ast.Starred) for each in target.elts)
    return Unpacking(length, length < len(target.elts), is_of_items, is_awaited)


def _only_read(module: Module, assignment: ast.Assign) -> ast.Name | None:
    """The one place that reads the variable which this alone assigns, if it is unpacked."""
    target, function = assignment.targets[0], module.enclosing_function(assignment)
    if not (function and isinstance(target, ast.Name) and target.id in _unpacked_names(module)):
        return None
    uses = (each for each in ast.walk(function) if isinstance(each, ast.Name))
    others = [each for each in uses if each.id == target.id and each is not target]
    return others[0] if len(others) == 1 and sole_assignment(module, target) else None


@per_module
def _unpacked_names(module: Module) -> set[str]:
    unpackings = (
        each for each in module.nodes(ast.Assign) if isinstance(each.targets[0], ast.Tuple)
    )
    return {each.value.id for each in unpackings if isinstance(each.value, ast.Name)}


def _relayed(module: Module, node: ast.Call) -> ast.Call | None:
    """The call that a library makes with the function and the arguments that it is given."""
    name, given = spelling(module, node.func), {each.arg: each.value for each in node.keywords}
    args, keywords = node.args, node.keywords
    if _STARTS.fullmatch(name) and "target" in given and None not in given:
        named = [ast.keyword(None, given["kwargs"])] if "kwargs" in given else []
        return ast.Call(given["target"], _items(given.get("args")), named)
    if name == "torch.multiprocessing.spawn" and args and None not in given:
        return ast.Call(
            args[0], [ast.Constant(0), *_items(args[1] if args[1:] else given.get("args"))], []
        )
    if name == "torch.utils.checkpoint.checkpoint":
        keywords = [each for each in keywords if not _CHECKPOINT_OPTIONS.fullmatch(each.arg or "")]
    elif called_name(node) == "run_in_executor":
        args = args[1:]
    elif called_name(node) == "submit":
        if "PoolExecutor(" not in module.source or not re.search(r"(?i)executor|pool", name):
            return None
    elif name not in ("functools.partial", "asyncio.to_thread"):
        return None
    return ast.Call(args[0], args[1:], keywords) if args else None


def _items(node: ast.expr | None) -> list[ast.expr]:
    if isinstance(node, ast.Tuple | ast.List):
        return node.elts
    return [ast.Starred(node)] if node else []


def _spread(module: Module, keyword: ast.keyword) -> list[ast.keyword]:
    """The keywords behind `**`, if they are written out. It stays where there may be more."""
    value, rest = keyword.value, []
    if keyword.arg is None and isinstance(value, ast.Name):
        function, assignment = module.enclosing_function(value), sole_assignment(module, value)
        if not (function and assignment and keeps_keys(module, function, value.id, may_gain=True)):
            return [keyword]
        if module.enclosing_function(assignment) is not function:
            return [keyword]
        rest = [] if keeps_keys(module, function, value.id) else [keyword]
        value = assignment.value or value
    match value:
        case ast.Call(ast.Name("dict"), [], keywords) if keyword.arg is None:
            return [*keywords, *rest]
        case ast.Dict(keys, values) if keyword.arg is None:
            return [*map(ast.keyword, map(string_value, keys), values), *rest]
    return [keyword]
