import pytest

from reviewbot.repo.edits import apply_edits
from tests.support import said

RULE = "stale-gate"
WORKER = """\
def step(cfg, out):
    # Packing breaks the count.
    if not cfg.packing.enabled:
        out["token_count"] = count()
    return out
"""
LIFTED = 'def step(cfg, out):\n    out["token_count"] = count()\n    return out\n'
DRIVER = """\
def report(config, out):
    packed = config["packing"].get("enabled")
    if "token_count" in out and not packed:
        show(out)
"""
BASE = {"worker.py": WORKER, "driver.py": DRIVER}


def test_names_the_commit_and_removes_the_gate(repo):
    repo.commit({"README.md": "Trainer\n"})
    origin = repo.commit(BASE, "Report token counts")
    (finding,) = repo.review_change(
        RULE, {"driver.py": "\n\nX = 1\n" + DRIVER}, {"worker.py": LIFTED}
    )
    assert (finding.path, finding.line) == ("driver.py", 4)
    assert finding.evidence[0].place.commit == origin
    assert "Report token counts" in said(finding)
    assert "Packing breaks the count" in said(finding)
    assert apply_edits("X = 1\n" + DRIVER, finding.actions[0].edits) == (
        'X = 1\ndef report(config, out):\n    if "token_count" in out:\n        show(out)\n'
    )


@pytest.mark.parametrize(
    "guard",
    ["if cfg.packing.enabled:\n        return", "assert not cfg.packing.enabled, 'unsupported'"],
)
def test_leftover_in_another_form(repo, guard):
    body = '    show(out["token_count"])\n'
    driver = f"def report(cfg, out):\n    {guard}\n{body}"
    (finding,) = repo.review_change(RULE, {**BASE, "driver.py": driver}, {"worker.py": LIFTED})
    assert apply_edits(driver, finding.actions[0].edits) == f"def report(cfg, out):\n{body}"


def test_working_tree_with_a_renamed_leftover(repo):
    repo.commit(BASE)
    repo.write({"worker.py": LIFTED, "driver.py": None, "report.py": DRIVER})
    assert [f.path for f in repo.review(RULE, base="HEAD", head=None).findings] == ["report.py"]


@pytest.mark.parametrize(
    "head",
    [
        {"worker.py": LIFTED, "caller.py": "if not cfg.packing.enabled:\n    step(cfg, out)\n"},
        {"worker.py": WORKER.replace("not cfg.packing.enabled", "can_count(cfg)")},
        {"worker.py": LIFTED.replace("step", "count_tokens")},
        {"worker.py": LIFTED, "driver.py": "def report(config, out):\n    show(out)\n"},
    ],
    ids=["moved", "reworded", "function deleted", "both deleted"],
)
def test_quiet_unless_only_the_guard_is_deleted(repo, head):
    assert repo.review_change(RULE, BASE, head) == ()


@pytest.mark.parametrize(
    "base",
    [
        {"driver.py": DRIVER.replace("token_count", "padding_share")},
        {"driver.py": DRIVER.replace("not packed", "packed")},
        {"driver.py": DRIVER.replace('"packing"', '"dynamic"')},
        {"driver.py": DRIVER + "    else:\n        show_packed(out)\n"},
        {"feature.py": "if cfg.packing.enabled:\n    pack()\n" * 3},
    ],
    ids=["other work", "opposite", "other setting", "two ways", "feature commit"],
)
def test_quiet_where_the_other_gate_is_unrelated(repo, base):
    assert repo.review_change(RULE, BASE | base, {"worker.py": LIFTED}) == ()


def test_quiet_where_the_other_gate_is_from_another_commit(repo):
    repo.commit({"driver.py": DRIVER})
    assert repo.review_change(RULE, BASE, {"worker.py": LIFTED}) == ()


def test_quiet_where_an_older_gate_reads_the_same_as_the_deleted_one(repo):
    repo.commit({"driver.py": WORKER.replace("def step", "def report")})
    assert repo.review_change(RULE, {"worker.py": WORKER}, {"worker.py": LIFTED}) == ()


@pytest.mark.parametrize("setting_is_older", [True, False])
def test_opt_in_guards_are_a_pair_only_on_an_older_setting(repo, setting_is_older):
    repo.commit({"a.py": "packing = None\n" if setting_is_older else ""})
    base = {path: text.replace("not ", "") for path, text in BASE.items()}
    assert len(repo.review_change(RULE, base, {"worker.py": LIFTED})) == setting_is_older


def test_quiet_where_the_other_gate_is_in_the_same_function(repo):
    other = '    if not cfg.packing.enabled:\n        show(out["token_count"])\n    return out'
    base, head = ({"worker.py": text.replace("    return out", other)} for text in (WORKER, LIFTED))
    base["worker.py"] = base["worker.py"].replace("if not", "if out and not", 1)
    assert repo.review_change(RULE, base, head) == ()


def test_an_optional_step_that_goes_with_its_guard_leaves_no_twin(repo):
    repo.commit({"a.py": "packing = None\n"})
    base = {path: text.replace("not ", "") for path, text in BASE.items()}
    found = repo.review_change(RULE, base, {"worker.py": "def step(cfg, out):\n    pass\n"})
    assert [each.symbol for each in found] == ["token_count"]  # only that nothing sets it now


def test_a_step_that_stays_under_a_second_guard_is_not_set_free(repo):
    repo.commit({"a.py": "packing = None\n"})
    base = {path: text.replace("not ", "") for path, text in BASE.items()}
    once = base["worker.py"]
    early = (
        "    if out:\n        if cfg.packing.enabled:\n            out['token_count'] = count()\n"
    )
    twice = once.replace("    #", early + "        return out\n    #")
    assert repo.review_change(RULE, base | {"worker.py": twice}, {"worker.py": once}) == ()


@pytest.mark.parametrize("cut", [["--depth=2"], ["--bare", "--filter=blob:none"]])
def test_missing_history_is_admitted(repo, tmp_path, cut):
    repo.commit(BASE)
    repo.commit({"worker.py": "import os\n" + WORKER})
    repo.commit({"worker.py": "import os\n" + LIFTED})
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = tmp_path / "clone"
    repo.git("clone", "--quiet", *cut, repo.path.as_uri(), clone)
    repo.git("-C", clone, "archive", "--output", tmp_path / "head.tar", "HEAD")
    repo.git("-C", clone, "archive", "--output", tmp_path / "base.tar", "HEAD~1")
    report = repo.review(RULE, repo=clone)
    (gap,) = report.not_checked
    assert report.findings == ()
    assert ("shallow" if len(cut) == 1 else "history cannot be read") in gap.reason


def test_a_configured_ignore_revs_file_need_not_exist(repo):
    repo.git("config", "blame.ignoreRevsFile", ".absent")
    assert len(repo.review_change(RULE, BASE, {"worker.py": LIFTED})) == 1


@pytest.mark.parametrize(
    ("work", "also", "fires"),
    [
        ("log_flops()", "", True),
        ("compute_reward()", "", False),
        ("log_flops()", "n = cfg.packing\n", False),
    ],
)
def test_a_shared_word_ties_a_pair_that_came_alone(repo, work, also, fires):
    guarded = "def f(cfg):\n    if cfg.packing:\n        return\n    {}\n".format
    base = {"a.py": guarded("compute_flops()"), "b.py": guarded(work) + also}
    found = repo.review_change(RULE, base, {"a.py": "def f(cfg):\n    compute_flops()\n"})
    assert len(found) == fires
