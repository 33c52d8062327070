"""Many cases in one repository, written as `tests/support/marked.py` describes."""

from reviewbot.repo.edits import apply_edits
from tests.support import said
from tests.support.marked import sides

RULE = "stale-gate"
FIELD = "class Config$:\n    steps: int = 1\n    use_$: bool = True #-\n"
FIELD_READ = "from $.lib import Config$\ndef run(c: Config$):\n    go(getattr(c, 'use_$', 0))\n"
LOST_FIELD = {"lib.py": FIELD, "run.py": FIELD_READ}
METHOD = "class Engine$:\n    def wake_$(self): ... #-\n    def resume(self): ...\n"
METHOD_READ = "def run(engine):\n    if hasattr(engine, 'wake_$'):\n        engine.wake_$()\n"
WORKER = """\
def train():
    metrics = {"own_loss": 1}
    metrics["sum_$"] = 2 #-
    return metrics
"""
DRIVER = """\
def sum_up(results, tracker):
    out = {"loss": results[0]["own_loss"]}
    if tracker:
        out["sum_$"] = tracker.sum_$
    elif results and "sum_$" in results[0]:
        out["sum_$"] = results[0]["sum_$"]
    return out
"""
LOST_KEY = {"worker.py": WORKER, "run.py": "def run(result):\n    go(result['own_loss'])\n"}
LOST_KEY["run.py"] += "    go(result.get('sum_$', 0))\n"


def variable(name, files=(), reader="run.py"):
    read = f"import os\nQUICK = os.getenv('{name}') == '1'\n"
    return {"ci/a.yml": f"env: #-\n  {name}: 1 #-\n", reader: read, **dict(files)}


def cases_of(findings):
    return {each.path.split("/")[0]: each for each in findings}


def test_a_name_may_linger_where_it_sets_nothing(repo):
    flag = "def add(p):\n    p.add_argument('--$') #-\n    p.add_argument('--$-train') #+\n"
    cases = {
        "stored": LOST_FIELD | {"fixtures/old.json": '{"use_$": true}\n', "a.md": "use_$\n"},
        "namesake": LOST_FIELD | {"b.py": "class Other:\n    use_$ = True\n"},
        "key": LOST_KEY | {"docs/metrics.html": "sum_$\n", "b.py": "class T:\n  def sum_$(s): 1\n"},
        "method": {"lib.py": METHOD, "run.py": METHOD_READ, "b.py": "def wake_$(): ...\n"},
        "derived": {"lib.py": METHOD.replace("$:", "$(lib3.Engine):"), "run.py": METHOD_READ},
        "hook": {"lib.py": "class Engine$: #-\n    def wake_$(s): ... #-\n", "run.py": METHOD_READ},
        "offload": {
            "cli.py": flag,
            "run.py": "if not getattr(self.args, '$', False):\n    stop()\n",
            "actor.py": "class Actor:\n    def $(self):\n        note('before $ model')\n",
            "log.py": "def f(args, c):\n    c.$ = args.$\n    return {'$': args.$}\n",
            "Dockerfile": "ENV FLAGS=--$-arch=1\n",
        },
        "ci": variable("QUICK_A", {"a.md": "CI sets QUICK_A=1.\n", "CHANGELOG.md": "QUICK_A=1\n"}),
        "skipped": variable("QUICK_B", reader="tests/test_a.py"),
        "driver": {
            "worker.py": WORKER,
            "run.py": DRIVER,
            "twin.py": "def f(results):\n    return {'sum_$': len(results)}\n",
            "relay.py": "def f(step):\n    return {'sum_$': step['sum_$']}\n",
            "report.py": "def f(step):\n    if 'sum_$' in step:\n        show()\n",
        },
        "remote": {
            "worker.py": WORKER,
            "run.py": "import ray\n"
            + DRIVER.replace("results, tracker):", "):\n    results = ray.get(x)"),
        },
        "moved": {"worker.py": WORKER, "run.py": DRIVER.replace("\n", " #+\n")},
    }
    findings = repo.review_change(RULE, *sides(cases))
    found = cases_of(findings)
    assert (found.keys(), len(findings)) == (cases.keys(), len(cases))
    assert [case for case, each in found.items() if each.severity == "note"] == ["hook"]
    assert "now always sees the default" in found["stored"].summary
    assert (found["driver"].path, found["driver"].line) == ("driver/run.py", 5)
    assert "elif" not in apply_edits(
        DRIVER.replace("$", "driver"), found["driver"].actions[0].edits
    )


