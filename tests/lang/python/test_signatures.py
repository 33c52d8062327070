"""Each call's comment lists the parameters that it binds to, and marks the required ones."""

from reviewbot.lang.python.resolver import resolver_of
from reviewbot.lang.python.signatures import signature
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot

SOURCE = """
import functools, ray, torch
from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar, NamedTuple

def timed(name):
    def decorate(fn):
        @functools.wraps(fn)
        def wrapper(*args, **kwargs):
            return fn(*args, **kwargs)
        return wrapper
    return decorate

def injects(fn):
    def wrapper(*args, **kwargs):
        return fn(*args, rank=0, **kwargs)
    return wrapper

def pops(fn):
    def wrapper(*args, **kwargs):
        kwargs.pop("quiet")
        return fn(*args, **kwargs)
    return wrapper

@ray.remote(num_gpus=1)
class Worker:
    def __init__(self, rank): pass
    @timed("step")
    def step(self, batch, lr=1): pass
    @injects
    def save(self, rank): pass
    @pops
    def load(self): pass

class Layer(torch.nn.Linear):
    def __init__(self, size): pass
    def forward(self, x): pass

class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, factor): pass

@dataclass
class Base:
    a: int
    b: int = 0
    shared: ClassVar[int] = 1

@dataclass
class Config(Base):
    b: int
    c: list = field(default_factory=list)
    _: KW_ONLY
    d: int = field(repr=False)

class Pair(NamedTuple):
    left: int
    right: int = 0

def main(layer: Layer, unknown):
    worker = Worker.options(name="w").remote()  # rank!
    worker.step.remote()  # batch! lr
    worker.step.options(num_returns=2).remote()  # batch! lr
    worker.save.remote()  # unknown
    worker.load.remote()  # unknown
    Worker()  # unknown
    ray.remote(num_cpus=1)(Layer).remote()  # size!
    layer()  # x!
    layer.forward()  # x!
    Scale.apply()  # x! factor!
    Config()  # a! b c * d!
    Pair()  # left! right
    unknown.step()  # unknown
"""


def shown(found):
    if found is None:
        return "unknown"
    positional, keywords, required, *_ = found.parameters
    rest = [each for each in keywords if each not in positional]
    names = [*positional, *["*"] * bool(rest), *rest]
    return " ".join(each + "!" * (each in required) for each in names)


def test_what_each_kind_of_callee_takes(repo):
    with Repository(repo.path, offline=True) as repository:
        resolver = resolver_of(Snapshot.of(repository, repo.commit({"a.py": SOURCE})))
        module = resolver.tree.module("a.py")
        calls = [each.value for each in module.tree.body[-1].body]
        found = [shown(signature(resolver, "a.py", module, call.func)) for call in calls]
    assert found == [module.lines[call.lineno - 1].partition("# ")[2] for call in calls]
