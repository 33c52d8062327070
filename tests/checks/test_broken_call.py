"""`«old|new»` gives a file's two sides. A comment marks each line that must get a finding."""

import re

from reviewbot.repo.edits import apply_edits
from tests.support import said
from tests.support.marked import two_sides

RULE = "broken-call"


def check(repo, files):
    base, head = two_sides(files)
    findings = repo.review_change(RULE, base, head)
    marked = {
        (path, number, mark[1])
        for path, text in head.items()
        for number, line in enumerate(text.lstrip().split("\n"), 1)
        if (mark := re.search(r"# (blocker|warning)$", line))
    }
    assert sorted((each.path, each.line, each.severity) for each in findings) == sorted(marked)
    return findings


def each_alone(header, *bodies):
    """A file for each, since the same fault twice in a scope is one finding."""
    return {f"use_{at}.py": f"{header}\n{body}\n" for at, body in enumerate(bodies)}


LIBRARY = """
import functools, ray, torch
from dataclasses import dataclass
from typing import NamedTuple

def timed(fn):
    @functools.wraps(fn)
    def wrapper(*args, **kwargs):
        return fn(*args, **kwargs)
    return wrapper

@timed
def run(x«|, group»): pass

@injects
def hidden(x«|, group»): pass

class Engine:
    def __init__(self, model«, weights|»): pass
    def generate(self, prompt, «top_k|top_n»=1): pass
    def wake_engine(self«|, tags»): pass

@ray.remote
class Worker:
    def __init__(self«|, rank»): pass
    def step(self, batch«|, lr»): pass

class Layer(torch.nn.Module):
    def forward(self, x«|, mask»): pass

@dataclass
class Batch:
    tokens: list
    «|mask: list»

class Span(NamedTuple):
    start: int
    «end: int|»

«@dataclass|»
class Plain:
    size: int
"""


def test_untouched_calls_that_no_longer_bind(repo):
    users = each_alone(
        "import asyncio, functools, ray, threading, torch.multiprocessing as mp\nfrom lib import *",
        "run(1)  # blocker",
        "from lib import run as go\ngo(1)  # blocker",
        "Engine(1, 2)  # blocker",
        "def f(e: Engine): e.generate(1, top_k=2)  # blocker",
        "class A:\n def __init__(self, e: Engine): self.e = e\n def f(self):\n"
        "  self.e.generate(1, top_k=2)  # blocker",
        "class B(Engine):\n def __init__(self): super().__init__(1, 2)  # blocker",
        "class C(Engine): pass",
        "from use_6 import C\nC(1, 2)  # blocker",
        "w = Worker.options(name='w').remote()  # blocker\nw.step.remote(1)  # blocker",
        "class D:\n def __init__(self): self.fc = Layer()\n def f(self): self.fc(1)  # blocker",
        "ray.remote(num_gpus=1)(Engine).remote(1, 2)  # blocker",
        "def f():\n Actor = ray.remote(Engine)\n Actor.options(name='a').remote(1, 2)  # blocker",
        "def f(n):\n layers = ModuleList(Layer() for _ in n)\n for g in layers: g(1)  # blocker",
        "layers = []\nlayers.append(Layer())\nfor i, g in enumerate(layers): g(i)  # blocker",
        "from actors import Remote\nRemote.remote(1, 2)  # blocker",
        "Batch([])  # blocker",
        "Span(1, 2)  # blocker",
        "Plain(1)  # blocker",
        "functools.partial(Engine, 1, 2)  # blocker",
        "threading.Thread(target=run, args=(1,))  # blocker",
        "mp.spawn(run, nprocs=2)  # blocker",
        "asyncio.to_thread(run, 1)  # blocker",
        "def f():\n options = dict(x=1)\n run(**options)  # blocker",
        "try:\n run(1)  # blocker\nexcept Exception:\n pass",
        "def f(anything): anything.wake_engine()  # warning",
        # The rest stay quiet.
        "hidden(1)",
        "fc = Layer()\nfc.register_forward_pre_hook(add_mask)\nfc(1)",
        "run(*values)\nrun(1, **options)\nfunctools.partial(run, 1)",
        "def f():\n options = dict(x=1)\n options['group'] = 2\n run(**options)",
        "try:\n run(1)\nexcept TypeError:\n pass",
        "with pytest.raises(Exception):\n run(1)",
        "def f():\n if len(signature(run).parameters) == 1:\n  run(1)",
        "def f(run): run(1)",
        "def f(anything): anything.generate(1, top_k=2)",
        "def f(e: Engine):\n e.generate = Mock()\n e.generate(1, top_k=2)",
        "run(1, 2, 3)",
    )
    actors = "import ray\nfrom lib import Engine\nRemote = ray.remote(Engine)\n"
    check(repo, {"lib.py": LIBRARY, "actors.py": actors} | users)


