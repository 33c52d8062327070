"""What does not parse or compile, in each language, and what only looks as if it did not."""

import shutil
import subprocess
import sys

import pytest

from reviewbot.errors import PastLimit
from reviewbot.lang.python.child_parser import compile_in_child
from tests.support import said

RULE = "syntax-error"
OPEN = "x = max(1,\ny = 2\n"
MATCH = "match command:\n    case 1:\n        pass\n"
GENERIC = "def first[T](items: list[T]) -> T:\n    return items[0]\n"


def has_recent_bash():
    command = ["bash", "-c", "shopt -s inherit_errexit"]  # new in 4.4
    return shutil.which("bash") and not subprocess.run(command, check=False).returncode


needs_bash = pytest.mark.skipif(not has_recent_bash(), reason="needs bash 4.4 or later")


def project(floor):
    return {"pyproject.toml": f'[project]\nname = "a"\nrequires-python = "{floor}"\n'}


def paths(findings):
    return {finding.path for finding in findings}


def assert_refused(repo, cases, quiet, base=None):
    """`cases` maps a new file to its text, the line of the error and a part of the message."""
    head = {path: text for path, (text, _, _) in cases.items()} | quiet
    found = {each.path: each for each in repo.review_change(RULE, base or {}, head)}
    assert found.keys() == cases.keys()
    for path, (_, line, message) in cases.items():
        assert (path, found[path].line, found[path].symbol) == (path, line, "syntax")
        assert message in found[path].summary
        assert found[path].severity == "blocker"


def test_python_must_compile_and_is_never_run(repo, tmp_path):
    cases = {
        "open.py": (OPEN, 1, "never closed"),
        "keyword.py": ("f(\n    a=1,\n    a=2,\n)", 3, "keyword argument repeated: a"),
        "returns.py": ("x = 1\nreturn x", 2, "outside function"),
        "parameter.py": ("def f(a, a): ...", 1, "duplicate argument"),
        "free.py": ("def f():\n    nonlocal x", 2, "no binding for nonlocal"),
        "late.py": ("import os\nfrom __future__ import annotations", 2, "beginning of the file"),
        "asserted.py": ("assert f(a=1, a=2)", 1, "repeated"),
        "tabs.py": (b"if x:\n        a\n\tb\n", 3, "tabs"),
        "old.py": ("print 'x'", 1, "Missing parentheses"),
        "stub.pyi": ("def f(: ...", 1, "invalid syntax"),
        "nul.py": (b"x = 1\ny = '\0'\n", 2, "null bytes"),
        "wide.py": ("x = 1\n".encode("utf-16"), 1, "null bytes"),
        "latin.py": (b"x = 1\n\ny = '\xe9'\n", 3, "can't decode byte 0xe9"),
        "coding.py": (b"#!/bin/python\n# coding: klingon\n", 2, "klingon"),
        "both.py": (b"\xef\xbb\xbf# coding: latin-1\n", 1, "encoding problem"),
        "bin/tool": ("#!/usr/bin/env -S python3 -u\nreturn", 2, "outside function"),
        "bin/uv": ("#!/usr/bin/env -S uv run --script\nreturn", 2, "outside function"),
    }
    quiet = {
        "runs.py": f"open({str(tmp_path / 'ran')!r}, 'w')",
        "bom.py": b"\xef\xbb\xbfx = 1\r\nif x:\r\n    pass\r\n",
        "declared.py": b"# coding: latin-1\nx = '\xe9'\n",
        "bin/declared": b"#!/usr/bin/python3\n# coding: latin-1\nx = '\xe9'\n",
        "warns.py": "x = '\\d' is 1",
        "two.py": "#!/usr/bin/env python2\nprint 'x'",
        "empty.py": "",
        "NOTES": OPEN,
    }
    assert_refused(repo, cases, quiet)
    assert not (tmp_path / "ran").exists()


