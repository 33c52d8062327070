"""Claims that the model reads, and our code judges."""

import json
import time

import pytest

from reviewbot.ai import AiAccess
from reviewbot.render.json import render_json
from reviewbot.render.text import render_text
from reviewbot.rule import PullRequest
from reviewbot.runs.plan import Measurements, Result
from tests.ai.change import brief, commit, gaps, proposal, review
from tests.ai.messages import Failure, answer, reading_stands, reply, stands, text
from tests.runs.jobs import job, verify_change
from tests.support import Repo, said

OLD, NEW = "a1" * 20, "b2" * 20
STEP = "A step took 10.0 s. These days it needs 8.0 s, so we shave off {}."
RUN = "On H100 in BF16, each GPU sustains 494.5 teraflops. That uses {} of the chip."
NOTHING = answer(findings=[])


def reading(*read):
    kinds = "deltas", "settings", "pins", "runs", "statements"
    return {kind: [fields for own, fields in read if own == kind] for kind in kinds}


def delta(quote, stated, old="10.0 s", new="8.0 s"):
    return "deltas", {"quote": quote, "old": old, "new": new, "stated": stated, "measures": "time"}


def setting(quote, value, key="train.batch", old=None, switch=None):
    return "settings", {"quote": quote, "key": key, "value": value, "old": old, "switch": switch}


def pin(quote, new):
    return "pins", {"quote": quote, "submodule": "lib", "old": None, "new": new}


def run(quote, mfu):
    named = {"494.5": ("TFLOP/s", "gpu"), mfu: ("MFU", None)}
    figures = [{"figure": f, "quantity": q, "scope": scope} for f, (q, scope) in named.items()]
    return "runs", {"quote": quote, "figures": figures}


def statement(quote, kind, figure=None, sense=None):
    return "statements", {"quote": quote, "job": kind, "figure": figure, "sense": sense}


@pytest.fixture(scope="module")
def change(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("prose") / "repo")
    modules = {".gitmodules": '[submodule "lib"]\npath = lib\nurl = ../lib\n'}
    repo.commit(modules | {"a.yaml": "train: {batch: 512, fused: false}\n"}, pins={"lib": OLD})
    repo.commit({"a.yaml": "train: {batch: 2048, fused: true}\n"}, pins={"lib": NEW})
    return repo


def read_by_model(repo, api, body, *read, then=()):
    """Whatever the model returns, the rules' findings and claims are those of a plain review."""
    api.script(answer(**reading(*read)), *then, NOTHING)
    report = review(repo, "claim", body=body)
    plain = repo.review("claim", pull_request=PullRequest(body=body))
    assert tuple(each for each in report.findings if each.rule != "ai") == plain.findings
    assert tuple(each for each in report.claims if not each.read_by) == plain.claims
    assert "crashed" not in gaps(report)
    return report, [each for each in report.claims if each.read_by]


@pytest.mark.parametrize(
    ("words", "read", "right", "wrong", "correct"),
    [
        (STEP, delta, "20%", "45%", "20%"),
        (STEP, delta, "2.0 s", "3.5 s", "2.0 s"),
        (STEP.replace("we shave off {}", "{} times the pace"), delta, "1.25", "1.75", "1.25x"),
        ("We went with {} for `train.batch`.", setting, "2048", "1024", "2048"),
        ("Commit {} is where the lib submodule sits.", pin, NEW[:7], "c3c3c3c", NEW[:7]),
        (RUN, run, "50.0%", "71.0%", "50.0%"),
    ],
)
@pytest.mark.long
def test_our_code_gives_the_verdict(change, api, words, read, right, wrong, correct):
    true, false = words.format(right), words.format(wrong)
    report, claims = read_by_model(change, api, true, read(true, right))
    assert (report.findings, claims[-1].verdict) == ((), "verified")
    assert f"1 model-read {claims[-1].kind} verified" in render_text(report, colour=False)

    body = f"# Title\n\n{false}"
    report, claims = read_by_model(change, api, body, read(false, wrong), then=[reading_stands()])
    assert (claims[-1].verdict, claims[-1].correct, claims[-1].line) == ("refuted", correct, 3)
    [finding] = report.findings
    assert (finding.rule, finding.written_by) == ("ai", "claude-opus-5-6")
    assert claims[-1].read_as in said(finding)
    assert f"1 model-read {claims[-1].kind} refuted" in render_text(report, colour=False)
    assert json.loads(render_json(report))["claims"][-1]["read_by"] == "claude-opus-5-6"
    asked, challenged, _ = api.requests[-3:]
    assert "tools" not in asked
    assert "verdict" not in json.dumps(asked["output_config"])
    assert claims[-1].reason not in brief(challenged)  # it may tell of a withheld file


