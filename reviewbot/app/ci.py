"""Keep the line about CI true. It is edited where it stands, with no clone and no review."""

from collections.abc import Mapping, Sequence
from typing import Any

from reviewbot.app.context import JobContext
from reviewbot.github import ci
from reviewbot.github.checks import REVIEW_CHECK
from reviewbot.github.client import unless_refused
from reviewbot.github.publish import edit_summary
from reviewbot.render.comments import with_ci


def ci_of(context: JobContext, sha: str, runs: Sequence[Mapping[str, Any]] | None = None) -> str:
    client, repository, settings = context.client, context.event.repository, context.settings
    runs = ci.check_runs(client, repository, sha) if runs is None else runs
    return ci.ci_sentence(client, repository, sha, runs, settings.app_id, settings.not_ci)


def show_ci(context: JobContext) -> None:
    client, repository, sha = context.client, context.event.repository, context.event.head or ""
    runs = ci.check_runs(client, repository, sha)
    sentence = ci_of(context, sha, runs)
    shown = [
        run
        for run in runs
        if (run["name"], (run["app"] or {}).get("id")) == (REVIEW_CHECK, context.settings.app_id)
        and f"{run['external_id']}:".startswith(f"pull:{context.event.number}:")
    ]
    old = shown[-1]["output"]["summary"] or "" if shown else ""
    new = with_ci(old, sentence)
    if shown and shown[-1]["conclusion"] and new == old:
        return
    with unless_refused(403, 422):  # the conversation is locked
        edit_summary(client, context.live_pull(), context.login, lambda t: with_ci(t, sentence))
    if new != old:  # last, since it is what tells that nothing is left to do
        output = {"title": shown[-1]["output"]["title"], "summary": new}
        client.write(
            "PATCH", f"/repos/{repository}/check-runs/{shown[-1]['id']}", {"output": output}
        )
