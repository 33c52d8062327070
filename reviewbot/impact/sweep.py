"""Find what is wrong at the head and was not at the base, in both directions.

New code may be wrong, and untouched code may have been made wrong. A rule judges the places that
spell certain words: those on the lines that the change wrote, and those whose meaning it altered.
"""

from collections.abc import Callable, Collection, Iterable, Set
from typing import TypeVar

from reviewbot.errors import Unreadable
from reviewbot.impact.sides import Sides
from reviewbot.lang.python.mentions import WORD
from reviewbot.lang.python.resolver import Resolver
from reviewbot.lang.python.sources import changed_python, python_text, search_python, written_lines
from reviewbot.lang.python.syntax import bounded_depth
from reviewbot.repo.change import Change, FileChange
from reviewbot.repo.novelty import Likeness, compare
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import InTurns, Review, Round, Turn

T = TypeVar("T")
# All that is wrong in a file of one side, at the places that spell one of the words.
Judge = Callable[[Resolver, str, Set[str]], Iterable[T]]


def newly_wrong(
    sides: Sides, judge: Judge[T], likeness: Likeness[T], altered: Collection[str] = ()
) -> InTurns[dict[str, list[T]]]:
    """By the path at the head. The base is judged only where the head has something wrong."""
    context = sides.context
    words = _words_by_path(sides, altered)
    found: dict[str, list[T]] = {}
    for path in sorted(words):
        if not context.is_excluded(path):
            yield Turn(Round.HEAD, path)
            with sides.reading(), bounded_depth(path):
                found[path] = list(judge(sides.head, path, words[path]))
    if not any(found.values()):
        return {}
    # Code may have moved, so every file of the base is asked about the words of them all.
    suspect = set().union(*(words[path] for path in found if found[path]))

    def read(snapshot: Snapshot, path: str) -> Iterable[T]:
        with bounded_depth(path):
            return list(
                judge(sides.base if snapshot is context.base else sides.head, path, suspect)
            )

    novelty = compare(context.change, found, read, likeness, (".py", ".ipynb"))
    for path, error in novelty.unread.items():
        reason = f"at the base {error.reason}, so old and new cannot be told apart"
        context.skip(path, reason, error.remedy)
    return {path: new for path, new in novelty.new.items() if path not in novelty.unread}


def spellers(sides: Sides, words: Collection[str]) -> dict[str, set[str]]:
    """The head's Python files with the words that each spells. No word is searched for twice."""
    known = sides.context.review.once(_nothing_searched)
    if new := set(words) - known.keys():
        hits = search_python(sides.context.head, new)
        known |= {word: (list(hits.of(word)), hits.unreadable) for word in new}
    found: dict[str, set[str]] = {}
    for word in words:
        paths, unreadable = known[word]
        sides.context.skip_unreadable(*unreadable)
        for path in paths:
            found.setdefault(path, set()).add(word)
    return found


def _words_by_path(sides: Sides, altered: Collection[str]) -> dict[str, set[str]]:
    change = sides.context.change
    words: dict[str, set[str]] = {}
    for file in changed_python(change):
        with sides.reading():
            words[file.path] = _written_words(change, file)
    for path, spelled in spellers(sides, altered).items():
        words.setdefault(path, set()).update(spelled)
    return words


def _nothing_searched(_: Review) -> dict[str, tuple[list[str], list[Unreadable]]]:
    return {}


def _written_words(change: Change, file: FileChange) -> set[str]:
    lines = python_text(change.head, file.path).split("\n")
    written = (lines[number - 1] for number in written_lines(change, file))
    return set(WORD.findall("\n".join(written)))
