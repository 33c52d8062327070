import random

import pytest

from reviewbot.claims.derived.description import judge_derived
from reviewbot.claims.document import read_document
from reviewbot.render.claims import ledger
from reviewbot.rule import PullRequest


def table(text):
    """Rows are parted by ";" and cells by "|"."""
    header, *rows = (f"| {row.strip()} |" for row in text.split(";"))
    return "\n".join(["", header, "|-" * (header.count("|") - 1) + "|", *rows, "", ""])


def judged(text):
    claims, complete = judge_derived(read_document(text, with_code=True))
    assert complete
    return claims


def refuted(text):
    return [(c.stated, c.correct) for c in judged(text) if c.verdict == "refuted"]


TIMES = (
    "Model|Step time (s)|Delta; a|20.0 -> 18.0|-10.0%; b|40.0 -> 30.0|-25.0%; c|50.0 -> 51.0|+2.0%"
)
TWO_RUNS = "Branch|tps|MFU|Memory; main|5,012|31.20%|40.10 GiB; this PR|5,313|33.07%|38.00 GiB"
STEPS = "Run|Step (s)|Speedup; base|12.0|1.00x; a|10.0|1.20x; b|8.00|1.50x; c|7.00|1.71x"
LONG = (
    "Model|Mode|Mean (s)|Peak (GB); Alpha-7B|old|6.03|30.0; Alpha-7B|new|2.01|28.0;"
    "Beta-30B|old|8.04|70.0; Beta-30B|new|2.01|61.0"
)
SECTIONS = (
    "## A100\n### Decode\n"
    + table("Model|tok/s|Delta; a|1,001 -> 1,101|+10.0%; b|2,001 -> 2,401|+20.0%")
    + "### Prefill\n"
    + table("Model|tok/s|Delta; a|5,001 -> 5,051|+1.0%; b|6,001 -> 5,881|-2.0%")
    + "## B200\n### Decode\n"
    + table("Model|tok/s|Delta; a|3,001 -> 3,901|+30.0%; b|4,001 -> 3,801|-5.0%")
)

