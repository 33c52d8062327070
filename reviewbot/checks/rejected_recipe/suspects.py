"""The changed files that may hold a recipe or a check, judged by their text."""

import re
from contextlib import suppress
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.impact.texts import texts_of
from reviewbot.lang.commands.kinds import kind_of
from reviewbot.lang.layout import is_example, is_prose, is_test_code
from reviewbot.repo.change import FileChange
from reviewbot.rule import Context

_PASSES_VALUES = re.compile(r"\s--[a-z]|\s[+~]*[a-z_][\w.]*=")
_STARTS_PROGRAM = re.compile(r"\.py\b| -m |--config|(?m:^\s*--[a-z][\w-]+:)")
_ALTERS_COMMAND = re.compile(r"--[a-z]|[\w}]=|\.py\b| -m ")
_QUOTED_FLAG = re.compile(r"""(?m)^(?!.*(add_argument|option)\().*["']--[a-z][\w-]+[ =]""")
_MANY_FLAGS = 5
_IS_TEST = re.compile(r"(?m)^\s*(assert|raise|if|elif|and|or|not)\b")
_QUOTED_WORD = re.compile(r"""["']([\w.-]+)["']""")
_IN_A_CONSTANT = re.compile(r" in _?[A-Z][A-Z_]+\b")
_HAS_CHECK = re.compile(r"\b(assert|raise) |parser\.error")


class Suspects(NamedTuple):
    launchers: list[str]  # that may pass other values now
    configs: list[FileChange]
    checks: list[FileChange]  # that may test other things now


def suspects_of(context: Context) -> Suspects:
    found = Suspects([], [], [])
    for file in context.change.files:
        if file.new_file and file.old != file.new and (kind := kind_of(context.head, file.path)):
            with suppress(Unreadable):  # other rules admit a file that is no text
                _sort(context, file, kind, found)
    return found


def _sort(context: Context, file: FileChange, kind: str, found: Suspects) -> None:
    path, texts = file.path, texts_of(context.change, file)
    if kind == "python":
        if _QUOTED_FLAG.search(texts.edited) and texts.after.count('"--') >= _MANY_FLAGS:
            found.launchers.append(path)
        is_library = not is_test_code(path) and ("__main__" in texts.after or not is_example(path))
        lost = {*_QUOTED_WORD.findall(texts.removed)} - {*_QUOTED_WORD.findall(texts.added)}
        is_altered = _IS_TEST.search(texts.added) or (lost and _IN_A_CONSTANT.search(texts.after))
        if is_library and is_altered and _HAS_CHECK.search(texts.after):
            found.checks.append(file)
        return
    is_launcher = _STARTS_PROGRAM.search(texts.after) and _PASSES_VALUES.search(texts.after)
    if is_launcher and _ALTERS_COMMAND.search(texts.edited):
        found.launchers.append(path)
    if kind == "yaml" and not is_prose(path) and "/." not in f"/{path}":
        found.configs.append(file)
