"""Modules and names. Keywords and submodules have files of their own."""

import textwrap

import pytest

from reviewbot.repo.edits import apply_edits
from tests.support import said
from tests.support.marked import sides

RULE = "broken-import"
LOAD = "def load(path):\n    return open(path).read().split()\n"
SAVE = "def save(path):\n    pass\n"
PACKAGE = {"pkg/__init__.py": "", "pkg/io.py": LOAD + SAVE}
WITHOUT_LOAD = {"pkg/io.py": SAVE}


def by_path(findings):
    found = {}
    for finding in findings:
        found.setdefault(finding.path, []).append(finding.symbol)
    return found


def files(sources, folder="app"):
    return {f"{folder}/{name}.py": textwrap.dedent(text) for name, text in sources.items()}


def fixed(repo, finding):
    return apply_edits((repo.path / finding.path).read_text(), finding.actions[0].edits)


def test_every_way_to_reach_a_removed_name(repo):
    users = files(
        {
            "plain": "from pkg.io import load",
            "wrapped": "from pkg.io import (\n    save,  # (kept)\n    load as read,\n)",
            "attribute": "import pkg.io\npkg.io.load('a')",
            "aliased": "import pkg.io as disk\ndisk.load('a')",
            "module": "from pkg import io\nio.load('a').strip()",
            "late": "def run():\n    from pkg.io import load",
            "starred": "from pkg.shim import load",
            "renamed_module": "from pkg import store\nstore.load('a')",
            "after_try": "try:\n    def run():\n        from pkg.io import load\nexcept: pass",
            "other_error": "try:\n    from pkg.io import load\nexcept KeyError:\n    pass",
            "narrow": "try:\n    from pkg.io import load\nexcept ModuleNotFoundError:\n    pass",
        }
    ) | {"pkg/sibling.py": "from .io import load", "pkg/deep/er.py": "from .. import io\nio.load"}
    shims = {"pkg/shim.py": "from .io import *", "pkg/__init__.py": "from . import io as store"}
    findings = repo.review_change(RULE, PACKAGE | users | shims, WITHOUT_LOAD)
    assert by_path(findings).keys() == users.keys()
    assert {(each.severity, each.origin) for each in findings} == {("blocker", "made-stale")}


def test_uses_that_survive_a_removed_name(repo):
    users = files(
        {
            "guarded": "try:\n    from pkg.io import load\nexcept ImportError:\n    load = None",
            "suppressed": "with suppress(ImportError):\n    from pkg.io import load",
            "expected": "with pytest.raises(ImportError):\n    from pkg.io import load",
            "probed": "from pkg import io\nif hasattr(io, 'load'):\n    io.load('a')",
            "caught": "from pkg import io\ntry:\n    io.load\nexcept AttributeError:\n    pass",
            "shadowed": "from pkg import io\ndef run(io):\n    io.load('a')",
            "looped": "from pkg import io\n[io.load() for io in streams]",
            "rebound": "from pkg import io\nio = wrap(io)\nio.load('a')",
            "never": "if False:\n    from pkg.io import load",
            "fallback": "try:\n    from pkg.io import save\nexcept:\n    from pkg.io import load",
            "foreign": "from other.io import load",
        }
    )
    assert repo.review_change(RULE, PACKAGE | users, WITHOUT_LOAD) == ()


def test_a_mock_of_a_removed_name(repo):
    broken = {
        "string": "@patch('pkg.io.load')\ndef test(): ...",
        "deeper": "mock.patch('pkg.io.load.cache', 1)",
        "fixture": "def test(monkeypatch):\n    monkeypatch.setattr('pkg.io.load', 1)",
        "on_module": "from pkg import io\npatch.object(\n    io,\n    'load',\n)",
        "aliased": "import pkg.io as disk\nmonkeypatch.setattr(disk, 'load', 1)",
    }
    quiet = {
        "kept": "patch('pkg.io.save')",
        "created": "patch('pkg.io.load', create=True)",
        "lenient": "monkeypatch.setattr('pkg.io.load', 1, raising=False)",
        "builtin": "patch('pkg.io.open')",
        "request": "requests.patch('pkg.io.load')",
        "local": "from pkg import io\ndef test(io):\n    patch.object(io, 'load')",
        "foreign": "patch('other.io.load')",
    }
    header = "from unittest import mock\nfrom unittest.mock import patch\n"
    users = {f"tests/test_{name}.py": header + text for name, text in (broken | quiet).items()}
    base = PACKAGE | {"pkg/io.py": "from gzip import open\n" + LOAD + SAVE}
    findings = repo.review_change(RULE, base | users, WITHOUT_LOAD)
    assert by_path(findings) == {f"tests/test_{name}.py": ["pkg.io.load"] for name in broken}
    assert "AttributeError" in said(findings[0])