def test_a_switch_and_a_bound(change, api):
    switch, bound = "From here on `train.fused` is active.", STEP.format("at least 11%")
    read = setting(switch, "is active", "train.fused", switch="on"), delta(bound, "11%")
    _, claims = read_by_model(change, api, f"{switch}\n\n{bound}", *read)
    assert [each.verdict for each in claims] == ["verified", "unverified"]


def test_what_is_not_in_the_description_word_for_word_is_dropped(change, api):
    step, batch = STEP.format("120%"), "We went with 1024 for `val.train.batch`."
    moved, hidden = "Commit c3c3c3c9 is where the lib submodule sits.", STEP.format("77%")
    read = [
        delta(STEP.format("45%"), "45%"),
        delta(step, "45%"),
        delta(step, "20%"),
        delta(step, "120%", old="11.0 s"),
        delta(step, "120%", new="10.0 s"),
        delta(step[12:].replace("10.0", "0.0", 1), "120%", old="0.0 s"),
        delta("so we shave off 120%", "120%"),
        delta(hidden, "77%"),
        delta("", ""),
        setting(batch, "1024"),
        setting(batch, "102", "val.train.batch"),
        setting(batch, "", "val.train.batch"),
        pin(moved, "c3c3c3c"),
        run(step, "120%"),
        statement(step, "tests", "23"),
    ]
    body = f"{step}\n\n{batch} {moved}\n\n<!-- {hidden} -->\n\n```\n{hidden}\n```"
    report, claims = read_by_model(change, api, body, *read)
    assert (claims, report.ai.dropped) == ([], {"misquoted claim": len(read)})
    assert "77%" not in brief(api.requests[0])


def test_what_is_not_asserted_or_cannot_be_settled_is_dropped(change, api):
    read = [
        setting("We never went with 64 for `train.batch`.", "64"),
        pin("Commit tomorrow is where the lib submodule sits.", "tomorrow"),
        statement("All 23 checks are green.", "tests"),
        statement("It is quicker, up to 30% on good days.", "speed", "30%", "faster"),
        statement("Same bits come out, except on ROCm.", "same-output"),
        setting("Go with 32 for `train.batch`.", "32"),
    ]
    *told, usage = (fields["quote"] for _, fields in read)
    report, claims = read_by_model(change, api, "\n\n".join([*told, "## Usage", usage]), *read)
    assert (claims, report.ai.dropped) == ([], {"uncheckable claim": len(read)})


def test_our_own_claims_are_neither_repeated_nor_replaced(change, api):
    ours, step = "Step time drops from 10.0 s to 8.0 s (-45%).", STEP.format("20%")
    body = f"{ours} Sets `train.batch: 64`. 23 tests pass.\n\n{step}"
    read = [
        delta(ours, "-45%", old="8.0 s", new="10.0 s"),
        setting("Sets `train.batch: 64`.", "64"),
        statement("23 tests pass", "tests", "23"),
        delta(step, "20%"),
        delta(step, "20%"),
    ]
    report, claims = read_by_model(change, api, body, *read)
    assert [each.rule for each in report.findings] == ["claim", "claim"]
    assert (len(claims), report.ai.dropped) == (1, {"repeated claim": 4})


