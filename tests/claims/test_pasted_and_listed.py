"""Pasted output, lists of parts, and prose that repeats a table."""

import pytest

from reviewbot.claims.ledger import with_model_read
from tests.claims.test_derived import TWO_RUNS, judged, refuted, table


def code(*lines):
    return "\n".join(["", "```", *lines, "```", ""])


def serving(duration, rate, ttft):
    return code(
        "======= Serving Benchmark Result =======",
        "Successful requests:              1000",
        f"Benchmark duration (s):           {duration}",
        f"Request throughput (req/s):       {rate}",
        "--------Time to First Token--------",
        f"Mean TTFT (ms):                   {ttft}",
        f"P99 TTFT (ms):                    {3 * ttft + 7:.2f}",
    )


TWO_OUTPUTS = "main:" + serving(52.34, 19.11, 812.44) + "This PR:" + serving(46.91, 21.32, 701.02)
LENGTHS = "len|TTFT (ms)|tok/s; 1024|{}|4410; 8192|{}|2875"
TWO_TABLES = (
    "### Before"
    + table(LENGTHS.format(95.2, 702.6))
    + "### After"
    + table(LENGTHS.format(81.0, 533.9))
)
PHASES = "Phase|Before (s)|After (s); generation|121.3|88.4; refit|18.9|4.2"
CASES = (f"case{n}  {70 + n / 7:.2f}%  {70 - n / 3:.2f}%  {n / 7 + n / 3:+.2f}%" for n in range(70))
RESULTS = (
    "  seq=1024, TP=2:  CP=1  8.9 ms vs CP=2 12.4 ms -> 0.72x (regression)\n"
    "  seq=4096, TP=2:  CP=1 26.3 ms vs CP=2 21.3 ms -> 1.23x\n"
    "  seq=8192, TP=2:  CP=1 82.5 ms vs CP=2 46.5 ms -> @\n"
    "  seq=9216, TP=1:  CP=1 117.7 ms vs CP=2 62.8 ms -> 1.87x"
)
POINTS = "Set|Ref|New|Delta; a|58.1%|57.0%|-1.1%; b|62.4%|64.4%|+2.0%; c|69.3%|71.4%|+2.1%;"
FAR = "Generation goes from 4.18 s to 4.75 s.{}The {}."

