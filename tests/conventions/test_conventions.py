import json
import re
import textwrap

import pytest

from reviewbot.config.files import shipped_packs
from reviewbot.errors import ReviewError
from reviewbot.repo.git import IDENTITY, Git
from reviewbot.rule import PullRequest
from tests.support import ROOT, call_cli
from tests.support.marked import marked_lines


def settings(keys):
    return '[[convention]]\nid = "ours"\nmessage = "Do not."\n' + textwrap.dedent(keys) + "\n"


def places(repo, keys, base, head, **options):
    found = repo.review_change("ours", {".reviewbot.toml": settings(keys), **base}, head, **options)
    return [f"{f.path}:{f.line}" if f.line else f.path for f in found]


FILLER = "".join(f"line_{number} = {number}\n" for number in range(9))
TODO = 'kind = "text"\ninclude = ["/src/"]\nforbid = "TODO"\nunless-comment = "tracked"'
KEEP = 'kind = "text"\nforbid-removing = "^- test:"'
HEADER = 'kind = "text"\ninclude = ["*.py"]\nrequire = "^# {stem} {year}"'
RANK = 'kind = "python"\ncall = ["torch.distributed.get_rank"]\nunless-comment = "world"'
DIST = "import torch.distributed as dist\n"
DEFAULT = 'kind = "python"\ncall = ["cfg*.get"]\nargument = {position = 2, allow = ["None"]}'
NO_APEX = 'kind = "python"\nimport = ["apex", "pkg.legacy"]'
NAMES = 'kind = "path"\ninclude = ["*.md"]\nforbid = "_"'
LISTED = 'kind = "listed-in"\ninclude = ["*.sh"]\nlists = ["suite.txt"]'
TWIN = 'kind = "companion"\ninclude = ["/a/**/*.yaml"]\ncompanion = "b/{subdir}/{stem}.*"'
EXISTS = TWIN + '\nmust = "exist"'
SEED = 'kind = "data"\nkey = "**.seed"\nrequire = \'^\\d+$\''
OWNER = 'kind = "data"\ninclude = ["*.json"]\nkey = ["meta", "a.b"]\nrequired = true'


