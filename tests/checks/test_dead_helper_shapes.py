"""Many cases in one repository, written as `tests/support/marked.py` describes."""

from reviewbot.checks.dead_helper import find
from reviewbot.repo.edits import apply_edits
from tests.support import Repo, said
from tests.support.marked import sides

RULE = "dead-helper"
FUNCTION = "def run_$(): ...\n"
CALL = "from $.lib import run_$ #-\nrun_$() #-\nprint(1)\n"
CLASS = "class Box$:\n    def run_$(self): ...\n"
METHOD_CALL = "from $.lib import Box$\nbox = Box$()\nbox.run_$() #-\n"
LOST_FUNCTION = {"lib.py": FUNCTION, "main.py": CALL}
LOST_METHOD = {"lib.py": CLASS, "main.py": METHOD_CALL}
CYCLE = "def _odd_$(n):\n    return _even_$(n)\ndef _even_$(n):\n    return _odd_$(n)\n"
TWINS = CLASS + "class Other$:\n    def run_$(self): ...\n    def go(self):\n        self.run_$()\n"


def review(repo, cases):
    return repo.review_change(RULE, *sides(cases))


def by_case(findings):
    found = {}
    for each in findings:
        case = each.path.split("/")[0]
        found.setdefault(case, []).append((each.symbol.replace(case, "$"), each.severity))
    return found


def test_constants_cycles_and_namesakes(repo):
    cases = {
        "table": ("SIZES", {"lib.py": "SIZES = [\n    1,\n]\nprint(SIZES) #-\n"}),
        "cycle": ("_odd_$", {"lib.py": CYCLE + "_odd_$(1) #-\n"}),
        "newcycle": ("_odd_$", {"lib.py": CYCLE.replace("\n", " #+\n")}),
        "twins": ("Box$.run_$", LOST_METHOD | {"lib.py": TWINS}),
        "swapped": (
            "Box$.run_$",
            {
                "lib.py": TWINS,
                "main.py": "from $.lib import *\nBox$().run_$() #-\nOther$().run_$() #+\n",
            },
        ),
        "copied": (
            "run_$",
            {
                "lib.py": FUNCTION,
                "new.py": "def run_$(): ... #+\n",
                "main.py": "from $.lib import run_$ #-\nfrom $.new import run_$ #+\nrun_$()\n",
            },
        ),
        "foreign": ("run_$", LOST_FUNCTION | {"b.py": "import numpy\nhook = numpy.run_$\n"}),
        "alike": (
            "Box$.run_$",
            {"lib.py": CLASS, "main.py": "def f(the_box$):\n    the_box$.run_$() #-\n    pass\n"},
        ),
        "anyloader": (
            "run_$",
            LOST_FUNCTION | {"b.py": "getattr(import_module(f'{a}.{b}'), name)\n"},
        ),
        "commented": ("run_$", LOST_FUNCTION | {"b.py": "# globals()\n", "a.md": "See run_$.\n"}),
    }
    findings = review(repo, {case: files for case, (_, files) in cases.items()})
    expected = {case: [(symbol, "warning")] for case, (symbol, _) in cases.items()}
    assert by_case(findings) == expected
    assert len({each.group for each in findings}) == 1
    [cycle] = [each for each in findings if each.path == "cycle/lib.py"]
    assert "`_even_cycle` dies with it" in said(cycle)
    assert apply_edits(CYCLE.replace("$", "cycle"), cycle.actions[0].edits) == ""


