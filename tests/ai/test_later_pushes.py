"""A review that is given the last one."""

import json

import pytest

from reviewbot.ai import AiAccess
from reviewbot.engine.review import Request
from reviewbot.engine.verify import verify
from reviewbot.render.json import render_json
from reviewbot.runs.local import LocalRunner
from reviewbot.runs.results import Trial
from tests.ai.change import BASE, HEAD, brief, edit, gaps, proposal, review, step, written
from tests.ai.messages import Failure, answer, stands, use
from tests.runs.suite import suite_job
from tests.support import call_cli, said

TEST = "from metrics import mean_loss\ndef test_it(): assert mean_loss([2.0, 0], [1, 0]) == 2\n"
NOTHING = answer(findings=[])
ABOVE = "import math\n\n\n"


class Pull:
    """A branch, each review of which is given the one before, and no cache."""

    def __init__(self, repo, api):
        self.repo, self.api, self.report = repo, api, None

    def open(self, *script, base=None, head=None, **options):
        self.repo.commit(BASE | (base or {}))
        self.repo.branch("change")
        return self.push(HEAD | (head or {}), *script, **options)

    def push(self, files, *script, **options):
        self.repo.commit(files)
        return self.review(*script, **options)

    def review(self, *script, **options):
        self.api.script(*script)
        asked = len(self.api.requests) + len(script)
        self.report = review(self.repo, base="main", use_cache=False, ai=self.access(), **options)
        assert len(self.api.requests) == asked
        return self.report

    def access(self):
        return AiAccess(earlier=self.report and self.report.ai.memory)

    def edited(self, old, new, path="metrics.py"):
        return {path: (self.repo.path / path).read_text().replace(old, new).encode()}

    @property
    def told(self):
        return brief(self.api.requests[-1])


@pytest.fixture
def pull(repo, api):
    return Pull(repo, api)


def found(**fields):
    return answer(findings=[proposal(**fields)]), stands()


def ends(outcome):
    return lambda _context, _experiment: Trial(outcome, [f"It is {outcome}."])


def test_only_what_differs_is_reviewed_and_findings_follow_their_lines(pull):
    [first] = pull.open(*found(), head={"notes.py": "a = 1\nb = 2\nc = 3\n"}).findings
    [same] = pull.push({"notes.py": "a = 1\nb = 4\nc = 3\nd = 5\n"}, NOTHING).findings
    assert "notes.py: newly adds lines 2, 4; no longer has 1 line" in pull.told
    assert ("=== notes.py" in pull.told, "=== metrics.py" in pull.told) == (True, False)
    assert (same.fingerprint, same.line, same.actions) == (first.fingerprint, 3, first.actions)

    report = pull.push(pull.edited("def ", f"{ABOVE}def "), NOTHING)
    [moved] = report.findings
    assert "metrics.py:6 ai: `mean_loss` now divides" in pull.told
    assert (moved.fingerprint, moved.line) == (first.fingerprint, 6)
    assert [(each.place.line, each.place.commit) for each in moved.evidence] == [
        (3, report.base),
        (6, report.head),
        (3, report.head),
    ]
    assert moved.actions[0].edits[0].line == 6


def test_a_rebase_costs_nothing_even_once_the_old_commits_are_gone(pull, repo):
    [first] = pull.open(*found()).findings
    repo.git("checkout", "--quiet", "main")
    repo.commit(pull.edited("def ", f"{ABOVE}def ") | pull.edited("from", "#\nfrom", "train.py"))
    repo.git("rebase", "--quiet", "main", "change")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("prune")
    [moved] = pull.review().findings
    assert moved.fingerprint == first.fingerprint
    assert [each.place.line for each in moved.evidence] == [6, 6, 4]


def test_a_line_that_moves_is_a_new_change(pull):
    pull.open(NOTHING, base={"a.py": "f()\ng()\nh()\n"}, head={"a.py": "f()\nx()\ng()\nh()\n"})
    pull.push({"a.py": "f()\ng()\nx()\nh()\n"}, NOTHING)
    assert "=== a.py" in pull.told


@pytest.mark.parametrize(
    "change",
    [
        ("len(losses)", "len(masks)"),
        ("    total =", "    assert all(masks)\n    total ="),
        ("per token", "per position", "train.py"),
    ],
    ids=["its line", "its function", "a cited line"],
)
def test_a_finding_whose_code_changed_goes_back_to_the_model(pull, change):
    pull.open(*found())
    assert pull.push(pull.edited(*change), Failure(400)).findings == ()
    report = pull.review(NOTHING)
    assert "Report again each that still holds" in pull.told
    assert "metrics.py:3 `mean_loss`" in pull.told.replace("py:4 `", "py:3 `")
    assert [each.cause for each in report.ai.drops] == ["outdated"]
    assert (report.findings, report.ai.memory.fixed) == ((), ())


def test_a_finding_about_a_removed_line_ends_when_that_is_put_back(pull):
    steps = [step(path="a.py", side="base", line=1, quote="setup()")]
    pull.open(*found(steps=steps), base={"a.py": "setup()\nx = 1\n"}, head={"a.py": "x = 1\n"})
    assert pull.push({"a.py": "setup()\nx = 1\n"}, NOTHING).findings == ()