@pytest.mark.parametrize(
    ("keys", "base", "head", "expected"),
    [
        (
            TODO,
            {"src/a": "TODO old\n"},
            {"src/a": "TODO old\nTODO new\n", "b": "TODO"},
            ["src/a:2"],
        ),
        (TODO, {"src/a": "TODO x\nk\n"}, {"src/a": "k\n", "src/b": "    TODO x\nz\n"}, []),
        (TODO, {}, {"src/a": "# tracked\nTODO\nTODO tracked\n", "src/b": b"TODO\0"}, ["src/a:3"]),
        (TODO, {"a": FILLER + "TODO\n"}, {"a": None, "src/a": FILLER + "TODO\n"}, ["src/a:10"]),
        (KEEP, {"a": "x\n- test: one\ny\n"}, {"a": "x\ny\n"}, ["a:2"]),
        (KEEP, {"a": "- test: one\n"}, {"a": None}, ["a"]),
        (KEEP, {"a": "- test: one\n"}, {"a": "- test: one-broken\n"}, []),
        (HEADER, {}, {"a.py": "# a 2026\n", "b.py": "# b 2020\n", "empty.py": ""}, ["b.py"]),
        (
            HEADER,
            {"a.py": "# a 2020\n", "b.py": "x\n"},
            {"a.py": "# a 2020\ny\n", "b.py": "y\n"},
            [],
        ),
        (HEADER, {"a.py": "# a 2020\nx\n"}, {"a.py": "x\n"}, ["a.py"]),
        (RANK, {}, {"a.py": "from torch.distributed import get_rank as r\nr()\n"}, ["a.py:2"]),
        (RANK, {}, {"a.py": DIST + "dist.get_rank()  # world\nother.get_rank()\n"}, []),
        (
            RANK,
            {"a.py": DIST + "dist.get_rank()\n"},
            {"a.py": DIST + "x = dist.get_rank(\n)\n"},
            [],
        ),
        (
            RANK,
            {"a.py": DIST + "y = dist.get_rank()\n"},
            {"a.py": DIST + "x = dist.get_rank()\ny = dist.get_rank()\n"},
            ["a.py:2"],
        ),
        (
            RANK,
            {"a.py": DIST + "dist.get_rank()\n"},
            {"a.py": "", "b.py": DIST + FILLER + "dist.get_rank()\n"},
            [],
        ),
        (
            RANK,
            {"a.py": DIST + "dist.get_rank()  # world\n"},
            {"a.py": DIST + "dist.get_rank()\n"},
            ["a.py:2"],
        ),
        (
            DEFAULT,
            {},
            {"a.py": "cfg.get('a')\ncfg.get('a', None)\ncfg['x'].get('a', 1)\n"},
            ["a.py:3"],
        ),
        (NO_APEX, {}, {"a.py": "import apexes\nfrom apex.amp import init\n"}, ["a.py:2"]),
        (NO_APEX, {}, {"pkg/legacy/a.py": "from . import b\n"}, ["pkg/legacy/a.py:1"]),
        (
            'kind = "python"\nbase = ["typing.TypedDict"]',
            {},
            {"a.py": "import typing as t\nclass A(t.TypedDict): ...\n"},
            ["a.py:2"],
        ),
        (
            NAMES,
            {"o_ld.md": FILLER},
            {"o_ld.md": None, "d/o_ld.md": FILLER, "n_ew.md": "x"},
            ["n_ew.md"],
        ),
        (
            LISTED,
            {"old.sh": "1"},
            {"a.sh": "2", "b.sh": "3", "suite.txt": "a.sh\nx/b.sh\n# b.sh\n"},
            ["b.sh"],
        ),
        (LISTED, {"a.sh": "1", "suite.txt": "a.sh\n"}, {"suite.txt": ""}, ["a.sh"]),
        (TWIN, {"a/x/r.yaml": "1\n", "b/x/r.sh": "1"}, {"a/x/r.yaml": "2\n"}, ["a/x/r.yaml:1"]),
        (TWIN, {"a/r.yaml": "1", "b/r.sh": "1"}, {"a/r.yaml": "2", "b/r.sh": "2"}, []),
        (
            EXISTS,
            {"a/old.yaml": "0"},
            {"a/r.yaml": "1", "a/s.yaml": "2", "b/s.sh": "3"},
            ["a/r.yaml"],
        ),
        (EXISTS, {"a/r.yaml": "1", "b/r.sh": "2"}, {"b/r.sh": None}, ["a/r.yaml"]),
        (
            SEED,
            {"a.yaml": "seed: x\n"},
            {"a.yaml": "seed: x\nruns:\n- seed: 1\n- seed: now\n"},
            ["a.yaml:4"],
        ),
        (OWNER, {}, {"a.json": '{\n\t"meta": {"a.b": 1}\n}', "b.json": '{"meta": {}}'}, ["b.json"]),
    ],
)
def test_conventions_fire_only_on_what_the_change_did(repo, keys, base, head, expected):
    assert places(repo, keys, base, head) == expected


@pytest.mark.parametrize(
    ("keys", "pull", "fires"),
    [
        ('field = "title"\nrequire = "^fix: "', PullRequest(title="fix: a"), False),
        ('field = "title"\nrequire = "^fix: "', PullRequest(title="a"), True),
        ('field = "title"\nrequire = "x"\ninclude = ["/docs/"]', PullRequest(title="a"), False),
        ('field = "body"\nforbid = "^Describe it"', PullRequest(body="# A\nDescribe it\n"), True),
        ('field = "labels"\nrequire = "^CI"', PullRequest(labels=[]), True),
        (
            'field = "labels"\nrequire = "^CI"\nat-most = 1',
            PullRequest(labels=["CI0", "CI1"]),
            True,
        ),
        ('field = "labels"\nforbid = "^wip$"', PullRequest(labels=["wiper"]), False),
        ('field = "commits"\nrequire = "^Signed-off-by"', PullRequest(), True),
    ],
)
def test_pull_request_conventions(repo, keys, pull, fires):
    found = places(repo, 'kind = "pr"\n' + keys, {}, {"a": "1"}, pull_request=pull)
    assert found == [None] * fires


