"""What a rule is given, and what it hands back."""

import ast
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import Literal, TypeVar, cast

from reviewbot.config import RuleOptions, Settings
from reviewbot.errors import PastLimit, Unreadable
from reviewbot.model import (
    Action,
    Claim,
    Edit,
    Finding,
    ModelUsage,
    NotChecked,
    Origin,
    Place,
    Run,
    Severity,
    Step,
    Submodule,
    fingerprint,
)
from reviewbot.repo import globs
from reviewbot.repo.change import Change, FileChange
from reviewbot.repo.snapshot import Snapshot
from reviewbot.repo.text import is_source

PAST_A_LIMIT = "limit"  # stands for a rule's id where such a file is waived or dismissed
T = TypeVar("T")
_Options = TypeVar("_Options", bound=RuleOptions)


@dataclass(frozen=True, kw_only=True)
class Fault:
    """A finding as a rule states it. The engine adds the rule, fingerprint and excerpt."""

    path: str | None
    line: int | None
    # With the rule and path, this is the finding's identity. It must hold no line number or
    # commit of the change. Faults that share all three are reported once.
    symbol: str
    summary: str
    origin: Origin
    evidence: Sequence[Step]
    actions: Sequence[Action] = ()
    severity: Severity | None = None  # where it is not the rule's
    rank: int = 0  # among a rule's findings of one severity, a lower one comes first
    group: str | None = None  # a sentence naming a cause that several faults share
    written_by: str | None = None  # the model that proposed it


@dataclass(frozen=True)
class Rule:
    id: str
    severity: Severity
    manual: str  # Markdown; its first line is the summary
    check: Callable[["Context"], Iterable[Fault]]
    options: type[RuleOptions] = RuleOptions
    # Calls the rule's `per_file` facts for one changed Python file, before any rule runs.
    read_ahead: Callable[["Context", FileChange], object] | None = None
    # Whether a comment such as `# noqa` may keep it from reporting a symbol, or (None) anything.
    silenced_by_comment: Callable[[str, str | None], bool] | None = None
    # The changed files that may keep it from reporting, such as a linter's settings.
    silenced_by_files: Callable[[Change], Sequence[FileChange]] | None = None


@dataclass(frozen=True)
class PullRequest:
    """What is known beside the commits. None is unknown, which is not the same as empty."""

    title: str | None = None
    body: str | None = None
    labels: Sequence[str] | None = None


@dataclass(frozen=True)
class AiAccess:
    """The user's leave to send code to the model. No setting of a repository can give it."""

    is_offline: bool = False  # only the cache answers
    record: Path | None = None  # a folder that gets a copy of each request
    seconds: float = math.inf  # a limit on top of the settings'


@dataclass(frozen=True)
class Trial:
    """What became of running a proposed test at the head."""

    outcome: Literal["failed", "passed", "not run"]
    account: str  # a sentence with the error, or with why it was not run
    provenance: str | None = None


