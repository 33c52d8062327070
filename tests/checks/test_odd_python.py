"""Legal Python of unusual shapes, which must bring neither a crash nor a false finding."""

from reviewbot.lang.python import module
from reviewbot.lang.python.recent import Recent
from tests.support.marked import two_sides

RULES = ("broken-call", "lost-value", "misplaced-argument", "missing-attribute", "slip")
QUIET = {
    "lib.py": "def forward(x): return x\n",
    "alias.py": "«|from lib import forward as apply\napply(1)\n»",
    "ring_a.py": "from ring_b import B\nclass A(B):\n    def wake_up(self«|, tag=0»): pass\n",
    "ring_b.py": "from ring_a import A\nclass B(A):\n    def wake_up(self, **options): pass\n",
    "ring_user.py": "def f(engine): engine.wake_up(«|tag=1»)\n",
    "default.py": """«|class Outer:
        def build(self):
            class Inner:
                def __init__(self, size=self.size):
                    self.size = size
        size = 1\n»""",
    "rebound.py": """«|def f(item, items):
        if item is None:
            return [item.name for item in items]\n»""",
    "handler.py": """«|def f(error):
        if error is None:
            try:
                pass
            except OSError as error:
                return error.args\n»""",
    "case.py": """«|def f(first, items):
        if first is None:
            match items:
                case [first]:
                    return first.name\n»""",
    "decorated.py": """
        def retry(times, delay=0): pass
        @retry(1«|, delay=delay»)
        def a(): pass
        @retry(2«|, delay=delay»)
        def b(): pass
        @retry(3)
        def c(delay): return delay
    """,
    "lost_in_default.py": """
        def wait(times, delay=0): return times, delay
        def f(delay, pause=wait(«1, delay=delay|2»)): return delay, pause
    """,
    "annotated.py": """«|def f(names):
        mode: Literal["a"] = next("a" for name in names if name == "b")
        return mode\n»""",
    "unreached.py": "«|from lib import forward\ndef f():\n    return\n    forward()\n»",
    "interface.py": """
        from typing import Protocol
        class Store(Protocol):
            def put(self, key): pass
            «|def fill(self): self.put(1, 2)»
    """,
}


def test_odd_shapes_with_no_parse_kept(repo, monkeypatch):
    monkeypatch.setattr(module, "parsed_modules", Recent(0))
    for side in two_sides(QUIET | {"one_line.py": "«|def f(a): x = a.b; x = a.c\n»"}):
        repo.commit(side)
    report = repo.review(*RULES)
    assert report.not_checked == ()
    assert [each.path for each in report.findings] == ["one_line.py"]


def test_a_file_that_nests_too_deeply_costs_the_others_nothing(repo):
    same = "if {}:\n    y = run()\nelse:\n    y = run()\n"
    repo.commit()
    repo.commit({"deep.py": same.format(" + ".join("x" * 600)), "plain.py": same.format("x")})
    report = repo.review("slip")
    assert [(gap.path, gap.blocks) for gap in report.not_checked] == [("deep.py", True)]
    assert [each.path for each in report.findings] == ["plain.py"]
