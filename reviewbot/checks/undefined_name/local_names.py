"""The uses of a function's variable that a path reaches before any of its bindings."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from reviewbot.checks.undefined_name.decisions import Decision, deciding
from reviewbot.checks.undefined_name.lapse import Lapse
from reviewbot.checks.undefined_name.uses import is_guarded, is_in_an_error_message
from reviewbot.lang.python.bindings import Binding, bindings_in, scopes_of, visible
from reviewbot.lang.python.branches import tests_over
from reviewbot.lang.python.evaluation import is_evaluated
from reviewbot.lang.python.flow import Flow
from reviewbot.lang.python.module import Definition, Function, Loop, Module
from reviewbot.model import Severity
from reviewbot.prose import code


def unbound_locals(path: str, module: Module, function: Function) -> Iterator[Lapse]:
    """The first use of each. Raises `Unreadable` if the paths are too many."""
    if not (suspects := _suspects(module, function)):
        return
    flow = Flow(path, module, function)
    for name, uses in suspects.items():
        bindings = bindings_in(module, function)[name]
        bindings = [each for each in bindings if not _only_declares(each)] or bindings
        shadowed = _shadowed(module, function, bindings, name)
        for use in sorted(uses, key=lambda each: is_in_an_error_message(module, each)):
            if not flow.unbound(name, use) or is_guarded(module, use, name):
                continue
            decision = None
            if _is_never_bound(module, flow, use, bindings) or (
                decision := deciding(module, flow, use, bindings, is_shadow=shadowed is not None)
            ):
                yield _lapse(module, function, use, bindings[0], decision, shadowed)
                break


def _suspects(module: Module, function: Function) -> dict[str, list[ast.Name]]:
    """The uses that no binding plainly comes before. Most functions have none."""
    table = bindings_in(module, function)
    shared = {name for each in module.nodes(ast.Nonlocal) for name in each.names}
    spans = {n: [_covered(module, each) for each in table[n]] for n in table if n not in shared}
    found = defaultdict(list)
    for use in sorted(_reads(function), key=lambda each: each.lineno):
        if (
            use.id in spans
            and not any(use.lineno in span for span in spans[use.id])
            and visible(module, use, use.id) is table[use.id]
            and is_evaluated(module, use)
        ):
            found[use.id].append(use)
    return found


def _reads(function: Function) -> Iterator[ast.Name]:
    """Not those of closures, which may run at any later time."""
    pending: list[ast.AST] = list(function.body)
    for node in pending:
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Store):
                yield node
        elif not isinstance(node, Function | ast.Lambda):
            pending += ast.iter_child_nodes(node)
            if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                yield node.target


def _covered(module: Module, binding: Binding) -> range:
    """The lines that can only run after a binding."""
    node, statement = binding.node, binding.statement
    body = getattr(node if isinstance(node, ast.ExceptHandler) else statement, "body", None)
    if body and node is not statement:  # a parameter, or the target of `for`, `with` or `except`
        return range(body[0].lineno, body[-1].end_lineno + 1)
    if _only_declares(binding):
        return range(0)
    parent = module.parent(statement)
    blocks = (getattr(parent, field, []) for field in ("body", "orelse", "finalbody"))
    last = next(block[-1] for block in blocks if statement in block)
    return range((statement.end_lineno or 0) + 1, last.end_lineno + 1)


def _only_declares(binding: Binding) -> bool:
    return isinstance(binding.statement, ast.AnnAssign) and not binding.statement.value


def _shadowed(
    module: Module, function: Function, own: Sequence[Binding], name: str
) -> Binding | None:
    """The outer name that a use may mean. A script's `model` or `args` is only a namesake."""
    _, *outer = scopes_of(module, function.body[0])
    for each in (b for scope in outer for b in bindings_in(module, scope).get(name, ())):
        is_repeated = each.imported and all(local.imported for local in own)
        is_lasting = name.isupper() or name.startswith("_") or isinstance(each.node, Definition)
        if (is_repeated or is_lasting) and not each.is_typing_only:
            return each
    return None


def _is_never_bound(module: Module, flow: Flow, use: ast.Name, bindings: Sequence[Binding]) -> bool:
    """By the order and the nesting of the code, with no reasoning about its conditions."""
    around = set(module.ancestors(use))
    for statement in (each.statement for each in bindings if not _only_declares(each)):
        chain = [statement, *module.ancestors(statement)]
        inner, common = next(pair for pair in pairwise(chain) if pair[1] in around)
        arm = common.body if isinstance(common, ast.If | ast.Try) else []
        is_other_arm = inner in arm and around.isdisjoint(arm)
        if (statement.end_lineno or 0) < use.lineno and not is_other_arm:
            return False
    # In a loop, the first round decides, unless a test may keep that round from the use.
    bound = flow.when(use) & flow.bound(use.id, use)
    loops = [each for each in module.ancestors(use) if isinstance(each, Loop)]
    if len(loops) == 1 and all(t.node.lineno < loops[0].lineno for t in tests_over(module, use)):
        bound &= flow.first_round(use)
    return not bound


def _lapse(
    module: Module,
    function: Function,
    use: ast.Name,
    first: Binding,
    decision: Decision | None,
    shadowed: Binding | None,
) -> Lapse:
    name, scope = code(use.id), module.qualified_name(function)
    line = decision.binding if decision else first.statement.lineno
    when = f" when {decision.text}" if decision else ""
    steps = [(f"When {decision.text}, nothing binds it.", decision.line)] if decision else []
    severity: Severity = "blocker"
    if shadowed:
        problem = f"a local of {code(scope)} that hides the outer one, and is read unbound{when}"
        steps.insert(0, ("This makes it local to the whole function.", line))
        steps.append(("The use cannot see this one.", shadowed.statement.lineno))
        is_global = module.enclosing_function(shadowed.statement) is None
        declaration = code(f"{'global' if is_global else 'nonlocal'} {use.id}")
        advice = f"Rename the local, or declare {declaration}."
        if first.imported:
            advice = f"Import {name} only once, outside the function."
        severity = "warning" if decision and not decision.is_enough else "blocker"
    elif decision:
        problem = f"not bound in {code(scope)}{when}"
        steps.insert(0, (f"This binds {name}.", line))
        advice = "Bind it on that path too, or use it only under the same condition."
        if not decision.is_enough:
            advice += " If that path cannot lead to the use, assert so."
        severity = "warning" if decision.is_enough else "note"
    else:
        problem = f"used in {code(scope)} before anything binds it"
        steps = [(f"This binds {name}, but never on the way there.", line)]
        advice = "Bind it before the use."
    if is_in_an_error_message(module, use):
        severity = "note"
    text = module.lines[use.lineno - 1].strip()
    cause = decision.text if decision and not shadowed else use.id
    return Lapse(use.id, use.lineno, text, scope, cause, problem, steps, advice, severity)
