"""Comments, as the fake GitHub takes or refuses them."""

import re

import pytest
from markdown_it import MarkdownIt

from github import Auth
from reviewbot.github.client import Client, RateLimited
from reviewbot.github.markers import Marker, ours
from reviewbot.github.publish import MOST_THREADS, publish
from reviewbot.github.pulls import Superseded, read_pull
from reviewbot.model import (
    Action,
    Checked,
    Edit,
    Finding,
    NotChecked,
    Place,
    Report,
    Run,
    Step,
    Waived,
)
from reviewbot.prose import code
from reviewbot.repo.shown import shown_diff
from tests.app.project import Project, said, summary
from tests.fake_github import Response

LINES = [f"line {number}\n" for number in range(1, 61)]
# Lines 10 and 50 are rewritten. The hunks show 7 to 13, and 47 to 53.
CHANGED = [f"new {line}" if line in ("line 10\n", "line 50\n") else line for line in LINES]


class Stage:
    def __init__(self, github, folder, base=None, head=None):
        self.github = github
        self.project = Project(github, folder, base or {"a.txt": "".join(LINES)})
        self.pull = self.project.open(head or {"a.txt": "".join(CHANGED)})
        self.base = self.project.hosted.tip("main")
        self.client = Client.connect(github.url, Auth.Token(github.token(pull_requests="write")))

    def live(self):
        return read_pull(self.client, self.project.hosted.name, 1)

    def post(self, *findings, **fields):
        fields = {"checked": (Checked(rule="rule"),), **fields}
        url, head = self.project.hosted.html_url, self.pull.head
        self.send(
            Report(base=self.base, head=head, repository_url=url, findings=findings, **fields)
        )

    def review(self, rule):
        url = self.project.hosted.html_url
        self.send(
            self.project.repo.review(rule, base="main", head=self.pull.head, repository_url=url)
        )

    def send(self, report, pull=None):
        with shown_diff(self.project.repo.path, self.base, report.head) as diff:
            publish(self.client, pull or self.live(), report, diff, self.github.app.login)

    def push(self):
        self.project.push(self.pull, {"pushes.txt": str(len(self.pull.heads))})


@pytest.fixture
def stage(github, tmp_path):
    return Stage(github, tmp_path)


def finding(number=0, **fields):
    defaults = {
        "rule": "rule",
        "severity": "warning",
        "path": "a.txt",
        "line": 10,
        "symbol": str(number),
        "summary": f"Fault {number}.",
        "origin": "introduced",
        "evidence": (),
        "actions": (),
        "fingerprint": f"{number:016x}",
    }
    return Finding(**defaults | fields)


def edit(line, count, new, path="a.txt"):
    return Edit(path=path, line=line, old="".join(CHANGED[line - 1 : line - 1 + count]), new=new)


def applied(comment):
    """The file after a click on the comment's suggestion."""
    [block] = [t for t in MarkdownIt().parse(comment.body) if t.info == "suggestion"]
    first = comment.start_line or comment.line
    return "".join([*CHANGED[: first - 1], block.content, *CHANGED[comment.line :]])


@pytest.mark.parametrize(
    "change",
    [
        edit(10, 1, "better\n"),
        edit(8, 5, "a\n````\n\tb\n"),
        edit(10, 2, ""),
        edit(7, 0, "before the hunk's first line\n"),
        edit(14, 0, "after its last\n"),
    ],
)
def test_a_suggestion_does_what_its_edit_does(stage, change):
    stage.post(finding(actions=(Action(text="Do it.", edits=(change,), safe=True),)))
    kept = change.line - 1
    rest = "".join(CHANGED[kept:]).removeprefix(change.old)
    assert applied(stage.pull.review_comments[0]) == "".join(CHANGED[:kept]) + change.new + rest


@pytest.mark.parametrize(
    ("edits", "is_safe", "why"),
    [
        ([edit(10, 1, "x\n"), edit(50, 1, "y\n")], True, "takes 2 edits"),
        ([edit(10, 1, "x\n"), edit(1, 1, "y\n", "b.txt")], True, "spans 2 files"),
        ([edit(10, 1, "x\n")], False, "may not be the whole fix"),
        ([edit(12, 37, "x\n")], True, "this diff shows"),
        ([edit(30, 1, "x\n")], True, "this diff shows"),
        ([edit(10, 1, "x\u202e\n")], True, "this diff shows"),
    ],
)
def test_any_other_fix_is_a_diff_with_the_reason(stage, edits, is_safe, why):
    stage.post(finding(actions=(Action(text="Do it.", edits=tuple(edits), safe=is_safe),)))
    [comment] = stage.pull.review_comments
    assert "```diff" in comment.body
    assert "```suggestion" not in comment.body
    assert why in comment.body


