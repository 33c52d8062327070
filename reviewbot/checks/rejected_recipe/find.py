"""Try the recipes that a change may concern, and keep the failures that it brings."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from reviewbot.checks.rejected_recipe.candidates import Candidates, edited_configs
from reviewbot.checks.rejected_recipe.new_checks import keys_of_new_checks, setters
from reviewbot.checks.rejected_recipe.recipes import Recipe, as_it_stands, recipes_in
from reviewbot.checks.rejected_recipe.rehearsal.statements import spelling_of
from reviewbot.checks.rejected_recipe.rehearsal.values import Rejection
from reviewbot.checks.rejected_recipe.suspects import Suspects
from reviewbot.checks.rejected_recipe.verdict import Verdict, verdict_on
from reviewbot.errors import Unreadable
from reviewbot.impact.commands import is_meant, is_written
from reviewbot.lang.python.module import read_module
from reviewbot.lang.shell.text import Site
from reviewbot.prose import count
from reviewbot.rule import Context, Fault

_MAX_RECIPES = 30
_MAX_FILES = 120  # that are read in search of them
_FOR_ONE_DEFAULT = 8  # scripts, where only a new check leads to the config


def faults(context: Context, suspects: Suspects) -> Iterator[Fault]:
    edited, heirs = edited_configs(context, suspects.configs)
    checks = keys_of_new_checks(context, suspects.checks)
    groups = setters(context, checks) if checks else []
    candidates = Candidates(context, {*edited, *heirs, *(path for g in groups for path in g)})
    trial = _Trial(context)
    for path in suspects.launchers:
        trial.fails(candidates.edited_in(path))
    for path in edited:
        trial.fails(candidates.of(path))
    for first, *alike in groups:
        if trial.fails(candidates.of(first)):
            for path in alike:
                trial.fails(candidates.of(path))
    for path in heirs:
        trial.fails(candidates.of(path))
    changed = [path for path in (*edited, *heirs) if path in candidates.configs]
    defaults = [group[0] for group in groups if group[0] in candidates.configs]
    for config in dict.fromkeys([*changed, *defaults]):
        scripts = candidates.by_default(config) if trial.has_room else []
        for path in scripts if config in changed else scripts[:_FOR_ONE_DEFAULT]:
            trial.fails(candidates.of(path))
    if trial.left_out:
        context.details.append(
            f"{count(trial.left_out, 'further file')} may hold recipes, and went untried"
        )
    if trial.found:
        from reviewbot.checks.rejected_recipe.explain import explained

        yield from explained(context, trial.found)


class _Trial:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.found: list[tuple[Recipe, Rejection]] = []
        self.left_out = 0
        self._files = 0
        self._failed: dict[tuple[object, ...], bool] = {}

    @property
    def has_room(self) -> bool:
        return len(self._failed) < _MAX_RECIPES and self._files < _MAX_FILES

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
            rejection, is_trusted, _ = verdict_on(context.head, recipe)
        except Unreadable as error:
            # Size alone must not fail a review: the program may be one that the change only edits.
            context.skip(error.path, error.reason, error.remedy)
            return False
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
    if before and any(spelling_of(module, test) in before.passed for test, _ in rejection.tests):
        return True
    # The base may only have been harder to follow, so the change must have a hand in it.
    tests = (
        t for test, _ in rejection.tests for t in range(test.lineno, (test.end_lineno or 0) + 1)
    )
    sites = [
        *(Site(rejection.path, line) for line in tests),
        *(each.site for each in rejection.inputs),
        *(site for _, site in rejection.calls[-1:]),
        recipe.entry.word.site_at(-1),
    ]
    return any(is_written(context, site) for site in sites)


def _at_base(context: Context, recipe: Recipe) -> Verdict | None:
    """On the command of the same file that is most like it."""
    base, path = context.base, context.change.base_path(recipe.path)
    program = context.change.base_path(recipe.entry.path)
    if not (path and path in base.entries):
        return None
    olds = recipes_in(base, path)
    if recipe.is_bare and program:
        olds = as_it_stands(base, path, program, recipe.entry.arguments[0])
    words = {recipe.entry.word, *recipe.entry.arguments}
    with suppress(Unreadable):
        closest = max(
            olds, key=lambda old: len(words & {old.entry.word, *old.entry.arguments}), default=None
        )
        return closest and verdict_on(base, closest)
    return None
