"""Review the last N first-parent commits of a clone, and print everything that was said.

python benchmarks/sweep.py CLONE --last 100 [-- more options of `reviewbot check`]
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple


class Run(NamedTuple):
    commit: str
    seconds: float
    report: dict[str, Any]


def reviews(clone: Path, head: str, last: int, options: Sequence[str] = ()) -> Iterator[Run]:
    """Each commit against its first parent, in a process of its own as a user would run it."""
    listing = ["git", "-C", str(clone), "rev-list", "--first-parent", "--min-parents=1"]
    for commit in subprocess.check_output([*listing, f"-{last}", head], text=True).split():
        command = [sys.executable, "-m", "reviewbot", "check", "--repo", str(clone)]
        command += ["--base", f"{commit}^", "--head", commit, "--offline", "--no-cache"]
        start = time.perf_counter()
        done = subprocess.run([*command, "--format", "json", *options], capture_output=True)
        seconds = time.perf_counter() - start
        if done.returncode not in (0, 1) or not done.stdout:
            sys.exit(f"{commit}: exit {done.returncode}\n{done.stderr.decode()}")
        yield Run(commit, seconds, json.loads(done.stdout))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--head", default="HEAD")
    parser.add_argument("--last", type=int, default=100)
    args, options = parser.parse_known_args()
    options = [option for option in options if option != "--"]
    times, silent = [], 0
    for commit, seconds, report in reviews(args.clone, args.head, args.last, options):
        times.append(seconds)
        silent += not report["findings"]
        for each in report["findings"]:
            where = f"{each['path']}:{each['line']}"
            print(commit[:10], each["severity"], each["rule"], where, each["summary"], flush=True)
        for gap in report["not_checked"]:
            print(commit[:10], "not-checked", gap["rule"], gap["path"], gap["reason"], flush=True)
    median = statistics.median(times)
    print(f"{len(times)} commits, {silent} silent; median {median:.2f} s, most {max(times):.2f} s")


if __name__ == "__main__":
    main()
