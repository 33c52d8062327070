import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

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
    Submodule,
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


def test_markdown_follows_the_form_of_a_review():
    lint = finding(rule="import-order", severity="warning", summary="Unsorted.")
    checked = [Checked(rule="import-order", details=["Ran ruff 1.0"])]
    gaps = [NotChecked(rule=rule, path="c.py", reason="it is binary") for rule in ("p", "q")]
    text = render_markdown(report(finding(), lint, checked=checked, not_checked=gaps))
    order = [
        "1 blocker, 1 warning, 1 not checked",
        "### Merge blockers\n\n1. `x` fails.",
        "### Lint status\n\n1 new problem in 1 file. Ran ruff 1.0.",
        "- `c.py` (p, q): it is binary.",
        f"### [`a b.py:3`]({URL}/blob/{HEAD}/a%20b.py#L3)",
        "1 action item.\n\n**TL;DR** — `x` fails.\n\nPR-introduced.",
        f"1. It was here. ([`old.py:1-2`]({URL}/blob/{BASE}/old.py#L1-L2) at the merge base)",
        "**AI-1**\n\nMend it.\n\n```diff\n--- a/a b.py",
    ]
    assert re.search(".*".join(map(re.escape, order)), text, re.DOTALL), text
    assert text.count("TL;DR") == 1


def test_findings_with_one_cause_are_told_once():
    members = [finding(path=path, fingerprint=path, group="The floor rose.") for path in "ab"]
    for text in (render_markdown(report(*members)), render_text(report(*members))):
        assert text.count("It was here.") == text.count("Mend it.") == 1
        assert "a:3" in text and "b:3" in text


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


def test_a_refuted_claim_is_worked_through_once(repo):
    repo.commit()
    repo.commit({"a.txt": "a\n"})
    text = PullRequest(body="Step time went from 10 s to 8 s (-50%).")
    found = repo.review("claim", pull_request=text)
    set_aside = found.model_copy(update={"findings": ()})
    for render in (render_text, render_markdown):
        assert "1 delta refuted: see the findings." in render(found)
        assert "Refuted: `Step time" in render(set_aside)
        for each in (found, set_aside):
            assert render(each).count("Rounding does not explain the figure.") == 1
