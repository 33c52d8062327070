"""The keys and the entries of a job's matrix."""

from itertools import islice, product
from typing import Any

from reviewbot.lang.data.documents import yaml_value
from reviewbot.lang.data.workflows.workflow import Unit

Entry = dict[str, Any]
_MAX_ENTRIES = 256  # GitHub's own limit


def keys_of(job: Unit) -> set[str] | None:
    """None where an expression supplies keys."""
    if (parts := _parts(job)) is None:
        return None
    axes, included, _ = parts
    return set(axes).union(*included)


def entries_of(job: Unit) -> list[Entry] | None:
    """One empty entry for a job with no matrix. None where an expression supplies entries."""
    if (parts := _parts(job)) is None:
        return None
    axes, included, excluded = parts
    if not all(isinstance(values, list) for values in axes.values()):
        return None
    if any(isinstance(v, dict) or "${{" in str(v) for each in excluded for v in each.values()):
        return None
    rows = islice(product(*axes.values()), _MAX_ENTRIES) if axes or not included else ()
    crossed = (dict(zip(axes, row, strict=True)) for row in rows)
    original = [each for each in crossed if not any(_agrees(each, e) for e in excluded)]
    added = []
    for extra in included[:_MAX_ENTRIES]:
        on_axes = {key: value for key, value in extra.items() if key in axes}
        matching = [each for each in original if _agrees(each, on_axes)]
        for each in matching:
            each.update(extra)
        if not matching:
            added.append(extra)
    return [*original, *added]


def _agrees(entry: Entry, part: Entry) -> bool:
    return all(key in entry and entry[key] == value for key, value in part.items())


def _parts(job: Unit) -> tuple[Entry, list[Entry], list[Entry]] | None:
    """The axes, `include` and `exclude`."""
    strategy = yaml_value(job.fields["strategy"]) if "strategy" in job.fields else {}
    matrix = strategy.get("matrix", {}) if isinstance(strategy, dict) else None
    if not isinstance(matrix, dict):
        return None
    axes = _lowered(matrix)
    lists = [axes.pop(key, None) or [] for key in ("include", "exclude")]
    if not all(isinstance(each, list) and all(isinstance(e, dict) for e in each) for each in lists):
        return None
    included, excluded = ([_lowered(entry) for entry in each] for each in lists)
    return axes, included, excluded


def _lowered(entry: Entry) -> Entry:
    return {key.lower(): value for key, value in entry.items()}
