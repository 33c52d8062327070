"""Each test reviews one repository with a file for each shape, and names those to be reported."""

from reviewbot.repo.edits import apply_edits
from tests.support import Repo, said

RULE = "missing-attribute"
IMPORTS = (
    "import enum, ray, torch, lib\nfrom dataclasses import dataclass\n"
    "from pydantic import BaseModel\nfrom outside import Foreign\n"
)


def files(shapes):
    """`@@` stands for a name of the file's own, so that no shape excuses another."""
    return {
        f"{name}.py": IMPORTS + text.replace("@@", name.replace("/", "_")) + "\n"
        for name, text in shapes.items()
    }


def reported(repo, base, head):
    findings = repo.review_change(RULE, files(base), files(head))
    return {each.path.removesuffix(".py"): each.severity for each in findings}


def expected(blockers, warnings=()):
    return dict.fromkeys(blockers, "blocker") | dict.fromkeys(warnings, "warning")


def cls(header, *methods, init="self.size = 1"):
    lines = [f"def __init__(self, flag=None):\n{indented(init)}"] * bool(init) + list(methods)
    return f"class {header}:\n" + "".join(indented(each) + "\n" for each in lines)


def indented(text):
    return "\n".join(f"    {line}" for line in text.split("\n"))


READ = "def run(self): return self.@@_x"
LIB = (
    "@dataclass\nclass Config:\n    depth: int\n"
    + cls("Engine", "def wake(self): pass")
    + cls("Wrapper", "def unwrap(self): pass", init="self.width = self.height = 1")
)


