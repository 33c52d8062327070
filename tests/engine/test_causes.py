"""One edit that several rules see is one item."""

from reviewbot.render.outline import topics

LIBRARY = "def build(size, depth=1):\n    return size * depth\n"
BASE = {
    "kit/__init__.py": "",
    "kit/model.py": LIBRARY,
    "use.py": "from kit.model import build\n\nbuild(1, depth=2)\n",
    "run.sh": "#!/bin/bash\nset -e\npython kit/model.py\n",
    "conf/base.yaml": "model:\n  _target_: kit.model.build\n  size: 1\n  depth: 2\n",
    "conf/child.yaml": "defaults: base.yaml\nlr: 1\n",
    "README.md": "See [the settings](conf/base.yaml).\n",
}
RULES = "broken-call", "broken-import", "config-key", "inherited-config", "missing-path"


def items(repo, head):
    repo.commit(BASE)
    repo.commit(head)
    return [(topic.summary, sorted(topic.rules)) for topic in topics(repo.review(*RULES))]


def test_a_moved_module_and_a_moved_config(repo):
    moves = {"kit/model.py": None, "kit/models.py": LIBRARY}
    moves |= {"conf/base.yaml": None, "conf/root.yaml": BASE["conf/base.yaml"]}
    assert items(repo, moves) == [
        (
            "Files still name `kit/model.py`, which this change moves to `kit/models.py`.",
            ["broken-import", "config-key", "missing-path"],
        ),
        (
            "Files still name `conf/base.yaml`, which this change moves to `conf/root.yaml`.",
            ["inherited-config", "missing-path"],
        ),
    ]


def test_a_renamed_function(repo):
    assert items(repo, {"kit/model.py": LIBRARY.replace("build", "make")}) == [
        ("`kit.model` no longer has `build`, which is still used.", ["broken-import", "config-key"])
    ]


def test_a_renamed_parameter(repo):
    [(summary, rules)] = items(repo, {"kit/model.py": LIBRARY.replace("depth", "layers")})
    assert summary == "Several calls do not fit `build`, which does not take `depth`."
    assert "config-key" in rules and len(rules) > 1
