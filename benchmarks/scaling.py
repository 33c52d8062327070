"""How a review's time grows with ten times the change, and with ten times the repository.

python -m benchmarks.scaling CLONE [--spans 10 100]

Ten times the change is a span of real commits reviewed as one, against the mean of its tenths.
Ten times the repository is the same commit with nine more copies of the tree beside it, so each
name that the change touches also has ten times the mentions. The exit status is 1 if a limit is
missed.
"""

import argparse
import re
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.costs import git, judged, last_commits, prepare, review_cost

_FACTOR = 10


def changed_lines(clone: Path, base: str, head: str) -> int:
    """Of Python, which is what a review spends its time on."""
    counts = git(clone, "diff-tree", "-r", "-M", "--shortstat", base, head, "--", "*.py")
    return sum(map(int, re.findall(r"(\d+) (?:insertion|deletion)", counts)))


def larger_change(clone: Path, span: int) -> bool:
    step = span // _FACTOR
    tenths = [(f"HEAD~{back + step}", f"HEAD~{back}") for back in range(0, span, step)]
    parts = [review_cost(clone, *ends) for ends in tenths]
    base, head = f"HEAD~{span}", "HEAD"
    whole = review_cost(clone, base, head)
    wall, cpu = statistics.mean(p.wall for p in parts), statistics.mean(p.cpu for p in parts)
    lines = statistics.mean(changed_lines(clone, *ends) for ends in tenths)
    print(
        f"{span} commits as one: {changed_lines(clone, base, head)} lines, {whole.wall:.2f} s, "
        f"CPU {whole.cpu:.2f} s; a tenth: {lines:.0f} lines, {wall:.2f} s, CPU {cpu:.2f} s"
    )
    return judged("ten times the change", whole.wall / wall, _FACTOR)


def enlarged(clone: Path, commit: str) -> tuple[str, str]:
    """A base and a head that differ as the commit and its parent do, among copies of the parent."""
    tree = git(clone, "rev-parse", f"{commit}^^{{tree}}")
    copies = "".join(f"040000 tree {tree}\tcopy-{number}\0" for number in range(1, _FACTOR))
    made: list[str] = []
    for side in (f"{commit}^", commit):
        root = git(
            clone, "mktree", "-z", "--missing", stdin=git(clone, "ls-tree", "-z", side) + copies
        )
        message = git(clone, "log", "-1", "--format=%B", side)
        parent = made[0] if made else f"{commit}^"  # so that blame has the real history
        made.append(git(clone, "commit-tree", "-p", parent, root, stdin=message))
    return made[0], made[1]


def larger_repository(clone: Path, commits: Sequence[str]) -> bool:
    ratios, cpu_ratios = [], []
    for commit in commits:
        plain = review_cost(clone, f"{commit}^", commit)
        large = review_cost(clone, *enlarged(clone, commit))
        ratios.append(large.wall / plain.wall)
        cpu_ratios.append(large.cpu / plain.cpu)
        print(
            f"{commit[:10]}  {plain.wall:.2f} to {large.wall:.2f} s, "
            f"CPU {plain.cpu:.2f} to {large.cpu:.2f} s",
            flush=True,
        )
    print(f"worst ratio {max(ratios):.2f}; median of CPU {statistics.median(cpu_ratios):.2f}")
    return judged("ten times the repository, median", statistics.median(ratios), 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--spans", type=int, nargs="*", default=[10, 100], help="multiples of ten")
    parser.add_argument("--last", type=int, default=10, help="commits to review among the copies")
    args = parser.parse_args()
    if args.last < 1 or any(span < 1 or span % _FACTOR for span in args.spans):
        parser.error("--last must be positive, and --spans positive multiples of ten")
    prepare()
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder)  # of our own, since commits are added to it
        git(clone, "clone", "--quiet", "--bare", "--shared", str(args.clone.resolve()), ".")
        met = [larger_change(clone, span) for span in args.spans]
        met.append(larger_repository(clone, last_commits(clone, args.last)))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
