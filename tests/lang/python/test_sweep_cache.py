import gc
import weakref

from reviewbot.lang.python.bindings import module_bindings
from reviewbot.lang.python.module import Module
from reviewbot.lang.python.sweep_cache import SweepCache
from reviewbot.lang.python.syntax import parse


class Value:
    pass


def misses(cache, keys):
    """Ask for each key, as `read_module` does."""
    missed = 0
    for key in map(str, keys):
        if cache.get(key) is None:
            cache.put(key, Value(), 1)
            missed += 1
    return missed


def test_a_sweep_of_twice_the_capacity_finds_nearly_half():
    cache = SweepCache(100)
    assert misses(cache, range(200)) == 200
    assert 100 <= misses(cache, range(200)) <= 115


def test_an_earlier_change_does_not_keep_its_place():
    cache = SweepCache(100)
    misses(cache, [*range(100)] * 5)
    cache.forget_demand()
    assert misses(cache, [*range(100, 150)] * 3) == 50


def test_a_demoted_entry_gives_way_first():
    cache = SweepCache(20)
    misses(cache, range(20))
    cache.demote("3")
    misses(cache, ["new"])
    assert [key for key in range(20) if cache.get(str(key)) is None] == [3]


def test_a_value_is_found_for_as_long_as_it_is_held():
    cache, held = SweepCache(1), Value()
    cache.put("held", held, 1)
    misses(cache, range(3))
    assert cache.get("held") is held
    del held
    assert cache.get("held") is None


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
