"""Each snippet is a file of one change. A line that ends in `#!` must be reported, and no other."""

import textwrap

from reviewbot.repo.edits import apply_edits
from tests.support import said
from tests.support.marked import marked_lines, two_sides

RULE = "slip"

CONDITIONS = """
    import os, random, torch
    from transformers.utils import is_peft_available
    def branches(x, y, name):
        if x > 1:  #!
            y = run(x, 1)
        else:
            y = run(x, 1)
        if x > 2:
            y = run(x, 1)
        else:
            y = run(x, 1.0)
        if x > 3:
            y = 1  # until the fused kernel is ready
        else:
            y = 1
        if x > 4:
            return False, y
        else:
            return False, y
        if x in ("a", "b"):
            pass
        elif x == "b" and y:  #!
            pass
        elif "qwen" in name.lower():
            pass
        elif "qwen3" in name.lower():  #!
            pass
        if random.random() < 0.5:
            y = 1
        elif random.random() < 0.5:
            y = 2
        return x.a is None and x.a is None  #!
    def strings(x, y):
        if x == "a" or "b":  #!
            return x == "a" and "yes"
        if "a" and "b" in x:  #!
            assert x == "a" and "it must be a"
        if x != "a" or x != "b":  #!
            return x != "a" or y != "b"
        assert x.shape == x.shape  #!
        return x != x
    def environment(settings):
        os.environ["RANK"] = 0  #!
        if os.environ.get("DEBUG", "0"):  #!
            return os.getenv("RANK") == 0  #!
        return settings.get("rank") == 0 or os.getenv("DEBUG", "")
    def is_main():
        return True
    class Worker:
        def is_ready(self): return True
        @property
        def is_idle(self): return True
        def hook(self): pass
        def run(self, tensor):
            self.hook = None
            if self.is_ready and self.is_idle and self.hook:  #!
                return torch.distributed.get_rank == 0  #!
            if not tensor.is_contiguous:  #!
                assert is_main
            return 1 if is_main else 2  #!
    BLOCK = 64 if is_peft_available() else 64
    PICK = min if BLOCK else min  #!
    assert not is_peft_available  #!
    assert torch.float32.is_floating_point
"""

STATEMENTS = """
    import pytest, torch, attrs
    from dataclasses import dataclass, field
    from typing import ClassVar
    def check(x, mock):
        assert (x, "message")  #!
        assert "no such mode"  #!
        assert ""
        x.size == 3  #!
        x.size == 4  # noqa: B015
        with pytest.raises(TypeError):
            x < 1
        if x:
            ConfigError("bad")  #!
        assert ValueError("bad")  #!
        assert x, ValueError("bad")
        assert mock.called_once_with(1)  #!
        with torch.no_grad() and torch.autocast("cuda"):  #!
            torch.no_grad()  #!
        return NotImplementedError  #!
    def rows(n):
        filled, replaced = [], []
        filled = [[]] * n  #!
        filled[0].append(1)
        replaced = [[]] * n
        replaced[0] = [1]
    class Model:
        def __init__(self, rate, size, dim):
            self.rate = rate,  #!
            self.size = (size,)  #!
            self.shape = (dim,)
            outputs = dim,
            outputs += (size,)
    @dataclass
    class Optimizer:
        lr: float = (0.1,)  #!
        betas: tuple[float, ...] = (0.9,)
        names: list = []  #!
        groups: dict = field(default={})  #!
        hooks: list = field(default_factory=[])  #!
        known: ClassVar[list] = []
    @dataclass(frozen=True)
    class Frozen:
        pass
    @dataclass
    class Config:
        optimizer: Optimizer = Optimizer()  #!
        frozen: Frozen = Frozen()
    @attrs.define
    class Lenient:
        names: list = []
"""

STRINGS = """
    import os, re
    TARGETS = ["q_proj", "k_proj" "v_proj"]  #!
    WRAPPED = ["a long sentence that "
        "goes on", "https://example.com/"
        "path"]
    FLAGS = ("--tp 2"  #!
        "--pp 4 ")
    SPACED = ("--tp 2 "
        f"{'--eval 1 ' if os else ''}"
        "--pp 4")
    def report(step, metrics, folder):
        print("at {step}")  #!
        print(f"at {step}: "
            "{len(metrics)} values")  #!
        print(f"{{step}} is {step}", "{unknown}", "${step}")
        metrics["loss/{step}"] = "%d of %d" % (step,)  #!
        re.sub("a", "b", folder, re.I)  #!
        re.sub("a", "b", folder, 1)
        return folder.rstrip(".json"), folder.rstrip("/ ")  #!
    def template(step, folder):
        prompt = "step {step}"
        log_format = f"{folder}" "{step}"
        return os.path.join(folder, "shard_{step}").format(step=1), prompt
"""

