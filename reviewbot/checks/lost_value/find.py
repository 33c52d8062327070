"""Look for each kind of loss where the change can have brought it, and keep those that are new."""

import ast
from collections import Counter
from collections.abc import Iterator, Set
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from reviewbot.checks.lost_value import keywords
from reviewbot.checks.lost_value.loss import Body, File, Loss, Suspect
from reviewbot.checks.lost_value.parameters import ignored_parameters, unread_parameters
from reviewbot.checks.lost_value.pure import discarded_result
from reviewbot.checks.lost_value.results import none_as_value, unawaited
from reviewbot.checks.lost_value.stores import dead_stores, missing_return
from reviewbot.impact.edits import edited_definitions
from reviewbot.impact.sides import Sides, open_sides
from reviewbot.impact.sweep import newly_wrong
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.module import Function, called_name
from reviewbot.lang.python.resolver import Resolver
from reviewbot.lang.python.returns import returned
from reviewbot.repo.change import FileChange
from reviewbot.repo.novelty import Likeness, compare
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Better, Context, Fault

_IN_FILE = [attrgetter("kind", *key) for key in (("scope", "name"), ("name",), ("scope",))]
_IN_FUNCTIONS: Likeness[Suspect] = Likeness(
    _IN_FILE, attrgetter("kind", "name"), attrgetter("name")
)
_AT_CALLS: Likeness[Loss] = Likeness(_IN_FILE[:2], attrgetter("kind", "name"), attrgetter("name"))


class _Edited(NamedTuple):
    """The functions of one file that the change adds, removes or edits, by name."""

    old: dict[str, Body]
    new: dict[str, Body]


def lost_values(context: Context) -> Iterator[Fault]:
    sides = open_sides(context)
    suspects: dict[str, list[Suspect]] = {}
    losses: list[tuple[str, Loss]] = []
    passed: Counter[keywords.Passed] = Counter()
    made_async: set[str] = set()
    emptied: set[str] = set()
    for file in context.change.changed(".py"):
        if not file.new_file or not _is_source(file.path):
            continue
        with context.reading():
            old, new = _edited(sides, file)
            for was, now in ((old[name], new[name]) for name in old.keys() & new.keys()):
                if isinstance(was.node, ast.FunctionDef) and type(now.node) is not type(was.node):
                    made_async.add(now.node.name)
                if returned(was.file.module, was.node) and not returned(now.file.module, now.node):
                    emptied.add(now.node.name)
            if context.is_excluded(file.path):
                continue
            suspects[file.path] = [each for body in new.values() for each in _suspects(body)]
            for edit in keywords.edited_calls([*old.values()], [*new.values()]) if old else ():
                passed.update(keywords.newly_passed(edit))
                found = keywords.lost_keyword(edit.old, edit.new) if edit.old else ()
                losses += ((file.path, each) for each in found)
    losses += _new_in_functions(sides, suspects)
    losses += keywords.odd_calls(sides, passed)
    at_calls = newly_wrong(
        sides, partial(_at_calls, sides, made_async), _AT_CALLS, made_async | emptied
    )
    losses += ((path, each) for path in at_calls for each in at_calls[path])
    yield from (_fault(context, path, loss) for path, loss in _distinct(losses))


def _is_source(path: str) -> bool:
    return path.endswith(".py") and not is_test_code(path)


def _edited(sides: Sides, file: FileChange) -> _Edited:
    found = _Edited({}, {})
    for name, old, new in edited_definitions(sides.context.change, file):
        if file.old_file and isinstance(old, Function):
            found.old[name] = Body(File.of(sides, sides.base, file.old_file), old)
        if file.new_file and isinstance(new, Function):
            found.new[name] = Body(File.of(sides, sides.head, file.new_file), new)
    return found


def _suspects(body: Body) -> list[Suspect]:
    if body.reads_unseen:
        return []
    return [*unread_parameters(body), *(list(missing_return(body)) or dead_stores(body))]


def _new_in_functions(sides: Sides, found: dict[str, list[Suspect]]) -> Iterator[tuple[str, Loss]]:
    context, change = sides.context, sides.context.change

    def read(snapshot: Snapshot, path: str) -> list[Suspect]:
        is_base = snapshot is change.base
        edited = _edited(sides, (change.by_old_path if is_base else change.by_new_path)[path])
        return [
            s for body in (edited.old if is_base else edited.new).values() for s in _suspects(body)
        ]

    for path, suspects in compare(change, found, read, _IN_FUNCTIONS, [".py"]).new.items():
        yield from ((path, each) for each in suspects if isinstance(each, Loss))
        unread = [each for each in suspects if not isinstance(each, Loss)]
        with context.reading():
            old, new = _edited(sides, change.by_new_path[path])
            for scope, group in groupby(unread, attrgetter("scope")):
                names = [each.name for each in group]
                yield from (
                    (path, e) for e in ignored_parameters(new[scope], old.get(scope), names)
                )


def _at_calls(
    sides: Sides, made_async: Set[str], resolver: Resolver, path: str, words: Set[str]
) -> Iterator[Loss]:
    if not _is_source(path):
        return
    file = File.of(sides, resolver, path)
    for call in file.module.nodes(ast.Call):
        if called_name(call) in words:
            yield from unawaited(file, call, made_async)
            yield from none_as_value(file, call)
            yield from discarded_result(file, call)


def _distinct(losses: list[tuple[str, Loss]]) -> Iterator[tuple[str, Loss]]:
    """A missing `return` is told at its function, and a lost keyword at its call."""
    unreturned = {(path, each.name) for path, each in losses if each.kind == "unreturned"}
    at_a_call = {(path, each.scope, each.name) for path, each in losses if each.kind == "keyword"}
    for path, loss in losses:
        if loss.callee and (loss.callee.path, loss.name) in unreturned:
            continue
        if (
            loss.kind not in ("parameter", "sibling")
            or (path, loss.scope, loss.name) not in at_a_call
        ):
            yield path, loss


def _fault(context: Context, path: str, loss: Loss) -> Fault:
    file = context.change.by_new_path.get(path)
    is_written = file is not None and loss.line in context.change.added_lines(file)
    return Fault(
        path=path,
        line=loss.line,
        symbol=f"{loss.scope}:{loss.name}:{loss.kind}",
        name=loss.name,
        summary=loss.summary,
        origin="introduced" if is_written else "made-stale",
        evidence=loss.evidence,
        actions=[loss.fix],
        severity=loss.severity,
        group=loss.group,
        yields_to=Better("misplaced-argument", loss.name),
    )
