"""What a script of the head was at the base."""

import re
from contextlib import suppress

from reviewbot.checks.broken_script.relatives import defined, sourced
from reviewbot.checks.broken_script.script import Script, scripts
from reviewbot.errors import Unreadable
from reviewbot.impact.flaws import Clue
from reviewbot.repo.change import Change


def earlier(change: Change, script: Script) -> list[Script]:
    """All that its file held. Nothing for a script that is itself of the base."""
    path = change.base_path(script.path) if script.snapshot is change.head else None
    with suppress(Unreadable):
        return scripts(change.base, path) if path else []
    return []


def former_definition(change: Change, script: Script, name: str) -> Clue | None:
    """In its own file, or in one that it sourced."""
    for old in earlier(change, script):
        inner = (each for path in sourced(old).paths for each in scripts(change.base, path))
        for holder in (old, *inner):
            if name in defined(holder):
                start = re.compile(rf"\s*(\w+ +(-\w+ +)?)?{name}\s*[=(:{{]")
                lines = enumerate(change.base.lines(holder.path), 1)
                line = next((number for number, text in lines if start.match(text)), None)
                return Clue("At the base it was defined here.", holder.path, line, at_base=True)
    return None
