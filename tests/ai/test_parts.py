"""A large change: which parts are read, and how they share the time and the tokens."""

import json
import threading

import pytest

from tests.ai.change import brief, cite, commit, gaps, proposal, read, review, step
from tests.ai.messages import Failure, answer, reply, stands, text, use


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr("reviewbot.ai.parts.PART_CHARACTERS", 400)


def lines(statement):
    return f"{statement:<30}# pad\n" * 8


THREE = {f"{name}.py": lines(f"{name}_value = 1") for name in "abc"}


def part_of(request):
    return next(name for name in "abc" if f"=== {name}.py (new)" in brief(request))


def three_parts(repo, settings=""):
    repo.commit({".reviewbot.toml": f"[ai]\n{settings}"})
    repo.commit(THREE)


def finding_in(request):
    if "# The proposed finding" in brief(request):
        return stands()
    name = part_of(request)
    place = {"path": f"{name}.py", "line": 1, "quote": f"{name}_value = 1"}
    return answer(findings=[proposal(location=cite(**place), steps=[step(**place)], edits=[])])


def test_the_riskiest_is_read_and_the_rest_is_listed(repo, api):
    head = {"a.md": lines("loss"), "b.py": lines("a = 1"), "z.py": lines("all_reduce(loss)")}
    repo.commit({".reviewbot.toml": "[ai]\nmax-parts = 1\n"})
    repo.commit(head)
    api.script(answer(findings=[]))
    report = review(repo)
    assert "=== z.py" in brief(api.requests[0])
    assert {gap.path for gap in report.not_checked} == {"a.md", "b.py"}


def test_parts_wait_for_their_replies_together_and_lose_no_finding(repo, api):
    three_parts(repo)
    together = threading.Barrier(3, timeout=20)
    api.otherwise = lambda request: (together.wait(), finding_in(request))[1]
    report = review(repo)
    assert [each.path for each in report.findings] == ["a.py", "b.py", "c.py"]
    assert (gaps(report), report.ai.requests, report.ai.proposed) == ("", 6, 3)


def test_an_outage_costs_only_its_own_part_and_each_lost_finding_is_listed(repo, api):
    three_parts(repo, "side-by-side = 1\n")
    outage = Failure(429, {"retry-after": 3600})
    api.script(finding_in, outage, outage)
    api.otherwise = finding_in
    report = review(repo)
    assert [each.path for each in report.findings] == ["c.py"]
    assert "proposed at `a.py:1` was dropped unchallenged, as Anthropic's rate" in gaps(report)
    assert "so it did not review `b.py`" in gaps(report)


@pytest.fixture
def read_twice(monkeypatch):
    monkeypatch.setattr("reviewbot.ai.investigation.READ_ONCE_CHARACTERS", 0)


def test_a_second_reader_is_told_of_the_first_and_adds_only_what_is_new(repo, api, read_twice):
    commit(repo)
    other = proposal(location=cite(line=2, quote="total = sum(loss"), steps=[step()])
    api.script(answer(findings=[proposal()]), stands())
    api.script(answer(findings=[proposal(), other]), stands())
    report = review(repo)
    assert f"metrics.py:3 {proposal()['summary']}" in brief(api.requests[2])
    assert sorted(each.line for each in report.findings) == [2, 3]
    assert report.ai.dropped == {"repeat": 1}


def test_one_fault_that_two_readers_put_on_different_lines_is_told_once(repo, api, read_twice):
    commit(repo)
    again = proposal(location=cite("train.py", 3, 'print("loss per token"'), summary="Again.")
    api.script(answer(findings=[proposal()]), stands(), answer(findings=[again]), stands())
    report = review(repo)
    assert [each.path for each in report.findings] == ["metrics.py"]
    assert [(each.cause, each.summary) for each in report.ai.drops] == [("repeat", "Again.")]


def test_a_second_reading_that_fails_is_listed_and_leaves_the_first(repo, api, read_twice):
    commit(repo)
    api.script(answer(findings=[proposal()]), stands(), reply(stop_reason="refusal"))
    report = review(repo)
    assert [each.line for each in report.findings] == [3]
    assert "the model refused, so it read `metrics.py` only once" in gaps(report)