# Each text has "@" where its right figure goes, and then a wrong one.
LAYOUTS = {
    "arrow": (table(TIMES.replace("-25.0%", "@")), "-25.0%", "-35.0%"),
    "flipped sign": (table(TIMES.replace("+2.0%", "@")), "+2.0%", "-2.0%"),
    "divided by the wrong side": (
        table(TIMES + "; d|60.0 -> 45.0|-25.0%; e|80.0 -> 40.0|@"),
        "-50.0%",
        "-100.0%",
    ),
    "one cell": (table("Run|Time; a|12.5 to 10.0 s (-20%); b|31.0 to 15.5 s (@)"), "-50%", "-40%"),
    "one row": (table("Before|After|Change; 12.5 ms|10.0 ms|@"), "-20.0%", "-30.0%"),
    "two in a cell": (
        table("Op|Old|New|Delta; a|12.5 ms|10.0 ms|-2.5 ms (-20%); b|31.0 ms|15.5 ms|-15.5 ms (@)"),
        "-50%",
        "-35%",
    ),
    "beside its operand": (
        table("Op|Base|Fused; a|12.5|10.0 (1.25x); b|31.0|15.5 (2.00x); c|9.9|3.3 (@)"),
        "3.00x",
        "3.50x",
    ),
    "under its baseline": (
        table("Run|tok/s; base|1,001; a|1,101 (+10%); b|1,301 (+30%); c|1,451 (@)"),
        "+45%",
        "+55%",
    ),
    "new first": (
        table(
            "Metric|ours|theirs|Delta; tps|1,201|1,001|+20%; mem|9.0 GB|10.0 GB|-1.0 GB;"
            "TFLOPS|330.0|300.0|@"
        ),
        "+10%",
        "+15%",
    ),
    "delta row": (
        table(
            "Run|tps|MFU|mem; off|1,001|30.0%|9.5 GiB; on|1,101|33.0%|9.9 GiB;\u0394|+10%|+3.0pp|@"
        ),
        "+0.4 GiB",
        "-0.4 GiB",
    ),
    "first row": (
        table("Run|tok/s|Speedup; a|101|1.00x; b|202|2.00x; c|303|3.00x; d|505|@"),
        "5.00x",
        "5.50x",
    ),
    "previous row": (
        table("Run|tok/s|Speedup; a|101|-; b|202|2.00x; c|303|1.50x; d|909|@"),
        "3.00x",
        "3.50x",
    ),
    "a baseline for each group": (
        table(
            "Model|Mode|tok/s|Gain; a|bf16|1,001|-; |fp8|1,201|20%; b|bf16|2,001|-; |fp8|2,601|30%;"
            "c|bf16|3,001|-; |fp8|3,301|@"
        ),
        "10%",
        "16%",
    ),
    "units in the headings": (
        table("Op|Before (s)|After (ms)|Speedup; a|1.50|500|3.0; b|2.40|600|4.0; c|1.10|550|@"),
        "2.0",
        "2.9",
    ),
    "mixed units": (
        table("Op|Before|After|Saved; a|2.00 GiB|512 MiB|75%; b|1.00 GiB|512 MiB|@"),
        "50%",
        "60%",
    ),
    "faster, by each side's own measure": (
        table(
            "Metric|old|new|% faster; gen time|95.0|47.5|100%; step time|15.0|12.0|25%;"
            "throughput|201|301|@"
        ),
        "50%",
        "70%",
    ),
    "points of fractions": (
        table("Task|Base|New|Delta; a|0.512|0.547|+3.5 pp; b|0.700|0.650|@"),
        "-5.0 pp",
        "-7.0 pp",
    ),
    "words for signs": (
        table(
            "Op|Old (ms)|New (ms)|Change; a|20.0|18.0|10% faster; b|20.0|23.0|15% slower;"
            "c|40.0|30.0|\u2193 @"
        ),
        "25%",
        "45%",
    ),
    "a table of its own": (
        table(
            "Metric|Baseline|no cache|cache; TTFT (ms)|100.0|90.0|80.0; Throughput|50.0|55.0|65.0"
        )
        + "Positive means better.\n"
        + table("Metric|no cache|cache; Throughput|+10%|+30%; TTFT|+10%|@"),
        "+20%",
        "-20%",
    ),
    "prose": ("Step time: 2.50 s -> 2.00 s (@).", "-20%", "-30%"),
    "prose with a word": ("Wall clock: 2.50 s/step -> 2.00 s/step (@ faster).", "20.0%", "40.0%"),
    "prose with from": ("Throughput rose from 1,001 to 1,251 tok/s (@).", "+25%", "-25%"),
    "prose, figure first": ("A @ speedup (55.0s -> 11.0s).", "5.0x", "6.0x"),
    "prose, by": ("It cuts latency by @, from 8.0 ms to 6.0 ms.", "25%", "45%"),
    "prose in units": ("Peak memory: 33.5 GB -> 29.0 GB (@).", "-4.5 GB", "-6.5 GB"),
    "which is": ("Saves go from 312 s down to 41 s, which is @ faster.", "7.6x", "9.6x"),
    "saving": ("Memory goes from 64.0 GiB to 48.5 GiB, saving @.", "15.5 GiB", "18.5 GiB"),
    "was": ("Latency is now 18.4 ms (was 23.0 ms), @ lower.", "20%", "35%"),
    "baseline last": ("We get 412 TFLOP/s vs. 371 TFLOP/s on main (@).", "+11.1%", "+17.1%"),
    "listed sides": ("- Before: 14.2 s/step\n- After: 11.6 s/step (@ faster)", "18.3%", "28.3%"),
    "sides on lines": ("Before: 1520 tok/s\nAfter: 1748 tok/s\nSpeedup: @", "1.15x", "1.35x"),
    "minutes and seconds": ("Startup went from 4m 30s to 1m30s (@ faster).", "3.0x", "5.0x"),
    "hours and minutes": ("The job's time: 2h 30m -> 50 min (@).", "3.0x", "5.0x"),
    "recovery": (
        table("Task|BF16|FP8|Recovery; a|68.3|67.9|99.4%; b|82.0|80.8|@; c|60.1|59.2|98.5%"),
        "98.5%",
        "94.5%",
    ),
    "units spelt out": (
        "Load time fell from 2.4 seconds to 600 milliseconds (@ faster).",
        "4x",
        "5x",
    ),
    "sizes spelt out": (
        "The payload goes from 1.50 gigabytes to 96.0 MB (@ smaller).",
        "16x",
        "25x",
    ),
    "scales": ("Throughput: 850k -> 1.10 million tokens/s (@).", "+29%", "+49%"),
    "units in names": (table("Op|eager_s|graph_ms|Speedup; a|1.50|500|@"), "3.0x", "4.5x"),
    "a mode named delta": (
        table("Model|`delta_sync`|`full_sync`|speedup; a|4.0 s|10.0 s|2.5x; b|12.0 s|24.0 s|@"),
        "2.0x",
        "3.0x",
    ),
    "a row named delta": (
        table("Mode|Time|Speedup; full|38.2 s|1.0x; delta|6.10 s|@"),
        "6.3x",
        "8.3x",
    ),
    "two runs of any name": (
        table("Stage|eager|graph|Speedup; a|880.0 ms|400.0 ms|@"),
        "2.20x",
        "3.20x",
    ),
    "factors beside percentages": (
        table(
            "Metric|old|new|Change; time|10.4 s|5.2 s|@; RSS|50.0 GB|45.0 GB|-10%;"
            "tok/s|101|142|+41%"
        ),
        "2.0x",
        "2.9x",
    ),
    **{
        f"thousands parted by {space!r}": (
            table(f"Metric|Before|After|Change; tokens/s|12{space}504|15{space}630|@"),
            "+25.0%",
            "+35.0%",
        )
        for space in (" ", "\u00a0", "\u2009", "\u202f")
    },
    "spaced thousands in prose": (
        "Throughput rose from 12 504 to 15 630 tok/s (@).",
        "+25%",
        "+45%",
    ),
    "rows broken by a squash": (
        "| Metric | Before | After |\nChange |\n|-|-|-|-|\n| time | 77.5 s | 62.0 s |\n@ |\n",
        "-20.0%",
        "-30.0%",
    ),
    "a share": ("With the fix, 47 of 50 rollouts finish (@).", "94%", "84%"),
    "a share first": ("The hit rate is @ (896/1024).", "87.5%", "97.5%"),
    "a column of shares": (table("Set|Solved|Rate; a|17/30|56.7%; b|441/500|@"), "88.2%", "98.2%"),
    "shares of a total": (
        table("Stage|Time (s)|% of step; a|61.2|68.0%; b|21.6|@; c|7.2|8.0%; Total|90.0|100%"),
        "24.0%",
        "34.0%",
    ),
    "a share of small counts": ("Results: `pass@1 = @` (1/5 resolved).", "20%", "16%"),
    "a share in a cell": (table("Run|pass@1; a|57.30% (51/89); b|@ (48/89)"), "53.93%", "43.93%"),
    "a share as a fraction": ("Accuracy is @ (7/8).", "0.875", "0.375"),
    "a share of a whole": ("The file took 149 s (@ of the 553 s run).", "27%", "41%"),
    "a fraction restated": ("The mean reward is 0.648 (@).", "64.8%", "46.8%"),
    "a quotient": ("We solve 53/89 = @ of them.", "59.55%", "49.55%"),
    "a product": ("18 languages \u00d7 4 tiers \u00d7 125 problems = @ rows", "9,000", "7,000"),
    "a sum in brackets": ("There are @ tests (120 + 45 new).", "165", "185"),
    "brackets and a unit": ("Free: (51.55 - 1.55) * 0.65 = @.", "32.50 GiB", "22.50 GiB"),
    "clock times": ("Startup 4:30 -> 1:30 (@ faster).", "3.0x", "5.0x"),
    "a column over another": (
        table("Set|n|Right|Score; a|120|61|50.8%; b|310|200|64.5%; c|77|30|@"),
        "39.0%",
        "29.0%",
    ),
    "shares with no total": (
        table("Part|Cost; a|499 ms (@); b|73 ms (12.1%); c|30 ms (5.0%)"),
        "82.9%",
        "62.9%",
    ),
    "a mean column": (
        table("Model|A|B|C|Avg; x|61.2|70.4|55.0|62.2; y|64.0|72.1|58.3|64.8; z|50.1|60.3|44.4|@"),
        "51.6",
        "56.6",
    ),
    "fixed widths in a code block": (
        "```\nbatch  ms/step  tok/s\n    4    21.94    182\n    8    22.30    359\n"
        "  128    27.92   @\n```",
        "4585",
        "6656",
    ),
    "a drawn box": (
        "```\n\u2502 op \u2502 old \u2502 new \u2502 speedup \u2502\n"
        "\u251c\u2500\u253c\u2500\u2524\n"
        "\u2502 a \u2502 31.0 \u2502 15.5 \u2502 @ \u2502\n```",
        "2.00x",
        "3.00x",
    ),
    "a rule set apart by a squash": (
        "| Metric | Before | After |\nChange |\n\n|-|-|-|-|\n| time | 77.5 s | 62.0 s\n| @\n|\n",
        "-20.0%",
        "-30.0%",
    ),
    "counts": ("Kernel launches fall from 1,027 to 810 (@).", "-21%", "-41%"),
    "with and without": (
        "It needs 14.0 ms with the cache versus 98.0 ms without (@).",
        "7.0x",
        "9.0x",
    ),
    "parallel clauses": (
        "The full sync took 36.8 s and the sparse sync 9.2 s, a @ speedup.",
        "4.0x",
        "6.0x",
    ),
    "the next sentence": (
        "Step time went from 21.4 s to 17.9 s. That is a @ reduction.",
        "16%",
        "36%",
    ),
    "a list of three runs": ("- a: 28.0 s\n- b: 14.0 s (2.0x)\n- c: 7.00 s (@)", "4.0x", "6.0x"),
    "after another metric": (
        "Use rose from 41% to 97%, time 6.4 s -> 3.2 s, a @ speedup.",
        "2.0x",
        "3.0x",
    ),
    "a list of runs": ("- eager: 880 ms\n- graph: 400 ms (@ faster)", "2.2x", "3.2x"),
    "under a long table": (
        table(LONG) + "Speedup: 3.00x on Alpha-7B, @ on Beta-30B.",
        "4.00x",
        "5.00x",
    ),
    "a saving under a long table": (table(LONG) + "On Beta-30B it saves @.", "9.0 GB", "12.0 GB"),
    "a range under a long table": (table(LONG) + "It is 3.00-@ faster.", "4.00x", "5.00x"),
    "a repeated cell": (table(TIMES) + "For b, the step is @ shorter.", "25%", "45%"),
    "a repeated operand": (table(LONG) + "Beta-30B goes from 8.04 s to @.", "2.01 s", "3.50 s"),
    "range across 1x": (
        table("Op|Old (s)|New (s)|Speedup; a|41.2|33.0|1.25x; b|120|86|1.40x; c|300|312|0.96x")
        + "Speedups range from 0.96x to @.",
        "1.40x",
        "1.70x",
    ),
    "prose about a table": (table(TWO_RUNS) + "Delta: +1.87% MFU, @ tps.", "+6.0%", "+9.0%"),
    "range": ("It cuts step time by 10%-@ in two of three cases.\n" + table(TIMES), "25%", "35%"),
    "range in a section": (
        "Decode throughput improves by 10% to @ on A100.\n" + SECTIONS,
        "20%",
        "27%",
    ),
    "count": ("Step time falls in @ cases.\n" + table(TIMES), "two of three", "all three"),
    "count in a section": ("On B200, decode is faster in @ runs.\n" + SECTIONS, "1 of 2", "2 of 2"),
    "bound": ("Prefill throughput stays within @.\n" + SECTIONS, "2.0%", "1.0%"),
    "up to": ("Decode throughput improves by up to @.\n" + SECTIONS, "30%", "45%"),
    "a rate": ("It ran 1,319 prompts in 62.0 s (@ prompts/s).", "21.3", "31.3"),
    "a rate over minutes": ("It read 900 files in 2.50 min (@ files/s).", "6.0", "8.5"),
    "the whole first": ("Of 240 tasks, 18 (@) timed out.", "7.5%", "9.5%"),
    "at least": ("On A100, decode throughput improves by at least @.\n" + SECTIONS, "10%", "15%"),
}


