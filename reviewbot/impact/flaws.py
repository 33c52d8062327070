"""From what is wrong in the scripts or workflows of each side, to the faults of the change."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.impact.repairs import rewritten
from reviewbot.model import Action, Step
from reviewbot.repo.change import Change
from reviewbot.repo.novelty import unmatched
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, step

_MAX_SITES = 5


class Clue(NamedTuple):
    text: str
    path: str
    line: int | None
    at_base: bool = False


@dataclass(frozen=True, kw_only=True)
class Flaw:
    kind: str
    name: str  # with the kind, what makes it the same after an edit
    scope: str = ""  # tells apart those of one name in one file
    path: str
    line: int
    summary: str
    effect: str
    fix: str
    fails: bool = False  # for certain, as opposed to doing the wrong thing
    is_slight: bool = False  # then, unless it fails, it is a note
    clue: Clue | None = None
    mended: str | None = None  # the whole line
    group: str | None = None
    # Something out of sight may define this word. The flaw counts only if the change drops it.
    unless_kept: str | None = None


Judge = Callable[[Snapshot, str], Iterable[Flaw]]


def new_faults(context: Context, judge: Judge, paths: Collection[str]) -> Iterator[Fault]:
    """Judge those files of the head. The base is judged only if they have something wrong."""
    change, now = context.change, dict[Flaw, None]()
    origins = set()
    for path in sorted(paths):
        if not context.is_excluded(path):
            with context.reading():
                for flaw in judge(context.head, path):
                    now[flaw] = None
                    origins |= {change.base_path(path), change.base_path(flaw.path)}
    # A flaw may have moved from another file that was judged, or from one that is gone.
    sources = [file for file in change.files if now and (file.path in paths or not file.new)]
    origins |= {file.old_file for file in sources if _lost_any(change, file.old_file, now)}
    before, unread = _at_base(change, judge, sorted(filter(None, origins)))
    before += _in_originals(change, judge, {flaw.path for flaw in now})
    new = unmatched(
        now,
        before,
        lambda each: (each.kind, each.name, each.path, each.scope),
        lambda each: (each.kind, each.name, each.path),
        lambda each: (each.kind, each.name),
    )
    grouped: dict[tuple[str, str, str], list[Flaw]] = {}
    for flaw in new:
        if flaw.path in unread and not _is_written(change, flaw):
            continue
        if flaw.unless_kept is None or _is_dropped(change, flaw.unless_kept):
            grouped.setdefault((flaw.path, flaw.kind, flaw.name), []).append(flaw)
    return (_fault(context, flaws) for flaws in grouped.values())


def _at_base(change: Change, judge: Judge, paths: list[str]) -> tuple[list[Flaw], set[str | None]]:
    """The flaws and the files that cannot be read, each under its path at the head."""
    found, unread = dict[Flaw, None](), set()
    for path in paths:
        try:
            found |= dict.fromkeys(judge(change.base, path))
        except Unreadable:
            unread.add(change.head_path(path))
    return [replace(each, path=change.head_path(each.path) or "") for each in found], unread


def _in_originals(change: Change, judge: Judge, paths: Iterable[str]) -> Iterator[Flaw]:
    """What the exact copies among the files took over, each under the copy's path."""
    for path in paths:
        if original := change.copied.get(path):
            with suppress(Unreadable):
                own = (each for each in judge(change.base, original) if each.path == original)
                yield from (replace(each, path=path) for each in own)


def _text(snapshot: Snapshot, path: str | None) -> str:
    with suppress(Unreadable):
        return snapshot.text(path) if path else ""
    return ""


def _lost_any(change: Change, old_path: str | None, flaws: Iterable[Flaw]) -> bool:
    old = _text(change.base, old_path).lower()
    new = _text(change.head, change.head_path(old_path or "")).lower()
    return any(old.count(name) > new.count(name) for name in {f.name.lower() for f in flaws})


def _is_dropped(change: Change, word: str) -> bool:
    """Whether some changed file spells it less often than it did, and none more often."""
    texts = ((_text(change.base, f.old_file), _text(change.head, f.new_file)) for f in change.files)
    losses = [old.count(word) - new.count(word) for old, new in texts]
    return min(losses) >= 0 and max(losses) > 0


def _is_written(change: Change, flaw: Flaw) -> bool:
    file = change.by_new_path.get(flaw.path)
    return file is not None and flaw.line in change.added_lines(file)


def _fault(context: Context, flaws: list[Flaw]) -> Fault:
    first, head = flaws[0], context.head
    evidence: list[Step] = []
    if clue := first.clue:
        side = context.base if clue.at_base else head
        evidence.append(step(clue.text, side, clue.path, clue.line))
    evidence.append(step(first.effect, head, first.path, first.line))
    others = sorted({each.line for each in flaws} - {first.line})[:_MAX_SITES]
    evidence += (step("The same holds here.", head, first.path, line) for line in others)
    mended = {each.line: each.mended for each in flaws if each.mended is not None}
    edits = tuple(rewritten(head, first.path, *each) for each in mended.items())
    is_written = any(_is_written(context.change, each) for each in flaws)
    return Fault(
        path=first.path,
        line=first.line,
        symbol=f"{first.kind}: {first.name}",
        name=first.name,
        summary=first.summary,
        origin="introduced" if is_written else "made-stale",
        evidence=evidence,
        actions=[Action(text=first.fix, edits=edits, whole=len(edits) == len(flaws))],
        severity=None if first.fails else "note" if first.is_slight else "warning",
        group=first.group,
    )
