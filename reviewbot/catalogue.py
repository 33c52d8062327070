"""Find the rules, and choose those that a review runs."""

import importlib
import inspect
import pkgutil
from collections.abc import Collection, Iterable, Mapping
from types import ModuleType

from reviewbot import checks
from reviewbot.config import RuleOptions
from reviewbot.errors import ReviewError
from reviewbot.prose import code, did_you_mean
from reviewbot.rule import Rule


def built_in_rules() -> dict[str, Rule]:
    names = sorted(module.name for module in pkgutil.iter_modules(checks.__path__))
    rules = (
        rule_of(name.replace("_", "-"), importlib.import_module(f"{checks.__name__}.{name}"))
        for name in names
    )
    return {rule.id: rule for rule in rules}


def rule_of(rule_id: str, module: ModuleType) -> Rule:
    return Rule(
        id=rule_id,
        severity=module.SEVERITY,
        manual=inspect.cleandoc(module.__doc__ or rule_id),
        check=module.check,
        options=getattr(module, "Options", RuleOptions),
    )


def require_known(ids: Iterable[str], known: Collection[str], source: str) -> None:
    for rule_id in ids:
        if rule_id not in known:
            hint = did_you_mean(rule_id, known)
            raise ReviewError(f"{source}: unknown rule {code(rule_id)}. {hint}")


def choose(
    rules: Mapping[str, Rule], select: Collection[str] | None, ignore: Collection[str]
) -> list[Rule]:
    wanted = (rule for rule in rules.values() if select is None or rule.id in select)
    return [rule for rule in wanted if rule.id not in ignore]
