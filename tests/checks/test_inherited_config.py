import pytest

from tests.support import said

RULE = "inherited-config"
FAMILY = {
    "root.yaml": "lr: 1\nbatch: 8\ntokens: ${mul:${batch},10}\nname: a",
    "other.yaml": "lr: 5\nbatch: 8\ntokens: ${mul:${batch},10}\nname: a",
    "parent.yaml": "defaults: root.yaml\nlr: 2",
    "child.yaml": "defaults: parent.yaml",
}


@pytest.mark.parametrize(
    ("parent", "change"),
    [
        ("defaults: root.yaml\nlr: 3", "`lr` from `2` to `3`"),
        ("defaults: root.yaml", "`lr` from `2` to `1`"),
        ("defaults: other.yaml", "`lr` from `2` to `5`"),
        ("defaults: root.yaml\nlr: 2\nbatch: 4", "`tokens` from `80` to `40`"),
        ("defaults: root.yaml\nlr: ${oc.env:LR}", "`lr` from `2` to `${oc.env:LR}`"),
    ],
)
def test_a_parent_changes_its_child(repo, parent, change):
    (finding,) = repo.review_change(RULE, FAMILY, {"parent.yaml": parent})
    assert (finding.path, finding.symbol) == ("child.yaml", "parent.yaml")
    assert change in finding.summary


@pytest.mark.parametrize(
    "head",
    [
        {"parent.yaml": "defaults: root.yaml\nlr: 2\nfresh: 1"},
        {"parent.yaml": "defaults: root.yaml\nlr: 2.0\nbatch: 8  # as it was"},
        {"parent.yaml": "defaults: root.yaml", "child.yaml": "defaults: parent.yaml\nx: 1"},
        {
            "parent.yaml": "defaults: root.yaml",
            "root.yaml": FAMILY["root.yaml"].replace("1\n", "2\n"),
        },
    ],
)
def test_quiet(repo, head):
    assert repo.review_change(RULE, FAMILY, head) == ()


def test_a_root_edit_is_one_note_and_hides_no_other_cause(repo):
    base = FAMILY | {f"kin{n}.yaml": "defaults: root.yaml" for n in range(3)}
    head = {
        "root.yaml": FAMILY["root.yaml"].replace("8", "4"),
        "parent.yaml": "defaults: root.yaml",
    }
    child, note = repo.review_change(RULE, base, head)
    assert child.summary == "Untouched `child.yaml` inherits a change of `lr` from `2` to `1`."
    assert (note.severity, note.path, note.line) == ("note", "root.yaml", 2)
    assert "`batch` and `tokens` in 4 untouched configs" in note.summary


def test_tests_are_named_through_children(repo):
    base = FAMILY | {
        ".reviewbot.toml": "[rules.inherited-config]\nsuites = ['*.txt']",
        "leaf.yaml": "defaults: child.yaml",
        "tests/leaf.sh": "run",
        "tests/nightly.txt": "tests/leaf.sh",
        "tests/unrelated.sh": "# child.yaml\nrun my-child.yaml",
    }
    child, leaf = repo.review_change(RULE, base, {"parent.yaml": "defaults: root.yaml"})
    assert "`leaf.sh` uses it through `leaf.yaml`, and is listed in `nightly.txt`" in said(child)
    assert "unrelated" not in said(child)
    assert child.group == leaf.group


@pytest.mark.parametrize(
    ("setting", "severities"),
    [("shared = ['parent.yaml']", ["note"]), ("ignore-keys = ['l*']", [])],
)
def test_settings(repo, setting, severities):
    base = FAMILY | {".reviewbot.toml": f"[rules.inherited-config]\n{setting}"}
    findings = repo.review_change(RULE, base, {"parent.yaml": "defaults: root.yaml"})
    assert [finding.severity for finding in findings] == severities


@pytest.mark.parametrize(
    ("parent", "reason"),
    [("defaults: nowhere.yaml", "not in the repository"), ("defaults: child.yaml", "cycle")],
)
def test_a_broken_chain_is_admitted(repo, parent, reason):
    repo.commit(FAMILY)
    repo.commit({"parent.yaml": parent})
    report = repo.review(RULE)
    assert report.findings == ()
    assert reason in report.not_checked[0].reason


def test_a_parent_edited_in_step_with_the_root_is_routine(repo):
    root = FAMILY["root.yaml"].replace("lr: 1", "lr: 7")
    head = {"root.yaml": root, "parent.yaml": "defaults: root.yaml\nlr: 7"}
    findings = repo.review_change(RULE, FAMILY | {"kin.yaml": "defaults: root.yaml"}, head)
    assert [finding.severity for finding in findings] == ["note"]


