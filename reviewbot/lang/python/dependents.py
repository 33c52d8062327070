"""Which files lead to which: by an import, a dotted name in a string, or a file's name.

It is judged by the text of the whole tree, with no parse. It may say too much.
"""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from reviewbot.errors import Unreadable
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.locations import folders_above
from reviewbot.lang.python.skim import from_imports
from reviewbot.repo.snapshot import Snapshot

_READERS = (".py", ".sh", ".yaml", ".yml")
# With no `\b` before the word, so that the engine can skip ahead to it.
_IMPORT = re.compile(r"import +([\w.]+(?: as \w+)?(?:, *[\w.]+(?: as \w+)?)*)")
_QUOTED = re.compile(r"""["']([^"'\n]{1,200}+)["']""")
_DOTTED_OR_PATH = re.compile(r"(?<![\w-])[\w-]++(?:[./]++[\w-]++)+")
_RUN_AS_MAIN = re.compile(r"""-m["',\s]+(\w[\w.]*)""")
_LISTS_A_FOLDER = re.compile(r"\b(?:r?glob|listdir|iterdir|scandir|walk)\(")
# How far a file is from what it names, from what it may mean, and from the packages that only load
# on the way to what it names.
_DIRECT, _VAGUE, ONLY_LOADED = 1, 3, 1000


class Names:
    """The files that a dotted name or a path may stand for."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = set(paths)
        # Each with the folder that must be on the import path for it.
        self._modules: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for path in sorted(self._paths):
            parts = path.split("/")
            for start in range(len(parts)):
                root = "/".join(parts[:start])
                if path.endswith(".py") and (not root or f"{root}/__init__.py" not in self._paths):
                    dotted = ".".join(parts[start:]).removesuffix(".py").removesuffix(".__init__")
                    self._modules[dotted].append((root, path))
        self.packages = {
            dotted.partition(".")[0]
            for dotted, homes in self._modules.items()
            if any(root == "" or posixpath.basename(root) == "src" for root, _ in homes)
        }

    @cached_property
    def _by_end(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in sorted(self._paths):
            parts = path.split("/")
            for start in range(len(parts)):
                found["/".join(parts[start:])].append(path)
        return found

    def modules(self, user: str, dotted: str) -> Iterator[tuple[str, int]]:
        """The module in which a name ends, and then the packages that load with it."""
        distance = _DIRECT
        while dotted:
            homes = self._modules.get(dotted, [])
            near = [path for root, path in homes if not root or user.startswith(f"{root}/")]
            # Far from its user, a lone `utils.py` is seldom the one that is meant.
            far = (
                path
                for root, path in homes
                if "." in dotted or path.endswith("__init__.py") or root.endswith("src")
            )
            for path in near or far:
                yield path, distance
            distance = ONLY_LOADED if homes else distance
            dotted = dotted.rpartition(".")[0]

    def on_added_path(self, dotted: str) -> Iterator[tuple[str, int]]:
        """The only module of a name, whose folder a test or its settings may add to the path."""
        top = dotted.partition(".")[0]
        if len(homes := self._modules.get(top, [])) == 1 and top not in sys.stdlib_module_names:
            yield homes[0][1], _VAGUE

    def relative(self, user: str, dotted: str) -> Iterator[tuple[str, int]]:
        level = len(dotted) - len(dotted.lstrip("."))
        for folder in list(folders_above(user))[level - 1 : level]:
            yield from self.modules("", f"{folder.replace('/', '.')}.{dotted[level:]}".strip("."))

    def files(self, written: str) -> list[str]:
        """By the longest end of a path that the tree has, since its start may be a variable."""
        parts = written.split("/")
        ends = (self._by_end.get("/".join(parts[start:])) for start in range(len(parts)))
        return next(filter(None, ends), []) if "." in parts[-1] or len(parts) > 1 else []


def dependents(
    snapshot: Snapshot, names: Names, data: Iterable[str]
) -> Mapping[str, Mapping[str, int]]:
    """For each file, those that lead straight to it, and from how far.

    Code that lists a folder also leads to those files of `data` that are in it.
    """
    inside: dict[str, list[str]] = defaultdict(list)
    for path in data:
        for parts in (folder.split("/") for folder in folders_above(path) if folder):
            for start in range(len(parts)):
                inside["/".join(parts[start:])].append(path)
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for user in snapshot.files(*_READERS):
        with suppress(Unreadable):
            for path, distance in _named_by(user, snapshot.text(user), names, inside):
                found[path][user] = min(distance, found[path].get(user, distance))
    return found


def _named_by(
    user: str, text: str, names: Names, inside: Mapping[str, list[str]]
) -> Iterator[tuple[str, int]]:
    strings = {text}
    if user.endswith(".py"):
        strings, is_test = set(_QUOTED.findall(text)), is_test_code(user)
        for dotted in _imported(text):
            found = list((names.relative if dotted[0] == "." else names.modules)(user, dotted))
            yield from found or (names.on_added_path(dotted) if is_test else ())
        if inside and _LISTS_A_FOLDER.search(text):
            folders = (re.sub(r"^(\.*/)+|/[^/]*\*.*|/$", "", each) for each in strings)
            yield from ((path, _VAGUE) for each in folders for path in inside.get(each, ()))
    for dotted in set(_RUN_AS_MAIN.findall(text)):
        yield from names.modules(user, f"{dotted}.__main__")
    for word in set(_DOTTED_OR_PATH.findall("\n".join(strings))):
        if files := names.files(word):
            yield from ((path, _DIRECT if len(files) == 1 else _VAGUE) for path in files)
        elif "/" not in word:
            yield from names.modules(user, word)


def _imported(text: str) -> set[str]:
    found: set[str] = set()
    for module, words in from_imports(text):
        prefix = module if module.endswith(".") else f"{module}."
        found.update(prefix + word for word in words)
    for statement in _IMPORT.finditer(text):
        if not text[text.rfind("\n", 0, statement.start()) + 1 : statement.start()].strip():
            found.update(each.split()[0] for each in statement[1].split(","))
    return found
