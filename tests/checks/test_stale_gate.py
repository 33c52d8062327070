"""Gates whose last producer is removed. Guards and version checks have files of their own."""

import pytest

from tests.support import said

RULE = "stale-gate"
FLAG = "def add(parser):\n    parser.add_argument('--steps')\n"
WITH_FLAG = FLAG + "    parser.add_argument('--fast-sync', action='store_true')\n"
LAZY = "class Lazy:\n    def __getattr__(self, name): ...\n"
FIELDS = "class Options:\n    steps: int = 1\n"


def gate(condition, signature="args", before=""):
    return f"{before}def run({signature}):\n    if {condition}:\n        sync()\n    finish()\n"


ARGS_GATE = gate("getattr(args, 'fast_sync', False)")
KEY_GATE = gate("batch.get('fast_sync')", "batch")
ENV_GATE = gate("os.environ.get('FAST_SYNC') == '1'", "", "import os\n")

# The producer's file, its text at base and at head, and the gate.
REMOVALS = {
    "flag": ("cli.py", WITH_FLAG, FLAG, ARGS_GATE),
    "dest": ("cli.py", FLAG + "    parser.add_argument('-q', dest='fast_sync')\n", FLAG, ARGS_GATE),
    "field": (
        "options.py",
        FIELDS + "    fast_sync: bool = False\n",
        FIELDS,
        gate("hasattr(o, 'fast_sync')", "o: Options", "from options import Options\n"),
    ),
    "assignment": ("a.py", "def f(a):\n    a.fast_sync = True\n", "", ARGS_GATE),
    "setattr": ("a.py", "def f(a):\n    setattr(a, 'fast_sync', True)\n", "", ARGS_GATE),
    "dict literal": ("a.py", "batch = {'fast_sync': 1}\n", "batch = {}\n", KEY_GATE),
    "item": ("a.py", "def f(out):\n    out['fast_sync'] = 1\n", "", KEY_GATE),
    "dict keyword": ("a.py", "batch = dict(fast_sync=1)\n", "batch = {}\n", KEY_GATE),
    "private keyword": (
        "a.py",
        "_run(fast_sync=True)\n",
        "_run()\n",
        gate("'fast_sync' in extra", "**extra").replace("def run", "def _run"),
    ),
    "yaml": ("run.yaml", "steps: 1\nfast_sync: true\n", "steps: 1\n", KEY_GATE),
    "json": ("run.json", '{"steps": 1, "fast_sync": true}\n', '{"steps": 1}\n', KEY_GATE),
    "shell": ("run.sh", "export FAST_SYNC=1\ntrain\n", "train\n", ENV_GATE),
    "dockerfile": ("Dockerfile", "FROM a\nENV FAST_SYNC 1\n", "FROM a\n", ENV_GATE),
    "workflow": (".github/workflows/ci.yml", "env:\n  FAST_SYNC: 1\n", "env: {}\n", ENV_GATE),
    "environ": ("a.py", "import os\nos.environ['FAST_SYNC'] = '1'\n", "import os\n", ENV_GATE),
}


def remove(repo, kind, base=None, head=None):
    path, before, after, reader = REMOVALS[kind]
    files = {path: before, "run.py": reader, **(base or {})}
    return repo.review_change(RULE, files, {path: after, **(head or {})})


@pytest.mark.parametrize("kind", REMOVALS)
def test_each_kind_of_producer(repo, kind):
    (finding,) = remove(repo, kind)
    assert (finding.path, finding.symbol.lower()) == ("run.py", "fast_sync")
    assert "is now always false" in finding.summary
    assert finding.evidence[0].place.path == REMOVALS[kind][0]
    assert not finding.actions[0].safe


