"""Which tests a pytest run selects, and whether a failure ends it."""

import ast
import posixpath
import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from reviewbot.lang.pytest_runs.run import Run
from reviewbot.lang.shell.text import UNKNOWN, Site


class Stop(NamedTuple):
    """An option that ends the run at a failure."""

    option: str
    after: int
    site: Site
    in_addopts: bool


def stop_of(run: Run) -> Stop | None:
    in_addopts = not any(run.options[name] for name in ("-x", "--exitfirst", "--maxfail"))
    options = run.addopts if in_addopts else run.options
    site = (in_addopts and run.settings.addopts_site) or run.command.site
    for limit in options["--maxfail"][-1:]:
        is_limit = re.fullmatch("[1-9][0-9]{0,5}", limit)
        return Stop(f"--maxfail={limit}", int(limit), site, in_addopts) if is_limit else None
    return next((Stop(n, 1, site, in_addopts) for n in ("-x", "--exitfirst") if options[n]), None)


def selects(run: Run, path: str, test: str, marks: Collection[str]) -> bool:
    """`test` is `name` or `Class::name`. What may be left out counts as left out."""

    def values(option: str) -> list[str]:
        return run.addopts[option] + run.options[option]

    deselected = tuple(
        posixpath.join(folder, word.partition(UNKNOWN)[0].partition("[")[0])
        for word in values("--deselect")
        # Node ids start at pytest's root, or are meant to.
        for folder in (run.directory, run.settings.folder or "")
    )
    names = " ".join([*path.split("/")[-2:], test, *marks]).lower()
    return (
        run.selection.target_of(path, test) is not None
        and not f"{path}::{test}".startswith(deselected)
        and _holds("".join(values("-m")[-1:]), marks.__contains__)
        and _holds("".join(values("-k")[-1:]), lambda word: word.lower() in names)
    )


def _holds(expression: str, has: Callable[[str], bool]) -> bool:
    """Evaluate a `-m` or `-k` expression. One that is not understood selects nothing."""

    def truth(word: re.Match[str]) -> str:
        return word[0] if word[0] in ("and", "or", "not") else str(has(word[0]))

    def value(node: ast.expr) -> bool:
        match node:
            case ast.BoolOp(operator, values):
                return (all if isinstance(operator, ast.And) else any)(map(value, values))
            case ast.UnaryOp(operand=operand):
                return not value(operand)
            case ast.Constant(constant):
                return bool(constant)
        raise ValueError(expression)

    if UNKNOWN in expression:
        return False
    try:
        text = re.sub(r"[^\s()]+", truth, " ".join(expression.split())) or "True"
        return value(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