def test_the_verdict_on_newer_python_is_the_same_under_every_interpreter(repo):
    cases = {
        "open.py": (GENERIC + "x = (1 +)\n", 3, ""),
        "returns.py": (GENERIC + "return 1\n", 3, "outside function"),
        "keyword.py": ('f"{f(a=d["a"], a=2)}"', 1, "keyword argument"),
        "twice.py": ("def f[T, T](): ...", 1, "type parameter"),
        "named.py": ("try: pass\nexcept A, B as e: pass", 2, "parenthesized"),
    }
    quiet = {
        "a.py": GENERIC + "type Pair[T = int] = tuple[T, T]\nclass A[*Ts, **P]: ...",
        "b.py": 'f"{row["key"]!r:>{width}} {"\\n".join(rows)}"\nf"{a:{b:{c}}}"',
        "c.py": 'page = t"{user}"\ntry: pass\nexcept A, B: pass',
        "d.py": "lazy import json\nflat = [*row for row in rows]",
        "e.py": GENERIC + "total = " + " + ".join("a" * 400),
    }
    assert_refused(repo, cases, quiet)


@pytest.mark.parametrize(
    ("floor", "expected"),
    [
        (">=3.9", {"match.py", "generic.py", "quotes.py", "text.py"}),
        (">=3.10,<3.14", {"generic.py", "quotes.py", "text.py"}),
        ("~=3.12.4", {"text.py"}),
        (">=3.14", set()),
        (">=3.19", set()),
    ],
)
def test_syntax_newer_than_the_least_python(repo, floor, expected):
    head = {"match.py": MATCH, "generic.py": GENERIC, "quotes.py": 'f"{a["b"]}"', "text.py": 't""'}
    findings = repo.review_change(RULE, project(floor), head | {"stub.pyi": GENERIC})
    assert paths(findings) == expected
    for finding in findings:
        assert (finding.symbol, finding.line) == ("newer syntax", 1)
        assert "syntax was added in Python 3.1" in finding.summary
        declared = finding.evidence[0].place
        assert (declared.path, declared.line) == ("pyproject.toml", 3)


def test_the_nearest_declaration_counts(repo):
    base = project(">=3.10") | {
        "new/setup.cfg": "[options]\npython_requires = >=3.12\n",
        "old/setup.py": "setup(python_requires='>=3.8')",
        "was.py": GENERIC,
        "moves.py": MATCH,
        "pkg/__init__.py": "if sys.version_info >= (3, 12):\n    from . import fast, shared",
        "pkg/user.py": "from . import shared",
    }
    head = {
        "new/a.py": GENERIC + "a = 1",
        "old/a.py": MATCH + "a = 1",
        "script.py": '# /// script\n# requires-python = ">=3.12"\n# ///\n' + GENERIC,
        "bin/run": "#!/usr/bin/python3.12\n" + GENERIC,
        "compat_py312.py": GENERIC,
        "pkg/fast.py": GENERIC + "fast = 1",
        "pkg/shared.py": GENERIC + "shared = 1",
        "was.py": GENERIC + "type More = int",
        "moves.py": None,
        "old/moved.py": MATCH,
    }
    found = repo.review_change(RULE, base, head)
    assert paths(found) == {"old/a.py", "old/moved.py", "pkg/shared.py"}


@pytest.mark.parametrize("before", [project(">=3.12"), {}], ids=["lowered", "first"])
def test_a_lower_floor_is_one_finding_on_the_declaration(repo, before):
    base = before | {"a.py": GENERIC, "b.py": GENERIC + "b = 1", "c.py": MATCH, "d.py": OPEN}
    base |= {"own/setup.py": "setup(python_requires='>=3.12')", "own/e.py": GENERIC}
    [finding] = repo.review_change(RULE, base, project(">=3.10") | {"b.py": GENERIC + "b = 2"})
    assert (finding.path, finding.line, finding.symbol) == ("pyproject.toml", 3, "least Python")
    assert "cannot compile 2 files" in finding.summary
    assert {step.place.path for step in finding.evidence[1:]} == {"a.py", "b.py"}


