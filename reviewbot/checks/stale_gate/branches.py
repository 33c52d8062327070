"""Gates: the terms of a condition that test one attribute, key or environment variable."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace

from reviewbot.checks.stale_gate.reads import Read, read_of
from reviewbot.lang.python.bindings import sole_assignment
from reviewbot.lang.python.module import Module, dotted_name, per_module

Branch = ast.If | ast.IfExp | ast.While | ast.Assert
_OPPOSITES: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.NotEq: ast.Eq,
    ast.Is: ast.NotEq,  # so that `is not None`, which means "set", is the positive form
    ast.NotIn: ast.In,
    ast.LtE: ast.Gt,
    ast.Lt: ast.GtE,
}
_COMPLAINTS = ("warn", "error", "exit")
_MESSAGES = (*_COMPLAINTS, "log", "print", "info", "debug")


@dataclass(frozen=True)
class Gate:
    branch: Branch
    term: ast.expr  # as written in the condition, without `not`
    positive: bool  # False where a `not` of the condition applies to the term
    read: Read
    alias: ast.Assign | ast.AnnAssign | None = None  # where the term is read through a variable
    comparison: tuple[type[ast.cmpop], ast.expr] | None = None  # in its positive form
    inverted: bool = False  # the term is true where the read, or its comparison, is false
    converted: bool = False  # the value goes through a call such as `int` or `.lower`

    @property
    def outcome_if_absent(self) -> bool | None:
        """The term's truth where nothing sets the name; None if that raises or is unknown."""
        if self.read.fallback is None or self.converted:
            return None
        try:
            value = ast.literal_eval(self.read.fallback)
            if self.comparison is None:
                return bool(value) != self.inverted
            op, other = self.comparison[0], ast.literal_eval(self.comparison[1])
            if op is ast.In:
                return (value in other) != self.inverted
        except (ValueError, TypeError):
            return None
        if op in (ast.Eq, ast.NotEq):
            return bool(value == other) ^ (op is not ast.Eq) ^ self.inverted
        return None


@per_module
def gates(module: Module) -> list[Gate]:
    found = []
    for branch in module.nodes(ast.If, ast.IfExp, ast.While, ast.Assert):
        assert isinstance(branch, Branch)
        for term, positive in terms(branch.test):
            if gate := _gate(module, branch, term, positive):
                found.append(gate)
    return sorted(found, key=lambda gate: gate.term.lineno)


def terms(test: ast.expr, positive: bool = True) -> Iterator[tuple[ast.expr, bool]]:
    """What `and`, `or` and `not` combine, each with whether it counts for the condition."""
    if isinstance(test, ast.BoolOp):
        for value in test.values:
            yield from terms(value, positive)
    elif isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        yield from terms(test.operand, not positive)
    else:
        yield test, positive


def branch_of(module: Module, term: ast.expr) -> Branch | None:
    """The branch whose condition has this term."""
    branch = next((each for each in module.ancestors(term) if isinstance(each, Branch)), None)
    return branch if branch and any(each is term for each, _ in terms(branch.test)) else None


def only_complains(branch: ast.AST) -> bool:
    """Whether all that the branch does is raise, exit or warn."""
    if not isinstance(branch, ast.If):
        return isinstance(branch, ast.Assert)
    *before, last = branch.body
    complains = isinstance(last, ast.Raise) or _callee(last).startswith(_COMPLAINTS)
    return complains and not branch.orelse and all(map(is_message, before))


def is_message(node: ast.AST) -> bool:
    """A call that prints, logs, warns or exits, or a statement that is one."""
    return _callee(node).startswith(_MESSAGES)


def _callee(node: ast.AST) -> str:
    call = node.value if isinstance(node, ast.Expr) else node
    return (dotted_name(call.func) or "").rpartition(".")[2] if isinstance(call, ast.Call) else ""


def _gate(module: Module, branch: Branch, term: ast.expr, positive: bool) -> Gate | None:
    node, alias, comparison, inverted, converted = term, None, None, False, False
    while (read := read_of(module, node)) is None:
        match node:
            case ast.Name() if alias is None:
                alias = sole_assignment(module, node)
                if alias is None or alias.value is None:
                    return None
                node = alias.value
            case ast.UnaryOp(op=ast.Not(), operand=node) if comparison is None:
                inverted = not inverted
            case ast.NamedExpr(value=node):
                pass
            case ast.Compare(left=node, ops=[op], comparators=[other]) if comparison is None:
                comparison = (_OPPOSITES.get(type(op), type(op)), other)
                comparison = (ast.NotEq, other) if isinstance(op, ast.IsNot) else comparison
                inverted ^= type(op) in _OPPOSITES
            case ast.Call(func=ast.Name(id="bool" | "int" | "str" as name), args=[node]):
                converted |= name != "bool" or comparison is not None
            case ast.Call(func=ast.Attribute(value=node, attr="lower" | "upper" | "strip")):
                converted = True
            case _:
                return None
    gate = Gate(branch, term, positive, read, alias, comparison, inverted, converted)
    if isinstance(read.node, ast.Compare) and isinstance(read.node.ops[0], ast.NotIn):
        # `"key" not in options` is the inverse of `"key" in options`.
        present = replace(read, fallback=ast.Constant(False))
        return replace(gate, read=present, inverted=not inverted)
    return gate
