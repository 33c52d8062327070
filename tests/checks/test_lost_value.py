"""Each test reviews one change, with a file for each shape."""

from textwrap import dedent, indent

from reviewbot.repo.edits import apply_edits
from tests.support import said

RULE = "lost-value"


def reported(repo, before, after):
    """The findings by the name of their file."""
    base, head = ({f"{name}.py": side[name] for name in side} for side in (before, after))
    findings = repo.review_change(RULE, base, head)
    assert len({each.path for each in findings}) == len(findings)
    return {each.path.removesuffix(".py"): each for each in findings}


def in_functions(bodies, header="def f(self, a, b):"):
    imports = "import asyncio, dataclasses, random, torch\n"
    return {name: f"{imports}{header}\n{indent(text, '    ')}\n" for name, text in bodies.items()}


def test_stores(repo):
    lost = {
        "twice": "x = 2 if a else None\nx = 2 if b else None\nuse(x)",
        "no_else": "if a:\n    x = ones()\nx = b\nuse(x)",
        "no_elif": "if a:\n    x = 1\nif b:\n    x = 2\nelse:\n    x = 3\nuse(x)",
        "field": "a.top_p = b.top_p\na.seed = 1\na.top_p = b.top_k",
        "key": "a['lr'] = b.lr\na['lr'] = b.min_lr",
        "buffers": "for v in a.buffers():\n    v = v.to(b)",
        "wrapped": "for layer in a:\n    layer = checkpoint_wrapper(layer)",
        "argument": "if b:\n    a = a / b",
        "local": "if a:\n    vocab = old()\nelse:\n    self.vocab = new()",
    }
    quiet = {
        "default": "x = 0\nx = a.size\nuse(x)",
        "default_of_branches": "x = a.n\nif b:\n    x = 1\nelse:\n    x = 2\nuse(x)",
        "taken_in": "x = a.n\nx = b or a.n\nuse(x)",
        "second_use": "h = a.heads\nuse(b)\nh = attend(b)\nuse(h)",
        "explained": "x = a.fast\nx = False  # until the kernel is fixed\nuse(x)",
        "freed": "x = a.run()\nx = None",
        "handler": "try:\n    x = a.n\n    x = b()\nexcept OSError:\n    use(x)",
        "closure": "def g(): return x\nif a:\n    x = a.n\ng()\nx = b\ng()",
        "left_loop": "for i in a:\n    if b:\n        x = i\n        break\n    x = 2\nuse(x)",
        "next_round": "x = 0\nfor i in a:\n    use(x)\n    if b:\n        x = i",
        "seen_by_a_call": "a.mode = b.mode\nrun()\na.mode = b.other",
        "other_index": "i = 0\na[i] = b.x\ni = 1\na[i] = b.y",
        "sharded": "for layer in a:\n    layer = fully_shard(layer)",
        "item_is_used": "for v in a.buffers():\n    v = v.to(b)\n    use(v)",
        "merely_unused": "n = a.shape[0]",
        "by_locals": "if a:\n    x = 1\nuse(locals())\nx = 2",
    }
    kernel = in_functions(
        {"kernel": "x = T.alloc_var(a)\nx = 7\nuse(x)"}, "@T.prim_func\ndef f(a):"
    )
    old = in_functions({"kept": lost["twice"], "origin": lost["no_else"].replace("x", "far")})
    edited = {"kept": old["kept"] + "    use(b)\n", "origin": "", "new_home": old["origin"]}
    found = reported(repo, old, in_functions(lost | quiet) | kernel | edited)
    assert found.keys() == lost.keys()
    assert "where the other sets `self.vocab`" in found["local"].summary


def test_results_that_are_thrown_away(repo):
    lost = {
        "annotated": "t: torch.Tensor = a\nt.to(b)",
        "made": "t = torch.zeros(a)\nt.cuda()",
        "gradient": "a.grad.div(b)",
        "tested": "if isinstance(a, torch.Tensor):\n    a.half()",
        "reshaped": "a.unsqueeze(0)",
        "text": "a.replace('-', '_')",
        "function": "torch.clamp(a, min=b)",
        "frozen": "dataclasses.replace(a, lr=b)",
        "dataset": "self.dataset.filter(a)",
    }
    quiet = {
        "module": "a.to(b)",
        "waits": "t = torch.zeros(a)\nt.cpu()  # wait for the stream",
        "wakes": "torch.randn(1).cuda()",
        "validates": "from omegaconf import OmegaConf\nOmegaConf.merge(a, b)",
        "file": "a.replace(b)",
        "out": "torch.clamp(a, min=0, out=b)",
        "probe": "try:\n    a.reshape(b)\nexcept RuntimeError:\n    pass",
        "own_method": "a.contiguous()\nclass Batch:\n    def contiguous(self): ...",
        "tests/test_it": "a.unsqueeze(0)",
    }
    assert reported(repo, {}, in_functions(lost | quiet)).keys() == lost.keys()


