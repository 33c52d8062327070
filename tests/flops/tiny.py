"""Small configs of each family, with random sizes."""

import random

from reviewbot.flops.families import families

FAMILIES = sorted({family.name for family in families().values()})


def tiny_config(name, seed=0):
    """Sizes differ from each other and from the defaults, so that a wrong key shows."""
    draw, reads = random.Random(f"{name} {seed}"), families()[name].defaults
    kv_heads = draw.randint(1, 3)
    heads = kv_heads * 2 * draw.randint(1, 2)
    hidden = heads * 16 * draw.randint(1, 2)
    sizes = {
        "num_hidden_layers": 3,
        "hidden_size": hidden,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "head_dim": 8 * draw.choice([3, 5]),
        "q_lora_rank": 12 if seed % 2 == 0 or "index_topk" in reads else None,
        "num_experts": draw.randint(4, 6),
        "num_experts_per_tok": draw.randint(2, 3),
        "n_shared_experts": 2,
        "first_k_dense_replace": 1,
        "decoder_sparse_step": 2,
        "full_attention_interval": 2,
        "sliding_window": 8,
        "attention_chunk_size": 8,
        "index_topk": 8,
        "index_n_heads": 3,
        "index_head_dim": 28,
        "index_topk_freq": 2,
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 6,
        "linear_conv_kernel_dim": 3,
        "global_head_dim": 32,
        "num_global_key_value_heads": 1,
        "attention_k_eq_v": seed % 2 == 0,
        "num_kv_shared_layers": 1,
        "use_double_wide_mlp": True,
        "enable_moe_block": seed % 2 == 0,
        "hybrid_override_pattern": "ME*-",
        "mamba_num_heads": 4,
        "mamba_expand": 3,
        "n_groups": 2,
    }
    for key in reads:
        if key.endswith(("_size", "_head_dim", "_rank", "_d_ssm", "_per_layer_input", "_size_mlp")):
            sizes.setdefault(key, None if key.startswith("swa_") else 4 * draw.randint(2, 6))
    if "kv_lora_rank" in reads:
        sizes |= {"num_key_value_heads": heads, "head_dim": None}
    if name in ("gpt2", "gpt_neox", "cohere2", "stablelm", "olmoe"):
        sizes |= {"head_dim": None}
    if name in ("gpt2", "gpt_neox"):
        sizes |= {"num_key_value_heads": None}
    if name in ("llama4_text", "hunyuan_v1_moe"):
        sizes |= {"n_shared_experts": None, "moe_intermediate_size": None}
    if name == "phimoe":
        sizes |= {"num_experts_per_tok": 2}
    if name.startswith(("gemma4", "mimo")):
        kinds = ["full_attention", "sliding_attention", "full_attention"]
        sizes |= {"layer_types": kinds, "full_attention_interval": None}
    spelt = _SPELT.get(name, {})
    usual = _EXPERTS if "kv_lora_rank" in reads else {}
    config = {
        spelt.get(key, usual.get(key, key)): size
        for key, size in sizes.items()
        if key in reads and (size is not None or key == "q_lora_rank")
    }
    if name in ("qwen2_vl_text", "qwen3_vl_moe_text", "glm4v_text", "glm4v_moe_text"):
        del config["head_dim"]
        half = hidden // heads // 2
        sections = {"mrope_section": [half - 4, 2, 2], "partial_rotary_factor": 1.0}
        config["rope_parameters"] = {"rope_type": "default", "rope_theta": 1e4, **sections}
    tokens = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], 0)
    return {"model_type": name, "n_group": 1, "topk_group": 1} | tokens | config


_EXPERTS = {"num_experts": "n_routed_experts"}
_LOCAL = {"num_experts": "num_local_experts"}
_GRANITE = _LOCAL | {"shared_expert_intermediate_size": "shared_intermediate_size"}
_MAMBA = {
    "mamba_num_heads": "mamba_n_heads",
    "n_groups": "mamba_n_groups",
    "ssm_state_size": "mamba_d_state",
}
_PATTERN = {"full_attention_interval": "sliding_window_pattern"}
_SHARED = {"n_shared_experts": "num_shared_experts"}
# Where transformers' class has another name for a key.
_SPELT = {
    **dict.fromkeys(["glm4_moe", "glm4v_moe_text", "mimo_v2_flash"], _EXPERTS),
    **dict.fromkeys(["granitemoe", "granitemoeshared", "phimoe"], _GRANITE),
    **dict.fromkeys(["gemma3_text", "cohere2", "exaone4"], _PATTERN),
    "exaone_moe": _PATTERN | _SHARED,
    "hy_v3": _SHARED,
    "granitemoehybrid": _GRANITE | _MAMBA,
    "falcon_h1": _MAMBA,
    "gemma4_text": {"num_experts_per_tok": "top_k_experts"},
    "gpt2": {"intermediate_size": "n_inner"},
    "hunyuan_v1_moe": {"num_experts_per_tok": "moe_topk"},
    "nemotron_h": _EXPERTS
    | {"shared_expert_intermediate_size": "moe_shared_expert_intermediate_size"},
    "ernie4_5_moe": {
        "num_experts": "moe_num_experts",
        "num_experts_per_tok": "moe_k",
        "n_shared_experts": "moe_num_shared_experts",
        "first_k_dense_replace": "moe_layer_start_index",
        "decoder_sparse_step": "moe_layer_interval",
    },
    "llama4_text": _LOCAL
    | {
        "decoder_sparse_step": "interleave_moe_layer_step",
        "full_attention_interval": "no_rope_layer_interval",
    },
}
