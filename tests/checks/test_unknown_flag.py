"""Each test is one change to many programs. `«old|new»` marks what differs between the sides."""

import re

from reviewbot.repo.edits import apply_edits
from tests.support import said
from tests.support.marked import two_sides

RULE = "unknown-flag"
OLD = "«p.add_argument('--old-cache-size')|»"


def program(*lines, parse="args = p.parse_args()", make="argparse.ArgumentParser()"):
    start = ["import argparse, sys", f"p = {make}", "p.add_argument('--steps')"]
    return "\n".join([*start, *lines, parse, ""])


def review(repo, files):
    base, head = (
        {
            path: re.sub(r"«(.*?)\|(.*?)»", side, text, flags=re.S) or None
            for path, text in files.items()
        }
        for side in (r"\1", r"\2")
    )
    return repo.review_change(RULE, {path: text for path, text in base.items() if text}, head)


def check(repo, files):
    """A file's folder says what it must get."""
    findings = review(repo, files)
    wanted = {p: p.split("/")[0] for p in files if p.startswith(("blocker/", "warning/"))}
    assert {each.path: each.severity for each in findings} == wanted
    return {each.path.split("/")[-1]: each for each in findings}


def test_a_parser_stops_taking_what_commands_pass(repo):
    old = "python train.py --steps 1 --old-cache-size 2"
    found = check(
        repo,
        {
            "train.py": program(
                OLD,
                "p.add_argument('--mode', choices=['a', «'b'|'c'»])",
                "p.add_argument('--model-path')\n«|p.add_argument('--model-type')»",
                "p.add_argument('--«warmup|warmup-steps»')",
                "p.add_argument('--fused', action=«argparse.BooleanOptionalAction|'store_true'»)",
            ),
            "need.py": program("p.add_argument('--out', '-o'«|, required=True»)"),
            "strict.py": program(parse="p.parse_«known_|»args()"),
            "lenient.py": program("«p.add_argument('--quiet')|»", parse="p.parse_known_args()"),
            "relay.py": program("«p.add_argument('--mode')|»", parse="p.parse_known_args()"),
            "clicked.py": "import click\n@click.command()\n«@click.option('--up/--down')\n|»"
            "def main(up): ...\nif __name__ == '__main__':\n    main()",
            "blocker/gone.sh": old,
            "blocker/abbreviated.sh": "python train.py --old-cache 2",
            "blocker/ambiguous.sh": "python train.py --model x",
            "blocker/negated.sh": "python train.py --no-fused",
            "blocker/choice.sh": "MODE=b\npython train.py --mode=$MODE",
            "blocker/required.sh": "python need.py --steps $N",
            "blocker/strict.sh": "python strict.py --extra",
            "blocker/click.sh": "python clicked.py --down",
            "blocker/launch.py": f"import os\nos.system({old!r})",
            "warning/page.md": f"```sh\n{old}\n```",
            "warning/at_times.sh": "[ -n $X ] && A=--old-cache-size=2\npython train.py $A",
            "warning/elsewhere.sh": f"cd $WORK; {old}",
            "warning/lenient.sh": "python lenient.py --quiet",
            "still_abbreviates.sh": "python train.py --warmup 1",
            "was_broken.sh": f"{old} --never",
            "passed_on.sh": "python relay.py --mode a",
            "has_it.sh": 'python need.py -o x; python need.py --ou=x; python need.py "$@"',
            "other_program.sh": "python /opt/tool/serve.py --old-cache-size 2 --steps 1",
            "after_the_options.sh": "python train.py -- --old-cache-size",
            "CHANGELOG.md": f"`{old}`",
            "docs/2025-01-10-run.md": f"`{old}`",
            "guide.md": f"```sh\n# Before\n{old}\n```",
            "tests/test_cli.py": f"def test():\n    with raises(Error):\n        run({old!r})",
        },
    )
    assert found["gone.sh"].group == found["click.sh"].group
    assert found["choice.sh"].line == 1
    assert "The choices are `a` and `c`" in said(found["choice.sh"])
    assert found["ambiguous.sh"].actions[0].edits[0].new == "python train.py --model-path x"
    assert "lacks `--out`" in found["required.sh"].summary


