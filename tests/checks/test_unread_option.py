import pytest

from tests.support import said

SCRIPT = """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument(
    "--top-p", {extra}
)
args = parser.parse_args()
{use}
"""
CONFIG = """
from dataclasses import asdict, dataclass
from typing import TypedDict
from pydantic import BaseModel
import engine
{header}
    steps: int
    {field}
def run(cfg: RunConfig):
    print(cfg.steps)
    {use}
"""
DATACLASS = "@dataclass\nclass RunConfig:"


def flag(use="", extra="", **others):
    return {"run.py": SCRIPT.format(use=use, extra=extra)} | named(others)


def field(use="", header=DATACLASS, field="top_p: float", **others):
    return {"run.py": CONFIG.format(use=use, header=header, field=field)} | named(others)


def named(files):
    return {".".join(name.rsplit("_", 1)): text for name, text in files.items()}


UNREAD = {
    "flag": flag(),
    "other dest": flag("print(args.top_p)", extra="dest='nucleus'"),
    "discarded": flag("_ = args.top_p"),
    "only set": flag("args.top_p = 1", go_sh="run.py --top-p 1", notes_md="args.top_p"),
    "only printed whole": flag("print(vars(args))"),
    "a helper reads others": flag("from lib import go\ngo(args)", lib_py="def go(o): return o.n"),
    "dataclass": field(run_yaml="top_p: 0.9"),
    "pydantic": field(header="class RunConfig(BaseModel):"),
    "typed dict": field("_ = cfg['top_p']", header="class RunConfig(TypedDict):"),
    "only constructed": field("return RunConfig(steps=1, top_p=2)"),
}
MAY_BE_READ = {
    "attribute": flag(lib_py="def f(a): return a.top_p"),
    "getattr": flag("n = getattr(args, 'top_p', 1)"),
    "vars": flag("settings = vars(args)"),
    "vars elsewhere": flag("from lib import go\ngo(args)", lib_py="def go(o): return o.__dict__"),
    "vars in a function": flag("def go(o): return vars(o)\ngo(args)"),
    "dependency": flag("import engine\nengine.start(args)"),
    "prefix": flag(lib_py="def f(a, k): return getattr(a, f'top_{k}')"),
    "copied by name": flag(lib_py="class Sampler:\n    top_p: float"),
    "argv": flag(lib_py="import sys\nfast = '--top-p' in sys.argv"),
    "patch": flag(fork_patch="+ p = args.top_p"),
    "deprecated": flag(extra="help='Deprecated.'"),
    "custom action": flag(extra="action=Apply"),
    "another's parser": {"run.py": "def add(p):\n    p.add_argument('--top-p')"},
    "in tests": {"tests/run.py": flag()["run.py"]},
    "asdict": field("return asdict(cfg)"),
    "splat": field("engine.start(**cfg)"),
    "alias": field("c = cfg or {}\n    return c.model_dump()"),
    "nested": field(top_py="class Top:\n    run: 'RunConfig'", use_py="f(**top['run'])"),
    "method": field(field="top_p: float\n    def dump(self): return asdict(self)"),
    "interpolation": field(run_yaml="p: ${run.top_p}"),
    "foreign base": field(header="@dataclass\nclass RunConfig(engine.Base):"),
    "not a config": field(header="@dataclass\nclass RunResult:"),
    "class variable": field(field="top_p: ClassVar[int] = 1"),
    "a skeleton whose fields have namesakes": {
        "api/config.py": CONFIG.partition("def run")[0].format(
            header=DATACLASS, field="top_p: int"
        ),
        "api/__init__.py": "from .config import RunConfig\n__all__ = ['RunConfig']",
        "tests/test_api.py": "from api import RunConfig\nRunConfig(steps=1)",
        "train.py": "def train(args): return args.steps",
    },
    "no field has a reader": field(field="top_p: float\n    top_k: int\n    min_p: float"),
}


@pytest.mark.parametrize("name", UNREAD)
def test_unread(repo, name):
    (found,) = repo.review_change("unread-option", {}, UNREAD[name])
    assert found.symbol in ("--top-p", "RunConfig.top_p")


@pytest.mark.parametrize("name", MAY_BE_READ)
def test_may_be_read(repo, name):
    assert repo.review_change("unread-option", {}, MAY_BE_READ[name]) == ()


def test_a_test_is_no_reader(repo):
    (found,) = repo.review_change("unread-option", {}, flag(test_run_py="assert args.top_p"))
    assert "A test names it" in said(found)


def test_an_older_test_of_a_namesake_is_not_cited(repo):
    (found,) = repo.review_change("unread-option", {"test_other.py": "top_p = 1"}, flag())
    assert "A test names it" not in said(found)


def test_an_option_that_moves_is_not_new(repo):
    head = {"run.py": "x = 1", "cli.py": flag()["run.py"]}
    assert repo.review_change("unread-option", flag(), head) == ()


@pytest.mark.parametrize(
    ("setting", "head", "findings"),
    [("public-api", field(), 0), ("read-by-name", flag("log(vars(args))"), 1)],
)
def test_settings(repo, setting, head, findings):
    base = {".reviewbot.toml": f"[rules.unread-option]\n{setting} = ['run.py']"}
    assert len(repo.review_change("unread-option", base, head)) == findings


@pytest.mark.parametrize(
    ("others", "severity"),
    [
        ({"spec_py": '"""Parses the value of --top-p."""'}, "note"),
        ({"spec_py": '"""Parses the value of --top-p-file."""'}, "warning"),
        ({"spec_py": "# As for --top-p.\nparser.add_argument('--k')\nargs.k.x()"}, "warning"),
        ({"test_spec_py": '"""Passes --top-p."""'}, "warning"),
    ],
)
def test_a_flag_that_a_new_module_awaits_is_a_note(repo, others, severity):
    (found,) = repo.review_change("unread-option", {"README.md": ""}, flag(**others))
    assert found.severity == severity


