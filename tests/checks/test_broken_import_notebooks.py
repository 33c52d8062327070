"""Importers that are no `.py` file."""

from tests.lang.python.test_sources import notebook

RULE = "broken-import"
STORE = {"pkg/__init__.py": "", "pkg/store.py": "def load(path):\n    return path\n"}
RENAMED = {"pkg/store.py": "def load_state(path):\n    return path\n"}


def test_a_rename_breaks_a_notebook_and_a_script(repo):
    text = notebook(("markdown", "Uses load"), "%cd ..\nfrom pkg.store import load")
    repo.write({"train": "#!/usr/bin/env python3\nfrom pkg.store import load\n"})
    (repo.path / "train").chmod(0o755)
    in_notebook, in_script = repo.review_change(RULE, STORE | {"n.ipynb": text}, RENAMED)

    assert (in_script.path, in_script.line) == ("train", 2)
    assert in_script.actions[0].edits
    assert "import load" in text.split("\n")[in_notebook.line - 1]
    assert in_notebook.evidence[-1].place.line == in_notebook.line
    assert not in_notebook.actions[0].edits  # they would be edits of the code, not of the JSON


def test_a_notebook_may_make_what_it_imports(repo):
    cells = ["%%writefile pkg/made.py\nx = 1", "from pkg.made import x"]
    assert not repo.review_change(RULE, STORE, {"n.ipynb": notebook(*cells)})


def test_a_new_notebook_uses_what_the_change_removes(repo):
    head = RENAMED | {"n.ipynb": notebook("from pkg.store import load")}
    [finding] = repo.review_change(RULE, STORE, head)
    assert (finding.path, finding.origin) == ("n.ipynb", "introduced")
