import json

import pytest

from reviewbot.lang.python.module import read_module
from reviewbot.lang.python.sources import file_line, holds_python, python_text, search_python
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot


def notebook(*cells, language="python", indent=1, split=True):
    """A cell is its code, or its type and its text."""
    typed = [cell if isinstance(cell, tuple) else ("code", cell) for cell in cells]
    document = {
        "cells": [
            {
                "cell_type": kind,
                "metadata": {"source": "elsewhere"},
                "source": text.splitlines(keepends=True) if split else text,
            }
            for kind, text in typed
        ],
        "metadata": {"kernelspec": {"language": language}},
    }
    return json.dumps(document, indent=indent)


@pytest.fixture
def snapshot_of(repo):
    with Repository(repo.path, offline=True) as repository:

        def committed(files, executable=()):
            repo.write(files)
            for name in executable:
                (repo.path / name).chmod(0o755)
            return Snapshot.of(repository, repo.commit())

        yield committed


@pytest.mark.parametrize("layout", [{}, {"indent": None}, {"split": False}])
def test_each_line_of_a_notebook_is_traced_to_the_file(snapshot_of, layout):
    cells = ["import os\n\nfirst = 'é'\n", ("markdown", "prose = 1"), "", "if x:\n    last = 2"]
    head = snapshot_of({"n.ipynb": notebook(*cells, **layout)})
    module = read_module(head, "n.ipynb")
    assert "prose" not in module.source
    for name in ("os", "first", "last"):
        line = next(n for n, text in enumerate(module.lines, 1) if name in text)
        assert name in head.lines("n.ipynb")[file_line(head, "n.ipynb", line) - 1]


def test_what_is_not_python_is_left_out(snapshot_of):
    cells = [
        "%load_ext autoreload\nimport one",
        "if True:\n    !python train.py \\\n      --steps 2\n    import two",
        "files = !ls\nimport three",
        "%%time\nimport four",
        "%%bash\nimport no",
        "import no\nno Python here",
    ]
    files = {"n.ipynb": notebook(*cells), "r.ipynb": notebook("x", language="R"), "b.ipynb": "{"}
    head = snapshot_of(files)
    statements = read_module(head, "n.ipynb").import_statements()
    assert [each.names[0].name for each in statements] == ["one", "two", "three", "four"]
    assert python_text(head, "r.ipynb") == python_text(head, "b.ipynb") == ""


def test_a_script_is_known_by_its_first_line(snapshot_of):
    scripts = {
        "bin/train *": "#!/usr/bin/env python3\nload()\n",
        "bin/serve": "#!/usr/bin/env -S uv run --script\nload()\n",
        "bin/launch": "#!/bin/bash\nload\n",
    }
    head = snapshot_of(scripts | {"NOTES": "load", "a.py": "load()"}, executable=scripts)
    python = ["a.py", "bin/serve", "bin/train *"]
    assert [path for path in head.entries if holds_python(head, path)] == python
    assert search_python(head, ["load"]).paths == python
