import cProfile
import random

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from benchmarks.claims_scaling import TEXTS
from reviewbot.claims.derived.description import judge_derived
from reviewbot.claims.document import read_document
from reviewbot.engine.review import Request, review
from reviewbot.rule import PullRequest
from tests.support import Repo

FORMULAS = [
    ("Delta", lambda old, new: 100 * (new / old - 1), "+", "%"),
    ("Reduction", lambda old, new: 100 * (1 - new / old), "", "%"),
    ("Improvement", lambda old, new: 100 * (old / new - 1), "+", "%"),
    ("Speedup", lambda old, new: old / new, "", "x"),
    ("Speedup", lambda old, new: new / old, "", "\u00d7"),
    ("Diff", lambda old, new: new - old, "+", " ms"),
]
LAYOUTS = ["arrow", "one cell", "columns", "new first", "delta row", "first row", "previous row"]
FORMATS = ["markdown", "bare pipes", "tabs", "html"]


def results(rng, layout, *, wrong):
    """Figures worked out at full precision and then rounded, and the cell that was falsified."""
    heading, formula, sign, unit = rng.choice(FORMULAS)
    places, delta_places, commas = rng.randint(1, 3), rng.randint(1, 2), rng.choice(["", ","])
    size = rng.randint(4 if wrong else 1, 7)
    news = [rng.uniform(800, 2400) for _ in range(size)]
    olds = [rng.uniform(800, 2400) for _ in range(size)]
    if layout.endswith("row") and layout != "delta row":
        olds = [olds[0]] * size if layout == "first row" else [olds[0], *news[:-1]]
    values = list(map(formula, olds, news))
    falsified = rng.randrange(size)
    if wrong:
        values[falsified] = 4 * values[falsified] + (9 if values[falsified] > 0 else -9)
    deltas = [f"{value:{sign}.{delta_places}f}{unit}" for value in values]
    deltas = [each.replace("-", rng.choice("-\u2212")) for each in deltas]
    olds, news = ([f"{each:{commas}.{places}f} ms" for each in side] for side in (olds, news))
    names = [f"case {letter}" for letter in "bcdefgh"[:size]]
    arrow = rng.choice(["->", "\u2192", "to"])
    changes = [f"{old} {arrow} {new}" for old, new in zip(olds, news, strict=True)]
    shown = [rng.choice(["{}", "**{}**", "`{}`"]).format(each) for each in deltas]
    columns = {
        "arrow": [["Time", *changes], [heading, *shown]],
        "one cell": [["Time", *map("{} ({})".format, changes, shown)]],
        "new first": [["After", *news], ["Before", *olds], [heading, *shown]],
    }.get(layout, [["Before", *olds], ["After", *news], [heading, *shown]])
    columns = [["Case", *names], *columns]
    if layout in ("first row", "previous row"):
        columns = [["Case", "start", *names], ["Time", olds[0], *news], [heading, "n/a", *shown]]
    rows = columns if layout == "delta row" else list(zip(*columns, strict=True))
    return rows, deltas, deltas[falsified]


def written(rng, rows, form):
    if form == "html":
        cells = ("".join(f"<td>{cell}</td>" for cell in row) for row in rows)
        lines = ["<table>", *(f"<tr>{row}</tr>" for row in cells), "</table>"]
    elif form == "tabs":
        lines = ["\t".join(row) for row in rows]
    else:
        edge = "|" if form == "markdown" else ""
        rows = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
        lines = [f"{edge}{' | '.join(row)}{edge}" for row in rows]
    return rng.choice(["\n", "\r\n"]).join(lines)


def tables(layout, form, *, wrong):
    rng = random.Random(f"{layout} {form}")
    for _ in range(6):
        rows, deltas, falsified = results(rng, layout, wrong=wrong)
        text = written(rng, rows, form)
        yield text, judge_derived(read_document(text))[0], deltas, falsified


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_correctly_rounded_table_is_verified(layout, form):
    for text, claims, deltas, _ in tables(layout, form, wrong=False):
        assert {(claim.verdict, claim.note) for claim in claims} == {("verified", None)}, text
        assert {claim.stated for claim in claims} == set(deltas), text


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_grossly_wrong_cell_and_no_other_is_refuted(layout, form):
    for text, claims, _, falsified in tables(layout, form, wrong=True):
        assert [claim.stated for claim in claims if claim.verdict == "refuted"] == [falsified], text


CELLS = [
    *("", "0", "0.0", "-0", "1", "12.5", "-3.5", "1e99", "1e-99", "9" * 27, "\u0663", "2k", "-"),
    *("0%", "+5%", "-100%", "~20%", "0x", "1.5x", "+2 pp", "3 ms", "2 GiB", "1 \u00b1 2", "n/a"),
    *("0 -> 0", "1 s -> 2 GB", "2 -> 1 (-50%)", "0 to 1 (2x)", "5 (+1%, 2x)", "1%-2%", "Total"),
    *("Delta", "Speedup", "Before", "After", "time (ms)", "tok/s", "MFU", "TFLOP/s", "% faster"),
]
WORDS = [
    *CELLS,
    *("faster by", "time falls", "within", "up to", "at least", "in all six cases", "from", "to"),
    *("in 0 of 0 runs", "in 1/2 cases", "vs", "(", ")", ",", ".", "`", "|", "\t", "\n", "\n\n"),
    *("<!--", "-->", "<table>", "<td>", "</table>", "#", "Qwen3-0.6B", "8 H100", "FLOPs", "set"),
    *("+", "*", "/", "=", "x", "of", "1:30", "```\n", "mean"),
    *("`a.b: 1`", "tests pass", "submodule", "abc1234", "sequence length", "tokens", "\x00"),
]
GRIDS = st.integers(1, 5).flatmap(
    lambda width: st.lists(st.lists(st.sampled_from(CELLS), min_size=width, max_size=width))
)
BLOCKS = st.one_of(
    st.text(),
    st.lists(st.sampled_from(WORDS), max_size=30).map(" ".join),
    GRIDS.map(lambda rows: "\n".join(map("\t".join, rows))),
    st.just("Run\tTime (s)\tDelta\na\t2.0 -> 1.0\t-50%\nb\t2.0 -> 3.0\t+50%"),
)


@pytest.mark.long
def test_no_text_crashes_any_kind_of_claim(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit({"a.txt": "1"})

    @settings(max_examples=60, phases=[Phase.generate])
    @given(st.lists(BLOCKS, min_size=3, max_size=8).map("\n\n".join))
    def check(text):
        body = PullRequest(body=text)
        request = Request(
            repo=repo.path,
            base="HEAD",
            head="HEAD",
            select=["claim"],
            offline=True,
            pull_request=body,
        )
        report = review(request)
        assert report.not_checked == ()  # where a crash would be admitted
        assert all(claim.stated for claim in report.claims if claim.verdict == "refuted")

    check()


def calls(text):
    with cProfile.Profile() as profile:
        judge_derived(read_document(text, with_code=True))
    return sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize("name", TEXTS)
def test_work_grows_in_proportion_to_the_text(name, monkeypatch):
    # Calls do not show time spent inside one regular expression; the benchmark does.
    monkeypatch.setattr("reviewbot.claims.derived.description.MAX_TRIES", 400)
    monkeypatch.setattr("reviewbot.claims.derived.description.MAX_SEARCHES", 200)
    assert calls(TEXTS[name](1200)) < 4.5 * calls(TEXTS[name](400))
