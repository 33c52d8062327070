"""The dependencies that the model may read: the sources in a Python environment that was named."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from importlib import metadata
from pathlib import Path

from reviewbot.errors import ReviewError, Unreadable
from reviewbot.lang.credentials import masked
from reviewbot.prose import split_lines
from reviewbot.repo.search import grep_folder
from reviewbot.repo.text import read_text
from reviewbot.runs.editables import sites_of

ROOT = "site-packages"  # under which the model finds them
_SOURCES = (".py", ".pyi", ".cu", ".cuh", ".cpp", ".h", ".jinja", ".yaml")


class Packages:
    def __init__(self, environment: Path) -> None:
        sites = [each.resolve() for each in sorted(sites_of(environment)) if each.is_dir()]
        if not sites:
            raise ReviewError(f"{environment} is no Python environment: it has no site-packages")
        self._site = sites[0]

    @cached_property
    def versions(self) -> dict[str, str]:
        found = {}
        for each in metadata.distributions(path=[str(self._site)]):
            with suppress(OSError, ValueError):  # what a broken installation left
                if (fields := each.metadata) and "Name" in fields and "Version" in fields:
                    found[fields["Name"]] = fields["Version"]
        return found

    def real_name(self, path: str) -> str:
        """With no link and no `..` in it."""
        return f"{ROOT}/{self._resolve(path).relative_to(self._site).as_posix()}"

    def listing(self, path: str) -> list[str] | None:
        """None for a file."""
        if not (folder := self._resolve(path)).is_dir():
            return None
        inside = (each for each in folder.iterdir() if each.is_dir() or each.suffix in _SOURCES)
        names = (each.name + "/" * each.is_dir() for each in inside)
        return sorted(name for name in names if not name.endswith(("-info/", "__pycache__/")))

    def lines(self, path: str) -> list[str]:
        file = self._resolve(path)
        if file.suffix not in _SOURCES or not file.is_file():
            raise Unreadable(path, "only the source files of a package can be read")
        try:
            with file.open("rb") as stream:
                text = read_text(path, stream)
        except OSError as error:
            raise Unreadable(path, str(error.strerror)) from None
        return [line.rstrip("\r\n") for line in split_lines(masked(text))]

    def grep(self, path: str, pattern: str) -> Iterator[tuple[str, int]]:
        inner = self._resolve(path).relative_to(self._site)
        if not inner.parts:
            raise Unreadable(path, "name one package to search in")
        for file, line in grep_folder(self._site, pattern, inner.as_posix()):
            if file.endswith(_SOURCES):
                yield f"{ROOT}/{file}", line

    def _resolve(self, path: str) -> Path:
        with suppress(OSError, ValueError, RuntimeError):  # too long, a NUL, or a loop of links
            found = (self._site / path.removeprefix(ROOT).lstrip("/")).resolve()
            if found.is_relative_to(self._site) and found.exists():
                return found
        raise Unreadable(path, "there is no such file or folder in the environment")
