"""Findings that a change hides from the rules, as by a linter's comment or setting.

The rule runs again on the change without them. What it finds only then, the change silenced.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from reviewbot.config import RuleOptions
from reviewbot.errors import Unreadable
from reviewbot.lang.python.pragmas import PRAGMA, is_for_many_lines, without_pragmas
from reviewbot.model import Action, Place, Step
from reviewbot.repo.change import Change, FileChange
from reviewbot.repo.snapshot import Snapshot, with_entries, with_texts
from reviewbot.rule import Context, Fault, Review, Rule

Comments = Mapping[str, Mapping[int, str]]  # by path and line
_LINES_QUOTED = 3


def silenced_faults(context: Context, rule: Rule, shown: Sequence[Fault]) -> Iterator[Fault]:
    """`shown` is what the rule found in the change as it is."""
    review = context.review
    seen = {(fault.path, fault.symbol) for fault in shown}

    def only_in(trial: Review) -> Iterator[Fault]:
        for fault in rule.check(Context(trial, rule.id, context.options(RuleOptions))):
            if isinstance(fault, Fault) and (fault.path, fault.symbol) not in seen:
                seen.add((fault.path, fault.symbol))
                # Its edits would fit a text that the author does not have.
                yield replace(fault, actions=[Action(text=each.text) for each in fault.actions])

    change = review.change
    if silences := rule.silenced_by_comment:
        comments = review.once(_added_comments)
        paths = {p for p in comments if any(silences(each, None) for each in comments[p].values())}
        if paths:
            change = review.once(_without_comments)
            for fault in only_in(replace(review, change=change, focus=frozenset(paths))):
                in_file = comments.get(fault.path or "", {})
                if fitting := {n: c for n, c in in_file.items() if silences(c, fault.symbol)}:
                    yield replace(fault, silenced_by=_nearest_comment(change, fault, fitting))

    files = rule.silenced_by_files(review.change) if rule.silenced_by_files else ()
    if files and context.may_be_silenced_by_files:
        added = {file.new_path: None for file in files if file.new_path}
        olds = {file.old_path: file.old for file in files if file.old_path}
        restored = with_entries(change.head, {**added, **olds})
        for fault in only_in(
            replace(review, change=_between(review.change, change.base, restored))
        ):
            yield replace(fault, silenced_by=_nearest_file(review.change, fault, files))


def _nearest_comment(change: Change, fault: Fault, comments: Mapping[int, str]) -> Step:
    own = {fault.line, *(step.place.line for step in fault.evidence if step.place)}

    def distance(line: int) -> tuple[bool, bool, int]:
        return line not in own, not is_for_many_lines(comments[line]), abs(line - (fault.line or 1))

    line = min(comments, key=distance)
    return Step(
        text=comments[line], place=Place(path=fault.path, line=line, commit=change.head.commit)
    )


def _nearest_file(change: Change, fault: Fault, files: Sequence[FileChange]) -> Step:
    def nearness(file: FileChange) -> int:
        folder = file.path[: file.path.rfind("/") + 1]
        return len(folder) if (fault.path or "").startswith(folder) else -1

    file = max(files, key=nearness)
    if not file.new_file:
        return Step(
            text="the file is removed", place=Place(path=file.path, commit=change.base.commit)
        )
    added: dict[int, str] = {}
    with suppress(Unreadable):
        lines = change.head.lines(file.new_file)
        added = {
            n: text for n in sorted(change.added_lines(file)) if (text := lines[n - 1].strip())
        }
    if not 0 < len(added) <= _LINES_QUOTED:
        return Step(
            text="the file is edited", place=Place(path=file.path, commit=change.head.commit)
        )
    place = Place(path=file.path, line=min(added), commit=change.head.commit)
    return Step(text=" ".join(added.values()), place=place)


def _added_comments(review: Review) -> Comments:
    change = review.change
    return _comments(change, change.head, change.by_new_path, change.added_lines)


def _without_comments(review: Review) -> Change:
    """Also without those of the lines that it removes, so that an edited line is not new."""
    change = review.change
    removed = _comments(change, change.base, change.by_old_path, change.removed_lines)
    added = review.once(_added_comments)
    return _between(change, _stripped(change.base, removed), _stripped(change.head, added))


def _comments(
    change: Change,
    side: Snapshot,
    files: Mapping[str, FileChange],
    lines_of: Callable[[FileChange], set[int]],
) -> Comments:
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for path, file in files.items():
        if path.endswith((".py", ".pyi")) and side.entries[path].is_file:
            with suppress(Unreadable):  # the rules admit it
                lines = side.lines(path)
                for number in lines_of(file) if PRAGMA.search(side.text(path)) else ():
                    if pragmas := PRAGMA.findall(lines[number - 1]):
                        found[path][number] = " ".join(pragmas)
    return found


def _stripped(side: Snapshot, comments: Comments) -> Snapshot:
    texts = {
        path: "\n".join(
            without_pragmas(line) if number in by_line else line
            for number, line in enumerate(side.text(path).split("\n"), 1)
        )
        for path, by_line in comments.items()
    }
    return with_texts(side, texts)


def _between(change: Change, base: Snapshot, head: Snapshot) -> Change:
    """Over the same files, since `change` may be a narrowed one."""
    return replace(change, base=base, head=head).narrowed({file.path for file in change.files})
