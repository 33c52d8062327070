"""The ways in which a workflow starts, and what the `github` context holds in each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from reviewbot.lang.data.documents import yaml_value
from reviewbot.lang.data.workflows.values import FREE, PRESENT, UNSURE, Value
from reviewbot.lang.data.workflows.workflow import Workflow
from reviewbot.prose import code

# An output with such a name may well tell the triggers apart.
TRIGGER_WORD = re.compile(
    r"(?<![a-z])(prs?|pull|merge|queue|event|trigger|branch|ref|tag|push|main|release|schedule"
    r"|scheduled|nightly|dispatch|manual|label|labels|fork)(?![a-z])"
)
_PULL_EVENTS = ("pull_request", "pull_request_target")
_REVIEW_EVENTS = ("pull_request_review", "pull_request_review_comment")
# The parts of a payload that only some events have.
_PAYLOADS = {
    "pull_request": (*_PULL_EVENTS, *_REVIEW_EVENTS),
    "number": _PULL_EVENTS,
    "merge_group": ("merge_group",),
    "release": ("release",),
    "schedule": ("schedule",),
    "issue": ("issues", "issue_comment"),
    "workflow_run": ("workflow_run",),
}
_ON_DEFAULT_BRANCH = (
    *("schedule", "workflow_dispatch", "workflow_run", "repository_dispatch"),
    *("issues", "issue_comment", "pull_request_target"),
)
_NAMED_BRANCH = re.compile(r"'refs/heads/([\w./-]*\w)'|ref_name *[=!]= *'([\w./-]+)'")
_WILDCARD = re.compile(r"(\[[^\]]+\]|\\?.)[+?]|\\.")  # those that `fnmatch` does not share


@dataclass(frozen=True)
class Trigger:
    event: str
    # Refs that such a run can have. With several, only one is real and we do not know which.
    refs: tuple[str | None, ...]
    filter: str | None = None  # the branch or tag pattern of a push

    def __str__(self) -> str:
        if self.filter is None:
            return code(self.event)
        return f"a `push` to {'some other ref' if self.filter == '**' else code(self.filter)}"


def triggers_of(workflow: Workflow) -> list[Trigger]:
    return triggers(yaml_value(workflow.root.members["on"].node), workflow.root.text)


def triggers(on: Any, text: str) -> list[Trigger]:
    """From the value of `on`, and the workflow's text. A called workflow's event is not known."""
    events = on if isinstance(on, dict) else dict.fromkeys(map(str, _listed(on)))
    named = [first or second for first, second in _NAMED_BRANCH.findall(text)]
    defaults = tuple(f"refs/heads/{name}" for name in dict.fromkeys(["main", "master", *named]))
    found: list[Trigger] = []
    for event, filters in events.items():
        if event == "push":
            found += _pushes(filters if isinstance(filters, dict) else {})
        elif event == "merge_group":
            found.insert(0, Trigger(event, ("refs/heads/gh-readonly-queue/main/pr-1-0",)))
        elif event in _ON_DEFAULT_BRANCH:
            found.append(Trigger(event, defaults))
        elif event != "workflow_call":
            ref = "refs/pull/1/merge" if event == "pull_request" else None
            found.append(Trigger(event, (ref,)))
    return found


def github_value(event: str, ref: str | None, keys: Sequence[str]) -> Value:
    """`github.<keys>` in such a run."""
    match keys:
        case ["event_name"]:
            return event
        case ["ref"] if ref:
            return ref
        case ["ref_name"] if ref:
            return ref.split("/", 2)[2]
        case ["ref_type"] if ref:
            return "tag" if ref.startswith("refs/tags/") else "branch"
        case ["head_ref" | "base_ref"] if event not in _REVIEW_EVENTS:
            return PRESENT if event in _PULL_EVENTS else ""
        case ["repository" | "repository_owner"]:
            return FREE
        case ["event", "inputs", *_] if event != "workflow_dispatch":
            return None
        case ["event", part, *rest] if part in _PAYLOADS:
            return None if event not in _PAYLOADS[part] else UNSURE if rest else PRESENT
    return UNSURE


def _pushes(filters: dict[str, Any]) -> Iterator[Trigger]:
    for key, prefix in (("branches", "refs/heads/"), ("tags", "refs/tags/")):
        patterns = [str(each) for each in _listed(filters.get(key))]
        ignored = [f"!{each}" for each in _listed(filters.get(f"{key}-ignore"))]
        # With no filter at all tags start it too, but the repository may never push one.
        is_unfiltered = key == "branches" and not {"tags", "tags-ignore"} & filters.keys()
        if not patterns and (ignored or is_unfiltered):
            patterns = ["**", *ignored]
        for index, pattern in enumerate(patterns):
            name = _example(pattern)
            # `fnmatch` excludes a little more than GitHub does, which can only hide a trigger.
            exclusions = (_WILDCARD.sub("*", p[1:]) for p in patterns[index:] if p.startswith("!"))
            if not (pattern.startswith("!") or any(fnmatchcase(name, p) for p in exclusions)):
                yield Trigger("push", (prefix + name,), pattern)


def _example(pattern: str) -> str:
    """A name that the filter matches."""
    return re.sub(r"\\(.)|\[(.)[^\]]*\]|[+?]", r"\1\2", re.sub(r"\*+", "example", pattern))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
