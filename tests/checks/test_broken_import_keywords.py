"""Each test changes `lib.py` and names the callers that must be reported."""

from reviewbot.repo.edits import apply_edits

RULE = "broken-import"
IMPORTS = (
    "import abc, functools, torch\nfrom dataclasses import *\nfrom dataclasses import dataclass\n"
)


def reported(repo, before, after, callers):
    users = {f"{name}.py": text for name, text in callers.items()}
    base, head = ({"lib.py": IMPORTS + text} for text in (before, after))
    return {each.path.removesuffix(".py") for each in repo.review_change(RULE, base | users, head)}


def test_replace_of_a_lost_field(repo):
    before = "@dataclass\nclass Run:\n    lr: int = 1\n@dataclass\nclass Base:\n    lr: int = 1\n"
    heir = "@dataclass\nclass Heir(Base):\n    lr: int = 1\n"
    header = "import dataclasses\nfrom dataclasses import replace\nfrom lib import Base, Run\n"
    broken = {
        "declared": "def f(run: Run):\n    return replace(run, lr=2)",
        "built": "dataclasses.replace(Base(), lr=2)",
    }
    quiet = {
        "may_be_heir": "def f(run: Base):\n    return replace(run, lr=2)",
        "unknown": "def f(run):\n    return replace(run, lr=2)",
    }
    callers = {name: header + text for name, text in (broken | quiet).items()}
    after = before.replace("lr", "max_lr") + heir
    assert reported(repo, before + heir, after, callers) == broken.keys()


def test_a_function_loses_a_keyword(repo):
    broken = {
        "plain": "from lib import run\nrun(1, mask=2)",
        "aliased": "from lib import run as go\ngo(1, mask=2)",
        "qualified": "import lib\nlib.run(1, mask=2)",
        "starred": "from lib import *\nrun(1, mask=2)",
        "bound": "from functools import partial\nimport lib\npartial(lib.run, mask=2)",
        "second_hand": "from shim import launch\nlaunch(1, mask=2)",
        "optional": "try:\n    from lib import run\nexcept:\n    run = None\nrun(mask=2)",
    }
    quiet = {
        "shim": "import lib\nlaunch = lib.run\n",
        "shadowed": "from lib import run\ndef main(run):\n    run(mask=2)",
        "expected": "from lib import run\nwith pytest.raises(TypeError):\n    run(mask=2)",
        "asked": "from lib import run\nif 'mask' in signature(run).parameters:\n    run(mask=2)",
        "was_broken": "from lib import run\nrun(1, never=2)",
        "namesake": "from subprocess import run\nrun(mask=2)",
    }
    before, after = "def run(x, mask=None): pass", "def run(x): pass"
    assert reported(repo, before, after, broken | quiet) == broken.keys()


def test_what_a_definition_takes(repo):
    broken = {
        "explicit": "def explicit(x): pass",
        "positional": "def positional(mask, /): pass",
        "no_grad": "@torch.no_grad()\ndef no_grad(x): pass",
        "Layer": "class Layer(torch.nn.Module):\n    def __init__(self, x): pass",
        "Derived": "@dataclass\nclass Derived:\n    mask: int = field(init=False)",
        "Shared": "@dataclass\nclass Shared:\n    mask: ClassVar[int] = 1",
        "Undecorated": "@dataclass\nclass B:\n    x: int\nclass Undecorated(B):\n    mask: int",
    }
    quiet = {
        "loose": "def loose(x, **options): pass",
        "wrapped": "@adapt\ndef wrapped(x): pass",
        "twice": "if a:\n    def twice(x): pass\nelse:\n    def twice(mask): pass",
        "Foreign": "class Foreign(Elsewhere):\n    def __init__(self, x): pass",
        "Mixed": "@dataclass\nclass Mixed(Elsewhere):\n    x: int",
        "Remote": "@ray.remote\nclass Remote:\n    def __init__(self, x): pass",
        "Meta": "class Meta(metaclass=Registry):\n    def __init__(self, x): pass",
        "New": "class New:\n    def __new__(cls, **k): pass\n    def __init__(self): pass",
        "Heir": "@dataclass\nclass A:\n    mask: int\n@dataclass\nclass Heir(A):\n    x: int",
    }
    every = broken | quiet
    before = "".join(f"def {name}(**options): pass\n" for name in every)
    callers = {name: f"import lib\nlib.{name}(mask=1)" for name in every}
    assert reported(repo, before, "\n".join(every.values()), callers) == broken.keys()


def test_methods_through_self_cls_and_super(repo):
    base = (
        "class Base:\n    def __init__(self, {0}): pass\n    def step(self, {0}): pass\n"
        "    @classmethod\n    def make(cls, {0}): pass\n"
    )

    def child(name, body):
        return f"from lib import Base\nclass {name}(Base):\n    {body}\n"

    call = "def go(self): self.step(mask=1)"
    broken = {
        "own": child("A", call),
        "parent": child("B", "def step(self, mask): super().step(mask=mask)"),
        "init": child("C", "def __init__(self): super().__init__(mask=1)"),
        "factory": child("D", "@classmethod\n    def new(cls): cls(mask=1)"),
        "by_class": "from lib import Base\nBase.make(mask=1)",
        "grandchild": "from own import A\nA(mask=1)",
    }
    quiet = {
        "overridden": child("E", call),
        "overrider": "from overridden import E\nclass F(E):\n    def step(self, mask): pass",
        "replaced": child("G", "def go(self):\n        self.step = f\n        self.step(mask=1)"),
        "behind_foreign": f"from lib import Base\nclass H(Elsewhere, Base):\n    {call}",
        "static": child("I", "@staticmethod\n    def go(self): self.step(mask=1)"),
        "cooperative": child("J", "def step(self): super().step(mask=1)")
        + "class K(Base):\n    def step(self, mask): pass\nclass L(J, K): pass",
    }
    assert reported(repo, base.format("mask"), base.format("x"), broken | quiet) == broken.keys()


def test_a_caller_in_the_same_file(repo):
    source = "class A:\n    def step(self, {}): pass\n\n    def go(self): self.step(mask=1)"
    assert reported(repo, source.format("**options"), source.format("x"), {}) == {"lib"}


def test_an_import_is_pointed_at_a_namesake_without_the_keyword(repo):
    base = {"a.py": "def run(mask): pass", "b.py": "def run(): pass"}
    user = "from {} import run\n\nrun(mask=1)"
    [finding] = repo.review_change(
        RULE, base | {"app.py": user.format("a")}, {"app.py": user.format("b")}
    )
    assert (finding.line, finding.symbol) == (3, "run(mask=)")


def test_a_renamed_keyword_gets_a_diff(repo):
    user = "from lib import run\nrun(\n    1,\n    mask=mask,\n)\n"
    base = {"lib.py": "def run(x, mask): pass", "app.py": user}
    [finding] = repo.review_change(RULE, base, {"lib.py": "def run(x, keep): pass"})
    assert finding.line == 4
    assert apply_edits(user, finding.actions[0].edits) == user.replace("mask=", "keep=")


def test_an_old_call_is_not_blamed_on_a_change_that_only_makes_the_callee_clear(repo):
    clear = "@dataclass\nclass Config:\n    size: int"
    unclear = clear.replace("Config", "Config(Elsewhere)")
    assert reported(repo, unclear, clear, {"app": "import lib\nlib.Config(never=1)"}) == set()