def test_a_new_command_does_not_fit_its_parser(repo):
    strict = {
        "plain": program(),
        "helper": program("from lib.flags import add_flags", "p = add_flags(p)"),
        "method": program("import lib.flags", "lib.flags.Engine.add_cli_args(p)"),
        "provider": "from lib.flags import add_flags, start\nstart(add_flags if x else None)",
        "looped": program("for name in ('a_b', 'c'):\n    p.add_argument('--' + name)"),
        "parents": program("q = argparse.ArgumentParser(parents=[p])", parse="q.parse_args()"),
        "two_steps": program("p.parse_known_args()"),
        "exits": program(
            "def main(argv=None):\n    p.parse_args(argv)", parse="raise Exit(main())"
        ),
    }
    open_ = {
        "lenient": program(parse="p.parse_known_args()"),
        "asked_to_be": "from lib.flags import start as parse\nparse(lenient=True)",
        "dependency": program("import deepspeed", "deepspeed.add_config_arguments(p)"),
        "computed": program("for name in sys.names:\n    p.add_argument(f'--{name}')"),
        "remainder": program("p.add_argument('rest', nargs=argparse.REMAINDER)"),
        "own_argv": program("sys.argv.remove('--stpes')"),
        "custom": "import vllm\n" + program(make="vllm.FlexibleArgumentParser()"),
        "decorated": program("def flag(f):\n    p.add_argument(f.name)", "@flag\ndef a(): ..."),
        "subcommand": program("p.add_subparsers().add_parser('a').add_argument('--stpes')"),
        "twice": program("def flag(n):\n    p.add_argument(n)", "flag('--a')", "flag('--stpes')"),
        "hydra": "import hydra\n@hydra.main()\ndef main(cfg): ...\nmain()",
    }
    library = """
        import argparse
        def add_flags(parser):
            parser.add_argument_group("more").add_argument("--more")
            return parser
        class Engine:
            @staticmethod
            def add_cli_args(parser):
                parser.add_argument("--engine")
        def start(extra=None, lenient=False):
            parser = argparse.ArgumentParser()
            parser.add_argument("--steps")
            if extra is not None:
                parser = extra(parser)
            return parser.parse_known_args() if lenient else parser.parse_args()
    """
    moved = "python bin/plain.py --always-wrong\n" + "echo a long line\n" * 3
    found = check(
        repo,
        {
            "lib/flags.py": library,
            **{f"bin/{name}.py": text for name, text in (strict | open_).items()},
            **{f"blocker/{name}.sh": f"«|python bin/{name}.py --stpes 1»" for name in strict},
            **{f"{name}.sh": f"«|python bin/{name}.py --stpes 1»" for name in open_},
            "bin/pick.py": program("p.add_argument('--task', choices=['a'], required=True)"),
            "blocker/choice.sh": "«|python bin/pick.py --task b»",
            "blocker/dropped.sh": "python bin/pick.py \\\n«--task a \\\n|»--steps 1",
            "blocker/retargeted.sh": "python bin/«helper|plain».py \\\n\\\n--more 1",
            "warning/card.yaml": "«|command: python bin/plain.py --stpes 1»",
            "fine.sh": "«|python bin/helper.py --more 1 --help; python bin/method.py --engine 1\n"
            "python bin/provider.py --more 1; python bin/looped.py --a_b 1 --c 2 --st 3»",
            "page.md": "«|`python bin/pick.py --task your-task`\n```\npython bin/pick.py\n```»",
            "from.sh": f"«{moved}|»true",
            "to.sh": f"true\n«|{moved}»",
        },
    )
    edits = found["plain.sh"].actions[0].edits
    assert apply_edits("python bin/plain.py --stpes 1", edits) == "python bin/plain.py --steps 1"
    assert found["plain.sh"].origin == "introduced"


