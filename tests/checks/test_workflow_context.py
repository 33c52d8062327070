import pytest
import yaml

from reviewbot.lang.data.workflows.expressions import BadExpression, parse
from reviewbot.lang.data.workflows.values import UNSURE, Evaluator
from reviewbot.repo.edits import apply_edits
from tests.support import said

PATH = ".github/workflows/ci.yml"
ON = {"pull_request": None, "merge_group": None}
IS_PR = "github.event_name == 'pull_request'"
SWITCH = "vars.PLAN != 'false'"
CALL = "fromJSON(steps.info.outputs.json)"
USE = "${{ " + CALL + ".n }}"
NEED = "${{ fromJSON(needs.plan.outputs.json) }}"


def dump(on, **jobs):
    return yaml.safe_dump({"on": on, "jobs": jobs}, sort_keys=False, width=1000)


def steps(*later, when=IS_PR, on=ON, name="test", **job):
    producer = {"id": "info", "run": "info"} | ({"if": when} if when else {})
    called = {"uses": "org/ci/.github/workflows/pre.yml@v1"}
    return dump(on, pre=called, **{name: {"needs": "pre", "steps": [producer, *later], **job}})


def jobs(consumer, job_if=IS_PR, step_if="always()"):
    step = {"id": "s", "if": step_if, "run": "plan"}
    plan = {"if": job_if, "outputs": {"json": "${{ steps.s.outputs.json }}"}, "steps": [step]}
    return dump(ON, plan=plan, test={"needs": ["plan"], **consumer})


def pushes(*branches):
    when = "startsWith(github.ref, 'refs/heads/pr/')"
    return steps({"run": USE}, when=when, on={"push": {"branches": list(branches)}})


