"""Tell a broken constraint as a finding: the values, the arithmetic, and what would fit."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.checks.topology.judge import FUNCTIONS, Sizes
from reviewbot.checks.topology.schema import PLACEHOLDER
from reviewbot.lang.arithmetic import evaluate, parse
from reviewbot.lang.data.recipes.setting import UNKNOWN, Setting, show
from reviewbot.model import Action, Step
from reviewbot.prose import code, listing
from reviewbot.rule import Context, Fault, step

_MAX_SUGGESTIONS = 3


class _Operand(NamedTuple):
    name: str
    key: str
    setting: Setting
    was: Setting | None  # at base, if that had another value
    is_new: bool


def fault(
    context: Context, sizes: Sizes, before: Sizes | None, broken: str, message: str, suggest: bool
) -> Fault:
    run, constraint = sizes.run, sizes.framework.constraints[broken]
    # Start afresh, so that the names in it are the ones that this constraint needs.
    sizes = Sizes(sizes.framework, sizes.source, run)
    for formula in (constraint.when, constraint.require):
        sizes.of(formula)
    working = _Working(sizes)
    test = working.of(constraint.require)
    for name in PLACEHOLDER.findall(constraint.message):
        working.of(name)

    operands = [each for each in _operands(sizes, before) if _matters(each, working)]
    evidence = [_value_step(context, each) for each in operands]
    if run.started_by:
        evidence.insert(0, step("This starts the recipe.", context.head, *run.started_by))
    unset = [n for n in working.values if not sizes.setting(n) and sizes[n] is not None]
    if unset:
        defaults = [code(f"{name} = {show(sizes[name])}") for name in unset]
        evidence.append(Step(text=f"By default, {listing(defaults, 10)}."))
    evidence += [Step(text=f"{code(line, 300)}.") for line in working.lines.values()]
    needed, found = code(ast.unparse(test), 300), code(working.filled(test), 300)
    evidence.append(Step(text=f"A run needs {needed}, but {found} is false."))

    operands.sort(key=lambda each: (not each.is_new, each.setting.path != run.path))
    cause = next((each for each in operands if each.is_new), None)
    group = None
    if cause and cause.setting.path != run.path:
        changed = f"{code(cause.key)} at {code(cause.setting.shown)} in {code(cause.setting.path)}"
        group = f"With {changed}, recipes that use it cannot run."
    subject = code(run.path.rpartition("/")[2])
    return Fault(
        path=run.path,
        line=next((o.setting.line for o in operands if o.setting.path == run.path), run.line),
        symbol=f"{broken} in {run.name}" if run.name else broken,
        summary=f"{subject} cannot run: {message}.",
        origin="introduced" if run.path in context.change.by_new_path else "made-stale",
        evidence=evidence,
        actions=[_action(sizes, [o for o in operands if suggest and o.name in working.values])],
        group=group,
    )


class _Working:
    """The arithmetic behind a formula, along the branches that were taken."""

    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes
        self.values: list[str] = []
        self.lines: dict[str, str] = {}

    def of(self, formula: str) -> ast.expr:
        taken = _Taken(self.sizes).visit(ast.parse(formula.strip(), mode="eval").body)
        assert isinstance(taken, ast.expr)
        names = {node.id: None for node in ast.walk(taken) if isinstance(node, ast.Name)}
        for name in (name for name in names if name in parse(formula).names):
            if name in self.sizes.framework.values:
                self.values += [name] * (name not in self.values)
            elif name not in self.lines:
                tree = self.of(self.sizes.framework.derived[name])
                if not isinstance(tree, ast.Constant | ast.Name):
                    forms = [name, ast.unparse(tree), self.filled(tree), show(self.sizes[name])]
                    self.lines[name] = " = ".join(dict.fromkeys(forms))
        return taken

    def filled(self, tree: ast.expr) -> str:
        copy = ast.parse(ast.unparse(tree), mode="eval")
        return ast.unparse(_Filled(self.sizes).visit(copy))


class _Taken(ast.NodeTransformer):
    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes

    def visit_IfExp(self, node: ast.IfExp) -> object:
        return self.visit(node.body if evaluate(node.test, self.sizes, FUNCTIONS) else node.orelse)

    def visit_BoolOp(self, node: ast.BoolOp) -> object:
        """The operand that decided; those after it may be unknown."""
        for operand in node.values[:-1]:
            if bool(evaluate(operand, self.sizes, FUNCTIONS)) == isinstance(node.op, ast.Or):
                return self.visit(operand)
        return self.visit(node.values[-1])


class _Filled(ast.NodeTransformer):
    def __init__(self, sizes: Sizes) -> None:
        self.known = {name: sizes[name] for name in sizes}

    def visit_Name(self, node: ast.Name) -> ast.expr:
        value = self.known.get(node.id, UNKNOWN)
        return ast.Constant(value) if isinstance(value, int | float | None) else node


def _operands(sizes: Sizes, before: Sizes | None) -> Iterator[_Operand]:
    for name in sizes.framework.values:
        if name in set(sizes) and (found := sizes.setting(name)):
            key, setting = found
            old = before.setting(name) if before else None
            is_new = before is not None and (old is None or old[1].value != setting.value)
            yield _Operand(name, key, setting, old[1] if old and is_new else None, is_new)


def _matters(operand: _Operand, working: _Working) -> bool:
    """It is in the arithmetic, or it is new or unusual and chose which arithmetic applies."""
    value = operand.setting.value
    is_switched = isinstance(value, bool) and value != working.sizes.default(operand.name)
    is_brief = isinstance(value, int | float | None) or len(str(value)) < 40
    return operand.name in working.values or is_switched or (operand.is_new and is_brief)


def _value_step(context: Context, operand: _Operand) -> Step:
    setting = operand.setting
    text = f"{code(operand.key)} is {code(setting.shown)}"
    if setting.written:
        inputs = [f"{code(key)} = {code(each.shown)}" for key, each in setting.inputs]
        text += f", from {code(setting.written)}" + f" with {listing(inputs)}" * bool(inputs)
    if operand.was:
        text += f"; before this change it was {code(operand.was.shown)}"
    return step(f"{text}.", context.head, setting.path, setting.line)


def _action(sizes: Sizes, operands: list[_Operand]) -> Action:
    """Single values with which no constraint is broken, those that the change set first."""
    options: list[str] = []
    for operand in operands:
        value = operand.setting.value
        if type(value) is not int or len(options) == _MAX_SUGGESTIONS:
            continue
        old = [operand.was.value] if operand.was and type(operand.was.value) is int else []
        near = [n for k in range(1, 5) for n in (value >> k, value + k, value << k, value - k)]
        for number in dict.fromkeys(n for n in (*old, *near) if n > 0):
            trial = Sizes(sizes.framework, sizes.source, sizes.run, {operand.name: number})
            if not trial.broken():
                options.append(f"{code(operand.key)} at {number}")
                break
    example = f" They would with {', or with '.join(options)}." if options else ""
    return Action(text=f"Make the sizes fit.{example}")
