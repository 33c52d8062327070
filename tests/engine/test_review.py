"""Settings, waivers, fingerprints, and what happens when a rule fails."""

from collections import Counter

import pytest

from reviewbot.config import Settings, validate
from reviewbot.config.files import shipped_packs
from reviewbot.engine.catalogue import built_in_rules
from reviewbot.engine.review import Request, review
from reviewbot.errors import ReviewError
from reviewbot.lang.python import module
from reviewbot.lang.python.recent import Recent
from reviewbot.lang.python.syntax import parse
from reviewbot.rule import Round, Rule, Turn
from tests.support import said

UNUSED = "def _unused():\n    return 1\n"
OFF = 'ignore = ["dead-helper"]\n'


def test_a_crashing_rule_is_admitted_and_the_others_run(repo):
    repo.commit()
    repo.commit({"a.py": UNUSED})
    rules = {"crash": Rule("crash", "blocker", "", lambda _: [1 / 0]), **built_in_rules()}
    request = Request(repo=repo.path, base="HEAD~1", head="HEAD", select=["crash", "dead-helper"])
    report = review(request, rules)
    [gap] = report.not_checked
    assert (gap.rule, gap.path) == ("crash", None)
    assert "ZeroDivisionError" in gap.reason
    assert [each.rule for each in report.checked] == ["dead-helper"]
    assert len(report.findings) == 1


def test_a_crash_between_turns_costs_no_other_rule_its_findings(repo):
    def check(_):
        yield Turn(Round.EDITS, "a.py")
        raise KeyError

    repo.commit()
    repo.commit({"a.py": "", "b.py": UNUSED})
    rules = built_in_rules() | {"stale-gate": Rule("stale-gate", "note", "", check)}
    report = review(Request(repo=repo.path, base="HEAD~1", head="HEAD"), rules)
    assert [gap.rule for gap in report.not_checked] == ["stale-gate"]
    assert [finding.symbol for finding in report.findings] == ["_unused"]


@pytest.mark.parametrize(
    ("rules", "parses_at_head"),
    [
        ("dead-helper duplicate-definition stale-gate undefined-name", 1),
        ("broken-import slip misplaced-argument lost-value missing-attribute broken-call", 2),
    ],
)
def test_rules_share_their_parses_where_few_trees_are_kept(
    repo, monkeypatch, rules, parses_at_head
):
    parsed = Counter()

    def counting(path, source):
        parsed[source] += 1
        return parse(path, source)

    base, head = [
        {
            f"{name}.py": f"def {name}(x):\n    if x.{name}_{side}:\n        return {side}\n"
            for name in ("red", "tan", "sky", "ash")
        }
        for side in (1, 2)
    ]
    repo.commit(base)
    repo.commit(head)
    monkeypatch.setattr(module, "parse", counting)
    monkeypatch.setattr(module, "parsed_modules", Recent(110))  # both sides of one file
    repo.review(*rules.split())
    assert {parsed[text] for text in base.values()} == {1}
    assert max(parsed[text] for text in head.values()) == parses_at_head


def test_a_file_that_does_not_parse_is_admitted_and_the_others_are_read(repo):
    repo.commit()
    repo.commit({"a.py": "def _broken(:\n", "b.py": UNUSED})
    report = repo.review("dead-helper")
    assert [(gap.path, "line 1" in gap.reason) for gap in report.not_checked] == [("a.py", True)]
    assert [finding.path for finding in report.findings] == ["b.py"]


def test_a_change_cannot_configure_its_own_review(repo):
    repo.commit()
    repo.commit({"a.py": UNUSED, ".reviewbot.toml": OFF})
    assert [finding.rule for finding in repo.review().findings] == ["dead-helper"]
    assert repo.review(head=None).disabled == ()


def test_settings_come_from_the_tip_of_the_base(repo):
    repo.commit()
    repo.branch("topic")
    repo.commit({"a.py": UNUSED})
    repo.git("checkout", "--quiet", "main")
    repo.commit({"pyproject.toml": "[tool.reviewbot]\n" + OFF})
    assert repo.review(base="main", head="topic").findings == ()
    assert len(repo.review("dead-helper", base="main", head="topic").findings) == 1


