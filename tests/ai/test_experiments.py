"""What an experiment may do, and what its results show. Most results here are scripted."""

import json
import sys
from contextlib import ExitStack
from threading import Event

import pytest

from reviewbot.config import RuleOptions
from reviewbot.engine.review import Request, opened
from reviewbot.model import Edit, Experiment
from reviewbot.rule import Context, Review
from reviewbot.runs.experiments import run_experiment
from reviewbot.runs.experiments.protocol import Protocol
from reviewbot.runs.experiments.refusals import refusal
from reviewbot.runs.experiments.replaced import stand_ins_of
from reviewbot.runs.experiments.setting import job_and_plan
from reviewbot.runs.kinds.tests import Job
from reviewbot.runs.local import LocalRunner
from reviewbot.runs.plan import CannotRun, Result, Trace
from reviewbot.runs.rerun import Rerun
from reviewbot.runs.results import stop_signal
from reviewbot.runs.scripts.stand_ins import StandIn
from tests.runs.suite import NO_PLUG_INS
from tests.support import Repo

METER = """\
class Meter:
    def __init__(self):
        self.scale = 1

    def mean(self, values):
        if not values:
            return 0
        else:
            # over all ranks
            total = sum(values)
        return total / len(values)
"""
TEST = "tests/test_new.py"
JOB = Job(name="tests", kind="tests", env=NO_PLUG_INS)
PATCH = Edit(path="lib/other.py", line=1, old="LIMIT = 1\n", new="LIMIT = 2\n")


@pytest.fixture(scope="module")
def change(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("experiments") / "repo")
    files = dict.fromkeys(["lib/__init__.py", "lib/gone.py", "lib/hidden.py", "run.sh"], "a=1\n")
    files |= {"lib/meter.py": METER.replace("len(values)", "2"), "lib/other.py": "LIMIT = 2\n"}
    files |= {"tools/plot.py": "def draw():\n    return 1\n", "a.yaml": "a: 1\n"}
    files["lib/kinds.py"] = "from lib.meter import Meter\nclass Heir(Meter): ...\nclass Other: ..."
    repo.commit(files | {".reviewbot.toml": '[ai]\nwithhold = ["hidden.py"]\n'})
    head = {"lib/meter.py": METER, "lib/gone.py": None, "lib/other.py": PATCH.old}
    repo.commit(head | {"tools/plot.py": "def draw():\n    return 2\n"})
    with opened(Request(repo=repo.path, base="HEAD~1", head="HEAD")) as (change, configuration, _):
        yield change, configuration.settings


@pytest.fixture
def context(change, tmp_path):
    return Context(Review(*change, True, tmp_path, ExitStack(), str), "ai", RuleOptions())


def experiment(test="def test_a(): ...\n", **fields):
    usual = {"path": "lib/meter.py", "line": 11, "test_path": TEST, "edits": (PATCH,)}
    return Experiment(test=test, **usual | fields)


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("from lib.meter import Meter as M\nM.mean = len", "lib.meter.Meter.mean"),
        ("meter.mean = lambda values: 1", "meter.mean"),
        ("def fake(self, v): ...\nmeter.mean = MethodType(fake, meter)", "meter.mean"),
        ("Meter.report(SimpleNamespace(mean=Mock()))", "SimpleNamespace.mean"),
        ("fake = Mock()\nfake.mean = Mock()\nMeter.report(fake)", "fake.mean"),
        ("from lib.kinds import Heir as H\nmeter = H()\nmeter.mean = Mock()", "meter.mean"),
        ("class Own(Meter): ...\nmeter = Own()\nmeter.mean = Mock()", "meter.mean"),
        ("meter = build()\nmeter.mean = Mock()", "meter.mean"),
        ("class Fake(Meter):\n    def mean(self, values): ...", "Meter.mean"),
        ("patch('lib.other.Meter')", "lib.other.Meter"),
        ("patch(target='lib.meter.Meter.mean')", "lib.meter.Meter.mean"),
        ("HOME = 'lib.meter'\npatch(f'{HOME}.Meter.mean')", "lib.meter.Meter.mean"),
        ("patch.multiple(meter, mean=len)", "meter.mean"),
        ("queue = Meter()\nmonkeypatch.setattr(queue, 'mean', len)", "queue.mean"),
        ("import plot\nmonkeypatch.setattr(plot, 'draw', len)", "plot.draw"),
        ("from sys import modules\nmodules.update({'plot': 1})", "plot"),
        ("patch.dict('sys.modules', {'lib.other': 1})", "lib.other"),
        ("import sys\nfor name in ('ray', 'lib.other'): sys.modules[name] = 1", "lib.other"),
        ("import sys\ndef stub(n): sys.modules.setdefault(n, 1)\nstub('lib.other')", "lib.other"),
    ],
)
def test_no_way_of_replacing_the_code_under_review_is_run(context, source, name):
    assert f"stands in for `{name}`" in refusal(context.review, experiment(source))


