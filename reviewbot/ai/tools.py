"""The model's tools. Each only reads git objects, or does arithmetic."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from reviewbot.ai.schemas import Shape, schema_of
from reviewbot.ai.trees import Located, Side, Trees
from reviewbot.errors import ReviewError, Unreadable
from reviewbot.facts.layout import is_test_code
from reviewbot.facts.python.references import references
from reviewbot.facts.recipes.config import load_config
from reviewbot.flops.counting import count_flops
from reviewbot.flops.models import built_in_configs, built_in_name
from reviewbot.repo.blame import blame
from reviewbot.repo.search import search

RESULT_CHARACTERS = 12_000
_LINE_CHARACTERS = 400
_BLAME_LINES = 100
_PARSED_FILES = 60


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
        hits, caveats = _hits(trees, found, self.text, words=False)
        yield f"{sum(map(len, hits.values()))} lines in {len(hits)} files.{caveats}"
        for path, numbers in hits.items():
            yield from _shown(trees, found, path, ((number, "") for number in numbers))


class References(_Tool):
    """Find where a name stands as a whole word. In Python, each use is given its kind."""

    name: str
    """One identifier, with no dots."""
    side: Side
    within: str
    """As for `search`."""

    def run(self, trees: Trees) -> Iterator[str]:
        found = trees.locate(self.within, self.side)
        hits, caveats = _hits(trees, found, self.name, words=True)
        yield f"{len(hits)} files. A line with no kind is a definition, a comment or text.{caveats}"
        for index, (path, numbers) in enumerate(hits.items()):
            kinds: dict[int, str] = {}
            if path.endswith(".py") and index < _PARSED_FILES:
                with suppress(Unreadable):
                    uses = references(found.snapshot, path).get(self.name, ())
                    kinds = {use.line: f" [{use.kind}]" for use in uses}
            yield from _shown(trees, found, path, ((n, kinds.get(n, "")) for n in numbers))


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
        config = load_config(found.snapshot, found.path)
        for path in config.files:
            trees.lines(found, path)  # refuses, if it is withheld
        for key, setting in config.settings().items():
            if self.key in key:
                yield f"{key}: {setting.shown}\t({found.full(setting.path)}:{setting.line})"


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


def _hits(
    trees: Trees, found: Located, text: str, *, words: bool
) -> tuple[dict[str, list[int]], str]:
    """By path, with tests last, and a sentence on what could not be searched."""
    if not text.strip() or len(text) > _LINE_CHARACTERS or not text.isprintable():
        raise ValueError("Give a short text on one line.")
    within = [f":(literal){found.path}"] if found.path else []
    hits = search(found.snapshot, [text], within, words=words)
    paths = sorted(hits.of(text), key=lambda path: (is_test_code(path), path))
    # Whether a withheld file holds a text would give its content away, bit by bit.
    shown = {path: hits.of(text)[path] for path in paths if not trees.is_withheld(found.full(path))}
    unread = len(hits.unreadable)
    return shown, f" {unread} large files could not be searched." * bool(unread)


def _shown(
    trees: Trees, found: Located, path: str, hits: Iterable[tuple[int, str]]
) -> Iterator[str]:
    yield found.full(path)
    try:
        lines = trees.lines(found, path)
    except Unreadable as error:
        yield f"  not shown: {error.reason}"
        return
    for number, kind in hits:
        if number <= len(lines):
            yield f"  {number}{kind}\t{lines[number - 1].strip()}"
