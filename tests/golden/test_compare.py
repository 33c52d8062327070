import json
import math
import struct
import sys

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary import Writer
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from reviewbot.cli import cli
from reviewbot.errors import ReviewError, Unreadable
from reviewbot.golden.compare import compare
from reviewbot.golden.conditions import check_conditions
from reviewbot.golden.files import load
from reviewbot.golden.outputs import read_outputs
from reviewbot.golden.plot import plot
from reviewbot.golden.recording import read_file
from reviewbot.golden.tolerances import Criteria
from reviewbot.render.golden import golden_json, golden_text
from tests.support import call_cli

FLAT = dict.fromkeys(range(1, 51), 10.0)


def training(metrics, **extra):
    return {
        name: {"start_step": 1, "end_step": max(at), "step_interval": 1, "values": at, **extra}
        for name, at in metrics.items()
    }


def recorded(document):
    return read_file("a.json", json.dumps(document).encode())


def judged(metric, golden, actual, **criteria):
    sides = recorded(training({metric: golden})), recorded({metric: actual})
    [result] = compare(*sides, Criteria(**criteria)).results
    return result


def log(folder, values, tag="lm loss", when=1.0):
    writer = EventFileWriter(str(folder))
    for step, value in values.items():
        summary = Summary(value=[Summary.Value(tag=tag, simple_value=value)])
        writer.add_event(Event(wall_time=when, step=step, summary=summary))
    writer.close()


@pytest.mark.parametrize(
    ("metric", "changed", "criteria", "passes"),
    [
        ("lm loss", dict.fromkeys(FLAT, 10.5), {}, True),
        ("lm loss", dict.fromkeys(FLAT, 10.51), {}, False),
        ("lm loss", {7: 15}, {}, True),
        ("lm loss", {7: 15}, {"outliers": 0}, False),
        ("lm loss", {7: 15, 8: 15}, {}, False),
        ("lm loss", {7: 15.1}, {}, False),
        ("lm loss", {7: 0}, {}, False),
        ("lm loss", {50: 1e9}, {"outliers": 5}, False),
        ("lm loss", {7: 12}, {"rtol": {"*": 0.001}}, True),
        ("num-zeros", {7: 30}, {}, True),
        ("num-zeros", {7: 31}, {}, False),
        ("lm loss", {7: "nan"}, {}, False),
        ("lm loss", {51: math.inf}, {}, False),
        ("lm loss", {51: 99}, {}, True),
        ("lm loss", {7: 10.000001}, {"exact": True}, False),
        ("lm loss", {7: 10.1}, {"exact": True, "rtol": {"*": 0.5}}, False),
        ("lm loss", {7: 10.1}, {"exact": True, "rtol": {"lm*": 0.5}}, True),
        ("lm loss", dict.fromkeys(FLAT, 10.2), {"atol": {"lm loss": 0.1}}, False),
        ("lm loss", dict.fromkeys(FLAT, 12), {"rtol": {"lm loss": 0.3, "*": 0.01}}, True),
        ("num-zeros", dict.fromkeys(FLAT, 11.9), {}, True),
        ("num-zeros", dict.fromkeys(FLAT, 12.1), {}, False),
        ("mem-allocated-bytes", dict.fromkeys(FLAT, 10.4), {"exact": True}, True),
        ("iteration-time", dict.fromkeys(range(1, 36), 99), {"exact": True}, True),
        ("iteration-time", dict.fromkeys(range(30, 46), 9.4), {}, False),
        ("iteration-time", {31: "nan"}, {}, False),
        ("timing/train/total_step_time", {1: 99, 2: 99}, {}, True),
    ],
)
def test_tolerances(metric, changed, criteria, passes):
    assert judged(metric, FLAT, FLAT | changed, **criteria).passed is passes


@pytest.mark.parametrize(("steps", "allowed"), [(1, 0), (3, 1), (299, 2), (6000, 50)])
def test_one_step_in_a_hundred_may_miss(steps, allowed):
    values = dict.fromkeys(range(1, steps + 1), 1)
    assert judged("loss", values, values).allowed == allowed


@pytest.mark.parametrize(
    ("steps", "window"),
    [
        ([1, 5, 10, 20, 25], [5, 10, 20]),
        ([1, 25, 30, 45, 50], [30, 45]),
        ([1, 100, 200, 300, 400, 500], [100, 200, 300, 400]),
        ([1, 2, 3], [2, 3]),
    ],
)
def test_steady_window(steps, window):
    values = dict.fromkeys(steps, 1)
    assert judged("iteration-time", values, values).window == window


def test_differences_do_not_cancel():
    result = judged("loss", FLAT, FLAT | {3: 10.1, 20: 12, 21: 8, 22: 7})
    assert (result.first_different, result.first_diverging, result.largest.step) == (3, 20, 22)
    assert result.mean_difference == pytest.approx(7.1 / 50)