def test_flags_that_are_made_from_dataclasses(repo):
    found = check(
        repo,
        {
            "lib/base.py": "from dataclasses import dataclass\n@dataclass\nclass Base:\n"
            "«    async_grad_reduce: bool = True\n|»    depth: int = 1",
            "lib/config.py": """
                from dataclasses import dataclass, field
                from lib.base import Base
                @dataclass
                class Config(Base):
                    norm: Literal["rms", «"layer"|"none"»] = "rms"
                    hidden_layer_size: int = 1
                    centred: bool = field(metadata=«{}|{"names": ["--apply-norm-1p"]}»)
            """,
            "lib/arguments.py": """
                import argparse
                from dataclasses import fields
                from lib.config import Config
                class Factory:
                    def __init__(self, cls, exclude=None):
                        self.cls, self.exclude = cls, set(exclude) if exclude else set()
                    def build(self, parser):
                        for each in fields(self.cls):
                            if each.name in self.exclude:
                                continue
                            parser.add_argument(*names_of(each), dest=each.name)
                def parse_args():
                    parser = argparse.ArgumentParser(allow_abbrev=False)
                    parser.add_argument("--steps")
                    «parser.add_argument("--apply-norm-1p")|»
                    arguments = Factory(Config, exclude=[«|"hidden_layer_size"»]).build(parser)
                    return parser.parse_args()
            """.replace("Factory", "ArgumentFactory"),
            "train.py": "from lib.arguments import parse_args\nparse_args()",
            "lib/start.py": "from lib.arguments import *\ndef start():\n    «parse_args()|pass»",
            "blocker/field.sh": "python train.py --no-async-grad-reduce",
            "blocker/excluded.sh": "python train.py --hidden-layer-size 2",
            "blocker/literal.sh": "python train.py --norm layer",
            "now_generated.sh": "python train.py --apply-norm-1p --depth 2",
            "warning/case.yaml": "ARGS:\n  --depth: 1\n  --no-async-grad-reduce: true",
            "warning/shared.sh": 'OPTIONS="--steps 1 --no-async-grad-reduce"',
            "warning/loader.py": "sys.argv = ['script.py', '--no-async-grad-reduce', '--depth', n]",
            "warning/table.md": "Turn it off with `--no-async-grad-reduce`.",
            "warning/model.py": "def norm(args):\n    return args.apply_norm_1p, args.depth",
            "warning/typo.py": "def f(args):\n    args.steps, args.norm, args.depth«|, args.d_th»",
            "guarded.py": "def f(args):\n    hasattr(args, 'apply_norm_1p') and args.apply_norm_1p",
            "history.md": "`--no-async-grad-reduce` is deprecated.",
            "theirs.sh": "$SERVER --port 1 --host a --hidden-layer-size 2",
        },
    )
    assert "made from the field `async_grad_reduce`" in said(found["field.sh"])
    assert "Write `centred`" in said(found["model.py"])


def test_where_a_dependency_may_own_the_flag(repo):
    arguments = """
        from megatron.arguments import parse_args as their_parse
        def add(parser):
            parser.add_argument("--steps")
            «parser.add_argument("--keep-weights-copy")|»
            «parser.add_argument("--now-in-megatron")|»
            «parser.add_argument("--also-in-script")|»
        def parse_args():
            return their_parse(extra_args_provider=add)
    """
    check(
        repo,
        {
            "lib/arguments.py": arguments,
            "lib/actor.py": "def f(args):\n    return args.now_in_megatron«|, args.of_megatron»",
            "train.py": "from lib.arguments import parse_args\nparse_args()",
            "tool.sh": "case $1 in\n  --also-in-script) ;;\nesac",
            "warning/run.sh": "python train.py --tensor-parallel 2 --keep-weights-copy",
            "warning/e2e.py": "Script(extra=('--steps 1 ' '--keep-weights-copy '))",
            "moved.sh": "python train.py --now-in-megatron",
            "new.sh": "«|python train.py --of-megatron»",
            "page.md": "Pass `--also-in-script`.",
        },
    )