def test_raising_the_floor_allows_the_syntax(repo):
    assert repo.review_change(RULE, project(">=3.10"), project(">=3.12") | {"a.py": GENERIC}) == ()


def test_data_must_parse(repo):
    cases = {
        "indent.yaml": ("a:\n  b: 1\n c: 2\n", 3, "expected <block end>"),
        "tab.yml": (b"a:\n\tb: 1\n", 2, "cannot start any token"),
        "second.yaml": ("a: &x 1\n---\nb: *x\n", 3, "undefined alias"),
        "quote.yaml": ("a: 'open\nb: 1\n", 2, "quoted scalar from line 1"),
        "omega.yaml": ("a: [${model.size}, 1]\n", 1, "flow sequence"),
        "control.yaml": (b"a: 1\nb: \x01\n", 2, "special characters"),
        "latin.yaml": (b"a: 1\nb: \xe9\n", 2, "can't decode"),
        ".github/workflows/ci.yml": ("env: {A: ${{ vars.A }}}\n", 1, "flow mapping"),
        "comma.json": ('{"a": 1\n "b": 2}', 2, "Expecting ',' delimiter"),
        "comment.json": ('{\n// why\n"a": 1}', 2, "Expecting property name"),
        ".github/oncall.json": ('["a",]', 1, ""),
        "extra.json": ('{\n"a": 1}\n}', 3, "Extra data"),
        "lines.json": ('{"a": 1}\n{"a": 2}\n{"a": }\n', 3, "Expecting value"),
        "tsconfig.json": ('{\n// why\n"a": 1 "b": 2}', 3, "delimiter"),
        "book.ipynb": ('{"cells": [}', 1, "Expecting value"),
        "twice.toml": ("a = 1\na = 2\n", 2, "Cannot overwrite"),
        "pyproject.toml": ("a = [\n  1,\n", 2, "Invalid value"),
        "Cargo.toml": ("a = {\n  b = 1\n  c = 2\n}", 1, ""),
    }
    quiet = {
        "tags.yaml": "a: !Ref b\nc: !!python/tuple [1]\nd: !include {e: f}\n---\n- g\n...\n",
        "again.yaml": "a: &x 1\nb: &x 2\nc: *x\n",
        "emoji.yaml": 'a: "\\ud83d\\ude00"\n',
        "spaced.yaml": b"a:\tb\n",
        "wide.yaml": "a: 1\r\n".encode("utf-16"),
        "nan.json": '{"loss": NaN, "norm": -Infinity, "big": ' + "9" * 5000 + "}",
        "rows.json": '{"a": 1}\n\n{"a": 2}\n',
        "bom.json": b'\xef\xbb\xbf{"a": 1}\r\n',
        "empty.json": "\n",
        "web/tsconfig.build.json": '{/* a */ "b": [1,], // c\n}',
        ".vscode/settings.json": '{"url": "http://a", // b\n}',
        "large.json": "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n",
        "secret.yaml": b"\0GITCRYPT\0\xff",
        "packed.json": b"\x1f\x8b\0\0",
        "prek.toml": 'hooks = [{\n  id = "a, }",  # why\n  args = [\n    1,\n  ],\n}]\n',
        "a.py": "x = 1",  # beside the pyproject.toml that cannot be read
    }
    (repo.path / "link.json").symlink_to("a.py")
    assert_refused(repo, cases, quiet)


def test_json_whose_base_had_comments_may_keep_them(repo):
    commented = '{\n// why\n"a": 1,\n"b": 2\n}'
    head = {"a.json": commented.replace("2", "3"), "b.json": commented.replace("1,", "1")}
    [finding] = repo.review_change(RULE, dict.fromkeys(head, commented), head)
    assert (finding.path, finding.line) == ("b.json", 4)


