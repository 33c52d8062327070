"""The first stage: run the rules, on several cores where that is allowed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from reviewbot.engine.catalogue import Choice, in_running_order
from reviewbot.engine.forks import shared_out
from reviewbot.engine.new_settings import invalid_settings
from reviewbot.engine.outcome import Outcome, Said, admitting
from reviewbot.engine.silencing import silenced_faults
from reviewbot.errors import Unreadable
from reviewbot.lang.python.module import parsed_modules
from reviewbot.model import SEVERITIES
from reviewbot.repo.change import Change, FileChange
from reviewbot.rule import Fault, Review, Rule

ABOUT_SUBMODULES = ("dropped-patch", "submodule-pin")
# By rule, path and name: the severity of each fault, and whether it is silenced.
_Told = dict[tuple[str, str | None, str | None], set[tuple[int, bool]]]
_HUGE_CHARACTERS = 2**20


def check_rules(review: Review, choice: Choice) -> list[Outcome]:
    tasks = [partial(_check_together, review, choice, group) for group in _groups(choice.rules)]
    processes = _processes(review, choice)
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


def _groups(rules: Sequence[Rule]) -> list[list[Rule]]:
    """Those that read ahead are one task, since they do so together."""
    alone = in_running_order(each for each in rules if not each.read_ahead)
    return [[each for each in rules if each.read_ahead], *([each] for each in alone)]


def _processes(review: Review, choice: Choice) -> int:
    """The pins of a bump are fetched and skimmed before any fork, so that it happens once."""
    change = review.change
    if review.processes == 1 or any(_is_huge(change, file) for file in change.changed(".py")):
        return 1
    if not any(each and each.is_gitlink for f in change.files for each in (f.old, f.new)):
        return review.processes
    if any(rule.id in ABOUT_SUBMODULES for rule in choice.rules):
        from reviewbot.impact.sides import skim_bumps
        from reviewbot.submodules.bumps import bumps

        with suppress(Exception):  # the rules ask again, and report what fails
            bumps(review)
            skim_bumps(review)
            return review.processes
    return 1


def _is_huge(change: Change, file: FileChange) -> bool:
    """Whether its trees alone take too much memory for each process to have its own."""
    with suppress(Unreadable):
        return len(change.head.text(file.path)) > _HUGE_CHARACTERS
    return False


def _check_together(review: Review, choice: Choice, rules: Sequence[Rule]) -> dict[str, Said]:
    if any(rule.read_ahead for rule in rules):
        _read_ahead(review, choice, rules)
    return {rule.id: _check(review, choice, rule) for rule in rules}


def _read_ahead(review: Review, choice: Choice, rules: Sequence[Rule]) -> None:
    """File by file, so that each is parsed once even where the trees do not all fit in memory."""
    readers = [(r.read_ahead, choice.context(review, r)) for r in rules if r.read_ahead]
    review.progress("parsing the changed files")
    for file in review.change.changed(".py"):
        with suppress(Exception):  # the rules read the file themselves, and report what fails
            for read, context in readers:
                if not context.is_excluded(file.path):
                    read(context, file)
        if file.old and file.old != file.new:
            parsed_modules.demote(file.old.oid)  # from here on, rules mostly read the head


def _check(review: Review, choice: Choice, rule: Rule) -> Said:
    """What the rule found, even if it stopped early, and what the change hid from it."""
    outcome = choice.begin(review, rule)
    context, faults = outcome.context, outcome.faults
    review.progress(rule.id)
    with admitting(context):
        faults.extend(rule.check(context))
        faults.extend(silenced_faults(context, rule, list(faults)))
    return Said.of(outcome)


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
