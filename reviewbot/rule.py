"""What a rule is given, and what it hands back."""

import ast
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from reviewbot.config import RuleOptions, Settings
from reviewbot.errors import PastLimit, TooLongToFollow, Unreadable
from reviewbot.model import (
    Action,
    AtMerge,
    Experiment,
    NotChecked,
    Origin,
    Place,
    Proof,
    Severity,
    Step,
    fingerprint,
)
from reviewbot.repo import globs
from reviewbot.repo.change import Change, FileChange
from reviewbot.repo.change import PullRequest as PullRequest
from reviewbot.repo.snapshot import Snapshot
from reviewbot.repo.text import is_source

PAST_A_LIMIT = "limit"  # stands for a rule's id where such a file is waived or dismissed
T = TypeVar("T")
_Options = TypeVar("_Options", bound=RuleOptions)


class Better(NamedTuple):
    """Another rule's fault in the same file, by its `name` or symbol. None stands for any."""

    rule: str
    name: str | None = None
    also_in: tuple[str, ...] = ()  # other files in which that rule may place it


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
    is_unsure: bool = False  # then it is a note, whatever the settings say
    rank: int = 0  # among a rule's findings of one severity, a lower one comes first
    group: str | None = None  # a sentence naming a cause that several faults share
    name: str | None = None  # what it is about, as the code spells it
    yields_to: Better | None = None  # it is dropped where that one is reported
    # Where it raises, the error names one of these. A test that fails so is added as proof.
    error_names: Sequence[str] = ()
    written_by: str | None = None  # the model that proposed it
    proof: Proof = "read"
    experiment: Experiment | None = None  # that reproduced it
    at_merge: AtMerge | None = None  # where it shows only against the base's tip
    silenced_by: Step | None = None  # the comment or setting with which the change hides it


class Round(IntEnum):
    EDITS = 1  # both sides of the changed files
    BUMPS = 2  # both sides of the files that a bump edits
    HEAD = 3  # the head's files that the edits concern


class Turn(NamedTuple):
    """A rule yields one before it parses a file, so that other rules can catch up and share that.

    Its turns should ascend. They only save time: a rule finds the same without them.
    """

    round: Round
    path: str


InTurns = Generator[Turn, None, T]  # `yield from` gives the result


@dataclass(frozen=True)
class Reporter:
    """A rule or a stage, as settings and reports know it."""

    id: str
    severity: Severity
    manual: str  # Markdown; its first line is the summary
    options: type[RuleOptions] = field(default=RuleOptions, kw_only=True)


@dataclass(frozen=True)
class Rule(Reporter):
    check: Callable[["Context"], Iterable[Fault | Turn]]
    # Whether a comment for a linter may keep it from reporting a symbol, or (None) anything.
    silenced_by_comment: Callable[[str, str | None], bool] | None = None
    # The changed files that may keep it from reporting, such as a linter's settings.
    silenced_by_files: Callable[[Change], Sequence[FileChange]] | None = None
    checks_merges: bool = False  # it also runs on the merge with the base's tip


class Words(NamedTuple):
    """How a rule's sentences open when they speak of the two sides."""

    at_base: str = "At the base"
    at_head: str = "At the head"
    change: str = "The change"


_OF_A_MERGE = Words("Before the merge", "In the merge", "The merge")


@dataclass(frozen=True)
class Review:
    """One review's inputs. No rule or stage leaves a result here."""

    change: Change
    settings: Settings
    offline: bool
    cache_dir: Path  # may not exist yet
    cleanup: ExitStack  # closed when the review ends
    progress: Callable[[str], None]
    submodule_sources: Sequence[Path] = ()
    repository_url: str | None = None
    pull_request: PullRequest = field(default_factory=PullRequest)
    processes: int = 1  # that may run rules at once
    focus: frozenset[str] | None = None  # every other path counts as excluded
    is_merge: bool = False  # the change is a trial merge, which no author wrote
    _known: dict[object, object] = field(default_factory=dict, init=False)

    def once(self, compute: Callable[["Review"], T]) -> T:
        """`compute(self)`, worked out once for all rules."""
        if compute not in self._known:
            self._known[compute] = compute(self)
        return cast(T, self._known[compute])


class Context:
    """One rule's view of a review."""

    def __init__(self, review: Review, rule_id: str, options: RuleOptions) -> None:
        self.review = review
        self.change = review.change
        self.base = review.change.base
        self.head = review.change.head
        self.words = _OF_A_MERGE if review.is_merge else Words()
        self.rule_id = rule_id
        self.not_checked: list[NotChecked] = []
        self.details: list[str] = []  # shown beside the rule under "checked"
        self.idle_because: str | None = None
        self.has_run = True  # false once a gap stands for all of the rule's work
        self.may_be_silenced_by_files = True  # a rule that knows better spares itself a second run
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
            if isinstance(error, TooLongToFollow):
                self.skip(error.path, error.reason)
            elif isinstance(error, PastLimit) and self._is_changed_source(error.path):
                gap = NotChecked(
                    rule=self.rule_id,
                    path=error.path,
                    reason=error.reason,
                    remedy="Make it smaller, or `exclude` it in the base's settings.",
                    blocks=True,
                    fingerprint=fingerprint(PAST_A_LIMIT, error.path, ""),
                )
                self._admit(gap)
            elif error in self.change.left_out and is_source(error.path):
                self.fail(error.path, error.reason, error.remedy)
            else:
                self.skip(None if error.path == "." else error.path, error.reason, error.remedy)

    def _is_changed_source(self, path: str) -> bool:
        if file := self.change.by_new_path.get(path):
            return file.old != file.new and (is_source(path) or self._is_script(path))
        return is_source(path) and any(each.path == path for each in self.change.left_out)

    def _is_script(self, path: str) -> bool:
        try:
            return self.head.read(path).startswith(b"#!")
        except Unreadable:  # too large for any file, so a program or data
            return False

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Wrap the work on one file: if a file cannot be read, admit it and go on."""
        try:
            yield
        except Unreadable as error:
            self.skip_unreadable(error)


def step(
    text: str, snapshot: Snapshot, path: str, at: int | ast.expr | ast.stmt | None = None
) -> Step:
    """A step of evidence that points at a file, a line or a node of the reviewed repository."""
    line, end = (at.lineno, at.end_lineno) if isinstance(at, ast.AST) else (at, None)
    place = Place(
        path=path, line=line, end_line=None if end == line else end, commit=snapshot.commit
    )
    return Step(text=text, place=place)
