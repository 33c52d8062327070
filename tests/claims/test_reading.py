from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewbot.claims.document import Heading, Sentence, Table, read_document
from reviewbot.claims.figures import figures
from reviewbot.claims.intervals import Interval

MINUS, DASH, TIMES, ARROW = "\u2212", "\u2013", "\u00d7", "\u2192"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"4,335 {ARROW} 4,649.5", [("4335", ""), ("4649.5", "")]),
        (f"{MINUS}7.18% and +0.17pp", [("-7.18", "%"), ("0.17", "pp")]),
        (f"7.3%{DASH}20.9% or 3-8", [("7.3", "%"), ("20.9", "%"), ("3", ""), ("8", "")]),
        (
            f"(-2.11 GiB), 1.3{TIMES} faster, 57.4s\u00b9",
            [("-2.11", "GiB"), ("1.3", "x"), ("57.4", "s")],
        ),
        ("12.5k tok/s, 1.1e-3.", [("12500", ""), ("0.0011", "")]),
        ("Qwen3-32B v1.2.3 #12 H100 bf16 8xH100 4aaa48f 1,5", []),
    ],
)
def test_figures(text, expected):
    assert [(f.value, f.unit) for f in figures(text)] == [(Fraction(v), u) for v, u in expected]


@pytest.mark.parametrize(
    ("markdown", "values"),
    [
        ("12&nbsp;504 and 1&thinsp;250&thinsp;000.5&nbsp;ms", ["12504", "1250000.5"]),
        ("from 12 504 to 15 630", ["12504", "15630"]),
        (
            "step 12 450 ms, TP=2 512 tokens, on 2 128-GPU jobs",
            ["12", "450", "2", "512", "2", "128"],
        ),
        ("2 minutes 30 seconds, 3 million", ["150", "3000000"]),
    ],
)
def test_a_space_may_part_one_number(markdown, values):
    [sentence] = read_document(markdown)
    assert [each.value for each in figures(sentence.text)] == list(map(Fraction, values))


@pytest.mark.parametrize(
    ("text", "heading", "expected"),
    [
        ("12 GB/s", "", ("rate", None)),
        ("12 GB", "Throughput", ("memory", None)),
        ("12 tok/s/GPU", "", ("rate", "gpu")),
        ("1.5", "Aggregate TPS", ("rate", "total")),
        ("12 steps", "Time", (None, None)),
    ],
)
def test_a_figure_knows_what_it_measures(text, heading, expected):
    named = figures(text)[0].named_by(heading)
    assert (named.dimension, named.scope) == expected


def test_a_figure_knows_its_precision():
    [delta, round_number] = figures("~+7.30% of 2,700")
    assert (delta.approximate, delta.interval) == (
        True,
        Interval(Fraction("7.295"), Fraction("7.305")),
    )
    assert round_number.loose_interval == Interval(Fraction(2650), Fraction(2750))
    assert (delta.like(Fraction(-1, 3)), round_number.like(Fraction(12345))) == ("-0.33%", "12,345")


@given(*[st.fractions(-9, 9)] * 2, *[st.fractions(0, 1)] * 2)
def test_intervals_hold_the_true_result(a, b, slack_a, slack_b):
    x, y = Interval.of(a).widened(by=slack_a), Interval.of(b).widened(by=slack_b)
    assert (x - y).overlaps(a - b) and (x * y).overlaps(a * b)
    assert y.overlaps(0) or (x / y).overlaps(a / b)


@pytest.mark.parametrize(
    "layout",
    [
        "| | Time |\r\n|--|--:|\r\n| **a** | `1` -> 2 |\r\n",
        "\tTime\na\t1 => 2\n",
        "<table>\n<tr><th></th><th>Time</th></tr>\n\n"
        "<tr><td><b>a</b></td><td>1 &rarr; 2</td></tr></table>",
    ],
)
def test_every_layout_gives_the_same_table(layout):
    assert read_document(layout) == [Table(("", "Time"), (("a", f"1 {ARROW} 2"),), 1)]


