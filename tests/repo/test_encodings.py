"""A file means the same however an editor saved it."""

import json

import pytest
from click.testing import CliRunner

from reviewbot.cli import cli
from reviewbot.lang.data.recipes.family import descendants
from reviewbot.repo.change import open_change
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot
from tests.support import ROOT

TOPOLOGY = ROOT / "fixtures/topology/parent-raises-tp/base"
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16-le": lambda text: f"\ufeff{text}".replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
}


def test_changed_lines_are_those_of_the_text(repo):
    repo.commit({name: save("a\nb\n") for name, save in SAVED.items()})
    repo.commit({name: save("a\nb\n\u010a\n") for name, save in SAVED.items()})
    with Repository(repo.path, offline=True) as repository:
        change = open_change(repository, "HEAD~1", "HEAD")
        added = {file.path: change.added_lines(file) for file in change.files}
    assert added == {name: {3} for name in SAVED}


@pytest.mark.parametrize("name", ["a.py", "a.txt"])
def test_a_lone_return_above_the_change_counts_as_a_line(repo, name):
    repo.commit({name: b"a\rb\nc\nd\n"})
    repo.commit({name: b"a\rb\nc\ne\n"})
    with Repository(repo.path, offline=True) as repository:
        change = open_change(repository, "HEAD~1", "HEAD")
        assert change.added_lines(change.files[0]) == {4}


def test_every_heir_of_a_changed_recipe_is_found(repo):
    child = "defaults: fast.yaml\nprecision: fp8\n"
    heirs = {f"configs/{name}.yaml": save(child) for name, save in SAVED.items()}
    repo.commit(heirs | {"configs/fast.yaml": "clip: true\n"})
    with Repository(repo.path, offline=True) as repository:
        found = descendants(Snapshot.of(repository, "HEAD"), ["configs/fast.yaml"])
    assert sorted(found.paths) == sorted(heirs)


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_goldens_and_their_config(tmp_path, save):
    golden, actual = tmp_path / "golden.json", tmp_path / "actual.json"
    golden.write_bytes(save(json.dumps({"loss": {"1": 2.0}, "other": {"1": 1}}, indent=1)))
    actual.write_bytes(save(json.dumps({"loss": {"1": 2.0}, "other": {"1": 9}}, indent=1)))
    command = ["golden", "compare", str(golden), str(actual)]
    assert CliRunner().invoke(cli, command, catch_exceptions=False).exit_code == 1
    (tmp_path / "model_config.yaml").write_bytes(save("METRICS:\n- loss\n"))
    assert CliRunner().invoke(cli, command, catch_exceptions=False).exit_code == 0


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
def test_a_helper_that_only_such_a_file_names_is_in_use(repo, encoding):
    head = {"a.py": "def _hook(): ...\n", "run.yaml": "x: 1\nhook: a._hook\n".encode(encoding)}
    assert repo.review_change("dead-helper", {}, head) == ()


def test_a_quoted_size_is_admitted(repo):
    repo.commit({".reviewbot.toml": (TOPOLOGY / ".reviewbot.toml").read_bytes()})
    repo.commit({"configs/a.yaml": 'cluster: {gpus: "3"}\nparallel: {tensor: 2}\n'})
    [checked] = repo.review("topology").checked
    assert checked.details == ("some sizes are known only at run time in `configs/a.yaml`",)
