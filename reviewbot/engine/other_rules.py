"""What another rule finds, in this review or in one of a different change."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from reviewbot.checks.duplicate_definition.find import duplicate_definitions
from reviewbot.checks.syntax_error.find import syntax_errors
from reviewbot.checks.undefined_name.find import undefined_names
from reviewbot.model import NotChecked
from reviewbot.rule import Context, Fault, Review


def _broken_imports(context: Context) -> Iterator[Fault]:
    from reviewbot.checks.broken_import.find import broken_imports  # `lint` has no use for it

    return broken_imports(context)


MERGE_ACCIDENTS: dict[str, Callable[[Context], Iterator[Fault]]] = {
    "undefined-name": undefined_names,
    "duplicate-definition": duplicate_definitions,
    "broken-import": _broken_imports,
    "syntax-error": syntax_errors,
}


class Outcome(NamedTuple):
    faults: list[Fault]
    not_checked: list[NotChecked]


def outcome_of(review: Review, rule_id: str) -> Outcome:
    """Run one of `MERGE_ACCIDENTS` with its own settings, once for each review."""
    known = review.once(_outcomes)
    if rule_id not in known:
        context = Context(review, rule_id, review.options[rule_id])
        faults: list[Fault] = []
        with context.reading():
            faults.extend(MERGE_ACCIDENTS[rule_id](context))
        kept = [fault for fault in faults if not context.is_excluded(fault.path)]
        known[rule_id] = Outcome(kept, context.not_checked)
    return known[rule_id]


def _outcomes(_: Review) -> dict[str, Outcome]:
    return {}
