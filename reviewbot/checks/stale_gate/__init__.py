"""A branch whose condition this change made pointless, often in a file that it never touched.

### What it reports

- **A name that nothing sets any more.** The change removes the last flag, field, assignment, key or
  export that set it, and a condition still reads it. With `getattr(args, "sync_towers", False)`
  nothing fails: the feature silently turns off. Tests keep nothing alive.
- **A guard left behind.** One commit put two guards on a setting, over related work. The change
  deletes one of them, and the other still stands.
- **A version check below the floor.** The change raises the floor of a dependency or of Python, or
  moves a pin, and a check now has one answer. Floors come from `pyproject.toml`, `setup.py`,
  `setup.cfg` and requirements files. Helpers are understood from their definitions.

### When it stays quiet

- The condition is in a test or in vendored code, or this change wrote it.
- Something may still set the name. Any mention other than a read or a message counts.
- The value may come from outside, as from a dependency, a checkpoint, a launcher or a user.
- Neither the code nor its history ties what was removed to the condition.
- The guard was moved, reworded or deleted with its function, or came with a whole feature.
- The floor does not hold for every installation, or the check only enforces it.

### The fix

Delete the gate, or connect it to what replaced its input. The finding has a diff where deleting is
simple. `--fix` never applies it, since a stale gate is often the sign of a lost feature.

### Settings

```toml
[rules.stale-gate]
external = ["engine_*"]                # names that something outside the repository sets
distributions = { yaml = "PyYAML" }    # import name -> package, where they differ
comparable-versions = ["torch"]        # its `__version__` compares as a version, not as text
```

### Limits

Only Python conditions are read, directly or through one variable. Names built at run time are seen
only as f-strings in changed files. Reformatting a guard hides which commit added it. Where a clone
lacks the history that would decide, the file is listed as not checked.
"""

from collections.abc import Iterator

from reviewbot.config import RuleOptions
from reviewbot.lang.data.manifests import is_manifest
from reviewbot.lang.layout import is_test_code
from reviewbot.model import Severity
from reviewbot.repo.change import FileChange
from reviewbot.rule import Context, Fault

SEVERITY: Severity = "warning"


class Options(RuleOptions):
    external: tuple[str, ...] = ()
    distributions: dict[str, str] = {}
    comparable_versions: tuple[str, ...] = ("torch",)


def check(context: Context) -> Iterator[Fault]:
    options = context.options(Options)
    if any(map(_may_lose_code, context.change.files)):
        from reviewbot.checks.stale_gate import leftover_guard, removed_producer

        found = list(removed_producer.faults(context, options.external))
        yield from found
        reported = {(fault.path, fault.line) for fault in found}
        yield from (f for f in leftover_guard.faults(context) if (f.path, f.line) not in reported)
    if any(is_manifest(file.path) for file in context.change.files):
        from reviewbot.checks.stale_gate import raised_floor
        from reviewbot.checks.stale_gate.versions import Versions

        versions = Versions(context.head, options.distributions, options.comparable_versions)
        yield from raised_floor.faults(context, versions)


def read_ahead(context: Context, file: FileChange) -> None:
    if _may_lose_code(file):
        from reviewbot.checks.stale_gate import leftover_guard, removed_producer

        removed_producer.removed_from(context, file)
        leftover_guard.deleted_from(context, file)


def _may_lose_code(file: FileChange) -> bool:
    """Only an edit to the product's own files can remove a producer or a guard."""
    paths = (file.old_file, file.path) if file.old_file else ()
    return any(not (is_test_code(path) or path.endswith((".md", ".rst"))) for path in paths)
