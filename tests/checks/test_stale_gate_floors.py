import json

import pytest

from reviewbot.repo.edits import apply_edits
from tests.support import said

RULE = "stale-gate"
IMPORTS = "import sys\nimport importlib.metadata\nimport lib\nfrom packaging.version import parse\n"
OLD = "parse(lib.__version__) < parse('2.2')"


def project(*dependencies, more=""):
    return {"pyproject.toml": f"[project]\ndependencies = {json.dumps(dependencies)}\n{more}\n"}


def checks(*conditions):
    return IMPORTS + "".join(f"if {condition}:\n    work()\n" for condition in conditions)


def answers(findings):
    return {f.symbol: "always true" in f.summary for f in findings}


def raise_floor(repo, files, floor="lib>=2.4"):
    return repo.review_change(RULE, project("lib>=2.0") | files, project(floor))


def test_which_comparisons_a_floor_decides(repo):
    installed = "parse(lib.__version__)"
    expected = {
        f"{installed} >= parse('2.4.0')": True,
        f"{installed} >= parse('2.4.0a0')": True,
        f"{installed} > parse('2.4')": None,
        f"{installed} <= parse('2.4')": None,
        f"{installed} == parse('2.3')": False,
        f"{installed} != parse('2.3')": True,
        f"{installed} >= parse('2.10')": None,
        f"{installed} >= parse('1.9')": None,  # it was constant already
        f"parse('2.2') > {installed}": False,
        f"parse('2.1') <= {installed} < parse('2.3')": False,
        f"parse('2.1') <= {installed} < parse('2.9')": None,
        f"{installed}.release[:2] >= (2, 3)": True,
        f"{installed}.major >= 3": None,
        "tuple(map(int, lib.__version__.split('.')[:2])) < (2, 4)": False,
        "parse(lib.__version__.split('+')[0]) < parse('2.2')": False,
        "parse(importlib.metadata.version('Lib')) < parse('2.2')": False,
        "lib.__version__ < '2.2'": None,  # as text, "2.10" is below it
        "parse(sys.__version__) < parse('2.2')": None,
    }
    findings = raise_floor(repo, {"a.py": checks(*expected)})
    assert answers(findings) == {k: v for k, v in expected.items() if v is not None}
    [(group, severity)] = {(finding.group, finding.severity) for finding in findings}
    assert ("version floors" in group, severity) == (True, "note")


@pytest.mark.parametrize(
    ("floor", "fires"),
    [("lib>=2.2a0", False), ("lib==2.2.*", False), ("lib~=2.2", True), ("LIB[x]==2.3+cu1", True)],
)
def test_specifiers_and_pre_releases(repo, floor, fires):
    assert len(raise_floor(repo, {"a.py": checks(OLD)}, floor)) == fires


@pytest.mark.parametrize("before", ["lib==2.1", "lib>=2.0,<2.2"])
def test_a_moved_pin_reports_only_the_answers_that_it_changes(repo, before):
    installed = "parse(lib.__version__)"
    expected = {OLD: False, f"{installed} != parse('2.1')": True}
    same = [f"{installed} == parse('2.2')", f"parse('2.2') <= {installed} < parse('2.3')"]
    base = project(before) | {"a.py": checks(*expected, *same, f"{installed} < parse('2.5')")}
    assert answers(repo.review_change(RULE, base, project("lib==2.3"))) == expected


@pytest.mark.parametrize(
    ("condition", "floor"),
    [
        ("parse(lib.__version__) <= parse('2.2')", "lib>2.2"),
        ("parse(parse(lib.__version__).base_version) < parse('2.2')", "lib>=2.2a0"),
    ],
)
def test_a_floor_that_only_just_decides(repo, condition, floor):
    assert answers(raise_floor(repo, {"a.py": checks(condition)}, floor)) == {condition: False}


def test_a_mock_for_a_missing_package_does_not_hide_its_version(repo):
    source = checks(OLD) + "if not HAVE_LIB:\n    lib = MagicMock()\n"
    assert len(raise_floor(repo, {"a.py": source})) == 1


def test_helpers_are_understood_from_their_definitions(repo):
    compat = f"""{IMPORTS}
try:
    _cached = parse(lib.__version__)
except ImportError:
    _cached = parse("0")
def current():
    return _cached
def newer(version, inclusive=True):
    if inclusive:
        return current() >= parse(version)
    return current() > parse(version)
def has(package, version):
    return parse(importlib.metadata.version(package)) >= parse(version)
def is_lib_min_version(version):
    return driver_version() >= parse(version)
def forever(version):
    return forever(version) if unknown() else current() > parse(version)
"""
    user = """
        from . import compat, newer
        from pkg.compat import forever, has, is_lib_min_version
        NEEDED = "2.3"
        a = newer("2.4"), newer("2.4", inclusive=False), compat.newer("2.1"), newer(NEEDED)
        b = has("lib", "2.2"), has("other", "2.2"), is_lib_min_version("2.2"), forever("2.2")
    """
    files = {"compat.py": compat, "__init__.py": "from .compat import newer\n", "user.py": user}
    findings = raise_floor(repo, {f"src/pkg/{name}": text for name, text in files.items()})
    wanted = ["newer('2.4')", "compat.newer('2.1')", "newer(NEEDED)", "has('lib', '2.2')"]
    assert answers(findings) == dict.fromkeys(wanted, True)
    assert all("src/pkg/compat.py" in {s.place.path for s in f.evidence} for f in findings)


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("requirements.txt", "-r other.txt\nlib{} # why\n"),
        ("requirements/base.txt", "lib{} \\\n  --hash=sha256:00\n"),
        ("setup.py", "NEEDS = ['lib{}']\nsetup(install_requires=NEEDS + more())\n"),
        ("setup.cfg", "[options]\ninstall_requires =\n    lib{}\n"),
        ("pyproject.toml", "[tool.poetry.dependencies]\nlib = '{}'\n"),
    ],
)
def test_each_kind_of_manifest(repo, path, template):
    base = {path: template.format(">=1"), "a.py": checks(OLD)}
    (finding,) = repo.review_change(RULE, base, {path: template.format(">=2.4")})
    place = finding.evidence[1].place
    assert "2.4" in (repo.path / place.path).read_text().split("\n")[place.line - 1]


