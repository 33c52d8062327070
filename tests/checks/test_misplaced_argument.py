"""A line that ends in `#!` must be reported, and no other."""

from reviewbot.repo.edits import apply_edits
from tests.support.marked import marked_lines

RULE = "misplaced-argument"

LIBRARY = """
    import torch, triton, ray
    def loss(logits, labels, mask=None, scale=1.0): pass
    def load(hf_pretrained, megatron_model): pass
    def add(x, y): pass
    def reduce(tensor, group=None, tp_group=None): pass
    def split(batch):
        return batch.tokens, batch.labels, None
    def build(metadata_path=None, tp_size=1, dropout=0, **kwargs):
        return make(**kwargs)
    def make(**options):
        return options.get("dropouts")
    def fetch(merges_file): pass
    def shift(mu, sigma, t): pass
    def in_place(e, g): return e, g
    def connect(ext, path=None): pass
    def is_under(path1, path2): pass
    def pretrain(config, provider, step_func, model=None): pass
    class Client:
        def __init__(self, timeout=1, **kwargs): pass
    class Router(Client):
        def __init__(self, timeouts=(), **kwargs): super().__init__(**kwargs)
    class Proxy(Client):
        def __init__(self, **kwargs): super().__init__(**kwargs)
    class Scatter(torch.autograd.Function):
        @staticmethod
        def forward(ctx, tensor, scatter_dim, gather_dim): pass
    class Attention(torch.nn.Module):
        def forward(self, hidden, mask=None, rotary=None): pass
    @ray.remote
    class Worker:
        def step(self, epoch, batch): pass
    @triton.jit
    def kernel(source, target): pass
"""

CALLERS = """
    from functools import partial
    from threading import Thread
    from library import *
    def swapped(logits, labels, model, pre_trained, batch):
        loss(labels, logits)  #!
        load(model, pre_trained)  #!
    def by_key(batch, scale):
        loss(batch["labels"], batch.logits)  #!
    def shifted(logits, labels, scale):
        loss(logits, labels, scale)  #!
    def relayed(logits, labels):
        partial(loss, labels, logits)  #!
    def threaded(logits, labels):
        Thread(target=loss, args=(labels, logits))  #!
    def recomputed(logits, labels, scale):
        te_checkpoint(loss, False, tracker, group, logits, labels, scale)  #!
        te_checkpoint(loss, False, tracker, group, logits, labels)
    def others(tensor, scatter_dim, gather_dim, epoch, batch, source, target):
        Scatter.apply(tensor, gather_dim, scatter_dim)  #!
        Worker.remote().step.remote(batch, epoch)  #!
        kernel[(1,)](target, source)  #!
    class Layer:
        def __init__(self):
            self.attention = Attention()
        def forward(self, hidden, rotary):
            self.attention(hidden, rotary)  #!
    def results(batch):
        labels, tokens, _ = split(batch)  #!
        tokens, labels, mask = split(batch)
    def keywords():
        build(metdata_path="a")  #!
        Proxy(timout=2)  #!
        Router(timeout=2)
        build(pp_size=2, dropouts=[0.1])
    def ignores(vocab_file, merges_file):
        read(vocab_file)
        merges_file = fetch(vocab_file)  #!
    def falls_back(vocab_file, merges_file):
        fetch(vocab_file) if merges_file is None else read(vocab_file)
    def backward(tensor, scatter_dim, gather_dim):
        Scatter.apply(tensor, gather_dim, scatter_dim)
    def symmetric(logits, labels, x, y, tp_group):
        loss(logits, labels) + loss(labels, logits)
        add(y, x)
        reduce(x, tp_group)
    def lacks_the_first(provider, step, model):
        pretrain(provider, step, model)  #!
    def by_chance(mu, sigma, path, path1, path2):
        shift(mu, 1.0, sigma)
        connect(path)
        d_g, d_e = in_place(mu, mu)
        is_under(path2, path1)
    def raises(labels):
        loss(labels)
"""


def test_what_the_names_show(repo):
    files, expected = marked_lines({"callers.py": CALLERS})
    found = repo.review_change(RULE, {"library.py": LIBRARY}, files)
    assert {(each.path, each.line) for each in found} == expected
    patched = {
        apply_edits(files[each.path], edits).split("\n")[each.line - 1].strip()
        for each in found
        if (edits := each.actions[0].edits)
    }
    assert patched >= {
        'loss(batch.logits, batch["labels"])',
        "tokens, labels, _ = split(batch)",
        'build(metadata_path="a")',
        "merges_file = fetch(merges_file)",
    }


def test_untouched_callers_of_an_altered_definition(repo):
    before = """
        import torch
        from dataclasses import dataclass
        def save(model, is_async=False): pass
        def renamed(model, is_async=False): pass
        def mended(labels, logits): pass
        def stats(): return mean, variance
        def build(checkpoint=None, **kwargs): pass
        def old(logits, labels): pass
        class Attention(torch.nn.Module):
            def forward(self, hidden, mask=None): pass
        class Policy:
            def offload_state(self, to_cpu=True): pass
        @dataclass
        class Shape:
            rows: int = 1
    """
    after = (
        before.replace("save(model,", "save(model, group=None,")
        .replace("renamed(model, is_async", "renamed(model, background")
        .replace("mended(labels, logits)", "mended(logits, labels)")
        .replace("mean, variance", "variance, mean")
        .replace("checkpoint=", "weights=")
        .replace("old(logits, labels)", "old(logits, labels, scale=1)")
        .replace("hidden, mask", "hidden, cache=None, mask")
        .replace("self, to_cpu", "self, tags=(), to_cpu")
        .replace("rows:", "batch: int = 1\n            rows:")
    )
    user = """
        from library import *
        from library import save as store
        def run(model, logits, labels, policy, layer: Attention):
            store(model, True)  #!
            save(model, is_async=True)
            renamed(model, True)
            mended(logits, labels)
            mean, variance = stats()  #!
            build(checkpoint="a")  #!
            old(labels, logits)
            checkpoint(layer, model.hidden, model.mask)  #!
            policy.offload_state(False)  #!
            Shape(8)  #!
    """
    users, expected = marked_lines({"user.py": user})
    moved = "from library import old\ndef moved(logits, labels):\n    old(labels, logits)\n"
    found = repo.review_change(
        RULE,
        users | {"library.py": before, "a.py": moved, "b.py": ""},
        {"library.py": after, "a.py": "", "b.py": moved},
    )
    assert {(each.path, each.line) for each in found} == expected
    assert {each.origin for each in found} == {"made-stale"}


def test_a_parameter_and_its_argument_are_added_together(repo):
    def side(parameters, arguments):
        start = f"from threading import Thread\ndef serve({parameters}): pass\n"
        return f"{start}def run(end, flag):\n    Thread(target=serve, args=({arguments},))\n"

    base = dict.fromkeys(("both.py", "one.py"), side("ready=None", "flag"))
    head = {
        "both.py": side("pipe, ready=None", "end, flag"),
        "one.py": side("pipe, ready=None", "flag"),
    }
    assert [each.path for each in repo.review_change(RULE, base, head)] == ["one.py"]