def test_what_is_missing_fails():
    assert judged("loss", FLAT, {s: 10 for s in FLAT if s != 9}).problems == [
        "is missing at step 9"
    ]
    assert not compare(recorded({"a": FLAT, "b": FLAT}), recorded({"a": FLAT})).passed


def test_an_outlier_where_a_curve_crosses_zero_has_the_curves_size():
    golden = FLAT | {7: 0}
    assert judged("reward", golden, golden | {7: 1}).passed
    assert judged("reward", golden, golden | {7: 6}).problems == [
        "diverges at step 7, too far for an outlier"
    ]


@pytest.mark.parametrize(
    ("golden", "actual", "passes"),
    [
        ("nan", {1: "nan"}, True),
        ("nan", {}, True),
        ("nan", {1: 10}, False),
        ("nan", {1: math.nan}, False),
        (math.nan, {1: math.nan}, False),
        ("inf", {1: "inf"}, False),
    ],
)
def test_a_placeholder_matches_only_a_step_that_was_not_logged(golden, actual, passes):
    rest = {step: value for step, value in FLAT.items() if step > 1}
    assert judged("loss", FLAT | {1: golden}, rest | actual).passed is passes


def test_placeholders_can_be_skipped_and_are_not_timed():
    golden = FLAT | {1: "nan"}
    assert judged("loss", golden, FLAT, skip_placeholders=True).passed
    assert judged("iteration-time", golden, FLAT).passed
    assert not judged("loss", {1: "nan"}, {1: "nan"}, skip_placeholders=True).passed


@pytest.mark.parametrize(
    ("fields", "throughput", "failed"),
    [
        ({"latency": 99, "logprobs": [-1.0009, -2]}, 119, []),
        ({}, 90, []),
        ({}, 89, ["throughput"]),
        ({}, 120, ["throughput"]),
        ({"generated_tokens": [1000, 1002]}, 100, ["generated_tokens [0]"]),
        ({"generated_tokens": [1000, 1001, 5]}, 100, ["generated_tokens [0]"]),
        ({"logprobs": [-1.002, -2]}, 100, ["logprobs [0]"]),
        ({"routing_indices": [[[0, 1]], [[2, 3]], [[4, 6]]]}, 100, ["routing_indices [0]"]),
    ],
)
def test_inference(fields, throughput, failed):
    request = {"generated_tokens": [1000, 1001], "logprobs": [-1, -2], "latency": 1}
    sample = {"routing_indices": [[[4, 5]]], "routing_indices_token_indices": [2]}
    whole = {"routing_indices": [[[0, 1]], [[2, 3]], [[5, 4]]]}
    golden = recorded({"0": request | sample, "throughput": [1, 100]})
    actual = json.dumps({"0": request | whole | fields, "throughput": [50, throughput]})
    comparison = compare(golden, recorded(actual))  # encoded twice
    assert [each.name for each in comparison.results if not each.passed] == failed


@pytest.mark.parametrize(("text", "passes"), [("a cat sat", True), ("a cow", False), ("", False)])
def test_text_is_compared_as_far_as_both_go(text, passes):
    golden, actual = (recorded({"0": {"generated_text": t, "x": 1}}) for t in ("a cat", text))
    assert compare(golden, actual).passed is passes


def test_events_are_judged_at_the_precision_of_the_golden(tmp_path):
    log(tmp_path, {1: 1.2345678})
    [single] = struct.unpack("f", struct.pack("f", 1.2345678))

    def passes(document):
        return compare(recorded(document), load(tmp_path), Criteria(exact=True)).passed

    assert passes(training({"lm loss": {1: 1.23457}}))
    assert not passes(training({"lm loss": {1: 1.23457}}, value_precision="full"))
    assert passes(training({"lm loss": {1: single}}, value_precision="full"))
    assert passes({"lm loss": {1: 1.2345678}})


def test_the_later_run_wins_and_tensor_scalars_are_read(tmp_path):
    log(tmp_path / "b", {1: 4, 2: 3}, when=1)
    log(tmp_path / "a", {2: 2, 3: 1}, when=2)
    writer = Writer(str(tmp_path / "c"))
    writer.add_scalar("reward", 0.5, step=4)
    writer.close()
    found = {metric: each.values for (_, metric), each in load(tmp_path).series.items()}
    assert found == {"lm loss": {1: 4, 2: 2, 3: 1}, "reward": {4: 0.5}}


