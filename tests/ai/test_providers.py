"""Bedrock, Vertex and a gateway through the SDK's clients, and what a review says that it cost."""

import json
import os
import sys
import time

import pytest

from reviewbot.ai import providers
from reviewbot.ai.failures import NoAnswer
from reviewbot.ai.replies import Replies, Reply, Tokens, cost_of
from reviewbot.config import AiSettings, validate
from reviewbot.errors import ReviewError
from reviewbot.model import ModelUsage, Report
from reviewbot.render import comments
from reviewbot.render.annotations import render_annotations
from reviewbot.render.json import render_json
from reviewbot.render.markdown import render_markdown
from reviewbot.render.sarif import render_sarif
from reviewbot.render.text import render_text
from tests.ai.change import commit, gaps, read, review
from tests.ai.cloud import Cloud, frame
from tests.ai.messages import Failure, answer, reply, text, use

KEY = "made-up-key"
MARK = {"type": "ephemeral"}
SETUPS = {
    "bedrock": {
        "REVIEWBOT_AI_PROVIDER": "bedrock",
        "REVIEWBOT_AI_MODEL": "eu.anthropic.claude",
        "AWS_REGION": "eu-west-1",
        "AWS_ACCESS_KEY_ID": "made-up-id",
        "AWS_SECRET_ACCESS_KEY": KEY,
    },
    "vertex": {
        "REVIEWBOT_AI_PROVIDER": "vertex",
        "CLOUD_ML_REGION": "europe-west1",
        "ANTHROPIC_VERTEX_PROJECT_ID": "acme",
        "REVIEWBOT_VERTEX_TOKEN": KEY,
    },
    "gateway": {"ANTHROPIC_AUTH_TOKEN": KEY, "ANTHROPIC_CUSTOM_HEADERS": "x-team: team-secret"},
}


