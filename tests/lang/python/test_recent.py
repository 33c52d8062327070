import gc
import weakref

from reviewbot.lang.python import module as modules
from reviewbot.lang.python.bindings import Reference, module_bindings
from reviewbot.lang.python.classes import linearize
from reviewbot.lang.python.fields import fields_of
from reviewbot.lang.python.module import Module
from reviewbot.lang.python.recent import Recent
from reviewbot.lang.python.resolver import resolver_of
from reviewbot.lang.python.syntax import parse
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot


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


def test_the_entry_that_was_used_longest_ago_gives_way():
    cache = Recent(3)
    assert misses(cache, [1, 2, 3, 1, 4]) == 4
    assert [key for key in "1234" if cache.get(key) is None] == ["2"]


def test_a_value_is_found_for_as_long_as_it_is_held():
    cache, held = Recent(1), Value()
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


def test_a_resolver_keeps_no_class_of_a_dropped_tree_and_finds_it_again(repo, monkeypatch):
    monkeypatch.setattr(modules, "parsed_modules", Recent(0))
    files = {"a.py": "from b import B\nclass A(B): x: int\n", "b.py": "class B: pass\n", "c.py": ""}
    commit = repo.commit(files)
    with Repository(repo.path, offline=True) as repository:
        resolver = resolver_of(Snapshot.of(repository, commit))
        for _ in range(2):
            order = linearize(resolver, resolver.lookup("c.py", Reference(0, ("a",), ("A",))))
            assert [each.name for each in order] == ["A", "B"]
            assert [each.name for each in fields_of(order[0].node)] == ["x"]
            nodes = [weakref.ref(each.node) for each in order]
            del order
            resolver.tree.module("c.py")
            assert [each() for each in nodes] == [None, None]
