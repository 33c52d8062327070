"""Constrain the title, body, labels or commit messages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, Self

from pydantic import Field, model_validator

from reviewbot.config import Pattern
from reviewbot.conventions.schema import Convention, Example, breach
from reviewbot.model import Place, Step
from reviewbot.prose import code, listing
from reviewbot.repo.repository import Repository
from reviewbot.rule import Better, Context, Fault, PullRequest

_OPTIONS = {"title": "--title", "body": "--description", "labels": "--label"}
_BY_PROGRAM = re.compile(r"^.*\[bot\]|\nnoreply@github\.com .*\(#\d+\)$")


class PrConvention(Convention):
    field: Literal["title", "body", "labels", "commits"]
    forbid: Pattern | None = None
    require: Pattern | None = None
    at_most: int | None = Field(default=None, ge=1)  # labels that may match `require`

    needs_one_of = "forbid", "require"

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.at_most and not (self.field == "labels" and self.require):
            raise ValueError('`at-most` needs `field = "labels"` and `require`')
        return self

    def example(self, text: str) -> Example:
        labels = tuple(label.strip() for label in text.split(",") if label.strip())
        head = {self.example_path or "example": "\n"}
        return Example(head=head, title=text, body=text, labels=labels, commit=text)

    def check(self, context: Context) -> Iterator[Fault]:
        paths = (p for file in context.change.files for p in (file.old_path, file.new_path))
        if (self.include or self.exclude) and not any(map(self.covers, paths)):
            return
        pull = context.review.pull_request
        if self.unless_comment and re.search(self.unless_comment, pull.body or ""):
            return
        if self.field == "commits":
            yield from self._commits(context)
        elif getattr(pull, self.field) is None:
            context.stand_down(f"no {_OPTIONS[self.field]} was given")
        elif problem := self._problem(pull):
            fault = self.fault(context, Step(text=problem), path=None, symbol=self.field)
            yield replace(fault, yields_to=self._better(context))

    def _better(self, context: Context) -> Better | None:
        """Where a label that CI needs would satisfy this too, its lack is one cause."""
        labels, rules = context.review.pull_request.labels or (), context.review.settings.rules
        if self.field != "labels" or self.forbid or any(map(self._is_wanted, labels)):
            return None
        entries = rules.get("ci-coverage", {}).get("require", ())
        asked = (label for entry in entries for label in entry.get("labels", ()))
        return Better("ci-coverage") if any(map(self._is_wanted, asked)) else None

    def _is_wanted(self, label: str) -> bool:
        return not breach(label, None, self.require)

    def _problem(self, pull: PullRequest) -> str | None:
        if self.field == "labels":
            return self._label_problem(pull.labels or ())
        if self.field == "title":
            subject, text = f"The title {code(pull.title)}", pull.title or ""
        else:
            subject, text = "The description", pull.body or ""
        problem = breach(text, self.forbid, self.require)
        return problem and f"{subject} {problem}."

    def _label_problem(self, labels: Sequence[str]) -> str | None:
        if banned := [code(each) for each in labels if breach(each, self.forbid, None)]:
            return f"The pull request is labelled {listing(banned)}."
        wanted = [code(each) for each in labels if self._is_wanted(each)]
        if self.require and not wanted:
            return f"No label matches {code(self.require)}."
        if self.at_most and len(wanted) > self.at_most:
            return (
                f"The labels {listing(wanted)} exclude each other: at most {self.at_most} may stay."
            )
        return None

    def _commits(self, context: Context) -> Iterator[Fault]:
        change = context.change
        if not change.messages:
            context.stand_down("the change has no commits")
        problems = {
            commit: problem
            for commit, message in reversed(change.messages.items())
            if (problem := breach(message, self.forbid, self.require))
        }
        for commit in _by_people(change.repository, list(problems)):
            subject = change.messages[commit].partition("\n")[0]
            text = f"The message of {code(subject)} {problems[commit]}."
            seen = Step(text=text, place=Place(commit=commit))
            yield self.fault(context, seen, path=None, symbol=subject)


def _by_people(repository: Repository, commits: Sequence[str]) -> list[str]:
    """Programs write the messages of merges, squashed ones too, and of bots' commits."""
    if not commits:
        return []
    options = ("--no-walk=unsorted", "--no-merges", "--stdin", "-z", "--format=%H %an %ae%n%ce %s")
    entries = repository.git.fields("log", *options, "--", stdin="\n".join(commits).encode())
    return [entry.partition(" ")[0] for entry in entries if not _BY_PROGRAM.search(entry)]