def test_what_may_be_wanted_is_a_note(repo):
    cases = {
        "constant": {"lib.py": "_LIMIT = 1\nprint(_LIMIT) #-\n"},
        "added": {"lib.py": "_PATTERN = 'a' #+\n"},
        "tested": {"tests/test_a.py": "def _setup_$(): ... #+\n"},
        "debugging": {"lib.py": "def _debug_$(): ...\n_debug_$() #-\n"},
        "commented": {"lib.py": "def _run_$(): ...\n_run_$() #-\n# _run_$() #+\n"},
        "shim": {"lib.py": "def _run_$():\n    warn('Deprecated')\n_run_$() #-\n"},
        "released": LOST_FUNCTION | {"../.github/workflows/a.yml": "run: twine upload\n"},
        "probe": LOST_METHOD | {"tests/test_a.py": "box.run_$()\n"},
    }
    findings = review(repo, cases | {"private": {"lib.py": "def _run_$(): ... #+\n"}})
    severities = {case: found[0][1] for case, found in by_case(findings).items()}
    assert severities == dict.fromkeys(cases, "note") | {"private": "warning"}
    assert "look into the object" in said(next(f for f in findings if "probe" in f.path))


def test_quiet_where_others_may_use_it_or_the_change_is_not_the_cause(repo):
    heir = "from $.lib import Box$\nclass Heir$(Box$): ...\n"
    functions = {
        "automodule": {"api.rst": ".. automodule:: $.lib\n    :members:\n"},
        "mkdocs": {"api.md": "::: $.lib.run_$\n"},
        "guide": {"guide.md": "from $.lib import other, run_$\n"},
        "patched": {"engine.patch": "+from $.lib import run_$\n"},
        "sibling": {"lib.py": FUNCTION + "def other(): ...\n", "a.yaml": "fn: $.lib.other\n"},
        "doctest": {"lib.py": 'def run_$():\n    """>>> run_$()"""\n'},
        "chosen": {"b.py": "from $ import lib as losses\ngetattr(losses, cfg.loss)\n"},
        "template": {"b.py": "m = import_module(f'$.{kind}')\ngetattr(m, name)\n"},
        "prefix": {"b.py": "getattr(import_module('$.' + kind), name)\n"},
        "beside": {"b.py": "m = import_module(name, __package__)\nvars(m)\n"},
        "shown": {"main.py": "", "examples/a.py": CALL},
        "default": {"main.py": "add_argument('--fn', default='$.lib.run_$') #-\n"},
        "recipe": {"main.py": "", "a.yaml": "fn: $.lib.run_$ #-\n"},
        "generated": {"lib.py": "# Generated. DO NOT EDIT.\n" + FUNCTION},
        "warns": {"lib.py": "def run_$():\n    warn('', DeprecationWarning) #+\n    pass\n"},
        "reexported": {"b.py": "from $.lib import run_$\n", "c.py": "from $.b import *\nrun_$\n"},
    }
    methods = {
        "exported": {"__init__.py": "from .lib import Box$\n"},
        "inherited": {"heir.py": heir, "__init__.py": "LAZY = {'heir': ['Heir$']}\n"},
        "listed": {"lib.py": "__all__ = ['Box$']\n" + CLASS},
        "autodoc": {"api.md": "[[autodoc]] Box$\n"},
        "registered": {"lib.py": "@serve.deployment\n" + CLASS},
        "handed": {"b.py": "Engine(extension='$.lib.Box$')\n"},
        "dispatch": {"lib.py": CLASS + "    def go(self, n):\n        getattr(self, n)()\n"},
        "outside": {"b.py": "from $.lib import Box$\ngetattr(Box$(), sys.argv[1])()\n"},
        "ducks": {
            "lib.py": TWINS,
            "b.py": "import $.lib\ndef f(x: $.lib.Other$):\n    x.run_$()\n",
        },
        "library": {"main.py": "from lib3 import Box$\nBox$.run_$() #-\n"},
        "made": {"main.py": "import lib3\nfrom $.lib import Box$\nb = lib3.load()\nb.run_$() #-\n"},
        "stranger": {"main.py": "def f(tokenizer):\n    tokenizer.run_$() #-\n    pass\n"},
    }
    others = {
        "protocol": {"lib.py": "class A:\n    def on_save(s): ...\na = A()\na.on_save() #-\n"},
        "effect": {"lib.py": "_HANDLE = register(print) #+\n"},
        "vendored": {"third_party/lib.py": "def _run_$(): ... #+\n"},
        "adapted": {"lib.py": "# Adapted from a paper's code. #+\ndef _run_$(): ... #+\n"},
        "renamed": {"lib.py": "def _old(): return 7 #-\ndef _new(): return 7 #+\n"},
        "support": {"testing.py": FUNCTION + "run_$() #-\n", "tests/test_a.py": "t.run_$()\n"},
        "livecycle": {"lib.py": CYCLE + "_odd_$(1) #-\n", "b.py": "lib._even_$(1)\n"},
        "control": LOST_FUNCTION,
        "second": LOST_METHOD,
    }
    cases = {case: LOST_FUNCTION | files for case, files in functions.items()}
    cases |= {case: LOST_METHOD | files for case, files in methods.items()}
    assert by_case(review(repo, cases | others)).keys() == {"control", "second"}


