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
_EVERY = 24  # commits between runs of the tools, so that a machine that drifts slows all alike


def wall_time(arguments: list[str], tree: Path) -> float:
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-P", "-m", *arguments], cwd=tree, capture_output=True)
    if b"No module named" in done.stderr:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--last", type=int, default=100)
    args = parser.parse_args()
    # An installed copy is byte-compiled, as the other tools are; a checkout may not be.
    compileall.compile_dir(Path(__file__).parents[1] / "reviewbot", quiet=1)
    times: list[float] = []
    tools: dict[str, list[float]] = {name: [] for name in _TOOLS}
    with tempfile.TemporaryDirectory() as tree:
        subprocess.run(["git", "clone", "--quiet", "--shared", args.clone, tree], check=True)
        for number, run in enumerate(reviews(args.clone, "HEAD", args.last)):
            times.append(run.seconds)
            if number % _EVERY == 0:
                for name, command in _TOOLS.items():
                    tools[name].append(wall_time(command, Path(tree)))
    median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"{os.cpu_count()} cores, Python {sys.version.split()[0]}, {len(times)} commits")
    print(f"reviewbot  median {median:.2f} s, p95 {p95:.2f} s, slowest {max(times):.2f} s")
    for name, runs in tools.items():
        seconds = statistics.median(runs)
        spread = f"{min(runs):.2f} to {max(runs):.2f}"
        ratios = f"ratio {median / seconds:.3f}, at p95 {p95 / seconds:.3f}"
        print(f"{name:9}  median {seconds:.2f} s ({spread}); {ratios}")


if __name__ == "__main__":
    main()
