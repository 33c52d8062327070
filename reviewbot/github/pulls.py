"""A pull request as it is now."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from reviewbot.errors import ReviewError
from reviewbot.github.client import Client
from reviewbot.rule import PullRequest

QUEUE_REF = re.compile(r"refs/heads/gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+")


class Superseded(ReviewError):
    """The pull request has moved on, so the work in hand is of no use."""


@dataclass(frozen=True, kw_only=True)
class Pull:
    repository: str  # owner/name, of the base
    repository_id: int
    repository_url: str
    clone_url: str
    number: int
    url: str
    author: str
    head: str
    head_owner: str | None  # of the repository that it comes from, unless that was deleted
    base_ref: str  # in full; the API's `base.sha` can lag behind it
    text: PullRequest
    is_open: bool
    is_draft: bool
    updated_at: float  # by GitHub's clock

    @property
    def key(self) -> tuple[int, int]:
        return self.repository_id, self.number

    @property
    def head_ref(self) -> str:
        return f"refs/pull/{self.number}/head"


def read_pull(client: Client, repository: str, number: int) -> Pull:
    return _pull(client.get(f"/repos/{repository}/pulls/{number}"))


def open_pulls(client: Client, repository: str) -> Iterator[Pull]:
    return map(_pull, client.items(f"/repos/{repository}/pulls", state="open"))


def queue_entries(client: Client, repository: str) -> dict[str, int]:
    """The number of each pull request in a merge queue, by its commit there."""
    return {
        ref["object"]["sha"]: int(match[1])
        for ref in client.get(f"/repos/{repository}/git/matching-refs/heads/gh-readonly-queue")
        if (match := QUEUE_REF.fullmatch(ref["ref"]))
    }


def _pull(pull: Mapping[str, Any]) -> Pull:
    home, source, number = pull["base"]["repo"], pull["head"]["repo"], pull["number"]
    labels = sorted(label["name"] for label in pull["labels"])
    return Pull(
        repository=home["full_name"],
        repository_id=home["id"],
        repository_url=home["html_url"],
        clone_url=home["clone_url"],
        number=number,
        url=pull["html_url"],
        author=(pull["user"] or {}).get("login", ""),
        head=pull["head"]["sha"],
        head_owner=source["owner"]["login"] if source and source["owner"] else None,
        base_ref=f"refs/heads/{pull['base']['ref']}",
        text=PullRequest(pull["title"], pull["body"] or "", labels),
        is_open=pull["state"] == "open",
        is_draft=pull.get("draft", False),
        updated_at=datetime.fromisoformat(pull["updated_at"]).timestamp(),
    )


def require_current(client: Client, pull: Pull) -> None:
    live = read_pull(client, pull.repository, pull.number)
    if (live.head, live.base_ref) != (pull.head, pull.base_ref):
        raise Superseded(f"the pull request has moved on, to {live.head[:9]}")
    if pull.is_open and not live.is_open:
        raise Superseded("the pull request was closed")
