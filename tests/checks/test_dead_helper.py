import pytest

from reviewbot.repo.edits import apply_edits
from tests.support import said

HELPER = "def scale_loss(x):\n    return x\n"
CALLER = "from pkg.util import scale_loss\n\nscale_loss(1)\n"
BASE = {"pkg/util.py": HELPER, "pkg/train.py": CALLER}
NO_CALL = {"pkg/train.py": "print(1)\n"}


def dead(repo, base, head):
    return [(f.path, f.symbol) for f in repo.review_change("dead-helper", base, head)]


@pytest.mark.parametrize(
    "mention",
    [
        {},
        {"README.md": "Call scale_loss(x).\n"},
        {"fix.patch": "+scale_loss(1)\n"},
        {"other.py": '"""See scale_loss()."""\n# scale_loss(2)\n'},
        {"run.sh": "true  # pkg.util.scale_loss\n"},
        {"other.py": "def f(scale_loss):\n    return scale_loss\n"},
        {"other.py": "def scale_loss(x):\n    return 2\n\nscale_loss(1)\n"},
        {"other.py": "from pkg.util import scale_loss\n"},
        {"pkg/util.py": "def scale_loss(x):\n    return x and scale_loss(x - 1)\n"},
        {"pkg/util.py": "import functools\n@functools.lru_cache(1)\n" + HELPER},
    ],
)
def test_these_are_not_uses(repo, mention):
    assert dead(repo, BASE | mention, NO_CALL) == [("pkg/util.py", "scale_loss")]


@pytest.mark.parametrize(
    "use",
    [
        {"other.py": "from pkg import util\nhook = util.scale_loss\n"},
        {"other.py": "from pkg.util import scale_loss as scale\n"},
        {"other.py": "from pkg.util import scale_loss  # noqa: F401\n"},
        {"other.py": "from pkg.util import *\nhook = scale_loss\n"},
        {"other.py": "TARGET = 'pkg.util.scale_loss'\n"},
        {"pkg/__init__.py": "from .util import scale_loss\n"},
        {"pkg/__init__.py": "from .util import *\n"},
        {"pkg/util.py": "__all__ = ['scale_loss']\n" + HELPER},
        {"pkg/util.py": "@registry.add\n" + HELPER},
        {"pkg/util.py": HELPER + "globals()[input()](1)\n"},
        {"entry_points.txt": "scale = pkg.util:scale_loss\n"},
        {"recipe.yaml": "_target_: pkg.util.scale_loss\n"},
        {"run.sh": "train --loss pkg.util.scale_loss\n"},
        {"pyproject.toml": '[project.scripts]\nscale = "pkg.util:scale_loss"\n'},
        {".reviewbot.toml": '[rules.dead-helper]\npublic-api = ["/pkg/"]\n'},
    ],
)
def test_these_are_uses(repo, use):
    assert dead(repo, BASE | use, NO_CALL) == []


@pytest.mark.parametrize(
    ("base", "head"),
    [
        (BASE, {"pkg/train.py": None}),
        (BASE, {"pkg/train.py": "from pkg.util import scale_loss\n"}),
        (BASE | {"pkg/train.py": "from . import util\nutil.scale_loss(1)\n"}, NO_CALL),
    ],
)
def test_ways_to_lose_the_last_use(repo, base, head):
    assert dead(repo, base, head) == [("pkg/util.py", "scale_loss")]


def test_removing_the_use_of_a_namesake_does_not_blame_the_change(repo):
    caller = "from torch.amp import scale_loss\nscale_loss(1)\n"
    assert dead(repo, BASE | {"pkg/train.py": caller}, NO_CALL) == []


def test_removing_only_a_test_does_not_blame_the_change(repo):
    base = {"pkg/util.py": HELPER, "tests/test_a.py": CALLER}
    assert dead(repo, base, {"tests/test_a.py": None}) == []