def test_attributes_that_a_program_reads(repo):
    reads = "args = p.parse_args()\n«|print([args.out_file for _ in x])»"
    found = check(
        repo,
        {
            "blocker/new.py": program("p.add_argument('--out-path')", parse=reads),
            "blocker/removed.py": program(
                OLD,
                "class Job:\n    def __init__(self, a):\n        self.size = a.old_cache_size",
                parse="args = p.parse_args()\nJob(args)",
            ),
            "blocker/alias.py": program("p.add_argument('--out', '--out-file')", parse=reads),
            "blocker/stored.py": program("p.add_argument('--out-file', dest='o')", parse=reads),
            "dest.py": program("p.add_argument('-o', dest='out_file')", parse=reads),
            "default.py": program("p.set_defaults(out_file=1)", parse=reads),
            "merged.py": program(parse=reads.replace("\n", "\nvars(args).update(more)\n")),
            "derived.py": program(
                "import lib", parse="args = p.parse_args()\nlib.fill(args)\n«|args.world_size»"
            ),
            "lib.py": "def fill(args):\n    args.world_size = 1",
            "was_wrong.py": program(parse="args = p.parse_args()\nargs.lost\n«|args.lost»"),
            "namesake.py": program(parse="args = p.parse_args()\n«|def f(args): args.other»\nf(1)"),
        },
    )
    assert found["new.py"].summary == "`args.out_file` is read, but no flag sets it."
    assert found["removed.py"].origin == "made-stale"


def test_arguments_from_an_imported_parser(repo):
    cli = (
        "import argparse\ndef parse():\n    p = argparse.ArgumentParser()\n"
        "    p.add_argument('--«bs|batch-size»')\n    return p.parse_args()\ndef load(): ...\n"
    )
    user = "from cli import load, parse\ndef main():\n    args = {}()\n    print(args.bs)\n"
    files = {"warning/parsed.py": user.format("parse"), "loaded.py": user.format("load")}
    assert "args.bs" in check(repo, files | {"cli.py": cli})["parsed.py"].summary


def test_what_cannot_be_followed_is_admitted(repo):
    calls = "".join(f"def f{n}(p):\n    f{n + 1}(p); f{n + 1}(p); f{n + 1}(p)\n" for n in range(14))
    repo.commit({"train.py": program(calls, "f0(p)")})
    repo.commit({"run.sh": "python train.py --a", "broken.sh": "python train.py --a 'open"})
    assert {gap.path for gap in repo.review(RULE).not_checked} == {"train.py", "broken.sh"}


def test_scripts_that_loop_or_explode_are_admitted(repo):
    doubling = "A='--steps 1'\n" + 'A="$A $A"\n' * 12
    repo.commit({"train.py": program(), "b.sh": "source a.sh"})
    repo.commit({"a.sh": "source b.sh\ntrain.py --a", "c.sh": doubling + "python train.py $A --b"})
    report = repo.review(RULE)
    assert {gap.path: gap.reason for gap in report.not_checked} == {
        "a.sh": "its `source` forms a cycle through `b.sh`",
        "c.sh": "a shell value expands to over 20,000 characters",
    }
    assert not report.is_incomplete