def test_a_new_read_of_what_the_class_lacks(repo):
    blockers = {
        "own": cls("A", READ),
        "layer": cls("A(torch.nn.Module)", READ),
        "counted": cls("A", "def run(self): self.@@_x += 1"),
        "parent": cls("A(lib.Engine)", "def @@_x(self): super().@@_x()"),
        "model": cls("A(BaseModel)", READ, init=""),
        "stateless": cls("A", "def run(self): self._@@_x()", init=""),
        "built": "lib.Engine().@@_x()",
        "annotated": "def f(config: lib.Config | None): return config.@@_x",
        "chained": cls("A", "def run(self): self.e.@@_x()", init="self.e = lib.Engine()"),
        "member": "class Mode(enum.Enum):\n    FAST = 1\nMode.FAST.value, Mode.SLOW",
        "actor": "ray.remote(lib.Engine).remote().@@_x.remote()",
        "numbered": cls("A", READ, init="setattr(self, f'layer_{flag}', 1)"),
        "other_object": cls("A", READ) + "def f(args): args.@@_x = 1",
        "dispatcher": cls("Dispatcher", READ),
        "conforming": "import typing\nclass P(typing.Protocol): pass\n" + cls("A(P)", READ),
        "mocked": cls("A", READ),
        "caught_widely": "try:\n    e = lib.Engine()\n    e.@@_x()\nexcept Exception:\n    pass",
    }
    warnings = {
        "slip": cls("A(Foreign)", "def run(self): self.num_layres", init="self.num_layers = 1"),
        "namesake": "def f(config: lib.Config): return config.width",
        "mapping": "def f(config: lib.Config): return config.get('depth')",
        "remote": "def f(worker): worker.@@_x.options(name='a').remote()",
        "held": "def f(pool):\n    for w in pool.width.values(): w.@@_x.remote()",
        "sibling": cls("Base@@", READ, init="")
        + cls("A(Base@@)", init="self.@@_x = 1")
        + cls("B(Base@@)", "def go(self): self.run()"),
    }
    quiet = {
        "inherited": cls("A(torch.nn.Module)", "def run(self): self.training, self.unshard()"),
        "foreign": cls("A(Foreign)", READ),
        "decorated": "@outside.adapt\n" + cls("A", READ),
        "buffer": cls("A(torch.nn.Module)", READ, init="self.register_buffer('@@_x', None)"),
        "shaped": cls("A", READ, init="setattr(self, f'{flag}_x', 1)"),
        "computed": cls("A", READ, init="self.__dict__.update(flag)"),
        "forwarded": cls("A", READ, "def __getattr__(self, name): pass"),
        "filled": cls("A", READ, init="assign_attrs(self, flag)"),
        "borrowed": cls("A", READ, "start = Foreign.start"),
        "extras": cls("A(BaseModel, extra='allow')", READ, init=""),
        "two_phase": cls("A", READ, "def setup(self): self.@@_x, y = 1, 2"),
        "template": cls("Base@@", READ) + cls("A(Base@@)", init="self.@@_x = 1"),
        "unused_by_one": cls("Base@@", READ)
        + cls("A(Base@@)", init="self.@@_x = 1")
        + cls("B(Base@@)"),
        "joined": cls("Part@@", READ) + "class A(Part@@, Foreign): pass",
        "plugin": cls("A", READ, init=""),
        "cooperative": cls("A", "def run(self): super().run()"),
        "from_afar": cls("A", READ),
        "setter": "def f(modules):\n    for each in modules: each.from_afar_x = 1",
        "narrowed": "def f(e: lib.Engine):\n    if isinstance(e, Foreign): e.@@_x",
        "asked": "def f(e: lib.Engine):\n    if hasattr(e, '@@_x'): e.@@_x",
        "asked_another": "def f(e: lib.Engine):\n    if hasattr(e, 'y'): e.@@_x",
        "caught": "try:\n    lib.Engine().@@_x\nexcept AttributeError:\n    pass",
        "unreachable": "def f():\n    return\n    lib.Engine().@@_x",
        "protocol": "import typing\nclass P(typing.Protocol): pass\ndef f(p: P): p.@@_x",
        "factory": cls("Auto", init="raise OSError") + "def f(auto: Auto): auto.@@_x",
        "wrapped": "def f(engine: lib.Engine): engine.unwrap()",
        "loosely_typed": "def f(e: lib.Config): e.width, e.height",
        "made_base": "@dataclass\nclass Mine(lib.make_config()):\n    @@_x: int\n"
        "def f(config: lib.Config): config.@@_x",
        "filled_in": "def f(c: lib.Config): c.@@_a, c.@@_b\ndef g(c: lib.Config): c.@@_c, c.@@_d",
        "tests/failing": "def test_it():\n" + indented(cls("Fake", READ)),
        "structured": "import omegaconf\ndef f(config: lib.Config): config.pop('depth')",
        "tests/extended": "e = lib.Engine()\nextend(e)\ne.@@_x",
        "tests/stand_in": "def f(e: lib.Engine): e.@@_x",
        "tests/mocker": "from mocked import A\na = A()\na.mocked_x = 1",
        "remote_function": "outside.task.remote()\nimport outside",
        "foreign_actor": "def f(worker): worker.@@_x.remote(), worker.@@_y.remote()",
        "held_outside": "def f(llm): return [w.@@_x.remote() for w in llm.executor.ranks]",
        "taken_outside": "def f(llm):\n    w = llm.executor.ranks[0]\n    w.@@_x.remote()",
        "patch": "def run(self): return [each.@@_x.remote() for each in self.workers]",
        "extension": cls("Part@@", READ, init="") + cls("A(Part@@)", "pass", init=""),
        "was_wrong": "\n\n" + cls("Renamed", READ),
        "now_annotated": "def f(e: lib.Engine):\n    e.@@_x",
    }
    base = {"lib": LIB, "was_wrong": cls("A", READ), "now_annotated": "def f(e):\n    e.@@_x"}
    assert reported(repo, base, blockers | warnings | quiet) == expected(blockers, warnings)


