"""Find the first-party file that a dotted name comes from."""

import posixpath

from reviewbot.facts.locations import folders_above, resolve
from reviewbot.repo.snapshot import Snapshot


def locate(snapshot: Snapshot, importer: str, dotted: str) -> tuple[str, list[str]] | None:
    """The module's path, and the attributes that follow it in the name."""
    level = len(dotted) - len(dotted.lstrip("."))
    parts = dotted.lstrip(".").split(".")
    if level:
        roots = [resolve(importer, "/".join([".."] * level))]
    else:
        # A package's own folder is not on the import path, so its `json.py` shadows nothing.
        outside = [f for f in folders_above(importer) if f"{f}/__init__.py" not in snapshot.entries]
        roots = [root for folder in outside for root in (folder, posixpath.join(folder, "src"))]
    for root in roots:
        for size in range(len(parts) - 1, -1 if level else 0, -1):
            stem = posixpath.join(root, *parts[:size])
            for path in (posixpath.join(stem, "__init__.py"), f"{stem}.py"):
                if path in snapshot.entries:
                    return path, parts[size:]
    return None