@pytest.mark.parametrize(("text", "right", "wrong"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_right_figure_is_verified_and_the_wrong_one_refuted(text, right, wrong):
    claims = judged(text.replace("@", right))
    assert {(claim.verdict, claim.note) for claim in claims} == {("verified", None)}
    assert any(right in claim.stated for claim in claims)
    assert refuted(text.replace("@", wrong)) == [(wrong, right)]


def test_a_wrong_operand_is_reported_on_its_delta_alone():
    text = "It cuts step time by 10%-25% in two of three cases.\n" + table(TIMES)
    assert refuted(text.replace("30.0", "36.0")) == [("-25.0%", "-10.0%")]


@pytest.mark.parametrize(
    "text",
    [
        table("Op|Old (s)|New (s)|Speedup; a|26.911|10.286|2.61x; b|9.000|3.000|3.00x"),
        table("Op|Old (s)|New (s)|Speedup; a|18.30|10.00|1.83x") + "It is ~1.85x faster.",
    ],
)
def test_a_near_miss_is_a_note(text):
    claims = judged(text)
    assert {claim.verdict for claim in claims} == {"verified"}
    assert sum(claim.note is not None for claim in claims) == 1


@pytest.mark.parametrize(
    "text",
    [
        table("Task|Before|After; a|61%|69%; b|14%|50%"),
        table("Run|tok/s|Memory (GB)|MFU; a|1,001|40.1|31.2%; b|1,101|42.0|34.3%"),
        table("Layer|Size|Mean|Max diff; a|128|0.51|0.002; b|256|0.72|0.004"),
        table("Run|Steps|Seed|Reward; a|10|1|-0.5; b|20|2|-9"),
        table("Run|GPUs|Nodes|Hardware; a|8|1|8x H100; b|16|2|16x H100"),
        table("Run|TP|PP|vs target; a|4|4|-0.8%; b|4|8|-5.9%; c|8|4|-28.4%; d|4|4|-0.8%"),
        table(
            "No|Remark|Match; 1|Exact|100%; 2|Exact|100%;"
            "3|The values are right, though the way that names are split shows a diff|33%"
        ),
        table("No|Step; 1|Build it; 2|Run it; 3|Revert the change"),
        "GPU hours go 3003 -> 2247 (86% of the budget).",
        "Raises coverage past the 95% gate (91.2% -> 97.0%).",
        "It is 10%-20% faster, and within 1% in all six cases.",
        "```python\n10.0 s -> 5.0 s (9x)\n```\n<!-- 10.0 s -> 5.0 s (9x) -->",
    ],
)
def test_what_is_not_derived_is_not_listed(text):
    assert judged(text) == []


@pytest.mark.parametrize(
    "text",
    [
        table(TIMES + "; Average|36.7 -> 33.0|-11.0%"),
        table("Op|Old|New|Delta; a|10.0|12.0|+7%; b|10.0|15.0|+9%; c|10.0|19.0|+3%"),
        table("Op|Old|New|Delta; a|10.0|12.0|+20%; b|10.0|15.0|-50%"),
        table("Run|tok/s|Speedup; a|101|-; b|202|2.00x; c|606|3.00x; d|909|1.50x; e|1,818|18.0x"),
        table(
            "Metric|Old|New|Gain; tok/s|101|202|+100%; MFU|20.0|30.0|+50%; stalls|80.0|60.0|+25%"
        ),
        table("Op|Before|After|Change; a|0|5|+100%"),
        table("Op|Before (ms)|After (ms)|E2E speedup; attention|12.0|6.0|1.08x"),
        table("Before|After|Change; 12.5 ms|10.0 ms|+3.0%|-20.0%"),
        "Attention time 12.0 ms -> 6.0 ms (8% faster overall).",
        "Latency goes from 40.0 ms to 30.0 ms (10x runs).",
        "Time: 10.0 s -> 8.0 s\nMemory: -5%",
        "Time: 10.0 s -> 8.0 s\nPrefill: +5%",
        "Step time 10.0 s -> 8.0 s, saving 30 min.",
        "Chunks of 64 MB -> 128 MB (1.3x faster).",
        "The timeout goes from 240 s to 300 s (+10%).",
        "Load time 10.0 s -> 5.0 s (+8% throughput).",
        "Time: 10.0 s -> 8.0 s -> 5.0 s (2.0x).",
        "Time: 1:30.0 -> 45.0 s (2.0x).",
        "Time: 2 min 30.0 s -> 50.0 s (3.0x).",
        "Time: 90.0 s -> 1 min 30 s (1.0x).",
        "Time: 10.0 s -> 9.0 s (2x).",
        table(TWO_RUNS) + "On Mixtral we saw +9.0% tps.",
        "Step time of large models falls by 25%-60%.\n" + table(TIMES),
        "Step time falls in all eight cases.\n" + table(TIMES),
        "Step time is generally within 12%.\n" + table(TIMES),
        "On MI300, decode throughput improves by up to 45%.\n" + SECTIONS,
        "Memory stays within 1%.\n" + table(TIMES),
        table("Model|Prefill (ms)|Decode (ms)|Speedup; a|120.0|31.0|1.25x"),
        table("Model|tok/s|Speedup; small|5,100|n/a; large|710|1.2x"),
        table("Run|Step time (s)|Speedup; baseline|1.00|1.00x; four times the batch|2.50|1.60x"),
        table("Run|full (s)|lora (s)|delta_sync (s); a|38.2|20.1|6.1"),
        table("Task|Agent A|Agent B; x|97% (+25%)|88% (+9%); y|100% (+0%)|100% (+0%)"),
        table("Op|Before|After|Speedup; a|9.0 s (100 steps)|6.0 s (200 steps)|3.0x"),
        table("GPUs|Old tok/s|New tok/s|Speedup; 8|10,000|12,000|1.20x; 16|19,400|24,100|1.22x"),
        table(LONG) + "End to end it is 1.20x faster. On Gamma-1B it is 9.00x faster.",
        table(LONG) + "With the cache off, Beta-30B without graphs goes from 8.04 s to 3.50 s.",
        "The link goes from 1.2 Gbps to 800 Mbps, a 33% drop.",
        "Step 120 450 ms -> 300 ms (1.5x faster).",
        "Forward 4.1 ms -> 2.0 ms, backward 9.0 ms -> 6.1 ms, a 1.62x speedup.",
        "Idle time went from 12.0 s (30%) to 3.0 s (10%).",
        "Memory in use: 40.0 GB -> 30.0 GB (38%).",
        "Prefill takes 12.0 ms and decode 20.0 ms, 1.3x faster than main.",
        "The quota was at 98.0% (20/1000 free).",
        "It hangs on 3/8 ranks (100% utilisation).",
        "From 27,182 to 27,954 tok/s (+2.84%, -0.261 ms/step).",
        "TP/PP 2/4 = 8 GPUs, and 4 nodes x 8 GPUs = 2 replicas.",
        "mbs=2 x dp=8 x 4 = 64 samples, and 2**10 * 3 = 3072.",
        "It is max(1, 3 * 0.1) = 1, and round_up(100 + 3) = 128.",
        "Accuracy is 45.2% (3/5 seeds).",
        "Pass rate 80% (4/5), then 60% (3/5), MFU 41% (1/4).",
        "10 passed / 20 failed (33%)",
        "Solved: 40/50 -> 45/50 (12.5%).",
        "Epoch 1/3 (45%).",
        "1234 steps (8 x 128 batch)",
        "It used to print:\n```\nFailed: 12/48 (50.0%)\n```",
        "The job went from 12:30 to 10:30, saving 2 min.",
        table("Cfg|GPUs|Each|Rate; a|8|1,234|9,872; b|16|1,190|19,040; c|32|1,101|17,616"),
        table("Suite|Passed|Failed|Total; a|411|13|424; b|207|29|236; c|95|7|105"),
        "Of 613 tasks:\n" + table("Set|Right|Score; a|411|67.0%; b|207|33.8%; c|95|47.5%"),
        "Baseline 339.9 vs fix 156.7 TFLOP/s/GPU (+117%).",
        "With tracing: 120 ms -> 110 ms (50% less overhead).",
        "Step time 120 ms -> 110 ms (gap reduced by 50%).",
        "With half the GPUs: 10.0 s -> 8.0 s (2.5x per GPU).",
        "Step time 10.0 s (bs=8) -> 8.0 s (bs=16), 2.5x faster.",
        "We ran 240 tasks, and 18 failed. Of the 18, 9 (3.75%) are timeouts.",
        "20 tests: 12 CPU, 8 GPU, 2 nightly only.",
        "Added 14 tests: 9 unit, 5 functional, 3 of them need a GPU.",
        table(STEPS + "; overlap (vs fp8 alone)|6.00|1.21x"),
        table(STEPS + "; both, 2x batch|10.0|2.40x"),
        table(STEPS + "; long context|10.0\u2020|2.70x"),
        table(STEPS + "; long context|10.0|2.70x*"),
        table(STEPS + "; both (bs=16)|10.0|2.40x"),
        table("Of|Old|New|Ratio; a time|10.0|8.0|1.25x; b time|6.0|4.0|1.50x; memory|60|66|1.10x"),
        "Medians of the per-run speedups:\n"
        + table("Op|Old|New|Speedup; a|10.0|8.0|1.25x; b|21.0|14.0|1.50x; c|48.0|40.0|1.26x"),
        "It ran 1,319 prompts in 62 s (30.1 prompts/s after warm-up).",
        "It ran 1,319 prompts in 62 s (5,400 tokens/s), or 1,319 prompts in 62 s (2.66 prompts/s).",
        "Of 8 ranks, 3 are busy (100%). With a batch of 240, 18 (40%) are cut.",
    ],
)
def test_an_ambiguous_figure_is_not_refuted(text):
    assert refuted(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (table("Run|Old peak|New peak|Throughput change; a|47.5 GB|42.8 GB|-6.7%"), [False]),
        (table("Run|Budget|Saved; a|5 GB|9.9%; b|8 GB|16.6%"), [False, False]),
        (table("Op|Before (ms)|After (ms)|E2E speedup; attention|12.0|6.0|1.08x"), [True]),
        (table("Op|Old|New|Ratio; a|10.0|12.0|1.70; b|10.0|15.0|1.90"), [True, True]),
        ("Batch size 8 -> 16 (1.3x faster).", [False]),
        ("Fuses 4 kernels to 1 (+3.9%).", [False]),
        ("Step time: 10.0 s -> 8.0 s (20% slower).", [True]),
        ("The image goes from 24.0 GB to 16.0 GB (50% smaller).", [True]),
    ],
)
def test_what_cannot_be_settled_is_listed_and_a_miss_is_marked(text, expected):
    assert [(c.verdict, c.differs) for c in judged(text)] == [("unverified", e) for e in expected]


def test_a_cell_that_is_one_unit_off_does_not_hide_a_wrong_one():
    text = "Stage|eager|graph|Speedup; a|880.0 ms|400.0 ms|3.20x; b|190.0 ms|200.0 ms|0.96x"
    assert refuted(table(text)) == [("3.20x", "2.20x")]


def test_a_miss_is_shown_before_what_only_waits_for_a_run(repo):
    repo.commit({"a.txt": "1"})
    repo.commit({"a.txt": "2"})
    body = "Tests pass. The loss matches. No functional change. FLOPs match. It is 9% faster.\n"
    body += table("Op|Before (ms)|After (ms)|E2E speedup; attention|12.0|6.0|1.08x")
    first, *_ = ledger(repo.review("claim", pull_request=PullRequest(body=body)))
    assert "`12.0 / 6.0` is 2.00x" in first


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("Total|42.6|15.2", [("total", "verified")] * 2),
        ("Total|42.6|19.2", [("total", "verified"), ("total", "refuted")]),
        ("Total|42.6|13.2", [("total", "verified"), ("total", "unverified")]),
        ("Total|50.0|19.2", []),
        ("Mean|21.3|7.6", [("mean", "verified")] * 2),
    ],
)
def test_totals_and_means_are_held_to_what_their_siblings_show(rows, expected):
    text = table(f"Phase|Before (s)|After (s); a|12.1|4.0; b|30.5|11.2; {rows}")
    assert [(claim.kind, claim.verdict) for claim in judged(text)] == expected


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("97 tasks x 5 repeats, @ rows.", "485", "585"),
        (table("Run|Score; a|57.30; b|53.93") + "The second run got @.", "53.9", "55.9"),
        ("Of 613 tasks:\n" + table("Set|Right|Score; a|411|67.0%; b|207|@"), "33.8%", "43.8%"),
    ],
)
def test_where_no_words_give_the_operands_a_figure_is_only_ever_verified(text, right, wrong):
    assert (right, "verified") in {(c.stated, c.verdict) for c in judged(text.replace("@", right))}
    claims = judged(text.replace("@", wrong))
    assert {c.verdict for c in claims if c.stated == wrong} <= {"unverified"}


