"""Which configs inherit from a file, and which scripts name one."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from reviewbot.errors import Unreadable
from reviewbot.lang.data.recipes import SCRIPT_SUFFIXES, YAML_SUFFIXES
from reviewbot.lang.data.recipes.defaults import Default, file_name
from reviewbot.lang.data.recipes.setting import UNKNOWN, Setting
from reviewbot.lang.data.recipes.sources import Sources, search_path_of
from reviewbot.lang.data.recipes.tree import read_document
from reviewbot.lang.locations import folders_above, resolve
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

# The key at the top level, with the indented lines, list items and comments that follow it.
_DEFAULTS = re.compile(r"""^["']?defaults["']?[ \t]*:.*(?:\n(?:[ \t#\]-].*)?)*""", re.MULTILINE)
_MAPPING = re.compile(r"\S+\s+\w+:")  # as the `defaults` of a workflow are
_DOTTED_OVERRIDE = re.compile(r"(?<![\w.])(\w+(?:\.\w+)+)=")
_SEPARATORS = re.compile(r"""[\s"',/\[\]{}@:]+""")
_INTERPOLATION = re.compile(r"\$\{[^}]*\}")
_COMPUTED_CHOICE = re.compile(r"""(?<![\w@.-])([\w-]+)(?:@[\w.]*)?: ["']?[\w-]*\$\{""")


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
        group = posixpath.basename(posixpath.dirname(parent))
        for child in (*naming.get(stem(parent), ()), *naming.get(f"{group}/", ())):
            try:
                if child not in seen and child != parent and _may_name(snapshot, child, parent):
                    seen.add(child)
                    queue.append(child)
                    found.paths.append(child)
            except Unreadable as error:
                found.unreadable.append(error)
    return found


def named_files(snapshot: Snapshot, path: str) -> Iterator[tuple[Default, list[str]]]:
    """For each name in a config's `defaults`, the paths at which it is looked for.

    They need not exist, and `*` stands for an interpolation.
    """
    document = read_document(snapshot, path)
    if document.parents:
        yield from zip(document.defaults, ([each] for each in document.parents), strict=True)
        return
    own = Sources(snapshot, (posixpath.dirname(path),)).extended(search_path_of(document), path)
    for default in (each for each in document.defaults if not each.is_self):
        folders = (*own.folders, *(folders_above(path) if default.group[:1] == "/" else ()))
        for option in default.options:
            name = posixpath.join(default.group, file_name(_INTERPOLATION.sub("*", option)))
            yield default, [resolve(folder, name.lstrip("/")) for folder in folders]


def _may_name(snapshot: Snapshot, child: str, parent: str) -> bool:
    return any(
        parent == path or ("*" in path and parent.startswith(path.partition("*")[0]))
        for _, paths in named_files(snapshot, child)
        for path in paths
    )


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
    """An index from the text alone, so that only likely children are parsed.

    It is by the parent's stem, or by `group/` where the option is an interpolation.
    """
    hits = search(snapshot, ["defaults"], [f"*{suffix}" for suffix in YAML_SUFFIXES], utf_16=True)
    naming, unreadable = defaultdict(list), list(hits.unreadable)
    for path in hits.paths:
        try:
            text = " ".join(_DEFAULTS.findall(snapshot.text(path)))
        except Unreadable as error:
            unreadable.append(error)
            continue
        if _MAPPING.match(text):
            continue
        names = {stem(file_name(word)) for word in _SEPARATORS.split(text)}
        for name in names | {f"{group}/" for group in _COMPUTED_CHOICE.findall(text)}:
            naming[name].append(path)
    return naming, unreadable
