import pytest

from reviewbot.engine.review import Request
from reviewbot.engine.verify import verify
from reviewbot.rule import PullRequest
from reviewbot.runs.differences import Comparison
from reviewbot.runs.kinds.same_output import _differences
from tests.runs.jobs import Reporting, job, verify_change
from tests.support import said


def compared(repo, keys, base, head):
    runner = Reporting(base=base.encode(), head=head.encode())
    return verify_change(repo, job("same-output", **keys), {}, runner=runner)


def console(second, loss):
    fields = f"elapsed time per iteration (ms): {second}.5 | lm loss: {loss:E} |"
    return f" [2026-01-01 10:00:{second}] iteration 1/ 9 | {fields}\n"


@pytest.mark.parametrize(
    ("keys", "base", "head", "difference"),
    [
        ({}, "a\nloss 1.50", "a\nloss 1.5", None),
        (
            {},
            "a\nloss 1.50",
            "a\nloss 1.51",
            "line 2 is `loss 1.50` at base and `loss 1.51` at head",
        ),
        ({}, "a", "a\nb", "line 2 is absent at base"),
        ({}, console(10, 2), console(11, 2), None),
        ({}, console(10, 2), console(11, 3), "`lm loss.1` is `2.0` at base and `3.0` at head"),
        ({"rtol": 0.01}, "loss 1.50", "loss 1.51", None),
        ({"rtol": 0.5}, "step 10", "step 11", "line 1"),
        ({"ignore_text": ["^took .*"]}, "took 1\na", "a", None),
        ({}, '{"a": 1, "b": [2]}', '{"b": [2.0], "a": 1}', None),
        (
            {"atol": 0.1},
            '{"loss": {"1": 2, "2": 1}}',
            '{"loss": {"1": 2.05, "2": 1.2}}',
            "`loss.2` is `1`",
        ),
        (
            {"ignore_keys": ["time*"]},
            '{"x": {"timer": 1}, "y": 1}',
            '{"x": {"timer": 2}, "y": 1}',
            None,
        ),
        ({}, '{"a": 1}', '{"a": true}', "`a`"),
        ({}, '{"a": NaN}', '{"a": NaN}', "`nan`"),
        ({}, "\0\n", "\0\r", "the bytes of `stdout` differ"),
    ],
)
def test_comparison(repo, keys, base, head, difference):
    report = compared(repo, keys, base, head)
    assert report.runs[0].status == ("failed" if difference else "passed")
    assert [difference in said(finding) for finding in report.findings] == [True] * bool(difference)


@pytest.mark.parametrize(
    ("name", "base", "head", "difference"),
    [
        ("a.csv", "step,lr,time\n1,1e-05,9\n", "lr,step,time\r\n0.0000101,1.0,7\r\n", None),
        ("a.tsv", "step\tloss\n1\t2.5\n", "step\tloss\n1\t3\n", "`loss.1` is `2.5` at base"),
        ("a.csv", "id,text\n100,yes\n", "id,text\n101,yes\n", "`id.1` is `100`"),
        ("a.csv", "id,text\n1,yes\n", "id,text\n1,no\n", "`text.1` is `yes`"),
        ("a.csv", "a,b\n1,2\n", "a,b\n1,2,3\n", "line 2"),
        ("a.jsonl", '{"a": NaN, "time": 1}\n{"a": 2}', '{"time": 5, "a": NaN}\n{"a": 2.01}', None),
        ("stdout", '{"a": "x 1.50 at 9"}\n' * 2, '{"a": "x 1.51 at 7"}\n' * 2, None),
        ("a.jsonl", '{"a": 1}\n' * 2, '{"a": 1}\n' * 3, "`a.3` is absent at base"),
    ],
)
def test_tables_are_compared_by_value(name, base, head, difference):
    comparison = Comparison(0.02, 0, ["time"], [r" at \d"])
    found = _differences(comparison, {name: base.encode()}, {name: head.encode()})
    assert [difference in each for each in found] == [True] * bool(difference)


def test_files_are_compared_instead_of_what_is_printed(repo):
    script = """
        import os, time
        print(time.time())
        open(os.environ["REVIEWBOT_OUTPUT"] + "/out.txt", "w").write(os.getcwd())
    """
    [run] = verify_change(repo, job("same-output") | {"run.py": script}, {}).runs
    assert (run.status, run.summary) == ("passed", "Base and head give the same `out.txt`.")


