"""Which configs inherit from a file, and which scripts name one."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from reviewbot.errors import Unreadable
from reviewbot.lang.data.recipes import SCRIPT_SUFFIXES, YAML_SUFFIXES
from reviewbot.lang.data.recipes.setting import UNKNOWN, Setting
from reviewbot.lang.data.recipes.tree import read_document
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

# The key at the top level, with the indented lines, list items and comments that follow it.
_DEFAULTS = re.compile(r"""^["']?defaults["']?[ \t]*:.*(?:\n(?:[ \t#\]-].*)?)*""", re.MULTILINE)
_DOTTED_OVERRIDE = re.compile(r"(?<![\w.])(\w+(?:\.\w+)+)=")
_SEPARATORS = re.compile(r"""[\s"',/\[\]]+""")


@dataclass
class Found:
    paths: list[str] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)  # these may belong in `paths`


def descendants(snapshot: Snapshot, ancestors: Collection[str]) -> Found:
    """The configs that inherit from any of these, which need not exist, nearest first."""
    naming, unreadable = snapshot.derive(_by_name_of_parent)
    found = Found(unreadable=list(unreadable))
    queue, seen = list(ancestors), set()
    for parent in queue:
        for child in naming.get(posixpath.basename(parent), ()):
            try:
                if child not in seen and parent in read_document(snapshot, child).parents:
                    seen.add(child)
                    queue.append(child)
                    found.paths.append(child)
            except Unreadable as error:
                found.unreadable.append(error)
    return found


def mentions(
    snapshot: Snapshot, paths: Collection[str], pathspecs: Sequence[str]
) -> dict[str, dict[str, int]]:
    """For each path, the files that name it outside a comment, and the first line that does."""
    namesakes = defaultdict(list)
    for each in snapshot.entries:
        namesakes[each.rpartition("/")[2]].append(each)
    hits = search(snapshot, {posixpath.basename(path) for path in paths}, pathspecs)
    found: dict[str, dict[str, int]] = {path: {} for path in paths}
    for path in paths:
        name = posixpath.basename(path)
        ending = _distinct_ending(path, namesakes[name])
        for file, lines in hits.of(name).items():
            is_beside = posixpath.dirname(file) == posixpath.dirname(path)
            pattern = rf"(?<![\w.-]){re.escape(name if is_beside else ending)}"
            for line in lines:
                text = snapshot.lines(file)[line - 1]
                if not text.lstrip().startswith("#") and re.search(pattern, text):
                    found[path].setdefault(file, line)
    return found


def stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def namesake_scripts(snapshot: Snapshot, path: str) -> list[str]:
    """The scripts, in any folder, whose stem is this file's."""
    return snapshot.derive(_scripts_by_stem).get(stem(path), [])


def generic_overrides(snapshot: Snapshot, folder: str, config_flag: str) -> dict[str, Setting]:
    """The dotted keys set by those scripts of a folder that take their config from a variable."""
    takes_any = re.compile(rf"""{re.escape(config_flag)}[ =]+[\\"']*\$\{{?\w+\}}?(?![\w/}}])""")
    overrides: dict[str, Setting] = {}
    for script in snapshot.files(*SCRIPT_SUFFIXES):
        if script.rpartition("/")[0] == folder and takes_any.search(snapshot.text(script)):
            for line, text in enumerate(snapshot.lines(script), 1):
                keys = () if text.lstrip().startswith("#") else _DOTTED_OVERRIDE.findall(text)
                overrides |= dict.fromkeys(keys, Setting(UNKNOWN, script, line))
    return overrides


def _scripts_by_stem(snapshot: Snapshot) -> dict[str, list[str]]:
    scripts = defaultdict(list)
    for path in snapshot.files(*SCRIPT_SUFFIXES):
        scripts[stem(path)].append(path)
    return scripts


def _distinct_ending(path: str, namesakes: Sequence[str]) -> str:
    parts = path.split("/")
    endings = ("/".join(parts[-size:]) for size in range(1, len(parts)))
    others = [f"/{other}" for other in namesakes if other != path]
    return next((e for e in endings if not any(o.endswith(f"/{e}") for o in others)), path)


def _by_name_of_parent(snapshot: Snapshot) -> tuple[dict[str, list[str]], list[Unreadable]]:
    """An index from the text alone, so that only likely children are parsed."""
    hits = search(snapshot, ["defaults"], [f"*{suffix}" for suffix in YAML_SUFFIXES], utf_16=True)
    naming, unreadable = defaultdict(list), list(hits.unreadable)
    for path in hits.paths:
        try:
            words = _SEPARATORS.split(" ".join(_DEFAULTS.findall(snapshot.text(path))))
        except Unreadable as error:
            unreadable.append(error)
            continue
        for name in {word for word in words if word.endswith(YAML_SUFFIXES)}:
            naming[name].append(path)
    return naming, unreadable
