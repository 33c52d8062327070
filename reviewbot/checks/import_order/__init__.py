"""The change leaves imports in an order that the repository's own sorter rejects.

### What it reports

Each block of imports, at any depth, that the sorter would change and that was in order at the
base, or is new. A block that was already unsorted is reported only if more of it is now out of
place. Renames are followed, and each side is judged by its own settings and scope: a file that
moves into the sorter's scope is checked whole.

The sorter is ruff where its `I` rules are selected, in its settings or only in a hook's
arguments, or isort. Where it runs, with which settings and at which version is found as for
`lint` (see `reviewbot rules lint`). isort's settings come from `.isort.cfg`, `pyproject.toml`,
`setup.cfg`, `tox.ini` or `.editorconfig`, and from its arguments.

### When it stays quiet

- The repository uses neither tool, or does not run it on this file.
- The file's imports did not change.
- One tool has settings that nothing runs, and the other is run.

Where the pinned version is not installed, ours is given the older one's behaviour: isort 5's
profiles, and the first-party test of ruff before 0.13. Versions disagree on how to wrap an import
that has a comment, so that alone is listed as not checked.

### The fix

`--fix` writes the sorter's own output, for the reported blocks only.

### Settings

Name a run that only a script makes. It counts while that script mentions the tool.

```toml
[[rules.import-order.runs]]
command = "isort"
script = "ci/tidy.sh"
paths = ["/tests/"]
```

### Limits

Plugins are never loaded, so isort settings that need one are listed as not checked. Only changed
files are sorted: a new top-level package can make imports first party elsewhere, unseen. Ruff
reports no order to compare where `I001` is set to be unfixable.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from reviewbot.lang.python import pragmas
from reviewbot.linters.options import LinterOptions, changed_settings
from reviewbot.model import Action, Severity
from reviewbot.prose import code
from reviewbot.rule import Context, Fault, step

if TYPE_CHECKING:
    from reviewbot.checks.import_order.order import Unsorted

SEVERITY: Severity = "warning"
silenced_by_files = changed_settings


class Options(LinterOptions):
    pass


def silenced_by_comment(comment: str, _: str | None) -> bool:
    return "isort" in comment or pragmas.allows(comment, ["I001"])


def check(context: Context) -> Iterator[Fault]:
    if not context.change.changed(".py", ".pyi", ".toml", ".cfg", ".ini"):
        return
    from reviewbot.checks.import_order.order import newly_unsorted

    for unsorted in newly_unsorted(context):
        yield _fault(context, unsorted)


def _fault(context: Context, unsorted: "Unsorted") -> Fault:
    from reviewbot.linters.rewrites import describe

    job, path, block = unsorted.job, unsorted.path, unsorted.block
    where = f" in {code(block.scope)}" if block.scope else ""
    if unsorted.was_unsorted:
        before = "The block was already unsorted at the base, and more of it is now out of place."
    else:
        before = "At the base, the sorter had no complaint about these lines."
    if context.change.by_new_path[path].old_file is None:
        before = "The file is new."
    lines = describe(block.rewrite.lines)
    return Fault(
        path=path,
        line=block.line,
        symbol=f"{block.scope}: {min((each.label for each in block.actual), default='imports')}",
        summary=f"Imports{where} are not as {job.tool.name} sorts them: {block.complaint()}.",
        origin="introduced",
        evidence=[
            job.configured(),
            step(f"{job.tool} would rewrite {lines}. {before}", context.head, path, block.line),
        ],
        actions=[
            Action(
                text=f"Sort the block with the repository's {job.tool.name}.",
                edits=(block.rewrite.edit(path),) if unsorted.can_apply else (),
                safe=unsorted.can_apply,
            )
        ],
    )
