"""Dotted paths that do not resolve, and targets that do not take their keywords."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from reviewbot.checks.config_key.configs import (
    ConfigEdit,
    config_at,
    dotted,
    heirs,
    is_config,
    is_left_to_heirs,
    respell,
    search_configs,
    setters,
)
from reviewbot.checks.config_key.definitions import Altered
from reviewbot.checks.config_key.dotted_paths import TARGETS, Named, is_dotted, named_in, resolve
from reviewbot.checks.config_key.uses import Uses
from reviewbot.impact.places import step_in
from reviewbot.impact.sides import Sides, open_sides
from reviewbot.lang.data.recipes import YAML_SUFFIXES
from reviewbot.lang.data.recipes.tree import Node
from reviewbot.lang.python import finder
from reviewbot.lang.python.bindings import module_bindings
from reviewbot.lang.python.classes import class_value, subclasses
from reviewbot.lang.python.finder import Location
from reviewbot.lang.python.resolver import Missing, Resolver, Value, resolver_of
from reviewbot.lang.python.signatures import Signature
from reviewbot.lang.python.skim import definition_line
from reviewbot.model import Action
from reviewbot.prose import code, nearest
from reviewbot.repo.novelty import Likeness, compare
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, step

_MAX_PRECEDENTS = 20


class _Miss(NamedTuple):
    kind: Literal["unresolved", "unknown", "required"]
    named: Named
    name: str  # the part of the path, or the keyword
    at: Node
    against: Missing | Signature


def _identity(miss: _Miss) -> object:
    # A target that is moved keeps its faults.
    callee = re.split("[.:]", miss.named.text)[-1]
    return miss.kind, callee, None if miss.kind == "unresolved" else miss.name


_LIKENESS = Likeness[_Miss]([_identity], _identity, lambda miss: miss.name, counted=False)


def faults(context: Context, edits: Sequence[ConfigEdit], altered: Altered) -> Iterator[Fault]:
    if not (suspects := _suspects(context, edits, altered)):
        return
    sides = open_sides(context)
    found: dict[str, list[_Miss]] = {}
    for path, named in suspects.items():
        with sides.reading():
            found[path] = [miss for each in named for miss in _misses(sides.head, path, each)]
    callees = {re.split("[.:]", miss.named.text)[-1] for each in found.values() for miss in each}

    def read(snapshot: Snapshot, path: str) -> Iterator[_Miss]:
        config = config_at(snapshot, path)
        for each in named_in(config) if config else ():
            if each.text.endswith(tuple(callees)):
                yield from _misses(
                    sides.base if snapshot is context.base else sides.head, path, each
                )

    new = compare(context.change, found, read, _LIKENESS, YAML_SUFFIXES).new
    misses = [(path, miss) for path in new for miss in new[path]]
    uses = Uses(context.head, {miss.name for _, miss in misses if miss.kind != "unresolved"})
    for path, miss in misses:
        with sides.reading():
            if isinstance(miss.against, Missing):
                yield from _unresolved(sides, path, miss, miss.against)
            elif _is_fatal(sides, path, miss, uses):
                yield _refused(sides, miss, miss.against)


def _suspects(
    context: Context, edits: Sequence[ConfigEdit], altered: Altered
) -> dict[str, list[Named]]:
    """By config, the paths that are new, have other keywords, or spell what Python has altered."""
    pieces = {*altered.pieces, *_narrowed_heirs(context, altered)}
    naming = [
        path
        for paths in search_configs(context.head, pieces, words=False).by_term.values()
        for path, lines in paths.items()
        if is_config(path) and any(_may_name(context.head.lines(path)[at - 1]) for at in lines)
    ]
    retargeted = [
        e.path for e in edits if e.before and any(k[-1] in TARGETS for k, _ in e.written())
    ]
    paths = {*naming, *(e.path for e in edits), *heirs(context.head, {*naming, *retargeted})}
    suspects = {}
    for path in sorted(paths):
        config = None if context.is_excluded(path) else config_at(context.head, path)
        if named := list(named_in(config)) if config else []:
            before = config_at(context.base, context.change.base_path(path))
            old = {each.call for each in named_in(before)} if before else set()
            suspects[path] = [
                each
                for each in named
                if each.call not in old or any(piece in each.text for piece in pieces)
                if each.is_target or _may_be_ours(context, each.text)
            ]
    return {path: named for path, named in suspects.items() if named}


def _may_be_ours(context: Context, text: str) -> bool:
    top = "/" + re.split("[./]", text)[0]
    sides = context.base, context.head
    return any(f"/{folder}".endswith(top) for side in sides for folder in side.folders)


def _may_name(line: str) -> bool:
    return any(map(is_dotted, re.findall(r"[\w./-]+(?::\w+)?", line)))


def _narrowed_heirs(context: Context, altered: Altered) -> Iterator[str]:
    """The subclasses that inherit the loss of a keyword which some call in a config may pass."""
    lost = {name for cls in altered.classes for name in cls.lost}
    setting = setters(context.head, [*lost, *TARGETS] if lost else [])
    for cls in altered.classes:
        if any(setting[name] & setting[key] for name in cls.lost for key in TARGETS):
            with context.reading():
                for heir, *_ in subclasses(
                    resolver_of(context.head), class_value(cls.path, cls.node)
                ):
                    yield from [f".{heir.name}"] if isinstance(heir, Value) else ()


def _misses(resolver: Resolver, path: str, named: Named) -> Iterator[_Miss]:
    found, taken = resolve(resolver, path, named.text)
    if isinstance(found, Missing):
        yield _Miss("unresolved", named, found.name, named.setting, found)
    elif taken and named.is_target:
        for name, node in named.keywords.items():
            if not taken.accepts(name):
                yield _Miss("unknown", named, name, node, taken)
        for name in taken.parameters.required if named.is_whole else ():
            if name not in named.keywords:
                yield _Miss("required", named, name, named.setting, taken)


def _is_fatal(sides: Sides, path: str, miss: _Miss, uses: Uses) -> bool:
    """The caller may take keys out of a section, and add arguments of its own."""
    base, name, text = sides.context.base, miss.name, miss.named.text
    was = resolve(sides.base, path, text)[1]
    if miss.kind == "required":
        is_new = was is not None and name not in was.parameters.required
        is_given = uses.is_passed(name, "instantiate")
        return is_new and not (is_given or is_left_to_heirs(sides.context.head, path, name))
    if uses.is_removed(name):
        return False
    if was is None:
        return True
    # Where configs have long had keys that it does not take, something else builds the call.
    paths = [path] if was.accepts(name) else search_configs(base, [text]).paths[:_MAX_PRECEDENTS]
    calls = (n for p in paths if (c := config_at(base, p)) for n in named_in(c) if n.text == text)
    return all(was.accepts(keyword) for each in calls for keyword in each.keywords)


def _unresolved(sides: Sides, path: str, miss: _Miss, missing: Missing) -> Iterator[Fault]:
    head, named, at = sides.context.head, miss.named, miss.at
    was = resolve(sides.base, path, named.text)[0]
    is_lost = isinstance(was, Value | Location)
    if not missing.is_certain and (not is_lost or finder.is_dependency(sides.head.tree, miss.name)):
        return
    # Under any other key, it may as well be the name of a logger, a layer or a file.
    is_python = named.is_target or (missing.position > 1 and _is_in_package(sides, missing))
    if not (is_python or is_lost):
        return
    owner = missing.owner
    lack = f"The repository has no module {code(miss.name)}"
    if owner:
        holder = owner.name if isinstance(owner, Value) else owner.path
        lack = f"{code(holder)} has no {code(miss.name)}"
    evidence = [step(f"{dotted(named.key)} names {code(named.text)}.", head, at.path, at.line)]
    if isinstance(was, Value):
        text = f"{sides.context.words.at_base}, it is defined here."
        evidence.append(step_in(sides, sides.base.tree, text, was.path, was.line))
    where = owner.file if isinstance(owner, Location) else owner and owner.path
    failure = f"{lack}, so importing it fails."
    evidence.append(step_in(sides, sides.head.tree, failure, where or at.path, None))
    better = _better_path(sides, path, named.text, missing)
    fate = "no longer resolves" if is_lost else "does not resolve"
    yield Fault(
        path=at.path,
        line=at.line,
        symbol=named.text,
        severity=None if named.is_target or isinstance(was, Value) else "warning",
        summary=f"{code(named.text)} {fate}: {lack[0].lower()}{lack[1:]}.",
        origin="made-stale" if is_lost else "introduced",
        evidence=evidence,
        actions=[
            respell(head, at.path, at.line, named.text, better)
            if better
            else Action(text="Name what the repository defines, or add the definition.")
        ],
        group=f"Configs name {code(named.text)}, which {fate}.",
    )


def _is_in_package(sides: Sides, missing: Missing) -> bool:
    return missing.owner is not None and finder.is_in_package(sides.head.tree, missing.owner.path)


def _better_path(sides: Sides, path: str, text: str, missing: Missing) -> str | None:
    """Where the change has moved the definition, or else a name that is nearly the same."""
    tree, owner = sides.head.tree, missing.owner
    parts = text.split(".")
    start = next((at for at, part in enumerate(parts) if part[0].isupper()), len(parts) - 1)
    files = (file.new_file for file in sides.context.change.changed(".py") if file.new_file)
    homes = [file for file in files if definition_line(tree.text(file), re.escape(parts[start]))]
    guesses = [".".join([finder.module_name(tree, home), *parts[start:]]) for home in homes]
    if not guesses and isinstance(owner, Location):
        names = [*module_bindings(tree.module(owner.file))] if owner.file else []
        names += (each.removesuffix(".py") for each in tree.listing(owner.folder or "\0"))
        near = nearest(missing.name, names, 0.8)
        guesses = [re.sub(rf"(?<=[.:]){missing.name}\b", near, text)] if near else []
    sound = [each for each in guesses if isinstance(resolve(sides.head, path, each)[0], Value)]
    return nearest(text, sound, 0)


def _refused(sides: Sides, miss: _Miss, taken: Signature) -> Fault:
    head, at, name, callee = sides.context.head, miss.at, code(miss.name), code(taken.label)
    section = dotted(miss.named.key[:-1]) if miss.named.key[:-1] else "The config"
    if is_unknown := miss.kind == "unknown":
        summary = f"{section} passes {name} to {callee}, which does not take it."
        outcome = "has no such parameter"
        unused = {*taken.parameters.keywords} - miss.named.keywords.keys()
        near = nearest(miss.name, sorted(unused))
        removal = Action(text=f"Remove the key, or add it to {callee}.")
        action = respell(head, at.path, at.line, miss.name, near) if near else removal
    else:
        summary = f"{section} lacks {name}, which {callee} now requires."
        outcome = f"has no default for {name}"
        action = Action(text=f"Set {name} here, or give it a default.")
    target, setting = taken.target, miss.named.setting
    is_touched = at.path in sides.context.change.by_new_path
    calling = f"The section is a call of {code(miss.named.text)}, with its keys as keywords."
    failure = f"{callee} {outcome}, so the call raises `TypeError`."
    return Fault(
        path=at.path,
        line=at.line,
        symbol=f"{miss.named.text}({miss.name})",
        severity=None if is_unknown else "warning",
        summary=summary,
        origin="introduced" if is_touched else "made-stale",
        evidence=[
            step(calling, head, setting.path, setting.line),
            step_in(sides, sides.head.tree, failure, target.path, target.line),
        ],
        actions=[action],
        group=f"Configs do not fit {callee}, which {outcome.replace('such parameter', name)}.",
    )
