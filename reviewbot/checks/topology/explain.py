"""Tell a broken constraint as a finding: the values, the arithmetic, and what would fit."""

import ast
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from reviewbot.checks.topology.guesses import Guess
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
    sizes, doubts = sizes.needed_by(broken), sizes.doubts(broken)
    working = _Working(sizes)
    test = working.of(constraint.require)
    for name in PLACEHOLDER.findall(constraint.message):
        working.of(name)

    operands = [each for each in _operands(sizes, before) if _matters(each, working)]
    evidence = list({each.key: _value_step(context, each) for each in operands}.values())
    if run.started_by:
        evidence.insert(0, step("This starts the recipe.", context.head, *run.started_by))
    evidence += [_guess_step(sizes, name, guess, doubts) for name, guess in sizes.guesses.items()]
    unset = [n for n in working.values if not sizes.setting(n) and n not in sizes.guesses]
    if defaults := [_equation(sizes, name) for name in unset if sizes[name] is not None]:
        evidence.append(Step(text=f"By default, {listing(defaults, 10)}."))
    evidence += [Step(text=f"{code(line, 300)}.") for line in working.lines.values()]
    needed, found = code(ast.unparse(test), 300), code(working.filled(test), 300)
    evidence.append(Step(text=f"A run needs {needed}, but {found} is false."))

    operands.sort(key=lambda each: (not each.is_new, each.setting.path != run.path))
    cause = next((each for each in operands if each.is_new), None)
    assumed = [_equation(sizes, name) for name in sizes.guesses if name in doubts]
    proviso = f", assuming {listing(assumed)}" if assumed else ""
    group = f"Several recipes cannot run{proviso}." if assumed else None
    if cause and cause.setting.path != run.path:
        changed = f"{code(cause.key)} at {code(cause.setting.shown)} in {code(cause.setting.path)}"
        group = f"With {changed}, recipes that use it cannot run."
    subject = code(run.path.rpartition("/")[2])
    adjustable = [each for each in operands if each.name in working.values]
    return Fault(
        path=run.path,
        line=_line(sizes, operands),
        symbol=f"{broken} in {run.name}" if run.name else broken,
        summary=f"{subject} cannot run{proviso}: {message}.",
        origin="introduced" if run.path in context.change.by_new_path else "made-stale",
        evidence=evidence,
        actions=[_action(sizes, doubts, _options(sizes, adjustable) if suggest else ())],
        severity="warning" if doubts else None,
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


def _line(sizes: Sizes, operands: list[_Operand]) -> int | None:
    """Of a value that the change set, or else of one that is not at its default."""
    own = [each for each in operands if each.setting.path == sizes.run.path]
    own.sort(key=lambda each: not each.is_new and each.setting.value == sizes.default(each.name))
    return own[0].setting.line if own else sizes.run.line


def _value_step(context: Context, operand: _Operand) -> Step:
    setting = operand.setting
    text = f"{code(operand.key)} is {code(setting.shown)}"
    if setting.written:
        inputs = [f"{code(key)} = {code(each.shown)}" for key, each in setting.inputs]
        text += f", from {code(setting.written)}" + f" with {listing(inputs)}" * bool(inputs)
    if operand.was:
        text += f"; before this change it was {code(operand.was.shown)}"
    return step(f"{text}.", context.head, setting.path, setting.line)


def _guess_step(sizes: Sizes, name: str, guess: Guess, doubts: Collection[str]) -> Step:
    text = f"{_equation(sizes, name)} is assumed"
    if guess.quote is not None:
        quote = code(guess.quote)
        said = f"the comment {quote}" if guess.line else f"{quote} in the path"
        return step(f"{text} from {said}.", sizes.snapshot, sizes.run.path, guess.line)
    if keys := sizes.framework.values[name].key:
        text += f", since {code(keys[0])} is not set"
    if guess.others and not doubts:
        text += f"; the recipe fails with {listing([code(show(n)) for n in guess.others])} too"
    return Step(text=f"{text}.")


def _equation(sizes: Sizes, name: str) -> str:
    return code(f"{name} = {show(sizes[name])}")


def _action(sizes: Sizes, doubts: Collection[str], options: Iterable[str]) -> Action:
    text = "Make the sizes fit."
    if examples := list(islice(options, _MAX_SUGGESTIONS)):
        text += f" They would with {', or with '.join(examples)}."
    values = sizes.framework.values
    if keys := [code(each.key[0]) for name, each in values.items() if name in doubts and each.key]:
        text += f" If an assumption is wrong, set {' or '.join(dict.fromkeys(keys))}."
    return Action(text=text)


def _options(sizes: Sizes, operands: list[_Operand]) -> Iterator[str]:
    """Single values with which no constraint is broken: open guesses, then what the change set."""
    values = sizes.framework.values
    starts: list[tuple[str, str, object]] = [
        (name, values[name].key[0], None)
        for name, guess in sizes.guesses.items()
        if values[name].key and not guess.others
    ]
    starts += [(each.name, each.key, each.was and each.was.value) for each in operands]
    for name, key, was in starts:
        if type(value := sizes[name]) is not int:
            continue
        old = [was] if type(was) is int else []
        near = [n for k in range(1, 5) for n in (value >> k, value + k, value << k, value - k)]
        far = [value << k for k in range(5, 9)] if name in sizes.guesses else []
        for number in dict.fromkeys(n for n in (*old, *near, *far) if n > 0):
            if not sizes.given({name: number}).broken():
                yield f"{code(key)} at {number}"
                break