def test_the_second_reading_can_be_switched_off(repo, api, read_twice):
    three_parts(repo, "read-twice = false\n")
    api.otherwise = lambda _: answer(findings=[])
    assert review(repo).ai.requests == 3


def test_together_they_keep_to_the_cap(repo, api):
    three_parts(repo, "max-tokens = 450_000\n")

    def costly(request):
        usage = {"input_tokens": len(json.dumps(request)), "output_tokens": request["max_tokens"]}
        if "tool_choice" in request:
            return reply(text({"findings": []}), usage=usage)
        return use(read("a.py"), usage=usage)

    api.otherwise = costly
    report = review(repo)
    assert (gaps(report), report.ai.requests > 3) == ("", True)
    assert report.ai.input_tokens + report.ai.output_tokens <= 450_000


def test_a_low_cap_is_not_split_until_no_part_can_start(repo, api):
    three_parts(repo, "max-tokens = 200_000\n")
    api.otherwise = finding_in
    report = review(repo)
    assert (len(report.findings), "`ai.max-tokens` pays for" in gaps(report)) == (1, True)


def test_a_part_that_is_short_of_tokens_challenges_all_and_is_read_once(repo, api, monkeypatch):
    monkeypatch.setattr("reviewbot.ai.parts.PART_CHARACTERS", 90_000)
    source = "".join(f"value_{n} = {'1 + ' * 15}1\n" for n in range(1000))
    repo.commit({".reviewbot.toml": "[ai]\nmax-tokens = 1_000_000\n"})
    repo.commit({"a.py": source})
    places = [{"path": "a.py", "line": n + 1, "quote": f"value_{n} ="} for n in range(0, 500, 100)]
    found = [proposal(location=cite(**at), steps=[step(**at)], edits=[]) for at in places]

    def as_long_as_it_may(request):
        usage = {"input_tokens": len(json.dumps(request)) // 3}
        if "tool_choice" not in request and "Answer now" not in json.dumps(request):
            return use(read("a.py", last=100), usage=usage)
        said = stands() if "# The proposed finding" in brief(request) else answer(findings=found)
        return reply(*said["content"], usage=usage)

    api.otherwise = as_long_as_it_may
    report = review(repo)
    assert [each.line for each in report.findings] == [each["line"] for each in places]
    assert "would be exceeded, so it read `a.py` only once" in gaps(report)


LONG = {"a.py": "".join(f"value_{n} = {n}\n" for n in range(40))}


def test_a_file_that_no_part_can_hold_is_read_in_pieces(repo, api):
    repo.commit({"README.md": "Empty.\n"})
    repo.commit(LONG)
    api.otherwise = answer(findings=[])
    report = review(repo)
    shown = "".join(map(brief, api.requests))
    assert [shown.count(f"\t{line}\n") for line in LONG["a.py"].splitlines()] == [1] * 40
    assert (gaps(report), "a.py" in [each.path for each in report.ai.memory.files]) == ("", True)


def test_a_file_with_an_unread_piece_is_listed_and_stays_due(repo, api):
    repo.commit({".reviewbot.toml": "[ai]\nmax-parts = 1\n"})
    repo.commit(LONG)
    api.otherwise = answer(findings=[])
    report = review(repo)
    assert "so only some of this diff was read" in gaps(report)
    assert report.ai.memory.files == ()


def test_a_crash_costs_only_its_own_part_or_proposal(repo, api, monkeypatch):
    three_parts(repo)
    crashes = {"briefing.callers": "a.py", "investigation.code_for": "b.py"}
    for name, path in crashes.items():
        monkeypatch.setattr(
            f"reviewbot.ai.{name}", lambda *given, path=path: "" * (1 // (path not in str(given)))
        )
    api.otherwise = finding_in
    report = review(repo)
    assert [each.path for each in report.findings] == ["c.py"]
    assert [(each.cause, each.path) for each in report.ai.drops] == [("not checked", "b.py")]
    assert "so it did not review `a.py`" in gaps(report)
    assert any(gap.blocks for gap in report.not_checked)


def test_a_line_of_code_that_is_too_long_to_show_is_admitted(repo, api):
    commit(repo, head={"a.py": f"a = 1;{' ' * 2000}run()\n"})
    api.otherwise = answer(findings=[])
    assert "a.py: the model was shown only the start of a very long line" in gaps(review(repo))
