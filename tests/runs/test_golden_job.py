"""What a golden job holds a change to, and what it shows of the loss."""

import json
import math

import pytest

from tests.runs.jobs import Reporting, job, verify_change

GOLDEN, CONFIG = "case/golden.json", "case/model_config.yaml"
EXACT = "METRICS: [lm loss, num-zeros]\n"
LOOSE = EXACT + "ENV_VARS: {NVTE_ALLOW_NONDETERMINISTIC_ALGO: 1}\n"
LOSS = [10.0 - step / 4 for step in range(20)]
HIGHER, DOUBLED = [loss * 1.04 for loss in LOSS], [loss * 2 for loss in LOSS]
CLAIMS = "The loss matches the golden values. The loss is unchanged."


def metrics(loss=LOSS, **others):
    curves = {"lm loss": loss, "num-zeros": [5] * 20, "iteration-time": [1] * 20} | others
    return json.dumps(
        {name: {"values": dict(enumerate(at, 1))} for name, at in curves.items() if at is not None},
        indent=1,
    )


def verified(repo, run, head=None, base=None, *, at_base=(), description=CLAIMS, **keys):
    files = job("golden", golden=GOLDEN, base_runs=len(at_base), **keys) | {GOLDEN: metrics()}
    outputs = {f"base {n}": {"m.json": metrics(loss)} for n, loss in enumerate(at_base, 1)}
    runner = Reporting(training={"m.json": run}, **outputs)
    return verify_change(
        repo, files | (base or {}), head or {}, runner=runner, description=description
    )


def outcome(report):
    return [report.runs[0].status, *(claim.verdict for claim in report.claims)]


def test_the_config_beside_the_golden_decides_and_is_named(repo):
    report = verified(repo, metrics(**{"iteration-time": [0.5] * 20}), base={CONFIG: EXACT})
    assert outcome(report) == ["passed", "verified", "verified"]
    assert f"from `{CONFIG}` at base: exact" in report.runs[0].details[0]


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        ({CONFIG: EXACT}, ["failed", "refuted", "refuted"]),
        ({CONFIG: LOOSE}, ["passed", "verified", "unverified"]),
        ({}, ["passed", "verified", "unverified"]),
    ],
)
def test_a_loss_that_is_four_percent_higher_is_not_unchanged(repo, base, expected):
    report = verified(repo, metrics(HIGHER), base=base)
    assert outcome(report) == expected
    assert "(+4%)" in report.claims[1].reason


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("Behaviour is unchanged, and the loss matches our golden_values.json.", "verified"),
        ("The loss matches the golden values exactly.", "unverified"),
        ("The loss is identical to the golden.", "unverified"),
        ("The loss matches the golden, so it is unchanged.", "unverified"),
        ("The loss matches main.", "unverified"),
        ("Same loss as before.", "unverified"),
    ],
)
def test_only_a_match_with_the_golden_has_its_tolerance(repo, claim, verdict):
    assert verified(repo, metrics(HIGHER), description=claim).claims[-1].verdict == verdict


@pytest.mark.parametrize("last", [1e9, 0, math.inf, math.nan, "nan"])
@pytest.mark.parametrize("base", [{}, {CONFIG: LOOSE}])
def test_a_wild_step_is_no_outlier(repo, base, last):
    report = verified(repo, metrics([*LOSS[:-1], last]), base=base)
    assert outcome(report) == ["failed", "refuted", "refuted"]


LATE = [*LOSS[:10], *DOUBLED[10:]]
WEAKENED = {
    "removed": {GOLDEN: metrics(None)},
    "emptied": {GOLDEN: metrics([])},
    "placeholders": {GOLDEN: metrics(LOSS[:10] + ["nan"] * 10)},
    "shortened": {GOLDEN: metrics(LOSS[:10])},
    "a bare list": {GOLDEN: json.dumps(json.loads(metrics()) | {"lm loss": LOSS[:1]})},
    "padded": {GOLDEN: metrics(LOSS + ["nan"] * 5000)},
    "made inference": {GOLDEN: json.dumps(json.loads(metrics()) | {"0": {"logprobs": [1]}})},
    "blank": {GOLDEN: ""},
    "deleted": {GOLDEN: None},
    "renamed": {GOLDEN: None, "other/golden.json": metrics()},
    "not listed": {CONFIG: "METRICS: [num-zeros]\n"},
}


