"""Whether a use fails at the head, and whether that is the change's doing."""

import ast
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

from reviewbot.checks.broken_import import supplied
from reviewbot.checks.broken_import.guards import Guards, guards, skip_caused
from reviewbot.checks.broken_import.ignored import Ignored, ignoring, is_left_out_on_purpose
from reviewbot.checks.broken_import.lost_to_git import left_on_disk, renamed_out_of_git
from reviewbot.checks.broken_import.suspects import Suspicion
from reviewbot.checks.broken_import.uses import (
    REPLACE,
    Use,
    import_behind,
    reference_of,
    same_uses,
    uses,
    uses_naming,
)
from reviewbot.errors import Unreadable
from reviewbot.impact.sides import Sides
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python import finder
from reviewbot.lang.python.bindings import Reference
from reviewbot.lang.python.finder import Location
from reviewbot.lang.python.instances import instance_of
from reviewbot.lang.python.module import Module
from reviewbot.lang.python.patches import is_assigned, is_replaced
from reviewbot.lang.python.resolver import Answer, Missing, Resolver, Source, Value, stem_of
from reviewbot.lang.python.signatures import Signature, named_signature, of_value
from reviewbot.lang.python.sources import find_words, is_notebook
from reviewbot.repo.novelty import Key, Likeness, compare
from reviewbot.repo.snapshot import Snapshot

Effect = Literal["raises", "skips", "typing"]


class Outcome(NamedTuple):
    """A use in one side's file, and what it resolves to there."""

    path: str
    module: Module
    use: Use
    answer: Answer
    reference: Reference | None = None
    signature: Signature | None = None


class Break(NamedTuple):
    now: Outcome
    missing: Missing
    before: Outcome | None  # where it resolved at the base
    submodule: str  # the one that lacks it, or ""
    is_written: bool  # by the change
    effect: Effect
    skip: ast.expr | None = None
    ignored: Ignored | None = None  # what would keep the missing module out of git


def breaks_in(sides: Sides, path: str, suspicion: Suspicion) -> Iterator[Break]:
    """One for each missing thing: its first use, or the first that raises."""
    module = sides.head.tree.module(path)
    found: dict[tuple[object, ...], Break] = {}
    lacking = []
    for use in suspicion.uses_in(module):
        with sides.reading():
            if isinstance((now := resolve(sides.head, path, module, use)).answer, Missing):
                lacking.append((now, now.answer))
    if len(names := {missing.name for _, missing in lacking}) > 3:
        with sides.reading():  # one search, where judging each would make its own
            find_words(sides.head.tree.snapshot, names)
    for now, missing in lacking:
        with sides.reading():
            key = (missing.owner, missing.name)
            if key in found and found[key].effect == "raises":
                continue
            broken = _judge(sides, now, missing)
            if broken and (key not in found or broken.effect == "raises"):
                found[key] = broken
    yield from found.values()


def resolve(resolver: Resolver, path: str, module: Module, use: Use) -> Outcome:
    if use.kind == "keyword":
        assert isinstance(use.context, ast.expr)
        if isinstance(use.context, ast.Call) and use.spelling.startswith(REPLACE):
            found = _of_copy(resolver, Source(path, module), use.context.args[0])
        else:
            found = named_signature(resolver, path, module, use.context)
        if found is None:
            return Outcome(path, module, use, None)
        missing = Missing("keyword", use.keyword, found.target)
        home = found.declared_in.get(use.keyword, found.target)
        answer = home if found.accepts(use.keyword) else missing
        return Outcome(path, module, use, answer, signature=found)
    reference = reference_of(module, use)
    reached = resolver.lookup(path, reference, follow=False) if reference else None
    if reference and isinstance(reached, Missing) and (behind := import_behind(module, use)):
        assert isinstance(behind.node, ast.alias)
        assert isinstance(behind.statement, ast.Import | ast.ImportFrom)
        failing = reference.parts[: reached.position + 1]
        if Reference.of(behind.statement, behind.node).parts[: len(failing)] == failing:
            reached = None  # the import itself fails, and is judged on its own
    return Outcome(path, module, use, reached, reference)


def _of_copy(resolver: Resolver, source: Source, original: ast.expr) -> Signature | None:
    """`replace` builds the object's own class, which may be a subclass of the declared one."""
    instance = instance_of(resolver, source, original)
    found = instance and of_value(resolver, instance.cls)
    if not (instance and found and found.declared_in):
        return None
    return found if instance.is_exact else replace(found, receiver=instance.cls)


