"""Soak the App in faults, and exit with 1 if it misses anything.

python -m benchmarks.soak sqlite
python -m benchmarks.soak postgres
"""

import argparse
import gc
import math
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from reviewbot.engine.history import percentile
from tests.support.postgres import postgres

from .people import dealt
from .run import Outcome, Plan, soak

_STEPS_EACH = 17
_DELIVERIES_EACH = 200  # a little less than a pull request brings
_P99_SECONDS = 0.25


def answer_times(outcome: Outcome) -> dict[str, list[float]]:
    """Those that queued a job are shown apart, since the App's own echoes cost it little."""
    return {
        "all answered": [each.seconds for each in outcome.deliveries if each.status_code],
        "queued a job": [each.seconds for each in outcome.deliveries if each.status_code == 202],
    }


def missed_targets(outcome: Outcome, deliveries: int) -> list[str]:
    times = answer_times(outcome)
    misses = [
        f"{name}: p99 is over {_P99_SECONDS * 1000:g} ms"
        for name, seconds in times.items()
        if percentile(seconds, 0.99) > _P99_SECONDS
    ]
    if len(times["all answered"]) < deliveries:
        misses.append(f"fewer than {deliveries} deliveries were answered")
    return misses


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(
        f"{number} {name.replace('_', ' ')}" for name, number in sorted(counts.items())
    )


def _show(outcome: Outcome) -> None:
    deliveries, hosted = outcome.deliveries, outcome.hosted
    fates = Counter(
        f"answered {d.status_code}" if d.status_code else "unanswered" for d in deliveries
    )
    posts = [c for t in outcome.truths for c in (*t.pull.comments, *t.pull.review_comments)]
    made = {
        "check runs": sum(run.app_id == hosted.github.app.id for run in hosted.check_runs),
        "reviews": sum(len(truth.pull.reviews) for truth in outcome.truths),
        "comments and replies": sum(post.user == hosted.github.app.login for post in posts),
        "dispatches": len(hosted.runs),
    }
    print(f"People      {_tally(outcome.steps)}")
    print(f"Deliveries  {len(deliveries)}: {_tally(fates)}")
    print(f"            {sum(each.redelivery for each in deliveries)} were the App's catch-up")
    print(f"Faults      {_tally(outcome.faults)}, in {len(hosted.github.requests)} requests")
    print(f"            {len(outcome.dropped)} dispatches were dropped by a 5xx")
    print(f"Kills       {len(outcome.kills)}, after: {', '.join(outcome.kills)}")
    print(f"Recovered   {outcome.recovered} jobs")
    print(f"Posted      {_tally(made)}")
    for name, seconds in answer_times(outcome).items():
        p50, p99, most = (1000 * percentile(seconds, share) for share in (0.5, 0.99, 1))
        figures = f"p50 {p50:.0f} ms, p99 {p99:.0f} ms, max {most:.0f} ms"
        print(f"Webhooks    {len(seconds)} {name}" + f": {figures}" * bool(seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", choices=["sqlite", "postgres"])
    parser.add_argument("--deliveries", type=int, default=10_000, help="at least so many")
    parser.add_argument("--kills", type=int, default=6)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a new folder for the logs and the repository")
    args = parser.parse_args()
    if args.keep and args.keep.exists():
        parser.error(f"{args.keep} exists already")
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    # Or the sender times its own waits: for the fake's threads, and for walks of all its records.
    sys.setswitchinterval(0.0005)
    gc.disable()
    began, load = time.monotonic(), os.getloadavg()[0]
    with ExitStack() as stack:
        folder = args.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(postgres()).fresh_url() if args.database == "postgres" else None
        scripts = dealt(math.ceil(args.deliveries / _DELIVERIES_EACH), _STEPS_EACH, args.seed)
        outcome = soak(Plan(scripts, args.seed, args.kills), folder.absolute(), url)
    print(
        f"{args.database}, seed {args.seed}, {time.monotonic() - began:.0f} s, {os.cpu_count()} "
        f"cores, load average {load:.1f} before and {os.getloadavg()[1]:.1f} in the last 5 min"
    )
    _show(outcome)
    misses = outcome.misses + missed_targets(outcome, args.deliveries)
    print("\n".join(f"MISS {each}" for each in misses) or "No miss.")
    sys.exit(bool(misses))


if __name__ == "__main__":
    main()
