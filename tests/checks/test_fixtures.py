"""Every case under fixtures/<rule>/ is a test of that rule."""

import pytest

from fixtures.build import build, git, read_case
from reviewbot.engine.catalogue import built_in_rules
from reviewbot.engine.fix import review_and_fix
from reviewbot.engine.review import Request, review
from reviewbot.rule import PullRequest
from tests.support import ROOT, said

RULES = built_in_rules()
CASES = sorted(
    file.parent for file in ROOT.glob("fixtures/*/*/case.toml") if file.parts[-3] != "demo"
)


def name_of(case):
    return f"{case.parent.name}/{case.name}"


def request_for(case, out, head):
    return Request(
        repo=build(case, out),
        base="main",
        head=head,
        select=[case.parent.name],
        offline=True,
        pull_request=PullRequest(
            body=read_case(case).get("description"), labels=read_case(case).get("labels")
        ),
        submodule_sources=[out / each["name"] for each in read_case(case).get("submodule", [])],
    )


def assert_matches(actual, expected, text_of):
    assert [each.path for each in actual] == [each.get("path") for each in expected], actual
    for found, wanted in zip(actual, expected, strict=True):
        fields = {key: value for key, value in wanted.items() if key != "says"}
        assert {key: getattr(found, key) for key in fields} == fields
        for phrase in wanted.get("says", []):
            assert phrase in text_of(found)


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_case_gives_exactly_the_expected_findings(case, tmp_path):
    report = review(request_for(case, tmp_path, "change"))
    spec = read_case(case)
    assert_matches(report.not_checked, spec.get("not_checked", []), lambda gap: gap.reason)
    assert_matches(report.findings, spec.get("finding", []), said)
    assert all(finding.evidence for finding in report.findings)


@pytest.mark.parametrize("case", [c for c in CASES if (c / "fixed").is_dir()], ids=name_of)
def test_fix_gives_the_expected_files_and_is_idempotent(case, tmp_path):
    request = request_for(case, tmp_path, None)
    review_and_fix(request)
    fixed = case / "fixed"
    expected = {f.relative_to(fixed).as_posix(): f for f in fixed.rglob("*") if f.is_file()}
    assert set(git(request.repo, "diff", "--name-only").splitlines()) == set(expected)
    for path, file in expected.items():
        assert (request.repo / path).read_bytes() == file.read_bytes()
    assert review_and_fix(request).applied == []


# Jobs have their own example, which really trains, and the model has its scripts.
# Those left out need a run or a model, and have their cases in tests/runs and tests/ai.
@pytest.mark.parametrize(
    "rule", sorted(RULES.keys() - {"rerun", "unproven-fix", "untested-lines", "ai"})
)
def test_rule_has_a_case_that_fires_and_one_that_does_not(rule):
    fires = {"finding" in read_case(case) for case in CASES if case.parent.name == rule}
    assert fires == {True, False}
