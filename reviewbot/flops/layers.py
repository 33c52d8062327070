"""The blocks of each layer, from the keys that a family reads."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from reviewbot.errors import NotSupported, ReviewError
from reviewbot.flops.families import Family
from reviewbot.flops.keys import Keys
from reviewbot.flops.shape import (
    Attention,
    Block,
    DeltaNet,
    Experts,
    Indexer,
    LatentAttention,
    Mamba,
    Mlp,
    Projection,
    Vectors,
    own_indexer,
)
from reviewbot.prose import code

Blocks = tuple[Block, ...]
_MAX_LAYERS = 10_000
_FULL = "full_attention"
_KINDS = {
    **dict.fromkeys(["*", "attention"], _FULL),
    **dict.fromkeys(["M", "mamba"], "linear_attention"),
    "deepseek_sparse_attention": "indexed_attention",
    "-": "mlp",
    "E": "moe",
}


def read_layers(keys: Keys, family: Family) -> tuple[Blocks, Blocks]:
    """The blocks of the model, and those of a layer of multi-token prediction."""
    if "hybrid_override_pattern" in keys:
        if not (blocks := _pattern(keys, family, "")):
            raise keys.lacks("hybrid_override_pattern")
        return blocks, _pattern(keys, family, "mtp_")
    if (count := keys.size("num_hidden_layers")) > _MAX_LAYERS:
        raise ReviewError(f"{keys.name}: `num_hidden_layers` is over {_MAX_LAYERS:,}")
    hidden = keys.size("hidden_size")
    norm = hidden * (1 + family.layer_norm) * bool(family.norms)
    layers = []
    for layer in range(count):
        blocks = (*_mixers(keys, family, layer), *_feed_forward(keys, family, layer))
        vectors = family.norms * norm + sum(_vectors(keys, family, block) for block in blocks)
        layers.append((*blocks, Vectors(vectors)))
    rest = norm + keys.number("n_positions") * hidden + family.logits_bias * keys.size("vocab_size")
    blocks = (*(block for layer in layers for block in layer), Vectors(rest))
    return blocks, tuple(map(own_indexer, layers[-1]))


def _pattern(keys: Keys, family: Family, prefix: str) -> Blocks:
    """Nemotron-H's layers are one block each."""
    if not isinstance(pattern := keys.get(f"{prefix}hybrid_override_pattern") or "", str):
        raise keys.wrong(f"{prefix}hybrid_override_pattern", "text")
    if len(kinds := pattern or keys.items(f"{prefix}layers_block_type")) > _MAX_LAYERS:
        raise ReviewError(f"{keys.name} has over {_MAX_LAYERS:,} layers")
    family = family._replace(gated=keys.get("mlp_hidden_act") in ("swiglu", "geglu"))

    def block(kind: str) -> Block:
        match _KINDS.get(kind, kind):
            case "linear_attention":
                return _mamba(keys)
            case "full_attention":
                return _attention(keys)
            case "mlp":
                return Mlp(keys.size("intermediate_size"), family.gated)
            case "moe":
                return _experts(keys, family)
        raise NotSupported(f"the layer {code(kind)} in a hybrid pattern")

    return tuple(block(str(kind)) for kind in kinds)


def _mixers(keys: Keys, family: Family, layer: int) -> Blocks:
    kind = _kind(keys, family, layer)
    if kind not in (_FULL, family.layer_kind) or (
        kind == "sliding_attention" and "sliding_window" not in keys
    ):
        raise NotSupported(f"layers of the kind {code(kind)} in a {code(family.name)} model")
    if "kv_lora_rank" in keys:
        return (_latent_attention(keys, layer),)
    if family.layer_kind == "hybrid":
        return _mamba(keys), _attention(keys)
    if kind == "linear_attention":
        return (_mamba(keys) if "ssm_state_size" in keys else _delta_net(keys),)
    if "global_head_dim" in keys:
        keys = _gemma4_layer(keys, layer, is_full=kind == _FULL)
    if "swa_head_dim" in keys and kind != _FULL:
        keys = _mimo_sliding_layer(keys)
    attention = _attention(keys)
    if _reuses_keys(keys, layer):
        attention = replace(attention, kv_heads=0)
    if kind == _FULL:
        return (replace(attention, keys_are_values=keys.flag("attention_k_eq_v")),)
    window, chunk = _window(keys), keys.number("attention_chunk_size")
    return (replace(attention, window=window or None, chunk=chunk or None),)


