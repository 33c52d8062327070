"""Each test is one change to many recipes. A file's folder says what it must get."""

from textwrap import dedent, indent

from tests.support import said
from tests.support.marked import two_sides

RULE = "rejected-recipe"
PARSER = """\
import argparse, os, sys
import lib
p = argparse.ArgumentParser()
p.add_argument("--size", type=int, default=8)
p.add_argument("--parts", type=int)
p.add_argument("--mode", default="fast")
p.add_argument("--pack", action="store_true")
args = p.parse_args()
"""
DIVIDES = "assert args.size % args.parts == 0"
LIB = """\
KINDS = ("fast", "slow")
REGISTRY = {"fast": 1}
def register(name):
    REGISTRY[name] = 1
def check(size, parts):
    assert size % parts == 0
def round_down(args):
    args.size -= args.size % args.parts
class Trainer:
    def __init__(self, args):
        self.args = args
    def save(self):
        assert self.args.size % self.args.parts == 0
class Tuner(Trainer):
    def __init__(self, args):
        super().__init__(args)
"""


def check(repo, files):
    findings = repo.review_change(RULE, *two_sides(files))
    wanted = {
        path: path.split("/")[0]
        for path in files
        if path.startswith(("blocker/", "warning/")) and not path.endswith("train.py")
    }
    assert {each.path: each.severity for each in findings} == wanted
    return {each.path.split("/")[-1]: each for each in findings}


def programs(codes):
    """A new script for each piece of code, which gets 8 to be cut into 3."""
    files = {"lib.py": LIB}
    for name, text in codes.items():
        program = f"{name.rpartition('/')[2]}_train.py"
        files[program] = PARSER + dedent(text).replace("DIVIDES", DIVIDES)
        files[f"{name}.sh"] = f"«|python {program} --parts 3 --mode other»"
    return files


def test_checks_that_the_program_comes_to(repo):
    codes = {
        "blocker/plain": "DIVIDES",
        "blocker/guarded": "if not args.pack and (os.environ or True):\n    DIVIDES",
        "blocker/callee": "lib.check(args.size, parts=args.parts)",
        "blocker/constant": "if args.mode not in lib.KINDS:\n    p.error('bad mode')",
        "blocker/exits": "if args.parts > 2:\n    sys.exit(f'{args.parts} is too many')",
        "blocker/derived": "if args.size == 8:\n    args.size = args.parts + 1\nDIVIDES",
        "blocker/loop": "for name in ['size', 'parts']:\n    assert getattr(args, name) > 4",
        "blocker/collected": """
            def validate():
                errors = []
                if args.parts % 2:
                    errors.append("odd")
                if errors:
                    raise ValueError(errors)
            validate()
        """,
        "blocker/after_raise": "if os.environ:\n    raise OSError\nelse:\n    DIVIDES",
        "blocker/matched": "match args.mode:\n    case 'a' | 'b': pass\n    case _: raise KeyError",
        "blocker/method": "lib.Tuner(args).save()",
        "warning/later": """
            trainer = lib.Trainer(args)
            for step in range(100):
                if step % 10 == 0:
                    trainer.save()
        """,
    }
    found = check(repo, programs(codes))
    plain = found["plain.sh"]
    assert plain.summary.endswith("in `plain_train.py`, with `--parts 3` and `--size 8`.")
    assert "`--size` is `8`, by default." in said(plain)
    assert "`SystemExit: bad mode`" in said(found["constant.sh"])