def test_new_calls_that_do_not_bind(repo):
    library = """
import torch
def clip(x, /, limit, *, norm=2): pass
class Base:
    def __init__(self, size): pass
class Child(Base):
    def __init__(self, depth, **kwargs): super().__init__(**kwargs)
class Picky(Base):
    def __init__(self, **kwargs):
        kwargs.pop("depth")
        super().__init__(**kwargs)
class Actor:
    def load(self, path): pass
    def load_all(self): pass
class Host(Mixin):
    def tied(self, config): pass
"""
    users = each_alone(
        "from lib import *",
        "«|clip(1, 2, 3)  # blocker»",
        "«|clip(1, 2, limit=3)  # blocker»",
        "«|clip(x=1, limit=2)  # blocker»",
        "clip(  # blocker\n 1,\n« 2,\n|»)",
        "«|Child(1, sise=2)  # blocker\nChild(1, size=2)\nPicky(depth=1, size=2)»",
        "«|def f(actor): actor.load.remote(1, 2)  # warning»",
        "from «other|lib» import clip\n\n\nclip(1)  # blocker",
        "«|import torch\nclass Net(torch.nn.Module, Actor): pass\nNet().load_all(1)  # blocker»",
        "def «old|renamed»():\n clip(1)",
        "«def moved():\n clip()|»",
        "«|def moved():\n clip()»",
    )
    mixin = "class Mixin:\n def f(self): «pass|self.tied(1, 2)  # blocker»\n"
    files = {"lib.py": "from mixin import Mixin" + library, "mixin.py": mixin}
    files["tests/test_it.py"] = (
        "«|def test_it():\n def inner(x): pass\n def outer(): inner()\n"
        " patch(outer)\n inner(1, 2)  # blocker»"
    )
    check(repo, files | users | {"other.py": "def clip(x): pass"})


def test_results_that_do_not_fit(repo):
    library = """
import torch
from typing import NamedTuple
def split(x):
    return x, x«|, x»
def through(x):
    return split(x)
async def fetch():
    return 1, 2«|, 3»
def pairs():
    yield 1, 2«|, 3»
class Out(NamedTuple):
    a: int
    b: int
    «|c: int = 0»
def named():
    return Out(1, 2)
def flagged(x«|, extra=False»):
    «|if extra: return x, x, x»
    return x, x
def nothing():
    return None, None  # warning
def early(x):
    if x.is_empty:
        return nothing()
    return x, x«|, x»
def modal(self):
    «|if self.is_moe: return 1, 2, 3»
    return 1, 2
«async |»def flush():
    print()
«async |»def submit():
    return pool.future()
class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x«|, factor»): pass
    @staticmethod
    def backward(ctx, grad):
        return (grad,)  # blocker
"""
    users = each_alone(
        "from lib import *",
        "a, b = split(1)  # blocker",
        "a, b = through(1)  # blocker",
        "def f():\n out = split(1)  # blocker\n a, b = out",
        "async def f():\n a, b = await fetch()  # blocker",
        "for a, b in pairs(): pass  # blocker",
        "a, b = named()  # blocker",
        "«|a, b, c = flagged(1)  # blocker»",
        "a, b«|, c» = early(1)",
        "async def f(): await flush()  # blocker",
        "Scale.apply(1«|, 2»)",
        "a, *rest = split(1)\na, b = flagged(1)\n«|a, b, c = flagged(1, extra=True)»",
        "a, b = modal(dense)\n«|a, b, c = modal(sparse)»",
        "async def f(): await submit()",
        "«|def both(x):\n if x is None: return 1, 2\n return 1, 2, 3\na, b, c = both(y)»",
        "«|class A:\n def hook(self): return 1, 2\n def go(self): return self.hook()\n"
        "class B(A):\n def hook(self): return 1, 2, 3\n def f(self): a, b, c = self.go()»",
    )
    check(repo, {"lib.py": library} | users)


