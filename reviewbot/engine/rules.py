"""The first stage: run the rules, on several cores where that is allowed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from reviewbot.engine.catalogue import Choice, in_groups
from reviewbot.engine.forks import shared_out
from reviewbot.engine.memory import Leftovers, most_processes
from reviewbot.engine.new_settings import invalid_settings
from reviewbot.engine.outcome import Outcome, Said, admitting, take_turns
from reviewbot.engine.silencing import silenced_faults
from reviewbot.model import SEVERITIES
from reviewbot.rule import Fault, Review, Rule, Turn

ABOUT_SUBMODULES = ("dropped-patch", "submodule-pin")
# By rule, path and name: the severity of each fault, and whether it is silenced.
_Told = dict[tuple[str, str | None, str | None], set[tuple[int, bool]]]


def check_rules(review: Review, choice: Choice) -> list[Outcome]:
    processes = _processes(review, choice)
    check = partial(_check_together, review, choice, Leftovers(review.change))
    tasks = [partial(check, group) for group in in_groups(choice.rules)]
    results = shared_out(tasks, processes, review.change.repository.scratch)
    said = {rule_id: each for result in results for rule_id, each in result.items()}
    outcomes = {r.id: said[r.id].as_outcome(r, choice.context(review, r)) for r in choice.rules}
    if syntax := outcomes.get("syntax-error"):
        with admitting(syntax.context):
            syntax.faults.extend(invalid_settings(syntax.context))
    if (conflicts := outcomes.get("merge-conflict")) and review.change.is_behind:
        from reviewbot.engine.heads_ups import heads_ups

        with admitting(conflicts.context):
            conflicts.faults.extend(heads_ups(conflicts.context, choice, outcomes, processes))
    told = _told(outcomes.values())
    return [
        replace(each, faults=[f for f in each.faults if not _is_told_better(each, f, told)])
        for each in outcomes.values()
    ]


def _processes(review: Review, choice: Choice) -> int:
    """The pins of a bump are fetched and skimmed before any fork, so that it happens once."""
    change = review.change
    processes = most_processes(change, review.processes) if review.processes > 1 else 1
    if processes == 1 or not change.moves_a_pin:
        return processes
    if any(rule.id in ABOUT_SUBMODULES for rule in choice.rules):
        from reviewbot.impact.sides import skim_bumps
        from reviewbot.submodules.bumps import bumps

        with suppress(Exception):  # the rules ask again, and report what fails
            bumps(review)
            skim_bumps(review)
            return processes
    return 1


def _check_together(
    review: Review, choice: Choice, leftovers: Leftovers, rules: Sequence[Rule]
) -> dict[str, Said]:
    leftovers.trim()
    outcomes = {rule: choice.begin(review, rule) for rule in rules}
    take_turns(_check(rule, outcome) for rule, outcome in outcomes.items())
    return {rule.id: Said.of(outcome) for rule, outcome in outcomes.items()}


def _check(rule: Rule, outcome: Outcome) -> Iterator[Turn]:
    """Record what the rule found, even if it stopped early, and what the change hid from it."""
    with admitting(outcome.context):
        yield from outcome.record(rule)
        outcome.faults.extend(silenced_faults(outcome.context, rule, list(outcome.faults)))


def _told(outcomes: Iterable[Outcome]) -> _Told:
    told: _Told = defaultdict(set)
    for outcome in outcomes:
        for fault in outcome.shown:
            weight = SEVERITIES.index(outcome.severity_of(fault)), bool(fault.silenced_by)
            for name in (None, fault.name or fault.symbol):
                told[outcome.reporter.id, fault.path, name].add(weight)
    return told


def _is_told_better(own: Outcome, fault: Fault, told: _Told) -> bool:
    return (better := fault.yields_to) is not None and any(
        severity <= SEVERITIES.index(own.severity_of(fault))
        and (fault.silenced_by or not is_silenced)
        for path in (fault.path, *better.also_in)
        for severity, is_silenced in told[better.rule, path, better.name]
    )