def test_commands_that_are_not_meant_to_fit_this_parser(repo):
    wrong = "python train.py \\\n  --nope"
    added = {
        "negated.sh": f"! {wrong}",
        "must_fail.sh": f"if {wrong}; then\n  echo accepted\n  exit 1\nfi",
        "grepped.sh": f"{wrong} 2>&1 | grep 'unrecognized arguments'",
        "release.sh": f"git checkout -q v0.1\n{wrong}",
        "patched.sh": f"sed -i s/steps/nope/ train.py\n{wrong}",
        "hidden.md": f"<!--\n```sh\n{wrong}\n```\n-->",
        "placeholder.md": "```sh\npython train.py --steps 1 --your-flag\n```",
        "padded.sh": "python train.py --tp 08",
        "blocker/checked.sh": f"if ! {wrong}; then\n  exit 1\nfi",
        "blocker/branch.sh": f"git checkout main\n{wrong}\ngit checkout v0.1",
        "blocker/elsewhere.sh": f"(cd /opt/apex && git checkout v0.1)\n{wrong}",
    }
    files = {path: f"«|{text}»" for path, text in added.items()}
    check(repo, {"train.py": program("p.add_argument('--tp', type=int, choices=[8])"), **files})


def test_a_page_in_a_second_format_brings_no_old_fault(repo):
    page = "```bash\npython train.py --steps 1 --is-peft\n```\n"
    base = {"train.py": program(), "guide.mdx": page}
    found = repo.review_change(RULE, base, {"guide.md": "# Guide\n" + page, "other.md": page})
    assert [each.path for each in found] == ["other.md"]


def test_tyro_flags_that_the_change_removes(repo):
    sections = """
from dataclasses import dataclass
@dataclass
class Training:
    «warmup_steps|warmup_step_count»: int = 1
    «compile: bool = True|»
    «seed: int|rng: Annotated[int, tyro.conf.arg(name="seed")]» = 0
    «|steps: int = 1»
@dataclass
class Schedule:
    «steps: int = 1|»
    decay: int = 1
"""
    job = "from dataclasses import dataclass\nfrom sections import Schedule, Training\n"
    job += "@dataclass\nclass Job:\n    training: Training\n    lr_schedule: Schedule | None"
    manager = "import tyro\nfrom job import Job\nclass Manager:\n"
    manager += "    def __init__(self, cls=Job): self.cls = cls\n"
    manager += "    def parse_args(self): return tyro.cli(self.cls)"
    found = check(
        repo,
        {
            "sections.py": sections,
            "job.py": job,
            "manager.py": manager,
            "train.py": "import tyro\nfrom job import Job\ntyro.cli(Job)",
            "managed.py": "from manager import Manager\nManager().parse_args()",
            "warning/dashed.sh": "python train.py --training.warmup-steps 2",
            "warning/negated.sh": "python train.py --training.no-compile",
            "warning/moved.sh": "python managed.py --lr_schedule.steps=2",
            "renamed_in_python_only.sh": "python train.py --training.seed 2",
            "never_there.sh": "«|python train.py --training.unheard-of 2»",
            "other_program.sh": "python -m elsewhere --training.compile",
        },
    )
    assert "Write `--training.warmup-step-count`" in said(found["dashed.sh"])


def test_a_changed_command_whose_program_is_unknown_is_admitted(repo):
    admitted = {
        "variable.sh": 'python -u "$ENTRY" --steps «1|2»',
        "module.sh": "«|python -m $MODULE optim.lr=1»",
        "launcher.sh": "«|torchrun --nnodes $N $(cat entry.txt) --steps 1»",
    }
    quiet = {
        "untouched.sh": '«|export A=1»\npython "$ENTRY" --steps 1',
        "no_flags.sh": '«|python "$1" "$2"»',
        "launchers_own.sh": "«|torchrun --nnodes $N --standalone $ENTRY»",
        "elsewhere.sh": "«|python $OTHER/serve.py --steps 1»",
        "inline.sh": '«|python -c "$CODE" --steps 1»',
        "not_python.sh": "«|$TOOL --steps 1»",
        "page.md": "«|```sh\npython $ENTRY --steps 1\n```»",
    }
    for side in two_sides(admitted | quiet):
        repo.commit(side)
    assert {gap.path for gap in repo.review(RULE).not_checked} == admitted.keys()
