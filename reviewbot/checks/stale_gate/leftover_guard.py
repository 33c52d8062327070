"""A guard is deleted, and another that came in the same commit is left standing."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from reviewbot.checks.stale_gate.gates import (
    comment_above,
    gates,
    is_own_code,
    mentions,
    only_complains,
    quoted,
    surplus_lines,
    terms,
)
from reviewbot.checks.stale_gate.guards import Guard, guards, refuses, subjects, topics
from reviewbot.checks.stale_gate.simplify import assume
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.module import Module, read_module, string_value
from reviewbot.model import Action, Place, Step
from reviewbot.prose import code, listing
from reviewbot.repo.blame import Commit, blame, history_is_cut, lines_added_by
from reviewbot.repo.change import FileChange
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, step

# A commit that mentions a setting on more lines than this is building a feature around it.
_MAX_MENTIONS = 4
_CONDITION = re.compile(r"\b(if|elif|assert|and|or|not)\b")


def faults(context: Context, deleted: list[Guard]) -> Iterator[Fault]:
    if not deleted:
        return
    for file in filter(_may_hold_guards, context.change.files):
        with context.reading():
            before = context.base.lines(file.old_file) if file.old_file else []
            added = "\n".join(surplus_lines(context.head.lines(file.path), before).values())
            # Any new line about the setting may be the guard in a new place or a new form.
            deleted = [guard for guard in deleted if not mentions(added, guard.setting.keys[0])]
    hits = search(context.head, {guard.setting.keys[0] for guard in deleted}, ["*.py"])
    context.skip_unreadable(*(e for e in hits.unreadable if is_own_code(context, e.path)))
    for guard in deleted:
        similar: list[tuple[Guard, Guard]] = []
        for path in hits.of(guard.setting.keys[0]):
            with context.reading():
                similar += _similar(context, guard, path) if is_own_code(context, path) else ()
        with context.reading():
            yield from _from_one_commit(context, guard, similar) if similar else ()


def deleted_from(context: Context, file: FileChange) -> Iterator[Guard]:
    if not (file.old_file and file.new_file and _may_hold_guards(file)):
        return
    removed = surplus_lines(context.base.lines(file.old_file), context.head.lines(file.new_file))
    if not any(map(_CONDITION.search, removed.values())):
        return
    before = read_module(context.base, file.old_file)
    after = read_module(context.head, file.new_file)
    if not (suspects := [g for g in guards(file.old_file, before) if g.line in removed]):
        return
    lost = _gates_by_scope(before) - _gates_by_scope(after)
    # A guard that goes with its whole function says nothing about its reason.
    scopes = {"", *map(after.qualified_name, after.functions())}
    for guard in suspects:
        if (
            guard.scope in scopes
            and (guard.scope, guard.gate.read.name) in lost
            and guard.line in context.change.removed_lines(file)
            and _is_lifted(guard, after)
        ):
            yield guard


def _may_hold_guards(file: FileChange) -> bool:
    is_python = any(path and path.endswith(".py") for path in (file.old_file, file.new_file))
    return is_python and file.new_file is not None and not is_test_code(file.path)


def _gates_by_scope(module: Module) -> Counter[tuple[str, str]]:
    return Counter((module.qualified_name(gate.term), gate.read.name) for gate in gates(module))


def _is_lifted(guard: Guard, after: Module) -> bool:
    """Whether the restriction is gone, rather than reworded or removed with an optional step."""

    def conditions(module: Module) -> Iterator[tuple[str, ast.AST]]:
        branches: list[ast.If | ast.Assert] = module.nodes(ast.If, ast.Assert)
        for each in branches:
            if module.qualified_name(each) == guard.scope:
                yield from ((ast.dump(term), each) for term, _ in terms(each.test))

    branch, old = guard.gate.branch, dict(conditions(guard.module))
    if any(term not in old and _work(new) & _work(branch) for term, new in conditions(after)):
        return False
    if guard.setting.blocks_when or not isinstance(branch, ast.If) or refuses(branch):
        return True
    # `if setting: step()` is lifted only where the step now always runs.
    first = branch.body[0]
    kept = (each for each in after.nodes(type(first)) if after.qualified_name(each) == guard.scope)
    standing = {gate.branch for gate in gates(after) if gate.read.name == guard.gate.read.name}
    free = (each for each in kept if standing.isdisjoint(after.ancestors(each)))
    return ast.dump(first) in map(ast.dump, free)


def _work(branch: ast.AST) -> set[str]:
    """What a guard wraps or says."""
    if isinstance(branch, ast.If):
        return set(map(ast.dump, branch.body))
    return {ast.dump(branch.msg) if isinstance(branch, ast.Assert) and branch.msg else ""}


def _shared(guard: Guard, other: Guard) -> set[str]:
    return subjects(guard) & subjects(other) or topics(guard) & topics(other)


def _similar(context: Context, deleted: Guard, path: str) -> Iterator[tuple[Guard, Guard]]:
    """Guards that hold back related work on the same setting: each at base, and at head."""
    old_path, text = context.change.base_path(path), context.head.text(path)
    if old_path is None or not any(word in text for word in subjects(deleted) | topics(deleted)):
        return
    for left in guards(path, read_module(context.head, path)):
        was_in_view = (old_path, left.scope) == (deleted.path, deleted.scope)
        if left.setting != deleted.setting or was_in_view or not _shared(deleted, left):
            continue
        same = [
            old
            for old in guards(old_path, read_module(context.base, old_path))
            if (old.scope, old.setting) == (left.scope, left.setting)
            and ast.dump(old.gate.branch.test) == ast.dump(left.gate.branch.test)
        ]
        if same:
            yield min(same, key=lambda old: abs(old.line - left.line)), left


def _from_one_commit(
    context: Context, deleted: Guard, similar: list[tuple[Guard, Guard]]
) -> Iterator[Fault]:
    repository, word = context.change.repository, deleted.setting.keys[0]

    def commit_of(guard: Guard) -> Commit:
        return blame(repository, context.base.tree, guard.path, [guard.line])[guard.line]

    commit = commit_of(deleted)
    if commit.is_boundary:
        question = f"whether its gate on {code(word)} came with the one that this PR deletes"
        for old, left in similar:
            if commit_of(old).is_boundary:
                context.skip_unreadable(history_is_cut(left.path, question))
        return
    added = lines_added_by(repository, commit.sha, ["*.py"], deleted.path)
    lines = [text.strip() for path in added if not is_test_code(path) for text in added[path]]
    mentioned = sum(mentions(text, word) and not text.startswith("#") for text in lines)
    if mentioned > _MAX_MENTIONS:
        return
    for old, left in similar:
        if (
            # A shared word is weaker than a shared name, so the commit must add just the pair.
            (mentioned <= 2 or subjects(deleted) & subjects(left))
            and old.module.lines[old.line - 1].strip() in lines  # which spares most of the blames
            # Where the commit also brought the option, its guards are just how that works.
            and (deleted.setting.blocks_when or _is_older(context, word, commit))
            and commit_of(old).sha == commit.sha
        ):
            yield _fault(context, deleted, left, commit)


def _is_older(context: Context, word: str, commit: Commit) -> bool:
    repository = context.change.repository
    parents = repository.parents(commit.sha)[:1]
    return any(search(Snapshot.of(repository, each), [word], ["*.py"]).paths for each in parents)


def _fault(context: Context, deleted: Guard, left: Guard, commit: Commit) -> Fault:
    gate, name = left.gate, ".".join(left.setting.keys)
    setting, term = code(name), code(left.module.segment(gate.term))
    there, here = (code(guard.scope or guard.path) for guard in (deleted, left))
    passing = left.setting.blocks_when == gate.inverted  # the term's value that lets work through
    when = f"{setting} is {'on' if left.setting.blocks_when else 'off'}"
    if gate.comparison:
        when = f"{term} is {str(not passing).lower()}"
    tested = set(map(string_value, ast.walk(gate.branch.test)))
    shared = sorted(_shared(deleted, left), key=lambda word: (word not in tested, word))[:2]
    effect = "refuses to go on" if only_complains(gate.branch) else "skips that work"
    landing = f"The two guards landed together, in {code(commit.subject)}."
    deletion = (
        f"Base: {there} was guarded by {_written(deleted)}{_reason(deleted)}. "
        "This PR deletes that guard and adds no other on the setting."
    )
    reading = f"Head: {here} still reads {setting}{f' through {term}' if gate.alias else ''}."
    symptom = (
        f"Symptom: both guards stand over {listing([code(word) for word in shared])}. "
        f"When {when}, {here} still {effect}, though the other side no longer does."
    )
    advice = (
        f"Delete the {_written(left)} gate in {here}. "
        "If it has a reason of its own, say so in a comment there."
    )
    edits = assume(left.path, left.module, gate.term, passing, gate.alias)
    return Fault(
        path=left.path,
        line=left.line,
        symbol=f"{left.scope}:{name}",
        summary=f"This PR deletes the {setting} guard in {there} but leaves its twin, "
        f"{_written(left)}, so {here} still holds back when {when}.",
        origin="made-stale",
        evidence=[
            Step(text=landing, place=Place(commit=commit.sha)),
            step(deletion, context.base, deleted.path, deleted.gate.branch.test),
            step(reading, context.head, left.path, gate.alias or gate.term),
            step(symptom, context.head, left.path, gate.branch.test),
        ],
        actions=[Action(text=advice, edits=edits)],
    )


def _written(guard: Guard) -> str:
    return quoted(guard.module, guard.gate.term, "" if guard.gate.positive else "not ")


def _reason(guard: Guard) -> str:
    """The comment above the guard, as a clause."""
    comment = comment_above(guard.module, guard.gate.branch).rstrip(".")
    return comment and f", with the reason {code(comment, 300)}"