def test_missing_returns(repo):
    setter = "class A:\n    def set(self, v):\n        self.v = v\n    def go(self):\n        "
    lost = {
        "built": 'def f(a):\n    "Returns: it."\n    d = {}\n    for k in a:\n        d[k] = 1',
        "input": "def f(a):\n    d = {}\n    for k in a:\n        d[k] = a[k].cpu()\n    return a",
        "last": "def f(a) -> int:\n    n = a + 1\nprint(f(1))",
        "cached": "def f(a):\n    if a.n:\n        return a.n\n    n = a.count()",
        "wrapper": "def g() -> int:\n    return 1\ndef f() -> int:\n    g()",
        "stored": setter + "self.v = self.set(1)",
        "rebound": "def patch(m):\n    m.on = True\ndef f(m):\n    m = patch(m)\n    m.run()",
        "indexed": "def g(a):\n    a.go()\nn = g(1)[0]",
        "sorted": "def f():\n    names = [2, 1]\n    names = names.sort()\n    use(names)",
    }
    quiet = {
        "wrong_annotation": "def f(a) -> bool:\n    a.go()",
        "unwritten": "def f(a) -> list:\n    results = []",
        "in_place": "def f(a):\n d = []\n for k in a:\n  k.on = 1\n  d.append(k)\n return a",
        "no_promise": "def f(a):\n    n = a + 1",
        "generator": "def f(a) -> Iterator[int]:\n    yield 1\n    n = a + 1",
        "passed_on": setter + "result = self.set(1)\n        return result",
        "overridden": setter + "use(self.set(1))\nclass B(A):\n    def set(self, v): return [v]",
        "hook": "def hook(a):\n    pass\nuse(hook(1))",
        "decorated": "@task\ndef g(a):\n    a.go()\nuse(g(1))",
    }
    base = {"lib": "def load(p):\n    return p.read()", "user": "import lib\nuse(lib.load(1))"}
    found = reported(repo, base, lost | quiet | {"lib": "def load(p):\n    p.read()"})
    assert found.keys() == lost.keys() | {"user"}
    assert [name for name in found if found[name].severity == "blocker"] == ["indexed"]


def test_coroutines(repo):
    engine = """
        class Server:
            def resume(self): ...
        class Local(Server):
            {0}def resume(self): self.on = True
        {0}def flush(): print()
        async def ready(): return True
    """
    untouched = {
        "direct": "from engine import flush\nflush()",
        "override": "import engine\ndef f(s):\n    if isinstance(s, engine.Server): s.resume()",
    }
    lost = {
        "sleep": "asyncio.sleep(a)",
        "tested": "from engine import ready\nif ready():\n    pass",
        "indexed": "from engine import ready\nr = ready()\nuse(r[0])",
    }
    quiet = {
        "awaited": "from engine import ready\nr = ready()\nawait r",
        "gathered": "from engine import ready\nawait asyncio.gather(ready(), ready())",
        "returned": "from engine import ready\nreturn ready()",
    }
    client = "class A:\n    async def f(self): await self.{0}()\n    async def g(self): self.{0}()"
    others = {"elsewhere": client.format("llm.wake"), "ray": client.format("llm.wake.remote")}
    base = {"engine": engine.format(""), "namesake": "def f(s): s.resume()", **untouched}
    head = in_functions(lost | quiet, "async def f(a):") | others
    found = reported(repo, base, head | {"engine": engine.format("async ")})
    assert found.keys() == {*untouched, *lost, "elsewhere"}
    assert found["direct"].origin == "made-stale"
    assert "    await asyncio.sleep(a)" in apply_edits(
        head["sleep"], found["sleep"].actions[0].edits
    )


