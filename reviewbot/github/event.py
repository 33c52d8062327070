"""The event that started a workflow, as far as a review needs it."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from reviewbot.errors import ReviewError
from reviewbot.prose import code

# `pull_request_target` is safe here, since nothing of the pull request is run or checked out.
_EVENTS = ("pull_request", "pull_request_target", "merge_group")


class _Repository(BaseModel):
    id: int
    full_name: str
    html_url: str
    clone_url: str


class _Commit(BaseModel):
    sha: str


class _Pull(BaseModel):
    html_url: str
    head: _Commit


class _MergeGroup(BaseModel):
    base_ref: str  # `base_sha` is only the entry ahead of this one
    head_sha: str


class _Event(BaseModel):
    repository: _Repository


class PullEvent(_Event):
    pull_request: _Pull


class QueueEvent(_Event):
    merge_group: _MergeGroup


def read_event(name: str, file: Path) -> PullEvent | QueueEvent:
    if name not in _EVENTS:
        raise ReviewError(
            f"the event {code(name)} names no change to review. Run this on one of: "
            + ", ".join(_EVENTS)
        )
    kind: type[PullEvent | QueueEvent] = QueueEvent if name == "merge_group" else PullEvent
    try:
        return kind.model_validate_json(file.read_bytes())
    except ValidationError as error:
        [first, *_] = error.errors()
        where = ".".join(map(str, first["loc"])) or str(file)
        raise ReviewError(f"this is no {name} event: {code(where)}: {first['msg']}") from None
