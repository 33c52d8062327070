"""What a file's strings could name, judged by its text, to spare following its code."""

import posixpath
import re

from reviewbot.lang.locations import fixed_part, homes, resolve
from reviewbot.repo.snapshot import Snapshot

# The start of a string, unless it is a key, a subscript, compared, or on the right of a `/`.
_LEADING = re.compile(r"""(?<!\w\[)(?<!== )(?<!/ )(?<!/ f)["']([^\s"'{}%]+)(?![^\s"']*["']:)""")
_AFTER_CWD = re.compile(r"""["'}]/?([^\s"'{}%]+)""")


def first_components(snapshot: Snapshot, path: str) -> set[str]:
    """How the strings begin that could name something from a folder above. It does not parse."""
    return snapshot.derive(_first_components, path)


def _first_components(snapshot: Snapshot, path: str) -> set[str]:
    text, components = snapshot.text(path), set()
    pattern = _AFTER_CWD if "cwd()" in text else _LEADING
    for start in set(pattern.findall(text)):
        # Its last component may go on, in a field of an f-string or after a `+`.
        known = resolve("", fixed_part(start))
        known = posixpath.dirname(known) or known
        if known.startswith("..") or homes(snapshot, path, known):
            components.add(known.partition("/")[0])
    return components