def test_parameters(repo):
    def function(name, spec, body, call="", doc=""):
        docstring = f'    """Args:\n        {doc}\n    """\n' if doc else ""
        return f"def {name}({spec}):\n{docstring}    {body}\n{name}({call})\n"

    edits = {
        "forwarded": ("seed=0", "run(seed=seed)", "run()", "seed=1"),
        "replaced": ("n", "run(groups=n)", "run(groups=ARGS.n)", "2"),
        "options": ("**extra", "run(**extra)", "run()", "top_p=1"),
        "leftover": ("fast", "run() if fast else walk()", "run()", "True"),
        "not_passed": ("seed=0", "run(seed=seed)", "run()", ""),
        "default_passed": ("seed=0", "run(seed=seed)", "run()", "seed=0"),
        "deleted": ("seed=0", "run(seed=seed)", "del seed; run()", "seed=1"),
        "remarked": ("seed=0", "run(seed=seed)", "run()  # seed is deprecated", "seed=1"),
    }
    base = {n: function(n, spec, old, call) for n, (spec, old, _, call) in edits.items()}
    head = {n: function(n, spec, new, call) for n, (spec, _, new, call) in edits.items()}
    base["renamed"], head["renamed"] = (function(n, "tag=0", "run()", "1") for n in ("old", "new"))
    override = "class A(lib.Base):\n    def save(self, tag=0):\n        {}\nx.save(tag=1)".format
    base["override"], head["override"] = override("write(tag)"), override("flush()")
    moved = (
        "class Raw:\n    def load(self, cfg): use(cfg.get('path'))\n"
        "class Moved(Raw):\n    def __init__(self, path=None): {}\nMoved(cfg['path'])"
    ).format
    base["moved"], head["moved"] = moved("use(path)"), moved("run()")
    doc = "shuffle: Whether to."
    base["added"] = function("added", "", "run()")
    base["handed_down"] = function("handed_down", "", "run()")
    head |= {
        "handed_down": function("handed_down", "group", "run()", "group"),
        "added": function("added", "shuffle=True", "run()", doc=doc),
        "offered": function("offered", "shuffle=True", "run()", "False", doc),
        "configured": function("configured", "top_p=None", "run()", "cfg.top_p"),
        "unasked": function("unasked", "shuffle=True", "run()", doc=doc),
        "copied": "def original(a, b, c, pre=0): run(a, b, c, pre)\n"
        + function("copied", "a, b, c, pre=0", "run(a, b, c)", "1, 2, 3, cfg.pre"),
        "labelled": function("labelled", "name=None", "run()", "'mlp'"),
        "computed": function("computed", "weight", "run()", "tied() if a else b"),
        "overwritten": function("overwritten", "merges=None", "merges = find()\n    run(merges)"),
        "says_so": function("says_so", "mask=None", "run()", "1", doc="mask: Unused."),
        "plain": function("plain", "index", "run()", "i"),
        "converted": function("converted", "dtype", "run()", "str(t.dtype)"),
        "registered": "@register\n" + function("registered", "mask=None", "run()", "1"),
        "interface": dedent("""
            class Dense:
                def step(self, mask=None): run(mask)
            class Sparse:
                def step(self, mask=None): run()
            Sparse().step(mask=1)
        """),
    }
    found = reported(repo, base, head)
    warnings = {"forwarded", "replaced", "options", "offered", "computed", "overwritten"}
    warnings |= {"added", "configured"}
    assert {name for name in found if found[name].severity == "warning"} == warnings
    assert found.keys() - warnings == {
        "leftover",
        "handed_down",
        "override",
        "moved",
        "unasked",
        "labelled",
        "copied",
    }


def test_a_keyword_that_a_call_loses(repo):
    def caller(name, call):
        return f"from lib import *\ndef f(x, {name}):\n    log({name})\n    {call}"

    moved = "if x:\n        "
    edits = {
        "moved": ("scale", "send(x, scale=scale)", moved + "send(x)"),
        "method": ("scale", "x.push(1, scale=scale)", moved + "x.push(1)"),
        "taken_out": ("scale", "send(x, scale=scale)", "send(x)"),
        "by_position": ("scale", "send(x, scale=scale)", moved + "send(x, scale)"),
        "splat": ("scale", "send(x, scale=scale)", moved + "send(x, **x.more)"),
        "exchanged": ("scale", "send(x, scale=scale)", moved + "send(x, group=1)"),
        "not_taken": ("timeout", "send(x, timeout=timeout)", moved + "send(x)"),
        "is_none": ("scale", "send(x, scale=scale)", "if scale is None:\n        send(x)"),
        "new_branch": (
            "scale",
            "send(x, scale=scale)",
            moved + "send(1)\n    send(2, scale=scale)",
        ),
        "mixed": ("scale", "send(x, scale=scale); send(1)", moved + "send(x); send(1)"),
        "announced": ("group", "send(x, group=group)", moved + "send(x)"),
    }
    lib = "def send(x, scale=1, group=None): ...\nclass P:\n    def push(self, x, scale=1): ..."
    repo.commit({"lib.py": lib} | {f"{n}.py": caller(k, old) for n, (k, old, _) in edits.items()})
    head = {f"{n}.py": caller(k, new) for n, (k, _, new) in edits.items()}
    repo.commit(head, "Use the default group")
    assert {each.path for each in repo.review(RULE).findings} == {"moved.py", "method.py"}


