import pytest

from reviewbot.errors import Unreadable
from reviewbot.lang.data.recipes.config import load_config
from reviewbot.lang.data.recipes.family import descendants
from reviewbot.lang.data.recipes.setting import UNKNOWN
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot


@pytest.fixture
def tree(repo):
    with Repository(repo.path, offline=True) as repository:
        yield lambda files: Snapshot.of(repository, repo.commit(files))


def test_parents_merge_in_order_and_values_keep_their_place(tree):
    snapshot = tree(
        {
            "a.yaml": "m: {x: 1, y: 1, z: 1}\ndata: {old: 1}\nl: [1, 2]\ntwice: ${mul:${m.y},2}",
            "b.yaml": "m:\n  y: 2",
            "sub/c.yaml": """
                defaults:
                  - ../a.yaml
                  - ../b.yaml
                m: {z: 3, x: '???'}
                data: {_override_: true, new: 1e-3}
                l: [3]
            """,
        }
    )
    settings = load_config(snapshot, "sub/c.yaml").settings()
    assert {key: (s.value, s.path, s.line) for key, s in settings.items()} == {
        "m.x": (1, "a.yaml", 1),
        "m.y": (2, "b.yaml", 2),
        "m.z": (3, "sub/c.yaml", 4),
        "data.new": (0.001, "sub/c.yaml", 5),
        "l": ([3], "sub/c.yaml", 6),
        "twice": (4, "a.yaml", 4),
    }
    assert [(key, s.path) for key, s in settings["twice"].inputs] == [("m.y", "b.yaml")]


def test_interpolations(tree):
    expected = {
        "${n}": 4,
        "${.near}": 5,
        "${..n}": 4,
        "${add:${mul:${n}, 2}, 1}": 9,
        "run-${n}": "run-4",
        "${l[1]}": 8,
        "${copy.k}": 1,
        "${m.${name}}": 1,
        "${oc.env:N,4}": UNKNOWN,
        "${mul:${oc.env:N},2}": UNKNOWN,
        "${div:1,0}": UNKNOWN,
        "${nowhere}": UNKNOWN,
        "${....n}": UNKNOWN,
        "${loop}": UNKNOWN,
        "${n": UNKNOWN,
        "???": UNKNOWN,
    }
    text = "n: 4\nl: [7, 8]\nm: {k: 1}\nname: k\ncopy: ${m}\nloop: ${loop}\ns:\n  near: 5\n"
    text += "".join(f"  k{at}: '{each}'\n" for at, each in enumerate(expected))
    config = load_config(tree({"a.yaml": text}), "a.yaml")
    assert {each: config.get(f"s.k{at}").value for at, each in enumerate(expected)} == expected
    assert config.get("m").value == {"k": 1}
    assert config.get("m.absent") is None


def test_references_that_multiply_or_run_deep_are_unknown(tree):
    text = "l0: [1]\nd0: 1\n"
    text += "".join(f"l{n + 1}: ['${{l{n}}}', '${{l{n}}}']\n" for n in range(40))
    text += "".join(f"d{n + 1}: ${{d{n}}}\n" for n in range(1000))
    config = load_config(tree({"a.yaml": text}), "a.yaml")
    assert config.get("l40").value is config.get("d1000").value is UNKNOWN


def test_broken_chains_are_explained(tree):
    files = {"a.yaml": "defaults: b.yaml", "b.yaml": "defaults: a.yaml"}
    snapshot = tree(files | {"c.yaml": "defaults: gone.yaml", "d.yaml": "defaults: [[db]]"})
    for path, reason in {"a.yaml": "cycle", "c.yaml": "gone.yaml", "d.yaml": "other than"}.items():
        with pytest.raises(Unreadable, match=reason):
            load_config(snapshot, path)


def test_descendants_are_found_by_path_and_not_by_name(tree):
    snapshot = tree(
        {
            "a/base.yaml": "x: 1",
            "b/base.yaml": "x: 1",
            "b/other.yaml": "defaults: base.yaml",
            "b/child.yaml": "defaults:\n# why\n- base.yaml\n- '../a/base.yaml'\nx: 2",
            "grandchild.yml": "defaults: [b/child.yaml]",
            "workflow.yml": "defaults:\n  run: a/base.yaml",
        }
    )
    assert descendants(snapshot, ["a/base.yaml"]).paths == ["b/child.yaml", "grandchild.yml"]
