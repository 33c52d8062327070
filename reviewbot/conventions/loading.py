"""Turn `[[convention]]` tables into rules."""

import importlib
from collections.abc import Collection

from reviewbot.config import Configuration, Raw, kind_of, validate
from reviewbot.conventions.schema import Convention
from reviewbot.errors import ReviewError
from reviewbot.prose import code
from reviewbot.rule import Rule

# A kind is imported only where some convention uses it.
_KINDS = {
    "text": "TextConvention",
    "python": "PythonConvention",
    "path": "PathConvention",
    "listed-in": "ListedInConvention",
    "companion": "CompanionConvention",
    "data": "DataConvention",
    "pr": "PrConvention",
}
_NOT_IN_MANUAL = {"id", "message", "severity", "valid", "invalid", "example_path"}


def conventions(
    configuration: Configuration, taken: Collection[str], select: Collection[str]
) -> list[Convention]:
    """An opt-in one that is off is not even read, so it costs a review nothing."""
    source, tables = configuration.source, configuration.settings.conventions_on(select)
    if name := next((name for name in tables if name in taken), None):
        raise ReviewError(f"{source}: {code(name)} is already the id of a rule")
    return [_parse(raw, source, name) for name, raw in tables.items()]


def as_rule(convention: Convention) -> Rule:
    keys = convention.model_dump(by_alias=True, exclude_defaults=True, exclude=_NOT_IN_MANUAL)
    rows = (f"- {key}: {code(_flat(value), limit=400)}" for key, value in keys.items())
    manual = "\n".join([convention.message, "", *rows])
    return Rule(convention.id, convention.severity, manual, convention.faults)


def _parse(raw: Raw, source: str, name: str) -> Convention:
    kind = kind_of(raw, _KINDS, f"{source}: convention {code(name)}")
    module = importlib.import_module(f"{__package__}.kinds.{kind.replace('-', '_')}")
    table: type[Convention] = getattr(module, _KINDS[kind])
    return validate(table, raw, source, ("convention", name))


def _flat(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
