"""FLOPs of one training step."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from reviewbot.errors import ReviewError
from reviewbot.flops.batch import Batch, Grid
from reviewbot.flops.conventions import DEFAULT, Convention, convention_named
from reviewbot.flops.models import ModelSource, load_model
from reviewbot.flops.shape import Model


@dataclass(frozen=True)
class FlopCount:
    model: str
    convention: str
    sequences: int
    tokens: int
    parts: Mapping[str, int]

    @property
    def flops(self) -> int:
        return sum(self.parts.values())


def count_flops(
    model: ModelSource | Model,
    seq_lens: str | Iterable[int] | Batch = (),
    *,
    convention: str | Convention = DEFAULT,
    grids: Sequence[Grid] = (),
    mtp: int = 0,
    pad_vocab_to: int = 1,
) -> FlopCount:
    """Forward and backward FLOPs, with every weight trained.

    `model` is a built-in name, the path of a config.json, or the config itself. `seq_lens` are the
    real lengths, as numbers or as text such as "607x16". `pad_vocab_to` rounds the vocabulary up
    to a multiple. Raises `NotSupported` rather than guess.
    """
    shape, batch = load_model(model), Batch.of(seq_lens)
    rules = convention_named(convention) if isinstance(convention, str) else convention
    if not batch.tokens and not grids:
        raise ReviewError("there is nothing to count: give sequence lengths, or an image's grid")
    if mtp < 0 or pad_vocab_to < 1:
        raise ReviewError("the MTP depth cannot be negative, nor the vocabulary's multiple below 1")
    padded = -(-shape.vocabulary // pad_vocab_to) * pad_vocab_to
    parts = rules.parts(replace(shape, vocabulary=padded), batch, grids, mtp)
    return FlopCount(shape.name, rules.name, batch.sequences, batch.tokens, parts)
