"""Failures, caps and the cache."""

import itertools
import json
import os
import sys
import threading
import time

import pytest

from reviewbot.ai import AiAccess
from reviewbot.render.text import render_text
from tests.ai.change import BASE, brief, commit, gaps, proposal, read, review
from tests.ai.messages import (
    Failure,
    Messages,
    Stream,
    answer,
    events,
    reply,
    results,
    stands,
    text,
    use,
)
from tests.support import call_cli

BLOCKER = {"train.py": "print(undefined)\n"}
AT_ONCE = {"retry-after": 0}
LARGE = {f"{name}/code.py": f"{name}_value = 1  # {'x' * 60}\n" * 700 for name in "abc"}
WHOLE = list(events(answer(findings=[])))


def error(kind, message="Scripted."):
    return {"type": "error", "error": {"type": kind, "message": message}}


NO_RETENTION = error("invalid_request_error", "Your workspace must have data retention enabled.")


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("reviewbot.ai.api._FIRST_PAUSE", 0)


def admitted(repo):
    """The cause, having checked that the rest of the review stands."""
    report = review(repo, "undefined-name")
    assert [each.rule for each in report.findings] == ["undefined-name"]
    assert [each.rule for each in report.checked] == ["undefined-name"]
    assert "crashed" not in gaps(report)
    return gaps(report)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (reply(text('{"findings": [{"summ'), stop_reason="max_tokens"), "cut off"),
        (use(read("train.py"), stop_reason="max_tokens"), "cut off"),
        (reply(stop_reason="refusal", stop_details={"category": "frontier_llm"}), "frontier_llm"),
        (reply(text({"findings": []}), stop_reason="refusal"), "refused"),
        (reply(stop_reason="model_context_window_exceeded"), "outgrew"),
        (use(read("train.py"), stop_reason="schema_enforcement_failed"), "schema"),
        (reply(text({"findings": []}), stop_reason="stop_sequence"), "`stop_sequence`"),
        (reply(stop_reason="something_new"), "`something_new`"),
        (reply(stop_reason=None), "stopped with"),
        (reply(stop_reason="tool_use"), "named none"),
        (reply(), "schema"),
        (reply(text("Looks good!")), "schema"),
    ],
)
def test_a_reply_that_is_no_answer_is_never_taken_for_no_findings(repo, api, step, cause):
    commit(repo, head=BLOCKER)
    api.script(step)
    assert cause in admitted(repo)


def test_a_paused_turn_is_continued(repo, api):
    commit(repo)
    api.script(paused := reply(text("So far"), stop_reason="pause_turn"), answer(findings=[]))
    assert gaps(review(repo)) == ""
    assert api.requests[1]["messages"][-1] == {"role": "assistant", "content": paused["content"]}


@pytest.mark.parametrize(
    ("failure", "tries", "cause"),
    [
        (Failure(400), 1, "refused the request (400: `Scripted.`)"),
        (Failure(401), 1, "refused the key"),
        (Failure(402), 1, "no credit"),
        (Failure(403), 1, "may not use"),
        (Failure(404), 1, "does not know the model"),
        (Failure(408, AT_ONCE), 3, "failed (408"),
        (Failure(409, AT_ONCE), 3, "failed (409"),
        (Failure(413), 1, "refused the request (413"),
        (Failure(422), 1, "refused the request (422"),
        (Failure(429, AT_ONCE), 3, "rate limit"),
        (Failure(429, {"retry-after": 3600}), 1, "rate limit"),
        (Failure(500, AT_ONCE, b"<html>"), 3, "failed (500"),
        (Failure(529, AT_ONCE), 3, "overloaded"),
        (Failure(None), 3, "could not be reached"),
        (Failure(200, body=b"<html>"), 1, "not a message"),
        (Failure(200, body=b"event: message_start\ndata: <html>\n\n"), 1, "not a message"),
        (Stream([{"type": "message_start"}]), 1, "not a message"),
        (Stream([WHOLE[0], *WHOLE[3:]]), 1, "not a message"),
        (Stream(WHOLE[:-1]), 3, "broke off"),
        (Stream([*WHOLE[:4], error("overloaded_error")]), 3, "overloaded (529: `Scripted.`)"),
        (Stream([*WHOLE[:4], error("invalid_request_error")]), 1, "refused the request (400"),
        (Failure(400, body=json.dumps(NO_RETENTION).encode()), 1, "or set `ai.model` to one"),
    ],
)
def test_an_error_is_admitted_with_its_cause(repo, api, failure, tries, cause):
    commit(repo, head=BLOCKER)
    api.otherwise = failure
    assert cause in admitted(repo)
    assert len(api.requests) == tries