LOGS = """
    import logging, warnings
    from loguru import logger
    from loggers import shared
    log, either = logging.getLogger(__name__), None
    standard = logging.getLogger(__name__)
    wrapped = get_logger(__name__)
    def run(step, unknown):
        standard.info("step", step)  #!
        standard.info(f"step {step}", step)  #!
        standard.info("step {}", step)  #!
        standard.info("%d% done", step)  #!
        standard.info("done", flush=True)  #!
        standard.info("%d%% of %.2f", step, 1, exc_info=True)
        standard.info("100%")
        standard.info("%(step)d", {"step": step})
        logger.info("step %d", step)  #!
        shared.info("step %d", step)  #!
        logger.error("failed", exc_info=True)  #!
        logger.info("step {:d}", step)
        logger.info("step {step}", step=step)
        wrapped.info("step {}", step, main_process_only=True)
        wrapped.info("step:", step)  #!
        unknown.info("step", step)
        warnings.warn("old", "use the new")  #!
"""

OPTIONS = """
    from dataclasses import dataclass, field
    def add(parser):
        parser.add_argument("--a", help="keep 50% of it")  #!
        parser.add_argument("--b", help="keep 50%% (default %(default)s)")
        parser.add_argument("--c", help=("text",))  #!
        parser.add_argument("--d", type=bool, default=True)  #!
        parser.add_argument("--e", type=bool, action=BooleanOptionalAction)
        parser.add_argument("--f", type=list)  #!
        parser.add_argument("--g", type=bool, action="store_true")  #!
    @dataclass
    class Base:
        margin: float = 1.1
        "It adds 10%."  #!
        hidden: float = 1.1
        "It adds 10%."
    @dataclass
    class Heir(Base):
        pass
    @dataclass
    class Trainer:
        share: float = field(default=1, metadata={"help": "In %."})  #!
    @dataclass
    class Escaped:
        share: float = field(default=1, metadata={"help": "In %."})
        "It adds 10%."
"""

COMPARISONS = """
    from config import Config, Kind, Mode, Stage
    def typed(config: Config, mode: Mode):
        if config.backend == "megatorn" or config.backend == "fsdp":  #!
            return config.stage == "train"  #!
        if config.backend == "legacy":
            raise ValueError("no longer supported")
        match mode:
            case "fast" | "quick":  #!
                return config.backend == "auto" or config.kind == "x" or config.label == "y"
    def untyped(args, data_config, message):
        name = data_config["data_name"]
        if name in ("aime24", "aime25", "aime26"):  #!
            return message["data_name"] in ("aime24", "aime25", "other")
        return args.lr_style == "linear" or args.lr_style == "cosin"  #!
    def members(config: Config, text):
        if config.label == Stage.train:  #!
            return config.label == Kind.x or config.stage == Stage.train or text == Stage.train
        return config.phase == Stage.train
    def free(args):
        return args.save_style == "torch"
"""

OTHER_PARSER = """
    def convert(args):
        return args.lr_style == "wsd" and args.vocab_size > args.hidden_size
"""

SUPPORT = {
    "loggers.py": "from loguru import logger as shared\n",
    "factory.py": "def group(cls, parser, skip):\n    parser.add_argument(getsource(cls))\n",
    "careful.py": "def safe(cls, p):\n    p.add_argument(getsource(cls).replace('%', '%%'))",
    "cli.py": "from factory import group\ngroup(Heir, parser, ['hidden'])\n",
    "cli_safe.py": "from careful import safe\nsafe(Escaped, parser)\n",
    "cli_hf.py": "parser = HfArgumentParser([Trainer])\n",
    "config.py": """
        from enum import Enum
        from typing import Literal, Optional
        Mode = Literal["fast", "slow"]
        class Stage(Enum):
            train = "train"
        class Kind(str, Enum):
            x = "x"
        class Config:
            backend: Optional[Literal["fsdp", "megatron"]]
            data_name: Literal["aime24", "aime25"]
            stage: Stage
            kind: Kind
            label: str
            phase: str
            def __post_init__(self):
                self.phase = Stage(self.phase)
        def detect(config):
            config.backend = "auto"
        def add(parser):
            parser.add_argument("--lr-style", choices=["linear", "cosine"])
            parser.add_argument("--save-style")
    """,
}


def test_each_kind_and_its_near_misses(repo):
    texts = (CONDITIONS, STATEMENTS, STRINGS, LOGS, OPTIONS, COMPARISONS, OTHER_PARSER)
    files, expected = marked_lines({f"part{n}.py": text for n, text in enumerate(texts)})
    found = repo.review_change(RULE, SUPPORT, files)
    assert {(each.path, each.line) for each in found} == expected

    blockers = [each.excerpt.strip() for each in found if each.severity == "blocker"]
    assert len(blockers) == 11
    assert 'os.environ["RANK"] = 0' in blockers
    patched = {
        apply_edits(files[each.path], edits).split("\n")[each.line - 1].strip()
        for each in found
        if (edits := each.actions[0].edits)
    }
    assert patched >= {
        'raise ConfigError("bad")',
        "self.rate = rate",
        'print(f"at {step}")',
        '"It adds 10%%."',
        "return 1 if is_main() else 2",
    }


