"""Say where an undefined name went, and how to get it back."""

import ast
import builtins
import difflib
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from reviewbot.checks.undefined_name.restore import (
    Addition,
    import_edits,
    import_text,
    plan_import,
    still_resolves,
)
from reviewbot.checks.undefined_name.uses import Use, is_in_an_error_message
from reviewbot.errors import Unreadable
from reviewbot.lang.python.bindings import bindings_in, scopes_of
from reviewbot.lang.python.module import Module, read_module
from reviewbot.lang.python.resolver import resolver_of
from reviewbot.lang.python.sources import find_word
from reviewbot.model import Action, Step
from reviewbot.prose import code, count, listing
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, Review, step

_MERGES_SEARCHED = 10
_USES_SHOWN = 3
_PRECEDENTS_READ = 5


@dataclass(frozen=True)
class _Binding:
    """An import or definition of the name in another version, or in another file."""

    snapshot: Snapshot
    path: str
    module: Module
    node: ast.AST

    def step(self, text: str) -> Step:
        return step(text, self.snapshot, self.path, getattr(self.node, "lineno", None))


@dataclass(frozen=True)
class _Cause:
    problem: str  # follows the name in the summary
    steps: Sequence[Step]
    actions: Sequence[Action]
    restores: Addition | None = None
    is_loss: bool = True


def explain(context: Context, path: str, by_name: Sequence[Sequence[Use]]) -> Iterator[Fault]:
    """The faults of one file. Its lost imports share one fix, since their edits would touch."""
    ordered = [sorted(uses, key=lambda use: not use.is_evaluated) for uses in by_name]
    causes = [(uses, _cause(context, path, uses)) for uses in ordered]
    # Naming an optional dependency in a quoted annotation, with no import, is a common habit.
    causes = [(uses, cause) for uses, cause in causes if cause.is_loss or not _is_quoted(uses)]
    lost = {uses[0].name: cause.restores for uses, cause in causes if cause.restores}
    edits = import_edits(context.head, path, list(lost.values())) if lost else ()
    imports = listing([code(each.code) for each in lost.values()], 3)
    restore = Action(text=f"Restore {imports}.", edits=edits, safe=bool(edits))
    group = f"{code(path)} uses names whose imports are gone: {listing(list(map(code, lost)))}."
    for uses, cause in causes:
        fault = _fault(context, path, uses, cause)
        if cause.restores:
            fault = replace(fault, actions=[restore], group=group if len(lost) > 1 else None)
        yield fault


def _fault(context: Context, path: str, uses: Sequence[Use], cause: _Cause) -> Fault:
    head, name = context.head, uses[0].name
    first = uses[0]
    evidence = [
        step(f"{_scope(use)} uses {code(name)}: {code(use.text, 100)}", head, path, use.line)
        for use in list({use.line: use for use in uses}.values())[:_USES_SHOWN]
    ]
    if first.is_evaluated:
        outcome = "Python raises `NameError` on reaching that line."
        if first.binding and first.scope:
            outcome = "Python raises `UnboundLocalError` or `NameError` on reaching that line."
    else:
        outcome = "The annotation is never run, but type checkers and `get_type_hints` fail on it."
    file = context.change.by_new_path.get(path)
    is_written_now = file is not None and any(
        use.line in context.change.added_lines(file) for use in uses
    )
    times = f" ({count(len(uses), 'use')})" if len(uses) > 1 else ""
    is_slight = all(is_in_an_error_message(use.module, use.node) for use in uses)
    return Fault(
        path=path,
        line=first.line,
        symbol=name,
        error_names=[name],
        summary=f"{code(name)} {cause.problem}{times}.",
        origin="introduced" if is_written_now else "made-stale",
        evidence=[*evidence, *cause.steps, Step(text=outcome)],
        actions=cause.actions,
        severity="note" if is_slight else None if first.is_evaluated else "warning",
    )


def _is_quoted(uses: Sequence[Use]) -> bool:
    return all(isinstance(use.node, ast.Constant) for use in uses)


def _scope(use: Use) -> str:
    return code(use.scope) if use.scope else "The module's top level"