def test_html_spans_are_filled_in():
    [table] = read_document(
        '<table><tr><th rowspan="2">M<th colspan=2>Time<tr><th>old<th>new'
        "<tr><td rowspan=2>a<td>1<td>2<tr><td>3<td>4</table>"
    )
    assert table.header == ("M", "Time old", "Time new")
    assert table.rows == (("a", "1", "2"), ("a", "3", "4"))


def test_only_the_authors_own_words_are_read():
    description = """\
## Results
<!-- Say
how much faster -->
It is [faster](http://a.b/1). Set `a_b: *2*`,
e.g. Today. ~~9x~~

```
8x
```
- [ ] 7 tests pass
- [x] 6 tests pass

<!-- This is an auto-generated comment: release notes by coderabbit.ai -->
5x
<!-- end of auto-generated comment: release notes by coderabbit.ai -->
## Summary by Sourcery
### Details
4x.
## Notes
"""
    assert read_document(description) == [
        Heading("Results", 1, 2),
        Sentence("It is faster.", 4),
        Sentence("Set `a_b: *2*`, e.g. Today.", 4),
        Sentence("6 tests pass", 11),
        Heading("Notes", 19, 2),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.2x-1.5x", ["1.2x", "1.5x"]),
        ("10ms-20ms", ["10ms", "20ms"]),
        ("1.3x FP8 gain, 2x E2E, 3x e2e", ["1.3x", "2x", "3x"]),
        ("2 x 4 and 8x H100", ["2", "4"]),
        ("1.25x\u00b9", ["1.25x"]),
    ],
)
def test_ratios_are_told_from_counts_and_products(text, expected):
    assert [figure.text for figure in figures(text)] == expected


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("Within +/-3% of it.", "Within \u00b13% of it."),
        (r"It is 1.3$\times$ as fast.", f"It is 1.3{TIMES} as fast."),
        (r"Set max\_tokens, \_a.", "Set max_tokens, _a."),
        ("Done \uff08+5\uff05\uff09.", "Done (+5%)."),
    ],
)
def test_notations_are_made_uniform(markdown, text):
    assert read_document(markdown) == [Sentence(text, 1)]


@pytest.mark.parametrize(
    "opening",
    [
        "<!-- CodeRabbit adds its summary at the end. -->",
        "Parses `<table>` now.",
        "<table><tr><td>never closed",
        "Drops `<!--` marks.",
        "<table><tr><td>a</table>\nIt is closed.",
    ],
)
def test_markup_does_not_swallow_what_follows(opening):
    document = read_document(f"{opening}\n\n| a | b |\n|-|-|\n| 1 --> 2 | 3 |\n")
    assert document[-1].rows == ((f"1 {ARROW} 2", "3"),)


def test_nested_comments_of_a_bot_are_hidden_together():
    start, end = "<!-- auto-generated by a bot -->", "<!-- end of auto-generated text -->"
    text = f"Mine.\n\n{start}\nIts.\n{start}\nIts.\n{end}\nIts.\n{end}\n\nMine too."
    assert read_document(text) == [Sentence("Mine.", 1), Sentence("Mine too.", 11)]


@pytest.mark.parametrize(
    ("layout", "header", "row"),
    [
        ("#\told\tnew\n-\t1\t2\n", ("#", "old", "new"), ("-", "1", "2")),
        ("n\told\tnew\n1.\t1\t2\n", ("n", "old", "new"), ("1.", "1", "2")),
        ("\u00a0 | old | new\n-- | -- | --\na | 1 | 2\n", ("", "old", "new"), ("a", "1", "2")),
        ("| old | new |\n-- | --\n1 | 2\n", ("old", "new"), ("1", "2")),
    ],
)
def test_pasted_tables_with_awkward_first_cells(layout, header, row):
    assert read_document(layout) == [Table(header, (row,), 1)]