@dataclass
class Review:
    """One review's inputs, and the work that its rules share."""

    change: Change
    settings: Settings
    offline: bool
    cache_dir: Path  # may not exist yet
    cleanup: ExitStack  # closed when the review ends
    progress: Callable[[str], None]
    submodule_sources: Sequence[Path] = ()
    repository_url: str | None = None
    pull_request: PullRequest = field(default_factory=PullRequest)
    chosen: frozenset[str] = frozenset()  # the ids of the rules that run
    options: Mapping[str, RuleOptions] = field(default_factory=dict)  # of every rule, by id
    submodules: dict[str, Submodule] = field(default_factory=dict)  # the report's table, by path
    claims: list[Claim] = field(default_factory=list)  # the report's ledger
    # The rest of the ledger, which a model read. Kept apart, so that no other rule sees it.
    model_claims: list[Claim] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    run_jobs: "Callable[[Context], Iterable[Fault]] | None" = None  # only under `verify`
    run_test: "Callable[[Context, Edit], Trial] | None" = None  # likewise
    findings: list[Finding] = field(default_factory=list)  # of the rules that have run so far
    ai: AiAccess | None = None
    usage: ModelUsage | None = None
    focus: frozenset[str] | None = None  # every other path counts as excluded
    _shared: dict[object, object] = field(default_factory=dict)

    def of(self, change: Change, focus: frozenset[str] | None = None) -> "Review":
        """A trial on another change, which adds nothing to the report."""
        return replace(self, change=change, focus=focus, submodules={}, _shared={})

    def once(self, compute: Callable[["Review"], T]) -> T:
        """`compute(self)`, worked out once for all rules."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return cast(T, self._shared[compute])


class Context:
    """One rule's view of a review."""

    def __init__(self, review: Review, rule_id: str, options: RuleOptions) -> None:
        self.review = review
        self.change = review.change
        self.base = review.change.base
        self.head = review.change.head
        self.rule_id = rule_id
        self.not_checked: list[NotChecked] = []
        self.details: list[str] = []  # shown beside the rule under "checked"
        self.idle_because: str | None = None
        self.has_run = True  # false once a gap stands for all of the rule's work
        self._options = options

    def options(self, kind: type[_Options]) -> _Options:
        assert isinstance(self._options, kind)
        return self._options

    def is_excluded(self, path: str | None) -> bool:
        """The engine drops faults in excluded files; a rule asks only to save itself work."""
        return path is not None and (
            (self.review.focus is not None and path not in self.review.focus)
            or globs.matches(path, self.review.settings.exclude)
            or globs.matches(path, self._options.exclude)
        )

    def skip(self, path: str | None, reason: str, remedy: str | None = None) -> None:
        """Admit that something was not checked. Without a path, it stands for the whole rule."""
        self._admit(NotChecked(rule=self.rule_id, path=path, reason=reason, remedy=remedy))

    def fail(self, path: str | None, reason: str, remedy: str | None = None) -> None:
        """Like `skip`, for work that could have been done. The review has then not passed."""
        gap = NotChecked(rule=self.rule_id, path=path, reason=reason, remedy=remedy, blocks=True)
        self._admit(gap)

    def _admit(self, gap: NotChecked) -> None:
        if gap not in self.not_checked and not self.is_excluded(gap.path):
            self.not_checked.append(gap)
            self.has_run = self.has_run and gap.path is not None

    def stand_down(self, reason: str) -> None:
        """Say that the input which this rule judges was not given."""
        self.idle_because = reason

    def skip_unreadable(self, *errors: Unreadable) -> None:
        for error in errors:
            if isinstance(error, PastLimit) and self._is_changed_source(error.path):
                gap = NotChecked(
                    rule=self.rule_id,
                    path=error.path,
                    reason=error.reason,
                    remedy="Make it smaller, or `exclude` it in the base's settings.",
                    blocks=True,
                    fingerprint=fingerprint(PAST_A_LIMIT, error.path, ""),
                )
                self._admit(gap)
            else:
                self.skip(None if error.path == "." else error.path, error.reason, error.remedy)

    def _is_changed_source(self, path: str) -> bool:
        if file := self.change.by_new_path.get(path):
            return is_source(path) and file.old != file.new
        return is_source(path) and any(each.path == path for each in self.change.left_out)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Wrap the work on one file: if a file cannot be read, admit it and go on."""
        try:
            yield
        except Unreadable as error:
            self.skip_unreadable(error)


def per_file(
    read: Callable[[Context, FileChange], Iterable[T]],
) -> Callable[[Context, FileChange], list[T]]:
    """Keep what `read` finds in a file, which must not depend on the rule that asks.

    `read` may run ahead of its rule, so it admits no gap itself: it raises. An error is not kept,
    and comes again for the rule to admit.
    """

    def nothing_read(_: Review) -> dict[FileChange, list[T]]:
        return {}

    @wraps(read)
    def kept(context: Context, file: FileChange) -> list[T]:
        known = context.review.once(nothing_read)
        if file not in known:
            known[file] = list(read(context, file))
        return known[file]

    return kept


def step(
    text: str, snapshot: Snapshot, path: str, at: int | ast.expr | ast.stmt | None = None
) -> Step:
    """A step of evidence that points at a file, a line or a node of the reviewed repository."""
    line, end = (at.lineno, at.end_lineno) if isinstance(at, ast.AST) else (at, None)
    place = Place(
        path=path, line=line, end_line=None if end == line else end, commit=snapshot.commit
    )
    return Step(text=text, place=place)
