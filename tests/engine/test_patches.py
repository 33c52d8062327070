"""Every patch is laid out as the repository's formatter would."""

import os

import pytest

from reviewbot.engine import catalogue
from reviewbot.engine.fix import review_and_fix
from reviewbot.engine.review import Request, review
from reviewbot.linters.formatter import Formatter
from reviewbot.model import Action, Edit
from reviewbot.repo.edits import apply_edits
from reviewbot.rule import Fault, Rule
from tests.linters.support import hooks
from tests.support.programs import program

RUFF = hooks({"id": "ruff-format"}) | {"ruff.toml": "line-length = 24"}
LONG = "call(first, second, third)\n"
WRAPPED = "call(\n    first, second, third\n)\n"


def edit(line, old, new, path="a.py"):
    return Edit(path=path, line=line, old=old, new=new)


def laid_out(repo, base, head, *patches):
    """What becomes of patches that some rule proposes."""

    def check(_):
        for number, edits in enumerate(patches):
            about = {"path": "a.py", "line": 1, "summary": "", "evidence": []}
            action = Action(text="Mend it.", edits=tuple(edits))
            yield Fault(symbol=f"{number:03}", origin="introduced", actions=[action], **about)

    repo.commit(base)
    repo.commit(head)
    rules = catalogue.built_in_rules() | {"mine": Rule("mine", "warning", "", check)}
    request = Request(repo=repo.path, base="HEAD~1", head="HEAD", offline=True, select=["mine"])
    return [list(each.actions[0].edits) for each in review(request, rules).findings]


@pytest.mark.parametrize(
    ("text", "patch", "wanted"),
    [
        ("a=1\ncall()\nb=2\n", edit(2, "call()\n", LONG), f"a=1\n{WRAPPED}b=2\n"),
        (WRAPPED, edit(2, "    first, second, third\n", "    first\n"), "call(first)\n"),
        (
            "d = {\n    'a':1,\n    'b':2,\n}\n",
            edit(3, "    'b':2,\n", "    'c':3,\n"),
            "d = {\n    'a':1,\n    \"c\": 3,\n}\n",
        ),
        (
            "a = 1\n\n\ndef f():\n    pass\n\n\ndef g():\n    pass\n",
            edit(4, "def f():\n    pass\n", ""),
            "a = 1\n\n\ndef g():\n    pass\n",
        ),
        (
            "a = 1\nb = 2\n",
            edit(2, "", "def f(): pass\n"),
            "a = 1\n\n\ndef f():\n    pass\n\n\nb = 2\n",
        ),
        ("a = 1\n\n\n\n\nb = 2\n", edit(6, "b = 2\n", "b=3\n"), "a = 1\n\n\n\n\nb = 3\n"),
        ("a = 1", edit(1, "a = 1", "a=2"), "a = 2\n"),
        ("a = (\n", edit(1, "a = (\n", "a=1\n"), "a = 1\n"),
        ("def f():\n    ...\n", edit(1, "def f():\n", "def g():\n"), "def g(): ...\n"),
        # These stay as they were proposed.
        ("# fmt: off\na = 1\n", edit(2, "a = 1\n", "a=2\n"), "# fmt: off\na=2\n"),
        ("if a:\n  b()\n  c()\n", edit(3, "  c()\n", "  d()\n"), "if a:\n  b()\n  d()\n"),
        ("a = 1\n", edit(1, "a = 1\n", "a=(\n"), "a=(\n"),
    ],
)
def test_the_edited_lines_are_formatted_and_no_others(repo, text, patch, wanted):
    [edits] = laid_out(repo, RUFF, {"a.py": text.encode()}, [patch])
    assert (apply_edits(text, edits), len(edits)) == (wanted, 1)


def test_a_new_file_is_formatted_and_an_excluded_one_is_not(repo):
    base = RUFF | {"ruff.toml": 'exclude = ["a.py"]'}
    patch = [edit(1, "a = 1\n", "a=2\n"), edit(1, "", "b=1\n", "t/new.py")]
    [edits] = laid_out(repo, base, {"a.py": "a = 1\n"}, patch)
    assert [each.new for each in edits] == ["a=2\n", "b = 1\n"]


def test_the_settings_are_those_that_will_judge_the_patch(repo):
    repo.commit(RUFF)
    repo.commit({"ruff.toml": "format.quote-style = 'single'", "a.py": 'a="b"\n'})
    [finding] = repo.review("lint").findings
    assert [each.new for each in finding.actions[0].edits] == ["a = 'b'\n"]


def test_many_patches_take_few_runs_and_a_bad_one_spoils_no_other(repo, monkeypatch):
    runs, real = [], Formatter.format
    monkeypatch.setattr(Formatter, "format", lambda *args: runs.append(1) or real(*args))
    patches = [[edit(n, "a = 0\n", "(\n" if n == 7 else f"a={n}\n")] for n in range(1, 65)]
    found = laid_out(repo, RUFF, {"a.py": "a = 0\n" * 64}, *patches, [edit(1, "a = 0\n", "b=1\n")])
    wanted = ["(\n" if n == 7 else f"a = {n}\n" for n in range(1, 65)]
    assert [each.new for [each] in found] == [*wanted, "b = 1\n"]
    assert len(runs) < 10


BLACK = hooks({"id": "black", "args": ["-S"], "exclude": "^b"}, rev="24.3.0") | {
    "pyproject.toml": "[tool.black]\nline_length = 24\nskip_magic_trailing_comma = true"
}


def test_ruff_stands_in_for_black_with_its_settings(repo):
    new = "f(\n    'a',\n)\n" + LONG
    patch = [edit(1, "", new), edit(1, "", new, "b.py")]
    [edits] = laid_out(repo, BLACK, {"a.py": "a = 1\n"}, patch)
    assert [each.new for each in edits] == ["f('a')\n" + WRAPPED, new]


def test_a_stand_in_leaves_lines_on_which_it_differs_from_the_real_one(repo):
    old, new = 'a = f"{b+1}"\n', 'c = f"{b+1}"\n'  # black does not look inside
    patch = [edit(1, old, new)]
    assert laid_out(repo, BLACK | {"a.py": old}, {"c.py": ""}, patch) == [patch]


def test_the_pinned_black_is_given_its_settings(repo, tmp_path, monkeypatch):
    script = f"""
        [ "$1" = --version ] && exec echo black, 24.3.0
        cp "${{3#--config=}}" {tmp_path}/given.toml && echo 'a = (2)' > "$5"
    """
    program(tmp_path / "bin", "black", script)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    [[found]] = laid_out(repo, BLACK, {"a.py": "a = 1\n"}, [edit(1, "a = 1\n", "a=2\n")])
    given = (tmp_path / "given.toml").read_text()
    assert found.new == "a = (2)\n"
    assert all(
        each in given for each in ('"line-length" = 24', '"skip-string-normalization" = true')
    )


def test_what_fix_writes_passes_the_formatter(repo):
    black = {"pyproject.toml": "[tool.black]\nline-length = 13"}
    repo.commit(black | {"ruff.toml": 'lint.select = ["F"]'})
    repo.write({"a.py": 'print(\n    f"abcd"\n)\n'})
    review_and_fix(Request(repo=repo.path, base="main", offline=True, select=["lint"]))
    assert (repo.path / "a.py").read_text() == 'print("abcd")\n'
