import json

import pytest

from reviewbot.repo.edits import apply_edits
from tests.support import said

PATH = "case/golden_values.json"
GATE = {".reviewbot.toml": "[rules.golden-values]\ngate = 'gate.py'"}


def golden(**metrics):
    def entry(values):
        steps = dict(enumerate(values, 1))
        return {"start_step": 1, "end_step": len(values), "step_interval": 1, "values": steps}

    return json.dumps({name: entry(values) for name, values in metrics.items()}, indent=1)


def review(repo, before, after, base=None, head=None):
    sides = ({PATH: before} | (base or {}), {PATH: after} | (head or {}))
    return repo.review_change("golden-values", *sides)


def test_a_lost_value_comes_before_new_and_old_ones(repo):
    before = golden(time=["nan", 1], loss=[2, 1])
    lost, old = review(repo, before, golden(time=["nan", 1], zeros=["inf", 1], loss=[2, "nan"]))
    assert lost.summary == "`loss` was finite and is now NaN at step 2."
    assert "`zeros` is infinite at step 1" in said(lost)
    assert not any(action.edits for action in lost.actions)
    assert (lost.severity, old.severity) == ("blocker", "note")


@pytest.mark.parametrize(("head", "severity"), [({}, "note"), ({"gate.py": ""}, "blocker")])
def test_old_placeholders_block_once_the_head_has_the_gate(repo, head, severity):
    (found,) = review(repo, golden(time=["nan", 1]), golden(time=["nan", 2]), GATE, head)
    assert (found.severity, found.origin) == (severity, "made-stale")


@pytest.mark.parametrize(
    ("metric", "missing", "head", "severity"),
    [
        ("time", [50], {}, "note"),
        ("time", [50], {"gate.py": ""}, "blocker"),
        ("time", [50, 51, 52], {}, "blocker"),
        ("time", [0], {}, "note"),
        ("time", [0], {"gate.py": ""}, "blocker"),
        ("time", [0, 1, 2, 3], {}, "blocker"),
        ("loss", [0], {}, "blocker"),
        ("time", [199], {}, "blocker"),
        ("loss", [50], {}, "blocker"),
    ],
)
def test_a_first_or_stray_timing_is_a_note(repo, metric, missing, head, severity):
    after = ["nan" if index in missing else 1 for index in range(200)]
    (found,) = review(repo, golden(**{metric: [1] * 200}), golden(**{metric: after}), GATE, head)
    assert found.severity == severity


@pytest.mark.parametrize(("base", "findings"), [({}, 0), (GATE | {"gate.py": ""}, 1)])
def test_a_move_matters_only_to_the_gate(repo, base, findings):
    text = golden(time=["nan", 1])
    assert len(review(repo, text, None, base, {"b/golden_values.json": text})) == findings


def test_the_fix_drops_only_warm_up_timings(repo):
    text = golden(loss=["nan", 1], time=["nan", 0.5], step_time=["nan", "nan", 1])
    (found,) = review(repo, golden(other=[1]), text)
    expected = json.loads(text)
    expected["time"] |= {"start_step": 2, "values": {"2": 0.5}}
    assert apply_edits(text, found.actions[0].edits) == json.dumps(expected, indent=1)
    assert "record the file again" in found.actions[1].text


@pytest.mark.parametrize("text", ["", "{}", "<<<<<<< ours\n{}", '{"loss": null}'])
def test_a_file_that_becomes_unusable(repo, text):
    (found,) = review(repo, golden(loss=[1]), text)
    assert (found.symbol, found.severity) == ("malformed", "blocker")


def test_a_header_is_judged_only_where_the_change_breaks_it(repo):
    good = golden(loss=[3, 2])
    short = good.replace('"end_step": 2', '"end_step": 50')
    (found,) = review(repo, good, short)
    assert found.summary == "`loss` ends at step 2, but `end_step` is 50."
    assert review(repo, short, short.replace(": 3", ": 4")) == ()


def test_the_setting_names_the_files_for_both_rules(repo):
    repo.commit(
        {
            ".reviewbot.toml": "[rules.golden-values]\nfiles = ['ref.json']",
            "ref.json": golden(loss=[2, 1]),
        }
    )
    repo.commit({"ref.json": golden(loss=[3, "nan"]), PATH: ""})
    findings = repo.review("golden-values", "golden-drift").findings
    assert [(f.rule, f.path) for f in findings] == [
        ("golden-values", "ref.json"),
        ("golden-drift", "ref.json"),
    ]


def test_a_file_in_lfs_is_admitted(repo):
    repo.commit()
    repo.commit({PATH: "version https://git-lfs.github.com/spec/v1\n"})
    report = repo.review("golden-values")
    assert (report.findings, [gap.path for gap in report.not_checked]) == ((), [PATH])


NAMED = {".reviewbot.toml": "[rules.golden-values]\nfiles = ['ref.*']"}


