"""The recipes that a change may concern, those that it edits first."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from reviewbot.checks.rejected_recipe.recipes import Recipe, as_it_stands, recipes_in
from reviewbot.errors import Unreadable
from reviewbot.impact.commands import is_touched, worth_judging
from reviewbot.lang.commands.entry import names_of
from reviewbot.lang.commands.kinds import kind_of
from reviewbot.lang.commands.runs import loading_at, starters
from reviewbot.lang.data.recipes import SCRIPT_SUFFIXES, YAML_SUFFIXES
from reviewbot.lang.data.recipes.config import load_config
from reviewbot.lang.data.recipes.entry import Loading
from reviewbot.lang.data.recipes.family import descendants, stem
from reviewbot.lang.layout import is_test_code, is_test_module
from reviewbot.repo.change import FileChange
from reviewbot.repo.search import search
from reviewbot.rule import Context

_MAX_STARTERS = 4  # files that are read for a config which many name


def edited_configs(context: Context, files: Sequence[FileChange]) -> tuple[list[str], list[str]]:
    """Those with other values, and the configs that inherit a value which has changed."""
    edited, parents = [], []
    for file in files:
        with suppress(Unreadable):  # `config-key` admits it
            now = load_config(context.head, file.path)
            was = load_config(context.base, file.old_file) if file.old_file else None
            differences = list(now.differences(was)) if was else []
            edited += [file.path] * (not was or bool(differences))
            parents += [file.path] * any(each.old for each in differences)
    return edited, descendants(context.head, parents).paths if parents else []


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
        """The commands of a file, and those that start it if it is a config."""
        if path not in self.configs:
            yield from self._in(path)
            return
        scripts = sorted(self._starters[path], key=lambda each: not each.endswith(SCRIPT_SUFFIXES))
        found = [r for each in scripts[:_MAX_STARTERS] for r in self._in(each) if r.config == path]
        yield from found or self._by_its_ancestor(path) or self._in(path)

    def by_default(self, config: str) -> list[str]:
        """The scripts that start a program whose default config this is."""
        names = [
            name
            for each in self._programs.get(config, ())
            for name in names_of(self.head, each.path)
        ]
        return search(self.head, names, [f"*{suffix}" for suffix in SCRIPT_SUFFIXES]).paths

    def _in(self, path: str) -> list[Recipe]:
        return [
            r for each in worth_judging(self.context, [path]) for r in recipes_in(self.head, each)
        ]

    def _by_its_ancestor(self, config: str) -> list[Recipe]:
        """It is taken to be for the one program whose default config it builds on."""
        programs = {
            each for path in self._lineage(config)[1:] for each in self._programs.get(path, ())
        }
        if len(programs) != 1 or config in self._programs or is_test_code(config):
            return []
        (loading,) = programs
        return (
            list(as_it_stands(self.head, config, loading.path, loading.flags[0]))
            if loading.flags
            else []
        )

    def _lineage(self, config: str) -> tuple[str, ...]:
        with suppress(Unreadable):
            return load_config(self.head, config).files
        return ()

    @cached_property
    def _starters(self) -> dict[str, list[str]]:
        return starters(self.head, self.configs)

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
                    primary = f"{loading.folder}/{stem(loading.name or '')}.yaml".lstrip("/")
                    found.setdefault(loading.default or primary, []).append(loading)
        return found
