"""The values in a Hugging Face config, under one spelling each, with their defaults."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from reviewbot.errors import NotSupported, ReviewError
from reviewbot.flops.families import ROWS, Family
from reviewbot.prose import code, listing

_SPELLINGS = {
    "num_hidden_layers": ("n_layer", "num_layers"),
    "hidden_size": ("n_embd",),
    "num_attention_heads": ("n_head",),
    "head_dim": ("attention_head_dim", "kv_channels"),
    "intermediate_size": ("n_inner", "ffn_hidden_size"),
    "num_experts": ("num_local_experts", "n_routed_experts", "moe_num_experts"),
    "num_experts_per_tok": ("experts_per_token", "moe_k", "moe_topk", "top_k_experts"),
    "moe_intermediate_size": ("expert_intermediate_size", "expert_hidden_dim"),
    "n_shared_experts": ("num_shared_experts", "num_shared_expert", "moe_num_shared_experts"),
    "shared_expert_intermediate_size": (
        "shared_intermediate_size",
        "moe_shared_expert_intermediate_size",
    ),
    "first_k_dense_replace": ("moe_layer_start_index",),
    "decoder_sparse_step": ("interleave_moe_layer_step", "moe_layer_interval"),
    "full_attention_interval": (
        *("sliding_window_pattern", "_sliding_window_pattern"),
        *("no_rope_layer_interval", "nope_layer_interval", "layer_switch"),
    ),
    "no_rope_layers": ("hybrid_layer_pattern",),  # 0 marks a full layer
    "mamba_num_heads": ("mamba_n_heads",),
    "n_groups": ("mamba_n_groups",),
    "ssm_state_size": ("mamba_d_state",),
}
_USUAL = {other: key for key, others in _SPELLINGS.items() for other in others}
_MAIN_SIZES = frozenset(key for keys in ROWS.values() for key in keys)
_BASIC_SIZES = frozenset(ROWS["sizes"]) - {"num_key_value_heads", "head_dim"}
# With these values, a key changes nothing in a family that does not read it.
_NEUTRAL = {"is_causal": True, "moe_layer_freq": 1, "decoder_sparse_step": 1}
# No list of keys can be whole, so one that a family does not read is judged by its words.
_OF_THE_SHAPE = re.compile(
    r"(?<![a-z])(experts?|moe|heads?|layers?|blocks?|loops?|lora|window|sliding|sparse|sparsity"
    r"|latent|shared?|hidden|intermediate|gated?|attn|attention|mamba|ssm|linear|ffn|mlp|kv|draft"
    r"|dim|mla|cla|encoder|compress|hc)(?![a-z])|^index|_(rank|width)$"
)
_OF_NO_MATMUL = re.compile(
    r"(?<![a-z])(eps|epsilon|dropout|pdrop|bias|norms?|layernorm|m?rope|rotary|scale|scaling|scalar"
    r"|multipliers?|softcapping|temperature|loss|dtype|fp32|act|activation|init|router|routing"
    r"|kernels?|upcast|implementation|impl|flash|fuse|fused|overlap|recompute|cache|conv|dt|time_step|mtp|nextn"
    r"|parallel|backend|dispatcher|gemm|fusion|offload|checkpointing|aux|jitter|softcap|clip|std"
    r"|vision|visual|vit|image|video|audio|mm|token_ids?|mamba_chunk_size|share_factor)(?![a-z])"
    r"|^(output_attentions|output_hidden_states|lm_head|max_window_layers)$"
)


@dataclass(frozen=True)
class Keys:
    """Only the keys that have a default are read. A null in the config means none."""

    name: str
    values: Mapping[str, Any]
    defaults: Mapping[str, Any]
    needed: frozenset[str] = frozenset()  # an error where left out, unless the default is none
    spelt: Mapping[str, str] = field(default_factory=dict)
    assumed: dict[str, int] = field(default_factory=dict)  # the main sizes that took a default

    def __contains__(self, key: str) -> bool:
        return key in self.defaults

    def get(self, key: str) -> Any:
        if key not in self.defaults:
            return None
        if key not in self.values and key in _MAIN_SIZES and self.defaults[key]:
            if key in self.needed:
                raise self.lacks(key)
            self.assumed[key] = self.defaults[key]
        return self.values.get(key, self.defaults[key])

    def number(self, key: str) -> int:
        if (value := self.get(key)) is not None and (type(value) is not int or value < 0):
            raise self.wrong(key, "a whole number")
        return value or 0

    def size(self, key: str) -> int:
        if not (value := self.number(key)):
            raise self.lacks(key)
        return value

    def flag(self, key: str) -> bool:
        if (value := self.get(key)) not in (None, False, True):
            raise self.wrong(key, "true or false")
        return bool(value)

    def items(self, key: str) -> list[Any]:
        if not isinstance(value := self.get(key) or [], list):
            raise self.wrong(key, "a list")
        return value

    def of_layer(self, key: str, layer: int) -> Any:
        """From a list with an item for each layer, if the config has it."""
        if 0 < len(items := self.items(key)) <= layer:
            raise ReviewError(f"{self.name}: `{key}` is shorter than `num_hidden_layers`")
        return items[layer] if items else None

    def lacks(self, key: str) -> ReviewError:
        return ReviewError(f"{self.name} does not give `{key}`, which the count needs")

    def wrong(self, key: str, expected: str) -> ReviewError:
        value = code(repr(self.get(key)))
        return ReviewError(f"{self.name}: `{self.spelt.get(key, key)}` is {value}, not {expected}")


def text_keys(name: str, config: Mapping[str, Any], family: Family, *, is_nested: bool) -> Keys:
    """A config states its basic sizes, but transformers saves a nested one without its defaults."""
    values: dict[str, Any] = {}
    spelt: dict[str, str] = {}
    for spelling, value in config.items():
        key = _USUAL.get(spelling, spelling)
        if key in (*_MAIN_SIZES, "n_shared_experts", *family.requires) and isinstance(value, list):
            value = value[0] if value and value.count(value[0]) == len(value) else value
        if values.get(key) is None:
            values[key], spelt[key] = value, spelling
        elif value not in (None, values[key]) and key in _MAIN_SIZES:
            raise ReviewError(f"{name}: `{spelt[key]}` and `{spelling}` differ, and mean the same")
    if values.get("use_sliding_window") is False and "sliding_window" not in family.defaults:
        values.pop("sliding_window", None)
    if unknown := [
        f"{code(spelt[key])} = {code(value, 40)}"
        for key, value in values.items()
        if not _is_understood(str(key), value, family)
    ]:
        raise NotSupported(
            f"{name} has {listing(unknown)}, which may change the count of a {code(family.name)} "
            "model. Remove any such key that the model's code ignores"
        )
    # Code that comes with a model has defaults of its own.
    needed = _MAIN_SIZES if "auto_map" in config else frozenset() if is_nested else _BASIC_SIZES
    return Keys(name, values, family.defaults, needed, spelt)


def _is_understood(key: str, value: object, family: Family) -> bool:
    if key in family.requires:
        return value in (None, family.requires[key])
    if key in _NEUTRAL and key not in family.defaults:
        return value in (None, _NEUTRAL[key])
    return (
        not value
        or key in family.defaults
        or key in family.ignores
        or not _OF_THE_SHAPE.search(key)
        or bool(_OF_NO_MATMUL.search(key))
    )
