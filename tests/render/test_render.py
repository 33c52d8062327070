import cProfile
import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from reviewbot.model import (
    SEVERITIES,
    Action,
    Checked,
    Claim,
    Edit,
    Finding,
    NotApplicable,
    NotChecked,
    Place,
    Report,
    Run,
    Step,
    Submodule,
    Waived,
)
from reviewbot.render.markdown import render_markdown
from reviewbot.render.outline import diff_lines
from reviewbot.render.text import render_text
from reviewbot.repo.edits import edits_between
from reviewbot.rule import PullRequest

BASE, HEAD, URL = "b" * 40, "a" * 40, "https://example.com/org/repo"
PIECES = [*"`\\\n\r|*_[]<>#!-1. /é", "@user", "#12", "```", "<!--", "[x](y)", "\x1b[2J", "\u202e"]
HOSTILE = st.lists(st.sampled_from([*PIECES, "http://a.b", "##[error]", "/ok to test"])).map(
    "".join
)


def finding(**fields):
    defaults = {
        "rule": "path-anchoring",
        "severity": "blocker",
        "path": "a b.py",
        "line": 3,
        "symbol": "x",
        "summary": "`x` fails.",
        "origin": "introduced",
        "evidence": [
            Step(text="It was here.", place=Place(path="old.py", line=1, end_line=2, commit=BASE))
        ],
        "actions": [
            Action(text="Mend it.", edits=[Edit(path="a b.py", line=3, old="x\n", new="y\n")])
        ],
        "fingerprint": "1",
    }
    return Finding(**defaults | fields)


def report(*findings, **fields):
    return Report(base=BASE, head=HEAD, repository_url=URL, findings=findings, **fields)


def in_view(markdown):
    """What a reader sees of the page before opening any fold."""
    html, opened = MarkdownIt().enable("table").render(markdown), 1
    while opened:
        html, opened = re.subn(r"(?s)<details>((?!<details>).)*?</details>", "", html)
    assert "details>" not in html
    return re.sub(r"<[^>]*>", "", html.replace("<br>", " "))


def words(text):
    return " ".join(text.split())


RAN = {
    "checked": [Checked(rule="dead-helper"), Checked(rule="lint", details=["Ran ruff 1.0"])],
    "not_applicable": [NotApplicable(rule="ci-label", reason="no --label was given")],
    "disabled": ["slip"],
    "files_changed": 2,
}
SMALL_PRINT = ["dead-helper", "ruff 1.0", "ci-label", "slip", "Settings"]
READ = "Checked 2 changed files from bbbbbbbbb to aaaaaaaaa with 2 rules. No code was run."


def test_the_summary_leads_with_the_verdict_and_what_to_do_and_folds_the_rest():
    warning = finding(severity="warning", summary="`y` is odd.", actions=[])
    text = render_markdown(report(warning, finding(), **RAN))
    assert words(in_view(text)) == (
        "reviewbot: 1 blocker, 1 warning Merge blockers x fails. (a b.py:3) Fix: Mend it. "
        f"Warnings y is odd. (a b.py:3) {READ}"
    )
    cited = f"It was here. ([`old.py:1-2`]({URL}/blob/{BASE}/old.py#L1-L2) at the merge base)"
    assert all(each in text for each in [cited, "PR-introduced.", *SMALL_PRINT])
    [diff] = (token.content for token in MarkdownIt().parse(text) if token.info == "diff")
    assert diff.splitlines() == diff_lines(finding().actions[0].edits)


def test_a_clean_review_is_two_lines_or_in_a_terminal_one():
    clean = report(**RAN)
    assert in_view(render_markdown(clean)).split("\n")[:2] == ["reviewbot: no findings", READ]
    [line] = render_text(clean).splitlines()
    assert line.startswith("No findings. Checked 2 changed files from")
    assert all(each not in line for each in SMALL_PRINT)
    assert all(each in render_text(clean, verbose=True) for each in SMALL_PRINT)


def test_what_was_left_out_or_silenced_stays_in_view():
    crash = NotChecked(rule="slip", path=None, reason="it crashed", blocks=True)
    gaps = [NotChecked(rule=rule, path="c.py", reason="it is binary") for rule in "pqr"]
    hidden = Waived(finding=finding(), reason="# noqa", source="linter", place=Place(path="a"))
    partly = [Checked(rule="topology", details=["some sizes are unknown"])]
    many = [finding(summary=f"Fault {number}.") for number in range(40)]
    found = report(*many, not_checked=[*gaps, crash], waived=[hidden], checked=partly)
    for text in (in_view(render_markdown(found)), render_text(found).replace("`", "")):
        assert "incomplete review, 40 blockers, 1 waived, 2 not checked" in text.lower()
        for said in ("it crashed", "c.py (3 rules): it is binary", "# noqa", "and 1 caveat"):
            assert said in text
    assert "Fault 10." not in in_view(render_markdown(found))
    assert all(each in render_markdown(found) for each in ("Fault 39.", "sizes are unknown"))


