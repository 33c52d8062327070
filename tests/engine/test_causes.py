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


def test_each_removed_key_or_flag_is_one_item(repo):
    program = """
        import hydra
        @hydra.main(config_path=".", config_name="train")
        def main(cfg):
            print(cfg.run.epochs, cfg.run.seed, cfg.run.project)
    """
    parser = """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--steps")
        parser.add_argument("--grad-clip")
        args = parser.parse_args()
        print(args.grad_clip)
    """
    config = "run:\n  epochs: 1\n  seed: 1\n  project: a\n  tag: b\nname: ${run.project}\n"
    page = "```sh\npython main.py run.project=b\npython tool.py --grad-clip 1\n```"
    others = {"train.yaml": config, "a.md": page, "run.sh": "python main.py run.tag=c"}
    repo.commit({"main.py": program, "tool.py": parser, **others})
    repo.commit(
        {
            "train.yaml": config.replace("  project: a\n  tag: b\n", ""),
            "tool.py": parser.replace('parser.add_argument("--grad-clip")', ""),
        }
    )
    found = topics(repo.review("broken-override", "config-key", "unknown-flag"))
    assert {topic.summary: len(topic.findings) for topic in found} == {
        "The change to `project` is not carried through to every use.": 3,
        "The change to `grad_clip` is not carried through to every use.": 2,
        "This overrides `run.tag`, which `train.yaml` no longer has.": 1,
    }
