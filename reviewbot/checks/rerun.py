"""A job of `reviewbot verify` ran on the change and failed.

Only `reviewbot verify` runs jobs; `check` never does. The finding gives the measured figures, with
the commit, device, versions and command. A job that runs at the base and crashes or hangs at the
head has failed too, and the finding shows the error. One that runs on neither side, or passes a
limit, has shown nothing about the change: it is an `error`, and is listed as not checked.

[Reruns](reruns.md) says how to declare jobs.
"""

from collections.abc import Iterator

from reviewbot.rule import Context, Fault

SEVERITY = "blocker"


def check(context: Context) -> Iterator[Fault]:
    if context.review.run_jobs:
        yield from context.review.run_jobs(context)
    else:
        context.stand_down("only `reviewbot verify` runs jobs")
