"""Evidence that may point into a submodule or a notebook."""

from typing import NamedTuple

from reviewbot.impact.sides import Sides
from reviewbot.lang.python.sources import file_line
from reviewbot.lang.python.tree import Tree
from reviewbot.model import Place, Step
from reviewbot.submodules.gitlinks import Gitlink, read_gitlinks


class Clue(NamedTuple):
    """A step of evidence that is not placed yet: `step_in(sides, tree, *clue)`."""

    text: str
    path: str
    line: int


def step_in(sides: Sides, tree: Tree, text: str, path: str, line: int | None) -> Step:
    submodule, snapshot, inner = tree.holder(path)
    link = _gitlink(sides, tree, submodule)
    place = Place(
        path=inner or None,
        line=file_line(snapshot, inner, line) if snapshot and line else line,
        commit=snapshot.commit if snapshot else None,
        submodule=submodule or None,
        repository_url=link.web_url if link else None,
    )
    return Step(text=text, place=place)


def _gitlink(sides: Sides, tree: Tree, path: str) -> Gitlink | None:
    outer, snapshot, _ = tree.holder(path.rpartition("/")[0])
    if not (path and snapshot):
        return None
    parent = _gitlink(sides, tree, outer)
    url = parent.url if parent else sides.context.review.repository_url
    return next((link for link in read_gitlinks(snapshot, url, parent) if link.path == path), None)
