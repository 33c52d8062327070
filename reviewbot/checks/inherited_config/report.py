"""Tell inherited changes as findings, with the tests that they reach."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname, relpath
from typing import NamedTuple

from reviewbot.checks.inherited_config.drift import Drift
from reviewbot.impact.moves import fate_of, lost_path, successor
from reviewbot.lang.data.recipes import SCRIPT_SUFFIXES
from reviewbot.lang.data.recipes.config import load_config
from reviewbot.lang.data.recipes.family import mentions, namesake_scripts
from reviewbot.lang.data.recipes.tree import read_document
from reviewbot.lang.layout import is_test_code
from reviewbot.model import Action, Step
from reviewbot.prose import code, count, listing
from reviewbot.repo import globs
from reviewbot.rule import Context, Fault, step

_MAX_KEYS = 12
_MAX_RUNNERS = 6


class _Runner(NamedTuple):
    path: str
    line: int | None
    config: str
    suites: list[str]


def faults(context: Context, drifts: Sequence[Drift], suites: Sequence[str]) -> Iterator[Fault]:
    if routine := [each for each in drifts if each.is_routine]:
        yield _note(context, routine)
    by_cause: dict[str, dict[str, list[Drift]]] = defaultdict(lambda: defaultdict(list))
    for each in drifts:
        if not each.is_routine:
            by_cause[each.cause][each.config].append(each)
    if not by_cause:
        return
    runners = _runners(context, {path for paths in by_cause.values() for path in paths}, suites)
    for cause, configs in by_cause.items():
        keys = listing([code(k) for k in {d.key: None for ds in configs.values() for d in ds}], 3)
        reach = count(len(configs), "config")
        group = f"Editing {code(basename(cause))} also changes {keys} in {reach} below it."
        for path, own in configs.items():
            heirs = [c for c in configs if c != path and path in load_config(context.head, c).files]
            yield _fault(context, own, [r for c in (path, *heirs) for r in runners[c]], group)


def orphan_fault(context: Context, path: str, parent: str) -> Fault:
    moved, fate = successor(context.change, parent), fate_of(context.change, parent)
    document = read_document(context.head, path)
    line = document.parents_line
    remedy = "Name another parent, or delete this config too."
    if moved and not document.parents:
        remedy = f"Make the entry under `defaults` lead to {code(moved)}."
    elif moved:
        relative = relpath(f"/{moved}", dirname(f"/{path}"))
        remedy = f"Name {code(relative)} under `defaults` instead."
    return Fault(
        path=path,
        line=line,
        symbol="defaults",
        summary=f"{code(basename(path))} inherits from {code(parent)}, which this change {fate}.",
        origin="made-stale",
        evidence=[
            step(f"The base has {code(parent)}, and the head does not.", context.base, parent),
            step("These `defaults` name it, so the config cannot load.", context.head, path, line),
        ],
        actions=[Action(text=remedy)],
        group=lost_path(context.change, parent),
    )


def _fault(context: Context, drifts: list[Drift], runners: list[_Runner], group: str) -> Fault:
    path, cause = drifts[0].config, drifts[0].cause
    name = code(basename(path))
    runners = sorted(runners, key=lambda runner: not is_test_code(runner.path))
    evidence = [_drift_step(context, each) for each in drifts[:_MAX_KEYS]]
    if rest := drifts[_MAX_KEYS:]:
        evidence.append(Step(text=f"So do {listing([code(each.key) for each in rest], 20)}."))
    line = read_document(context.head, path).parents_line
    inherits = f"{name} inherits from {code(cause)}, and this change does not edit it."
    evidence.append(step(inherits, context.head, path, line))
    for runner in runners[:_MAX_RUNNERS]:
        through = "" if runner.config == path else f" through {code(basename(runner.config))}"
        listed = f", and is listed in {listing(runner.suites)}" if runner.suites else ""
        text = f"{code(basename(runner.path))} uses it{through}{listed}."
        evidence.append(step(text, context.head, runner.path, runner.line))
    changes = [
        f"{code(d.key)} from {code(d.old.shown, 40)} to {code(d.new.shown, 40)}" for d in drifts
    ]
    scripts = [code(each) for each in dict.fromkeys(basename(runner.path) for runner in runners)]
    used = f"; it is used by {listing(scripts, 2)}" if scripts else ""
    return Fault(
        path=path,
        line=line,
        symbol=cause,
        severity="note" if drifts[0].is_variant else None,
        summary=f"Untouched {name} inherits a change of {listing(changes, 3)}{used}.",
        origin="made-stale",
        evidence=evidence,
        actions=[
            Action(
                text="Set the old values in each config that should keep them. Name the others in "
                "the description, and check that their tests still test what they did."
            )
        ],
        group=group,
    )


def _drift_step(context: Context, drift: Drift) -> Step:
    old, new = drift.old, drift.new
    text = f"{code(drift.key)} goes from {code(old.shown)} to {code(new.shown)}"
    if new.written and new.written != new.shown:
        text += f", as it is {code(new.written)}"
    elif old.path != new.path:
        text += f"; it used to come from {code(basename(old.path))}"
    return step(f"{text}.", context.head, new.path, new.line)


def _note(context: Context, drifts: Sequence[Drift]) -> Fault:
    by_edit: dict[tuple[str, str], list[Drift]] = defaultdict(list)
    for each in sorted(drifts, key=lambda drift: drift.new.path != drift.cause):
        by_edit[each.cause, each.key].append(each)
    evidence = []
    for (_, key), (first, *others) in list(by_edit.items())[:_MAX_KEYS]:
        values = f"from {code(first.old.shown)} to {code(first.new.shown)}"
        more = f", and changes in {count(len(others), 'other config')}" if others else ""
        text = f"{code(key)} goes {values} in {code(basename(first.config))}{more}."
        evidence.append(step(text, context.head, first.new.path, first.new.line))
    first = next(iter(by_edit.values()))[0]
    keys = listing([code(key) for key in dict.fromkeys(key for _, key in by_edit)], 3)
    reach = count(len({each.config for each in drifts}), "untouched config")
    return Fault(
        path=first.cause,
        line=first.new.line if first.new.path == first.cause else None,
        symbol="shared defaults",
        summary=f"Editing shared defaults changes {keys} in {reach}.",
        origin="introduced",
        severity="note",
        evidence=evidence,
    )


def _runners(
    context: Context, configs: set[str], suites: Sequence[str]
) -> dict[str, list[_Runner]]:
    head = context.head
    named = mentions(head, configs, [f"*{suffix}" for suffix in (*SCRIPT_SUFFIXES, ".py")])
    lists: dict[str, list[str]] = defaultdict(list)
    for suite in (path for path in head.files() if globs.matches(path, suites)):
        with context.reading():
            for entry in head.lines(suite):
                lists[entry.strip()].append(code(basename(suite)))
    return {
        config: [
            _Runner(path, named[config].get(path), config, lists[path])
            for path in dict.fromkeys([*namesake_scripts(head, config), *named[config]])
        ]
        for config in configs
    }