def test_checks_that_it_may_not_come_to(repo):
    codes = {
        "switched_off": "if args.pack:\n    DIVIDES",
        "undecided": "if os.path.exists('a'):\n    DIVIDES",
        "returned": "def f():\n    if os.environ:\n        return\n    DIVIDES\nf()",
        "case_fits": "match args.mode:\n    case 'a' | 'other': pass\n    case _: raise KeyError",
        "case_binds": "match args.mode:\n    case str(a): pass\n    case _: raise KeyError",
        "uncalled": "def f(args):\n    DIVIDES",
        "generator": "def f():\n    DIVIDES\n    yield\nf()",
        "caught": "try:\n    DIVIDES\nexcept AssertionError:\n    pass",
        "ended": "if args.parts:\n    sys.exit(0)\nDIVIDES",
        "reassigned": "lib.round_down(args)\nDIVIDES",
        "perhaps_reassigned": "if os.environ:\n    args.size = 9\nDIVIDES",
        "reassigned_unseen": "if os.environ:\n    lib.round_down(args)\nDIVIDES",
        "through_alias": "(args if os.environ else p).size = 9\nDIVIDES",
        "by_dependency": "import dep\ndep.apply_defaults(args)\nDIVIDES",
        "by_name": "for k, v in os.environ.items():\n    setattr(args, k, v)\nDIVIDES",
        "derived_by_helper": "def add_args(args):\n    args.size = 9\nadd_args(args)\nDIVIDES",
        "other_default": "p.set_defaults(size=9)\nargs = p.parse_args()\nDIVIDES",
        "registry": "assert args.mode in lib.REGISTRY",
        "left_loop": "for n in (1, 2):\n    if os.environ:\n        break\n    DIVIDES",
    }
    start = "python train.py --parts 3"
    scripts = {
        "mended.sh": f"{start} --size 4 --size 9",
        "unseen.sh": f"{start} $MORE",
        "from_environment.sh": "python train.py --parts ${N:-3}",
        "conditional.sh": f'if [ -f a ]; then S="--size 9"; fi\n{start} $S',
        "template.sh": 'python needs.py "$@"',
    }
    scripts["placeholder.md"] = "```bash\npython named.py --mode ''\n```"
    files = {"train.py": PARSER + DIVIDES, "needs.py": PARSER + "assert args.parts is not None"}
    files |= {path: f"«|{text}»" for path, text in scripts.items()}
    files |= {
        "named.py": PARSER + "assert args.mode",
        "was_broken.sh": "python train.py --parts «3|5»",
        "from.md": "# Training\n\nAll about it.\n«```bash\npython train.py --parts 7\n```|»",
        "moved.sh": "«|python train.py --parts 7»",
    }
    check(repo, programs(codes) | files)


def test_a_new_check_meets_old_recipes(repo):
    loader = """
        import argparse
        from pydantic import BaseModel, model_validator
        class Optim(BaseModel):
            clip: float = 1.0
            warmup: int = 0
            @model_validator(mode="after")
            def check(self):
                «pass|assert self.warmup < 100, "too long"»
        class Config(BaseModel, extra="allow"):
            optim: Optim
        if __name__ == "__main__":
            p = argparse.ArgumentParser()
            p.add_argument("--config", default="recipes/base.yaml")
            args, rest = p.parse_known_args()
            cfg = load_config(args.config)
            OmegaConf.set_struct(cfg, True)
            cfg = Loader._apply_overrides_to_config(rest, cfg)
            Config(**cfg)
    """
    long = "defaults: ../recipes/base.yaml\noptim:\n  warmup: 500"
    found = check(
        repo,
        {
            "train.py": loader,
            "recipes/base.yaml": "optim: {warmup: 5}",
            "blocker/started.yaml": long,
            "warning/alone.yaml": long,
            "recipes/overridden.yaml": long,
            "run.sh": "python train.py --config blocker/started.yaml\n"
            "python train.py --config recipes/overridden.yaml optim.warmup=1",
            "blocker/override.sh": "python train.py optim.warmup=200",
        },
    )
    assert (found["started.yaml"].line, found["started.yaml"].origin) == (3, "made-stale")
    assert found["started.yaml"].group == found["override.sh"].group


def test_hydra_dataclasses_and_flags_alone(repo):
    hydra = """
        import hydra, ray
        @ray.remote
        def work(cfg):
            gpus = cfg.cluster.nodes * cfg.cluster.get("gpus", 8)
            assert gpus % cfg.tp == 0
        @hydra.main(config_path="conf", config_name="main")
        def main(cfg):
            cfg.limit = 4
            assert cfg.copy_of_limit == 4
            ray.get(work.options(num_cpus=1).remote(cfg))
        if __name__ == "__main__":
            main()
    """
    typed = """
        import sys
        from dataclasses import dataclass, field
        @dataclass
        class Batch:
            size: int = 8
            micro: int = 1
            def __post_init__(self):
                assert self.size % self.micro == 0
        @dataclass
        class Config:
            batch: Batch = field(default_factory=Batch)
        Config.from_cli(sys.argv[1:])
    """
    more = "p.add_argument('--a')\np.add_argument('--b')\nargs ="
    shared = indent(PARSER.replace("args =", more) + DIVIDES, "    ")
    flags = '"--size 8 " "--parts 3 " "--mode x " "--a 1 " "--b 2 "'
    check(
        repo,
        {
            "train.py": hydra,
            "typed.py": typed,
            "conf/main.yaml": "tp: «2|16»\ncluster: {nodes: 2}\n"
            "limit: «4|0»\ncopy_of_limit: ${limit}",
            "shared/arguments.py": f"def parse_args():\n{shared}",
            "blocker/default.sh": "python train.py cluster.nodes=1",
            "own_value.sh": "python train.py cluster.nodes=1 tp=4",
            "blocker/field.sh": "«|python typed.py batch.micro=3»",
            "warning/page.md": "«|```bash\npython train.py tp=3\n```»",
            "warning/launch.py": f"«|import tools\ntools.train({flags} + tools.more())»",
        },
    )


