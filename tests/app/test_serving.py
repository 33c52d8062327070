"""The server as its operator sees it."""

import hmac
import json
import logging
import signal
import sqlite3
import subprocess
import sys
import time
import tomllib
from contextlib import closing

import psutil
import pytest
import requests

from reviewbot.app.credentials import Credentials
from reviewbot.app.database import connect, database_url
from reviewbot.app.logs import JsonLines
from reviewbot.app.settings import ServerSettings, load_settings
from reviewbot.app.store import Dismissal, Store
from reviewbot.app.web import LARGEST_BODY, is_signed
from reviewbot.errors import ReviewError
from tests.app.project import BROKEN, CLEAN, Project
from tests.app.server import Server, environment, until
from tests.support import ROOT


def deliver(app, body, event="pull_request", **headers):
    digest = hmac.new(app.github.app.webhook_secret.encode(), body, "sha256").hexdigest()
    usual = {
        "X-Hub-Signature-256": f"sha256={digest}",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": "guid",
    }
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return requests.post(app.hook, body, headers=usual | headers, timeout=60)


def test_the_signature_of_githubs_own_example():
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert is_signed("It's a Secret to Everybody", b"Hello, World!", f"sha256={digest}")


def test_the_signature_is_checked_before_the_body_is_parsed(app):
    for signature in (None, "", "sha256=00", "sha256=\xe9"):
        assert deliver(app, b"not JSON", X_Hub_Signature_256=signature).status_code == 401
    assert app.metric('deliveries_total{outcome="unsigned"') == 4


def test_what_is_signed_but_of_no_use_gets_a_plain_answer(app):
    assert deliver(app, b'{"zen": "Hi"}', "ping").status_code == 200
    assert deliver(app, b'{"action": "created", "issue": {}}', "issue_comment").status_code == 200
    assert "application/json" in deliver(app, b"payload=%7B%7D").text
    for body in (b"[]", b'{"action": "opened"}', b"\xff\xfe\xfd", b"[" * 100_000):
        assert deliver(app, body).status_code == 400
    assert deliver(app, b"{}", X_GitHub_Delivery=None).status_code == 400
    assert deliver(app, b" " * (LARGEST_BODY + 1)).status_code == 413
    assert json.loads(app.get("/healthz")) == {"status": "ok"}


@pytest.mark.long
def test_it_catches_up_keeps_its_secrets_and_stops_cleanly(github, tmp_path):
    trainer = Project(github, tmp_path)
    with github.hooks.holding() as held:
        pull = trainer.open(BROKEN)
    held[0].lose()
    github.largest_page = 2
    with github.hooks.holding() as later:
        for name in "abc":
            pull.label(name)
    for webhook in later:
        webhook.lose().status_code = 202

    with Server(github, tmp_path / "server") as app:
        github.when("POST .*/attempts", lambda: until(lambda: github.hooks.url))
        github.hooks.url = app.hook
        until(lambda: pull.comments)
        app.settle()
        assert app.metric("redeliveries_total") >= 1
        app.process.send_signal(signal.SIGTERM)
        assert app.process.wait() == 0
    assert {each.webhook for each in github.deliveries if each.redelivery} == {held[0]}
    assert app.logged("error") == []
    files = (path for path in (app.folder / "data").rglob("*") if path.is_file())
    stored = b"".join(path.read_bytes() for path in files) + app.log.encode()
    for secret in (*github.tokens, github.app.webhook_secret, "PRIVATE KEY"):
        assert secret.encode() not in stored
    minted = [each.body for each in github.requests if each.path.endswith("/access_tokens")]
    assert minted == [{"repository_ids": [trainer.hosted.id]}]


@pytest.mark.long
def test_a_review_that_takes_too_long_is_ended_and_admitted(github, tmp_path):
    trainer = Project(github, tmp_path)
    with Server(github, tmp_path / "server", review_seconds=0.001) as app:
        github.hooks.url = app.hook
        pull = trainer.open(CLEAN)
        app.settle()
    assert trainer.conclusion(pull.head) == "action_required"
    assert "took more than" in trainer.checks(pull.head)[0].summary


