import textwrap

import pytest

from reviewbot.repo.edits import apply_edits
from tests.support import said

RULE = "undefined-name"

QUIET = {
    "foreign_star": "from torch import *\nzeros(1)",
    "computed_all": "from computed import *\nanything",
    "chained_star": "from shim import *\nDecoder, Encoder",
    "grown_all": "from grown import *\nfirst, second",
    "star_of_walrus": "from walrus import *\nlast",
    "star_of_package": "from box import *\ninner",
    "builtins": "ExceptionGroup, PythonFinalizationError, WindowsError, unicode, __file__",
    "old_builtin": "import sys\nif sys.version_info < (3,):\n    long",
    "conditional": "import os\nif os.name:\n    fast = 1\nprint(fast)",
    "set_by_global": "def start():\n    global RUN\n    RUN = 1\ndef get():\n    return RUN",
    "except_name_error": "try:\n    profile\nexcept (NameError, KeyError):\n    pass",
    "expected": "import pytest\nwith pytest.raises(NameError):\n    nothing",
    "asked_first": "if 'cfg' in globals():\n    print(cfg)",
    "noqa": "a  # noqa\nb  # noqa: E501, F821\nc  # type: ignore[name-defined]",
    "file_noqa": "# ruff: noqa: F821\na",
    "type_parameters": "def f[T](x: T) -> T: ...\ntype Pair[K] = tuple[K, Later]\nclass Later: ...",
    "forward": "def f(x: 'Later'): ...\nclass Later: ...",
    "optional": "def f() -> 'pd.DataFrame': ...",
    "literal": "from typing import Literal\nx: Literal['train']",
    "shapes": "from jaxtyping import Float\ndef f(x: Float[int, 'batch']): ...",
    "loop": "for x in 0, 1:\n    if x:\n        print(last)\n    last = x",
    "closure_del": "def f():\n    x = 1\n    def g():\n        return x\n    g()\n    del x",
    "dynamic": "globals().update(rate=1)\nrate",
    "dynamic_item": "def load(k):\n    globals()[k] = 1\nrate",
    "dynamic_kept": "g = globals()\ng['rate'] = 1\nrate",
    "dynamic_lent": "from lib import fill\nfill(into=globals())\nrate",
    "dynamic_vars": "vars().update(rate=1)\nrate",
    "dynamic_exec": "if True:\n    exec('rate = 1')\nrate",
    "dynamic_exec_inside": "def load(text):\n    exec(text, globals())\nrate",
    "dynamic_setattr": "import sys\nsetattr(sys.modules['dynamic_setattr'], 'rate', 1)\nrate",
    "dynamic_dict": "import sys\nsys.modules[__name__].__dict__.update(rate=1)\nrate",
    "dynamic_hook": "def __getattr__(k):\n    globals()[k] = 1\n__getattr__('rate')\nrate",
    "global_enum": "import enum\n@enum.global_enum\nclass A(enum.Enum):\n    ROW = 1\nROW",
    "star_of_enum": "from axes import *\nROW",
    "installed": "injected",
    "configured": "declared",
    "generated/ignored": "anything",
}
LOUD = {
    "module": ("np.zeros(1)", "np", "blocker"),
    "other_noqa": ("a  # noqa: E501", "a", "blocker"),
    "known_star": ("from shim import *  # noqa: F403\n_private", "_private", "blocker"),
    "not_in_all": ("from listed import *\nhidden", "hidden", "blocker"),
    "comment": ("# do not use globals().update(x) or global_enum\na", "a", "blocker"),
    "docstring": ("'''\nexec(text)\nsys.modules[__name__].__dict__\n'''\na", "a", "blocker"),
    "star_of_comment": ("from remarks import *\na", "a", "blocker"),
    "reads_globals": ("eval('1', globals()), dict(**globals()), globals()['b']\na", "a", "blocker"),
    "reads_module": ("import sys\ngetattr(sys.modules[__name__], 'b')\na", "a", "blocker"),
    "replaced": ("import sys\nsys.modules[__name__] = object()\na", "a", "blocker"),
    "exec_elsewhere": ("exec('a = 1', {})\na", "a", "blocker"),
    "not_in_grown_all": ("from grown import *\nthird", "third", "blocker"),
    "star_cycle": ("from shim import *\nNeither", "Neither", "blocker"),
    "not_installed": ("# builtins.b = 1\n'builtins.b = 1'\nb", "b", "blocker"),
    "not_a_notebook": ("# no get_ipython here\ndisplay", "display", "blocker"),
    "global_in_comment": ("def f():\n    global RUN\n    RUN()  # RUN = 1", "RUN", "blocker"),
    "class_scope": ("class A:\n    n = 1\n    def f(self):\n        return n", "n", "blocker"),
    "too_early": ("x = build()\ndef build(): ...", "build", "blocker"),
    "deleted": ("def f(x):\n    del x\n    return x", "x", "blocker"),
    "only_global": ("def f():\n    global RUN\n    return RUN", "RUN", "blocker"),
    "lost_reduce": ("reduce(max, [1])", "reduce", "blocker"),
    "wide_text": ("print('héé', f'{gone}')", "gone", "blocker"),
    "newer": ("def f[T](x: T) -> U: ...", "U", "blocker"),
    "string": ("def f(x: 'list[Tensor]'): ...", "Tensor", "warning"),
    "typing_and": ("TYPE_CHECKING = a = 0\nif TYPE_CHECKING and a:\n    T = U", "U", "warning"),
    "future": ("from __future__ import annotations\nx: Tensor", "Tensor", "warning"),
}
SURROUNDINGS = {
    "string.py": "from torch import Tensor",
    "computed.py": "__all__ = [name for name in dir()]",
    "shim.py": "from models import *\n_private = 1\nclass Encoder: ...",
    "models.py": "from shim import *\nclass Decoder: ...",
    "axes.py": "from enum import Enum, global_enum as g\n@g\nclass Axis(Enum):\n    ROW = 1",
    "grown.py": "__all__ = ['first']\n__all__ += ['second']\nfirst = second = third = 1",
    "walrus.py": "[last := each for each in range(2)]",
    "box/__init__.py": "import box.inner",
    "box/inner.py": "",
    "remarks.py": "# globals().update(x)\ny = 1",
    "listed.py": "__all__ = ['shown']  # not __all__.append(x)\nshown = hidden = 1",
    "setup_env.py": "import builtins\nbuiltins.injected = 1",
    "ruff.toml": 'builtins = ["declared"]\n[lint.per-file-ignores]\n"generated/*" = ["F821"]',
}