@pytest.mark.parametrize(
    ("condition", "fate"),
    [
        ("getattr(args, 'fast_sync', True)", "always true"),
        ("getattr(args, 'fast_sync', None) is None", "always true"),
        ("getattr(args, 'fast_sync', None) is not None", "always false"),
        ("getattr(args, 'fast_sync', 'a') != 'a'", "always false"),
        ("getattr(args, 'fast_sync', 'a') not in ('b', 'c')", "always true"),
        ("'fast_sync' not in args", "always true"),
        ("getattr(args, 'fast_sync', guess())", "always sees the default"),
    ],
)
def test_says_what_the_gate_now_does(repo, condition, fate):
    (finding,) = remove(repo, "flag", {"run.py": gate(condition)})
    assert fate in finding.summary


def test_gate_through_a_variable_of_the_same_name(repo):
    read = "fast_sync = getattr(args, 'fast_sync', None)"
    reader = f"def run(args):\n    {read}\n    if fast_sync:\n        sync()\n"
    assert [f.line for f in remove(repo, "flag", {"run.py": reader})] == [3]


def test_arguments_on_a_live_state_are_not_saved_ones(repo):
    def reader(receiver, first="pass", signature="state"):
        test = f"getattr({receiver}, 'fast_sync', False)"
        return f"import lib\ndef run({signature}):\n    {first}\n    if {test}:\n        sync()\n"

    live = {
        "run.py": reader("state.args"),
        "aliased.py": reader("args", "args = state.args"),
        "fetched.py": reader("state.args", "state = get_state()", ""),
    }
    outside = {
        "keyed.py": reader("state['args']"),
        "loaded.py": reader("state.args", "state = load_state(path)", "path"),
        "part.py": reader("state.args", "state = blob['state']", "blob"),
        "foreign.py": reader("state.args", signature="state: lib.State"),
        "saved.py": reader("saved_state.args", signature="saved_state"),
    }
    findings = remove(repo, "flag", live | outside)
    assert {f.path for f in findings} == live.keys()


def test_what_was_saved_or_sent_outlives_its_flag(repo):
    words = ["checkpoint", "ckpt", "state", "saved", "loaded", "response", "request", "resp", "hf"]
    readers = {f"{word}.py": ARGS_GATE.replace("args", f"{word}_args") for word in [*words, "own"]}
    assert [f.path for f in remove(repo, "flag", readers)] == ["own.py", "run.py"]


def test_tests_comments_messages_and_old_docs_keep_nothing_alive(repo):
    others = {
        "tests/test_run.py": "args.fast_sync = True\n" + ARGS_GATE,
        "notes.py": "# args.fast_sync = True\nraise ValueError('try --fast-sync')\n",
        "README.md": "Pass --fast-sync.\n",
    }
    (finding,) = remove(repo, "flag", others)
    assert finding.path == "run.py"
    assert "outside tests" in said(finding)


@pytest.mark.parametrize(
    ("kind", "files"),
    [
        ("flag", {"other.py": "parser.add_argument('--fast-sync')\n"}),
        ("flag", {"other.py": "class Config:\n    fast_sync: bool\n"}),
        ("flag", {"other.py": "for name in ['fast_sync']:\n    setattr(args, name, 1)\n"}),
        ("flag", {"other.py": "args = Namespace(fast_sync=True)\n"}),
        ("flag", {"launch.sh": "train --fast-sync\n"}),
        ("flag", {"recipe.yaml": "fast_sync: true\n"}),
        ("flag", {".reviewbot.toml": "[rules.stale-gate]\nexternal = ['fast_*']\n"}),
        ("flag", {"run.py": gate("hasattr(checkpoint_args, 'fast_sync')", "checkpoint_args")}),
        ("flag", {"run.py": "if hasattr(args, 'fast_sync'):\n    raise ValueError('gone')\n"}),
        ("flag", {"run.py": gate("hasattr(lib.options, 'fast_sync')", "", "import lib\n")}),
        ("flag", {"run.py": "", "third_party/run.py": ARGS_GATE}),
        ("flag", {"run.py": gate("hasattr(args, 'fast_sync')", "args: Lazy", LAZY)}),
        ("field", {"run.py": gate("hasattr(o, 'fast_sync')", "o: Other", "class Other: ...\n")}),
        ("flag", {"run.py": gate("args.fast_sync")}),  # it raises, which is for another rule
        ("assignment", {"run.py": gate("hasattr(m, 'fast_sync')", "m: lib.Net", "import lib\n")}),
        ("private keyword", {"a.py": "run(fast_sync=True)\n"}),
        ("yaml", {"docs/options.md": "Set `fast_sync` to go faster.\n"}),
        ("shell", {"README.md": "Set FAST_SYNC=1 to go faster.\n"}),
        ("shell", {"run.py": "# Set FAST_SYNC=1 to go faster.\n" + ENV_GATE}),
        ("shell", {"run.sh": "export FAST_SYNC=${FAST_SYNC:-1}\ntrain\n"}),
        ("shell", {"run.sh": "export RANK=1\n", "run.py": ENV_GATE.replace("FAST_SYNC", "RANK")}),
    ],
)
def test_quiet_where_something_may_still_set_it(repo, kind, files):
    assert remove(repo, kind, files) == ()


