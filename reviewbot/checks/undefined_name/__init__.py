"""The change leaves a use of a name that nothing imports or defines.

### What it reports

A name that is undefined at the head and was not at the base: a merge kept one side's use and the
other's import line, a definition was removed or now comes too late, or the name is misspelt. Uses
are matched by name and by the function or class around them, so moved code is not new.

A star import of one of the repository's modules is followed. If such a module stops exporting a
name, its importers are reported even where the change does not touch them.

A name that only appears in annotations which Python never evaluates is a warning. If they
are all quoted, it is reported only where the change lost its import or definition.

### When it stays quiet

- The file has a star import from outside the repository, or makes names at run time: it writes
  to `globals()` or hands it to other code, runs `exec` at its top level, or has an
  `enum.global_enum`. The same holds for a file that imports `*` from such a module.
- The name is a builtin of any Python version, is put into `builtins` by the repository, or is
  bound on any branch, by `global` in any function, or by an earlier turn of a loop.
- In `__init__.py`, the name is a module of the package that something may have imported by then.
- The use is under `except NameError`, or is a shape such as jaxtyping's `"batch"`.
- The line or file has `# noqa` or `# noqa: F821`, or ruff's `builtins` or `per-file-ignores`
  allow it. Where the change adds these, the finding is listed as waived.

### The fix

If the base, or either parent of one of the change's last ten merges, had the import and it still
resolves, `--fix` restores it in sorted position: at the top, under `TYPE_CHECKING` or in the
function, wherever it was. Otherwise the finding suggests the import that nearby files use, or the
nearest name in scope.

### Limits

An import that stood under `try` or another condition is quoted but not restored. A name that is
bound on only some paths, or only under `TYPE_CHECKING`, is not reported, nor is one that is left in
`__all__`. Notebooks are not read, and nothing is taken to import a test module with a star.
"""

from collections.abc import Iterator

from reviewbot.lang.python import pragmas
from reviewbot.linters.options import changed_settings
from reviewbot.model import Severity
from reviewbot.rule import Context, Fault

SEVERITY: Severity = "blocker"
CHECKS_MERGES = True
silenced_by_files = changed_settings


def silenced_by_comment(comment: str, _: str | None) -> bool:
    return pragmas.allows(comment, pragmas.UNDEFINED)


def check(context: Context) -> Iterator[Fault]:
    if context.change.changed(".py", ".pyi"):
        from reviewbot.checks.undefined_name.find import undefined_names

        yield from undefined_names(context)
