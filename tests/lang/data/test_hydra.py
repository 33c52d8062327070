"""Composition and overrides, against hydra-core and OmegaConf themselves."""

import random
from collections import Counter

import pytest
import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import ConfigRepository
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.defaults_list import create_defaults_list
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.errors import ConfigCompositionException, MissingConfigException
from omegaconf import OmegaConf

from benchmarks.fuzz.targets import OneFile
from reviewbot.errors import Unreadable
from reviewbot.lang.data.recipes.config import load_config
from reviewbot.lang.data.recipes.entry import Loading, loading_of
from reviewbot.lang.data.recipes.family import descendants
from reviewbot.lang.data.recipes.launch import configure
from reviewbot.lang.data.recipes.overrides import GAP, Word, parse_override
from reviewbot.lang.data.recipes.setting import UNKNOWN
from reviewbot.lang.data.recipes.tree import plain
from reviewbot.lang.python.resolver import resolver_of
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Entry, Snapshot

KEYS = "xyz"
GROUPS = ["a", "b", "a/c"]
OPTIONS = ["one", "two"]
PACKAGES = ["p", "p.q", "_global_", "_here_", "_global_.r"]


class InMemory(OneFile):
    def __init__(self, files):
        super().__init__("", "")
        self.entries = {path: Entry("100644", text) for path, text in files.items()}


def words(*texts):
    return [Word(text, "run.sh", line) for line, text in enumerate(texts, 1)]


def some_value(draw, depth=2):
    if depth and draw.random() < 0.5:
        return {key: some_value(draw, depth - 1) for key in draw.sample(KEYS, draw.randrange(3))}
    return draw.choice([draw.randrange(100), draw.randrange(100), "text", None, "???"])


def some_entry(draw, group):
    name = group + (f"@{draw.choice(PACKAGES)}" if draw.random() < 0.3 else "")
    option = draw.choice(OPTIONS)
    others = [
        {name: None},
        {name: OPTIONS},
        {f"optional {name}": "absent"},
        name.replace(group, f"{group}/{option}", 1),
    ]
    return draw.choice([{name: option}] * 5 + others)


def some_file(draw, groups, overridable=(), is_primary=False):
    entries = [some_entry(draw, group) for group in groups if draw.random() < 0.5 + is_primary / 3]
    if entries and draw.random() < 0.6:
        entries.insert(draw.randrange(len(entries) + 1), "_self_")
    entries += [{f"override {g}": draw.choice(OPTIONS)} for g in overridable if draw.random() < 0.1]
    body = {key: some_value(draw) for key in draw.sample(KEYS, 2)}
    has_header = not is_primary and draw.random() < 0.3
    header = f"# @package {draw.choice(['_global_', 'h.i'])}\n" if has_header else ""
    return header + yaml.safe_dump(body | ({"defaults": entries} if entries else {}))


def some_word(draw):
    if draw.random() < 0.35:
        group = draw.choice(GROUPS) + draw.choice(["", "", "", "@p"])
        option = draw.choice([*OPTIONS * 3, "absent", "[one,two]"])
        return draw.choice([f"{group}={option}"] * 3 + [f"+{group}={option}", f"~{group}"])
    key = ".".join(
        [*draw.choice([[], [], ["a"], ["b"]]), *draw.choices(KEYS, k=draw.choice([1, 2]))]
    )
    value = str(some_value(draw)).replace("'", "").replace("None", "null")
    sign = draw.choice(["", "", "+", "++", "~"])
    return f"~{key}" if sign == "~" else f"{sign}{key}={value}"


def by_hydra(folder, overrides):
    """Hydra's own steps, without its own config, which would take nine tenths of the time."""
    search_path = ConfigSearchPathImpl()
    for each in (f"file://{folder}/conf", f"file://{folder}/more", "structured://"):
        search_path.append("schema" if each == "structured://" else "main", each)
    repository = ConfigRepository(search_path)
    parsed = OverridesParser.create().parse_overrides(overrides)
    listed = create_defaults_list(repository, "main", parsed, False, False)
    loader = ConfigLoaderImpl(search_path)
    config = loader._compose_config_from_defaults_list(listed.defaults, repository)
    OmegaConf.set_struct(config, True)
    loader._apply_overrides_to_config(listed.config_overrides, config)
    return OmegaConf.to_container(config)


