"""Conditions whose outcome is settled, or makes no difference."""

import ast
from collections.abc import Iterator
from itertools import combinations, pairwise

from reviewbot.checks.slip.slip import Slip, is_tested, literal_text, shown
from reviewbot.impact.places import Clue
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import spelling
from reviewbot.lang.python.module import Module, called_name, string_value
from reviewbot.lang.python.resolver import Resolver, Source
from reviewbot.prose import code

# Any other call may answer differently the second time.
_PURE = {"isinstance", "hasattr", "getattr", "len", "get", "startswith", "endswith", "lower"}
_PURE |= {"size", "dim", "numel"}
_MAX_OPERANDS = 50  # since each is compared with each


def slips(_: Resolver, source: Source) -> Iterator[Slip]:
    path, module = source
    for branch in module.nodes(ast.If):
        if not _is_elif(module, branch):
            yield from _shadowed(source, branch)
            if not is_test_code(path):
                yield from _same_branches(module, branch)
    for joined in module.nodes(ast.BoolOp):
        yield from _repeated(module, joined)
        yield from _bare_string(module, joined)
        yield from _exclusive(module, joined)
    for comparison in module.nodes(ast.Compare):
        yield from _with_itself(module, comparison)
    if "environ" in module.source or "getenv" in module.source:
        for call in module.nodes(ast.Call):
            yield from _environment(module, call)


def _is_same(first: ast.AST, second: ast.AST) -> bool:
    """Unlike a comparison of dumps, it stops at the first difference."""
    pending: list[tuple[object, object]] = [(first, second)]
    for one, other in pending:
        if type(one) is not type(other):
            return False
        if isinstance(one, ast.AST):
            pending += ((getattr(one, f, None), getattr(other, f, None)) for f in one._fields)
        elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
            pending += zip(one, other, strict=True)
        elif isinstance(one, list) or one != other:
            return False
    return True


def _is_pure(node: ast.expr) -> bool:
    return not any(
        isinstance(each, ast.NamedExpr | ast.Await)
        or (isinstance(each, ast.Call) and called_name(each) not in _PURE)
        for each in ast.walk(node)
    )


def _is_elif(module: Module, branch: ast.If) -> bool:
    parent = module.parent(branch)
    return isinstance(parent, ast.If) and parent.orelse == [branch]


def _same_branches(module: Module, branch: ast.If) -> Iterator[Slip]:
    body, other = branch.body, branch.orelse
    if len(body) != len(other) or not all(map(_is_same, body, other)):
        return
    # A comment says that the author knows, as where a second case is yet to be written.
    has_comment = any("#" in line for line in module.lines[branch.lineno - 1 : branch.end_lineno])
    # One that only returns a plain value spells out a table of cases.
    is_plain = isinstance(body[0], ast.Pass | ast.Return) and not any(
        isinstance(each, ast.Call | ast.BinOp | ast.Attribute) for each in ast.walk(body[0])
    )
    if not (has_comment or is_plain):
        yield Slip(
            "same-branches",
            branch,
            f"Both branches of the test {shown(module, branch.test)} are the same.",
            f"Line {other[0].lineno} runs what line {body[0].lineno} does, so the test is idle.",
            "Correct the branch that was meant to differ, or remove the test.",
        )


def _shadowed(source: Source, branch: ast.If) -> Iterator[Slip]:
    tests = [branch.test]
    while len(branch.orelse) == 1 and isinstance(following := branch.orelse[0], ast.If):
        branch, test = following, following.test
        needs = _operands(test, ast.And)
        for earlier in tests:
            enough = _operands(earlier, ast.Or)
            if any(_implies(a, b) and _is_pure(a) for a in needs for b in enough):
                yield Slip(
                    "shadowed-branch",
                    test,
                    f"The branch for {shown(source.module, test)} can never run.",
                    "Whenever this holds, the earlier test has held too.",
                    "Correct the condition, or test it first.",
                    is_slight=_is_unwritten(source.module, branch),
                    elsewhere=Clue(
                        f"{shown(source.module, earlier)} is tested first.",
                        source.path,
                        earlier.lineno,
                    ),
                )
                break
        tests.append(test)


def _is_unwritten(module: Module, branch: ast.If) -> bool:
    lines = module.lines[branch.lineno - 1 : branch.body[0].lineno]
    return list(map(type, branch.body)) == [ast.Pass] and any("TODO" in each for each in lines)


def _operands(test: ast.expr, operator: type[ast.boolop]) -> list[ast.expr]:
    return test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, operator) else [test]


