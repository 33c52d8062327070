"""The tiny trainer's changes, really trained."""

import pytest

from fixtures.build import build
from reviewbot.engine.review import Request
from reviewbot.engine.verify import verify
from reviewbot.rule import PullRequest
from reviewbot.runs.local import LocalRunner
from tests.support import ROOT, said

pytestmark = pytest.mark.slow


def verify_case(name, out, *jobs):
    case = ROOT / "fixtures/demo" / name
    pull_request = PullRequest(body=(case / "description.md").read_text())
    request = Request(
        repo=build(case, out), base="main", head="change", offline=True, pull_request=pull_request
    )
    return verify(request, LocalRunner(), jobs)


@pytest.mark.long
def test_the_refactor_passes_and_its_claims_are_verified(tmp_path):
    report = verify_case("refactor", tmp_path, "flops", "loss", "same", "tests", "mfu")
    assert [run.status for run in report.runs] == ["passed"] * 5
    assert report.findings == ()
    assert {(claim.job, claim.verdict) for claim in report.claims} == {
        (job, "verified") for job in ("same", "loss", "tests")
    }
    assert all(
        report.head[:9] in claim.reason and "torch" in claim.reason for claim in report.claims
    )


@pytest.mark.parametrize(
    ("case", "job", "says", "verdicts"),
    [
        ("numerics", "loss", "`lm loss`", ["refuted"]),
        ("forgets-gqa", "flops", "`Qwen2.5-7B` at `4096` tokens is 8.2% high", []),
    ],
)
@pytest.mark.long
def test_each_fault_is_caught_by_its_job(tmp_path, case, job, says, verdicts):
    report = verify_case(case, tmp_path, job)
    blocker, *others = report.findings
    assert (blocker.rule, blocker.severity, blocker.symbol) == ("rerun", "blocker", job)
    assert says in said(blocker)
    assert [claim.verdict for claim in report.claims] == verdicts
    assert [finding.rule for finding in others] == ["claim"] * len(verdicts)


@pytest.mark.long
def test_a_broken_test_an_idle_test_and_an_untested_branch(tmp_path):
    told = {each.rule: said(each) for each in verify_case("untested", tmp_path, "tests").findings}
    assert "`assert torch.allclose(" in told["rerun"]
    assert "passes with and without this change" in told["unproven-fix"]
    assert "the branch `if window is not None`" in told["untested-lines"]
