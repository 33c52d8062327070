"""Each target takes any text. It may refuse it in its documented way, and must do nothing worse.

Imports are late, so that atheris instruments only what the chosen target runs.
"""

import atexit
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple, cast

from reviewbot.errors import ReviewError, Unreadable
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Entry, Snapshot


class OneFile(Snapshot):
    """A tree in memory, since starting git for each input would take most of the time."""

    def __init__(self, path: str, text: str) -> None:
        super().__init__(cast(Repository, self), "", None)  # which serves only as a key
        self.entries = {path: Entry("100644", text)}  # the text serves as its own id

    def _blob(self, path: str, oid: str) -> bytes:
        return oid.encode()


def shell(text: str) -> None:
    from reviewbot.lang.shell.state import ROOT
    from reviewbot.lang.shell.trace import Tracer

    with suppress(Unreadable):
        Tracer(OneFile("ci/run.sh", text)).script("ci/run.sh", ROOT)


def embedded_shell(text: str) -> None:
    from reviewbot.lang.shell.embedded import snippets

    for path in (".github/workflows/ci.yml", "Makefile", "tox.ini"):
        with suppress(Unreadable):
            list(snippets(OneFile(path, text), path))


def commands_in(path: str) -> Callable[[str], None]:
    def read(text: str) -> None:
        from reviewbot.lang.commands.entry import entry_of
        from reviewbot.lang.commands.read import commands

        snapshot = OneFile(path, text)
        for each in commands(snapshot, path).commands:
            entry_of(snapshot, each)
            assert all(0 < word.site.line <= text.count("\n") + 2 for word in each.words)

    return read


def comments(text: str) -> None:
    from reviewbot.lang.comments import comments

    for path in ("a.py", "a.yaml", "a.cu", "a.md"):
        snapshot = OneFile(path, text)
        with suppress(Unreadable):
            last = snapshot.text(path).count("\n") + 1
            assert all(0 < line <= last for line in comments(snapshot, path))


def argument_parser(text: str) -> None:
    from reviewbot.lang.commands.parsers import declared_in, parser_of

    snapshot = OneFile("train.py", text)
    with suppress(Unreadable):
        declared_in(snapshot, "train.py").matches("--a")
        parser_of(snapshot, "train.py", "main")


def paths_in(path: str) -> Callable[[str], None]:
    def read(text: str) -> None:
        from reviewbot.checks.missing_path.read import mentions

        snapshot = OneFile(path, text)
        with suppress(Unreadable):
            for each in mentions(snapshot, path):
                assert each.likeliest(snapshot) in each.places

    return read


def validation(text: str) -> None:
    from reviewbot.checks.rejected_recipe.rehearsal.calls import Rehearsal
    from reviewbot.lang.commands.entry import Entry as Program
    from reviewbot.lang.shell.text import from_line, split

    name, *words = split(from_line("train.py --size 3 --fast", "train.py", 1))
    program = Program("train.py", "main", name, tuple(words), True)
    with suppress(Unreadable):
        Rehearsal(OneFile("train.py", text), program, None).rejection()


def workflow_expression(text: str) -> None:
    from reviewbot.lang.data.workflows.expressions import BadExpression, parse, split_template, walk
    from reviewbot.lang.data.workflows.values import FREE, Evaluator, as_text

    for source in [text, *split_template(text)[1::2]]:
        with suppress(BadExpression):
            list(walk(tree := parse(source)))
            for value in (FREE, "", "[1, {}]"):
                as_text(Evaluator(lambda _, value=value: value).value(tree))  # type: ignore[misc]


def workflow(text: str) -> None:
    from reviewbot.checks.broken_workflow import find, gitlab

    for path in (".github/workflows/ci.yml", ".github/actions/a/action.yml", gitlab.ROOT_FILE):
        for flaws in (find.flaws, gitlab.flaws):
            with suppress(Unreadable):
                list(flaws(OneFile(path, text), path))


def script_flaws(text: str) -> None:
    from reviewbot.checks.broken_script import continuations, embedded_json
    from reviewbot.checks.broken_script.script import scripts

    with suppress(Unreadable):
        for script in scripts(OneFile("run.sh", text), "run.sh"):
            _ = [*continuations.flaws(script), *embedded_json.flaws(script)]


