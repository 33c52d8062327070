"""The model's tools. Each only reads git objects, or does arithmetic."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import ValidationError

from reviewbot.ai.schemas import Shape, schema_of
from reviewbot.ai.searches import matches
from reviewbot.ai.trees import Side, Trees
from reviewbot.errors import ReviewError, Unreadable, is_debugging
from reviewbot.flops.counting import count_flops
from reviewbot.flops.models import built_in_configs, built_in_name
from reviewbot.lang.credentials import MASK, masked
from reviewbot.lang.data.recipes.config import load_config
from reviewbot.repo.blame import blame

RESULT_CHARACTERS = 12_000
_LINE_CHARACTERS = 2000  # in Markdown, a line is often a paragraph
_BLAME_LINES = 100


class _Tool(Shape):
    def run(self, trees: Trees) -> Iterator[str]:
        raise NotImplementedError


class Read(_Tool):
    """Read lines of a file, with their numbers, or list a folder.

    A path inside a submodule is read at the commit that the side pins.
    """

    path: str
    """From the repository's root. Empty for the root itself."""
    side: Side
    """`head` is after the change, `base` before it."""
    first_line: int
    last_line: int
    """About 250 lines fit in a result."""

    def run(self, trees: Trees) -> Iterator[str]:
        found = trees.locate(self.path, self.side)
        if found.path in found.snapshot.folders:
            prefix = found.path and f"{found.path}/"
            inside = (
                p.removeprefix(prefix) for p in found.snapshot.entries if p.startswith(prefix)
            )
            yield from sorted({"".join(path.partition("/")[:2]) for path in inside})
            return
        lines = trees.lines(found)
        yield f"{self.path} has {len(lines)} lines at the {self.side}."
        for number in range(max(self.first_line, 1), min(self.last_line, len(lines)) + 1):
            yield f"{number}\t{lines[number - 1]}"


class Search(_Tool):
    """Find the lines that hold a literal text. It is case-sensitive, and no pattern."""

    text: str
    side: Side
    within: str
    """A file or folder, or empty for everywhere but submodules. Name a submodule to search it."""

    def run(self, trees: Trees) -> Iterator[str]:
        found = trees.locate(self.within, self.side)
        return matches(trees, found, self.text, RESULT_CHARACTERS, is_name=False)


class References(_Tool):
    """Find where a name stands as a whole word. In Python, each use is given its kind."""

    name: str
    """One identifier, with no dots."""
    side: Side
    within: str
    """As for `search`."""

    def run(self, trees: Trees) -> Iterator[str]:
        found = trees.locate(self.within, self.side)
        return matches(trees, found, self.name, RESULT_CHARACTERS, is_name=True)


class Blame(_Tool):
    """Name the commit that last changed each of some lines of the base."""

    path: str
    first_line: int
    last_line: int

    def run(self, trees: Trees) -> Iterator[str]:
        found = trees.locate(self.path, "base")
        first, lines = max(self.first_line, 1), trees.lines(found)
        numbers = range(first, min(self.last_line, len(lines), first + _BLAME_LINES - 1) + 1)
        commits = blame(found.snapshot.repository, found.snapshot.tree, found.path, numbers)
        for number, commit in sorted(commits.items()):
            older = " or older" * commit.is_boundary
            yield f"{number}\t{commit.sha[:9]}{older} {commit.subject}"


class Config(_Tool):
    """Resolve a YAML config's `defaults:` and interpolations, and say where each value is set."""

    path: str
    side: Side
    key: str
    """Only the dotted keys that contain this text. Empty for all."""

    def run(self, trees: Trees) -> Iterator[str]:
        found = trees.locate(self.path, self.side)
        try:
            config = load_config(found.snapshot, found.path)
        except Unreadable as error:
            trees.lines(found, error.path)  # the reason may quote a file that is withheld
            raise
        lines = {path: trees.lines(found, path) for path in config.files}  # or it is withheld
        settings = config.settings()
        # Out of its line, or under another key, a credential no longer has its shape.
        secrets = {
            each.value
            for each in settings.values()
            for line in lines[each.path][each.line - 1 : each.line]
            if isinstance(each.value, str) and MASK in line and each.value not in line
        }
        for key, setting in settings.items():
            if self.key in key:
                shown = setting.shown
                for secret in sorted(secrets, key=lambda each: (-len(each), each)):
                    shown = shown.replace(secret, MASK)
                yield f"{key}: {masked(shown)}\t({found.full(setting.path)}:{setting.line})"


class Flops(_Tool):
    """Count the FLOPs of one training step of a known model, forward and backward."""

    model: str
    """Such as `Qwen3-0.6B`, or the text of a Hugging Face `config.json`."""
    sequence_lengths: str
    """Such as `4096x16`, for 16 sequences of 4096 tokens, or `512,1024`."""

    def run(self, trees: Trees) -> Iterator[str]:
        # Never the name itself, which the core would also try as a path on this machine.
        if self.model.lstrip().startswith("{"):
            config = json.loads(self.model)
        elif name := built_in_name(self.model):
            config = built_in_configs()[name]
        else:
            raise ValueError(f"Give a config.json, or one of {', '.join(built_in_configs())}.")
        for convention in ("megatron", "executed"):
            flops = count_flops(config, self.sequence_lengths, convention=convention).flops
            yield f"{flops} FLOPs by the `{convention}` convention"


_TOOLS: dict[str, type[_Tool]] = {
    tool.__name__.lower(): tool for tool in (Read, Search, References, Blame, Config, Flops)
}


class Tools:
    def __init__(self, trees: Trees) -> None:
        self._trees = trees

    def definitions(self) -> list[dict[str, Any]]:
        schemas = {name: schema_of(tool) for name, tool in _TOOLS.items()}
        return [
            {
                "name": name,
                "description": each.pop("description"),
                "input_schema": each,
                "strict": True,
            }
            for name, each in schemas.items()
        ]

    def call(self, name: str, arguments: object) -> tuple[str, bool]:
        """The result, and whether it is an error."""
        if name not in _TOOLS:
            return f"There is no such tool. There are: {', '.join(_TOOLS)}.", True
        try:
            return _within_bounds(_TOOLS[name].model_validate(arguments).run(self._trees)), False
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            return f"Bad arguments: {problem['loc']}: {problem['msg']}.", True
        except (Unreadable, ReviewError, ValueError, RecursionError) as error:
            return str(error)[:RESULT_CHARACTERS], True
        except Exception as error:  # the model may do without this result
            if is_debugging():
                raise
            return f"The tool crashed with {type(error).__name__}.", True


def _within_bounds(lines: Iterable[str]) -> str:
    kept, room = [], RESULT_CHARACTERS
    for line in lines:
        kept.append(shortened(line))
        if (room := room - len(kept[-1]) - 1) < 0:
            kept[-1] = "The result is cut here. Ask for less to see the rest."
            break
    return "\n".join(kept) or "Nothing."


def shortened(line: str) -> str:
    return line if len(line) <= _LINE_CHARACTERS else f"{line[:_LINE_CHARACTERS]} [cut]"
