"""Keys with no field in the class that their section is loaded into, and fields with no key."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewbot.checks.config_key.configs import (
    ConfigEdit,
    config_at,
    dotted,
    is_left_to_heirs,
    respell,
    search_configs,
    setters,
)
from reviewbot.checks.config_key.definitions import Altered, Reshaped
from reviewbot.checks.config_key.matching import Classes, Placed, fits, is_namesake, placed_in
from reviewbot.checks.config_key.uses import Uses
from reviewbot.lang.data.recipes.schema import Schema, schema_of
from reviewbot.lang.data.recipes.tree import Key
from reviewbot.lang.python.classes import class_value, linearize, subclasses
from reviewbot.lang.python.module import called_name
from reviewbot.lang.python.resolver import Value, resolver_of
from reviewbot.model import Action, Step
from reviewbot.prose import code, listing, nearest
from reviewbot.rule import Context, Fault, step

# With any of these, a function may pass on only the keys that the class takes.
_FILTERS = re.compile(r"fields\b|__annotations__|signature\(|hasattr\(|\.items\(\)")
_FREE_FORM = re.compile(r"kwargs|overrides|extra|env_vars")


class _Stray(NamedTuple):
    placed: Placed
    name: str
    was_field_of: Reshaped | None = None


def faults(context: Context, edits: Sequence[ConfigEdit], altered: Altered) -> Iterator[Fault]:
    strays = [*_novel(context, edits), *_left_behind(context, altered.classes)]
    classes = Classes(resolver_of(context.head), [each.placed for each in strays])
    bound: list[tuple[_Stray, Schema]] = []
    for each in strays:
        with context.reading():
            if schema := classes.without(each.placed, each.name, bool(each.was_field_of)):
                bound.append((each, schema))
    names = {name for each, schema in bound for name in (each.name, schema.cls.name)}
    uses = Uses(context.head, names | {n for each, _ in bound for n in each.placed.key[-1:]})
    for each, schema in bound:
        with context.reading():
            if outcome := _outcome(context, uses, each, schema):
                yield _stray_fault(context, each, schema, outcome)
    for reshaped in altered.classes:
        with context.reading():
            yield from _unset(context, reshaped)
    yield from _dropped(context, edits)


def _novel(context: Context, edits: Sequence[ConfigEdit]) -> Iterator[_Stray]:
    """A key that configs already have in a section of that name is not this change's mistake."""
    added = [(e, key) for e in edits for key in e.added if key[-1].isidentifier()]
    added = [(edit, key) for edit, key in added if key[-1].islower() and key[-1][0] != "_"]
    before = setters(context.base, {name for _, key in added for name in key[-2:]})
    for edit, key in added:
        if not set.intersection(*(before[name] for name in key[-2:])):
            config = config_at(context.head, edit.path)
            sections = placed_in(edit.path, config) if config else ()
            yield from (_Stray(each, key[-1]) for each in sections if each.key == key[:-1])


def _left_behind(context: Context, classes: Sequence[Reshaped]) -> Iterator[_Stray]:
    head = context.head
    setting = setters(head, {name for each in classes for name in each.lost})
    for cls, name in ((each, name) for each in classes for name in sorted(each.lost)):
        for path in sorted(setting[name]):
            config = config_at(head, path)
            for each in placed_in(path, config) if config else ():
                if name in each.section.items and each.section.items[name].path == path:
                    yield _Stray(each, name, cls)


def _outcome(context: Context, uses: Uses, stray: _Stray, schema: Schema) -> Step | None:
    """What shows that the key does harm, or nothing at all. None if it may be in use."""
    resolver, name, lost = resolver_of(context.head), stray.name, stray.was_field_of
    if lost and class_value(lost.path, lost.node) not in linearize(resolver, schema.cls):
        return None
    if schema.extra == "allow" and not (lost or _twin(stray, schema, 0.85)):
        return None
    is_strict = schema.extra == "forbid"
    outcome = _loading(context, uses, stray, schema) if is_strict else None
    if outcome is None:
        is_used = uses.is_read(name) if is_strict else _may_be_used(uses, stray)
        if is_used or _is_referred_to(context, stray):
            return None
        fate = "is refused on loading, or has no effect" if is_strict else "has no effect"
        outcome = Step(text=f"No Python file or script reads {code(name)}, so it {fate}.")
    for heir, *_ in subclasses(resolver, schema.cls):
        other = schema_of(resolver, heir) if isinstance(heir, Value) else None
        if other is None or name in other.fields:
            return None
    return outcome


def _may_be_used(uses: Uses, stray: _Stray) -> bool:
    """By its name, or with the rest of its section, which may be handed to a dependency."""
    return uses.is_mentioned(stray.name) or any(
        _FREE_FORM.search(section) or any(uses.files(section, r"\*\*.*\bKEY\b|KEY\b.*\.items\(\)"))
        for section in stray.placed.key[-1:]
    )


def _is_referred_to(context: Context, stray: _Stray) -> bool:
    head, node = context.head, stray.placed.section.items[stray.name]
    is_anchor = ": &" in head.lines(node.path)[node.line - 1]
    ends = [f"{start}{stray.name}{end}" for start in ".{" for end in ".}"]
    return is_anchor or bool(search_configs(head, ends, words=False).paths)


