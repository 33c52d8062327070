"""Turn `[[job]]` tables into jobs."""

import importlib
import pkgutil
import tomllib
from collections.abc import Sequence

from reviewbot.config import Configuration, Raw, kind_of, validate
from reviewbot.errors import ReviewError
from reviewbot.prose import code, did_you_mean
from reviewbot.runs import kinds, offers
from reviewbot.runs.job import BaseJob


def read_jobs(
    configuration: Configuration, names: Sequence[str] = (), *, or_tests: bool = False
) -> list[BaseJob]:
    """All of them, or the named ones. One of the user's replaces a pack's with the same name."""
    source = configuration.source
    tables = enumerate(configuration.settings.job, 1)
    parsed = (_parse(raw, source, str(raw.get("name", number))) for number, raw in tables)
    jobs = {job.name: job for job in parsed}
    if or_tests and not jobs:
        [raw] = tomllib.loads(offers.TESTS)["job"]
        jobs = {"tests": _parse(raw, source, "tests").undeclared()}
    for name in names:
        if name not in jobs:
            raise ReviewError(f"{source} has no job {code(name)}. {did_you_mean(name, jobs)}")
    return [job for name, job in jobs.items() if not names or name in names]


def _parse(raw: Raw, source: str, name: str) -> BaseJob:
    known = {
        each.name.replace("_", "-"): each.name for each in pkgutil.iter_modules(kinds.__path__)
    }
    kind = kind_of(raw, known, f"{source}: job {code(name)}")
    table: type[BaseJob] = importlib.import_module(f"{kinds.__name__}.{known[kind]}").Job
    return validate(table, raw, source, ("job", name))