@pytest.mark.parametrize(
    ("stream", "keys", "verdict"),
    [(1, {}, "unverified"), (2, {}, "unverified"), (1, {"ignore_text": ["at .*"]}, "verified")],
)
def test_a_log_that_differs_fails_no_job_and_verifies_no_claim(repo, stream, keys, verdict):
    script = f"echo started >$REVIEWBOT_OUTPUT/log.txt; echo at $(cat stamp) >&{stream}"
    base = job("same-output", command=["sh", "-c", script], **keys) | {"stamp": "1"}
    head = {"stamp": "2"}
    report = verify_change(repo, base, head, description="Behaviour is unchanged.")
    [claim] = report.claims
    assert (report.runs[0].status, claim.verdict) == ("passed", verdict)
    assert ("`at 1` at base and `at 2` at head" in claim.reason) == (verdict == "unverified")


@pytest.mark.parametrize(
    ("path", "verdict"),
    [("tracked.dat", "unverified"), ("new.sh", "unverified"), ("checkpoint.dat", "verified")],
)
def test_nothing_is_verified_without_a_file_that_was_left_out(repo, path, verdict):
    filtered = {".gitattributes": "*.dat filter=crypt\n*.sh filter=crypt", "tracked.dat": "1"}
    repo.commit(job("same-output") | filtered)
    repo.git("config", "filter.crypt.clean", "cat")
    repo.write({path: "22", "notes.txt": "edited"})
    described = PullRequest(body="Behaviour is unchanged.")
    request = Request(
        repo=repo.path, base="HEAD", offline=True, select=["claim"], pull_request=described
    )
    [claim] = verify(request, Reporting(base=b"1", head=b"1")).claims
    assert claim.verdict == verdict
    assert (path in claim.reason and "`git add`" in claim.reason) == (verdict == "unverified")


@pytest.mark.parametrize("output", ["", '{"loss": []}', '{"time": 1}', "took 1"])
def test_no_output_proves_nothing(repo, output):
    keys = {"ignore_keys": ["time"], "ignore_text": ["took .*"]}
    assert compared(repo, keys, output, output).runs[0].status == "error"


@pytest.mark.parametrize(
    "shape", ['{{"loss": [2.0, {}]}}', '{{"loss": {{"2": {}, "1": 2.0}}}}', "1: 2.0\n2: {}"]
)
@pytest.mark.parametrize(
    ("at_base", "head", "status", "verdict", "says"),
    [
        ([1.5], 1.5, "passed", "verified", "give the same"),
        ([1.5], 1.56, "passed", "unverified", "1.56` at head. No noise was measured"),
        ([1.5, 1.5], 1.51, "passed", "unverified", "beyond the noise of 2 runs"),
        ([1.5, 1.52], 1.51, "passed", "verified", "within the noise of 2 runs"),
        ([1.5, 1.52], 1.56, "passed", "unverified", "beyond the noise"),
        ([1.5, 1.52], 3.0, "failed", "refuted", "differ in 1 place"),
        ([1.5, 3.5], 3.0, "failed", "unverified", "within the noise"),
    ],
)
def test_a_tolerance_does_not_show_that_nothing_changed(
    repo, shape, at_base, head, status, verdict, says
):
    outputs = dict(zip(["base", "base 2"], at_base, strict=False)) | {"head": head}
    runner = Reporting(**{name: shape.format(value).encode() for name, value in outputs.items()})
    files = job("same-output", rtol=0.05, base_runs=len(at_base))
    report = verify_change(repo, files, {}, runner=runner, description="No numerical change.")
    [claim] = report.claims
    assert (report.runs[0].status, claim.verdict, says in claim.reason) == (status, verdict, True)


def test_the_noise_of_one_value_excuses_no_other(repo):
    runner = Reporting(
        **{
            "base": b'{"a": 100.0, "loss": 2.0}',
            "base 2": b'{"a": 104.0, "loss": 2.0}',
            "head": b'{"a": 102.0, "loss": 2.08}',
        }
    )
    files = job("same-output", rtol=0.05, base_runs=2)
    report = verify_change(repo, files, {}, runner=runner, description="Outputs are identical.")
    assert (report.runs[0].status, report.claims[0].verdict) == ("passed", "unverified")


def test_the_largest_difference_is_stated(repo):
    [run] = compared(repo, {"rtol": 0.05}, "[0, 2.0, 1.0]", "[0, 2.001, 1.04]").runs
    assert (run.status, run.summary.endswith("Numbers differ by up to 4%.")) == ("passed", True)
