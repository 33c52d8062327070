"""`ask(x)` in `app.py` asks for the class of `x`, and the comment on its line is the answer."""

import ast

from reviewbot.lang.python.instances import instance_of
from reviewbot.lang.python.resolver import Source, resolver_of
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot

LIB = """
    import ray
    from typing import Self

    class Config: ...
    class Wide(Config): ...
    class Factory:
        def __new__(cls): return Config()
    class Lazy:
        def __get__(self, owner, kind): ...

    class Engine:
        spare: "Config | None" = None
        lazy = Lazy()
        def __init__(self, config: Config, other, given=None):
            self.config, self.pair = other
            self.kept = config
            self.late = None
            self.mixed = Config()
            self.filled = given or Config()
            self.parts = [Config() for _ in other]
        def start(self):
            self.late = Config()
            self.mixed = wrap(self.mixed)
        @property
        def view(self) -> Config: ...
        @view.setter
        def view(self, value): ...
        @classmethod
        def load(cls) -> Self: ...
        def __enter__(self): return self
        async def __aenter__(self): return self.kept
        def first(self) -> Config: ...
        async def fetch(self) -> Config: ...
        @contextmanager
        def opened(self) -> Config: ...

    class Fast(Engine):
        kept: Wide
        def restart(self):
            self.mixed = Config()
    class Quick(Engine):
        def __init__(self, kept: Wide):
            super().__init__(kept)

    def make() -> Engine: ...
    shared = Engine()
    Actor = ray.remote(Engine)
    class Store:
        @classmethod
        def remote(cls): ...
"""
APP = """
    import copy, lib, ray
    from typing import Optional, cast
    from lib import Config, Engine, Factory, Fast, make, shared

    ask(Engine())  # exactly Engine
    ask(Factory())  # unknown
    ask(make())  # Engine
    ask(shared)  # Engine
    ask(lib.shared.kept)  # Config
    ask(Fast.load())  # Fast
    ask(Engine.remote())  # exactly actor Engine
    ask(ray.remote(num_gpus=1)(Engine).options(name="a").remote())  # exactly actor Engine
    Remote = ray.remote(Engine)
    ask(Remote.remote())  # exactly actor Engine
    ask(lib.Actor.remote())  # exactly actor Engine
    ask(lib.Store.remote())  # unknown
    ask(Remote.remote().kept)  # unknown

    async def annotations(
        a: Optional["lib.Engine"], b: Engine | Config, c: list[Config], d: "ActorHandle[Engine]",
        e: "any engine", f: type[Engine], *rest: Engine,
    ):
        ask(a)  # Engine
        ask(b)  # unknown
        ask(c)  # unknown
        ask(c[0])  # Config
        ask(c[1:])  # unknown
        [ask(each) for each in c]  # Config
        ask(d)  # actor Engine
        ask(e)  # unknown
        ask(f)  # unknown
        ask(rest)  # unknown
        ask(copy.deepcopy(a))  # Engine
        ask(cast(Config, b))  # Config
        ask(a.first())  # Config
        ask(a.fetch())  # unknown
        ask(await a.fetch())  # Config
        ask(a.opened())  # unknown

    def attributes(engine: Engine, fast: Fast):
        ask(engine.config)  # unknown
        ask(engine.spare)  # Config
        ask(engine.lazy)  # unknown
        ask(engine.late)  # Config
        ask(engine.mixed)  # unknown
        ask(engine.filled)  # Config
        ask(engine.view)  # Config
        ask(fast.kept)  # Wide
        ask(fast.mixed)  # unknown
        ask(lib.Quick().kept)  # Wide
        for part in engine.parts:
            ask(part)  # Config

    def lists(n):
        layers = nn.ModuleList([Config() for _ in n])
        for at, layer in enumerate(layers):
            ask(layer)  # Config
            ask(at)  # unknown
        grown = nn.ModuleList()
        grown.append(Engine())
        ask(grown[0])  # Engine
        ask(grown[-1])  # unknown
        mixed_in = [Config()]
        mixed_in.insert(0, Engine())
        ask(mixed_in[0])  # unknown
        wrapped = [Config() for _ in n]
        wrapped[0] = other
        ask(wrapped[0])  # unknown

    def tables(n):
        layers = nn.ModuleDict({str(at): Config() for at in n})
        ask(layers["0"])  # Config
        [ask(key) for key in layers]  # unknown
        [ask(layer) for layer in layers.values()]  # Config
        for name, block in layers.items():
            ask(name)  # unknown
            ask(block)  # Config
        grown = nn.ModuleDict()
        grown["a"] = Engine()
        ask(grown["a"])  # Engine
        varied = nn.ModuleDict({"a": Engine(), "b": Config()})
        ask(varied["a"])  # unknown
        updated = nn.ModuleDict({"a": Engine()})
        updated.update(n)
        ask(updated["a"])  # unknown

    async def managers():
        with Fast() as own, Config() as unseen:
            ask(own)  # exactly Fast
            ask(unseen)  # unknown
        async with Engine() as other:
            ask(other)  # unknown

    def doubts(a: Engine, b: Engine, c: Engine, d=None, e=None):
        if isinstance(a, dict):
            ask(a)  # unknown
        b.kept = other
        ask(b.kept)  # unknown
        c = c.next
        ask(c)  # unknown
        if d is None:
            d = make()
        ask(d)  # Engine
        if other:
            e = make()
        ask(e)  # unknown
        f = Engine()
        def swap():
            nonlocal f
            f = other
        ask(f)  # unknown

    class Own:
        def method(self):
            ask(self)  # Own
        @classmethod
        def build(cls):
            ask(cls)  # unknown
            ask(cls())  # Own
    class Hooked:
        def __init_subclass__(cls):
            ask(cls)  # unknown
        @staticmethod
        def plain(self):
            ask(self)  # unknown
"""


def told(found):
    if found is None:
        return "unknown"
    return "exactly " * found.is_exact + "actor " * found.is_actor + found.cls.name


def test_what_the_code_says_of_an_object(repo):
    commit = repo.commit({"lib.py": LIB, "app.py": APP})
    with Repository(repo.path, offline=True) as repository:
        resolver = resolver_of(Snapshot.of(repository, commit))
        module = resolver.tree.module("app.py")
        asked = [each for each in module.nodes(ast.Call) if getattr(each.func, "id", "") == "ask"]
        lines = [module.lines[each.lineno - 1] for each in asked]
        answers = [instance_of(resolver, Source("app.py", module), each.args[0]) for each in asked]
    pairs = zip(lines, answers, strict=True)
    assert [f"{line.partition('#')[0]}# {told(found)}" for line, found in pairs] == lines
