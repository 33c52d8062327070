"""Statements that do not do what they seem to."""

import ast
import re
from collections.abc import Iterator

from reviewbot.checks.slip.slip import Slip, shown
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import spelling
from reviewbot.lang.python.module import Module, called_name, dotted_name, last_name
from reviewbot.lang.python.resolver import Resolver, Source

EXCEPTION = re.compile(r"(?!(?:Get|Set|Check|Raise|Log)[A-Z])[A-Z]\w*(?:Error|Exception)|Exception")
_CONTEXT = re.compile(r"torch\.(no_grad|enable_grad|inference_mode|((cuda\.)?amp\.)?autocast)")
_SCALARS = ("int", "float", "bool", "str")


def slips(_: Resolver, source: Source) -> Iterator[Slip]:
    path, module = source
    yield from _unraised(module, is_test_code(path))
    yield from _unentered(module)
    for assignment in module.nodes(ast.Assign, ast.AnnAssign):
        assert isinstance(assignment, ast.Assign | ast.AnnAssign)
        yield from _stray_comma(module, assignment)
    for assignment in module.nodes(ast.Assign):
        yield from _environment(module, assignment)
        yield from _shared_rows(module, assignment)


def _unraised(module: Module, is_test: bool) -> Iterator[Slip]:
    for statement in module.nodes(ast.Expr, ast.Assert, ast.Return):
        match statement:
            case ast.Expr(ast.Call() as built):
                # A test may build a class of its own to see that it can.
                if is_test and not isinstance(module.parent(statement), ast.If | ast.ExceptHandler):
                    continue
            case ast.Assert(built) if isinstance(built, ast.Call | ast.Name) and not is_test:
                pass
            case ast.Return(ast.expr() as built) if called_name(built) == "NotImplementedError":
                pass
            case _:
                continue
        if EXCEPTION.fullmatch(name := called_name(built)):
            yield Slip(
                "PLW0133",
                statement,
                f"`{name}` is never raised here.",
                "Without `raise`, the code goes on as if all were well.",
                "Raise it.",
                replacement=f"raise {module.segment(built)}",
            )


def _unentered(module: Module) -> Iterator[Slip]:
    for statement in module.nodes(ast.With):
        for joined in (item.context_expr for item in statement.items):
            if isinstance(joined, ast.BoolOp) and isinstance(joined.op, ast.And):
                yield Slip(
                    "unentered",
                    joined,
                    f"`with` enters only the last of {shown(module, joined)}.",
                    f"{shown(module, joined.values[0])} is tested for truth, and has no effect.",
                    "Put a comma for `and`.",
                )
    for line in module.nodes(ast.Expr):
        call = line.value
        if isinstance(call, ast.Call) and _CONTEXT.fullmatch(dotted_name(call.func) or ""):
            yield Slip(
                "unentered",
                call,
                f"{shown(module, call)} has no effect as a statement.",
                "It makes a context manager, which nothing enters.",
                "Use it in a `with`, or as a decorator.",
            )


def _stray_comma(module: Module, assignment: ast.Assign | ast.AnnAssign) -> Iterator[Slip]:
    value = assignment.value
    if not (isinstance(value, ast.Tuple) and len(value.elts) == 1):
        return
    item = value.elts[0]
    target = assignment.targets[0] if isinstance(assignment, ast.Assign) else assignment.target
    if isinstance(item, ast.Starred) or isinstance(target, ast.Tuple | ast.List):
        return
    if isinstance(assignment, ast.AnnAssign):
        said = set(re.findall(r"\w+", ast.unparse(assignment.annotation))) - {"Optional", "None"}
        is_stray = said <= {*_SCALARS} or called_name(item) in ("field", "Field")
    else:
        # A formatter adds the brackets, so `self.x = (x,)` may have been `self.x = x,`.
        is_copy = isinstance(target, ast.Attribute) and target.attr == last_name(item)
        is_bare = module.segment(value).endswith(",")
        is_stray = (is_bare or is_copy) and not _is_used_as_tuple(module, target)
    if is_stray:
        yield Slip(
            "COM818",
            value,
            f"A trailing comma makes {shown(module, target)} a tuple.",
            f"It gets a tuple that holds {shown(module, item)}, and not that value.",
            "Remove the comma.",
            replacement=module.segment(item) if item.lineno == item.end_lineno else None,
        )


def _is_used_as_tuple(module: Module, target: ast.expr) -> bool:
    name = re.escape(last_name(target) or module.segment(target))
    uses = rf"\b{name}(\[\w+\]| \+=? \(| \+= \w+,)|(\bin |[(,] ?\*|len\()(\w+\.)*{name}\b"
    return bool(re.search(uses, module.source)) or name.startswith("__")


def _environment(module: Module, assignment: ast.Assign) -> Iterator[Slip]:
    match assignment:
        case ast.Assign([ast.Subscript(holder)], ast.Constant(value)) if (
            not isinstance(value, str) and spelling(module, holder) == "os.environ"
        ):
            yield Slip(
                "environment",
                assignment,
                f"{shown(module, assignment)} raises, since the environment holds only strings.",
                f"`TypeError: str expected, not {type(value).__name__}`",
                "Assign a string.",
                raises=True,
            )


def _shared_rows(module: Module, assignment: ast.Assign) -> Iterator[Slip]:
    """`rows = [[]] * n`, where a row is then filled and none is replaced."""
    match assignment:
        case ast.Assign([target], ast.BinOp(ast.List([ast.List() | ast.Dict()]), ast.Mult())):
            scope = module.enclosing_function(assignment)
            text = module.segment(scope) if scope else module.source
            row = rf"(?<![\w.]){re.escape(module.segment(target))}\[[^\[\]\n]+\]"
            fills = rf"{row}(\.(append|extend|update)\(|\[[^\[\]\n]+\] \+?= )"
            if re.search(fills, text) and not re.search(rf"{row} = ", text):
                yield Slip(
                    "shared-rows",
                    assignment.value,
                    f"Every item of {shown(module, target)} is the same object.",
                    "`*` repeats a reference, so what is added to one item shows in all.",
                    "Build the items in a comprehension.",
                )
