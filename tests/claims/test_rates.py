from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewbot import count_flops
from reviewbot.claims.document import read_document
from reviewbot.claims.rates.find import find_measurements
from reviewbot.claims.rates.judging import judge
from reviewbot.claims.rates.measurement import Quantity
from reviewbot.config import FlopsSettings
from reviewbot.flops.conventions import CONVENTIONS
from reviewbot.rule import PullRequest

LLAMA = "Llama3 8B, sequence length 8192, 8\u00d7H100, BF16."
# At 57.914 GFLOPs per token, in torchtitan's convention.
ROW = "| a | 5,123 | 296.70 | 30.00% |"
OTHER_ROW = "| b | 7,011 | 406.04 | 41.06% |"
WRONG = "5,123 tokens/s/GPU, 340.00 TFLOP/s/GPU"


def runs(text, title=""):
    return list(find_measurements(read_document(text), title))


def claims(text, **options):
    return [claim for run in runs(text) for claim in judge(run, FlopsSettings(**options))]


def verdicts(text, **options):
    return {claim.stated: claim.verdict for claim in claims(text, **options)}


def refuted(text, **options):
    return [(c.stated, c.correct) for c in claims(text, **options) if c.verdict == "refuted"]


def table(*rows, header="| run | tps | tflops | MFU |", setup=LLAMA):
    return "\n".join([setup, "", header, "|-" * (header.count("|") - 1) + "|", *rows])


@pytest.mark.parametrize(
    ("text", "figure", "convention"),
    [
        ("Qwen3-30B-A3B, seq 4096: 44773.361 tokens/s/GPU, {} TFLOP/s/GPU", "1030.070", "Megatron"),
        (
            "Qwen3-30B-A3B, seq_len=4096, GBS 1024, 16 H100s.\n\n20147.29 ms/step, {} TFLOPS/GPU",
            "299.352",
            "Megatron",
        ),
        (LLAMA + " tps: 6,538 tflops: {} mfu: 38.29%", "378.66", "torchtitan"),
    ],
)
def test_figures_that_frameworks_logged(text, figure, convention):
    (claim,) = (each for each in claims(text.format(figure)) if each.stated == figure)
    assert claim.verdict == "verified"
    assert convention in claim.reason
    assert [stated for stated, _ in refuted(text.format("1" + figure))] == ["1" + figure]


@pytest.mark.parametrize(
    "layout",
    [
        table("| a | 5,123 | {} | 30.00% |"),
        table("| a | 40,984 | {} |", header="| run | Tokens/s (total) | Model TFLOP/s/GPU |"),
        table("| a | 40,984 | {} |", header="| run | tok/s | TFLOPS per GPU |"),
        table("| a | 7,011 \u2192 5,123 | 406.04 \u2192 {} |", header="| run | tps | tflops |"),
        table("| tps | 7,011 | 5,123 |", "| tflops | 406.04 | {} |", header="| | old | new |"),
        table(
            "| 7,011 | 5,123 | 406.04 | {} |",
            header="| Old tps | New tps | Old TFLOPs | New TFLOPs |",
        ),
        table("| a | tps: 5,123 tflops: {} |", header="| run | log |"),
        table(
            "| Qwen3-8B | 4k | 1 | - |",
            "| Llama-3.1-8B | 8k | 5,123 | {} |",
            header="| Model | Seq len | tok/s/GPU | TFLOP/s/GPU |",
            setup="",
        ),
        "| Key | Is |\n|-|-|\n| Model | Llama-3-8B |\n| seq_len | 8192 |\n\n5,123 tps, {} TFLOPS",
        LLAMA + "\n\n- Tokens/s/GPU: 5,123\n- TFLOP/s/GPU: {}\n- MFU: 30.00%",
        LLAMA + " It goes from 7,011 to 5,123 tok/s and from 406.04 to {} TFLOP/s.",
        LLAMA + " With GBS 16, step time is 3.1981 s, or {} TFLOP/s/GPU.",
        "We get 5,123 tok/s/GPU and {} TFLOP/s/GPU.\n\n## Set-up\n\n" + LLAMA,
        "## Qwen3-8B\n\nseq 4096\n\n## Llama-3.1-8B\n\nseq 8192\n\n5,123 tps, {} TFLOP/s",
        table(
            "| Dense, new | 5,123 | {} | 30.00% |",
            setup=f"Sparse: Qwen3-30B-A3B, seq 4096, 16 B200. Dense: {LLAMA}",
        ),
    ],
)
def test_layouts(layout):
    assert verdicts(layout.format("296.70"))["296.70"] == "verified"
    assert refuted(layout.format("296.70")) == []
    assert [stated for stated, _ in refuted(layout.format("336.69"))] == ["336.69"]


