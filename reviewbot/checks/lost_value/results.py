"""Calls whose result is not what the caller takes it for: `None`, or a coroutine."""

import ast
import re
from collections.abc import Iterator, Set
from typing import Literal

from reviewbot.checks.lost_value.loss import File, Loss
from reviewbot.lang.python.bindings import bindings_of, origin
from reviewbot.lang.python.branches import always_leaves, neighbours, tests_over
from reviewbot.lang.python.classes import Ancestor, linearize, subclasses
from reviewbot.lang.python.decorators import Keeps, kept
from reviewbot.lang.python.instances import class_named, class_of
from reviewbot.lang.python.module import Function, called_name, dotted_name, is_none
from reviewbot.lang.python.remote import remote_target
from reviewbot.lang.python.resolver import Source, Value
from reviewbot.lang.python.returns import does_no_work, is_generator, live_function, returned
from reviewbot.lang.python.signatures import is_shadowed, method_in
from reviewbot.model import Action, Edit, Step
from reviewbot.prose import code

# "Opened" is indexed, iterated or asked for an attribute, which neither of the two survives.
Use = Literal["dropped", "tested", "opened", "kept", "unknown"]
_COROUTINES = re.compile(r"asyncio\.(sleep|wait|wait_for|to_thread)|(anyio|trio)\.sleep")
_IN_PLACE = re.compile(r"append|extend|insert|sort|reverse|update|add|remove|clear")
_SHUFFLES = ("random.shuffle", "numpy.random.shuffle")
_Container = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp


def none_as_value(file: File, call: ast.Call) -> Iterator[Loss]:
    outer = file.module.parent(call)
    result = outer if isinstance(outer, ast.Await) else call
    if _uses(file, result).isdisjoint(("tested", "opened", "kept")):
        return
    name, target = called_name(call), None
    if _works_in_place(file, call):
        cause = Step(text=f"{code(name)} works in place, and returns `None`.")
    elif (target := _function(file, call)) and _returns_nothing(file, target):
        if isinstance(target.node, ast.AsyncFunctionDef) != (result is outer):
            return
        others = _overrides(file, call)
        if others is None or not all(_returns_nothing(file, each) for each in others):
            return
        cause = file.step(f"No `return` of {code(name)} gives a value.", target)
    else:
        return
    raises = _use(file, result) == "opened"
    outcome = ", and Python raises `TypeError` or `AttributeError`" * raises
    yield Loss(
        "none",
        file.module.qualified_name(call),
        name,
        line=call.lineno,
        summary=f"The result of {code(name)} is used, but it returns nothing.",
        evidence=[cause, file.step(f"So this value is always `None`{outcome}.", call)],
        fix=Action(
            text=f"Return the value from {code(name)}, or call it as a statement."
            if target
            else f"Call {code(name)} as a statement."
        ),
        severity="blocker" if raises else "note" if _raises_instead(file, result, target) else None,
        group=f"{code(name)} returns nothing, and its callers use its result.",
        callee=target,
    )


def _raises_instead(file: File, result: ast.expr, target: Value | None) -> bool:
    """As in `err = f()` and `if err: raise`, where `f` ends in such a check of its own."""
    statement = file.module.parent(result)
    if not (target and isinstance(statement, ast.Assign)):
        return False
    holder = next(file.module.ancestors(statement))
    match neighbours(holder, statement).after, live_function(file.resolver, target)[1].body:
        case [ast.If(ast.Name(name), [ast.Raise()]), *_], [*_, ast.If(_, [ast.Raise()])]:
            return name == dotted_name(statement.targets[0])
    return False


def unawaited(file: File, call: ast.Call, made_async: Set[str]) -> Iterator[Loss]:
    """Overrides cost a search, so they are asked only about names that the change made async."""
    uses, name = _uses(file, call), called_name(call)
    if not uses <= {"dropped", "tested", "opened"}:
        return
    target = _function(file, call)
    if _COROUTINES.fullmatch(origin(file.module, call.func) or ""):
        cause = Step(text=f"{code(dotted_name(call.func))} is a coroutine function.")
    elif target and _is_coroutine(file, target):
        cause = file.step(f"{code(name)} is an `async def`.", target)
    elif name in made_async and (
        others := [each for each in _overrides(file, call) or () if _is_coroutine(file, each)]
    ):
        cause = file.step(f"The call can reach this {code(name)}, an `async def`.", others[0])
    elif not target and (awaited := _awaited_elsewhere(file, call)):
        cause = file.step("The same call is awaited here.", awaited)
    else:
        return
    outcome = "its body never runs" + ", and a coroutine is always true" * ("tested" in uses)
    yield Loss(
        "unawaited",
        file.module.qualified_name(call),
        name,
        line=call.lineno,
        summary=f"Nothing awaits this call of {code(name)}, so it never runs.",
        evidence=[cause, file.step(f"The call only makes a coroutine: {outcome}.", call)],
        fix=_awaiting(file, call),
        group=f"{code(name)} is async, and its callers do not await it.",
    )