def test_a_keyword_that_all_but_one_call_get(repo):
    def callers(name, passed, last="args"):
        call = f"from lib import {name}\ndef f({{}}):\n    {name}(1{{}})".format
        texts = [*(call("args", each) for each in passed), call(last, "")]
        return {f"{name}_{number}": text for number, text in enumerate(texts)}

    same, differing = [", tag=args.tag"] * 2, [", tag=args.a", ", tag=args.b"]
    shapes = {"save": (same, "args"), "load": (differing, "args"), "drop": (same, "")}
    base = {"lib": "".join(f"def {name}(x, tag=None): ...\n" for name in shapes)}
    head = {}
    for name, (passed, last) in shapes.items():
        base |= callers(name, ["", ""], last)
        head |= callers(name, passed, last)
    base |= callers("keep", ["", ""])
    head |= callers("keep", same)
    base["lib"] += "def keep(x, tag=None): ..."
    base["keep_2"] = head["keep_2"] = "import lib\ndef f(a):\n    if a: args = a\n    lib.keep(1)"
    base |= callers("draw", ["", ""])
    head |= callers("draw", same)
    base["lib"] += "\ndef draw(x, tag=None): ..."
    head["draw_2"] += "  # needs no tag"
    found = reported(repo, base, head)
    assert found.keys() == {"save_2"}
    assert "Pass `tag=args.tag` here too" in said(found["save_2"])


def test_code_that_is_too_deep_is_admitted(repo):
    branches = "".join(f"    elif a == {number}:\n        pass\n" for number in range(600))
    repo.commit({"README.md": ""})
    repo.commit({"deep.py": f"def f(a):\n    x = a.n\n    if a:\n        pass\n{branches}"})
    assert [each.path for each in repo.review(RULE).not_checked] == ["deep.py"]


def test_the_odd_call_is_a_note_in_a_branch_that_the_author_saw(repo):
    def calls(name, last, given):
        return (
            f"def {name}(a, key=None):\n    return a, key\n"
            f"def f(a, key):\n    if a:\n        return {name}(1{given})\n"
            f"    {name}(2{given})\n{last}\n        {name}(3)\n    use(key)\n"
        )

    shapes = {"branch": "    if a is None:", "apart": "def g(a, key):\n    if a:"}
    before, after = (
        {name: calls(name, last, given) for name, last in shapes.items()}
        for given in ("", ", key=key")
    )
    found = reported(repo, before, after)
    assert {name: found[name].severity for name in found} == {"branch": "note", "apart": "warning"}


def test_a_copied_signature_may_add_parameters_of_its_own(repo):
    def module(name, shared):
        names = ", ".join(f"p{n}" if n < shared else f"{name}{n}" for n in range(12))
        return (
            f"def {name}({names}, scale=1):\n    return {names}\n"
            f"def main_{name}(cfg):\n    {name}({'1, ' * 12}scale=cfg.scale)\n"
        )

    before = {"first": module("first", 7)}
    found = reported(repo, before, {"copy": module("copy", 7), "own": module("own", 6)})
    assert {name: found[name].severity for name in found} == {"copy": "note", "own": "warning"}


def test_a_choice_that_is_made_again_is_a_note(repo):
    first = "if a:\n    x = a.one\nelse:\n    x = a.all\n"
    bodies = {
        "again": first + "if b:\n    x = a.all\nelse:\n    x = b.n\nuse(x)",
        "undone": first + "x = a.all\nuse(x)",
    }
    found = reported(repo, {}, in_functions(bodies))
    assert {name: each.severity for name, each in found.items()} == {
        "again": "note",
        "undone": "warning",
    }