EXTRA = "[project.optional-dependencies]\nx = ['{}']"
OVERRIDE = '[tool.uv]\noverride-dependencies = ["{}"]'
LINUX, NOT_LINUX = "; sys_platform == 'linux'", "; sys_platform != 'linux'"


@pytest.mark.parametrize(
    ("head", "fires"),
    [
        (project("lib>=2.4" + LINUX), False),
        (project("lib>=2.4" + LINUX, "lib>=2.3" + NOT_LINUX), True),
        (project("lib>=2.4" + LINUX, "lib>=2.1" + NOT_LINUX), False),
        (project(more=EXTRA.format("lib>=2.4")), False),
        (project("lib>=2.4", more=EXTRA.format("lib")), True),
        (project("lib>=2.4", more=EXTRA.format("lib>=2.0")), False),
        (project("lib>=2.4", more=OVERRIDE.format("lib==2.1")), False),
        (project("lib>=2.4", more=OVERRIDE.format("lib; sys_platform == 'never'")), True),
        (project("lib>=2.4") | {"requirements.txt": "lib\n"}, False),
        (project("lib>=2.4") | {"pkg/requirements.txt": "lib\n"}, True),
        (project("lib>=2.4") | {"docs/requirements.txt": "lib==1.0\n"}, True),
        (project("lib>=2.4") | {"pkg/pyproject.toml": project("lib")["pyproject.toml"]}, False),
        (project("lib") | {"requirements-dev.txt": "lib>=2.4\n"}, False),
    ],
)
def test_the_lowest_declaration_counts(repo, head, fires):
    assert len(repo.review_change(RULE, project("lib") | {"pkg/a.py": checks(OLD)}, head)) == fires


def test_python_floor(repo):
    expected = {
        "sys.version_info < (3, 11)": False,
        "sys.version_info > (3, 11)": True,
        "sys.version_info[:2] > (3, 11)": None,
        "sys.version_info[:2] == (3, 10)": False,
        "sys.version_info >= (3, 11, 4)": None,
        "sys.version_info[0] < 3": None,
    }
    old, new = (project(more=f"requires-python = '>={v}'") for v in ("3.10", "3.11"))
    findings = repo.review_change(RULE, old | {"a.py": checks(*expected)}, new)
    assert answers(findings) == {k: v for k, v in expected.items() if v is not None}


def test_quiet_for_tests_new_checks_and_enforcement_of_the_floor(repo):
    enforce = IMPORTS + "if parse(lib.__version__) < parse('2.4'):\n    raise ImportError\n"
    base = project("lib") | {"tests/test_a.py": checks(OLD), "a.py": IMPORTS, "b.py": enforce}
    assert repo.review_change(RULE, base, project("lib>=2.4") | {"a.py": checks(OLD)}) == ()


def test_an_assert_that_now_always_fails(repo):
    (finding,) = raise_floor(repo, {"a.py": f"{IMPORTS}assert {OLD}, 'drop the patch'\n"})
    assert ("always goes off" in said(finding), finding.severity) == (True, "warning")
    assert finding.actions[0].edits == ()


def test_settings_name_the_distribution_and_comparable_versions(repo):
    settings = (
        "[rules.stale-gate]\ndistributions.lib = 'Py_Lib'\ncomparable-versions = ['py-lib']\n"
    )
    files = {".reviewbot.toml": settings, "a.py": checks("lib.__version__ < '2.2'")}
    assert len(raise_floor(repo, files, "py-lib>=2.4")) == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("if OLD or forced:  # why\n    a()\n", "if forced:  # why\n    a()\n"),
        ("if x and (y or z or OLD):\n    a()\n", "if x and (y or z):\n    a()\n"),
        (
            "if (\n    OLD\n    or y\n    or z\n):\n    a()\n",
            "if (\n    y\n    or z\n):\n    a()\n",
        ),
        ("if OLD:\n    a()\nelse:\n    # new\n    b()\n", "# new\nb()\n"),
        ("if OLD:\n    a()\nelif y:\n    b()\n", "if y:\n    b()\n"),
        ("if y:\n    a()\nelif not OLD:\n    b()\n", "if y:\n    a()\nelse:\n    b()\n"),
        ("def f():\n    if OLD:\n        a()\n", "def f():\n    pass\n"),
        ("x = 'é', a if OLD else b\n", "x = 'é', b\n"),
        ("if OLD:\n    a()\nb()\nif OLD:\n    c()\nd()\n", "b()\nd()\n"),
        ("OUTDATED = OLD\n", None),
    ],
)
def test_suggested_edit(repo, before, after):
    source = IMPORTS + before.replace("OLD", OLD)
    (finding,) = raise_floor(repo, {"a.py": source})
    assert apply_edits(source, finding.actions[0].edits) == (IMPORTS + after if after else source)