def _loading(context: Context, uses: Uses, stray: _Stray, schema: Schema) -> Step | None:
    """The `Class(**section)` that this config reaches, if nothing there takes the key out.

    Of several, it is the one whose file spells most of the config's top-level keys.
    """
    tree, cls = resolver_of(context.head).tree, schema.cls.name
    paths = [path for path in uses.files(cls, r"\bKEY\((\*\*|$)") if path.endswith(".py")]
    spelt = {p: {*re.findall(r"\w+", tree.text(p))} & {*stray.placed.top} for p in paths}
    sites = []
    for path in paths:
        module = tree.module(path)
        for call in module.nodes(ast.Call):
            if called_name(call) == cls and any(each.arg is None for each in call.keywords):
                text = module.segment(module.enclosing_function(call) or call)
                is_named = re.search(rf"""["'.]{stray.name}\b""", module.source)
                may_drop = bool(is_named or _FILTERS.search(text))
                sites.append((len(spelt[path]), may_drop, path, call))
    if not sites:
        return None
    _, may_drop, path, call = max(sites, key=lambda site: site[:2])
    if may_drop or not {*stray.placed.key[-1:]} <= {*re.findall(r"\w+", tree.text(path))}:
        return None
    error = "TypeError" if schema.kind == "dataclass" else "ValidationError"
    text = f"The section is passed to the class here, so the key raises `{error}`."
    return step(text, context.head, path, call)


def _twin(stray: _Stray, schema: Schema, likeness: float = 0.6) -> str | None:
    """A field that this file leaves unset."""
    items, own = stray.placed.section.items, stray.placed.path
    unset = (name for name in schema.fields if name not in items or items[name].path != own)
    return nearest(stray.name, unset, likeness)


def _binding(context: Context, placed: Placed, schema: Schema) -> Step:
    shared = [code(name) for name in placed.section.items if name in schema.fields]
    section = dotted(placed.key) if placed.key else "the config"
    text = f"The {schema.kind} {code(schema.cls.name)} has the other keys of {section}"
    return step(f"{text}: {listing(shared, 4)}.", context.head, schema.cls.path, schema.cls.line)


def _stray_fault(context: Context, stray: _Stray, schema: Schema, outcome: Step) -> Fault:
    key, node = (*stray.placed.key, stray.name), stray.placed.section.items[stray.name]
    cls, twin = code(schema.cls.name), _twin(stray, schema)
    fate = "no longer has" if stray.was_field_of else "does not have"
    return Fault(
        path=node.path,
        line=node.line,
        symbol=".".join(key),
        severity="warning",
        summary=f"{dotted(key)} sets a field that {cls} {fate}.",
        origin="made-stale" if stray.was_field_of else "introduced",
        evidence=[_binding(context, stray.placed, schema), outcome],
        actions=[
            respell(context.head, node.path, node.line, stray.name, twin)
            if twin
            else Action(text=f"Remove the key, or add the field to {cls}.")
        ],
        group=f"Configs set fields that {cls} {fate}.",
    )


def _unset(context: Context, cls: Reshaped) -> Iterator[Fault]:
    """The fields that have no default now, and that configs lack."""
    head, value = context.head, class_value(cls.path, cls.node)
    schema = schema_of(resolver_of(context.head), value) if cls.required else None
    if not schema:
        return
    required = {name for name, each in schema.fields.items() if each.is_required}
    own = [name for name, each in schema.fields.items() if each.owner == value]
    setting = setters(head, own if required & cls.required else [])
    counts = Counter(path for paths in setting.values() for path in paths)
    for name in sorted(required & cls.required):
        lacking = [
            each
            for path in sorted({path for path in counts if counts[path] > 1} - setting[name])
            if (config := config_at(head, path))
            for each in placed_in(path, config)
            if fits(each, schema) and not config.get(".".join((*each.key, name)))
            # Classes with one base have many fields in common.
            if is_namesake(each, schema) or required - cls.required <= each.section.items.keys()
            if not is_left_to_heirs(head, path, name)
        ]
        if lacking and not _is_given(Uses(head, [name]), schema, name):
            yield _unset_fault(context, schema, name, lacking, "now requires")


def _dropped(context: Context, edits: Sequence[ConfigEdit]) -> Iterator[Fault]:
    """The keys that the change takes out of every config, though their field has no default."""
    head = context.head
    removed = [(edit, key) for edit in edits for key in edit.removed if key[1:]]
    setting = setters(head, {key[-1] for _, key in removed})
    gone = [(edit, key) for edit, key in removed if not setting[key[-1]]]
    uses = Uses(head, {key[-1] for _, key in gone})
    lacking: dict[Key, list[Placed]] = defaultdict(list)
    for edit, key in gone:
        if any(uses.files(key[-1], r"^\s+KEY: ")) and (config := config_at(head, edit.path)):
            lacking[key] += (each for each in placed_in(edit.path, config) if each.key == key[:-1])
    classes = Classes(resolver_of(head), [each for own in lacking.values() for each in own])
    for (*_, name), sections in lacking.items():
        with context.reading():
            schema = classes.requiring(sections[0], name) if sections else None
            if schema and not _is_given(uses, schema, name):
                yield _unset_fault(context, schema, name, sections, "requires")


def _is_given(uses: Uses, schema: Schema, name: str) -> bool:
    return uses.is_passed(name, rf"\b{schema.cls.name}\b") or uses.is_added(name)


def _unset_fault(
    context: Context, schema: Schema, name: str, lacking: Sequence[Placed], verb: str
) -> Fault:
    head, field = context.head, schema.fields[name]
    files = listing([code(each.path.rpartition("/")[2]) for each in lacking], 2)
    places = [
        step(f"This section has no {code(name)}, so loading it fails.", head, p.path, p.line)
        for p in lacking[:6]
    ]
    return Fault(
        path=field.owner.path,
        line=field.statement.lineno,
        symbol=f"{schema.cls.name}.{name}",
        severity="warning",
        summary=f"{code(schema.cls.name)} {verb} {code(name)}, which is not set in {files}.",
        origin="introduced",
        evidence=[_binding(context, lacking[0], schema), *places],
        actions=[Action(text="Give the field a default, or set it in these configs.")],
    )
