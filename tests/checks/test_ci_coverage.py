import pytest

from reviewbot.rule import PullRequest
from tests.support import said

WORKFLOW = ".github/workflows/cicd-main.yml"
NEMO_RL = {
    ".reviewbot.toml": "packs = ['nemo-rl']",
    WORKFLOW: "# CI:L0 CI:L1",
    "tests/functional/L1_A.sh": "run_test fast tests/functional/a.sh\ntime tests/functional/b.sh",
    "nemo_rl/a.py": "def f():\n    return 1",
}
MEGATRON = {
    ".reviewbot.toml": "packs = ['megatron-lm']",
    WORKFLOW: "# Run functional tests",
    "tests/test_utils/recipes/a.yaml": """
        - test_case: [night]
          scope: [nightly, mr-github-broken]
        - test_case: [full]
          scope: [mr, mr-github]
        - test_case: [slim]
          scope: [mr-github, mr-github-slim]
    """,
}


def review(repo, base, head, *labels):
    return repo.review_change("ci-coverage", base, head, pull_request=PullRequest(labels=labels))


@pytest.mark.parametrize(
    ("paths", "label", "wanted"),
    [
        (["tests/functional/b.sh", "nemo_rl/b.py"], "Documentation", ["CI:L1"]),
        (["tests/functional/b.sh"], "CI:Lfast", ["CI:L1"]),
        (["tests/functional/a.sh", "tests/functional/L1_A.sh"], "CI:Lfast", []),
        (["tests/functional/b.sh"], "CI:L2", []),
        (["tests/functional/b.sh"], "Skip CICD", []),
        (["tests/functional/in_no_lane.sh", "docs/a.md"], "CI:docs", []),
        (["uv.lock"], "CI:Lfast", ["CI:L0"]),
    ],
)
def test_nemo_rl(repo, paths, label, wanted):
    assert [f.symbol for f in review(repo, NEMO_RL, dict.fromkeys(paths, "x"), label)] == wanted


def test_megatron_asks_only_for_tests_that_the_label_would_add(repo):
    cases = "tests/functional_tests/test_cases/gpt"
    head = {f"{cases}/{name}/model_config.yaml": "a: 1" for name in ("night", "full", "slim")}
    (found,) = review(repo, MEGATRON, head, "Run tests")
    assert f"touches `{cases}/full/model_config.yaml`." in said(found)


@pytest.mark.parametrize(
    ("body", "findings"), [('"""Doc."""\n    return 1  # one', 0), ("return 2", 1)]
)
def test_only_a_change_of_code_needs_tests(repo, body, findings):
    assert len(review(repo, NEMO_RL, {"nemo_rl/a.py": f"def f():\n    {body}"})) == findings


def test_an_entry_lapses_when_its_workflow_drops_the_labels(repo):
    assert review(repo, NEMO_RL | {WORKFLOW: "# other"}, {"nemo_rl/b.py": "x"}) == ()


def test_it_stands_down_when_labels_are_unknown(repo):
    repo.commit(NEMO_RL)
    repo.commit({"nemo_rl/b.py": "x"})
    report = repo.review("ci-coverage")
    assert (report.findings, [each.rule for each in report.not_applicable]) == ((), ["ci-coverage"])


def test_an_entry_whose_source_is_missing_is_named(repo):
    repo.commit({".reviewbot.toml": "packs = ['nemo-rl']"})
    repo.commit({"nemo_rl/a.py": "a = 1"})
    report = repo.review("ci-coverage", pull_request=PullRequest(labels=()))
    assert report.findings == ()
    assert "`CI:L0` is not asked for" in report.checked[0].details[0]


@pytest.mark.parametrize(
    ("path", "labels", "rules"),
    [
        ("nemo_rl/b.py", [], ["ci-coverage"]),
        ("docs/a.md", [], ["ci-label"]),
        ("tests/functional/b.sh", ["CI:L0", "CI:docs"], ["ci-coverage", "ci-label"]),
    ],
)
def test_a_missing_label_is_not_told_again_by_the_convention(repo, path, labels, rules):
    repo.commit(NEMO_RL)
    repo.commit({path: "x = 1\n"})
    report = repo.review("ci-coverage", "ci-label", pull_request=PullRequest(labels=labels))
    assert [finding.rule for finding in report.findings] == rules
