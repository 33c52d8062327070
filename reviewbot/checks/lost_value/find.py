"""Look for each kind of loss where the change can have brought it, and keep those that are new."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from reviewbot.checks.lost_value import keywords
from reviewbot.checks.lost_value.loss import Body, File, Loss, Suspect
from reviewbot.checks.lost_value.parameters import ignored_parameters, unread_parameters
from reviewbot.checks.lost_value.pure import discarded_result
from reviewbot.checks.lost_value.results import none_as_value, unawaited
from reviewbot.checks.lost_value.stores import dead_stores, input_returned, missing_return
from reviewbot.errors import Unreadable
from reviewbot.impact.edits import edited_between
from reviewbot.impact.sides import Sides, open_sides
from reviewbot.impact.sweep import newly_wrong
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.module import Function, called_name
from reviewbot.lang.python.resolver import Resolver
from reviewbot.lang.python.returns import does_no_work, returned
from reviewbot.lang.python.sources import is_written
from reviewbot.lang.python.syntax import bounded_depth
from reviewbot.repo.change import FileChange
from reviewbot.repo.novelty import Likeness, compare
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Better, Context, Fault, Round, Turn

_IN_FILE = [attrgetter("kind", *key) for key in (("scope", "name"), ("name",), ("scope",))]
_IN_FUNCTIONS: Likeness[Suspect] = Likeness(
    _IN_FILE, attrgetter("kind", "name"), attrgetter("name")
)
_AT_CALLS: Likeness[Loss] = Likeness(_IN_FILE[:2], attrgetter("kind", "name"), attrgetter("name"))


class _Edited(NamedTuple):
    """The functions of one file that the change adds, removes or edits, by name."""

    old: dict[str, Body]
    new: dict[str, Body]


@dataclass
class _Survey:
    """What the edited functions show. It holds no tree, since those of a change may not all fit."""

    suspects: dict[str, list[Suspect]] = field(default_factory=dict)
    old_suspects: dict[str, list[Suspect]] = field(default_factory=dict)  # where the head has any
    lost_keywords: list[tuple[str, Loss]] = field(default_factory=list)
    passed: Counter[keywords.Passed] = field(default_factory=Counter)
    # The names of functions whose untouched callers may now be wrong.
    made_async: set[str] = field(default_factory=set)
    emptied: set[str] = field(default_factory=set)

    def add(self, path: str, old: dict[str, Body], new: dict[str, Body]) -> None:
        for was, now in ((old[name], new[name]) for name in old.keys() & new.keys()):
            if isinstance(was.node, ast.FunctionDef) and isinstance(now.node, ast.AsyncFunctionDef):
                self.made_async.add(now.node.name)
            if _gives_a_value(was) and not (_gives_a_value(now) or does_no_work(now.node)):
                self.emptied.add(now.node.name)
        self.suspects[path] = _suspects(new.values())
        if self.suspects[path] and old:
            with suppress(Unreadable):  # it comes again when the sides are compared
                self.old_suspects[next(iter(old.values())).file.path] = _suspects(old.values())
        for edit in keywords.edited_calls(old.values(), new.values()) if old else ():
            self.passed.update(keywords.newly_passed(edit))
            self.lost_keywords += ((path, each) for each in keywords.lost_keyword(edit))


def lost_values(context: Context) -> Iterator[Fault | Turn]:
    sides, survey = open_sides(context), _Survey()
    for file in context.change.changed(".py"):
        if file.new_file and _is_source(file.path) and not context.is_excluded(file.path):
            yield Turn(Round.EDITS, file.path)
            with context.reading(), bounded_depth(file.path):
                survey.add(file.path, *_edited(sides, file))
    judge = partial(_at_calls, sides, survey.made_async)
    at_calls = yield from newly_wrong(sides, judge, _AT_CALLS, survey.made_async | survey.emptied)
    losses = [
        *survey.lost_keywords,
        *_new_in_functions(sides, survey),
        *keywords.odd_calls(sides, survey.passed),
        *((path, each) for path in at_calls for each in at_calls[path]),
    ]
    yield from (_fault(context, path, loss) for path, loss in _distinct(losses))


def _gives_a_value(body: Body) -> bool:
    return bool(returned(body.file.module, body.node))


def _is_source(path: str) -> bool:
    return path.endswith(".py") and not is_test_code(path)


def _edited(sides: Sides, file: FileChange) -> _Edited:
    found = _Edited({}, {})
    if file.old == file.new:
        return found
    # Held from the start, so that each function is of the parse that its file has.
    before = File.of(sides, sides.base, file.old_file) if file.old_file else None
    after = File.of(sides, sides.head, file.new_file) if file.new_file else None
    modules = (each.module if each else None for each in (before, after))
    for name, old, new in edited_between(*modules):
        if before and isinstance(old, Function):
            found.old[name] = Body(before, old)
        if after and isinstance(new, Function):
            found.new[name] = Body(after, new)
    return found


def _suspects(bodies: Iterable[Body]) -> list[Suspect]:
    found: list[Suspect] = []
    for body in (each for each in bodies if not each.reads_unseen):
        found += unread_parameters(body)
        found += [*missing_return(body), *input_returned(body)] or dead_stores(body)
    return found


def _new_in_functions(sides: Sides, survey: _Survey) -> Iterator[tuple[str, Loss]]:
    change = sides.context.change

    def read(snapshot: Snapshot, path: str) -> list[Suspect]:
        known = survey.old_suspects if snapshot is change.base else survey.suspects
        if path in known:
            return known[path]
        if snapshot is change.base:
            return _suspects(_edited(sides, change.by_old_path[path]).old.values())
        return _suspects(_edited(sides, change.by_new_path[path]).new.values())

    novelty = compare(change, survey.suspects, read, _IN_FUNCTIONS, [".py"])
    for path, suspects in novelty.new.items():
        yield from ((path, each) for each in suspects if isinstance(each, Loss))
        # The evidence on a parameter costs a search, so it is sought only for the new ones.
        unread = [each for each in suspects if not isinstance(each, Loss)]
        old, new = _edited(sides, change.by_new_path[path])
        for scope, group in groupby(unread, attrgetter("scope")):
            names = [each.name for each in group]
            with sides.reading():
                for loss in ignored_parameters(new[scope], old.get(scope), names):
                    yield path, loss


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
        is_told = loss.kind != "keyword" and (path, loss.scope, loss.name) in at_a_call
        if not (is_told or (loss.callee and (loss.callee.path, loss.name) in unreturned)):
            yield path, loss


def _fault(context: Context, path: str, loss: Loss) -> Fault:
    return Fault(
        path=path,
        line=loss.line,
        symbol=f"{loss.scope}:{loss.name}:{loss.kind}",
        name=loss.name,
        summary=loss.summary,
        origin="introduced" if is_written(context.change, path, [loss.line]) else "made-stale",
        evidence=loss.evidence,
        actions=[loss.fix],
        severity=loss.severity,
        group=loss.group,
        yields_to=Better("misplaced-argument", loss.name),
    )
