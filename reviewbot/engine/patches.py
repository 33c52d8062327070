"""Lay out every proposed patch as the repository's formatter would.

Patches that keep clear of each other are tried on one copy of their file, so a thousand of them
take no more runs of the formatter than two.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial

from reviewbot.engine.outcome import admitting
from reviewbot.errors import Unreadable
from reviewbot.linters.formatter import Formatter, formatters
from reviewbot.linters.laying_out import Patch, Patched, Source
from reviewbot.linters.runs import PYTHON_SUFFIXES
from reviewbot.model import Action, Finding
from reviewbot.rule import Context

_MOST_COPIES = 30  # of one file


@dataclass
class _Copy:
    patches: list[Patch] = field(default_factory=list)
    taken: set[int] = field(default_factory=set)  # the lines whose layout they may alter


def formatted(lint: Context, findings: Sequence[Finding]) -> list[Finding]:
    """A patch stays as it is where the formatter fails, or would change more than its layout."""
    by_path: dict[str, dict[Patch, None]] = defaultdict(dict)
    # Many findings may share one action, with an edit for each of them.
    actions = {id(action): action for finding in findings for action in finding.actions}
    for patch in (patch for action in actions.values() for patch in _patches(action)):
        if patch[0].path.endswith(PYTHON_SUFFIXES):
            by_path[patch[0].path][patch] = None
    done: dict[Patch, Patch] = {}
    with admitting(lint):  # whatever stops this, the findings stand
        for formatter in formatters(lint, list(by_path)):
            with suppress(Unreadable):
                done |= _format(lint, formatter, {p: list(by_path[p]) for p in formatter.paths})
    if not done:
        return list(findings)

    for key, action in actions.items():
        edits = tuple(edit for patch in _patches(action) for edit in done.get(patch, patch))
        actions[key] = action.model_copy(update={"edits": edits})
    return [
        each.model_copy(update={"actions": tuple(actions[id(old)] for old in each.actions)})
        for each in findings
    ]


def _patches(action: Action) -> list[Patch]:
    paths = dict.fromkeys(edit.path for edit in action.edits)
    return [tuple(edit for edit in action.edits if edit.path == path) for path in paths]


def _format(
    context: Context, formatter: Formatter, patches: Mapping[str, Sequence[Patch]]
) -> Iterator[tuple[Patch, Patch]]:
    sources: dict[str, Source] = {}
    for path in patches:
        with suppress(Unreadable):
            sources[path] = Source.at_head(context.change, path)
    waiting = {path: _share_copies(sources[path], patches[path]) for path in sources}
    # Most patches need no look at what the formatter makes of the head itself.
    heads = cache(partial(formatter.format, {path: each.text for path, each in sources.items()}))
    for _ in range(_MOST_COPIES):
        copies = {p: Patched(sources[p], each.pop(0)) for p, each in waiting.items() if each}
        parsed = {path: each.module.source for path, each in copies.items() if each.module}
        texts = formatter.format(parsed) if parsed else {}
        for path, copy in copies.items():
            of_head = partial(lambda path: heads()[path], path)
            try:
                yield from copy.laid_out(
                    texts.get(path, ""), of_head, stands_in=formatter.stands_in
                )
            except (Unreadable, ValueError):
                # One of them spoils the copy. It is sought by halves.
                if half := len(copy.patches) // 2:
                    waiting[path] += [copy.patches[:half], copy.patches[half:]]


def _share_copies(source: Source, patches: Sequence[Patch]) -> list[list[Patch]]:
    copies: list[_Copy] = []
    for patch in patches:
        spans = [source.reach(edit) for edit in patch]
        free = (c for c in copies if all(c.taken.isdisjoint(span) for span in spans))
        if (copy := next(free, None)) is None:
            if len(copies) == _MOST_COPIES:
                continue
            copies.append(copy := _Copy())
        copy.patches.append(patch)
        copy.taken.update(*spans)
    return [copy.patches for copy in copies]
