"""Find what is wrong at the head and was not at the base, in both directions.

New code may be wrong, and untouched code may have been made wrong. A rule judges the places that
spell certain words: those on the lines that the change wrote, and those whose meaning it altered.
"""

from collections.abc import Callable, Collection, Iterable, Set
from typing import TypeVar

from reviewbot.impact.sides import Sides
from reviewbot.lang.python.mentions import WORD
from reviewbot.lang.python.resolver import Resolver
from reviewbot.lang.python.sources import changed_python, python_text, search_python, written_lines
from reviewbot.repo.change import Change, FileChange
from reviewbot.repo.novelty import Likeness, compare
from reviewbot.repo.snapshot import Snapshot

T = TypeVar("T")
# All that is wrong in a file of one side, at the places that spell one of the words.
Judge = Callable[[Resolver, str, Set[str]], Iterable[T]]


def newly_wrong(
    sides: Sides, judge: Judge[T], likeness: Likeness[T], altered: Collection[str] = ()
) -> dict[str, list[T]]:
    """By the path at the head. The base is judged only where the head has something wrong."""
    context = sides.context
    words = _words_by_path(sides, altered)
    found: dict[str, list[T]] = {}
    for path in sorted(words):
        if not context.is_excluded(path):
            with sides.reading():
                found[path] = list(judge(sides.head, path, words[path]))
    if not any(found.values()):
        return {}
    # Code may have moved, so every file of the base is asked about the words of them all.
    suspect = set().union(*(words[path] for path in found if found[path]))

    def read(snapshot: Snapshot, path: str) -> Iterable[T]:
        return judge(sides.base if snapshot is context.base else sides.head, path, suspect)

    novelty = compare(context.change, found, read, likeness, (".py", ".ipynb"))
    for path, error in novelty.unread.items():
        reason = f"at the base {error.reason}, so old and new cannot be told apart"
        context.skip(path, reason, error.remedy)
    return {path: new for path, new in novelty.new.items() if path not in novelty.unread}


def _words_by_path(sides: Sides, altered: Collection[str]) -> dict[str, set[str]]:
    change = sides.context.change
    words: dict[str, set[str]] = {}
    for file in changed_python(change):
        with sides.reading():
            words[file.path] = _written_words(change, file)
    if altered:
        hits = search_python(change.head, altered)
        sides.context.skip_unreadable(*hits.unreadable)
        for word in altered:
            for path in hits.of(word):
                words.setdefault(path, set()).add(word)
    return words


def _written_words(change: Change, file: FileChange) -> set[str]:
    lines = python_text(change.head, file.path).split("\n")
    written = (lines[number - 1] for number in written_lines(change, file))
    return set(WORD.findall("\n".join(written)))
