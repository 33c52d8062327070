import json
from pathlib import Path

import pytest

from reviewbot import NotSupported, count_flops, mfu
from reviewbot.flops.conventions import FORMULAS
from reviewbot.flops.models import built_in_configs, built_in_name
from reviewbot.flops.peaks import find_peak
from tests.support import call_cli

TABLE = Path(__file__).with_name("upstream_figures.tsv").read_text().splitlines()
ROWS = [line.split("\t") for line in TABLE if not line.startswith("#")]
QWEN = built_in_configs()["Qwen3-0.6B"]
TITLED = {formula.title: formula for formula in FORMULAS}


@pytest.mark.parametrize("model", sorted({row[0] for row in ROWS}))
def test_equals_each_frameworks_own_figure(model):
    for _, lengths, mtp, convention, multiple, figure in (row for row in ROWS if row[0] == model):
        convention = TITLED.get(convention, convention)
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
        ([(1, 22, 34)], "exact", 2_925_677_936_640),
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
        ("DeepSeek-V3.2", "DeepSeek-V3.2"),
        ("DeepSeek-V4", None),
        ("nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16", "Nemotron-3-Nano-30B-A3B"),
        ("qwen35_35b_a3b", "Qwen3.5-35B-A3B"),
        ("Kimi-K2.5", None),
        ("Mistral-7B-v0.3", None),
        ("Qwen3.5-4B", None),
    ],
)
def test_spellings(spelling, name):
    assert built_in_name(spelling) == name


def test_torchtitan_has_every_bias_and_now_applies_windows():
    def per_token(length, convention):
        return count_flops("gpt-oss-20b", [length], convention=convention).flops // length

    weights, pair = 6 * 3_608_307_264, 12 * 64 * 64
    assert per_token(4096, "torchtitan") == weights + pair * 12 * (4096 + 128)
    assert per_token(4096, TITLED["torchtitan in August 2026"]) == weights + pair * 24 * 4096


def test_the_default_is_the_true_count_and_megatron_keeps_its_departures():
    def parts(model, length, **options):
        return count_flops(model, [length], **options).parts

    nano = "Nemotron-3-Nano-30B-A3B"  # 23 Mamba layers, 64 heads of 64, hidden size 2,688
    for options, inner in (({}, 4096), ({"convention": "megatron"}, 5376)):
        layer = 6 * 2688 * (3 * inner + 2 * 8 * 128 + 64) + 21 * inner * 128
        assert parts(nano, 1, **options)["Mamba"] == 23 * layer

    def pairs(model, length, width):
        return parts(model, length)["attention scores"] // (3 * width)

    assert pairs("Mistral-7B-v0.1", 8192, 8192) == 32 * (2 * 8192 * 4096 - 4096 * 4095)
    assert pairs("Llama-4-Scout", 20_000, 10_240) == 12 * 20_000**2 + 36 * (2 * 8192**2 + 3616**2)
    assert pairs("DeepSeek-V3.2", 4096, 128 * 320) == 61 * (2 * 4096 * 2048 - 2048 * 2047)
    assert pairs("DeepSeek-V3.2", 1000, 128 * 320) == 61 * 1000**2
    indexer = 2 * (1536 * 64 * 128 + 7168 * 192) + 64 * 129 * 4096
    assert parts("DeepSeek-V3.2", 4096)["indexer"] == 61 * 4096 * indexer


@pytest.mark.parametrize(
    ("gpu", "dtype", "tflops"),
    [
        ("NVIDIA H100 80GB HBM3", "torch.bfloat16", 989),
        ("h100-pcie", "FP8", 1513),
        ("NVIDIA A100-SXM4-80GB", "fp16", 312),
        ("GB200 NVL72", "mxfp8", 5000),
        ("B200", "bf16", 2250),
        ("NVIDIA B300 SXM6 AC", "bf16", 2250),
        ("NVIDIA GB300", "bf16", 2500),
        ("NVIDIA H20-3e", "bf16", 148),
        ("NVIDIA H800", "fp8", 1979),
        ("NVIDIA A800 80GB PCIe", "bf16", 312),
        ("NVIDIA A800-SXM4-80GB", "bf16", 312),
        ("NVIDIA L40S", "bf16", 362),
        ("AMD Instinct MI325X VF", "bf16", 1300),
        ("AMD Instinct MI355X", "fp8", 5000),
    ],
)
def test_peaks(gpu, dtype, tflops):
    assert find_peak(gpu, dtype).tflops == tflops


@pytest.mark.parametrize(
    ("gpu", "dtype"),
    [
        *((gpu, "bf16") for gpu in ("H200 NVL", "H100 MIG 1g.10gb", "NVIDIA L40", "H800 PCIe")),
        *((gpu, "bf16") for gpu in ("NVIDIA A800 40GB Active", "AMD Instinct MI300A")),
        ("A100", "fp8"),
    ],
)
def test_unknown_peaks(gpu, dtype):
    with pytest.raises(NotSupported):
        mfu(1, seconds=1, gpus=1, gpu=gpu, dtype=dtype)


def test_other_spellings_of_a_gpu():
    names = {
        "H100 PCIe": ["NVIDIA H100 PCI-E", "H100 PCI Express", "H100PCIe"],
        "H100 SXM": ["H100SXM5", "H-100"],
        "H100 NVL": ["H100NVL"],
        "GB200": ["GB200NVL72"],
        "MI355X": ["AMD Instinct MI355 OAM", "MI-355X"],
    }
    for gpu, spellings in names.items():
        assert {find_peak(each).gpu for each in spellings} == {gpu}


def test_a_name_inside_another_is_another_gpu():
    names = ["NVIDIA GH200 144G HBM3e", "NVIDIA H200", "NVIDIA H20"]
    assert [find_peak(name).gpu for name in names] == ["GH200", "H200", "H20"]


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
