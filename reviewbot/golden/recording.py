"""What a run measured, from a metric file or TensorBoard's event files."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from reviewbot.errors import BinaryFile, Unreadable
from reviewbot.golden.formats import KNOWN, parse
from reviewbot.golden.formats.console import HOLE, is_console_log
from reviewbot.golden.series import Golden, MalformedGolden, Series, UnknownFormat, number
from reviewbot.repo.text import decode

DECIMALS = 5  # to which Megatron-LM rounds what it reads from TensorBoard
TEXT, ROUTING = "generated_text", "routing_indices"


class NoMetrics(Unreadable):
    """It is some other kind of file."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, f"{reason}; {KNOWN}")


@dataclass(frozen=True)
class Recording:
    series: Golden
    rounded: frozenset[str] = frozenset()  # the metrics that were rounded to DECIMALS
    float32: frozenset[str] = frozenset()  # the metrics that came from event files

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(metric for _, metric in self.series))

    @property
    def is_inference(self) -> bool:
        return any(metric in ("generated_tokens", TEXT, "logprobs") for metric in self.metrics)


def is_event_file(name: str) -> bool:
    return "tfevents" in name.rpartition("/")[2]


def read_file(name: str, content: bytes) -> Recording:
    """An event file, by its name, and else text in any known format. Raises `Unreadable`."""
    recording = read_events({name: content}) if is_event_file(name) else _text(name, content)
    if not recording.series:
        raise NoMetrics(name, "holds no metrics")
    return recording


def read_events(files: Mapping[str, bytes]) -> Recording:
    if not files:
        return Recording({})
    from reviewbot.golden.events import read_scalars

    scalars = read_scalars(files)
    series: Golden = {}
    for tag, at in scalars.items():
        last = {step: values[-1] for step, values in at.items()}
        first = {step: values[0] for step, values in at.items() if len(values) > 1}
        series[None, tag] = Series(tag, None, "steps", last, superseded=first)
    return Recording(series, float32=frozenset(scalars))


def _text(name: str, content: bytes) -> Recording:
    try:
        text = decode(name, content)
    except BinaryFile:
        if not is_console_log(text := decode(name, content.replace(b"\0", HOLE.encode()))):
            raise NoMetrics(name, "is binary, or UTF-16 without a byte-order mark") from None
    if text.startswith("version https://git-lfs"):
        raise Unreadable(name, "is a Git LFS pointer", "Run `git lfs pull`.")
    try:
        series = parse(text := _unwrapped(text), name)
    except MalformedGolden as error:
        refusal = NoMetrics if isinstance(error, UnknownFormat) else Unreadable
        raise refusal(name, error.with_its_line()) from None
    try:
        document = json.loads(text)
    except ValueError:  # it is in another format
        return Recording(series)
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
