"""Dependencies, searches, and what the briefing knows already."""

import json

import pytest

from reviewbot.ai import AiAccess
from reviewbot.runs.results import JobResults
from tests.ai.change import brief, commit, gaps, proposal, read, review, search, step
from tests.ai.messages import answer, results, stands, use
from tests.support import call_cli, said

TOKEN = "hf_" + "a1B2" * 9


@pytest.fixture
def environment(tmp_path):
    site = tmp_path / "env/lib/python3.12/site-packages"
    files = {
        "kern/ops.py": f"def average(x):\n    return x  # {TOKEN}\n",
        "kern/login.json": "beyond\n",
        "kern-2.1.dist-info/METADATA": "Name: kern\nVersion: 2.1\n",
        "aaa-1.dist-info/METADATA": "Name: aaa\nVersion: 1\n",
        "broken-1.dist-info/METADATA": "Name: \xff\n",
        "own/plan.py": "beyond = 1\n",  # the repository's `src/own/plan.py`, installed
        "../outside.py": "beyond = 1\n",
    }
    for name, text in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text, encoding="latin-1")
    (site / "kern/out.py").symlink_to("../../outside.py")
    (site / "kern/alias.py").symlink_to("../own/plan.py")
    return tmp_path / "env"


def test_a_dependency_is_read_searched_and_cited_with_its_version(repo, api, environment):
    commit(repo, {"pyproject.toml": '[project]\ndependencies = ["kern>=2.0", "aaa"]\n'})
    cited = step(path="site-packages/kern/ops.py", line=1, quote="def average(x):")
    calls = read("site-packages"), read("site-packages/kern/ops.py")
    api.script(use(*calls, search(r"def \w+", "site-packages/kern", mode="regex")))
    api.script(answer(findings=[proposal(steps=[cited])]), stands())
    options = "--base", "HEAD~1", "--offline", "--select", "ai", "--ai-env", environment
    assert "needs --ai" in call_cli("check", *options, cwd=repo.path).stderr
    [finding] = review(repo, ai=AiAccess(environment=environment)).findings

    assert "kern 2.1; the repository asks for kern>=2.0\naaa 1\n</" in brief(api.requests[0])
    listed, lines, found = (text for text, _ in results(api.requests[1]))
    assert listed == "kern/\nown/"
    assert lines.endswith("1\tdef average(x):\n2\t    return x  # [masked]")
    assert found.endswith("site-packages/kern/ops.py\n  1\tdef average(x):")
    assert "(`site-packages/kern/ops.py:1`)" in said(finding)


def test_nothing_but_the_environments_own_source_is_sent(repo, api, environment):
    base = {"src/own/plan.py": "beyond = 1\n", "requirements.txt": "kern>=1.0.777\n"}
    commit(repo, base, settings='[ai]\nwithhold = ["/src/own/", "requirements.txt"]\n')
    inner = "../outside.py", "kern/out.py", "kern/login.json", "own/plan.py", "kern/alias.py"
    paths = [f"site-packages/{each}" for each in (*inner, "a\0b", "a" * 300)]
    searches = (search("beyo", f"site-packages/{each}") for each in ("kern", "own", ".."))
    false = proposal(steps=[step(path=paths[-1])])
    api.script(use(*map(read, paths), *searches), answer(findings=[false, proposal()]), stands())
    report = review(repo, ai=AiAccess(environment=environment))
    assert [error for _, error in results(api.requests[1])] == [True] * 7 + [False, False, True]
    assert (len(report.findings), gaps(report)) == (1, "")
    for secret in ("beyond =", "beyond\\n", "1.0.777"):
        assert secret not in json.dumps(api.requests)


def test_a_search_by_word_or_regex(repo, api):
    line = "PLAN=takeover" + " and so on" * 9
    base = {".env": line, "open.txt": line.lower(), "login.py": f"login({TOKEN!r})\n"}
    commit(repo, base)
    failing = r"(*LIMIT_MATCH=50)^{}=take(?:.+)+\d"
    patterns = r"len\(\w+\)", "(", r"hf_a\d", failing.format("plan"), failing.format("PLAN")
    api.script(use(search("loss", mode="word"), *(search(e, mode="regex") for e in patterns)))
    api.script(answer(findings=[]))
    review(repo)
    (word, _), (regex, _), bad, guess, visible, withheld = results(api.requests[1])
    assert word.startswith("2 lines in 2 files.")
    assert ("  2 [name]\ttotal = " in word, "len(losses)" in word) == (True, False)
    assert regex.endswith("metrics.py\n  3\treturn total / len(losses)")
    assert (bad[1], visible[1]) == (True, True)
    assert guess == withheld == ("0 lines in 0 files.", False)


def test_the_briefing_holds_callers_configs_untested_lines_and_the_turns(repo, api):
    base = {
        "sub.py": "class Sub:\n    def mean_loss(self): ...\n",
        "tests/test_a.py": "mean_loss([], [])\n",
        "private/use.py": "mean_loss('takeover')\n",
        "base.yaml": "policy:\n  tp: 2\n  pp: 1\nother:\n  seed: 1\n",
        "private/base.yaml": "policy:\n  plan: takeover\n",
    }
    run = "defaults: {}base.yaml\npolicy:\n  tp: 4\n"
    head = {"run.yaml": run.format(""), "secret.yaml": run.format("private/")}
    commit(repo, base, head, '[ai]\nmax-turns = 7\nwithhold = ["/private/"]\n')
    api.script(answer(findings=[]))
    review(repo, run_jobs=lambda *_: JobResults(claims=[], not_exercised="No job ran line 3."))
    told = brief(api.requests[0])
    assert "  sub.py:2\tdef mean_loss(self): ...\n  train.py:3\tprint(" in told
    assert "run.yaml\n  policy.pp: 1\t(base.yaml:3)\n</" in told
    assert "No job ran line 3." in told
    assert "at most 7 turns, and no way to run anything" in told
    assert ("takeover" in told, "test_a" in told) == (False, False)
