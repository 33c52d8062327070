"""What the parsers that a change edits took at the base, and no longer take."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse

from reviewbot.checks.unknown_flag.suspects import Suspects
from reviewbot.lang.commands.kinds import pathspecs
from reviewbot.lang.commands.parsers import declared_in
from reviewbot.lang.commands.parsers.model import Flag, Parser
from reviewbot.lang.layout import is_test_code, is_test_module
from reviewbot.lang.python.arguments import arguments
from reviewbot.lang.python.module import read_module
from reviewbot.lang.python.skim import derived_names
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

_MAKES_FLAGS = re.compile("add_argument|ArgumentParser|TrlParser")
_READS_ANNOTATIONS = re.compile(r"(?:import|from) (?:typer|tyro|fire|draccus|jsonargparse)\b")
_LENIENT = "parse_known_args"
_MAX_GENERATIONS = 3


@dataclass
class Loss:
    """Of the flags that one file declares."""

    path: str
    old_path: str
    old: Parser
    new: Parser
    is_program: bool  # it runs as a script, so its flags are seldom anyone else's
    became_strict: bool

    @cached_property
    def names(self) -> dict[str, Flag]:
        """With the abbreviations that have stopped working."""
        old, new = ({n for flag in side.flags for n in flag.names} for side in (self.old, self.new))
        cuts = (name[: end.start()] for name in old ^ new for end in re.finditer("[-_]", name))
        every = {*old, *(name for name in cuts if len(name) > 3)}
        return {
            name: was[0]
            for name in sorted(every - new)
            if name.startswith("--")
            and (name in old or len(self.old.matches(name)) == 1)
            and (was := self.old.matches(name))
            and len(self.new.matches(name)) != 1
            and not self.new.named(name)
        }

    @cached_property
    def narrowed(self) -> dict[str, set[str]]:
        """The values that each flag has lost. "" stands for any, where it had no choices."""
        names = {name for flag in self.new.flags if flag.choices for name in flag.names}
        sides = (
            (name, self.old.choices(name), self.new.choices(name))
            for name in names
            if self.old.named(name)
        )
        return {name: lost for name, old, new in sides if new and (lost := (old or {""}) - new)}

    @cached_property
    def dests(self) -> dict[str, Flag]:
        kept = self.new.dests
        lost = (flag for flag in self.old.flags if flag.dest not in kept and self.owns(flag))
        return {flag.dest: flag for flag in lost if flag.dest}

    def owns(self, flag: Flag) -> bool:
        """A file that only stops calling another's parser has taken no flag from anyone else."""
        is_generated = flag.is_guessed and flag.site.path in self._dataclass_files
        return is_generated or flag.site.path == self.old_path

    @cached_property
    def _dataclass_files(self) -> set[str]:
        return {flag.site.path for flag in self.new.flags if flag.is_guessed}

    @cached_property
    def is_stricter(self) -> bool:
        """Whether it may refuse a command that holds none of those flags."""
        was = {name for flag in self.old.flags if flag.is_required for name in flag.names}
        required = (flag for flag in self.new.flags if flag.is_required)
        return self.became_strict or any(was.isdisjoint(flag.names) for flag in required)


def losses_of(context: Context, suspects: Suspects) -> list[Loss]:
    base, head = context.base, context.head
    paths = [*(file.path for file in suspects.parsers), *_generators(context, suspects)]
    found = []
    for path in dict.fromkeys(paths):
        if old_path := context.change.base_path(path):
            with context.reading():
                old, new = declared_in(base, old_path), declared_in(head, path)
                became_strict = _LENIENT in base.text(old_path) and _LENIENT not in head.text(path)
                became_strict |= old.abbreviates and not new.abbreviates
                found.append(Loss(path, old_path, old, new, is_script(head, path), became_strict))
    return found


def is_script(snapshot: Snapshot, path: str) -> bool:
    return bool(re.search(r"__main__|\n\w+ = \w+\.parse_", snapshot.text(path)))