# Each text has "@" where its right figure goes, and then a wrong one.
REFUTED = {
    "results on lines of their own": (RESULTS, "1.77x", "0.97x"),
    "two named runs": ("Locally: fused=24.20ms unfused=31.46ms -> @, as hoped.", "1.30x", "1.59x"),
    "more than any of its pairs": (
        "It is @ faster than eager (H100 2.61 s vs 4.01 s, A100 3.02 s vs 4.45 s).",
        "1.5x",
        "2.1x",
    ),
    "more than any pair before it": (
        "Sync: 31.78 s -> 15.25 s cold and 20.67 s -> 8.27 s warm (@).",
        "2.5x",
        "3.2x",
    ),
    "a share of memory": ("It died at 891GB/938GB (@).", "95%", "45%"),
    "a split": ("@ prompts in total (500 / 250 split).", "750", "570"),
    "a small difference": (
        table("Set|Ref|New|Delta; a|49.18%|49.22%|@; b|73.36%|73.44%|+0.08 pp"),
        "+0.04 pp",
        "+0.02 pp",
    ),
    "points, as the other rows show": (table(POINTS + "d|53.9%|53.1%|@"), "-0.8%", "-1.8%"),
    "a long table under a banner": (
        code("=" * 30, "Case  Gym  Skills  Delta", "-" * 30, *CASES, "last  84.25%  83.25%  @"),
        "+1.00%",
        "+1.32%",
    ),
    "beside columns that fit any small change": (
        table(
            "Set|Gym rwd|SE rwd|Delta|Gym ok|SE ok; a|0.7867|0.8144|-0.028|0.996|0.996;"
            "b|0.9002|0.8883|+0.012|0.976|0.976; c|0.4128|0.4142|-0.001|0.755|0.755;"
            "d|0.8900|0.9282|@|0.940|0.970"
        ),
        "-0.038",
        "-0.058",
    ),
    "a line of output": ("It prints:" + code("Passed: 12/48 (@) in all"), "25.0%", "35.0%"),
    "named values in a line": (
        code(
            "M=128 base=21.4us ours=15.2us speedup=1.41x", "M=512 base=48.9us ours=40.3us speedup=@"
        ),
        "1.21x",
        "1.85x",
    ),
    "named values under one another": (
        code(
            *("json", "n = 119", "pass: 89/119", "reward: 0.7479"),
            *("xml", "n = 119", "pass: 79/119", "reward: 0.6639"),
            *("yaml", "n = 119", "pass: 80/119", "reward: @"),
        ),
        "0.6723",
        "0.9723",
    ),
    "a rate of an output": (
        serving(52.34, 19.11, 812.44) + serving(46.91, "@", 701.02),
        "21.32",
        "26.32",
    ),
    "prose about two outputs": (TWO_OUTPUTS + "Mean TTFT drops by @.", "13.7%", "19.7%"),
    "prose about two tables": (TWO_TABLES + "For len 8192 the TTFT is @ lower.", "24%", "44%"),
    "a list of shares": (
        "Of a 240 ms step:\n- attention: 112 ms (46.7%)\n- MoE: 83 ms (@)\n- rest: 31 ms (12.9%)",
        "34.6%",
        "44.6%",
    ),
    "new and existing": ("@ tests pass in test_a.py (8 existing, 5 new).", "13", "18"),
    "more parts than the whole": ("@ tests pass: 41 agent, 129 server, 19 CLI.", "189", "149"),
    "a sum of small counts": ("It holds @ connections (5\n+ 10 overflow).", "15", "19"),
    "a sum of named parts": (
        "It is @ (weights 14.2 GB + optimizer 56.8 GB).",
        "71.0 GB",
        "91.0 GB",
    ),
    "a size in bytes": ("The logits take 8192 x 151936 x 4 bytes = @.", "4.64 GiB", "2.85 GiB"),
    "a total below a part": (
        table("Run|write|read|total; before|61.7 ms|260.7 ms|322.4 ms; after|7.4 ms|0.3 ms|@"),
        "7.7 ms",
        "5.6 ms",
    ),
    "a verb that two clauses share": (
        table("Of|main|PR; Step time (s)|14.2|11.9; Peak memory (GiB)|71.4|58.0")
        + "Step time drops by 16% and peak memory by @.",
        "19%",
        "27%",
    ),
    "two runs that the words name": (
        table("Precision|TFLOP/s; BF16|520; FP8|702") + "FP8 gives a @ speedup over BF16.",
        "1.35x",
        "1.55x",
    ),
    "a metric that is only mentioned": (
        table("Of|Baseline|Async; Rollout time (s)|312.4|198.7; Reward|0.612|0.609")
        + "Async is @ faster on rollout with the same reward.",
        "1.57x",
        "1.97x",
    ),
    "a saving below two sides": (
        "Before: 96.4 GB\nAfter: 61.2 GB\n\nThat saves @.",
        "35.2 GB",
        "39.2 GB",
    ),
    "points of round shares": ("Packing goes from 61% to 97% (@).", "+36 pp", "+42 pp"),
    "scaling efficiency": (
        table("GPUs|tok/s|Efficiency; 8|80,130|100%; 16|152,300|95%; 32|288,500|@; 64|544,900|85%"),
        "90%",
        "97%",
    ),
    "a cell by its names": (table(PHASES) + "Refit now takes @.", "4.2 s", "3.1 s"),
    "a cell beside another": (
        table(PHASES) + "Generation falls from 121.3 s to @.",
        "88.4 s",
        "68.4 s",
    ),
}
FLAGGED = {
    "a line that runs on": (RESULTS.replace("\n", " "), "1.77x", "0.97x"),
    "two names of any kind": ("Locally: alpha=24.20ms beta=22.30ms -> @.", "1.09x", "1.39x"),
    "less than any of its pairs": (
        "It is @ faster (forward 4.01 s vs 2.61 s, backward 4.45 s vs 3.02 s).",
        "1.5x",
        "1.2x",
    ),
    "pairs after another clause": (
        "It is @ faster and flat across length (45.1 against 59.6 us at 512, 91.9 vs 121.3 us).",
        "24%",
        "44%",
    ),
    "a share with a remark": ("It died at 891GB/938GB (@ threshold).", "95%", "45%"),
    "a faulty program": ("It used to print:" + code("Passed: 12/48 (@) in all"), "25.0%", "50.0%"),
    "fewer parts than the whole": ("All @ tests pass (31 unit, 12 GPU, 9 CLI).", "52", "77"),
    "a mean of a list": ("Steps took 12.41, 12.38, 12.52 (mean @).", "12.44", "14.44"),
    "a lone total": (table("Phase|Time (s); a|12.1; b|30.5; Total|@"), "42.6", "52.6"),
    "a rate for a fixed batch": (
        table("Run|Step (s)|traj/s; a|36.7|1.744; b|48.1|1.331; c|76.1|0.841; d|27.3|@"),
        "2.344",
        "2.944",
    ),
    "two runs of which neither is the base": (
        table("Metric|sync|async; Save time|48.2 s|52.6 s") + "The save time grows by @.",
        "9%",
        "14%",
    ),
    "the other base": ("Decode goes from 71.2 to 83.9 tok/s (@).", "+18%", "+15%"),
}


