"""What the sandbox shows of the host, so that the job's programs run as they do outside."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from reviewbot.runs.editables import importables_in, is_tree_of_links
from reviewbot.runs.enclosure import Launch
from reviewbot.runs.programs import parts_of


class View(NamedTuple):
    needed: list[Path]  # to be mounted
    useful: list[Path]  # likewise, unless they must stay hidden
    links: dict[Path, Path]
    # Links in the place of an installed copy of the repository, which lead into the checkout.
    stand_ins: dict[Path, Path]


def view_for(launch: Launch, shown: Sequence[Path]) -> View:
    """`shown` is what is mounted in any case."""
    programs, copies = launch.programs, launch.copies
    private = [Path.home(), *copies.known]
    prefixes = sorted(programs.prefixes | programs.bases)
    needed = [part for prefix in prefixes for part in parts_of(prefix, private)]
    needed += [file for file in programs.files if not file.is_symlink()]
    links = {file: file.resolve() for file in programs.files if file.is_symlink()}
    useful = [
        folder
        for name in ("LD_LIBRARY_PATH", "CUDA_HOME")
        for folder in map(Path, launch.environment.get(name, "").split(os.pathsep))
        if folder.is_absolute() and os.access(folder, os.X_OK)
        if not any(each.is_relative_to(folder.resolve()) for each in (*private, copies.checkout))
    ]
    wanted = {}
    for editable in launch.editables:
        for path in [editable] if copies.counterpart(editable) else importables_in(editable):
            if (target := copies.counterpart(path)) and not is_tree_of_links(path):
                wanted[path] = target
            else:
                useful.append(path)
    # What a link in a mounted folder leads to must be there too.
    needed, useful = ([*each, *(path.resolve() for path in each)] for each in (needed, useful))
    needed, useful = _outermost(needed, shown), _outermost(useful, [*shown, *needed])
    mounted = [*shown, *needed, *useful]
    links = {path: links[path] for path in _outermost(links, mounted)}
    stand_ins = dict(
        pair
        for path in _outermost(wanted, mounted)
        for pair in _around([*mounted, *links], path, wanted[path], copies.checkout)
    )
    return View(needed, useful, links, stand_ins)


def _outermost(paths: Iterable[Path], beside: Sequence[Path]) -> list[Path]:
    taken, kept = set(beside), []
    for path in sorted(set(paths)):
        if taken.isdisjoint([path, *path.parents]):
            taken.add(path)
            kept.append(path)
    return kept


def _around(
    mounted: Sequence[Path], path: Path, target: Path, checkout: Path
) -> Iterator[tuple[Path, Path]]:
    """A link, or where a mount such as `.venv` lies below it, a link for each thing beside that.

    Nothing is mounted from or into the checkout, where the job can put links of its own.
    """
    if not any(each.is_relative_to(path) for each in mounted):
        yield path, target
    elif path not in mounted and target.resolve().is_relative_to(checkout) and target.is_dir():
        for each in target.iterdir():
            yield from _around(mounted, path / each.name, each, checkout)