@pytest.mark.parametrize(
    ("challenge", "cause"),
    [
        (answer(reason="Another workload.", verdict="refuted", confidence=90), "refuted"),
        (reading_stands(60), "doubted"),
        (reply(stop_reason="refusal"), "not challenged"),
    ],
)
def test_a_refutation_falls_with_its_reading(change, api, challenge, cause):
    body = STEP.format("45%")
    report, claims = read_by_model(change, api, body, delta(body, "45%"), then=[challenge])
    assert (report.findings, claims, report.ai.dropped) == ((), [], {cause: 1})


@pytest.mark.parametrize(
    "body",
    [
        "",
        "<!-- Say what it does. -->\n## What it does\n\n- [ ] I ran the tests",
        "Step time drops from 10.0 s to 8.0 s (-20%).\n\n23 tests pass.",
        "| old | new |\n|-|-|\n| 1 | 2 |",
    ],
)
def test_with_nothing_left_to_read_nothing_is_asked(change, api, body):
    api.script(NOTHING)
    assert review(change, "claim", body=body).ai.requests == 1


def test_nothing_is_read_where_the_rule_claim_is_off(change, api):
    api.script(NOTHING)
    assert review(change, body=STEP.format("45%")).ai.requests == 1


@pytest.mark.parametrize(
    "failure", [reply(stop_reason="refusal"), reply(text(reading() | {"verdict": "verified"}))]
)
def test_a_failed_reading_is_admitted_and_the_rest_stands(repo, api, failure):
    commit(repo)
    api.script(failure, answer(findings=[proposal()]), stands())
    token = "ghp_" + "a1" * 18
    report = review(repo, "claim", body=f"23 tests pass with {token}. Some more words.")
    assert "so it read no claims" in gaps(report)
    assert (len(report.findings), len(report.claims)) == (1, 1)
    assert token not in json.dumps(api.requests)


def test_a_job_settles_what_the_model_read(repo, api):
    settings = job("tests", command=None, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    two, many = "Both of my 2 checks came out green.", "Nightly had 40 green checks."
    read = reading(statement(two, "tests", "2"), statement(many, "tests", "40"))
    api.script(answer(**read), NOTHING)
    head = {"test_a.py": "def test_a(): pass\ndef test_b(): pass\n"}
    options = {"description": f"{two}\n\n{many}", "select": ["claim", "ai"], "ai": AiAccess()}
    report = verify_change(repo, settings, head, **options)
    assert [(c.verdict, c.job) for c in report.claims] == [
        ("verified", "job"),
        ("unverified", "job"),
    ]


class Steady:
    """A runner on which base and head are equally fast. By the clock, it takes a day."""

    def __init__(self, monkeypatch):
        self._monkeypatch = monkeypatch

    def run(self, review, job, plan, cancel):
        clock = time.monotonic
        self._monkeypatch.setattr(time, "monotonic", lambda: clock() + 86_400)
        return Measurements(results={t.name: Result(status=0, seconds=1) for t in plan.tasks})


@pytest.mark.parametrize("is_down", [False, True])
def test_a_job_refutes_a_speed_and_is_itself_unaffected(repo, api, monkeypatch, is_down):
    body = "We shave 30% off the wall clock."
    read = answer(**reading(statement(body, "speed", "30%", "less time")))
    api.script(*([Failure(401)] if is_down else [read, reading_stands(), NOTHING]))
    options = {"description": body, "select": ["claim", "ai"], "runner": Steady(monkeypatch)}
    settings = job("speed", repeats=3, warm_up=0)
    report = verify_change(repo, settings, {"a.py": "a = 1\n"}, ai=AiAccess(), **options)
    assert report.runs[0].status == "passed"
    assert [each.rule for each in report.findings] == ["ai"] * (not is_down)
    assert [(c.verdict, c.job) for c in report.claims] == [("refuted", "job")] * (not is_down)
    assert {gap.rule for gap in report.not_checked} == ({"ai"} if is_down else set())