MATRIX = {"strategy": {"matrix": {"shard": NEED}}}
FAILS = {
    "run": steps({"run": f"a\nb {USE}\n"}),
    "with": steps({"uses": "a/b@v1", "with": {"n": USE}}),
    "env despite if": steps({"if": IS_PR, "env": {"N": USE}}),
    "if": steps({"if": CALL}),
    "quoted": steps({"run": f"echo a: {USE}"}),
    "job outputs": steps(outputs={"n": USE}),
    "fallback outside": steps({"run": "${{ " + CALL + ".n || 1 }}"}),
    "other case": steps({"run": "${{ fromJson(steps['INFO'].outputs.json)[0] }}"}),
    "through env": steps(
        {"env": {"J": "${{ steps.info.outputs.json }}"}, "run": "${{ fromJSON(env.J).n }}"}
    ),
    "payload": steps({"run": USE}, when="github.event.pull_request.number"),
    "unrelated guard": steps({"run": USE}, **{"if": "needs.pre.outputs.docs_only == 'false'"}),
    "branch filter": pushes("main", "pr/[0-9]+"),
    "let in again": pushes("pr/*", "!release/*", "release/next"),
    "schedule": steps({"run": USE}, on=["pull_request", "schedule"]),
    "matrix, job skipped": jobs({"if": "!cancelled()", **MATRIX}),
    "matrix, step skipped": jobs(MATRIX, job_if="true", step_if=IS_PR),
    "variable": jobs({"if": "!cancelled()", **MATRIX}, job_if=SWITCH),
    "input": steps({"run": USE}, when="inputs.info", on=["workflow_call"]),
    "runner": jobs({"if": "always()", "runs-on": "${{ needs.plan.outputs.json }}"}),
}
PASSES = {
    "fallback": steps({"run": "${{ fromJSON(steps.info.outputs.json || '{}').n }}"}),
    "same if": steps({"if": IS_PR, "run": USE}),
    "and": steps({"env": {"N": f"${{{{ {IS_PR} && {CALL} }}}}"}}),
    "or": steps({"run": f"${{{{ github.event.merge_group.base_ref || {CALL} }}}}"}),
    "outcome": steps({"if": "steps.info.outcome == 'success'", "run": USE}),
    "not empty": steps({"if": f"steps.info.outputs.json != '' && {CALL}", "run": USE}),
    "not parsed": steps({"run": "${{ steps.info.outputs.json }}"}),
    "job guard": steps({"run": USE}, **{"if": IS_PR}),
    "telling output": steps({"run": USE}, **{"if": "needs.pre.outputs.is_merge_group == 'false'"}),
    "script reads the event": steps(
        {"id": "k", "run": "kind $GITHUB_EVENT_NAME"},
        {"if": "steps.k.outputs.go == 'y'", "run": USE},
    ),
    "variable set by a script": jobs(
        {
            "if": "always()",
            "env": {"JSON": "${{ needs.plan.outputs.json }}"},
            "steps": [{"run": "echo JSON=1 >> $GITHUB_ENV"}, {"run": "${{ fromJSON(env.JSON) }}"}],
        }
    ),
    "unknown producer": steps({"run": USE}, when="github.actor == 'bot'"),
    "text around if": steps({"run": USE}, when="${{ false }} && true"),
    "tolerated": steps({"run": USE, "continue-on-error": True}),
    "only those branches": pushes("pr/*", "pr/**", "main", "!main"),
    "excluded by a pattern": pushes("pr/*", "v1.0", "!v[0-9]+.[0-9]+"),
    "default branch": steps({"run": USE}, when="github.ref == 'refs/heads/trunk'", on=["schedule"]),
    "called": steps({"run": USE}, on=["workflow_call"]),
    "skipped with its need": jobs(MATRIX),
    "implicit success": jobs({"if": "fromJSON(needs.plan.outputs.json)"}),
    "result": jobs({"if": "always() && needs.plan.result == 'success'", **MATRIX}),
    "all results": jobs({"if": "always() && !contains(needs.*.result, 'skipped')", **MATRIX}),
    "same switch": jobs({"if": f"!cancelled() && {SWITCH}", **MATRIX}, job_if=SWITCH),
    "another switch": jobs({"if": "!cancelled() && vars.TEST == 'on'", **MATRIX}, job_if=SWITCH),
    "switched with its need": jobs(MATRIX, job_if=SWITCH),
    "cycle": dump(ON, plan={"needs": "test"}, test={"needs": "plan", **MATRIX}),
    "odd shapes": "on: [1, {}]\njobs: {a: 1, b: {steps: [outputs, []], needs: {}}}",
}


def workflows(texts):
    return {f".github/workflows/{name}.yml": text for name, text in texts.items()}


def test_each_failure_is_found_and_its_diff_mends_it(repo):
    files = workflows(FAILS)
    findings = repo.review_change("workflow-context", {}, files)
    assert sorted(finding.path for finding in findings) == sorted(files)
    mended = {f.path: apply_edits(files[f.path], f.actions[0].edits) for f in findings}
    # Under new names, so that a failure which is left counts as new.
    assert repo.review_change("workflow-context", dict.fromkeys(files), mended) == ()
    assert "json || '{}').n" in mended[".github/workflows/with.yml"]
    assert "json || 'false')" in mended[".github/workflows/if.yml"]


def test_near_misses(repo):
    assert repo.review_change("workflow-context", {}, workflows(PASSES)) == ()


def test_a_new_if_on_the_producer_is_the_cause(repo):
    before, after = steps({"run": USE}, when=None), steps({"run": USE})
    (found,) = repo.review_change("workflow-context", {PATH: before}, {PATH: after})
    assert found.origin == "made-stale"
    assert f"`{IS_PR}` is false" in said(found)


def test_an_old_failure_is_not_news_after_a_rename_but_a_second_is(repo):
    before, renamed = steps({"run": USE}), steps({"name": "a", "run": USE}, name="lint")
    assert repo.review_change("workflow-context", {PATH: before}, {PATH: renamed}) == ()
    doubled = steps({"name": "b", "run": USE}, {"name": "a", "run": USE}, name="lint")
    (found,) = repo.review_change("workflow-context", {}, {PATH: doubled})
    assert "step `b`" in said(found)
    assert "step `a`" not in said(found)


