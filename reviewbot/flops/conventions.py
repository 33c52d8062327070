"""How each framework counts the language model's part of a training step."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from reviewbot.errors import NotSupported, ReviewError
from reviewbot.flops.batch import Batch
from reviewbot.flops.shape import Attention, Block, Experts, LatentAttention, Mamba, Mlp, Model
from reviewbot.prose import code, did_you_mean

# A multiply-add is 2 FLOPs, and the backward pass costs twice the forward one.
_PER_WEIGHT = 6
_VERL_FAMILIES = (
    *("llama", "mistral", "deepseek_v3", "gpt_oss"),
    *("qwen2", "qwen3", "qwen2_moe", "qwen3_moe", "qwen2_vl", "qwen2_5_vl"),
)
_LABELS = {
    Attention: "attention projections",
    LatentAttention: "attention projections",
    Mlp: "MLP",
    Experts: "experts",
    Mamba: "Mamba",
}


def _all_pairs(batch: Batch, _: int | None) -> int:
    return batch.squares


def _windowed_by_sequence(batch: Batch, window: int | None) -> int:
    return sum(
        count
        * (2 * length * window - window * (window - 1) if window and length > window else length**2)
        for length, count in batch.counts.items()
    )


def _windowed_by_mean(batch: Batch, window: int | None) -> int:
    if window and batch.tokens > window * batch.sequences:
        return 2 * batch.tokens * window - batch.sequences * window * (window - 1)
    return batch.squares


def _clipped(batch: Batch, window: int | None) -> int:
    return sum(n * length * min(length, window or length) for length, n in batch.counts.items())


def _as_it_is(model: Model) -> Model:
    return model


def _transformers_only(model: Model) -> Model:
    if model.is_hybrid:
        raise NotSupported("hybrid models")
    return model


def _as_nemo_rl_sees_it(model: Model) -> Model:
    """Its tracker reads only some of the config, and assumes the rest."""
    if model.family not in ("llama", "qwen2", "qwen3", "qwen3_moe", "deepseek_v3"):
        raise NotSupported(f"the architecture {code(model.family)}")
    experts = next((block for block in model.blocks if isinstance(block, Experts)), None)

    def seen(block: Block) -> Block:
        if isinstance(block, Attention) and model.family in ("llama", "qwen2"):
            kv_heads = block.heads if model.family == "qwen2" else block.kv_heads
            return Attention(block.heads, kv_heads, model.hidden // block.heads)
        if isinstance(block, Mlp | Experts) and experts and model.family == "deepseek_v3":
            return replace(experts, shared_width=experts.width)
        if isinstance(block, Experts):
            if not model.dense_width:
                raise NotSupported("an MoE config without `intermediate_size`")
            return Mlp(model.dense_width)
        return block

    return replace(model, blocks=tuple(map(seen, model.blocks)))


def _as_verl_sees_it(model: Model) -> Model:
    if model.family not in _VERL_FAMILIES:
        raise NotSupported(f"the architecture {code(model.family)}")
    experts = next((block for block in model.blocks if isinstance(block, Experts)), None)

    def seen(block: Block) -> Block:
        if isinstance(block, Attention) and model.family != "gpt_oss":
            return replace(block, window=None)
        if isinstance(block, Mlp | Experts) and experts and model.family.startswith("qwen"):
            return replace(experts, shared_width=0, shared_gate=False)
        return block

    return replace(model, blocks=tuple(map(seen, model.blocks)))


@dataclass(frozen=True)
class Convention:
    name: str
    title: str
    view: Callable[[Model], Model] = _as_it_is
    pairs: Callable[[Batch, int | None], int] = _all_pairs
    causal: bool = True  # only half of the pairs of tokens count
    router: bool = False
    latent_norms: bool = False
    other_parameters: bool = False
    embedding: bool = False  # the lookup counts as a matmul
    mtp: bool = False
    vision: bool = False

    def parts(self, model: Model, batch: Batch, mtp: int) -> dict[str, int]:
        try:
            model = self.view(model)
            if mtp and (not self.mtp or model.is_hybrid):
                raise NotSupported("MTP" + " on a hybrid model" * self.mtp)
        except NotSupported as error:
            raise NotSupported(f"{error.reason} in the {self.name} convention") from None
        per_token = _PER_WEIGHT * batch.tokens
        logits = model.hidden * model.vocabulary
        parts = self._blocks(model.hidden, model.blocks, batch)
        parts["logits"] = per_token * logits
        parts["embedding"] = per_token * logits * self.embedding
        parts["norms and biases"] = per_token * model.other_parameters * self.other_parameters
        if mtp:
            # Each depth is a layer like the last, a projection of two states, three norms, logits.
            layer = self._blocks(model.hidden, model.blocks[-2:], batch).total()
            parts["MTP"] = mtp * (
                layer + per_token * (2 * model.hidden**2 + 3 * model.hidden + logits)
            )
        return {label: flops for label, flops in parts.items() if flops}

    def _blocks(self, hidden: int, blocks: tuple[Block, ...], batch: Batch) -> Counter[str]:
        per_token = _PER_WEIGHT * batch.tokens
        parts: Counter[str] = Counter()
        for block, repeats in Counter(blocks).items():
            weights = block.weights(hidden)
            if isinstance(block, LatentAttention) and self.latent_norms:
                weights += block.norm_weights
            parts[_LABELS[type(block)]] += repeats * per_token * weights
            if isinstance(block, Attention | LatentAttention):
                scores = _PER_WEIGHT * block.score_width * self.pairs(batch, block.window)
                parts["attention scores"] += repeats * (scores // 2 if self.causal else scores)
            if isinstance(block, Experts) and self.router:
                parts["router"] += repeats * per_token * block.router_weights(hidden)
        return parts


_MEGATRON = Convention("megatron", "Megatron-LM", latent_norms=True, mtp=True, vision=True)
CONVENTIONS = {
    each.name: each
    for each in (
        _MEGATRON,
        replace(_MEGATRON, name="bridge", title="Megatron-Bridge", pairs=_windowed_by_mean),
        replace(
            _MEGATRON,
            name="windowed",
            title="Megatron-LM with exact windows",
            pairs=_windowed_by_sequence,
        ),
        Convention("nemo-rl", "NeMo-RL's tracker", _as_nemo_rl_sees_it),
        Convention(
            "torchtitan",
            "PaLM and torchtitan",
            _transformers_only,
            causal=False,
            router=True,
            latent_norms=True,
            other_parameters=True,
        ),
        Convention("verl", "verl", _as_verl_sees_it, _clipped, router=True, embedding=True),
        Convention(
            "executed",
            "executed matmuls",
            _transformers_only,
            causal=False,
            router=True,
            vision=True,
        ),
    )
}
_ALIASES = {
    "megatron-lm": "megatron",
    "megatron-bridge": "bridge",
    "nemo-rl-tracker": "nemo-rl",
    "nemorl": "nemo-rl",
    "palm": "torchtitan",
    "matmuls": "executed",
    "flop-counter": "executed",
}


def convention_named(name: str) -> Convention:
    key = name.strip().lower().replace("_", "-")
    if (found := CONVENTIONS.get(_ALIASES.get(key, key))) is None:
        raise ReviewError(f"unknown convention {code(name)}. {did_you_mean(key, CONVENTIONS)}")
    return found
