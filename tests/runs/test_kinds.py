import json

import pytest

from reviewbot import count_flops
from reviewbot.runs.plan import Measurements
from reviewbot.runs.timing import paired_ratio
from tests.runs.jobs import Reporting, job, verify_change
from tests.support import ROOT, said


def writing(name, value):
    file = f"open(os.environ['REVIEWBOT_OUTPUT'] + '/{name}', 'w')"
    return {"run.py": f"import os\n{file}.write({json.dumps(value)!r})"}


def verdicts(report):
    return [claim.verdict for claim in report.claims if claim.settled_by]


GPT2 = count_flops("gpt2", "8").flops
FLOPS = job(
    "flops", command=None, adapter="adapter.py", models=["gpt2"], seq_lens=["8"], trace=False
) | {"adapter.py": "def flops(config, seq_lens):\n    import formula\n    return formula.count()"}


def formula(factor):
    return {"formula.py": f"def count(): return {GPT2} * {factor}"}


@pytest.mark.parametrize(
    ("base", "head", "status"),
    [
        (formula(1), formula(1.01), "failed"),
        (formula(1.1), formula(1.1), "passed"),
        (formula(1.1), formula(1.05), "passed"),
        ({}, formula(1), "passed"),
        ({}, formula(0.5), "failed"),
        (formula(1), {"formula.py": "def count(): raise NotImplementedError"}, "skipped"),
        (formula(1), {"formula.py": "def count(): return float('nan')"}, "error"),
        (formula(1), formula(2) | {"adapter.py": f"def flops(*_): return {GPT2}"}, "failed"),
    ],
)
@pytest.mark.long
def test_flops_fails_only_for_what_the_change_made_worse(repo, base, head, status):
    assert verify_change(repo, FLOPS | base, head).runs[0].status == status


def test_the_megatron_adapter_loads_only_what_the_function_uses(repo):
    files = job(
        "flops", command=None, adapter="megatron-lm", models=["Qwen3-0.6B"], seq_lens=["8x2"]
    ) | {
        "megatron/training/training.py": """
            import a_gpu_library
            from .helpers import width as hidden
            def num_floating_point_operations(args, batch_size):
                return hidden(args) * batch_size + (args.some_new_feature or 0)
        """,
        "megatron/training/helpers.py": "K = 3\ndef width(args): return K * args.hidden_size",
    }
    assert "6,144 FLOPs" in verify_change(repo, files, {}).runs[0].details[0]


def golden(*values):
    steps = {str(step): value for step, value in enumerate(values, 1)}
    return {
        "lm loss": {"start_step": 1, "end_step": len(values), "step_interval": 1, "values": steps}
    }


GOLDEN = job("golden", golden="golden.json") | {"golden.json": json.dumps(golden(4, 3, 2))}


def test_a_golden_that_the_change_moves_is_reported_and_vouches_for_nothing(repo):
    head = writing("m.json", golden(4, 3, 1)) | {"golden.json": json.dumps(golden(4, 3, 1))}
    report = verify_change(repo, GOLDEN, head, description="The loss matches the golden values.")
    assert report.runs[0].status == "passed"
    assert "most at step 3: 2 to 1 (50.00%)" in report.runs[0].details[0]
    assert verdicts(report) == ["unverified"]


@pytest.mark.parametrize(
    ("head", "status", "verdict"),
    [
        (writing("m.json", golden(4, 3, "nan")), "failed", "refuted"),
        (writing("m.json", golden(4, 3)), "failed", "unverified"),
        ({"run.py": "print('no metrics')"}, "error", "unverified"),
        ({"run.py": "raise MemoryError"}, "error", "unverified"),
    ],
)
def test_an_error_refutes_nothing(repo, head, status, verdict):
    report = verify_change(repo, GOLDEN, head, description="The loss matches the golden values.")
    assert (report.runs[0].status, verdicts(report)) == (status, [verdict])


