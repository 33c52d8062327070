"""The recipes that a change may concern, those that it edits first."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from reviewbot.checks.rejected_recipe.recipes import Recipe, as_it_stands, recipes_in
from reviewbot.errors import Unreadable
from reviewbot.impact.commands import is_touched, worth_judging
from reviewbot.lang.commands.entry import names_of
from reviewbot.lang.commands.kinds import kind_of
from reviewbot.lang.commands.read import commands
from reviewbot.lang.commands.runs import Run, ends_openly, loading_at, options, own_runs, starters
from reviewbot.lang.data.recipes import SCRIPT_SUFFIXES, YAML_SUFFIXES
from reviewbot.lang.data.recipes.config import load_config
from reviewbot.lang.data.recipes.entry import Loading
from reviewbot.lang.data.recipes.family import descendants, namesake_scripts, stem
from reviewbot.lang.layout import is_test_code, is_test_module
from reviewbot.repo.change import FileChange
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

_MAX_STARTERS = 4  # files that are read for a config which many name
_MAX_NEIGHBOURS = 6
_SCRIPTS = [f"*{suffix}" for suffix in SCRIPT_SUFFIXES]
_LONG_SCRIPT = 12_000  # characters; such a one is slow to follow, and leaves most values open


class ConfigEdits(NamedTuple):
    # Those that only gain the same keys are one group, for which the first can speak.
    groups: list[list[str]]
    altered: list[str]  # in a value that they had
    heirs: list[str]  # of the altered ones


def config_edits(context: Context, files: Sequence[FileChange]) -> ConfigEdits:
    groups: dict[object, list[str]] = {}
    altered = []
    for file in files:
        with suppress(Unreadable):  # `config-key` admits it
            now = load_config(context.head, file.path)
            was = load_config(context.base, file.old_file) if file.old_file else None
            differences = list(now.differences(was)) if was else []
            gains = tuple((key, new.shown) for key, old, new in differences if new and not old)
            altered += [file.path] * (len(gains) < len(differences))
            if differences or not was:
                only_gains = was and len(gains) == len(differences)
                groups.setdefault(gains if only_gains else file.path, []).append(file.path)
    heirs = descendants(context.head, altered).paths if altered else []
    return ConfigEdits(list(groups.values()), altered, heirs)


class Candidates:
    """It is told of all configs at once, so that they share their searches."""

    def __init__(self, context: Context, paths: Collection[str]) -> None:
        self.context, self.head = context, context.head
        self.configs = [path for path in paths if path.endswith(YAML_SUFFIXES)]

    def edited_in(self, path: str) -> Iterator[Recipe]:
        """In a script, any line may decide a command's values."""
        is_script = kind_of(self.head, path) in ("script", "python")
        for recipe in self._in(path):
            if (is_script and not recipe.command.is_example) or is_touched(
                self.context, path, recipe.command
            ):
                yield recipe

    def of(self, path: str) -> Iterator[Recipe]:
        """The commands that start a config, or else those of the file itself."""
        if path not in self.configs:
            yield from self._in(path) if self._is_quick(path) else ()
            return
        every = self._starters[path]
        own = [each for each in every if stem(each) == stem(path)]
        is_edited = path in self.context.change.by_new_path
        read = [each for each in own or every if is_edited or self._is_quick(each)]
        read = sorted(read, key=lambda each: not each.endswith(SCRIPT_SUFFIXES))[:_MAX_STARTERS]
        found = [recipe for each in read for recipe in self._in(each) if recipe.loads(path)]
        yield from found if found or len(read) < len(every) else self._unstarted(path)

    def by_default(self, config: str) -> list[str]:
        """The scripts that start a program with this config, by naming no other."""
        if config not in self.configs or namesake_scripts(self.head, config):
            return []
        programs = (each.path for each in self._programs.get(config, ()))
        names = [name for path in programs for name in names_of(self.head, path)]
        paths = search(self.head, names, _SCRIPTS).paths
        return [p for p in paths if self._is_quick(p) and "--config" not in self.head.text(p)]

    def _is_quick(self, path: str) -> bool:
        kind = kind_of(self.head, path)
        with suppress(Unreadable):
            return kind == "python" or (
                kind == "script" and len(self.head.read(path)) < _LONG_SCRIPT
            )
        return False

    def _in(self, path: str) -> Iterator[Recipe]:
        """Not those of the scripts that it starts, unless it gives them a word."""
        if path not in self.context.change.by_new_path and commands(self.head, path).unreadable:
            return  # the author can do nothing about it
        for each in worth_judging(self.context, [path]):
            for recipe in recipes_in(self.head, each):
                sources = {word.site_at(-1).path for word in recipe.entry.arguments if word}
                if not recipe.command.callers or path in sources:
                    yield recipe

    def _unstarted(self, config: str) -> Iterator[Recipe]:
        """It is taken to be for the one program that loads it, its parent or its neighbours."""
        if is_test_code(config):
            return
        is_edited = config in self.context.change.by_new_path
        if loadings := self._programs.get(config):
            is_own = is_edited and not namesake_scripts(self.head, config)
            programs = {each.path for each in loadings if is_own and not self.by_default(config)}
        else:
            ancestors = self._lineage(config)[1:]
            loadings = [each for path in ancestors for each in self._programs.get(path, ())]
            programs = {each.path for each in loadings if each.flags}
        if is_edited and not loadings:
            programs = self._for_its_like(config)
        if len(programs) == 1:
            yield from as_it_stands(self.head, config, programs.pop())

    def _for_its_like(self, config: str) -> set[str]:
        """The programs of the configs beside it with the same keys, if those run as they stand."""
        folder, keys = posixpath.dirname(config), self._top_keys(config)
        beside = (p for p in self.head.files(*YAML_SUFFIXES) if posixpath.dirname(p) == folder)
        others = (path for path in beside if path not in self.context.change.by_new_path)
        like = [p for p in islice(others, _MAX_NEIGHBOURS) if self._top_keys(p) == keys]
        runs = self.head.derive(_runs_of, tuple(like)) if like and len(keys) > 1 else []
        words = (run.entry.arguments for run in runs)
        are_plain = all(len(list(options(each))) == 1 + ends_openly(each) for each in words)
        return {run.entry.path for run in runs if are_plain}

    def _top_keys(self, config: str) -> set[str]:
        with suppress(Unreadable):
            return set(load_config(self.head, config).root.items)
        return set()

    def _lineage(self, config: str) -> tuple[str, ...]:
        with suppress(Unreadable):
            return load_config(self.head, config).files
        return ()

    @cached_property
    def _starters(self) -> dict[str, list[str]]:
        """With the scripts that may choose it as an option of a Hydra group."""
        found = starters(self.head, self.configs)
        edited = (path for path in self.configs if path in self.context.change.by_new_path)
        choices = {p: f"{posixpath.basename(posixpath.dirname(p))}={stem(p)}" for p in edited}
        hits = search(self.head, choices.values(), _SCRIPTS)
        return found | {path: [*found[path], *hits.of(word)] for path, word in choices.items()}

    @cached_property
    def _programs(self) -> dict[str, list[Loading]]:
        """By their default config."""
        configs = {path for config in self.configs for path in self._lineage(config)}
        words = [
            w for path in configs for w in (path.rpartition("/")[2], f'config_name="{stem(path)}')
        ]
        found: dict[str, list[Loading]] = {}
        for path in search(self.head, words, ["*.py"]).paths:
            with suppress(Unreadable):
                is_program = not is_test_module(path) and "__main__" in self.head.text(path)
                if is_program and (loading := loading_at(self.head, path)):
                    found.setdefault(loading.primary or "", []).append(loading)
        return found


def _runs_of(snapshot: Snapshot, configs: Collection[str]) -> list[Run]:
    return [run for runs in own_runs(snapshot, configs).values() for run in runs]
