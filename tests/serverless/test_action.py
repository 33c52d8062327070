"""The shell steps of action.yml, really run. Only the download by pip is a stand-in."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.fake_github import Response
from tests.linting import program
from tests.support import ROOT
from tests.test_ci_formats import annotations

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


@dataclass
class Runner:
    folder: Path
    github: object

    def __post_init__(self):
        self.workspace, self.temp = self.folder / "workspace", self.folder / "temp"
        self.workspace.mkdir(parents=True)
        self.temp.mkdir()
        (self.folder / "pip.py").write_text("import sys; print('pip', *sys.argv[1:])")
        paths = "\\n".join(map(str, [self.folder, ROOT, sysconfig.get_path("purelib")]))
        script = f"""
            {sys.executable} "$@" --without-pip
            cd reviewbot-action
            ln -s {sysconfig.get_path("scripts")}/ruff bin
            cd lib/*/site-packages && printf '{paths}' > installed.pth
        """
        program(self.folder / "bin", "python", script)

    def run(self, name, event, *, may="write", **inputs):
        event_file, summary = self.folder / "event.json", self.folder / "summary.md"
        event_file.write_text(json.dumps(event))
        summary.write_text("")
        values = {
            **{f"inputs.{key}": each["default"] for key, each in ACTION["inputs"].items()},
            **{f"inputs.{key.replace('_', '-')}": value for key, value in inputs.items()},
            "inputs.token": self.github.actions_token(contents="read", pull_requests=may),
            "steps.python.outputs.python-path": str(self.folder / "bin/python"),
            "runner.temp": str(self.temp),
        }

        def expand(text):
            def first(match):
                return next(filter(None, (values[name] for name in match[1].split(" || "))), "")

            return re.sub(r"\$\{\{ (.*?) \}\}", first, text)

        environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(self.workspace),  # as a job that tests the change might set it
            "no_proxy": "127.0.0.1",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": self.github.url,
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(event_file),
            "GITHUB_STEP_SUMMARY": str(summary),
        }
        log = ""
        for step in (each for each in ACTION["runs"]["steps"] if "run" in each):
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", expand(step["run"])],
                cwd=expand(step.get("working-directory", str(self.workspace))),
                env=environment | {key: expand(text) for key, text in step["env"].items()},
                capture_output=True,
                text=True,
            )
            log += done.stdout + done.stderr
            if done.returncode:
                break
        assert values["inputs.token"] not in log
        heeded = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", log)
        shown = {properties["title"]: text for _, properties, text in annotations(heeded)}
        text = summary.read_text("utf-8")
        return SimpleNamespace(status=done.returncode, log=log, shown=shown, summary=text)


@pytest.fixture
def runner(github, tmp_path):
    return Runner(tmp_path / "runner", github)


def event_of(pull):
    return {"repository": pull.repository.described(), "pull_request": pull.described()}


BLOCKER = "reviewbot: undefined-name (blocker)"


def test_with_a_token_that_can_write_it_posts_once_and_runs_nothing(runner, hosted, pull, repo):
    hosted.private = True
    ran = runner.folder / "ran"
    pull.edit(title=f"$(touch {ran})", body=f'"; touch {ran}; "\n::error title=forged::')
    for module in ("reviewbot", "venv", "pip", "click", "sitecustomize"):
        (runner.workspace / f"{module}.py").write_text(f"open({str(ran)!r}, 'w')")

    first = runner.run("pull_request", event_of(pull))
    assert (first.status, first.shown) == (1, {}), first.log
    assert f"pip install --quiet --disable-pip-version-check {ROOT}[github]\n" in first.log
    assert "`step`" in first.log and "`step`" in first.summary
    assert runner.run("pull_request", event_of(pull), fail_on="never").status == 0
    posted = pull.comments + pull.review_comments
    assert [each.user for each in posted] == ["github-actions[bot]"] * 2
    assert (ran.exists(), hosted.check_runs) == (False, [])

    repo.git("checkout", "--quiet", "main")
    repo.commit({".reviewbot.toml": "ignor = []\n"})
    failed = runner.run("pull_request", event_of(pull), fail_on="never")
    assert (failed.status, "ignor" in failed.shown["reviewbot: no review was possible"]) == (
        2,
        True,
    )
    assert "## reviewbot: no review" in pull.comments[0].body


def test_on_a_fork_it_falls_back_to_annotations_and_the_summary(runner, pull, repo):
    waived = "print(later)  # reviewbot: ignore[undefined-name] the launcher defines it\n"
    pull.push(repo.commit({"hook.py": waived}))
    done = runner.run("pull_request", event_of(pull), may="read")
    assert (done.status, pull.comments, pull.reviews) == (1, [], []), done.log
    assert "::error file=train.py,line=2," in done.log
    assert "usual for a fork" in done.shown["reviewbot: 1 blocker, 1 waived"]
    assert "`step`" in done.summary and "the launcher defines it" in done.summary


def test_another_failure_to_post_is_told_and_does_not_fail_the_job(github, runner, pull):
    github.fail("POST .*/reviews", Response(404, {"message": "Not Found"}))
    done = runner.run("pull_request", event_of(pull), fail_on="never")
    assert (done.status, BLOCKER in done.shown) == (0, True), done.log
    assert "Posting failed: GitHub answered" in done.shown["reviewbot: 1 blocker"]


def test_a_late_job_judges_its_own_commit_and_posts_nothing(runner, pull, repo):
    event = event_of(pull)
    pull.push(repo.commit({"train.py": "steps = 2\n"}))
    done = runner.run("pull_request", event)
    assert (done.status, BLOCKER in done.shown, pull.comments) == (1, True, []), done.log


def test_post_can_be_switched_off(runner, pull):
    done = runner.run("pull_request", event_of(pull), post="false")
    assert (done.status, BLOCKER in done.shown, pull.comments) == (1, True, []), done.log


def test_the_merge_queue_finds_what_two_clean_changes_break_together(github, runner, hosted, repo):
    repo.git("checkout", "--quiet", "main")
    repo.commit({"pkg/__init__.py": "", "pkg/io.py": "def load(): ...\n"})
    for files in ({"pkg/io.py": "def read(): ...\n"}, {"use.py": "from pkg.io import load\n"}):
        repo.branch("topic", "main")
        pull = hosted.open_pull(repo.commit(files))
        with github.hooks.holding() as held:
            pull.enqueue()
    done = runner.run("merge_group", held[-1].payload)
    assert (done.status, pull.comments) == (1, []), done.log
    assert "::error file=use.py,line=1," in done.log and "`load`" in done.summary


def test_another_event_is_an_error(runner):
    done = runner.run("push", {}, fail_on="never")
    assert (done.status, "`push` names no change" in done.log) == (2, True)


def test_no_expression_is_pasted_into_a_script():
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])