def test_near_misses_are_quiet(repo):
    head = {f"{name}.py": source for name, source in QUIET.items()}
    assert repo.review_change(RULE, SURROUNDINGS, head) == ()


def test_shapes_of_the_fault(repo):
    found = repo.review_change(RULE, SURROUNDINGS, {f"{k}.py": v[0] for k, v in LOUD.items()})
    assert {f.path[:-3]: (f.symbol, f.severity) for f in found} == {
        name: expected[1:] for name, expected in LOUD.items()
    }


def test_only_a_new_name_or_scope_counts(repo):
    base = {
        "a.py": "def one():\n    return old\ndef two():\n    return older\ndef f(x: 'T'): ...",
        "b.py": "def travels():\n    return oldest\n" + "print(1)\n" * 9,
    }
    head = {
        "a.py": "\n\ndef one():\n    return old + old\ndef renamed():\n    return older\n"
        "def fresh():\n    return old\ndef f(x: 'T'): ...\ndef g(x: 'T'): ...",
        "b.py": "print(1)\n" * 9,
        "c.py": "def travels():\n    return oldest",
    }
    [finding] = repo.review_change(RULE, base, head)
    assert (finding.symbol, finding.line) == ("old", 6)


def test_name_lost_from_a_star_imported_module_shows_in_an_untouched_file(repo):
    base = {
        "pkg/core.py": "def kept(): ...\ndef dropped(): ...",
        "pkg/shim.py": "from .core import *",
        "tool.py": "from pkg.shim import *\nkept(), dropped(), never_there()",
    }
    [finding] = repo.review_change(RULE, base, {"pkg/core.py": "def kept(): ..."})
    assert (finding.path, finding.symbol, finding.origin) == ("tool.py", "dropped", "made-stale")
    assert "no longer exports" in said(finding)