def test_targets_that_are_out_of_line_with_their_callers(repo):
    trainer = """
from abc import ABC, abstractmethod
class Trainer:
    def fit(self):
        self.score(1«|, prefix="eval"»)
    def score(self, x«|, prefix=""»): pass
    «|async »def train(self): pass
    def sync_grads(self«|, force=False»): pass
class Store(ABC):
    @abstractmethod
    def get(self): pass
    «|@abstractmethod»
    def copy(self): pass
def launch(provider):
    return build(provider)
def build(make):
    return make(1«|, stage=2»)
"""
    losses = """
LOSSES = {}
def register_loss(name):
    def add(fn):
        LOSSES[name] = fn
        return fn
    return add
def get_loss(name):
    return LOSSES[name]
@register_loss("ppo")
def ppo(x«|, weights=None»): pass
"""
    users = each_alone(
        "from typing import Protocol\nfrom lib import *\nfrom losses import *",
        "class A(Trainer):\n def score(self, x): pass  # warning",
        "class B(Trainer):\n def train(self): print()  # warning",
        "import asyncio\ndef f(t): «t.train()|asyncio.run(t.train())»",
        "class C(Trainer):\n def sync_grads(self): pass  # warning",
        "def f(chunk): chunk.sync_grads(«|force=True»)",
        "class Disk(Store):  # blocker\n def get(self): pass\nDisk()",
        "class Cloud(Store):  # warning\n def get(self): pass",
        "def provider(x): pass  # blocker\nlaunch(provider)",
        "@register_loss('gspo')\ndef gspo(x): pass  # warning",
        "def f(name):\n loss = get_loss(name)\n loss(1«|, weights=2»)",
        "def a(x«|, y»): pass\ndef b(x): pass  # warning\nT = {'a': a, 'b': b}\nT[key](1«|, 2»)",
        "def a(): pass\ndef b(): pass\ndef c(): pass\ndef d(): pass\n"
        "def run(hook): hook(«|1»)  # blocker\nrun(a), run(b), run(c), run(d)",
        # The rest stay quiet.
        "class Lazy:\n def go(self): print()\n«|class Eager(Lazy):\n async def go(self): pass\n"
        "async def f(eager): await eager.go()»",
        "class Cb(Protocol):\n def __call__(self, x): pass\nclass Real(Cb):\n"
        " def __call__(self, x«|, y=0»): pass\ndef f(cb: Cb): cb(1«|, y=2»)",
        "class Loss:\n def __call__(self, **kwargs): pass\nclass Plain(Loss):\n"
        " def __call__(self): pass\n«|def f(loss: Loss): loss(logits=1)»",
        "class Gen:\n def join_in(self): pass\nclass Pol:\n def join_in(self«|, peer=0»): pass\n"
        "class Both(Pol, Gen):\n def join_in(self«|, peer=0»): pass\n"
        "def f(policy): policy.join_in(«|peer=1»)",
        "class D(Trainer):\n def fit(self): pass\n def score(self, x): pass",
        "class E(Trainer):\n def score(self, x, **kwargs): pass",
        "class BaseRemote(Store): pass\nclass Half(Store): pass\n"
        "class Whole(Half):\n def get(self): pass\n def copy(self): pass",
        "import ray\nclass Policy:\n def learn(self«|, timer=0»): print()\n"
        "def f(policy: Policy): policy.learn(«|timer=1»)\n"
        "@ray.remote\nclass Worker(Policy):\n def learn(self): print()\n"
        "class Impl(Policy):\n def learn(self): print()\n@ray.remote\nclass Actor(Impl): pass",
        "def loose(x, stage=None): pass\nlaunch(loose)",
        "«|def a(x): pass\ndef b(x, y): pass\ndef f(flag):\n g = a if flag else b\n"
        " return g(1) if flag else g(1, 2)»",
    )
    fake = "from lib import *\nclass Fake(Trainer):\n def score(self, x): pass"
    check(repo, {"lib.py": trainer, "losses.py": losses, "tests/test_it.py": fake} | users)


