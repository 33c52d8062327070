"""`reviewbot app setup`, with a stand-in for the browser, against the fake GitHub."""

import base64
import os
import re
import socket
import subprocess
import sys
from html.parser import HTMLParser
from unittest import mock

import pytest
import requests
from click.testing import CliRunner
from github import Auth

from reviewbot.app.settings import export_model_variables, load_settings
from reviewbot.app.setup.credentials import App, store
from reviewbot.app.setup.manifest import Registration, Site
from reviewbot.app.setup.model import model_settings
from reviewbot.cli import cli
from reviewbot.errors import ReviewError
from reviewbot.github.client import Client
from tests.fake_github import Response
from tests.support import ROOT

HOOK = "https://bot.example.com"
CONVERSION = "POST .*/conversions"
MODEL_KEY = {"ANTHROPIC_API_KEY": "made-up-key"}


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    folder = tmp_path / "state" / "maya's data #1"
    for name in ("APP_ID", "PRIVATE_KEY_FILE", "WEBHOOK_SECRET", "GITHUB_URL", "AI"):
        monkeypatch.delenv(f"REVIEWBOT_{name}", raising=False)
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("REVIEWBOT_DATA_DIR", str(folder))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return folder


@pytest.fixture
def start(github):
    processes = []

    def start(*options, stdin=subprocess.PIPE, **environment):
        command = ["app", "setup", "--webhook-url", HOOK, "--github-url", github.web_url, *options]
        processes.append(
            subprocess.Popen(
                [sys.executable, "-m", "reviewbot", *command],
                env=os.environ | {"PYTHONPATH": str(ROOT), **environment},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                umask=0,
            )
        )
        return Terminal(processes[-1])

    yield start
    for process in processes:
        with process:
            process.kill()


class Terminal:
    def __init__(self, process):
        self.process, self.shown = process, ""
        self.wait_for("Waiting.")
        self.page_url = re.search(r"http://\S+state=\S+", self.shown)[0]

    def wait_for(self, text):
        for line in self.process.stdout:
            self.shown += line
            if text in line or line.startswith("error: "):
                assert text in line
                return
        pytest.fail(self.shown)

    def paste(self, text):
        print(text, file=self.process.stdin, flush=True)

    def finish(self):
        status = self.process.wait(60)
        self.shown += self.process.stdout.read()
        assert status == 0, self.shown


class Form(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags = {}
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] = dict(attributes)

    def submit(self):
        """Returns the address to which GitHub sends the browser."""
        form, field = self.tags["form"], self.tags["input"]
        fields = {field["name"]: field["value"]}
        reply = requests.request(form["method"], form["action"], data=fields, allow_redirects=False)
        assert reply.status_code == 302, reply.text
        return reply.headers["Location"]


def agree(terminal):
    return Form(requests.get(terminal.page_url).text).submit()


def invoke(*options):
    """For what is refused before anything is asked of GitHub, here on a port of our own."""
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        places = ["--github-url", f"http://127.0.0.1:{port}", "--port", str(port)]
        command = ["app", "setup", "--webhook-url", HOOK, "--no-browser", *places, *options]
        error = CliRunner().invoke(cli, command).exception
    assert isinstance(error, ReviewError)
    return str(error)