def _cause(context: Context, path: str, uses: Sequence[Use]) -> _Cause:
    head, first, name = context.head, uses[0], uses[0].name
    if first.binding:
        steps = [step("It is bound here.", head, path, first.binding)]
        handlers = read_module(head, path).nodes(ast.ExceptHandler)
        if any((each.lineno, each.name) == (first.binding, name) for each in handlers):
            keep = Action(text="Inside the clause, assign the exception to another name.")
            return _Cause("is used outside the `except` clause that binds it", steps, [keep])
        if first.binding >= first.line:
            return _Cause("is used before it is defined", steps, [Action(text="Define it first.")])
        return _Cause("is used after `del`", steps, [Action(text="Delete it after its last use.")])

    former = list(_former_bindings(context, path, first))
    imports = [(each, each.node) for each in former if isinstance(each.node, ast.alias)]
    for binding, alias in imports:
        if still_resolves(head, path, binding.snapshot, binding.path, binding.module, alias):
            text = code(import_text(binding.module, alias))
            return _Cause(
                "is used, but its import is gone",
                [binding.step(f"This version has {text}, and the file no longer does.")],
                [Action(text=f"Restore {text}.")],
                plan_import(read_module(head, path), uses, binding.module, alias),
            )
    if starred := _lost_from_star(context, path, name):
        advice = f"Import {code(name)} from where it now lives, or export it there again."
        return _Cause("is used, but `import *` no longer brings it", starred, [Action(text=advice)])

    guess = next(_guesses(head, path, uses), None)
    actions = [guess or Action(text=f"Import or define {code(name)}, or remove its uses.")]
    if imports:
        binding, alias = imports[0]
        text = code(import_text(binding.module, alias))
        steps = [binding.step(f"This version has {text}, which would no longer resolve.")]
        return _Cause("is used, but its import is gone", steps, actions)
    if not former:
        return _Cause("is used, but nothing imports or defines it", [], actions, is_loss=False)
    if not (guess and guess.edits):
        advice = f"Restore {code(name)}, or change its uses. {guess.text if guess else ''}"
        actions = [Action(text=advice.strip())]
    steps = [former[0].step("This version defines it, and the file no longer does.")]
    return _Cause("is used, but its definition is gone", steps, actions)


def _other_versions(review: Review) -> list[Snapshot]:
    """The base, and both sides of the change's latest merges, finished or not."""
    change = review.change
    merges = ("rev-list", "--merges", "--parents", f"--max-count={_MERGES_SEARCHED}")
    rows = change.repository.git.text(*merges, *change.tips, f"^{change.base.commit}", "--")
    commits = [*change.tips, *(p for row in rows.splitlines() for p in row.split()[1:])]
    others = (
        c for c in dict.fromkeys(commits) if c not in (change.head.commit, change.base.commit)
    )
    return [change.base, *(Snapshot.of(change.repository, commit) for commit in others)]


def _former_bindings(context: Context, path: str, use: Use) -> Iterator[_Binding]:
    """At the top level, or in a function of the same name as one around the use."""
    for snapshot in context.review.once(_other_versions):
        known = (p for p in (context.change.base_path(path), path) if p in snapshot.entries)
        with suppress(Unreadable):
            if not (old := next(known, None)) or use.name not in snapshot.text(old):
                continue
            module = read_module(snapshot, old)
            around = (
                each
                for each in module.functions()
                if each.name in use.scope
                and f"{use.scope}.".startswith(f"{module.qualified_name(each)}.")
            )
            for scope in (module.tree, *around):
                for binding in bindings_in(module, scope).get(use.name, ()):
                    yield _Binding(snapshot, old, module, binding.node)


def _lost_from_star(context: Context, path: str, name: str) -> list[Step]:
    base, head, old = context.base, context.head, context.change.base_path(path)
    with suppress(Unreadable):
        for statement, source in resolver_of(base).stars.files(old) if old else ():
            if old and source and name in (resolver_of(base).stars.taken_from(source) or ()):
                steps = [step(f"It came from {code(source)} by `import *`.", base, old, statement)]
                moved = context.change.head_path(source)
                if moved and name not in (resolver_of(head).stars.taken_from(moved) or ()):
                    steps.append(step("That module no longer exports it.", head, moved))
                return steps
    return []


def _guesses(head: Snapshot, path: str, uses: Sequence[Use]) -> Iterator[Action]:
    module, name = read_module(head, path), uses[0].name
    if found := _precedent(head, path, name):
        binding, alias = found
        text = f"Add {code(import_text(binding.module, alias))}, as {code(binding.path)} does."
        addition = plan_import(module, uses, binding.module, alias)
        edits = import_edits(head, path, [addition]) if addition else ()
        yield Action(text=text, edits=edits, whole=bool(edits))
        return
    if name in sys.stdlib_module_names and isinstance(module.parent(uses[0].node), ast.Attribute):
        yield Action(text=f"Add {code(f'import {name}')}.")
        return
    visible = {n for scope in scopes_of(module, uses[0].node) for n in bindings_in(module, scope)}
    for nearest in difflib.get_close_matches(name, sorted(visible | set(dir(builtins))), 1, 0.8):
        yield Action(text=f"Did you mean {code(nearest)}?")


def _precedent(head: Snapshot, path: str, name: str) -> tuple[_Binding, ast.alias] | None:
    """The import of this name in files nearby, if they all agree on it."""
    hits = find_word(head, name).of(name)
    nearest = sorted(hits.keys() - {path}, key=lambda p: (-_shared_folders(p, path), p))
    found: dict[str, tuple[_Binding, ast.alias]] = {}
    for other in nearest[:_PRECEDENTS_READ]:
        with suppress(Unreadable):
            module = read_module(head, other)
            for node in (each.node for each in bindings_in(module, module.tree).get(name, ())):
                if isinstance(node, ast.alias) and still_resolves(
                    head, path, head, other, module, node
                ):
                    binding = _Binding(head, other, module, node)
                    found.setdefault(import_text(module, node), (binding, node))
    return next(iter(found.values())) if len(found) == 1 else None


def _shared_folders(first: str, second: str) -> int:
    pairs = zip(first.split("/"), second.split("/"), strict=False)
    return next((depth for depth, (a, b) in enumerate(pairs) if a != b), 0)
