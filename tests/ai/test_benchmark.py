"""The benchmark's own arithmetic and guards. A scripted model says nothing about real quality."""

import json
import subprocess
import sys

import pytest

from benchmarks.ai_quality.__main__ import main
from benchmarks.ai_quality.cases import Case, Label, read_cases, require_fit
from benchmarks.ai_quality.judging import matched
from benchmarks.ai_quality.running import Outcome, run_case
from reviewbot.errors import ReviewError
from tests.ai import change
from tests.ai.change import cite, proposal, step
from tests.ai.messages import Failure, answer, reply, stands, text
from tests.support import ROOT

URL = "https://example.com/team/repo.git"
PRICES = ("--prices", 10, 20, 1, 50)


@pytest.fixture
def commits(repo):
    """The base, a change with two faults, their fix, and two harmless changes."""
    return [
        repo.commit(change.BASE | {"seeds.py": "SEED_OFFSET = 1\n"}),
        repo.commit(change.HEAD | {"seeds.py": "SEED_OFFSET = 0\n", "log.py": "INTERVAL = 10\n"}),
        repo.commit(change.BASE | {"seeds.py": "SEED_OFFSET = 1\n"}),
        repo.commit({"log.py": "INTERVAL = 20\n"}),
        repo.commit({"log.py": "INTERVAL = 30\n"}),
    ]


def label(commits, **fields):
    usual = {"path": "metrics.py", "lines": [2, 3], "category": "metric", "summary": "Padding."}
    return usual | {"fixed_by": commits[2]} | fields


def case(name, base, head, *faults):
    return {"name": name, "repository": URL, "base": base, "head": head, "fault": faults}


def write_cases(folder, *cases):
    def table(head, fields):
        return [head, *(f"{k} = {json.dumps(v)}" for k, v in fields.items() if k != "fault")]

    lines = []
    for each in cases:
        lines += table("[[case]]", each)
        for fault in each["fault"]:
            lines += table("[[case.fault]]", fault)
    (folder / "cases.toml").write_text("\n".join(lines))


def arguments(folder, *options):
    files = [folder, "--cases", folder / "cases.toml", "--out", folder / "out"]
    return [str(each) for each in (*files, *options)]


