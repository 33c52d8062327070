"""One soak, from starting the servers to the verdict."""

import json
import random
import re
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any

from tests.app.fleet import finish
from tests.app.project import Project, with_jobs
from tests.app.server import Server
from tests.fake_github import FakeGitHub, RandomFaults

from . import oracle
from .courier import Courier, courier
from .killer import Killer
from .people import Story, Truth, stories

_STALLED_SECONDS = 120
_AT_ONCE = 50  # stories
_BACKLOG = 100  # jobs, past which people wait, so that a slow machine only takes longer


@dataclass(frozen=True)
class Plan:
    scripts: list[list[str]]  # the steps of each pull request, after its opening
    seed: int
    kills: int = 6
    rate: float = 5  # the most acts of people in a second
    delay: float = 5  # the longest that a late delivery is late
    downtime: float = 2
    fault_share: float = 0.02  # of requests, for each kind of fault
    # Settings of the App. Its defaults for the last two would only make the soak longer.
    poll_seconds: float = 0.5
    retry_seconds: float = 0.25
    worker_timeout: float = 15


@dataclass(frozen=True)
class Outcome:
    hosted: Any
    truths: list[Truth]
    dropped: list[str]  # heads whose dispatch met a 5xx and was not carried out
    steps: Counter[str]
    faults: Counter[str]
    kills: list[str]
    recovered: int  # jobs
    deliveries: list[Any]
    misses: list[str]


def soak(plan: Plan, folder: Path, postgres_url: str | None) -> Outcome:
    """With two workers on Postgres, or else one on SQLite."""
    names = ("poll_seconds", "retry_seconds", "worker_timeout")
    settings = {"database_url": postgres_url, **{name: getattr(plan, name) for name in names}}
    settings |= {"author_reviews": 10**6, "author_seconds": 10**6}  # all have one author
    with ExitStack() as stack:
        github = stack.enter_context(FakeGitHub(validate=False))
        servers = [
            stack.enter_context(Server(github, folder / f"worker-{number}", **settings))
            for number in range(2 if postgres_url else 1)
        ]
        github.hooks.url = [server.hook for server in servers]
        project = Project(github, folder, with_jobs())
        told = stories(project, plan.scripts, plan.seed)
        project.hosted.machine = _Machine([story.truth for story in told])
        killer = Killer(github, servers, plan.kills, plan.downtime)
        weather = _Weather(plan)
        github.random_faults = lambda request: killer.fault_for(request) or weather(request)
        sender = stack.enter_context(courier(github, plan.seed, plan.delay))

        misses = _play(plan, github, told, sender, killer)

        truths = [story.truth for story in told if story.truth.pull]
        with github.lock:
            misses += oracle.misses(project.hosted, truths, weather.dropped)
        lines = [json.loads(line) for server in servers for line in server.log.splitlines()]
        misses += [
            f"a crash was logged: {each['traceback']}" for each in lines if "traceback" in each
        ]
        taken_over = (re.match(r"took over (\d+) jobs", each["message"]) for each in lines)
        recovered = sum(int(match[1]) for match in taken_over if match)
        if len(killer.kills) < plan.kills or recovered < plan.kills:
            took_place = f"{len(killer.kills)} of {plan.kills} kills took place"
            misses.append(f"{took_place}, and {recovered} jobs were recovered")
        return Outcome(
            hosted=project.hosted,
            truths=truths,
            dropped=weather.dropped,
            steps=sum((story.taken for story in told), Counter()),
            faults=weather.faults.injected + sender.faults(),
            kills=killer.kills,
            recovered=recovered,
            deliveries=list(github.deliveries),
            misses=misses,
        )


def _play(plan: Plan, github: Any, told: list[Story], sender: Courier, killer: Killer) -> list[str]:
    """Until all is told and the App is idle. Faults go on to the end. Returns why it gave up."""
    dice, total = random.Random(plan.seed), sum(story.steps_left for story in told)
    next_act = next_look = changed_at = time.monotonic()
    state, backlog = None, 0.0
    while True:
        now, going = time.monotonic(), [story for story in told if story.steps_left]
        if now >= next_act and backlog < _BACKLOG:
            shuffled = dice.sample(going[:_AT_ONCE], len(going[:_AT_ONCE]))
            if ready := next((story for story in shuffled if story.is_ready()), None):
                ready.act()
            killer.progress = 1 - sum(story.steps_left for story in told) / total
            next_act = now + dice.expovariate(plan.rate)
        sender.carry()
        time.sleep(0.02)
        if now < next_look:
            continue
        next_look, living = now + 1, list(killer.living)
        if any(each.process.poll() is not None and each in killer.living for each in living):
            return ["a worker exited by itself"]
        is_told = not (going or killer.is_busy) and sender.is_idle()
        unfinished = _unfinished(living[0]) if living else None
        backlog = unfinished or 0
        if is_told and unfinished == 0 and sender.is_idle():
            return []
        writes = sum(
            len(run.history) for each in github.repositories.values() for run in each.check_runs
        )
        if state != (state := (killer.progress, writes, unfinished)):
            changed_at = now
        elif now - changed_at > _STALLED_SECONDS:
            return [
                f"it stalled, with {len(going)} stories waiting for the App, "
                f"{sender.missing()} webhooks never accepted and {unfinished} jobs unfinished"
            ]


def _unfinished(server: Any) -> float | None:
    try:
        server.get("/healthz")  # without it, the metric is stale
        return float(server.metric("unfinished_jobs"))
    except (OSError, HTTPException):  # it has just been killed
        return None


class _Weather:
    """Errors, rate limits and lost replies, on the API, on git and on downloads."""

    def __init__(self, plan: Plan) -> None:
        shares = dict.fromkeys(("server_error", "rate_limit", "lost_reply"), plan.fault_share)
        # Writes are few, and are where harm can be done.
        self.faults = RandomFaults(plan.seed, **shares | {"lost_reply": 5 * plan.fault_share})
        self.dropped: list[str] = []

    def __call__(self, request: Any) -> Any:
        # A fault starts the listing of deliveries anew, and it has a page for every hundred.
        fault = None if "cursor" in request.query else self.faults(request)
        is_dropped = fault and not fault.after and fault.response.status >= 500
        if is_dropped and request.path.endswith("/dispatches"):
            self.dropped.append(request.body["inputs"]["head"])
        return fault


class _Machine:
    """Ends a run at its third poll. One that nobody follows or cancels never ends."""

    def __init__(self, truths: list[Truth]) -> None:
        self._truths = truths
        self._polls: Counter[int] = Counter()

    def __call__(self, run: Any) -> None:
        self._polls[run.id] += 1
        if self._polls[run.id] >= 3:
            finish(run, passes=any(each.approved.get(run.inputs["head"]) for each in self._truths))