def test_a_convention_can_see_only_comments(repo):
    keys = 'kind = "text"\nforbid = "^TODO"\nonly-comments = true'
    head, marks = marked_lines(
        {
            "old.py": "x = 2  # TODO old\n",
            "a.py": """
                TODO = "# TODO"
                text = '''it's
                # TODO
                '''#TODO a  #!
                quote = "\\""  # TODO b  #!
            """,
            "a.yaml": """
                url: http://host/#TODO
                text: 'a # TODO'
                note: don't  # TODO c  #!
            """,
            "a.cu": """
                #TODO
                puts("// TODO");
                int n = 1'000;  // TODO d  #!
                /* first
                   TODO e */  #!
            """,
            "a.md": "# TODO\n<!-- TODO f -->  #!\n",
        }
    )
    head["a.bin"] = b"# TODO\0"
    found = places(repo, keys, {"old.py": "x = 1  # TODO old\n"}, head)
    assert set(found) == {f"{path}:{line}" for path, line in marks}


def test_a_convention_can_depend_on_the_title(repo):
    keys = NAMES + '\nwhen-title = "^feat"\nunless-title = "WIP"'
    repo.commit({".reviewbot.toml": settings(keys)})
    repo.commit({"a_b.md": "x"})
    for title, fires in (("feat: a", True), ("fix: a", False), ("feat: WIP", False)):
        assert len(repo.review("ours", pull_request=PullRequest(title=title)).findings) == fires
    assert [each.reason for each in repo.review("ours").not_applicable] == ["no --title was given"]


def test_a_convention_that_fires_once_stays_one_finding_as_the_change_grows(repo):
    keys = 'kind = "companion"\ninclude = ["/src/"]\ncompanion = "tests/**"\nonce = true'
    base = repo.commit({".reviewbot.toml": settings(keys), "tests/a": "1", "tests/b": "2"})
    repo.commit({"src/z": "3"})
    (first,) = repo.review("ours", base=base).findings
    repo.commit({"src/a": "4"})
    (second,) = repo.review("ours", base=base).findings
    assert second.fingerprint == first.fingerprint
    assert second.summary.endswith("stays as it was. The same goes for 1 other place.")
    assert [step.place.path for step in second.evidence] == ["src/a", "src/z"]
    repo.commit({"tests/b": "5"})
    assert repo.review("ours", base=base).findings == ()


def test_merges_and_bots_need_no_sign_off(repo):
    keys = 'kind = "pr"\nfield = "commits"\nrequire = "^Signed-off-by"'
    start = repo.commit({".reviewbot.toml": settings(keys)})
    repo.commit({"a": "1"})
    repo.branch("topic", start)
    repo.git("commit", "--allow-empty", "-m", "Bump", "--author=ci[bot] <ci@example.com>")
    repo.git("merge", "--quiet", "--no-edit", "main")
    repo.commit(message="Unsigned (#1)")
    found = repo.review("ours", base="main").findings
    assert [finding.symbol for finding in found] == ["Unsigned (#1)"]


def test_a_squash_by_github_needs_no_sign_off_but_an_edit_there_does(repo):
    keys = 'kind = "pr"\nfield = "commits"\nrequire = "^Signed-off-by"'
    start = repo.commit({".reviewbot.toml": settings(keys)})
    github = Git(repo.path, {**IDENTITY, "GIT_COMMITTER_EMAIL": "noreply@github.com"})
    for subject in ("Add a (#1)", "Update a"):
        github.run("commit", "--allow-empty", "--no-gpg-sign", "-m", subject)
    assert [finding.symbol for finding in repo.review("ours", base=start).findings] == ["Update a"]