RESTORED = {
    "between": "import json\n«import os\n»import sys\n\nos, json, sys\n",
    "only": '"""Doc."""\n«\nimport numpy as np\n»\n\ndef f():\n    return np\n',
    "section": "import os\n\n«import torch\n\n»from pkg.core import a\n\nos, torch, a\n",
    "joined": "from pkg.core import LIMIT, «Model, »a  # why\n\nLIMIT, Model, a\n",
    "listed": "from pkg.core import (\n    LIMIT,\n«    Model,\n»    a,\n)\n\nModel\n",
    "last": "from pkg.core import (\n    LIMIT,  # why\n«    a,\n»)\n\na\n",
    "pkg/relative": "from pkg.core import a\n«\nfrom .core import Model\n»\nModel, a\n",
    "typing": "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    import ray\n"
    "«    import torch\n»\nx: 'torch.Tensor'\n",
    "local": "class A:\n    def f(self):\n«        import vllm\n\n»        return vllm\n",
    "before_use": "import sys\n«\nimport torch\n»\ntorch.init()\n\nimport ray\n",
}


def test_fix_puts_the_import_back_where_it_was(repo):
    def without(text):
        return text.partition("«")[0] + text.partition("»")[2]

    base = {f"{k}.py": v.replace("«", "").replace("»", "") for k, v in RESTORED.items()}
    head = {f"{k}.py": without(v) for k, v in RESTORED.items()}
    found = repo.review_change(RULE, base | {"pkg/core.py": "LIMIT = Model = a = 1"}, head)
    assert all(finding.actions[0].safe for finding in found)
    assert {f.path: apply_edits(head[f.path], f.actions[0].edits) for f in found} == base


def test_fix_wraps_a_line_that_grows_too_long(repo):
    kept = f"from lib import {'b' * 70}\n\na\n"
    [finding] = repo.review_change(RULE, {"m.py": "from lib import a\n"}, {"m.py": kept})
    expected = f"from lib import (\n    a,\n    {'b' * 70},\n)\n\na\n"
    assert apply_edits(kept, finding.actions[0].edits) == expected


def test_lost_imports_of_one_file_share_one_fix(repo):
    body = "def f():\n{}    return vllm, np\n\n\nos, re\n"
    base = "import os\nimport re\n\nimport numpy as np\n\n\n" + body.format("    import vllm\n\n")
    found = repo.review_change(RULE, {"m.py": base}, {"m.py": body.format("")})
    assert len(found) == 4
    [(action,)] = {finding.actions for finding in found}
    assert apply_edits(body.format(""), action.edits) == base


def test_no_fix_for_an_import_that_is_gone_too_or_was_guarded(repo):
    base = {
        "pkg/core.py": "def helper(): ...",
        "pkg/old.py": "value = 1",
        "a.py": "from pkg.core import helper\nfrom pkg.old import value\nhelper(value)",
        "b.py": "try:\n    import apex\nexcept ImportError:\n    apex = None\napex",
    }
    head = {"pkg/core.py": "", "pkg/old.py": None, "a.py": "helper(value)", "b.py": "apex"}
    found = repo.review_change(RULE, base, head)
    assert [finding.symbol for finding in found] == ["helper", "value", "apex"]
    assert not any(action.edits for finding in found for action in finding.actions)
    assert "would no longer resolve" in said(found[0])


def test_import_comes_from_the_other_parent_of_a_merge(repo):
    base = repo.commit({"a.py": "x = 1\n"})
    repo.branch("side")
    side = repo.commit({"a.py": "from math import tau\n\nx = tau\n"})
    repo.branch("change", base)
    repo.commit({"a.py": "x = 2\n"})
    repo.git("merge", "--quiet", "--no-commit", "--strategy=ours", "side")
    repo.commit({"a.py": "x = 2 * tau\n"})
    [finding] = repo.review(RULE, base=base).findings
    assert side in [step.place.commit for step in finding.evidence if step.place]
    assert finding.actions[0].safe
    assert finding.actions[0].edits[0].new == "from math import tau\n\n"


