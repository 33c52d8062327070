"""Whether an outside package is one that an installation may lack."""

import re

from reviewbot.checks.optional_import.graph import Graph
from reviewbot.lang.data.declarations import Declaration, declarations, line_of
from reviewbot.lang.data.floors import governing
from reviewbot.lang.python.sources import find_word
from reviewbot.model import Step
from reviewbot.prose import code
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import step

_DISTRIBUTIONS = {"cv2": "opencv", "sklearn": "scikit-learn", "fla": "flash-linear-attention"}
# Where this share of a library's files needs a package, its users all have it.
_MOST = 0.4


def declared(snapshot: Snapshot, path: str, package: str) -> list[Declaration]:
    """Those for a file that supply a package, as `megatron-core` does `megatron`.

    A required one need only resemble it, since it may bring the package along.
    """
    name = re.escape(_DISTRIBUTIONS.get(package, package).lower().replace("_", "-"))
    supplies = re.compile(rf"(nvidia-|python-|py)?{name}(\d*|py)(-(core|python.*|cu\d+|lm))?")
    resembles = re.compile(rf"(.*-)?{name}(-.*)?")
    return [
        each
        for each in _all(snapshot, path)
        if supplies.fullmatch(each.package) or (each.required and resembles.fullmatch(each.package))
    ]


def is_extra(snapshot: Snapshot, path: str, package: str) -> bool:
    found = declared(snapshot, path, package)
    return bool(found) and not any(each.required for each in found)


def requires_less(base: Snapshot, head: Snapshot, path: str) -> bool:
    before, after = ({d.package for d in _all(side, path) if d.required} for side in (base, head))
    return bool(before - after)


def why_optional(head: Snapshot, base: Graph, path: str, package: str) -> Step | None:
    """The manifests are the head's, and the habits the base's."""
    if found := declared(head, path, package):
        text = f"{code(found[0].package)} is declared, but not as required."
        is_optional = is_extra(head, path, package)
        return step(text, head, found[0].path, line_of(head, found[0])) if is_optional else None
    users = set(find_word(base.snapshot, package).paths).intersection(base.library)
    guards = [g for user in sorted(users) for g in base.guards(user) if g.target == package]
    plain = [user for user in users if any(link.target == package for link in base.links(user))]
    if len(guards) <= 2 * len(plain):
        return None
    text = f"No manifest declares {code(package)}, and the repository guards it, as here."
    return step(text, base.snapshot, guards[0].path, guards[0].line)


def is_taken_for_granted(graph: Graph, path: str, package: str) -> bool:
    """Whether much of the top folder that holds a file cannot load without the package."""
    home = path.removeprefix("src/").partition("/")[0]
    peers = {each for each in graph.library if each.removeprefix("src/").startswith(f"{home}/")}
    return len(peers.intersection(graph.loaders(package))) > _MOST * len(peers)


def _all(snapshot: Snapshot, path: str) -> list[Declaration]:
    every = (each for file in governing(snapshot, path) for each in declarations(snapshot, file))
    return [each for each in every if not each.overrides]