def test_unrelated_measurements_are_seldom_verified_by_chance():
    rng = random.Random(0)

    def row(size):
        return [f"{rng.uniform(5, 300):.1f}" for _ in range(size)]

    texts = ["It took " + " s, then ".join(row(10)) + " s." for _ in range(20)]
    texts += [table("Run|p|q|r|t;" + ";".join(f"{n}|" + "|".join(row(4)) for n in "abcde"))]
    claims = [claim for text in texts for claim in judged(text)]
    assert len(claims) <= 2  # of 220 figures
    assert all(claim.verdict == "verified" for claim in claims)


def test_a_column_may_divide_two_others_by_name():
    text = table("Op|bf16|fp8|fp8 / bf16; a|621|807|1.30; b|121|182|1.50; c|402|523|1.60")
    assert refuted(text) == [("1.60", "1.30x")]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("- Before: 10.0 s\n- After: 8.0 s (20% faster)", [("delta", "verified")]),
        ("Time: 10.0 s -> 8.0 s.\n\nEval is 20% faster.", [("speed claim", "unverified")]),
        (
            "Forward 4.1 ms -> 2.0 ms, rest 9.0 ms -> 6.1 ms, 1.62x faster.",
            [("speed claim", "unverified")],
        ),
        (
            table("GPU|TFLOP/s|MFU; H100|6,123|401.3|40.6%"),
            [("MFU figure", "unverified"), ("TFLOP/s figure", "unverified")],
        ),
    ],
    ids=["listed once", "a speed with no operands", "a doubted speed", "a missing heading"],
)
def test_the_kinds_of_claim_together(repo, body, expected):
    repo.commit({"a.txt": "1"})
    repo.commit({"a.txt": "2"})
    claims = repo.review("claim", pull_request=PullRequest(body=body)).claims
    assert sorted((claim.kind, claim.verdict) for claim in claims) == expected


