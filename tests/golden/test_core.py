"""The numeric core, on text alone."""

import json
import math

import pytest

from reviewbot.golden.drift import drifts
from reviewbot.golden.formats import parse
from reviewbot.golden.series import MalformedGolden
from reviewbot.golden.source import line_of, start_at
from reviewbot.golden.steps import mismatch


def training(values, start=1, end=3, interval=1, **style):
    entry = {"start_step": start, "end_step": end, "step_interval": interval, "values": values}
    return json.dumps({"loss": entry | {"value_precision": "full"}}, **style)


def only(text):
    (series,) = parse(text).values()
    return series


@pytest.mark.parametrize(
    "written",
    [
        '"nan"',
        '" NaN "',
        '"-nan(ind)"',
        '".nan"',
        '"+Inf"',
        '"-infinity"',
        "NaN",
        "-Infinity",
        "1e999",
        "9" * 400,
    ],
    ids=lambda written: written[:12],
)
def test_every_spelling_of_a_value_that_is_not_finite(written):
    assert only(training({1: 2, 2: "?"}).replace('"?"', written)).non_finite() == [2]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (" \n", "is empty"),
        ("{}", "no metrics"),
        ("3", "no metrics"),
        ('{"a": nan}', "not valid JSON"),
        ("[" * 100_000, "too deeply"),
        ("[" + "9" * 5000 + "]", "too long"),
        (training({}), "no values"),
        (training({"one": 1}), "for a step"),
        (training({1: None}), "not a number"),
        (training({1: "1.5"}), "not a number"),
        (training({1: 1}, interval=0), "no range of steps"),
    ],
    ids=lambda each: each[:16],
)
def test_malformed(text, reason):
    with pytest.raises(MalformedGolden, match=reason):
        parse(text)


def test_lists_and_bare_tables_have_steps():
    assert only(training([3.0, 2.0], start=0, end=10, interval=5)).values == {0: 3, 5: 2}
    assert only('{"loss": {"1": 3.0, "2": 2.0}}').values == {1: 3, 2: 2}


def test_inference_numbers_are_read_and_text_is_not():
    request = {"generated_text": "nan", "top": None, "logprobs": [-1.0, "-inf"], "latency": 2}
    text = json.dumps({"0": request, "throughput": [5.0]}, indent=1)
    golden = parse(text)
    assert list(golden) == [("0", "logprobs"), ("0", "latency"), (None, "throughput")]
    assert golden["0", "logprobs"].values[1] == -math.inf
    assert "-inf" in text.splitlines()[line_of(text, golden["0", "logprobs"], 1) - 1]


@pytest.mark.parametrize(
    ("steps", "header", "kind"),
    [
        ([1, 5, 10], (1, 10, 5), None),
        ([1, 6, 11], (1, 11, 5), None),
        ([1, 5, 10], (1, 12, 5), None),
        ([2, 3], (1, 3, 1), "start"),
        ([1, 2], (1, 3, 1), "end"),
        ([1, 2, 3], (1, 2, 1), "end"),
        ([1, 5, 7, 10], (1, 10, 5), "stray"),
        ([1, 5, 10], (1, 10, 1), "gap"),
    ],
)
def test_steps_against_the_header(steps, header, kind):
    found = mismatch(only(training(dict.fromkeys(steps, 1.0), *header)))
    assert (found and found.kind) == kind


@pytest.mark.parametrize("style", [{}, {"indent": 2}, {"indent": "\t"}, {"separators": (",", ":")}])
def test_starting_later_keeps_the_layout(style):
    for before, after in [({1: "nan", 2: 0.5}, {2: 0.5}), (["nan", 0.5], [0.5])]:
        text = training(before, **style)
        assert start_at(text, only(text), 2) == training(after, start=2, **style)


def test_drift_is_the_largest_move_and_skips_what_is_not_finite():
    old, new = ({1: 8, 2: 4, 3: 2, 4: "nan"}, {1: 8, 2: 5, 3: 1, 4: 7})
    (drift,) = drifts(parse(training(old)), parse(training(new)))
    assert (drift.first, drift.worst, drift.size, drift.compared) == (2, 3, 0.5, 3)


def test_a_timings_warm_up_does_not_hide_its_drift():
    (drift,) = drifts(parse('{"tps": {"0": 1, "1": 100}}'), parse('{"tps": {"0": 9, "1": 80}}'))
    assert (drift.first, drift.worst, drift.size, drift.omits_warm_up) == (0, 1, 0.2, True)


def test_drift_of_inference_takes_the_worst_request():
    def golden(logprob, token):
        second = {"logprobs": [logprob], "generated_tokens": [7, token]}
        return parse(json.dumps({"0": {"logprobs": [logprob / 100]}, "1": second}))

    found = drifts(golden(-1.0, 8), golden(-1.25, 900))
    assert [(d.series.request, d.scale, d.size) for d in found] == [
        ("1", "logarithm", 0.25),
        ("1", "identifier", 0.5),
    ]