def test_untouched_code_that_the_change_makes_wrong(repo):
    library = textwrap.dedent("""
        import enum, typing
        {logger}
        class Stage(enum.Enum):
            train = 1
        class Config:
            backend: typing.Literal["fsdp", "{backend}"]
            stage: {stage}
            {decorator}
            def is_ready(self): return True
        def add(parser):
            parser.add_argument("--lr-style", choices=[
                "linear",
                "{style}",
            ])
        logger.info("%d", 1)
    """)
    before = {"backend": "mcore", "stage": "str", "decorator": "@property", "style": "cos"}
    after = {"backend": "megatron", "stage": "Stage", "decorator": "", "style": "cosine"}
    user = """
        from library import Config
        def run(config: Config, args):
            a = config.backend == "mcore"  #!
            b = config.backend == "never"
            c = config.stage == "train"  #!
            d = args.lr_style == "cos"  #!
            assert config.is_ready  #!
    """
    users, expected = marked_lines({"user.py": user})
    found = repo.review_change(
        RULE,
        users | {"library.py": library.format(logger="import logging as logger", **before)},
        {"library.py": library.format(logger="from loguru import logger", **after)},
    )
    assert {(each.path, each.line) for each in found} == expected | {("library.py", 15)}
    assert {each.origin for each in found} == {"made-stale"}


def test_a_property_becomes_a_method_or_the_reverse(repo):
    library = """
        class Mesh:
            «@property|»
            def rank(self): return 0
            «|@property»
            def size(self) -> int: return 8
            «|@property»
            def group(self): return make()
            «|@property»
            def maker(self) -> Callable: return make
            «|@property»
            def depth(self) -> int: return 8
        class Deep(Mesh):
            def depth(self): return 9
    """
    user = """
        from library import Mesh
        def a(mesh: Mesh): return mesh.rank + 1  #!
        def b(mesh: Mesh, step): return step < mesh.rank  #!
        def c(mesh: Mesh): return mesh.rank % 2  #!
        def d(mesh: Mesh): return mesh.rank == "0"  #!
        def e(mesh: Mesh): return mesh.size()  #!
        def f(mesh: Mesh): return mesh.group()  #!
        def quiet(mesh: Mesh, other, step):
            keep(mesh.rank, "%s" % mesh.rank, mesh.rank == other, mesh.rank is None)
            return mesh.maker(), mesh.group(step), mesh.depth(), other.size(), other.rank + 1
    """
    users, expected = marked_lines({"user.py": user})
    base, head = two_sides({"library.py": library})
    found = sorted(repo.review_change(RULE, base | users, head), key=lambda each: each.line)
    assert {(each.path, each.line) for each in found} == expected
    assert [each.line for each in found if each.severity == "warning"] == [5, 7]
    assert "return mesh.size\n" in apply_edits(users["user.py"], found[4].actions[0].edits)


def test_old_slips_stay_quiet_and_lint_does_not_repeat_new_ones(repo):
    old = "def check(x):\n    assert (x, 'old')\n"
    moved = "def keep(x):\n    ValueError(x)\n"
    repo.commit({"ruff.toml": "lint.select = ['F']\n", "a.py": old + moved, "b.py": "", "c.py": ""})
    repo.commit(
        {
            "a.py": old.replace("x", "y"),
            "b.py": moved + "def new(x):\n    assert (x, 'new')\n",
            "c.py": "assert (1, 'hidden')  # noqa: F631\n",
        }
    )
    report = repo.review(RULE, "lint")
    [finding] = report.findings
    assert (finding.rule, finding.path, finding.line) == (RULE, "b.py", 4)
    assert "F631" in said(finding)
    assert [each.finding.rule for each in report.waived] == [RULE]


def test_type_bool_is_a_note_where_it_does_no_harm(repo):
    def script(name, default, use):
        flag = f"p.add_argument('--{name}', type=bool, default={default})"
        return {f"{name}.py": f"{flag}\nargs = p.parse_args()\ngo({use})\n"}

    head = script("off", False, "args") | script("unread", True, "args.other")
    head |= script("on", True, "args.on") | script("whole", True, "args")
    head |= script("passed", False, "args") | {"run.sh": "python passed.py --passed False"}
    found = {each.path[:-3]: each.severity for each in repo.review_change(RULE, {}, head)}
    assert found == {"off": "note", "unread": "note"} | dict.fromkeys(
        ("on", "whole", "passed"), "warning"
    )


def test_a_dead_branch_that_is_yet_to_be_written_is_a_note(repo):
    start = "if a:\n    go()\nelif a and b:\n    "
    head = {"todo.py": start + "# TODO: compare\n    pass\n", "exempt.py": start + "pass\n"}
    found = {each.path: each.severity for each in repo.review_change(RULE, {}, head)}
    assert found == {"todo.py": "note", "exempt.py": "warning"}