@pytest.mark.parametrize(
    ("row", "blamed"),
    [
        ("| a | 5,023 | 296.70 | 30.00% |", ("5,023", "5,123")),
        ("| a | 5,123 | 316.69 | 30.00% |", ("316.69", "296.70")),
        ("| a | 5,123 | 296.70 | 33.00% |", ("33.00%", "30.00%")),
    ],
)
def test_the_odd_one_out_is_blamed(row, blamed):
    assert refuted(table(row, OTHER_ROW)) == [blamed]


@pytest.mark.parametrize(
    "layout",
    [
        table("| a | 5,123 | {} | {} |", header="| run | TPS/GPU | Aggregate TPS | TFLOPs/GPU |"),
        table("| a | 5,123 | {} | {} |", header="| run | tok/s/GPU | tok/s | TFLOPs/GPU |"),
        table(
            "| tokens/s per GPU | 5 123 |",
            "| Total throughput (tokens/s) | {} |",
            "| TFLOP/s/GPU | {} |",
            header="| Metric | new |",
        ),
        LLAMA + " We get 5,123 tok/s/GPU ({} tok/s total), {} TFLOP/s/GPU.",
    ],
)
def test_a_total_beside_one_gpus_rate(layout):
    assert verdicts(layout.format("40,984", "296.70")) == {
        "40,984": "verified",
        "296.70": "verified",
    }
    assert refuted(layout.format("43,984", "296.70")) == [("43,984", "40,984")]
    assert [stated for stated, _ in refuted(layout.format("40,984", "316.69"))] == ["316.69"]
    assert verdicts(layout.format("20,492", "296.70"))["20,492"] == "unverified"  # four of the GPUs


def test_a_step_time_in_any_unit():
    text = "seq 4096, GBS 64, 8 GPUs: step time is {}, 16,384 tokens/s/GPU"
    assert verdicts(text.format("2000 milliseconds")) == {"16,384": "verified"}
    assert refuted(text.format("2.000 minutes")) == [("16,384", "273")]


def test_the_next_row_shows_the_odd_one_out_of_an_unknown_model():
    text = table("| a | 5,123 | 316.69 | 30.00% |", OTHER_ROW, setup="Foo-9B on 8 H100.")
    assert refuted(text) == [("316.69", "296.70")]


def test_rows_that_miss_by_one_factor_show_another_setup():
    found = claims(table(ROW, OTHER_ROW, setup=LLAMA.replace("8192", "2048")))
    assert {(c.kind, c.verdict) for c in found} == {
        ("TFLOP/s figure", "unverified"),
        ("MFU figure", "verified"),
    }


def test_a_pinned_convention_excludes_the_others():
    assert refuted(table(ROW), convention="torchtitan") == []
    found = claims(table(ROW, OTHER_ROW), convention="megatron")
    assert [c.stated for c in found if c.verdict == "refuted" and c.kind == "TFLOP/s figure"] == [
        "296.70",
        "406.04",
    ]
    assert all("fits `torchtitan`, but the settings pin `megatron`" in c.reason for c in found)


def test_an_overcount_is_noted():
    assert "overcounts this run by 12.5%" in claims(table(ROW))[0].note
    assert claims(f"{LLAMA} 5,123 tps, 263.69 TFLOP/s")[0].note is None


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("GB200: 1,225.0 TFLOP/s/GPU, 50.00% MFU", "verified"),  # NeMo-RL's peak
        ("H100, FP8: 600.0 TFLOP/s/GPU, 60.67% MFU", "verified"),
        ("H100, FP8: 600.0 TFLOP/s/GPU, 30.32% MFU", "verified"),
        ("H100, BF16: 600.0 TFLOP/s/GPU, 30.32% MFU", "refuted"),  # the peak with sparsity
        ("H100: 494.5 TFLOP/s/GPU, MFU 0.500", "verified"),
        ("H100: 4.945E+14 TFLOP/s/GPU, 50.0% MFU", "verified"),
        ("H100: 494.5 TFLOP/s/GPU, ~51% MFU", "verified"),
        ("H100: 3,956 TFLOP/s, 50.0% MFU", "unverified"),
        ("8 H100: 3,956 TFLOP/s, 50.0% MFU", "verified"),
        ("L40: 181.0 TFLOP/s/GPU, 50.0% MFU", "unverified"),
        ("L40 (peak 362 TFLOP/s): 181.0 TFLOP/s/GPU, 50.0% MFU", "verified"),
        ("H100 and B200: 181.0 TFLOP/s/GPU, 50.0% MFU", "unverified"),
        ("H100: 181.0 TFLOP/s/GPU, whereas main has 50.0% MFU", "unverified"),
    ],
)
def test_mfu_against_the_peak(text, verdict):
    assert [c.verdict for c in claims(text) if c.kind == "MFU figure"] == [verdict]


