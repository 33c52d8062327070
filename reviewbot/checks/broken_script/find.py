"""Which scripts a change can break, and all that is wrong in each."""

from collections.abc import Iterator
from contextlib import suppress

from reviewbot.checks.broken_script import (
    arguments,
    continuations,
    embedded_json,
    functions,
    own_path,
    slips,
    variables,
)
from reviewbot.checks.broken_script.relatives import defined, provided, sourced, sourcers
from reviewbot.checks.broken_script.script import scripts
from reviewbot.errors import Unreadable
from reviewbot.impact.flaws import Flaw, new_faults
from reviewbot.lang.commands.kinds import kind_of
from reviewbot.lang.commands.yaml_files import is_gitlab
from reviewbot.repo.change import Change
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault


def script_faults(context: Context, changed: set[str]) -> Iterator[Fault]:
    change = context.change

    def flaws(snapshot: Snapshot, path: str) -> Iterator[Flaw]:
        for script in scripts(snapshot, path):
            for each in (continuations, embedded_json, arguments, slips, own_path):
                yield from each.flaws(script)
            if script.is_file or not is_gitlab(path):  # there, templates define much
                yield from variables.flaws(change, script)
                yield from functions.flaws(change, script)

    paths = set(changed)
    for path in sorted(changed):
        with suppress(Unreadable):  # it is admitted when the file is judged
            paths.update(_affected(change, path))
    return new_faults(context, flaws, paths)


def _affected(change: Change, path: str) -> Iterator[str]:
    """Those that it sources and that use `$0`, and those that source it and may miss a name."""
    head = change.head
    for script in scripts(head, path):
        yield from (each for each in sourced(script).paths if own_path.uses_it(head.text(each)))
    if kind_of(head, path) == "script" and (old_path := change.base_path(path)):
        before = scripts(change.base, old_path)
        if lost := {name for each in before for name in defined(each)} - provided(head, path):
            users = sourcers(head, path)
            yield from (each for each in users if any(name in head.text(each) for name in lost))
