"""For each kind of source: the recipes that a change may affect, and the runs of a recipe."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reviewbot.checks.topology.guesses import hinted
from reviewbot.checks.topology.judge import Run, Sizes
from reviewbot.checks.topology.matrix import Job, read_jobs
from reviewbot.checks.topology.schema import PLACEHOLDER, Framework, Source
from reviewbot.errors import Unreadable
from reviewbot.lang.data.recipes import SCRIPT_SUFFIXES, YAML_SUFFIXES
from reviewbot.lang.data.recipes.config import Config, load_config
from reviewbot.lang.data.recipes.family import (
    descendants,
    generic_overrides,
    mentions,
    namesake_scripts,
    stem,
)
from reviewbot.lang.data.recipes.setting import Setting
from reviewbot.lang.shell.text import UNKNOWN as GAP
from reviewbot.repo import globs
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

if TYPE_CHECKING:
    from reviewbot.checks.topology.flags import Invocation

_SCRIPT_PATHSPECS = [f"*{suffix}" for suffix in SCRIPT_SUFFIXES]


@dataclass
class Reader(ABC):
    context: Context
    framework: Framework
    source: Source

    @abstractmethod
    def affected(self) -> Collection[str]:
        """The recipes to judge again. The head need not have them all."""

    @abstractmethod
    def runs(self, snapshot: Snapshot, path: str) -> Iterator[Run]:
        """Of a recipe that is affected, on either side. Raises `Unreadable`."""

    def owns(self, path: str) -> bool:
        return globs.matches(path, self.source.files)

    def changed(self, *suffixes: str) -> list[str]:
        """Both names of a renamed file, and deleted files too."""
        files = self.context.change.changed(*suffixes)
        return list(dict.fromkeys(p for f in files for p in (f.new_file, f.old_file) if p))

    def callers(self, paths: Collection[str]) -> set[str]:
        found = mentions(self.context.head, paths, _SCRIPT_PATHSPECS) if paths else {}
        return {script for scripts in found.values() for script in scripts}


class PythonFiles(Reader):
    def affected(self) -> Collection[str]:
        return [path for path in self.changed(".py") if self.owns(path)]

    def runs(self, snapshot: Snapshot, path: str) -> Iterator[Run]:
        if any(name.encode() in snapshot.read(path) for name in self.source.calls):
            from reviewbot.checks.topology.python_flags import command_lines, keyword_calls

            if self.source.kind == "keywords":
                found = keyword_calls(snapshot, path, self.source.calls)
            else:
                found = command_lines(snapshot, path, self.source.calls, self.source.harmless)
            yield from (_run_of(path, each) for each in found)


class ShellScripts(Reader):
    def affected(self) -> Collection[str]:
        changed = self.changed(*SCRIPT_SUFFIXES)
        scripts = {*changed, *self.callers(changed)}
        return [path for path in scripts if self.owns(path)]

    def runs(self, snapshot: Snapshot, path: str) -> Iterator[Run]:
        text = snapshot.text(path)
        names = (max(re.split(r"[*?]|\[.*\]", each), key=len) for each in self.source.programs)
        if any(name in text for name in names):
            from reviewbot.checks.topology.shell_flags import invocations

            found = invocations(snapshot, path, self.source.programs, self.source.harmless)
            yield from (_run_of(path, each) for each in found)


class YamlConfigs(Reader):
    """A config is judged as its same-named launcher starts it, or else as it stands.

    Any other launcher that starts it is a recipe of its own.
    """

    def affected(self) -> Collection[str]:
        head = self.context.head
        configs = self.changed(*YAML_SUFFIXES)
        if configs:
            family = descendants(head, configs)
            self.context.skip_unreadable(*(e for e in family.unreadable if self.owns(e.path)))
            configs = [p for p in {*configs, *family.paths} if self.owns(p) and self._differs(p)]
        if not self.source.launchers:
            return configs
        scripts = {path for path in self.changed(*SCRIPT_SUFFIXES) if self._is_launcher(path)}
        scripts |= self.callers(scripts)
        stems = set(map(stem, scripts))
        named = [p for p in head.files(*YAML_SUFFIXES) if stem(p) in stems and self.owns(p)]
        programs = [name for name, path in self.source.default_configs.items() if path in configs]
        scripts |= self.callers(configs).union(search(head, programs, _SCRIPT_PATHSPECS).paths)
        return {*configs, *named, *filter(self._is_launcher, scripts)}

    def runs(self, snapshot: Snapshot, path: str) -> Iterator[Run]:
        if not path.endswith(YAML_SUFFIXES):
            yield from self._launched(snapshot, path, None)
            return
        config = load_config(snapshot, path)
        scripts = list(filter(self._is_launcher, namesake_scripts(snapshot, path)))
        bare = Sizes(self.framework, self.source, snapshot, Run(path, None, "", config.get))
        # Following a script is the costly part, and few of them touch a size.
        is_overridden = any(self._may_override(snapshot, script, config) for script in scripts)
        if scripts and not is_overridden and not bare.broken():
            yield bare.run
            return
        runs = [run for script in scripts for run in self._launched(snapshot, script, path)]
        if not runs and bare.broken() and path not in self.source.default_configs.values():
            runs = list(_started_elsewhere(snapshot, path))
        yield from runs or [Run(path, None, "", self._as_it_stands(snapshot, path, config))]

    def _as_it_stands(
        self, snapshot: Snapshot, path: str, config: Config
    ) -> Callable[[str], Setting | None]:
        """A script nearby that takes any config may be how it is run, so its keys are unknown."""
        folder = posixpath.dirname(path)
        overridden: dict[str, Setting] = {}
        for each in (folder, posixpath.dirname(folder)):
            overridden |= snapshot.derive(generic_overrides, each, self.source.config_flag)
        return config.with_overrides(overridden.items()).get

    def _may_override(self, snapshot: Snapshot, script: str, config: Config) -> bool:
        """Whether it, or a file that it names, mentions a size or what a size is computed from."""
        keys = {key for value in self.framework.values.values() for key in value.key}
        keys |= {name for key in keys if (found := config.get(key)) for name, _ in found.inputs}
        text = snapshot.text(script)
        for name in {
            word for word in re.findall(r"[\w.-]+", text) if word.endswith(SCRIPT_SUFFIXES)
        }:
            beside = posixpath.join(posixpath.dirname(script), name)
            if beside not in snapshot.entries:
                return True
            text += "\n".join(snapshot.lines(beside))
        written = set(re.findall(r"(?<![\w.])([\w.]+)=", text))
        return any(f"{key}.".startswith(f"{name}.") for name in written for key in keys)

    def _always_names_a_config(self, text: str) -> bool:
        starts = sum(map(text.count, self.source.default_configs))
        return text.count(f"{self.source.config_flag} ") >= starts

    def _is_launcher(self, path: str) -> bool:
        return globs.matches(path, self.source.launchers)

    def _differs(self, path: str) -> bool:
        """In a value that the framework reads. A file that cannot be read does."""
        with suppress(Unreadable):
            if self.context.change.base_path(path) == path:
                return self._read(self.context.base, path) != self._read(self.context.head, path)
        return True

    def _read(self, snapshot: Snapshot, path: str) -> list[object]:
        config, values = load_config(snapshot, path), self.framework.values.values()
        hints = (hinted(value, snapshot, path) for value in values)
        settings = (config.get(key) for value in values for key in value.key)
        return [*map(_meaning, settings), *(hint and hint.value for hint in hints)]

    def _launched(self, snapshot: Snapshot, script: str, namesake: str | None) -> Iterator[Run]:
        """The script's runs of its namesake, if one is given; else its runs of other configs."""
        text = snapshot.text(script)
        programs = () if self._always_names_a_config(text) else self.source.default_configs
        if namesake is None and not any(word in text for word in (*YAML_SUFFIXES, *programs)):
            return
        from reviewbot.checks.topology.shell_flags import launches

        for launch in snapshot.derive(launches, script, self.source.config_flag):
            path = launch.config or self.source.default_configs.get(launch.program, "")
            is_namesake = stem(path) == stem(script) or path.endswith(GAP)
            if namesake and is_namesake:
                path = namesake
            elif namesake or is_namesake or path not in snapshot.entries or not self.owns(path):
                continue
            if launch.is_complete:
                get = load_config(snapshot, path).with_overrides(launch.overrides).get
            else:
                get = launch.unknown
            if namesake:
                yield Run(path, None, "", get, started_by=(script, launch.line))
            else:
                yield Run(script, launch.line, launch.program, get)