def test_the_evidence_names_each_verdict_and_what_no_run_reached():
    def claim(text, verdict, **fields):
        return Claim(kind="figure", text=text, verdict=verdict, reason=f"Why {text}.", **fields)

    claims = [claim("sum", "verified"), claim("loss", "verified", job="train")]
    claims += [claim(f"open{number}", "unverified") for number in range(6)]
    run = Run(job="train", kind="golden", status="passed", device="CPU", command="train.py")
    text = render_markdown(report(claims=claims, runs=[run], not_exercised="No run reached `f`."))
    seen = in_view(text)
    for said in (
        "1 figure verified by the job train: loss.\n1 figure verified without a run: sum.",
        "Unverified: open0. Why open0.",
        "Also unverified: open4 and open5.",
        "The job train (golden) passed.",
        "No run reached f.",
    ):
        assert said in seen
    for folded in ("Why sum.", "Why open5.", "train.py"):
        assert (folded in text, folded in seen) == (True, False)
    assert "No code was run" not in seen


def test_one_cause_is_one_item_whatever_its_rules_and_severities():
    members = [
        finding(path=f"f{n}", rule="ab"[n % 2], severity=SEVERITIES[-n % 3], group="It moved.")
        for n in range(1, 301)
    ]
    found = report(*members)
    assert words(in_view(render_markdown(found))).startswith(
        "reviewbot: 1 blocker Merge blockers It moved. (f3:3 and 299 more) Fix: Mend it. Checked"
    )
    text = render_text(found)
    assert text.startswith("blocker[b, a]: It moved.\n")
    assert text.count("It was here.") == text.count("Mend it.") == 1
    assert (text.count("-->"), "297 more in 297 files" in text) == (3, True)
    verbose = render_text(found, verbose=True)
    assert (verbose.count("-->"), "Only a warning here." in verbose) == (300, True)


def test_lint_is_one_item():
    safe = [Action(text="Sort.", safe=True)]
    lint = [finding(rule="lint", severity="warning", summary=f"L{n}.") for n in range(38)]
    found = report(finding(rule="import-order", severity="warning", actions=safe), *lint)
    for text in (in_view(render_markdown(found)), render_text(found)):
        assert "39 new lint problems in 1 file." in text
        assert "mends 1 of them" in text
        assert ("1 warning" in text, "L37." in text) == (True, False)
    assert "L37." in render_markdown(found)


def test_the_work_is_linear_in_the_findings_of_a_group():
    def calls(number):
        edits = (Edit(path="a", line=n, old="x\n", new="y\n") for n in range(number))
        members = [finding(group="G.", actions=[Action(text="Do.", edits=[e])]) for e in edits]
        found = report(*members)
        with cProfile.Profile() as profile:
            render_markdown(found), render_text(found, verbose=True)
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(300) < 12 * calls(30)


def report_quoting(text):
    step = Step(text=f"{text}.", place=Place(path=f"p{text}"))
    action = Action(
        text=f"{text}.", edits=[Edit(path=text, line=1, old="", new=text)], command=f"x {text}"
    )
    quoted = finding(
        path=f"p{text}", summary=f"{text}.", excerpt=text, evidence=[step], actions=[action]
    )
    return report(quoted, not_checked=[NotChecked(rule="r", path=f"p{text}", reason=text)])


def structure(markdown):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)
    spans = [child for token in tokens for child in token.children or ()]
    markup = [(t.type, t.attrs.get("href", URL)[: len(URL)]) for t in [*tokens, *spans]]
    prose = " ".join(span.content for span in spans if span.type == "text")
    return [each for each in markup if each[0] not in ("text", "code_inline")], prose


@given(HOSTILE)
def test_text_from_a_change_cannot_add_markup_mentions_or_commands(text):
    markdown = render_markdown(report_quoting(text))
    markup, prose = structure(markdown)
    assert markup == structure(render_markdown(report_quoting("plain")))[0]
    assert not re.search(r"@\w|#\d|http://a", prose)
    assert not re.search("^/ok", markdown, re.MULTILINE)


@given(HOSTILE)
def test_text_from_a_change_cannot_drive_the_terminal(text):
    assert not re.search(r"[\x1b\r\u202e]|##\[", render_text(report_quoting(text)))


def test_git_applies_the_diff(repo):
    before, after = "a\nb\nc\nd\ne", "new\na\nc\nd2\nd3\ne\n"
    repo.commit({"f.txt": before})
    repo.write({"../fix.diff": "\n".join(diff_lines(edits_between("f.txt", before, after))) + "\n"})
    repo.git("apply", "--unidiff-zero", "../fix.diff")
    assert (repo.path / "f.txt").read_text() == after


def test_no_line_of_a_report_is_a_command_to_a_ci_runner():
    run = Run(job="a", kind="tests", status="error", log_tail="::error::one\n  ::stop-commands::x")
    for render in (render_markdown, render_text):
        moved = Submodule(path="::warning::two", old="a", new="b", relation="unknown")
        text = render(report(runs=(run,)).model_copy(update={"submodules": (moved,)}))
        assert "stop-commands::x" in text
        assert not [line for line in text.split("\n") if line.lstrip().startswith("::")]


def test_a_refuted_claim_is_worked_through_even_where_its_finding_is_set_aside(repo):
    repo.commit()
    repo.commit({"a.txt": "a\n"})
    text = PullRequest(body="Step time went from 10 s to 8 s (-50%).")
    found = repo.review("claim", pull_request=text)
    set_aside = found.model_copy(update={"findings": ()})
    for render in (render_text, render_markdown):
        assert "1 delta refuted: see the findings." in render(found)
        assert "Refuted: `Step time" in render(set_aside)
        assert "Rounding does not explain the figure." in render(found)
        assert "Rounding does not explain the figure." in in_view(render(set_aside))
