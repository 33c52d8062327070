"""Where a change may not waive its own blockers, as under the App."""

import pytest

WAIVER = "# reviewbot: ignore[undefined-name] set by the launcher\n"


@pytest.mark.parametrize(
    ("base", "head", "is_waived"),
    [
        (f"rank = 0\n\n{WAIVER}print(rank)\n", f"\n{WAIVER}print(rank)\n", True),
        (f"rank = 0\n{WAIVER}print(rank)\n", f"{WAIVER}print(rank)\n", True),
        ("rank = 0\nprint(rank)\n", f"{WAIVER}print(rank)\n", False),
        (f"{WAIVER}print(1)\n", f"{WAIVER}print(rank)\nprint(1)\n", False),
        (f"{WAIVER}rank = 0\nprint(rank)\n", f"{WAIVER}print(rank)\n", False),
    ],
)
def test_only_a_waiver_that_stood_over_the_line_at_base_counts(repo, base, head, is_waived):
    findings = repo.review_change(
        "undefined-name", {"a.py": base}, {"a.py": head}, may_waive_blockers=False
    )
    assert len(findings) == (not is_waived)
    assert len(repo.review("undefined-name").waived) == 1