def _implies(test: ast.expr, other: ast.expr) -> bool:
    match test, other:
        case (
            ast.Compare(subject, [ast.Eq()], [value]),
            ast.Compare(same, [ast.In()], [ast.List(listed) | ast.Tuple(listed) | ast.Set(listed)]),
        ):
            return _is_same(subject, same) and any(_is_same(value, each) for each in listed)
        case (
            ast.Compare(ast.Constant(str(longer)), [ast.In()], [text]),
            ast.Compare(ast.Constant(str(part)), [ast.In()], [ast.Call() as same]),
        ) if called_name(same) == "lower":  # which shows that it is a string, and no collection
            return part in longer and _is_same(text, same)
    return not isinstance(test, ast.Constant) and _is_same(test, other)


def _repeated(module: Module, joined: ast.BoolOp) -> Iterator[Slip]:
    for first, second in combinations(joined.values[:_MAX_OPERANDS], 2):
        if _is_same(first, second) and _is_pure(first):
            yield Slip(
                "repeated-test",
                second,
                f"{shown(module, second)} is tested twice in one condition.",
                "The second test adds nothing, so another was probably meant.",
                "Correct one of the two, or remove it.",
            )
            return


def _bare_string(module: Module, joined: ast.BoolOp) -> Iterator[Slip]:
    """`x == "a" or "b"`, and `"a" and "b" in x`."""
    for pair in pairwise(joined.values):
        match pair:
            case (ast.Compare(_, [ast.Eq() | ast.NotEq()], [peer]), ast.Constant(str(text))):
                pass
            case (ast.Constant(str(text)), ast.Compare(peer, [ast.In() | ast.NotIn()])):
                pass
            case _:
                continue
        # With a space, it is the message in `assert x == "a" and "why"`.
        if string_value(peer) and text and " " not in text and is_tested(module, joined):
            yield Slip(
                "SIM222",
                joined,
                f"In {shown(module, joined)}, {code(repr(text))} is compared with nothing.",
                "A string that is not empty is always true.",
                "Write out the comparison for each string.",
            )
            return


def _exclusive(module: Module, joined: ast.BoolOp) -> Iterator[Slip]:
    """`x != "a" or x != "b"`, and `x == "a" and x == "b"`."""
    is_or = isinstance(joined.op, ast.Or)
    tests = [
        (each.left, each.comparators[0].value)
        for each in joined.values
        if isinstance(each, ast.Compare)
        and [type(op) for op in each.ops] == [ast.NotEq if is_or else ast.Eq]
        and isinstance(each.comparators[0], ast.Constant)
    ]
    for (subject, value), (other, rival) in combinations(tests[:_MAX_OPERANDS], 2):
        if value != rival and _is_same(subject, other) and _is_pure(subject):
            yield Slip(
                "settled-test",
                joined,
                f"{shown(module, joined)} is always {'true' if is_or else 'false'}.",
                f"{shown(module, subject)} cannot equal both {code(value)} and {code(rival)}.",
                "Write `and` for `or`." if is_or else "Write `or` for `and`.",
            )
            return


def _with_itself(module: Module, comparison: ast.Compare) -> Iterator[Slip]:
    left, right = comparison.left, comparison.comparators[0]
    # `x != x` and `x == x` ask for NaN, and tests ask whether a cache gives the same object.
    is_equality = isinstance(comparison.ops[0], ast.Eq | ast.NotEq)
    is_about_size = is_equality and _is_size(left)
    is_order = isinstance(comparison.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
    if (is_about_size or is_order) and _is_same(left, right) and _is_pure(left):
        yield Slip(
            "PLR0124",
            comparison,
            f"{shown(module, left)} is compared with itself.",
            "The outcome is the same whatever its value.",
            "Correct one side.",
        )


def _is_size(node: ast.expr) -> bool:
    name = called_name(node.value if isinstance(node, ast.Subscript) else node)
    return name in ("len", "shape", "dtype", "device", "dim", "ndim") or name.endswith("size")


def _environment(module: Module, call: ast.Call) -> Iterator[Slip]:
    """An environment variable is a string."""
    if called_name(call) not in ("get", "getenv") or not call.args:
        return
    default = literal_text(call.args[-1]) if len(call.args) == 2 else None
    parent = module.parent(call)
    is_truth = isinstance(parent, ast.Call) and called_name(parent) == "bool"
    match parent:
        case ast.Compare(_, [ast.Eq() | ast.Is()], [ast.Constant(int(value))]):
            said, fix = f"never {code(value)}", "Compare it with a string."
        case _ if (default or "").lower() in ("0", "false") and (
            is_truth or is_tested(module, call)
        ):
            said, fix = f"true even as {code(repr(default))}", 'Compare it, as with `== "1"`.'
        case _:
            return
    if spelling(module, call.func) in ("os.getenv", "os.environ.get"):
        summary = f"{shown(module, call)} is a string, so it is {said}."
        yield Slip("environment", call, summary, "What the variable holds is not converted.", fix)
