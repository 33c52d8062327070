"""Small inputs that once cost minutes or gigabytes. Each is sized so that it would again."""

import resource
import subprocess
import sys

import pytest

from benchmarks.fuzz.targets import TARGETS, OneFile
from reviewbot import mfu
from reviewbot.checks.duplicate_definition.data import json_repeats
from reviewbot.checks.workflow_context.triggers import triggers
from reviewbot.engine.review import Request, review
from reviewbot.errors import ReviewError, Unreadable
from reviewbot.lang.data.recipes.config import load_config
from reviewbot.lang.data.recipes.setting import UNKNOWN, scalar
from reviewbot.lang.data.toml import parse_toml
from reviewbot.lang.data.workflows import expressions
from reviewbot.lang.data.workflows.values import UNSURE, Evaluator
from reviewbot.lang.python.syntax import parse
from reviewbot.lang.shell import state
from reviewbot.lang.shell.embedded import snippets
from reviewbot.lang.shell.text import UNKNOWN as GAP
from reviewbot.lang.shell.trace import Tracer
from reviewbot.rule import Rule
from tests.support import ROOT

LONG_X = 'x="a "\n' + 'x="$x$x"\n' * 13
WORKFLOW = ".github/workflows/ci.yml"


def doubling(line, times):
    return "".join(line.replace("NEW", f"a{n + 1}").replace("OLD", f"a{n}") for n in range(times))


def cases(**by_name):
    return [pytest.param(*c if isinstance(c, tuple) else [c], id=n) for n, c in by_name.items()]


def traced(text):
    tracer = Tracer(OneFile("a.sh", text))
    tracer.script("a.sh", state.ROOT)
    return [command.argv for command in tracer.commands]


def recipe(text):
    return load_config(OneFile("a.yaml", text), "a.yaml")


@pytest.mark.parametrize(
    "script",
    cases(
        long_value=LONG_X + 'echo "' + "$x" * 2_000 + '"',
        array=LONG_X + 'a=("$x")\n' + 'a+=("${a[@]}")\n' * 10 + 'echo "' + "${a[*]}" * 500 + '"',
        suffixes=LONG_X + "y=${x%%*b}\n" * 500,
        environment=LONG_X + "export a=$x b=$x c=$x d=$x\n" + "run\n" * 400,
    ),
)
def test_a_script_that_expands_too_far_is_refused(script):
    with pytest.raises(Unreadable, match="expand too far"):
        traced(script)


def test_a_script_past_the_size_limit_is_refused():
    with pytest.raises(Unreadable, match="over 500,000 characters"):
        traced("a b\n" * 130_000)


def test_long_shell_words_are_read_in_one_pass():
    assert traced("ls " + "[" * 19_000) == [("ls", GAP)]
    assert len(traced(f"bash -{'c' * 19_000}. x\n" * 20)) == 20
    assert traced(f"if [[ a == {'a*' * 600} ]]; then yes; else no; fi") == [("yes",), ("no",)]


def test_make_variables_that_multiply_are_refused():
    text = "".join(f"{a} = {f'$({b})' * 200}\n" for a, b in ("ab", "bc", "cd", "de"))
    with pytest.raises(Unreadable, match="expand too far"):
        list(snippets(OneFile("Makefile", f"{text}test:\n\tpytest $(a)\n"), "Makefile"))


def test_workflow_variables_that_double_become_unknown():
    text = "env:\n  a0: xx\n" + doubling("  NEW: ${{env.OLD}}${{env.OLD}}\n", 25)
    text += "jobs: {j: {steps: [{run: '${{ env.a1 }} ${{ env.a25 }}'}]}}"
    [snippet] = snippets(OneFile(WORKFLOW, text), WORKFLOW)
    assert snippet.text.rstrip(GAP) == "xxxx "
    assert len(snippet.text) < 20_000


def test_formats_that_double_become_unknown():
    source = "format('{0}{0}', " * 24 + "'x'" + ")" * 24
    assert Evaluator(lambda _: None).value(expressions.parse(source)) == UNSURE


def test_outputs_that_double_along_a_chain_of_jobs(repo):
    twice = "${{ needs.OLD.outputs.o == needs.OLD.outputs.o }}"
    job = "  NEW:\n    needs: OLD\n    outputs: {o: '" + twice + "'}\n"
    text = "on: pull_request\njobs:\n  a0: {outputs: {o: x}}\n" + doubling(job, 30)
    text += "  last: {needs: a30, if: fromJSON(needs.a30.outputs.o)}\n"
    assert repo.review_change("workflow-context", {}, {WORKFLOW: text}) == ()


def test_a_branch_filter_that_could_backtrack_for_ever():
    (trigger,) = triggers({"push": {"branches": ["a" * 60, "!" + "*a" * 20 + "b"]}}, "")
    assert trigger.refs == ("refs/heads/" + "a" * 60,)
    assert triggers({"push": {"tags": ["v[0-9]+.[0-9]+.[0-9]+-?rc[0-9]+*"]}}, "")


@pytest.mark.parametrize("piece", ["${{ a }", "${{ '", "${{''"])
def test_expressions_that_never_close_are_text(piece):
    assert expressions.split_template(piece * 30_000) == [piece * 30_000]