def test_it_registers_an_app_that_the_server_can_use(start, github, data, tmp_path):
    os.mkfifo(opened := tmp_path / "opened")
    browser = f"sh -c 'echo \"$0\" > {opened}' %s"
    terminal = start("--org", "acme", stdin=subprocess.DEVNULL, BROWSER=browser, **MODEL_KEY)
    assert opened.read_text().strip() == terminal.page_url
    back = agree(terminal)
    page = requests.get(back)
    terminal.finish()

    assert (github.app.owner, github.app.manifest["name"]) == ("acme", "reviewbot-acme")
    assert github.app.manifest["public"] is False
    assert github.app.manifest["hook_attributes"] == {"url": f"{HOOK}/webhook"}
    assert github.app.permissions == {
        **dict.fromkeys(["actions", "checks", "pull_requests"], "write"),
        **dict.fromkeys(["contents", "issues", "merge_queues", "metadata", "statuses"], "read"),
    }
    assert set(github.app.events) == {
        *("pull_request", "issue_comment", "pull_request_review_comment", "merge_group"),
        *("push", "status"),
    }
    modes = {path.name: path.stat().st_mode & 0o777 for path in (data, *data.iterdir())}
    assert modes == {data.name: 0o700, "app.env": 0o600, "private-key.pem": 0o600}

    settings = load_settings()
    assert settings.webhook_secret.get_secret_value() == github.app.webhook_secret
    login = Auth.AppAuth(str(settings.app_id), settings.private_key_file.read_text())
    app = Client.connect(settings.github_url, login).get("/app")
    assert "reviewbot serve" in terminal.shown
    assert "pass is off, since it sends code out" in terminal.shown
    assert (settings.ai, "ANTHROPIC" in (data / "app.env").read_text()) == (False, False)
    for text in (terminal.shown, page.text):
        assert f"{app['html_url']}/installations/new" in text
        assert github.app.webhook_secret not in text
        assert github.app.private_key.splitlines()[1] not in text
        assert re.search(r"code=(\w+)", back)[1] not in text


def test_it_works_by_pasting_where_the_browser_cannot_reach_it(start, github, data):
    data.mkdir(parents=True, mode=0o755)
    name = 'o\'neil & "<b>" &amp; é'
    terminal = start(
        "--no-browser", "--no-actions", "--ai", "--name", name, REVIEWBOT_APP_ID="7", **MODEL_KEY
    )
    back = Form(base64.b64decode(re.search(r"base64,(\S+)", terminal.shown)[1]).decode()).submit()
    for wrong, why in (("yes", "no `code`"), (f"{back}é", "wrong `state`")):
        terminal.paste(wrong)
        terminal.wait_for(why)
    assert github.count(CONVERSION) == 0
    terminal.paste(f"\n {back}#top ")
    terminal.finish()
    assert (github.app.manifest["name"], load_settings().app_id) == (name, github.app.id)
    assert "actions" not in github.app.permissions
    assert data.stat().st_mode & 0o777 == 0o700
    assert "Unset REVIEWBOT_APP_ID" in terminal.shown
    assert "sends the code under review to Anthropic" in terminal.shown
    assert (load_settings().ai, "made-up-key" in terminal.shown) == (True, False)
    with mock.patch.dict(os.environ):
        export_model_variables()
        assert os.environ["ANTHROPIC_API_KEY"] == "made-up-key"
        assert "REVIEWBOT_WEBHOOK_SECRET" not in os.environ


@pytest.mark.parametrize(
    ("typed", "stored"), [("\n", {}), ("y\nmade-up-key\n", {"REVIEWBOT_AI": "true", **MODEL_KEY})]
)
def test_a_terminal_is_offered_the_model(typed, stored):
    with CliRunner().isolation(typed) as (_, _, shown):
        sys.stdin.isatty = lambda: True
        assert model_settings(None) == stored
        sys.stderr.flush()
        assert b"It sends the code" in shown.getvalue() and b"made-up" not in shown.getvalue()


def test_the_model_needs_a_key_or_a_cloud_whose_credentials_are_not_stored(monkeypatch):
    assert "needs a key" in invoke("--ai")
    monkeypatch.setenv("REVIEWBOT_AI_PROVIDER", "vertex")
    monkeypatch.setenv("ANTHROPIC_VERTEX_PROJECT_ID", "acme")
    monkeypatch.setenv("REVIEWBOT_VERTEX_TOKEN", "made-up-key")
    monkeypatch.delenv("CLOUD_ML_REGION", raising=False)
    assert "CLOUD_ML_REGION is not set" in invoke("--ai")
    monkeypatch.setenv("CLOUD_ML_REGION", "eu")
    assert set(model_settings(True).values()) == {"true", "vertex", "acme", "eu"}