def test_the_settings_give_a_peak():
    text = "L40: 181.0 TFLOP/s/GPU, 40.0% MFU"
    assert refuted(text, peaks={"L40": {"bf16": 362}}) == [("40.0%", "50.0%")]


@pytest.mark.parametrize(
    ("setup", "reason"),
    [
        ("deepseek_v3_16b, seq 4096.", "`deepseek_v3_16b` is not"),
        ("# DeepSeek-V3 16B\n\nDeepSeek-V3 at seq 4096.", "`DeepSeek-V3 16B` is not"),
        ("GPT-2 XL, seq 1024.", "`GPT-2 XL` is not"),
        ("DeepSeek-R1-Distill-Qwen-7B, seq 1024.", "is not the whole name"),
        ("A 4-layer Qwen3-8B, seq 4096.", "differ from the published"),
        ("Qwen3-8B with num_layers=4, seq 4096.", "differ from the published"),
        ("# Speed up LoRA\n\nText.\n\n# Results\n\n" + LLAMA, "PEFT"),
        (LLAMA + " The embeddings are frozen.", "frozen"),
        (LLAMA + " The input is audio.", "audio"),
        (LLAMA + " GRPO, end-to-end.", "generation"),
        (LLAMA + " Decode only.", "training step"),
        ("Llama3 8B, max_seq_len 8192, with packing.", "real lengths"),
        ("Llama3 8B, mean sequence length 900.", "real lengths"),
        ("Qwen2.5-Omni-3B, seq 4096.", "grids"),
        ("Llama3 8B.", "ambiguous: the sequence length"),
        ("Llama3 8B, seq len 4096 and 8192.", "ambiguous: the sequence length"),
        ("Llama3 8B or Qwen3-8B, seq len 8192.", "ambiguous: the model"),
        ("Qwen3-8B has seq len 8192.\n\n## Llama3 8B\n\nNext.", "ambiguous: the sequence length"),
    ],
)
def test_what_cannot_be_counted_is_unverified(setup, reason):
    (claim,) = claims(f"{setup} We see {WRONG}.")
    assert (claim.verdict, claim.settled_by) == ("unverified", "mfu")
    assert reason in claim.reason


@pytest.mark.parametrize(
    "text",
    [
        "The peak is 989 TFLOP/s dense peak.",
        "It improves by 12 TFLOP/s, or +1.2% MFU.",
        "There is a 40 TFLOP/s gap.",
        "Each weight costs 6 FLOPs per token.",
        "We reach 5,123 tokens/s.",
        "A step takes 3 s.",
    ],
)
def test_no_claim(text):
    assert claims(f"{LLAMA} {text}") == []


@pytest.mark.parametrize(("figure", "formula"), [("217.59", "PaLM"), ("238.68", "August 2026")])
def test_a_figure_may_be_older_than_its_frameworks_formula(figure, formula):
    text = f"gpt-oss-20b, seq 4096: 9,013 tokens/s/GPU, {figure} TFLOP/s/GPU"
    (claim,) = (each for each in claims(text, convention="torchtitan") if each.stated == figure)
    assert (claim.verdict, formula in claim.reason) == ("verified", True)


def test_tokens_from_a_rounded_sample_rate_are_coarse():
    assert verdicts(f"{LLAMA} 5,248 tps, 302.0 TFLOP/s") == {"302.0": "unverified"}
    assert verdicts(f"{LLAMA} 5,249 tps, 302.0 TFLOP/s") == {"302.0": "refuted"}
    assert verdicts(f"{LLAMA} 5,248 tps, 342.0 TFLOP/s") == {"342.0": "refuted"}


def test_six_n_t_is_no_slip():
    (claim,) = claims(f"{LLAMA} 5,123 tps, 246.8 TFLOP/s")
    assert (claim.verdict, "leaves out attention" in claim.reason) == ("unverified", True)


def test_tokens_against_the_step_time_needs_no_model():
    text = "seq 4096, GBS 64, 8 GPUs: 2.000 s/step, {} tokens/s/GPU"
    assert verdicts(text.format("16,384")) == {"16,384": "verified"}
    assert verdicts(text.format("16,555")) == {"16,555": "unverified"}  # means of steps
    assert refuted(text.format("18,384")) == [("18,384", "16,384")]
    assert refuted(text.replace("GBS", "batch size").format("18,384")) == []


