"""One entry of Hydra's defaults list, and the names that Hydra derives from it."""

import posixpath
from typing import NamedTuple

from reviewbot.lang.data.recipes import YAML_SUFFIXES

GLOBAL = "_global_"
SELF = "_self_"


class Default(NamedTuple):
    """`db/mysql` and `db: mysql` name one file, but only the second is a choice to override."""

    group: str  # as written: relative to the file's own group, unless it starts with a slash
    options: tuple[str, ...]  # none for `db: null`
    path: str
    line: int
    package: str | None = None  # what follows `@`
    is_choice: bool = False
    is_list: bool = False  # as in `db: [mysql]`
    is_optional: bool = False
    is_override: bool = False

    @property
    def is_self(self) -> bool:
        return self.options == (SELF,)

    def group_under(self, outer: str) -> str:
        """The whole group, where the file that lists it is in the group `outer`."""
        return posixpath.join(outer, self.group).strip("/")

    def package_under(self, outer: str, header: str | None = None) -> str:
        """Where its keys go, given the package of the file that lists it and its own header."""
        own = self.package
        if own is None:
            own = f"{GLOBAL}.{header}" if header else self.group.lstrip("/").replace("/", ".")
        whole = ".".join(part for part in (outer, own) if part not in ("", "_here_"))
        return whole.rpartition(GLOBAL)[2][1:] if GLOBAL in whole else whole

    def key_under(self, group: str, package: str) -> str:
        """The name by which it is overridden."""
        whole, placed = self.group_under(group), self.package_under(package)
        return whole if placed == whole.replace("/", ".") else f"{whole}@{placed or GLOBAL}"


def read_default(entry: object, path: str, line: int) -> Default | None:
    """None for what Hydra would refuse."""
    if isinstance(entry, str):
        name, at, package = entry.partition("@")
        group, option = posixpath.split(name)
        return Default(group, (option,), path, line, package if at else None)
    if not (isinstance(entry, dict) and len(entry) == 1):
        return None
    ((key, value),) = entry.items()
    name, at, package = key.partition("@")
    *keywords, group = name.split(" ")
    options = value if isinstance(value, list) else [] if value is None else [value]
    if not group or not all(isinstance(option, str) for option in options):
        return None
    return Default(
        group,
        tuple(options),
        path,
        line,
        package if at else None,
        is_choice=True,
        is_list=isinstance(value, list),
        is_optional="optional" in keywords,
        is_override="override" in keywords,
    )


def file_name(option: str) -> str:
    return option if option.endswith(YAML_SUFFIXES) else f"{option}.yaml"