def test_it_yields_to_topology(repo):
    settings = """
        [rules.topology.frameworks.acme]
        sources.scripts = { kind = "shell", files = ["*.sh"], programs = ["train.py"] }
        values.parts = "--parts"
        constraints.fit = { require = "8 % parts == 0", message = "it does not divide" }
    """
    repo.commit({".reviewbot.toml": dedent(settings), "train.py": PARSER + DIVIDES})
    repo.commit({"run.sh": "python train.py --parts 3"})
    assert [each.rule for each in repo.review(RULE, "topology").findings] == ["topology"]


def test_a_program_that_is_too_long_to_follow_is_admitted(repo):
    loops = "".join(f"{' ' * n}for _ in ({'0, ' * 30}):\n" for n in range(5))
    repo.commit({"train.py": f"{PARSER}{loops}     [{'args, ' * 50}]"})
    repo.commit({"run.sh": "python train.py --parts 3"})
    assert [gap.path for gap in repo.review(RULE).not_checked] == ["train.py"]


def test_examples_that_are_cut_short_copied_or_only_links(repo):
    program = """
        import hydra
        @hydra.main(config_path="conf", config_name="main")
        def main(cfg):
            assert cfg.size % cfg.parts == 0
        if __name__ == "__main__":
            main()
    """
    link = f"`tools/train.py <https://example.com/{'long/' * 20}train.py>`_"
    check(
        repo,
        {
            "tools/train.py": program,
            "tools/conf/main.yaml": "size: 8\nparts: 3\nseed: 1\n",
            "old.rst": ".. code-block:: bash\n\n    python tools/train.py parts=5\n",
            "copy.md": "«|```bash\npython tools/train.py parts=5\n```»",
            "cut.md": "«|```bash\npython tools/train.py seed=2 \\\n  ...\n```»",
            "link.rst": f"«|Follow {link}, and set seed=2.»",
            "warning/whole.md": "«|```bash\npython tools/train.py seed=2\n```»",
            "warning/given.md": "«|```bash\npython tools/train.py parts=7 ...\n```»",
        },
    )


def test_recipes_by_position_and_by_their_neighbours(repo):
    first = """
        import sys, yaml
        from dataclasses import dataclass
        @dataclass
        class Batch:
            size: int
            parts: int
            def __post_init__(self):
                assert self.size % self.parts == 0
        raw = yaml.safe_load(open(sys.argv[1]))
        Batch(raw["size"], raw["parts"])
    """
    named = """
        import argparse
        from omegaconf import OmegaConf
        KINDS = ("a", «"b"|"c"»)
        p = argparse.ArgumentParser()
        p.add_argument("config")
        def validate(cfg):
            assert cfg.kind in KINDS
            assert OmegaConf.select(cfg, "model.depth") > 0
        validate(OmegaConf.load(p.parse_args().config))
    """
    uneven = "«|size: 8\nparts: 3»"
    files = {
        "first.py": first,
        "named.py": named,
        "a/edited.yaml": "size: 8\nparts: «2|3»",
        "a/sound.yaml": "size: 8\nparts: 2",
        "a/alike.yaml": uneven,
        "a/unlike.yaml": "«|size: 8\nparts: 3\nother: 1»",
        "b/overridden.yaml": "size: 8\nparts: 1",
        "b/alike.yaml": uneven,
        "c/kind.yaml": "kind: b",
        "c/depth.yaml": "kind: a\nmodel: {depth: «1|0»}",
        "run.sh": "python first.py a/edited.yaml\npython first.py a/sound.yaml\n"
        "python first.py b/overridden.yaml size=9\n"
        "python named.py c/kind.yaml\npython named.py c/depth.yaml",
    }
    found = {each.path: each.severity for each in repo.review_change(RULE, *two_sides(files))}
    blockers = dict.fromkeys(["a/edited.yaml", "c/kind.yaml", "c/depth.yaml"], "blocker")
    assert found == blockers | {"a/alike.yaml": "warning"}


def test_hydra_options_and_defaults_that_nothing_starts(repo):
    program = """
        import hydra
        @hydra.main(config_path="{}", config_name="{}")
        def main(cfg):
            assert cfg.engine.share < 1
        if __name__ == "__main__":
            main()
    """
    check(
        repo,
        {
            "train.py": program.format("conf", "main"),
            "alone.py": program.format("warning", "solo"),
            "conf/main.yaml": "defaults: [engine: small]",
            "conf/engine/small.yaml": "share: 0.5",
            "conf/engine/large.yaml": "share: «0.9|90»",
            "warning/solo.yaml": "engine: {share: «0.5|50»}",
            "blocker/chooses.sh": "python train.py engine=large",
            "overrides.sh": "python train.py engine=large engine.share=0.1",
        },
    )