@pytest.mark.parametrize(
    ("own", "options", "is_on"),
    [
        ("", [], False),
        ('ignore = ["optional-annotation"]', [], False),
        ("", ["--ignore", "optional-annotation"], False),
        ('enable = ["optional-annotation"]', ["--ignore", "optional-annotation"], False),
        ('enable = ["optional-annotation"]', [], True),
        ('enable = ["optional-annotation"]\nselect = ["slip"]', [], True),
        ('select = ["optional-annotation"]', [], True),
        ('[rules.optional-annotation]\nseverity = "warning"', [], True),
        ("", ["--select", "optional-annotation"], True),
    ],
)
def test_an_opt_in_convention_runs_only_if_it_is_asked_for(repo, own, options, is_on):
    repo.commit({".reviewbot.toml": f'packs = ["megatron-lm"]\n{own}\n'})
    repo.write({"megatron/a.py": "from typing import Optional\n\nx: Optional[int]\n"})
    report = call_cli("check", "--format", "json", *options, cwd=repo.path).stdout
    assert [f["rule"] for f in json.loads(report)["findings"]] == ["optional-annotation"] * is_on
    assert "global-process-group" not in report


def test_opt_in_conventions_are_listed_and_a_slip_in_a_name_is_explained(repo):
    own = 'packs = ["megatron-lm"]\nenable = ["optional-annotation"]'
    repo.commit({".reviewbot.toml": own})
    listed = dict(row.split()[:2] for row in call_cli("rules", cwd=repo.path).stdout.splitlines())
    assert (listed["optional-annotation"], listed["global-process-group"]) == ("note", "opt-in")
    repo.commit({".reviewbot.toml": own.replace("annotation", "anotation")})
    with pytest.raises(ReviewError, match="Did you mean `optional-annotation`"):
        repo.review(base="HEAD")


def test_a_field_that_was_not_given_is_not_called_checked(repo):
    repo.commit({".reviewbot.toml": settings('kind = "pr"\nfield = "labels"\nrequire = "CI"')})
    check = ["check", "--select", "ours", "--fail-on", "warning"]
    unknown = call_cli(*check, "--verbose", cwd=repo.path)
    assert unknown.returncode == 0
    assert "Not run, as no --label was given: ours." in unknown.stdout
    assert call_cli(*check, "--label", "", cwd=repo.path).returncode == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('kind = "pyhton"', "Did you mean `python`?"),
        ('kind = "text"', "needs `forbid`, `forbid-removing` or `require`"),
        ('kind = "text"\nforbid = "("', "`convention.ours.forbid`: should be a regular expression"),
        ('kind = "text"\nforbids = "a"', "Did you mean `forbid`?"),
        ('kind = "text"\nforbid = "a"\nvalid = ["b"]', "need an `example-path`"),
        ('kind = "text"\nforbid = "a"\nvalid = [{haed = {}}]', "Did you mean `head`?"),
        (NAMES + "\n" + settings(NAMES), "two conventions have the id `ours`"),
        (NAMES + "\n" + settings(NAMES).replace("ours", "dead-helper"), "already the id of a rule"),
    ],
)
def test_a_bad_convention_is_explained(repo, keys, message):
    repo.commit({".reviewbot.toml": settings(keys)})
    with pytest.raises(ReviewError, match=re.escape(message)):
        repo.review(base="HEAD")


def test_rules_test_names_each_example_that_fails(repo):
    examples = '\nvalid = ["a.md", "b_c.md"]\ninvalid = ["d_e.md", "f_g.txt"]'
    repo.write({".reviewbot.toml": settings(NAMES + examples)})
    done = call_cli("rules", "--test", cwd=repo.path)
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "FAILED ours, valid example 2: it is reported: The path `b_c.md` has `_`.",
        "FAILED ours, invalid example 2: it is not reported, since `f_g.txt` is out of scope",
        "2 passed, 2 failed",
    ]


@pytest.mark.parametrize("pack", [name for name, p in shipped_packs().items() if "convention" in p])
def test_the_examples_of_shipped_conventions_pass(repo, pack):
    repo.write({".reviewbot.toml": f'packs = ["{pack}"]'})
    assert re.fullmatch(
        r"\d\d+ passed, 0 failed\n", call_cli("rules", "--test", cwd=repo.path).stdout
    )


