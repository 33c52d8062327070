"""The job and the plan of an experiment, which a fleet works out again for itself."""

import posixpath
import re
from dataclasses import replace

from reviewbot.model import Experiment
from reviewbot.prose import code
from reviewbot.repo.edits import apply_edits
from reviewbot.rule import Context
from reviewbot.runs.experiments.protocol import Protocol
from reviewbot.runs.experiments.replaced import replaced_code
from reviewbot.runs.kinds.tests import Job
from reviewbot.runs.kinds.tests.starts import PLUG_IN
from reviewbot.runs.plan import CannotRun, Plan
from reviewbot.runs.rerun import with_setup
from reviewbot.runs.scripts import source_of

_TEST_SECONDS = 60
_STAND_INS = {"_reviewbot_stand_ins.py": source_of("stand_ins.py")}


def job_and_plan(context: Context, tests: Job, experiment: Experiment) -> tuple[Job, Plan]:
    """`tests` gives the environment, the image and the limits. Raises `CannotRun`."""
    if name := replaced_code(context.review, experiment):
        raise CannotRun(f"it stands in for {code(name)}, which is code under review")
    if _reads_the_source(experiment):
        raise CannotRun("it reads the source as text, which shows nothing of what that does")
    job = tests.model_copy(
        update={
            "command": _on_ranks(tests.command, experiment.ranks),
            "gpus": experiment.ranks if experiment.cuda else 0,
            "emulate_cuda": experiment.cuda,
            "test_timeout": min(tests.test_timeout or _TEST_SECONDS, _TEST_SECONDS),
        }
    )
    test, head = {experiment.test_path: experiment.test}, context.head
    patched = {
        path: apply_edits(head.text(path), [e for e in experiment.edits if e.path == path])
        for path in {edit.path for edit in experiment.edits}
    }
    protocol = Protocol(context.review, job, experiment, {})
    plan = Plan(
        [next(protocol.tasks())],
        modules=PLUG_IN | _STAND_INS,
        overlays={"head": test, "base": test, "patched": patched | test},
        steps=lambda results: Protocol(context.review, job, experiment, results).tasks(),
        is_traced=True,
        watched=[experiment.path],
        shown=job.shown(protocol.lane("head", experiment.test_path), [experiment.test_path]),
    )
    return job, replace(with_setup(job, plan), experiment=experiment)


def _reads_the_source(experiment: Experiment) -> bool:
    name, test = posixpath.basename(experiment.path), experiment.test
    is_named = name.endswith(".py") and (name in test or ".__file__" in test)
    return "getsource" in test or (is_named and bool(re.search(r"\.read(?:_text|lines)?\(", test)))


def _on_ranks(command: tuple[str, ...], ranks: int) -> tuple[str, ...]:
    if ranks == 1:
        return command
    launch = ("-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={ranks}")
    for index, word in enumerate(command):
        if posixpath.basename(word) == "pytest" and "torchrun" not in command:
            python = command[: index - 1] if command[index - 1 : index] == ("-m",) else None
            before = python or (*command[:index], "python3")
            return *before, *launch, "-m", "pytest", *command[index + 1 :]
    raise CannotRun("the job's `command` is not plain pytest, so its ranks cannot be set")
