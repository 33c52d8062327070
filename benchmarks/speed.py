"""Time `reviewbot check --no-cache` beside an earlier version and whole-tree tools.

python -m benchmarks.speed CLONE [--last 100] [--merge COMMIT] [--bump COMMIT --source CLONE]

The exit status is 1 if a limit is missed.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks import costs
from benchmarks.costs import Cost, git, judged

_RELEASE = "0d3f808"  # 0.1.0
_TOOLS = {"vulture": ["vulture", "."], "ruff": ["ruff", "check", "--no-cache", "--no-fix", "."]}
_EVERY = 40  # commits between runs of the tools, so that a machine that drifts slows all alike
_WATCHED = 3  # of the slowest commits, which are reviewed again for their memory
_MEGABYTES = 600


class Bench(NamedTuple):
    clone: Path
    earlier: Path  # the code of the other version
    options: Sequence[str]

    def both(self, commit: str) -> tuple[Cost, Cost]:
        """Against its first parent: by this version, and then by the earlier one."""
        return self._cost(commit, costs.ROOT), self._cost(commit, self.earlier)

    def megabytes(self, commit: str) -> float:
        return self._cost(commit, costs.ROOT, watch_memory=True).megabytes

    def _cost(self, commit: str, code: Path, watch_memory: bool = False) -> Cost:
        return costs.review_cost(
            self.clone, f"{commit}^", commit, *self.options, code=code, watch_memory=watch_memory
        )


def summary(name: str, runs: Sequence[Cost]) -> float:
    """Print the times of some runs, and return their median wall time."""
    walls = [cost.wall for cost in runs]
    median, cpu = statistics.median(walls), statistics.median(cost.cpu for cost in runs)
    spread = f"{len(runs)} runs, {min(walls):.2f} to {max(walls):.2f} s"
    print(f"{name:9}  median {median:.2f} s ({spread}), CPU {cpu:.2f} s", flush=True)
    return median


def ordinary_commits(bench: Bench, tree: Path, last: int) -> list[bool]:
    git(tree.parent, "clone", "--quiet", "--shared", str(bench.clone.resolve()), tree.name)
    reviews: dict[str, tuple[Cost, Cost]] = {}
    tools: dict[str, list[Cost]] = {name: [] for name in _TOOLS}
    for number, commit in enumerate(costs.last_commits(bench.clone, last)):
        reviews[commit] = bench.both(commit)
        for name, command in _TOOLS.items() if number % _EVERY == 0 else ():
            tools[name].append(costs.module_cost(command, tree))
    now, earlier = zip(*reviews.values(), strict=True)
    median, median_before = summary("reviewbot", now), summary("earlier", earlier)
    vulture, ruff = (summary(name, runs) for name, runs in tools.items())
    p95, p95_before = (statistics.quantiles([c.wall for c in e], n=20)[-1] for e in (now, earlier))
    print(f"p95 {p95:.2f} s, earlier {p95_before:.2f} s")
    print(f"median: 1/{vulture / median:.1f} of vulture's time, {median / ruff:.1f} times ruff's")
    slowest = sorted(reviews, key=reviews.__getitem__)[-_WATCHED:]
    return [
        judged("median over the earlier version's", median / median_before, 0.85),
        judged("p95 over the earlier version's", p95 / p95_before, 1),
        judged("peak MB of the slowest", max(map(bench.megabytes, slowest)), _MEGABYTES),
    ]


def large_change(bench: Bench, commit: str, limit: float) -> list[bool]:
    names = git(bench.clone, "diff-tree", "-r", "-z", "-M", "--name-only", f"{commit}^", commit)
    now, earlier = bench.both(commit)
    files = names.count("\0")
    print(f"{commit}, {files} files: {now.wall:.1f} s, earlier {earlier.wall:.1f} s", flush=True)
    return [
        judged("over the earlier version's", now.wall / earlier.wall, limit),
        judged("peak MB", bench.megabytes(commit), _MEGABYTES),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--against", default=_RELEASE, help="the earlier commit of reviewbot")
    parser.add_argument("--last", type=int, default=100, help="commits to review; 0 for none")
    parser.add_argument("--merge", action="append", default=[], help="a large merge to review")
    parser.add_argument("--bump", action="append", default=[], help="a submodule bump to review")
    parser.add_argument("--source", action="append", default=[], help="a submodule's clone")
    args = parser.parse_args()
    if args.last < 2 and (args.last or not (args.merge or args.bump)):
        parser.error("--last must be 2 or more, or 0 with --merge or --bump")
    costs.prepare()
    with tempfile.TemporaryDirectory() as folder:
        sources = [f"--submodule-source={Path(each).resolve()}" for each in args.source]
        bench = Bench(args.clone, costs.export(args.against, Path(folder, "earlier")), sources)
        met = ordinary_commits(bench, Path(folder, "tree"), args.last) if args.last else []
        for commits, limit in ((args.merge, 0.6), (args.bump, 0.5)):
            met += [each for commit in commits for each in large_change(bench, commit, limit)]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
