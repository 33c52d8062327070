"""How much longer a `tests` job takes than bare pytest on the same tests.

    python -m benchmarks.verify_overhead CLONE COMMIT --files 'tests/utils/**' 'tests/test_a.py'

Run it with the clone's environment active. Each side gets a fresh checkout, as the job's does. Our
time is all that `verify` takes beyond `check`: choosing, checking out, the sandbox and the trace.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = 1.3


def timed(*command: object, cwd: Path | None = None) -> tuple[float, str]:
    start = time.monotonic()
    done = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    return time.monotonic() - start, done.stdout


def measure(clone: Path, commit: str, files: list[str], folder: Path) -> tuple[float, float, str]:
    """Ours, bare pytest's, and what ran."""
    settings = folder / "settings.toml"
    settings.write_text(f'[[job]]\nname = "tests"\nkind = "tests"\nfiles = {json.dumps(files)}\n')
    change = "--repo", clone, "--base", f"{commit}^", "--head", commit, "--config", settings
    options = *change, "--offline", "--no-cache", "--format", "json"
    reading, _ = timed(sys.executable, "-m", "reviewbot", "check", *options)
    whole, report = timed(sys.executable, "-m", "reviewbot", "verify", *options)
    [run] = json.loads(report)["runs"]
    # A failure or a new test also runs the base, which bare pytest does not.
    if run["status"] != "passed" or "failed" in run["summary"] or run["left_out"] or run["details"]:
        sys.exit(f"Choose tests that all pass in time, and none that is new: {run['summary']}")
    checkout = folder / "bare"
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", clone, checkout], check=True)
    subprocess.run(["git", "-C", checkout, "checkout", "--quiet", commit], check=True)
    bare, _ = timed("python3", "-m", "pytest", *(row["path"] for row in run["tests"]), cwd=checkout)
    return whole - reading, bare, run["summary"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clone", type=Path)
    parser.add_argument("commit")
    parser.add_argument("--files", nargs="+", default=["*"], help="patterns for the tests")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    ratios = []
    for _ in range(arguments.repeats):
        with tempfile.TemporaryDirectory() as folder:
            ours, bare, ran = measure(
                arguments.clone, arguments.commit, arguments.files, Path(folder)
            )
        ratios.append(ours / bare)
        print(f"{ours:.1f} s for {bare:.1f} s bare. {ran}")
    print(f"The median is {statistics.median(ratios):.2f} times, and the target {TARGET}.")
    return int(statistics.median(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
