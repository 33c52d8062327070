"""A read that a config does not satisfy, and the finding that tells of it."""

import ast
from collections.abc import Sequence
from posixpath import basename
from typing import Literal, NamedTuple

from reviewbot.checks.config_key.configs import dotted, respell
from reviewbot.checks.config_key.reach import Match, Site
from reviewbot.checks.config_key.suspects import Gap
from reviewbot.lang.data.recipes.tree import Key, Node
from reviewbot.model import Action, Step
from reviewbot.prose import code, listing
from reviewbot.rule import Better, Context, Fault, step

_MAX_PLACES = 6


class Want(NamedTuple):
    kind: Literal["absent", "renamed", "null"]
    site: Site
    path: str  # of the config
    match: Match
    gap: Gap | None  # None where it is the code that has changed
    twin: str | None  # the key that the config has instead

    @property
    def key(self) -> Key:
        return (*self.match.start, *self.site.read.key)


def fault(context: Context, wants: Sequence[Want]) -> Fault:
    head, first = context.head, wants[0]
    site, read, gap, key = first.site, first.site.read, first.gap, dotted(first.key)
    configs = {want.path: want for want in wants}
    files = listing([code(basename(path)) for path in configs], 2)
    reader = code(site.module.qualified_name(read.node) or basename(site.path))
    is_removed = bool(gap and gap.is_removed)
    action = Action(text=f"Set {key} in {'them' if configs.keys() - {first.path} else 'it'}.")
    if first.kind == "null":
        summary = f"{key} is `null` in {files}, so {reader} gets None and not its default."
        outcome = "A default is used only for a key that is absent, and this use of None raises."
        action = Action(text="Leave the key out of the config, or let the code allow for None.")
    elif first.kind == "renamed":
        summary = f"{reader} reads {key}, but the key is spelt {code(first.twin)} in {files}."
        outcome = "No config sets this key, so the code always gets its default."
    else:
        lack = f"this change removes from {files}" if is_removed else f"is not set in {files}"
        summary = f"{reader} requires {key}, which {lack}."
        error = "KeyError" if read.style == "item" else "AttributeError"
        outcome = f"Nothing adds it at run time, so reading it raises `{error}`."
    line = read.node.end_lineno if read.style == "attribute" else _line_of_name(site)
    if first.twin and line and (is_removed or first.kind == "renamed"):
        action = respell(head, site.path, line, read.name, first.twin)
    evidence = [step(outcome, head, site.path, read.node)]
    evidence += (_config_step(context, want) for want in list(configs.values())[:_MAX_PLACES])
    if more := list(configs)[_MAX_PLACES:]:
        evidence.append(Step(text=f"So it is with {listing([code(path) for path in more], 10)}."))
    places = {(w.site.path, w.site.read.node.lineno) for w in wants}
    places.discard((site.path, read.node.lineno))
    evidence += (step("It is read here too.", head, *each) for each in sorted(places)[:_MAX_PLACES])
    is_in_config = gap is not None and not is_removed  # the line that the change got wrong
    node = _config_node(first)
    return Fault(
        path=node.path if is_in_config else site.path,
        line=node.line if is_in_config else line,
        symbol=".".join(first.key),
        name=read.name,
        severity="warning",
        summary=summary,
        origin="made-stale" if is_removed else "introduced",
        evidence=evidence,
        actions=[action],
        yields_to=Better("missing-attribute", read.name),
    )


def _line_of_name(site: Site) -> int:
    strings = (each for each in ast.walk(site.read.node) if isinstance(each, ast.Constant))
    spelling = (each.lineno for each in strings if str(each.value).endswith(site.read.name))
    return next(spelling, site.read.node.lineno)


def _config_node(want: Want) -> Node:
    section = want.match.section
    return section.items.get(want.twin or want.site.read.name, section)


def _config_step(context: Context, want: Want) -> Step:
    shared = sorted(want.match.shared, key=lambda key: key[:-1] != want.site.read.key[:-1])
    others = listing([dotted((*want.match.start, *key)) for key in shared], 3)
    state = "sets it to `null`" if want.kind == "null" else "lacks it"
    text = f"{code(basename(want.path))} {state}, and has the code's other keys: {others}."
    node = _config_node(want)
    return step(text, context.head, node.path, node.line)