@pytest.mark.parametrize(("text", "right", "wrong"), REFUTED.values(), ids=REFUTED)
def test_the_right_figure_is_verified_and_the_wrong_one_refuted(text, right, wrong):
    claims = judged(text.replace("@", right))
    assert {claim.verdict for claim in claims} == {"verified"}
    assert right in {claim.stated for claim in claims}
    assert refuted(text.replace("@", wrong)) == [(wrong, right)]


@pytest.mark.parametrize(("text", "right", "wrong"), FLAGGED.values(), ids=FLAGGED)
def test_a_miss_that_may_be_innocent_is_flagged(text, right, wrong):
    assert (right, "verified") in {(c.stated, c.verdict) for c in judged(text.replace("@", right))}
    others = [c for c in judged(text.replace("@", wrong)) if c.verdict != "verified"]
    assert [(c.stated, c.verdict, c.differs) for c in others] == [(wrong, "unverified", True)]


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("It runs on TP2 x PP4 x DP8 = @ GPUs.", "64", "48"),
        (table("Set|Score; a|82.0%; b|21.3%; c|19.7%") + "The mean is @.", "41.0%", "47.0%"),
        ("Step time with CP=2 is 6.31 s versus 8.77 s with CP=1 (@ lower).", "28%", "38%"),
        (
            table("Length|Old|New|Saving; 131,072|46.2 GB|3.0 GB|15.4x; 262,144|92.2 GB|4.0 GB|23x")
            + "It needs @ less memory at 262k.",
            "23x",
            "15x",
        ),
        ("Time: 10.0 s -> 8.00 s (@ more throughput).", "25%", "45%"),
        ("The cap removes @ of it: 74 tasks -> 60 train -> 12.", "80%", "50%"),
        ("It is @ faster (10.0 s vs 8.0 s for 1k, 20.0 s vs 5.0 s for 2k).", "4x", "6x"),
        ("Sync time is @ shorter (67s -> 34s).", "2x", "1x"),
        ("LR: 1e-6 -> 5e-6 (@ increase)", "5x", "3x"),
        (TWO_OUTPUTS + "Mean TTFT drops by @.", "13.7%", "15.8%"),
    ],
)
def test_a_wrong_figure_is_not_verified_by_accident(text, right, wrong):
    def verified(figure):
        return figure in {
            c.stated for c in judged(text.replace("@", figure)) if c.verdict == "verified"
        }

    assert verified(right)
    assert not verified(wrong)