def test_the_example_in_the_manual_passes(repo):
    manual = (ROOT / "docs/conventions.md").read_text("utf-8")
    repo.write({".reviewbot.toml": manual.split("```toml\n")[1].split("```")[0]})
    assert call_cli("rules", "--test", cwd=repo.path).stdout == "2 passed, 0 failed\n"


def test_init_writes_working_settings_and_overwrites_nothing(repo):
    repo.commit({"src/lib/a.py": "x = 1\n", "src/lib/vendor/b.py": "y = 1\n"})
    assert call_cli("init", cwd=repo.path / "src").returncode == 0
    written = (repo.path / ".reviewbot.toml").read_text()
    assert 'exclude = ["/src/lib/vendor/"]' in written
    assert call_cli("rules", "--test", cwd=repo.path).stdout == "2 passed, 0 failed\n"
    again = call_cli("init", cwd=repo.path)
    assert (again.returncode, "already exists" in again.stderr) == (2, True)
    assert (repo.path / ".reviewbot.toml").read_text() == written


LOAD = 'kind = "python"\ncall = ["torch.load", "eval"]'
TWO_LOADS = """
def f():
    from torch import load
    load(1)
def g():
    from json import load
    load(2)
"""


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        (TWO_LOADS, [3]),
        ("from torch import *\nload(1)\nsave(1)\n", [2]),
        ("try:\n    import torch\nexcept ImportError:\n    torch = None\ntorch.load(1)\n", [5]),
        ("def eval(model): ...\neval(1)\n", []),
        ("def f(eval):\n    eval(1)\neval(2)\n", [3]),
        ("class A:\n    def eval(self):\n        eval(1)\n", [3]),
        ("from torch import load\ndef f(load):\n    load(1)\n", []),
    ],
)
def test_python_names_are_resolved_in_their_scope(repo, source, lines):
    assert places(repo, LOAD, {}, {"a.py": source}) == [f"a.py:{line}" for line in lines]


@pytest.mark.parametrize(
    ("entry", "text", "is_listed"),
    [
        ("{path}", "bash $ROOT/ci/a.sh", True),
        ("{path}", 'bash "${ROOT}"/ci/a.sh', True),
        ("{path}", "bash old/ci/a.sh", False),
        ("{path}", "true  # ci/a.sh", False),
        ("{name}", "bash ci/a.sh", True),
        ("{name}", "bash ci/beta.sh", False),
        ("{stem}", "from .a import run", True),
    ],
)
def test_forms_of_an_entry(repo, entry, text, is_listed):
    head = {"ci/a.sh": "true\n", "suite.txt": text}
    found = places(repo, f'{LISTED}\nentry = ["{entry}"]', {}, head)
    assert found == ([] if is_listed else ["ci/a.sh"])


def test_the_only_list_need_not_name_itself(repo):
    keys = 'kind = "listed-in"\ninclude = ["*.md"]\nlists = ["index.md"]'
    assert places(repo, keys, {}, {"index.md": "a.md\n", "a.md": "A\n"}) == []


@pytest.mark.parametrize(
    ("head", "expected"), [({"a.py": None}, ["a.py"]), ({"a.py": None, "b.py": None}, [])]
)
def test_deleting_a_file_is_a_change_to_it(repo, head, expected):
    keys = 'kind = "companion"\ninclude = ["a.py"]\ncompanion = "b.py"'
    assert places(repo, keys, {"a.py": "a = 1\n", "b.py": "b = 1\n"}, head) == expected


def test_a_convention_does_not_report_its_own_text(repo):
    repo.commit()
    repo.write({".reviewbot.toml": settings('kind = "text"\nforbid = "TODO"'), "a": "TODO\n"})
    assert [f.path for f in repo.review("ours", base="HEAD", head=None).findings] == ["a"]


def test_json_may_hold_an_escaped_emoji(repo):
    keys = 'kind = "data"\nkey = "mood"\nforbid = "\\U0001F600"'
    head = {"a.json": r'{"mood": "\ud83d\ude00"}', "b.json": r'{"mood": "\\ud83d\\ude00"}'}
    assert places(repo, keys, {}, head) == ["a.json:1"]