def test_quiet_where_something_may_still_reach_the_reader(repo):
    heir = "from $.lib import Config$\nclass Other(Config$):\n    use_$ = True\n"
    feeds = "def f():\n    first = {'sum_$': 1}\n    sum_up([first])\n    return first\n"
    documented = "import os\nQUICK = os.getenv('QUICK_D') == '1'\n'Set it to go faster.'\n"
    table = {"lib.py": "TABLE = {\n    'own_$': 1,\n    'pre_$': 2, #-\n}\n"}
    lookup = (
        "from $.lib import TABLE #-\ndef run():\n    row = TABLE.copy()\n    go(row['own_$'])\n"
    )
    lookup += "    if 'pre_$' in row:\n        go()\n"
    hooks = "for each in self._callbacks:\n    if hasattr(each, 'wake_$'):\n        go()\n"
    loaded = "import importlib\n" + METHOD_READ.replace(
        "engine):", "):\n    engine = importlib.import_module(x)"
    )
    cases = {
        "callbacks": {"lib.py": METHOD, "run.py": hooks},
        "plugin": {"lib.py": METHOD, "run.py": METHOD_READ.replace("engine", "plugin")},
        "loaded": {"lib.py": METHOD, "run.py": loaded},
        "heir": LOST_FIELD | {"b.py": heir},
        "recipe": LOST_FIELD | {"a.yaml": "use_$: true\n"},
        "duck": {"lib.py": METHOD, "run.py": METHOD_READ, "b.py": "class B:\n  def wake_$(s): 1\n"},
        "foreign": {"lib.py": FIELD.replace(":", "(lib3.Base):", 1), "run.py": FIELD_READ},
        "cleanup": LOST_KEY | {"run.py": "def run(metrics):\n    metrics.pop('sum_$', None)\n"},
        "open": {"a.py": "metadata['no_$'] = 1 #-\n", "b.py": "go(metadata.get('no_$'))\n"},
        "dataset": LOST_KEY | {"b.py": "def f(row):\n    return {'sum_$': row['sum_$']}\n"},
        "worker": {"worker.py": WORKER, "run.py": DRIVER, "b.py": WORKER.replace(" #-", "")},
        "fed": {"worker.py": WORKER, "run.py": DRIVER, "b.py": feeds},
        "offered": variable("QUICK_A", {"a.md": "Set QUICK_A to go faster.\n"}),
        "script": variable("QUICK_B", {"tests/run.sh": "export QUICK_B=1\n"}),
        "value": variable("QUICK_C", {"run.py": "import os\nN = int(os.getenv('QUICK_C', 4))\n"}),
        "documented": variable("QUICK_D", {"run.py": documented}),
        "undefined": table | {"run.py": lookup},
        "control": LOST_FIELD,
    }
    assert cases_of(repo.review_change(RULE, *sides(cases))).keys() == {"control"}


def test_new_code_that_reads_a_deprecated_setting(repo):
    def case(field, read="go(cfg.every_$)", **others):
        reader = (
            f"from $.config import Train$\ndef run(cfg: Train$, args):\n    {read} #+\n    pass\n"
        )
        return {"config.py": f"class Train$:\n    {field}\n", "run.py": reader} | {
            f"{name}.py": text for name, text in others.items()
        }

    old = 'every_$: int = None\n    """Deprecated in favor of `period_$`."""'
    flag = "pass\nparser.add_argument('--every-$', help='Deprecated, use --period-$.')"
    firing = {
        "docstring": case(old),
        "comment": case("# DEPRECATED: has no effect.\n    every_$: int = 3"),
        "flag": case(flag, "go(args.every_$)"),
    }
    quiet = {
        "fallback": case(old, "go(cfg.period_$ or cfg.every_$)"),
        "honoured": case(old, loop="def f(cfg):\n    go(cfg.every_$)\n"),
        "filled": case(old + "\n    def fill(self):\n        self.every_$ = self.period_$"),
        "valued": case(old.replace("None", "3")),
        "other": case(old, "go(args.every_$)"),
        "value": case("every_$: str = None  # The deprecated 'a' is ignored."),
    }
    found = cases_of(repo.review_change(RULE, *sides(firing | quiet)))
    assert found.keys() == firing.keys()
    assert "period_docstring" in said(found["docstring"])


def test_a_condition_on_a_key_that_now_raises(repo):
    entry = {"a.py": "batch = {\n    'fast_$': 1, #-\n}\n"}
    gate = "if batch['fast_$']:\n    go()\n"
    exported = {"a.sh": "export FAST_SYNC=1 #-\ntrain\n"}
    cases = {
        "entry": entry | {"run.py": gate},
        "variable": exported | {"run.py": "import os\nif os.environ['FAST_SYNC']:\n    go()\n"},
        "caught": entry
        | {"run.py": "try:\n    assert batch['fast_$']\nexcept KeyError:\n  go()\n"},
        "asked": entry | {"run.py": gate.replace("if", "if 'fast_$' in batch and")},
        "config": {"a.yaml": "a: 1\nfast_$: 1 #-\n", "run.py": gate.replace("batch", "cfg")},
    }
    found = cases_of(repo.review_change(RULE, *sides(cases)))
    raising = {case: "raises `KeyError`" in said(each) for case, each in found.items()}
    assert raising == {"entry": True, "variable": True, "asked": False}
