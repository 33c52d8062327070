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

            trainer.push(pull, {"README.md": "More.\n"})
            app.settle()
    assert len(api.requests) == 3
    assert "=== metrics.py" not in change.brief(api.requests[2])
    assert finding.replies == []
    assert "padding lowers the loss" in summary(pull)
