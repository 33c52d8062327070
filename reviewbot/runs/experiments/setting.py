"""The job and the plan of an experiment, which a fleet works out again for itself."""

import posixpath
import re
from dataclasses import replace

from reviewbot.model import Experiment
from reviewbot.repo.edits import apply_edits
from reviewbot.rule import Context
from reviewbot.runs.experiments.protocol import Protocol
from reviewbot.runs.experiments.refusals import refusal
from reviewbot.runs.kinds.tests import Job
from reviewbot.runs.kinds.tests.starts import PLUG_IN
from reviewbot.runs.plan import CannotRun, Plan
from reviewbot.runs.rerun import with_setup
from reviewbot.runs.scripts import source_of

_TEST_SECONDS = 60
# What a test prints goes to the model, so it gets only the variables that say where things are.
_NO_SECRET = re.compile(r"\w*(?:PATH|HOME|_DIR|_ROOT|_CACHE)|(?:CUDA|NCCL|OMP|PYTORCH|TORCH)_\w+")
_STAND_INS = {"_reviewbot_stand_ins.py": source_of("stand_ins.py")}


def job_and_plan(context: Context, tests: Job, experiment: Experiment) -> tuple[Job, Plan]:
    """`tests` gives the environment, the image and the limits. Raises `CannotRun`."""
    if reason := refusal(context.review, experiment):
        raise CannotRun(reason)
    job = tests.model_copy(
        update={
            "command": _on_ranks(tests.command, experiment.ranks),
            "gpus": experiment.ranks if experiment.cuda else 0,
            "emulate_cuda": experiment.cuda,
            "pass_env": tuple(filter(_NO_SECRET.fullmatch, tests.pass_env)),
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


def _on_ranks(command: tuple[str, ...], ranks: int) -> tuple[str, ...]:
    if ranks == 1:
        return command
    launch = ("-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={ranks}")
    has_ranks = any(posixpath.basename(word) in ("torchrun", launch[1]) for word in command)
    for index, word in enumerate(command):
        if posixpath.basename(word) == "pytest" and not has_ranks:
            python = command[: index - 1] if command[index - 1 : index] == ("-m",) else None
            before = python or (*command[:index], "python3")
            return *before, *launch, "-m", "pytest", *command[index + 1 :]
    raise CannotRun("the job's `command` is not plain pytest, so its ranks cannot be set")
