"""Values that a function stores and never reads, where the code shows that they were wanted."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from reviewbot.checks.lost_value.fate import fate_after, targets_of
from reviewbot.checks.lost_value.loss import Body, Loss
from reviewbot.checks.lost_value.pure import is_out_of_place
from reviewbot.lang.python.bindings import bindings_in
from reviewbot.lang.python.branches import always_leaves
from reviewbot.lang.python.mentions import without_comment
from reviewbot.lang.python.module import called_name, dotted_name, is_none, last_name
from reviewbot.lang.python.returns import is_generator, returned
from reviewbot.model import Action
from reviewbot.prose import code

_Assignment = ast.Assign | ast.AnnAssign
# In a kernel's language, an assignment may declare a variable or write through it.
_KERNEL = re.compile(r"jit|prim_func|kernel|macro")
_EMPTY = re.compile(r"dict|list|set|defaultdict|OrderedDict|(zeros|empty|ones)(_like)?|tensor")
_WRAPS = re.compile(r"[A-Z]\w*|\w*wrapper|compile|deepcopy")
_FILLS = ("append", "extend", "insert", "add", "update", "setdefault")
_MAY_BE_NOTHING = re.compile(r"'?(None|(\w+\.)?(NoReturn|Never|Any))'?")
_SAYS_RETURNS = re.compile(r"(Returns:|Returns\n *-+|:returns?:)\s*+(?!None|Nothing|:)\S")


def dead_stores(body: Body) -> Iterator[Loss]:
    if any(_KERNEL.search(called_name(each)) for each in body.node.decorator_list):
        return
    module = body.file.module
    assignments: list[_Assignment] = body.nodes(ast.Assign, ast.AnnAssign)
    stored = Counter(_key(target) for each in assignments for target in targets_of(each))
    for statement in assignments:
        targets, value = targets_of(statement), statement.value
        if not value or len(targets) != 1 or last_name(targets[0]).startswith("_"):
            continue
        if module.enclosing_definition(statement) is not body.node:
            continue
        if not isinstance(targets[0], ast.Name) and stored[_key(targets[0])] == 1:
            continue
        fate = fate_after(body, statement, targets[0])
        if isinstance(fate, ast.stmt):
            yield from _overwritten(body, statement, value, fate)
        elif fate == "dropped" and isinstance(targets[0], ast.Name):
            yield from _rebound(body, statement, targets[0].id, value)
            yield from _meant_as_attribute(body, statement, targets[0].id)


def missing_return(body: Body) -> Iterator[Loss]:
    """A function that promises a result, makes one, and runs off its end."""
    file, function = body.file, body.node
    if always_leaves(file.module, function.body) or is_generator(file.module, function):
        return
    if function.returns:
        promise = f"is annotated to return {code(ast.unparse(function.returns))}"
        if _MAY_BE_NOTHING.fullmatch(ast.unparse(function.returns)):
            return
    elif _SAYS_RETURNS.search(ast.get_docstring(function) or ""):
        promise = "has a docstring that names a result"
    elif any(not is_none(each) for each in returned(file.module, function)):
        promise = "returns a value on another path"
    else:
        return
    if made := _left_behind(body):
        what, node = made
        yield Loss(
            "unreturned",
            body.name,
            function.name,
            line=node.lineno,
            summary=f"{code(body.name)} computes {what} and ends without returning it.",
            evidence=[
                file.step(f"It {promise}.", function),
                file.step("Nothing reads this, and the caller gets `None`.", node),
            ],
            fix=Action(text=f"Return {what}."),
        )


def input_returned(body: Body) -> Iterator[Loss]:
    """A last loop builds a new collection from an old one, and the old one is returned."""
    match body.node.body[-2:]:
        case [ast.For(iter=source) as loop, ast.Return(ast.Name(old)) as end]:
            is_its_source = ast.unparse(source) in (old, f"{old}.items()", f"enumerate({old})")
            for name, made in _only_filled(body) if is_its_source else ():
                if name != old and _makes_only(body, loop, name):
                    yield Loss(
                        "unreturned",
                        body.name,
                        name,
                        line=end.lineno,
                        summary=f"{code(body.name)} builds {code(name)} from {code(old)}, "
                        f"and then returns {code(old)}.",
                        evidence=[body.file.step(f"{code(name)} is filled, and never read.", made)],
                        fix=Action(text=f"Return {code(name)}, or remove it."),
                    )


def _key(target: ast.expr) -> str:
    return dotted_name(target) or ast.dump(target)


def _overwritten(
    body: Body, statement: _Assignment, value: ast.expr, later: _Assignment
) -> Iterator[Loss]:
    module, target = body.file.module, targets_of(statement)[0]
    if later.value is None or len(targets_of(later)) > 1 or is_none(value) or is_none(later.value):
        return
    if ast.dump(value) in ast.dump(later.value) or _is_explained(body, later):
        return  # the second takes the first in, or is meant to override it
    holder = module.parent(statement)
    if not isinstance(holder, ast.If) or holder in module.ancestors(later):
        # No branch chose the first. It may be a default, or a variable that found a second use.
        between = module.lines[statement.end_lineno : later.lineno - 1]
        is_next = not any(without_comment(line).strip() for line in between)
        if _is_placeholder(value) or module.parent(later) is not holder:
            return
        if isinstance(target, ast.Name) and not is_next:
            return
    name = ast.unparse(target)
    yield Loss(
        "overwritten",
        body.name,
        name,
        line=later.lineno,
        summary=f"{code(name)} is overwritten before anything reads its earlier value.",
        evidence=[
            body.file.step(f"It is set to {code(module.segment(value), 100)}.", statement),
            body.file.step(f"Then it is set to {code(module.segment(later.value), 100)}.", later),
        ],
        fix=Action(text="If both values are wanted, combine them. Otherwise remove the first."),
        severity="note" if _is_chosen_again(body, statement, later) else None,
    )


def _is_chosen_again(body: Body, first: _Assignment, later: _Assignment) -> bool:
    """Whether a later choice repeats the first's other branch, which makes the first a leftover."""
    module = body.file.module
    old, new = module.parent(first), module.parent(later)
    if not (isinstance(old, ast.If) and isinstance(new, ast.If)) or new in module.ancestors(first):
        return False
    others = old.orelse if first in old.body else old.body
    is_computed = later.value is not None and not _is_placeholder(later.value)
    return is_computed and ast.dump(later) in map(ast.dump, others)


