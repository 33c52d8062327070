"""Show that a metric file ten times as long costs at most ten times as much, in each format.

python -m benchmarks.metrics_scaling [--steps 2000]

It gives the CPU time of `reviewbot golden compare` on a file and itself, and exits 1 if that grows
more than tenfold.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

Records = list[dict[str, float]]

_ITERATION = (
    "[default7]: [2026-01-01 00:00:00.000000] iteration {step:8}/  100000 | consumed samples: "
    "{step:12} | elapsed time per iteration (ms): {step_time:.1f} | learning rate: 1.000000E-04 | "
    "global batch size:    32 | lm loss: {loss:.6E} | loss scale: 1.0 | grad norm: {grad_norm:.3f} "
    "| number of skipped iterations:   0 | number of nan iterations:   0 |\n"
    "[default0]:NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM\n"
)


def _table(records: Records, separator: str) -> str:
    rows = [list(records[0]), *(list(map(str, each.values())) for each in records)]
    return "".join(separator.join(row) + "\n" for row in rows)


FILES: dict[str, Callable[[Records], str]] = {
    "console.log": lambda records: "".join(_ITERATION.format(**each) for each in records),
    "lines.jsonl": lambda records: "".join(json.dumps(each) + "\n" for each in records),
    "by_step.json": lambda records: json.dumps({each["step"]: each for each in records}),
    "trainer_state.json": lambda records: json.dumps({"log_history": records}),
    "list.json": lambda records: json.dumps([each["loss"] for each in records]),
    "commas.csv": lambda records: _table(records, ";").replace(".", ","),
    "columns.txt": lambda records: _table(records, " "),
}


def cpu_seconds(file: Path, steps: int) -> float:
    records = [
        {"step": step, "loss": 9 / step**0.1, "grad_norm": 1 / step, "step_time": 812.5}
        for step in range(1, steps + 1)
    ]
    file.write_text(FILES[file.name](records))
    command = [sys.executable, "-m", "reviewbot", "golden", "compare", str(file), str(file)]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2_000, help="of the shorter file")
    steps = parser.parse_args().steps
    worst = 0.0
    print(f"{'CPU seconds':20}{steps:>9,}{10 * steps:>9,}    ratio")
    with tempfile.TemporaryDirectory() as folder:
        for name in FILES:
            small, large = (cpu_seconds(Path(folder, name), n) for n in (steps, 10 * steps))
            worst = max(worst, large / small)
            print(f"{name:20}{small:9.2f}{large:9.2f}{large / small:9.1f}")
    return int(worst > 10)


if __name__ == "__main__":
    sys.exit(main())
