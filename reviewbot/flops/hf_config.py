"""Read a model's shape from a Hugging Face config. A missing size is an error, never a default."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from reviewbot.errors import NotSupported, ReviewError
from reviewbot.flops.shape import (
    Attention,
    Block,
    Experts,
    LatentAttention,
    Mamba,
    Mlp,
    Model,
    Tower,
    Windows,
)
from reviewbot.prose import code

_MAX_LAYERS = 10_000


class _Traits(NamedTuple):
    """What a family's code fixes and its config does not say."""

    norms: int = 2  # in each layer
    qk_norm: bool = False
    qkv_bias: bool = False
    needs_head_size: bool = False  # its default is not hidden size / heads


_FAMILIES = {
    "llama": _Traits(),
    "mistral": _Traits(),
    "mixtral": _Traits(),
    "phi3": _Traits(),
    "qwen2": _Traits(qkv_bias=True),
    "qwen2_moe": _Traits(qkv_bias=True),
    "qwen3": _Traits(qk_norm=True, needs_head_size=True),
    "qwen3_moe": _Traits(qk_norm=True),
    "gemma": _Traits(needs_head_size=True),
    "gemma2": _Traits(norms=4, needs_head_size=True),
    "gemma3_text": _Traits(norms=4, qk_norm=True, needs_head_size=True),
    "gpt_oss": _Traits(qkv_bias=True, needs_head_size=True),
    "glm4_moe": _Traits(),
    "deepseek_v2": _Traits(),
    "deepseek_v3": _Traits(),
}
_SAME_AS = {
    "kimi_k2": "deepseek_v3",
    "qwen2_vl": "qwen2",
    "qwen2_5_vl": "qwen2",
    "qwen2_5_omni": "qwen2",
    "qwen2_5_omni_thinker": "qwen2",
    "qwen3_vl": "qwen3",
    "qwen3_vl_moe": "qwen3_moe",
}


class _Config:
    def __init__(self, name: str, values: object) -> None:
        if not isinstance(values, Mapping):
            raise ReviewError(f"{name} is not a model config: expected a JSON object")
        self.name = name
        self.values: Mapping[str, Any] = values

    def section(self, key: str) -> "_Config":
        return _Config(self.name, self.values.get(key) or self.values)

    def optional(self, *keys: str) -> int | None:
        for key in keys:
            if (value := self.values.get(key)) is not None:
                if type(value) is not int or value < 0:
                    raise ReviewError(
                        f"{self.name}: `{key}` is {code(repr(value))}, not a whole number"
                    )
                return value
        return None

    def size(self, *keys: str) -> int:
        if not (value := self.optional(*keys)):
            raise ReviewError(f"{self.name} does not give `{keys[0]}`, which the count needs")
        return value

    def layers(self, *keys: str) -> int:
        if (layers := self.size(*keys)) > _MAX_LAYERS:
            raise ReviewError(f"{self.name}: `{keys[0]}` is over {_MAX_LAYERS:,}")
        return layers

    def items(self, key: str) -> list[Any]:
        if not isinstance(value := self.values.get(key) or [], list):
            raise ReviewError(f"{self.name}: `{key}` is {code(value)}, not a list")
        return value


def read_config(name: str, values: object) -> Model:
    config = _Config(name, values)
    if "peft_type" in config.values:
        raise NotSupported(
            f"{name} is a PEFT adapter, and the cost of frozen weights is not modelled"
        )
    if not isinstance(family := config.values.get("model_type"), str):
        raise ReviewError(f"{name} has no `model_type`, so it is not a Hugging Face config.json")
    if family == "gpt2":
        return _gpt2(config)
    if family == "nemotron_h":
        return _hybrid(config)
    text_family = _SAME_AS.get(family, family)
    if text_family not in _FAMILIES:
        known = ", ".join(sorted([*_FAMILIES, *_SAME_AS, "gpt2", "nemotron_h"]))
        raise NotSupported(f"the architecture {code(family)}. Known: {known}")
    config = config.section("thinker_config")
    model = _transformer(config.section("text_config"), text_family)
    tower = (
        _tower(config.section("vision_config"), family)
        if "vision_config" in config.values
        else None
    )
    return replace(model, family=family, tower=tower)


