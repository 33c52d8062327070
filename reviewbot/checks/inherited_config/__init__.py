"""A config that the change does not edit gets other values through `defaults:`.

### What it reports

Each untouched YAML config whose resolved values differ between base and head, with the keys, their
old and new values, and the scripts and tests that run it or one of its children. Findings are
grouped by the edited file that causes them. A value counts as changed when a parent edits it, newly
overrides it, stops overriding it or changes its own `defaults:`, and when an interpolation reads a
value that changed.

It is a warning for a config in another folder than the edited file, and a note for one beside it,
which is usually a variant that is meant to follow.

It also reports a config whose `defaults:` name a file that the change deletes or moves.

### When it stays quiet

- The change edits the config too, or the config sets the key itself.
- The key is new, or is gone: there is no pair of values to compare.
- The edit is to a shared default: in a root config, which has no `defaults:`, or in one listed
  under `shared`. All such edits together get one note, as do parents that are given the same new
  value in step with them.

### The fix

If the config should follow its parent, say so in the description and run its tests. If not, set the
old value in it.

### Settings

```toml
[rules.inherited-config]
shared = ["/configs/base_*.yaml"]   # they hold shared defaults, though they have a parent
ignore-keys = ["logger.*"]          # values that do not bear on a run's result
suites = ["/tests/nightly.txt"]     # lists of test scripts, to name beside each script
```

### Limits

`defaults:` must be a path or a list of paths, relative to the file; Hydra's config groups are not
read. A parent that neither side has, or a cycle, is listed as not checked. A script is taken to run
a config if it has the same stem or names the file; what it overrides on the command line is not
subtracted.
"""

from collections.abc import Iterator

from reviewbot.config import Globs, RuleOptions
from reviewbot.model import Severity
from reviewbot.rule import Context, Fault

SEVERITY: Severity = "warning"


class Options(RuleOptions):
    shared: Globs = ()
    ignore_keys: tuple[str, ...] = ()
    suites: Globs = ()


def check(context: Context) -> Iterator[Fault]:
    files = context.change.changed(".yaml", ".yml")
    if edited := [file.old_file for file in files if file.old_file]:
        from reviewbot.checks.inherited_config import drift, report

        options = context.options(Options)
        orphans = drift.orphans(context, edited)
        yield from (report.orphan_fault(context, *each) for each in orphans.items())
        drifts = drift.find(context, edited, options.shared, options.ignore_keys, orphans)
        yield from report.faults(context, drifts, options.suites)
