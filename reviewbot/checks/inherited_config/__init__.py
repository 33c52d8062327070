"""A config that the change does not edit gets other values through `defaults:`.

The finding gives the keys, their old and new values, and the scripts and tests that run the config.
It is only a note for a config beside the edited file, which is usually meant to follow. A config
whose `defaults:` name a deleted or moved file is reported too.

### When it stays quiet

- The change edits the config too, or the config sets the key itself.
- The key is new, is gone, or is overridden by every script that starts the config.
- The edit is to an option of a Hydra group, and only this config takes it.
- The edit is to a root config, which has no `defaults:`, to an option that several take, or to one
  under `shared`. All such edits together get one note.

### Fix

If the config should follow its parent, say so in the description and run its tests. If not, set the
old value in it.

### Settings

```toml
[rules.inherited-config]
shared = ["/configs/base_*.yaml"]   # they hold shared defaults, though they have a parent
ignore-keys = ["logger.*"]          # values that do not bear on a run's result
suites = ["/tests/nightly.txt"]     # lists of test scripts, to name beside each script
notes = true                        # the default; NeMo-RL's pack leaves the notes out
```

### Limits

`defaults:` holds paths or Hydra's defaults list. A group that a script chooses is not subtracted.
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
    notes: bool = True


def check(context: Context) -> Iterator[Fault]:
    files = context.change.changed(".yaml", ".yml")
    if edited := [file.old_file for file in files if file.old_file]:
        from reviewbot.checks.inherited_config import drift, report

        options = context.options(Options)
        orphans = drift.orphans(context, edited)
        yield from (report.orphan_fault(context, *each) for each in orphans.items())
        drifts = drift.find(context, edited, options.shared, options.ignore_keys, orphans)
        if not (options.notes or options.severity):  # a `severity` asks for them too
            drifts = [each for each in drifts if not (each.is_routine or each.is_variant)]
        yield from report.faults(context, drifts, options.suites)
