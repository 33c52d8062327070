"""What becomes of a read once nothing sets its name."""

import ast
import operator
from collections.abc import Callable, Sequence
from typing import Any

from reviewbot.checks.stale_gate.gates import Gate, gates, quoted
from reviewbot.checks.stale_gate.producers import Producer
from reviewbot.checks.stale_gate.receivers import Reader
from reviewbot.checks.stale_gate.simplify import assume
from reviewbot.model import Action, Step
from reviewbot.prose import code, count
from reviewbot.rule import Context, Fault, step

_NOUNS = {"entry": "key", "assignment": "attribute", "export": "environment variable"}
_TESTS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.In: operator.contains,
}


def fault_of(context: Context, stale: Sequence[tuple[Reader, Producer]], fixtures: int) -> Fault:
    """For the readers of one name in one file."""
    (path, module), producer = stale[0][0].source, stale[0][1]
    name = code(producer.name)
    noun = _NOUNS.get(producer.kind, producer.kind)
    what = f"the {noun} {code(max(producer.flags, key=len, default=producer.name))}"
    aside = f" outside tests, which name it in {count(fixtures, 'file')}" if fixtures else ""
    evidence = [
        step(f"This PR removes {what}.", context.base, producer.path, producer.line),
        Step(text=f"Nothing else that can reach this code provides {name}{aside}."),
    ]
    sites: list[tuple[ast.expr, Gate | None]] = []
    for read in (reader.read.node for reader, _ in stale):
        sites += [(g.term, g) for g in gates(module) if g.read.node is read] or [(read, None)]
    for node, gate in sites:
        where = code(module.qualified_name(node) or path)
        text = f"{where} still reads {quoted(module, node)}, which {_fate(gate)}."
        evidence.append(step(text, context.head, path, node))
    node, gate = sites[0]
    outcome = _outcome(gate) if len(sites) == 1 else None
    edits = assume(path, module, node, outcome, gate.alias) if gate and outcome is not None else ()
    advice = (
        f"If the behaviour is still wanted, read what replaces {what}. "
        "Otherwise delete the read, and any code that it cuts off."
    )
    # A class that goes with its whole file leaves a hook unused, and no feature turned off.
    is_member = producer.kind in ("field", "attribute", "method")
    is_harmless = is_member and context.change.head_path(producer.path) is None
    return Fault(
        path=path,
        line=node.lineno,
        symbol=producer.name,
        summary=f"This PR removes the last producer of {name}, so {'the gate ' * bool(gate)}"
        f"{quoted(module, node)} {_fate(gate)}.",
        severity="note" if is_harmless else None,
        origin="made-stale",
        evidence=evidence,
        actions=[Action(text=advice, edits=edits)],
        group=f"This PR removes the last producer of {name}, and code still reads it.",
    )


def _fate(gate: Gate | None) -> str:
    if gate and gate.read.fallback is None:
        return "now raises `KeyError`"
    outcome = _outcome(gate)
    return "now always sees the default" if outcome is None else f"is now always {outcome}".lower()


def _outcome(gate: Gate | None) -> bool | None:
    """The term's truth where nothing sets the name, if that is known."""
    if gate is None or gate.read.fallback is None or gate.converted:
        return None
    try:
        value = ast.literal_eval(gate.read.fallback)
        if gate.comparison:
            op, other = gate.comparison
            value = _TESTS[op](ast.literal_eval(other), value)
    except (KeyError, TypeError, ValueError):
        return None
    return bool(value) != gate.inverted