@pytest.mark.parametrize(
    ("source", "fields", "reason"),
    [
        ("", {"stand_ins": ("lib.gone.inner",)}, "stands in for"),
        ("FILE = ROOT / 'meter.py'\nFILE.read_bytes()", {}, "source as text"),
        ("import lib.meter\n[*open(lib.meter.__file__)]", {}, "source as text"),
        ("Path('lib/other.py').write_text('')", {}, "source as text"),
        ("exec(compile(COPY, 'lib/meter.py', 'exec'))", {}, "source as text"),
        ("from inspect import getsource as show", {}, "source as text"),
        ("assert 'a: 2' in open('a.yaml').read()", {"path": "a.yaml"}, "source as text"),
        ("os.environ['REVIEWBOT_OUTPUT']", {}, "records of its own run"),
        ("", {"edits": (PATCH.model_copy(update={"path": "tests/data.py"}),)}, "edits the test"),
    ],
)
def test_nor_is_a_test_that_could_show_nothing(context, source, fields, reason):
    assert reason in refusal(context.review, experiment(source, **fields))


@pytest.mark.parametrize(
    ("source", "listed"),
    [
        ("import numpy as np\nmonkeypatch.setattr(np, 'mean', len)", ["numpy.mean"]),
        ("import sys\nfor n in 'ray vllm'.split(): sys.modules[n] = 1", ["ray", "vllm"]),
        ("import sys\nsys.modules[spec.name] = module", ["sys.modules[...]"]),
        ("SimpleNamespace(draw=lambda: 1, scale=2)", ["SimpleNamespace.draw"]),
        ("Meter().mean(SimpleNamespace(mean=lambda: 1))", ["SimpleNamespace.mean"]),
        ("x = Mock()\nx.mean = lambda: 1\nMeter.mean(meter, x)", ["x.mean"]),
        ("x = torch.Tensor()\nmonkeypatch.setattr(x, 'mean', len)\nMeter().mean(x)", ["x.mean"]),
        ("from lib.kinds import Other\npatch.object(Other, 'mean')", ["lib.kinds.Other.mean"]),
        ("import os\nfor n, _ in [('sep', 'a/b.py')]: patch.object(os, n)", ["os.sep"]),
        ("own.mean = lambda values: Meter.mean(own, values)", []),
        ("'''Of lib/meter.py'''\n(tmp_path / 'out').read_text()", []),
    ],
)
def test_a_stand_in_for_a_collaborator_is_allowed_and_listed(context, source, listed):
    tried = experiment(source)
    assert (refusal(context.review, tried), stand_ins_of(tried)) == (None, listed)


def ran(error=None, lines=(11,), path="lib/meter.py", **facts):
    """The result of a run in which `test_a` ends with an error, or passes."""
    end = {"status": "failed" if error else "passed", "message": error or "", "in_body": True}
    steps = [{"step": "started"}, {"step": "end", "path": TEST, "name": "test_a", **end, **facts}]
    rows = (json.dumps({"path": "", "name": ""} | each) for each in (*steps, {"step": "finished"}))
    files = {"1.steps": "".join(f"{row}\n" for row in rows).encode()}
    return Result(status=int(bool(error)), seconds=1, files=files, trace=Trace(lines={path: lines}))


def judged(context, head, base=None, again=None, **fields):
    protocol = Protocol(context.review, JOB, experiment(**fields), results := {})
    script = iter([head, ran(), base or ran(), again or head])
    for task in protocol.tasks():
        results[task.name] = next(script)
    return protocol.outcome == "reproduced", " ".join(protocol.account)


LACKS = "AttributeError: '{}' object has no attribute '{}'"