def test_a_passing_error_is_not_seen_and_a_lasting_one_is_not_cached(repo, api):
    commit(repo)
    api.script(Failure(401), Failure(529, AT_ONCE), answer(findings=[]))
    assert gaps(review(repo))
    assert gaps(review(repo)) == ""


def test_a_missing_key_or_package_is_admitted(repo, api, monkeypatch):
    commit(repo, head=BLOCKER)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "ANTHROPIC_API_KEY is not set" in admitted(repo)
    monkeypatch.setitem(sys.modules, "anthropic", None)
    monkeypatch.delitem(sys.modules, "reviewbot.ai.api")
    assert "pip install '.[ai]'" in admitted(repo)
    assert api.requests == []


def test_a_silent_server_is_given_up_at_the_time_limit(repo, api):
    commit(repo, head=BLOCKER, settings="[ai]\nmax-seconds = 1\n")
    over = threading.Event()
    api.otherwise = lambda _: over.wait() and Failure(None)
    try:
        assert "`ai.max-seconds`" in admitted(repo)
    finally:
        over.set()


def test_a_stream_that_only_pings_is_given_up_at_the_time_limit(repo, api):
    commit(repo, head=BLOCKER, settings="[ai]\nmax-seconds = 1\n")
    pings = (time.sleep(0.05) or {"type": "ping"} for _ in itertools.count())
    api.otherwise = Stream(itertools.chain(WHOLE[:1], pings))
    assert "`ai.max-seconds`" in admitted(repo)


def test_a_streamed_turn_goes_back_as_it_was_sent(repo, api):
    commit(repo)
    turn = use(read("train.py"), usage={"output_tokens": 321, "cache_read_input_tokens": 7})
    turn["content"].insert(1, text("Süß."))
    api.script(Stream(WHOLE[:4]), turn, answer(findings=[]))
    report = review(repo)
    assert api.requests[2]["messages"][1] == {"role": "assistant", "content": turn["content"]}
    assert (gaps(report), report.ai.output_tokens, report.ai.cache_read_tokens) == ("", 421, 7)


def test_a_reply_that_broke_off_counts_against_the_cap(repo, api):
    commit(repo, head=BLOCKER, settings="[ai]\nmax-tokens = 50_000\nmax-turns = 1\n")
    api.otherwise = Stream(WHOLE[:4])
    assert "`ai.max-tokens` (50,000)" in admitted(repo)
    assert 1 <= len(api.requests) <= 2


@pytest.mark.parametrize("cap", [130_000, 200_000, 400_000])
def test_the_cap_holds_for_text_that_takes_a_token_for_each_byte(repo, api, cap):
    digits = {"digits.txt": ("1 2 3 4 " * 12 + "\n") * 200}
    commit(repo, digits, settings=f"[ai]\nmax-tokens = {cap}\n")

    def costly(request):
        usage = {"input_tokens": len(json.dumps(request)), "output_tokens": request["max_tokens"]}
        if "tool_choice" in request:
            return reply(text({"findings": []}), usage=usage)
        return use(*[read("digits.txt", last=200)] * 8, usage=usage)

    api.otherwise = costly
    report = review(repo)
    assert (gaps(report), len(api.requests) > 1) == ("", True)
    assert report.ai.input_tokens + report.ai.output_tokens <= cap