@pytest.mark.parametrize(
    ("moved", "phrase"),
    [
        ({}, "which this change deletes"),
        ({"sub/parent.yaml": FAMILY["parent.yaml"]}, "Name `sub/parent.yaml` under `defaults`"),
    ],
)
def test_a_child_loses_its_parent(repo, moved, phrase):
    base = FAMILY | {"grandchild.yaml": "defaults: child.yaml"}
    (finding,) = repo.review_change(RULE, base, {"parent.yaml": None, **moved})
    assert finding.path == "child.yaml"
    assert phrase in said(finding)


def test_a_child_follows_its_renamed_parent(repo):
    head = {"new.yaml": FAMILY["parent.yaml"], "child.yaml": "defaults: new.yaml"}
    assert repo.review_change(RULE, FAMILY, {"parent.yaml": None, **head}) == ()


def test_only_a_config_in_another_folder_is_a_warning(repo):
    base = {
        "root.yaml": "lr: 3\n",
        "perf/big.yaml": "defaults: ../root.yaml\nlr: 2\n",
        "perf/big-fp8.yaml": "defaults: big.yaml\n",
        "quant/small.yaml": "defaults: ../perf/big.yaml\n",
    }
    found = repo.review_change(RULE, base, {"perf/big.yaml": "defaults: ../root.yaml\nlr: 1\n"})
    assert {finding.path: finding.severity for finding in found} == {
        "perf/big-fp8.yaml": "note",
        "quant/small.yaml": "warning",
    }


def test_hydra_configs(repo):
    base = {
        "conf/train.yaml": "defaults:\n  - optim: adam\n  - data: a\n  - _self_\nsteps: 1",
        "conf/optim/adam.yaml": "defaults: [base]\nlr: 1\nstages: [{eps: 1e-8}]",
        "conf/optim/base.yaml": "decay: 0",
        "conf/data/a.yaml": "n: 1",
        "conf/tune.yaml": "defaults: [optim: adam, data: c]",
        "conf/data/c.yaml": "n: 3",
        "conf/eval.yaml": "defaults:\n  - data: b\n  - optional local: b",
        "conf/data/b.yaml": "n: 2",
        "ci/short.yaml": "hydra: {searchpath: [file://conf]}\ndefaults: [train, _self_]",
    }
    head = {
        "conf/optim/adam.yaml": "defaults: [base]\nlr: 2\nstages: [{eps: 1.0e-8}]",
        "conf/train.yaml": base["conf/train.yaml"].replace("1", "9"),
        "conf/data/b.yaml": None,
        "conf/data/c.yaml": "n: 4",
    }
    found = {
        (each.path, each.severity): each.summary for each in repo.review_change(RULE, base, head)
    }
    assert found == {
        ("ci/short.yaml", "warning"): "Untouched `short.yaml` inherits a change of `steps` from "
        "`1` to `9`.",
        ("conf/eval.yaml", "warning"): "`eval.yaml` inherits from `conf/data/b.yaml`, which this "
        "change deletes.",
        ("conf/optim/adam.yaml", "note"): "Editing shared defaults changes `optim.lr` in 2 "
        "untouched configs.",
    }


def test_a_key_that_every_script_overrides_does_not_drift(repo):
    start = "python train.py --config {}.yaml {}\n".format
    base = {
        "train.py": "parser.add_argument('--config')",
        "root.yaml": "lr: 3\n",
        "perf/big.yaml": "defaults: ../root.yaml\nlr: 2\n",
        **{f"{name}.yaml": "defaults: perf/big.yaml\n" for name in ("always", "once", "borrowed")},
        "run.sh": start("always", "lr=9") + start("once", "lr=9") + start("once", ""),
        "tests/smoke.sh": start("borrowed", "lr=9"),
    }
    found = repo.review_change(RULE, base, {"perf/big.yaml": "defaults: ../root.yaml\nlr: 1\n"})
    assert {finding.path for finding in found} == {"once.yaml", "borrowed.yaml"}


@pytest.mark.parametrize(
    ("own", "severities"),
    [
        ("", ["warning"]),
        ("notes = true", ["warning", "note", "note"]),
        ("severity = 'note'", ["note", "note", "note"]),
    ],
)
def test_nemo_rls_pack_leaves_the_notes_out_unless_they_are_asked_for(repo, own, severities):
    settings = {".reviewbot.toml": f"packs = ['nemo-rl']\n[rules.inherited-config]\n{own}"}
    base = FAMILY | settings | {"far/kin.yaml": "defaults: ../parent.yaml"}
    head = {
        "root.yaml": FAMILY["root.yaml"].replace("8", "4"),
        "parent.yaml": "defaults: root.yaml",
    }
    assert [each.severity for each in repo.review_change(RULE, base, head)] == severities
