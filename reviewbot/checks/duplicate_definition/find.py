"""The repeated definitions that are new at the head."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter

from reviewbot.checks.duplicate_definition.data import json_repeats, yaml_repeats
from reviewbot.checks.duplicate_definition.flags import repeated_flags
from reviewbot.checks.duplicate_definition.python import python_repeats
from reviewbot.checks.duplicate_definition.repeat import Repeat
from reviewbot.errors import BinaryFile, Malformed, Unreadable
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.module import read_module
from reviewbot.model import Action, Edit, Step
from reviewbot.prose import code, count, split_lines
from reviewbot.repo.change import FileChange
from reviewbot.repo.novelty import Likeness, compare
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, Round, Turn, step

_PYTHON = (".py", ".pyi")
_SUFFIXES = (*_PYTHON, ".yaml", ".yml", ".json")
_TEMPLATE = re.compile(r"(?<!\$)\{\{|\{%|<%|^version https://git-lfs", re.MULTILINE)
_COPIES_SHOWN = 4
_OUTCOMES = {
    "argparse flag": "Neither wins: the second call raises `argparse.ArgumentError`, so the "
    "program stops before it reads its arguments.",
    "YAML key": "PyYAML silently keeps the last; stricter loaders, such as OmegaConf's, refuse the "
    "file.",
    "JSON key": "Python's `json` silently keeps the last.",
}
_identity = attrgetter("kind", "scope", "name")
# A repeat that left one place and shows in another was moved, or its holder was renamed.
_moved = attrgetter("kind", "name")
_SAME_REPEAT: Likeness[Repeat] = Likeness((_identity, _moved), _moved, word=attrgetter("name"))


def duplicate_definitions(context: Context) -> Iterator[Fault | Turn]:
    now: dict[str, list[Repeat]] = {}
    for file in context.change.changed(*_SUFFIXES):
        if not context.is_excluded(file.new_file):
            yield Turn(Round.EDITS, file.path)
            try:
                now[file.path] = _surplus(_at_head(context, file))
            except Unreadable as error:
                if not _was_never_data(context, file, error):
                    context.skip_unreadable(error)
    novelty = compare(
        context.change, now, lambda *side: _surplus(_repeats(*side)), _SAME_REPEAT, _SUFFIXES
    )
    for path, new in novelty.new.items():
        file, unread = context.change.by_new_path[path], novelty.unread.get(path)
        if unread and not isinstance(unread, Malformed):
            reason = f"at the base {unread.reason}, so old and new cannot be told apart"
            context.skip(path, reason, unread.remedy)
            continue
        for identity in dict.fromkeys(map(_identity, new)):
            alike = [each for each in now[path] if _identity(each) == identity]
            repeat = _most_recent(context, file, alike)
            fault = _fault(context, file, repeat)
            yield _brought_to_life(context, file, repeat, fault) if unread else fault


def _at_head(context: Context, file: FileChange) -> list[Repeat]:
    path = file.new_file
    is_judged = path and path.endswith(_SUFFIXES) and file.old != file.new
    return _repeats(context.head, file.path) if is_judged else []


def _repeats(snapshot: Snapshot, path: str) -> list[Repeat]:
    if path.endswith(_PYTHON):
        module = read_module(snapshot, path)
        return [*python_repeats(module), *repeated_flags(module)]
    return list((json_repeats if path.endswith(".json") else yaml_repeats)(snapshot, path))


def _surplus(repeats: Sequence[Repeat]) -> list[Repeat]:
    """Each once for every copy too many, so that a third copy is new beside an old second."""
    return [repeat for repeat in repeats for _ in repeat.copies[1:]]


def _brought_to_life(context: Context, file: FileChange, repeat: Repeat, fault: Fault) -> Fault:
    """A file that did not parse defined nothing, though its text may have had the copies."""
    added = context.change.added_lines(file)
    if any(copy.line in added for copy in repeat.copies):
        return fault
    text = "The base has these lines too, but does not parse; this change makes them take effect."
    dormant = step(text, context.base, file.old_file or file.path)
    return replace(fault, origin="made-stale", evidence=[*fault.evidence, dormant])


def _was_never_data(context: Context, file: FileChange, error: Unreadable) -> bool:
    """Whether a file that does not parse is a template or the like, and so has no keys to check."""
    if file.path.endswith(_PYTHON) or not isinstance(error, Malformed):
        return isinstance(error, BinaryFile) and not file.path.endswith(_PYTHON)
    if file.old_file:
        try:
            _repeats(context.base, file.old_file)
        except Unreadable:
            return True
    with suppress(Unreadable):
        text = context.head.text(file.path)
        return bool(_TEMPLATE.search(text)) and "\n<<<<<<<" not in text
    return False


def _most_recent(context: Context, file: FileChange, repeats: Sequence[Repeat]) -> Repeat:
    """Of repeats that have the same name and scope, the one that the change wrote most of."""
    added = context.change.added_lines(file)
    return max(repeats, key=lambda repeat: sum(copy.line in added for copy in repeat.copies))


def _fault(context: Context, file: FileChange, repeat: Repeat) -> Fault:
    head, path, copies = context.head, file.path, repeat.copies
    lines, added = head.lines(path), context.change.added_lines(file)
    is_flag = repeat.kind == "argparse flag"
    times = "twice" if len(copies) == 2 else count(len(copies), "time")
    where = " on one parser" if is_flag else f" in {code(repeat.scope)}" * bool(repeat.scope)
    if is_flag:
        verdict = "argparse refuses the second"
    elif repeat.differs:
        verdict = "the copies differ, and the last one wins"
    else:
        verdict = "the copies say the same"
    evidence = []
    for number, copy in list(enumerate(copies))[-_COPIES_SHOWN:]:
        text = code(" ".join(lines[copy.line - 1 : copy.end_line if is_flag else copy.line]), 100)
        which = "Defined again" if number else "First defined"
        is_authors = copy.line in added and file.old_file and not context.review.is_merge
        by = ", by this change" if is_authors else ""
        evidence.append(step(f"{which} here{by}: {text}", head, path, copy.line))
    outcome = _OUTCOMES.get(repeat.kind, "Python silently keeps the last.")
    if is_flag:
        outcome += f" Their settings {'differ' if repeat.differs else 'are the same'}."
    newest = next((copy for copy in reversed(copies) if copy.line in added), copies[-1])
    is_test = repeat.name.startswith("test") and repeat.kind in ("function", "method")
    # A script turns these into a command line. Other YAML may meet a loader that refuses it.
    is_argument = repeat.kind == "YAML key" and repeat.name.startswith("--") and is_test_code(path)
    is_harmless = is_argument or ((is_test or repeat.kind == "dict key") and is_test_code(path))
    is_slight = repeat.is_leftover or (is_harmless and not repeat.differs)
    return Fault(
        path=path,
        line=newest.line,
        symbol=f"{repeat.scope} {repeat.name}".lstrip(),
        name=repeat.name,
        summary=f"The {repeat.kind} {code(repeat.name)} is defined {times}{where}; {verdict}.",
        origin="introduced",
        severity="note" if is_slight else "warning" if is_argument else None,
        evidence=[*evidence, Step(text=outcome)],
        actions=[_action(head, path, repeat)],
        group=f"Several files define the {repeat.kind} {code(repeat.name)} again; {verdict}.",
    )


def _action(head: Snapshot, path: str, repeat: Repeat) -> Action:
    if repeat.differs:
        return Action(text="Join the copies into one, or rename one of them.")
    later, lines = repeat.copies[1:], split_lines(head.text(path))
    edits = tuple(
        Edit(path=path, line=c.line, old="".join(lines[c.line - 1 : c.end_line]), new="")
        for c in later
    )
    can_cut = all(copy.fills_lines for copy in later)
    return Action(
        text="Keep the first, and delete the rest.", edits=edits if can_cut else (), whole=can_cut
    )