@pytest.mark.filterwarnings("ignore:.*missing `_self_`")
@pytest.mark.long
def test_composition_and_overrides_agree_with_hydra(tmp_path):
    Plugins.instance()  # registers the kinds of source
    outcomes = Counter()
    for seed in range(15):
        draw = random.Random(seed)
        files = {"conf/main.yaml": some_file(draw, ["a", "b"], ["a/c"], is_primary=True)}
        for option in OPTIONS:
            files[f"conf/a/{option}.yaml"] = some_file(draw, ["c"])
            files[f"conf/a/c/{option}.yaml"] = some_file(draw, [])
            files[f"more/b/{option}.yaml"] = some_file(draw, [], ["/a"])
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        resolver = resolver_of(InMemory(files))
        loading = Loading("main.py", 1, True, is_hydra=True, folder="conf", name="main")
        for length in (0, 1, 1, 2):
            overrides = [some_word(draw) for _ in range(length)]
            try:
                expected = by_hydra(tmp_path, overrides)
            except (ConfigCompositionException, MissingConfigException) as error:
                if "more than once" in str(error):  # `+` of the option that is chosen anyway
                    continue
                expected = "refused"
            try:
                launch = configure(resolver, loading, words("hydra.searchpath=[more]", *overrides))
                found = "refused" if launch.refusals else plain(launch.config.root)
            except Unreadable:
                found = "refused"
            assert found == expected, (seed, overrides)
            outcomes[found == "refused"] += 1
    assert min(outcomes[True], outcomes[False]) > 10


@pytest.mark.parametrize(
    "value",
    [
        *("1", "-2.5e-3", "TRUE", "null", "", "a b", "'1'", '"a, b"', "s3://a/b:c", "${a.b}/c"),
        *("[]", "[1, [a,b], {c: 2}]", "{a: {b: ${c:d,e}}, f: 'g}'}", r"a\=b", "???"),
    ],
)
def test_values_agree_with_hydra(value):
    expected = OverridesParser.create().parse_override(f"key={value}").value()
    assert parse_override(*words(f"key={value}")).value == expected


def test_what_is_not_one_known_value():
    for value in ("1,2", "range(1,3)", "[1", '{"a": 1}', f"a{GAP}", "[" * 5000):
        assert parse_override(*words(f"key={value}")).value is UNKNOWN
    assert parse_override(*words(f"key={{a: {GAP}}}")).value == {"a": UNKNOWN}
    assert not any(map(parse_override, words("--flag=1", "key", f"{GAP}=1", f"a.{GAP}=1")))


MAIN = "import hydra\n{}\n@hydra.main({})\ndef main(cfg): pass"
PROJECT = {
    "proj/pyproject.toml": "",
    "proj/app/__init__.py": "",
    "proj/app/base.py": "from pathlib import Path\nfolder = str(Path(__file__).parent / 'conf')",
    "proj/app/main.py": MAIN.format("", "config_path='conf', config_name='train'"),
    "proj/examples/other.py": MAIN.format("from app.base import folder", "folder, 'train.yaml'"),
    "proj/app/conf/train.yaml": """
        defaults:
          - _self_
          - kind: big
          - model@policy.model: ${kind}_net
          - db: in_python
          - override hydra/launcher: slurm
        steps: 1
        extra: {}
    """,
    "proj/app/conf/kind/big.yaml": "",
    "proj/app/conf/model/big_net.yaml": "defaults: [/optim@optim: adam, _self_]\nwidth: 8",
    "proj/app/conf/optim/adam.yaml": "lr: 1",
    "proj/app/conf/optim/sgd.yaml": "lr: 2",
    "proj/app/conf/trial/fast.yaml": "# @package _global_\ndefaults: [override /optim: sgd]\nn: 1",
    "proj/app/store.py": "ConfigStore.instance().store(group='db', name='in_python', node=Db)",
    "proj/recipe/mine.yaml": "hydra: {searchpath: [pkg://app.conf]}\ndefaults: [train]\nsteps: 2",
    "nemo.py": """
        from dataclasses import dataclass
        @dataclass
        class Beam:
            size: int = 1
        @dataclass
        class Job:
            beam: Beam
            free: dict
        @hydra_runner(config_name="Job", schema=Job)
        def main(cfg): pass
    """,
    "typed.py": "import sys\nfrom nemo import Job\nJob.from_words(sys.argv[1:])",
    "lib.py": """
        def parse_overrides(cfg, words):
            OmegaConf.set_struct(cfg, True)
            ConfigLoaderImpl._apply_overrides_to_config(words, cfg)
    """,
    "examples/strict.py": """
        from lib import parse_overrides
        parser.add_argument("--config", default=None)
        if not args.config:
            args.config = os.path.join(os.path.dirname(__file__), "configs", "a.yaml")
        parse_overrides(load(args.config), rest)
    """,
    "examples/lenient.py": "parser.add_argument('--config', '-c', default='configs/a.yaml')",
    "examples/configs/a.yaml": "a: 1",
    "examples/configs/b.yaml": "b: 1",
}


