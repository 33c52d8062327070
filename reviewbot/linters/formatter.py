"""The repository's formatter, for texts that no tree holds."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reviewbot.linters import black_settings, ruff
from reviewbot.linters.runs import Command, Run
from reviewbot.linters.sides import Job, covering
from reviewbot.linters.skeleton import Skeleton, toml_lines
from reviewbot.linters.tools import batches, execute
from reviewbot.linters.versions import Tool, ours
from reviewbot.rule import Context

_COMMANDS: tuple[Command, ...] = ("ruff format", "black")


@dataclass(frozen=True)
class Formatter:
    skeleton: Skeleton
    run: Run
    tool: Tool
    paths: Sequence[str]  # that it covers
    stands_in: bool

    def format(self, texts: Mapping[str, str]) -> dict[str, str]:
        """By path. A text that it cannot parse, or that its settings exclude, stays as it is."""
        files = {path: self.skeleton.write(path, text) for path, text in texts.items()}
        for batch in batches(list(texts)):
            if self.tool.name == "ruff":
                ruff.start(self.skeleton, self.run, self.tool, batch, "format")
            else:
                self._start_black(batch)
        return {path: file.read_text("utf-8", errors="replace") for path, file in files.items()}

    def _start_black(self, paths: Sequence[str]) -> None:
        skeleton, run = self.skeleton, self.run
        values = {
            "project": ruff.python_requirement(skeleton.snapshot, run.folder),
            "tool": {"black": black_settings.inert_settings(skeleton.snapshot, run)},
        }
        name = posixpath.join(run.folder, "pyproject.toml")
        config = skeleton.write(name, "\n".join(toml_lines(values)))
        # The caller checks that the code stays the same, which is half of black's work.
        command = [*self.tool.command, "--fast", "--quiet", f"--config={config}", "--", *paths]
        execute(command, skeleton.root, BLACK_CACHE_DIR=str(skeleton.root / ".git"))


def formatters(lint: Context, paths: Sequence[str]) -> list[Formatter]:
    """As the head sets them up, since they will judge it so. No two cover the same path."""
    left, found = set(paths), []
    for command in _COMMANDS:
        for run, covered in covering(lint, lint.head, command, sorted(left)).items():
            if own := [path for path in covered if path in left]:
                left -= set(own)
                found.append(_formatter(Job(lint, run, own)))
    return found


def _formatter(job: Job) -> Formatter:
    head, run, tool = job.context.head, job.run, job.tool
    stands_in = tool.stands_in or not tool.version
    if not tool.version:
        run, tool = black_settings.as_ruff(head, run), ours("ruff")
    return Formatter(Skeleton(head, by_top_package=False), run, tool, job.paths, stands_in)
