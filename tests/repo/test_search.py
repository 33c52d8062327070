"""A search finds the same with either of git's engines."""

import os
import shutil

import pytest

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