def test_a_call_that_lacks_rays_remote(repo):
    library = """
import ray
«|@ray.remote»
def score(x): pass
@waited_for
@ray.remote
def wrapped(x): pass
@ray.remote
class Worker:
    def sleep(self): self.sleep()
"""
    users = each_alone(
        "from lib import *",
        "score(1)  # blocker",
        "«|Worker()  # blocker»",
        "w = Worker.remote()\n«|w.sleep()  # blocker»\nw.sleep.remote()",
        "«|wrapped(1)»",
    )
    files = {"lib.py": library, "tests/test_lib.py": "from lib import score\nscore(1)\n"} | users
    untouched, *_ = check(repo, files)
    assert untouched.summary == "`score` runs through Ray, but this call lacks `.remote`."


def test_a_common_method_is_sought_only_where_its_class_is_named(repo):
    crowd = {f"other_{at}.py": "config.get(" for at in range(30)}  # a parse would leave a gap
    user = "from lib import Store\ndef f(store: Store): store.get()"
    repo.commit({"lib.py": "class Store:\n def get(self): print()", "user.py": user} | crowd)
    repo.commit({"lib.py": "class Store:\n def get(self, key): print()"})
    report = repo.review(RULE)
    assert ([each.path for each in report.findings], report.not_checked) == (["user.py"], ())


def test_a_finding_gives_both_signatures_and_a_diff(repo):
    user = "from lib import scope\nscope(\n    True,\n    'bf16',\n)\n"
    base, head = two_sides({"lib.py": "def scope(on, «|*, »dtype=None): pass", "app.py": user})
    [finding] = repo.review_change(RULE, base, head)
    assert finding.summary == "`scope` takes 1 argument by position, but this call passes 2."
    assert "At the base it was `def scope(on, dtype=...)`." in said(finding)
    assert finding.origin == "made-stale"
    assert apply_edits(user, finding.actions[0].edits) == user.replace("'bf", "dtype='bf")


def test_the_advice_names_the_parameter_that_is_new(repo):
    files = {"lib.py": "def attend(«|query, »key, value): pass\nattend(1, 2)  # blocker"}
    [finding] = check(repo, files)
    assert "missing 1 required positional argument: 'value'" in said(finding)
    assert "Pass the new `query`." in said(finding)


def test_a_keyword_that_broken_import_reports_is_not_repeated(repo):
    files = {"lib.py": "def run(«mask|keep»): pass", "app.py": "import lib\nlib.run(mask=1)"}
    for side in two_sides(files):
        repo.commit(side)
    assert [each.rule for each in repo.review(RULE, "broken-import").findings] == ["broken-import"]


def test_an_override_that_no_caller_hands_over(repo):
    def case(name, built, mark):
        return f"""
            class Base:
                def {name}(self, x): raise NotImplementedError
            class Sums(Base):
                def {name}(self, x«|, strict=False»): return x
            class Game(Base):
                def {name}(self, x): return x{mark}
            def loop_{name}(env):
                return env.{name}(1«|, True»)
            def run_{name}(env):
                return loop_{name}(env=env)
            def set_up():
                return 1, Sums()
            size, first = set_up()
            run_{name}(first)
            run_{name}({built})
        """

    check(
        repo,
        {
            "never.py": case("take_step", "Sums()", ""),
            "handed.py": case("make_move", "Game()", "  # warning"),
            "unknown.py": case("play_turn", "load()", "  # warning"),
        },
    )


