"""Time `reviewbot check --no-cache` on a clone's last commits, beside whole-tree tools.

python benchmarks/speed.py CLONE --last 100
"""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sweep import reviews

_TOOLS = {"vulture": ["vulture", "."], "ruff": ["ruff", "check", "--no-cache", "--no-fix", "."]}


def wall_time(arguments: list[str], tree: Path) -> float:
    """The best of three, which is the strictest figure to compare against."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-P", "-m", *arguments], cwd=tree, capture_output=True
        )
        times.append(time.perf_counter() - start)
        if b"No module named" in done.stderr:
            sys.exit(done.stderr.decode())
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--last", type=int, default=100)
    args = parser.parse_args()
    # An installed copy is byte-compiled, as the other tools are; a checkout may not be.
    compileall.compile_dir(Path(__file__).parents[1] / "reviewbot", quiet=1)
    with tempfile.TemporaryDirectory() as tree:
        subprocess.run(["git", "clone", "--quiet", "--shared", args.clone, tree], check=True)
        tools = {name: wall_time(command, Path(tree)) for name, command in _TOOLS.items()}
    times = [run.seconds for run in reviews(args.clone, "HEAD", args.last)]
    median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"{os.cpu_count()} cores, Python {sys.version.split()[0]}, {len(times)} commits")
    print(f"reviewbot  median {median:.2f} s, p95 {p95:.2f} s, slowest {max(times):.2f} s")
    for name, seconds in tools.items():
        print(
            f"{name:9}  {seconds:.2f} s; ratio {median / seconds:.3f}, at p95 {p95 / seconds:.3f}"
        )


if __name__ == "__main__":
    main()
