import json

import pytest

from fixtures import build
from reviewbot.engine.history import History
from reviewbot.render.history import history_text
from tests.support import call_cli

USED = "def _scale(x):\n    return x\n\n\nprint(_scale(1))\n"
DEAD = "def _scale(x):\n    return x\n"
PADDING = "".join(f"print({number})\n" for number in range(20))


def replay(repo, *options, last=100):
    return call_cli("replay", "--repo", repo.path, "--last", last, "--offline", *options)


def fates(repo, *options):
    done = replay(repo, "--format", "json", *options)
    assert done.returncode == 0, done.stderr
    return {
        finding["path"]: (fate["status"], fate["commit"])
        for change in json.loads(done.stdout)["changes"]
        for finding, fate in zip(change["report"]["findings"], change["fates"], strict=True)
    }


def test_each_finding_is_followed_to_the_commit_that_removed_it(repo):
    repo.commit({"util.py": USED})
    names = ("mended", "deleted", "moved", "kept", "garbled")
    repo.commit({f"{name}.py": f"{PADDING}print({name})\n" for name in names} | {"util.py": DEAD})
    repo.commit({"moved.py": None, "there.py": f"{PADDING}print(moved)\n"})
    mending = repo.commit({"mended.py": f"{PADDING}mended = 1\nprint(mended)\n"})
    repo.commit({"kept.py": f"print()\n{PADDING}print(kept)\n"})
    # In a file that had no part in the finding.
    using = repo.commit({"user.py": "from util import _scale\n\nprint(_scale(2))\n"})
    deleting = repo.commit({"deleted.py": None})
    repo.commit({"garbled.py": "print(garbled\n"})
    assert fates(repo, "--select", "undefined-name,dead-helper") == {
        "mended.py": ("removed", mending),
        "deleted.py": ("removed", deleting),
        "util.py": ("removed", using),
        "moved.py": ("still-there", None),
        "kept.py": ("still-there", None),
        "garbled.py": ("unknown", None),
    }


def test_only_a_mended_fault_counts_as_fixed(repo, monkeypatch):
    def commit(day, files):
        monkeypatch.setitem(build._ENVIRONMENT, "GIT_COMMITTER_DATE", f"2025-01-{day:02}T12:00:00Z")
        return repo.commit(files)

    def source(name, function="run", end=""):
        return f"def {function}():\n    return {name}{end}\n"

    commit(1, {"home.py": PADDING})
    names = ("soon", "late", "deleted", "cut", "waived", "renamed", "merged")
    brought = commit(1, {f"{name}.py": source(name) for name in names})
    commit(3, {"soon.py": source("1"), "deleted.py": None, "cut.py": "print(1)\n"})
    waiver = "  # reviewbot: ignore[undefined-name] injected"
    moves = {"merged.py": None, "home.py": PADDING + source("merged")}
    moves |= {"renamed.py": source("renamed", "start"), "waived.py": source("waived", end=waiver)}
    commit(4, moves)
    commit(11, {"late.py": source("2")})
    options = "--select", "undefined-name", "--jobs", 1
    result = json.loads(replay(repo, "--format", "json", *options).stdout)
    [change] = (each for each in result["changes"] if each["head"] == brought)
    pairs = zip(change["report"]["findings"], change["fates"], strict=True)
    assert {f["symbol"].split(".")[-1]: (e["fixed"], e["days"], e["path"]) for f, e in pairs} == {
        "soon": (True, 2, None),
        "late": (True, 10, None),
        "deleted": (False, 2, None),
        "cut": (False, 2, None),
        "waived": (False, None, "waived.py"),
        "renamed": (False, None, "renamed.py"),
        "merged": (False, None, "home.py"),
    }
    outcomes = result["summary"]["outcomes"]
    assert [outcomes[key] for key in ("fixed", "median_days", "median_commits")] == [2, 6, 2]
    assert [outcomes[key] for key in ("deleted", "still_there")] == [2, 3]
    ending = history_text(History(summary=result["summary"], changes=())).split("\n\n")[-1]
    assert "Later fixed: 2 of 7, after a median of 6 days and 2 commits." in ending
    assert f"home.py:22, since {brought[:9]}" in ending
    assert "waived.py:2, waived, since" in ending


@pytest.fixture
def history(repo):
    repo.commit({"a.py": "print(1)\n"})
    repo.branch("side")
    repo.commit({"b.py": "print(lost)\n"}, "On the side")
    repo.git("checkout", "--quiet", "main")
    repo.git("merge", "--quiet", "--no-ff", "--message", "Merge @acme/all \x1b[31m", "side")
    message = "Mend\n\nReviewbot-Waive: syntax-error .reviewbot.toml it fails the next review"
    repo.commit({"b.py": "print(2)\n", ".reviewbot.toml": "ignor = []\n"}, message)
    repo.commit({".reviewbot.toml": None}, "Drop the settings")
    return repo


def test_the_json_has_each_first_parent_commit_and_the_totals(history):
    done = replay(history, "--format", "json", "--jobs", 2)
    result = json.loads(done.stdout)
    heads = history.git("rev-list", "--first-parent", "-3", "HEAD").split()
    assert [change["head"] for change in result["changes"]] == heads
    assert "only 3 of the 100" in done.stderr
    failed, clean, merge = result["changes"]
    assert (failed["report"], clean["report"]["findings"]) == (None, [])
    assert "unknown key `ignor`" in failed["error"]
    assert merge["seconds"] > 0
    options = "--base", f"{heads[2]}^", "--head", heads[2], "--offline", "--format", "json"
    assert merge["report"] == json.loads(call_cli("check", *options, cwd=history.path).stdout)
    totals = result["summary"]
    assert (totals["reviewed"], totals["failed"], totals["silent"]) == (2, 1, 1)
    [rule] = totals["rules"]
    assert (rule["rule"], rule["severities"]["blocker"]) == ("undefined-name", 1)
    assert rule["fates"] == {"removed": 1, "still-there": 0, "unknown": 0}


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_readable_forms(history, form):
    text = replay(history, "--format", form, "--select", "undefined-name").stdout
    assert history.git("rev-parse", "HEAD~1")[:9] in text.partition("and 1 commit by")[2][:20]
    assert "Silent on 1 (50%)" in text
    assert text.endswith("Still in the tree: none.\n")
    assert "unknown key" in text
    assert "\x1b" not in text
    assert form == "text" or "`Merge @acme/all" in text


def test_where_nothing_can_be_replayed_it_says_why(repo):
    repo.commit({"a.py": "print(1)\n"})
    assert "has no parent" in replay(repo).stderr
    repo.commit({"a.py": "print(2)\n"})
    done = replay(repo, "--select", "dead-helpr")
    assert (done.returncode, done.stdout) == (2, "")
    assert "Did you mean `dead-helper`?" in done.stderr


def test_a_config_that_is_added_later_does_not_hide_a_fate(repo):
    parent = "defaults: root.yaml\nlr: {}\n".format
    child = "defaults: ../big.yaml\n"
    repo.commit({"root.yaml": "lr: 3\n", "big.yaml": parent(2), "quant/a.yaml": child})
    repo.commit({"big.yaml": parent(1)})
    repo.commit({"quant/b.yaml": child})
    pinning = repo.commit({"quant/a.yaml": f"{child}lr: 2\n"})
    assert fates(repo, "--select", "inherited-config") == {"quant/a.yaml": ("removed", pinning)}
