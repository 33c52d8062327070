"""The pipeline: a change and its settings go in, a report comes out."""

import os
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from reviewbot import config
from reviewbot.config import Configuration, RuleOptions
from reviewbot.config import files as config_files
from reviewbot.engine import catalogue
from reviewbot.engine.silencing import Silencer, silenced_faults
from reviewbot.engine.waivers import apply_waiver, waive_limit
from reviewbot.errors import (
    Damaged,
    DamagedCache,
    Failure,
    PastLimit,
    ReviewError,
    Unreadable,
    is_debugging,
)
from reviewbot.lang.python.module import parsed_modules
from reviewbot.model import (
    SEVERITIES,
    Checked,
    Edit,
    Finding,
    NotApplicable,
    NotChecked,
    Report,
    Severity,
    Waived,
    fingerprint,
)
from reviewbot.repo.change import Change, open_change
from reviewbot.repo.remote import repository_url
from reviewbot.repo.repository import Repository
from reviewbot.rule import AiAccess, Context, Fault, PullRequest, Review, Rule, Trial

_EXCERPT_CHARACTERS = 200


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
    repository_url: str | None = None  # for permalinks, where the caller knows better than git
    may_waive_blockers: bool = True  # whether the change's own waivers count for them
    how_to_allow: str = "Ask a maintainer to dismiss it."  # said where such a waiver does not count
    ai: AiAccess | None = None
    run_jobs: Callable[[Context], Iterable[Fault]] | None = None
    run_test: Callable[[Context, Edit], Trial] | None = None
    progress: Callable[[str], None] = lambda _: None


def review(request: Request, rules: Mapping[str, Rule] | None = None) -> Report:
    """Raises `ReviewError` where no review is possible."""
    with opened(request) as (change, configuration, known):
        return review_change(change, request, configuration, known if rules is None else rules)


@contextmanager
def opened(request: Request) -> Iterator[tuple[Change, Configuration, dict[str, Rule]]]:
    with Repository(request.repo, offline=request.offline) as repository:
        request.progress("reading the change")
        change = open_change(repository, request.base, request.head)
        configuration = config_files.for_change(change, request.config)
        if configuration.settings.job:  # a mistake in one should show before a GPU is waited for
            from reviewbot.runs.loading import read_jobs

            read_jobs(configuration)
        yield change, configuration, catalogue.all_rules(configuration, repository.work_tree)


def review_change(
    change: Change, request: Request, configuration: Configuration, rules: Mapping[str, Rule]
) -> Report:
    try:
        return _review_change(change, request, configuration, rules)
    except DamagedCache:
        return _review_change(change, request, configuration, rules)


def _review_change(
    change: Change, request: Request, configuration: Configuration, rules: Mapping[str, Rule]
) -> Report:
    repository, settings = change.repository, configuration.settings
    url = request.repository_url or settings.repository_url or repository_url(repository)
    chosen, options = _chosen(request, configuration, rules)
    parsed_modules.forget_demand()  # of earlier changes, as in a replay
    with ExitStack() as cleanup:
        shared = Review(
            change=change,
            settings=settings,
            offline=request.offline,
            cache_dir=cache_folder() if request.use_cache else repository.scratch / "cache",
            cleanup=cleanup,
            progress=request.progress,
            submodule_sources=request.submodule_sources,
            repository_url=url or settings.pack.repository_url,
            pull_request=request.pull_request,
            chosen=frozenset(rule.id for rule in chosen),
            options=options,
            run_jobs=request.run_jobs,
            run_test=request.run_test,
            ai=request.ai,
        )
        return _report(shared, request, configuration, rules, chosen)


def _chosen(
    request: Request, configuration: Configuration, rules: Mapping[str, Rule]
) -> tuple[list[Rule], dict[str, RuleOptions]]:
    """The rules to run, and the options of all rules."""
    settings, source = configuration.settings, configuration.source
    named = [*(settings.select or ()), *settings.ignore, *settings.rules]
    catalogue.require_known(named, rules, source)
    catalogue.require_known(request.select or (), rules, "--select")
    catalogue.require_known(request.ignore, rules, "--ignore")
    options = {
        rule.id: config.validate(rule.options, settings.rules[rule.id], source, ("rules", rule.id))
        if rule.id in settings.rules
        else rule.options.model_construct()  # the defaults, without building a validator
        for rule in rules.values()
    }
    if request.select is None:
        chosen = catalogue.choose(rules, settings.select, [*settings.ignore, *request.ignore])
    else:
        chosen = catalogue.choose(rules, request.select, request.ignore)
    if request.run_jobs:  # always, and first, since jobs settle claims
        chosen = [rules["rerun"], *(rule for rule in chosen if rule.id != "rerun")]
    chosen.sort(key=lambda rule: rule.id == "ai")  # last, since it is told what the others found
    return chosen, options