def test_outputs_that_cannot_be_trusted_are_refused(tmp_path):
    log(tmp_path, {1: 4})
    [content] = (each.read_bytes() for each in tmp_path.iterdir())
    for files, cause in [
        ({"x.tfevents": content[:-3]}, "middle of a record"),
        ({"x.tfevents": content[:-5] + b"\x01" + content[-4:]}, "is damaged"),
        ({"x.tfevents": b"plain text, of some length"}, "not an event file"),
        ({"a.json": b'{"a": {"1": 1}}', "b.json": b'{"a": {"1": 2}}'}, "other values"),
        ({"a.json": b"{"}, "not valid JSON"),
        ({"log.txt": b"1", "a.json": b"{}"}, "no metrics"),
    ]:
        with pytest.raises(Unreadable, match=cause):
            read_outputs(files)


def test_missing_extras_are_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "reviewbot.golden.events", raising=False)
    monkeypatch.setitem(sys.modules, "tensorboard.compat.proto.event_pb2", None)
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(ReviewError, match="`tensorboard` extra"):
        read_outputs({"x.tfevents": b""})
    with pytest.raises(ReviewError, match="`plot` extra"):
        plot(compare(recorded({"a": 1}), recorded({"a": 1})), "png")


RUN = {"x": {step: step for step in range(3, 11)}, "bad": {1: 1, 2: "nan"}, "score": 0.5}


@pytest.mark.parametrize(
    "condition",
    [
        'mean(data["x"], -6, -1) == 7',
        'mean(data["x"], range_start=9) == 9.5',
        'mean(data["x"], ignore_top_p=0.25) == 5.5',
        'median(data["x"], 3, 6) == 4',
        'max(data["x"]) - min(data["x"]) == len(data["x"]) - 1',
        'ratio_above(data["x"], 9) == 0.25',
        '"10" in data["x"] and data["x"][str(5 * 2)] == 10',
        '0.4 < abs(data["score"]) < 0.6',
        'mean(data["bad"], 1, 2) == 1',
    ],
)
def test_conditions_that_hold(condition):
    assert check_conditions([condition], recorded(RUN))[0].passed


@pytest.mark.parametrize(
    ("condition", "error"),
    [
        ('max(data["bad"]) < 2', "at step 2 is nan"),
        ('data["bad"]["2"] != 0', "is nan"),
        ('data["x"]["1"] < 2', "has no step '1'"),
        ('data["scor"] < 2', "did you mean `score`"),
        ('mean(data["x"], 20) < 2', "no step from 20"),
        ('mean(data["x"])', "neither true nor false"),
    ],
)
def test_conditions_without_an_answer_fail(condition, error):
    [outcome] = check_conditions([condition], recorded(RUN))
    assert not outcome.passed
    assert error in outcome.error


@pytest.mark.parametrize("condition", ["data.keys()", "sorted(data)", "loss < 1", "1 < 2", "1 <"])
def test_conditions_outside_the_language_are_refused(condition):
    with pytest.raises(ReviewError):
        check_conditions([condition], recorded(RUN))


def test_a_metric_cannot_command_a_ci_runner():
    golden = recorded({"##[error]loss": FLAT})
    comparison = compare(golden, golden)
    assert "##[" not in golden_text(comparison, []) + golden_json(comparison, [])
    assert json.loads(golden_json(comparison, []))["metrics"][0]["metric"] == "##[error]loss"


curves = st.dictionaries(st.integers(0, 60), st.floats(), min_size=1)


@given(st.sampled_from(["loss", "time"]), curves, curves)
def test_any_two_curves_can_be_reported(metric, golden, actual):
    comparison = compare(recorded({metric: golden}), recorded({metric: actual}))
    assert ("Mismatch" in golden_text(comparison, [])) is not comparison.passed
    document = json.loads(golden_json(comparison, []), parse_constant=pytest.fail)
    assert document["passed"] is comparison.passed


def test_command(tmp_path):
    golden, actual, picture = (tmp_path / name for name in ("g.json", "a.json", "p.svg"))
    golden.write_text(json.dumps(training({"lm loss": FLAT, "iteration-time": FLAT})))
    actual.write_text(json.dumps({"lm loss": FLAT, "iteration-time": dict.fromkeys(FLAT, 11)}))

    def run(*args):
        return CliRunner().invoke(cli, ["golden", *map(str, args)])

    done = run("compare", golden, actual, "--plot", picture)
    assert done.exit_code == 1
    assert "median of steps 30-45: golden 10, actual 11 (+10%)" in done.stdout
    assert "iteration-time: FAILED" in picture.read_text()
    assert run("compare", golden, actual, "--rtol", "iteration-time=0.2").exit_code == 0
    assert run("check", actual, 'min(data["lm loss"]) < 9').exit_code == 1

    (tmp_path / "model_config.yaml").write_text("METRICS: [lm loss]")
    done = run("compare", golden, tmp_path, "--format", "json", "--check", "len(data) == 2")
    assert (done.exit_code, json.loads(done.stdout)["not_compared"]) == (0, ["iteration-time"])

    refused = call_cli("golden", "compare", golden, actual, "--metric", "lm los")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "Did you mean `lm loss`?" in refused.stderr
