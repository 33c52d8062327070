"""Follow a script, and the scripts that it calls, to list the commands that it may run.

A condition that the text decides is followed one way. Any other is followed both ways, and
whatever then differs is unknown. Commands outside conditions are taken to succeed.
"""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial

from reviewbot.errors import PastLimit, TooLongToFollow, Unreadable
from reviewbot.lang.budget import Budget
from reviewbot.lang.layout import SHELL_SUFFIXES
from reviewbot.lang.shell import syntax
from reviewbot.lang.shell.command import Command
from reviewbot.lang.shell.launchers import unwrap
from reviewbot.lang.shell.parser import here_word, parse
from reviewbot.lang.shell.state import ROOT, State, in_repository
from reviewbot.lang.shell.text import UNKNOWN, Site, is_assumed, join, placed
from reviewbot.lang.shell.words import Expander, after_sed, printed_by
from reviewbot.prose import code
from reviewbot.repo.snapshot import Snapshot

_MAX_STEPS = 50_000
_MAX_WORK = 20_000_000  # few commands can still handle long values, or many variables
_MAX_DEPTH = 12
_MAX_ROUNDS = 64
_DECLARERS = ("export", "local", "declare", "readonly", "typeset")
_PROBES = ("((", "grep", "command", "which", "type", "hash", "diff", "cmp", "ls", "getopts", "read")
# Sourced from outside the tree, and known to set variables only.
_ENVIRONMENT_FILE = re.compile(r"activate|\.?env|\.?bashrc|\.?profile|conda\.sh")


@dataclass(frozen=True)
class _Frame:
    path: str
    callers: tuple[Site, ...] = ()
    depth: int = 0
    sourced: tuple[str, ...] = ()  # the files whose `source` has not returned
    in_condition: bool = False
    output: list[str] | None = None  # what a `$(...)` has printed
    # The states that left by `return`, `break` or `continue`, waiting to join again.
    left: Mapping[str, list[State]] = field(default_factory=dict)
    shadowed: dict[str, tuple[str, ...] | None] = field(default_factory=dict)  # by `local`


