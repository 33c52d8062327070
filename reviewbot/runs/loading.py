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
    configuration: Configuration, names: Sequence[str] = (), *, or_offered: bool = False
) -> list[BaseJob]:
    """All of them, or the named ones."""
    source, tables = configuration.source, configuration.settings.job
    if is_offered := or_offered and not tables:
        offered = "".join([offers.TESTS, *offers.of_packs(configuration.packs)])
        tables = tomllib.loads(offered)["job"]
    parsed = (_parse(raw, source, name) for name, raw in _spelt_out(tables, source).items())
    jobs = {job.name: job.undeclared() if is_offered else job for job in parsed}
    for name in names:
        if name not in jobs:
            raise ReviewError(f"{source} has no job {code(name)}. {did_you_mean(name, jobs)}")
    return [job for name, job in jobs.items() if not names or name in names]


def _spelt_out(tables: Sequence[Raw], source: str) -> dict[str, Raw]:
    """By name. A table that is `like` an earlier one has those of its keys that it does not set."""
    found: dict[str, Raw] = {}
    for number, raw in enumerate(tables, 1):
        name, own = str(raw.get("name", number)), dict(raw)
        if (like := own.pop("like", None)) is not None:
            if (earlier := found.get(str(like))) is None:
                hint = did_you_mean(str(like), found)
                raise ReviewError(f"{source}: no job {code(like)} is above {code(name)}. {hint}")
            own = {key: value for key, value in earlier.items() if key != "name"} | own
        found[name] = own
    return found


def _parse(raw: Raw, source: str, name: str) -> BaseJob:
    known = {
        each.name.replace("_", "-"): each.name for each in pkgutil.iter_modules(kinds.__path__)
    }
    kind = kind_of(raw, known, f"{source}: job {code(name)}")
    table: type[BaseJob] = importlib.import_module(f"{kinds.__name__}.{known[kind]}").Job
    return validate(table, raw, source, ("job", name))