@needs_bash
def test_shell_must_pass_bash_and_is_never_run(repo, tmp_path, monkeypatch):
    (tmp_path / "env.sh").write_text(f"touch {tmp_path}/ran")
    monkeypatch.setenv("BASH_ENV", str(tmp_path / "env.sh"))
    cases = {
        "open.sh": ("if a; then\n  b\n", 2, "unexpected end of file"),
        "quote.bash": ('a\necho "b\n', 2, "looking for matching"),
        "empty.sh": ("if a; then\nfi\n", 2, "unexpected token"),
        "test.sh": ("a\nif [[ a == b ]; then c; fi\n", 2, "conditional expression"),
        "exits.sh": ("if a; then\nexit 1\nfi\nfi\n", 4, "unexpected token"),
        "bin/run": ("#!/usr/bin/env bash\ndone\n", 2, "unexpected token"),
        "train.sbatch": ("#!/bin/sh -e\nARGS=(\n  a\n", 2, "looking for matching"),
    }
    quiet = {
        "runs.sh": f"set +n\ntouch {tmp_path}/ran\nx=$(touch {tmp_path}/ran)\n",
        "patterns.sh": "shopt -s extglob\nrm !(keep)\ncase a in @(a|b)) ;; esac\n",
        "unknown_to_us.sh": "coproc A { b; }\nfor x in a; { b; }\n",
        "windows.sh": b"if a; then\r\n  b\r\nfi\r\n",
        "other.sh": "#!/bin/zsh\nfor x (a b) echo $x\n",
        "really_python.sh": "#!/usr/bin/env python3\nprint(1)\n",
        "archive.sh": b"#!/bin/sh\ntail -n +4 $0 | tar x\nexit 0\n\x1f\x8b\0)(\n",
        "aliased.sh": "shopt -s expand_aliases\nalias begin='{'\nbegin a; }\n",
        "blank.sh": "DATA=<your data> (such as /data)\nrun --out <folder>\n",
        "jinja.sh": "{% for host in hosts %}\nssh {{ host | quote() }}\n{% endfor %}\n",
    }
    assert_refused(repo, cases, quiet)
    assert not (tmp_path / "ran").exists()


def test_without_bash_a_script_is_not_checked(repo, tmp_path, monkeypatch):
    repo.commit()
    repo.commit({"a.sh": "fi"})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    report = repo.review(RULE)
    assert report.findings == ()
    assert [(gap.path, "bash" in gap.remedy) for gap in report.not_checked] == [("a.sh", True)]


def test_a_template_is_quiet_unless_the_error_is_elsewhere(repo):
    cases = {
        "chat.yaml": ("chat: |\n  {% if a %}{{ b }}{% endif %}\nc: [1\nd: 2\n", 4, "flow"),
        "chat.json": ('{"chat": "{% if role == "user" %}a{% endif %}"}', 1, "delimiter"),
        "vars.yaml": ("a: ${DATA}\nb: {c}\n  d: 1\n", 3, ""),
        "templates/chat_template.py": ('T = f"{{a}} {b}"\ndef f(:\n    return "{{ c }}"', 2, ""),
        "slip.py": ("home = $HOME", 1, "invalid syntax"),
    }
    quiet = {
        "jinja.yaml": "{% if a %}\nb: {{ c }}/d\n{% else %}\nb: 1\n{% endif %}\n",
        "go.yaml": 'a:\n  {{- include "b" . | nindent 2 }}\n  c: 1\n',
        "chart/Chart.yaml": "name: a",
        "chart/templates/a.yaml": "a: b: {{ .c }}",
        "format.yaml": "name: {case}_{size}\n",
        "envsubst.yaml": "ports: [${PORT}, ${OTHER:-80}]\n",
        "jinja.json": '{"a": [{% for b in c %}{{ b }},{% endfor %}]}',
        "format.json": '{{\n  "size": {size}\n}}',
        "envsubst.json": '{"size": $SIZE, "key": <your key>}',
        "percent.toml": "size = %d\nname = {0}\n",
        "cmake.toml": "version = @VERSION@\n",
        "{{cookiecutter.name}}/a.py": OPEN,
        "jinja.py": "class {{ name }}:\n{% if slow %}\n    slow = True\n{% endif %}\n",
        "string_template.py": "def ${name}():\n    return $value\n",
    }
    assert_refused(repo, cases, quiet, base={"slip.py": "home = 1"})