def test_moving_an_unused_helper_does_not_blame_the_change(repo):
    helper = "def _unused():\n    return 1\n"
    base = {"a.py": helper + "x = 1\n", "b.py": "y = 2\n"}
    assert dead(repo, base, {"a.py": "x = 1\n", "b.py": "y = 2\n" + helper}) == []


def test_follows_a_renamed_file(repo):
    head = NO_CALL | {"pkg/util.py": None, "pkg/maths.py": HELPER}
    assert dead(repo, BASE, head) == [("pkg/maths.py", "scale_loss")]


@pytest.mark.parametrize(
    ("source", "symbol"),
    [
        ("def _pad(): ...", "_pad"),
        ("async def _pad[T](x: T): ...", "_pad"),
        ("class _Pad:\n    def _inner(self): ...", "_Pad"),
        ("class A:\n    def _pad(self): ...", "A._pad"),
        ("from base import Base\nclass A(Base):\n    def _pad(self): ...", "A._pad"),
        ("from torch import nn\nclass A(nn.Module):\n    def _pad(self): ...", "A._pad"),
        ("def pad(): ...", None),
        ("class Extra:\n    def _hook(self): ...\nclass A(Extra, lib.Trainer): ...", None),
        ("class A:\n    def __len__(self): ...", None),
        ("from torch import nn\nclass A(nn.Module):\n    def _apply(self): ...", None),
        ("from lib import Base\nclass A(Base):\n    def _pad(self): ...", None),
        ("from base import Base\nclass A(Base):\n    def _hook(self): ...", None),
        ("from base import Plugin\nclass A(Plugin):\n    def _pad(self): ...", None),
        ("from base import Plugin\nclass _A(Plugin): ...", None),
        ("class A:\n    def _on_x(self): ...\n    def f(s, k): getattr(s, f'_on_{k}')", None),
    ],
)
def test_added_definitions(repo, source, symbol):
    base = "import lib\nclass Base:\n    def _hook(self): ...\nclass Plugin(lib.Plugin): ...\n"
    found = dead(repo, {"base.py": base}, {"new.py": source + "\n"})
    assert found == ([("new.py", symbol)] if symbol else [])


def test_an_added_private_helper_that_a_test_uses_is_a_test_hook(repo):
    head = {"a.py": "def _reset(): ...\n", "tests/test_a.py": "import a\na._reset()\n"}
    assert dead(repo, {}, head) == []


@pytest.mark.parametrize(
    ("old", "new", "is_tested", "is_dead"),
    [
        ("y = x * 2; return y", "return scale(x)", True, False),
        ("y = x * 2; return y", "'Kept for tests.'; scale(x)", True, False),
        ("y = x * 2; return y", "return scale(x)", False, True),
        ("y = x * 2; return y", "y = scale(x); return y + 1", True, True),
        ("return x", "'Stays for backward compatibility.'; return x", False, False),
        ("'Deprecated.'; return x", "'Deprecated.'; return x", False, True),
        ("'Old.'; return scale(x)", "return scale(x)", True, True),
    ],
)
def test_a_helper_that_the_change_keeps_on_purpose(repo, old, new, is_tested, is_dead):
    util = "def scale(x): ...\ndef scale_loss(x): {}\nscale(1)\n".format
    base = BASE | {"pkg/util.py": util(old), "tests/test_a.py": CALLER * is_tested}
    found = dead(repo, base, NO_CALL | {"pkg/util.py": util(new)})
    assert found == [("pkg/util.py", "scale_loss")] * is_dead


def test_helpers_that_die_together_are_one_finding_and_the_diff_removes_them(repo):
    source = "def _c():\n    pass\n\n\ndef _b():\n    _c()\n\n\ndef _a():\n    _b()\n\n\nx = 1\n"
    [finding] = repo.review_change(
        "dead-helper", {"m.py": source + "_a()\n_b()\n"}, {"m.py": source}
    )
    assert finding.symbol == "_a"
    assert "`_b` dies with it" in said(finding)
    assert apply_edits(source, finding.actions[0].edits).strip() == "x = 1"