def test_imports_that_wait_for_each_other(repo):
    first, back = "from $.b import B\nclass A: ...\n", "from $.a import A #+\n"
    second = "class B: ...\n"
    broken = {
        "pair": {"b.py": back + second},
        "relayed": {"__init__.py": "from .a import A\n", "b.py": "from . import A #+\n" + second},
        "long": {"b.py": "from .c import C #+\n" + second, "c.py": "from .a import A\nC = 1\n"},
    }
    quiet = {
        "last": {"b.py": second + back},
        "preset": {"b.py": "B = None\n" + back + second},
        "starred": {"b.py": "from other import *\n" + back + second},
        "lazy": {"b.py": "def __getattr__(name): ...\n" + back + second},
        "typing": {"b.py": f"if TYPE_CHECKING: #+\n    {back}{second}"},
        "module": {"b.py": "from $ import a #+\n" + second},
        "old": {"b.py": "from $.a import A\nfrom $.a import A as Other #+\n" + second},
    }
    cases = {
        name: {"__init__.py": "", "a.py": first} | each for name, each in (broken | quiet).items()
    }
    findings = repo.review_change(RULE, *sides(cases))
    assert sorted((each.path, each.line) for each in findings) == sorted(
        (f"{name}/b.py", 1) for name in broken
    )
    assert "partially initialized module" in said(findings[0])


def test_a_fallback_counts_when_the_first_choice_is_gone_too(repo):
    user = "try:\n    from pkg.io import read\nexcept ImportError:\n    from pkg.io import load"
    findings = repo.review_change(RULE, PACKAGE | {"app.py": user}, WITHOUT_LOAD)
    assert by_path(findings) == {"app.py": ["pkg.io.load"]}


def change_exporters(repo, exporters, extra=None):
    """Each module stops defining `load`. Returns those whose importer is reported."""
    users = files({name: f"from pkg.{name} import load" for name in exporters})
    base = PACKAGE | users | files(dict.fromkeys(exporters, LOAD), "pkg")
    findings = repo.review_change(RULE, base, files(exporters, "pkg") | (extra or {}))
    return {each.path.removeprefix("app/").removesuffix(".py") for each in findings}


def test_other_ways_to_export_a_name(repo):
    exporters = {
        "imported": "from pkg.io import load",
        "star": "from pkg.io import *",
        "foreign_star": "from elsewhere import *",
        "unpacked": "load, save = make()",
        "conditional": "if fast:\n    with lock:\n        load = 1",
        "walrus": "if (load := find()):\n    pass",
        "declared": "def start():\n    global load\n    load = 1",
        "lazy": "def __getattr__(name):\n    return getattr(real, name)",
        "table": "T = {'load': 1}\ndef __getattr__(n):\n    if n in T: return 1\n    raise E",
        "grown": "T = {}\nT.update(x)\ndef __getattr__(n):\n    if n in T: return 1\n    raise E",
        "attached": "__getattr__, __dir__, __all__ = lazy.attach(__name__)",
        "injected": "globals().update(make())",
        "replaced": "import sys\nsys.modules[__name__] = Lazy()",
        "patched": "",
        "aliased_type": "type load = int",
    }
    patcher = {"pkg/patches.py": "from pkg import patched\npatched.load = print"}
    assert change_exporters(repo, exporters, patcher) == set()


