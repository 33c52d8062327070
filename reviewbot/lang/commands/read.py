"""Which commands does this file hold?"""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from reviewbot.errors import PastLimit, TooLongToFollow, Unreadable
from reviewbot.lang.commands.dockerfile import dockerfile_snippets
from reviewbot.lang.commands.kinds import Kind, kind_of
from reviewbot.lang.commands.loose import as_value, leftovers, spelled
from reviewbot.lang.commands.pages import markdown_texts, rest_texts, without_comments
from reviewbot.lang.commands.yaml_files import gitlab_snippets, is_gitlab, yaml_texts
from reviewbot.lang.data.manifests import projects
from reviewbot.lang.locations import folders_above
from reviewbot.lang.shell.command import Command
from reviewbot.lang.shell.embedded import Snippet, snippets
from reviewbot.lang.shell.state import ROOT, State
from reviewbot.lang.shell.text import UNKNOWN, Site, Text
from reviewbot.lang.shell.trace import Tracer, is_script
from reviewbot.repo.snapshot import Snapshot

_NEEDS_ITS_FOLDER = re.compile(r"""(?<!\S)(?:cd|pushd|source|\.) +["']?[\w.]""")


@dataclass
class Found:
    commands: list[Command] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)  # the file, or a part of it


def commands(snapshot: Snapshot, path: str) -> Found:
    """All that may run, whatever its caller sets. Shared between rules: do not change it."""
    return snapshot.derive(_commands, path)


def _commands(snapshot: Snapshot, path: str) -> Found:
    tracer = Tracer(snapshot, trusts_defaults=False)
    found = _Reader(tracer, path).read()
    if tracer.entered and any(isinstance(each, TooLongToFollow) for each in found.unreadable):
        # Its own commands can still be had, without those of the scripts that it starts.
        return _Reader(Tracer(snapshot, lambda _: False, trusts_defaults=False), path).read()
    return found


def started(snapshot: Snapshot, path: str, follows: Callable[[str], bool], image: State) -> Found:
    """Only what runs when the file is started with no arguments. The rest is as for `Tracer`."""
    return _Reader(Tracer(snapshot, follows, image=image), path).read()


class _Reader:
    def __init__(self, tracer: Tracer, path: str) -> None:
        self.snapshot, self.path, self.tracer = tracer.snapshot, path, tracer
        self.is_open = not tracer.trusts_defaults  # to whatever a caller may pass or call
        self.found = Found()
        self.is_example = False
        above = list(folders_above(path))
        own = [folder for folder in above if folder and folder in projects(self.snapshot)]
        self.folders = list(dict.fromkeys([*own, "", *above]))

    def read(self) -> Found:
        try:
            self.read_as(kind_of(self.snapshot, self.path))
            if self.is_open:
                self.read_leftovers()
        except Unreadable as error:
            self.found.unreadable.append(error)
        self.found.unreadable += (TooLongToFollow(self.path, each) for each in self.tracer.gaps)
        return self.found

    def read_as(self, kind: Kind | None) -> None:
        snapshot, path = self.snapshot, self.path
        if kind == "script" and (path.endswith(".env") or is_script(snapshot, path)):
            self.follow(snapshot.text(path), is_file=True)
        elif kind == "tasks":
            self.follow_snippets(snippets(snapshot, path))
        elif kind == "dockerfile":
            self.follow_snippets(dockerfile_snippets(snapshot, path))
        elif kind == "yaml" and is_gitlab(path):
            self.follow_snippets(gitlab_snippets(snapshot, path))
        elif kind == "yaml":
            self.follow_guesses(yaml_texts(snapshot, path))
        elif kind in ("markdown", "rest"):
            self.is_example = True
            texts = markdown_texts if kind == "markdown" else rest_texts
            self.follow_guesses(texts(path, without_comments(snapshot.text(path)).split("\n")))
        elif kind == "python":
            from reviewbot.lang.commands.python_files import python_texts

            for text, self.is_example in python_texts(snapshot, path):
                self.follow_guesses([text])
            self.is_example = False

    def read_leftovers(self) -> None:
        """Variables that hold a command or flags for another file, as in `CMD=... sbatch job`."""
        used = (each for each in self.found.commands if each.argv[0] not in ("echo", "printf"))
        seen = spelled(word for command in used for word in command.words)
        values = [as_value(each, Site(self.path, 1)) for each in self.tracer.assigned]
        own = [text for _, text in leftovers(values, seen) if text.site.path == self.path]
        self.follow_guesses(reversed(own))

    def follow_snippets(self, each_one: Iterable[Snippet]) -> None:
        for text, line, state in each_one:
            try:
                self.found.commands += self._trace(text, line, state)
            except PastLimit:
                raise
            except Unreadable as error:
                self.found.unreadable.append(error)

    def follow_guesses(self, texts: Iterable[Text]) -> None:
        for text in texts:
            try:
                self.follow(text)
            except PastLimit:
                raise
            except Unreadable:  # then it was no shell text after all
                continue

    def follow(self, text: str, *, is_file: bool = False) -> None:
        """From the likeliest folder in which its `cd` and `source` find what they name."""
        own = f"{ROOT}/{self.path}" if is_file else UNKNOWN
        line = text.site.line if isinstance(text, Text) and text.marks else 1
        starts = self.folders if _NEEDS_ITS_FOLDER.search(text) else self.folders[:1]
        attempts = []
        for folder in starts:
            state = State(posixpath.join(ROOT, folder).rstrip("/"), script=own, source=own)
            state.arguments = (UNKNOWN,) * self.is_open
            found = self._trace(text, line, state) + (self._uncalled(state) if self.is_open else [])
            attempts.append((sum(not each.folders for each in found), folder, found))
            if not attempts[-1][0]:
                break
        _, start, found = min(attempts, key=lambda attempt: attempt[0])
        guesses = tuple(dict.fromkeys([start, *self.folders]))
        for each in found:
            folders = guesses if each.folders and not each.moved_by else each.folders
            self.found.commands.append(replace(each, folders=folders, is_example=self.is_example))
        if self.is_example:  # a reader may stay there for the next block
            self.folders += sorted({f for each in found for f in each.folders} - {*self.folders})

    def _uncalled(self, state: State) -> list[Command]:
        """Functions that another file may call, or that `"$@"` picks."""
        found = []
        for name, (path, _, _) in list(state.functions.items()):
            if path == self.path and name not in self.tracer.called:
                found += self._trace(f"{name} {UNKNOWN}", 1, replace(state.copy(), is_live=True))
        return found

    def _trace(self, text: str, line: int, state: State) -> list[Command]:
        self.tracer.commands = []
        self.tracer.text(self.path, text, line, state)
        return self.tracer.commands