@pytest.mark.parametrize(
    ("text", "reason"),
    cases(
        long_text=(f"a0: &a0 {'x' * 100_000}\n" + doubling("NEW: &NEW [*OLD, *OLD]\n", 9), "alias"),
        sections=("a0: &a0 {}\n" + doubling("NEW: &NEW {a: *OLD, b: *OLD}\n", 16), "alias"),
        parents=(f"defaults: [{'p.yaml, ' * 51}]", "over 50 files"),
    ),
)
def test_a_recipe_past_a_limit_is_refused(text, reason):
    with pytest.raises(Unreadable, match=reason):
        recipe(text)


def test_references_that_copy_long_values_become_unknown():
    config = recipe(f"a0: {'x' * 19_000}\n" + doubling("NEW: ['${OLD}', '${OLD}']\n", 15))
    assert config.get("a15").value is UNKNOWN
    assert config.get("a1").value == ["x" * 19_000] * 2


@pytest.mark.parametrize(
    "number", cases(decimal="24" * 100_000, hex="0x" + "f" * 9_000, base_60="1" + ":1" * 9_000)
)
def test_an_endless_number_in_a_recipe_stays_text(number):
    assert recipe(f"a: {number}").get("a").shown == number
    assert scalar(f"{number}x") == f"{number}x"


@pytest.mark.parametrize(
    ("text", "reason"),
    cases(
        key=("a." * 3_000 + "b = 1", "100 levels"),
        lists=("a = " + "[" * 101 + "]" * 101, "100 levels"),
        more_lists=("a = " + "[" * 50_000, "100 levels"),
        hex=("a = 0x" + "f" * 9_000, "too long"),
    ),
)
def test_toml_past_a_limit_is_refused(text, reason):
    with pytest.raises(ValueError, match=reason):
        parse_toml(text)


def test_a_python_number_that_cannot_be_printed_is_refused():
    with pytest.raises(Unreadable, match="too long"):
        parse("a.py", "x = 0x" + "f" * 9_000)


@pytest.mark.parametrize("piece", ["/* ", '\\"'])
def test_json_in_which_nothing_closes(piece):
    with pytest.raises(Unreadable, match="not valid JSON"):
        list(json_repeats(OneFile("a.json", "{" + piece * 100_000), "a.json"))


@pytest.mark.parametrize("name", TARGETS)
def test_each_fuzz_target_takes_odd_text(name):
    for text in ("", "\0", f"@@ -{'1' * 5_000} +1 @@\n+a", *TARGETS[name].samples):
        assert TARGETS[name].run(text) is None


@pytest.mark.parametrize(
    ("error", "reason"), [(RecursionError, "nests too deeply"), (MemoryError, "out of memory")]
)
def test_a_rule_that_runs_out_of_room_says_so(repo, error, reason):
    def check(_):
        raise error

    repo.commit()
    request = Request(repo=repo.path, base="HEAD", head="HEAD", offline=True)
    [gap] = review(request, {"greedy": Rule("greedy", "note", "", check)}).not_checked
    assert reason in gap.reason


def test_a_file_too_deep_for_ruff_does_not_hide_the_others(repo):
    repo.commit()
    repo.commit({"deep.py": "a." * 100_000 + "b = 1\n", "other.py": "print(lost)\n"})
    report = repo.review("undefined-name")
    assert [finding.path for finding in report.findings] == ["other.py"]
    assert [gap.path for gap in report.not_checked] == ["deep.py"]


@pytest.mark.parametrize(
    "pattern", cases(long="a{" + "9" * 20 + "}", deep="(" * 2_000 + ")" * 2_000)
)
def test_a_pattern_that_cannot_be_compiled_is_a_mistake_in_the_settings(repo, pattern):
    rule = f"[[convention]]\nid = 'a'\nkind = 'text'\nforbid = '{pattern}'\nmessage = 'No.'"
    repo.commit({".reviewbot.toml": rule})
    with pytest.raises(ReviewError, match="should be a regular expression"):
        repo.review(base="HEAD")


@pytest.mark.parametrize(("seconds", "gpus"), cases(time=(1e-320, 1), gpus=(1, 10**400)))
def test_an_mfu_past_what_a_float_holds_is_refused(seconds, gpus):
    with pytest.raises(ReviewError, match="too extreme"):
        mfu(10**12, seconds=seconds, gpus=gpus, gpu="H100")


def capped(*args, cwd):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    command = [sys.executable, "-m", "reviewbot", *map(str, args)]
    return subprocess.run(
        command, cwd=cwd, preexec_fn=cap, capture_output=True, text=True, check=False
    )


def test_a_huge_source_file_is_admitted_and_the_review_stands(repo):
    repo.commit()
    repo.commit({"huge.py": b"x=[1,2]\n" * 1_000_000, "small.py": "def _unused(): ...\n"})
    done = capped("check", "--repo", repo.path, "--base", "HEAD~1", "--offline", cwd=ROOT)
    assert "it is larger than 2 MiB" in done.stdout
    assert "_unused" in done.stdout
    assert "crashed" not in done.stdout


@pytest.mark.parametrize(
    "args",
    ["check --description /dev/zero", "golden check /dev/zero 1"],
)
def test_an_endless_file_is_refused(args):
    done = capped(*args.split(), cwd=ROOT)
    assert done.returncode == 2
    assert "is larger than" in done.stderr
