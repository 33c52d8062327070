"""The change leaves imports in an order that the repository's own sorter rejects.

The sorter is isort, or ruff where its `I` rules are selected. Its scope, settings and version are
found as for `lint`.

### When it stays quiet

- The repository does not run a sorter on this file. isort's settings alone do not count where
  hooks or CI run ruff or black.
- The block was already unsorted, and no more of it is now.

### Fix

`--fix` writes the sorter's own output, for the reported blocks only.

### Settings

`[[rules.import-order.runs]]` names a run that only a script makes, as it does for `lint`.

### Limits

Only changed files are sorted. isort settings that need a plug-in are listed as not checked.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from reviewbot.lang.python import pragmas
from reviewbot.linters.options import LinterOptions, changed_settings, has_work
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
    if not has_work(context.change):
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
    # A newer stand-in is set to sort as the pinned version does. An older one cannot be.
    is_unsure = job.tool.stands_in_after(*((6,) if job.tool.name == "isort" else (0, 13)))
    summary = f"Imports{where} are not as {job.tool.name} sorts them: {block.complaint()}."
    return Fault(
        path=path,
        line=block.line,
        symbol=f"{block.scope}: {min((each.label for each in block.actual), default='imports')}",
        summary=summary + job.doubt * is_unsure,
        is_unsure=is_unsure,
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