@pytest.mark.parametrize(
    "text",
    [
        "attn=12.0ms mlp=20.0ms -> 1.3x faster",
        "With twice the batch a step goes 12.0 s -> 15.0 s (1.6x per sample).",
        "Memory goes from 80.0 GB to 60.0 GB (saving 160 GB).",
        "Overhead drops from 12.0 s to 11.0 s over a 10.0 s floor (50% less).",
        "Perplexity 8.20 -> 8.10 (-0.012 nats).",
        "Startup: 1.5 h -> 20 m (4.5x).",
        table("op|before|after|calls|saving; norm|0.50 ms|0.30 ms|64|12.8 ms"),
        table("cfg|fwd/bwd before|fwd/bwd after|speedup; a|10.0 / 30.0|5.0 / 25.0|1.33x"),
        table("Phase|Before|After; generation|100.0 s|50.0 s") + "This gives a 1.3x speedup.",
        "load=12.0s noload=20.0s, and the export is 3.1x faster.",
        "Attention 12.0 ms -> 6.0 ms (2.0x)\nfor the step as a whole (1.1x)",
        "It is 1.7x faster (45.1 us vs 59.6 us at 512, 100.2 us vs 210.3 us at 2048).",
        "It is 3.0x faster (e.g. 2.61 s vs 4.01 s, 3.02 s vs 4.45 s).",
        "It is 3.0x faster (2.61 s vs 4.01 s, 3.02 s vs 4.45 s, and 1.10 s for 3.30 s).",
        "It is 3.0x faster (a 2.61 s vs 4.01 s, b 3.02 s vs 4.45 s, c 1.10 s vs 3.30 s).",
        "It is up to 3.0x faster (2.61 s vs 4.01 s, 3.02 s vs 4.45 s).",
        "It is 1.2-3.4x faster: 171 us vs 468 us, 67 us vs 156 us.",
        "Training is 60% faster and saves are as before (4.1 s vs 4.2 s, 8.3 s vs 8.4 s).",
        "Fusion 10.2 ms -> 8.1 ms and graphs 6.3 ms -> 4.2 ms, together 1.9x.",
        "Forward 4.1 ms -> 2.0 ms, backward 9.0 ms -> 6.1 ms, saving 5.0 ms.",
        "Sync: 31.78 s -> 15.25 s cold and 20.67 s -> 8.27 s warm (3.2x vs HF).",
        "Allocated/reserved 60GB/70GB (75%).",
        "It fits on A100 40GB/80GB (95%).",
        "We use 60GB/80GB (25%).",
        "90 prompts in total (80/20 split), on 8 GPUs (7 / 3 split).",
        "1000 prompts in total (500 / 250 split), and the rest are held out.",
        "61 layers (31 / 31 split), the last being MTP.",
        "It is 3.0x faster on large shapes (small ones: 2.61 s vs 4.01 s, 3.02 s vs 4.45 s).",
        "A 3.0x speedup (2.61 s vs 4.01 s and 3.02 s vs 4.45 s, with twice the batch).",
        table("Set|Ref|New|Delta; a|49.18%|49.22%|+0.03 pp; b|73.36%|73.44%|+0.09 pp"),
        table(POINTS + "d|53.9%|53.1%|-1.5%"),
        table("Of|Old|New|Delta; tps|1,001|1,101|+10.0%; qps|21|31|+48%; MFU|30.0%|33.0%|+3.2%"),
        "120 tests pass (15 new, 3 updated).",
        "45 passed (3 skipped, 44 warnings).",
        "50 tests pass (40 on CPU, 45 on GPU).",
        "50 tests pass (CPU: 40, GPU: 45).",
        "We ran 12 tests (8 GPUs, 10 steps).",
        "Total: 64 GPUs (8 nodes, 60 minutes).",
        "Ran 100 tasks in total: 80 compile, 65 pass.",
        "40 tests pass (Python 3.12, 32 workers, 16 shards).",
        "Adds 12 tests (4 new files, 3 existing files).",
        "5 passed (2 skipped + 1 xfail)",
        "12 tests (4 plain + 3 parametrized)",
        "It uses 3 nodes (2 train + 2 rollout, one shared).",
        "It has 24 layers (1 dense + 11 pairs).",
        "Context is 10 turns (2 system + 4 rounds).",
        "Peak 70 GB (weights 16 GB + cache 40 GB + activations).",
        "TP2 x PP2 x DP3 = 6 GPUs per stage.",
        "TP4 x CP2 x EP8 = 16 GPUs",
        TWO_TABLES.replace("len|", "qps|") + "TTFT is up to 24% lower.",
        table("Suite|Pass|Fail|Total; a|411|13|424; b|207|29|236; c (40 skipped)|95|7|142"),
        "The cache is 32 x 8 x 128 x 4096 = 0.5 GiB in bf16.",
        "The weights are 4096 x 14336 x 3 = 0.09 GB at 4.25 bits.",
        "- GPU 0: 61 GB (76%)\n- GPU 1: 70 GB (88%)\n- GPU 2: 30 GB (75%)",
        "- math: 412 (82.4%)\n- code: 88 (17.6%)\n- hard: 120 (60.0%)",
        "## Problem" + code("done: 12/48 (50.0%) so far"),
        code("done: 12/48 (50.0%) so far") + "That share is wrong.",
        code(
            "requests: 1000",
            "time: 50.0 s",
            "req/s: 20.00",
            "requests: 1000",
            "time: 40.0 s",
            "req/s: 22.50",
        )
        + "The second leaves out the warm-up.",
        table(LENGTHS.format(95.2, 702.6)) + "At 8192, TTFT is 24% lower.",
        table("Model|tok/s; Alpha-7B|5,100; Beta-30B|1,710") + "Beta-30B is 20% faster.",
        table(PHASES) + "Refit should take 2.5 s after the next PR.",
        table(PHASES) + "Refit now takes 6.1 s on two nodes.",
        table(PHASES) + "On 70B it is slower. Refit now takes 9.1 s.",
        table(PHASES) + "Of the new refit, 3.0 s is the copy.",
        table(PHASES) + "Generation is now 32.9 s faster, and refit now saves 14.7 s.",
        table(PHASES) + "## A100\nRefit now takes 6.1 s.",
        table(PHASES) + "Generation can go from 121.3 s to 60.0 s.",
        table(TWO_RUNS) + "This PR adds 20.00 GiB of memory for the host.",
        table(TWO_RUNS) + "The memory limit of this PR is 80.00 GiB.",
        table(
            "Run|load (s)|step (s)|Total (s); a|1.25|3.17|4.42; b|2.31|4.06|6.37; c|2.31|4.06|4.11"
        ),
    ],
)
def test_a_true_figure_is_not_refuted(text):
    assert refuted(text) == []