def test_no_mishap_on_the_way_loses_the_key(start, github, data):
    terminal = start("--no-browser")
    assert requests.get(terminal.page_url.partition("?")[0]).status_code == 404
    back = agree(terminal)

    def refusal(address=back):
        reply = requests.get(address)
        assert reply.status_code == 400
        return reply.text

    assert "wrong `state`" in refusal(back.partition("&")[0])
    (other := data / "app.env").write_text("another App")
    assert "never overwritten" in refusal()
    assert github.count(CONVERSION) == 0
    other.unlink()

    assert "A code works once" in refusal(back.replace("code=", "code=0"))
    github.fail(CONVERSION, Response(502, b"Bad gateway"))
    assert "502" in refusal()

    github.when(CONVERSION, lambda: other.write_text("another App"))
    assert "File exists" in refusal()
    assert (list(data.iterdir()), other.read_text()) == ([other], "another App")
    other.unlink()

    assert requests.get(back).status_code == 200  # although GitHub has now spent the code
    terminal.finish()
    assert (data / "private-key.pem").read_text() == github.app.private_key
    assert re.search(r"code=(\w+)", back)[1] not in terminal.shown


@pytest.mark.parametrize("name", ["app.env", "private-key.pem"])
def test_credentials_are_never_overwritten(data, name):
    data.mkdir(parents=True)
    (data / name).write_text("precious")
    assert f"{name} exists" in invoke()
    assert (data / name).read_text() == "precious"


def test_a_folder_that_will_not_do_is_found_before_registering(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared").chmod(0o1777)
    for name, why in {"file/a": "Not a directory", "shared": "share", "${A}": "variable"}.items():
        monkeypatch.setenv("REVIEWBOT_DATA_DIR", str(tmp_path / name))
        assert re.search(f"cannot be stored in .*{why}", invoke())
    assert (tmp_path / "shared").stat().st_mode & 0o7777 == 0o1777


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ([], "cannot listen on port"),
        (["--webhook-url", "bot.example.com"], "--webhook-url should be an address"),
        (["--webhook-url", "https://bot.example.com:port"], "--webhook-url should be an address"),
        (["--webhook-url", "https://a:b@bot.example.com"], "no user name or password"),
        (["--github-url", "https://git.invalid/acme"], "no path"),
        (["--github-url", "http://git.invalid"], "must start with https://"),
        (["--org", "acme/trainer"], "organisation's login"),
        (["--name", "n" * 35], "1 to 34 characters"),
    ],
)
def test_bad_options_are_explained(options, why):
    assert why in invoke(*options)


def test_a_missing_extra_is_named(monkeypatch):
    for name in ("reviewbot.app.setup", "reviewbot.app.settings"):
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "pydantic_settings", None)
    assert "the `app` extra" in invoke()


def webhook(url, site="https://github.com"):
    return Registration.of(site, url, None, None, actions=True).webhook_url


@pytest.mark.parametrize(
    "host", ["localhost:8000", "LOCALHOST.", "a.localhost", "127.0.0.2", "[::1]", "0.0.0.0"]
)
def test_a_webhook_on_this_machine_is_refused(host):
    with pytest.raises(ReviewError, match="from its own machines, which cannot reach"):
        webhook(f"http://{host}", "https://git.example.com")


def test_only_an_enterprise_server_can_reach_a_private_address():
    assert webhook("https://10.1.2.3/a", "https://git.example.com") == "https://10.1.2.3/a"
    with pytest.raises(ReviewError, match="cannot reach"):
        webhook("https://10.1.2.3/a")


@pytest.mark.parametrize(
    ("web", "api"),
    [
        ("https://github.com", "https://api.github.com"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://api.example.com:8443", "https://api.example.com:8443/api/v3"),
    ],
)
def test_a_site_is_known_by_either_address(web, api):
    assert Site.at(web) == Site.at(f"{api}/") == Site(web, api)


@pytest.mark.parametrize("secret", ["a b #c", "it's", "back\\slash\\n\\", '"$HOME"', None])
def test_the_server_reads_back_the_secret_or_says_that_there_is_none(data, secret):
    data.mkdir(parents=True)
    reply = {"id": 1, "name": "a", "html_url": HOOK, "pem": "key", "webhook_secret": secret}
    store(data, App(**reply), "https://api.github.com")
    if secret:
        assert load_settings().webhook_secret.get_secret_value() == secret
    else:
        with pytest.raises(ReviewError, match="REVIEWBOT_WEBHOOK_SECRET is not set"):
            load_settings()
