import pytest

from reviewbot.repo.edits import apply_edits
from tests.support import said

RULE = "duplicate-definition"
PARSER = "import argparse\np = argparse.ArgumentParser()\n"
ADD = ".add_argument('--lr', type=float)\n"

QUIET = {
    "overload.py": "from typing import overload as o\n@o\ndef f(x): ...\n@o\ndef f(x): ...\n"
    "def f(x): ...",
    "setter.py": "class A:\n @property\n def x(s): ...\n @x.setter\n def x(s, v): ...",
    "dispatch.py": "@f.register\ndef g(x: int): ...\n@f.register\ndef g(x: str): ...",
    "routes.py": "@app.patch('/a')\ndef view(): ...\n@app.get('/b')\ndef view(): ...",
    "branches.py": "def f(): ...\nif a:\n def f(): ...\nelse:\n def f(): ...",
    "extends.py": "class A: ...\nclass A(A): ...",
    "saved.py": "def f(): ...\nold = f\ndef f(): ...",
    "script.py": "def f(): ...\ndef run(): f()\nrun()\ndef f(): ...",
    "rebinds.py": "class A:\n n = 1\n n = n + 1\n m: int\n m = 2",
    "property_field.py": "class A:\n n: int\n @property\n def n(s): ...",
    "noqa.py": "def f(): ...\ndef f(): ...  # noqa: F811",
    "keys.py": "d = {f(): 1, f(): 2, 1: 0, '1': 0, **a, **a}",
    "parsers.py": f"{PARSER}p{ADD}p = argparse.ArgumentParser()\np{ADD}",
    "resolve.py": f"p = ArgumentParser(conflict_handler='resolve')\np{ADD}p{ADD}",
    "either.py": f"{PARSER}if a:\n p{ADD}else:\n p{ADD}",
    "returns.py": f"def f(p):\n if a:\n  p{ADD}  return\n p{ADD}",
    "helpers.py": f"def a(p):\n p{ADD}def b(p):\n p{ADD}a(s.add_parser('a'))\nb(s.add_parser('b'))",
    "browser.py": "options.add_argument('--headless')\noptions.add_argument('--headless')",
    "merge.yaml": "a: &a {x: 1}\nb:\n  <<: *a\n  <<: *a\n  x: 2\nc: [{x: 1}, {x: 1}]\n---\na: 1",
    "chart.yaml": "{{- if .on }}\na: 1\n{{- else }}\na: 2\n{{- end }}",
    "never_yaml.yaml": "a: [\na: 2",
    "settings.json": '{"//": "a", "//": "b", // why\n "a": {"a": "\\"a\\": {"},}',
    "rows.json": '{"a": 1}\n{"a": NaN}\n',
    "empty.json": "",
}
LOUD = {
    "field.py": ("class A:\n x: int\n y: int\n x: str", "A x", "last one wins"),
    "method.py": ("class A:\n def f(s): s.f()\n def f(s): s.f()", "A f", "say the same"),
    "traced.py": (
        "class A:\n @span('f')\n def f(s): 1\n @span('f')\n def f(s): 2",
        "A f",
        "differ",
    ),
    "test_a.py": ("@pytest.mark.gpu\ndef test_a(): 1\ndef test_a(): 2", "test_a", "function"),
    "class.py": ("if a:\n class A: ...\n class A: ...\n class A: ...", "A", "3 times"),
    "dict.py": ("SIZES = {'a': 1, **b, \"a\": 2}", "SIZES a", "differ"),
    "number.py": ("f({1: 'a', 1.0: 'a'})", "1", "say the same"),
    "enum.py": ("f({Kind.A: 1, Kind.A: 2})", "Kind.A", "dict key"),
    "group.py": (f"{PARSER}g = p.add_argument_group('g')\ng{ADD}p{ADD}", "--lr", "ArgumentError"),
    "short.py": (f"{PARSER}p.add_argument('-n', '--a')\np.add_argument('-n', '--b')", "-n", "flag"),
    "passed.py": (
        f"def a(p):\n g = p.add_argument_group()\n g{ADD} return p\ndef b(q):\n q{ADD}"
        "def every(parser):\n parser = a(parser)\n b(q=parser)",
        "--lr",
        "one parser",
    ),
    "nested.yaml": ("a:\n- b: 1\n  'b': 0x1", "a[] b", "say the same"),
    "alias.yml": ("a: &a {x: 1, x: 2}\nb: *a", "a x", "differ"),
    "golden.json": ('{"loss": [{"1": 2.5,\n"\\u0031": "nan"}]}', "loss[] 1", "differ"),
}