@pytest.mark.parametrize(
    ("error", "source", "cause"),
    [
        (LACKS.format("types.SimpleNamespace", "size"), "", "own `SimpleNamespace`"),
        (LACKS.format("Config", "size"), "class Config: ...", "own `Config`"),
        (LACKS.format("Meter", "scale"), "Meter.__new__(Meter)", "built without its `scale`"),
        (LACKS.format("Meter", "size"), "Meter.__new__(Meter)", None),
        (LACKS.format("NoneType", "scale"), "Meter.__new__(Meter)", None),
        ("TypeError: '<' not supported between instances of 'Mock' and 'int'", "", "own `Mock`"),
        ("TypeError: fake() takes 1 argument", "def fake(a): ...", "a function of the test's"),
        ("ModuleNotFoundError: No module named 'lib.hidden'", "", "a withheld file"),
        ("ModuleNotFoundError: No module named 'lib.gone'", "", None),
        ("FileNotFoundError: No such file or directory: '/data/a'", "", "the file `/data/a`"),
        ("FileNotFoundError: No such file or directory: '/data/a'", "f('/data/a')", None),
    ],
)
def test_a_failure_of_the_tests_own_making_reproduces_nothing(context, error, source, cause):
    head = ran(error, frames=[["lib/meter.py", 11]])
    is_reproduced, account = judged(context, head, test=source)
    assert (is_reproduced, (cause or "") in account) == (cause is None, True)


def test_what_a_stand_in_may_have_passed_on_is_no_fault_of_its_subclass():
    class Module:
        def __getattr__(self, name):
            return {"weight": 1}.get(name) or object.__getattribute__(self, name)

    class Worker(StandIn("ray.Actor"), Module): ...

    assert (Worker().weight, hasattr(Worker(), "rank")) == (1, False)
    with pytest.raises(AttributeError, match="StandIn"):
        _ = Worker().rank


@pytest.mark.parametrize(
    ("error", "is_accepted"),
    [
        ("ValueError: 3 is too many", False),
        ("Failed: DID NOT RAISE", False),
        ("MemoryError", False),
        ("It hangs: it was stopped after 60 s", False),
        ("pytest does not start: OSError", False),
        ("TypeError: mean() got an unexpected keyword argument 'mask'", True),
    ],
)
def test_only_a_base_that_lacks_something_may_fail(context, error, is_accepted):
    assert judged(context, ran("ValueError: 4 is too many"), ran(error))[0] == is_accepted


def test_it_must_fail_in_the_same_way_twice(context):
    assert not judged(context, ran("assert 1 == 2"), again=ran("FileExistsError: x"))[0]


@pytest.mark.parametrize(
    ("path", "line", "lines", "is_reached"),
    [
        ("lib/meter.py", 5, (5,), False),  # it was only defined
        ("lib/meter.py", 5, (6, 7), True),
        ("lib/meter.py", 8, (6, 7), False),
        ("lib/meter.py", 8, (6, 10), True),
        ("lib/meter.py", 4, (1, 2, 3), False),
        ("a.yaml", 1, (0,), True),
        ("run.sh", 1, (0,), False),
    ],
)
def test_the_cited_line_itself_must_run(context, path, line, lines, is_reached):
    head = ran("assert 1 == 2", lines, path)
    assert judged(context, head, path=path, line=line)[0] == is_reached


@pytest.mark.long
def test_the_test_that_fails_must_be_the_one_that_runs_the_line(context):
    source = "from lib import meter, other\ndef test_a(): meter.Meter().mean([1])\n"
    source += "def test_b(): assert other.LIMIT == 2\n"
    rerun = Rerun([JOB], LocalRunner(), Event(), by_name=False)
    trial = run_experiment(rerun, context, experiment(source))
    assert trial.outcome == "inconclusive"
    assert trial.account[-1] == "Alone, it was not seen to run `lib/meter.py:11`."


def test_a_review_that_is_stopped_ends_its_experiment(context):
    class Stopping(LocalRunner):
        def run(self, review, job, plan, cancel):
            review.once(stop_signal).set()
            return super().run(review, job, plan, cancel)

    trial = run_experiment(Rerun([JOB], Stopping(), Event(), by_name=False), context, experiment())
    assert trial.account == ["It was not run: the run was cancelled."]


def test_it_is_passed_no_variable_that_may_be_a_secret(context):
    job = JOB.model_copy(update={"pass_env": ("HF_TOKEN", "HF_HOME", "PYTHONPATH", "DB")})
    assert job_and_plan(context, job, experiment())[0].pass_env == ("HF_HOME", "PYTHONPATH")


def test_ranks_are_not_started_within_ranks(context):
    command = sys.executable, "-m", "torch.distributed.run", "-m", "pytest"
    with pytest.raises(CannotRun, match="not plain pytest"):
        job_and_plan(context, JOB.model_copy(update={"command": command}), experiment(ranks=2))
