"""One pytest command: where it runs, its options, and which files it collects."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from reviewbot.lang.locations import folders_above, is_within
from reviewbot.lang.pytest_runs.settings import Settings, find_settings, read_settings, split
from reviewbot.lang.shell.command import Command
from reviewbot.lang.shell.state import ROOT, State, in_repository
from reviewbot.lang.shell.text import UNKNOWN
from reviewbot.repo.snapshot import Snapshot

_TAKES_VALUE = re.compile(
    r"-[kmcopnrW]|--(ignore|ignore-glob|deselect|maxfail|rootdir|confcutdir|basetemp|config-file"
    r"|override-ini|junit-?xml|cov|cov-config|cov-report|tb|durations|timeout|dist|color|capture"
    r"|import-mode|numprocesses|log-(cli-)?level|log-file)"
)
_TAKES_NONE = re.compile(
    r"-\w+|--(verbose|quiet|exitfirst|disable-warnings|strict-\w+|cov-append)?"
)
_RUNS_NOTHING = re.compile(
    r"-[hV]|--(co|collect-?only|help|version|fixtures|markers|setup-plan|lf|last-failed)"
)
_PYTHON_FILES = ("test_*.py", "*_test.py")
_NO_RECURSE = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")

Options = defaultdict[str, list[str]]  # the values of each


@dataclass(frozen=True)
class Selection:
    """Paths are from the root, and may go on as `::Class::test`."""

    targets: tuple[str, ...]
    ignored: tuple[str, ...]  # patterns
    python_files: tuple[str, ...]
    no_recurse: tuple[str, ...]

    def target_of(self, path: str, test: str | None = None) -> str | None:
        """The target through which the file, or one test in it, is collected."""
        for target in self.targets:
            file, _, inner = target.partition("::")
            if file == path:
                if not (test and inner) or f"{test}::".startswith(inner.partition("[")[0] + "::"):
                    return target
            elif is_within(path, file) and self._is_found_under(file, path):
                return target
        return None

    def _is_found_under(self, target: str, path: str) -> bool:
        between = [f for f in folders_above(path) if len(f) > len(target)]
        return (
            _any_match([posixpath.basename(path)], self.python_files)
            and not _any_match([path, *between], self.ignored)
            and not _any_match([*between, *map(posixpath.basename, between)], self.no_recurse)
        )


@dataclass(frozen=True)
class Run:
    command: Command
    directory: str
    selection: Selection
    names_targets: bool
    settings: Settings
    options: Options  # the command's own
    addopts: Options
    earlier: tuple[Command, ...]  # the commands before it


def read_run(snapshot: Snapshot, command: Command, earlier: Sequence[Command]) -> Run | None:
    """None where its directory or its tests are not known."""
    if command.directory is None or command.directory not in snapshot.folders:
        return None
    shell = State(f"{ROOT}/{command.directory}", mounts=command.mounts)

    def locate(word: str) -> str | None:
        file, separator, inner = word.partition("::")
        path = in_repository(shell.absolute(file))
        return path + separator + inner if path is not None and snapshot.exists(path) else None

    given = [*split(command.environment.get("PYTEST_ADDOPTS", "")), *command.argv[1:]]
    options, operands, doubtful = _parse(given)
    targets = [path for word in operands if (path := locate(word)) is not None]
    if any(UNKNOWN not in word and locate(word) is None for word in operands):
        return None  # pytest refuses a target that is not there
    # Such a word is either an option's value or the only target. It is collected both ways.
    targets = targets or [path for word in doubtful if (path := locate(word)) is not None][-1:]
    if not targets and (operands or UNKNOWN in "".join(doubtful)):
        return None

    files = [target.partition("::")[0] for target in targets] or [command.directory]
    settings = find_settings(snapshot, posixpath.commonpath(files))
    for name in options["-c"] + options["--config-file"]:
        if (file := locate(name)) not in snapshot.entries or file is None:
            return None
        settings = read_settings(snapshot, file) or Settings(posixpath.dirname(file))
    overrides = (each.partition("=") for each in options["-o"] + options["--override-ini"])
    lists = {**settings.lists, **{name: split(value) for name, _, value in overrides}}
    addopts = _parse(lists.get("addopts", []))[0]

    names_targets = bool(targets)
    if any(_RUNS_NOTHING.fullmatch(name) for name in (*options, *addopts)):
        targets = []
    elif not targets and settings.folder == command.directory and lists.get("testpaths"):
        targets = [path for word in lists["testpaths"] if (path := locate(word)) is not None]
    elif not targets:
        targets = [command.directory]
    ignored = [each[name] for each in (addopts, options) for name in ("--ignore", "--ignore-glob")]
    selection = Selection(
        targets=tuple(targets),
        ignored=tuple(_pattern(shell, word) for words in ignored for word in words),
        python_files=tuple(lists.get("python_files", _PYTHON_FILES)),
        no_recurse=tuple(lists.get("norecursedirs", _NO_RECURSE)),
    )
    return Run(
        command,
        command.directory,
        selection,
        names_targets,
        settings,
        options,
        addopts,
        (*earlier,),
    )


def _parse(words: Sequence[str]) -> tuple[Options, list[str], list[str]]:
    """Options, operands, and the words that follow an option which may or may not take them."""
    options: Options = defaultdict(list)
    operands: list[str] = []
    doubtful: list[str] = []
    rest = [part for word in words for part in (word.split() if word[:1] == UNKNOWN else [word])]
    may_take = False
    while rest:
        word = rest.pop(0)
        if not word.startswith("-"):
            (doubtful if may_take else operands).append(word)
            may_take = False
            continue
        name, has_value, value = word.partition("=")
        if not word.startswith("--"):
            flags = re.match(r"-([xvsql]*)(.?)(.*)", word, re.DOTALL)
            assert flags
            options["-x"] += ["1"] * ("x" in flags[1] and UNKNOWN not in word)
            name, has_value, value = f"-{flags[2]}", flags[3], flags[3]
        if name != (certain := name.rstrip(UNKNOWN)) and _TAKES_VALUE.fullmatch(certain):
            name, has_value, value = certain, "=", UNKNOWN
        if not has_value and _TAKES_VALUE.fullmatch(name) and rest and rest[0][:1] != "-":
            has_value, value = "=", rest.pop(0)
        options[name].append(value)
        may_take = not has_value and name != "-" and not _TAKES_NONE.fullmatch(name)
    return options, operands, doubtful


def _pattern(shell: State, word: str) -> str:
    """What may be left out counts as left out."""
    pattern = word.replace(UNKNOWN, "*").replace("/*", "*") if UNKNOWN in word else word
    return in_repository(shell.absolute(pattern)) or ""


def _any_match(names: Sequence[str], patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern.rstrip("/")) for name in names for pattern in patterns)
