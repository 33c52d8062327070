"""The changed files that may concern an override, judged by their text."""

import re
from contextlib import suppress
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.impact.texts import texts_of
from reviewbot.lang.commands.kinds import kind_of
from reviewbot.lang.data.recipes import YAML_SUFFIXES
from reviewbot.lang.layout import is_test_module
from reviewbot.repo.change import FileChange
from reviewbot.rule import Context

# In Python, only what stands around it tells an undotted override from a keyword argument.
_OVERRIDE = re.compile(
    r"""(?m)(?<![^\s"'])[+~]*[a-z_]\w*[./@][\w./@]+=(?!=)|[ "']~[a-z]|--config[-_]name| -cn\b"""
    r"|(?:(?:\.py|-m)(?: .{0,500})? |\\\n\s*)[+~]*[a-z_]\w*=|^[ \t]+[+~]*[a-z_]\w*=\S.*\\$"
)
_ALTERS_COMMAND = re.compile(r"[\w}]=|[ \"']~\w|--config|\.ya?ml\b|\.py\b| -(m|cn|cp) ")
STARTS_PROGRAM = re.compile(r"""\.(py|sh)(?![^"'\s])|-m["' ]|--config""")
_ALTERS_LOADING = re.compile(r"hydra|config_(name|path|dir)|\.ya?ml[\"']|sys\.argv|overrides\(")
_KEY = re.compile(r"(?m)^\s*(?:[\w\"'.-]+:|- .*|defaults:.*|#\s*@package.*)|[{&*].*")
_FIELD = re.compile(r"(?m)^    (\w+): .*(?<!,)$")


class Suspects(NamedTuple):
    callers: list[str]  # that may hold other overrides now
    configs: list[FileChange]  # that may have other keys, or are gone
    loaders: list[str]  # programs that may load another config
    fields: set[str]  # that a class has lost


def suspects_of(context: Context) -> Suspects:
    found = Suspects([], [], [], set())
    for file in context.change.files:
        if file.path.endswith(YAML_SUFFIXES) or kind_of(context.head, file.path):
            with suppress(Unreadable):  # other rules admit a file that is no text
                _sort(context, file, found)
    return found


def _sort(context: Context, file: FileChange, found: Suspects) -> None:
    texts = texts_of(context.change, file)
    is_python = file.path.endswith(".py")
    alters = _OVERRIDE if is_python else _ALTERS_COMMAND
    if alters.search(texts.edited) and all(
        each.search(texts.after) for each in (STARTS_PROGRAM, _OVERRIDE)
    ):
        found.callers.append(file.path)
    if not file.old_file or "/." in f"/{file.path}" or is_test_module(file.path):
        return
    if file.path.endswith(YAML_SUFFIXES):
        if file.old_file != file.new_file or _KEY.findall(texts.before) != _KEY.findall(
            texts.after
        ):
            found.configs.append(file)
    elif is_python:
        rereads = texts.edited if file.old_file == file.new_file else texts.after
        if "__main__" in texts.after and _ALTERS_LOADING.search(rereads):
            found.loaders.append(file.path)
        if "dataclass" in texts.before or "BaseModel" in texts.before:
            kept = _FIELD.findall(texts.added)
            found.fields.update(name for name in _FIELD.findall(texts.removed) if name not in kept)
