"""Find the rules, and choose those that a review runs."""

import importlib
import importlib.util
import inspect
import pkgutil
import sysconfig
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from reviewbot import checks
from reviewbot.config import Configuration, RuleOptions, validate
from reviewbot.conventions.loading import as_rule, conventions
from reviewbot.engine.outcome import Outcome
from reviewbot.engine.stages import JOBS, MODEL, STAGES
from reviewbot.errors import Failure, ReviewError
from reviewbot.model import SEVERITIES
from reviewbot.prose import code, did_you_mean
from reviewbot.rule import Context, Reporter, Review, Rule

# The rules of each list parse the same files, so they take turns in one process.
_FIRST = (
    *("dead-helper", "duplicate-definition", "stale-gate", "undefined-name", "config-key"),
    *("rejected-recipe", "optional-import"),
)
_LINTERS = ("import-order", "lint")
_LAST = (
    *("broken-import", "slip", "misplaced-argument", "lost-value", "missing-attribute"),
    "broken-call",
)
# These read the same scripts and workflows, so they are neighbours, which mostly share a process.
_ABOUT_COMMANDS = (
    *("unknown-flag", "broken-override", "topology", "path-anchoring", "missing-path"),
    *("broken-script", "broken-workflow", "workflow-context"),
)


@dataclass(frozen=True)
class Choice:
    """What one review runs."""

    known: Mapping[str, Reporter]
    chosen: Sequence[Reporter]  # in the report's order
    options: Mapping[str, RuleOptions]  # of all that are known

    @property
    def rules(self) -> list[Rule]:
        return [each for each in self.chosen if isinstance(each, Rule)]

    def has(self, reporter: Reporter) -> bool:
        return any(each.id == reporter.id for each in self.chosen)

    def context(self, review: Review, reporter: Reporter) -> Context:
        options = self.options.get(reporter.id) or reporter.options.model_construct()
        return Context(review, reporter.id, options)

    def begin(self, review: Review, reporter: Reporter) -> Outcome:
        context = self.context(review, reporter)
        context.skip_unreadable(*review.change.left_out)
        return Outcome(reporter, context)


def in_groups(rules: Sequence[Rule]) -> list[list[Rule]]:
    """Those that run together. The two large groups are far apart, where processes start."""
    by_id = {each.id: each for each in rules}
    first, commands, linters, last = (
        [by_id.pop(name) for name in names if name in by_id]
        for names in (_FIRST, _ABOUT_COMMANDS, _LINTERS, _LAST)
    )
    alone = ([each] for each in (*commands, *by_id.values()))
    return [group for group in (first, *alone, linters, last) if group]


def all_rules(
    configuration: Configuration, work_tree: Path | None, select: Collection[str] | None = None
) -> dict[str, Reporter]:
    """Ours and the stages, then those of installed packages, then the settings' conventions."""
    rules = python_rules(work_tree)
    declared = conventions(configuration, rules, select or ())
    return rules | {each.id: as_rule(each) for each in declared}


def python_rules(work_tree: Path | None) -> dict[str, Reporter]:
    rules = built_in_rules()
    for entry in _installed():
        rules.setdefault(entry.name, _plugin(entry, work_tree))
    return rules


@cache  # it reads the metadata of every installed package
def _installed() -> tuple[EntryPoint, ...]:
    return tuple(entry_points(group="reviewbot.rules"))


def built_in_rules() -> dict[str, Reporter]:
    rules = (
        rule_of(name.replace("_", "-"), importlib.import_module(f"{checks.__name__}.{name}"))
        for _, name, _ in pkgutil.iter_modules(checks.__path__)
    )
    return {each.id: each for each in sorted((*rules, *STAGES), key=lambda each: each.id)}


def rule_of(rule_id: str, module: ModuleType) -> Rule:
    return Rule(
        id=rule_id,
        severity=module.SEVERITY,
        manual=inspect.cleandoc(module.__doc__ or rule_id),
        check=module.check,
        options=getattr(module, "Options", RuleOptions),
        silenced_by_comment=getattr(module, "silenced_by_comment", None),
        silenced_by_files=getattr(module, "silenced_by_files", None),
        checks_merges=getattr(module, "CHECKS_MERGES", False),
    )


def _plugin(entry: EntryPoint, work_tree: Path | None) -> Rule:
    """A plug-in that cannot be loaded becomes a rule that says so."""
    try:
        if work_tree and _is_inside(entry.module, work_tree):
            why = "it is part of the reviewed tree, whose code is never run"
            return _not_loaded(entry, why, ReviewError)
        rule = rule_of(entry.name, entry.load())
        if rule.severity not in SEVERITIES:
            raise ValueError(f"its SEVERITY is none of {', '.join(SEVERITIES)}")
    except Exception as error:
        return _not_loaded(entry, str(error), Failure)
    return rule


def _not_loaded(entry: EntryPoint, why: str, kind: type[ReviewError]) -> Rule:
    reason = f"the plug-in {code(entry.value)} was not loaded: {why}"

    def refuse(_: Context) -> NoReturn:
        raise kind(reason)

    return Rule(entry.name, "note", reason, refuse, options=_AnyOptions)


class _AnyOptions(RuleOptions, extra="ignore"):
    """The keys of a plug-in that did not load are unknown, and are not the user's mistake."""


def _is_inside(module: str, work_tree: Path) -> bool:
    """As after `pip install -e .`. A virtual environment kept in the tree is not the tree."""
    spec = importlib.util.find_spec(module.partition(".")[0])  # finds without importing
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    root = work_tree.resolve()
    installed = [Path(sysconfig.get_path(kind)).resolve() for kind in ("purelib", "platlib")]
    return any(
        place.is_relative_to(root) and not any(map(place.is_relative_to, installed))
        for place in (Path(each).resolve() for each in places if each)
    )


def require_known(ids: Iterable[str], known: Collection[str], source: str) -> None:
    for rule_id in ids:
        if rule_id not in known:
            hint = did_you_mean(rule_id, known)
            raise ReviewError(f"{source}: unknown rule {code(rule_id)}. {hint}")


def choose(
    known: Mapping[str, Reporter],
    configuration: Configuration,
    select: Collection[str] | None,
    ignore: Collection[str],
    *,
    has_jobs: bool,
) -> Choice:
    """`select` and `ignore` are the command line's. A selection there overrides the settings."""
    settings, source = configuration.settings, configuration.source
    ids = {**known, **settings.conventions}  # also of the opt-in conventions that are off
    named = [*(settings.select or ()), *settings.ignore, *settings.enable, *settings.rules]
    require_known(named, ids, source)
    require_known(select or (), ids, "--select")
    require_known(ignore, ids, "--ignore")
    options = {
        each.id: validate(each.options, settings.rules[each.id], source, ("rules", each.id))
        if each.id in settings.rules
        else each.options.model_construct()  # the defaults, without building a validator
        for each in known.values()
    }
    if select is None:
        select = None if settings.select is None else [*settings.select, *settings.enable]
        ignore = [*settings.ignore, *ignore]
    chosen = [
        each
        for each in known.values()
        if ((select is None or each.id in select) and each.id not in ignore)
        or (has_jobs and each is JOBS)
    ]
    return Choice(known, sorted(chosen, key=lambda each: each is MODEL), options)
