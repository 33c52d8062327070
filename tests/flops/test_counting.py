import json
from pathlib import Path

import pytest

from reviewbot import NotSupported, ReviewError, count_flops, mfu
from reviewbot.flops.models import built_in_configs, built_in_name
from reviewbot.flops.peaks import find_peak
from tests.support import call_cli

TABLE = Path(__file__).with_name("upstream_figures.tsv").read_text().splitlines()
ROWS = [line.split("\t") for line in TABLE if not line.startswith("#")]
QWEN = built_in_configs()["Qwen3-0.6B"]


@pytest.mark.parametrize("model", sorted({row[0] for row in ROWS}))
def test_equals_each_frameworks_own_figure(model):
    for _, lengths, mtp, convention, multiple, figure in (row for row in ROWS if row[0] == model):
        options = {"convention": convention, "mtp": int(mtp), "pad_vocab_to": int(multiple)}
        if figure == "-":
            with pytest.raises(NotSupported):
                count_flops(model, lengths, **options)
        else:
            flops = count_flops(model, lengths, **options).flops
            assert flops == pytest.approx(float(figure), rel=1e-12), (lengths, options)


def test_the_count_is_an_exact_integer():
    assert count_flops(QWEN, [607] * 16).flops == 36_757_522_612_224


@pytest.mark.parametrize(
    ("grids", "convention", "figure"),
    [
        ([(1, 22, 34)], "megatron", 2_514_773_606_400),
        ([(1, 32, 32)], "bridge", 3_581_600_071_680),
        ([(4, 16, 16)], "bridge", 3_195_053_015_040),
        ([(1, 22, 34), (1, 16, 16)], "bridge", 3_313_536_860_160),
        ([(1, 22, 34)], "executed", 2_925_677_936_640),
    ],
)
def test_vision(grids, convention, figure):
    assert count_flops("Qwen2.5-Omni-3B", grids=grids, convention=convention).flops == figure


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("meta-llama/Meta-Llama-3.1-8B-Instruct", "Llama-3.1-8B"),
        ("llama3_8b", "Llama-3.1-8B"),
        ("Qwen3-30BA3B", "Qwen3-30B-A3B"),
        ("Qwen/Qwen3-30B-A3B-Instruct-2507", "Qwen3-30B-A3B"),
        ("openai-community/gpt2", "GPT-2"),
        ("mistralai/Mixtral-8x7B-Instruct-v0.1", "Mixtral-8x7B"),
        ("nvidia/Nemotron-H-8B-Base-8K", "Nemotron-H-8B"),
        ("qwen3_1_7b", "Qwen3-1.7B"),
        ("Qwen3-1.4B", None),
        ("Qwen2.5-15B", None),
        ("gpt2-xl", None),
        ("deepseek_v3_16b", None),
        ("DeepSeek-V3.2", None),
        ("Mistral-7B-v0.3", None),
        ("Qwen3.5-4B", None),
    ],
)
def test_spellings(spelling, name):
    assert built_in_name(spelling) == name


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (QWEN | {"model_type": "rwkv"}, "not supported: the architecture `rwkv`"),
        ({"peft_type": "LORA"}, "not supported: .* PEFT"),
        (QWEN | {"head_dim": None}, "does not give `head_dim`"),
        (QWEN | {"hidden_size": "1024"}, "not a whole number"),
        (QWEN | {"layer_types": ["linear_attention"] * 28}, "not supported: layers"),
    ],
)
def test_never_guesses(config, message):
    with pytest.raises(ReviewError, match=message):
        count_flops(config, [8])


@pytest.mark.parametrize(
    ("gpu", "dtype", "tflops"),
    [
        ("NVIDIA H100 80GB HBM3", "torch.bfloat16", 989),
        ("h100-pcie", "FP8", 1513),
        ("NVIDIA A100-SXM4-80GB", "fp16", 312),
        ("GB200 NVL72", "mxfp8", 5000),
        ("B200", "bf16", 2250),
    ],
)
def test_peaks(gpu, dtype, tflops):
    assert find_peak(gpu, dtype).tflops == tflops


@pytest.mark.parametrize(
    ("gpu", "dtype"),
    [("H20", "bf16"), ("H200 NVL", "bf16"), ("H100 MIG 1g.10gb", "bf16"), ("A100", "fp8")],
)
def test_unknown_peaks(gpu, dtype):
    with pytest.raises(NotSupported):
        mfu(1, seconds=1, gpus=1, gpu=gpu, dtype=dtype)


def flops(folder, *arguments):
    return call_cli("flops", "--seq-lens", "607x16", *arguments, cwd=folder)


def test_the_command_reads_a_config_and_gives_mfu(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(QWEN), encoding="utf-16")
    timing = ["--seconds", "0.29", "--gpus", "8", "--gpu", "H100"]
    result = json.loads(
        flops(tmp_path, "--model", "config.json", *timing, "--format", "json").stdout
    )
    assert (result["flops"], round(result["mfu"], 4)) == (36_757_522_612_224, 0.016)
    text = flops(tmp_path, "--model", "qwen3 0.6b", *timing).stdout
    assert "attention scores       2,028,320,587,776    5.5%" in text
    assert "9,712 tokens in 16 sequences" in text
    assert "MFU 1.60% of 989 TFLOP/s" in text


def test_an_unknown_gpu_has_no_mfu_until_the_settings_give_its_peak(repo):
    arguments = [
        "--model",
        "gpt2",
        "--seconds",
        "1",
        "--gpus",
        "1",
        "--gpu",
        "Z9",
        "--format",
        "json",
    ]
    unknown = json.loads(flops(repo.path, *arguments).stdout)
    assert unknown["mfu"] is None
    assert "not supported" in unknown["notes"][0]
    repo.write({".reviewbot.toml": "[flops.peaks]\nZ9 = { bf16 = 100 }"})
    assert json.loads(flops(repo.path, *arguments).stdout)["mfu"] == unknown["flops"] / 1e14


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "Qwen9-1B"], "not supported"),
        (["--model", "gpt2", "--with", "peft"], "not supported"),
        (["--model", "gpt2", "--grid", "1,2,2"], "no vision tower"),
        (["--model", "gpt2", "--convention", "megatrom"], "Did you mean `megatron`?"),
        (["--model", "gpt2", "--seq-lens", "4,096"], "no thousands separators"),
        (["--model", "gpt2", "--seq-lens", "8,192x4"], "no thousands separators"),
        (["--model", "m" * 300], "cannot read"),
        (["--model", "gpt2", "--seconds", "1"], "needs all of"),
        (["--model", "absent.json"], "No such file"),
    ],
)
def test_the_command_gives_a_cause_and_no_figure(tmp_path, arguments, message):
    done = flops(tmp_path, *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
