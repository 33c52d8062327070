"""Run the Claude pass on labelled changes, and give its recall, precision and cost.

A case that has a result in the output folder is not run again. Exit status: 2 if the run could not
start or go on, and else 0.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from benchmarks.cases import Case, read_cases, require_fit
from reviewbot.errors import ReviewError
from reviewbot.render.escape import printable
from reviewbot.runs.local import LocalRunner
from reviewbot.runs.sandbox import Sandbox

from .judging import updated_verdicts
from .running import Outcome, require_key, run_case
from .scoring import figures


def _options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ai_quality", description=__doc__)
    add = parser.add_argument
    add("clones", type=Path, help="a folder of clones, each named after its repository")
    add("--cases", type=Path, default=Path(__file__).with_name("cases.toml"), metavar="FILE")
    add("--case", action="append", default=[], metavar="NAME", help="only this one; repeatable")
    add("--config", type=Path, metavar="FILE", help="reviewbot's settings, such as [ai] model")
    add("--env", type=Path, help="a Python environment, for the model to read and run tests in")
    add("--out", type=Path, default=Path("build/ai-quality"), help="default: %(default)s")
    add("--check-labels", action="store_true", help="only check that the labels fit the clones")
    return parser.parse_args(arguments)


def _outcome(case: Case, options: argparse.Namespace) -> Outcome:
    file = options.out / f"{case.name}.json"
    if not file.exists():
        require_key()
        print(case.name, file=sys.stderr)
        runner = LocalRunner(Sandbox()) if options.env else None
        outcome = run_case(case, options.clones, options.config, options.env, runner)
        if outcome.gaps and not outcome.usage.requests:
            raise ReviewError(f"{case.name}: {outcome.gaps[0]}")
        file.write_text(outcome.model_dump_json(indent=1), encoding="utf-8")
    try:
        return Outcome.model_validate_json(file.read_bytes())
    except ValidationError as error:
        raise ReviewError(f"{file}: {error}") from None


def _benchmark(options: argparse.Namespace) -> None:
    require_fit(cases := read_cases(options.cases, options.case), options.clones)
    if options.check_labels:
        print(f"All fit. Cases: {len(cases)}. Labels: {sum(len(case.fault) for case in cases)}.")
        return
    if options.env:
        os.environ["VIRTUAL_ENV"] = str(options.env.resolve())
    options.out.mkdir(parents=True, exist_ok=True)
    outcomes, verdicts = [_outcome(case, options) for case in cases], options.out / "verdicts.json"
    for line in figures(outcomes, updated_verdicts(verdicts, outcomes)):
        print(printable(line))
    print(f"Judge the findings in {verdicts}, and run this again.")


def main(arguments: Sequence[str]) -> int:
    try:
        _benchmark(_options(arguments))
    except (ReviewError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