def _is_explained(body: Body, override: _Assignment) -> bool:
    """Whether it has a comment beside it, or is a constant with a comment above."""
    above, line = ["", *body.file.module.lines][override.lineno - 1 : override.lineno + 1]
    is_constant = isinstance(override.value, ast.Constant)
    return without_comment(line) != line or (is_constant and above.lstrip().startswith("#"))


def _is_placeholder(value: ast.expr) -> bool:
    match value:
        case ast.Constant() | ast.UnaryOp(operand=ast.Constant()):
            return True
        case ast.List([]) | ast.Tuple([]) | ast.Dict([]):
            return True
    return isinstance(value, ast.Call) and bool(_EMPTY.fullmatch(called_name(value)))


def _rebound(body: Body, statement: ast.stmt, name: str, value: ast.expr) -> Iterator[Loss]:
    """`v = v.to(device)`, as if that changed the item of a loop, or the caller's object."""
    file = body.file
    loops = (each for each in file.module.ancestors(statement) if isinstance(each, ast.For))
    loop = next((each for each in loops if name in map(last_name, targets_of(each))), None)
    bindings = bindings_in(file.module, body.node).get(name, ())
    is_argument = any(isinstance(each.node, ast.arg) for each in bindings)
    if not (loop or (is_argument and not returned(file.module, body.node))):
        return
    if set(ast.walk(value)).isdisjoint(body.reads.get(name, ())):
        return
    if isinstance(value, ast.Call):
        if not (_WRAPS.fullmatch(called_name(value)) or is_out_of_place(file, value)):
            return  # it may change the object, and hand it back
    elif not isinstance(value, ast.BinOp):
        return
    what, owner = ("loop variable", "the loop's item") if loop else ("parameter", "the argument")
    yield Loss(
        "rebound",
        body.name,
        name,
        line=statement.lineno,
        summary=f"The {what} {code(name)} gets a new value that nothing reads.",
        evidence=[
            file.step(
                f"{code(file.module.segment(statement), 100)} changes only the name: "
                f"{owner} stays as it was.",
                statement,
            )
        ],
        fix=Action(text="Store the result where the old value is kept, or change that in place."),
    )


