"""End a run of the job in `project.with_jobs` with made-up measurements, at no cost."""

from reviewbot.runs.orders import Order, Reply, digest
from reviewbot.runs.plan import Measurements, Plan, Result, Task

_PLAN = Plan([Task(side, side, ["python", "train.py"]) for side in ("base", "head")])


def finish(run, passes=True):
    printed = {"base": b"1\n", "head": b"1\n" if passes else b"2\n"}
    results = {side: Result(status=0, seconds=1, stdout=text) for side, text in printed.items()}
    measured = Measurements(results=results)
    reply = Reply(order=Order(**run.inputs), plan=digest(_PLAN), measurements=measured)
    run.upload("reviewbot-measurements", {"measurements.json": reply.model_dump_json()})
    run.end()
