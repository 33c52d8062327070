import pytest

from reviewbot.errors import Unreadable
from reviewbot.lang.data.documents import read_yaml
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot

BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def read(repo, files):
    commit = repo.commit(files)
    with Repository(repo.path, offline=True) as repository:
        return read_yaml(Snapshot.of(repository, commit), "a.yaml")


def test_yaml_merges_and_leaves_keys_and_unknown_tags_as_text(repo):
    text = "base: &b {x: 1, y: 2}\non: {<<: *b, y: true}\nz: !!python/name:os.system echo\n"
    expected = {"base": {"x": 1, "y": 2}, "on": {"x": 1, "y": True}, "z": "echo"}
    assert read(repo, {"a.yaml": text.encode("utf-16")}) == expected


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (BOMB, "aliases expanded"),
        ("&a [*a]", "aliases expanded"),
        ("[" * 50_000, "nest"),
        ("[" * 101 + "]" * 101, "100 levels"),
        ("a: [\n", "line 2"),
    ],
    ids=["bomb", "cycle", "very-deep", "deep", "invalid"],
)
def test_hostile_yaml_is_refused_with_the_cause(repo, text, reason):
    with pytest.raises(Unreadable, match=reason):
        read(repo, {"a.yaml": text})


def test_links_are_followed_inside_the_tree_only(repo):
    (repo.path / "a.yaml").symlink_to("real.yaml")
    assert read(repo, {"real.yaml": "x: 1"}) == {"x": 1}
    (repo.path / "a.yaml").unlink()
    (repo.path / "a.yaml").symlink_to("../outside.yaml")
    with pytest.raises(Unreadable, match="not a file of the repository"):
        read(repo, {"../outside.yaml": "secret: 1"})