def test_a_file_that_parsed_is_no_template(repo):
    chat = "{% for m in ms %}{{ m }}{% endfor %}"
    guarded = "{% if a %}\nb: {{ c }}\n{% endif %}\n"
    broken = {
        "chat.py": (f'T = "{chat}"', f"T = {chat}"),
        "recipe.yaml": (f'chat: "{chat}"', f"chat: {chat}"),
        "block.yaml": ("chat: |\n  {{ c }}\n", "chat: |\n" + guarded),
        "prompt.yaml": ('prompt: "{question} Answer"', "prompt: {question} Answer"),
        "c.json": ('{"lr": 1}', '{"lr": <TODO>}'),
        "chart/templates/plain.yaml": ("a: [1]", "a: [1"),
    }
    quiet = {
        "jinja.yaml": ("b: {{ c }}", guarded),
        "jinja.py": ("b = {{ c }}", guarded),
        "chart/templates/a.yaml": ("a: 1", "{{- if .a }}\na: 1\n{{- end }}"),
        "chart/Chart.yaml": ("name: a", "name: b"),
    }
    base, head = ({path: texts[n] for path, texts in (broken | quiet).items()} for n in (0, 1))
    assert paths(repo.review_change(RULE, base, head)) == broken.keys()


def test_jinja_in_a_string_or_a_comment_makes_no_template(repo):
    head = {
        "open.py": 'S = {a}\nT = "{% for m in ms %}{{ m }}{% endfor %}',
        "comment.py": "print(1  # {% x %}",
        "quotes.py": 'T = "{{ m["role"] }}"',
        "escaped.py": 'f("a\\" {% if b %}" c)',
        "long.py": 'f("""\n{% if b %}""" c d, 1 +)',
        "open.json": '{"chat": "{% if a %}b{% endif %}}',
        "comment.toml": "a = = 1  # {% x %}",
    }
    assert paths(repo.review_change(RULE, {}, head)) == head.keys()


def test_data_that_is_faulty_on_purpose(repo):
    edited = ["tests/fixtures/model.json", "tests/fixtures/invalid.json"]
    slips = ["tests/cases/gpt/golden.json", "bad_words.json", "data/vocab.json", *edited]
    slips += ["examples/truncated_sampling.json", "examples/grpo_invalid_action.json"]
    slips += ["tests/cases/invalid_tokens/model.json", "pkg/snapshots/index.json"]
    meant = ["tests/fixtures/a.json", "pkg/testdata/b.json", "tests/data/c.json"]
    meant += ["tests/malformed_reply.json", "examples/invalid/d.json", "tests/cut.json"]
    meant += ["tests/badConfig2.json", "tests/model_invalid.json", "docs/invalid-syntax.json"]
    head = {path: f'{{"{path}"' for path in (*slips, *meant)} | {
        "tests/test_load.py": "with pytest.raises(ValueError):\n    load(HERE / 'cut.json')",
    }
    assert paths(repo.review_change(RULE, dict.fromkeys(edited, "{}"), head)) == {*slips}


def test_python_that_is_faulty_on_purpose(repo):
    admission = "# Deliberately broken, for the linter's tests.\n"
    base = dict.fromkeys(["pkg/__init__.py", "tests/__init__.py", "tests/a/data/__init__.py"], "")
    base |= {"tests/said.py": admission, "tests/says.py": "x = 1"}
    base |= {"tests/conftest.py": "from tests.fixtures.models import tiny"}
    slips = ["tests/fixtures/conftest.py", "tests/fixtures/test_x.py", "tests/fixtures/models.py"]
    slips += ["pkg/fixtures/save.py", "tests/a/data/invalid.py", "examples/bad_words_filter.py"]
    meant = ["tests/fixtures/a.py", "tests/lint/syntax_error.py"]
    head = dict.fromkeys([*slips, *meant], OPEN)
    slips += ["tests/said.py", "tests/test_input.py"]
    head |= dict.fromkeys([*slips[-2:], "tests/says.py"], admission + OPEN)
    assert paths(repo.review_change(RULE, base, head)) == {*slips}


