"""Does a fix's test test the fix?"""

import pytest

from reviewbot.rule import PullRequest
from reviewbot.runs.kinds.tests import record
from reviewbot.runs.kinds.tests.proof import not_collected
from tests.runs.suite import TEST, verify_project

FIXED = {"lib/scale.py": "def scale(x):\n    return 2 * abs(x)\ndef sign(x): return x > 0\n"}


def verify_fix(repo, body, title="fix: scale of negatives"):
    head = FIXED | {"tests/test_scale.py": f"{TEST}\ndef test_new():\n    {body}\n"}
    pull_request = PullRequest(title=title, body="The new test fails on main.")
    return verify_project(
        repo, {}, head, pull_request=pull_request, select=["unproven-fix", "claim"]
    )


@pytest.mark.parametrize(
    ("body", "verdict", "sentence", "rules"),
    [
        ("assert scale(-1) == 2", "verified", "fails without this change, passes with it", []),
        ("assert scale(1) == 2", "refuted", "with and without", ["claim", "unproven-fix"]),
        ("from lib.scale import sign", "unverified", "so it proves nothing", []),
    ],
)
def test_the_new_test_is_run_on_the_old_source(repo, body, verdict, sentence, rules):
    report = verify_fix(repo, body)
    assert sentence in report.runs[0].details[0]
    assert (report.claims[0].verdict, sorted(f.rule for f in report.findings)) == (verdict, rules)


def test_one_failure_on_the_old_source_bears_out_no_claim_about_other_tests(repo):
    new = "def test_real(): assert scale(-1) == 2\ndef test_idle(): assert scale(1) == 2\n"
    verdicts = {
        "The new test `test_real`": "verified",
        "The test `tests/test_scale.py::test_idle`": "refuted",
        "The test `test_absent`": "unverified",
        "Both new tests": "unverified",
        "2 tests": "unverified",
    }
    said = "\n\n".join(f"{which} failed on main." for which in verdicts)
    report = verify_project(repo, {}, FIXED | {"tests/test_scale.py": TEST + new}, description=said)
    assert [claim.verdict for claim in report.claims] == [*verdicts.values()]


@pytest.mark.long
def test_only_a_fix_of_the_source_needs_proof(repo):
    for title in ("Simplify scale", "Fix the flaky test", "Add fixtures"):  # which reuse one run
        report = verify_fix(repo, "assert scale(1) == 2", title)
        assert [finding.rule for finding in report.findings] == ["claim"], title


@pytest.mark.long
def test_a_test_that_needs_an_earlier_one_is_no_proof(repo):
    old = "from lib.scale import scale\nseen = []\ndef test_first(): seen.append(scale(1))\n"
    head = FIXED | {"tests/test_scale.py": old + "def test_new(): assert seen\n"}
    said = "The new test fails on main.\n\nThe integration tests pass.\n\nTests pass on an H100."
    report = verify_project(repo, {"tests/test_scale.py": old}, head, description=said)
    assert [claim.verdict for claim in report.claims] == ["unverified"] * 3


def test_a_deselected_test_still_counts_as_written():
    names = {"a.py": {"test_idle", "test_gpu"}, "unimportable.py": {"test_it"}}
    collected = [record.TestId("a.py", "Suite::test_idle[1]"), record.TestId("unimportable.py")]
    assert not_collected(names, collected) == [("a.py", "test_gpu")]