@pytest.mark.parametrize(
    ("script", "severity"),
    [("python run.py --top-p 1", "warning"), ("python run.py --top-p-file a  # --top-p", "note")],
)
def test_a_flag_of_a_deleted_file_matters_while_a_script_passes_it(repo, script, severity):
    base = {
        "run.py": SCRIPT.format(extra="", use="engine.start(args)"),
        "sample.py": "def sample(args): return draw(p=args.top_p)",
        "go.sh": script,
    }
    (found,) = repo.review_change("unread-option", base, {"sample.py": None})
    assert found.severity == severity
    assert ("still passes it" in said(found)) == (severity == "warning")


def test_an_option_loses_its_last_reader(repo):
    def config(name, *fields):
        return f"@dataclass\nclass {name}:\n" + "".join(f"    {each}: int\n" for each in fields)

    base = {
        "run.py": SCRIPT.format(extra="", use="engine.start(args)"),
        "config.py": config("TrainConfig", "warmup", "epochs", "decay")
        + config("HostConfig", "port", "pinned")
        + config("LoraConfig", "rank", "alpha")
        + config("AdamConfig", "beta", "eps", "lr"),
        "sample.py": "def sample(args): return draw(p=args.top_p)",
        "train.py": "def f(c: TrainConfig): go(c, c.warmup, c.decay)\ndef g(c): go(c.epochs)",
        "moved.py": "",
        "host.py": "def f(c: HostConfig): go(c.port, c.pinned)",
        "lora.py": "def f(c: LoraConfig): go(c.rank, c.alpha)",
        "adam.py": "def f(c: AdamConfig): go(**vars(c))\ndef g(c): log(c.lr, c.beta)",
    }
    head = {
        "sample.py": None,
        "host.py": "def f(c: HostConfig): go(c.port, False)  # pinned crashes the driver",
        "train.py": "def f(c: TrainConfig): go(c)\ndef g(c): go(c.epochs)",
        "moved.py": "def f(c): go(getattr(c, 'decay'))",
        "lora.py": "def f(c: LoraConfig): go(c.alpha, **asdict(c))",
        "adam.py": "def f(c: AdamConfig): go(**vars(c))\ndef g(c): log(c.lr)",
    }
    found = repo.review_change("unread-option", base, head)
    severities = {each.symbol: each.severity for each in found}
    assert severities == {"--top-p": "note", "TrainConfig.warmup": "warning"}
    assert all("The change removes this read" in said(each) for each in found)


@pytest.mark.parametrize(
    ("others", "findings"), [({}, 1), ({"a_yaml": "empty_cache_every_n_steps: 1"}, 0)]
)
def test_a_misspelt_read_outweighs_an_escape(repo, others, findings):
    use = "engine.start(cfg, cfg.empty_cache_every_n_steps)"
    found = repo.review_change(
        "unread-option", {}, field(use, field="clear_cache_every_n_steps: int", **others)
    )
    assert len(found) == findings
    assert all("`empty_cache_every_n_steps`, which nothing sets" in said(each) for each in found)


def test_a_misspelling_that_config_key_reports_is_told_once(repo):
    code = "def step(cfg: OptConfig):\n"
    code += "    use(cfg['opt']['lr'], cfg['opt']['decay'], cfg['opt']['kind'])\n"
    text = "opt:\n  lr: 1\n  decay: 0\n  kind: a\n"
    schema = "from typing import TypedDict\nclass OptConfig(TypedDict):\n    lr: int\n"
    repo.commit({"a.py": code, "a.yaml": text, "schema.py": schema})
    repo.commit(
        {
            "a.py": code + "    use(cfg['opt'].get('empty_cache_every_n_steps'))\n",
            "a.yaml": text + "  clear_cache_every_n_steps: 1\n",
            "schema.py": schema + "    clear_cache_every_n_steps: int\n",
        }
    )
    assert len(repo.review("unread-option").findings) == 1
    assert [each.rule for each in repo.review("unread-option", "config-key").findings] == [
        "config-key"
    ]


@pytest.mark.parametrize(("config", "severity"), [("top_p: 0.9", "note"), ("steps: 1", "warning")])
def test_a_new_field_for_an_old_key_is_a_note(repo, config, severity):
    base = field(field="", run_yaml=config)
    (finding,) = repo.review_change("unread-option", base, field(run_yaml="top_p: 0.9"))
    assert finding.severity == severity


@pytest.mark.parametrize(("more", "severity"), [("", "note"), ("go(args.top_p)", "warning")])
def test_a_flag_that_only_switched_asserts_on_is_a_note(repo, more, severity):
    base = flag(f"if args.top_p:\n    assert ready()\n{more}")
    (finding,) = repo.review_change("unread-option", base, flag())
    assert finding.severity == severity


def test_a_class_is_followed_through_a_parameters_default(repo):
    text = (
        "from dataclasses import dataclass\n@dataclass\nclass {0}Config:\n"
        "    steps: int\n    {0}_shell: str\n"
        "class Box:\n    def __init__(self, kind={0}Config):\n        self.config = kind()\n"
        "    def show(self):\n        return self.config.steps, {1}\n"
    ).format
    head = {"whole.py": text("Whole", "self.config.__dict__"), "part.py": text("Part", "1")}
    found = repo.review_change("unread-option", {"a.py": ""}, head)
    assert [each.path for each in found] == ["part.py"]