def test_offline_it_writes_the_requests_and_sends_none(repo, api, tmp_path):
    commit(repo, head=LARGE, settings="[ai]\nread-twice = false\n")
    options = "--base", "HEAD~1", "--offline", "--ai", "--ai-requests", tmp_path / "out"
    done = call_cli("check", *options, "--select", "ai", cwd=repo.path)
    assert "cannot be reached offline" in done.stdout
    assert api.requests == []
    written = [json.loads(file.read_text()) for file in sorted((tmp_path / "out").iterdir())]
    api.otherwise = answer(findings=[])
    review(repo, head=None)
    assert sorted(written, key=brief) == sorted(api.requests, key=brief)
    assert len(written) == 3


def test_the_last_turn_allows_no_tool(repo, api):
    commit(repo, settings="[ai]\nmax-turns = 3\n")
    api.otherwise = use(read("train.py"))
    assert "`ai.max-turns`" in gaps(review(repo))
    assert [each.get("tool_choice") for each in api.requests] == [None, None, {"type": "none"}]


def test_the_model_must_answer_before_its_tokens_run_out(repo, api):
    commit(repo, settings="[ai]\nmax-tokens = 300_000\n")

    def greedy(request):
        if "tool_choice" in request:
            return answer(findings=[])
        return use(read("train.py"), usage={"cache_read_input_tokens": 30_000})

    api.otherwise = greedy
    report = review(repo)
    assert gaps(report) == ""
    assert 2 < len(api.requests) < 10
    assert report.ai.cache_read_tokens + report.ai.input_tokens + report.ai.output_tokens < 300_000


def test_no_request_is_sent_that_could_exceed_the_cap(repo, api):
    commit(repo, head=BLOCKER, settings="[ai]\nmax-tokens = 10_000\n")
    assert "`ai.max-tokens` (10,000) would be exceeded" in admitted(repo)
    assert api.requests == []


def test_only_so_many_calls_are_answered_in_a_turn(repo, api):
    commit(repo)
    api.script(use(*[read("train.py")] * 14), answer(findings=[]))
    review(repo)
    assert [is_error for _, is_error in results(api.requests[1])] == [False] * 12 + [True] * 2


def test_one_parts_refusal_costs_only_that_part_and_a_shared_cause_is_told_once(repo, api):
    in_order = "[ai]\nside-by-side = 1\nread-twice = false\n"  # as the script is
    commit(repo, head=LARGE, settings=in_order)
    api.script(reply(stop_reason="refusal"), answer(findings=[]), answer(findings=[]))
    report = review(repo)
    assert "refused, so it did not review `a/code.py`" in gaps(report)
    assert "b/code.py" not in gaps(report)
    api.script(answer(findings=[]), Failure(402), Failure(402))
    assert "`b/code.py` and `c/code.py`" in gaps(review(repo, use_cache=False))
    assert len(api.requests) == 6  # each part asks for itself


def test_a_new_title_or_message_costs_nothing_but_new_content_does(repo, api):
    commit(repo)
    api.script(use(read("train.py")), answer(findings=[proposal()]), stands())
    first = review(repo, title="One")
    repo.git("commit", "--quiet", "--amend", "--message", "Reworded")
    again = review(repo, title="Two", ai=AiAccess(is_offline=True))
    assert [each.summary for each in again.findings] == [first.findings[0].summary]
    assert (again.ai.requests, again.ai.replayed, again.ai.input_tokens) == (0, 3, 0)

    # The diff is the same, but a file that the model read is not.
    repo.git("reset", "--quiet", "--hard", "HEAD~1")
    commit(repo, {"train.py": BASE["train.py"].replace("import mean_loss", "import *")})
    api.script(answer(findings=[]))
    usage = review(repo).ai
    assert (usage.requests, usage.replayed) == (1, 1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-9],
        lambda data: b"\xff" * 9,
        lambda data: data.replace(b"findings", b"findingz"),  # it is still JSON
    ],
)
def test_a_damaged_entry_is_asked_for_again_and_replaced(repo, api, tmp_path, monkeypatch, damage):
    commit(repo)
    monkeypatch.setenv("REVIEWBOT_CACHE_DIR", str(tmp_path / "cache"))
    api.otherwise = answer(findings=[])
    review(repo)
    [file] = (tmp_path / "cache/ai").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    reports = review(repo), review(repo)
    assert [(gaps(each), each.ai.requests) for each in reports] == [("", 1), ("", 0)]
    monkeypatch.setenv("REVIEWBOT_CACHE_DIR", str(file))  # no folder can be made there
    assert gaps(review(repo)) == ""