def _judge(sides: Sides, now: Outcome, missing: Missing) -> Break | None:
    module, use, tree = now.module, now.use, sides.head.tree
    before = _resolved_before(sides, now)
    lost = None
    if missing.kind == "module" and not before:
        lost = renamed_out_of_git(sides, now.path, use, missing.name)
    if now.reference and not (before or missing.is_certain or lost):
        lost = left_on_disk(sides, now.path, now.reference, missing)
    if not (before or missing.is_certain or lost):
        return None
    around = guards(module, use, missing)
    behind = import_behind(module, use)
    is_typing = around.is_typing_only or bool(behind and behind.is_typing_only)
    skip = skip_caused(module, use, around) if is_test_code(now.path) else None
    if (around.is_handled and not skip) or (is_typing and missing.is_typing_only):
        return None
    if around.fallback_of and not _first_choice_fails(sides, now, around):
        return None
    submodule = _submodule(sides, missing, before)
    if around.is_gated and submodule and not skip:
        return None  # the branch may be there for another version of the submodule
    is_doubtful = (
        skip
        or around.is_gated
        or is_notebook(now.path)  # its shell commands may install, write or fetch anything
        or (
            not (now.reference and now.reference.level)
            and finder.may_import_from_outside(tree, now.path)
        )
    )
    if is_doubtful and not before:
        return None
    is_written = not _was_used(sides, now.path, use)
    if use.kind == "keyword" and not (before or is_written):
        return None  # the callee has only become clearer, and may never have taken it
    if _was_broken(sides, now, missing):
        return None
    if not lost and _is_supplied(sides, now, missing, before):
        return None
    effect: Effect = "skips" if skip else "typing" if is_typing else "raises"
    ignored = lost or (None if submodule else _ignored(sides, missing, before))
    return Break(now, missing, before, submodule, is_written, effect, skip, ignored)


def _ignored(sides: Sides, missing: Missing, before: Outcome | None) -> Ignored | None:
    """Git ignores nothing that it tracks, so no pattern explains what the change deleted."""
    folder = missing.owner.folder if isinstance(missing.owner, Location) else None
    if folder is None or (before and missing.kind != "module"):
        return None
    ignored = ignoring(sides.head.tree, folder, missing.name)
    return ignored if ignored and not sides.base.tree.kind(ignored.file) else None


def _submodule(sides: Sides, missing: Missing, before: Outcome | None) -> str:
    """The bumped one that used to supply it, or else the one in which it was looked for."""
    if before and isinstance(before.answer, Location | Value):
        was = sides.base.tree.holder(before.answer.path)[0]
        for bump in sides.bumps:
            if bump.old and bump.old.path == was:
                return bump.path
    return sides.head.tree.holder(missing.owner.path)[0] if missing.owner else ""


def _was_used(sides: Sides, path: str, use: Use) -> bool:
    old = sides.context.change.base_path(path)
    with suppress(Unreadable):
        return bool(old and same_uses(sides.base.tree.module(old), use.identity))
    return False


def _resolved_before(sides: Sides, now: Outcome) -> Outcome | None:
    path = sides.context.change.base_path(now.path)
    with suppress(Unreadable):
        if reference := now.reference:
            # Ask from the file's old place, or from the new one if it had none.
            answer = sides.base.lookup(path or now.path, reference, follow=False)
            if isinstance(answer, Value) or (
                isinstance(answer, Location) and _is_surely_meant(sides, now, answer)
            ):
                return Outcome(path or now.path, now.module, now.use, answer, reference)
        elif path:
            module = sides.base.tree.module(path)
            for use in same_uses(module, now.use.identity):
                outcome = resolve(sides.base, path, module, use)
                if isinstance(outcome.answer, Value):
                    return outcome
    return None


def _is_surely_meant(sides: Sides, now: Outcome, found: Location) -> bool:
    """`import wandb` does not mean every folder or file that happens to have that name."""
    assert now.reference
    if now.reference.level or len(now.reference.parts) > 1:
        return True
    path = sides.context.change.base_path(now.path) or now.path
    near = next(finder.roots(sides.base.tree, path, now.reference.module[0]), [])
    return found.file is not None and any(root.trust in ("project", "script") for root in near)


def _first_choice_fails(sides: Sides, now: Outcome, around: Guards) -> bool:
    """Whether the `try` before a fallback imports something that is surely not there."""
    assert around.fallback_of
    body = around.fallback_of.body
    tried = (use for use in uses(now.module) if use.context in body)
    answers = (resolve(sides.head, now.path, now.module, use).answer for use in tried)
    return any(isinstance(each, Missing) and each.is_certain for each in answers)