def test_the_end_of_a_long_column_is_admitted_and_not_summed_up(monkeypatch):
    monkeypatch.setattr("reviewbot.claims.derived.tables.MAX_CELLS", 1)
    text = table(TIMES) + "Step time falls by up to 25%."
    claims, complete = judge_derived(read_document(text))
    assert not complete
    assert "bound" not in {claim.kind for claim in claims}


def test_the_rule_admits_what_is_past_its_limit(repo, monkeypatch):
    monkeypatch.setattr("reviewbot.claims.derived.description.MAX_TRIES", 10)
    repo.commit({"a.txt": "1"})
    repo.commit({"a.txt": "2"})
    body = table(TIMES) + table("Run|Time|Delta" + "; a|2.0 -> 1.0|-50%" * 20)
    report = repo.review("claim", pull_request=PullRequest(body=body))
    assert [claim.kind for claim in report.claims] == ["delta"] * 3
    assert ["were not checked" in gap.reason for gap in report.not_checked] == [True]


@pytest.mark.parametrize(
    ("headings", "verdict"),
    [
        ("tok/s|Delta", "unverified"),
        ("tok/s|Gain", "unverified"),
        ("tok/s|Regression", "verified"),
        ("Step time (s)|Gain", "verified"),
    ],
)
def test_a_column_that_shows_each_loss_as_a_gain_is_not_verified(headings, verdict):
    text = table(f"Model|{headings}; a|200.0 -> 180.0|+10.0%; b|400.0 -> 300.0|+25.0%")
    assert [claim.verdict for claim in judged(text)] == [verdict] * 2