def test_near_misses_are_quiet(repo):
    assert repo.review_change(RULE, {"never_yaml.yaml": "a: ["}, QUIET) == ()


def test_shapes_of_the_fault(repo):
    found = repo.review_change(RULE, {}, {path: each[0] for path, each in LOUD.items()})
    assert sorted((f.path, f.symbol) for f in found) == sorted((k, v[1]) for k, v in LOUD.items())
    assert [f.path for f in found if LOUD[f.path][2] not in said(f)] == []


def test_old_duplicates_may_move_but_not_grow(repo):
    twice = " x: int\n x: int\n"
    filler = "print(1)\n" * 9
    base = {
        "a.py": f"class A:\n{twice}",
        "b.py": f"class B:\n{twice}{filler}",
        "c.yaml": "k: 1\n" * 2,
    }
    head = {
        "a.py": f"class Renamed:\n{twice}",
        "b.py": filler,
        "moved.py": f"class B:\n{twice}",
        "c.yaml": "k: 1\n" * 3,
    }
    assert [(f.path, f.line) for f in repo.review_change(RULE, base, head)] == [("c.yaml", 3)]


def test_finding_is_on_the_new_copy_and_shows_what_to_delete(repo):
    head = "class A:\n    x: int\n    y: int\n    x: int"
    base = {"a.py": "class A:\n    y: int\n    x: int"}
    [finding] = repo.review_change(RULE, base, {"a.py": head})
    assert (finding.line, finding.actions[0].safe) == (2, False)
    assert apply_edits(head, finding.actions[0].edits) == "class A:\n    x: int\n    y: int\n"


def test_file_that_stops_parsing_is_admitted(repo):
    repo.commit({"a.json": "{}", "a.yaml": "a: 1"})
    repo.commit({"a.json": "{", "a.yaml": "a: ["})
    assert [gap.path for gap in repo.review(RULE).not_checked] == ["a.json", "a.yaml"]


def test_file_that_starts_to_parse_shows_what_it_held(repo):
    once, twice = "def f(): ...\n", "def f(): ...\n" * 2
    base = {"new.py": f"{once}(", "old.py": f"{twice}("}
    found = repo.review_change(RULE, base, {"new.py": twice, "old.py": twice})
    assert [finding.origin for finding in found] == ["introduced", "made-stale"]


@pytest.mark.parametrize(("receiver", "expected"), [("parser", 1), ("group", 1), ("chrome", 0)])
def test_bare_flags_in_a_file_that_does_not_import_argparse(repo, receiver, expected):
    text = f"def add({receiver}):\n" + f"    {receiver}.add_argument('--lr')\n" * 2
    assert len(repo.review_change("duplicate-definition", {"a.py": ""}, {"a.py": text})) == expected


def test_a_class_that_a_function_supersedes_is_a_note(repo):
    head = {
        "below.py": "class limit: ...\ndef limit(n): ...\nlimit(1)",
        "between.py": "class limit: ...\ndef f(): limit()\ndef limit(n): ...\nlimit(1)",
        "alike.py": "def limit(): ...\ndef limit(n): ...\nlimit(1)",
    }
    found = {each.path: each.severity for each in repo.review_change(RULE, {}, head)}
    assert found == {"below.py": "note", "between.py": "blocker", "alike.py": "blocker"}


def test_equal_copies_of_a_test_are_a_note(repo):
    first = "def test_a(): assert f(1)\n"
    head = {"test_same.py": first * 2, "test_other.py": first + first.replace("1", "2")}
    found = {each.path: each.severity for each in repo.review_change(RULE, {}, head)}
    assert found == {"test_same.py": "note", "test_other.py": "blocker"}


def test_equal_copies_of_a_key_in_a_test_are_a_note(repo):
    same = "d = {'a': 1, 'a': 1}\n"
    head = {"test_same.py": same, "test_other.py": "d = {'a': 1, 'a': 2}\n", "lib.py": same}
    found = {each.path: each.severity for each in repo.review_change(RULE, {}, head)}
    assert found == {"test_same.py": "note", "test_other.py": "blocker", "lib.py": "blocker"}


def test_a_flag_that_a_tests_yaml_repeats_does_not_block(repo):
    head = {
        "tests/note.yaml": "--lr: 1\n--lr: 1\n",
        "tests/warning.yaml": "--lr: 1\n--lr: 2\n",
        "tests/blocker.yaml": "lr: 1\nlr: 1\n",
    }
    found = repo.review_change(RULE, {"a.py": ""}, head)
    assert sorted(f"tests/{each.severity}.yaml" for each in found) == sorted(head)
    assert all(each.severity in each.path for each in found)
