"""Show that judging a description takes time in proportion to its length, whatever it holds.

python -m benchmarks.claims_scaling [--size 16000]

Each hostile text is judged at two sizes. Exits 1 if four times the text takes over eight times as
long; a quadratic step would take sixteen.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from reviewbot.engine.review import Request, review
from reviewbot.rule import PullRequest

_TABLE = "| Run | Time (s) | Delta |\n|-|-|-|\n"
_ROW = "| a | 2.0 -> 1.0 | -50% |\n"


def _repeat(piece: str, start: str = "", end: str = "") -> Callable[[int], str]:
    return lambda size: start + piece * (size // len(piece)) + end


TEXTS = {
    "digits": _repeat("1"),
    "separators": _repeat("1,000."),
    "spaces": _repeat(" ", "a", "b"),
    "arrows": _repeat("1.5 s -> "),
    "prose deltas": _repeat("time 2.0 s -> 1.0 s (-50%) "),
    "ranges": _repeat("faster by 1%-2% in all six cases ", _TABLE + _ROW + "\n"),
    "bounds": _repeat("time within 3% ", _TABLE + _ROW + "\n"),
    "sentences": _repeat("It is 5% faster. ", _TABLE + _ROW + "\n"),
    "spaced digits": _repeat("100 "),
    "listed sides": _repeat("- Before: 2.0 s\n- After: 1.0 s (2x)\n"),
    "repeats": _repeat("From 2.00 s to 1.50 s.\n\n", _TABLE + _ROW.replace(".0", ".00") + "\n"),
    "broken rows": _repeat("| a |\nb |\n"),
    "wrapped rules": _repeat("| a\n|\n\n|-|\n"),
    "sums": _repeat("12 + "),
    "equations": _repeat("3 x 4 = 13, 7/8 (50%), mean 1.25 "),
    "unnamed columns": _repeat("|7.1|8.3|9.7|3.1\n|2.9|5.3|1.7|6.1\n", "|a|b|c|d\n|-|-|-|-\n"),
    "code blocks": _repeat("```\na  b  c\nx  1.5  2.5\ny: 3/4 (75%)\n```\n"),
    "records": _repeat("a: 1.5\nb (s): 2.5\ntotal: 7\nx=1 y=2.5 z/s=3\n", "```\n", "```"),
    "same tables": _repeat("Before\n\n|a|b (s)|c/s\n|-|-|-\n|1|2.5|3.5\n\nNow b takes 2.1 s.\n\n"),
    "parts": _repeat("- 9 tests: 3 a, 4 b, mean 2 (5%)\n- a: 12 ms (47%)\n"),
    "rates": _repeat("Qwen3-0.6B 8 H100 100 tokens/s 5 TFLOP/s 3% MFU "),
    "statements": _repeat("set `a.b: 1`, 5 tests pass, from abc1234 to def5678 "),
    "long table": _repeat(_ROW, _TABLE),
    "many tables": _repeat(_TABLE + _ROW + "\n"),
    "nothing fits": _repeat("|7.1|8.3|9.7|3.1|4.3|+777%\n", "|a|b|c|d|e|Delta\n|-|-|-|-|-|-\n"),
    "delta rows": _repeat("|Delta|+7%|+9%\n|a|1.5|2.5\n", "|Run|a|b\n|-|-|-\n"),
    "wide table": lambda size: "|a" * (size // 6) + "\n" + "|-" * (size // 6) + "\n|1\n|2",
    "short rows": _repeat("|1\n", "|a" * 60 + "\n" + "|-" * 60 + "\n"),
    "long cell": _repeat("1% ", _TABLE + "| a | "),
    "long heading": lambda size: f"|{'a ' * (size // 4)}|b|\n|-|-|\n" + "|1|+2%|\n" * (size // 16),
    "tabs": _repeat("1\t+2%\t3\n"),
    "open comments": _repeat("<!-- "),
    "bot comments": _repeat("<!-- auto-generated -->a"),
    "open tables": _repeat("<table>\n\n"),
    "spanning cells": _repeat("<tr><td rowspan=999 colspan=9>1", "<table>", "</table>"),
    "open tags": _repeat("<a "),
    "brackets": _repeat("[("),
    "emphasis": _repeat("*_~`"),
    "quotes": _repeat("> "),
    "lists": _repeat("- a\n  - b\n"),
    "lines": _repeat("a\n"),
    "pipes": _repeat("a|b\n"),
}


def cpu_seconds(repo: Path, text: str) -> float:
    request = Request(
        repo=repo,
        base="HEAD",
        head="HEAD",
        select=["claim"],
        offline=True,
        pull_request=PullRequest(body=text),
    )
    start = time.process_time()
    review(request)
    return time.process_time() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=16_000, help="the smaller size, in characters")
    size = parser.parse_args().size
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        git = ["git", "-C", folder, "-c", "user.name=Example", "-c", "user.email=a@example.com"]
        subprocess.run([*git, "init", "--quiet"], check=True)
        subprocess.run([*git, "commit", "--quiet", "--allow-empty", "-m", "Start"], check=True)
        cpu_seconds(Path(folder), _TABLE + _ROW)  # imports
        print(f"{'CPU seconds':16}{size:>9,}{4 * size:>9,}    ratio")
        for name, make in TEXTS.items():
            small, large = (cpu_seconds(Path(folder), make(each)) for each in (size, 4 * size))
            worst = max(worst, large / small)
            print(f"{name:16}{small:9.3f}{large:9.3f}{large / small:9.1f}")
    return int(worst > 8)


if __name__ == "__main__":
    sys.exit(main())