class Matrices(Reader):
    """Each job of a matrix names a config, and gives it further settings."""

    _names: tuple[str, ...] = ()  # of the affected jobs, which are searched for all at once

    def affected(self) -> Collection[str]:
        base, head = self.context.base, self.context.head
        changed = self.changed(*YAML_SUFFIXES)
        configs = {path for path in changed if self._job_name(path)}
        for path in (p for p in changed if p in head.entries and self.owns(p)):
            old_path, before = self.context.change.base_path(path), set()
            with suppress(Unreadable):
                before = set(map(_identity, self._jobs(base, old_path))) if old_path else set()
            with self.context.reading():
                jobs = self._jobs(head, path)
                configs |= {self._config(job) for job in jobs if _identity(job) not in before}
        self._names = tuple(sorted(filter(None, map(self._job_name, configs | {*changed}))))
        return configs

    def runs(self, snapshot: Snapshot, path: str) -> Iterator[Run]:
        name = self._job_name(path) or ""
        hits = snapshot.derive(search, self._names, tuple(f"*{s}" for s in YAML_SUFFIXES))
        for matrix in filter(self.owns, hits.of(name)):
            for job in self._jobs(snapshot, matrix):
                if self._config(job) == path:
                    row = job[PLACEHOLDER.findall(self.source.config)[-1]]
                    get = self._getter(load_config(snapshot, path), job)
                    yield Run(path, None, matrix, get, started_by=(matrix, row.line))

    def _jobs(self, snapshot: Snapshot, path: str) -> list[Job]:
        return snapshot.derive(read_jobs, path, self.source.shared, self.source.rows)

    def _config(self, job: Job) -> str:
        return PLACEHOLDER.sub(
            lambda name: str(job[name[1]].value) if name[1] in job else GAP, self.source.config
        )

    def _job_name(self, config: str) -> str | None:
        """What the last placeholder stands for in this path."""
        fixed = PLACEHOLDER.split(self.source.config)[::2]
        match = re.fullmatch("([^/]+)".join(map(re.escape, fixed)), config)
        return match.groups()[-1] if match else None

    def _getter(self, config: Config, job: Job) -> Callable[[str], Setting | None]:
        section = self.source.section
        return lambda key: config.get(f"{section}.{key}") or config.get(key) or job.get(key)


READERS: dict[str, type[Reader]] = {
    "yaml": YamlConfigs,
    "matrix": Matrices,
    "shell": ShellScripts,
    "python": PythonFiles,
    "keywords": PythonFiles,
}


def _started_elsewhere(snapshot: Snapshot, path: str) -> Iterator[Run]:
    """The config with the overrides of each command that starts it, in a script, job or page."""
    from reviewbot.lang.commands.runs import own_runs

    for run in own_runs(snapshot, [path])[path]:
        yield Run(path, None, "", run.launch.config.get, started_by=run.command.site)


def _run_of(path: str, invocation: "Invocation") -> Run:
    get = invocation.settings.get
    return Run(path, invocation.line, invocation.name, get, invocation.is_complete)


def _meaning(setting: Setting | None) -> object:
    # A launcher's override can bring out a difference between two interpolations of equal value.
    return setting and (setting.value, setting.written)


def _identity(job: Job) -> str:
    return repr({key: setting.value for key, setting in job.items()})
