"""A parser of command lines, and its flags."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from reviewbot.lang.shell.text import Site


class Flag(NamedTuple):
    names: tuple[str, ...]  # none for a positional argument
    dest: str | None  # the attribute that it sets
    site: Site
    choices: tuple[str, ...] | None = None
    is_required: bool = False
    is_sure: bool = True  # False under a condition, or in a subcommand
    takes_value: bool = True  # False for a switch, and where that is not known
    is_guessed: bool = False  # made from a field: these are all the names that it may well have


class Read(NamedTuple):
    """Of an attribute of the parsed arguments."""

    name: str
    written: str  # such as `args.name`
    line: int


@dataclass(eq=False)
class Parser:
    site: Site  # where it parses; until then, where it is made
    flags: list[Flag] = field(default_factory=list)
    defaults: set[str] = field(default_factory=set)  # attributes that no flag sets
    is_open: bool = False  # code out of sight may add flags, or alter them
    has_unseen: bool = False  # some surely does: a dependency, or code that computes their names
    is_altered: bool = False  # code reaches into its flags, perhaps to change their choices
    is_lenient: bool = False  # it passes over flags that it does not know
    abbreviates: bool = True
    is_custom: bool = False  # its class may take `_` for `-`
    is_handed_on: bool = False  # its result goes to code that may set attributes on it
    reads: Sequence[Read] = ()  # in the entry point's own file

    @property
    def dests(self) -> set[str]:
        return self.defaults | {flag.dest for flag in self.flags if flag.dest}

    @cached_property
    def _by_name(self) -> dict[str, list[Flag]]:
        found: dict[str, list[Flag]] = {}
        for flag in self.flags:
            for name in dict.fromkeys(map(self._normal, flag.names)):
                found.setdefault(name, []).append(flag)
        return found

    def _normal(self, name: str) -> str:
        return name.replace("_", "-") if self.is_custom else name

    def named(self, name: str) -> list[Flag]:
        return self._by_name.get(self._normal(name), [])

    def matches(self, name: str) -> list[Flag]:
        """The flags of that name, or else those that it abbreviates."""
        if (found := self.named(name)) or not self.abbreviates:
            return found
        start = self._normal(name)
        longer = (flags for each, flags in self._by_name.items() if each.startswith(start))
        return list(dict.fromkeys(flag for flags in longer for flag in flags))

    def choices(self, name: str) -> set[str] | None:
        """None where the flag takes any value."""
        every = [flag.choices if flag.takes_value else None for flag in self.matches(name)]
        return {value for each in every for value in each or ()} if every and all(every) else None

    def refuses(self, name: str) -> bool:
        """Whether the program surely stops at this flag."""
        if self.is_open or self.is_lenient or self.matches(name) or "--help".startswith(name):
            return False
        # What makes flags from fields may put something before their names.
        guessed = (flag.dest for flag in self.flags if flag.is_guessed and flag.dest)
        return (
            not name.replace("-", "_").replace(".", "_").endswith(tuple(f"_{d}" for d in guessed))
        )


def merged(parsers: Sequence[Parser]) -> Parser:
    """What any of them takes."""
    return Parser(
        parsers[0].site if parsers else Site("", 0),
        flags=list(dict.fromkeys(flag for each in parsers for flag in each.flags)),
        defaults={name for each in parsers for name in each.defaults},
        is_open=any(each.is_open for each in parsers),
        has_unseen=any(each.has_unseen for each in parsers),
        is_handed_on=any(each.is_handed_on for each in parsers),
        is_altered=any(each.is_altered for each in parsers),
        abbreviates=any(each.abbreviates for each in parsers),
        is_custom=any(each.is_custom for each in parsers),
    )
