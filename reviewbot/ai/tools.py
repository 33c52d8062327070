"""The model's tools. Each reads or does arithmetic, but for the one that runs a test."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import ValidationError

from reviewbot.ai.lab import Lab, experiment_of
from reviewbot.ai.proposals import ProposedEdit, ProposedTest
from reviewbot.ai.schemas import Shape, schema_of
from reviewbot.ai.searches import Mode, matches
from reviewbot.ai.trees import Side, Trees
from reviewbot.errors import ReviewError, Unreadable, is_debugging
from reviewbot.flops.counting import count_flops
from reviewbot.flops.models import built_in_configs, built_in_name
from reviewbot.lang.credentials import MASK, masked
from reviewbot.lang.data.recipes.config import load_config
from reviewbot.repo.blame import blame
from reviewbot.rule import Context

RESULT_CHARACTERS = 24_000
CUT = " [cut]"
_LINE_CHARACTERS = 2000  # in Markdown, a line is often a paragraph
_BLAME_LINES, _SEARCH_CHARACTERS = 100, 12_000


class _Tool(Shape):
    def run(self, trees: Trees) -> Iterator[str]:
        raise NotImplementedError


class Read(_Tool):
    """Read lines of a file, with their numbers, or list a folder.

    A path inside a submodule is read at the commit that the side pins. If there is an environment,
    its packages are under `site-packages/`.
    """

    path: str
    """From the repository's root. Empty for the root itself."""
    side: Side
    """`head` is after the change, `base` before it."""
    first_line: int
    last_line: int
    """About 500 lines fit in a result."""

    def run(self, trees: Trees) -> Iterator[str]:
        if (names := self._listing(trees)) is not None:
            yield from names
            return
        lines = trees.lines_of(self.path, self.side)
        yield f"{self.path} has {len(lines)} lines at the {self.side}."
        for number in range(max(self.first_line, 1), min(self.last_line, len(lines)) + 1):
            yield f"{number}\t{lines[number - 1]}"

    def _listing(self, trees: Trees) -> list[str] | None:
        if packages := trees.packages_for(self.path):
            return packages.listing(self.path)
        found = trees.locate(self.path, self.side)
        if found.path not in found.snapshot.folders:
            return None
        prefix = found.path and f"{found.path}/"
        inside = (p.removeprefix(prefix) for p in found.snapshot.entries if p.startswith(prefix))
        return sorted({"".join(path.partition("/")[:2]) for path in inside})


class Search(_Tool):
    """Find the lines that hold something. It is case-sensitive."""

    text: str
    mode: Mode
    """Literal `text`; a whole `word`, whose uses in Python get their kind; or a Perl `regex`."""
    side: Side
    within: str
    """A file or folder. Empty for everywhere but submodules and packages, which must be named."""

    def run(self, trees: Trees) -> Iterator[str]:
        return matches(trees, self.side, self.within, self.text, self.mode, _SEARCH_CHARACTERS)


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
        for convention in ("exact", "megatron", "executed"):
            flops = count_flops(config, self.sequence_lengths, convention=convention).flops
            yield f"{flops} FLOPs by the `{convention}` convention"


class RunTest(Shape):
    """Run a test at the head, and if it fails there, with the patch and at the base."""

    test: ProposedTest
    path: str
    line: int
    """With `path`, the faulty line at the head, which the test must run."""
    edits: list[ProposedEdit]
    """The patch."""


_READERS: dict[str, type[Shape]] = {
    tool.__name__.lower(): tool for tool in (Read, Search, Blame, Config, Flops)
}


class Tools:
    """Of one conversation."""

    def __init__(self, context: Context, trees: Trees, lab: Lab | None) -> None:
        self._context, self._trees, self._lab = context, trees, lab
        self._tools = _READERS | ({"run_test": RunTest} if lab else {})
        self.reads: list[Read] = []

    def definitions(self) -> list[dict[str, Any]]:
        schemas = {name: schema_of(tool) for name, tool in self._tools.items()}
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
        if name not in self._tools:
            return f"There is no such tool. There are: {', '.join(self._tools)}.", True
        try:
            return _within_bounds(self._run(self._tools[name].model_validate(arguments))), False
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            return f"Bad arguments: {problem['loc']}: {problem['msg']}.", True
        except (Unreadable, ReviewError, ValueError, RecursionError) as error:
            return str(error)[:RESULT_CHARACTERS], True
        except Exception as error:  # the model may do without this result
            if is_debugging():
                raise
            return f"The tool crashed with {type(error).__name__}.", True

    def _run(self, call: Shape) -> Iterator[str]:
        if isinstance(call, Read):
            self.reads.append(call)
        if isinstance(call, _Tool):
            yield from call.run(self._trees)
        elif isinstance(call, RunTest) and (lab := self._lab):
            place = call.path, call.line
            experiment = experiment_of(self._context, self._trees, call.test, call.edits, place)
            trial, number = lab.run(experiment), lab.number_of(experiment)
            yield f"Run {number}: {trial.outcome}. {lab.runs_left} are left." if number else ""
            yield from (*trial.account, *trial.log.splitlines())


def _within_bounds(lines: Iterable[str]) -> str:
    kept, room = [], RESULT_CHARACTERS
    for line in lines:
        kept.append(shortened(line))
        if (room := room - len(kept[-1]) - 1) < 0:
            kept[-1] = "The result is cut here. Ask for less to see the rest."
            break
    return "\n".join(kept) or "Nothing."


def shortened(line: str) -> str:
    return line if len(line) <= _LINE_CHARACTERS else line[:_LINE_CHARACTERS] + CUT
