"""What a run measured, from a golden file, a metrics.json or TensorBoard's event files."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from reviewbot.errors import Unreadable
from reviewbot.golden.series import Golden, MalformedGolden, Series, number, parse
from reviewbot.prose import code

DECIMALS = 5  # to which Megatron-LM rounds what it reads from TensorBoard
TEXT, ROUTING = "generated_text", "routing_indices"


@dataclass(frozen=True)
class Recording:
    series: Golden
    rounded: frozenset[str] = frozenset()  # the metrics that were rounded to DECIMALS
    float32: frozenset[str] = frozenset()  # the metrics that came from event files
    # By metric, the first value of each step that was logged again. `series` has the last.
    superseded: Mapping[str, Mapping[int, float]] = field(default_factory=dict)

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(metric for _, metric in self.series))

    @property
    def is_inference(self) -> bool:
        return any(metric in ("generated_tokens", TEXT, "logprobs") for metric in self.metrics)


def is_event_file(name: str) -> bool:
    return "tfevents" in name.rpartition("/")[2]


def is_output(name: str) -> bool:
    return is_event_file(name) or name.endswith(".json")


def read_file(name: str, content: bytes) -> Recording:
    """An event file, by its name, and else JSON. Raises `Unreadable`."""
    recording = _events({name: content}) if is_event_file(name) else _json(name, content)
    if not recording.series:
        raise Unreadable(name, "holds no metrics")
    return recording


def read_outputs(files: Mapping[str, bytes], source: str = "the output") -> Recording:
    """The metrics in a run's output files, by name. Files of other kinds are ignored.

    A metric that event files hold is taken from them. Raises `Unreadable`, and `ReviewError` if
    there are event files and no `tensorboard` package.
    """
    logged = _events({name: data for name, data in files.items() if is_event_file(name)})
    series: Golden = {}
    origins: dict[tuple[str | None, str], str] = {}
    rounded: set[str] = set()
    for name in sorted(name for name in files if is_output(name) and not is_event_file(name)):
        if files[name].strip() in (b"{}", b"[]"):
            continue
        recording = _json(name, files[name])
        rounded |= recording.rounded - logged.float32
        for key, each in recording.series.items():
            # As text, so that NaN equals NaN.
            if key not in logged.series and repr(series.setdefault(key, each)) != repr(each):
                reason = f"has other values for {code(each.metric)} than {code(origins[key])}"
                raise Unreadable(name, reason)
            origins[key] = name
    if not series and not logged.series:
        raise Unreadable(source, "holds no metrics in a .json or a TensorBoard event file")
    return Recording(series | logged.series, frozenset(rounded), logged.float32, logged.superseded)


def _events(files: Mapping[str, bytes]) -> Recording:
    if not files:
        return Recording({})
    from reviewbot.golden.events import read_scalars

    scalars = read_scalars(files)
    series: Golden = {}
    superseded = {}
    for tag, at in scalars.items():
        series[None, tag] = Series(tag, None, "steps", {step: v[-1] for step, v in at.items()})
        if first := {step: values[0] for step, values in at.items() if len(values) > 1}:
            superseded[tag] = first
    return Recording(series, float32=frozenset(scalars), superseded=superseded)


def _json(name: str, content: bytes) -> Recording:
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise Unreadable(name, "is neither JSON nor named as a TensorBoard event file") from None
    if text.startswith("version https://git-lfs"):
        raise Unreadable(name, "is a Git LFS pointer", "Run `git lfs pull`.")
    try:
        series = parse(text := _unwrapped(text))
    except MalformedGolden as error:
        raise Unreadable(name, f"{error}{f' at line {error.line}' if error.line else ''}") from None
    document = json.loads(text)
    rounded = set()
    for key, entry in document.items() if isinstance(document, dict) else ():
        if (metric := series.get((None, key))) and metric.header:
            is_short = all(round(v, DECIMALS) == v or v != v for v in metric.values.values())
            if is_short and entry.get("value_precision") != "full":
                rounded.add(key)
        elif isinstance(entry, dict):
            series |= {(key, each.metric): each for each in _of_request(key, entry)}
    return Recording(series, frozenset(rounded))


def _unwrapped(text: str) -> str:
    """Some inference scripts encode their JSON twice."""
    try:
        return str(json.loads(text)) if text.lstrip().startswith('"') else text
    except ValueError:
        return text


def _of_request(request: str, fields: dict[str, Any]) -> Iterator[Series]:
    """The fields that are not compared as flat lists of numbers."""
    if isinstance(text := fields.get(TEXT), str) and text:
        yield Series(TEXT, request, "sequence", dict(enumerate(map(ord, text))))
    if isinstance(rows := fields.get(ROUTING), list) and rows:
        # A golden keeps a sample of the tokens, and the order of a token's experts is arbitrary.
        tokens = fields.get(f"{ROUTING}_token_indices")
        is_sample = isinstance(tokens, list) and all(type(token) is int for token in tokens)
        kept = tokens if tokens and is_sample else range(len(rows))
        values: dict[int, float] = {}
        for token, row in zip(kept, rows, strict=False):
            layers = row if isinstance(row, list) and row and isinstance(row[0], list) else [row]
            experts = [expert for layer in layers for expert in _sorted_numbers(layer)]
            values |= dict(enumerate(experts, token * len(experts)))
        if values:
            yield Series(ROUTING, request, "sequence", values)


def _sorted_numbers(items: object) -> list[float]:
    numbers = map(number, items if isinstance(items, list) else [items])
    return sorted(each for each in numbers if each is not None)
