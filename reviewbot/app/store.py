"""What the App remembers of a pull request. What it has posted, it reads back from GitHub."""

import hashlib
import json
import math
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict

from reviewbot.app.database import (
    approvals,
    dismissals,
    groups,
    heads,
    insert,
    lineages,
    reviews,
    spending,
    watches,
)
from reviewbot.model import Report

Key = tuple[int, int]  # a repository's id, and a pull request's number
State = Literal["queued", "running", "done", "cancelled", "error"]
ACTIVE: tuple[State, ...] = ("queued", "running")


class Group(NamedTuple):
    """An entry of the merge queue."""

    head: str
    base: str
    ref: str


class Dismissal(NamedTuple):
    by: str
    reason: str
    head: str


class LastReview(NamedTuple):
    inputs: str | None = None
    report: Report | None = None
    posted: str | None = None
    was_asked: bool = False


class Watch(NamedTuple):
    """An open pull request, whose base may move."""

    number: int
    tip: str | None
    footprint: str | None
    due_since: float | None


class Terms(BaseModel):
    """What an approval allows to run."""

    model_config = ConfigDict(frozen=True, extra="ignore")

    by: str
    head: str
    base_ref: str
    base: str  # whose settings declare the jobs
    jobs: tuple[str, ...]
    workflow: str
    seed: str


class Approval(NamedTuple):
    id: str
    terms: Terms
    state: State
    result: str | None
    shown: str | None
    salvage: str | None
    number: int  # of the pull request
    at: float

    @property
    def report(self) -> Report | None:
        """Of the jobs that ran, even if the run was then cancelled."""
        text = self.result if self.state == "done" else self.salvage
        return load_report(text) if text else None


class Cost(NamedTuple):
    reviews: int = 0
    seconds: float = 0
    tokens: int = 0


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def dump_report(report: Report) -> str:
    """By way of `json`, whose escapes can carry a file name that is not UTF-8."""
    return json.dumps(report.model_dump())


def load_report(text: str) -> Report:
    return Report.model_validate(json.loads(text))


