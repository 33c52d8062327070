"""The code that a Python installation imports from outside itself."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_SITES = ("lib*/python3*/*-packages", "local/lib/python3*/dist-packages")
_QUOTED_PATH = re.compile(r"""["'](/[^"'\n]+/[^"'\n]+)["']""")
_NAMESPACE_DEPTH = 3


def sites_of(prefix: Path) -> list[Path]:
    return [folder for pattern in _SITES for folder in prefix.glob(pattern)]


def editables_of(prefix: Path) -> Iterator[Path]:
    """Folders to search, packages and modules."""
    for site in sites_of(prefix):
        for name in _named_in(site):
            path = Path(os.path.normpath(site / name))
            path = path.parent if path.name == "__init__.py" else path
            for each in (path, Path(f"{path}.py")):
                if os.access(each, os.R_OK) and not each.is_relative_to(site):
                    yield each
            if is_tree_of_links(path):
                yield path.parent.parent


def is_tree_of_links(path: Path) -> bool:
    """As setuptools' strict mode makes in a project's `build`."""
    return path.name.startswith("__editable__.")


def _named_in(site: Path) -> Iterator[str]:
    with suppress(OSError):
        for file in site.iterdir():
            if file.is_symlink():
                yield os.path.realpath(file)
            if file.suffix in (".pth", ".egg-link"):
                for line in map(str.rstrip, _text(file).splitlines()):
                    if module := re.match(r"import\s+(\w+)", line):
                        finder = _text(site / f"{module[1]}.py")
                        if "editable" in (module[1] + finder).lower():
                            yield from _QUOTED_PATH.findall(finder)
                    elif line and not line.startswith("#"):
                        yield line


def _text(file: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(file.read_bytes())
    return ""


def importables_in(path: Path, depth: int = 0) -> Iterator[Path]:
    """Its packages and modules, and not the rest of a project, such as `.git` and `.env`."""
    with suppress(OSError):
        is_whole = path.suffix == ".egg-info" or is_tree_of_links(path)
        if is_whole or path.is_file() or (path / "__init__.py").exists():
            yield path
        elif depth < _NAMESPACE_DEPTH and not (path / "pyvenv.cfg").exists():
            for each in sorted(path.iterdir()):
                is_folder = each.name.isidentifier() and each.is_dir()
                is_code = is_folder or each.suffix in (".py", ".so", ".egg-info")
                if is_code and not each.is_symlink():
                    yield from importables_in(each, depth + 1)