def _transformer(config: _Config, family: str) -> Model:
    hidden, traits = config.size("hidden_size"), _FAMILIES[family]
    blocks: list[Block] = []
    other = hidden  # the last norm
    for layer in range(config.layers("num_hidden_layers")):
        mlp = _feed_forward(config, family, layer)
        other += traits.norms * hidden
        if family.startswith("deepseek"):
            blocks += [_latent_attention(config), mlp]
            continue
        attention = replace(_attention(config, family), window=_window(config, family, layer))
        blocks += [attention, mlp]
        if traits.qk_norm or config.values.get("use_qk_norm"):
            other += 2 * attention.head_size
        if traits.qkv_bias or config.values.get("attention_bias"):
            other += attention.head_size * (attention.heads + 2 * attention.kv_heads)
    dense_width = config.optional("intermediate_size")
    return Model(
        config.name, family, hidden, config.size("vocab_size"), tuple(blocks), dense_width, other
    )


def _attention(config: _Config, family: str) -> Attention:
    heads = config.size("num_attention_heads")
    # These two families mean full multi-head attention by leaving the key out.
    kv_default = ["num_attention_heads"] if family in ("llama", "phi3") else []
    if (
        config.optional("head_dim", "attention_head_dim")
        or _FAMILIES.get(family, _Traits()).needs_head_size
    ):
        head_size = config.size("head_dim", "attention_head_dim")
    else:
        head_size = config.size("hidden_size") // heads
    return Attention(heads, config.size("num_key_value_heads", *kv_default), head_size)


def _latent_attention(config: _Config) -> LatentAttention:
    return LatentAttention(
        heads=config.size("num_attention_heads"),
        query_rank=config.size("q_lora_rank") if config.values.get("q_lora_rank", 1) else None,
        kv_rank=config.size("kv_lora_rank"),
        plain_size=config.size("qk_nope_head_dim"),
        rotary_size=config.size("qk_rope_head_dim"),
        value_size=config.size("v_head_dim"),
    )


def _window(config: _Config, family: str, layer: int) -> int | None:
    if kinds := config.items("layer_types"):
        if layer >= len(kinds):
            raise ReviewError(f"{config.name}: `layer_types` is shorter than `num_hidden_layers`")
        if kinds[layer] not in ("full_attention", "sliding_attention"):
            raise NotSupported(f"layers of the kind {code(kinds[layer])}")
        slides = kinds[layer] == "sliding_attention"
    elif family.startswith("qwen"):
        first = config.optional("max_window_layers") or 0
        slides = bool(config.values.get("use_sliding_window")) and layer >= first
    elif family in ("gemma2", "gpt_oss"):
        slides = layer % 2 == 0
    elif family == "gemma3_text":
        slides = (layer + 1) % (config.optional("sliding_window_pattern") or 6) != 0
    else:
        slides = family in ("mistral", "mixtral", "phi3")
    return (config.optional("sliding_window") or None) if slides else None


def _feed_forward(config: _Config, family: str, layer: int) -> Mlp | Experts:
    if family in ("mixtral", "gpt_oss"):
        return _experts(config, config.size("intermediate_size"))
    if family in ("qwen2_moe", "qwen3_moe"):
        every = config.optional("decoder_sparse_step") or 1
        if layer not in config.items("mlp_only_layers") and (layer + 1) % every == 0:
            experts = _experts(config, config.size("moe_intermediate_size"))
            if family == "qwen3_moe":
                return experts
            shared = config.size("shared_expert_intermediate_size")
            return replace(experts, shared_width=shared, shared_gate=True)
    elif family in ("deepseek_v2", "deepseek_v3", "glm4_moe"):
        first, shared_count = (
            config.optional(k) for k in ("first_k_dense_replace", "n_shared_experts")
        )
        if first is None or shared_count is None:
            raise ReviewError(
                f"{config.name} must give `first_k_dense_replace` and `n_shared_experts`"
            )
        if layer >= first and layer % (config.optional("moe_layer_freq") or 1) == 0:
            width = config.size("moe_intermediate_size")
            return replace(_experts(config, width), shared_width=shared_count * width)
    return Mlp(config.size("intermediate_size"))


