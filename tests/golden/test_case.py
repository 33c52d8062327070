"""Megatron-LM's verdicts, from the model_config.yaml beside a golden."""

import json

import pytest
from click.testing import CliRunner

from reviewbot.cli import cli
from tests.golden.test_compare import FLAT, log, training
from tests.support import call_cli

EXACT = "ENV_VARS: {NVTE_ALLOW_NONDETERMINISTIC_ALGO: 0}\n"
LOOSE = "ENV_VARS: {NVTE_ALLOW_NONDETERMINISTIC_ALGO: 1}\n"
TIMED = "METRICS: [lm loss, iteration-time, mem-allocated-bytes]\n"
GRPO = (
    "MODE: rl\nENV_VARS: {THROUGHPUT_START_STEP: 30}\n"
    "METRICS: [lm loss, num-zeros, iteration-time, mem-allocated-bytes]\n"
)
GOLDEN = dict.fromkeys(["lm loss", "num-zeros", "iteration-time", "mem-allocated-bytes"], FLAT)


def flat(value):
    return dict.fromkeys(FLAT, value)


@pytest.fixture
def compared(tmp_path):
    def run(config, actual, *options, golden=None):
        (tmp_path / "model_config.yaml").write_text(config)
        (tmp_path / "golden.json").write_text(json.dumps(golden or training(GOLDEN)))
        if isinstance(actual, dict):
            (tmp_path / "run.json").write_text(json.dumps(actual))
            actual = tmp_path / "run.json"
        words = ["golden", "compare", tmp_path / "golden.json", actual, *options]
        return CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)

    return run


@pytest.mark.parametrize(
    ("config", "changed", "options", "passes"),
    [
        (EXACT, {}, [], True),
        (EXACT, {"lm loss": flat(10.4)}, [], False),
        (EXACT, {"lm loss": FLAT | {9: 10.00001}}, [], False),
        (EXACT, {"num-zeros": FLAT | {9: 11}}, [], False),
        (EXACT, {"iteration-time": flat(5), "mem-allocated-bytes": flat(99)}, [], True),
        ("TEST_TYPE: regular", {"lm loss": flat(10.4)}, [], False),
        ("ENV_VARS: {NON_DETERMINSTIC_RESULTS: true}", {"lm loss": flat(10.4)}, [], False),
        ("ENV_VARS: {NON_DETERMINSTIC_RESULTS: '1'}", {"lm loss": flat(10.4)}, [], True),
        (LOOSE, {"lm loss": flat(10.4), "num-zeros": flat(11.9)}, [], True),
        (LOOSE, {"lm loss": flat(10.6)}, [], False),
        (LOOSE, {"lm loss": FLAT | {50: 12}}, [], True),
        (LOOSE, {"lm loss": FLAT | {50: 1e9}}, [], False),
        (TIMED, {"iteration-time": flat(10.4), "mem-allocated-bytes": flat(10.4)}, [], True),
        (TIMED, {"iteration-time": flat(9)}, [], False),
        (TIMED, {"iteration-time": dict.fromkeys(range(30, 46), 10)}, [], True),
        (TIMED, {"iteration-time": dict.fromkeys(range(30, 45), 10)}, [], False),
        (EXACT, {"lm loss": flat(10.4)}, ["--metric", "lm loss"], False),
        (EXACT, {"lm loss": flat(10.4)}, ["--rtol", "0.05"], True),
        (LOOSE, {"lm loss": flat(10.4)}, ["--exact"], False),
        (GRPO, {"lm loss": flat(10.09), "num-zeros": flat(99)}, [], True),
        (GRPO, {"lm loss": FLAT | {9: 10.2}}, [], False),
        (GRPO, {"iteration-time": flat(11.4) | dict.fromkeys(range(1, 31), 99)}, [], True),
        (GRPO, {"iteration-time": flat(11.6)}, [], False),
        (GRPO, {"mem-allocated-bytes": flat(2) | {1: 99}}, [], True),
        (GRPO, {"mem-allocated-bytes": FLAT | {9: 11.1}}, [], False),
        # Another project's file of that name leaves the defaults.
        ("hidden_size: {{ size }", {"lm loss": flat(10.4)}, [], True),
        ("hidden_size: 8", {"iteration-time": flat(5)}, [], False),
    ],
)
def test_verdicts(compared, config, changed, options, passes):
    assert compared(config, GOLDEN | changed, *options).exit_code == (0 if passes else 1)