@pytest.fixture
def cloud(monkeypatch, tmp_path):
    """Every provider's address is this server's, and there is no login to find."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "AWS_", "GOOGLE_", "CLOUD", "REVIEWBOT_VERTEX_")):
            monkeypatch.delenv(name)
    with Cloud() as server:
        for name, value in {
            "HOME": str(tmp_path),
            "no_proxy": "127.0.0.1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "absent.json"),  # ends the search
            "ANTHROPIC_BASE_URL": f"{server.url}/gateway",
            "ANTHROPIC_BEDROCK_BASE_URL": server.url,
            "ANTHROPIC_VERTEX_BASE_URL": f"{server.url}/v1",
        }.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def choose(cloud, monkeypatch):
    def choose(setup, **more):
        for name, value in (SETUPS[setup] | more).items():
            if value is None:
                monkeypatch.delenv(name, raising=False)
            else:
                monkeypatch.setenv(name, value)

    return choose


def send(key=None, **more):
    from reviewbot.ai.api import Api

    messages = [{"role": "user", "content": [text("Hello")]}]
    request = {"model": "claude", "max_tokens": 10, "messages": messages} | more
    api = Api(key)
    try:
        return api.send(request, time.monotonic() + 60, lambda: None)
    finally:
        api.close()


def failure():
    with pytest.raises(NoAnswer) as raised:
        send()
    return str(raised.value)


@pytest.mark.parametrize(
    ("setup", "model", "path", "login"),
    [
        (
            "bedrock",
            "eu.anthropic.claude",
            "/model/eu.anthropic.claude/invoke-with-response-stream",
            "/eu-west-1/bedrock/aws4_request",
        ),
        (
            "vertex",
            "claude-x",
            "/v1/projects/acme/locations/europe-west1/publishers/anthropic/models/"
            "claude-x:streamRawPredict",
            f"Bearer {KEY}",
        ),
        ("gateway", "claude-x", "/gateway/v1/messages", f"Bearer {KEY}"),
    ],
    ids=SETUPS,
)
def test_each_provider_serves_a_review(repo, cloud, choose, setup, model, path, login):
    choose(setup)
    prices = "{ input = 4, cache-write = 5, cache-read = 1, output = 20 }"
    commit(repo, settings=f'[ai]\nmodel = "claude-x"\nprices.claude-x = {prices}\n')
    cloud.steps += [look := use(read("train.py")), answer(findings=[])]
    report = review(repo)
    assert (gaps(report), report.ai.model, report.ai.input_tokens) == ("", model, 2000)
    assert report.ai.cost_usd == (0.012 if model == "claude-x" else None)
    last = cloud.requests[-1]
    assert (last.path, login in last.headers["authorization"]) == (path, True)
    assert last.headers["x-team"] == ("team-secret" if setup == "gateway" else None)
    assert last.body["output_config"]["format"]["type"] == "json_schema"
    *earlier, said, result = last.body["messages"]
    assert said["content"] == look["content"]
    marks = last.body.get("cache_control"), result["content"][-1].get("cache_control")
    assert marks == ((MARK, None) if setup == "gateway" else (None, MARK))
    assert "cache_control" not in earlier[0]["content"][-1]


def test_thinking_never_gets_the_cache_mark(cloud, choose):
    choose("vertex")
    cloud.steps.append(reply())
    [thought] = use()["content"]
    send(messages=[{"role": "assistant", "content": [text("So"), thought]}], cache_control=MARK)
    [sent] = cloud.requests[0].body["messages"]
    assert sent["content"] == [text("So") | {"cache_control": MARK}, thought]


@pytest.mark.parametrize("setup", SETUPS)
def test_a_given_key_comes_first_and_no_other_providers_is_sent(cloud, choose, setup):
    choose(setup, ANTHROPIC_API_KEY="ambient", AWS_BEARER_TOKEN_BEDROCK="ambient")
    cloud.steps.append(reply())
    send("given")
    [request] = cloud.requests
    assert request.headers["authorization"] == "Bearer given"
    assert "ambient" not in str(request.headers)


@pytest.mark.parametrize(("key", "login"), [(KEY, f"Bearer {KEY}"), ("", "AWS4-HMAC-SHA256")])
def test_bedrock_takes_its_own_key_unless_that_is_empty(cloud, choose, key, login):
    choose("bedrock", AWS_BEARER_TOKEN_BEDROCK=key)
    cloud.steps.append(reply())
    send()
    assert cloud.requests[0].headers["authorization"].startswith(login)


@pytest.mark.parametrize(
    ("setup", "changes", "reason"),
    [
        ("bedrock", {"REVIEWBOT_AI_PROVIDER": "bedrok"}, "Did you mean `bedrock`?"),
        ("bedrock", {"AWS_REGION": None}, "AWS_REGION is not set"),
        ("bedrock", {"REVIEWBOT_AI_MODEL": ""}, "REVIEWBOT_AI_MODEL is not set"),
        ("bedrock", {"AWS_BEARER_TOKEN_BEDROCK": "two\nlines"}, "Bedrock's key holds"),
        ("vertex", {"CLOUD_ML_REGION": ""}, "CLOUD_ML_REGION is not set"),
        ("vertex", {"ANTHROPIC_VERTEX_PROJECT_ID": None}, "PROJECT_ID is not set"),
        ("vertex", {"REVIEWBOT_VERTEX_TOKEN": ""}, "nothing could be sent to Vertex: `File"),
        ("gateway", {"ANTHROPIC_BASE_URL": ""}, "ANTHROPIC_BASE_URL should be"),
        ("gateway", {"ANTHROPIC_BASE_URL": "http://127.0.0.1:port"}, "address or credentials"),
        ("gateway", {"ANTHROPIC_AUTH_TOKEN": None}, "ANTHROPIC_API_KEY is not set"),
    ],
)
def test_what_is_missing_is_named_and_nothing_is_sent(cloud, choose, setup, changes, reason):
    choose(setup, **changes)
    assert reason in failure()
    assert cloud.requests == []


@pytest.mark.parametrize(("setup", "module"), [("bedrock", "boto3"), ("vertex", "google.auth")])
def test_a_missing_package_names_its_extra(choose, monkeypatch, setup, module):
    choose(setup, REVIEWBOT_VERTEX_TOKEN=None)
    monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install '.[{setup}]'" in failure()


def test_without_aws_credentials_the_rest_of_the_review_stands(repo, choose, monkeypatch):
    choose("bedrock")
    monkeypatch.setattr("boto3.Session.get_credentials", lambda _: None)
    commit(repo, head={"broken.py": "print(step)\n"})
    report = review(repo, "undefined-name")
    assert "Bedrock: `Could not resolve AWS credentials" in gaps(report)
    assert (len(report.findings), report.is_incomplete) == (1, False)


def refusal(status, body):
    return Failure(status, body=json.dumps(body).encode())


@pytest.mark.parametrize(
    ("setup", "step", "reason"),
    [
        ("bedrock", refusal(403, {"Message": f"No {KEY}"}), "at Bedrock (403: `No [masked]`)"),
        (
            "bedrock",
            refusal(400, {"message": "output_config.format: Extra inputs are not permitted"}),
            "choose a model that has structured output",
        ),
        (
            "bedrock",
            Failure(200, body=frame({"message": "Long."}, "exception", "validationException")),
            "Bedrock refused the request (400: `Long.`)",
        ),
        ("bedrock", Failure(200, body=b"<html>Sign in first</html>"), "not a message"),
        ("vertex", refusal(404, [{"error": {"message": "No."}}]), "the model (404: `No.`)"),
        ("gateway", refusal(401, {"message": f"{KEY} team-secret"}), "`[masked] [masked]`"),
    ],
)
def test_a_providers_error_is_told_without_its_secrets(cloud, choose, setup, step, reason):
    choose(setup)
    cloud.steps.append(step)
    assert reason in failure()
    assert len(cloud.requests) == 1


def test_no_setting_of_a_repository_chooses_the_provider():
    for key in ("provider", "base-url", "region", "project"):
        with pytest.raises(ReviewError, match="unknown key"):
            validate(AiSettings, {key: "other"}, "settings")


@pytest.mark.parametrize(
    ("setup", "changes", "is_replayed"),
    [
        ("bedrock", {"AWS_SECRET_ACCESS_KEY": "rotated", "CLOUD_ML_REGION": "us"}, True),
        ("bedrock", {"AWS_REGION": "us-east-1"}, False),
        ("bedrock", {"ANTHROPIC_BEDROCK_BASE_URL": None}, False),
        ("bedrock", {"REVIEWBOT_AI_PROVIDER": "vertex"}, False),
        ("vertex", {"CLOUD_ML_REGION": "global"}, False),
        ("vertex", {"ANTHROPIC_VERTEX_PROJECT_ID": "other"}, False),
        ("gateway", {"REVIEWBOT_AI_PROVIDER": "anthropic", "ANTHROPIC_AUTH_TOKEN": None}, True),
        ("gateway", {"ANTHROPIC_BASE_URL": None}, False),
        ("gateway", {"ANTHROPIC_CUSTOM_HEADERS": "x-team: other"}, False),
    ],
)
def test_a_reply_is_replayed_only_for_its_endpoint(choose, tmp_path, setup, changes, is_replayed):
    choose(setup)
    Replies(tmp_path / "ai").put("request", Reply.model_validate(reply()), Tokens)
    choose(setup, **changes)
    assert bool(Replies(tmp_path / "ai").get("request")) == is_replayed


def test_the_server_of_the_active_profile_is_part_of_the_endpoint(cloud, tmp_path):
    (folder := tmp_path / ".config/anthropic/configs").mkdir(parents=True)
    (folder / "work.json").write_text(json.dumps({"base_url": cloud.url}))
    before = providers.endpoint()
    (folder.parent / "active_config").write_text("work\n")
    assert providers.endpoint() != before


@pytest.mark.parametrize("setup", SETUPS)
def test_the_apps_child_gets_the_variables_of_its_provider_alone(setup):
    others = {"GITHUB_TOKEN": KEY, "REVIEWBOT_WEBHOOK_SECRET": KEY, "ANTHROPIC_ADMIN_KEY": KEY}
    others |= {"AWS_SESSION_TOKEN": KEY} if setup == "gateway" else {"ANTHROPIC_API_KEY": KEY}
    assert providers.model_variables(SETUPS[setup] | others) == SETUPS[setup]


def test_each_kind_of_token_has_its_price():
    prices = {"input": 1, "cache-write": 10, "cache-read": 100, "output": 1000}
    settings = validate(AiSettings, {"model": "m", "prices": {"m": prices}}, "settings")
    cached = {"cache_creation_input_tokens": 2, "cache_read_input_tokens": 3}
    assert cost_of([Tokens(input_tokens=1, output_tokens=4, **cached)], settings) == 0.004321
    with pytest.raises(ReviewError, match=r"`prices\.m\.cache-read` is required"):
        validate(AiSettings, {"prices": {"m": {"input": 1}}}, "settings")


@pytest.mark.parametrize(
    ("cost", "shown"), [(None, None), (1234.5, "$1,234.50"), (0.002, "under $0.01")]
)
def test_every_format_shows_the_cost(cost, shown):
    tokens = {"input_tokens": 5000, "cache_read_tokens": 1, "cache_write_tokens": 2}
    rest = {"model": "m", "requests": 1, "replayed": 0, "proposed": 0, "dropped": {}}
    usage = ModelUsage(**tokens, **rest, output_tokens=3, cost_usd=cost)
    report = Report(base="a" * 40, head="b" * 40, ai=usage)
    assert json.loads(render_json(report))["ai"]["cost_usd"] == cost
    for rendered in (
        *(render(report) for render in (render_text, render_markdown, render_annotations)),
        render_sarif(report, "1"),
        comments.summary(report, {}),
    ):
        assert "5,000 input, 2 cache-write, 1 cache-read and 3 output tokens" in rendered
        assert shown in rendered.replace("\\$", "$") if shown else "ai.prices" not in rendered
