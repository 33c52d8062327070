"""The closed forms against torch's own count of real transformers models."""

import copy
import json
import random

import pytest

from reviewbot import count_flops
from reviewbot.flops.batch import Batch
from reviewbot.flops.cross_check import counted_flops
from reviewbot.flops.models import built_in_configs

FAMILIES = [
    *("llama", "mistral", "phi3", "qwen2", "qwen3", "gemma", "gemma2", "gemma3_text", "gpt2"),
    *("mixtral", "qwen2_moe", "qwen3_moe", "gpt_oss", "glm4_moe", "deepseek_v2", "deepseek_v3"),
]


def random_config(family, draw):
    kv_heads, layers, experts = draw.randint(1, 3), draw.randint(2, 3), draw.randint(3, 6)
    heads, head_size = kv_heads * draw.randint(1, 3), 8 * draw.randint(1, 3)
    config = {"model_type": family, "vocab_size": draw.randint(50, 300), "pad_token_id": 0}
    if family == "gpt2":
        return config | {"n_layer": layers, "n_head": heads, "n_embd": heads * 8, "n_positions": 64}
    config |= {
        "num_hidden_layers": layers,
        "hidden_size": heads * 8 * draw.randint(1, 4),
        "intermediate_size": draw.randint(20, 99),
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "tie_word_embeddings": draw.random() < 0.5,
        "num_experts_per_tok": draw.randint(1, 3),
        "moe_intermediate_size": draw.randint(8, 40),
    }
    if family.startswith("deepseek"):
        sizes = ("kv_lora_rank", "qk_nope_head_dim", "qk_rope_head_dim", "v_head_dim")
        config |= {key: 4 * draw.randint(1, 5) for key in sizes}
        config |= {"q_lora_rank": draw.choice([None, 12]), "num_key_value_heads": heads}
    else:
        config["head_dim"] = head_size
    if family.startswith(("deepseek", "glm")):
        config |= {"n_routed_experts": experts, "n_group": 1, "topk_group": 1}
        return config | {"first_k_dense_replace": 1, "n_shared_experts": draw.randint(1, 2)}
    if family.endswith("_moe"):
        shared = {"shared_expert_intermediate_size": draw.randint(8, 40)}
        return config | shared | {"num_experts": experts, "mlp_only_layers": [0]}
    return config | {"num_local_experts": experts}


@pytest.mark.parametrize("family", FAMILIES)
def test_executed_matmuls_equal_flop_counter_mode(family):
    draw = random.Random(family)
    for _ in range(2):
        config = random_config(family, draw)
        batch = Batch.of([draw.randint(2, 40), *[draw.randint(2, 40)] * 2])
        expected = count_flops(config, batch, convention="executed").flops
        assert counted_flops(family, config, batch) == expected, config


@pytest.mark.parametrize("name", built_in_configs())
def test_a_config_counts_the_same_once_transformers_has_saved_it(name):
    from transformers import AutoConfig

    saved = AutoConfig.for_model(**copy.deepcopy(built_in_configs()[name])).to_json_string()
    expected = count_flops(name, [8192], convention="bridge").flops
    assert count_flops(json.loads(saved), [8192], convention="bridge").flops == expected


def test_a_config_cannot_name_code_to_run(tmp_path):
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    config = random_config("llama", random.Random(0))
    remote = {"_name_or_path": str(tmp_path), "auto_map": {"AutoModelForCausalLM": "custom.Model"}}
    batch = Batch.of([4])
    assert counted_flops("m", config | remote, batch) == counted_flops("m", config, batch)
    assert not (tmp_path / "ran").exists()