def _awaiting(file: File, call: ast.Call) -> Action:
    module, edits = file.module, []
    if not isinstance(module.enclosing_function(call), ast.AsyncFunctionDef):
        return Action(text="Make the caller async and await the call, or run it on an event loop.")
    if isinstance(module.parent(call), ast.stmt):  # elsewhere it may need brackets
        line, at = module.lines[call.lineno - 1], module.column(call.lineno, call.col_offset)
        new = f"{line[:at]}await {line[at:]}\n"
        edits = [Edit(path=file.path, line=call.lineno, old=f"{line}\n", new=new)]
    return Action(text="Put `await` before the call.", edits=tuple(edits), whole=bool(edits))


def _uses(file: File, result: ast.expr) -> set[Use]:
    """Followed through a local variable."""
    match statement := file.module.parent(result):
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            bindings = bindings_of(file.module, result, name)
            body = file.body_around(result)
            if not body or any(each.is_deferred for each in bindings):
                return {"unknown" if name.startswith("_") else "kept"}
            reads = body.reads.get(name, ())
            later = (each for each in reads if each.lineno > (statement.end_lineno or 0))
            return {_use(file, each) for each in later} or {"unknown" if reads else "dropped"}
    return {_use(file, result)}


def _use(file: File, node: ast.expr) -> Use:
    match parent := file.module.parent(node):
        case ast.Expr():
            return "dropped"
        case ast.If() | ast.While() | ast.Assert() | ast.UnaryOp(ast.Not()):
            return "tested"
        case ast.IfExp(test) if test is node:
            return "tested"
        case ast.BoolOp() if _use(file, parent) == "tested":
            return "tested"
        case ast.Attribute(attr=name):
            return "unknown" if re.fullmatch(r"close|send|throw|cr_\w+|__\w+", name) else "opened"
        case ast.Subscript(inner) | ast.For(_, inner) | ast.comprehension(_, inner) if (
            inner is node
        ):
            return "opened"
        case ast.Assign([ast.Tuple() | ast.List()]) | ast.withitem() | ast.Starred():
            return "opened"
        case ast.Call() if called_name(parent) in ("exit", "SystemExit"):
            return "unknown"  # to these, `None` means success
        case ast.Assign() | ast.AugAssign() | ast.Call() | ast.keyword() | ast.BinOp():
            return "kept"
    return "unknown"


def _function(file: File, call: ast.Call) -> Value | None:
    """The function whose own result the call gives."""
    callee = None if remote_target(call.func) else file.callee(call)
    if not callee or callee.built or not isinstance(callee.target.node, Function):
        return None
    return callee.target if kept(file.resolver, callee.target) is Keeps.ALL else None


def _returns_nothing(file: File, function: Value) -> bool:
    """A stub, or an explicit `return None` at the end, stands for an override that is not here."""
    (_, module), node = live_function(file.resolver, function)
    if does_no_work(node) or is_generator(module, node) or always_leaves(module, node.body):
        return False
    return all(map(is_none, returned(module, node)))


def _is_coroutine(file: File, function: Value) -> bool:
    if not isinstance(function.node, ast.AsyncFunctionDef):
        return False
    (_, module), node = live_function(file.resolver, function)
    return not is_generator(module, node) and kept(file.resolver, function) is Keeps.ALL


def _overrides(file: File, call: ast.Call) -> list[Value] | None:
    """Each method that the receiver's class or a subclass has. None if one cannot be known."""
    resolver, name = file.resolver, called_name(call)
    cls = _narrowed_class(file, call.func.value) if isinstance(call.func, ast.Attribute) else None
    orders: list[list[Ancestor]] = (
        [linearize(resolver, cls), *subclasses(resolver, cls)] if cls else []
    )
    if any(is_shadowed(resolver, order, name) for order in orders):
        return None
    return [found.target for order in orders if (found := method_in(resolver, order, name))]


def _narrowed_class(file: File, node: ast.expr) -> Value | None:
    source = Source(file.path, file.module)
    for test in tests_over(file.module, node):
        match test:
            case (ast.Call(ast.Name("isinstance"), [subject, kind]), True):
                if ast.dump(subject) == ast.dump(node):
                    return class_named(file.resolver, source, kind)
    return class_of(file.resolver, source, node)


def _awaited_elsewhere(file: File, call: ast.Call) -> ast.expr | None:
    """In another method of the class. What gives a task or a future has started without that."""
    module, spelled = file.module, dotted_name(call.func) or ""
    if not spelled.startswith("self.") or re.search(r"remote|submit|task|future|executor", spelled):
        return None
    awaited = [
        each
        for each in module.nodes(ast.Await)
        if isinstance(each.value, ast.Call)
        and dotted_name(each.value.func) == spelled
        and module.enclosing_class(each) is module.enclosing_class(call)
    ]
    here = module.enclosing_function(call)
    # A sync method, or one that calls it both ways, serves another kind of object.
    if not isinstance(here, ast.AsyncFunctionDef) or here in map(
        module.enclosing_function, awaited
    ):
        return None
    return next(iter(awaited), None)


def _works_in_place(file: File, call: ast.Call) -> bool:
    match call.func:
        case ast.Attribute(ast.Name(name) as subject, method) if _IN_PLACE.fullmatch(method):
            values = [each.value for each in bindings_of(file.module, subject, name)]
            others = [each for each in values if each is not call]
            return bool(others) and all(isinstance(each, _Container) for each in others)
    return called_name(call) == "shuffle" and origin(file.module, call.func) in _SHUFFLES
