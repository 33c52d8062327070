"""Which language model a config holds, and what is refused."""

import json

import pytest

from reviewbot import NotSupported, ReviewError, count_flops
from reviewbot.flops.conventions import FORMULAS
from reviewbot.flops.families import families
from reviewbot.flops.models import built_in_configs
from tests.flops.tiny import FAMILIES, tiny_config
from tests.support import call_cli

QWEN = built_in_configs()["Qwen3-0.6B"]
MOE = built_in_configs()["Qwen3-30B-A3B"]
GEMMA4 = tiny_config("gemma4_text")


def flops(config):
    return count_flops(config, [5000]).flops


def without(config, key):
    return {each: value for each, value in config.items() if each != key}


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "llava", "text_config": QWEN, "vision_config": {"depth": "any"}},
        {"model_type": "internvl_chat", "llm_config": QWEN, "use_llm_lora": 0},
        {"model_type": "multi_modality", "language_config": QWEN, "hidden_size": 1},
        {"model_type": "new_omni", "thinker_config": {"text_config": QWEN}},
        {"model_type": "qwen3_vl", "text_config": without(QWEN, "model_type")},
        {"model_type": "qwen3_vl", "text_config": without(QWEN, "head_dim"), "vision_config": {}},
        QWEN | {"num_experts": 0, "attention_dropout": 0.1, "use_flash_attn": True},
        QWEN | {"sliding_window": 8, "max_window_layers": 0, "use_sliding_window": False},
        without(QWEN, "head_dim"),
        QWEN | {"model_type": "llama", "sliding_window": 8, "max_window_layers": 28},
        QWEN | {"model_type": "granite", "sliding_window": 8, "use_sliding_window": False},
        QWEN | {"num_layers": 28, "ffn_hidden_size": 3072, "moe_layer_freq": 1},
        QWEN | {"attention_backend": "te", "moe_grouped_gemm": True, "expert_parallel_size": 8},
    ],
)
def test_the_same_language_model(config):
    assert flops(config) == flops(QWEN)


def test_a_nested_config_takes_transformers_defaults():
    published = {"hidden_size": 2560, "intermediate_size": 10240, "num_hidden_layers": 34}
    text = {"model_type": "gemma3_text", "sliding_window": 1024, **published}
    whole = {"num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256}
    whole |= {"vocab_size": 262_208, **text}
    assert flops({"model_type": "gemma3", "text_config": text}) == flops(whole)


def test_a_list_with_one_value_for_all_layers_is_that_value():
    config = tiny_config("hunyuan_v1_moe") | {"moe_topk": 2}
    assert flops(config | {"moe_topk": [2] * 3, "num_shared_expert": [1] * 3}) == flops(config)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (QWEN | {"model_type": "rwkv"}, "not supported: the architecture `rwkv`"),
        ({"model_type": "llava", "text_config": {"model_type": "opt"}}, "architecture `opt`"),
        ({"model_type": "x", "text_config": without(QWEN, "model_type")}, "has no type"),
        ({"model_type": "llava", "text_config": [1]}, "no JSON object"),
        ({"model_type": "x", "text_config": QWEN, "cross_attn_every_n_layers": 4}, "cross_attn"),
        ({"model_type": "paligemma", "text_config": {"model_type": "gemma"}}, "both directions"),
        ({"peft_type": "LORA"}, "not supported: .* PEFT"),
        (QWEN | {"architectures": ["Qwen3ForSequenceClassification"]}, "classifier"),
        (QWEN | {"head_dim": None}, "does not give `head_dim`"),
        (without(QWEN, "num_key_value_heads"), "does not give `num_key_value_heads`"),
        (without(MOE, "num_experts") | {"auto_map": {}}, "does not give `num_experts`"),
        (without(QWEN, "vocab_size"), "does not give `vocab_size`"),
        (MOE | {"moe_layer_freq": 2}, "`moe_layer_freq`"),
        (
            {"model_type": "x", "llm_config": without(QWEN, "vocab_size") | {"auto_map": {}}},
            "does not give `vocab_size`",
        ),
        (QWEN | {"hidden_size": "1024"}, "not a whole number"),
        (QWEN | {"layer_types": ["linear_attention"] * 28}, "not supported: layers"),
        (QWEN | {"layer_types": ["full_attention"]}, "shorter than"),
        (QWEN | {"n_routed_experts": 8}, "not supported: .*`n_routed_experts` = `8`"),
        (QWEN | {"attn_output_gate": True}, "`attn_output_gate`"),
        (QWEN | {"num_kv_shared_layers": 4}, "`num_kv_shared_layers`"),
        (QWEN | {"is_causal": False}, "`is_causal`"),
        (MOE | {"moe_latent_size": 64}, "`moe_latent_size`"),
        (MOE | {"shared_expert_intermediate_size": 64}, "`shared_expert_intermediate_size`"),
        (MOE | {"num_local_experts": 64}, "`num_experts` and `num_local_experts` differ"),
        (MOE | {"num_experts": 4}, "8 of only 4 experts"),
        (tiny_config("minimax_m2") | {"attn_type_list": [0, 1, 1]}, "`attn_type_list`"),
        (tiny_config("hunyuan_v1_moe") | {"moe_topk": [1, 2, 1]}, "`moe_topk` is `.1, 2, 1.`"),
        (GEMMA4 | {"per_layer_config": {"1": {"hidden_size": 8}}}, "`per_layer_config`"),
    ],
)
def test_never_guesses(config, message):
    with pytest.raises(ReviewError, match=message):
        flops(config)


@pytest.mark.parametrize("family", FAMILIES)
def test_any_value_and_any_formula_gives_a_count_or_a_cause(family):
    config = tiny_config(family)
    for formula in FORMULAS:
        try:
            assert count_flops(config, [40], convention=formula, mtp=0).flops > 0
        except NotSupported as error:
            assert f"in the {formula.name} convention" in str(error)
    odd = [None, 0, -1, "x", [[]], {"x": 1}, 1.5]
    for index, key in enumerate(families()[family].defaults):
        try:
            assert flops(config | {key: odd[(index + len(family)) % len(odd)]}) > 0
        except ReviewError as error:
            assert "`" in str(error)


def test_the_command_says_what_it_left_out(tmp_path):
    config = {"model_type": "llava", "text_config": without(QWEN, "head_dim")}
    (tmp_path / "config.json").write_text(json.dumps(config))
    arguments = ["flops", "--model", ".", "--seq-lens", "8"]
    printed = call_cli(*arguments, cwd=tmp_path).stdout
    assert "Only the language model is counted" in printed
    assert "defaults: `head_dim` = 128." in printed
    refused = call_cli(*arguments, "--grid", "1,2,2", cwd=tmp_path)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "the vision tower of a `llava` model" in refused.stderr