@pytest.mark.parametrize("head", WEAKENED.values(), ids=WEAKENED)
@pytest.mark.parametrize("base", [{}, {CONFIG: LOOSE}], ids=["alone", "case"])
def test_a_change_cannot_weaken_its_golden(repo, base, head):
    run = json.dumps(json.loads(metrics(LATE)) | {"0": {"logprobs": [1]}})
    report = verified(repo, run, head, base, skip_placeholders=True)
    assert outcome(report) == ["failed", "refuted", "refuted"]
    assert "`lm loss` is out of tolerance at 10 of 20 steps" in report.runs[0].summary


@pytest.mark.parametrize("how", ["removed", "placeholders", "shortened", "deleted", "renamed"])
def test_a_run_that_meets_the_bases_golden_passes(repo, how):
    report = verified(repo, metrics(), WEAKENED[how], {CONFIG: EXACT})
    assert outcome(report) == ["passed", "verified", "verified"]
    assert "also edits the golden" in report.runs[0].summary


@pytest.mark.parametrize("loss", [None, LOSS[:10], LOSS[:10] + ["nan"] * 10])
def test_dropping_values_from_the_run_too_fails(repo, loss):
    assert verified(repo, metrics(loss), {GOLDEN: metrics(loss)}).runs[0].status == "failed"


@pytest.mark.parametrize("config", [LOOSE, None, "", "METRICS: [", EXACT + "MODE: inference"])
def test_a_change_cannot_loosen_its_config(repo, config):
    run = metrics([loss * 1.001 for loss in LOSS])
    [result] = verified(repo, run, {CONFIG: config}, {CONFIG: EXACT}).runs
    assert (result.status, "or its config" in result.summary) == ("failed", True)


def test_a_change_can_tighten_its_config(repo):
    [run] = verified(repo, metrics(HIGHER), {CONFIG: EXACT}, {CONFIG: LOOSE}).runs
    assert run.status == "failed"
    assert len([line for line in run.details if line.startswith("Rule: ")]) == 2


@pytest.mark.parametrize("broken", ["METRICS: [", "METRICS: [lm loss, absent]"])
@pytest.mark.parametrize(("head", "status"), [({}, "error"), ({CONFIG: EXACT}, "passed")])
def test_a_broken_config_is_an_error_until_it_is_mended(repo, broken, head, status):
    assert verified(repo, metrics(), head, {CONFIG: broken}).runs[0].status == status


@pytest.mark.parametrize(
    ("tokens", "golden", "status"),
    [([1, 2], [1, 2], "failed"), ([1, 7], [1, 7], "passed"), ([1, 2, 3], [1, 2], "passed")],
)
def test_a_shorter_answer_is_a_new_recording_unless_it_is_only_cut(repo, tokens, golden, status):
    run, head, base = (
        json.dumps({"0": {"generated_tokens": each}}) for each in (tokens, golden, [1, 2, 3])
    )
    assert verified(repo, run, {GOLDEN: head}, {GOLDEN: base}).runs[0].status == status


def test_a_re_recorded_loss_is_measured_from_the_bases(repo):
    report = verified(repo, metrics(HIGHER), {GOLDEN: metrics(HIGHER)}, {CONFIG: EXACT})
    assert outcome(report) == ["passed", "unverified", "unverified"]
    assert "10.4 for the base golden's 10 (+4%)" in report.claims[1].reason


def test_a_re_recorded_timing_leaves_the_loss_to_be_verified(repo):
    faster = metrics(**{"iteration-time": [0.5] * 20})
    assert outcome(verified(repo, faster, {GOLDEN: faster})) == ["passed", "verified", "verified"]