@pytest.mark.long
def test_golden_checks_and_same_output_read_tensorboard_events(repo):
    script = """
        import os
        from tensorboard.summary import Writer
        writer = Writer(os.environ["REVIEWBOT_OUTPUT"])
        for step in (1, 2):
            writer.add_scalar("loss", {} / step, step)
        writer.close()
    """
    jobs = [job("golden", "limit", checks=['data["loss"]["2"] < 0.6']), job("same-output")]
    settings = {".reviewbot.toml": "".join(each[".reviewbot.toml"] for each in jobs)}
    report = verify_change(
        repo, settings | {"run.py": script.format(1)}, {"run.py": script.format(2)}
    )
    assert "does not hold: the value is 1" in report.runs[0].summary
    assert "`loss.1` is `1.0` at base and `2.0` at head" in report.runs[1].summary


def test_the_interval_is_students():
    ratio = paired_ratio([2.0, 4.0, 8.0], [1.0, 1.0, 1.0])
    assert (ratio.estimate, ratio.high) == pytest.approx((4, 4 * 2 ** (9.925 / 3**0.5)))


def timed(*seconds):
    """Three runs of each side. The base takes a second, and the head these times in turn."""
    times = {f"base {n}": 1.0 for n in (1, 2, 3)}
    times |= {f"head {n}": seconds[n % len(seconds)] for n in (1, 2, 3)}
    return Reporting(**{k: {"timing.json": json.dumps({"seconds": [v]})} for k, v in times.items()})


@pytest.mark.parametrize(
    ("head", "claim", "status", "verdict"),
    [
        (timed(0.5, 0.501), "Training is 2x faster.", "passed", "verified"),
        (timed(0.9, 0.901), "Training is 2x faster.", "passed", "refuted"),
        (timed(0.9, 0.901), "Training is 2x faster on GB200.", "passed", "unverified"),
        (timed(1.03, 1.0301), "Training is 3% slower.", "passed", "verified"),
        (timed(0.999, 1.001), "Training is 3% slower.", "passed", "unverified"),
        (timed(0.5, 0.501), "Training is 3% slower.", "passed", "unverified"),
        (timed(0.5, 0.5), "Training is 1.0x as fast.", "passed", "unverified"),
        (timed(3, 3.001), "Training is at least 2x slower.", "failed", "unverified"),
        (timed(0.7, 1.2), "Training is 5% faster.", "skipped", "unverified"),
    ],
)
def test_speed(repo, head, claim, status, verdict):
    report = verify_change(
        repo, job("speed", repeats=3, warm_up=0), {}, runner=head, description=claim
    )
    assert (report.runs[0].status, verdicts(report)) == (status, [verdict])
    assert ("Inconclusive" in report.runs[0].summary) == (status == "skipped")


