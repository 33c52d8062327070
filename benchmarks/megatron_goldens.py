"""Hold `reviewbot golden compare` to Megatron-LM's own verdict on its pretraining goldens.

python -m benchmarks.megatron_goldens CLONE [--commit HEAD]

Each golden is compared with itself, and with copies whose `lm loss` was raised. Megatron-LM's
`test_regular_pipeline` is run from a scratch copy of the clone's functional tests, so this runs
that repository's code, and needs numpy and tensorboard. The exit status is 1 if a verdict differs
for a reason that docs/golden.md does not give.
"""

import argparse
import copy
import importlib
import json
import logging
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from click.testing import CliRunner

from reviewbot.cli import cli

_TESTS = "tests/functional_tests"
_PACKAGE = "tests.functional_tests.python_test_utils"
_SWITCHES = ("NVTE_ALLOW_NONDETERMINISTIC_ALGO", "NON_DETERMINSTIC_RESULTS")
_WILD = "its last loss 1e9"
# Each takes a finite loss, and whether it is the last one.
_RUNS: dict[str, Callable[[float, bool], float]] = {
    "itself": lambda loss, _: loss,
    "its loss 4% higher": lambda loss, _: round(loss * 1.04, 5),
    "its loss 6% higher": lambda loss, _: round(loss * 1.06, 5),
    "its last loss 10% higher": lambda loss, is_last: round(loss * 1.1, 5) if is_last else loss,
    _WILD: lambda loss, is_last: 1e9 if is_last else loss,
}


def run_of(golden: dict[str, Any], name: str) -> dict[str, Any]:
    run = copy.deepcopy(golden)
    losses = run.get("lm loss", {}).get("values", {})
    steps = [step for step, loss in losses.items() if not isinstance(loss, str)]
    losses.update({step: _RUNS[name](losses[step], step == steps[-1]) for step in steps})
    return run


def their_verdict(golden: Path, run: Path, config: dict[str, Any]) -> bool:
    """As `run_ci_test.sh` calls it."""
    read = importlib.import_module(f"{_PACKAGE}.common").read_golden_values_from_json
    test = importlib.import_module(f"{_PACKAGE}.test_pretraining_regular_pipeline")
    is_approximate = any(str(config["ENV_VARS"].get(name)) == "1" for name in _SWITCHES)
    try:
        test.test_regular_pipeline(
            is_approximate, read(golden), read(run), str(golden.with_name("model_config.yaml"))
        )
    except AssertionError:
        return False
    return True


def our_verdict(golden: Path, run: Path) -> bool:
    command = ["golden", "compare", str(golden), str(run)]
    return CliRunner().invoke(cli, command, catch_exceptions=False).exit_code == 0


def reason_for(golden: dict[str, Any], name: str, ours: bool) -> str | None:
    """The difference in the manual that accounts for our verdict."""
    if name == _WILD and not ours:
        return "an outlier has a bound"
    losses = golden.get("lm loss", {}).get("values", {})
    finite = sum(not isinstance(loss, str) for loss in losses.values())
    if not ours and name != "itself" and 0 < finite <= min(len(losses) // 100, 50):
        return "not every step may be an outlier"
    return None


def measure(root: Path) -> bool:
    common = importlib.import_module(f"{_PACKAGE}.common")
    tally: Counter[tuple[str, str]] = Counter()
    scratch = root / "run.json"
    for path in sorted((root / _TESTS).rglob("golden_values*.json")):
        try:
            config = yaml.safe_load(path.with_name("model_config.yaml").read_text())
            if config.get("MODE", "pretraining") != "pretraining":
                continue
            common.read_golden_values_from_json(path)
        except (FileNotFoundError, ValueError):
            tally["left out", "it has no config, or Megatron-LM cannot read it"] += 1
            continue
        golden = json.loads(path.read_text())
        for name in _RUNS:
            scratch.write_text(json.dumps(run_of(golden, name)))
            theirs, ours = their_verdict(path, scratch, config), our_verdict(path, scratch)
            outcome = f"both {'pass' if ours else 'fail'}"
            if ours != theirs:
                reason = reason_for(golden, name, ours)
                outcome = f"only we {'pass' if ours else 'fail'}: {reason or 'UNEXPLAINED'}"
                if not reason:
                    tally["unexplained", "in all"] += 1
                    print(f"{path.relative_to(root)} against {name}: {outcome}")
            tally[f"against {name}", outcome] += 1
    for (group, outcome), number in sorted(tally.items()):
        print(f"{number:5}  {group}: {outcome}")
    return bool(tally["against itself", "both pass"]) and not tally["unexplained", "in all"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--commit", default="HEAD")
    options = parser.parse_args()
    archive = ["git", "-C", options.clone, "archive", options.commit, "tests/__init__.py", _TESTS]
    with tempfile.TemporaryDirectory() as folder:
        files = subprocess.run(archive, check=True, stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)
        sys.path.insert(0, folder)
        logging.disable()  # theirs prints both curves of each failure
        return 0 if measure(Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