def test_a_call_that_is_split_may_keep_a_keyword_in_one_branch(repo):
    header = "def start(a, size=1, plan=None): return a, size, plan\ndef f(a, size):"
    old = "start(a, size=size, plan=a.plan)"
    moved = "if a:\n    start(a, plan=a.plan)"
    before = in_functions({"split": old}, header)
    after = in_functions({"split": moved + "\nelse:\n    start(a, size=size)"}, header)
    before |= in_functions({"moved": old.replace("start", "go")}, header.replace("start", "go"))
    after |= in_functions({"moved": moved.replace("start", "go")}, header.replace("start", "go"))
    assert reported(repo, before, after).keys() == {"moved"}


def test_a_parameter_that_is_plainly_replaced_is_a_note(repo):
    def module(call, more=""):
        helper = "def options(a): return a.pop('mesh')\n"
        return f"{helper}def f(a, mesh=None{more}):\n    'mesh: the ranks'\n    {call}\n"

    after = {
        "successor": module("load(a, setup=setup)", ", setup=None"),
        "reasoned": module("load(a, mesh=None)  # this model is never sharded"),
        "looked_up": module("load(a, **options(a))"),
        "constant": module("load(a, mesh=None)"),
    }
    found = reported(repo, dict.fromkeys(after, module("load(a, mesh=mesh)")), after)
    expected = dict.fromkeys(after, "note") | {"constant": "warning"}
    assert {name: each.severity for name, each in found.items()} == expected


def test_a_keyword_that_several_calls_lose_is_a_note(repo):
    def module(name, first, second):
        start = f"def {name}(a, size=1): return a, size\n"
        return f"{start}def f(a, size):\n    {first}\ndef g(a, size):\n    {second}\n".replace(
            "@", name
        )

    kept, moved = "@(a, size=size)", "if a:\n        @(a)"
    before = {name: module(name, kept, kept) for name in ("one", "both")}
    after = {"one": module("one", moved, kept), "both": module("both", moved, "@(a)")}
    found = {name: each.severity for name, each in reported(repo, before, after).items()}
    assert found == {"one": "warning", "both": "note"}


def test_a_keyword_that_goes_with_its_value(repo):
    def module(second, call):
        start = "def build(a, group=None): return a, group\ndef f(a):\n    group = one()\n"
        return f"{start}    use(group)\n    {second}\n    {call}\n"

    before = dict.fromkeys(("gone", "kept"), module("group = two()", "build(a, group=group)"))
    after = {"gone": module("pass", "build(a.b)"), "kept": module("group = two(a)", "build(a.b)")}
    assert reported(repo, before, after).keys() == {"kept"}


def test_a_parameter_that_is_said_to_be_hard_coded(repo):
    def module(value):
        return f"def f(a, depth=1):\n    load(a, depth={value})\nf(1, depth=g())\n"

    after = {
        "said": module("1\n    # The reference hard-codes depth.\n    "),
        "silent": module("1"),
    }
    assert reported(repo, dict.fromkeys(after, module("depth")), after).keys() == {"silent"}


def test_none_is_a_good_exit_status(repo):
    uses = {"exits": "sys.exit(main())", "raises": "raise SystemExit(main())", "kept": "f(main())"}
    after = {name: f"import sys\ndef main():\n    work()\n{use}\n" for name, use in uses.items()}
    assert reported(repo, {}, after).keys() == {"kept"}


def test_a_parameter_that_went_nowhere_is_a_note(repo):
    text = (
        "def one_{0}(x, **extra):\n    return x, {1}\n"
        "def all_{0}(x, packed=False):\n    return one_{0}(x{2})\n"
        "print(all_{0}(1, packed=True))\n"
    ).format
    uses = {"idle": "extra.get('name')", "keyed": "'packed' in extra", "whole": "go(**extra)"}
    before = {name: text(name, use, ", packed=packed") for name, use in uses.items()}
    found = reported(repo, before, {name: text(name, use, "") for name, use in uses.items()})
    severities = {name: each.severity for name, each in found.items()}
    assert severities == {"idle": "note", "keyed": "warning", "whole": "warning"}


def test_an_error_code_of_a_function_that_raises_is_a_note(repo):
    text = (
        "def fetch(x):\n    if move(x):\n        raise OSError\n"
        "def run(x):\n    err = fetch(x)\n    if {}:\n        raise OSError\n"
    ).format
    found = reported(repo, {"a": ""}, {"note": text("err"), "warning": text("not err")})
    assert [(name, each.severity) for name, each in sorted(found.items())] == [
        ("note", "note"),
        ("warning", "warning"),
    ]
