import pytest

from tests.ai import change
from tests.ai.messages import Messages, answer, stands
from tests.app.project import Project, summary
from tests.app.server import Server


@pytest.mark.long
def test_the_model_follows_the_rules_costs_once_and_never_fails_the_check(github, tmp_path):
    trainer, shown = Project(github, tmp_path, change.BASE), []

    def investigate(_):
        shown.append(trainer.conclusion(trainer.hosted.pulls[2].head))
        return answer(findings=[change.proposal()])

    server = Server(github, tmp_path / "server", ai=True)
    with Messages() as api:
        server.environment |= api.environment
        api.script(investigate, stands(), answer(findings=[]))
        with server as app:
            github.hooks.url = app.hook
            trainer.open(change.HEAD, "A draft costs nothing", draft=True)
            pull = trainer.open(change.HEAD)
            app.settle()
            assert shown == ["success"]
            [finding] = pull.review_comments
            assert "Warning, model-written" in finding.body
            assert "```suggestion\n    return total / max(sum(masks), 1)\n```" in finding.body
            assert trainer.conclusion(pull.head) == "success"

            pull.edit(title="Another title")
            app.settle()
            assert len(api.requests) == 2
            assert "2 requests took" in summary(pull)

            # Its finding cites this file.
            made = app.metric("review_seconds_count")
            trainer.push_main({"train.py": change.BASE["train.py"] + "    print(1)\n"})
            app.settle()
            assert (app.metric("review_seconds_count"), len(api.requests)) == (made + 1, 2)
            assert "padding lowers the loss" in summary(pull)

            trainer.push(pull, {"README.md": "More.\n"})
            app.settle()
    assert len(api.requests) == 3
    assert "=== metrics.py" not in change.brief(api.requests[2])
    assert finding.replies == []
    assert "padding lowers the loss" in summary(pull)


@pytest.mark.long
def test_its_finding_outlasts_a_rename_and_its_failure_a_move_of_the_base(github, tmp_path):
    trainer = Project(github, tmp_path, {"train.py": change.BASE["train.py"]})
    server = Server(github, tmp_path / "server", ai=True)
    with Messages() as api:
        server.environment |= api.environment
        steps = [change.step("It counts the masked ones."), change.step("So it is lower.")]
        api.script(answer(findings=[change.proposal(steps=steps)]), stands())
        api.otherwise = answer(findings=[]) | {"stop_reason": "refusal"}
        with server as app:
            github.hooks.url = app.hook
            pull = trainer.open(change.HEAD)
            app.settle()
            [thread] = pull.review_comments
            trainer.push(pull, {"metrics.py": None, "losses.py": change.HEAD["metrics.py"]})
            app.settle()
            assert (pull.review_comments, trainer.gate(pull.head)) == ([thread], "neutral")
            assert f"#discussion_r{thread.id}" in summary(pull)

            asked, made = len(api.requests), app.metric("review_seconds_count")
            trainer.push_main({".reviewbot.toml": 'exclude = ["vendor/"]\n'})
            app.settle()
            assert (len(api.requests), app.metric("review_seconds_count")) == (asked, made + 1)
            assert trainer.gate(pull.head) == "neutral"