def test_what_only_looks_like_an_export(repo):
    exporters = {
        "typing_only": "if TYPE_CHECKING:\n    from pkg.io import load",
        "local": "def start():\n    load = 1",
        "member": "class Reader:\n    load = 1",
        "unlisted": "from pkg.listed import *",
        "star_cycle": "from pkg.star_cycle import *",
        "remark": "# globals().update(make())",
        "example": "'''Use it so:\nload = Reader()\n'''",
        "hook_remark": "# sys.modules['pkg.hook_remark.load'] = shim",
        "other_table": "T = {'x': 1}\ndef __getattr__(n):\n    if n in T: return 1\n    raise E",
        "reads_globals": "def find(name):\n    return globals()[name]",
    }
    listed = {"pkg/listed.py": "__all__ = ['save']\n" + LOAD + SAVE}
    assert change_exporters(repo, exporters, listed) == exporters.keys()


def test_a_name_dropped_from_all_is_lost_to_star_importers(repo):
    base = PACKAGE | {"pkg/__init__.py": "from .io import *", "pkg/a.py": "from . import load"}
    findings = repo.review_change(RULE, base, {"pkg/io.py": "__all__ = ['save']\n" + LOAD + SAVE})
    assert by_path(findings) == {"pkg/a.py": ["pkg.load"]}


def test_a_broken_reexport_is_reported_once_where_it_breaks(repo):
    base = {"pkg/__init__.py": "from .io import load", "app.py": "from pkg import load"}
    findings = repo.review_change(RULE, PACKAGE | base, WITHOUT_LOAD)
    assert by_path(findings) == {"pkg/__init__.py": ["pkg.io.load"]}


def test_new_code_that_does_not_resolve(repo):
    broken = files(
        {
            "name": "from pkg.io import laod",
            "module": "import pkg.nothing.deeper",
            "loader": "import importlib\nimportlib.import_module('pkg.nothing')",
            "src_layout": "from lib.core import nothing",
            "namespace": "from space.core.nothing import a",
            "sibling": "from helper import nothing\nif __name__ == '__main__': pass",
        }
    ) | {"pkg/sub/__init__.py": "from . import nothing"}
    quiet = files(
        {
            "distribution": "from space.other import a\nfrom space import another",
            "folder_namesake": "from docker.errors import APIError\nimport docker\ndocker.from_env",
            "dunder": "import pkg.io\npkg.io.__file__",
            "compiled": "from pkg.fast import a\nfrom pkg import _C, rules_pb2, _version, kernels",
            "declared": "from pkg import bound",
            "patched": "from pkg.io import load_npu\nimport pkg.npu",
            "ignored": "from pkg.build_info import a",
            "registered": "from pkg.old_io import load",
            "gated": "if version >= 2:\n    from pkg.future import a",
            "outside": "import sys\nsys.path.insert(0, args.path)\nfrom pkg.legacy import a",
        }
    ) | {"pkg/copy.py": "from yaml import dump", "overlay/model.py": "from .config import a"}
    base = {
        "src/lib/__init__.py": "",
        "src/lib/core.py": "",
        "space/core/__init__.py": "",
        "app/helper.py": "",
        "docker/build_image.py": "",
        "pkg/yaml.py": "",
        "pkg/fast.pyx": "",
        "npu.patch": "---\n+++ b/pkg/io.py\n+def load_npu(): pass\n---\n+++ b/pkg/npu.py\n+a = 1",
        "pkg/compat.py": "import sys\nsys.modules['pkg.old_io'] = object()",
        "csrc/bind.cpp": "PYBIND11_MODULE(bound, m) {}",
        "setup.py": "setup(ext_modules=[Extension('pkg.kernels', [])])",
        ".gitignore": "build_*.py\n!build_image.py\n",
    }
    findings = repo.review_change(RULE, PACKAGE | base, broken | quiet)
    assert by_path(findings).keys() == broken.keys()
    assert {each.origin for each in findings} == {"introduced"}


