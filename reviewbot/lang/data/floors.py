"""The oldest version of each dependency, and of Python, that a repository lets a file run with."""

import posixpath
from collections.abc import Iterator, Sequence
from itertools import product

from packaging.version import Version

from reviewbot.lang.data.declarations import PYTHON, Declaration, declarations, home_of
from reviewbot.lang.data.manifests import PROJECT_FILES, is_manifest
from reviewbot.lang.locations import folders_above
from reviewbot.repo.snapshot import Snapshot

_PLATFORMS = (
    ("linux", "Linux", "posix"),
    ("darwin", "Darwin", "posix"),
    ("win32", "Windows", "nt"),
)
_MACHINES = ("x86_64", "aarch64")
_PYTHON_MINORS = range(7, 20)


def floor_for(snapshot: Snapshot, file: str, package: str) -> Declaration | None:
    """The declaration that sets the floor for a file; None unless every installation has one."""
    return snapshot.derive(_floor, governing(snapshot, file), package)


def _floor(snapshot: Snapshot, manifests: Sequence[str], package: str) -> Declaration | None:
    found = [d for path in manifests for d in declarations(snapshot, path) if d.package == package]
    python = None if package == PYTHON else snapshot.derive(_floor, manifests, PYTHON)
    environments = list(_environments(python.floor if python else None))
    found = [each for each in found if any(_applies(each, env) for env in environments)]
    home = home_of(manifests[-1]) if manifests else ""
    # A bare name in an extra or a subfolder's list is installed beside the project's own bound.
    found = [d for d in found if d.floor or d.overrides or (d.required and home_of(d.path) == home)]
    required = [each for each in found if each.required]
    if not all(any(_applies(each, env) for each in required) for env in environments):
        return None
    lowest = min(found, key=lambda each: (each.rank, not each.required))
    return lowest if lowest.floor else None


def governing(snapshot: Snapshot, file: str) -> tuple[str, ...]:
    """The manifests in the file's folder and above, up to those of the nearest project."""
    by_home, found = snapshot.derive(_manifests), []
    for folder in folders_above(file):
        here = by_home.get(folder, [])
        found += here
        if any(posixpath.basename(p) in PROJECT_FILES and declarations(snapshot, p) for p in here):
            break
    return tuple(found)


def _manifests(snapshot: Snapshot) -> dict[str, list[str]]:
    by_home: dict[str, list[str]] = {}
    for path in filter(is_manifest, snapshot.files(".txt", ".in", *PROJECT_FILES)):
        by_home.setdefault(home_of(path), []).append(path)
    return by_home


def _environments(oldest: Version | None) -> Iterator[dict[str, str]]:
    minors = [minor for minor in _PYTHON_MINORS if not oldest or minor >= oldest.minor]
    for (platform, system, os_name), machine, minor in product(
        _PLATFORMS, _MACHINES, minors or _PYTHON_MINORS
    ):
        yield {
            "sys_platform": platform,
            "platform_system": system,
            "os_name": os_name,
            "platform_machine": machine,
            "python_version": f"3.{minor}",
            "python_full_version": f"3.{minor}.0",
        }


def _applies(declaration: Declaration, environment: dict[str, str]) -> bool:
    try:
        return declaration.marker is None or declaration.marker.evaluate(environment)
    except (ValueError, KeyError):  # a marker that installers cannot evaluate either
        return False
