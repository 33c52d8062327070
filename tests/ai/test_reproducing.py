"""Running the test that comes with a model's finding."""

import pytest

from reviewbot.ai import AiAccess
from reviewbot.cli.reviewing import exit_status
from reviewbot.render.text import render_text
from reviewbot.runs.local import LocalRunner
from reviewbot.runs.results import Trial
from reviewbot.runs.sandbox import Sandbox
from tests.ai.change import BASE, HEAD, brief, cite, commit, edit, proposal, review, step, written
from tests.ai.messages import answer, results, stands, use
from tests.runs.jobs import job, verify_change
from tests.runs.suite import suite_job
from tests.support import said
from tests.support.programs import needs_bwrap

FAILS = """\
from metrics import mean_loss

def test_padding():
    assert mean_loss([2.0, 0.0], [1, 0]) == 2.0
"""
PASSES = FAILS.replace("== 2.0", "== 1.0")


def verified(repo, base=None, head=None, **options):
    files = BASE | suite_job() | (base or {})
    return verify_change(repo, files, HEAD | (head or {}), select=["ai"], ai=AiAccess(), **options)


def run_test(source, edits=None, **fields):
    edits = [edit()] if edits is None else edits
    test = written(source, **fields)
    return use(("run_test", {"test": test, "path": "metrics.py", "line": 3, "edits": edits}))


def test_it_tries_again_and_the_finding_is_reproduced_with_its_test_and_patch(repo, api):
    found = proposal(run=2, edits=[], is_only_suspected=True)
    api.script(run_test(f"import absent\n{FAILS}"), run_test(FAILS, stand_ins=["absent"]))
    api.script(answer(findings=[found]), stands(60))
    report = verified(repo)
    [(first, _)], [(second, _)] = map(results, api.requests[1:3])
    assert first.startswith("Run 1: inconclusive. 7 are left.\nAt the head its import stops")
    assert second.startswith("Run 2: reproduced.")

    [finding] = report.findings
    assert (finding.proof, finding.severity, exit_status(report, "note")) == (
        "reproduced",
        "warning",
        0,
    )
    assert finding.evidence[3].text == (
        "Reproduced. At the head `test_padding` fails with `assert 1.0 == 2.0`. It runs "
        "`metrics.py:3`. With the patch it passes. At the base it passes. It has stand-ins for "
        "`absent`."
    )
    assert [action.edits[0].new for action in finding.actions] == [edit()["new"], FAILS]
    assert "and reproduced by a test" in render_text(report)
    assert "With the patch it passes" in brief(api.requests[-1])
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.long
def test_a_setting_lets_only_reproduced_findings_block(repo, api):
    other = proposal(location=cite(line=2, quote="total = sum(loss"), steps=[step()])
    api.script(answer(findings=[proposal(test=written(FAILS)), other]), stands(), stands())
    settings = suite_job()[".reviewbot.toml"] + "[ai]\nblock-reproduced = true\n"
    report = verified(repo, {".reviewbot.toml": settings})
    assert [(each.severity, each.proof) for each in report.findings] == [
        ("blocker", "reproduced"),
        ("warning", "argued"),
    ]
    assert exit_status(report, "blocker") == 1


@pytest.mark.parametrize(
    ("source", "fields", "cause"),
    [
        ("def test_a(): from metrics import absent", {}, "`test_a` stops with `ImportError"),
        ("def test_a(): raise MemoryError", {}, "`test_a` stops with `MemoryError"),
        ("import metrics\ndef test_a(): assert 0", {}, "was not seen to run `metrics.py:3`"),
        (FAILS.replace("== 2.0", "== 3"), {}, "With the patch `test_padding` stops with `assert"),
        (FAILS, {"edits": []}, "no patch with which it could pass"),
        (FAILS.replace("[2.0, 0.0], [1, 0]) == 2.0", "[], []) == 0"), {}, "fails at the base too"),
        (f"{FAILS}    assert 'max' in open('metrics.py').read()", {}, "reads the source as text"),
        (
            FAILS.replace("assert", "import os; assert os.path.exists('x') or os.mkdir('x') or"),
            {},
            "did not fail when it was run again",
        ),
        (
            f"{FAILS}def test_b(monkeypatch): monkeypatch.setattr('metrics.mean_loss', len)\n",
            {},
            "stands in for `metrics.mean_loss`, which is code under review",
        ),
        (
            f"import sys\nsys.modules['metrics'] = sys\n{FAILS}",
            {},
            "stands in for `metrics`, which is code under review",
        ),
    ],
    ids=range(10),
)
@pytest.mark.long
def test_anything_less_is_only_argued(repo, api, source, fields, cause):
    api.script(answer(findings=[proposal(test=written(source), **fields)]), stands())
    [finding] = verified(repo).findings
    assert (finding.proof, finding.experiment) == ("argued", None)
    assert cause in finding.actions[1].text


