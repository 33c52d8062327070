"""The closed forms against torch's own count of real transformers models."""

import copy
import json

import pytest

from reviewbot import count_flops
from reviewbot.flops.batch import Batch
from reviewbot.flops.cross_check import build_model, counted_flops
from reviewbot.flops.hf_config import read_config
from reviewbot.flops.models import built_in_configs
from tests.flops.tiny import FAMILIES, tiny_config

# One family for each kind of block.
QUICK = ("gpt2", "gpt_oss", "qwen3_next", "nemotron_h", "llama4_text", "glm_moe_dsa", "gemma4_text")
# Transformers builds these only inside their whole models. Each has the code of the one it is like.
NOT_ALONE = ("qwen2_5_omni_text", "qwen3_omni_moe_text")
CASES = [
    pytest.param(family, seed, marks=[] if family in QUICK and not seed else pytest.mark.long)
    for family in FAMILIES
    for seed in (0, 1)
    if family not in NOT_ALONE
]


@pytest.mark.parametrize(("family", "seed"), CASES)
@pytest.mark.long
def test_executed_matmuls_equal_flop_counter_mode(family, seed):
    config, batch = tiny_config(family, seed), Batch.of([13 + seed] * 2)
    expected = count_flops(config, batch, convention="executed").flops
    assert counted_flops(family, config, batch) == expected, config


@pytest.mark.parametrize("family", ["llama", "qwen3_moe", "deepseek_v3", "gpt_oss", "qwen3_next"])
def test_torchtitan_counts_every_active_parameter(family):
    config = tiny_config(family)
    model, active = build_model(family, config), 0
    for name, weights in model.named_parameters():
        if ".experts." in name:
            active += weights[: config["num_experts_per_tok"]].numel()
        elif "embed_tokens" not in name:
            active += weights.numel()
    count = count_flops(config, [1], convention="torchtitan")
    states = sum(getattr(block, "state", 0) for block in read_config(family, config).blocks)
    assert count.flops - count.parts["attention scores"] - 18 * states == 6 * active


def saved(config):
    from transformers import AutoConfig

    return json.loads(AutoConfig.for_model(**copy.deepcopy(config)).to_json_string())


@pytest.mark.parametrize("family", FAMILIES)
def test_the_defaults_are_those_of_transformers(family):
    undefined = {
        "deepseek_v2": {"num_experts_per_tok": 6},
        "nemotron_h": {"hybrid_override_pattern": "ME*-"},
    }
    text = {"model_type": family, **undefined.get(family, {})}
    nested = {"model_type": "multimodal", "text_config": text}
    assert count_flops(nested, [50_000]).parts == count_flops(saved(text), [50_000]).parts


@pytest.mark.parametrize("name", built_in_configs())
def test_a_config_counts_the_same_once_transformers_has_saved_it(name):
    config = built_in_configs()[name]
    if config["model_type"] == "kimi_k2":  # its code comes with the model
        config = config | {"model_type": "deepseek_v3"}
    assert count_flops(saved(config), [20_000]).flops == count_flops(name, [20_000]).flops


@pytest.mark.long
@pytest.mark.parametrize("kind", ["qwen2_vl", "qwen2_5_vl", "qwen3_vl", "qwen3_5"])
def test_a_vision_tower_equals_flop_counter_mode(kind):
    import torch
    from torch.utils.flop_counter import FlopCounterMode
    from transformers import AutoConfig, AutoModel
    from transformers.models.qwen2_vl.modeling_qwen2_vl import (
        Qwen2VisionTransformerPretrainedModel as Qwen2Tower,
    )

    tower = {"depth": 3, "num_heads": 2, "hidden_size": 32, "patch_size": 4}
    tower |= {"embed_dim": 48} if kind == "qwen2_vl" else {"intermediate_size": 40}
    tower |= {"out_hidden_size": 24, "window_size": 16, "fullatt_block_indexes": [1]}
    tower |= {"deepstack_visual_indexes": [0, 1]}
    settings = AutoConfig.for_model(kind, vision_config=dict(tower)).vision_config
    make = Qwen2Tower._from_config if kind == "qwen2_vl" else AutoModel.from_config
    model = make(settings, attn_implementation="eager")
    with FlopCounterMode(display=False) as counter:
        output = model(torch.zeros(2 * 6 * 10, 3 * 2 * 4 * 4), torch.tensor([[2, 6, 10]]))
        merged = [output.pooler_output, *output.get("deepstack_features", ())]
        sum(each.sum() for each in merged).backward()
    config = {"model_type": kind, "text_config": {"vocab_size": 8}, "vision_config": tower}
    assert count_flops(config, grids=[(2, 6, 10)]).flops == counter.get_total_flops()


def test_a_config_cannot_name_code_to_run(tmp_path):
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    config = tiny_config("llama")
    remote = {"_name_or_path": str(tmp_path), "auto_map": {"AutoModelForCausalLM": "custom.Model"}}
    nested = {"model_type": "llava", "text_config": config | remote} | remote
    expected = count_flops(config, [4], convention="executed").flops
    for each in (config | remote, nested):
        assert counted_flops("m", each, Batch.of([4])) == expected
    assert not (tmp_path / "ran").exists()
