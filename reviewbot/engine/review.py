"""A request goes in, a report comes out.

The engine is imported only once the change is open, so that `head_start` has that time to work in.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from reviewbot.errors import DamagedCache
from reviewbot.repo.change import Change, PullRequest, open_change
from reviewbot.repo.remote import repository_url
from reviewbot.repo.repository import Repository

if TYPE_CHECKING:
    from reviewbot.ai import AiAccess
    from reviewbot.config import Configuration
    from reviewbot.engine.pipeline import RunJobs
    from reviewbot.model import Report
    from reviewbot.repo.supply import Supply
    from reviewbot.rule import Reporter, Review
    from reviewbot.runs.results import RunTest

_FILES_WORTH_A_FORK = 100  # in the repository


def no_progress(_: str) -> None:
    """Not a lambda, so that a request can be pickled."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to review, and how. It mirrors the options of `reviewbot check`."""

    repo: Path = Path()
    base: str | None = None
    head: str | None = None
    config: Path | None = None
    select: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    offline: bool = False
    submodule_sources: Sequence[Path] = ()
    pull_request: PullRequest = field(default_factory=PullRequest)
    use_cache: bool = True
    processes: int = 1  # more are forked, which a caller with threads of its own should not allow
    repository_url: str | None = None  # for permalinks, where the caller knows better than git
    may_waive_blockers: bool = True  # whether the change's own waivers count for them
    how_to_allow: str = "Ask a maintainer to dismiss it."  # said where such a waiver does not count
    ai: AiAccess | None = None
    run_jobs: RunJobs | None = None
    run_test: RunTest | None = None
    progress: Callable[[str], None] = no_progress
    supply: Supply | None = None  # of old files, to a clone that we keep


def review(request: Request, rules: Mapping[str, Reporter] | None = None) -> Report:
    """Raises `ReviewError` where no review is possible."""
    with opened(request) as (change, configuration, known):
        return review_change(change, request, configuration, known if rules is None else rules)


@contextmanager
def opened(request: Request) -> Iterator[tuple[Change, Configuration, dict[str, Reporter]]]:
    with Repository(
        request.repo, offline=request.offline, progress=request.progress, supply=request.supply
    ) as repository:
        request.progress("reading the change")
        change = open_change(repository, request.base, request.head)
        with ExitStack() as meanwhile:
            if _processes(change, request) > 1 and change.changed(".py"):
                from reviewbot.engine.head_start import head_start

                meanwhile.enter_context(head_start(change))
            configuration, rules = _settings_and_rules(change, request)
        yield change, configuration, rules


def _settings_and_rules(
    change: Change, request: Request
) -> tuple[Configuration, dict[str, Reporter]]:
    from reviewbot.config.files import settings_for
    from reviewbot.engine.catalogue import all_rules

    configuration = settings_for(change, request.config)
    if configuration.settings.job:  # a mistake in one should show before a GPU is waited for
        from reviewbot.runs.loading import read_jobs

        read_jobs(configuration)
    return configuration, all_rules(configuration, change.repository.work_tree, request.select)


def review_change(
    change: Change, request: Request, configuration: Configuration, rules: Mapping[str, Reporter]
) -> Report:
    try:
        return _review_change(change, request, configuration, rules)
    except DamagedCache:
        return _review_change(change, request, configuration, rules)


def _review_change(
    change: Change, request: Request, configuration: Configuration, rules: Mapping[str, Reporter]
) -> Report:
    from reviewbot.engine import catalogue
    from reviewbot.engine.pipeline import run_stages
    from reviewbot.engine.report import report_of
    from reviewbot.engine.waivers import Waivers

    has_jobs = request.run_jobs is not None
    choice = catalogue.choose(
        rules, configuration, request.select, request.ignore, has_jobs=has_jobs
    )
    waivers = Waivers(change, request.may_waive_blockers, request.how_to_allow)
    with inputs(change, request, configuration) as review:
        results = run_stages(review, choice, request.run_jobs, request.ai, request.run_test)
        request.progress("finishing")
        return report_of(review, configuration, choice, results, waivers)


@contextmanager
def inputs(change: Change, request: Request, configuration: Configuration) -> Iterator[Review]:
    from reviewbot.rule import Review

    repository, settings = change.repository, configuration.settings
    url = request.repository_url or settings.repository_url or repository_url(repository)
    if request.ai:
        from reviewbot.ai.providers import with_chosen_model

        settings = with_chosen_model(settings)
    with ExitStack() as cleanup:
        yield Review(
            change=change,
            settings=settings,
            offline=request.offline,
            cache_dir=cache_folder() if request.use_cache else repository.scratch / "cache",
            cleanup=cleanup,
            progress=request.progress,
            submodule_sources=request.submodule_sources,
            repository_url=url or settings.pack.repository_url,
            pull_request=request.pull_request,
            processes=_processes(change, request),
        )


def _processes(change: Change, request: Request) -> int:
    return request.processes if len(change.base.entries) >= _FILES_WORTH_A_FORK else 1


def cache_folder() -> Path:
    if chosen := os.environ.get("REVIEWBOT_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "reviewbot")
