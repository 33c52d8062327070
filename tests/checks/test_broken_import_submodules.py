import pytest

from tests.submodules.support import PATH, bump, gitmodules
from tests.support import Repo, said

RULE = "broken-import"
CORE = {"space/core/__init__.py": "", "space/core/ops.py": "def fuse(x, fast=True): pass"}


@pytest.fixture
def library(tmp_path):
    return Repo(tmp_path / "library")


def review(repo, *sources):
    return repo.review(RULE, submodule_sources=[each.path for each in sources])


def test_a_bump_loses_a_name_and_its_new_home_is_suggested(repo, library):
    old = library.commit(CORE)
    new = library.commit({"space/core/ops.py": "", "space/core/fused.py": "def fuse(x): pass"})
    repo.write(
        {
            "src/space/bridge/__init__.py": "from space.core.ops import fuse\n",
            "gated.py": "if core_version < 2:\n    from space.core.ops import fuse",
            "stale.py": "from space.core.ops import never",
        }
    )
    bump(repo, old, new)
    [finding] = review(repo, library).findings
    assert finding.path == "src/space/bridge/__init__.py"
    assert finding.actions[0].edits[0].new == "from space.core.fused import fuse\n"
    places = {
        (step.place.path, step.place.commit) for step in finding.evidence if step.place.submodule
    }
    assert {("space/core/ops.py", old), ("space/core/ops.py", new)} <= places


def test_a_nested_bump_loses_a_keyword_of_an_inherited_constructor(repo, library, tmp_path):
    layer = "class Layer:\n    def __init__(self, {}): pass"
    inner = [library.commit({"core/__init__.py": layer.format(each)}) for each in ("fast", "x")]
    middle = Repo(tmp_path / "middle")
    middle.write(gitmodules(path="deps/core"))
    middle.write({"src/bridge/__init__.py": "import core\nclass Block(core.Layer): pass"})
    outer = [middle.commit(pins={"deps/core": pin}) for pin in inner]
    repo.write({"app.py": "from bridge import Block\nBlock(fast=True)"})
    bump(repo, *outer)
    [finding] = review(repo, library, middle).findings
    assert finding.symbol == "Block(fast=)"
    assert f"{PATH}/deps/core" in said(finding)


def test_a_bumped_pin_that_cannot_be_had_is_admitted(repo, library):
    repo.write({"app.py": "from space.core.ops import fuse"})
    bump(repo, library.commit(CORE), "1" * 40)
    report = review(repo, library)
    assert report.findings == ()
    assert [gap.path for gap in report.not_checked] == [PATH]


def test_new_imports_are_checked_against_a_pin_only_if_it_is_at_hand(repo, library):
    repo.commit(gitmodules(), pins={PATH: library.commit(CORE)})
    repo.commit({"app.py": "from space.core.ops import fuze\nfrom space.energon import a"})
    assert [each.symbol for each in review(repo, library).findings] == ["space.core.ops.fuze"]
    without = review(repo)
    assert (without.findings, without.not_checked) == ((), ())


def test_a_removed_submodule_may_be_installed_instead(repo, library):
    pin = library.commit(CORE)
    repo.commit(gitmodules() | {"app.py": "from space.core.ops import fuse"}, pins={PATH: pin})
    repo.git("rm", "--quiet", PATH)
    repo.commit({"app.py": "from space.core.ops import fuse  # from the wheel"})
    assert review(repo, library).findings == ()