def test_entry_points_and_their_command_lines(repo):
    with Repository(repo.path, offline=True) as repository:
        snapshot = Snapshot.of(repository, repo.commit(PROJECT))
        resolver = resolver_of(snapshot)

        def refused(path, *texts):
            launch = configure(resolver, loading_of(resolver, path), words(*texts))
            return [(each.kind, each.key) for each in launch.refusals]

        for path in ("proj/app/main.py", "proj/examples/other.py"):
            assert refused(path, "policy.model.optim.lr=2", "db.host=a", "hydra.run.dir=.") == []
            assert refused(path, "kind=small", f"+steps={GAP}") == [
                ("option", "kind/small"),
                ("present", "steps"),
            ]
            assert refused(path, "extra={a: 1}", "step.s=1") == [
                ("absent", "extra.a"),
                ("absent", "step"),
            ]
        main = "proj/app/main.py"
        assert refused(main, "--config-path", "../recipe", "-cn", "mine", "steps=3") == []
        assert refused(main, f"hydra.searchpath=[file://{GAP}]", "+group=a", "group.key=1") == []
        with pytest.raises(Unreadable, match="only at run time"):
            refused(main, f"--config-name={GAP}")
        for path in ("nemo.py", "typed.py"):
            assert refused(path, "beam.size=2", "free.a=1", "beam.n=1") == [("absent", "beam.n")]
        assert refused("examples/strict.py", "a=2", "b=2") == [("absent", "b")]
        assert refused("examples/lenient.py", "-c", "examples/configs/b.yaml", "b=2") == []
        strict, lenient = (loading_of(resolver, f"examples/{n}.py") for n in ("strict", "lenient"))
        assert (strict.is_strict, lenient.is_strict) == (True, False)
        assert strict.default == lenient.default == "examples/configs/a.yaml"
        assert configure(resolver, strict, words("a=2", GAP)).unread == words("a=2", GAP)[1:]
        assert loading_of(resolver, "lib.py") is None

        mine = load_config(snapshot, "proj/recipe/mine.yaml")
        assert (mine.get("steps").value, mine.get("policy.model.width").value) == (2, 8)
        assert mine.get("absent") is None
        assert mine.get("db.host").value is UNKNOWN
        trial = load_config(snapshot, "proj/app/conf/trial/fast.yaml")
        assert (trial.get("optim.lr").value, trial.get("steps").value) == (2, UNKNOWN)
        assert descendants(snapshot, ["proj/app/conf/optim/adam.yaml"]).paths == [
            "proj/app/conf/model/big_net.yaml",
            "proj/app/conf/train.yaml",
            "proj/recipe/mine.yaml",
        ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"0.yaml": "defaults: [g: a]", "g/a.yaml": "defaults: [/0]"}, "cycle"),
        ({f"{n}.yaml": f"defaults: ['{n + 1}@a', '{n + 1}@b']" for n in range(30)}, "500 files"),
        ({f"{n}.yaml": f"defaults: ['{n + 1}']" for n in range(60)}, "50 levels"),
    ],
)
def test_a_cycle_or_an_explosion_is_refused_with_its_cause(files, cause):
    with pytest.raises(Unreadable, match=cause):
        load_config(InMemory({"30.yaml": "a: 1"} | files), "0.yaml")