def expression(text: str) -> None:
    from reviewbot.lang.arithmetic import Expression, ExpressionError

    names = {"a": 3, "b": 0.5, "data": {"train/loss": {"1": 2.0}}}
    with suppress(ExpressionError):
        Expression(text).evaluate(names, {"max": max, "min": min, "len": len, "abs": abs})


def recipe(text: str) -> None:
    from reviewbot.lang.data.recipes.config import load_config

    with suppress(Unreadable):
        config = load_config(OneFile("a.yaml", text), "a.yaml")
        for key, setting in config.settings().items():
            _ = setting.shown, config.get(key)
        list(config.differences(config))


def override(text: str) -> None:
    from reviewbot.lang.data.recipes.config import load_config
    from reviewbot.lang.data.recipes.overrides import Word, parse_override
    from reviewbot.lang.data.recipes.struct import apply_overrides

    config = load_config(OneFile("a.yaml", "a: {b: 1, c: [1]}\nd: ${a}\ne: null"), "a.yaml")
    parsed = (parse_override(Word(word, "run.sh", 1)) for word in text.split("\n"))
    for setting in apply_overrides(config, list(filter(None, parsed)))[0].settings().values():
        _ = setting.shown


def description(text: str) -> None:
    _judge()(text)


@cache
def _judge() -> Callable[[str], object]:
    from reviewbot.claims.ledger import judge_description
    from reviewbot.config import RuleOptions, Settings
    from reviewbot.repo.change import open_change
    from reviewbot.repo.git import IDENTITY, ISOLATED, Git
    from reviewbot.rule import Context, PullRequest, Review

    cleanup = ExitStack()
    atexit.register(cleanup.close)
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    git = Git(folder, IDENTITY | ISOLATED)
    git.run("init")
    git.run("commit", "--allow-empty", "--message", "Start")
    change = open_change(cleanup.enter_context(Repository(folder, offline=True)), "HEAD", "HEAD")
    review = Review(change, Settings(), True, folder, cleanup, lambda _: None)

    def judge(text: str) -> object:
        own = replace(review, pull_request=PullRequest(body=text))
        return judge_description(Context(own, "claim", RuleOptions()), text)

    return judge


def metrics_in(name: str) -> Callable[[str], None]:
    def run(text: str) -> None:
        from reviewbot.golden import formats, series, source
        from reviewbot.golden.compare import compare
        from reviewbot.golden.outputs import read_outputs
        from reviewbot.golden.recording import read_file
        from reviewbot.render.golden import golden_json, golden_text

        with suppress(series.MalformedGolden):
            for each in list(formats.parse(text, name).values())[-2:]:
                last = next(reversed(list(each.values)))
                assert 1 <= source.line_of(text, each, last) <= text.count("\n") + 1
        with suppress(Unreadable, ReviewError):
            other = text.replace("1.", "-9.").replace("2,", "3,")
            run = read_outputs({name: other.encode()})
            comparison = compare(read_file(name, text.encode()), run)
            golden_text(comparison, []), golden_json(comparison, [])

    return run


def diff(text: str) -> None:
    from reviewbot.repo.patch import read_patch

    for hunk in (hunk for file in read_patch(text) for hunk in file.hunks):
        assert set(hunk.added) <= hunk.lines.keys()


def command(text: str) -> None:
    from reviewbot.app import grammar

    own = grammar.own_command(text)
    grammar.finding_named(own.rest if own else text)
    typed, head = grammar.approved_sha(text, "/ok to test"), "abc1234".ljust(40, "0")
    if typed is not None and grammar.sha_problem(typed, head, {head: 0}, 1) is None:
        assert len(typed) >= grammar.SHORTEST_SHA and head.startswith(typed)


class Target(NamedTuple):
    run: Callable[[str], None]
    files: str  # a pattern for the paths of a clone that seed it
    part: str = r"(?s).+"  # what to take from each of those
    samples: tuple[str, ...] = ()