def test_what_was_broken_stays_silent_even_when_it_moves(repo):
    stale = "from pkg.io import gone\n"
    body = "".join(f"value_{n} = {n}\n" for n in range(9))
    base = {"a.py": stale, "b.py": stale + body, "c.py": stale + LOAD, "d.py": SAVE}
    head = {
        "a.py": "from pkg.io import gone, save\n",
        "b.py": None,
        "moved/b.py": stale + body,
        "c.py": LOAD,
        "d.py": stale + SAVE,
    }
    assert repo.review_change(RULE, PACKAGE | base, head) == ()


def test_removing_the_guard_of_a_broken_import(repo):
    base = {"app.py": "try:\n    from pkg.io import gone\nexcept ImportError:\n    pass"}
    findings = repo.review_change(RULE, PACKAGE | base, {"app.py": "from pkg.io import gone"})
    assert by_path(findings) == {"app.py": ["pkg.io.gone"]}


def test_a_renamed_module_is_followed_in_each_spelling(repo):
    spellings = {
        "from pkg.io import load, save  # both\n": "from pkg.disk import load, save  # both\n",
        "from .io import load\n": "from .disk import load\n",
        "from pkg import io\nio.load\n": "from pkg import disk as io\nio.load\n",
        "import pkg.io\npkg.io.load\n": "import pkg.disk\npkg.disk.load\n",
        "import pkg.io as files\n": "import pkg.disk as files\n",
    }
    users = {f"pkg/user{n}.py": text for n, text in enumerate(spellings)}
    head = {"pkg/io.py": None, "pkg/disk.py": LOAD + SAVE}
    findings = repo.review_change(RULE, PACKAGE | users, head)
    assert [fixed(repo, each) for each in findings] == list(spellings.values())
    assert "renames it to `pkg/disk.py`" in said(findings[0])


def test_a_moved_name_is_split_from_its_statement(repo):
    user = "def run():\n    from pkg.io import (\n        load,\n        save,  # kept\n    )\n"
    [finding] = repo.review_change(
        RULE, PACKAGE | {"app.py": user}, WITHOUT_LOAD | {"pkg/reading.py": LOAD}
    )
    assert fixed(repo, finding) == (
        "def run():\n    from pkg.reading import load\n"
        "    from pkg.io import (\n        save,  # kept\n    )\n"
    )
    assert not finding.actions[0].safe


def test_a_renamed_function_is_renamed_in_its_users_unless_the_name_is_taken(repo):
    users = {
        "a.py": "from pkg.io import load\nload('é'), load('b')\n",
        "b.py": "from pkg.io import load\nwords = load('a')\n",
        "c.py": "from pkg import io\nio.load('a')\nio.load('b')\n",
    }
    head = {"pkg/io.py": LOAD.replace("load", "words") + SAVE}
    assert [fixed(repo, each) for each in repo.review_change(RULE, PACKAGE | users, head)] == [
        "from pkg.io import words\nwords('é'), words('b')\n",
        "from pkg.io import words as load\nwords = load('a')\n",
        "from pkg import io\nio.words('a')\nio.words('b')\n",
    ]


def test_a_module_becomes_a_package_with_an_empty_init(repo):
    head = {"pkg/io.py": None, "pkg/io/__init__.py": "", "pkg/io/files.py": LOAD + SAVE}
    [finding] = repo.review_change(RULE, PACKAGE | {"app.py": "from pkg.io import load\n"}, head)
    assert fixed(repo, finding) == "from pkg.io.files import load\n"


def test_scripts_lose_their_siblings(repo):
    edit = "import sys\nsys.path.append(str(Path(__file__).parents[1] / 'shared'))\n"
    base = {
        "jobs/helper.py": LOAD,
        "jobs/run.py": "import helper",
        "shared/common.py": LOAD,
        "jobs/other.py": edit + "from common import load",
        "demo/util.py": SAVE,
        "demo/main.py": "from util import save",
    }
    head = {"jobs/helper.py": None, "shared/common.py": "", "demo/main.py": None}
    findings = repo.review_change(RULE, base, head | {"elsewhere/main.py": base["demo/main.py"]})
    assert by_path(findings) == {
        "elsewhere/main.py": ["util"],
        "jobs/other.py": ["common.load"],
        "jobs/run.py": ["helper"],
    }