def test_helpers_past_the_limit_are_admitted(repo, monkeypatch):
    monkeypatch.setattr(find, "MAX_JUDGED", 1)
    for files in sides({"public": LOST_FUNCTION, "private": {"lib.py": "def _a(): ... #+\n"}}):
        repo.commit(files)
    report = repo.review(RULE)
    assert [each.symbol for each in report.findings] == ["_a"]
    assert [gap.path for gap in report.not_checked] == ["public/lib.py"]


def test_a_submodule_that_is_at_hand_may_be_the_caller(repo, tmp_path):
    addons = Repo(tmp_path / "addons")
    pin = addons.commit({"a.py": "from called.lib import run_called\n", "b.py": "run_alike()\n"})
    base, head = sides({"called": LOST_FUNCTION, "alike": LOST_FUNCTION})
    repo.commit(base, pins={"addons": pin})
    repo.commit(head)
    report = repo.review(RULE, submodule_sources=[addons.path])
    assert [each.symbol for each in report.findings] == ["run_alike"]


def test_what_loses_no_call(repo):
    shim = 'def run_$():\n    """Back-compat shim.""" #+\n    print()\n    print()\n'
    cases = {
        "control": LOST_FUNCTION,
        "aliased": LOST_FUNCTION | {"main.py": "from $.lib import run_$ as go #-\ngo() #-\n1\n"},
        "imported": LOST_FUNCTION | {"main.py": "from $.lib import run_$ #-\nprint(1)\n"},
        "shim": LOST_FUNCTION | {"lib.py": shim},
        "new": {"lib.py": "def _run_$(): ... #+\n" + "print() #+\n" * 100},
    }
    found = {case: each[0][1] for case, each in by_case(review(repo, cases)).items()}
    assert found == {"control": "warning", "aliased": "warning", "new": "note"}


def test_a_new_file_that_shares_code_with_a_package_that_goes(repo):
    helper = "def strip_box(s):\n    return s[7:-1]\n"
    base = {"old/sums.py": helper, "main.py": "from old.sums import strip_box\nstrip_box('')\n"}
    head = {"old/sums.py": None, "new/verify.py": helper, "main.py": "print()\n"}
    assert not repo.review_change(RULE, base, head)


def test_a_helper_that_was_split_stays_for_its_tests(repo):
    load = "def _load(path):\n    text = read(path)\n"
    base = {
        "lib.py": load + "    words = text.split()\n    return words\nprint(_load('a'))\n",
        "tests/test_lib.py": "from lib import _load\ndef test_load():\n    assert _load('a')\n",
    }
    parse = "def _parse(text):\n    return text.split()\nprint(_parse('a'))\n"
    head = {"lib.py": f"{load}    return _parse(text)\n{parse}"}
    assert not repo.review_change(RULE, base, head)


def test_a_lost_reexport_is_called_that(repo):
    base = {
        "lab/a.py": "def small_run():\n    go()\n",
        "lab/__init__.py": "from .a import small_run\n",
    }
    (found,) = repo.review_change(RULE, base, {"lab/__init__.py": "\n"})
    assert found.summary == "This change stops re-exporting `small_run`, and nothing else uses it."