def test_guesses_are_offered_but_never_applied(repo):
    base = {"other.py": "from torch.nn import Linear"}
    source = """
        def f(learning_rate):
            return lerning_rate, Linear, os.sep
    """
    found = repo.review_change(RULE, base, {"a.py": textwrap.dedent(source)})
    assert [finding.actions[0].text for finding in found] == [
        "Add `from torch.nn import Linear`, as `other.py` does.",
        "Did you mean `learning_rate`?",
        "Add `import os`.",
    ]
    assert not any(finding.actions[0].safe for finding in found)


def test_syntax_error_on_either_side_is_admitted(repo):
    repo.commit({"a.py": "x = 1", "b.py": "def (gone"})
    repo.commit({"a.py": "def (", "b.py": "gone"})
    report = repo.review(RULE)
    assert (report.findings, [gap.path for gap in report.not_checked]) == ((), ["a.py", "b.py"])


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        (["lint"], ["lint"] * 4),
        (["lint", RULE, "duplicate-definition"], ["duplicate-definition"] * 2 + [RULE, "lint"]),
    ],
)
def test_lint_keeps_only_what_the_other_rules_let_pass(repo, select, expected):
    repo.commit({"ruff.toml": '[lint]\nselect = ["F"]'})
    repo.commit({"a.py": "def f(): ...\ndef f(): ...\nd = {'k': gone, 'k': unicode}\n"})
    assert [finding.rule for finding in repo.review(*select).findings] == expected


@pytest.mark.parametrize(("before", "expected"), [("pass", 1), ("error = None", 0)])
def test_an_exception_outside_its_clause(repo, before, expected):
    text = f"""
        def run(job):
            {before}
            try:
                job()
            except OSError as error:
                print(error)
            return error
    """
    findings = repo.review_change("undefined-name", {"a.py": ""}, {"a.py": text})
    assert ["outside the `except` clause" in each.summary for each in findings] == [True] * expected


def test_a_package_binds_the_modules_that_are_imported_from_it(repo):
    quiet = {
        "relative": "from .sub import f\nX = sub.f()",
        "absolute": "import absolute.sub\nX = sub.f()",
        "deep": "from deep.sub.inner import f\ndel sub",
        "starred": "from .sub import *\n__all__ = sub.__all__",
        "above": "from ..above.sub import f\nsub",
        "compiled": "from ._C import f\n_C.init()",
        "indirect": "from .other import f\nsub.f()",
        "dynamic": "import importlib\nimportlib.import_module('.sub', __name__)\nsub.f()",
        "later": "def run():\n    return sub.f()\nfrom .sub import f",
    }
    loud = {
        "never": "import os\nsub.f()",
        "early": "sub.f()\nfrom .sub import f",
        "foreign": "from relative.sub import f\nlost.f()",
        "namesake": "from xml.dom import Node\ndom.f()",
    }
    base = {f"{name}/sub.py": "def f(): ..." for name in quiet | loud}
    head = {f"{name}/__init__.py": text for name, text in (quiet | loud).items()}
    plain = {"relative/plain.py": "from .sub import f\nsub.f()"}
    found = repo.review_change(
        RULE, base | {"indirect/other.py": "from .sub import f"}, head | plain
    )
    assert {each.path for each in found} == {*plain, *(f"{name}/__init__.py" for name in loud)}


@pytest.mark.parametrize("padding", ["", "print(1)\n" * 50], ids=["rename", "move"])
def test_an_old_fault_is_not_new_when_a_script_becomes_a_module(repo, padding):
    text = "#!/usr/bin/env python3\nprint(lost)\n"
    head = {"tool": None, "tool.py": text + padding}
    assert repo.review_change("undefined-name", {"tool": text}, head) == ()


def test_a_name_that_only_an_error_message_uses_is_a_note(repo):
    message = "def f():\n    raise ValueError(f'No {version}')\n"
    head = {"message.py": message, "both.py": message + "print(version)", "kind.py": "raise Odd()"}
    found = {each.path: each.severity for each in repo.review_change(RULE, {}, head)}
    assert found == {"message.py": "note", "both.py": "blocker", "kind.py": "blocker"}
