"""The hidden first line by which we know our comments again. Its format is kept for ever."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError

_LINE = re.compile(r"<!-- reviewbot (\{[^\r\n]*?\}) -->(?:\r?\n|$)")


class Marker(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore")

    v: int = 1
    # summary, review, finding; fixed, back, dismissed or reproduced in a finding's thread; answer
    # to a command
    kind: str
    rule: str = ""
    also: tuple[str, ...] = ()  # other rules that saw the same cause
    findings: tuple[str, ...] = ()  # fingerprints
    gaps: tuple[str, ...] = ()  # digests of what the rule could not check when it found them
    paths: tuple[str, ...] = ()  # of the findings
    job: str = ""  # whose failure the finding is
    has_test: bool = False  # the comment shows the test that reproduced a model's finding
    key: str = ""  # what an answer is about, so that it is given once
    to: int = 0  # the comment that an answer is for

    def on(self, body: str) -> str:
        fields = {"v": self.v, **self.model_dump(exclude_defaults=True)}
        text = json.dumps(fields, separators=(",", ":"))
        # Neither may appear inside an HTML comment.
        text = text.replace("--", "-\\u002d").replace(">", "\\u003e")
        return f"<!-- reviewbot {text} -->\n{body}"


class OwnComment(NamedTuple):
    marker: Marker
    comment: Mapping[str, Any]


def ours(comments: Iterable[Mapping[str, Any]], login: str) -> Iterator[OwnComment]:
    """Only the first line counts, since later ones may quote text from the pull request."""
    for comment in comments:
        author = (comment["user"] or {}).get("login", "")
        if author.lower() == login.lower() and (match := _LINE.match(comment.get("body") or "")):
            try:
                yield OwnComment(Marker.model_validate_json(match[1]), comment)
            except ValidationError:
                continue  # a maintainer's edit broke it
