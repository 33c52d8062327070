import pytest

from reviewbot.claims.statements.performance import promise_of_speed, shows_figures
from reviewbot.rule import PullRequest


@pytest.mark.parametrize(
    ("text", "promises"),
    [
        ("perf: speed up the refit", True),
        ("Improves decode throughput by fusing two kernels.", True),
        ("This reduces the step time.", True),
        ("It is not faster, only simpler.", False),
        ("Speed up the unit tests.", False),
        ("Fail faster on a bad config.", False),
        ("Adds `faster` as a mode, and installs accelerate.", False),
        ("<!-- Is it faster? Say so. -->\n- [ ] The change is faster", False),
    ],
)
def test_promises(text, promises):
    assert bool(promise_of_speed(text)) is promises


@pytest.mark.parametrize(
    ("text", "shows"),
    [
        ("About 20% faster.", True),
        ("```\nelapsed time per iteration (ms): 412.3\n```", True),
        ("| run | rate |\n|---|---|\n| main | 812 |", True),
        ("![curve](curve.png)", True),
        ("Faster on Qwen3-32B with 8 H100, 80 GB each. Fixes #12.", False),
        ("1. Better throughput\n\n14 passed in 3.2s", False),
        ("<!-- for example, 10% -->", False),
    ],
)
def test_figures(text, shows):
    assert shows_figures(text) is shows


@pytest.mark.parametrize(("path", "notes"), [("hot/a.py", 1), ("hot/a.md", 0), ("cold.py", 0)])
def test_only_sensitive_code_is_asked_about(repo, path, notes):
    settings = {".reviewbot.toml": '[rules.perf-evidence]\npaths = ["/hot/"]'}
    said = PullRequest(title="Make sampling faster", body="")
    found = repo.review_change("perf-evidence", settings, {path: "x = 1"}, pull_request=said)
    assert len(found) == notes