def test_an_override_that_the_caller_rules_out(repo):
    def asserted(name, kind, mark):
        return f"""
            class Task:
                def {name}(self, x, y): raise NotImplementedError
            class Code(Task):
                def {name}(self, x, y): return x
            «|class Web(Task):»
            «|    def {name}(self, x): return x{mark}»
            def run(task):
                assert isinstance(task, {kind})
                task.{name}(1, 2)
        """

    def kept(name, bases, mark):
        return f"""
            class Strategy:
                def {name}(self, model): raise NotImplementedError
            class Plain(Strategy):
                def {name}(self, model): return model
            class Bridged(Strategy):
                def {name}(self, «|bridge, »model): return model{mark}
            class Worker:
                def __init__(self): self.strategy: Strategy = None
                def save(self): self.strategy.{name}(1)
            class PlainWorker(Worker):
                def start(self): self.strategy = Plain()
            class Mixin:
                def save(self): self.store.save(self.model)
            class BridgedWorker({bases}):
                def start(self): self.strategy = Bridged()
        """

    def stubbed(name, taken, mark):
        return f"""
            class Base:
                def {name}(self{taken}): raise NotImplementedError
            «|class Real(Base):»
            «|    def {name}(self, path): return path{mark}»
            def run(groups):
                groups[0].{name}()
        """

    files = {
        "other.py": asserted("get_text", "Code", ""),
        "base.py": asserted("get_hint", "(Code, Task)", "  # warning"),
        "replaced.py": kept("save_model", "Mixin, Worker", ""),
        "inherited.py": kept("save_state", "Worker, Mixin", "  # warning"),
        "anything.py": stubbed("init_model", ", *args, **kwargs", ""),
        "worked.py": """
            class Base:
                def step(self, *args): raise NotImplementedError
            class Real(Base):
                def step(self): return 1, 2«|, 3  # warning»
            def run(env):
                a, b = ray.get(env.step.remote())
            import ray
        """,
        "exact.py": stubbed("init_state", "", "  # warning"),
    }
    check(repo, files)


def test_a_call_behind_an_option_that_is_refused(repo):
    def script(guard, mark=""):
        return f"""
            def connect(cfg«|, tokenizer»): pass
            class Run:
                def start(self):
                    if not self.cfg.local:
                        connect(self.cfg){mark}
            def main(cfg):
                {guard}
                Run(cfg).start()
        """

    files = {
        "raises.py": script("if not cfg.local: raise ValueError"),
        "asserts.py": script("assert cfg.local"),
        "opposite.py": script("assert not cfg.local", "  # blocker"),
        "returns.py": script("if not cfg.local: return Run(cfg).start()", "  # blocker"),
        "reset.py": script("assert cfg.local; cfg.local = False", "  # blocker"),
    }
    check(repo, files)


def test_a_possible_target_that_never_fitted_is_not_blamed(repo):
    ranges = (
        "def timed(text, time=False, level=0): print(text)\n"
        "def plain(text):{}\n    print(text)\n"
        "def pick():\n    if fast():\n        return timed\n    return plain\n"
    ).format
    use = "from {} import pick\ndef run():\n    mark = pick()\n    mark('a'{})\n".format
    files = {
        "old.py": ranges(""),
        "grown.py": use("old", ", time=True«|, level=1»"),
        "second.py": use("old", "«|, time=True»"),
        "fresh.py": ranges("  # warning"),
        "first.py": use("fresh", "«|, time=True»"),
    }
    check(repo, files)


def test_an_override_that_is_out_of_a_union_or_only_renamed(repo):
    method = "    def build_model(self, {}):\n        print(self)\n".format
    files = {
        "base.py": f"class Base:\n{method('wrap=None, group=None')}"
        "class Gpt(Base): ...\nclass Mamba(Base): ...\n",
        "narrow.py": "from base import Base\nclass Narrow(Base):\n"
        f"{method('«wrap=None, |»group=None')}",
        "renamed.py": f"from base import Base\nclass «Old|New»(Base):\n{method('wrap=None')}",
        "use.py": "from base import Gpt, Mamba\nclass Student:\n    teacher: Gpt | Mamba | None\n"
        "    def run(self):\n        self.teacher.build_model(wrap=1)\n",
        "other.py": "def run(config):\n    config.model.build_model(group=1)\n",
    }
    check(repo, files)
