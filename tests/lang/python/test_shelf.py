import gc
import weakref

from reviewbot.lang.python.bindings import module_bindings
from reviewbot.lang.python.module import Module
from reviewbot.lang.python.shelf import Shelf
from reviewbot.lang.python.syntax import parse


class Value:
    pass


def misses(shelf, keys):
    """Ask for each key, as `read_module` does."""
    missed = 0
    for key in map(str, keys):
        if shelf.get(key) is None:
            shelf.put(key, Value(), 1)
            missed += 1
    return missed


def test_a_sweep_of_twice_the_capacity_finds_nearly_half():
    shelf = Shelf(100)
    assert misses(shelf, range(200)) == 200
    assert 100 <= misses(shelf, range(200)) <= 115


def test_an_earlier_change_does_not_keep_its_place():
    shelf = Shelf(100)
    misses(shelf, [*range(100)] * 5)
    shelf.forget_demand()
    assert misses(shelf, [*range(100, 150)] * 3) == 50


def test_a_demoted_entry_gives_way_first():
    shelf = Shelf(20)
    misses(shelf, range(20))
    shelf.demote("3")
    misses(shelf, ["new"])
    assert [key for key in range(20) if shelf.get(str(key)) is None] == [3]


def test_a_value_is_found_for_as_long_as_it_is_held():
    shelf, held = Shelf(1), Value()
    shelf.put("held", held, 1)
    misses(shelf, range(3))
    assert shelf.get("held") is held
    del held
    assert shelf.get("held") is None


def test_a_tree_is_freed_with_its_module_whatever_was_derived():
    module = Module("import os", parse("a.py", "import os"))
    statement = weakref.ref(module.tree.body[0])
    gc.disable()
    try:
        assert list(module_bindings(module)) == ["os"]
        del module
        assert statement() is None
    finally:
        gc.enable()
