"""A long file is parsed in pieces, and gives the tree that it would whole."""

import ast
import tracemalloc

import pytest

from reviewbot.errors import Malformed
from reviewbot.lang.python import syntax

FUNCTIONS = "".join(f"\n\n@mark\ndef f{number}(é):\n    return é\n" for number in range(9))


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(syntax, "_PIECE", 40)


@pytest.mark.parametrize(
    "source",
    [FUNCTIONS, f'text = """{FUNCTIONS}"""\n{FUNCTIONS}', FUNCTIONS.replace("mark\n", "mark\n\n")],
    ids=["plain", "in a string", "after a decorator"],
)
def test_the_tree_is_the_same(source):
    trees = syntax.parse("a.py", source), ast.parse(source)
    assert len({ast.dump(tree, include_attributes=True) for tree in trees}) == 1


def test_an_error_keeps_its_line():
    with pytest.raises(Malformed) as raised:
        syntax.parse("a.py", FUNCTIONS + "x = = 1\n")
    assert raised.value.line == 46


def test_a_huge_file_gives_the_same_tree_in_less_memory(monkeypatch):
    source, trees, sizes = FUNCTIONS * 50, [], []
    for huge in (len(source), 0):
        monkeypatch.setattr(syntax, "_HUGE", huge)
        tracemalloc.start()
        trees.append(syntax.parse("a.py", source))
        sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert len({ast.dump(tree, include_attributes=True) for tree in trees}) == 1
    assert sizes[1] < 0.8 * sizes[0]
