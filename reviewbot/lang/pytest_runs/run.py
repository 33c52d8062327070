"""One pytest command: what it collects, and whether its first failure ends it."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from reviewbot.lang.locations import folders_above, is_within
from reviewbot.lang.pytest_runs.settings import Settings, find_settings, read_settings, split
from reviewbot.lang.shell.state import ROOT, UNKNOWN, Site, State, in_repository
from reviewbot.lang.shell.trace import Command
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


class Stop(NamedTuple):
    """An option that ends the run at a failure."""

    option: str
    after: int
    site: Site
    in_addopts: bool


@dataclass(frozen=True)
class Selection:
    """Paths are from the root, and may go on as `::Class::test`."""

    targets: tuple[str, ...]
    ignored: tuple[str, ...]  # patterns
    deselected: tuple[str, ...]
    marks: str
    keywords: str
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

    def selects(self, path: str, test: str, marks: Collection[str]) -> bool:
        """`test` is `name` or `Class::name`."""
        node = f"{path}::{test}"
        names = " ".join([posixpath.basename(path), test, *marks, *path.split("/")[-2:-1]]).lower()
        return (
            self.target_of(path, test) is not None
            and not any(node.startswith(each.partition("[")[0]) for each in self.deselected)
            and _holds(self.marks, marks.__contains__)
            and _holds(self.keywords, lambda word: word.lower() in names)
        )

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
    stop: Stop | None
    staged: frozenset[str]  # names that earlier commands copy, link or make


def read_run(snapshot: Snapshot, command: Command, earlier: Sequence[Command]) -> Run | None:
    """None where it runs no test, or where its directory or its tests are not known."""
    if command.directory is None or command.directory not in snapshot.folders:
        return None
    shell = State(f"{ROOT}/{command.directory}")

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
    added = _parse(lists.get("addopts", []))[0]
    stop = _stop(added, settings.addopts_site or command.site, True)
    if any(options[name] for name in ("-x", "--exitfirst", "--maxfail")):
        stop = _stop(options, command.site, False)
    for name, values in added.items():
        options[name][:0] = values
    if any(values and _RUNS_NOTHING.fullmatch(name) for name, values in options.items()):
        return None

    names_targets = bool(targets)
    if not targets and settings.folder == command.directory and lists.get("testpaths"):
        targets = [path for word in lists["testpaths"] if (path := locate(word)) is not None]
    elif not targets:
        targets = [command.directory]
    # What may be left out counts as left out. Node ids start at pytest's root, or are meant to.
    ignored = [_pattern(shell, word) for word in options["--ignore"] + options["--ignore-glob"]]
    deselected = [
        posixpath.join(folder, word.partition(UNKNOWN)[0])
        for word in options["--deselect"]
        for folder in (command.directory, settings.folder or "")
    ]
    selection = Selection(
        targets=tuple(targets),
        ignored=tuple(ignored),
        deselected=tuple(deselected),
        marks="".join(options["-m"][-1:]),
        keywords="".join(options["-k"][-1:]),
        python_files=tuple(lists.get("python_files", _PYTHON_FILES)),
        no_recurse=tuple(lists.get("norecursedirs", _NO_RECURSE)),
    )
    staged = frozenset(
        name
        for each in earlier
        if each.argv[0] in ("ln", "cp", "mv", "rsync", "mkdir")
        for word in each.argv[1:]
        for name in word.rstrip("/*.").split("/")[-1:]
    )
    return Run(command, command.directory, selection, names_targets, stop, staged)


def _parse(words: Sequence[str]) -> tuple[defaultdict[str, list[str]], list[str], list[str]]:
    """Options, operands, and the words that follow an option which may or may not take them."""
    options: defaultdict[str, list[str]] = defaultdict(list)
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


def _stop(options: defaultdict[str, list[str]], site: Site, in_addopts: bool) -> Stop | None:
    for limit in options["--maxfail"][-1:]:
        is_limit = re.fullmatch("[1-9][0-9]{0,5}", limit)
        return Stop(f"--maxfail={limit}", int(limit), site, in_addopts) if is_limit else None
    return next((Stop(n, 1, site, in_addopts) for n in ("-x", "--exitfirst") if options[n]), None)


def _pattern(shell: State, word: str) -> str:
    pattern = word.replace(UNKNOWN, "*").replace("/*", "*") if UNKNOWN in word else word
    return in_repository(shell.absolute(pattern)) or ""


def _any_match(names: Sequence[str], patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern.rstrip("/")) for name in names for pattern in patterns)


def _holds(expression: str, has: Callable[[str], bool]) -> bool:
    """Evaluate a `-m` or `-k` expression. One that is not understood selects nothing."""

    def truth(word: re.Match[str]) -> str:
        return word[0] if word[0] in ("and", "or", "not") else str(has(word[0]))

    def value(node: ast.expr) -> bool:
        match node:
            case ast.BoolOp(operator, values):
                return (all if isinstance(operator, ast.And) else any)(map(value, values))
            case ast.UnaryOp(operand=operand):
                return not value(operand)
            case ast.Constant(constant):
                return bool(constant)
        raise ValueError(expression)

    if UNKNOWN in expression:
        return False
    try:
        text = re.sub(r"[^\s()]+", truth, " ".join(expression.split())) or "True"
        return value(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