@pytest.mark.parametrize("gap", [" ", "\n\n"])
@pytest.mark.parametrize(
    ("claim", "is_tied"),
    [
        ("suite has 1356 tests (+14)", False),
        ("wheel is 14% larger", False),
        ("generation is 14% longer", True),
        ("run is 14% slower", True),
    ],
)
def test_far_operands_verify_only_what_the_words_tie_to_them(gap, claim, is_tied):
    assert any(c.verdict == "verified" for c in judged(FAR.format(gap, claim))) == is_tied


@pytest.mark.parametrize(
    ("span", "verdict"), [("2.3-2.7x", "verified"), ("1.6-3.4x", "unverified")]
)
def test_a_range_is_compared_with_the_pairs_beside_it(span, verdict):
    [claim] = judged(f"{span} the copy speed: 896 MiB in 171 us vs 468 us, 67 us vs 156 us.")
    assert (claim.stated, claim.verdict) == (span, verdict)
    assert "`2.3x` to `2.7x`" in claim.reason


def test_a_change_with_no_operands_is_listed():
    claims = judged("It needs 30% less memory. It used to be 9% slower, and covers 80% of cases.")
    assert [(c.stated, c.verdict, c.differs) for c in claims] == [("30%", "unverified", False)]


def test_such_a_change_is_listed_once_if_the_model_finds_its_operands():
    own, read = judged("It needs 30% less memory."), judged("Memory: 10.0 GB -> 7.0 GB (30% less).")
    assert with_model_read(own, read) == read
    assert with_model_read(own, []) == own