def test_the_output_names_the_rule_and_its_source(compared, tmp_path):
    source = f"Megatron-LM's pretraining test, from `{tmp_path}/model_config.yaml`"
    assert f"Rule: {source}: exact, since" in compared(EXACT, GOLDEN).stdout
    document = json.loads(compared(LOOSE, GOLDEN, "--outliers", "0", "--format", "json").stdout)
    assert document["rule"] == (
        f"{source}: approximate, since it sets `NVTE_ALLOW_NONDETERMINISTIC_ALGO`; "
        "overridden by `outliers`"
    )
    assert "Rule: the default tolerances." in compared("", GOLDEN).stdout
    assert "peak of steps 2-50: golden 10, actual 10" in compared(GRPO, GOLDEN).stdout


def test_a_metric_that_the_golden_lacks_is_a_mismatch(compared, tmp_path):
    golden = training({"lm loss": FLAT})
    done = compared(EXACT, GOLDEN, "--plot", tmp_path / "p.svg", golden=golden)
    assert (done.exit_code, "it is missing from the golden" in done.stdout) == (1, True)


@pytest.mark.parametrize(("steps", "status"), [(7, 1), (8, 0)])
def test_the_share_of_outliers_is_rounded_as_megatron_does(compared, steps, status):
    golden = {"lm loss": dict.fromkeys(range(1, steps + 1), 10)}
    actual = {"lm loss": golden["lm loss"] | {1: 11}}
    assert compared(LOOSE + "METRICS: [lm loss]", actual, golden=golden).exit_code == status


def test_an_inference_test_keeps_its_own_tolerances(compared):
    config = EXACT + "MODE: inference\nMETRICS: [generated_tokens, logprobs, routing_indices]"
    golden = {"0": {"generated_tokens": [1], "logprobs": [-1]}, "throughput": [1, 1]}
    for logprob, status in [(-1.0005, 0), (-1.002, 1)]:
        actual = {"0": {"generated_tokens": [1], "logprobs": [logprob]}}
        assert compared(config, actual, golden=golden).exit_code == status


@pytest.mark.parametrize(
    ("first", "second", "failed"),
    [
        ({}, {}, []),
        ({40: 11}, {}, [False, True]),
        ({}, {40: 11}, [True]),
    ],
)
def test_the_first_run_is_held_to_the_golden_and_the_resumed_one_to_it(
    compared, tmp_path, first, second, failed
):
    log(tmp_path / "logs/run_1", FLAT | first, when=1)
    log(tmp_path / "logs/run_2", dict.fromkeys(range(26, 51), 10) | second, when=2)
    config = "TEST_TYPE: ckpt-resume\nMETRICS: [lm loss]"
    metrics = json.loads(compared(config, tmp_path / "logs", "--format", "json").stdout)["metrics"]
    assert len(metrics) == 2
    assert [each["resumed"] for each in metrics if not each["passed"]] == failed
    assert "no resumed half was compared" in compared(config, tmp_path / "logs/run_1").stdout


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("METRICS: [", "not valid YAML"),
        ("METRICS: lm loss", "`METRICS` is not a list"),
        ("METRICS: []", "asks for no metric"),
        ("ENV_VARS: [1]", "`ENV_VARS` is not a mapping"),
        ("TEST_TYPE: regular\nMODE: [rl]", "`MODE` is"),
    ],
)
def test_a_config_that_cannot_be_followed_is_refused(tmp_path, config, cause):
    (tmp_path / "model_config.yaml").write_text(config)
    (golden := tmp_path / "golden.json").write_text(json.dumps(GOLDEN))
    done = call_cli("golden", "compare", golden, golden)
    assert (done.returncode, cause in done.stderr) == (2, True)
