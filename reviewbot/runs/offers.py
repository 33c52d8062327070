"""The jobs that can be seen in a repository which declares none, as `[[job]]` tables in TOML."""

import json
from collections.abc import Iterator, Sequence

from reviewbot.config.files import packs_folder
from reviewbot.lang.data.goldens import DEFAULT_FILES
from reviewbot.repo import globs
from reviewbot.repo.snapshot import Snapshot
from reviewbot.runs.kinds.tests.affected import all_tests

TESTS = """\
# Runs the tests that a change affects.
[[job]]
name = "tests"
kind = "tests"
submodules = "available"
timeout = 900
"""
_GOLDEN = """\
# To hold a training run to {which}, give the command that writes its metrics
# into the folder $REVIEWBOT_OUTPUT:
# [[job]]
# name = "loss"
# kind = "golden"
# golden = {path}
# command = ["python", "train.py"]
"""


def of_packs(packs: Sequence[str]) -> Iterator[str]:
    files = (packs_folder() / "jobs" / f"{name}.toml" for name in packs)
    return (file.read_text("utf-8") for file in files if file.is_file())


def seen_in(snapshot: Snapshot, packs: Sequence[str]) -> Iterator[str]:
    if all_tests(snapshot):
        yield TESTS
    yield from of_packs(packs)
    goldens = [path for path in snapshot.files() if globs.matches(path, DEFAULT_FILES)]
    if goldens := [path for path in goldens if path.isprintable()]:
        which = "the golden" if len(goldens) == 1 else f"one of the {len(goldens):,} goldens"
        path = json.dumps(min(goldens, key=len), ensure_ascii=False)
        yield _GOLDEN.format(which=which, path=path)