def _meant_as_attribute(body: Body, statement: ast.stmt, name: str) -> Iterator[Loss]:
    """One branch sets `self.x`, and the other a local `x`."""
    module = body.file.module
    branch = module.parent(statement)
    if name in body.reads or not isinstance(branch, ast.If):
        return
    others = branch.orelse if statement in branch.body else branch.body
    for target in (each for other in others for each in targets_of(other)):
        if isinstance(target, ast.Attribute) and target.attr == name:
            meant = code(ast.unparse(target))
            yield Loss(
                "local",
                body.name,
                name,
                line=statement.lineno,
                summary=f"This branch sets a local {code(name)}, which nothing reads, "
                f"where the other sets {meant}.",
                evidence=[body.file.step(f"The other branch sets {meant}.", target)],
                fix=Action(text=f"Assign to {meant}."),
            )


def _left_behind(body: Body) -> tuple[str, ast.stmt] | None:
    module, last = body.file.module, body.node.body[-1]
    while isinstance(last, ast.With | ast.AsyncWith):
        last = last.body[-1]
    match last:
        case ast.Assign([ast.Name(name) as target]) | ast.AnnAssign(ast.Name(name) as target):
            is_made = last.value and not (name.startswith("_") or _is_placeholder(last.value))
            if is_made and fate_after(body, last, target) == "dropped":
                return code(name), last
        case ast.Expr(ast.Call() as call) | ast.Expr(ast.Await(ast.Call() as call)):
            callee = body.file.callee(call) if body.node.returns else None
            promised = callee and getattr(callee.target.node, "returns", None)
            if promised and body.node.returns and ast.dump(promised) == ast.dump(body.node.returns):
                return code(module.segment(call), 60), last
    return next(((code(name), made) for name, made in _only_filled(body)), None)


def _only_filled(body: Body) -> Iterator[tuple[str, ast.stmt]]:
    for name, (binding, *others) in bindings_in(body.file.module, body.node).items():
        reads, value = body.reads.get(name), binding.value
        is_container = isinstance(value, ast.List | ast.Dict) or (value and _is_placeholder(value))
        if reads and is_container and not others and all(_fills(body, each) for each in reads):
            yield name, binding.statement


def _makes_only(body: Body, loop: ast.stmt, name: str) -> bool:
    """Whether all that a loop leaves behind goes into one container."""
    nodes = list(ast.walk(loop))
    effects = [
        *(each for each in nodes if isinstance(each, ast.Expr | ast.AugAssign | ast.Raise)),
        *(t for each in nodes if isinstance(each, ast.Assign) for t in each.targets),
    ]
    fills = {up for read in body.reads[name] for up in body.file.module.ancestors(read)}
    return loop in fills and all(each in fills or isinstance(each, ast.Name) for each in effects)


def _fills(body: Body, read: ast.AST) -> bool:
    match parent := body.file.module.parent(read):
        case ast.Subscript(holder, _, context) if holder is read:
            return isinstance(context, ast.Store) or _fills(body, parent)
    return isinstance(parent, ast.Attribute) and parent.attr in _FILLS