def script(*given):
    command = [sys.executable, "-m", "benchmarks.ai_quality", *arguments(*given)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


@pytest.fixture
def benchmark(capsys):
    """As `script`, but in this process, since the SDK takes seconds to import."""

    def run(*given):
        status = main(arguments(*given))
        return subprocess.CompletedProcess(given, status, *capsys.readouterr())

    return run


def table_and_figures(done):
    """Without the seconds, and the closing hint."""
    table, figures = done.stdout.split("\n\n")
    rows = [row.split() for row in table.splitlines()[1:]]
    assert all(float(row[-1]) >= 0 for row in rows)
    return [" ".join(row[:-1]) for row in rows], figures.splitlines()[:-1]


def test_the_figures_of_a_model_that_hits_misses_and_invents(api, commits, benchmark, tmp_path):
    seed = label(commits, path="seeds.py", lines=[1, 1], category="rng")
    write_cases(
        tmp_path,
        case("faulty", *commits[:2], label(commits), seed),
        case("clean", *commits[2:4]),
        case("refused", *commits[3:5]),
    )
    place = {"path": "log.py", "line": 1, "quote": "INTERVAL = 10"}
    invented = proposal(summary="Rare.", location=cite(**place), steps=[step(**place)], edits=[])
    misquoted = proposal(location=cite(quote="return total / count"))
    cached = {"cache_creation_input_tokens": 2000, "cache_read_input_tokens": 30_000}
    proposed = reply(text({"findings": [proposal(), invented, misquoted]}), usage=cached)
    api.script(proposed, stands(), stands(), answer(findings=[]), reply(stop_reason="refusal"))

    first = script(tmp_path, "--model", "chosen", *PRICES)

    assert first.returncode == 1, first.stderr
    assert {request["model"] for request in api.requests} == {"chosen"}
    rows, figures = table_and_figures(first)
    assert rows == [
        "faulty yes 2 1 1 1 3,000 2,000 30,000 300 0.1150 0",
        "clean yes 0 0 0 0 1,000 0 0 100 0.0150 0",
        "refused no 0 0 0 0 1,000 0 0 100 0.0150 0",
    ]
    tokens = "5,000 input, 2,000 cache_write, 30,000 cache_read, 500 output tokens"
    assert figures == [
        "Model: chosen",
        "Cases checked: 2 of 3 (67%)",
        "  refused is left out, with 0 labelled and 0 found: the model refused",
        "Recall: 1 of 2 (50%)",
        "  metric: 1 of 1 (100%)",
        "  rng: 0 of 1 (0%)",
        "Precision, lower bound: 1 of 2 (50%)",
        "Precision after verdicts: unknown, with 1 still to judge",
        "Quiet where no fault is known: 1 of 1 (100%)",
        "Proposals dropped: 1 of 3 (33%)",
        "  false citation: 1",
        f"Cost: 0.1450 for {tokens}",
        f"Paid in this run: 0.1450 for {tokens}",
    ]

    file = tmp_path / "out/verdicts.json"
    unmatched, hit = json.loads(file.read_text())
    assert (unmatched["place"], unmatched["label"], hit["label"]) == ("log.py:1", None, "Padding.")
    file.write_text(json.dumps([unmatched | {"is_true": True}, hit]))
    again = benchmark(tmp_path, "--model", "chosen", "--case", "faulty")

    assert (again.returncode, len(api.requests)) == (0, 5)
    rows, figures = table_and_figures(again)
    assert rows == ["faulty yes 2 1 1 1 3,000 2,000 30,000 300 3"]
    assert "Precision after verdicts: 2 of 2 (100%)" in figures
    assert figures[-2:] == [
        "Cost: 3,000 input, 2,000 cache_write, 30,000 cache_read, 300 output tokens",
        "Paid in this run: 0 input, 0 cache_write, 0 cache_read, 0 output tokens",
    ]

    file.write_text(json.dumps([each | {"is_true": False} for each in (unmatched, hit)]))
    _, figures = table_and_figures(benchmark(tmp_path, "--rescore"))
    assert {"Recall: 0 of 2 (0%)", "Precision after verdicts: 0 of 2 (0%)"} <= set(figures)

    file.write_text(slip := json.dumps([unmatched | {"is_true": "maybe"}]))
    refused = benchmark(tmp_path, "--rescore")
    assert (refused.returncode, file.read_text()) == (2, slip)
    assert "is_true" in refused.stderr


def test_an_outage_before_the_challenge_is_not_quiet(api, commits, tmp_path):
    api.script(answer(findings=[proposal()]), Failure(401))
    outcome = run_case(Case(**case("faulty", *commits[:2])), tmp_path, None, None)
    assert (outcome.findings, outcome.dropped) == ((), {"not challenged": 1})
    assert "Anthropic refused the key" in outcome.gaps[0]


def test_nothing_is_sent_without_a_key_or_with_a_misfit(
    api, commits, benchmark, tmp_path, monkeypatch
):
    good = case("good", *commits[:2], label(commits))
    write_cases(tmp_path, good, case("bad", *commits[:2], label(commits, lines=[3, 4])))
    misfit = benchmark(tmp_path)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    keyless = benchmark(tmp_path, "--case", "good")
    only_labels = benchmark(tmp_path, "--case", "good", "--check-labels")

    assert [each.returncode for each in (misfit, keyless, only_labels)] == [2, 2, 0]
    assert misfit.stderr == "bad: metrics.py:3-4 is not a range of that file's lines\n"
    assert keyless.stderr == "ANTHROPIC_API_KEY is not set\n"
    assert only_labels.stdout == "All fit. Cases: 1. Labels: 1.\n"
    assert api.requests == []


def test_every_kind_of_misfit_is_named(commits, tmp_path):
    faults = {
        "gone.py:2-3 is in no file": {"path": "gone.py"},
        "train.py:9-9 is not a range": {"also": [{"path": "train.py", "lines": [9, 9]}]},
        "metrics.py:3-2 is not a range": {"lines": [3, 2]},
        "metrics.py:1-2 holds no changed line": {"lines": [1, 2]},
        "does not come after the head": {"fixed_by": commits[0]},
        "does not touch that file": {"fixed_by": commits[3]},
        f"lacks {'1' * 40}": {"fixed_by": "1" * 40},
    }
    cases = {why: case("it", *commits[:2], label(commits, **each)) for why, each in faults.items()}
    cases["does not come after its base"] = case("it", commits[1], commits[0])
    elsewhere = {"repository": "https://example.com/team/other"}
    cases["git clone --bare https://example.com/team/other "] = case("it", *commits[:2]) | elsewhere
    for why, each in cases.items():
        with pytest.raises(ReviewError, match=why):
            require_fit([Case(**each)], tmp_path)


def test_a_label_takes_one_finding_at_any_of_its_places(api, commits, repo):
    api.script(answer(findings=[proposal()]), stands())
    [found] = change.review(repo, base=commits[0], head=commits[1]).findings
    fault = label(commits, also=[{"path": "train.py", "lines": [3, 3]}])

    def labels(*places):
        findings = [found.model_copy(update={"path": path, "line": line}) for path, line in places]
        named = Case(**case("it", *commits[:2], fault))
        outcome = Outcome(case=named, model="m", seconds=0, gaps=(), findings=findings)
        return [each for each, _ in matched(outcome)]

    assert labels(("metrics.py", 2), ("metrics.py", 3)) == [Label(**fault), None]
    assert labels(("train.py", 2), ("train.py", 3)) == [None, Label(**fault)]
    assert labels(("metrics.py", 1), ("metrics.py", 4), ("log.py", 3)) == [None] * 3


def test_the_shipped_cases_are_those_that_the_manual_counts():
    file = ROOT / "benchmarks/ai_quality/cases.toml"
    cases = read_cases(file)
    faulty, faults = sum(bool(each.fault) for each in cases), sum(len(each.fault) for each in cases)
    counted = f"{faulty} changes with {faults} faults, and {len(cases) - faulty} with none known"
    assert counted in " ".join((ROOT / "CONTRIBUTING.md").read_text().split())
    with pytest.raises(ReviewError, match="no case is named typo"):
        read_cases(file, ["typo"])
