"""A guard is deleted, and the twin that came in the same commit is left standing."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from reviewbot.checks.stale_gate.branches import gates, only_complains, terms
from reviewbot.checks.stale_gate.guards import Guard, guards, refuses, subjects, topics
from reviewbot.checks.stale_gate.lines import added_lines, is_own_code, mentions, removed_lines
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.module import Module, read_module, string_value
from reviewbot.model import Action, Place, Step
from reviewbot.prose import code, listing
from reviewbot.repo.blame import Commit, blame, history_is_cut, lines_added_by
from reviewbot.repo.change import FileChange
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, per_file, step

# A commit that mentions a setting on more lines than this is building a feature around it.
_MAX_MENTIONS = 4
_CONDITION = re.compile(r"\b(if|elif|assert|and|or|not)\b")


def faults(context: Context) -> Iterator[Fault]:
    files = [file for file in context.change.changed(".py") if not is_test_code(file.path)]
    deleted: list[Guard] = []
    for file in files:
        with context.reading():
            deleted += deleted_guards(context, file)
    if not deleted:
        return
    added: list[str] = []
    for file in files:
        with context.reading():
            added += added_lines(context, file).values()
    # Any new line about the setting may be the guard in a new place or a new form.
    written = "\n".join(added)
    deleted = [guard for guard in deleted if not mentions(written, guard.setting.keys[0])]
    hits = search(context.head, {guard.setting.keys[0] for guard in deleted}, ["*.py"])
    context.skip_unreadable(*(e for e in hits.unreadable if is_own_code(context, e.path)))
    for guard in deleted:
        candidates: list[tuple[Guard, Guard]] = []
        for path in hits.of(guard.setting.keys[0]):
            if is_own_code(context, path):
                with context.reading():
                    candidates += _lookalikes(context, guard, path)
        if candidates:
            with context.reading():
                yield from _confirmed(context, guard, candidates)


@per_file
def deleted_guards(context: Context, file: FileChange) -> Iterator[Guard]:
    if not (file.old_file and file.new_file):
        return
    removed = removed_lines(context, file)
    if not any(_CONDITION.search(text) for text in removed.values()):
        return
    before, after = (
        read_module(context.base, file.old_file),
        read_module(context.head, file.new_file),
    )
    suspects = [g for g in guards(file.old_file, before) if g.gate.term.lineno in removed]
    if not suspects:
        return
    left = Counter((after.qualified_name(gate.term), gate.read.name) for gate in gates(after))
    had = Counter((before.qualified_name(gate.term), gate.read.name) for gate in gates(before))
    scopes = {"", *map(after.qualified_name, after.functions())}
    for guard in suspects:
        place = (guard.scope, guard.gate.read.name)
        # A guard that goes with its whole function says nothing about its reason.
        if guard.scope not in scopes or left[place] >= had[place]:
            continue
        if guard.gate.term.lineno in context.change.removed_lines(file) and _is_lifted(
            guard, after
        ):
            yield guard


def _is_lifted(guard: Guard, after: Module) -> bool:
    """Whether the restriction is gone, rather than reworded or removed with an optional step."""
    branch = guard.gate.branch
    old_terms = {
        ast.dump(term)
        for each in guard.module.nodes(ast.If, ast.Assert)
        if isinstance(each, ast.If | ast.Assert)
        and guard.module.qualified_name(each) == guard.scope
        for term, _ in terms(each.test)
    }
    work = _work(branch)
    for each in after.nodes(ast.If, ast.Assert):
        assert isinstance(each, ast.If | ast.Assert)
        if (
            after.qualified_name(each) == guard.scope
            and any(ast.dump(term) not in old_terms for term, _ in terms(each.test))
            and _work(each) & work
        ):
            return False
    if guard.setting.blocks_when or not isinstance(branch, ast.If) or refuses(branch):
        return True
    # `if setting: step()` is lifted only where the step now always runs.
    first = branch.body[0]
    return any(
        after.qualified_name(each) == guard.scope and ast.dump(each) == ast.dump(first)
        for each in after.nodes(type(first))
    )


def _work(branch: ast.AST) -> set[str]:
    """What a guard wraps or says."""
    if isinstance(branch, ast.Assert):
        return {ast.dump(branch.msg) if branch.msg else ""}
    return set(map(ast.dump, branch.body)) if isinstance(branch, ast.If) else set()


def _shared(guard: Guard, twin: Guard) -> set[str]:
    return subjects(guard) & subjects(twin) or topics(guard) & topics(twin)


def _lookalikes(context: Context, guard: Guard, path: str) -> Iterator[tuple[Guard, Guard]]:
    """Guards that hold back related work on the same setting: each at base, and at head."""
    old_path = context.change.base_path(path)
    text = context.head.text(path)
    if old_path is None or not any(word in text for word in subjects(guard) | topics(guard)):
        return
    for twin in guards(path, read_module(context.head, path)):
        if twin.setting != guard.setting or not _shared(guard, twin):
            continue
        if (old_path, twin.scope) == (guard.path, guard.scope):
            continue  # the author had it in view
        test = ast.dump(twin.gate.branch.test)
        same = [
            old
            for old in guards(old_path, read_module(context.base, old_path))
            if old.identity == twin.identity and ast.dump(old.gate.branch.test) == test
        ]
        if same:
            yield min(same, key=lambda old: abs(old.gate.term.lineno - twin.gate.term.lineno)), twin


def _confirmed(
    context: Context, guard: Guard, candidates: list[tuple[Guard, Guard]]
) -> Iterator[Fault]:
    repository, word = context.change.repository, guard.setting.keys[0]

    def origin(of: Guard) -> Commit:
        line = of.gate.term.lineno
        return blame(repository, context.base.tree, of.path, [line])[line]

    commit = origin(guard)
    if commit.is_boundary:
        for old, twin in candidates:
            if origin(old).is_boundary:
                question = (
                    f"whether its gate on {code(word)} came with the one that this PR deletes"
                )
                context.skip_unreadable(history_is_cut(twin.path, question))
        return
    added = lines_added_by(repository, commit.sha, ["*.py"], guard.path)
    lines = [text.strip() for path in added if not is_test_code(path) for text in added[path]]
    mentioned = sum(mentions(text, word) and not text.startswith("#") for text in lines)
    if mentioned > _MAX_MENTIONS:
        return
    # A shared word is weaker than a shared name, so the commit must have added just the pair.
    if mentioned > 2:
        candidates = [c for c in candidates if subjects(guard) & subjects(c[1])]
    # Blame is the slow step, and most lookalikes are not even among the commit's lines.
    candidates = [
        c for c in candidates if c[0].module.lines[c[0].gate.term.lineno - 1].strip() in lines
    ]
    if not candidates:
        return
    if not guard.setting.blocks_when:
        # Where the commit also brought the setting, its guards are just how the option works.
        parents = repository.parents(commit.sha)
        if not parents or not search(Snapshot.of(repository, parents[0]), [word], ["*.py"]).paths:
            return
    for old, twin in candidates:
        if origin(old).sha == commit.sha:
            yield _fault(context, guard, twin, commit)


def _fault(context: Context, guard: Guard, twin: Guard, commit: Commit) -> Fault:
    from reviewbot.checks.stale_gate.simplify import assume

    gate, name = twin.gate, ".".join(twin.setting.keys)
    setting = code(name)
    # The value of the term at which the twin lets the work through.
    passing = (not twin.setting.blocks_when) != gate.inverted
    shared = _shared(guard, twin)
    tested = {string_value(node) for node in ast.walk(gate.branch.test)}
    shown = listing([code(s) for s in sorted(shared, key=lambda s: (s not in tested, s))[:2]])
    state = "on" if twin.setting.blocks_when else "off"
    when = f"{setting} is {state}"
    if gate.comparison:
        when = f"{code(twin.module.segment(gate.term))} is {str(not passing).lower()}"
    effect = "refuses to go on" if only_complains(gate.branch) else "skips that work"
    through = f" through {code(twin.module.segment(gate.term))}" if gate.alias else ""
    return Fault(
        path=twin.path,
        line=gate.term.lineno,
        symbol=f"{twin.scope}:{name}",
        summary=f"This PR deletes the {setting} guard in {guard.where} but leaves its twin, "
        f"{twin.written}, so {twin.where} still holds back when {when}.",
        origin="made-stale",
        evidence=[
            Step(
                text=f"The two guards landed together, in {code(commit.subject)}.",
                place=Place(commit=commit.sha),
            ),
            step(
                f"Base: {guard.where} was guarded by {guard.written}{_reason(guard)}. "
                "This PR deletes that guard and adds no other on the setting.",
                context.base,
                guard.path,
                guard.gate.branch.test,
            ),
            step(
                f"Head: {twin.where} still reads {setting}{through}.",
                context.head,
                twin.path,
                gate.alias or gate.term,
            ),
            step(
                f"Symptom: both guards stand over {shown}. When {when}, {twin.where} still "
                f"{effect}, though the other side no longer does.",
                context.head,
                twin.path,
                gate.branch.test,
            ),
        ],
        actions=[
            Action(
                text=f"Delete the {twin.written} gate in {twin.where}. "
                "If it has a reason of its own, say so in a comment there.",
                edits=assume(twin.path, twin.module, gate.term, passing, gate.alias),
            )
        ],
    )


def _reason(guard: Guard) -> str:
    """The comment above the guard, as a clause."""
    comment: list[str] = []
    for line in reversed(guard.module.lines[: guard.gate.branch.lineno - 1]):
        if not line.lstrip().startswith("#"):
            break
        comment.insert(0, line.strip().lstrip("# "))
    return f", with the reason {code(' '.join(comment).rstrip('.'), 300)}" if comment else ""