def test_a_file_that_may_hold_the_use_but_does_not_parse_is_admitted(repo):
    repo.commit(BASE | {"broken.py": "hook = scale_loss\ndef (\n"})
    repo.commit(NO_CALL)
    report = repo.review("dead-helper")
    assert report.findings == ()
    assert [gap.path for gap in report.not_checked] == ["broken.py"]


DISPATCH = "class Base:\n    def run(self, k):\n        getattr(self, f'_on_{k}')()\n"
HANDLER = "from old import Base\nclass A(Base):\n    def _on_start(self): ...\n"


@pytest.mark.parametrize(
    ("old", "new", "symbol"),
    [
        (DISPATCH, HANDLER, None),
        (DISPATCH.replace("_on_", "_at_"), HANDLER, "A._on_start"),
        (DISPATCH, "class A:\n    def _on_start(self): ...\n", "A._on_start"),
        ("import new\ngetattr(new, '_load_' + k)\n", "def _load_csv(): ...\n", None),
        ("import new\ngetattr(new, f'{k}_loss')\n", "def _kl_loss(): ...\n", None),
        ("import lib\ngetattr(lib, '_load_' + k)\n", "def _load_csv(): ...\n", "_load_csv"),
        ("a._A__pad()\n", "class A:\n    def __pad(self): ...\n", None),
        ("", "class A:\n    def __pad(self): ...\n", "A.__pad"),
        ("", "def f(k):\n    def _pad(): ...\n    return locals()[k]\n", None),
        ("class B: ...\nB.__subclasses__()\n", "from old import B\nclass _A(B): ...\n", None),
        (
            "class B:\n    def all(cls): cls.__subclasses__()\n",
            "from old import B\nclass _A(B): ...\n",
            None,
        ),
    ],
)
def test_reflection_from_another_place(repo, old, new, symbol):
    assert dead(repo, {"old.py": old}, {"new.py": new}) == ([("new.py", symbol)] if symbol else [])


@pytest.mark.parametrize(
    "caller",
    [
        "from pkg.util import scale\nscale(1)\n",
        "from .util import scale as shrink\nshrink(1)\n",
        "import pkg.util\npkg.util.scale(1)\n",
        "from pkg import util as tools\ntools.scale(1)\n",
        "from . import util\nprint(util.scale(1).real)\n",
        "HOOK = 'pkg.util:scale'\n",
        "from pkg import util\nhook = getattr(util, 'scale').__call__\n",
    ],
)
def test_ways_to_lose_a_name_of_one_word(repo, caller):
    base = {"pkg/util.py": "def scale(x):\n    return x\n", "pkg/train.py": caller}
    assert dead(repo, base, NO_CALL) == [("pkg/util.py", "scale")]


def test_a_class_of_bare_fields_is_a_note(repo):
    head = {"a.py": "class _Row:\n    n: int\nclass _Pool:\n    n: int\n    def go(self): run()\n"}
    found = {each.symbol: each.severity for each in repo.review_change("dead-helper", {}, head)}
    assert found == {"_Row": "note", "_Pool": "warning"}


@pytest.mark.parametrize(("caller", "severity"), [(None, "note"), ("print(1)\n", "warning")])
def test_a_use_that_goes_with_its_file_is_a_note(repo, caller, severity):
    (finding,) = repo.review_change("dead-helper", BASE, {"pkg/train.py": caller})
    assert finding.severity == severity


def test_a_reference_to_test_against_is_a_note(repo):
    text = "def _slow(x):\n    'A reference implementation for testing.'\n    return x + 1\n"
    head = {"a.py": text + "def _fast(x):\n    'Beats the reference implementation.'\n    go(x)\n"}
    found = {each.symbol: each.severity for each in repo.review_change("dead-helper", {}, head)}
    assert found == {"_slow": "note", "_fast": "warning"}