def test_adding_a_python2_shebang_excuses_nothing(repo):
    two = "#!/usr/bin/env python2\n"
    base = {"a.py": "x = 1", "bin/b": "#!/usr/bin/python3\n", "had.py": two, "old.py": "print 1"}
    head = dict.fromkeys([*base, "new.py"], two + "print 2")
    assert paths(repo.review_change(RULE, base, head)) == {"a.py", "bin/b"}


def test_only_what_the_change_broke(repo):
    body = "".join(f"value_{n} = {n}\n" for n in range(9))
    base = {"old.py": OPEN, "moves.py": body + OPEN, "sound.py": body.upper(), "a.txt": "{" * 50}
    head = dict.fromkeys(["moves.py", "sound.py", "a.txt"]) | {
        "old.py": OPEN + "z = 3\n",
        "moved.py": body + OPEN,
        "renamed.py": body.upper() + OPEN,
        "a.json": base["a.txt"],
    }
    data, renamed = repo.review_change(RULE, base, head)
    assert (data.path, renamed.path) == ("a.json", "renamed.py")
    assert "no longer compiles" in renamed.summary
    assert renamed.evidence[0].place.path == "sound.py"
    assert "Correct line 10" in said(renamed)


def test_one_cause_is_one_finding(repo):
    repo.commit({"ruff.toml": '[lint]\nselect = ["F"]', "a.py": "", "b.py": "", "c.py": ""})
    conflict = "<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> topic\n"
    repo.commit({"a.py": conflict, "b.py": OPEN, "c.py": "return 1\n"})
    found = [(each.path, each.rule) for each in repo.review().findings]
    assert found == [("a.py", "merge-conflict"), ("b.py", RULE), ("c.py", RULE)]
    assert paths(repo.review(RULE).findings) == {"a.py", "b.py", "c.py"}


def test_a_keyword_that_both_sides_add_is_a_heads_up(repo):
    call = "train(\n{}    a=1,\n    b=2,\n    c=3,\n{})\n"
    repo.commit({"a.py": call.format("", "")})
    repo.branch("topic")
    repo.commit({"a.py": call.format("    seed=1,\n", "")})
    repo.git("checkout", "--quiet", "main")
    repo.commit({"a.py": call.format("", "    seed=2,\n")})
    [finding] = repo.review(base="main", head="topic").findings
    assert (finding.rule, finding.severity) == ("merge-conflict", "warning")
    assert "keyword argument repeated: seed" in finding.summary


def test_a_file_past_a_limit_is_no_syntax_error(repo):
    repo.commit()
    head = {
        "deep.py": "x = " + "a." * 100_000 + "b",
        "deep.yaml": "[" * 200 + "]" * 200,
        "deep.toml": "a = " + "[" * 200 + "]" * 200,
        "deep.json": "[" * 200_000 + "]" * 200_000,
    }
    repo.commit(head | {"open.py": OPEN})
    report = repo.review(RULE)
    assert paths(report.findings) == {"open.py"}
    assert paths(report.not_checked) == head.keys()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit on memory")
@pytest.mark.long
def test_a_few_lines_that_compile_to_gigabytes_are_past_a_limit():
    level = ["try:", *["  if a: return"] * 30, "finally:"]
    lines = [" " * depth + line for depth in range(1, 9) for line in level]
    with pytest.raises(PastLimit):
        compile_in_child("a.py", "\n".join(["def f():", *lines, " " * 9 + "x = " + "a, " * 100]))
    assert compile_in_child("a.py", "x = 1") is None