def test_one_servers_reply_is_not_replayed_for_another(repo, api, monkeypatch):
    commit(repo)
    api.script(answer(findings=[]))
    assert review(repo).findings == ()
    with Messages() as other:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", other.environment["ANTHROPIC_BASE_URL"])
        other.script(answer(findings=[proposal()]), stands())
        assert len(review(repo).findings) == 1


def test_a_model_that_thinks_all_the_same_is_pointed_out(repo, api):
    commit(repo, settings="[ai]\nthinking = false\n")
    api.script(use(read("train.py")), answer(findings=[]))
    assert "thinks whatever `ai.thinking` says" in " ".join(review(repo).checked[0].details)


def test_the_model_and_its_effort_are_settings(repo, api):
    commit(repo, settings='[ai]\nmodel = "claude-haiku-5-5"\nthinking = false\neffort = "low"\n')
    api.script(answer(findings=[]))
    review(repo)
    [request] = api.requests
    assert (request["model"], request["output_config"]["effort"]) == ("claude-haiku-5-5", "low")
    assert "thinking" not in request


def test_the_model_is_asked_to_finish_before_it_is_made_to_and_the_report_says_so(repo, api):
    """A change of `tool_choice` has the whole conversation read again at the full price."""
    commit(repo, settings="[ai]\nmax-turns = 4\n")
    api.script(use(read("train.py")), use(read("metrics.py")), answer(findings=[]))
    report = review(repo)
    *_, before, last = api.requests
    assert "Answer now" in last["messages"][-1]["content"][-1]["text"]
    assert last | {"messages": last["messages"][:-2]} == before
    assert "`ai.max-turns` ended 1 conversation early" in render_text(report)


def test_challenges_share_a_cached_start(repo, api):
    commit(repo)
    api.script(answer(findings=[proposal(), proposal(summary="Another.")]), stands(0), stands(0))
    review(repo)
    one, other = (each["messages"][0]["content"][0] for each in api.requests[1:])
    assert one == other
    assert "cache_control" in one
    assert "total / len(losses)" in one["text"]


def test_a_challenger_can_read_however_many_findings_share_the_tokens(repo, api):
    commit(repo, settings="[ai]\nmax-tokens = 300_000\n")
    api.script(answer(findings=[proposal()] * 4), use(read("train.py")), stands())
    assert len(review(repo).findings) == 1
    assert "Answer now" not in json.dumps(api.requests)


def test_with_no_tokens_for_a_tool_the_change_is_not_called_checked(repo, api):
    commit(repo, head=BLOCKER, settings="[ai]\nmax-tokens = 50_000\n")
    assert "`ai.max-tokens` (50,000)" in admitted(repo)
    assert api.requests == []


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [(reply(stop_reason="max_tokens"), "`ai.max-reply-tokens`"), (reply(text("Fine!")), "schema")],
)
def test_a_faulty_reply_is_soon_asked_again(repo, api, tmp_path, monkeypatch, mishap, cause):
    commit(repo, settings="[ai]\nmax-reply-tokens = 64_000\n")
    monkeypatch.setenv("REVIEWBOT_CACHE_DIR", str(tmp_path / "cache"))
    api.script(use(read("train.py")), mishap, answer(findings=[]))
    assert cause in gaps(review(repo))
    assert api.requests[0]["max_tokens"] == 64_000
    assert review(repo).ai.requests == 0
    for file in (tmp_path / "cache/ai").iterdir():
        os.utime(file, (time.time() - 7200,) * 2)
    report = review(repo)
    assert (gaps(report), report.ai.requests, report.ai.replayed) == ("", 1, 1)


def test_a_key_that_was_pasted_badly_is_named_as_the_cause(repo, api, monkeypatch):
    commit(repo, head=BLOCKER)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "two\nlines")
    assert "key holds a character" in admitted(repo)