@pytest.mark.parametrize(
    ("kind", "head"),
    [
        ("flag", {"cli.py": FLAG + "    parser.add_argument(f'--{speed}-sync')\n"}),
        ("flag", {"run.py": gate("getattr(args, 'fast_sync', None)")}),
        ("field", {"options.py": "import lib\n" + FIELDS.replace(":", "(lib.Options):", 1)}),
        ("yaml", {"run.yaml": None}),
    ],
)
def test_quiet_where_the_change_accounts_for_it(repo, kind, head):
    assert remove(repo, kind, head=head) == ()


def test_quiet_where_a_bumped_submodule_may_declare_the_flag(repo):
    repo.commit({"cli.py": WITH_FLAG, "run.py": ARGS_GATE}, pins={"engine": "1" * 40})
    repo.commit({"cli.py": FLAG}, pins={"engine": "2" * 40})
    assert repo.review(RULE).findings == ()


def test_a_key_that_only_shares_its_name_with_the_removed_one(repo):
    repo.commit({"run.py": KEY_GATE})
    assert remove(repo, "item") == ()


def test_follows_a_renamed_reader(repo):
    (finding,) = remove(repo, "flag", head={"run.py": None, "loop.py": ARGS_GATE})
    assert finding.path == "loop.py"


def test_a_file_that_may_hold_a_producer_and_does_not_parse_is_admitted(repo):
    repo.commit({"cli.py": WITH_FLAG, "run.py": ARGS_GATE, "bad.py": "def (fast_sync\n"})
    repo.commit({"cli.py": FLAG})
    report = repo.review(RULE)
    assert (report.findings, [gap.path for gap in report.not_checked]) == ((), ["bad.py"])


def test_a_file_that_may_hold_a_producer_and_is_not_at_hand_is_admitted(repo, tmp_path):
    repo.commit({"cli.py": WITH_FLAG, "run.py": ARGS_GATE, "recipe.yaml": "fast_sync: true\n"})
    repo.commit({"cli.py": FLAG})
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = tmp_path / "clone"
    repo.git("clone", "--quiet", "--bare", "--filter=blob:none", repo.path.as_uri(), clone)
    for blob in ("HEAD~1:cli.py", "HEAD:cli.py", "HEAD:run.py"):
        repo.git("-C", clone, "cat-file", "blob", blob)
    report = repo.review(RULE, repo=clone)
    [gap] = report.not_checked
    assert (report.findings, "partial clone lacks files" in gap.reason) == ((), True)


@pytest.mark.parametrize(("holder", "fires"), [("cfg", True), ("row", False)])
def test_a_key_of_one_word_counts_only_where_it_is_read_from_settings(repo, holder, fires):
    gate = f"def f({holder}):\n    if {holder}.get('packing'):\n        pack()\n"
    base = {"sft.yaml": "lr: 1\npacking: true\n", "train.py": gate}
    assert len(repo.review_change("stale-gate", base, {"sft.yaml": "lr: 1\n"})) == fires
