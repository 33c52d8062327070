"""The files that a test reads by a relative path, less those that it writes or checks for first."""

import ast
from dataclasses import dataclass, field
from typing import NamedTuple

from reviewbot.checks.path_anchoring import library
from reviewbot.checks.path_anchoring.values import Start, Text, Value
from reviewbot.lang.locations import fixed_part, is_within, resolve
from reviewbot.lang.python.module import Function
from reviewbot.lang.python.resolver import Source


class Hop(NamedTuple):
    """A call on the way from a test to the file."""

    source: Source
    call: ast.Call
    name: str  # what it calls, with imports resolved
    callee: Function | None = None  # where that is first-party


class Read(NamedTuple):
    start: Start
    relative: str  # as far as it is known
    hops: tuple[Hop, ...]  # the last one touches the file system
    use: library.Use


@dataclass
class Log:
    reads: list[Read] = field(default_factory=list)
    handled: set[str] = field(default_factory=set)  # paths that were written, or checked for

    def note(self, use: library.Use, value: Value, hops: tuple[Hop, ...], is_muted: bool) -> None:
        if not (isinstance(value, Text) and value.start and value.relative is not None):
            return
        path, last = resolve("", fixed_part(value.relative)), hops[-1]
        is_check = use == "probes" and not library.is_demanded(last.source.module, last.call)
        if use == "writes" or is_check:
            self.handled.add(path)
        elif not is_muted and not any(
            is_within(path, each) or is_within(each, path) for each in self.handled if each
        ):
            self.reads.append(Read(value.start, path, hops, use))
