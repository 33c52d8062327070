"""The sentences of the findings."""

import ast
from collections.abc import Iterator, Sequence
from posixpath import basename

from reviewbot.checks.rejected_recipe.recipes import Recipe
from reviewbot.checks.rejected_recipe.rehearsal.values import Input, Rejection
from reviewbot.checks.rejected_recipe.verdict import name_of
from reviewbot.impact.commands import is_only_shown, is_written
from reviewbot.lang.python.module import called_name, string_value
from reviewbot.lang.shell.text import Site
from reviewbot.model import Action, Step
from reviewbot.prose import code, listing
from reviewbot.rule import Better, Context, Fault, step

_MAX_VALUES = 10


def explained(context: Context, found: Sequence[tuple[Recipe, Rejection]]) -> Iterator[Fault]:
    """Of the commands that start one config, a sure one speaks for all."""
    faults = [_fault(context, *each) for each in found]
    yield from sorted(faults, key=lambda fault: fault.severity is not None)


def _fault(context: Context, recipe: Recipe, rejection: Rejection) -> Fault:
    test, own = rejection.tests[-1]
    needed = _statement(test, not own.value)
    values = _ordered(context, recipe, rejection)
    site = _site(context, recipe, values)
    check = f"a check in {code(rejection.function or basename(rejection.path))}"
    said = listing([_assignment(each) for each in values if each in own.inputs], 3)
    subject = (
        "This example"
        if recipe.command.is_example and not recipe.is_bare
        else code(basename(site.path))
    )
    evidence = [
        _start(context, recipe),
        *(_value_step(context, each) for each in values[:_MAX_VALUES]),
        *_way(context, rejection),
        step(_outcome(rejection), context.head, rejection.path, test),
    ]
    is_shown = is_only_shown(context.head, recipe.command, recipe.command.site)
    is_edited = any(path in context.change.by_new_path for path in (site.path, recipe.path))
    return Fault(
        path=site.path,
        line=site.line,
        symbol=f"{rejection.function}: {' '.join(sorted({name_of(each) for each in own.inputs}))}",
        summary=f"{subject} fails {check}, with {said}.",
        origin="introduced" if is_edited else "made-stale",
        severity=None
        if recipe.entry.is_sure and not (is_shown or rejection.comes_later)
        else "warning",
        evidence=evidence,
        actions=[Action(text=f"Change the values so that {needed}, or change the check.")],
        group=f"Recipes fail {check}, which needs that {needed}.",
        yields_to=Better("topology", also_in=(recipe.path, *filter(None, [recipe.config]))),
    )


def _ordered(context: Context, recipe: Recipe, rejection: Rejection) -> list[Input]:
    """What the change wrote comes first, and then what the recipe itself gives the check."""
    own = rejection.tests[-1][1].inputs

    def rank(value: Input) -> tuple[object, ...]:
        is_given = not value.is_default
        is_new = is_given and is_written(context, value.site)
        is_recipes = is_given and value.site.path in (recipe.path, recipe.config)
        return not is_new, not is_recipes, value not in own, value.is_default, value.site

    ordered = sorted(rejection.inputs, key=lambda each: (rank(each), each.name))
    return list({each.name: each for each in reversed(ordered)}.values())[::-1]


def _site(context: Context, recipe: Recipe, values: Sequence[Input]) -> Site:
    """On a value that the recipe gives, or else on what it is made of that the change edits."""
    command = recipe.command
    files = (recipe.path, command.site.path, recipe.config)
    own = (each.site for each in values if not each.is_default and each.site.path in files)
    if recipe.config and not is_written(context, command.site):
        return next(own, Site(recipe.config, 1))
    return next(own, (*command.callers, command.site)[0])


def _start(context: Context, recipe: Recipe) -> Step:
    program, site = code(recipe.entry.path), recipe.entry.word.site_at(-1)
    if recipe.is_bare:
        return Step(text=f"No command starts it, but {program} loads it, its parent or its like.")
    if recipe.entry.function and not recipe.entry.is_sure:
        return Step(text=f"Its program is out of sight, but these are the flags of {program}.")
    return step(f"This starts {program}.", context.head, *site)


def _assignment(value: Input) -> str:
    if value.shown is None:
        return f"{code(value.name)} unset"
    return code(f"{value.name}{' ' if value.name.startswith('-') else '='}{value.shown}", 120)


def _value_step(context: Context, value: Input) -> Step:
    state = "not set" if value.shown is None else code(value.shown)
    default = ", by default" * (value.is_default and value.shown is not None)
    return step(f"{code(value.name)} is {state}{default}.", context.head, *value.site)


def _way(context: Context, rejection: Rejection) -> Iterator[Step]:
    if rejection.calls:
        names = ", then ".join(code(name) for name, _ in rejection.calls)
        when = "At some step, the" if rejection.comes_later else "The"
        yield step(f"{when} program comes to {names}.", context.head, *rejection.calls[-1][1])
    for test, holds in rejection.tests[:-1]:
        text = f"There {_statement(test, holds.value)}."
        yield step(text, context.head, rejection.path, test)


def _outcome(rejection: Rejection) -> str:
    test, holds = rejection.tests[-1]
    error = "SystemExit"
    message: ast.expr | None = None
    match rejection.node:
        case ast.Assert(_, message):
            error = "AssertionError"
        case ast.Raise(ast.Call(_, [message, *_]) as raised):
            error = called_name(raised)
        case ast.Raise(raised_as):
            error = called_name(raised_as) if raised_as else "an error"
        case ast.Expr(ast.Call(_, [message, *_])):
            pass
    parts = message.values if isinstance(message, ast.JoinedStr) else [message] if message else []
    words = "".join(string_value(each) or "..." for each in parts)
    told = code(f"{error}: {words}" if words.strip(".") else error, 240)
    return f"{_statement(test, holds.value)}, so it stops with {told}."


def _statement(test: ast.expr, holds: bool) -> str:
    return f"{code(ast.unparse(test), 200)} is {'true' if holds else 'false'}"
