"""What keeps a large review within its memory."""

import weakref

import pytest

from reviewbot.engine import memory
from reviewbot.repo.change import open_change
from reviewbot.repo.repository import Repository


class Fact:
    def __init__(self, _):
        self.cycle = self


@pytest.mark.parametrize(("sizes", "processes"), [([5], 4), ([6, 6], 2), ([11], 1)])
def test_more_source_gets_fewer_processes(repo, monkeypatch, sizes, processes):
    monkeypatch.setattr(memory, "_MUCH_SOURCE", 10)
    repo.commit()
    repo.commit({f"m{n}.py": "#" * (size - 1) + "\n" for n, size in enumerate(sizes)})
    with Repository(repo.path, offline=True) as repository:
        assert memory.most_processes(open_change(repository, "HEAD~1", "HEAD"), 4) == processes


def test_leftovers_go_only_once_they_are_many(repo, monkeypatch):
    monkeypatch.setattr(memory, "_ROOM", 100_000)
    repo.commit()
    with Repository(repo.path, offline=True) as repository:
        change = open_change(repository, "HEAD", "HEAD")
        leftovers, fact = memory.Leftovers(change), weakref.ref(change.head.derive(Fact))
        leftovers.trim()
        assert change.head.derive(Fact) is fact()
        fact().much = [object() for _ in range(500_000)]
        leftovers.trim()
        assert fact() is None
