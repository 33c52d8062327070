"""Review the changes that brought known bugs, and count those that the rules report.

A match is by place or by name, so read each: one for the wrong reason is a miss.
"""

import argparse
import re
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.cases import Case, Label, read_cases, require_fit
from reviewbot.engine.review import Request, review
from reviewbot.errors import ReviewError
from reviewbot.model import Finding
from reviewbot.render.escape import printable

# These speak of style, or of a whole file, and would match by chance.
_BESIDE_THE_POINT = ("ci-coverage", "import-order", "lint")


def reports(finding: Finding, fault: Label) -> bool:
    if finding.severity == "note" or finding.path not in (fault.path, *fault.also):
        return False
    named = rf"(?<![A-Za-z0-9]){re.escape(fault.symbol)}(?![A-Za-z0-9])"
    is_named = bool(fault.symbol and re.search(named, finding.summary))
    return is_named or fault.covers(finding.path, finding.line)


def _findings(clones: Path, case: Case) -> tuple[Finding, ...]:
    request = Request(
        repo=case.clone(clones),
        base=case.base,
        head=case.head,
        ignore=_BESIDE_THE_POINT,
        offline=True,
    )
    return review(request).findings


def _benchmark(file: Path, names: Sequence[str], clones: Path) -> None:
    require_fit(cases := read_cases(file, names), clones)
    found = 0
    with ProcessPoolExecutor() as pool:
        for case, findings in zip(cases, pool.map(partial(_findings, clones), cases), strict=True):
            for fault in case.fault:
                hit = next((each for each in findings if reports(each, fault)), None)
                found += hit is not None
                said = f"{hit.rule}: {hit.summary}" if hit else "missed"
                print(printable(f"{case.name} ({fault.kind}): {said}"))
    print(f"Reported {found} of {sum(len(case.fault) for case in cases)}.")


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recall", description=__doc__)
    add = parser.add_argument
    add("clones", type=Path, help="a folder of clones, each named after its repository")
    add("--cases", type=Path, default=Path(__file__).with_name("random.toml"), metavar="FILE")
    add("--case", action="append", default=[], metavar="NAME", help="only this one; repeatable")
    options = parser.parse_args(arguments)
    try:
        _benchmark(options.cases, options.case, options.clones)
    except (ReviewError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