@pytest.mark.parametrize(
    ("settings", "severities"),
    [
        ('exclude = ["theirs/"]', []),
        ('[rules.dead-helper]\nexclude = ["a.py"]', []),
        ('[rules.dead-helper]\nexclude = ["/a.py"]', ["warning"]),
        ('[rules.dead-helper]\nseverity = "blocker"', ["blocker"]),
        ('\ufeff[rules.dead-helper]\r\nseverity = "note"\r\n'.encode("utf-16-le"), ["note"]),
    ],
)
def test_settings_that_shape_findings(repo, settings, severities):
    found = repo.review_change(
        "dead-helper", {".reviewbot.toml": settings}, {"theirs/a.py": UNUSED}
    )
    assert [finding.severity for finding in found] == severities


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("ignroe = []", "unknown key `ignroe`. Did you mean `ignore`?"),
        ('ignore = ["dead-helpr"]', "unknown rule `dead-helpr`. Did you mean `dead-helper`?"),
        ("[rules.dead_helper]", "Did you mean `dead-helper`?"),
        ("[rules.dead-helper]\npublic_api = []", "Did you mean `public-api`?"),
        ("[submodules]\nallowed-host = []", "Did you mean `allowed-hosts`?"),
        ('packs = ["nemorl"]', "Did you mean `nemo-rl`?"),
        ('ignore = "lint"', "`ignore`: should be a list, not `lint`"),
        ('[rules.dead-helper]\nseverity = "error"', "'blocker', 'warning' or 'note'"),
        ('exclude = ["a\\\\"]', "`exclude`"),
        ("ignore = [", "not valid TOML"),
    ],
)
def test_bad_settings_name_the_file_and_the_cause(repo, tmp_path, settings, message):
    repo.commit()
    file = tmp_path / "mine.toml"
    file.write_text(settings)
    with pytest.raises(ReviewError) as raised:
        repo.review(base="HEAD", config=file)
    assert "mine.toml" in str(raised.value)
    assert message in str(raised.value)


def test_packs_apply_by_their_markers_unless_the_settings_choose(repo):
    repo.commit({"megatron/core/a.py": "", "pretrain_gpt.py": ""})
    assert repo.review("dead-helper", base="HEAD").packs == ("megatron-lm",)
    repo.commit({".reviewbot.toml": "packs = []"})
    assert repo.review("dead-helper", base="HEAD").packs == ()


@pytest.mark.parametrize("name", shipped_packs())
def test_shipped_packs_are_valid(repo, name):
    assert validate(Settings, shipped_packs()[name], name).pack.markers
    repo.commit({".reviewbot.toml": f'packs = ["{name}"]'})
    assert repo.review(base="HEAD").not_checked == ()


@pytest.mark.parametrize(
    "source",
    [
        "def _f(): ...  # reviewbot: ignore[dead-helper] for the debugger\n",
        "# reviewbot: ignore[lint, dead-helper] for the debugger\n@staticmethod\ndef _f(): ...\n",
    ],
)
def test_a_comment_waives(repo, source):
    repo.commit()
    repo.commit({"a.py": source + "def _g(): ...\n"})
    report = repo.review("dead-helper")
    assert [finding.symbol for finding in report.findings] == ["_g"]
    assert [(w.finding.symbol, w.source, w.reason) for w in report.waived] == [
        ("_f", "comment", "for the debugger")
    ]


def test_a_waiver_needs_a_reason_and_says_so(repo):
    head = {"a.py": "def _f(): ...  # reviewbot: ignore[dead-helper]\n"}
    [finding] = repo.review_change("dead-helper", {}, head)
    assert "gives no reason" in said(finding)


def test_a_trailer_waives_one_path_in_its_own_change_only(repo):
    repo.commit(message="Old\n\nReviewbot-Waive: dead-helper b.py long ago")
    message = "New\n\nReviewbot-Waive: dead-helper my dir/a.py next PR calls it"
    commit = repo.commit({"my dir/a.py": UNUSED, "b.py": "def _b(): ...\n"}, message)
    report = repo.review("dead-helper")
    assert [finding.path for finding in report.findings] == ["b.py"]
    assert [(w.reason, w.place.commit) for w in report.waived] == [("next PR calls it", commit)]


def test_fingerprints_survive_a_rebase_moved_lines_and_a_rename(repo):
    def fingerprints():
        return [f.fingerprint for f in repo.review("dead-helper", base="main").findings]

    body = "".join(f"value_{n} = {n}\n" for n in range(20))
    repo.commit({"a.py": body})
    repo.branch("topic")
    repo.commit({"a.py": body + "def _f(): ...\ndef _g(): ...\n"})
    before = fingerprints()
    repo.git("checkout", "--quiet", "main")
    repo.commit({"a.py": "import os\n" + body})
    repo.git("rebase", "--quiet", "main", "topic")
    repo.git("mv", "a.py", "b.py")
    repo.commit()
    assert fingerprints() == before
    assert len(set(before)) == 2
