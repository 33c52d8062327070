"""After `/ok to test`, the model runs tests."""

from contextlib import contextmanager

import pytest

from tests.ai.change import BASE, HEAD, edit, proposal, written
from tests.ai.messages import KEY, Messages, answer, results, stands, use
from tests.app.project import MAINTAINER, VERIFY, Project, said, summary, with_jobs
from tests.app.server import Server, until
from tests.github.fleet import real_machine
from tests.runs.suite import suite_job
from tests.support.programs import needs_bwrap

TEST = "from metrics import mean_loss\ndef test_it(): assert mean_loss([2.0, 0], [1, 0]) == 2\n"
NOTHING = answer(findings=[])


def files(settings="", **keys):
    declared = suite_job(**keys)[".reviewbot.toml"]
    declared += f"[actions]\npoll-interval = 0.3\n{settings}"
    return BASE | with_jobs() | {".reviewbot.toml": declared}


@contextmanager
def serving(github, folder, **settings):
    server = Server(github, folder / "server", ai=True, **settings)
    with Messages() as api:
        server.environment |= api.environment
        with server as app:
            github.hooks.url = app.hook
            yield app, api
            assert (app.new_errors(), KEY in app.log) == ([], False)


def run_test(source):
    test = {"test": written(source), "path": "metrics.py", "line": 3, "edits": [edit()]}
    return use(("run_test", test))


def approve(pull):
    pull.comment(f"/ok to test {pull.head}", by=MAINTAINER)


@needs_bwrap
@pytest.mark.long
def test_on_the_local_runner_a_finding_is_reproduced_blocks_and_is_fixed(github, tmp_path):
    settings = files("[ai]\nblock-reproduced = true\n", pass_env=["ANTHROPIC_API_KEY"])
    trainer = Project(github, tmp_path, settings)
    keyless = f"import os\nassert 'ANTHROPIC_API_KEY' not in os.environ\n{TEST}"
    tries = run_test(f"from inspect import getsource\n{TEST}"), run_test(keyless)
    with serving(github, tmp_path, runner="local") as (app, api):
        api.script(answer(findings=[proposal()]), stands())
        pull = trainer.open(HEAD)
        app.settle()
        assert all(tool["name"] != "run_test" for tool in api.requests[0]["tools"])
        assert f"/ok to test {pull.head}" in summary(pull)

        api.script(*tries, answer(findings=[proposal(run=2)]), stands())
        approve(pull)
        app.settle()
        assert "reads the source as text" in results(api.requests[3])[0][0]
        [thread] = (each for each in pull.review_comments if each.replies)
        [proof] = map(said, thread.replies)
        assert "Blocker, model-written, reproduced" in proof
        assert "+def test_it(): assert mean_loss" in proof
        assert "4 requests took" in summary(pull)
        assert trainer.gate(pull.head) == "failure"

        def before_the_model_answers(_):
            assert trainer.gate(pull.head) == "failure"
            return NOTHING

        api.script(before_the_model_answers, NOTHING)
        trainer.push(pull, {"metrics.py": BASE["metrics.py"].replace("(masks)", "(masks, 0)")})
        app.settle()
        assert (trainer.gate(pull.head), len(thread.replies)) == ("failure", 1)

        approve(pull)
        app.settle()
    assert said(thread.replies[1]) == f"fixed in {pull.head}: its test passes"
    assert (trainer.gate(pull.head), len(api.requests)) == ("success", 8)


@needs_bwrap
@pytest.mark.long
def test_on_the_fleet_it_is_reproduced_within_the_allowance(github, tmp_path):
    trainer = Project(github, tmp_path, files())
    hosted = trainer.hosted
    machine = real_machine(hosted, tmp_path)
    costly = stands() | {"usage": {"input_tokens": 10_000_000, "output_tokens": 1}}
    with serving(github, tmp_path) as (app, api):
        api.script(run_test(TEST), answer(findings=[proposal(run=1)]), costly)
        pull = trainer.open(HEAD, draft=True)
        approve(pull)
        app.settle()
        assert results(api.requests[1])[0][0].startswith("Run 1: reproduced."), machine.log
        [thread] = pull.review_comments
        assert "With the patch it passes" in said(thread)
        assert KEY not in f"{machine.log} {hosted.runs[0].inputs}"

        # With no tokens left, the test is still tried again. The fleet now fails.
        hosted.machine = lambda run: run.end("failure")
        trainer.push(pull, {"a.py": "A = 1\n"})
        approve(pull)
        app.settle()
        assert "in the approved run, `outsider` has used up" in summary(pull)
        assert ("1 warning" in summary(pull), thread.replies) == (True, [])
        assert trainer.gate(pull.head, VERIFY) == "success"

        hosted.machine = lambda _: None
        approve(pull)
        until(lambda: len(hosted.runs) == 3)
        trainer.push(pull, {"a.py": "A = 2\n"})
        app.settle()
    assert (hosted.runs[2].conclusion, len(api.requests)) == ("cancelled", 3)