TARGETS = {
    "shell": Target(shell, r"\.sh$"),
    "embedded-shell": Target(embedded_shell, r"workflows/.*\.yml$|Makefile$|tox\.ini$"),
    "script-commands": Target(commands_in("ci/run.sh"), r"\.sh$"),
    "gitlab-commands": Target(commands_in(".gitlab-ci.yml"), r"\.gitlab.*\.yml$"),
    "yaml-commands": Target(commands_in("job.yaml"), r"(recipes/.*|model_config)\.yaml$"),
    "dockerfile-commands": Target(commands_in("Dockerfile"), r"Dockerfile"),
    "markdown-commands": Target(commands_in("README.md"), r"\.md$", r"(?s)```.*?```"),
    "markdown-paths": Target(paths_in("guide/a.md"), r"\.md$"),
    "dockerfile-paths": Target(paths_in("Dockerfile"), r"Dockerfile"),
    "rest-commands": Target(commands_in("index.rst"), r"\.rst$", r".*::.*\n(?:\n| .*\n)+"),
    "python-commands": Target(
        commands_in("run.py"), r"(scripts|e2e)/.*\.py$", r"def .*\n(?:\n| .*\n)+"
    ),
    "comments": Target(comments, r"\.(py|yaml|cu|md)$"),
    "argument-parser": Target(
        argument_parser, r"tools/.*\.py$", r"def (?:main|\w*args)\(.*\n(?:\n| .*\n)+"
    ),
    "script-flaws": Target(script_flaws, r"\.sh$"),
    "workflow": Target(workflow, r"^\.git(hub|lab).*\.yml$"),
    "validation": Target(validation, r"tools/.*\.py$", r"def main\(.*\n(?:\n| .*\n)+"),
    "workflow-expression": Target(
        workflow_expression, r"^\.github/.*\.yml$", r"\$\{\{.*\}\}|(?<= if: ).+"
    ),
    "expression": Target(expression, r"\.sh$", r"(?<=')[^'\n]*data\[[^'\n]+", ("a ** 2 % -b",)),
    "recipe": Target(
        recipe,
        r"configs?/.*\.yaml$",
        samples=("a: 2\nb: ['${mul:${a}, 3}']", "defaults: [_self_, optional g@p: a]"),
    ),
    "override": Target(override, r"\.sh$", r"[+~]*\w+\.[\w.]+=\S+", ("+a={b: [1]}\n~d.b",)),
    "description": Target(description, r"(?i)perf.*\.md$"),
    "golden": Target(
        metrics_in("a.json"),
        r"golden_values.*\.json$",
        samples=(
            "[9.5, 1.25, null, NaN]",
            '{"baseline": {"0": {"lm loss": 1.5}, "1": {"lm loss": 1.2}, "alloc": 8}}',
            '{"log_history": [{"step": 1, "loss": 1.5}, {"step": 2, "eval": {"loss": [1.2]}}]}',
        ),
    ),
    "json-lines": Target(
        metrics_in("a.jsonl"),
        r"golden_values.*\.jsonl$",
        r"(?:.*\n){2}",
        ('{"step": 0, "loss": 1.5}\n{"step": 1, "loss": "nan", "mfu": null}\n',),
    ),
    "table": Target(
        metrics_in("a.csv"),
        r"\.[ct]sv$",
        samples=(
            '"Step","a - loss","a - loss__MIN"\n"1","1.5","1.5"\n"2","",""\n',
            "sep=;\nstep;loss;tokens/s\n1;1,5;1.024\n2;1,25;2 048\n",
            "# ngpu: 8\n# step loss grad_norm\n1 1.5 2.0\n2 1.25 nan\n",
            "| step | loss |\n|---|---|\n| 1 | 1.5 |\n",
            "1 1.5\n2 1.25\n",
            "loss\n1.5\n1.25\n",
        ),
    ),
    "console-log": Target(
        metrics_in("a.log"),
        r"\.log$",
        samples=(
            "Step Time : 0.2s GPU utilization: 1.5MODEL_TFLOP/s/GPU\n"
            "0: \x1b[0m iteration  1/  2 | elapsed time per iteration (ms): 1.5 |"
            " lm loss: 1.5E+00 |\n"
            "[Rank 0] (after 1 iterations) memory (GB) | mem-allocated-gigabytes: 1.5 |\n"
            " iteration  2/  2 | grad norm: nan | number of skipped iterations:  0 |\n"
            " validation loss at iteration 2 on test set | lm loss value: 1.25E+00 |\n",
        ),
    ),
    "diff": Target(diff, r"\.(patch|diff)$", samples=("@@ -1,2 +1 @@\n-a\n b\n+c\n",)),
    "command": Target(
        command,
        r"\.(md|yml)$",
        r"/ok to test.*",
        ("/ok to test `abc1234`", "/reviewbot dismiss 0123abcd why not"),
    ),
}