@pytest.mark.parametrize("rule", ["golden-values", "golden-drift"])
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("ref.csv", "name,age\nAda,@\n"),
        ("ref.csv", "step,loss\n1,@\n1,7\n"),
        ("ref.jsonl", '{"loss": @}\n{"loss": 1}\n'),
        ("ref.json", '{"loss": @}\n{"loss": 1}\n'),
        ("ref.json", '{"loss": "about @"}'),
        ("ref.json", '{"loss": [@,]}'),
        ("ref.npy", "\0@"),
    ],
)
def test_a_named_file_that_cannot_be_read_is_not_checked(repo, rule, path, text):
    repo.commit(NAMED | {path: text.replace("@", "2")})
    repo.commit({path: text.replace("@", "3")})
    report = repo.review(rule)
    assert (report.findings, [gap.path for gap in report.not_checked]) == ((), [path])


def test_a_new_file_in_another_format_or_a_link_is_no_blocker(repo):
    repo.commit(NAMED)
    (repo.path / "ref.json").symlink_to("elsewhere.json")
    repo.commit({"ref.csv": "step,loss\n1,nan\n1,2\n"})
    report = repo.review("golden-values")
    assert report.findings == ()
    assert sorted(gap.path for gap in report.not_checked) == ["ref.csv", "ref.json"]


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.jsonl", '{"step": 0, "loss": 4, "mfu": null}\n{"step": 1, "loss": @}\n', 2),
        ("a.json", '{"0": {"loss": 4},\n"1": {\n"loss": @},\n"alloc": 81.9}', 3),
        ("a.json", '{"log_history": [{"loss": 4, "step": 0},\n{"step": 1,\n"loss": @}]}', 3),
        ("a.csv", '"Step","run-@ - loss","run-@ - loss__MIN"\n"0","4","4"\n"1","@","@"\n', 3),
        ("a.txt", "# ngpu: 8\n# step loss\n0 4\n1 @\n", 4),
        ("a.log", "starting\n iteration 1/ 2 | loss: @ |\n", 2),
    ],
)
def test_a_golden_in_any_format_is_found_and_judged(repo, name, text, line):
    def recorded(loss):
        repo.commit({f"tests/golden_values/llama/{name}": text.replace("@", loss)})

    recorded("2")
    recorded("3")
    (note,) = repo.review("golden-values", "golden-drift").findings
    assert "`loss` moves by up to 50% at step 1 (2 to 3)" in note.summary
    recorded("NaN")
    (lost,) = repo.review("golden-values", "golden-drift").findings
    assert lost.summary == "`loss` was finite and is now NaN at step 1."
    assert note.line == lost.line == line


def test_the_drift_from_a_broken_base_is_unknown(repo):
    repo.commit({PATH: "{"})
    repo.commit({PATH: golden(loss=[1])})
    assert [gap.rule for gap in repo.review("golden-values", "golden-drift").not_checked] == [
        "golden-drift"
    ]


def test_a_large_refresh_is_one_note_with_the_worst_loss_first(repo):
    def files(scale):
        return {
            f"{n:03}/golden_values.json": golden(
                time=[1 + scale * (200 - n)], loss=[1, 1000 + scale * n]
            )
            for n in range(200)
        }

    (note,) = repo.review_change("golden-drift", files(0), files(1))
    assert "Of 200 refreshed" in note.summary
    assert "`loss` moves by up to 19.9% at step 2" in note.summary
    assert [step.place.path[:3] for step in note.evidence[:4]] == ["199", "199", "198", "197"]
    assert "190 more files" in note.evidence[-1].text


def test_placeholders_are_notes_and_hide_no_fault(repo):
    nan = "nan"
    resumed = golden(loss=[nan, nan, 2, 1], time=[nan, nan, nan, 1])
    sides = {
        "note_resumed": (None, resumed),
        "note_moved": (golden(zeros=[nan, 1, 1]), golden(zeros=[1, nan, 1])),
        "note_skipped": (None, golden(zeros=[nan, nan, 1, 1])),
        "blocker_late": (None, golden(zeros=[1, 1, nan, 1])),
        "note_interval": (None, golden(time=[nan, 1] * 3 + [nan])),
        "blocker_thinned": (golden(time=[1] * 6), golden(time=[nan, 1] * 3)),
        "blocker_stopped": (None, golden(time=[nan, 1] * 3 + [nan] * 2)),
        "blocker_was_whole": (golden(loss=[4, 3, 2, 1], time=[1] * 4), resumed),
        "blocker_timed": (None, golden(loss=[nan, nan, 2, 1], time=[nan, 1, 1, 1])),
        "blocker_first": (None, golden(loss=[nan, 1], time=[nan, 1])),
        "blocker_more": (golden(zeros=[nan, 1, 1]), golden(zeros=[nan, nan, 1])),
        "blocker_moved": (golden(loss=[nan, 1, 1]), golden(loss=[1, nan, 1])),
        "blocker_mixed": (golden(time=[1, 1]), golden(time=[nan, 1], zeros=[1, nan])),
    }
    base, head = (
        {f"{name}/golden_values.json": pair[side] for name, pair in sides.items() if pair[side]}
        for side in (0, 1)
    )
    found = repo.review_change("golden-values", base, head)
    new = {f.path.partition("/")[0]: f for f in found if f.origin == "introduced"}
    assert {n: f.severity for n, f in new.items()} == {n: n.partition("_")[0] for n in sides}
    assert new["blocker_mixed"].summary == "`zeros` is NaN at step 2."
