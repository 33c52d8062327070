"""A bump of many files is narrowed by text, and must find what a small one does."""

import pytest

from reviewbot.impact.outline import at_stake
from tests.submodules.support import PATH, bump
from tests.support import Repo

RULES = ["broken-call", "broken-import", "misplaced-argument", "missing-attribute"]
LAYER = '''class Layer(Base):
    """Use it so:

    def size(self):
    """

    width: int = 1
    depth: int = 2

    def __init__(self, rank):
        self.rank = rank

    @staticmethod
    def size(
        shape,  # such as:
        scale=1,
    ):
        return 1
'''
FUSE = """def fuse(x, hook, fast=True):
    y = hook(x)
    return (
        x,
        # last
        y,
    )
"""
TOP = "if HAVE:\n    from .a import fuse\nLIMIT = 3\n__all__ = [\n'LIMIT',\n'fuse',\n]\n"
USED = {"Layer", "LIMIT", "fuse", "rank", "size"}


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        (FUSE, "fast=True", "fast=False, more=1", False),
        (FUSE, "    y = ", "    print(x)\n    y = ", False),
        (FUSE, "fast=True", "fast", True),
        (FUSE, "x, hook", "hook, x", True),
        (FUSE, "def ", "async def ", True),
        (FUSE, "hook(x)", "hook(x, 1)", True),
        (FUSE, "        y,\n", "", True),
        (FUSE.replace("fuse", "other"), "fast=True", "fast", False),
        (LAYER, "Use it so", "So", False),
        (LAYER, "int = 2\n", "int = 3\n    more: int = 4\n", False),
        (LAYER, "int = 2\n", "int = 2\n    more: int\n", True),
        (LAYER, "    depth", "    more: int = 0\n    depth", True),
        (LAYER, "self.rank =", "self.local =", True),
        (LAYER, "self, rank", "self, rank, world", True),
        (LAYER, "    @staticmethod\n", "", True),
        (LAYER, "        scale=1,\n", "", True),
        (LAYER, "    @static", "    @abstractmethod\n    def f(self): ...\n    @static", True),
        (LAYER.replace("Layer", "Other"), "self, rank", "self, rank, world", False),
        (LAYER.replace("Layer", "Other"), "(Base)", "", True),
        (TOP, "= 3", "= 4", False),
        (TOP, "HAVE", "TYPE_CHECKING", True),
        (TOP, ".a import", ".b import", True),
        (TOP, "'fuse',\n", "", True),
        ("from .a import *\n", "from .a import *", "", True),
        ('x = 1  # """\n' + FUSE, "fast=True", "fast", True),
    ],
)
def test_an_edit_counts_if_a_user_could_tell(text, old, new, expected):
    assert old in text
    assert bool(at_stake(text, text.replace(old, new), USED, USED)) is expected


def test_a_large_bump_finds_what_a_small_one_does(repo, tmp_path):
    def files(keyword, field, order, more):
        return {
            "core/__init__.py": "from core.ops import *\nfrom core.api import make\n",
            "core/base.py": f"class Base:\n    def __init__(self, {keyword}=1):\n        pass\n",
            "core/block.py": "from core.base import Base\nclass Block(Base):\n    pass\n",
            "core/ops.py": f"def fuse({order}):\n    return rows - cols\n",
            "core/api.py": "from core.job import Job\ndef make() -> Job:\n    return Job()\n",
            "core/job.py": f"class Job:\n    def __init__(self):\n        self.{field} = 1\n",
            "core/step.py": f"class Step:\n    def run_once(self{more}):\n        pass\n",
        }

    library = Repo(tmp_path / "library")
    idle = [{f"core/m{n}.py": f"def f({each}): pass\n" for n in range(30)} for each in "ab"]
    before = files("fast", "workers", "rows, cols", "") | {"core/gone.py": "x = 1\n"}
    old = library.commit(before | idle[0])
    small = library.commit(files("slow", "jobs", "cols, rows", ", x") | {"core/gone.py": None})
    large = library.commit(idle[1])
    app = """
        import core.gone
        from core import fuse, make
        from core.block import Block
        from core.step import Step
        def main(rows, cols):
            Block(fast=2)
            fuse(rows, cols)
            Step().run_once()
            return make().workers
    """
    repo.write({"app.py": app})
    bump(repo, old, small)
    options = {"base": repo.git("rev-parse", "HEAD^"), "submodule_sources": [library.path]}
    found = repo.review(*RULES, **options).findings
    assert sorted(each.line for each in found) == [1, 6, 7, 8, 9]
    repo.commit(pins={PATH: large})
    again = repo.review(*RULES, **options).findings
    assert [each.fingerprint for each in again] == [each.fingerprint for each in found]