def test_it_refuses_to_start_without_a_webhook_secret(github, tmp_path):
    env = environment(github, tmp_path, webhook_secret="")
    command = [sys.executable, "-m", "reviewbot", "serve", "--port", "0"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2
    assert "REVIEWBOT_WEBHOOK_SECRET is not set" in done.stderr


@pytest.mark.parametrize(("text", "cause"), [(None, "cannot read"), ("süß", "not an RSA private")])
def test_a_bad_key_is_named_at_the_start(tmp_path, text, cause):
    if text:
        (tmp_path / "key").write_text(text)
    settings = ServerSettings(app_id=1, private_key_file=tmp_path / "key", webhook_secret="hush")
    with pytest.raises(ReviewError, match=cause):
        Credentials(settings)


def test_the_environment_overrides_the_stored_credentials(tmp_path, monkeypatch):
    (tmp_path / "app.env").write_text(
        "REVIEWBOT_APP_ID=1\nREVIEWBOT_PRIVATE_KEY_FILE=key\nREVIEWBOT_WEBHOOK_SECRET=hush\n"
    )
    monkeypatch.setenv("REVIEWBOT_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("REVIEWBOT_APP_ID", "2")
    settings = load_settings()
    assert (settings.app_id, settings.webhook_secret.get_secret_value()) == (2, "hush")
    monkeypatch.setenv("REVIEWBOT_GPU_JOBS", "many")
    with pytest.raises(ReviewError, match="REVIEWBOT_GPU_JOBS should be a valid integer"):
        load_settings()


@pytest.mark.parametrize("setting", ["mysql://u:hush@db/x", "sqlite://", "u:hush@db"])
def test_a_bad_database_url_is_named_without_its_password(setting, tmp_path):
    with pytest.raises(ReviewError, match="REVIEWBOT_DATABASE_URL") as raised:
        database_url(setting, tmp_path)
    assert "hush" not in str(raised.value)


def test_a_database_of_the_last_format_gains_the_new_tables(tmp_path):
    url, key = database_url(None, tmp_path), (1, 2)
    Store(connect(url)).dismiss(key, ["0f"], Dismissal("maya", "fine", "a" * 40))
    with closing(sqlite3.connect(url.database)) as database:
        database.executescript(
            "DROP TABLE reviewbot_watches; DROP TABLE reviewbot_lineages; "
            "UPDATE reviewbot_version SET version = 2"
        )
    store = Store(connect(url))
    store.watch(key, "refs/heads/main")
    assert (list(store.dismissals(key)), store.lineage(key)) == (["0f"], None)
    store.void_review(key)
    for before, is_kept in ((0, True), (time.time() + 1, False)):
        store.prune(before)
        assert store.is_watched(1, "refs/heads/main") == is_kept


def test_a_newer_database_is_refused(tmp_path):
    url = database_url(None, tmp_path)
    connect(url).dispose()
    with sqlite3.connect(url.database) as database:
        database.execute("UPDATE reviewbot_version SET version = 99")
    with pytest.raises(ReviewError, match="format 99, from a newer reviewbot"):
        connect(url)


def test_secrets_are_masked_in_messages_and_tracebacks():
    secrets = ["ghs_42_eyJhbGc.eyJpc3M.c2ln-x", "eyJhbGc.eyJpc3M.c2ln", "p4ss", "hush-hush"]
    text = "{} Bearer {} postgresql://u:{}@db/x {}".format(*secrets)
    record = logging.makeLogRecord({"msg": text, "exc_info": (OSError, OSError(text), None)})
    line = json.loads(JsonLines(["hush-hush"]).format(record))
    assert line["message"] == "[masked] Bearer [masked] postgresql://u:[masked]@db/x [masked]"
    assert line["traceback"] == f"OSError: {line['message']}"


@pytest.mark.long
def test_children_have_no_secret_and_their_parent_is_replaced_if_it_dies(app, project):
    trainer = project()
    trainer.open(CLEAN, "First")
    app.settle()
    [fork_server] = psutil.Process(app.process.pid).children()
    assert not [name for name in fork_server.environ() if name.startswith("REVIEWBOT_")]
    fork_server.kill()
    pull = trainer.open(CLEAN, "Second")
    app.settle()
    assert trainer.conclusion(pull.head) == "success"


def test_the_server_is_installed_with_what_reads_a_jobs_event_files():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    assert any(each.startswith("tensorboard") for each in extras["tensorboard"])
    assert any("tensorboard]" in each for each in extras["app"])
