"""Which recipes to try: those that the change edits, and then old ones on its new checks."""

from collections.abc import Iterator

from reviewbot.checks.rejected_recipe.new_checks import keys_of_new_checks, setters
from reviewbot.checks.rejected_recipe.suspects import Suspects
from reviewbot.prose import count
from reviewbot.rule import Context, Fault, Turn

_MAX_GROUPS = 8  # of files that set what new checks read
_FOR_A_DEFAULT = 2  # scripts that try such a file, where it is their program's default config


def faults(context: Context, suspects: Suspects) -> Iterator[Fault | Turn]:
    checks = yield from keys_of_new_checks(context, suspects.checks)
    every = setters(context, [keys for each in checks.values() for keys in each]) if checks else []
    if not (every or suspects.launchers or suspects.configs):
        return
    from reviewbot.checks.rejected_recipe.candidates import Candidates, config_edits
    from reviewbot.checks.rejected_recipe.trial import Trial

    edits, checked = config_edits(context, suspects.configs), every[:_MAX_GROUPS]
    edited = [*edits.groups, *([heir] for heir in edits.heirs)]
    candidates = Candidates(context, {path for group in (*edited, *checked) for path in group})
    trial = Trial(context, checks)
    for path in suspects.launchers:
        trial.fails(candidates.edited_in(path))
    for group in edits.groups:
        trial.fail_together(map(candidates.of, group))
    for group in trial.within_reach(checked):
        trial.fail_together(map(candidates.of, group))
        for path in candidates.by_default(group[0])[:_FOR_A_DEFAULT]:
            trial.fails(candidates.of(path))
    for heir in edits.heirs:
        trial.fails(candidates.of(heir))
    for config in (*edits.altered, *edits.heirs):
        for path in candidates.by_default(config) if trial.has_room else ():
            trial.fails(candidates.of(path))
    if left_out := trial.left_out + len(every) - len(checked):
        files = count(left_out, "further file")
        context.details.append(f"{files} may hold recipes, and went untried")
    if trial.found:
        from reviewbot.checks.rejected_recipe.explain import explained

        yield from explained(context, trial.found)