@pytest.mark.parametrize(("requirement", "count"), [("pkg>=2", 0), ("numpy", 1)])
def test_a_deleted_package_may_have_become_a_dependency(repo, requirement, count):
    head = dict.fromkeys(PACKAGE) | {"requirements.txt": requirement}
    base = PACKAGE | {"app.py": "from pkg.io import load"}
    assert len(repo.review_change(RULE, base, head)) == count


def test_a_test_that_now_skips_is_a_warning(repo):
    attempt = "try:\n    from pkg.io import load\n    OK = True\nexcept ImportError:\n    "
    skipping = {
        "test_flag": attempt + "OK = False\n@pytest.mark.skipif(not OK)\ndef test(): pass",
        "test_direct": attempt + "pytest.skip('no', allow_module_level=True)",
        "test_none": attempt + "load = None\ndef test():\n    if load is None: pytest.skip()",
        "test_helper": "import pytest\npytest.importorskip('pkg.io')\nfrom pkg.io import load",
    }
    quiet = {
        "test_optional": attempt + "OK = False",
        "test_always_skipped": "import pytest\npytest.importorskip('pkg.never')",
    }
    base = PACKAGE | files(skipping | quiet, "tests")
    findings = repo.review_change(RULE, base, {"pkg/io.py": None})
    assert by_path(findings).keys() == files(skipping, "tests").keys()
    assert all(each.severity == "warning" and "skips" in each.summary for each in findings)


@pytest.mark.parametrize("test", ["TYPE_CHECKING", "_TYPE_CHECKING", "t.TYPE_CHECKING and ready"])
def test_type_checking_imports_only_warn(repo, test):
    users = {
        "a.py": f"if {test}:\n    from pkg.io import load",
        "b.py": "if TYPE_CHECKING:\n    from pkg.io import save",
    }
    head = {"pkg/io.py": "if TYPE_CHECKING:\n    from elsewhere import save"}
    [finding] = repo.review_change(RULE, PACKAGE | users, head)
    assert (finding.path, finding.severity) == ("a.py", "warning")


def test_a_new_type_checking_import_is_a_note(repo):
    head = {"a.py": "if TYPE_CHECKING:\n    from pkg.io import absent"}
    assert [each.severity for each in repo.review_change(RULE, PACKAGE, head)] == ["note"]


def test_star_imports_that_form_a_cycle(repo):
    base = {"pkg/a.py": "from .b import *", "pkg/b.py": "from .a import *\nfrom .io import *"}
    assert repo.review_change(RULE, PACKAGE | base, {"app.py": "from pkg.a import load"}) == ()


def test_an_exporter_that_does_not_parse_is_admitted(repo):
    repo.commit(PACKAGE | {"app.py": "from pkg.io import load"})
    repo.commit({"pkg/io.py": "def (:"})
    report = repo.review(RULE)
    assert report.findings == ()
    assert [gap.path for gap in report.not_checked] == ["pkg/io.py"]


def test_the_working_tree_is_reviewed(repo):
    repo.commit(PACKAGE | {"app.py": "from pkg.io import load"})
    repo.write(WITHOUT_LOAD)
    assert by_path(repo.review(RULE, base="HEAD", head=None).findings) == {
        "app.py": ["pkg.io.load"]
    }


def test_no_import_is_suggested_that_could_not_be_written(repo):
    base = PACKAGE | {"app.py": "from pkg.io import load"}
    [finding] = repo.review_change(RULE, base, {"pkg/io.py": None, "pkg/old-io.py": LOAD + SAVE})
    assert finding.actions[0].edits == ()


def test_a_lazy_hook_is_removed(repo):
    lazy = {"pkg/__init__.py": "def __getattr__(name):\n    return find(name)"}
    base = PACKAGE | lazy | {"app.py": "from pkg import load, io"}
    assert by_path(repo.review_change(RULE, base, PACKAGE)) == {"app.py": ["pkg.load"]}
