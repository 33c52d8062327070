"""Settle a run's set-up from the text around it, nearest first."""

from collections.abc import Sequence
from typing import Any

from reviewbot.claims.rates.measurement import Setup
from reviewbot.claims.rates.mentions import CIRCUMSTANCES, Mentions, merged
from reviewbot.claims.rates.model_names import only_model
from reviewbot.flops.models import built_in_name

_GPUS_IN_A_NODE = 8


class Passage:
    """What a stretch of text mentions. What is said of one model is kept from the others."""

    def __init__(self, *mentions: Mentions) -> None:
        self.models: set[str] = set()
        self._by_model: dict[str | None, Mentions] = {}
        for each in mentions:
            self.add(each)

    def add(self, mentions: Mentions) -> None:
        names = mentions.get("model")
        self.models = merged([{"model": self.models}, mentions]).get("model", set())
        owner = only_model(names) if names else None
        # "LoRA for Llama" bears on Llama-3.1-8B too.
        key = owner if owner and (owner[-1] in "bBmM" or built_in_name(owner)) else None
        self._by_model[key] = merged([self._by_model.get(key, {}), mentions])

    def about(self, model: str | None) -> Mentions:
        return merged([self._by_model.get(None, {}), self._by_model.get(model, {})])


def settle(near: Sequence[Passage], far: Sequence[Passage]) -> Setup:
    """The nearest passage that mentions a field decides it, or leaves it open if it wavers."""
    named = [each.models for each in (*near, *far) if each.models]
    model = only_model(named[0]) if named else None
    for names in named[1:]:
        # "DeepSeek-V3" here may be short for the title's "DeepSeek-V3 16B".
        model = model and (only_model({model, *names}) or model)
    levels = [each.about(model) for each in (*near, *far)]
    nearby, anywhere = merged(levels[: len(near)]), merged(levels)

    def nearest(field: str) -> set[Any]:
        return next((level[field] for level in levels if field in level), set())

    def only(field: str) -> Any:
        return next(iter(values)) if len(values := nearest(field)) == 1 else None

    length, gpus = only("length"), only("gpus")
    if gpus and gpus <= _GPUS_IN_A_NODE and "nodes" in anywhere:
        gpus = None  # it may be one node's share
    obstacle, doubt = _reservations(length, nearby, anywhere)
    return Setup(
        model=model,
        length=length,
        batch=only("batch" if "batch" in anywhere else "some batch"),
        batch_is_global="batch" in anywhere or "some batch" not in anywhere,
        grid=only("grid"),
        mtp=only("mtp"),
        gpu=only("gpu"),
        gpus=gpus,
        dtypes=frozenset(nearest("dtypes")),
        peaks=frozenset(anywhere.get("peaks", ())),
        scope=only("scope"),
        obstacle=obstacle,
        doubt=doubt,
    )


def _reservations(
    length: int | None, nearby: Mentions, anywhere: Mentions
) -> tuple[str | None, str | None]:
    obstacles = [c.reason for n, c in CIRCUMSTANCES.items() if c.blocks_nearby and n in nearby]
    doubts = [each.reason for name, each in CIRCUMSTANCES.items() if name in anywhere]
    if "audio" in nearby:
        obstacles.append("The FLOPs of audio are not modelled.")
    if "end to end" in nearby and "rl" in anywhere:
        obstacles.append("End-to-end RL throughput includes generation, so no count predicts it.")
    inexact = length in anywhere.get("inexact length", ())
    unknown_lengths = "Packed sequences are counted by their real lengths, which are not given."
    if inexact and "packing" in anywhere:
        obstacles.append(unknown_lengths)
    elif inexact:
        doubts.append("The length is a mean or a maximum, and the count needs the real lengths.")
    elif "packing" in anywhere and length not in anywhere.get("real length", ()):
        doubts.append(unknown_lengths)
    if "unexplained" in nearby:
        doubts.append("The row's label may change the set-up.")
    return next(iter(obstacles), None), next(iter(doubts), None)