@pytest.mark.long
def test_a_test_of_new_code_need_not_apply_to_the_base(repo, api):
    base = {"metrics.py": BASE["metrics.py"].replace("mean_loss", "average")}
    api.script(answer(findings=[proposal(test=written(FAILS))]), stands())
    [finding] = verified(repo, base).findings
    assert (finding.proof, "does not apply to the base" in said(finding)) == ("reproduced", True)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"test": written(PASSES)}, "test passed"), ({"is_only_suspected": True}, "only suspected")],
)
def test_what_its_own_test_does_not_bear_out_is_dropped_and_listed(repo, api, fields, cause):
    api.script(answer(findings=[proposal(**fields)]))
    report = verified(repo)
    [drop] = report.ai.drops
    assert (report.findings, drop.cause, drop.path, drop.line) == ((), cause, "metrics.py", 3)


def test_the_challenge_is_shown_a_passing_test_that_was_left_out(repo, api):
    commit(repo)
    api.script(run_test(PASSES), answer(findings=[proposal()]), stands())
    review(repo, run_test=lambda *_: Trial("passed", []))
    assert PASSES in brief(api.requests[-1]).partition("It passes at the head")[2]


def test_of_two_findings_on_a_line_the_reproduced_one_stays(repo, api):
    commit(repo)
    api.script(answer(findings=[proposal(), proposal(test=written(FAILS))]), stands())
    [finding] = review(repo, run_test=lambda *_: Trial("reproduced", [])).findings
    assert finding.proof == "reproduced"


@pytest.mark.long
def test_a_run_shows_nothing_of_another_line(repo, api):
    found = proposal(run=1, location=cite("train.py", 3, 'print("loss per token"'))
    api.script(run_test(FAILS), answer(findings=[found]), stands())
    assert "was not seen to run `train.py:3`" in said(verified(repo).findings[0])


def test_a_stand_in_can_be_a_base_a_decorator_and_an_annotation(repo, api):
    uses = "from ray.util import Actor, remote\n@remote(num_gpus=1)\nclass Worker(Actor):\n"
    uses += "    def run(self, queue: Actor | None = None): return 1\nassert Worker().run() == 1\n"
    api.script(run_test(uses + PASSES, stand_ins=["ray"]), answer(findings=[]))
    verified(repo)
    assert results(api.requests[1])[0][0].startswith("Run 1: passed.")


REFUSED = "import inspect\ninspect.getsource({})\n"


def test_runs_are_capped_and_a_refused_test_is_no_run(repo, api):
    api.script(run_test(REFUSED), run_test(PASSES), run_test(FAILS), answer(findings=[]))
    verified(repo, {".reviewbot.toml": suite_job()[".reviewbot.toml"] + "[ai]\nmax-runs = 1\n"})
    refused, run, late = (results(each)[0][0] for each in api.requests[1:])
    assert refused.startswith("Run 1: not run. 1 are left.")
    assert (run.startswith("Run 2: passed."), "`ai.max-runs` was reached" in late) == (True, True)


def test_refusals_have_a_cap_of_their_own(repo, api, monkeypatch):
    monkeypatch.setattr("reviewbot.ai.lab._MOST_REFUSALS", 2)
    api.script(*(run_test(REFUSED.format(n)) for n in range(3)), answer(findings=[]))
    verified(repo)
    assert "2 tests were refused" in results(api.requests[3])[0][0]


def test_with_no_tests_job_and_under_check_nothing_is_run(repo, api, tmp_path):
    test = written(f"open({str(tmp_path / 'ran')!r}, 'w')\n{FAILS}")
    api.script(*[answer(findings=[proposal(test=test)]), stands()])
    [finding] = verified(repo, job("same-output", paths=["/other/"])).findings
    commit(repo, base=suite_job())
    assert review(repo).findings[0].actions == finding.actions
    assert ("It was not run." in said(finding), (tmp_path / "ran").exists()) == (True, False)
    assert all(tool["name"] != "run_test" for tool in api.requests[0]["tools"])


@needs_bwrap
def test_it_sees_neither_the_machine_nor_the_key_nor_a_withheld_file(repo, api, tmp_path):
    (outside := tmp_path / "outside").touch()
    paths = [str(outside), ".env", ".git"]
    seen = f"[*map(os.path.exists, {paths}), 'ANTHROPIC_API_KEY' in os.environ]"
    api.script(run_test(f"import os\ndef test_a(): raise ValueError({seen})"), answer(findings=[]))
    verified(repo, {".env": "A=1\n"}, runner=LocalRunner(Sandbox()))
    assert "ValueError: [False, False, False, False]" in results(api.requests[1])[0][0]


@pytest.mark.long
def test_it_may_use_two_ranks_of_emulated_cuda(repo, api):
    source = """\
import torch
def test_sum():
    torch.distributed.init_process_group("nccl")
    torch.distributed.all_reduce(total := torch.ones(1, device="cuda"))
    assert total.item() == 2
"""
    api.script(run_test(source, ranks=2, cuda=True), answer(findings=[]))
    verified(repo)
    assert results(api.requests[1])[0][0].startswith("Run 1: passed.")
