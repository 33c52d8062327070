"""What the sandbox puts over an installed copy of code that the change alters.

A cover loads the checkout's module, in any Python. The checkout itself is not mounted there, since
the job can turn its folders into links to the host's.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from reviewbot.runs.editables import sites_of
from reviewbot.runs.scripts.own_checkout import Copies

_LOADER = """\
import importlib.util, os, sys
_source = {source!a}
if not os.path.exists(_source):
    raise ModuleNotFoundError("No module named %r in this commit" % __name__, name=__name__)
_spec = importlib.util.spec_from_file_location(__name__, _source)
sys.modules[__name__] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(sys.modules[__name__])
"""


def outdated_in(prefixes: Iterable[Path], copies: Copies) -> Iterator[tuple[Path, Path]]:
    """Each installed package's folder or module's file, with its source in the checkout."""
    for site in (each for prefix in sorted(prefixes) for each in sites_of(prefix)):
        for file in (folder / n for folder in (site, *site.glob("*.egg")) for n in copies.changed):
            if file.exists() and (source := copies.outdated(str(file))):
                yield (file.parent if file.name == "__init__.py" else file), source


def covers_for(
    prefixes: Iterable[Path], copies: Copies, mounted: Sequence[Path], folder: Path
) -> dict[Path, Path]:
    """What to mount, by where. It is written into `folder`."""
    sources = {
        path: source
        for copy, source in outdated_in(prefixes, copies)
        for path in (copy, copy.resolve())
        if _is_mounted(path, mounted)
    }
    covers: dict[Path, Path] = {}
    for number, (path, source) in enumerate(sorted(sources.items())):
        if covers.keys().isdisjoint(path.parents):
            loader = folder / f"cover-{number}" / "__init__.py"
            loader.parent.mkdir()
            loader.write_text(_LOADER.format(source=str(source)), encoding="ascii")
            covers[path] = loader.parent if path.is_dir() else loader
            # Bytecode may be marked as valid whatever its source holds.
            stale = path.parent.glob(f"__pycache__/{path.stem}.*.pyc") if path.is_file() else ()
            covers |= {each: loader for each in stale if _is_mounted(each, mounted)}
    return covers


def _is_mounted(path: Path, mounted: Sequence[Path]) -> bool:
    """And is behind no link inside the sandbox."""
    holders = [each for each in mounted if path.is_relative_to(each)]
    return any(each.resolve() / path.relative_to(each) == path.resolve() for each in holders)
