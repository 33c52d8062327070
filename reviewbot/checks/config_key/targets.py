"""Dotted paths that do not resolve, and targets that do not take their keywords."""

import re
from collections.abc import Iterator, Sequence

from reviewbot.checks.config_key.configs import (
    ConfigEdit,
    config_at,
    heirs,
    is_config,
    is_left_to_heirs,
    search_configs,
    setters,
)
from reviewbot.checks.config_key.definitions import Altered
from reviewbot.checks.config_key.dotted_paths import TARGETS, Named, is_dotted, named_in, resolve
from reviewbot.checks.config_key.misses import Miss, keyword_fault, unresolved_faults
from reviewbot.checks.config_key.uses import Uses
from reviewbot.impact.sides import Sides, open_sides
from reviewbot.lang.data.recipes import YAML_SUFFIXES
from reviewbot.lang.python.classes import class_value, subclasses
from reviewbot.lang.python.resolver import Missing, Resolver, Value, resolver_of
from reviewbot.repo.novelty import Likeness, compare
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault

_MAX_PRECEDENTS = 20


def _identity(miss: Miss) -> object:
    # A target that is moved keeps its faults.
    return miss.kind, miss.named.callee, None if miss.kind == "unresolved" else miss.name


_LIKENESS = Likeness[Miss]([_identity], _identity, lambda miss: miss.name, counted=False)


def faults(context: Context, edits: Sequence[ConfigEdit], altered: Altered) -> Iterator[Fault]:
    if not (suspects := _suspects(context, edits, altered)):
        return
    sides = open_sides(context)
    found: dict[str, list[Miss]] = {}
    for path, named in suspects.items():
        with sides.reading():
            found[path] = [miss for each in named for miss in _misses(sides.head, path, each)]
    callees = {miss.named.callee for each in found.values() for miss in each}

    def read(snapshot: Snapshot, path: str) -> Iterator[Miss]:
        config = config_at(snapshot, path)
        resolver = sides.base if snapshot is context.base else sides.head
        for each in named_in(config) if config else ():
            if each.text.endswith(tuple(callees)):
                yield from _misses(resolver, path, each)

    new = compare(context.change, found, read, _LIKENESS, YAML_SUFFIXES).new
    misses = [(path, miss) for path in new for miss in new[path]]
    calls = [miss for _, miss in misses if miss.kind != "unresolved"]
    names = {n for m in calls for n in (m.name, *m.refused, m.named.key[0], m.named.callee)}
    uses = Uses(context.head, names)
    for path, miss in misses:
        with sides.reading():
            if isinstance(miss.against, Missing):
                yield from unresolved_faults(sides, path, miss, miss.against)
            elif _is_fatal(sides, path, miss, uses) and not _is_unused(context, path, miss, uses):
                yield keyword_fault(sides, miss, miss.against)


def _suspects(
    context: Context, edits: Sequence[ConfigEdit], altered: Altered
) -> dict[str, list[Named]]:
    """By config, the paths that are new, have other keywords, or spell what Python has altered."""
    pieces = {*altered.pieces, *_narrowed_heirs(context, altered)}
    naming = set()
    for hits in search_configs(context.head, pieces, words=False).by_term.values():
        for path in filter(is_config, hits):
            with context.reading():
                lines = context.head.lines(path)
                naming |= {path for at in hits[path] if _may_name(lines[at - 1])}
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
                found = subclasses(resolver_of(context.head), class_value(cls.path, cls.node))
                yield from (f".{heir.name}" for heir, *_ in found if isinstance(heir, Value))


def _misses(resolver: Resolver, path: str, named: Named) -> Iterator[Miss]:
    found, taken = resolve(resolver, path, named.text)
    if isinstance(found, Missing):
        yield Miss("unresolved", named, found.name, named.setting, found)
    elif taken and named.is_target:
        for name, node in named.keywords.items():
            if not taken.accepts(name):
                yield Miss("unknown", named, name, node, taken)
        for name in taken.parameters.required if named.is_whole else ():
            if name not in named.keywords:
                yield Miss("required", named, name, named.setting, taken)


def _is_unused(context: Context, path: str, miss: Miss, uses: Uses) -> bool:
    """Whether the code makes that object by hand, and never takes this section from a config."""
    section, *below = miss.named.key
    config = config_at(context.head, path)
    if len(below) != 1 or not config or config.root.items.keys() & TARGETS:
        return False  # it may be built along with what holds it
    return uses.is_called(miss.named.callee) and not uses.is_read_from_config(section)


def _is_fatal(sides: Sides, path: str, miss: Miss, uses: Uses) -> bool:
    """The caller may take keys out of a section, and add arguments of its own."""
    base, name, text = sides.context.base, miss.name, miss.named.text
    was = resolve(sides.base, path, text)[1]
    if miss.kind == "required":
        is_new = was is not None and name not in was.parameters.required
        is_given = uses.is_passed(name, "instantiate")
        return is_new and not (is_given or is_left_to_heirs(sides.context.head, path, name))
    # Code that takes one key out may sort the others too.
    if any(uses.is_removed(each) for each in miss.refused):
        return False
    if was is None:
        return True
    # Where configs have long had keys that it does not take, something else builds the call.
    paths = [path] if was.accepts(name) else search_configs(base, [text]).paths[:_MAX_PRECEDENTS]
    calls = (n for p in paths if (c := config_at(base, p)) for n in named_in(c) if n.text == text)
    return all(was.accepts(keyword) for each in calls for keyword in each.keywords)
