"""The paths and modules that commands run or are given."""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise

from reviewbot.checks.missing_path.mention import Footing, Mention, Use, module, unplaced
from reviewbot.checks.missing_path.spelling import SOURCES
from reviewbot.lang.commands.entry import import_path, program_of
from reviewbot.lang.commands.read import Found, commands
from reviewbot.lang.layout import SHELL_SUFFIXES
from reviewbot.lang.shell.command import Command
from reviewbot.lang.shell.state import ROOT
from reviewbot.lang.shell.text import UNKNOWN, Site, Text, cut
from reviewbot.repo.snapshot import Snapshot

# Their operands are text, patterns, outputs or in another tree.
_TAKES_NO_INPUT = re.compile(
    r"echo|printf|rm|rmdir|mkdir|touch|tee|git|gh|e?grep|rg|find|ls|sed|awk|jq|yq|curl|wget|ln|tar"
    r"|ssh|scp|rsync|pkill|pgrep|hf|huggingface-cli|vim?|nano|code"
)
_NO_INPUT = re.compile(
    r"(?i)-[ok]$|(.*[^a-z])?(out|save|dump|dest|log|cache|export|report|junit|cov"
    r"|ignore|exclude|omit|deselect)"
)
_NEEDED = re.compile(r"-[rc]|--requirements?|--(config|cfg)([-_](file|path))?")
_PATH = re.compile(r"[\w./+@-]*\w/?")
DOTTED = re.compile(r"([A-Za-z_]\w*(?:\.\w+)+)(?::\w+)?")
_FIXES_ITS_FOLDER = re.compile(r"\.git(hub/workflows/|lab).*\.ya?ml|Makefile|(.*/)?tox\.ini")
_FINDS_ITSELF = re.compile(r"dirname|BASH_SOURCE|\$\{0%|show-toplevel")
# Following a Python file's strings is dear, and few hold a command that names a path.
_IN_PYTHON = re.compile(
    r"\b(python3?|(?<!\.)(ba)?sh|torchrun|deepspeed|uv run|pytest) .{0,300}(\.py|\.sh|-m )"
    r"""|sys\.executable|["'](python3?|bash|torchrun|uv)["'],"""
    r"|(?<![\w-])--[\w-]+[ =][\w{}-]+[/.][\w/.-]{1,200}[/.]\w"
)


def commands_of(snapshot: Snapshot, path: str) -> Found:
    if path.endswith(".py") and not _IN_PYTHON.search(snapshot.text(path)):
        return Found()
    return commands(snapshot, path)


def command_mentions(snapshot: Snapshot, path: str) -> Iterator[Mention]:
    is_fixed = bool(_FIXES_ITS_FOLDER.fullmatch(path))
    finds_itself = path.endswith(SHELL_SUFFIXES) and _FINDS_ITSELF.search(snapshot.text(path))
    for command in commands_of(snapshot, path).commands:
        folder, moved_by = command.directory, command.moved_by
        footing: Footing = "fixed" if is_fixed or (finds_itself and moved_by) else "guessed"
        if folder and moved_by and not snapshot.exists(folder):  # as by `working-directory`
            found = [Mention(moved_by, folder, (folder,), "enters", footing)]
        else:
            found = [
                each._replace(
                    is_sure=not (command.is_example or word.is_assumed),
                    command=command.site,
                    # A word from a sourced file may be right for that file's other users.
                    site=each.site if each.site.path == path else command.site,
                )
                for word, use in _uses(command)
                if (each := _mention(snapshot, command, word, use, footing))
            ]
        # The first use of a word is the surest: a script is run, and not only passed to `bash`.
        firsts = {(each.site, each.written): each for each in reversed(found)}
        yield from (each for each in firsts.values() if each.site.path == path)


def _uses(command: Command) -> Iterator[tuple[Text, Use]]:
    name, arguments, is_module = program_of(command)
    program = posixpath.basename(name)
    operands = [
        word
        for before, word in pairwise((name, *arguments))
        if word[:1] != "-" and not re.fullmatch(r"[-+]\w*o", before)
    ]
    if _TAKES_NO_INPUT.fullmatch(program):
        return
    if program in ("cd", "pushd"):
        yield from ((word, "enters") for word in operands[:1])
    elif program in ("cp", "mv"):
        yield from ((word, "copies") for word in operands[:-1])
        return
    elif program in ("bash", "sh", "zsh", "source", "."):
        yield from ((word, "runs") for word in operands[:1])
    elif name is not command.words[0]:
        if is_module or "." in name:
            yield name, "runs"
    elif "/" in name:
        # A list of paths in Python looks just like this.
        yield name, "names" if command.site.path.endswith(".py") else "runs"
    for before, word in pairwise((name, *arguments)):
        option: str = before if before[:1] == "-" and "=" not in before else ""
        if "=" in word:
            option = word.partition("=")[0]
            word = cut(word, len(option) + 1)
        elif program == "pytest" and not re.fullmatch(r"-[mkpWon]|--.*", option):
            yield cut(word, 0, len(word.partition("::")[0])), "needs"
            continue
        if not _NO_INPUT.match(option):
            yield word, "needs" if _NEEDED.fullmatch(option) and "." in word else "passes"


def _mention(
    snapshot: Snapshot, command: Command, word: Text, use: Use, footing: Footing
) -> Mention | None:
    if not (word := word.if_passed) or word[0] == "-":
        return None
    site = word.site_at(-1) if word.marks else command.site
    if command.is_module and word == command.argv[0]:
        return _module(snapshot, command, site, word, use)
    written = word.rpartition(UNKNOWN)[2].removeprefix(f"{ROOT}/")
    if use == "passes" and "/" not in written and not written.endswith((*SOURCES, ".json")):
        return _module(snapshot, command, site, word, use) if word.count(".") > 1 else None
    if not _PATH.fullmatch(written) or (UNKNOWN in word and written[0] != "/"):
        return None
    if not (places := tuple(command.paths(word))):
        return unplaced(snapshot, site, written, use)
    if word.startswith(ROOT):
        # It may rest on `$PWD`, which is a guess.
        return Mention(site, places[0], places, use, footing)
    if use == "passes":  # a program may look for it anywhere
        footing = "guessed"
    start = command.directory if footing == "fixed" else None
    return Mention(site, written, places, use, footing, start, moved_by=command.moved_by)


def _module(
    snapshot: Snapshot, command: Command, site: Site, word: str, use: Use
) -> Mention | None:
    found = DOTTED.fullmatch(word)
    if not (found or word.isidentifier()):
        return None
    return module(snapshot, site, found[1] if found else word, import_path(snapshot, command), use)
