"""A branch whose condition this change made pointless, often in a file that it never touched.

### What it reports

**A name that nothing sets any more.** The change removes the last producer of an attribute, key or
environment variable, and a condition still reads it. With `getattr(args, "sync_towers", False)`
nothing fails: the feature silently turns off. Producers are argparse flags, class fields,
assignments, `setattr`, dict entries, keywords to a private function, keys in YAML, JSON and TOML,
and exports in shell scripts, Dockerfiles and workflows. Tests keep nothing alive.

**The twin of a deleted guard.** The change deletes a guard on a setting, and blame shows that the
commit which added it put a second one over related work, which still stands. The work is related
if it shares a name, or a telling word where the commit added only those two guards.

**A version check below the floor.** The change raises the floor of a dependency or of Python, and a
check, or one term of an `and` or `or`, now has one answer. Floors come from `pyproject.toml`,
`setup.py`, `setup.cfg` and requirements files, up to the nearest project above the file. Helpers
are understood from their definitions in the repository. One raised floor is told once. An exact pin
is a floor too: moving it past a check flips the answer, and leaves the branch that ran dead.

### When it stays quiet

- The gate is in a test or in vendored code, or this change wrote it.
- Anything else may still set the name: any mention other than a read or a message counts, as does
  a script that still passes the flag.
- The value may come from outside: a dependency's object or base class, a saved checkpoint, a
  submodule that the change bumps, a documented key, or a variable for users or from launchers.
- Nothing ties the removed producer to the gate: neither its class, the parsed arguments, the name
  of its variable, nor having come in the same commit.
- The guard was moved, reworded or deleted with its function; or its commit mentions the setting on
  more than four lines, as one that builds a feature does.
- The floor does not hold everywhere: it is in an extra only, or behind a marker, or another
  declaration is lower. Nor is an error for versions below exactly the new floor reported.
- The check asks for a version or a range that neither the old requirement nor the new one allows.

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

Only Python gates are read, directly or through one variable. Names built at run time are seen only
as f-strings in changed files. A ceiling alone makes no check stale. Blame credits a reformatted
line to the reformatting commit, which hides a twin. Where a shallow or partial clone lacks the
history that would decide, the file is listed as not checked.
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
        from reviewbot.checks.stale_gate import orphans, twins

        reported = set()
        for fault in orphans.faults(context, options.external):
            reported.add((fault.path, fault.line))
            yield fault
        yield from (f for f in twins.faults(context) if (f.path, f.line) not in reported)
    if any(is_manifest(file.path) for file in context.change.files):
        from reviewbot.checks.stale_gate import raised_floors
        from reviewbot.checks.stale_gate.versions import Versions

        versions = Versions(context.head, options.distributions, options.comparable_versions)
        yield from raised_floors.faults(context, versions)


def read_ahead(context: Context, file: FileChange) -> None:
    if _may_lose_code(file):
        from reviewbot.checks.stale_gate import orphans, twins

        orphans.producers_removed_from(context, file)
        twins.deleted_guards(context, file)


def _may_lose_code(file: FileChange) -> bool:
    """Only an edit to the product's own files can remove a producer or a guard."""
    paths = (file.old_file, file.path) if file.old_file else ()
    return any(not (is_test_code(path) or path.endswith((".md", ".rst"))) for path in paths)
