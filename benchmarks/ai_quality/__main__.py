"""Run the Claude pass on labelled changes, and give its precision, recall and cost.

Exit status: 0 if every case was checked, 1 if one was not, 2 if the run could not start or go on.
"""

import argparse
import math
import sys
from collections.abc import Sequence
from pathlib import Path

from reviewbot.config import AiSettings, validate
from reviewbot.errors import ReviewError
from reviewbot.render.escape import printable

from .cases import read_cases, require_fit
from .judging import Verdict, read_list, updated_verdicts, write_list
from .running import TOKEN_KINDS, Outcome, require_key, run_case
from .scoring import figures


def _price(text: str) -> float:
    if not 0 <= (value := float(text)) < math.inf:
        raise argparse.ArgumentTypeError("a price is a number, and not negative")
    return value


def _options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ai_quality", description=__doc__)
    add = parser.add_argument
    add("clones", type=Path, help="a folder of clones, each named after its repository")
    add("--cases", type=Path, default=Path(__file__).with_name("cases.toml"), metavar="FILE")
    add("--case", action="append", default=[], metavar="NAME", help="only this one; repeatable")
    add("--model", help="instead of the settings' model")
    add("--config", type=Path, metavar="FILE", help="reviewbot's settings, such as [ai] effort")
    add("--out", type=Path, default=Path("build/ai-quality"), help="default: %(default)s")
    add(
        "--prices",
        type=_price,
        nargs=len(TOKEN_KINDS),
        metavar=tuple(map(str.upper, TOKEN_KINDS)),
        help="of a million tokens, in any currency",
    )
    free = parser.add_mutually_exclusive_group().add_argument
    free("--check-labels", action="store_true", help="only check that the labels fit the clones")
    free("--rescore", action="store_true", help="only score the last run again, with its verdicts")
    return parser.parse_args(arguments)


def _run(options: argparse.Namespace, results: Path) -> list[Outcome]:
    require_key()
    if options.model is not None:
        validate(AiSettings, {"model": options.model}, "--model")
    cases = read_cases(options.cases, options.case)
    require_fit(cases, options.clones)
    options.out.mkdir(parents=True, exist_ok=True)
    outcomes: list[Outcome] = []
    for number, case in enumerate(cases, 1):
        print(f"{number} of {len(cases)}: {case.name}", file=sys.stderr)
        outcomes.append(run_case(case, options.clones, options.model, options.config))
        write_list(results, outcomes)  # so that an interrupted run can be scored
    return outcomes


def _benchmark(options: argparse.Namespace) -> int:
    if options.check_labels:
        require_fit(cases := read_cases(options.cases, options.case), options.clones)
        print(f"All fit. Cases: {len(cases)}. Labels: {sum(len(case.fault) for case in cases)}.")
        return 0
    results, verdicts = options.out / "results.json", options.out / "verdicts.json"
    read_list(verdicts, Verdict)  # a slip in it should show before anything is spent
    if options.rescore:
        last = read_list(results, Outcome)
        outcomes = [each for each in last if not options.case or each.case.name in options.case]
    else:
        outcomes = _run(options, results)
    if not outcomes:
        raise ReviewError(f"{results} has no case to score")
    prices = options.prices and dict(zip(TOKEN_KINDS, options.prices, strict=True))
    for line in figures(outcomes, updated_verdicts(verdicts, outcomes), prices):
        print(printable(line))
    print(f"To judge a finding, set its `is_true` in {verdicts}, then use --rescore.")
    return int(any(each.gaps for each in outcomes))


def main(arguments: Sequence[str]) -> int:
    try:
        return _benchmark(_options(arguments))
    except (ReviewError, OSError) as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