def test_mfu_from_the_stated_flops_needs_no_model():
    text = "8 H100, BF16: 3,956.0 TFLOPs/step, step time 1.000 s, {} MFU"
    assert verdicts(text.format("50.0%"))["50.0%"] == "verified"
    assert refuted(text.format("55.0%")) == [("55.0%", "50.0%")]


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        (
            "One step of Qwen3-0.6B on 16 \u00d7 607 tokens costs {} FLOPs.",
            "36,757,522,612,224",
            "36,757,622,612,224",
        ),
        ("A step of Qwen3-0.6B, 16 sequences of 607 tokens, costs {} TFLOPs.", "36.76", "41.76"),
        ("Qwen3-0.6B at seq 607: {} GFLOPs/token.", "3.785", "3.885"),
        ("Qwen2.5-Omni-3B, grid (1, 22, 34): {} TFLOPs per image.", "2.515", "2.615"),
    ],
)
def test_amounts(text, right, wrong):
    assert verdicts(text.format(right)) == {right: "verified"}
    assert refuted(text.format(wrong)) == [(wrong, right)]


def test_a_part_of_the_step_is_not_refuted():
    text = "Qwen3-0.6B, 16 \u00d7 607 tokens. Attention is 2.03 TFLOPs per step."
    assert verdicts(text) == {"2.03": "unverified"}


def test_mtp_and_padding_are_allowed_and_named():
    flops = count_flops("DeepSeek-V3", [4096], mtp=1, pad_vocab_to=1024).flops
    text = f"DeepSeek-V3, seq 4096, {{}}: {flops:,} FLOPs per sequence."
    assert "MTP depth 1, vocabulary padded" in claims(text.format("H100"))[0].reason
    assert claims(text.format("without MTP"))[0].verdict == "refuted"


def test_the_typed_claim():
    (run,) = runs("GBS 16, 607 tokens/sample, 8xH100, bf16: 1.60% MFU", title="Tune Qwen3-0.6B")
    setup, mfu = run.setup, run.stated(Quantity.MFU)
    assert (setup.model, setup.length, setup.batch) == ("Qwen3-0.6B", 607, 16)
    assert (setup.gpu, setup.gpus, setup.dtypes) == ("H100", 8, {"bf16"})
    assert mfu.figure.value * mfu.units[0] == Fraction(16, 1000)


def test_a_refuted_figure_is_a_finding(repo):
    body = table("| a | 5,123 | 316.69 | 30.00% |")
    (finding,) = repo.review_change(
        "claim", {"a": "1"}, {"a": "2"}, pull_request=PullRequest(body=body)
    )
    assert finding.summary == "The description says `316.69`, but it should be `296.70`."


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    model=st.sampled_from(["Qwen3-0.6B", "Qwen2.5-7B", "Qwen3-30B-A3B", "DeepSeek-V3"]),
    convention=st.sampled_from(list(CONVENTIONS)),
    length=st.sampled_from([607, 4096, 32768]),
    seconds=st.floats(0.5, 50),
    digits=st.integers(1, 3),
)
def test_a_correctly_rounded_row_verifies(model, convention, length, seconds, digits):
    tflops = count_flops(model, [length] * 64, convention=convention).flops / seconds / 8e12
    values = seconds, length * 8 / seconds, tflops, tflops / 9.89
    text = table(
        "| " + " | ".join(f"{value:,.{digits}f}" for value in values) + " |",
        header="| Step time (s) | tok/s/GPU | TFLOP/s/GPU | MFU (%) |",
        setup=f"{model}, seq {length}, GBS 64, 8 H100.",
    )
    assert {claim.verdict for claim in claims(text)} == {"verified"}


PIECES = [
    *("0", "0.0", "1", "10", "1e99", "1e-99", "8k", "4,096", ".5", "%", "~", "-", "\u2192", ":"),
    *("MFU", "TFLOP/s", "FLOPs/step", "FLOPs/image", "tps", "ms/step", "step time", "(total)"),
    *("seq", "GBS", "H100", "GPUs", "peak", "MTP", "grid 1,3,3", "Nemotron-H-8B", "gpt2"),
    *("Qwen2.5-Omni-3B", LLAMA, WRONG, "|", "\n", "\n\n", "\t", "\n|-|-|\n"),
]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_no_text_crashes(pieces):
    for claim in claims(" ".join(pieces)):
        assert claim.reason
        assert (claim.verdict == "refuted") == (claim.correct is not None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We reach 412 TFLOP/s per GPU on H100 in bf16, which is 47.1% MFU.", [("47.1%", "41.7%")]),
        ("It is 182,400 tokens/s on 32 GPUs (6,700 tokens/s/GPU).", [("182,400", "214,400")]),
        ("H100: 412 TFLOP/s/GPU on 8 GPUs and 35.0% MFU on 64 GPUs.", []),
        ("H100, full recompute: 600 TFLOP/s/GPU (45.5% MFU).", []),
        ("Throughput 5,100 tok/s/GPU -> 48,000 tok/s (+17.6%) on 8 GPUs.", []),
        ("Llama3 8B, seq len 8192, H100: 5,123 tokens/s/GPU, 396 TFLOP/s/GPU, 30.0% MFU.", []),
    ],
)
def test_rates_in_one_sentence_are_held_to_each_other(text, expected):
    assert refuted(text) == expected