def _report(
    shared: Review,
    request: Request,
    configuration: Configuration,
    known: Mapping[str, Rule],
    chosen: Sequence[Rule],
) -> Report:
    change = shared.change
    files_changed = len(change.files)
    found: dict[str, tuple[int, Finding]] = {}
    silencers: dict[str, Silencer | None] = {}
    checked: list[Checked] = []
    not_checked: list[NotChecked] = []
    idle: list[NotApplicable] = []
    _read_ahead(shared, chosen)
    for rule in chosen:
        options = shared.options[rule.id]
        shared.progress(rule.id)
        context = Context(shared, rule.id, options)
        context.skip_unreadable(*change.left_out)
        for fault, silencer in _run(rule, context):
            if not context.is_excluded(fault.path):
                severity = options.severity or fault.severity or rule.severity
                finding = _finding(change, rule.id, severity, fault)
                found.setdefault(finding.fingerprint, (fault.rank, finding))
                silencers.setdefault(finding.fingerprint, silencer)
                shared.findings.append(finding)
        if context.idle_because:
            idle.append(NotApplicable(rule=rule.id, reason=context.idle_because))
        elif context.has_run:
            checked.append(Checked(rule=rule.id, details=tuple(dict.fromkeys(context.details))))
        not_checked += context.not_checked

    shared.progress("finishing")
    outcomes = [
        apply_waiver(
            change,
            finding,
            silencers[finding.fingerprint],
            request.how_to_allow,
            may_waive_blockers=request.may_waive_blockers,
        )
        for _, finding in sorted(found.values(), key=_order)
    ]
    return Report(
        base=change.base.tree,
        head=change.head.commit,
        repository_url=shared.repository_url,
        files_changed=files_changed,
        settings=configuration.origin,
        packs=configuration.packs,
        findings=tuple(each for each in outcomes if isinstance(each, Finding)),
        waived=tuple(each for each in outcomes if isinstance(each, Waived)),
        runs=tuple(shared.runs),
        claims=(*shared.claims, *shared.model_claims),
        submodules=tuple(shared.submodules[path] for path in sorted(shared.submodules)),
        checked=tuple(checked),
        not_checked=tuple(
            waive_limit(
                change, gap, request.how_to_allow, may_waive_blockers=request.may_waive_blockers
            )
            for gap in not_checked
        ),
        not_applicable=tuple(idle),
        disabled=tuple(sorted(known.keys() - shared.chosen)),
        ai=shared.usage,
    )


def _read_ahead(shared: Review, rules: Sequence[Rule]) -> None:
    """File by file, so that each is parsed once even where the trees do not all fit in memory."""
    readers = [
        (rule.read_ahead, Context(shared, rule.id, shared.options[rule.id]))
        for rule in rules
        if rule.read_ahead
    ]
    shared.progress("parsing the changed files")
    for file in shared.change.changed(".py"):
        with suppress(Exception):  # the rules read the file themselves, and report what fails
            for read, context in readers:
                if not context.is_excluded(file.path):
                    read(context, file)
        if file.old and file.old != file.new:
            parsed_modules.demote(file.old.oid)  # from here on, rules mostly read the head


def _order(ranked: tuple[int, Finding]) -> tuple[int, bool, str, int, str, int, str]:
    """A model's findings come after the rules', so that they crowd none out of a comment."""
    rank, each = ranked
    severity = SEVERITIES.index(each.severity)
    place = each.path or "", each.line or 0
    return severity, bool(each.written_by), each.rule, rank, *place, each.symbol


def _run(rule: Rule, context: Context) -> list[tuple[Fault, Silencer | None]]:
    """What the rule found, even if it stopped early, and what the change hid from it."""
    faults: list[Fault] = []
    hidden: list[tuple[Fault, Silencer]] = []
    try:
        faults.extend(rule.check(context))
        hidden.extend(silenced_faults(context.review, rule, faults))
    except Unreadable as error:
        where = "" if error.path == "." else f"it stopped at {error.path}: "
        context.skip(None, where + error.reason, error.remedy)
        if isinstance(error, PastLimit):
            context.skip_unreadable(error)
    except Damaged:  # nothing that was read from such a clone can be relied on
        raise
    except (Failure, OSError) as error:
        context.fail(None, str(error))
    except ReviewError as error:
        context.skip(None, str(error))
    except RecursionError:
        context.fail(None, "a file that it reads nests too deeply to follow")
    except MemoryError:
        context.fail(None, "it ran out of memory")
    except Exception as error:  # one rule's bug must not cost the other rules' findings
        if is_debugging():
            raise
        frame = traceback.extract_tb(error.__traceback__)[-1]
        context.fail(
            None,
            f"the rule crashed in {Path(frame.filename).name}:{frame.lineno} with {error!r}",
            "This is a bug in the rule. Please report it, with the base and head.",
        )
    return [*((fault, None) for fault in faults), *hidden]


def _finding(change: Change, rule_id: str, severity: Severity, fault: Fault) -> Finding:
    # A rename by the change leaves the finding the same.
    home = fault.path and (change.base_path(fault.path) or fault.path)
    excerpt = None
    if fault.path and fault.line:
        with suppress(Unreadable, IndexError):
            excerpt = change.head.lines(fault.path)[fault.line - 1][:_EXCERPT_CHARACTERS]
    return Finding(
        rule=rule_id,
        severity=severity,
        path=fault.path,
        line=fault.line,
        symbol=fault.symbol,
        summary=fault.summary,
        origin=fault.origin,
        evidence=tuple(fault.evidence),
        actions=tuple(fault.actions),
        fingerprint=fingerprint(rule_id, home or "", fault.symbol),
        excerpt=excerpt,
        group=fault.group,
        written_by=fault.written_by,
    )


def cache_folder() -> Path:
    if chosen := os.environ.get("REVIEWBOT_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "reviewbot")
