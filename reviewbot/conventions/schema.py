"""What every kind of convention has."""

import posixpath
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, ClassVar, Self

from pydantic import StrictBool, StringConstraints, model_validator

from reviewbot.config import SETTINGS_FILE, Globs, Pattern, Table
from reviewbot.model import Action, Origin, Severity, Step
from reviewbot.prose import code, count
from reviewbot.repo import globs
from reviewbot.repo.change import FileChange
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, step

_PLACEHOLDER = re.compile(r"\{(path|dir|name|stem|subdir|relative|relative-stem|year)\}")
_MAX_PLACES = 5  # in the evidence of a convention that fires once
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|<!--)\s*(.*)")


def fill(template: str, values: Mapping[str, str], *, as_pattern: bool = False) -> str:
    """Replace `{stem}` and its kin. Other braces, such as a regular expression's, stay."""

    def value(match: re.Match[str]) -> str:
        text = values.get(match[1], match[0])
        return re.escape(text) if as_pattern else text

    return _PLACEHOLDER.sub(value, template)


class Example(Table):
    """A change, spelled out. A path of `base` that `head` lacks is unchanged."""

    base: dict[str, str] = {}
    head: dict[str, str] = {}
    delete: tuple[str, ...] = ()
    title: str | None = None
    body: str | None = None
    labels: tuple[str, ...] | None = None
    commit: str = "Example"


class Convention(Table):
    id: Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9]*(-[a-z0-9]+)*$")]
    kind: str
    message: Annotated[str, StringConstraints(min_length=1)]
    severity: Severity = "warning"
    include: Globs = ()
    exclude: Globs = ()
    unless_comment: Pattern | None = None
    unless_file_has: Pattern | None = None
    when_title: Pattern | None = None
    unless_title: Pattern | None = None
    once: bool = False
    opt_in: StrictBool = False  # see `Settings.conventions_on`
    guideline: str | None = None  # a file of the repository that states the convention
    example_path: str | None = None
    valid: tuple[str | Example, ...] = ()
    invalid: tuple[str | Example, ...] = ()

    needs_one_of: ClassVar[tuple[str, ...]] = ()  # of its fields, or it says nothing

    @abstractmethod
    def check(self, context: Context) -> Iterator[Fault]: ...

    def faults(self, context: Context) -> list[Fault]:
        """What `check` finds, if the title asks for it."""
        title = context.review.pull_request.title
        if title is None and (self.when_title or self.unless_title):
            context.stand_down("no --title was given")
            return []
        if breach(title or "", self.unless_title, self.when_title):
            return []
        found = [each for each in self.check(context) if not context.is_excluded(each.path)]
        return [_as_one(found)] if self.once and found else found

    def example(self, text: str) -> Example:
        """What a plain string among the examples stands for: here, a new file's content."""
        assert self.example_path
        return Example(head={self.example_path: text + "\n"})

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.needs_one_of and not any(getattr(self, name) for name in self.needs_one_of):
            *others, last = (code(type(self).model_fields[n].alias) for n in self.needs_one_of)
            raise ValueError(f"needs {', '.join(others)} or {last}")
        return self

    @model_validator(mode="after")
    def _examples_have_a_path(self) -> Self:
        plain = any(isinstance(each, str) for each in (*self.valid, *self.invalid))
        if plain and type(self).example is Convention.example and not self.example_path:
            raise ValueError("examples that are plain text need an `example-path` to be put at")
        return self

    def covers(self, path: str | None) -> bool:
        # The settings quote what they forbid, in patterns and examples.
        if path == SETTINGS_FILE and not any(SETTINGS_FILE in each for each in self.include):
            return False
        return (
            path is not None
            and (not self.include or globs.matches(path, self.include))
            and not globs.matches(path, self.exclude)
        )

    def files(self, context: Context) -> list[FileChange]:
        """The changed files that are in scope at head."""
        return [
            file
            for file in context.change.files
            if self.covers(file.new_file) and not context.is_excluded(file.new_file)
        ]

    def is_exempt(self, snapshot: Snapshot, path: str, first: int | None, last: int = 0) -> bool:
        """By a comment on those lines or right above them; with no line, anywhere in the file."""
        if self.unless_file_has and re.search(self.unless_file_has, snapshot.text(path), re.M):
            return True
        if self.unless_comment is None:
            return False
        lines = snapshot.lines(path)
        if first is not None:
            start = min(first, len(lines) + 1) - 1
            while start and _COMMENT.match(lines[start - 1].lstrip()):
                start -= 1
            lines = lines[start : max(first, last)]
        comments = (match[1] for match in map(_COMMENT.search, lines) if match)
        return any(re.search(self.unless_comment, comment) for comment in comments)

    def placeholders(self, path: str) -> dict[str, str]:
        folder, name = posixpath.split(path)
        # `subdir` is the folder below the literal start of the pattern that took the file in.
        taken_by = next((each for each in self.include if globs.matches(path, [each])), "")
        root = posixpath.dirname(re.split(r"[*?\[]", taken_by)[0]).strip("/")
        below = f"{folder}/".removeprefix(f"{root}/").rstrip("/")
        stem = posixpath.splitext(name)[0]
        return {"path": path, "dir": folder, "name": name, "stem": stem, "subdir": below}

    def fault(
        self,
        context: Context,
        seen: Step,
        *,
        path: str | None,
        line: int | None = None,
        symbol: str,
        origin: Origin = "introduced",
    ) -> Fault:
        """`seen` says what was observed; the message says what the team wants."""
        evidence = [seen]
        if self.guideline and self.guideline in context.change.base_tip.entries:
            text = "The repository states this convention."
            evidence.append(step(text, context.change.base_tip, self.guideline))
        return Fault(
            path=path,
            line=line,
            symbol=symbol,
            summary=seen.text,
            origin=origin,
            evidence=evidence,
            actions=[Action(text=self.message)],
            group=f"This change breaks the convention {code(self.id)} in several places.",
        )


def _as_one(faults: Sequence[Fault]) -> Fault:
    """It belongs to no file, so that it stays the same finding as the change grows."""
    first, more = faults[0], len(faults) - 1
    return replace(
        first,
        path=None,
        line=None,
        symbol="change",
        summary=first.summary + f" The same goes for {count(more, 'other place')}." * bool(more),
        evidence=[*(each.evidence[0] for each in faults[:_MAX_PLACES]), *first.evidence[1:]],
        group=None,
    )


def breach(text: str, forbid: str | None, require: str | None) -> str | None:
    """How the text breaks the patterns, as the end of a sentence."""
    if forbid and (match := re.search(forbid, text, re.MULTILINE)):
        return f"has {code(match[0])}"
    if require and not re.search(require, text, re.MULTILINE):
        return f"does not match {code(require)}"
    return None
