"""A change that is checked out configures its review no more than one that is not."""

import pytest

from reviewbot.engine.review import Request, opened
from reviewbot.engine.staged import review_staged
from tests.support import call_cli

UNUSED = "def _unused():\n    return 1\n"
JOB = '[[job]]\nname = "{}"\nkind = "same-output"\ncommand = ["true"]\n'


@pytest.fixture
def checked_out(repo):
    repo.commit({".reviewbot.toml": 'exclude = ["base/"]\n' + JOB.format("ours"), "AGENTS.md": "a"})
    repo.branch("topic")
    theirs = 'exclude = ["base/", "a.py"]\n' + JOB.format("ours") + 'pass-env = ["TOKEN"]\n'
    repo.commit(
        {".reviewbot.toml": theirs + JOB.format("theirs"), "a.py": UNUSED, "AGENTS.md": "b"}
    )
    return repo


def settings_of(repo):
    with opened(Request(repo=repo.path, base="main", offline=True)) as (_, configuration, _):
        return configuration.settings


def edit(repo, old, new, name=".reviewbot.toml"):
    file = repo.path / name
    file.write_text(file.read_text().replace(old, new, 1))


def test_committed_settings_come_from_the_base(checked_out):
    staged = review_staged(Request(repo=checked_out.path, base="main", select=["dead-helper"]))
    for report in (checked_out.review("dead-helper", base="main", head=None), staged):
        assert [finding.path for finding in report.findings] == ["a.py"]
        assert report.settings.startswith("`.reviewbot.toml` of the base; those that the change")
    assert [(job["name"], job.get("pass-env")) for job in settings_of(checked_out).job] == [
        ("ours", None)
    ]


def test_an_uncommitted_edit_counts_and_brings_none_of_the_changes_with_it(checked_out):
    edit(checked_out, '"a.py"]\n', '"a.py", "mine/"]\nignore = ["lint"]\n' + JOB.format("mine"))
    settings = settings_of(checked_out)
    assert (settings.exclude, settings.ignore) == (("base/", "mine/"), ("lint",))
    assert [(job["name"], job.get("pass-env")) for job in settings.job] == [
        ("ours", None),
        ("mine", None),
    ]
    report = checked_out.review("dead-helper", base="main", head=None)
    assert "with your uncommitted edit" in report.settings


def test_an_edit_can_remove_and_replace_what_the_base_has(repo):
    repo.commit({".reviewbot.toml": 'exclude = ["a", "b"]\n' + JOB.format("ours")})
    repo.branch("topic")
    edit(repo, "exclude", 'ignore = ["lint"]\nexclude')
    repo.commit()
    edit(repo, '"a", ', "")
    edit(repo, '"true"', '"false"')
    settings = settings_of(repo)
    assert (settings.exclude, settings.ignore) == (("b",), ())
    assert [job["command"] for job in settings.job] == [["false"]]


def test_another_edit_of_pyproject_does_not_adopt_its_table(repo):
    repo.commit()
    repo.branch("topic")
    repo.commit({"pyproject.toml": '[project]\nname = "a"\n[tool.reviewbot]\nexclude = ["*"]\n'})
    edit(repo, '"a"', '"b"', "pyproject.toml")
    assert settings_of(repo).exclude == ()


def test_deleting_the_settings_does_not_uncover_the_changes_others(checked_out):
    checked_out.commit({"pyproject.toml": '[tool.reviewbot]\nexclude = ["*"]\n'})
    checked_out.write({".reviewbot.toml": None})
    assert settings_of(checked_out).exclude == ()


def test_a_merge_in_progress_is_no_edit_of_the_users(checked_out):
    checked_out.git("checkout", "--quiet", "main")
    checked_out.git("merge", "--quiet", "--no-ff", "--no-commit", "topic")
    assert settings_of(checked_out).exclude == ("base/",)


def test_broken_settings_of_the_change_stop_nothing_and_those_of_the_base_can_be_mended(repo):
    repo.commit()
    repo.branch("topic")
    repo.commit({".reviewbot.toml": "exclude = ["})
    assert settings_of(repo).exclude == ()
    repo.branch("main")
    edit(repo, "[", '["a"]')
    assert settings_of(repo).exclude == ("a",)


def test_other_files_that_steer_a_review_are_the_bases_unless_edited(checked_out):
    checked_out.write({"CLAUDE.md": "mine"})
    with opened(Request(repo=checked_out.path, base="main")) as (change, _, _):
        assert [change.trusted.text(name) for name in ("AGENTS.md", "CLAUDE.md")] == ["a", "mine"]


def test_config_uses_the_file_whole_and_the_report_says_so(checked_out):
    done = call_cli(
        "check", "--select=dead-helper", "--config=.reviewbot.toml", "-v", cwd=checked_out.path
    )
    assert "Settings: `.reviewbot.toml`, from --config." in done.stdout
    assert "No findings" in done.stdout


@pytest.mark.parametrize("whose", ["base", "change"])
@pytest.mark.parametrize(("attribute", "text"), [("ident", "$Id: x $"), ("text", "x")])
def test_what_git_converts_on_checkout_is_no_edit_of_the_users(repo, whose, attribute, text):
    attributes = {".gitattributes": f"* {attribute}\n"}
    repo.commit(attributes if whose == "base" else {})
    repo.branch("topic")
    repo.commit(attributes)
    content = f'exclude = ["{text}"]\r\n'.encode()
    repo.write({".reviewbot.toml": content})
    blob = repo.git("hash-object", "-w", "--no-filters", ".reviewbot.toml")
    repo.git("update-index", "--add", "--cacheinfo", f"100644,{blob},.reviewbot.toml")
    repo.git("commit", "--quiet", "--message", "Settings")
    assert repo.git("diff", "--name-only") == ".reviewbot.toml"
    with opened(Request(repo=repo.path, base="main")) as (change, configuration, _):
        assert configuration.settings.exclude == ()
        assert ".reviewbot.toml" not in change.trusted.entries


@pytest.mark.parametrize("head", [{".gitignore": ""}, {"a/.gitignore": "!.env\n"}])
def test_a_change_cannot_bring_in_what_the_base_ignores(repo, head):
    repo.commit({".gitignore": ".env\n"})
    repo.branch("topic")
    repo.commit(head)
    repo.write({"a/.env": "TOKEN=1\n", "a/mine.py": ""})
    with opened(Request(repo=repo.path, base="main")) as (change, _, _):
        assert ("a/.env" in change.head.entries, "a/mine.py" in change.head.entries) == (
            False,
            True,
        )


@pytest.mark.parametrize(
    ("settings", "symbols"),
    [
        ("exclde = []", ["settings"]),
        ('ignore = ["lnt"]', ["settings"]),
        ('[[job]]\nname = "a"\nkind = "golden"', ["settings"]),
        ("exclude = [", ["syntax"]),
        ("exclude = []", []),
    ],
)
def test_settings_that_would_stop_every_later_review_are_a_blocker(repo, settings, symbols):
    found = repo.review_change("syntax-error", {}, {".reviewbot.toml": settings})
    assert [finding.symbol for finding in found] == symbols
