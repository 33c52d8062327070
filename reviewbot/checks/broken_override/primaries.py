"""A Hydra program that loses its default config, whether or not any command starts it."""

import posixpath
from collections.abc import Iterable, Iterator

from reviewbot.impact.commands import worth_judging
from reviewbot.impact.moves import lost_path, successor
from reviewbot.lang.commands.runs import loading_at
from reviewbot.lang.data.recipes.sources import Sources
from reviewbot.lang.locations import may_exist
from reviewbot.model import Action
from reviewbot.prose import code
from reviewbot.rule import Context, Fault, step


def orphans(context: Context, programs: Iterable[str]) -> Iterator[Fault]:
    for path in worth_judging(context, programs):
        with context.reading():
            yield from _if_lost(context, path)


def _if_lost(context: Context, path: str) -> Iterator[Fault]:
    head, base, old_path = context.head, context.base, context.change.base_path(path)
    now, was = loading_at(head, path), loading_at(base, old_path) if old_path else None
    if not (now and now.name and now.primary and was and was.primary and base.exists(was.primary)):
        return
    if now.schema or may_exist(head, now.primary) or Sources(head, ()).is_stored(now.name):
        return
    new = successor(context.change, was.primary)
    error = code(f"Cannot find primary config '{now.name}'")
    yield Fault(
        path=path,
        line=now.line,
        symbol=f"default {now.name}",
        summary=f"{code(posixpath.basename(path))} loads {code(now.primary)} by default, "
        "which is not there.",
        origin="made-stale" if now.primary == was.primary else "introduced",
        severity="warning",  # whoever starts it may name another
        evidence=[
            step(f"{context.words.at_base}, it loads this file.", base, was.primary),
            step(f"Unless it is given a config, it stops with {error}.", head, path, now.line),
        ],
        actions=[Action(text=f"Point it at {code(new) if new else 'a config that exists'}.")],
        group=None if head.exists(was.primary) else lost_path(context.change, was.primary),
    )