def _was_broken(sides: Sides, now: Outcome, missing: Missing) -> bool:
    """Whether the base has the same failure: in this file, or in code that was since moved."""
    change, name = sides.context.change, missing.name
    own = change.base_path(now.path)

    def naming(snapshot: Snapshot, path: str) -> list[Use]:
        """The uses of the name. At the base, only those that fail."""
        same = now.use.identity if path == own else None
        # Kept, since after a large move hundreds of files ask this of hundreds of others.
        if snapshot is change.head:
            return snapshot.derive(_naming, sides.head, path, name, same, None)
        return snapshot.derive(_naming, sides.base, path, name, same, missing)

    keys: list[Key[Use]] = [lambda use: use.identity, lambda _: name]
    likeness = Likeness(keys, across_files=lambda _: name, word=lambda _: name, counted=False)
    found = {now.path: [now.use, *naming(change.head, now.path)]}
    return now.use not in compare(change, found, naming, likeness, [".py"]).new.get(now.path, ())


def _naming(
    _: Snapshot,
    resolver: Resolver,
    path: str,
    name: str,
    same: tuple[str, str] | None,
    failing_like: Missing | None,
) -> list[Use]:
    if name not in resolver.tree.text(path):
        return []
    module = resolver.tree.module(path)
    return [
        use
        for use in dict.fromkeys(
            uses_naming(module, name) + (same_uses(module, same) if same else [])
        )
        if not failing_like
        or _fails(resolver, path, module, use, failing_like, use.identity == same)
    ]


def _fails(
    resolver: Resolver, path: str, module: Module, use: Use, like: Missing, is_same: bool
) -> bool:
    outcome = resolve(resolver, path, module, use)
    missing = outcome.answer
    if not isinstance(missing, Missing) or not (is_same or missing.name == like.name):
        return False
    # A name that was only in doubt, as in a submodule that was added since, is no excuse.
    if missing.owner is None and like.owner is not None:
        return False
    around = guards(module, use, missing)
    return not (around.is_handled or (around.is_typing_only and missing.is_typing_only))


def _is_supplied(sides: Sides, now: Outcome, missing: Missing, before: Outcome | None) -> bool:
    """Whether a dependency, a build or running code provides what the files lack."""
    tree, name, owner = sides.head.tree, missing.name, missing.owner
    # A patch is an excuse only if the file itself never had the name.
    if owner and not before and supplied.is_patched_in(tree, owner.path, name):
        return True
    if now.signature:
        assert isinstance(now.use.context, ast.expr)
        if supplied.may_dispatch_elsewhere(sides.head, now.signature, now.use.context, name):
            return True
        return is_replaced(tree, now.path, now.signature)
    assert now.reference and not isinstance(owner, Value)
    dotted = ".".join(now.reference.parts[: missing.position + 1])
    if not missing.is_certain and before and before.answer:
        assert not isinstance(before.answer, Missing)
        submodule = sides.base.tree.holder(before.answer.path)[0]
        if submodule and all(bump.old and bump.old.path != submodule for bump in sides.bumps):
            return True  # the submodule was removed, or cannot be seen into
        if not submodule and finder.is_dependency(tree, dotted):
            return True
    if owner and now.reference.level:
        dotted = f"{finder.module_name(tree, owner.path)}.{name}"
    folder = owner.folder if owner else None
    if owner is None and before and isinstance(before.answer, Location | Value):
        folder = posixpath.dirname(before.answer.path.partition(f"{name}/")[0])
    if folder is not None:
        if supplied.is_built(tree, folder, name) or is_left_out_on_purpose(tree, folder, name):
            return True
        mentions = supplied.build_mentions(tree, folder, name)
        if mentions and before:  # then only a line that the change adds can explain it
            mentions -= supplied.build_mentions(sides.base.tree, folder, name)
        if mentions:
            return True
    if supplied.is_registered(tree, now.path, dotted):
        return True
    return bool(owner) and _is_set_from_outside(sides, now, missing, dotted)


def _is_set_from_outside(sides: Sides, now: Outcome, missing: Missing, dotted: str) -> bool:
    assert missing.owner
    tree = sides.head.tree
    # A test may put a stand-in for the whole module into `sys.modules`.
    is_faked = is_test_code(now.path) and "sys.modules" in now.module.source
    parent = dotted.rpartition(".")[0]
    if is_faked and any(f"{quote}{parent}{quote}" in now.module.source for quote in "\"'"):
        return True
    return is_assigned(tree, now.path, stem_of(missing.owner.path), missing.name)
