"""What a value is assumed to be where no key sets it."""

import re
from typing import Any, NamedTuple

from reviewbot.checks.topology.schema import Value
from reviewbot.lang.comments import comments
from reviewbot.lang.data.recipes.setting import UNKNOWN, scalar
from reviewbot.repo.snapshot import Snapshot


class Guess(NamedTuple):
    value: Any
    others: tuple[Any, ...] = ()  # all else that it could be, where that is known
    quote: str | None = None  # the part of the path, or the comment, that says so
    line: int | None = None  # of that comment


def hinted(value: Value, snapshot: Snapshot, path: str) -> Guess | None:
    """What the file's path says, or else its comments. Two that disagree leave it unknown."""
    if value.path and (match := re.search(value.path, path)):
        return Guess(_meaning(match), quote=match[0])
    if not value.comment:
        return None
    said = [
        Guess(_meaning(match), quote=text, line=line)
        for line, text in comments(snapshot, path).items()
        for match in re.finditer(value.comment, text)
    ]
    if len({each.value for each in said}) > 1:
        return Guess(UNKNOWN)
    return said[0] if said else None


def _meaning(match: re.Match[str]) -> Any:
    return next(map(scalar, filter(None, match.groups())), True)
