"""Interpolations whose key the config does not have."""

from collections.abc import Iterator, Sequence
from posixpath import basename

from reviewbot.checks.config_key.configs import (
    ConfigEdit,
    config_at,
    dotted,
    heirs,
    is_left_to_heirs,
    respell,
)
from reviewbot.checks.config_key.uses import Uses
from reviewbot.lang.data.recipes.config import Config, Dangling
from reviewbot.lang.data.recipes.tree import Key, Section, node_at
from reviewbot.model import Action
from reviewbot.prose import code, nearest
from reviewbot.rule import Context, Fault, step


def faults(context: Context, edits: Sequence[ConfigEdit]) -> Iterator[Fault]:
    losing = [each.path for each in edits if each.removed or _lists_other_parents(context, each)]
    writing = [each.path for each in edits if any("${" in str(v) for _, v in each.written())]
    found: dict[tuple[str, int, Key], tuple[str, Config, Dangling, bool]] = {}
    for path in dict.fromkeys([*writing, *losing, *heirs(context.head, losing)]):
        config = config_at(context.head, path)
        if not (config and (dangling := list(config.dangling()))):
            continue
        before = config_at(context.base, context.change.base_path(path))
        old = {each.target for each in before.dangling()} if before else set()
        for each in (each for each in dangling if each.target not in old):
            is_lost = bool(before and before.get(".".join(each.target)))
            # Another file, merged with it at run time, may be where the key has gone.
            is_moved = any(each.target in edit.added for edit in edits if edit.path != path)
            if not is_moved and (is_lost or _is_meant_to_be_here(config, each)):
                place = each.setting.path, each.setting.line, each.target
                found.setdefault(place, (path, config, each, is_lost))
    uses = Uses(context.head, {target[-1] for _, _, target in found})
    for path, config, each, is_lost in found.values():
        name = each.target[-1]
        if not (uses.is_added(name) or is_left_to_heirs(context.head, path, name)):
            yield _fault(context, path, config, each, is_lost)


def _lists_other_parents(context: Context, edit: ConfigEdit) -> bool:
    before, after = config_at(context.base, edit.old_path), config_at(context.head, edit.path)
    return bool(before and after and before.files[1:] != after.files[1:])


def _is_meant_to_be_here(config: Config, each: Dangling) -> bool:
    """Otherwise it may name a variable of the environment, or a key of an outer config."""
    first, *rest = each.target
    if rest and isinstance(config.root.items.get(first), Section):
        return each.key[-len(each.target) :] != each.target
    # A config that takes one value from outside may take any.
    loose = (other for other in config.dangling() if _is_loose(config, other))
    return _is_loose(config, each) and all(_twin(config, other, 0.85) for other in loose)


def _is_loose(config: Config, each: Dangling) -> bool:
    """Whether it looks like a key, of which not even the first name is there."""
    first = each.target[0]
    return first.islower() and first != each.key[-1] and first not in config.root.items


def _twin(config: Config, each: Dangling, likeness: float = 0.6) -> tuple[str, str] | None:
    """The first name that is absent, and the nearest of those that stand in its place."""
    target = each.target
    depth = next(at for at in range(len(target)) if not config.get(".".join(target[: at + 1])))
    section = node_at(config.root, ".".join(target[:depth])) if depth else config.root
    near = isinstance(section, Section) and nearest(target[depth], section.items, likeness)
    is_cycle = each.key[: len(target)] == (*target[:depth], near, *target[depth + 1 :])
    return (target[depth], near) if near and not is_cycle else None


def _fault(context: Context, path: str, config: Config, each: Dangling, is_lost: bool) -> Fault:
    head, setting, target = context.head, each.setting, dotted(each.target)
    file = code(basename(path))
    evidence = [step(f"{dotted(each.key)} refers to {target}.", head, setting.path, setting.line)]
    before = config_at(context.base, context.change.base_path(path))
    if is_lost and before and (was := before.get(".".join(each.target))):
        text = f"{context.words.at_base}, the key is set here."
        evidence.append(step(text, context.base, was.path, was.line))
    text = f"{file} has no such key, so resolving it raises `InterpolationKeyError`."
    evidence.append(step(text, head, path))
    twin = _twin(config, each)
    fate = "no longer has" if is_lost else "does not have"
    return Fault(
        path=setting.path,
        line=setting.line,
        symbol=f"{'.'.join(each.key)} -> {'.'.join(each.target)}",
        severity=None if is_lost else "warning",
        summary=f"{dotted(each.key)} refers to {target}, which {file} {fate}.",
        origin="made-stale" if is_lost else "introduced",
        evidence=evidence,
        actions=[
            respell(head, setting.path, setting.line, *twin)
            if twin
            else Action(text=f"Set {target}, or refer to a key that is there.")
        ],
        group=f"Interpolations refer to {target}, which is not set.",
    )
