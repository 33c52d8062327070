"""A dotted path that does not fit the Python it names, and the finding that tells of it."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from reviewbot.checks.config_key.configs import dotted, respell
from reviewbot.checks.config_key.dotted_paths import Named, resolve
from reviewbot.impact.causes import lost_target, misfit
from reviewbot.impact.places import step_in
from reviewbot.impact.sides import Sides
from reviewbot.lang.data.recipes.tree import Node
from reviewbot.lang.python import finder
from reviewbot.lang.python.bindings import module_bindings
from reviewbot.lang.python.finder import Location
from reviewbot.lang.python.resolver import Missing, Value
from reviewbot.lang.python.signatures import Signature
from reviewbot.model import Action
from reviewbot.prose import code, nearest
from reviewbot.repo.search import search
from reviewbot.rule import Fault, step

_MAX_HOMES = 50


class Miss(NamedTuple):
    kind: Literal["unresolved", "unknown", "required"]
    named: Named
    name: str  # the part of the path, or the keyword
    at: Node
    against: Missing | Signature

    @property
    def refused(self) -> list[str]:
        """All the keys of its section that the target does not take."""
        taken = self.against
        return [
            n for n in self.named.keywords if isinstance(taken, Signature) and not taken.accepts(n)
        ]


def unresolved_faults(sides: Sides, path: str, miss: Miss, missing: Missing) -> Iterator[Fault]:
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
        group=lost_target(sides, was, missing) or f"Configs name {code(named.text)}, which {fate}.",
    )


def _is_in_package(sides: Sides, missing: Missing) -> bool:
    return missing.owner is not None and finder.is_in_package(sides.head.tree, missing.owner.path)


def _better_path(sides: Sides, path: str, text: str, missing: Missing) -> str | None:
    """Of the definitions of that name and the names that are nearly the same, the nearest."""
    tree, owner = sides.head.tree, missing.owner
    parts = text.split(".")
    start = next((at for at, part in enumerate(parts) if part[0].isupper()), len(parts) - 1)
    headers = [f"{keyword} {parts[start]}" for keyword in ("class", "def")]
    homes = search(tree.snapshot, headers, ["*.py"]).paths[:_MAX_HOMES]
    guesses = [".".join([finder.module_name(tree, home), *parts[start:]]) for home in homes]
    if isinstance(owner, Location):
        names = [*module_bindings(tree.module(owner.file))] if owner.file else []
        listed = tree.listing(owner.folder) if owner.folder else []
        near = nearest(missing.name, [*names, *(each.removesuffix(".py") for each in listed)], 0.8)
        guesses += [re.sub(rf"(?<=[.:]){missing.name}\b", near, text)] if near else []
    sound = [each for each in guesses if isinstance(resolve(sides.head, path, each)[0], Value)]
    return nearest(text, sound, 0)


def keyword_fault(sides: Sides, miss: Miss, taken: Signature) -> Fault:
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
        group=misfit(taken.label, f"does not take {name}" if is_unknown else f"requires {name}"),
    )