def has_moved(context: Context, loss: Loss, flag: Flag) -> bool:
    """Whether a dependency seems to declare it now: the change leaves all its readers alone."""
    if not (loss.new.has_unseen and flag.dest) or flag.dest in loss.new.dests:
        return False
    before, after = (side.derive(_reads, flag.dest) for side in (context.base, context.head))
    return 0 < before <= after


def is_gone(context: Context, name: str, losses: Sequence[Loss]) -> bool:
    """Whether the change removes a flag, and does not hand it to other code."""
    loss = next((each for each in losses if name in each.names), None)
    if not loss or any(each.new.named(name) and not each.old.named(name) for each in losses):
        return False
    new_files = (file.path for file in context.change.changed(".py") if not file.old_file)
    texts = (context.head.text(path) for path in (loss.path, *new_files) if not is_test_code(path))
    quoted = re.compile(rf"""["']{re.escape(name)}["']""")
    is_handled = any(quoted.search(text) for text in texts if "add_argument" in text)
    return not is_handled and not has_moved(context, loss, loss.names[name])


def is_declared(snapshot: Snapshot, name: str) -> bool:
    """Whether any program of the tree seems to have a flag, or an attribute, of that name."""
    return snapshot.derive(_is_declared, name)


def _is_declared(snapshot: Snapshot, name: str) -> bool:
    field = name.lstrip("-").replace("-", "_")
    flag = name if name.startswith("-") else f"--{name.replace('_', '-')}"
    # In a `case` of a script, by click, or by a library that reads annotations.
    otherwise = re.compile(
        rf"""(?m)^[\s\w|(-]*{re.escape(flag)}(=\*)?[|)]|[Oo]ption\(\s*["']{re.escape(flag)}["'/]"""
    )
    annotated = re.compile(rf"(?<![\w.]){re.escape(field)}: ")
    for path in search(snapshot, {name, field, flag, f"--{field}"}, ["*.py", "*.sh"]).paths:
        text = "" if is_test_module(path) else snapshot.text(path)
        if otherwise.search(text) or (_READS_ANNOTATIONS.search(text) and annotated.search(text)):
            return True
        declared = (
            arguments(read_module(snapshot, path))
            if path.endswith(".py") and "add_argument" in text
            else ()
        )
        if any(name in (each.dest, *each.flags) for each in declared):
            return True
    return False


def _reads(snapshot: Snapshot, dest: str) -> int:
    hits = search(snapshot, [f"args.{dest}"], ["*.py"]).of(f"args.{dest}")
    return sum(len(lines) for path, lines in hits.items() if not is_test_code(path))


def _generators(context: Context, suspects: Suspects) -> Iterator[str]:
    """The files that may make flags from an edited dataclass, if anything still spells those."""
    head = context.head
    names = {name for each in suspects.fields.values() for name in each}
    # A field may lie any number of classes below the one that tyro is given.
    yield from filterfalse(
        is_test_code, search(head, ["tyro.cli"], ["*.py"]).paths if names else ()
    )
    if not names or not search(head, set(_spellings(names)), pathspecs(head)).paths:
        return
    classes = {
        n for f in suspects.fields for n in re.findall(r"(?m)^class (\w+)", head.text(f.path))
    }
    pending = set(classes)
    for _ in range(_MAX_GENERATIONS):
        paths = search(head, pending, ["*.py"]).paths if pending else []
        for path in (each for each in paths if not is_test_code(each)):
            given = rf"[(,\[]\s*(?:{'|'.join(pending)})\s*[,)\]]"  # to something
            if _MAKES_FLAGS.search(text := head.text(path)) and re.search(given, text):
                yield path
        heirs = {new for path in paths for _, new in derived_names(head.text(path), pending)}
        pending = heirs - classes
        classes |= heirs


def _spellings(names: Iterable[str]) -> Iterator[str]:
    for name in names:
        dashed = name.replace("_", "-")
        if name.startswith("--"):
            yield name
        else:
            yield from (f"--{name}", f"--{dashed}", f"--no-{dashed}", f"--no_{name}")
            yield from (f"--disable-{dashed}", f"args.{name}")
