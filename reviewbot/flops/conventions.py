"""The true count of a training step, and how each framework departs from it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from reviewbot.errors import NotSupported, ReviewError
from reviewbot.flops import attention, views
from reviewbot.flops.batch import Batch, Grid
from reviewbot.flops.shape import (
    Attention,
    Block,
    DeltaNet,
    Experts,
    LatentAttention,
    Mamba,
    Mlp,
    Model,
    Projection,
    Vectors,
)
from reviewbot.flops.vision import vision_parts
from reviewbot.prose import code, did_you_mean

DEFAULT = "exact"
# A multiply-add is 2 FLOPs, and the backward pass costs twice the forward one.
_PER_WEIGHT = 6
_MAMBA_SCAN = 3 * 7  # for each element of the state
_LABELS = {
    Attention: "attention projections",
    LatentAttention: "attention projections",
    Mlp: "MLP",
    Experts: "experts",
    Mamba: "Mamba",
    DeltaNet: "DeltaNet",
    Projection: "other projections",
    Vectors: "norms and biases",
}


@dataclass(frozen=True)
class Convention:
    name: str
    title: str
    view: Callable[[Model], Model] = views.as_it_is
    pairs: attention.Pairs = attention.all_pairs
    sparse: attention.Sparse = attention.picked
    chunks: bool = False
    gpt_oss_pairs: attention.Pairs | None = None  # where that model has a formula of its own
    causal: bool = True  # only half of the pairs of tokens count
    scans: bool = True  # of Mamba and DeltaNet, with the latter's convolution
    delta_rule: int = 24  # for each element of the state, which is decayed, read, written and read
    router: bool = False
    inner_norms: bool = False  # those of latent attention and MTP
    vectors: bool = False
    embedding: bool = False  # the lookup counts as a matmul
    mtp: bool = False
    hybrid_mtp_projection: bool = True
    vision: bool = False

    def parts(self, model: Model, batch: Batch, grids: Sequence[Grid], mtp: int) -> dict[str, int]:
        if self.gpt_oss_pairs and model.family == "gpt_oss":
            own = replace(self, pairs=self.gpt_oss_pairs, gpt_oss_pairs=None)
            return own.parts(model, batch, grids, mtp)
        try:
            model = self.view(model)
            if mtp and not (self.mtp and model.mtp_layer):
                raise NotSupported("MTP" + " with no pattern of layers for it" * self.mtp)
            if grids and not self.vision:
                raise NotSupported("images")
        except NotSupported as error:
            raise NotSupported(f"{error.reason} in the {self.name} convention") from None
        hidden, per_token = model.hidden, _PER_WEIGHT * batch.tokens
        logits = per_token * hidden * model.vocabulary
        parts = self._blocks(hidden, model.blocks, batch)
        parts.update({"logits": logits, "embedding": logits * self.embedding})
        if mtp:
            # Each depth is a layer, logits, and a projection of two states with three norms.
            depth = self._blocks(hidden, model.mtp_layer, batch).total() + logits
            if self.hybrid_mtp_projection or not model.has(Mamba):
                depth += per_token * hidden * (2 * hidden + 3 * self.inner_norms)
            parts["MTP"] = mtp * depth
        if grids:
            parts.update(vision_parts(model, grids))
        return {label: flops for label, flops in parts.items() if flops}

    def _blocks(self, hidden: int, blocks: tuple[Block, ...], batch: Batch) -> Counter[str]:
        parts: Counter[str] = Counter()
        for block, repeats in Counter(blocks).items() if batch.tokens else ():
            for label, flops in self._block(hidden, block, batch):
                parts[label] += repeats * flops
        return parts

    def _block(self, hidden: int, block: Block, batch: Batch) -> Iterator[tuple[str, int]]:
        label, per_token = _LABELS[type(block)], _PER_WEIGHT * batch.tokens
        if self.vectors or not isinstance(block, Vectors):
            yield label, per_token * block.weights(hidden)
        match block:
            case Attention():
                yield "attention scores", self._scores(block, batch)
            case LatentAttention(indexer=indexer):
                yield label, per_token * block.norm_weights * self.inner_norms
                if indexer:
                    scores, indexing = self.sparse(batch, block, indexer, hidden)
                    yield "attention scores", scores
                    yield "indexer", 0 if indexer.shared else indexing
                else:
                    yield "attention scores", self._scores(block, batch)
            case Experts() if self.router:
                yield "router", per_token * block.router_weights(hidden)
            case Mamba() if self.scans:
                yield label, batch.tokens * _MAMBA_SCAN * block.inner * block.state_size
            case DeltaNet() if self.scans:
                yield label, per_token * block.convolution
                yield label, batch.tokens * self.delta_rule * block.state

    def _scores(self, block: Attention | LatentAttention, batch: Batch) -> int:
        if self.chunks and block.chunk:
            pairs = batch.total(partial(attention.chunked_pairs, chunk=block.chunk))
        else:
            pairs = self.pairs(batch, block.window)
        return _PER_WEIGHT * block.score_width * pairs // (1 + self.causal)


_EXACT = Convention(
    DEFAULT,
    "exact",
    pairs=attention.by_sequence,
    chunks=True,
    inner_norms=True,
    mtp=True,
    vision=True,
)
_MEGATRON = Convention(
    "megatron",
    "Megatron-LM",
    views.megatron,
    inner_norms=True,
    mtp=True,
    hybrid_mtp_projection=False,
    vision=True,
)
_BRIDGE = replace(
    _MEGATRON,
    name="bridge",
    title="Megatron-Bridge",
    view=views.bridge,
    pairs=attention.by_mean_length,
    sparse=attention.absorbed,
)
_NEMO_RL = Convention("nemo-rl", "NeMo-RL's tracker", views.nemo_rl)
_TORCHTITAN = Convention(
    "torchtitan",
    "PaLM and torchtitan",
    views.torchtitan,
    gpt_oss_pairs=attention.clipped,
    causal=False,
    delta_rule=18,
    router=True,
    inner_norms=True,
    vectors=True,
    mtp=True,
)
_VERL = Convention(
    "verl", "verl", views.verl, attention.clipped, delta_rule=15, router=True, embedding=True
)
# A claim is credited to the first that fits it, so the frameworks come before the exact count.
CONVENTIONS = {
    each.name: each
    for each in (
        _MEGATRON,
        _BRIDGE,
        _NEMO_RL,
        _TORCHTITAN,
        _VERL,
        Convention(
            "automodel",
            "NeMo Automodel",
            views.automodel,
            sparse=attention.always_top_k,
            gpt_oss_pairs=attention.with_the_diagonal,
            mtp=True,
        ),
        _EXACT,
        replace(
            _MEGATRON,
            name="windowed",
            title="Megatron-LM with exact windows",
            pairs=attention.by_sequence,
        ),
        Convention(
            "executed",
            "executed matmuls",
            sparse=attention.masked,
            causal=False,
            scans=False,
            router=True,
            vision=True,
        ),
    )
}
# Every formula that a claim may have used: a run can be older than its framework's last change.
FORMULAS = (
    *CONVENTIONS.values(),
    replace(
        _BRIDGE,
        title="Megatron-Bridge with a frozen indexer",
        sparse=partial(attention.absorbed, trained=False),
    ),
    replace(_BRIDGE, title="Megatron-Bridge before August 2026", view=views.megatron),
    replace(_BRIDGE, title="Megatron-Bridge before June 2026", pairs=attention.clipped),
    replace(_MEGATRON, name="bridge", title="Megatron-Bridge before April 2026"),
    replace(_NEMO_RL, title="NeMo-RL's tracker before June 2026", view=views.former_nemo_rl),
    replace(_TORCHTITAN, title="torchtitan in August 2026", gpt_oss_pairs=None, delta_rule=0),
    replace(_VERL, title="verl in 2025", view=views.former_verl, causal=False),
)
_ALIASES = {
    "megatron-lm": "megatron",
    "megatron-bridge": "bridge",
    "nemo-rl-tracker": "nemo-rl",
    "nemorl": "nemo-rl",
    "nemo-automodel": "automodel",
    "palm": "torchtitan",
    "matmuls": "executed",
    "flop-counter": "executed",
}


def departure(formula: Convention, model: Model) -> str | None:
    """The main reason why a formula gives more than the exact count for this model."""
    is_local = any(b.window or b.chunk for b in model.blocks if isinstance(b, Attention))
    ignores_reach = formula.pairs is attention.all_pairs and not formula.gpt_oss_pairs
    causes = {
        "it counts attention without the causal mask": not formula.causal,
        "it counts the embedding lookup as a matmul": formula.embedding,
        "it ignores grouped key and value heads": formula.name == "nemo-rl",
        "it ignores sliding windows and chunks": is_local and ignores_reach,
        "it takes Mamba to be twice as wide as the hidden state": model.has(Mamba)
        and formula.view in (views.megatron, views.bridge),
        "it has its own count of sparse attention": model.is_sparse,
    }
    return next((cause for cause, applies in causes.items() if applies), None)


def convention_named(name: str) -> Convention:
    key = name.strip().lower().replace("_", "-")
    if (found := CONVENTIONS.get(_ALIASES.get(key, key))) is None:
        raise ReviewError(f"unknown convention {code(name)}. {did_you_mean(key, CONVENTIONS)}")
    return found