def test_what_the_change_takes_from_old_readers(repo):
    def lib(config="", engine="", foreign="", base="", wrapper=""):
        return (
            f"@dataclass\nclass Config:\n    depth: int\n{indented(config)}\n"
            + cls("Engine", engine)
            + cls("Trainer(Foreign)", foreign)
            + cls("Store", "def flush(self): pass")
            + cls(f"Cache{base}")
            + cls("Proxy", wrapper)
        )

    before = lib(
        config="top_k: int\nlog_every: int",
        engine="def wake(self): pass\ndef drain_queue(self): pass\ndef reset_state(self): pass",
        foreign="def tally(self): pass\ndef save(self): super().save()\n"
        "def embeddings(self): pass\ndef __init__(self, spec):\n"
        "    super().__init__(spec)\n    self.spec = spec",
        base="(Store)",
        wrapper="def abort_all_requests(self): self.inner.abort_all_requests()",
    )
    blockers = {
        "field": "def f(c: lib.Config): c.top_k",
        "tests/field": "def f(c: lib.Config): c.top_k",
        "heir": cls("A(lib.Engine)", "def run(self): self.wake()"),
        "handle": "def f(x): x.wake.remote()",
        "dropped_base": "lib.Cache().flush()",
        "swapped": "e = lib.Engine()\ne.flush()",
    }
    warnings = {
        "foreign_heir": cls("A(lib.Trainer)", "def run(self): self.tally()"),
        "by_name": "def f(engine): engine.drain_queue()",
    }
    quiet = {
        "override": cls("A(lib.Trainer)", "def run(self): self.save()"),
        "dropped_override": cls("A(lib.Trainer)", "def run(self): self.embeddings()")
        + cls("B(Foreign)", "def embeddings(self): pass"),
        "kept_by_the_base": cls("A(lib.Trainer)", "def run(self): self.spec"),
        "tests/fake": cls("Fake", "def wake(self): pass"),
        "relayed": "def f(proxy): proxy.abort_all_requests()",
        "stranger": "def f(thing): thing.drain_queue()",
        "of_a_module": "import engine\nengine.drain_queue()",
        "still_defined": cls("A", "def reset_state(self): pass")
        + "def f(engine): engine.reset_state()",
        "flag": "parser.add_argument('--log-every')\ndef f(config): config.log_every",
    }
    base = blockers | warnings | quiet | {"lib": before, "swapped": "e = lib.Store()\ne.flush()"}
    head = {"lib": lib(), "swapped": blockers["swapped"]}
    assert reported(repo, base, head) == expected(blockers, warnings)


def test_a_finding_cites_the_host_of_a_mixin_and_words_the_error_as_python_does(repo):
    def side(name):
        return files(
            {
                "mixin": cls("Saving", "def save(self): self.vocab", init="")
                + cls("Policy(Saving)", init=f"self.{name} = 1"),
                "member": f"class Mode:\n    {name} = 1\nMode.vocab",
            }
        )

    member, mixin = map(said, repo.review_change(RULE, side("vocab"), side("words")))
    assert "type object 'Mode' has no attribute 'vocab'" in member
    assert "`Policy` defined it here" in mixin


def test_what_a_constructor_skips(repo):
    maybe = "self.on = flag\nif flag:\n    self.@@_x = 1"
    tested = "def run(self): return self.@@_x is None"
    skips = cls("Base@@", init="self.@@_x = 1") + cls("A(Base@@)", READ)
    blockers = {
        "early": cls("A", init="y = self.@@_x\nself.@@_x = 1"),
        "lazy": cls("A", "def run(self):\n    if self.@@_x is None: self.@@_x = 1"),
        "no_super": skips,
        "inherited": cls("Base@@", READ, init="self.@@_x = 1")
        + cls("A(Base@@)", "def go(self): self.run()"),
    }
    warnings = {
        "one_branch": cls("A", tested, init=maybe),
        "returns": cls(
            "A", tested, init="if not flag:\n    return\nself.@@_x = None\nif y: self.@@_x = 1"
        ),
        "inside": cls("A", init=f"{maybe}\nprint(self.@@_x)"),
        "always_run": cls("A", "def forward(self): self.@@_x", init=maybe),
        "lost_else": cls("A", tested, init=maybe),
    }
    quiet = {
        "optional_part": cls("A", READ, init=maybe),
        "same_test": cls("A", "def run(self): self.on and self.@@_x is None", init=maybe),
        "cases": cls(
            "A", tested, init="if flag == 1:\n    self.@@_x = 1\nelif flag == 2:\n    self.@@_x = 2"
        ),
        "refused": cls("A", tested, init=f"{maybe}\nassert flag"),
        "looped": cls("A", tested, init="for y in flag:\n    self.@@_x = 1"),
        "default": cls("A", tested, "@@_x = None", init=maybe),
        "later": cls("A", tested, "def setup(self): self.@@_x = 1", init=maybe),
        "second_call": cls("A", "def run(self, n):\n    if n: print(self.@@_x)\n    self.@@_x = 1"),
        "by_the_base": cls("A(Foreign)", init="self.@@_x = self.@@_x + 1"),
        "by_an_heir": cls("Base@@", init="self.@@_x = self.@@_x + 1")
        + cls("A(Base@@)", "@@_x = 1"),
        "same_line": cls("A", init="self.@@_x = 1; y = self.@@_x"),
        "never_used": cls("Base@@", READ, init="self.@@_x = 1") + cls("A(Base@@)"),
        "deferred": cls("A", init="f = lambda: self.@@_x\nself.@@_x = 1"),
        "calls_super": skips.replace("self.size = 1", "super().__init__()"),
    }
    base = {"lost_else": cls("A", tested, init=f"{maybe}\nelse:\n    self.@@_x = None")}
    assert reported(repo, base, blockers | warnings | quiet) == expected(blockers, warnings)