@pytest.mark.long
def test_the_probe_trains_on_a_cpu_and_omits_mfu(repo, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    config = {"config.json": (ROOT / "fixtures/demo/trainer/config.json").read_text()}
    settings = job("mfu", command=None, model="config.json", seq_lens="16x5,8", steps=2, warm_up=1)
    [run] = verify_change(repo, settings | config, {}).runs
    assert run.status == "passed"
    assert "tokens/s" in run.summary and "No MFU: it ran on a CPU" in run.summary


@pytest.mark.parametrize(
    ("keys", "seconds", "claim", "status", "verdict"),
    [
        ({}, 0.1, "H100: 37% MFU", "passed", "verified"),
        ({}, 0.1, "H100: 60% MFU", "passed", "refuted"),
        ({}, 0.1, "B200: 60% MFU", "passed", "unverified"),
        ({"min_mfu": 0.4}, 0.1, "H100: 37% MFU", "failed", "verified"),
        ({}, 0.001, "H100: 37% MFU", "error", "unverified"),
    ],
)
def test_mfu_from_reported_times_and_the_gpus_name(repo, keys, seconds, claim, status, verdict):
    files = job("mfu", model="Qwen3-0.6B", seq_lens="607x16", warm_up=1, **keys)
    timing = {"timing.json": json.dumps({"seconds": [9, seconds]})}
    runner = Reporting(Measurements(gpus=("NVIDIA H100 80GB HBM3",)), training=timing)
    report = verify_change(
        repo, files, {}, runner=runner, description=f"Qwen3-0.6B on one {claim}."
    )
    assert (report.runs[0].status, verdicts(report)) == (status, [verdict])
    assert ("MFU 37.17%" in report.runs[0].summary) == (status != "error")


def console(*milliseconds):
    line = " iteration {}/ 9 | elapsed time per iteration (ms): {:.1f} | lm loss: 2.0E+00 |\n"
    return "".join(line.format(*each) for each in enumerate(milliseconds, 1))


@pytest.mark.parametrize(
    ("output", "said"),
    [
        (console(9000, 100).encode(), "MFU 37.17%"),
        ({"log.csv": "step,step_time_ms\n0,9000\n1,100\n"}, "MFU 37.17%"),
        ({"timing.json": "[9, 0.1]"}, "MFU 37.17%"),
        ({"log.csv": "step,time\n0,9\n1,9.1\n"}, "none of its metrics is known as"),
        ({"log.csv": "step,step_time\n0,9\n1,nan\n"}, "no time"),
    ],
)
def test_mfu_from_any_metric_file(repo, output, said):
    files = job("mfu", model="Qwen3-0.6B", seq_lens="607x16", warm_up=1)
    runner = Reporting(Measurements(gpus=("NVIDIA H100 80GB HBM3",)), training=output)
    assert said in verify_change(repo, files, {}, runner=runner).runs[0].summary


def test_speed_from_a_console_log(repo):
    logs = {
        f"{side} {n}": {"train.log": console(9000, time, time)}
        for side, time in (("base", 100), ("head", 200))
        for n in (1, 2, 3)
    }
    [run] = verify_change(
        repo, job("speed", repeats=3, warm_up=0), {}, runner=Reporting(**logs)
    ).runs
    assert (run.status, "0.1 s at base and 0.2 s at head" in run.details[0]) == ("failed", True)


TESTS = job("tests", command=None, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}) | {
    "pytest.ini": "[pytest]\naddopts = -x"
}
OLD = "def test_old(): assert 0\ndef test_ok(): pass\n"


@pytest.mark.long
def test_new_failures_are_told_from_old_ones_across_a_rename(repo):
    new = OLD + "class TestMore:\n    def test_new(self): 1 / 0\n"
    report = verify_change(
        repo,
        TESTS | {"tests/test_a.py": OLD + "#" * 200},
        {"tests/test_a.py": None, "tests/test_b.py": new + "#" * 200},
    )
    [run] = report.runs
    assert run.summary.startswith(
        "1 new failure. First, `tests/test_b.py::TestMore::test_new`: `ZeroDiv"
    )
    assert "1 passed, 1 failed, 1 failed at the base too" in run.details[0]


@pytest.mark.parametrize(
    ("head", "status", "verdict"),
    [
        (OLD + "# edited", "passed", "unverified"),
        ("def test_a(): pass\ndef test_b(): pass", "passed", "verified"),
        ("def test_a(): pass\ndef test_b(): assert 0", "failed", "refuted"),
        ("import pytest\npytest.importorskip('absent')", "skipped", "unverified"),
    ],
)
@pytest.mark.long
def test_test_results(repo, head, status, verdict):
    report = verify_change(
        repo, TESTS | {"test_a.py": OLD}, {"test_a.py": head}, description="2 tests pass."
    )
    assert (report.runs[0].status, verdicts(report)) == (status, [verdict])


def test_a_static_finding_gets_the_real_error_from_cis_directory(repo):
    base = TESTS | {"configs/a.json": "{}", "tests/run.sh": 'cd "$(dirname "$0")"\npytest unit\n'}
    head = {
        "tests/unit/test_path.py": "def test_it():\n    open('configs/a.json')\n",
        "tests/unit/test_name.py": "value = missing_name\n",
    }
    report = verify_change(repo, base, head, select=["path-anchoring", "undefined-name"])
    told = {finding.rule: said(finding) for finding in report.findings}
    assert (
        "Reproduced: `tests/unit/test_path.py::test_it` fails with `FileNotFoundError"
        in told["path-anchoring"]
    )
    assert "fails with `NameError: name 'missing_name'" in told["undefined-name"]
