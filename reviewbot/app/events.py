"""From a webhook's payload to the little that a job needs. The job reads the rest live."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from reviewbot.app.settings import ServerSettings
from reviewbot.app.store import Group, Store
from reviewbot.config import RepositoryName
from reviewbot.github.ci import is_ci
from reviewbot.github.pulls import QUEUE_REF

COMMENT_CHARACTERS = 2000
_Sha = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]
_Id = Annotated[int, Field(gt=0, lt=2**63)]
_PULL_ACTIONS = (
    *("opened", "synchronize", "reopened", "ready_for_review", "closed"),
    *("edited", "labeled", "unlabeled"),
)


class _Queued(BaseModel):
    """These wait in the database across upgrades, so fields are only added, with defaults."""

    model_config = ConfigDict(frozen=True, extra="ignore")


class Comment(_Queued):
    id: _Id
    body: str
    created_at: float
    is_inline: bool
    thread: _Id | None  # the first comment of the thread that it replies to


class Event(_Queued):
    kind: Literal[
        "refresh", "comment", "review-again", "verify-again", "merge-group", "ci", "base-moved"
    ]
    installation: _Id
    repository: RepositoryName
    repository_id: _Id
    number: _Id | Literal[0]  # which stands for all that have `ref` as their base
    ref: str = ""
    sender: str = ""
    is_from_bot: bool = False
    head: _Sha | None = None  # that a re-run, a merge group or CI is about
    comment: Comment | None = None
    is_side_effect: bool = False  # of what was done to another pull request
    is_for_base: bool = False  # only its base has moved, so the model is not asked
    waits: int = 0  # how many of its tries only waited, for a rate limit or the author's turn
    author: str = ""  # known once it has waited for that turn

    @property
    def key(self) -> tuple[int, int]:
        return self.repository_id, self.number

    @property
    def lane(self) -> str:
        """Jobs of one lane run one at a time."""
        subject = self.head if self.kind == "merge-group" else self.number or self.ref
        return f"{self.repository_id}:{subject}"

    def for_a_new_job(self) -> "Event":
        return self.model_copy(update={"waits": 0, "author": ""})

    def as_refresh(self) -> "Event":
        return self.model_copy(update={"kind": "refresh", "head": None, "comment": None})

    def for_base_of(self, number: int) -> "Event":
        """With no sender, whose push would lift the author's allowance."""
        own = {"number": number, "sender": "", "is_side_effect": True, "is_for_base": True}
        return self.as_refresh().model_copy(update=own)


def take_in(
    name: str, payload: Mapping[str, Any], store: Store, settings: ServerSettings
) -> Iterator[Event]:
    """The jobs that a delivery asks for. What only the delivery can tell goes into the store."""

    def event(kind: Any, number: int, **details: Any) -> Event:
        return Event(
            kind=kind,
            installation=payload["installation"]["id"],
            repository=payload["repository"]["full_name"],
            repository_id=payload["repository"]["id"],
            number=number,
            sender=payload["sender"]["login"],
            is_from_bot=payload["sender"].get("type") == "Bot",
            **details,
        )

    match name, payload.get("action"):
        case "pull_request", action if action in _PULL_ACTIONS:
            pull = payload["pull_request"]
            changed = event("refresh", pull["number"], head=pull["head"]["sha"])
            for sha in filter(None, (changed.head, payload.get("before"))):
                store.saw_head(changed.key, sha, _seconds(pull["updated_at"]))
            yield changed
            # That may change which pull request decides the checks of a commit that they share.
            is_parting = action == "closed" or "base" in payload.get("changes", ())
            if shared := changed.head if is_parting else payload.get("before"):
                for number in store.pulls_at(changed.repository_id, shared):
                    if number != changed.number:
                        yield event("refresh", number, is_side_effect=True)
        case "issue_comment", "created" if "pull_request" in payload["issue"]:
            if comment := _command(payload["comment"], is_inline=False):
                yield event("comment", payload["issue"]["number"], comment=comment)
        case "pull_request_review_comment", "created":
            if comment := _command(payload["comment"], is_inline=True):
                yield event("comment", payload["pull_request"]["number"], comment=comment)
        case "merge_group", "checks_requested":
            group = payload["merge_group"]
            if not (match := QUEUE_REF.fullmatch(group["head_ref"])):
                raise ValueError("the merge group's ref names no pull request")
            queued = event("merge-group", int(match[1]), head=group["head_sha"])
            store.add_group(queued.key, Group(group["head_sha"], group["base_sha"], match[0]))
            yield queued
        case "check_run", "rerequested":
            # For a fork, `pull_requests` is empty, so the number is in our own id for the run.
            run = payload["check_run"]
            kinds = {"pull": "review-again", "verify": "verify-again", "group": "merge-group"}
            subject, _, rest = str(run.get("external_id")).partition(":")
            if subject in kinds:
                yield event(kinds[subject], int(rest.partition(":")[0]), head=run["head_sha"])
        case "check_suite", "rerequested":
            suite, repository = payload["check_suite"], payload["repository"]["id"]
            named = [pull["number"] for pull in suite.get("pull_requests", ())]
            for number in sorted({*named, *store.pulls_at(repository, suite["head_sha"])}):
                yield event("review-again", number, head=suite["head_sha"])
            for number in store.groups_at(repository, [suite["head_sha"]]):
                yield event("merge-group", number, head=suite["head_sha"])
        case "push", _ if not payload["deleted"]:
            if store.is_watched(payload["repository"]["id"], payload["ref"]):
                yield event("base-moved", 0, ref=payload["ref"])
        case ("check_run", "created") | ("check_run" | "check_suite", "completed") | ("status", _):
            if sha := _commit_with_news(name, payload, settings):
                for number in store.pulls_at(payload["repository"]["id"], sha):
                    yield event("ci", number, head=sha)


def _commit_with_news(
    name: str, payload: Mapping[str, Any], settings: ServerSettings
) -> str | None:
    """Unless what became of this check cannot change what is said of CI."""
    if name == "status":
        return payload["sha"] if is_ci(payload["context"], "", settings.not_ci) else None
    check = payload[name]
    if (app := check.get("app") or {}).get("id") == settings.app_id:
        return None
    if name == "check_run":
        goes_on = check["check_suite"].get("status") in ("queued", "in_progress")
        is_minor = goes_on and check["conclusion"] in ("success", "neutral", "skipped")
        if is_minor or not is_ci(check["name"], app.get("slug", ""), settings.not_ci):
            return None
    return str(check["head_sha"])


def _command(comment: Mapping[str, Any], *, is_inline: bool) -> Comment | None:
    """The approval phrase is a setting of each repository, but always begins with a slash."""
    if not (comment["body"] or "").lstrip().startswith("/"):
        return None
    return Comment(
        id=comment["id"],
        body=comment["body"][:COMMENT_CHARACTERS],
        created_at=_seconds(comment["created_at"]),
        is_inline=is_inline,
        thread=comment.get("in_reply_to_id"),
    )


def _seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()
