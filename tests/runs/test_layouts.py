"""How a `layouts` job reasons, with a trainer that needs no torch."""

import sys
import textwrap

import pytest

from reviewbot.runs.emulation import most_ranks
from tests.runs.jobs import job, verify_change
from tests.support import call_cli, said

# Stands for a trainer. `model.loss` gets the layout's arguments.
RUN = """
    import json, os, sys, model
    loss = {step: model.loss(step, *sys.argv[1:]) for step in (1, 2, 3)}
    with open(os.environ["REVIEWBOT_OUTPUT"] + "/metrics.json", "w") as file:
        json.dump({"loss": loss, "step time": {"1": os.getpid()}}, file)
"""
LAYOUTS = [{"name": "one"}, {"name": "two", "gpus": 2, "args": ["--split"]}]
NO_CHANGE = "No numerical change."


def model(*lines):
    body = textwrap.indent("\n".join([*lines, "return 1 / step"]), "    ")
    return {"model.py": f"import os\ndef loss(step, gpus, *args):\n{body}\n"}


def verify_layouts(repo, head, base=None, description=None, **keys):
    defaults = {"command": [sys.executable, "run.py", "{gpus}"], "layout": LAYOUTS}
    files = job("layouts", emulate_cuda=True, **defaults | keys) | {"run.py": RUN} | model()
    return verify_change(repo, files | (base or {}), head, description=description)


def test_layouts_that_agree_pass_and_say_that_they_were_emulated(repo):
    report = verify_layouts(repo, model("step += 1e-6 * (gpus == '2')"))
    [run] = report.runs
    assert (run.status, run.emulated, "emulating CUDA" in run.provenance) == ("passed", True, True)
    assert run.summary == "`two` agrees with `one`: `loss` to a relative 1.0e-06."


@pytest.mark.parametrize(
    ("line", "says"),
    [
        (
            "if args and step > 1: step = 4",
            "`two` diverges: at step 2, `loss` is 0.25 for `one`'s 0.5",
        ),
        ("if args: [][0]", "`two` crashes with `IndexError: list index out of range`"),
        ("if step == 3: step = float('nan')", "`one` diverges: at step 3, `loss` is nan"),
    ],
)
def test_a_layout_that_agreed_at_the_base_is_a_blocker(repo, line, says):
    [finding] = verify_layouts(repo, model(line)).findings
    assert (finding.severity, finding.path, finding.line) == ("blocker", "model.py", 3)
    assert finding.summary == f"The emulated job `job` failed. The layout {says}."
    assert "reviewbot verify --job job --emulate-cuda" in said(finding)
    assert ("run.py 2 --split`" in said(finding)) == says.startswith("`two`")


@pytest.mark.parametrize(
    ("base", "head", "says"),
    [
        ("step += len(args)", "step = step + len(args)", "At the base it does too"),
        ("pass", "if args and not os.path.exists('x'): os.mkdir('x'); 1 / 0", "run again"),
        ("pass", "if args: raise RuntimeError('0 active drivers')", "cannot be emulated"),
        ("pass", "if args: raise OSError('No space left on device')", "disk"),
    ],
)
@pytest.mark.long
def test_what_is_not_the_changes_fault_is_only_listed(repo, base, head, says):
    report = verify_layouts(repo, model(head), model(base))
    assert (report.runs[0].status, report.findings) == ("skipped", ())
    assert says in report.not_checked[0].reason


def test_a_mishap_at_the_base_does_not_clear_the_head(repo):
    base = model("if args and not os.path.exists('x'): os.mkdir('x'); os.abort()")
    [finding] = verify_layouts(repo, model("step += len(args)"), base).findings
    assert "`two` diverges" in finding.summary


def test_ranks_are_capped_by_the_cores(repo):
    layouts = [*LAYOUTS, {"name": "many", "gpus": most_ranks() + 1}]
    report = verify_layouts(repo, model("pass"), layout=layouts)
    assert report.runs[0].status == "passed"
    assert f"`many` needs {most_ranks() + 1} ranks" in report.not_checked[0].reason


def test_the_preparing_run_comes_first_on_each_side(repo):
    lines = (
        "file = os.environ['REVIEWBOT_SHARED'] + '/seed'",
        "if '--save' in args and step == 1: open(file, 'x').write('7')",
        "step += int(open(file).read())",
    )
    report = verify_layouts(repo, {"a": ""}, model(*lines), NO_CHANGE, prepare=["--save"])
    assert (report.runs[0].status, report.claims[0].verdict) == ("passed", "verified")


@pytest.mark.parametrize(
    ("line", "description", "verdict"),
    [
        ("step = +step", NO_CHANGE, "verified"),
        ("step += 1", NO_CHANGE, "refuted"),
        ("step += 1e-9", "The loss is unchanged.", "unverified"),
        ("if args:\n    step += 1e-9", NO_CHANGE, "unverified"),
        ("if step > 9:\n    step = 0", NO_CHANGE, "unverified"),
        ("step = +step", "No numerical change with the fused kernel.", "unverified"),
        ("step = +step", "The loss matches the golden values.", "unverified"),
    ],
)
@pytest.mark.long
def test_the_head_is_compared_with_the_base(repo, line, description, verdict):
    report = verify_layouts(repo, model(line), description=description)
    assert (report.runs[0].status, report.claims[0].verdict) == ("passed", verdict)


@pytest.mark.parametrize(
    ("fault", "status", "says"),
    [
        ("[][0]", "failed", "`two` with `--use-gate` crashes"),
        ("raise ValueError('no gate when split')", "passed", "that may be meant"),
        ("step += 1", "passed", "that may be meant"),
        ("pass", "passed", "`two` and `two` with `--use-gate` agree"),
    ],
)
@pytest.mark.long
def test_a_flag_that_the_change_adds_is_tried(repo, fault, status, says):
    config = "class Config:\n    unread: bool = False\n"
    head = model("if len(args) == 2 and not Config.use_gate:", f"    {fault}")
    head["model.py"] += "from config import Config\n"
    head["config.py"] = config + "    use_gate: bool = False\n"
    [run] = verify_layouts(repo, head, {"config.py": config}, flags_from=["config.py"]).runs
    assert (run.status, says in " ".join([run.summary, *run.details])) == (status, True)


def test_an_old_flag_is_tried_where_the_change_touches_its_code(repo):
    flag = {"cli.py": "parser.add_argument('--gated', action='store_true')\n"}
    guard = "if '--gated' in args or 0 and options.gated:"
    base, head = flag | model(guard, "    step += 1"), model(guard, "    step += len(args)")
    [run] = verify_layouts(repo, head, base, flags_from=["cli.py"]).runs
    assert run.summary.startswith("The layout `two` with `--gated` diverges")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"layout": LAYOUTS[:1]}, "at least 2"),
        ({"layout": [LAYOUTS[0]] * 2}, "two of its layouts have one name"),
        ({"layout": LAYOUTS, "like": "absent"}, "no job `absent` is above `job`"),
    ],
)
def test_bad_settings_are_explained(repo, keys, message):
    repo.commit(job("layouts", **keys))
    done = call_cli("verify", cwd=repo.path)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
