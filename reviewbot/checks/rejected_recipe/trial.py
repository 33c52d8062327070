"""Try recipes, and keep the failures that the change brings."""

import posixpath
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from reviewbot.checks.rejected_recipe.new_checks import lines_of
from reviewbot.checks.rejected_recipe.recipes import Recipe, as_it_stands, recipes_in
from reviewbot.checks.rejected_recipe.rehearsal.statements import spelling_of
from reviewbot.checks.rejected_recipe.rehearsal.values import Rejection
from reviewbot.checks.rejected_recipe.verdict import Verdict, verdict_on
from reviewbot.errors import Unreadable
from reviewbot.impact.commands import is_meant, is_written
from reviewbot.impact.texts import texts_of
from reviewbot.lang.commands.kinds import kind_of
from reviewbot.lang.python.module import read_module
from reviewbot.lang.shell.text import UNKNOWN, Site
from reviewbot.repo.search import search
from reviewbot.rule import Context

T = TypeVar("T")
_PAGES = ("*.md", "*.mdx", "*.rst")
_MAX_RECIPES = 30
_MAX_FILES = 120  # that are read in search of them
_MAX_ASTRAY = 3  # recipes that may come to no new check, before such checks count as out of reach


class Trial:
    def __init__(self, context: Context, checks: Collection[Site]) -> None:
        """`checks` are the functions that have a new one."""
        self.context = context
        self.found: list[tuple[Recipe, Rejection]] = []
        self.left_out = 0  # files
        self._checks = checks
        self._is_check_reached = False
        self._files = 0
        self._failed: dict[tuple[object, ...], bool] = {}

    @property
    def has_room(self) -> bool:
        return len(self._failed) < _MAX_RECIPES and self._files < _MAX_FILES

    def fail_together(self, files: Iterable[Iterable[Recipe]]) -> None:
        """The first file speaks for the others, unless it fails."""
        rest = iter(files)
        if self.fails(next(rest)):
            for recipes in rest:
                self.fails(recipes)

    def within_reach(self, groups: Iterable[T]) -> Iterator[T]:
        """As many of them as it takes to see that no recipe comes to a new check."""
        enough = max(len(self._failed) + 1, _MAX_ASTRAY)
        for group in groups:
            if self._is_check_reached or len(self._failed) < enough:
                yield group
            else:
                self.left_out += 1

    def fails(self, recipes: Iterable[Recipe]) -> bool:
        """Whether any of one file's is newly rejected."""
        self._files += 1
        self.left_out += not self.has_room
        has_failed = False
        for recipe in recipes if self.has_room else ():
            key = recipe.entry.path, recipe.entry.arguments, recipe.command.site
            if key not in self._failed and self.has_room:
                self._failed[key] = self._fails(recipe)
            has_failed |= self._failed.get(key, False)
        return has_failed

    def _fails(self, recipe: Recipe) -> bool:
        context = self.context
        try:
            rejection, is_trusted, _, entered = verdict_on(context.head, recipe)
        except Unreadable as error:
            context.skip_unreadable(error)
            return False
        self._is_check_reached |= not entered.isdisjoint(self._checks)
        if not (rejection and is_trusted and _is_new(context, recipe, rejection)):
            return False
        if not is_meant(context.head, recipe.command, recipe.command.site):
            self.found.append((recipe, rejection))
        return True


def _is_new(context: Context, recipe: Recipe, rejection: Rejection) -> bool:
    before = _at_base(context, recipe)
    if before and before.rejection:
        return False
    module = read_module(context.head, rejection.path)
    opposites = {(spelling_of(module, test), not holds.value) for test, holds in rejection.tests}
    if before and opposites & before.passed:
        return True
    # The base may only have been harder to follow, so the change must have a hand in it.
    sites = [
        *(Site(rejection.path, line) for test, _ in rejection.tests for line in lines_of(test)),
        *(each.site for each in rejection.inputs),
        *(site for _, site in rejection.calls[-1:]),
        recipe.entry.word.site_at(-1),
    ]
    return any(is_written(context, site) for site in sites)


def _at_base(context: Context, recipe: Recipe) -> Verdict | None:
    """On the command that is most like it, in the same file or in one that it has come from."""
    base, path = context.base, context.change.base_path(recipe.path)
    program, words = context.change.base_path(recipe.entry.path), _words(recipe)
    olds = list(recipes_in(base, path)) if path else []
    if recipe.is_bare and path and program:
        olds = list(as_it_stands(base, path, program))
    for origin in (*_origins(context, recipe), *(() if olds else _originals(context, recipe))):
        olds += (old for old in recipes_in(base, origin) if _words(old) == words)
    closest = max(olds, key=lambda old: len(words & _words(old)), default=None)
    with suppress(Unreadable):
        return closest and verdict_on(base, closest)
    return None


def _origins(context: Context, recipe: Recipe) -> Iterator[str]:
    """The files that have lost a command of its program."""
    name = posixpath.basename(recipe.entry.word)
    for file in context.change.files:
        with suppress(Unreadable):
            if file.old_file and kind_of(context.base, file.old_file):
                texts = texts_of(context.change, file)
                yield from [file.old_file] * (texts.before.count(name) > texts.after.count(name))


def _originals(context: Context, recipe: Recipe) -> list[str]:
    """The pages from which an example may be copied, as when docs change their format."""
    if recipe.is_bare or not recipe.command.is_example:
        return []
    keys = [word.partition("=")[0] for word in _words(recipe) if UNKNOWN not in word]
    pages = search(context.base, sorted(keys, key=len)[-1:], _PAGES, words=False).paths
    return [page for page in pages if all(key in context.base.text(page) for key in keys)]


def _words(recipe: Recipe) -> set[str]:
    return {recipe.entry.word, *recipe.entry.arguments}