def test_what_a_test_has_shown_to_be_none(repo):
    blockers = {
        "inverted": "if x is not None:\n    return\nx.y",
        "otherwise": "if x is not None:\n    pass\nelse:\n    x[0]",
        "joined": "return x is None and x.y",
        "either": "return x is not None or x.y",
        "message": "assert self.x is not None, self.x.y",
        "from_itself": "if self.x is None:\n    self.x = wrap(self.x.y)",
        "lost_default": "if x is None:\n    x.y",
    }
    quiet = {
        "right": "if x is None:\n    return\nx.y",
        "given": "if x is None:\n    x = 1\n    x.y",
        "set_by_a_call": "if self.x is None:\n    self.load()\n    self.x.y",
        "maybe": "if x is None or self:\n    x.y",
        "asked_again": "if x is None:\n    if x is not None:\n        x.y",
        "next_round": "if x is None:\n    for n in self:\n        if n: x.y\n        x = n",
        "of_any_object": "if x is None:\n    x.__class__",
        "called_later": "if x is None:\n    return lambda: x.y",
    }

    def functions(bodies):
        return {name: f"def f(self, x):\n{indented(body)}" for name, body in bodies.items()}

    base = functions({"lost_default": quiet["given"]})
    assert reported(repo, base, functions(blockers | quiet)) == expected(blockers)


def test_a_rename_is_one_cause_with_a_diff_for_each_reader(repo):
    user = "import lib\ne = lib.Engine()\nprint('é', e.wake(), e.wake)\n"
    base = {"lib.py": cls("Engine", "def wake(self): pass"), "a.py": user, "b.py": user}
    head = {"lib.py": cls("Engine", "def resume(self): pass")}
    first, second = repo.review_change(RULE, base, head)
    assert first.group == second.group == "`Engine` no longer has `wake`, which is still used."
    assert apply_edits(user, first.actions[0].edits) == user.replace("wake", "resume")


def test_a_bump_takes_a_field_from_a_base(repo, tmp_path):
    core = Repo(tmp_path / "core")
    fields = "from dataclasses import dataclass\n@dataclass\nclass Base:\n    {}: int\n"
    old = core.commit({"core/__init__.py": fields.format("workers"), "pyproject.toml": ""})
    new = core.commit({"core/__init__.py": fields.format("threads")})
    app = "from core import Base\nclass Config(Base): pass\ndef f(c: Config): c.workers\n"
    modules = '[submodule "core"]\npath = vendor/core\nurl = https://example.com/core\n'
    repo.commit({"app.py": app, ".gitmodules": modules}, pins={"vendor/core": old})
    repo.commit(pins={"vendor/core": new})
    [finding] = repo.review(RULE, submodule_sources=[core.path]).findings
    assert "`Config` no longer has `workers`" in said(finding)
    assert "vendor/core" in {step.place.submodule for step in finding.evidence if step.place}


def test_an_object_may_be_of_a_twin_that_has_all_that_is_read(repo):
    text = (
        "@dataclass\nclass Linear:\n    lock: int\n"
        "@dataclass\nclass Forest:\n    {}: int\n    leaf_@@: int\n"
        "def run(state: Linear):\n    return state.lock, state.leaf_@@"
    )
    shapes = {"twin": text.format("lock"), "stranger": text.format("depth")}
    assert reported(repo, {"lib": ""}, shapes) == expected([], ["stranger"])