@dataclass(frozen=True)
class Store:
    engine: sa.Engine

    def saw_head(self, key: Key, sha: str, at: float) -> None:
        if self.heads(key).get(sha, math.inf) <= at:  # as nearly always; a read waits for no lock
            return
        row = insert(self.engine, heads).values(**_named(key), sha=sha, seen_at=at)
        earlier = heads.c.seen_at > at
        self._write(row.on_conflict_do_update(**_key(heads), set_={"seen_at": at}, where=earlier))

    def heads(self, key: Key) -> dict[str, float]:
        """Every head that it is known to have had, with the earliest time."""
        return {row.sha: row.seen_at for row in self._rows(heads, key)}

    def pulls_at(self, repository: int, sha: str) -> list[int]:
        """Those that have had this head, in the order in which they came to it."""
        query = heads.select().where(heads.c.repository == repository, heads.c.sha == sha)
        return [row.number for row in self._read(query.order_by(heads.c.seen_at, heads.c.number))]

    def shared_heads(self, key: Key, until: float) -> list[tuple[int, float]]:
        """The other pull requests that had a head which this one had by then, and since when."""
        other = heads.alias()
        is_same = (other.c.repository == heads.c.repository) & (other.c.sha == heads.c.sha)
        query = sa.select(other.c.number, other.c.seen_at, heads.c.seen_at).where(
            is_same,
            heads.c.repository == key[0],
            heads.c.number == key[1],
            other.c.number != key[1],
        )
        return [(number, theirs) for number, theirs, ours in self._read(query) if ours <= until]

    def set_check_open(self, key: Key, sha: str, is_open: bool) -> None:
        self._update(heads, key, heads.c.sha == sha, has_open_check=is_open)

    def open_checks(self, key: Key) -> list[str]:
        return [row.sha for row in self._rows(heads, key) if row.has_open_check]

    def last_review(self, key: Key) -> LastReview:
        for row in self._rows(reviews, key):
            report = load_report(row.report) if row.report else None
            return LastReview(row.inputs, report, row.posted, row.was_asked)
        return LastReview()

    def keep_review(self, key: Key, inputs: str, report: Report) -> None:
        self._put_review(key, inputs=inputs, report=dump_report(report))

    def set_posted(self, key: Key, digest: str | None) -> None:
        self._put_review(key, posted=digest)

    def void_review(self, key: Key) -> None:
        self._put_review(key, inputs=None, posted=None)

    def ask_for_review(self, key: Key) -> None:
        self._put_review(key, inputs=None, posted=None, was_asked=True)

    def watch(self, key: Key, base_ref: str | None) -> None:
        """None ends it."""
        if base_ref is None:
            self._write(watches.delete().filter_by(**_named(key)))
        else:
            self._put(watches, key, base_ref=base_ref)

    def set_watch(self, key: Key, **values: object) -> None:
        self._update(watches, key, sa.true(), **values)

    def pass_move(self, repository: int, seen: Watch, tip: str) -> None:
        """Unless a review has meanwhile been made against a tip of its own."""
        is_same = watches.c.tip.is_not_distinct_from(seen.tip)
        self._update(watches, (repository, seen.number), is_same, tip=tip)

    def watches(self, repository: int, base_ref: str) -> list[Watch]:
        query = sa.select(*(watches.c[name] for name in Watch._fields))
        rows = self._read(query.filter_by(repository=repository, base_ref=base_ref))
        return [Watch(*row) for row in rows]

    def is_watched(self, repository: int, base_ref: str) -> bool:
        query = sa.select(watches.c.number).filter_by(repository=repository, base_ref=base_ref)
        return bool(self._read(query.limit(1)))

    def under_review(self, repository: int) -> set[int]:
        query = sa.select(heads.c.number).filter_by(repository=repository, has_open_check=True)
        return {row.number for row in self._read(query)}

    def lineage(self, key: Key) -> str | None:
        return next((row.lineage for row in self._rows(lineages, key)), None)

    def keep_lineage(self, key: Key, lineage: str) -> None:
        self._put(lineages, key, lineage=lineage)

    def add_group(self, key: Key, group: Group) -> None:
        row = insert(self.engine, groups).values(**_named(key), **group._asdict(), at=time.time())
        self._write(row.on_conflict_do_nothing())

    def group(self, key: Key, head: str) -> Group | None:
        rows = self._rows(groups, key, groups.c.head == head)
        return next((Group(row.head, row.base, row.ref) for row in rows), None)

    def groups_at(self, repository: int, commits: Collection[str]) -> list[int]:
        """The pull requests whose entries in the merge queue are among these commits."""
        query = sa.select(groups.c.number, groups.c.head).where(groups.c.repository == repository)
        return [row.number for row in self._read(query) if row.head in commits]

    def keep_group_report(self, key: Key, head: str, report: Report) -> None:
        self._update(groups, key, groups.c.head == head, report=dump_report(report))

    def group_reports(self, key: Key) -> list[Report]:
        return [load_report(row.report) for row in self._rows(groups, key) if row.report]

    def dismiss(self, key: Key, fingerprints: Iterable[str], dismissal: Dismissal) -> None:
        rows = [
            {**_named(key), "fingerprint": each, **dismissal._asdict()} for each in fingerprints
        ]
        with self.engine.begin() as connection:
            connection.execute(insert(self.engine, dismissals).on_conflict_do_nothing(), rows)

    def dismissals(self, key: Key) -> dict[str, Dismissal]:
        rows = self._rows(dismissals, key)
        return {row.fingerprint: Dismissal(row.by, row.reason, row.head) for row in rows}

    def approve(self, key: Key, name: str, terms: Terms) -> None:
        values = {"id": name, "terms": terms.model_dump_json(), "state": "queued"}
        row = insert(self.engine, approvals).values(**_named(key), **values, at=time.time())
        self._write(row.on_conflict_do_nothing())

    def approvals(self, key: Key) -> list[Approval]:
        """The oldest first."""
        terms = Terms.model_validate_json
        return [
            Approval(
                *(row.id, terms(row.terms), row.state, row.result, row.shown, row.salvage),
                number=row.number,
                at=row.at,
            )
            for row in sorted(self._rows(approvals, key), key=lambda row: row.at)
        ]

    def approval(self, key: Key, name: str) -> Approval:
        return next(each for each in self.approvals(key) if each.id == name)

    def advance(self, key: Key, name: str, state: State, result: str | None = None) -> None:
        """An approval that has ended stays as it is."""
        is_active = (approvals.c.id == name) & approvals.c.state.in_(ACTIVE)
        self._update(approvals, key, is_active, state=state, result=result)

    def salvage(self, key: Key, name: str, report: Report) -> None:
        is_cancelled = (approvals.c.id == name) & (approvals.c.state == "cancelled")
        self._update(approvals, key, is_cancelled, salvage=dump_report(report))

    def set_shown(self, key: Key, name: str, digest: str) -> None:
        self._update(approvals, key, approvals.c.id == name, shown=digest)

    def charge(self, name: str, author: str, cost: Cost) -> None:
        """A second charge of one name takes the place of the first."""
        values = cost._asdict()
        row = insert(self.engine, spending).values(id=name, author=author, at=time.time(), **values)
        self._write(row.on_conflict_do_update(**_key(spending), set_=values))

    def spent(self, author: str, since: float) -> Cost:
        sums = (sa.func.coalesce(sa.func.sum(spending.c[name]), 0) for name in Cost._fields)
        query = sa.select(*sums).where(spending.c.author == author, spending.c.at > since)
        [(count, seconds, tokens)] = self._read(query)
        return Cost(int(count), seconds, int(tokens))

    def prune(self, before: float) -> None:
        """Reports can be made again. Heads, approvals and dismissals cannot, and are kept."""
        old = sa.select(reviews.c.repository, reviews.c.number).where(reviews.c.at < before)
        self._write(watches.delete().where(sa.tuple_(*watches.primary_key).in_(old)))
        for table in (reviews, groups, spending):
            self._write(table.delete().where(table.c.at < before))

    def _put_review(self, key: Key, **values: object) -> None:
        self._put(reviews, key, **values, at=time.time())

    def _put(self, table: sa.Table, key: Key, **values: object) -> None:
        row = insert(self.engine, table).values(**_named(key), **values)
        self._write(row.on_conflict_do_update(**_key(table), set_=values))

    def _update(
        self, table: sa.Table, key: Key, where: sa.ColumnElement[bool], **values: object
    ) -> None:
        self._write(table.update().filter_by(**_named(key)).where(where).values(**values))

    def _rows(self, table: sa.Table, key: Key, *where: sa.ColumnElement[bool]) -> Sequence[Any]:
        return self._read(table.select().filter_by(**_named(key)).where(*where))

    def _read(self, query: sa.Executable) -> Sequence[Any]:
        with self.engine.connect() as connection:
            return connection.execute(query).all()

    def _write(self, statement: sa.Executable) -> None:
        with self.engine.begin() as connection:
            connection.execute(statement)


def _named(key: Key) -> dict[str, int]:
    return {"repository": key[0], "number": key[1]}


def _key(table: sa.Table) -> dict[str, Any]:
    return {"index_elements": list(table.primary_key)}