def test_a_new_golden_vouches_for_nothing(repo):
    report = verified(repo, metrics(), {GOLDEN: metrics()}, {GOLDEN: ""})
    assert outcome(report) == ["passed", "unverified", "unverified"]


def test_a_loss_that_is_not_judged_can_still_have_changed(repo):
    base = {CONFIG: EXACT, GOLDEN: metrics(**{"mtp_1 loss": LOSS})}
    report = verified(repo, metrics(**{"mtp_1 loss": HIGHER}), base=base)
    assert outcome(report) == ["passed", "verified", "unverified"]


def jittered(size, shift=0):
    return [loss + shift + size * (-1) ** step for step, loss in enumerate(LOSS)]


NOISY = [jittered(0.01), jittered(-0.01, 0.001), jittered(0, -0.001)]


@pytest.mark.parametrize(
    ("at_base", "loss", "verdict", "says"),
    [
        ([HIGHER], HIGHER, "verified", "equals the base's at 20 steps"),
        ([HIGHER], LOSS, "unverified", "One run shows no noise"),
        ([DOUBLED], LOSS, "refuted", "(-50%)"),
        (NOISY, jittered(0.015), "verified", "within the noise of 3 runs"),
        (NOISY, jittered(0.05), "unverified", "beyond the noise of 3 runs"),
        (NOISY, jittered(0, 0.02), "unverified", "beyond the noise"),  # seen only in the mean
        ([LOSS, [*LOSS[:-1], 5]], [10.01, *LOSS[1:]], "unverified", "beyond the noise"),
        (NOISY, LOSS[:10], "unverified", "is missing"),
    ],
)
def test_runs_of_the_base_measure_the_noise(repo, at_base, loss, verdict, says):
    claim = verified(repo, metrics(loss), at_base=at_base).claims[1]
    assert (claim.verdict, says in claim.reason) == (verdict, True)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("kind", ["golden", "same-output"])
def test_one_jobs_equality_does_not_hide_anothers_difference(repo, kind, order):
    keys = {"golden": GOLDEN} if kind == "golden" else {"rtol": 0.05}
    jobs = [
        job(kind, name, command=["cp", f"{name}.json", "$REVIEWBOT_OUTPUT"], **keys)
        for name in ("equal", "higher")[::order]
    ]
    base = dict.fromkeys([GOLDEN, "equal.json", "higher.json"], metrics())
    base[".reviewbot.toml"] = "".join(each[".reviewbot.toml"] for each in jobs)
    claim = "The loss is unchanged." if kind == "golden" else "No numerical change."
    report = verify_change(repo, base, {"higher.json": metrics(HIGHER)}, description=claim)
    assert outcome(report) == ["passed", "unverified"]
    assert report.claims[0].job == "higher"


@pytest.mark.parametrize(("scale", "status"), [(1, "passed"), (2, "failed")])
def test_a_printed_log_is_held_to_the_golden(repo, scale, status):
    line = " iteration {}/ 20 | elapsed time per iteration (ms): 1000.0 | lm loss: {:.6E} |"
    log = "".join(
        line.format(step, loss * scale) + " num zeros: 5 |\n" for step, loss in enumerate(LOSS, 1)
    )
    files = job("golden", golden=GOLDEN) | {GOLDEN: metrics()}
    runner = Reporting(training=log.encode())
    report = verify_change(repo, files, {}, runner=runner, description=CLAIMS)
    assert outcome(report) == [status, *["verified" if scale == 1 else "refuted"] * 2]


def test_steps_cut_from_a_csv_golden_still_count(repo):
    files = job("golden", golden="g.csv") | {"g.csv": "step,loss\n1,3\n2,2\n3,1\n"}
    runner = Reporting(training={"m.txt": "1 3\n2 2\n3 9\n"})
    [run] = verify_change(repo, files, {"g.csv": "step,loss\n1,3\n2,2\n"}, runner=runner).runs
    assert run.status == "failed"
    assert "loses 1 step of `loss`" in " ".join(run.details)