class Tracer:
    """`follows` picks the called scripts that are worth entering. Sourced ones always are.

    Without `trusts_defaults`, `${MODE:-a}` is still `a`, but it decides no condition. `image` has
    what is known from outside the scripts: variables, mounts, and where a container starts.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        follows: Callable[[str], bool] = lambda _: True,
        *,
        trusts_defaults: bool = True,
        image: State | None = None,
    ) -> None:
        self.snapshot = snapshot
        self.follows = follows
        self.trusts_defaults = trusts_defaults
        self.image = image or State(UNKNOWN)
        self.commands: list[Command] = []
        self.assigned: list[tuple[str, ...]] = []  # the values of variables, and here-documents
        self.called: set[str] = set()  # functions
        self.entered: set[str] = set()  # scripts that another one called or sourced
        self.gaps: set[str] = set()  # why values were given up
        self._steps = 0
        self._budget = Budget(_MAX_WORK, "its shell variables and words expand too far to follow")

    def script(self, path: str, directory: str = UNKNOWN) -> None:
        """Follow a file, started without arguments. Raises `Unreadable`."""
        own = f"{ROOT}/{path}"
        self.text(path, self.snapshot.text(path), 1, State(directory, script=own, source=own))

    def text(self, path: str, text: str, line: int, state: State) -> None:
        """Follow commands that are held in another kind of file, from that line on."""
        state.variables = self.image.variables | state.variables
        state.exported |= self.image.exported
        state.mounts = {**self.image.mounts, **state.mounts}
        try:
            self._block(parse(path, text, line), state, _Frame(path))
        except RecursionError:
            raise TooLongToFollow(path, "its shell commands nest too deeply to follow") from None
        except TooLongToFollow as error:  # the script in which the budget ends may well be short
            raise TooLongToFollow(path, error.reason) from None

    def _block(self, block: syntax.Block, state: State, frame: _Frame) -> bool | None:
        status: bool | None = True
        for node in block:
            if state.is_live:
                status = self._node(node, state, frame)
        return status

    def _node(self, node: syntax.Node, state: State, frame: _Frame) -> bool | None:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise TooLongToFollow(frame.path, f"it runs over {_MAX_STEPS:,} shell commands")
        self._budget.spend(frame.path, state.size)
        match node:
            case syntax.Simple():
                return self._simple(node, state, frame)
            case syntax.Not(command):
                status = self._node(command, state, replace(frame, in_condition=True))
                return None if status is None else not status
            case syntax.Chain(left, operator, right):
                status, goes_on = self._node(left, state, frame), operator == "&&"
                if status is not None:
                    return self._block((right,), state, frame) if status == goes_on else status
                self._branches([(right,), ()], state, frame)
            case syntax.Group(body, is_subshell=True):
                return self._block(body, state.copy(), replace(frame, left={}))
            case syntax.Group(body):
                return self._block(body, state, frame)
            case syntax.If(condition, then, otherwise):
                status = self._block(condition, state, replace(frame, in_condition=True))
                ways = [then, otherwise] if status is None else [then if status else otherwise]
                self._branches(ways, state, frame)
            case syntax.Case():
                self._branches(list(self._arms(node, state, frame)), state, frame)
            case syntax.For() | syntax.While():
                with _rejoining("break", state, frame) as inner:
                    self._loop(node, state, inner)
            case syntax.Function(name, definition):
                state.functions[name] = (frame.path, state.source, definition)
        return None

    def _branches(self, ways: Sequence[syntax.Block], state: State, frame: _Frame) -> None:
        self._budget.spend(frame.path, len(ways) * state.size)
        others = [state.copy() for _ in ways[1:]]
        for way, each in zip(ways, [state, *others], strict=True):
            self._block(way, each, frame)
        for other in others:
            state.absorb(other)

    def _arms(self, node: syntax.Case, state: State, frame: _Frame) -> Iterator[syntax.Block]:
        expand = self._expander(state, frame)
        subject = expand.text(node.subject)
        for words, body in node.arms:
            patterns = [expand.pattern(word) for word in words]
            is_known = UNKNOWN not in "".join([subject, *patterns]) and not is_assumed(subject)
            if "*" in patterns or (is_known and any(fnmatchcase(subject, p) for p in patterns)):
                yield body
                return
            if not is_known:
                yield body
        yield ()

    def _loop(self, node: syntax.For | syntax.While, state: State, frame: _Frame) -> None:
        def go_round(is_certain: bool) -> None:
            with _rejoining("continue", state, frame) as inner:
                self._branches([node.body] if is_certain else [node.body, ()], state, inner)

        if isinstance(node, syntax.For):
            items = self._expander(state, frame).fields(node.items)
            for item in items if len(items) <= _MAX_ROUNDS else [UNKNOWN]:
                state.variables[node.name] = (item,)
                go_round(UNKNOWN not in item)
            return
        for _ in range(_MAX_ROUNDS):
            before = state.copy()
            status = self._block(node.condition, state, replace(frame, in_condition=True))
            if status is not False:
                go_round(bool(status))
            if not (status and state.is_live) or state == before:  # a polling loop settles
                return
            if frame.left["break"]:  # it may have ended, so the number of rounds is not known
                go_round(False)
                return
        state.variables = dict.fromkeys(state.variables, (UNKNOWN,))

    def _expander(self, state: State, frame: _Frame) -> Expander:
        def output_of(body: syntax.Block) -> str:
            output: list[str] = []
            self._block(body, state.copy(), replace(frame, output=output, left={}))
            return UNKNOWN if len(output) > 1 else join(output)

        spend = partial(self._budget.spend, frame.path)
        return Expander(self.snapshot, state, output_of, spend, self.gaps.add, self.trusts_defaults)

    def _simple(self, node: syntax.Simple, state: State, frame: _Frame) -> bool | None:
        expand = self._expander(state, frame)
        first = node.words[0][0] if node.words else None
        if isinstance(first, syntax.Literal) and first.text in ("[[", "[", "test"):
            return expand.holds(node.words[1 : -1 if first.text == "[" else None])
        argv = expand.fields(node.words)
        is_lasting = not argv or argv[0] in _DECLARERS
        passed: dict[str, str] = {}
        for each in node.assignments:
            before = state.variables.get(each.name)
            if each.is_array:
                value = (*((before or ()) if each.appends else ()), *expand.fields(each.words))
            else:
                value = (join([*(before or ()) * each.appends, expand.text(each.words[0])]),)
            self.assigned.append(value)
            if argv[:1] == ["local"]:
                frame.shadowed.setdefault(each.name, before)
            if is_lasting:
                state.variables[each.name] = value
            passed[each.name] = join(value, " ")
            self._budget.spend(frame.path, len(passed[each.name]))
        if argv[:1] == ["export"]:
            state.exported |= {*passed, *argv[1:]}
        if is_lasting:
            return None if frame.in_condition else True
        site = Site(frame.path, node.line)
        if argv[0] in state.functions:
            self._call(argv, state, frame)
            return None
        if self._finds_nothing(argv, state):
            self._program(argv, passed, site, state, replace(frame, output=None))
        if not self._builtin(argv, site, state, frame):
            self._program(argv, passed, site, state, frame)
        if node.here and argv[0] in ("read", "cat", "bash", "sh", "sbatch"):
            self._budget.spend(frame.path, 20 * len(node.here.text))
            self.assigned.append((text := expand.text(here_word(node.here)),))
            if argv[0] == "read" and "-d" in argv:
                state.variables[argv[-1]] = (text,)
            elif argv == ["cat"] and frame.output:
                frame.output[-1] = text
        if argv[0] in ("true", ":", "false"):
            return argv[0] != "false"
        return None if frame.in_condition or argv[0] in _PROBES else True

    def _finds_nothing(self, argv: list[str], state: State) -> bool:
        """A `cd` or a `source` is listed as a command only where the tree lacks its operand."""
        if argv[0] not in ("cd", "pushd", "source", ".") or not argv[1:] or argv[1][:1] == "-":
            return False
        path = in_repository(state.absolute(argv[1]))
        return path is not None and not self.snapshot.exists(path)

    def _builtin(self, argv: list[str], site: Site, state: State, frame: _Frame) -> bool:
        operands = [word for word in argv[1:] if word == "-" or not word.startswith("-")]
        match argv[0]:
            case "cd" | "pushd":
                if argv[0] == "pushd":
                    state.pushed += ((state.directory, state.moved_by),)
                back = "".join(state.variables.get("OLDPWD", UNKNOWN))
                target = operands[0] if len(operands) == 1 else UNKNOWN
                self._move(back if target == "-" else target, site, state)
            case "popd":
                state.directory, state.moved_by = (state.pushed or [(UNKNOWN, None)])[-1]
                state.pushed = state.pushed[:-1]
            case "exit" | "return" | "break" | "continue":
                if argv[0] in frame.left:
                    frame.left[argv[0]].append(state.copy())
                state.is_live = False
            case "shift":
                count = "".join(operands) or "1"
                is_known = re.fullmatch("[0-9]{1,3}", count) and UNKNOWN not in state.arguments
                state.arguments = state.arguments[int(count) :] if is_known else (UNKNOWN,)
            case "set" if argv[1:2] == ["--"]:
                state.arguments = tuple(argv[2:])
            case "unset":
                state.variables.update(dict.fromkeys(operands, ()))
            case "read" | "mapfile" | "readarray" | "getopts":
                state.variables.update(dict.fromkeys(operands, (UNKNOWN,)))
            case "source" | "." if operands:
                self._source(argv[1], argv[2:], state, frame)
            case "eval":
                self._inline(join(argv[1:], " "), site, state, frame)
            case _:
                return False
        return True

    def _move(self, target: str, site: Site, state: State) -> None:
        state.variables["OLDPWD"] = (state.directory,)
        state.directory, state.moved_by = state.absolute(target), site
        inside = in_repository(state.directory)
        if inside is not None and inside not in self.snapshot.folders:
            state.directory = UNKNOWN  # a link, a submodule, or a folder that the script makes

    def _call(self, argv: list[str], state: State, frame: _Frame) -> None:
        path, source, body = state.functions[argv[0]]
        self.called.add(argv[0])
        if frame.depth >= _MAX_DEPTH:
            state.directory = UNKNOWN
            return
        outer = state.arguments, state.source
        state.arguments, state.source = tuple(argv[1:]), source
        own = replace(frame, path=path, depth=frame.depth + 1, shadowed={})
        with _rejoining("return", state, own) as inner:
            self._node(body, state, inner)
        state.arguments, state.source = outer
        for name, value in own.shadowed.items():
            state.variables[name] = value or (UNKNOWN,)

    def _source(self, name: str, arguments: list[str], state: State, frame: _Frame) -> None:
        path = in_repository(state.absolute(name))
        if frame.depth >= _MAX_DEPTH and path in frame.sourced:
            raise TooLongToFollow(frame.path, f"its `source` forms a cycle through {code(path)}")
        if path is None or path not in self.snapshot.entries or frame.depth >= _MAX_DEPTH:
            if not _ENVIRONMENT_FILE.fullmatch(posixpath.basename(name)):
                state.directory = UNKNOWN
            return
        self.entered.add(path)
        outer = state.arguments, state.source
        state.arguments, state.source = tuple(arguments) or state.arguments, name
        own = replace(frame, path=path, depth=frame.depth + 1, sourced=(*frame.sourced, path))
        with _rejoining("return", state, own) as inner:
            self._block(self._parsed(path), state, inner)
        state.arguments, state.source = outer

    def _parsed(self, path: str) -> syntax.Block:
        text = self.snapshot.text(path)
        self._budget.spend(path, len(text) // 10)
        return parse(path, text)

    def _inline(self, text: str, site: Site, state: State, frame: _Frame) -> None:
        if frame.depth < _MAX_DEPTH:
            self._budget.spend(site.path, 20 * len(text))
            try:
                block = parse(site.path, text, site.line)
            except Unreadable as error:
                if UNKNOWN in text and not isinstance(error, PastLimit):
                    return  # what is unknown may close a quote
                raise
            self._block(block, state, replace(frame, depth=frame.depth + 1))

    def _program(
        self, words: list[str], passed: dict[str, str], site: Site, state: State, frame: _Frame
    ) -> None:
        if frame.output and words[0] == "sed":
            frame.output[-1] = after_sed(words, frame.output[-1])
        elif frame.output is not None:
            frame.output.append(printed_by(words, state))
        whole = tuple(placed(word, site) for word in words)
        launch = unwrap(whole)
        if not (argv := tuple(launch.argv)):
            return
        inherited: dict[str, str] = {
            n: join(state.variables[n], " ") for n in state.exported if n in state.variables
        }
        environment = inherited | passed | launch.variables
        self._budget.spend(site.path, sum(20 + len(value) for value in environment.values()))
        child = State(state.directory, state.moved_by, exported=frozenset(environment))
        mounted = {folder: state.absolute(host) for folder, host in launch.mounts.items()}
        child.mounts = {**state.mounts, **mounted}
        for directory in [self.image.directory] * launch.is_contained + launch.directories:
            self._move(directory, site, child)
        inside = in_repository(child.directory)
        command = Command(
            words=whole,
            argv=argv,
            is_module=launch.is_module,
            site=site,
            folders=() if inside is None else (inside,),
            moved_by=child.moved_by,
            callers=frame.callers,
            environment=environment,
            mounts=child.mounts,
        )
        self.commands.append(command)

        child.variables = {name: (value,) for name, value in environment.items()}
        if posixpath.basename(argv[0]) in ("bash", "sh", "zsh"):
            at = 1
            while at < len(argv) and argv[at].startswith(("-", "+")):
                if re.fullmatch(r"-(?=\w*c)\w+", argv[at]) and argv[at + 1 :]:
                    child.arguments = argv[at + 3 :]
                    self._inline(argv[at + 1], site, child, replace(frame, left={}, shadowed={}))
                    return
                at += 2 if re.fullmatch(r"[-+]\w*o", argv[at]) else 1
            argv = argv[at:]
        elif "/" not in argv[0]:
            return
        path = in_repository(child.absolute(argv[0])) if argv else None
        if path and self.follows(path) and is_script(self.snapshot, path):
            child.script = child.source = argv[0]
            child.arguments = argv[1:]
            own = _Frame(path, (*frame.callers, site), frame.depth + 1)
            if frame.depth < _MAX_DEPTH and all(path != caller.path for caller in own.callers):
                self.entered.add(path)
                self._block(self._parsed(path), child, own)


def is_script(snapshot: Snapshot, path: str) -> bool:
    if path not in snapshot.entries or path in snapshot.gitlinks:
        return False
    if "." in posixpath.basename(path):
        return path.endswith(SHELL_SUFFIXES)
    return bool(re.match(rb"#!.*\b(ba|z|da)?sh\b", snapshot.read(path)))


@contextmanager
def _rejoining(keyword: str, state: State, frame: _Frame) -> Iterator[_Frame]:
    """A region at whose end the ways that left it by `keyword` come together."""
    left: list[State] = []
    yield replace(frame, left={**frame.left, keyword: left})
    for other in left:
        state.absorb(other)