def _experts(config: _Config, width: int) -> Experts:
    total = config.size("num_experts", "num_local_experts", "n_routed_experts")
    return Experts(total, config.size("num_experts_per_tok", "experts_per_token"), width)


def _gpt2(config: _Config) -> Model:
    hidden, heads, layers = config.size("n_embd"), config.size("n_head"), config.layers("n_layer")
    width = config.optional("n_inner") or 4 * hidden
    blocks = (Attention(heads, heads, hidden // heads), Mlp(width, gated=False)) * layers
    other = layers * (9 * hidden + width) + (2 + config.size("n_positions")) * hidden
    return Model(config.name, "gpt2", hidden, config.size("vocab_size"), blocks, width, other)


def _hybrid(config: _Config) -> Model:
    letters = {"mamba": "M", "attention": "*", "mlp": "-", "moe": "E"}
    letters |= {"linear_attention": "M", "full_attention": "*"}  # as transformers 5 saves them
    listed = [letters.get(str(kind), str(kind)) for kind in config.items("layers_block_type")]
    if not (pattern := config.values.get("hybrid_override_pattern") or listed):
        raise ReviewError(f"{config.name} does not give `hybrid_override_pattern`")
    if config.optional("moe_latent_size"):
        raise NotSupported("experts that work in a latent space")
    kinds = pattern if pattern is listed else str(pattern)
    blocks = tuple(_hybrid_block(config, kind) for kind in kinds)
    hidden, vocabulary = config.size("hidden_size"), config.size("vocab_size")
    return Model(config.name, "nemotron_h", hidden, vocabulary, blocks, None, 0)


def _hybrid_block(config: _Config, letter: str) -> Block:
    gated = config.values.get("mlp_hidden_act") in ("swiglu", "geglu")
    if letter == "M":
        groups = config.size("n_groups", "mamba_n_groups")
        return Mamba(config.size("mamba_num_heads"), groups, config.size("ssm_state_size"))
    if letter == "*":
        return _attention(config, "nemotron_h")
    if letter == "-":
        return Mlp(config.size("intermediate_size"), gated)
    if letter == "E":
        experts = _experts(config, config.size("moe_intermediate_size"))
        shared = config.optional("moe_shared_expert_intermediate_size") or 0
        return replace(experts, shared_width=shared, gated=gated)
    raise NotSupported(f"the layer {code(letter)} in a hybrid pattern")


def _tower(config: _Config, family: str) -> Tower:
    depth, merge = config.size("depth"), config.size("spatial_merge_size")
    if family == "qwen2_vl":
        hidden = config.size("embed_dim")
        return Tower(
            depth, hidden, hidden * config.size("mlp_ratio"), merge, config.size("hidden_size")
        )
    windows = None
    if family.startswith("qwen2_5") and config.optional("window_size"):
        patch = config.size("patch_size")
        windows = Windows(
            patch_inputs=3 * config.size("temporal_patch_size") * patch**2,
            side=config.size("window_size") // merge // patch * merge,
            full_blocks=len(config.items("fullatt_block_indexes")),
        )
    return Tower(
        depth,
        config.size("hidden_size"),
        config.size("intermediate_size"),
        merge,
        config.size("out_hidden_size"),
        mergers=1 + len(config.items("deepstack_visual_indexes")),
        windows=windows,
    )
