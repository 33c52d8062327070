"""What each family's code fixes, and which keys of a config it reads."""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

ROWS = {
    "sizes": (
        *("num_hidden_layers", "hidden_size", "num_attention_heads", "num_key_value_heads"),
        *("head_dim", "intermediate_size", "vocab_size"),
    ),
    "experts": ("num_experts", "num_experts_per_tok", "moe_intermediate_size"),
    "latent": ("q_lora_rank", "kv_lora_rank", "qk_nope_head_dim", "qk_rope_head_dim", "v_head_dim"),
}
_EVERY_FAMILY = {
    "layer_types": [],
    "mlp_layer_types": [],
    "attention_bias": False,
    "mlp_bias": False,
    "use_qk_norm": True,
}


class Family(NamedTuple):
    """A table of families.toml. It takes what it leaves out from the one that it is `like`."""

    name: str
    defaults: Mapping[str, Any]  # of the keys that it reads
    also: Sequence[str] = ()  # other model types with the same code
    wrappers: Sequence[str] = ()  # multimodal types, whose text model it is unless they name one
    requires: Mapping[str, Any] = {}  # keys that can be counted with only this value
    ignores: Sequence[str] = ()  # keys that look as if they bore on the count, and do not
    layer_kind: str = "sliding_attention"  # of the layers that are not full attention
    dense_width: str = "intermediate_size"  # the key for a layer with no experts
    gated: bool = True  # an MLP has three matrices
    shared_gate: bool = False
    # The rest are in no matmul, so only a count by parameters sees them.
    norms: int = 2  # in each layer
    layer_norm: bool = False  # they have biases
    qk_norm: str = ""  # as wide as a "head", or as "all" of them
    out_bias: bool = True  # `attention_bias` is also for the output
    logits_bias: bool = False
    sinks: bool = False


@cache
def families() -> dict[str, Family]:
    """By every model type that stands for one."""
    tables = tomllib.loads(Path(__file__).with_name("families.toml").read_text("utf-8"))
    found: dict[str, Family] = {}
    for name, table in tables.items():
        parent = found[table.pop("like")] if "like" in table else Family(name, _EVERY_FAMILY)
        traits = {key: table.pop(key) for key in Family._fields if key in table}
        for row, keys in ROWS.items():
            table |= zip(keys, table.pop(row, ()), strict=False)
        inherited = parent._replace(name=name, also=(), wrappers=())
        family = inherited._replace(defaults={**parent.defaults, **table}, **traits)
        found |= dict.fromkeys([name, *family.also, *family.wrappers], family)
    return found
