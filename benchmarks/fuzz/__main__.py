"""Fuzz one parser, from the files of real repositories. Exits 1 if it finds a fault.

python -m benchmarks.fuzz TARGET --clone PATH... [--seeds FOLDER] [--seconds 60] [--stretch]

By default atheris, which pip installs, mutates the seeds in search of crashes and hangs. With
--stretch, a random piece of a seed is repeated instead, at two sizes, in search of time that grows
faster than the input. Each distinct fault is printed once, and its input is saved under --out.
"""

import argparse
import gc
import importlib
import os
import random
import re
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from reviewbot.errors import Unreadable
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot

from .targets import TARGETS, Target

_FILES_PER_CLONE = 60
_LONGEST_SEED = 3_000
_HANG_SECONDS = 2
_STRETCHED = 30_000  # characters


class Hang(BaseException):
    """No `except Exception` may swallow it."""


class Trials:
    def __init__(self, name: str, out: Path) -> None:
        self.name, self.out = name, out
        self.count = 0
        self.faults: set[str] = set()
        signal.signal(signal.SIGVTALRM, self._give_up)

    def run(self, text: str) -> float | None:
        """The CPU seconds that the target took, or None if it failed."""
        self.count += 1
        start = time.process_time()
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, _HANG_SECONDS)
            TARGETS[self.name].run(text)
        except (Exception, Hang) as error:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            frames = traceback.extract_tb(error.__traceback__)
            last = [each for each in frames if "/reviewbot/" in each.filename][-1:] or frames[-1:]
            self.record(f"{type(error).__name__} at {last[0].filename}:{last[0].lineno}", text)
            return None
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return time.process_time() - start

    def record(self, fault: str, text: str) -> None:
        if fault not in self.faults:
            self.faults.add(fault)
            file = self.out / f"{self.name}-{self.count}"
            file.write_bytes(text.encode())
            print(f"{file}: {fault}", flush=True)

    def finish(self) -> int:
        print(f"{self.name}: {self.count:,} inputs, {len(self.faults)} faults", flush=True)
        return 1 if self.faults else 0

    def _give_up(self, *_: object) -> None:
        raise Hang


def seeds_from(clone: Path, target: Target, rng: random.Random) -> Iterator[str]:
    with Repository(clone, offline=True) as repository:
        tree = Snapshot.of(repository, "HEAD")
        paths = [path for path in tree.files() if re.search(target.files, path)]
        for path in rng.sample(paths, min(len(paths), _FILES_PER_CLONE)):
            with suppress(Unreadable):
                yield from map(_shortened, re.findall(target.part, tree.text(path)))


def _shortened(text: str) -> str:
    """Without licence headers and long runs of numbers, where a mutation teaches nothing."""
    text = re.sub(r"(?m)^# .*\n", "", text)
    return re.sub(r'(?m)^((?: +(?:"\d+": )?\S+,\n){3})(?: +(?:"\d+": )?[-\d.e]+,\n)+', r"\1", text)


def mutate(atheris: Any, trials: Trials, seeds: list[str], seconds: float) -> None:
    deadline = time.process_time() + seconds

    def one(data: bytes) -> None:
        trials.run(data.decode(errors="replace"))
        if time.process_time() > deadline:
            os._exit(trials.finish())  # libFuzzer takes an ordinary exit for a crash

    corpus = trials.out / f"{trials.name}-corpus"  # a later run goes on from it
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed.encode())
    options = [f"-max_len={_LONGEST_SEED}", "-seed=1", "-verbosity=0"]
    atheris.Setup([sys.argv[0], str(corpus), *options, f"-artifact_prefix={trials.out}/"], one)
    atheris.Fuzz()


def stretch(trials: Trials, seeds: list[str], seconds: float, rng: random.Random) -> None:
    deadline = time.process_time() + seconds
    gc.disable()  # a collection would pass for a slow input
    while time.process_time() < deadline:
        gc.collect(0)
        seed = rng.choice(seeds)
        start = rng.randrange(len(seed))
        end = start + rng.choice((1, 1, 2, 3, 5, 8, 20, 60))
        piece, rest = seed[start:end], rng.choice(("", seed[end:]))
        small, large = (
            seed[:start] + piece * (size // len(piece)) + rest
            for size in (_STRETCHED // 4, _STRETCHED)
        )
        slow = trials.run(large)
        # Four times the text takes sixteen times as long in a quadratic step.
        if slow and slow > 0.1 and (quick := trials.run(small)) and slow > 9 * quick:
            trials.record(f"{quick:.2f} s grew to {slow:.2f} s by repeating {piece!r}", large)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--clone", type=Path, nargs="*", default=[])
    parser.add_argument("--seeds", type=Path, help="a folder of further seeds")
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time")
    parser.add_argument("--stretch", action="store_true")
    parser.add_argument("--out", type=Path, default=Path(tempfile.gettempdir(), "fuzz-findings"))
    options = parser.parse_args()
    target, rng = TARGETS[options.target], random.Random(1)
    found = [seed for clone in options.clone for seed in seeds_from(clone, target, rng)]
    found += [file.read_text() for file in sorted(options.seeds.iterdir())] if options.seeds else []
    seeds = [seed[:_LONGEST_SEED] for seed in dict.fromkeys([*target.samples, *found]) if seed]
    if not seeds:
        parser.error("there is no seed for this target: give --clone or --seeds")
    options.out.mkdir(parents=True, exist_ok=True)
    tempfile.tempdir = str(options.out)  # nothing is tidied after a run of atheris
    trials = Trials(options.target, options.out)
    if options.stretch:
        target.run(seeds[0])
        stretch(trials, seeds, options.seconds, rng)
        sys.exit(trials.finish())
    atheris = importlib.import_module("atheris")
    with atheris.instrument_imports(include=["reviewbot"]):
        for seed in seeds[:40]:  # makes the late imports
            target.run(seed)
    mutate(atheris, trials, seeds, options.seconds)


if __name__ == "__main__":
    main()