def _window(keys: Keys) -> int:
    is_off = "use_sliding_window" in keys and not keys.flag("use_sliding_window")
    return 0 if is_off else keys.number("sliding_window")


def _kind(keys: Keys, family: Family, layer: int) -> str:
    if "global_head_dim" in keys and layer + 1 == keys.size("num_hidden_layers"):
        return _FULL  # Gemma 4 overrules its config
    if (listed := keys.of_layer("layer_types", layer)) is not None:
        return _KINDS.get(str(listed), str(listed))
    if family.layer_kind == "sliding_attention" and not _window(keys):
        return _FULL
    if (has_rope := keys.of_layer("no_rope_layers", layer)) is not None:
        return family.layer_kind if has_rope else _FULL
    every = keys.number("full_attention_interval")
    is_full = (every and (layer + 1) % every == 0) or layer < keys.number("max_window_layers")
    return _FULL if is_full else family.layer_kind


def _attention(keys: Keys) -> Attention:
    heads = keys.size("num_attention_heads")
    if keys.defaults["head_dim"] or keys.number("head_dim"):
        size = keys.size("head_dim")
    elif not (size := keys.size("hidden_size") // heads):
        raise ReviewError(f"{keys.name} has more heads than its hidden size")
    kv_heads = keys.number("num_key_value_heads") or heads
    if "num_key_value_heads" in keys.assumed and heads % kv_heads:
        raise keys.lacks("num_key_value_heads")
    value_size = keys.number("v_head_dim") or size
    return Attention(heads, kv_heads, size, value_size, gated=keys.flag("attn_output_gate"))


def _gemma4_layer(keys: Keys, layer: int, *, is_full: bool) -> Keys:
    """Full layers have heads of their own, which transformers saves as `per_layer_config`."""
    changes = {}
    if saved := keys.get("per_layer_config"):
        if not isinstance(saved, Mapping):
            raise keys.wrong("per_layer_config", "an object")
        width = max(len(str(index)) for index in saved)
        changes = saved.get(str(layer).zfill(width)) or saved.get(str(layer), {})
        if not isinstance(changes, Mapping) or set(changes) - {"head_dim", "num_key_value_heads"}:
            raise NotSupported(f"{code(changes)} in `per_layer_config`")
    elif is_full and "per_layer_config" not in keys.values:
        changes = {"head_dim": keys.size("global_head_dim")}
        if keys.flag("attention_k_eq_v") and (heads := keys.number("num_global_key_value_heads")):
            changes["num_key_value_heads"] = heads
    return replace(keys, values={**keys.values, **changes})


def _mimo_sliding_layer(keys: Keys) -> Keys:
    own = ("num_attention_heads", "num_key_value_heads", "head_dim", "v_head_dim")
    changes = {"num_key_value_heads": 2 * keys.size("num_key_value_heads")}
    changes |= {key: size for key in own if (size := keys.number(f"swa_{key}"))}
    return replace(keys, values={**keys.values, **changes})


def _reuses_keys(keys: Keys, layer: int) -> bool:
    return layer >= keys.size("num_hidden_layers") - keys.number("num_kv_shared_layers")


def _latent_attention(keys: Keys, layer: int) -> LatentAttention:
    return LatentAttention(
        heads=keys.size("num_attention_heads"),
        query_rank=keys.number("q_lora_rank") or None,
        kv_rank=keys.size("kv_lora_rank"),
        plain_size=keys.size("qk_nope_head_dim"),
        rotary_size=keys.size("qk_rope_head_dim"),
        value_size=keys.size("v_head_dim"),
        indexer=_indexer(keys, layer) if "index_topk" in keys else None,
    )


def _indexer(keys: Keys, layer: int) -> Indexer:
    if (listed := keys.of_layer("indexer_types", layer)) not in (None, "full", "shared"):
        raise NotSupported(f"indexers of the kind {code(listed)}")
    since = max(layer + 1 - keys.number("index_skip_topk_offset"), 0)
    shared = listed == "shared" if listed else since % (keys.number("index_topk_freq") or 1) != 0
    sizes = map(keys.size, ("index_topk", "index_n_heads", "index_head_dim"))
    return Indexer(next(sizes), next(sizes), next(sizes), shared)


def _mamba(keys: Keys) -> Mamba:
    heads = keys.size("mamba_num_heads")
    if "mamba_head_dim" in keys:
        inner = heads * keys.size("mamba_head_dim")
    else:
        inner = keys.number("mamba_d_ssm") or keys.size("mamba_expand") * keys.size("hidden_size")
    return Mamba(inner, heads, keys.size("n_groups"), keys.size("ssm_state_size"))


def _delta_net(keys: Keys) -> DeltaNet:
    return DeltaNet(
        key_width=keys.size("linear_num_key_heads") * keys.size("linear_key_head_dim"),
        value_heads=keys.size("linear_num_value_heads"),
        value_size=keys.size("linear_value_head_dim"),
        state_size=keys.size("linear_key_head_dim"),
        kernel=keys.size("linear_conv_kernel_dim"),
    )


def _feed_forward(keys: Keys, family: Family, layer: int) -> Iterator[Block]:
    if has_experts := _has_experts(keys, layer):
        yield _experts(keys, family)
    if not has_experts or "enable_moe_block" in keys:  # Gemma 4 has both
        if family.name == "gpt2" and not keys.number("intermediate_size"):
            width = 4 * keys.size("hidden_size")
        else:
            width = keys.size(family.dense_width)
        is_double = keys.flag("use_double_wide_mlp") and _reuses_keys(keys, layer)
        yield Mlp(width * (1 + is_double), family.gated)
    if width := keys.number("hidden_size_per_layer_input"):
        yield Projection(3 * width)  # from the embedding, then a gate, and back


def _has_experts(keys: Keys, layer: int) -> bool:
    if "enable_moe_block" in keys:
        return keys.flag("enable_moe_block")
    if (listed := keys.of_layer("mlp_layer_types", layer)) is not None:
        if listed not in ("dense", "sparse"):
            raise NotSupported(f"MLPs of the kind {code(listed)}")
        return bool(listed == "sparse")
    if not keys.number("num_experts"):
        return False
    if "moe_layers" in keys and keys.values.get("moe_layers") is not None:
        return layer in keys.items("moe_layers")
    if isinstance(keys.get("moe_layer_freq"), list):
        return bool(keys.of_layer("moe_layer_freq", layer))
    has_end = keys.get("moe_layer_end_index") not in (None, -1)
    return (
        layer >= keys.number("first_k_dense_replace")
        and not (has_end and layer > keys.number("moe_layer_end_index"))
        and layer not in keys.items("mlp_only_layers")
        and layer % (keys.number("moe_layer_freq") or 1) == 0
        and (layer + 1) % (keys.number("decoder_sparse_step") or 1) == 0
    )


def _experts(keys: Keys, family: Family) -> Experts:
    total, active = keys.size("num_experts"), keys.size("num_experts_per_tok")
    if active > total:
        raise ReviewError(f"{keys.name} sends each token to {active} of only {total} experts")
    has_own = keys.defaults.get("moe_intermediate_size") or keys.number("moe_intermediate_size")
    width = keys.size("moe_intermediate_size" if has_own else "intermediate_size")
    shared = (
        keys.number("shared_expert_intermediate_size") + keys.number("n_shared_experts") * width
    )
    latent = keys.number("moe_latent_size")
    return Experts(total, active, width, shared, family.gated, family.shared_gate, latent)


def _vectors(keys: Keys, family: Family, block: Block) -> int:
    hidden = keys.size("hidden_size")
    match block:
        case Attention(heads, kv_heads, size):
            widths = {"head": size * (1 + bool(kv_heads)), "all": size * (heads + kv_heads)}
            norms = widths.get(family.qk_norm, 0) * keys.flag("use_qk_norm")
            biases = size * (heads + 2 * kv_heads) + hidden * family.out_bias
            return norms + biases * keys.flag("attention_bias") + heads * family.sinks
        case DeltaNet():
            return 2 * block.value_heads + block.value_size
        case Mlp() if keys.flag("mlp_bias"):
            return (1 + block.gated) * block.width + hidden
        case Experts() if keys.flag("mlp_bias"):
            return block.total + block.active * ((1 + block.gated) * block.width + hidden)
    return 0
