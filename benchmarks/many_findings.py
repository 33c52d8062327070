"""How a review's time grows with ten times the findings in one file.

python -m benchmarks.many_findings [CASE ...]

The time for one finding shows how much of each figure is start-up. The exit status is 1 if the
limit is missed.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.costs import git, judged, prepare, review_cost

Sides = tuple[dict[str, str], dict[str, str]]

_LIMIT = 12
_SETTINGS = {"ruff.toml": 'lint.select = ["F", "I"]\n[format]\n'}


def times(number: int, template: str) -> str:
    return "".join(template.format(f"{each:05}") for each in range(number))


def in_functions(before: str, after: str) -> Callable[[int], Sides]:
    def sides(number: int) -> Sides:
        old, new = (times(number, f"\n\ndef f{{0}}():\n    {body}\n") for body in (before, after))
        return {"a.py": "START = 0\n" + old}, {"a.py": "START = 0\n" + new}

    return sides


def renamed_functions(number: int) -> Sides:
    old, new = (
        times(number, f"def {n}{{0}}():\n    return '{{0}}'\n\n\n") for n in ("load", "loads")
    )
    user = times(number, "from lib import load{0}\n") + times(number, "load{0}()\n")
    return {"lib.py": old, "use.py": user}, {"lib.py": new}


def renamed_imports(number: int) -> Sides:
    old, new = (times(number, f"from lib{{0}} import {n}{{0}}\n") for n in ("load", "loads"))
    uses = times(number, "\n\ndef f{0}():\n    return load{0}()\n")
    return {"a.py": old + uses}, {"a.py": new + uses}


CASES: dict[str, tuple[Callable[[int], Sides], int]] = {
    "lint": (in_functions('return "{0}"', 'return f"{0}"'), 2000),
    "lint-beside-old": (in_functions('print(f"{0}")', 'print(f"{0}")\n    import os'), 2000),
    "format": (in_functions("a( 1)\n    b(2)\n    c(3)", "a( 1)\n    b(2)\n    c( 3)"), 2000),
    "import-order": (in_functions("pass", "import b\n    import a\n\n    return a, b"), 2000),
    "renamed-functions": (renamed_functions, 300),
    "renamed-imports": (renamed_imports, 300),
}


def commit(folder: Path, sides: Sides) -> None:
    git(folder, "init", "--quiet")
    for files in sides:
        for name, text in (_SETTINGS | files).items():
            (folder / name).write_text(text)
        git(folder, "add", "--all")
        git(folder, "commit", "--quiet", "--message=change")


def cpu_seconds(sides: Sides, repeats: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        commit(Path(folder), sides)
        return min(review_cost(Path(folder), "HEAD~1", "HEAD").cpu for _ in range(repeats))


def main() -> None:
    prepare()
    met = []
    for name in sys.argv[1:] or CASES:
        make, most = CASES[name]
        one, few, many = (cpu_seconds(make(number), 3) for number in (1, most // 10, most))
        print(
            f"{name}: CPU {one:.2f} s for 1, {few:.2f} s for {most // 10}, {many:.2f} s for {most}"
        )
        met.append(judged("ten times the findings", many / few, _LIMIT))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
