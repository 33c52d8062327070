"""The optional packages that the change makes a module need, though it must load without them."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewbot.checks.optional_import.graph import (
    Graph,
    Link,
    is_file,
    is_library,
    is_top_package,
    project_of,
)
from reviewbot.checks.optional_import.packages import (
    declared,
    is_extra,
    is_taken_for_granted,
    requires_less,
    why_optional,
)
from reviewbot.lang.data.manifests import is_manifest
from reviewbot.lang.python.sources import is_written
from reviewbot.model import Action, Step
from reviewbot.prose import code, count
from reviewbot.rule import Context, Fault, step

_ENOUGH_LOADERS = 5
_LINKS_SHOWN = 4
_TOP = "Every import of the project loads it, through this."


class _Leak(NamedTuple):
    package: str
    way: Sequence[Link]  # from the import that is reported
    optional: Step
    wanted: Step  # why the module must load without it


def leaks(context: Context, gaining: Sequence[str]) -> Iterator[Fault]:
    """`gaining` are the files that have new unguarded imports."""
    found: list[_Leak] = []
    for path in gaining:
        with context.reading():
            found += _by_edit(context, path)
    if any(is_manifest(file.path) for file in context.change.files):
        with context.reading():
            found += _by_manifest(context)
    told: set[object] = set()
    for leak in sorted(found, key=lambda each: len(each.way)):
        # Of the files that lead to one import, the nearest is the one to mend.
        marks = {leak.way[0], *((link.path, leak.package) for link in leak.way)}
        if told.isdisjoint(marks) and not _is_adopted(context, gaining, leak.package):
            told |= marks
            yield _fault(context, leak)


def _by_edit(context: Context, path: str) -> Iterator[_Leak]:
    head, base = context.head.derive(Graph), context.base.derive(Graph)
    had = {link.target for link in base.links(path)}
    gained = head.needs(link for link in head.links(path) if link.line and link.target not in had)
    needed = base.needs(base.links(path)) if gained else {}
    for package in sorted(gained.keys() - needed):
        optional = why_optional(context.head, base, path, package)
        if not optional or is_taken_for_granted(base, path, package):
            continue
        if wanted := _why_wanted(context, gained[package], package):
            yield _Leak(package, gained[package], optional, wanted)


def _is_adopted(context: Context, gaining: Sequence[str], package: str) -> bool:
    """Whether the change takes its guards away in several files, which is no slip."""
    head, base = context.head.derive(Graph), context.base.derive(Graph)
    unguarded = [
        path
        for path in gaining
        if any(link.target == package for link in head.links(path))
        and any(link.target == package for link in base.guards(path))
    ]
    return len(unguarded) > 1


def _why_wanted(context: Context, way: Sequence[Link], package: str) -> Step | None:
    """Why the file where the way starts has to load without the package."""
    head, base, path = context.head.derive(Graph), context.base.derive(Graph), way[0].path
    could_load = set(base.library).difference(base.loaders(package))
    # Another project may well ask for the extra.
    home = project_of(context.head, path)
    own = (each for each in head.loaders(path) if project_of(context.head, each) == home)
    broken = [each for each in own if each in could_load]
    for each in (path, *broken):
        if is_top_package(context.head, each):
            return step(_TOP, context.head, each)
    if not broken:  # it is there to be chosen, and may well give up its guard
        return None
    targets = {package, *(link.target for link in way)}
    for graph, each in ((base, path), *((head, each) for each in (path, *broken))):
        # A guard of what the file loaded anyway never helped.
        guards = (g for g in graph.guards(each) if g.target in targets)
        if guard := next((g for g in guards if each not in base.loaders(g.target)), None):
            text = "The base guards it here." if graph is base else "This guard no longer helps."
            return step(text, graph.snapshot, each, guard.line)
    specialized = _for_some_extra(context, path)
    others = [
        each
        for each in broken
        if each not in specialized
        and posixpath.dirname(each) != posixpath.dirname(path)
        and package.lower() not in each.lower()
    ]
    if len(others) < _ENOUGH_LOADERS:
        return None
    text = f"{count(len(others), 'module')} that needed nothing optional load it, such as this."
    return step(text, context.head, others[0])


def _for_some_extra(context: Context, path: str) -> set[str]:
    """The modules that needed one already. Their users may have the new package with it."""
    base = context.base.derive(Graph)
    tops = (each for each in base.library if is_top_package(context.base, each))
    everyone = base.needs(link for each in tops for link in base.links(each))
    packages = (each for each in base.importers if not is_file(each) and each not in everyone)
    return set(base.loaders(*(each for each in packages if is_extra(context.head, path, each))))


def _by_manifest(context: Context) -> Iterator[_Leak]:
    """A dependency becomes an extra, and a top package still needs it."""
    base, head = context.base, context.head
    for path in head.files("/__init__.py"):
        if (
            is_top_package(head, path)
            and is_library(head, path)
            and requires_less(base, head, path)
        ):
            graph = head.derive(Graph)
            wanted = step(_TOP, head, path)
            for package, way in graph.needs(graph.links(path)).items():
                was_required = any(each.required for each in declared(base, path, package))
                if was_required and (
                    optional := why_optional(head, base.derive(Graph), path, package)
                ):
                    yield _Leak(package, way[-1:], optional, wanted)


def _fault(context: Context, leak: _Leak) -> Fault:
    head, first, package = context.head, leak.way[0], code(leak.package)
    through = f", through {code(leak.way[-1].path)}" if leak.way[1:] else ""
    shown = dict.fromkeys([*leak.way[: _LINKS_SHOWN - 1], leak.way[-1]])
    return Fault(
        path=first.path,
        line=first.line,
        symbol=leak.package,
        error_names=[leak.package],
        group=f"Modules need the optional {package} on import, but have to load without it.",
        summary=f"{code(first.path)} needs the optional {package} on import{through}, "
        "but has to load without it.",
        origin="introduced"
        if is_written(context.change, first.path, [first.line])
        else "made-stale",
        evidence=[
            *(
                step(f"This loads {code(each.target)}.", head, each.path, each.line)
                for each in shown
            ),
            leak.optional,
            leak.wanted,
            Step(text=f"Where {package} is not installed, Python raises `ModuleNotFoundError`."),
        ],
        actions=[
            Action(
                text="Import it in the function that uses it, or guard it with "
                f"`except ImportError`. If everyone needs {package}, declare it as required."
            )
        ],
    )
