"""Python that compiles, and that the least declared version then fails on."""

from tests.support import said

RULE = "syntax-error"
FUTURE = "from __future__ import annotations\n"


def project(minor):
    return f"[project]\nrequires-python = '>=3.{minor}'\n"


LOUD = {
    "union": "def f(a: A | B): ...",
    "alias": FUTURE + "Size = int | None",
    "generic": "class A:\n    a: list[int]",
    "abstract": "from collections.abc import Sequence\ndef f() -> Sequence[int]: ...",
    "imported": FUTURE + "from typing import Self",
    "module": "import tomllib",
    "attribute": "import itertools\ndef f(a):\n    return itertools.batched(a, 2)",
    "keyword": "from dataclasses import dataclass\n@dataclass(slots=True)\nclass A: ...",
    "undeferred": "def f(a: int | None): ...",
    "new/quoted": "def f(a: 'A' | None): ...",
    "new/chained": "class A: ...\ndef f(a: A | int | 'B'): ...",
}
QUIET = {
    "deferred": FUTURE + "def f(a: list[int] | None, b: 'A' | None): ...",
    "local": "def f():\n    a: list[int] | None = None",
    "flags": "a = B | C\ndef f(a: Annotated[int, B | C]): ...",
    "shadowed": "def f(type, set):\n    return type[0], set | type",
    "tried": "try:\n    import tomllib\nexcept ImportError:\n    import tomli",
    "asked": "import sys\nif sys.version_info >= (3, 11):\n    from typing import Self",
    "checking": "if TYPE_CHECKING:\n    from typing import Self\n    Size = int | None",
    "backport": "from typing_extensions import Self",
    "tests/test_it": "from typing import Self",
    "was_too_new": "from typing import Never, Self",
    "moved": "from enum import StrEnum\n" + "print(2)\n" * 9,
    "new/fine": "from typing import List, Self\ndef f(a: int | None, b: List[int] | 'A'): ...",
    "stale/fourth": "from typing import override",
}


def test_shapes_and_near_misses(repo):
    base = {
        "pyproject.toml": project(8),
        "new/pyproject.toml": project(11),
        "stale/pyproject.toml": project(10),
        "undeferred.py": FUTURE + LOUD["undeferred"],
        "was_too_new.py": "from typing import Never",
        "home.py": "from enum import StrEnum\n" + "print(1)\n" * 9,
    }
    base |= {f"stale/{name}.py": f"from typing import override\n{name} = 1" for name in "abc"}
    head = {f"{name}.py": text for name, text in (LOUD | QUIET).items()}
    found = repo.review_change(RULE, base, head | {"home.py": "print(1)\n" * 9})
    by_name = {each.path.removesuffix(".py"): said(each) for each in found}
    assert by_name.keys() == LOUD.keys()
    assert "typing.Self needs Python 3.11" in by_name["imported"]
    assert '`"A | None"`' in by_name["new/quoted"]


def test_a_workspace_member_runs_with_the_roots_python(repo):
    root = project(12) + "[tool.uv.workspace]\nmembers = ['libs/*']"
    folders = "libs/member", "apart"
    base = {"pyproject.toml": root} | {f"{each}/pyproject.toml": project(10) for each in folders}
    head = {f"{each}/read.py": "import tomllib" for each in folders}
    assert [each.path for each in repo.review_change(RULE, base, head)] == ["apart/read.py"]


def test_a_lower_floor_is_one_finding(repo):
    base = {"pyproject.toml": project(11), "a.py": "import tomllib", "b.py": "a: int | None"}
    [finding] = repo.review_change(RULE, base, {"pyproject.toml": project(9)})
    assert finding.path == "pyproject.toml"
    assert "cannot run 2 files" in finding.summary
