"""Expand words and decide conditions, as far as the script and the tree allow."""

import glob
import operator
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from reviewbot.lang.shell.state import ROOT, State, in_repository
from reviewbot.lang.shell.syntax import Block, Literal, Parameter, Substitution, Word
from reviewbot.lang.shell.text import (
    UNKNOWN,
    assumed,
    cut,
    either,
    is_assumed,
    items,
    join,
    marks_of,
    placed,
    split,
    unknown,
)
from reviewbot.repo.snapshot import Snapshot

_MAX_VALUE = 20_000  # a script can double a string on every line
_MAX_ITEMS = 2_000
_MAX_PATTERN = 1_000  # compiling one takes quadratic time
_COMPARISONS = {
    f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}


@dataclass
class Expander:
    snapshot: Snapshot
    state: State
    output_of: Callable[[Block], str]
    spend: Callable[[int], None]  # from the tracer's budget
    admit: Callable[[str], None]  # why a value is given up
    trusts_defaults: bool

    def text(self, word: Word) -> str:
        """The word as an assignment takes it: neither split nor matched against files."""
        text = join(join(self._values(part), " ") for part in word)
        if len(text) <= _MAX_VALUE:
            return text
        # A long here-document is written out, and has not exploded.
        if sum(len(part.text) for part in word if isinstance(part, Literal)) < len(text) / 2:
            self.admit(f"a shell value expands to over {_MAX_VALUE:,} characters")
        return UNKNOWN

    def pattern(self, word: Word) -> str:
        pattern = "".join((glob.escape if p.quoted else str)(self.text((p,))) for p in word)
        self.spend(20 * len(pattern))
        return pattern if len(pattern) <= _MAX_PATTERN else UNKNOWN

    def fields(self, words: Sequence[Word]) -> list[str]:
        fields = [field for word in words for field in self._fields(word)]
        too_large = len(fields) > _MAX_ITEMS or any(len(field) > _MAX_VALUE for field in fields)
        return [UNKNOWN] if too_large else fields

    def _fields(self, word: Word) -> list[str]:
        pieces: list[list[str]] = []
        is_open = is_pattern = False
        for part in word:
            values = self._values(part)
            if not (part.quoted or isinstance(part, Literal)):
                joined = join(values, " ")
                is_open &= not joined[:1].isspace()
                values = list(split(joined))
                closes = joined[-1:].isspace()
            else:
                closes = False
            self.spend(40 * len(values))
            for index, value in enumerate(values):
                if is_open and not index:
                    pieces[-1].append(value)
                else:
                    pieces.append([value])
                is_open = True
                is_pattern |= not part.quoted and glob.has_magic(value)
            is_open &= not closes
        fields: list[str] = list(map(join, pieces))
        return [name for f in fields for name in self._matches(f)] if is_pattern else fields

    def _matches(self, pattern: str) -> list[str]:
        inside = in_repository(self.state.absolute(pattern))
        if inside is None or not glob.has_magic(pattern):
            return [pattern]
        if len(pattern) > _MAX_PATTERN:
            return [UNKNOWN]
        self.spend(20 * len(pattern) + len(self.snapshot.entries) // 4)
        wanted, prefix = inside.split("/"), inside.partition("*")[0].partition("?")[0]
        prefix = prefix.partition("[")[0]
        found = sorted(
            f"{ROOT}/{path}"
            for path in (*self.snapshot.entries, *self.snapshot.folders)
            if path.startswith(prefix)
            and path.count("/") == len(wanted) - 1
            and all(map(fnmatchcase, path.split("/"), wanted))
        )
        if not pattern.startswith("/"):
            found = [posixpath.relpath(path, self.state.directory) for path in found]
        sites = [site for _, site, _ in marks_of(pattern)]
        return [placed(path, sites[-1]) if sites else path for path in found] or [pattern]

    def _values(self, part: Literal | Parameter | Substitution) -> list[str]:
        values = self._expanded(part)
        self.spend(10 + sum(1 + len(value) + 20 * len(marks_of(value)) for value in values))
        if isinstance(part, Literal) or part.site is None:
            return values
        if isinstance(part, Parameter) and values == [UNKNOWN]:
            return [unknown(part.site, part.name + (f"[{part.index}]" if part.index else ""))]
        return [placed(value, part.site) for value in values]

    def _expanded(self, part: Literal | Parameter | Substitution) -> list[str]:
        if isinstance(part, Literal):
            return [part.text]
        if isinstance(part, Substitution):
            return [self.output_of(part.body)]
        values, operation = self._lookup(part), part.operator.removeprefix(":")
        if operation in ("-", "=", "+"):
            # A variable that nothing in view sets is taken to be unset, so its default holds.
            is_set = any(values or ()) if ":" in part.operator else bool(values)
            if operation == "+" and values is None and not self.trusts_defaults:
                return items(either(self.fields([part.operand]), ()))
            if operation == "+":
                return self.fields([part.operand]) if is_set else [""] * (part.index is None)
            if not is_set:
                default = self.text(part.operand)
                values = [default if self.trusts_defaults else assumed(default)]
                if operation == "=":
                    self.state.variables[part.name] = tuple(values)
        if values is None:
            return [UNKNOWN]
        if operation == "length":
            is_counted = part.index in ("@", "*") and UNKNOWN not in "".join(values)
            return [str(len(values)) if is_counted else UNKNOWN]
        if operation[:1] in ("#", "%"):
            self.spend(sum(len(value) * (10 + len(value) // 10) for value in values))
            return [_strip(value, operation, self.pattern(part.operand)) for value in values]
        return values

    def _lookup(self, part: Parameter) -> list[str] | None:
        state, name = self.state, part.name
        is_counted = UNKNOWN not in "".join(state.arguments)
        if name in ("@", "*"):
            return items(state.arguments) if name == "@" else [join(state.arguments, " ")]
        if name == "#":
            return [str(len(state.arguments)) if is_counted else UNKNOWN]
        if name.isdecimal() and len(name) < 4:
            before = (state.script, *state.arguments)[: int(name) + 1]
            if UNKNOWN in "".join(before[1:-1]):  # an unknown word may have been several
                return [UNKNOWN]
            return [before[-1] if len(before) > int(name) else "" if is_counted else UNKNOWN]
        special = {"PWD": state.directory, "BASH_SOURCE": state.source, "": UNKNOWN}
        values = (special[name],) if name in special else state.variables.get(name)
        if values is None:
            return None
        if part.index == "@":
            return items(values)
        if part.index == "*":
            return [join(values, " ")]
        return list(values[:1] or [""]) if part.index in (None, "0") else [UNKNOWN]

    def holds(self, words: Sequence[Word]) -> bool | None:
        """The truth of `[[ words ]]`, `[ words ]` or `test words`; None if it is not known."""
        texts = [self.text(word) for word in words]
        for connectives, decisive in ((("||", "-o"), True), (("&&", "-a"), False)):
            at = next((i for i, text in enumerate(texts) if i and text in connectives), None)
            if at is not None:
                if any(text.startswith("(") for text in texts):
                    return None
                sides = {self.holds(words[:at]), self.holds(words[at + 1 :])}
                return decisive if decisive in sides else None if None in sides else not decisive
        if texts[:1] == ["!"]:
            truth = self.holds(words[1:])
            return None if truth is None else not truth
        if UNKNOWN in "".join(texts) or any(map(is_assumed, texts)):
            return None
        match texts:
            case [text] | ["-n", text]:
                return bool(text)
            case ["-z", text]:
                return not text
            case ["-e" | "-d" | "-f" as kind, text]:
                # What the tree lacks may still be made by the time that the script runs.
                path = in_repository(self.state.absolute(text))
                is_folder, is_file = path in self.snapshot.folders, path in self.snapshot.entries
                return (is_folder and kind != "-f") or (is_file and kind != "-d") or None
            case [text, "=" | "==" | "!=" as sign, _]:
                pattern = self.pattern(words[2])
                return None if UNKNOWN in pattern else fnmatchcase(text, pattern) == (sign != "!=")
            case [left, sign, right] if sign in _COMPARISONS and _is_number(left, right):
                return bool(_COMPARISONS[sign](int(left), int(right)))
        return None


def printed_by(argv: Sequence[str], state: State) -> str:
    """The output of the commands with which scripts find their own place."""
    operands = [word for word in argv[1:] if not word.startswith("-")]
    match [argv[0], *operands]:
        case ["echo", *_]:
            return join(argv[2:] if argv[1:2] in (["-n"], ["-e"]) else argv[1:], " ")
        case ["pwd"]:
            return state.directory
        case ["git", "rev-parse"] if "--show-toplevel" in argv:
            is_outside = UNKNOWN not in state.directory and in_repository(state.directory) is None
            return UNKNOWN if is_outside else ROOT
        case ["git", folder, "rev-parse"] if "--show-toplevel" in argv and argv[1] == "-C":
            return UNKNOWN if in_repository(state.absolute(folder)) is None else ROOT
        case ["dirname", path] if UNKNOWN not in path:
            return posixpath.dirname(path.rstrip("/")) or "."
        case ["basename", path] if UNKNOWN not in path:
            return posixpath.basename(path.rstrip("/"))
        case ["basename", path, suffix] if UNKNOWN not in path + suffix and len(argv) == 3:
            return posixpath.basename(path.rstrip("/")).removesuffix(suffix)
        case ["realpath", path] if not any(word.startswith("--relative") for word in argv):
            return state.absolute(path)
        case ["readlink", path] if not {"-f", "-e", "-m"}.isdisjoint(argv):
            return state.absolute(path)
    return UNKNOWN


def after_sed(argv: Sequence[str], text: str) -> str:
    """What `sed` makes of text that is piped in, where it only replaces one plain string."""
    found = len(argv) == 2 and re.fullmatch(r"s([#|/@,:])([\w/-]+?)\1([\w./-]*?)\1(g?)", argv[1])
    if not found or UNKNOWN in text or len(text) > _MAX_PATTERN or len(argv[1]) > 200:
        return UNKNOWN
    return text.replace(found[2], found[3], -1 if found[4] else 1)


def _is_number(*texts: str) -> bool:
    return all(text.isdecimal() and len(text) < 20 for text in texts)


def _strip(value: str, operation: str, pattern: str) -> str:
    if UNKNOWN in value + pattern:
        return UNKNOWN
    sizes = range(len(value) + 1)
    for size in reversed(sizes) if len(operation) == 2 else sizes:
        if operation[0] == "#" and fnmatchcase(value[:size], pattern):
            return cut(value, size)
        if operation[0] == "%" and fnmatchcase(value[len(value) - size :], pattern):
            return cut(value, 0, len(value) - size)
    return value
