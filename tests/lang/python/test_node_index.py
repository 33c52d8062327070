"""Both indexes, against the standard library's walk."""

import ast

import pytest

from reviewbot.lang.python.module import Module
from reviewbot.lang.python.syntax import parse

SOURCE = """
import a.b as c
class K(B, metaclass=M):
    x: int = -1
    async def f[T: Bound](self, p=lambda q: q if q else 0, *, r: T):
        async for i in p:
            async with i as j:
                del j.k
        else:
            raise E(f"{p!r:{r}}") from None
try:
    from . import d
except* E as e:
    assert 0 < e <= 1
else:
    while x:
        x += [y for y in x if y]
finally:
    match x:
        case {"k": [K(z=1), *rest]} if rest:
            global g
"""
TREE = parse("a.py", SOURCE)
PARENTS = {child: node for node in ast.walk(TREE) for child in ast.iter_child_nodes(node)}
PLACED = [node for node in PARENTS if hasattr(node, "lineno")]


@pytest.mark.parametrize("kind", sorted({type(n) for n in PLACED}, key=str), ids=str)
def test_every_node_is_found_with_its_ancestors(kind):
    module = Module(SOURCE, TREE)
    assert set(module.nodes(kind)) == {node for node in PLACED if type(node) is kind}
    for node in module.nodes(kind):
        chain = [node, *module.ancestors(node)]
        assert [PARENTS[each] for each in chain[:-1]] == chain[1:]
        assert (module.parent(node), chain[-1]) == (PARENTS[node], TREE)


def test_statements_come_in_source_order():
    source = "try:\n a\nexcept E:\n b\nelse:\n if c:\n  d\n else:\n  e\nfinally:\n f\n"
    module = Module(source, parse("a.py", source))
    assert [each.value.id for each in module.nodes(ast.Expr)] == list("abdef")
