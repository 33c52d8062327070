"""The sentences of the findings, and the key that was meant."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence

from reviewbot.checks.broken_override.refusals import Broken
from reviewbot.impact.commands import is_only_shown, is_written
from reviewbot.impact.moves import lost_path
from reviewbot.impact.repairs import respelt
from reviewbot.lang.commands.runs import Run, overrides_in
from reviewbot.lang.data.recipes.defaults import file_name
from reviewbot.lang.data.recipes.family import stem
from reviewbot.lang.data.recipes.tree import Node, Section, node_at, walk
from reviewbot.model import Action, Step
from reviewbot.prose import code, listing, nearest
from reviewbot.rule import Better, Context, Fault, step

_MOST_CAUSES = 2  # more keys than these are told as one


def explained(context: Context, found: Sequence[Broken]) -> Iterator[Fault]:
    """One fault for each key of a file, and one group for the keys that the same files pass."""
    sites: dict[tuple[str, str], list[Broken]] = defaultdict(list)
    for each in sorted(found, key=lambda each: (each.kind == "unread", each.site)):
        sites[each.word.path, each.key].append(each)
    causes: dict[bool, set[str]] = defaultdict(set)
    files: dict[str, set[str]] = defaultdict(set)
    for first, *_ in (each for each in sites.values() if not _lost_file(context, each[0])):
        causes[_is_stale(context, first)].add(first.key)
        files[first.key].add(first.word.path)
    for first, *others in sites.values():
        if gone := _lost_file(context, first):
            yield _fault(context, first, others, lost_path(context.change, gone))
            continue
        is_stale = _is_stale(context, first)
        keys = sorted(causes[is_stale])
        if len(keys) <= _MOST_CAUSES:
            keys = [key for key in keys if files[key] == files[first.key]]
        fate = "no longer take" if is_stale else "do not take"
        group = f"Commands pass {listing(list(map(code, keys)), 3)}, which their configs {fate}."
        yield _fault(context, first, others, group)


def successor(broken: Broken) -> str | None:
    """The key that took the place of an absent one, or that it misspells."""
    if not (broken.run and broken.override and (_is_on_path(broken) or broken.kind == "reference")):
        return None
    now, before = _nodes(broken.run), _nodes(broken.was)
    below = broken.override.key.removeprefix(broken.key) if _is_on_path(broken) else ""
    free = now.keys() - {each.key for each in overrides_in(broken.entry.arguments)}
    fresh = [key for key in now if key not in before and key + below in free]
    if not isinstance(broken.override.value, dict):
        fresh = [key for key in fresh if not _has_keys(now[key + below])]
    section = broken.key.rpartition(".")[0]
    beside = {key.rpartition(".")[2]: key for key in fresh if key.rpartition(".")[0] == section}
    if len(moved := [key for key in fresh if key.rpartition(".")[2] == broken.name]) == 1:
        return moved[0]
    if near := nearest(broken.name, beside, cutoff=0.7):
        return beside[near]
    old = before.get(broken.key)
    same = [key for key in beside.values() if old and _is_same(old, now[key])]
    return same[0] if len(same) == 1 else None


def _lost_file(context: Context, broken: Broken) -> str | None:
    """The option or primary config that it took at the base, if the change deletes or moves it."""
    if not (broken.was and broken.kind in ("option", "config")):
        return None
    ending = f"/{file_name(broken.key)}"
    old = (each.old_file or "" for each in context.change.files if each.old_file != each.new_file)
    gone = [path for path in old if f"/{path}".endswith(ending)]
    return next((path for path in (*broken.was.launch.loaded.files, *gone) if path in gone), None)


def _nodes(run: Run | None) -> dict[str, Node]:
    return {".".join(key): node for key, node in walk(run.launch.loaded.root)} if run else {}


def _has_keys(node: Node) -> bool:
    return isinstance(node, Section) and bool(node.items)


def _is_same(old: Node, new: Node) -> bool:
    """A section is known by its keys, and a value by being on the very line of the other."""
    if isinstance(old, Section):
        return isinstance(new, Section) and old.items.keys() <= new.items.keys()
    return old == new


def _is_on_path(broken: Broken) -> bool:
    """As opposed to a key inside a dict value."""
    return broken.override is not None and f"{broken.override.key}.".startswith(f"{broken.key}.")


def _is_stale(context: Context, broken: Broken) -> bool:
    return not is_written(context, broken.site)


def _fault(context: Context, broken: Broken, others: Sequence[Broken], group: str) -> Fault:
    command, entry, site = broken.command, broken.entry, broken.site
    starts = f"The {'example' if command.is_example else 'command'} starts {code(entry.path)}."
    evidence = [step(starts, context.head, *entry.word.site_at(-1)), *_evidence(context, broken)]
    if lines := sorted({each.word.line for each in others} - {site.line}):
        more = listing([str(line) for line in lines], 8)
        evidence.append(Step(text=f"It is also passed on line{'s' * (len(lines) > 1)} {more}."))
    will_fail = any(_will_fail(context, each) for each in (broken, *others))
    return Fault(
        path=site.path,
        line=site.line,
        symbol=broken.key,
        name=broken.key,
        summary=_summary(broken),
        origin="made-stale" if _is_stale(context, broken) else "introduced",
        severity=None if will_fail else "warning",
        evidence=evidence,
        actions=[_action(context, broken, others)],
        group=group,
        error_names=[broken.name],
        yields_to=Better("unknown-flag", f"--{broken.key}"),
    )


def _will_fail(context: Context, broken: Broken) -> bool:
    is_passed = not any(
        word.site == broken.site and not word.is_sure for word in broken.entry.arguments
    )
    is_shown = is_only_shown(context.head, broken.command, broken.site)
    return bool(broken.error) and broken.entry.is_sure and is_passed and not is_shown


def _holder(broken: Broken) -> str:
    """The config, by its file or its class."""
    assert broken.run
    files, schema = broken.run.launch.config.files, broken.run.loading.schema
    return code(posixpath.basename(files[0]) if files else schema.name if schema else "its config")


def _summary(broken: Broken) -> str:
    key, has_not = code(broken.key), "no longer has" if broken.was else "does not have"
    match broken.kind:
        case "absent":
            verb = "deletes" if broken.word.text.startswith("~") else "overrides"
            return f"This {verb} {key}, which {_holder(broken)} {has_not}."
        case "reference":
            return f"This refers to {key}, which {_holder(broken)} {has_not}."
        case "present":
            has = "now has" if broken.was else "already has"
            return f"This adds {key} with {code('+')}, but {_holder(broken)} {has} it."
        case "option":
            return (
                f"This chooses {key}, which {'no longer has a' if broken.was else 'has no'} file."
            )
        case "config":
            return f"This needs the config {key}, which {code(broken.entry.path)} will not find."
    return f"{key} is still passed here, but nothing reads it any more."


def _evidence(context: Context, broken: Broken) -> Iterator[Step]:
    words, key = context.words, code(broken.key)
    if broken.was and (node := node_at(broken.was.launch.loaded.root, broken.key)):
        yield step(f"{words.at_base}, {key} is here.", context.base, node.path, node.line)
    if broken.run and broken.kind in ("absent", "reference"):
        section, _, name = broken.key.rpartition(".")
        if holder := _nodes(broken.run).get(section):
            where = code(section) if section else "the top level"
            text = f"{words.at_head}, {where} has no {code(name)}."
            yield step(text, context.head, holder.path, holder.line)
    elif broken.kind == "present" and (node := _nodes(broken.run).get(broken.key)):
        yield step(f"{words.at_head}, {key} is here.", context.head, node.path, node.line)
    elif broken.choices:
        yield Step(text=f"The choices are {listing([code(each) for each in broken.choices], 8)}.")
    if broken.error:
        yield Step(text=f"The program stops with {code(broken.error)}.")
    elif broken.kind == "unread":
        yield Step(text=f"{words.at_head}, no code outside the tests names {code(broken.name)}.")
    else:
        yield Step(text="So the override is either refused, or has no effect.")


def _action(context: Context, broken: Broken, others: Sequence[Broken]) -> Action:
    old, new = broken.key, None
    if broken.kind == "present":
        old, new, otherwise = f"+{old}", old, "drop the override"
    elif broken.kind in ("option", "config"):
        old = posixpath.basename(old).removesuffix(".yaml")
        new = _moved(context, broken, old) or nearest(old, broken.choices, cutoff=0.75)
        otherwise = "name a config that exists"
    elif broken.kind == "reference":
        new, otherwise = successor(broken), "refer to a key that is there"
    elif broken.override and isinstance(broken.override.value, dict) and not _is_on_path(broken):
        old, new = broken.override.key, f"+{broken.override.key}"
        otherwise = "correct the key inside the dict"
    else:
        new = successor(broken)
        is_strict = broken.run and broken.run.loading.is_strict
        adds = (
            f", or write {code('+')} before it to add the key"
            if is_strict and not broken.was
            else ""
        )
        otherwise = f"drop the override{adds}"
    if not new:
        return Action(text=f"{otherwise[0].upper()}{otherwise[1:]}.")
    edits = [
        respelt(context.head, *site, old, new)
        or respelt(context.head, *site, f"--{old}", f"--{new}")
        for site in sorted({each.site for each in (broken, *others)})
    ]
    text = f"Write {code(new)} for {code(old)}, if that is what is meant. If not, {otherwise}."
    return Action(text=text, edits=sum(edits, ()), whole=all(edits))


def _moved(context: Context, broken: Broken, name: str) -> str | None:
    renames = (f for f in context.change.files if f.old_file and stem(f.old_file) == name)
    return next((stem(f.path) for f in renames if stem(f.path) in broken.choices), None)
