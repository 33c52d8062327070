import ast

import pytest

from reviewbot.lang.python.bindings import bindings_of
from reviewbot.lang.python.module import Module
from reviewbot.lang.python.syntax import parse


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("x = 1\ndef f():\n    x = 2\n    def g():\n        use(x)", [3]),
        ("x = 1\nclass A:\n    x = 2\n    use(x)", [3]),
        ("x = 1\nclass A:\n    x = 2\n    def f(self):\n        use(x)", [1]),
        ("x = 1\nclass A:\n    x = 2\n    [use(x) for _ in y]", [1]),
        ("x = 1\nclass A:\n    x = 2\n    [x for x in use(x)]", [3]),
        ("x = 1\ndef f(x=use(x)): ...", [1]),
        ("x = 1\nlambda x=use(x): x", [1]),
        ("x = 1\nlambda x: use(x)", [2]),
        ("x = 1\n[use(x) for x in y]", [2]),
        ("[x for x in y]\nuse(x)", []),
        ("[x := each for each in y]\nuse(x)", [1]),
        ("match y:\n    case 1 if (x := 2): ...\nuse(x)", [2]),
        ("x = None\ndef f():\n    global x\n    import x\nuse(x)", [1, 4]),
        ("def f():\n    global x\nuse(x)", []),
        ("x = 1\ndef f(x):\n    def g():\n        global x\n        use(x)", [1]),
    ],
)
def test_the_lines_that_bind_a_name(source, lines):
    module = Module(source, parse("a.py", source))
    [name] = next(call.args for call in module.nodes(ast.Call))
    assert [each.node.lineno for each in bindings_of(module, name, "x")] == lines
