"""The metrics in a folder that a run wrote, among its other files."""

import re
from collections.abc import Mapping
from dataclasses import replace

from reviewbot.errors import Unreadable
from reviewbot.golden.recording import NoMetrics, Recording, is_event_file, read_events, read_file
from reviewbot.golden.series import UNNAMED, Golden, Series
from reviewbot.prose import code

_TABLES = (".jsonl", ".ndjson", ".csv", ".tsv")
_TEXTS = (".txt", ".log", ".out", ".dat")
_NO_NAME = re.compile(rf"{UNNAMED}|column \d+")
_VALIDATION = re.compile(r"(^|/)(val|valid|validation|eval|test)([_.-][^/]*)$")


def is_output(name: str) -> bool:
    return is_event_file(name) or name.lower().endswith((".json", *_TABLES, *_TEXTS))


def read_outputs(
    files: Mapping[str, bytes], source: str = "the output", printed: bytes = b""
) -> Recording:
    """A metric comes from event files, or else JSON, a table, or other text. Files are by name.

    What the run `printed` counts only where no file holds a curve. Raises `Unreadable`, and
    `ReviewError` if there are event files and no `tensorboard` package.
    """
    logged = read_events({name: data for name, data in files.items() if is_event_file(name)})
    documents, refusals = _read(files, ".json")
    if refusals:
        raise refusals[0]
    series = _joined(logged.series, documents)
    # Beside its curves, a run may write what it likes.
    for suffixes in (_TABLES, _TEXTS):
        found, refused = _read(files, *suffixes)
        had_curves = _has_curves(series)
        try:
            series = _joined(series, _wanted(series, found))
        except Unreadable as error:
            refused.append(error)
        if refused and not (had_curves if suffixes == _TABLES else _has_curves(series)):
            raise refused[0]
    if all(each.form == "scalar" for each in series.values()):
        found, refusals = _read({"stdout": printed}, "stdout")
        series = _joined(series, _wanted(series, found))
    if not series:
        raise refusals[0] if refusals else NoMetrics(source, "holds no metrics")
    rounded = {metric for each in documents.values() for metric in each.rounded}
    return Recording(series, frozenset(rounded - logged.float32), logged.float32)


def _read(
    files: Mapping[str, bytes], *suffixes: str
) -> tuple[dict[str, Recording], list[Unreadable]]:
    """Those that hold metrics, and why any that seem to cannot be read."""
    found, refusals = {}, []
    for name in sorted(files):
        content = files[name].strip()
        is_blank = content in (b"{}", b"[]") or not (content or name.endswith(".json"))
        if name.lower().endswith(suffixes) and not (is_blank or is_event_file(name)):
            try:
                found[name] = read_file(name, files[name])
            except NoMetrics:
                continue
            except Unreadable as error:
                refusals.append(error)
    return found, refusals


def _has_curves(series: Golden) -> bool:
    return any(each.has_steps for each in series.values()) or Recording(series).is_inference


def _wanted(better: Golden, files: Mapping[str, Recording]) -> dict[str, Recording]:
    """Any file of numbers would pass for a curve with no name, so those come last."""
    named = {n: each for n, each in files.items() if not _NO_NAME.fullmatch(each.metrics[0])}
    if named or _has_curves(better):
        return named
    return {n: r for n, r in files.items() if any(len(s.values) > 1 for s in r.series.values())}


def _joined(better: Golden, files: Mapping[str, Recording]) -> Golden:
    """`better`, and what the files add. Checkpoints and a resumed run's logs hold parts of a curve.

    A curve outranks a summary of the same name, and training outranks validation, whose file may
    log its own `lr` or `mem`.
    """
    holders: dict[tuple[str | None, str], dict[str, Series]] = {}
    for name, recording in files.items():
        for key, each in recording.series.items():
            if key not in better or (each.has_steps and better[key].form == "scalar"):
                holders.setdefault(key, {})[name] = each
    joined = dict(better)
    for key, parts in holders.items():
        ranks = {n: (each.has_steps, not _VALIDATION.search(n)) for n, each in parts.items()}
        best = max(ranks.values())
        joined[key] = _whole({n: each for n, each in parts.items() if ranks[n] == best})
    return joined


def _whole(parts: Mapping[str, Series]) -> Series:
    first = next(iter(parts.values()))
    if len(parts) == 1:
        return first
    values: dict[int, float] = {}
    origins: dict[int, str] = {}
    for name, part in parts.items():
        for step, value in part.values.items():
            # As text, so that NaN equals NaN.
            if repr(values.setdefault(step, value)) != repr(value):
                reason = f"has other values for {code(part.metric)} than {code(origins[step])}"
                raise Unreadable(name, reason)
            origins[step] = name
    placeholders = frozenset(step for part in parts.values() for step in part.placeholders)
    return replace(first, values=dict(sorted(values.items())), placeholders=placeholders)