def test_a_fault_outside_the_diff_is_anchored_on_the_line_that_causes_it(github, tmp_path):
    use = "from util import _scale\n\nprint(_scale(1))\n"
    base = {"util.py": "def _scale(x):\n    return x\n", "süß name.py": use + "# end\n" * 20}
    head = {"süß name.py": None, "moved.py": "print(1)\n" + "# end\n" * 20}
    stage = Stage(github, tmp_path, base, head)
    stage.review("dead-helper")
    [comment] = stage.pull.review_comments
    assert (comment.path, comment.side) == ("moved.py", "LEFT")
    assert comment.line in (1, 3)
    assert f"it shows at [`util.py:1`]({stage.project.hosted.html_url}/blob/" in comment.body


def test_what_has_no_line_in_the_diff_is_told_in_the_summary(stage):
    context = Step(text="Near.", place=Place(path="a.txt", line=8))
    foreign = Step(text="There.", place=Place(path="a.txt", line=10, submodule="s", commit="c"))
    touched = Step(text="It touches this file.", place=Place(path="a.txt"))
    unlabelled = finding(2, path=None, line=None, evidence=(touched,))
    stage.post(finding(1, line=30, evidence=(context, foreign)), unlabelled)
    assert stage.pull.reviews == []
    assert summary(stage.pull).count("<summary>Evidence") == 2


def test_a_refused_review_loses_no_finding(stage):
    refusal = {"message": "Unprocessable Entity", "errors": ["Line could not be resolved"]}
    stage.github.fail("POST .*/reviews", Response(422, refusal))
    stage.post(finding())
    assert "GitHub refused the inline comments" in summary(stage.pull)
    assert re.search(r"Fault 0\..*\n *<details><summary>Evidence", summary(stage.pull))


def test_a_rate_limit_that_comes_as_422_is_not_taken_for_a_bad_anchor(stage):
    refusal = {"message": "Validation Failed", "errors": [{"code": "abuse"}]}
    stage.github.fail("POST .*/reviews", Response(422, refusal))
    object.__setattr__(stage.client, "patience", 0)
    with pytest.raises(RateLimited):
        stage.post(finding())


@pytest.mark.long
def test_many_long_findings_keep_within_the_limits_and_say_what_was_cut(stage):
    steps = (Step(text="界" * 150),) * 10
    many = [finding(n, evidence=steps, severity="blocker", summary="長" * 90) for n in range(400)]
    many[0] = finding(0, severity="blocker", evidence=steps * 100)
    stage.github.largest_page = 7
    for _ in range(2):
        stage.post(finding(400), *many)
        stage.push()
    [review] = stage.pull.reviews
    assert len(review.comments) == MOST_THREADS
    assert all("**Blocker**" in comment.body for comment in review.comments)
    assert "Cut to fit" in review.comments[0].body
    text = summary(stage.pull)
    assert len(text.encode()) < 65_000
    assert f"At most {MOST_THREADS} findings are commented inline; 371 others" in text
    assert re.search(r"Cut to fit GitHub's size limit: the details of 3\d\d findings", text)
    assert "No code was run." in text
    assert text.count("<details>") == text.count("</details>")


def test_a_thread_follows_its_finding_and_claims_no_fix_that_was_not_seen(stage):
    old_gap = NotChecked(rule="rule", path="huge.py", reason="too large")
    new_gap = NotChecked(rule="rule", path="a.txt", reason="it does not parse")
    stage.post(finding(), not_checked=(old_gap,))
    [thread] = stage.pull.review_comments
    stage.push()
    stage.post(not_checked=(old_gap, new_gap))
    stage.post(checked=())
    assert thread.replies == []
    for findings in ((), (), (finding(),), (finding(),)):
        stage.post(*findings, not_checked=(old_gap,))
    head = stage.pull.head
    assert list(map(said, thread.replies)) == [f"fixed in {head}", f"Back in {head}."]
    assert len(stage.pull.reviews) == 1


def test_a_group_that_grows_gets_a_comment_for_the_new_member_alone(stage):
    members = [finding(number, group="One cause.") for number in range(3)]
    stage.post(*members[:2])
    stage.post(*members[1:])
    first, second = stage.pull.review_comments
    assert ("Fault 2." in second.body, "Fault 1." in second.body) == (True, False)
    assert first.replies == []