def test_an_old_failure_is_news_on_another_event(repo):
    before, after = (steps({"run": USE}, on=on) for on in (["schedule"], [*ON, "schedule"]))
    (found,) = repo.review_change("workflow-context", {PATH: before}, {PATH: after})
    assert "fails on `merge_group`:" in found.summary


def test_a_workflow_that_comes_from_another_folder_never_ran(repo):
    text = steps({"run": USE})
    base, head = {"drafts/ci.yml": text}, {"drafts/ci.yml": None, PATH: text}
    assert len(repo.review_change("workflow-context", base, head)) == 1


def chain(*conditions, needs=None):
    """`pre`, and then jobs of which each needs the one before."""
    names = ["pre", "build", "test", "deploy"]
    made = {"pre": {"uses": "org/ci/.github/workflows/pre.yml@v1"}}
    for before, name, condition in zip(names, names[1:], conditions, strict=False):
        made[name] = {"needs": (needs or {}).get(name, ["pre", before])}
        made[name] |= {"if": condition} if condition else {}
    return dump(ON, **made)


def test_jobs_that_a_skip_takes_down(repo):
    fast, copes = "needs.pre.outputs.fast", "!failure() && !cancelled()"
    plain = chain(None, None, None)
    lost = {
        "past a survivor": (plain, chain(IS_PR, copes, None)),
        "newly always": (plain, chain(IS_PR, "always()", None)),
        "switch": (
            plain,
            chain(f"{fast} != 'true'", f"success() || {fast} == 'true'", "success()"),
        ),
        "new need": (chain(IS_PR, None, needs={"test": "pre"}), chain(IS_PR, None)),
        "named event": (plain, chain(IS_PR, "github.event_name == 'merge_group'")),
    }
    spared = {
        "meant": (plain, chain(IS_PR, None, None)),
        "all cope": (plain, chain(IS_PR, copes, copes)),
        "needs both": (plain, chain(IS_PR, copes, None, needs={"deploy": ["build", "test"]})),
        "sums up": (chain(None, "always()", None), chain(IS_PR, "always()", None)),
        "sums up too": (
            chain(None, "success() || always()"),
            chain(IS_PR, "success() || always()", None),
        ),
        "old": (chain(IS_PR, copes, None), chain(f"{IS_PR} && true", copes, None)),
        "one event, two names": (
            plain,
            chain(
                IS_PR, copes, "success() || always() && needs.pre.outputs.is_merge_group == 'true'"
            ),
        ),
    }
    base, head = (workflows({k: v[side] for k, v in (lost | spared).items()}) for side in (0, 1))
    found = {each.path: each for each in repo.review_change("workflow-context", base, head)}
    assert found.keys() == workflows(lost).keys()
    assert {each.severity for each in found.values()} == {"warning"}
    assert found[".github/workflows/switch.yml"].summary == (
        f"Skipping `build` when `{fast}` is `true` also skips `deploy`."
    )


def test_an_expression_that_does_not_parse_is_admitted(repo):
    repo.commit()
    repo.commit({PATH: steps({"run": "${{ fromJSON(steps.info.outputs.json }}"})})
    (gap,) = repo.review("workflow-context").not_checked
    assert "does not parse" in gap.reason


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("'It''s' == 'IT''S'", True),
        ("null == '' && 0xff == '2.55e2'", True),
        ("'a' == 0", False),
        ("!'' == true", True),
        ("false && 1 || 'x'", "x"),
        ("contains(fromJSON('[\"a\"]'), 'A')", True),
        ("fromJSON('{\"a\": {\"b\": 2}}').a['B']", 2),
        ("1 < 2", UNSURE),
        ("format('{0}', 1)", UNSURE),
    ],
)
def test_expressions(source, value):
    assert Evaluator(lambda keys: None).value(parse(source)) == value


@pytest.mark.parametrize("source", ["", "a b", '"a"', "a.", "f(,)", "a &&", "(" * 500])
def test_bad_expressions(source):
    with pytest.raises(BadExpression):
        parse(source)
