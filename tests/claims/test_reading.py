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
    assert (x - y).overlaps(a - b) and (x * y).overlaps(a * b) and abs(x).overlaps(abs(a))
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
