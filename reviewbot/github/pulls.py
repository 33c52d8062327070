"""A pull request as it is now."""

from dataclasses import dataclass
from datetime import datetime

from reviewbot.errors import ReviewError
from reviewbot.github.client import Client
from reviewbot.rule import PullRequest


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
    base_ref: str  # in full; the API's `base.sha` can lag behind it
    text: PullRequest
    is_open: bool
    is_draft: bool
    updated_at: float  # by GitHub's clock

    @property
    def head_ref(self) -> str:
        return f"refs/pull/{self.number}/head"


def read_pull(client: Client, repository: str, number: int) -> Pull:
    pull = client.get(f"/repos/{repository}/pulls/{number}")
    home = pull["base"]["repo"]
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
