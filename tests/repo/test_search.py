"""A search finds the same with either of git's engines, and in the unpacked Python."""

import os
import random
import shutil
from pathlib import Path

import psutil
import pytest

from reviewbot.repo import bulk
from reviewbot.repo.repository import Repository
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

WITHOUT_PCRE = """#!/bin/sh
case " $* " in *" -P "*) echo 'fatal: not compiled with USE_LIBPCRE' >&2; exit 128;; esac
exec {git} "$@"
"""


@pytest.fixture(params=["pcre", "posix"])
def engine(request, tmp_path, monkeypatch):
    if request.param == "posix":
        (tmp_path / "git").write_text(WITHOUT_PCRE.format(git=shutil.which("git")))
        (tmp_path / "git").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.usefixtures("engine")
def test_terms_that_share_a_start_or_look_like_patterns(repo):
    repo.commit({"a.py": "a\nab\nabc\nabcd\na.c\n(x)\n*args\nétape\nb\n"})
    terms = ["a", "ab", "abc", "a.c", "(x)", "*args", "étape", "absent"]
    with Repository(repo.path, offline=True) as repository:
        hits = search(Snapshot.of(repository, "HEAD"), terms)
    lines = {term: paths["a.py"] for term, paths in hits.by_term.items()}
    expected = {"a": 1, "ab": 2, "abc": 3, "a.c": 5, "(x)": 6, "*args": 7, "étape": 8}
    assert lines == {term: [line] for term, line in expected.items()}


@pytest.mark.parametrize("words", [True, False])
def test_the_unpacked_python_gives_what_git_does(repo, words):
    rng = random.Random(7)
    pieces = ["blob", "run", "def run", '"run"', "run_all", " é", "12", " ", " ", "\n", "\r\n", "."]
    files = {
        f"{folder}{number}{suffix}": "".join(rng.choices(pieces, k=rng.choice([0, 1, 60])))
        for folder in ("", "a/", "a-b/")
        for number in range(4)
        for suffix in (".py", ".sh")
    }
    repo.commit(files)
    with Repository(repo.path, offline=True) as repository:
        snapshot = Snapshot.of(repository, "HEAD")
        for terms in (["blob", "12"], ["def run", '"run"', "run"], ["run_all", "run", "é"]):
            for others in ([], ["*.sh"], ["a/*"]):
                ours, gits = (
                    search(snapshot, terms, [python, *others], words=words).by_term
                    for python in ("*.py", "*.p[y]")
                )
                assert ours and {t: [*p.items()] for t, p in ours.items()} == {
                    t: [*p.items()] for t, p in gits.items()
                }
        assert snapshot.derive(bulk.Bulk).can_find([b"run"])


def test_python_that_is_too_large_to_unpack_is_left_to_git(repo, monkeypatch):
    monkeypatch.setattr(bulk, "_MAX_BYTES", 1024)
    repo.commit({"a.py": "#\n" * 5000 + "run\n"})
    with Repository(repo.path, offline=True) as repository:
        snapshot = Snapshot.of(repository, "HEAD")
        assert search(snapshot, ["run"], ["*.py"]).of("run") == {"a.py": [5001]}
        assert not snapshot.derive(bulk.Bulk).can_find([b"run"])


def test_the_unpacked_python_goes_with_its_repository(repo):
    repo.commit({"a.py": "run\n"})
    own = psutil.Process()
    before = set(own.children())
    with Repository(repo.path, offline=True) as repository:
        snapshot = Snapshot.of(repository, "HEAD")  # which outlives it, as until a collection
        assert search(snapshot, ["run"], ["*.py"]).of("run") == {"a.py": [1]}
    held = map(os.path.realpath, Path("/dev/fd").iterdir())
    assert [path for path in held if repository.scratch.name in path] == []
    assert set(own.children()) <= before
