"""Time `reviewbot check --no-cache` on a clone's last commits, beside whole-tree tools.

python -m benchmarks.speed CLONE --last 100 [--merge COMMIT]

The exit status is 1 if a limit is missed.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.costs import Cost, git, judged, last_commits, module_cost, prepare, review_cost

_TOOLS = {"vulture": ["vulture", "."], "ruff": ["ruff", "check", "--no-cache", "--no-fix", "."]}
_EVERY = 24  # commits between runs of the tools, so that a machine that drifts slows all alike
_WATCHED = 3  # of the slowest commits, which are reviewed again for their memory
_MEGABYTES = 500


def summary(name: str, costs: Sequence[Cost]) -> float:
    """Print the times of some runs, and return their median wall time."""
    walls = [cost.wall for cost in costs]
    median, cpu = statistics.median(walls), statistics.median(cost.cpu for cost in costs)
    spread = f"{len(costs)} runs, {min(walls):.2f} to {max(walls):.2f} s"
    print(f"{name:9}  median {median:.2f} s ({spread}), CPU {cpu:.2f} s", flush=True)
    return median


def ordinary_commits(clone: Path, tree: Path, last: int) -> list[bool]:
    git(tree, "checkout", "--quiet", git(clone, "rev-parse", "HEAD"))
    reviews: dict[str, Cost] = {}
    tools: dict[str, list[Cost]] = {name: [] for name in _TOOLS}
    for number, commit in enumerate(last_commits(clone, last)):
        reviews[commit] = review_cost(clone, f"{commit}^", commit)
        if number % _EVERY == 0:
            for name, command in _TOOLS.items():
                tools[name].append(module_cost(command, tree))
    median = summary("reviewbot", list(reviews.values()))
    vulture, ruff = (summary(name, costs) for name, costs in tools.items())
    p95 = statistics.quantiles([cost.wall for cost in reviews.values()], n=20)[-1]
    print(f"p95 {p95:.2f} s; over ruff, the median is {median / ruff:.2f} and p95 {p95 / ruff:.2f}")
    slowest = sorted(reviews, key=reviews.__getitem__)[-_WATCHED:]
    peak = max(review_cost(clone, f"{c}^", c, watch_memory=True).megabytes for c in slowest)
    return [
        judged("median over vulture", median / vulture, 1 / 15),
        judged("p95 over vulture", p95 / vulture, 1 / 4),
        judged(f"peak MB of the {len(slowest)} slowest", peak, _MEGABYTES),
    ]


def large_merge(clone: Path, tree: Path, ref: str) -> list[bool]:
    """Against its first parent, with vulture on the merged tree."""
    merge = git(clone, "rev-parse", f"{ref}^{{commit}}")
    git(tree, "checkout", "--quiet", merge)
    files = git(clone, "diff-tree", "-r", "-z", "-M", "--name-only", f"{merge}^", merge).count("\0")
    print(f"merge {merge[:10]}, {files} files")
    review = summary("reviewbot", [review_cost(clone, f"{merge}^", merge)])
    vulture = summary("vulture", [module_cost(_TOOLS["vulture"], tree)])
    peak = review_cost(clone, f"{merge}^", merge, watch_memory=True).megabytes
    return [judged("merge over vulture", review / vulture, 2), judged("peak MB", peak, _MEGABYTES)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--last", type=int, default=100, help="commits to review; 0 for none")
    parser.add_argument("--merge", action="append", default=[], help="a large merge to review")
    args = parser.parse_args()
    if args.last < 2 and (args.last or not args.merge):
        parser.error("--last must be 2 or more, or 0 with --merge")
    prepare()
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder)
        git(tree, "clone", "--quiet", "--shared", "--no-checkout", str(args.clone.resolve()), ".")
        met = ordinary_commits(args.clone, tree, args.last) if args.last else []
        for merge in args.merge:
            met += large_merge(args.clone, tree, merge)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
