import ast
import textwrap

import pytest

from reviewbot.errors import Unreadable
from reviewbot.lang.python.branches import always_leaves
from reviewbot.lang.python.branches import tests_over as over
from reviewbot.lang.python.flow import Flow
from reviewbot.lang.python.module import Module, called_name
from reviewbot.lang.python.syntax import parse


def read(body):
    source = f"def f(self, a, b):\n{textwrap.indent(body, ' ')}\ndef stop(): raise Error\n"
    module = Module(source, parse("a.py", source))
    uses = [call for call in module.nodes(ast.Call) if called_name(call) == "use"]
    return module, module.functions()[0], uses


def follow(body):
    module, function, uses = read(body)
    return Flow("a.py", module, function), uses


@pytest.mark.parametrize(
    "body",
    [
        "if a: x = 1\nuse(x)",
        "if a: x = 1\nif b: use(x)",
        "if a and b: x = 1\nif a: use(x)",
        "if a: x = 1\na = g()\nif a: use(x)",
        "if a > 1: x = 1\nif a > 0: use(x)",
        "if a is not None: x = 1\nif not a: use(x)",
        "if a: x = 1\nelse: g()\nuse(x)\nassert a",
        "if a: x = 1\nif b: raise Error(use(x))",
        "try: x = g()\nexcept Error: pass\nuse(x)",
        "with suppress(Error): x = g()\nuse(x)",
        "try: g()\nexcept Error as x: pass\nuse(x)",
        "for each in a:\n use(x)\n x = 1",
        "x = 1\nif a: del x\nuse(x)",
        "x: int\nuse(x)",
        "match a:\n case 1: x = 1\n case 2: pass\nuse(x)",
    ],
)
def test_a_name_may_be_unbound(body):
    flow, [use] = follow(body)
    assert flow.unbound("x", use)


@pytest.mark.parametrize(
    "body",
    [
        "if a: x = 1\nif a and b: use(x)",
        "if a: x = 1\nb = use(x) if a else 0",
        "if a: x = 1\nnot a or use(x)",
        "if self.on(): x = 1\non = self.on()\nif on: use(x)",
        "on = a and not b\nif on: x = 1\nif not (b or not a): use(x)",
        "if a in ('p', 'q'): x = 1\nif a == 'q': use(x)",
        "if a != Mode.p: x = 1\nif a == Mode.q: use(x)",
        "if a is not None: x = 1\nif a: use(x)",
        "if a >= 1: x = 1\nif 0 < a: use(x)",
        "if len(a) > 0: x = 1\nif a: use(x)",
        "if a < b: x = 1\nelif b < a: x = 2\nelif a == b: x = 3\nuse(x)",
        "y = None\nif a: x = 1; y = g()\nif y is not None: use(x)",
        "y = g() if a else None\nif a: x = 1\nif y: use(x)",
        "if g(a): x = 1; a = h(a)\nif g(a): use(x)",
        "assert a in (1, 2)\nif a == 1: x = 1\nif a == 2: x = 2\nuse(x)",
        "if a: x = 1\nelse: sys.exit(1)\nuse(x)",
        "if a: x = 1\nelse: stop()\nuse(x)",
        "if not a: return\nif a: x = 1\nuse(x)",
        "try: x = g(); ok = True\nexcept Error: ok = False\nif ok: use(x)",
        "try: x = 1; g()\nexcept Error: use(x)",
        "try: g()\nfinally: x = 1\nuse(x)",
        "for x in a: pass\nuse(x)",
        "first = True\nfor each in a:\n if not first: use(x)\n x = 1; first = False",
        "while True:\n if g(): x = 1; break\nuse(x)",
        "if (x := g()) and use(x): pass",
        "with g() as x, use(x): pass",
        "match a:\n case 1 | None: x = 1\n case _: return\nuse(x)",
        "match a:\n case [x] if use(x): pass",
    ],
)
def test_a_name_is_surely_bound(body):
    flow, [use] = follow(body)
    assert flow.allowed(flow.when(use), use)
    assert not flow.unbound("x", use)


def test_conditions_are_the_same_or_exclusive():
    flow, uses = follow("if a == 1: use()\nif not 1 != a: use()\nif a > 1: use()\nif b: use()")
    one, same, more, other = map(flow.when, uses)
    assert one == same
    assert not one & more
    assert one & other


def test_an_attribute_as_the_function_returns():
    flow, _ = follow("self.on = a\nif not a: return\nself.x = self.y = 1")
    test = ast.parse("self.on", mode="eval").body
    assert flow.unbound("self.x")
    assert not flow.unbound("self.x") & flow.holds(test)


def test_too_many_paths_are_refused():
    names = [f"a.x{i}" for i in range(30)]
    pairs = " or ".join(f"({name} and b.{name})" for name in names)
    with pytest.raises(Unreadable, match="`f` has too many paths"):
        follow(f"if {' or '.join(names)}: pass\nif {pairs}: pass")


@pytest.mark.parametrize(
    ("body", "leaves"),
    [
        ("if a: return\nelif b: raise Error\nelse: parser.error('no')", True),
        ("if a: return\nelif b: raise Error", False),
        ("try: return g()\nexcept Error: stop()", True),
        ("try: return g()\nexcept Error: log.error('no')", False),
        ("with suppress(Error): return g()", False),
        ("while True: g()", True),
        ("response.raise_for_status()", False),
    ],
)
def test_whether_a_block_always_leaves(body, leaves):
    module, function, _ = read(body)
    assert always_leaves(module, function.body) == leaves


def test_the_tests_over_a_node():
    module, _, [use] = read("assert p\nif q: return\nif r: pass\nelif s: t or use()")
    found = [(test.node.id, test.holds) for test in over(module, use)]
    assert found == [("t", False), ("s", True), ("r", False), ("q", False), ("p", True)]
