"""A condition or a read that this change made pointless, often in an untouched file.

- **A name that nothing sets any more.** The change removes the last flag, field, method, key or
  variable behind a `getattr`, `hasattr`, `.get`, `in` or `if d["key"]`. Tests, fixtures and
  namesakes keep nothing alive.
- **A deprecated setting** that new code reads, though nothing else does.
- **A guard left behind.** One commit put two guards on a setting, and the change deletes one.
- **Version checks below a raised floor.** One note, unless an error now always goes off.

### When it stays quiet

- The value may come from a dependency, a checkpoint, a launcher, a user or a callback.
- Neither the code nor its history ties what was removed to the read.
- The guard was moved, reworded or deleted with its function.
- The floor does not hold for every installation.

### Fix

Delete the read, or connect it to what replaced its input. `--fix` never applies the diff.

### Settings

```toml
[rules.stale-gate]
external = ["engine_*"]                # set from outside the repository
distributions = { yaml = "PyYAML" }    # import name -> package
comparable-versions = ["torch"]        # its `__version__` compares as a version
```

### Limits

Deprecations are sought in Python files with paths like `config` or `args`.
"""

from collections.abc import Iterator

from reviewbot.config import RuleOptions
from reviewbot.lang.data.manifests import is_manifest
from reviewbot.lang.layout import is_test_code
from reviewbot.model import Severity
from reviewbot.repo.change import FileChange
from reviewbot.rule import Context, Fault, Round, Turn

SEVERITY: Severity = "warning"


class Options(RuleOptions):
    external: tuple[str, ...] = ()
    distributions: dict[str, str] = {}
    comparable_versions: tuple[str, ...] = ("torch",)


def check(context: Context) -> Iterator[Fault | Turn]:
    options = context.options(Options)
    if any(map(_may_lose_code, context.change.files)):
        yield from _of_lost_code(context, options)
    if any(file.new_file and not is_test_code(file.path) for file in context.change.changed(".py")):
        from reviewbot.checks.stale_gate import deprecated

        yield from deprecated.faults(context)
    if any(is_manifest(file.path) for file in context.change.files):
        from reviewbot.checks.stale_gate import raised_floor
        from reviewbot.checks.stale_gate.versions import Versions

        versions = Versions(context.head, options.distributions, options.comparable_versions)
        yield from raised_floor.faults(context, versions)


def _of_lost_code(context: Context, options: Options) -> Iterator[Fault | Turn]:
    from reviewbot.checks.stale_gate import leftover_guard, removed_producer

    producers, guards = [], []
    for file in context.change.files:
        yield Turn(Round.EDITS, file.path)
        with context.reading():
            producers += removed_producer.removed_from(context, file)
        with context.reading():
            guards += list(leftover_guard.deleted_from(context, file))
    found = list(removed_producer.faults(context, producers, options.external))
    yield from found
    reported = {(fault.path, fault.line) for fault in found}
    left = leftover_guard.faults(context, guards)
    yield from (fault for fault in left if (fault.path, fault.line) not in reported)


def _may_lose_code(file: FileChange) -> bool:
    """Neither a test nor a page holds a producer or a guard."""
    paths = (file.old_file, file.path) if file.old_file else ()
    return not all(
        p.endswith((".md", ".rst")) or (is_test_code(p) and "/ci/" not in p) for p in paths
    )