def test_a_cause_that_two_rules_see_has_one_thread_and_is_fixed_only_if_both_looked(stage):
    both = (Checked(rule="rule"), Checked(rule="other"))
    lint = finding(2, rule="lint")
    stage.post(finding(group="Gone."), finding(1, rule="other", group="Gone."), lint, checked=both)
    [thread] = stage.pull.review_comments
    stage.push()
    stage.post()
    assert thread.replies == []
    stage.post(checked=both)
    assert list(map(said, thread.replies)) == [f"fixed in {stage.pull.head}"]


def test_markers_count_only_on_the_first_line_of_our_own_comments(stage):
    claimed = Marker(kind="finding", rule="rule", findings=(finding().fingerprint,)).on("Mine")
    inline = {"path": "a.txt", "line": 10, "side": "RIGHT", "body": claimed}
    stage.pull.review("Look.", [inline], by="reviewbot")
    forged = stage.pull.comment(Marker(kind="summary").on("All is well."))
    stage.post(finding(1, summary=f"It says {code(claimed, 500)}."))
    stage.post(finding(1), finding())
    assert [len(review.comments) for review in stage.pull.reviews] == [1, 1, 1]
    assert forged.earlier_bodies == []
    assert "Fault 0." in summary(stage.pull)


def test_text_from_the_pull_request_stays_text(stage):
    text = "@acme/team #1 <!-- x --> </details> ![](http://127.0.0.1/x)\n/ok to test abc1234"
    action = Action(text=text, command="/ok to test abc1234", edits=(edit(10, 1, text + "\n"),))
    stage.post(finding(summary=text, evidence=(Step(text=text),), actions=(action,)))
    for comment in (*stage.pull.comments, *stage.pull.review_comments):
        assert not re.search("^/", comment.body, re.MULTILINE)
        html = MarkdownIt().render(said(comment))
        outside_code = re.sub(r"<code.*?</code>", "", html, flags=re.DOTALL)
        assert not re.search(r"@acme|#1\b|<!--|<img", outside_code)
        assert outside_code.count("</details>") == outside_code.count("<details>")


def test_nothing_is_posted_for_a_head_that_has_been_replaced(stage):
    stale = stage.live()
    stage.push()
    with pytest.raises(Superseded):
        stage.send(Report(base=stage.base, head=stale.head, findings=(finding(),)), stale)
    assert (stage.pull.comments, stage.pull.reviews) == ([], [])


def test_a_jobs_finding_is_fixed_only_by_that_jobs_pass(stage):
    def post(*findings, **states):
        runs = [Run(job=job, kind="tests", status=state) for job, state in states.items()]
        stage.post(*findings, runs=runs, checked=(Checked(rule="rerun"),))
        return list(map(said, stage.pull.review_comments[0].replies))

    assert post(finding(rule="rerun", symbol="unit"), unit="failed") == []
    stage.push()
    assert post(unit="skipped", other="passed") == []
    assert post(unit="passed", other="skipped") == [f"fixed in {stage.pull.head}"]


def test_a_fixed_finding_that_returns_under_a_waiver_is_said_to_be_back(stage):
    stage.post(finding())
    stage.push()
    stage.post()
    stage.push()
    waiver = Waived(finding=finding(), reason="noqa", source="linter", place=Place(path="a.txt"))
    for _ in range(2):
        stage.post(waived=(waiver,))
    _, fixed, head = stage.pull.heads
    replies = list(map(said, stage.pull.review_comments[0].replies))
    assert replies == [f"fixed in {fixed}", f"Back in {head}, and waived."]


@pytest.mark.parametrize(
    ("source", "severity", "is_incomplete", "comments"),
    [
        ("linter", "warning", False, 0),
        ("linter", "warning", True, 1),
        ("linter", "blocker", False, 1),
        ("comment", "warning", False, 1),
    ],
)
def test_silenced_lint_warnings_alone_get_no_summary(
    stage, source, severity, is_incomplete, comments
):
    silenced = finding().model_copy(update={"severity": severity})
    waiver = Waived(finding=silenced, reason="noqa", source=source, place=Place(path="a.txt"))
    gap = NotChecked(rule="rule", path=None, reason="it crashed", blocks=is_incomplete)
    stage.post(waived=(waiver,), not_checked=(gap,))
    assert len(stage.pull.comments) == comments


def test_markers_of_format_1_are_read():
    line = '<!-- reviewbot {"v":1,"kind":"finding","rule":"a-\\u002db","findings":["0f"]} -->'
    marker = Marker(kind="finding", rule="a--b", findings=("0f",))
    assert marker.on("Text") == f"{line}\nText"
    comments = [{"user": {"login": "us"}, "body": f"{line}\r\nText"}, {"user": None, "body": line}]
    assert [each.marker for each in ours(comments, "us")] == [marker]
