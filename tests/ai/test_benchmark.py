"""The benchmark's own arithmetic and guards. A scripted model says nothing about real quality."""

import json

import pytest

from benchmarks.ai_quality.__main__ import main
from benchmarks.cases import read_cases
from tests.ai import change
from tests.ai.change import cite, proposal, step
from tests.ai.messages import Failure, answer, stands
from tests.support import ROOT


@pytest.fixture
def commits(repo):
    """The base, a change with two faults, their fix, and a harmless change."""
    return [
        repo.commit(change.BASE | {"seeds.py": "SEED_OFFSET = 1\n"}),
        repo.commit(change.HEAD | {"seeds.py": "SEED_OFFSET = 0\n", "log.py": "INTERVAL = 10\n"}),
        repo.commit(change.BASE | {"seeds.py": "SEED_OFFSET = 1\n"}),
        repo.commit({"log.py": "INTERVAL = 20\n"}),
    ]


@pytest.fixture
def benchmark(commits, tmp_path, capsys):
    """Runs it on a faulty case and an ordinary one. `fault` overrides the first label."""

    def run(*options, **fault):
        loss = {"path": "metrics.py", "lines": [2, 3], "kind": "metric", "fixed_by": commits[2]}
        seed = {"path": "seeds.py", "lines": [1, 1], "kind": "rng", "fixed_by": commits[3]}
        usual = {"repository": "https://example.com/team/repo.git"}
        tables = [
            ("case", usual | {"name": "faulty", "base": commits[0], "head": commits[1]}),
            ("case.fault", loss | fault),
            ("case.fault", seed),
            ("case", usual | {"name": "ordinary", "base": commits[2], "head": commits[3]}),
        ]
        rows = (
            row
            for name, fields in tables
            for row in (f"[[{name}]]", *(f"{k} = {json.dumps(v)}" for k, v in fields.items()))
        )
        (cases := tmp_path / "cases.toml").write_text("\n".join(rows))
        files = tmp_path, "--cases", cases, "--out", tmp_path / "out"
        return main([*map(str, files), *options]), *capsys.readouterr()

    return run


@pytest.mark.long
def test_only_what_was_judged_counts_and_nothing_is_asked_twice(api, benchmark, tmp_path):
    place = {"path": "log.py", "line": 1, "quote": "INTERVAL = 20"}
    idle = proposal(summary="Rare.", location=cite(**place), steps=[step(**place)], edits=[])
    misquoted = proposal(location=cite(quote="return total / count"))
    api.script(answer(findings=[proposal(), misquoted]), stands())
    api.script(answer(findings=[idle]), stands())
    status, shown, _ = benchmark()
    assert (status, "Still to judge, and so not counted as true: 2" in shown) == (0, True)
    assert "Faults reported: 0 of 2" in shown

    verdicts = json.loads((file := tmp_path / "out/verdicts.json").read_text())
    for verdict, is_worth_saying in zip(verdicts, (True, False), strict=True):
        verdict.update(is_true=True, is_worth_saying=is_worth_saying, can_be_imported=True)
    file.write_text(json.dumps(verdicts))
    assert benchmark()[1].splitlines()[2:-1] == [
        "Faults reported: 1 of 2 (50%)",
        "Findings that are true: 2 of 2 (100%)",
        "Reproduced, of the warnings whose code imports: 0 of 2 (0%)",
        "Worth saying, of the findings on ordinary commits: 0 of 1 (0%)",
        "Ordinary commits with no finding: 0 of 1 (0%)",
        "Proposals dropped: 1 of 3 (33%)",
        "  false citation: 1",
        "Requests for a review: median 2, most 2",
        "Tokens read for a review: median 2,000, most 2,000",
        "Tokens written for a review: median 200, most 200",
    ]
    assert len(api.requests) == 4


@pytest.mark.long
def test_a_case_that_the_api_refuses_is_not_kept(api, benchmark, tmp_path):
    api.script(Failure(401))
    status, _, error = benchmark()
    assert (status, "refused the key" in error) == (2, True)
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"path": "absent.py"}, "the head has no absent.py"),
        ({"lines": [2, 99]}, "is not a range of the lines"),
        ({"fixed_by": "a" * 40}, "It must be a whole, recent clone"),
    ],
)
def test_a_label_that_does_not_fit_is_refused(benchmark, fault, message):
    status, _, error = benchmark("--check-labels", **fault)
    assert (status, message in error) == (2, True)


def test_the_shipped_cases():
    cases = read_cases(ROOT / "benchmarks/ai_quality/cases.toml")
    assert (sum(len(each.fault) for each in cases), sum(not e.fault for e in cases)) == (30, 15)