def test_a_note_on_the_description_is_judged_anew_when_that_changes(pull):
    note = found(severity="note", summary="The description says that the loss is unchanged.")
    pull.open(*note, body="Same.")
    assert len(pull.review(body="Same.").findings) == 1
    assert pull.review(NOTHING, body="Lower.").findings == ()


def test_what_was_not_finished_is_still_due(pull, monkeypatch):
    monkeypatch.setattr("reviewbot.ai.parts.PART_CHARACTERS", 300)
    base, head = {".reviewbot.toml": "[ai]\nmax-parts = 1\n"}, {"z.md": "word " * 40}
    report = pull.open(answer(findings=[proposal()]), Failure(400), base=base, head=head)
    assert "unchallenged" in gaps(report)
    assert "z.md: the change has more parts" in gaps(pull.review(*found()))
    report = pull.review(NOTHING)
    assert ("z.md: not reviewed yet" in pull.told, gaps(report)) == (True, "")
    assert len(pull.review().findings) == 1


def test_what_was_reviewed_without_tests_is_due_once_they_can_be_run(pull):
    pull.open(*found())
    pull.review(*found(test=written(TEST)), run_test=ends("not run"))
    [finding] = pull.review(*found(test=written(TEST)), run_test=ends("reproduced")).findings
    assert "Try to reproduce each" in pull.told
    assert finding.proof == "reproduced"
    assert pull.review().findings == (finding,)


def test_an_argued_finding_is_dropped_when_a_test_of_it_passes(pull):
    pull.open(*found())
    test = {"test": written(TEST), "path": "metrics.py", "line": 3, "edits": [edit()]}
    report = pull.review(use(("run_test", test)), NOTHING, run_test=ends("passed"))
    assert (report.findings, report.ai.dropped) == ((), {"test passed": 1})


def test_a_reproduced_finding_stands_until_its_test_is_run_and_passes(pull):
    base = {".reviewbot.toml": "[ai]\nblock-reproduced = true\n"}
    opened = pull.open(*found(test=written(TEST)), base=base, run_test=ends("reproduced"))
    mended = pull.edited("    return total / len(losses)", "    # Mended.\n    return total / 1")
    [finding] = pull.push(mended | {"tests/new/test_padding.py": TEST}, NOTHING).findings
    assert (finding.fingerprint, finding.severity) == (opened.findings[0].fingerprint, "blocker")
    assert "Its code has changed since. The test has not been run" in said(finding)
    assert [each.edits for each in finding.actions] == [()]  # neither would apply
    report = pull.review(NOTHING, run_test=ends("not run"))
    assert ("It is not run." in said(report.findings[0]), report.ai.memory.fixed) == (True, ())

    report = pull.review(run_test=ends("passed"))
    [fixed] = pull.review().ai.memory.fixed
    assert (report.findings, fixed.fingerprint) == ((), finding.fingerprint)
    assert "fixed, as its test now passes" in render_json(report)


@pytest.mark.parametrize(
    ("change", "standing"),
    [(("len(losses)", "len(masks)"), 1), (("mean_loss", "average"), 0)],
    ids=["fails", "no longer fits"],
)
@pytest.mark.long
def test_a_test_that_does_not_pass_fixes_nothing(pull, repo, api, change, standing):
    pull.open(*found(test=written(TEST)), base=suite_job(), run_test=ends("reproduced"))
    # The test that counts is the model's, whatever has been committed under its name.
    committed = {"tests/new/test_padding.py": "def test_it(): pass\n"} if standing else {}
    repo.commit(pull.edited(*change) | committed)
    api.script(NOTHING)
    request = Request(repo=repo.path, base="main", head="HEAD", select=["ai"], ai=pull.access())
    pull.report = report = verify(request, LocalRunner())
    assert (len(report.findings), report.ai.memory.fixed) == (standing, ())
    assert all("tried again. At the head `test_it` fails" in said(f) for f in report.findings)
    assert pull.review().findings == report.findings


def test_the_command_line_takes_the_earlier_report(pull, repo, tmp_path):
    (file := tmp_path / "report.json").write_text(render_json(pull.open(*found())))
    repo.write(pull.edited("from", "#\nfrom", "train.py"))  # and it is not committed
    pull.api.script(NOTHING)
    options = ["check", "--base=main", "--select=ai", "--format=json", "--ai-since", file]
    [finding] = json.loads(call_cli(*options, "--ai", cwd=repo.path).stdout)["findings"]
    assert [each["place"]["line"] for each in finding["evidence"]] == [3, 3, 4]
    assert "--ai-since needs --ai" in call_cli(*options, cwd=repo.path).stderr
    for text in ("", "[]", '{"ai": {"memory": 1}}'):
        file.write_text(text)
        done = call_cli(*options, "--ai", cwd=repo.path)
        assert (done.returncode, "is not a report" in done.stderr) == (2, True)
